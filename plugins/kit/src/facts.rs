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
