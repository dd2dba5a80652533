//! Trends, cycles and breaks in one place's values over time. `raster_series` runs them on every cell, and `render` draws their fits.

mod anomaly;
mod ccdc;
mod harmonic;
mod landtrendr;
mod least_squares;
mod mann_kendall;
mod options;
mod timeline;

use geowarrant_kit::prelude::*;

pub use options::{Method, Options};
pub use timeline::{Timeline, decimal_years};

/// What is known of one band.
#[derive(Clone, Default)]
pub struct Traits {
    pub role: Option<String>,
    pub span: Option<Span>,
}

/// A method, set up for some dates.
#[message]
#[derive(Clone)]
pub struct Analysis {
    pub timeline: Timeline,
    /// A cell with fewer values has no result.
    pub least: usize,
    /// One for each band, or one for all that takes them together.
    models: Vec<Model>,
}

#[message]
#[derive(Clone)]
enum Model {
    MannKendall(mann_kendall::MannKendall),
    Harmonic(harmonic::Harmonic),
    Landtrendr(landtrendr::Landtrendr),
    Ccdc(ccdc::Ccdc),
    Anomaly(anomaly::Anomaly),
    /// The longest gap that is filled, in years.
    GapFill(f64),
}

/// What one band of the result holds.
pub struct Product {
    pub name: String,
    /// Of the input, where it is of one.
    pub band: Option<usize>,
    /// Of the timeline, where it is for one.
    pub slot: Option<usize>,
    pub holds: Holds,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// As the input's.
    Value,
    Difference,
    Rate,
    Score,
    Count,
    Angle,
    Year,
    Duration,
}

/// Buffers that serve cell after cell.
#[derive(Default)]
pub struct Scratch {
    /// The slots that have a value.
    known: Vec<usize>,
    numbers: Vec<f64>,
}

impl Analysis {
    /// In the order in which [`Self::run`] gives them. `names` are those of the input's bands.
    pub fn products(&self, names: &[String]) -> Vec<Product> {
        let mut all = Vec::new();
        for (band, model) in self.models.iter().enumerate() {
            let one = |(name, holds): (String, Holds)| Product { name, band: Some(band), slot: None, holds };
            let dated = |name: &str, holds| {
                Vec::from_iter(
                    (0..self.timeline.len()).map(|slot| Product { slot: Some(slot), ..one((name.to_owned(), holds)) }),
                )
            };
            match model {
                Model::MannKendall(_) => {
                    all.extend(mann_kendall::PRODUCTS.map(|(name, holds)| one((name.to_owned(), holds))))
                }
                Model::Harmonic(own) => all.extend(own.products().into_iter().map(one)),
                Model::Landtrendr(_) => {
                    all.extend(landtrendr::PRODUCTS.map(|(name, holds)| one((name.to_owned(), holds))));
                    all.extend(dated("fitted", Holds::Value));
                }
                Model::Ccdc(own) => all.extend(own.products(names)),
                Model::Anomaly(own) => {
                    all.extend(dated("anomaly", if own.standardizes { Holds::Score } else { Holds::Difference }))
                }
                Model::GapFill(_) => all.extend(dated("", Holds::Value)),
            }
        }
        all
    }

    /// `series` has each band's slots in turn, with NaN for none. `found` comes as NaN. Gives whether there were too few values.
    pub fn run(&self, series: &[f64], found: &mut [f64], scratch: &mut Scratch) -> bool {
        let (times, mut is_short) = (&self.timeline.times[..], false);
        let shares =
            found.chunks_mut(found.len() / self.models.len()).zip(series.chunks(series.len() / self.models.len()));
        for (model, (found, values)) in self.models.iter().zip(shares) {
            if !self.has_enough(values, scratch) {
                is_short |= !scratch.known.is_empty();
                continue;
            }
            let Scratch { known, numbers } = scratch;
            match model {
                Model::MannKendall(own) => found.copy_from_slice(&own.test(times, values, known, numbers)),
                Model::Harmonic(own) => is_short |= own.describe(values, known, found).is_none(),
                Model::Landtrendr(own) => own.describe(times, values, known, found),
                Model::Ccdc(own) => is_short |= own.describe(times, values, known, found).is_none(),
                Model::Anomaly(own) => own.apply(values, found),
                Model::GapFill(longest) => fill(times, values, known, *longest, found),
            }
        }
        is_short
    }

    /// What the first band's model makes of each slot.
    pub fn fitted(&self, values: &[f64]) -> Vec<f64> {
        let (times, mut scratch, mut fit) =
            (&self.timeline.times[..], Scratch::default(), vec![f64::NAN; values.len()]);
        if self.has_enough(values, &mut scratch) {
            let known = &scratch.known;
            match &self.models[0] {
                Model::MannKendall(own) => own.line(times, values, known, &mut fit),
                Model::Harmonic(own) => own.curve(values, known, &mut fit),
                Model::Landtrendr(own) => _ = own.segment(times, values, known, &mut fit),
                Model::Ccdc(own) => own.curves(times, values, known, &mut fit),
                Model::Anomaly(own) => own.normals(values, &mut fit),
                Model::GapFill(longest) => fill(times, values, known, *longest, &mut fit),
            }
        }
        fit
    }

    /// How many of a cell's breaks get bands.
    #[inline]
    pub fn most_breaks(&self) -> f64 {
        if let Model::Ccdc(own) = &self.models[0] { own.kept as f64 } else { f64::INFINITY }
    }

    /// As the gate counts them.
    pub fn count(&self, series: &[f64]) -> f64 {
        let values = &series[..self.timeline.len()];
        match &self.models[0] {
            Model::Anomaly(own) => own.usual_count(values),
            _ => values.iter().filter(|value| !value.is_nan()).count() as f64,
        }
    }

    /// Where bands go together, a slot counts if it has them all.
    fn has_enough(&self, values: &[f64], Scratch { known, .. }: &mut Scratch) -> bool {
        let (slots, mut count) = (self.timeline.len(), 0);
        known.resize(slots, 0);
        // Without a branch, since clouds cannot be predicted.
        for (slot, value) in values[..slots].iter().enumerate() {
            known[count] = slot;
            count += usize::from(!value.is_nan());
        }
        known.truncate(count);
        values.chunks(slots).skip(1).for_each(|band| known.retain(|slot| !band[*slot].is_nan()));
        known.len() >= self.least
    }
}

/// Along straight lines between the known values, and not beyond them.
fn fill(times: &[f64], values: &[f64], known: &[usize], longest: f64, filled: &mut [f64]) {
    filled.copy_from_slice(values);
    for [from, to] in known.array_windows().filter(|[from, to]| to - from > 1 && times[*to] - times[*from] <= longest) {
        let slope = (values[*to] - values[*from]) / (times[*to] - times[*from]);
        (from + 1..*to).for_each(|slot| filled[slot] = values[*from] + slope * (times[slot] - times[*from]));
    }
}
