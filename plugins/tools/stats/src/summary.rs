//! One band's statistics, built up over as many passes through its values as they need.

use geowarrant_kit::prelude::*;

use geowarrant_kit::quantile;

use crate::Request;
use crate::cell::Cell;
use crate::histogram::Histogram;
use crate::ranks::Ranks;
use crate::result::{Bin, Figures};
use crate::tails::Tails;
use crate::totals::Totals;

const QUARTILES: [f64; 3] = [25.0, 50.0, 75.0];

pub struct Summary {
    pub totals: Totals,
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
            totals: Totals::new(),
            ranks: Ranks::new(band.integer_range(), tails),
            histogram: None,
            passes_done: 0,
            ranges: Vec::new(),
            mirrored: band.scale() < 0.0,
        }
    }

    pub fn add<T: Cell>(&mut self, values: &[T]) {
        if self.passes_done == 0 {
            self.ranges.push(self.totals.add(values));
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
        let Totals { count, min, max, .. } = self.totals;
        if self.passes_done == 1 && count > 0 {
            let wanted = request
                .percentiles
                .iter()
                .chain(&QUARTILES)
                .flat_map(|percent| [*percent, if self.mirrored { 100.0 - percent } else { *percent }]);
            self.ranks.want(
                wanted
                    .map(|percent| quantile::rank(percent / 100.0, count))
                    .flat_map(|at| [at.floor() as u64, at.ceil() as u64])
                    .collect(),
            );
            self.histogram = request.bins.map(|bins| Histogram::new(min, max, bins));
        } else if !self.ranks.end_pass() {
            bail!("input_changed", "The raster changed while it was being read. Repeat the call.");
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
        let totals = Some(self.totals).filter(|totals| totals.count > 0);
        let scaled = |value: f64| value * scale + offset;
        let percentile = |percent: f64| {
            let at = quantile::rank(if scale < 0.0 { 100.0 - percent } else { percent } / 100.0, totals?.count);
            Some(scaled(quantile::at_rank(at, |rank| self.ranks.value(rank))))
        };
        let ends = totals.map(|totals| (scaled(totals.min), scaled(totals.max)));
        Figures {
            min: ends.map(|(a, b)| a.min(b)),
            max: ends.map(|(a, b)| a.max(b)),
            mean: totals.map(|totals| scaled(totals.moments.mean)),
            ground_mean: ground_mean.map(scaled),
            std: totals.map(|totals| totals.moments.std() * scale.abs()),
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
