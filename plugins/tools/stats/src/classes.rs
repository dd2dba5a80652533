//! Cells and ground area for each class.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::cell::Cell;
use crate::result::Class;

pub const MAX_CLASSES: usize = 65_536;

#[derive(Default)]
pub struct Classes {
    /// Count and area by key.
    totals: BTreeMap<u64, (u64, f64)>,
}

impl Classes {
    /// `cells` has NaN where hidden. `areas` is none for a raster that is not on the ground.
    pub fn add(&mut self, cells: &[f64], areas: Option<&[f64]>) {
        let mut start = 0;
        for run in cells.chunk_by(|a, b| a == b) {
            if run[0].is_finite() && !self.is_overfull() {
                // Adding 0 makes -0 and 0 one class.
                let (count, area) = self.totals.entry((run[0] + 0.0).key()).or_default();
                *count += run.len() as u64;
                *area += areas.map_or(f64::NAN, |areas| {
                    areas[start..start + run.len()].iter().filter(|area| !area.is_nan()).sum()
                });
            }
            start += run.len();
        }
    }

    pub fn is_overfull(&self) -> bool {
        self.totals.len() > MAX_CLASSES
    }

    /// `expansion` is how many cells each one that was read stands for.
    pub fn rows(&self, band: &Band, expansion: f64) -> Vec<Class> {
        let names: BTreeMap<u64, String> =
            band.class_names().into_iter().map(|class| (class.value.key(), class.name)).collect();
        let (colors, all) = (band.colors(), self.totals.values().map(|(count, _)| count).sum::<u64>());
        let whole: f64 = self.totals.values().map(|(_, area)| area).sum();
        let row = |(key, (count, area)): (&u64, &(u64, f64))| {
            let value = f64::from_key(*key);
            let color = colors.get(value as usize).filter(|_| value >= 0.0);
            Class {
                value,
                name: names.get(key).map(|name| report::clip(name, 200)),
                color: color.map(|(red, green, blue, _)| format!("#{red:02x}{green:02x}{blue:02x}")),
                count: (*count as f64 * expansion).round() as u64,
                fraction: *count as f64 / all as f64,
                area_m2: Some(area * expansion).filter(|area| area.is_finite()),
                area_fraction: Some(area / whole).filter(|share| share.is_finite()),
            }
        };
        self.totals.iter().map(row).collect()
    }
}
