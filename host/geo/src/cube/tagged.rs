//! The dimensions of a cube that GDAL has written as bands with tags.

use super::Tags;
use super::dimensions::{AXIS_TAG, Dimension};

/// Of a raster that was made from a cube. `of_band` counts from 0.
pub fn dimensions_in_tags(of_dataset: &Tags, count: u32, of_band: impl Fn(u32) -> Tags) -> Vec<Dimension> {
    let first = if count > 0 { of_band(0) } else { Tags::default() };
    let names = Vec::from_iter(first.0.iter().filter_map(|(tag, _)| tag.strip_prefix(AXIS_TAG)));
    if names.is_empty() && first.get("GRIB_VALID_TIME").is_none() {
        return Vec::new();
    }
    let bands = Vec::from_iter((0..count).map(of_band));
    if names.is_empty() {
        return super::grib::dimensions(&Vec::from_iter(&bands));
    }
    let dimension = |name: &str| {
        let tag = format!("{AXIS_TAG}{name}");
        let labels = bands.iter().map(|tags| tags.get(&tag).map(str::to_owned)).collect::<Option<Vec<_>>>()?;
        let Dimension { values, indices, .. } = Dimension::of_bands(name, None, labels.into_iter());
        let own = |(tag, value): &(String, String)| {
            Some((tag.strip_prefix(name)?.strip_prefix('#')?.to_owned(), value.clone()))
        };
        let stored = values.iter().map(|text| text.parse().ok()).collect::<Option<_>>()?;
        Some(Dimension {
            indices,
            ..Dimension::of_numbers(name, stored, &Tags(of_dataset.0.iter().filter_map(own).collect()))
        })
    };
    names.into_iter().filter_map(dimension).collect()
}
