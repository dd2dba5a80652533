//! One band's statistics, built up over as many passes through its values as they need.

use geowarrant_sdk::prelude::*;

use crate::Request;
use crate::cell::Cell;
use crate::histogram::Histogram;
use crate::moments::Moments;
use crate::ranks::Ranks;
use crate::result::{Bin, Figures};
use crate::tails::Tails;

const QUARTILES: [f64; 3] = [25.0, 50.0, 75.0];

pub struct Summary {
    pub moments: Moments,
    ranks: Ranks,
    histogram: Option<Histogram>,
    passes_done: u32,
    /// The range of each window of the first pass.
    ranges: Vec<Option<(f64, f64)>>,
    /// A negative scale turns the order round, so the mirrored percentiles are needed too.
    mirrored: bool,
}

impl Summary {
    /// `spare_bytes` may be spent on saving a pass.
    pub fn new(band: &Band, spare_bytes: usize) -> Self {
        let tails = (spare_bytes > 0 && band.dtype() == "float32").then(|| Tails::new(spare_bytes));
        Self {
            moments: Moments::EMPTY,
            ranks: Ranks::new(band.integer_range(), tails),
            histogram: None,
            passes_done: 0,
            ranges: Vec::new(),
            mirrored: band.scale() < 0.0,
        }
    }

    pub fn add<T: Cell>(&mut self, values: &[T]) {
        if self.passes_done == 0 {
            self.ranges.push(self.moments.add(values));
            self.ranks.count(values);
            return;
        }
        self.ranks.search(values);
        if let Some(histogram) = self.histogram.as_mut().filter(|_| self.passes_done == 1) {
            histogram.add(values);
        }
    }

    /// Ends a pass, and says whether another is needed. `buckets` bounds that pass's memory.
    pub fn end_pass(&mut self, request: &Request, buckets: usize) -> Result<bool> {
        self.passes_done += 1;
        let Moments { count, min, max, .. } = self.moments;
        if self.passes_done == 1 && count > 0 {
            let wanted = request
                .percentiles
                .iter()
                .chain(&QUARTILES)
                .flat_map(|percent| [*percent, if self.mirrored { 100.0 - percent } else { *percent }]);
            self.ranks.want(
                wanted
                    .map(|percent| position(percent, count))
                    .flat_map(|at| [at.floor() as u64, at.ceil() as u64])
                    .collect(),
            );
            self.histogram = request.bins.map(|bins| Histogram::new(min, max, bins));
        } else if !self.ranks.end_pass() {
            return Err(Error::new("input_changed", "The raster changed while it was being read. Repeat the call."));
        }
        Ok(self.ranks.begin_pass(buckets) || (self.passes_done == 1 && self.histogram.is_some()))
    }

    /// Whether the coming pass needs the window with this index.
    pub fn needs(&self, window: usize) -> bool {
        let fills_histogram = self.passes_done == 1 && self.histogram.is_some();
        self.ranges[window].is_some_and(|(low, high)| fills_histogram || self.ranks.searches_within(low, high))
    }

    /// For value · scale + offset.
    pub fn figures(&self, request: &Request, ground_mean: Option<f64>, scale: f64, offset: f64) -> Figures {
        let moments = Some(self.moments).filter(|moments| moments.count > 0);
        let scaled = |value: f64| value * scale + offset;
        let percentile = |percent: f64| {
            let at = position(if scale < 0.0 { 100.0 - percent } else { percent }, moments?.count);
            let (low, high) = (self.ranks.value(at.floor() as u64), self.ranks.value(at.ceil() as u64));
            Some(scaled(low + (high - low) * at.fract()))
        };
        let ends = moments.map(|moments| (scaled(moments.min), scaled(moments.max)));
        Figures {
            min: ends.map(|(a, b)| a.min(b)),
            max: ends.map(|(a, b)| a.max(b)),
            mean: moments.map(|moments| scaled(moments.mean)),
            ground_mean: ground_mean.map(scaled),
            std: moments.map(|moments| moments.std() * scale.abs()),
            median: percentile(50.0),
            percentile_25: percentile(25.0),
            percentile_75: percentile(75.0),
            percentiles: request
                .percentiles
                .iter()
                .map(|percent| (percent.to_string(), percentile(*percent)))
                .collect(),
        }
    }

    pub fn bins(&self) -> Vec<Bin> {
        self.histogram.as_ref().map(Histogram::bins).unwrap_or_default()
    }
}

/// The rank of a percentile, which may fall between two values.
fn position(percent: f64, count: u64) -> f64 {
    percent / 100.0 * (count - 1) as f64
}
