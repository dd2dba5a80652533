//! The second layer, and the arguments that say how to read it.

use geowarrant_sdk::DecimalMark;
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::vector::Reconciler;

/// The host's messages name the arguments for `uri`.
const SPELLINGS: &[(&str, &str)] = &[
    ("Pass layer", "Pass other_layer"),
    ("src_crs", "other_crs"),
    ("src_encoding", "other_encoding"),
    ("src_decimal", "other_decimal"),
    (" x_field", " other_x_field"),
    (" y_field", " other_y_field"),
];

#[input]
pub struct OtherReading {
    /// Which layer of other.
    other_layer: Option<String>,
    /// Its true CRS, where the file has none or a wrong one.
    other_crs: Option<String>,
    /// As src_encoding, for other.
    other_encoding: Option<String>,
    /// As src_decimal, for other.
    other_decimal: Option<DecimalMark>,
    /// As x_field, for other.
    other_x_field: Option<String>,
    /// As y_field, for other.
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
        Ok(Other { layer: layer.map_err(respelled)?, dataset })
    }
}

impl Other {
    /// For bringing it into the CRS of `layer`.
    pub fn reconciler(&self, source: &VectorSource, layer: &Layer) -> Result<Reconciler> {
        let made = Reconciler::new(&self.dataset, &self.layer, Some(&source.dataset()), layer.crs()?, layer.extent()?);
        if self.layer.crs()?.is_none() { made.map_err(respelled) } else { made }
    }
}

pub fn respelled(error: Error) -> Error {
    Error {
        message: SPELLINGS.iter().fold(error.message, |message, (own, other)| message.replace(own, other)),
        ..error
    }
}

/// For a result in which the two never met.
pub fn extents(layer: &Layer, other: Option<Bounds>) -> Result<String> {
    let [own, other] =
        [layer.extent()?, other].map(|bounds| bounds.map_or("nothing near".to_owned(), |bounds| bounds.text()));
    Ok(format!("In the CRS of uri, it covers {own} and other covers {other}."))
}
