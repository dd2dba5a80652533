//! The workspaces in figures.

use std::collections::BTreeMap;

use geowarrant_kit::catalog;
use geowarrant_kit::prelude::*;

use crate::MAX_OPENED;
use crate::file::File;

/// Counts, sizes, formats and CRSs over all workspaces. Any word will do for `_dummy`.
#[input]
pub struct Summary {
    _dummy: String,
}

impl Resource for Summary {
    const NAME: &str = "catalog_summary";
    const URI_TEMPLATE: &str = "catalog://workspace/summary/{_dummy}";
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let files = File::all()?;
        let datasets: Vec<&File> = files.iter().filter(|file| file.format.is_some()).collect();
        let opened: Vec<&File> = datasets
            .iter()
            .copied()
            .step_by(datasets.len().div_ceil(MAX_OPENED).max(1))
            .filter(|file| file.opens_quickly())
            .collect();
        if opened.len() < datasets.len() {
            warning!(
                "sampled",
                "crs_distribution counts {} of the {} datasets, spread evenly, without large ones that have no header.",
                opened.len(),
                datasets.len()
            );
        }
        let crs = distribution(
            opened.iter().flat_map(|file| file.crs_codes()),
            opened.len(),
            |code| json!({"crs_code": code}),
        );
        let formats = datasets.iter().map(|file| (file.format, &file.extension));
        let formats = distribution(
            formats,
            datasets.len(),
            |(name, extension)| json!({"format_name": name, "extension": format!(".{extension}")}),
        );
        let count = |kind: &str| files.iter().filter(|file| file.kind == kind).count();
        let workspaces = catalog::workspaces()
            .into_iter()
            .map(|name| catalog::admit(&name).map(|()| json!(Dataset::new(&name, "folder").path())));
        Ok(json!({
            "workspaces": workspaces.collect::<Result<Value>>()?,
            "dataset_counts": {"raster": count("raster"), "vector": count("vector"), "other": count("other"), "total": files.len()},
            "crs_distribution": crs,
            "format_distribution": formats,
            "size_statistics": sizes(&files),
            "scan_timestamp": catalog::now(),
            "metadata": {"scan_method": "extension", "hidden_files_included": false},
        }))
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        Ok(vec!["all".to_owned()])
    }
}

/// The commonest first, each with its count and its percentage of `total`.
fn distribution<T: Ord>(items: impl Iterator<Item = T>, total: usize, describe: impl Fn(T) -> Value) -> Vec<Value> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0u32) += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let row = |(item, count): (T, u32)| {
        let mut row = describe(item);
        (row["count"], row["percentage"]) = (count.into(), hundredths(100.0 * f64::from(count) / total as f64).into());
        row
    };
    counts.into_iter().map(row).collect()
}

fn sizes(files: &[File]) -> Value {
    let sizes: Vec<(&File, u64)> = files.iter().filter_map(|file| Some((file, catalog::size(&file.name)?))).collect();
    let (total, largest) = (sizes.iter().map(|(_, size)| size).sum::<u64>(), sizes.iter().max_by_key(|(_, size)| size));
    let in_unit = |bytes: u64, power: i32| hundredths(bytes as f64 / 1024f64.powi(power));
    json!({
        "total_bytes": total,
        "total_mb": in_unit(total, 2),
        "total_gb": in_unit(total, 3),
        "average_bytes": total / sizes.len().max(1) as u64,
        "largest_file": largest.and_then(|(file, _)| file.admit()).map(|dataset| dataset.path()),
        "largest_size_mb": in_unit(largest.map_or(0, |(_, size)| *size), 2),
    })
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
