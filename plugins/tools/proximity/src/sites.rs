//! Points and short segments on disk, in runs that lie close together. Only a sphere round each run stays in memory.

use geowarrant_kit::blocks::Scratch;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Ball, Position, along, dot, order_in_runs, squared, step};

/// A run is one tile of a scratch raster.
const TILE: u32 = 32;
const NUMBERS: usize = 8;
const RUN: usize = (TILE * TILE) as usize / NUMBERS;
/// Of the first scratch raster. Each further one has twice as many.
const FIRST_RUNS: u32 = 16;
/// So many are put in order together.
const MOST_PENDING: usize = 1 << 19;

#[derive(Clone, Copy)]
pub struct Site {
    pub start: Position,
    /// To its other end. 0 for a point.
    step: Position,
    /// One over that step's square, or 0.
    inverse: f64,
    /// An id or a weight.
    pub value: f64,
}

impl Site {
    pub fn point(start: Position, value: f64) -> Self {
        Self { start, step: [0.0; 3], inverse: 0.0, value }
    }

    pub fn segment(start: Position, end: Position, value: f64) -> Self {
        let inverse = Some(squared(start, end).recip()).filter(|own| own.is_finite());
        Self { start, step: step(start, end), inverse: inverse.unwrap_or(0.0), value }
    }

    pub fn is_point(&self) -> bool {
        self.inverse == 0.0
    }

    #[inline]
    pub fn nearest_to(&self, position: Position) -> Position {
        if self.is_point() {
            return self.start;
        }
        let share = dot(step(self.start, position), self.step) * self.inverse;
        // WebAssembly has one instruction for each of these, and none for `clamp`.
        let share = if share < 0.0 { 0.0 } else { share };
        along(self.start, self.step, if 1.0 < share { 1.0 } else { share })
    }

    #[inline]
    pub fn squared_to(&self, position: Position) -> f64 {
        squared(self.nearest_to(position), position)
    }
}

#[message]
pub struct Run {
    pub ball: Ball,
    /// A position on one of its sites.
    pub member: Position,
    count: usize,
}

#[message]
#[derive(Default)]
pub struct Sites {
    pub runs: Vec<Run>,
    stores: Vec<Scratch<f64>>,
}

/// Takes sites in any order.
#[derive(Default)]
pub struct Gathering {
    sites: Sites,
    pending: Vec<Site>,
}

/// The number of its scratch raster, and its tile there.
fn place_of(run: usize) -> (usize, Window) {
    let store = (run as u32 / FIRST_RUNS + 1).ilog2();
    (
        store as usize,
        Window { column: 0, row: (run as u32 - FIRST_RUNS * ((1 << store) - 1)) * TILE, width: TILE, height: TILE },
    )
}

impl Gathering {
    /// Leaves out any that lie off the Earth.
    pub fn add(&mut self, sites: impl IntoIterator<Item = Site>) -> Result<()> {
        self.pending.extend(sites.into_iter().filter(|site| (site.start[0] + site.step[0]).is_finite()));
        if self.pending.len() >= MOST_PENDING { self.flush() } else { Ok(()) }
    }

    /// Best where the sites so far lie apart from those to come.
    pub fn flush(&mut self) -> Result<()> {
        order_in_runs(&mut self.pending, RUN, &|site| site.start);
        let Sites { runs, stores } = &mut self.sites;
        for sites in self.pending.chunks(RUN) {
            let (store, tile) = place_of(runs.len());
            if store == stores.len() {
                stores.push(Scratch::new(Size { width: TILE, height: (FIRST_RUNS * TILE) << store }, TILE)?);
            }
            let numbers =
                |&Site { start: [a, b, c], step: [d, e, f], inverse, value }: &Site| [a, b, c, d, e, f, inverse, value];
            let mut cells = Vec::from_iter(sites.iter().map(numbers));
            cells.resize(RUN, [0.0; NUMBERS]);
            stores[store].write(tile, cells.as_flattened())?;
            let ball = Ball::round(sites.iter().flat_map(|site| [site.start, along(site.start, site.step, 1.0)]));
            runs.extend(ball.map(|ball| Run { ball, member: sites[0].start, count: sites.len() }));
        }
        self.pending.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sites> {
        self.flush().map(|()| self.sites)
    }
}

impl Sites {
    pub fn read(&self, run: usize) -> Result<Vec<Site>> {
        let (store, tile) = place_of(run);
        let site = |&[a, b, c, d, e, f, inverse, value]: &[f64; NUMBERS]| Site {
            start: [a, b, c],
            step: [d, e, f],
            inverse,
            value,
        };
        Ok(self.stores[store].read(tile)?.as_chunks().0.iter().take(self.runs[run].count).map(site).collect())
    }
}
