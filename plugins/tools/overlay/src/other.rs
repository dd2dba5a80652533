//! The second layer, and the arguments that say how to read it.

use geowarrant_kit::DecimalMark;
use geowarrant_kit::prelude::*;

/// The host's messages name the arguments for `uri`.
const NAMES: &[(&str, &str)] = &[
    ("layer", "other_layer"),
    ("src_crs", "other_crs"),
    ("src_encoding", "other_encoding"),
    ("src_decimal", "other_decimal"),
    ("x_field", "other_x_field"),
    ("y_field", "other_y_field"),
];

#[input]
pub struct OtherReading {
    /// Which layer of other.
    other_layer: Option<String>,
    /// The true CRS of other, if missing or wrong.
    other_crs: Option<String>,
    /// The encoding of other, if a shapefile or CSV.
    other_encoding: Option<String>,
    /// The decimal mark of other, if a table.
    other_decimal: Option<DecimalMark>,
    /// The longitude or easting column of other.
    other_x_field: Option<String>,
    /// The latitude or northing column of other.
    other_y_field: Option<String>,
}

pub struct Other {
    pub dataset: Dataset,
    pub layer: Layer,
}

impl OtherReading {
    pub fn open(&self, uri: &InputVector, needs_geometry: bool) -> Result<Other> {
        let dataset = uri
            .dataset()
            .with("layer", self.other_layer.as_ref())
            .with("src_crs", self.other_crs.as_ref())
            .with("src_encoding", self.other_encoding.as_ref())
            .with("src_decimal", self.other_decimal.map(report::spelled))
            .with("x_field", self.other_x_field.as_ref())
            .with("y_field", self.other_y_field.as_ref());
        let layer = if needs_geometry {
            dataset.layer().and_then(Layer::spatial)
        } else {
            dataset.clone().with_edges_kept().layer()
        };
        Ok(Other { layer: layer.map_err(of_other)?, dataset })
    }
}

impl Other {
    /// For bringing it into the CRS of `layer`.
    pub fn reconciler(&self, source: &VectorSource, layer: &Layer) -> Result<Reconciler> {
        let made = Reconciler::new(&self.dataset, &self.layer, Some(&source.dataset()), layer.crs()?, layer.extent()?);
        if self.layer.crs()?.is_none() { made.map_err(of_other) } else { made }
    }
}

pub fn of_other(error: Error) -> Error {
    error.for_input("other", NAMES)
}

/// For a result in which the two never met.
pub fn extents(layer: &Layer, other: Option<Bounds>) -> Result<String> {
    let [own, other] =
        [layer.extent()?, other].map(|bounds| bounds.map_or("nothing near".to_owned(), |bounds| bounds.text()));
    Ok(format!("In the CRS of uri, it covers {own} and other covers {other}."))
}
