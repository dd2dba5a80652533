//! One layer, as a call describes it.

use geowarrant_kit::prelude::*;

use super::naming;
use crate::drawing::{Color, Colormap};

const MOST_BREAKS: u32 = 19;

/// A layer.
#[value]
#[derive(Clone)]
pub struct Spec {
    /// A raster, vector file or table.
    pub uri: Option<InputDataset>,
    /// The name in the legend.
    pub name: Option<String>,
    /// Which band. Default: RGB, or 1.
    pub band: Option<u32>,
    /// Red, green and blue bands.
    #[arg(length = 1..)]
    pub bands: Option<Vec<u32>>,
    /// The field to colour by.
    pub field: Option<String>,
    /// A second field: x, or bivariate.
    pub versus: Option<String>,
    /// The field to size circles by.
    pub size: Option<String>,
    /// The field to label or group by.
    pub label: Option<String>,
    /// More fields for a map's page.
    pub fields: Option<Vec<String>>,
    /// A ramp, as viridis, rdbu_r, hillshade or white,navy.
    pub colormap: Option<String>,
    /// One colour for features, as #cc3311.
    pub color: Option<String>,
    /// The values at the ramp's ends.
    pub range: Option<[f64; 2]>,
    /// The ramp's ends. Default 2, 98.
    pub percentiles: Option<[f64; 2]>,
    /// Limits between classes.
    #[arg(length = 1..=MOST_BREAKS)]
    pub breaks: Option<Vec<f64>>,
    /// Shade a DEM by its relief.
    pub hillshade: Option<bool>,
    /// Given, it fills polygons.
    #[arg(range = 0..=1)]
    pub opacity: Option<f64>,
    /// The layer to read.
    pub layer: Option<String>,
    /// Which raster of a cube or archive.
    pub variable: Option<String>,
    /// A cube's dimensions, as {"level": 850}.
    pub select: Option<Selection>,
    /// The true CRS, if missing or wrong. Never converts.
    pub src_crs: Option<String>,
    /// The true nodata value(s).
    pub src_nodata: Option<Missing>,
    #[arg(flatten)]
    table: TableReading,
    /// What the values are.
    pub data_kind: Option<DataKind>,
}

impl Spec {
    pub fn uri(&self) -> Result<&InputDataset> {
        self.uri.as_ref().ok_or_else(|| Error::invalid_argument("A layer needs uri."))
    }

    pub fn dataset(&self) -> Result<Dataset> {
        let uri = self.uri()?;
        let is_raster = self.variable.is_some() || self.select.is_some() || self.band.is_some() || self.bands.is_some();
        let is_image = [".tif", ".tiff", ".png", ".jpg", ".jp2", ".asc"]
            .iter()
            .any(|end| uri.name().to_lowercase().ends_with(end));
        let dataset =
            if is_raster || is_image { Dataset::new(uri.name(), "raster") } else { uri.dataset(self.layer.as_ref()) };
        Ok(self
            .table
            .applied_to(dataset)
            .with("variable", self.variable.as_ref())
            .with("src_crs", self.src_crs.as_ref())
            .with("select", self.select.as_ref())
            .with("src_nodata", self.src_nodata.as_ref())
            .with("data_kind", self.data_kind))
    }

    pub fn name(&self) -> String {
        let file = self.uri.as_ref().and_then(|uri| uri.name().split('?').next()?.rsplit('/').next());
        report::clip(self.name.as_deref().or(self.layer.as_deref()).or(file).unwrap_or_default(), 200)
    }

    /// The name of its layer or file, without the extension.
    pub fn stem(&self) -> String {
        let name = Self { name: None, ..self.clone() }.name();
        name.rsplit_once('.').filter(|_| self.layer.is_none()).map_or(name.clone(), |(stem, _)| stem.to_owned())
    }

    /// The name that the caller gave it. A map's page stores the file's in its place.
    pub fn given_name(&self) -> Option<String> {
        Some(self.name()).filter(|name| *name != Self { name: None, ..self.clone() }.name())
    }

    /// What a reader is told that it is.
    pub fn caption(&self) -> String {
        self.given_name().unwrap_or_else(|| naming::capitalised(&self.stem()))
    }

    pub fn is_underlay(&self) -> bool {
        self.colormap.as_ref().is_some_and(|name| name.trim().eq_ignore_ascii_case("hillshade"))
    }

    pub fn colormap(&self, default: &str) -> Result<Colormap> {
        Colormap::named(self.colormap.as_deref().unwrap_or(default))
    }

    pub fn is_stretched(&self) -> bool {
        self.range.is_some() || self.percentiles.is_some()
    }

    /// Those that are given.
    pub fn arguments(&self) -> Value {
        let mut all = json!(self);
        all.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
        all
    }

    /// Their names.
    pub fn given(&self) -> Vec<String> {
        self.arguments().as_object().into_iter().flat_map(|all| all.keys().cloned()).collect()
    }

    /// An argument that would be ignored is a mistake that the picture would not show.
    pub fn refuse(&self, names: &[&str], because: &str) -> Result<()> {
        match self.given().iter().find(|name| names.contains(&name.as_str())) {
            Some(name) => Err(err_argument!("{name} does not apply {because}. Leave it out.")),
            None => Ok(()),
        }
    }

    pub fn check(&self) -> Result<()> {
        let rises = |values: &[f64]| values.is_sorted_by(|a, b| a < b);
        let ways = [self.range.is_some(), self.percentiles.is_some(), self.breaks.is_some()];
        let fault = match () {
            () if ways.iter().filter(|given| **given).count() > 1 => "Pass only one of range, percentiles and breaks.",
            () if self.band.is_some() && self.bands.is_some() => "Pass band or bands, not both.",
            () if !self.range.iter().all(|range| rises(range)) => {
                "range must rise. To turn the colours, add _r to the colormap."
            }
            () if !self.percentiles.iter().all(|ends| rises(ends) && ends[0] >= 0.0 && ends[1] <= 100.0) => {
                "percentiles must rise from 0 to 100, as 2 and 98 do."
            }
            () if !self.breaks.iter().all(|breaks| rises(breaks)) => "breaks must rise.",
            () => {
                self.color.as_deref().map(Color::parse).transpose()?;
                return if self.is_underlay() { Ok(()) } else { self.colormap("gray").map(drop) };
            }
        };
        Err(Error::invalid_argument(fault))
    }

    /// The same with some arguments changed.
    pub fn with(&self, changes: Value) -> Result<Self> {
        let mut all = json!(self);
        changes.as_object().into_iter().flatten().for_each(|(name, value)| all[name] = value.clone());
        from_json(&all.to_string())
    }
}
