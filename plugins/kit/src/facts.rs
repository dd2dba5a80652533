//! What a tool tells each bundled domain beside its choice. A fact that does not fit these types refuses the call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// For rasters, or else for `fields`.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Aggregation {
    /// Default: the first.
    pub bands: Option<Vec<u32>>,
    pub scaled: Option<bool>,
    /// The share of the sampled zones that are smaller than a cell.
    pub small_zone_share: Option<f64>,
    pub median_zone_cells: Option<f64>,
    /// For each: the number of its dataset, its name and a statistic.
    pub fields: Option<Vec<(usize, String, String)>>,
    /// The fields that rows are grouped by, where every row of the layer takes part.
    pub groups: Option<Vec<String>>,
    /// The cells of one place are combined, and not those of one zone.
    pub is_over_time: bool,
    /// The usual time from one step to the next, in seconds.
    pub step: Option<f64>,
    pub is_weighted: bool,
    /// Where cells are to count alike: how many times as large as the smallest the largest in some zone is.
    pub unweighted_ratio: Option<f64>,
}

/// How the CRS came to be chosen.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct CrsDatum {
    /// The first dataset is only brought to meet the second, so just the way there is judged.
    pub reconciles: bool,
}

/// How the number was given.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Distance {
    /// The caller stated a unit, so nothing can be wrong.
    pub on_the_ground: bool,
}

/// What happens to the values on their way into the file.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Format {
    /// Default: all.
    pub bands: Option<Vec<u32>>,
    /// An integer type is cut to so many.
    pub bits: Option<u64>,
    /// The values are stretched first.
    pub rescaled: bool,
    /// The bound of a compression that has one.
    pub largest_error: Option<f64>,
}

/// Which band holds the heights.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hydrology {
    pub band: Option<u32>,
    pub scaled: Option<bool>,
}

/// What a tool's own check of its quantities has found.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quantity {
    pub faults: Vec<crate::quantity::Fault>,
}

/// How many source cells one output cell spans.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resampling {
    /// Along its longer side.
    pub cell_side_ratio: Option<f64>,
    pub cell_area_ratio: Option<f64>,
}

/// What the caller said of the geometry.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpatialQuery {
    pub geometry_crs: Option<String>,
    /// What the tool calls that argument, if not `geometry_crs`.
    pub crs_argument: Option<String>,
}

/// The band, and one of `values`, `ranges`, `interval` and `classes`.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Threshold {
    pub band: Option<u32>,
    pub scaled: Option<bool>,
    pub values: Option<Vec<f64>>,
    /// The ends of each key of `remap`.
    pub ranges: Option<Vec<[f64; 2]>>,
    pub remap: Option<BTreeMap<String, u16>>,
    pub interval: Option<f64>,
    pub base: Option<f64>,
    /// How many.
    pub classes: Option<usize>,
    /// The method takes the values for a surface, as contours and breaks found in the data do.
    pub interpolates: bool,
}

/// What a method of interpolation makes of these data.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Interpolation {
    /// The chosen method's first, and then its rivals'.
    pub trials: Vec<Trial>,
    /// The share of the computed cells that have data on one side only.
    pub extrapolated: Option<f64>,
    /// The argument that leaves those cells empty.
    pub remedy: String,
    /// Of the values' kind.
    pub faults: Vec<crate::quantity::Fault>,
}

/// How well a method predicts points that are left out one at a time.
#[crate::value]
#[derive(Clone)]
pub struct Trial {
    /// The method.
    pub method: String,
    /// The root mean square error.
    pub rmse: f64,
    /// The mean of prediction less observation.
    pub bias: f64,
    /// The same error from predicting the mean of the other points.
    pub rmse_of_mean: f64,
    /// How many points were predicted.
    pub count: usize,
}

/// Lengths are in metres.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Neighbourhood {
    pub radius: Option<f64>,
    /// The least radius that reaches a neighbouring cell, or any other feature.
    pub least_radius: Option<f64>,
    pub is_of_cells: bool,
    /// How far the data reach.
    pub span: Option<f64>,
    /// How many features have no neighbour, and of how many.
    pub islands: Option<[usize; 2]>,
    /// A field of counts, a larger one that it follows, and their correlation.
    pub follows: Option<(String, String, f64)>,
    pub network: Option<Network>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    pub pieces: usize,
    /// Of the whole length.
    pub largest_share: f64,
    /// Every place was put on the largest.
    pub keeps_largest: bool,
    /// How many origins and destinations lie on another.
    pub stranded: usize,
    /// From the furthest of them to the nearest line.
    pub furthest: f64,
}

/// From a sample of the cells.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Weighting {
    pub criteria: Vec<Criterion>,
    /// The two whose scores agree most, and their correlation.
    pub closest: Option<(String, String, f64)>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Criterion {
    pub name: String,
    /// All add up to 1.
    pub weight: f64,
    /// Of its scores: the ends of their scale, and their deviation.
    pub scale: [f64; 2],
    pub deviation: f64,
    /// Its values are taken as scores. They are then in this unit, if any.
    pub is_raw: bool,
    pub unit: Option<String>,
}

/// What a series, or a pair of dates, can show of change. Times are in years.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Change {
    /// In order.
    pub dates: Vec<f64>,
    /// Of the usual cell with any: its values, its years for an annual method, or its values in each season of a baseline.
    pub usual_count: Option<f64>,
    /// The values follow the seasons, or are of a kind that does.
    pub is_seasonal: bool,
    pub sources: Vec<crate::sensors::Source>,
    /// The band by which the files' scales are compared. None for classes.
    pub band: Option<u32>,
    /// False where the files' scales and offsets are not applied.
    pub scaled: Option<bool>,
    /// Of the values' kind, and of the masks.
    pub faults: Vec<crate::quantity::Fault>,
}

/// The labelled places that a model learns from or a map is checked against, and the bands that a model is given.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Validation {
    pub classes: Vec<ClassSample>,
    /// How many of the reference features lie on or beside training data, and how many there are.
    pub overlap: Option<[usize; 2]>,
    /// Training data that the map names, and that could not be read.
    pub lost_training: Option<String>,
    /// The reference features cover several cells each.
    pub are_areas: bool,
    /// For each band: what the model learnt from, and what it is given.
    pub bands: Vec<[BandProfile; 2]>,
    /// Of the values' kind.
    pub faults: Vec<crate::quantity::Fault>,
}

#[derive(Deserialize, Serialize)]
pub struct ClassSample {
    pub name: String,
    /// Cells to learn from, or reference features to check against.
    pub count: f64,
    /// The polygons or blocks that those lie in.
    pub groups: usize,
}

/// By which a band is known again in another scene.
#[derive(Clone, Deserialize, Serialize)]
pub struct BandProfile {
    pub name: Option<String>,
    pub role: Option<String>,
    /// The 2nd, 50th and 98th percentile of the scene.
    pub percentiles: [f64; 3],
}
