//! What one band holds in the selected cells.

use std::collections::BTreeMap;

use geowarrant_kit::Moments;
use geowarrant_kit::prelude::*;

const MAX_CLASSES: usize = 4096;
const LISTED_CLASSES: usize = 20;

#[output]
pub struct BandSummary {
    /// The band's number in the input.
    band: u32,
    /// Selected cells with a finite value that nothing hides.
    pub valid_count: u64,
    /// All other selected cells.
    nodata_count: u64,
    #[field(flatten)]
    stored: Figures,
    /// The figures after scale and offset, if the band has them. The others are of stored values.
    #[field(omit_if_empty)]
    scaled: Option<Figures>,
    /// For categorical data, the 20 commonest, each with its value, name and count.
    #[field(omit_if_empty)]
    classes: Option<Vec<Value>>,
}

#[output]
struct Figures {
    /// Null without a valid cell, as are the other figures.
    min: Option<f64>,
    /// The highest value.
    max: Option<f64>,
    /// By ground area where cells differ, unless they hold counts.
    mean: Option<f64>,
    /// The population standard deviation.
    std: Option<f64>,
    /// Of these figures. Stored values that await a scale have none.
    unit: Option<String>,
}

pub struct Summariser {
    index: u32,
    pub band: Band,
    pub spread: Spread,
    count: u64,
    moments: Moments,
    classes: Option<BTreeMap<i64, u64>>,
}

impl Summariser {
    pub fn new(raster: &Raster, index: u32, kind: Option<DataKind>) -> Result<Self> {
        let classes = (kind == Some(DataKind::Categorical)).then(BTreeMap::new);
        Ok(Self {
            index,
            band: raster.band(index)?,
            spread: Spread::default(),
            count: 0,
            moments: Moments::default(),
            classes,
        })
    }

    pub fn add(&mut self, cells: &[f64], areas: Option<&[f64]>) {
        self.spread.add(cells.iter().copied());
        let of_valid = |numbers: &[f64]| {
            Vec::from_iter(numbers.iter().zip(cells).filter(|(_, cell)| cell.is_finite()).map(|(number, _)| *number))
        };
        let values = of_valid(cells);
        self.moments
            .merge(&areas.map_or_else(|| Moments::of(&values), |areas| Moments::weighted(&values, &of_valid(areas))));
        self.count += values.len() as u64;
        if let Some(classes) = &mut self.classes {
            values.iter().for_each(|value| *classes.entry(*value as i64).or_default() += 1);
        }
        self.classes.take_if(|classes| classes.len() > MAX_CLASSES || self.spread.has_fractions);
    }

    /// Scale and offset, unless they change nothing.
    pub fn scaling(&self) -> Option<(f64, f64)> {
        Some((self.band.scale(), self.band.offset())).filter(|scaling| *scaling != (1.0, 0.0))
    }

    pub fn finish(&self, selected: u64) -> BandSummary {
        self.spread.range.into_iter().for_each(|range| self.band.warn_of_rounding(self.index, range));
        let figures = |(scale, offset): (f64, f64)| {
            let ends = self.spread.range.map(|(low, high)| (low * scale + offset, high * scale + offset));
            Figures {
                min: ends.map(|(a, b)| a.min(b)),
                max: ends.map(|(a, b)| a.max(b)),
                mean: ends.map(|_| self.moments.mean * scale + offset),
                std: ends.map(|_| self.moments.std() * scale.abs()),
                unit: self
                    .band
                    .unit()
                    .filter(|_| self.scaling().is_none_or(|own| own == (scale, offset)))
                    .map(|unit| report::clip(&unit, 60)),
            }
        };
        let classes = self.classes.as_ref().map(|classes| {
            let (mut classes, names) = (Vec::from_iter(classes), self.band.class_names());
            classes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            let name = |value: i64| {
                names.iter().find(|class| class.value == value as f64).map(|class| report::clip(&class.name, 60))
            };
            classes
                .into_iter()
                .take(LISTED_CLASSES)
                .map(|(value, count)| json!({"value": value, "name": name(*value), "count": count}))
                .collect()
        });
        BandSummary {
            band: self.index,
            valid_count: self.count,
            nodata_count: selected - self.count,
            stored: figures((1.0, 0.0)),
            scaled: self.scaling().map(figures),
            classes,
        }
    }
}
