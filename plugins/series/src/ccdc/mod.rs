//! Continuous change detection (Zhu and Woodcock 2014), with the later tests of Zhu et al. (2020).
//!
//! Once a year or more is stable, a seasonal model predicts each next observation. Several in a row that miss it in the same
//! direction are a break, and a new model starts there.

mod curve;
mod tmask;

use std::collections::VecDeque;
use std::ops::Range;

use geowarrant_kit::prelude::*;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::least_squares::{TERMS, Terms, terms_at};
use crate::{Holds, Product, Traits};
use curve::{Curve, Fitter};

const MOST_BANDS: usize = 10;
/// Observations for each term of a model.
const PER_TERM: usize = 3;
pub const FIRST_FIT: usize = 4 * PER_TERM;
const FULL_FIT: usize = TERMS * PER_TERM;
/// So many observations before the first stable model make a break at its start.
const LEAST_PRELUDE: usize = 6;
/// A lone observation beyond this probability is dropped.
const OUTLIER: f64 = 0.999_99;
/// In degrees, from one miss to the next.
const SAME_DIRECTION: f64 = 45.0;
/// A full model is fitted again when it has grown by this share.
const REFIT: f64 = 0.03;
/// The lasso's penalty, for reflectances from 0 to 1.
const PENALTY: f64 = 0.002;

type Bands = [f64; MOST_BANDS];

#[message]
#[derive(Clone)]
pub struct Ccdc {
    bands: usize,
    /// For each slot.
    terms: Vec<Terms>,
    /// The two bands in which clouds and shadows are sought.
    screened: [usize; 2],
    penalty: f64,
    consecutive: usize,
    /// Of a change, and of an outlier.
    thresholds: [f64; 2],
    /// How many breaks get bands.
    pub kept: usize,
}

#[derive(Clone, Copy)]
struct Observation<'a> {
    slot: usize,
    time: f64,
    terms: &'a Terms,
    values: Bands,
}

/// How far an observation lies from the model: in each band, the same in RMSEs, and the sum of those squared.
#[derive(Clone, Copy)]
struct Miss {
    sizes: Bands,
    scores: Bands,
    square: f64,
}

#[derive(Default)]
struct History {
    /// Each with its time, and its size in each band.
    breaks: Vec<(f64, Bands)>,
    /// Each with its slots.
    curves: Vec<(Range<usize>, Curve)>,
}

struct Search<'a> {
    settings: &'a Ccdc,
    seen: Vec<Observation<'a>>,
    /// No RMSE counts as less than the usual step from one observation to the next.
    floors: Bands,
    history: History,
}

impl Ccdc {
    pub fn new(times: &[f64], bands: &[Traits], consecutive: usize, probability: f64, kept: usize) -> Result<Self> {
        if bands.len() > MOST_BANDS {
            bail_argument!(
                "ccdc takes up to {MOST_BANDS} bands of each date. Choose some: green, red, nir, swir1 and swir2 are usual."
            );
        }
        let with_role = |role: &str| bands.iter().position(|band| band.role.as_deref() == Some(role));
        let span = bands.iter().filter_map(|band| band.span).reduce(Span::union);
        // Reflectances, the same as stored, or else the values' own order of size.
        let scale = span.map_or(1.0, |span| match span.size() {
            0.02..2.5 => 1.0,
            500.0..25_000.0 if span.high - span.low > 300.0 => 1e4,
            _ => 10f64.powf((2.0 * (span.high - span.low)).log10().round()),
        });
        let squares = ChiSquared::new(bands.len() as f64).expect("there is a band");
        Ok(Self {
            bands: bands.len(),
            terms: times.iter().map(|time| terms_at(*time, times[0])).collect(),
            screened: [with_role("green").unwrap_or(0), with_role("swir1").unwrap_or(0)],
            penalty: PENALTY * scale,
            thresholds: [probability, OUTLIER].map(|own| squares.inverse_cdf(own)),
            consecutive,
            kept,
        })
    }

    pub fn products(&self, names: &[String]) -> Vec<Product> {
        let product = |name: String, band, holds| Product { name, band, slot: None, holds };
        let only = (self.bands == 1).then_some(0);
        let of_break = |number: String| {
            [
                product(format!("date{number}"), None, Holds::Year),
                product(format!("magnitude{number}"), only, Holds::Difference),
            ]
        };
        let of_band = |(band, name)| product(format!("change {name}"), Some(band), Holds::Difference);
        let all = [product("breaks".to_owned(), None, Holds::Count)].into_iter().chain(of_break(String::new()));
        let all = all.chain((1..=self.kept).flat_map(|number| of_break(number.to_string())));
        all.chain(names.iter().enumerate().map(of_band).filter(|_| only.is_none())).collect()
    }

    /// None where no stretch is long and stable enough for a model, so that no break could be seen.
    pub fn describe(&self, times: &[f64], values: &[f64], known: &[usize], found: &mut [f64]) -> Option<()> {
        let History { breaks, .. } =
            Some(self.follow(times, values, known)).filter(|history| !history.curves.is_empty())?;
        let size = |sizes: &Bands| {
            if self.bands == 1 { sizes[0] } else { sizes.iter().map(|own| own * own).sum::<f64>().sqrt() }
        };
        let largest = breaks.iter().max_by(|a, b| size(&a.1).abs().total_cmp(&size(&b.1).abs()));
        found[0] = breaks.len() as f64;
        let (pairs, by_band) = found[1..].split_at_mut(2 + 2 * self.kept);
        pairs
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(largest.into_iter().chain(&breaks))
            .for_each(|(pair, own)| *pair = [own.0, size(&own.1)]);
        by_band.iter_mut().zip(largest.into_iter().flat_map(|own| own.1)).for_each(|(band, size)| *band = size);
        Some(())
    }

    pub fn curves(&self, times: &[f64], values: &[f64], known: &[usize], fit: &mut [f64]) {
        for (slots, curve) in self.follow(times, values, known).curves {
            slots.for_each(|slot| fit[slot] = curve.predict(0, &self.terms[slot]));
        }
    }

    fn follow(&self, times: &[f64], values: &[f64], known: &[usize]) -> History {
        let observe = |slot: &usize| Observation {
            slot: *slot,
            time: times[*slot],
            terms: &self.terms[*slot],
            values: std::array::from_fn(|band| values.get(band * times.len() + slot).copied().unwrap_or(0.0)),
        };
        let (seen, mut floors) = (Vec::from_iter(known.iter().map(observe)), [1.0; MOST_BANDS]);
        for (band, floor) in floors.iter_mut().enumerate().take(self.bands) {
            let mut steps = Vec::from_iter(seen.array_windows().map(|[a, b]| (b.values[band] - a.values[band]).abs()));
            // Without any noise, rounding would count as change.
            *floor = median(&mut steps).unwrap_or(0.0).max(self.penalty * 1e-3).max(f64::MIN_POSITIVE);
        }
        let (mut search, mut from) = (Search { settings: self, seen, floors, history: History::default() }, Some(0));
        while let Some(stable) = from.and_then(|from| search.initialise(from)) {
            from = search.monitor(stable);
        }
        search.history
    }
}

impl Search<'_> {
    fn miss(&self, curve: &Curve, errors: &Bands, observation: &Observation) -> Miss {
        let mut miss = Miss { sizes: Bands::default(), scores: Bands::default(), square: 0.0 };
        for (band, error) in errors.iter().enumerate().take(self.settings.bands) {
            miss.sizes[band] = observation.values[band] - curve.predict(band, observation.terms);
            miss.scores[band] = miss.sizes[band] / error.max(self.floors[band]);
            miss.square += miss.scores[band].powi(2);
        }
        miss
    }

    /// Its size in each band, if these make one.
    fn break_of(&self, misses: &[Miss]) -> Option<Bands> {
        let angle = |[a, b]: &[Miss; 2]| {
            (crate::least_squares::dot(&a.scores, &b.scores) / (a.square * b.square).sqrt()).clamp(-1.0, 1.0).acos()
        };
        let is_break = misses.iter().all(|miss| miss.square > self.settings.thresholds[0])
            && misses.array_windows().map(angle).sum::<f64>().to_degrees()
                < SAME_DIRECTION * (misses.len() - 1).max(1) as f64;
        is_break.then(|| usual_size(misses))
    }

    /// The first stable stretch from here on, with as many observations before it as fit its model.
    fn initialise(&mut self, mut from: usize) -> Option<Range<usize>> {
        let (settings, mut start, mut end) = (self.settings, from, from + FIRST_FIT - 1);
        let curve = loop {
            end += 1;
            let stretch = &self.seen.get(start..end + settings.consecutive)?[..end - start];
            let years = |stretch: &[Observation]| stretch[stretch.len() - 1].time - stretch[0].time;
            if stretch.len() < FIRST_FIT || years(stretch) < 1.0 {
                continue;
            } else if stretch.array_windows().any(|[a, b]| b.time - a.time > 1.0) {
                start += 1;
                from = if self.history.curves.is_empty() { start } else { from };
                continue;
            }
            let clouded =
                tmask::clouded(&self.seen[start..end + settings.consecutive], settings.screened, &self.floors);
            let clear =
                Vec::from_iter(stretch.iter().zip(clouded).filter(|(_, is_clouded)| !is_clouded).map(|own| *own.0));
            if clear.len() < FIRST_FIT || years(&clear) < 1.0 {
                continue;
            }
            let curve = Curve::fit(&clear, 4, settings);
            let [first, last] = [0, clear.len() - 1].map(|at| self.miss(&curve, &curve.errors, &clear[at]));
            let drift =
                |band: usize| (curve.trend(band) * years(&clear)).abs() / curve.errors[band].max(self.floors[band]);
            let unrest = |band: usize| (drift(band) + first.scores[band].abs().max(last.scores[band].abs())).powi(2);
            let is_stable = (0..settings.bands).map(unrest).sum::<f64>() <= settings.thresholds[0];
            let kept = start + clear.len();
            self.seen.splice(start..end, clear);
            end = kept;
            if is_stable {
                break curve;
            }
            start += 1;
        };
        let mut misses = Vec::new();
        while start > from {
            let earlier = self.seen[from..start].iter().rev().take(settings.consecutive);
            misses = earlier.map(|own| self.miss(&curve, &curve.errors, own)).collect();
            if self.break_of(&misses).is_some() {
                break;
            }
            start -= 1;
            if misses[0].square > settings.thresholds[1] {
                self.seen.remove(start);
                end -= 1;
            }
        }
        if self.history.curves.is_empty() && start - from >= LEAST_PRELUDE {
            self.history.breaks.push((self.seen[start].time, usual_size(&misses).map(|size| -size)));
            self.history
                .curves
                .push((self.seen[from].slot..self.seen[start].slot, Curve::fit(&self.seen[from..start], 4, settings)));
        }
        Some(start..end)
    }

    /// Follows a model to its break, and gives the observation there.
    fn monitor(&mut self, Range { start, mut end }: Range<usize>) -> Option<usize> {
        let (settings, mut ahead, mut fitter) = (self.settings, VecDeque::new(), Fitter::NEW);
        let mut fit = |seen: &[Observation]| fitter.fit(seen, (seen.len() / PER_TERM / 2 * 2).min(TERMS), settings);
        let (mut curve, mut fitted, mut grown_from) = (fit(&self.seen[start..end]), end, end - start);
        let mut found = None;
        while found.is_none() && end + settings.consecutive <= self.seen.len() {
            let (stretch, coming) = (&self.seen[start..end], &self.seen[end..end + settings.consecutive]);
            let is_young = ahead.is_empty() || stretch.len() <= FULL_FIT;
            if end > fitted && (is_young || (end - fitted) as f64 > REFIT * grown_from as f64) {
                (curve, fitted, grown_from) = (fit(stretch), end, if is_young { grown_from } else { stretch.len() });
            }
            if is_young {
                ahead = coming.iter().map(|own| self.miss(&curve, &curve.errors, own)).collect();
            } else {
                let newest = &coming[coming.len() - 1];
                ahead.pop_front();
                ahead.push_back(self.miss(&curve, &curve.errors_in_season(newest.time, settings.bands), newest));
            }
            if let Some(sizes) = self.break_of(ahead.make_contiguous()) {
                self.history.breaks.push((coming[0].time, sizes));
                found = Some(end);
            } else if ahead[0].square > settings.thresholds[1] {
                self.seen.remove(end);
            } else {
                end += 1;
            }
        }
        let last = found.map_or(settings.terms.len(), |at| self.seen[at].slot);
        self.history.curves.push((self.seen[start].slot..last, curve));
        found
    }
}

fn usual_size(misses: &[Miss]) -> Bands {
    std::array::from_fn(|band| median(&mut Vec::from_iter(misses.iter().map(|miss| miss.sizes[band]))).unwrap_or(0.0))
}
