//! Many datasets in a few figures: whether they share a grid, and what time and ground they cover.

use std::collections::BTreeMap;

use geowarrant_kit::catalog;
use geowarrant_kit::prelude::*;

use crate::facts::{Facts, round_all};
use crate::file::File;

const MOST_GROUPS: usize = 8;

#[output]
pub struct Summary {
    /// The size of all their files.
    size_bytes: u64,
    /// Round all of them. West exceeds east across the antimeridian.
    bounds_wgs84: Option<[f64; 4]>,
    /// The first and last of the dates in their names, how many differ, and how many datasets have none.
    dates: Option<Value>,
    /// For kind, driver, crs, resolution, shape, dtype and names: the commonest values, each with its count and an example.
    groups: BTreeMap<&'static str, Vec<Value>>,
    /// Whether the rasters all have the same CRS, extent and cells, and so stack as they are.
    same_grid: Option<bool>,
    /// How many cannot be read.
    unreadable_count: usize,
}

pub fn summary(found: &[(File, Option<Facts>)]) -> Summary {
    let known = Vec::from_iter(found.iter().filter_map(|(file, facts)| Some((file, facts.as_ref()?))));
    let boxes = Vec::from_iter(known.iter().filter_map(|(_, facts)| facts.bounds()));
    let mut dates = Vec::from_iter(known.iter().filter_map(|(_, facts)| facts.date.as_ref()));
    let undated = known.len() - dates.len();
    dates.sort();
    dates.dedup();
    let described = Vec::from_iter(known.iter().map(|(file, facts)| (file.relative(), json!(facts))));
    let group = |property: &'static str| {
        let mut counts = BTreeMap::new();
        for (name, facts) in described
            .iter()
            .filter(|(_, facts)| !facts[property].is_null() && (property == "crs" || facts[property] != json!([])))
        {
            counts.entry(facts[property].to_string()).or_insert((&facts[property], 0, name)).1 += 1;
        }
        let mut groups = Vec::from_iter(counts.into_values());
        groups.sort_by_key(|(_, count, _)| std::cmp::Reverse(*count));
        let mut rows = Vec::from_iter(
            groups
                .iter()
                .take(MOST_GROUPS)
                .map(|(value, count, name)| json!({"value": value, "count": count, "example": name})),
        );
        report::fit(&mut rows, &mut 1400);
        (property, rows)
    };
    let rasters = known
        .iter()
        .filter_map(|(_, facts)| Some((&facts.crs, facts.bounds_wgs84, facts.resolution, facts.shape?[..2].to_vec())));
    let grids = Vec::from_iter(rasters);
    Summary {
        size_bytes: found
            .iter()
            .flat_map(|(file, _)| catalog::parts(&file.name))
            .filter_map(|part| catalog::size(&part))
            .sum(),
        bounds_wgs84: round_all(&boxes).map(Bounds::to_array),
        dates: dates
            .first()
            .map(|first| json!({"first": first, "last": dates.last(), "distinct": dates.len(), "undated": undated})),
        groups: ["kind", "driver", "crs", "resolution", "shape", "dtype", "names"].map(group).into(),
        same_grid: grids.first().map(|first| first.1.is_some() && grids.iter().all(|grid| grid == first)),
        unreadable_count: known.iter().filter(|(_, facts)| facts.error.is_some()).count(),
    }
}
