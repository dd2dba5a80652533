//! Resampling methods, and which to take.

use geowarrant_kit::prelude::*;

use crate::{choices, filter, listed, plain, rows};

/// Name, gdalwarp's name, other names, description and use, in the order of GDAL's numbers for them.
const METHODS: &str = "\
nearest | near | near | Takes the source cell under each output cell's centre. | Classes, ids and angles
bilinear | bilinear | linear | Weights the 2 x 2 nearest cells by distance. | Measurements at a similar cell size
cubic | cubic | bicubic | Fits a curve through 4 x 4 cells, and can overshoot. | Imagery, and elevation for slopes
cubic_spline | cubicspline | cubicspline | Smooths over 4 x 4 cells, without overshoot. | Noisy surfaces
lanczos | lanczos |  | A windowed sinc over 6 x 6 cells. Sharp, and rings at edges. | Imagery for display
average | average | mean | The mean of the source cells in each output cell. | Measurements on larger cells
mode | mode | majority | The commonest source value in each output cell. | Classes on larger cells
gauss | gauss | gaussian | A Gaussian blur. For overviews only: raster_reproject does not take it. | Overviews of noisy imagery
max | max | maximum | The highest source value in each output cell. | Obstacles and worst cases
min | min | minimum | The lowest source value in each output cell. | Channels and shallowest depths
med | med | median | The median of the source cells in each output cell. | Measurements with outliers
q1 | q1 | lower quartile | Their lower quartile. | A low estimate that ignores outliers
q3 | q3 | upper quartile | Their upper quartile. | A high estimate that ignores outliers
sum | sum |  | Shares each source value out by area, and keeps the total. | Amounts per cell, such as people
rms | rms | root mean square | The root of the mean of their squares. | Radar amplitude, and errors";

/// Method, what it suits and what to watch for.
const ADVICE: &str = "\
nearest | Categorical data such as land cover, and angles | Invents no value. On cells four times larger it ignores 15 source cells in 16.
mode | Categorical data on larger cells | Rare and narrow classes, such as roads and rivers, disappear.
bilinear | Continuous data such as elevation or temperature | Stays within the source's range, and flattens peaks a little.
cubic | Continuous data that must stay smooth, and imagery | Overshoots at cliffs and coasts, so a reflectance can turn negative.
lanczos | Imagery for display | The sharpest, with halos along edges. Not for measurement.
average | Continuous data on larger cells | Keeps the mean and loses the extremes. Declare nodata first, or the fill value is averaged in.
sum | Counts such as population | The only method that keeps a total. Wrong for densities and rates.";

fn operation(method: &str) -> &'static str {
    if ["nearest", "bilinear", "cubic", "cubic_spline", "lanczos", "gauss"].contains(&method) {
        "interpolate"
    } else {
        "aggregate"
    }
}

/// Every resampling method, or those for `categorical` or `continuous` data.
#[input]
pub struct Available {
    category: String,
}

impl Resource for Available {
    const NAME: &str = "reference_resampling";
    const URI_TEMPLATE: &str = "reference://resampling/available/{category}";
    const REFERENCE: Option<&str> = Some("reference://resampling/available/all");
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let entries = (0..).zip(rows(METHODS)).map(|(value, [name, gdal_name, aliases, description, usage])| {
            json!({
                "name": name,
                "value": value,
                "description": description,
                "recommended_usage": usage,
                "category": if ["nearest", "mode"].contains(&name) { "categorical" } else { "continuous" },
                "op_type": operation(name),
                "gdal_name": gdal_name,
                "aliases": Vec::from_iter(aliases.split_terminator(", ")),
            })
        });
        Ok(listed(entries.filter(|entry| filter(&self.category).is_none_or(|wanted| entry["category"] == wanted))))
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        choices(["categorical", "continuous"])
    }
}

/// Which method to take, for `all`, or searched by method or by use.
#[input]
pub struct Guide {
    method: String,
}

impl Resource for Guide {
    const NAME: &str = "reference_resampling_guide";
    const URI_TEMPLATE: &str = "reference://resampling/guide/{method}";
    const REFERENCE: Option<&str> = Some("reference://resampling/guide/all");
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let chosen = rows(ADVICE).filter(|[method, best_for, _]| {
            filter(&self.method).is_none_or(|wanted| method.contains(&wanted) || plain(best_for).contains(&wanted))
        });
        Ok(listed(chosen.map(|[method, best_for, notes]| json!({"method": method, "best_for": best_for, "notes": notes, "op_type": operation(method)}))))
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        choices(rows::<3>(ADVICE).map(|[method, ..]| method))
    }
}
