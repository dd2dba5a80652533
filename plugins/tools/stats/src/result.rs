//! The result, and cutting it to size.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::Request;

#[output]
pub struct Statistics {
    /// The file's absolute path.
    path: InputPath,
    /// Width times height.
    total_pixels: u64,
    /// Whether any figure comes from a sample.
    sampled: bool,
    /// One entry for each band.
    band_stats: Vec<BandStatistics>,
}

#[output]
pub struct BandStatistics {
    /// The band's number.
    pub band: u32,
    #[field(flatten)]
    pub stored: Figures,
    /// Cells with a finite value that nothing hides.
    pub valid_count: u64,
    /// All other cells.
    pub nodata_count: u64,
    /// How many cells the figures and the histogram come from, if not all valid ones.
    #[field(omit_if_empty)]
    pub sample_count: Option<u64>,
    /// Inferred, unless stated or tagged.
    pub data_kind: DataKind,
    /// For decibels: the mean of their powers, in decibels.
    #[field(omit_if_empty)]
    pub power_mean: Option<f64>,
    /// Of these figures. Null where they await a scale: then it is under scaled.
    pub unit: Option<String>,
    /// The figures after scale and offset, if the band has them. The others are of stored values.
    #[field(omit_if_empty)]
    pub scaled: Option<Scaled>,
    /// Counts of the stored values; empty unless asked for.
    pub histogram: Vec<Bin>,
    /// The classes, for categorical data.
    #[field(omit_if_empty)]
    pub classes: Option<Vec<Class>>,
}

#[output]
pub struct Figures {
    /// Null without a valid cell, as are the other figures.
    pub min: Option<f64>,
    /// The highest value.
    pub max: Option<f64>,
    /// Each cell counts alike, whatever its ground area.
    pub mean: Option<f64>,
    /// Each cell counts by its ground area. Null without a CRS.
    pub ground_mean: Option<f64>,
    /// The population standard deviation.
    pub std: Option<f64>,
    /// The 50th percentile.
    pub median: Option<f64>,
    /// The lower quartile.
    pub percentile_25: Option<f64>,
    /// The upper quartile.
    pub percentile_75: Option<f64>,
    /// Those asked for, keyed by the number, such as "5" or "99.9".
    pub percentiles: BTreeMap<String, Option<f64>>,
}

#[output]
pub struct Scaled {
    /// Real value = stored value · scale + offset.
    pub scale: f64,
    /// What is added to a stored value after scale.
    pub offset: f64,
    /// The unit of these figures.
    pub unit: Option<String>,
    #[field(flatten)]
    pub figures: Figures,
}

#[output]
pub struct Bin {
    /// The bin's lower limit, which it includes.
    pub min_value: f64,
    /// Included only in the last bin.
    pub max_value: f64,
    /// The number of cells.
    pub count: u64,
}

#[output]
pub struct Class {
    /// The stored value.
    pub value: f64,
    /// The name that the file gives the class.
    pub name: Option<String>,
    /// The colour in the file's colour table, as #rrggbb.
    pub color: Option<String>,
    /// The number of cells.
    pub count: u64,
    /// The class's share of the valid cells.
    pub fraction: f64,
    /// Their area on the ellipsoid; null without a CRS.
    pub area_m2: Option<f64>,
    /// The class's share of the valid cells' area.
    pub area_fraction: Option<f64>,
}

/// More bands than this could not fit in a result, so they are not read.
pub fn most_bands(request: &Request) -> usize {
    report::RESULT_BYTES / (280 + 20 * request.percentiles.len())
}

impl Statistics {
    /// Every band's figures come before any band's tables.
    pub fn fit(
        dataset: &Dataset,
        total_pixels: u64,
        mut band_stats: Vec<BandStatistics>,
        asked: &[u32],
        table_offset: usize,
    ) -> Self {
        let tables: Vec<_> = band_stats
            .iter_mut()
            .map(|band| (std::mem::take(&mut band.histogram), band.classes.as_mut().map(std::mem::take)))
            .collect();
        let mut room = report::RESULT_BYTES;
        report::fit(&mut band_stats, &mut room);
        if let Some(next) = asked.get(band_stats.len()) {
            warning!(
                "truncated",
                "Only {} of {} bands fit in the result. Ask for the rest with bands, starting at {next}.",
                band_stats.len(),
                asked.len()
            );
        }
        let mut cut_short = Vec::new();
        for (band, (mut bins, mut classes)) in band_stats.iter_mut().zip(tables) {
            let class_rows = classes.as_mut().and_then(|classes| page(classes, table_offset, &mut room));
            if let Some(shown) = class_rows.into_iter().chain(page(&mut bins, table_offset, &mut room)).min() {
                cut_short.push(format!("bands: [{}], offset: {}", band.band, table_offset + shown));
            }
            (band.histogram, band.classes) = (bins, classes);
        }
        if !cut_short.is_empty() {
            warning!(
                "truncated",
                "Histogram or class rows of {} band(s) did not fit. Use fewer histogram_bins, or go on with {}.",
                cut_short.len(),
                cut_short.join("; ")
            );
        }
        let sampled = band_stats.iter().any(|band| band.sample_count.is_some());
        if sampled {
            call::warn(
                "sampled",
                "The figures, min and max included, are estimates from a sample. Leave out sample_size for exact ones.",
            );
        }
        Self { path: dataset.path(), total_pixels, sampled, band_stats }
    }
}

/// Returns how many rows are shown, if that is not all that were left.
fn page<T: report::Row>(rows: &mut Vec<T>, offset: usize, room: &mut usize) -> Option<usize> {
    rows.drain(..offset.min(rows.len()));
    (report::fit(rows, room) > 0).then_some(rows.len())
}
