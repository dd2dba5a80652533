//! LandTrendr (Kennedy, Yang and Cohen 2010): a yearly series as straight segments. Here a loss is a rise.
//!
//! Spikes are damped, too many vertices are found by regression, and the flattest are culled. The model is then simplified
//! a vertex at a time, and an F test chooses among its forms.

use geowarrant_kit::prelude::*;

use crate::Holds;
use crate::least_squares::{Gram, add_scaled};

pub const PRODUCTS: [(&str, Holds); 3] =
    [("year", Holds::Year), ("magnitude", Holds::Difference), ("duration", Holds::Duration)];
pub const LEAST_YEARS: usize = 6;
// geeViz's defaults.
const SPIKE: f64 = 0.9;
const OVERSHOOT: usize = 3;
const SIGNIFICANT: f64 = 0.05;
const BEST_MODEL: f64 = 0.75;
/// In culling, how much more a vertex counts that starts a loss.
const LOSS_WEIGHT: f64 = 2.0;
/// In RMSEs of the fit. A segment that changes less is taken for noise.
const NOISE: f64 = 3.0;
const MOST_VERTICES: usize = 13;

#[message]
#[derive(Clone)]
pub struct Landtrendr {
    /// Turns the values so that a loss rises.
    pub sign: f64,
    pub is_gain: bool,
    pub least: f64,
    pub must_exceed_noise: bool,
    pub most_segments: usize,
    pub fastest_recovery: f64,
}

struct Series {
    years: Vec<f64>,
    values: Vec<f64>,
    /// The values' mean.
    level: f64,
    /// For the years before each: the sums of x, y, x², xy and y², with x from the first year and y from the mean.
    running: Vec<[f64; 5]>,
}

#[derive(Clone)]
pub struct Segments {
    /// Places in the series, each with its fitted value.
    vertices: Vec<(usize, f64)>,
    squares: f64,
    p: f64,
}

/// The first of those that are greatest.
fn greatest<T>(items: impl Iterator<Item = (T, f64)>) -> Option<(T, f64)> {
    items.reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// A year is a spike by as much as the years either side agree.
fn damp_spikes(values: &mut [f64]) {
    let spike = |[before, own, after]: &[f64; 3]| {
        let [up, down] = [before, after].map(|other| (own - other).abs());
        let jump = if up > down { up } else { down };
        if jump > 0.0 { 1.0 - (after - before).abs() / jump } else { 0.0 }
    };
    let mut shares = Vec::from_iter(values.array_windows().map(spike));
    for _ in 0..4 * values.len() {
        let Some((year, share)) = greatest((1..).zip(shares.iter().copied()).filter(|own| own.1 > SPIKE)) else {
            break;
        };
        values[year] += share * (values[year - 1].midpoint(values[year + 1]) - values[year]);
        let first = year.saturating_sub(2);
        shares[first..]
            .iter_mut()
            .zip(values[first..].array_windows())
            .take(3)
            .for_each(|(share, own)| *share = spike(own));
    }
}

/// The chance of an F as large, where a model of `2 * half` terms leaves this `share` of the squares with `left` degrees of freedom.
/// With an even number of terms, the incomplete beta function is this finite sum.
fn chance(share: f64, half: usize, left: usize) -> f64 {
    let next = |(sum, term): (f64, f64), power: usize| {
        (sum + term, term * (1.0 - share) * (left as f64 / 2.0 + power as f64) / (power + 1) as f64)
    };
    share.sqrt().powi(left as i32) * (0..half).fold((0.0, 1.0), next).0
}

impl Series {
    fn new(years: Vec<f64>, mut values: Vec<f64>) -> Self {
        damp_spikes(&mut values);
        let (level, mut sums) = (values.iter().sum::<f64>() / values.len() as f64, [0.0; 5]);
        let add = |(year, value): (&f64, &f64)| {
            let (x, y) = (year - years[0], value - level);
            add_scaled(&mut sums, &[x, y, x * x, x * y, y * y], 1.0);
            sums
        };
        let running = std::iter::once([0.0; 5]).chain(years.iter().zip(&values).map(add)).collect();
        Self { years, values, level, running }
    }

    /// The count and the same sums from `from` to `to`, with x from the first of those years and y from `start`.
    #[inline(always)]
    fn sums(&self, [from, to]: [usize; 2], start: f64) -> [f64; 6] {
        let mut sums = self.running[to + 1];
        add_scaled(&mut sums, &self.running[from], -1.0);
        let ([x, y, xx, xy, yy], count) = (sums, f64::from((to - from + 1) as u32));
        let (across, up) = (self.years[from] - self.years[0], start - self.level);
        let (own_x, own_y) = (x - count * across, y - count * up);
        [count, own_x, own_y, xx - across * (x + own_x), xy - across * y - up * own_x, yy - up * (y + own_y)]
    }

    /// Of each year from `from` to `to`, about the line with this value at `from` and this slope.
    fn residuals(&self, [from, to]: [usize; 2], [start, slope]: [f64; 2]) -> impl Iterator<Item = f64> {
        let (first, years) = (self.years[from], &self.years[from..=to]);
        years.iter().zip(&self.values[from..]).map(move |(year, value)| value - start - slope * (year - first))
    }

    #[inline]
    fn squares(&self, ends: [usize; 2], [start, slope]: [f64; 2]) -> f64 {
        let [_, _, _, xx, xy, yy] = self.sums(ends, start);
        (yy - slope * (2.0 * xy - slope * xx)).abs()
    }

    fn through(&self, [from, to]: [usize; 2], [start, end]: [f64; 2]) -> [f64; 2] {
        [start, (end - start) / (self.years[to] - self.years[from])]
    }

    /// By least squares, from `start` if that is fixed.
    #[inline]
    fn regression(&self, ends: [usize; 2], start: Option<f64>) -> [f64; 2] {
        let level = start.unwrap_or(self.level);
        let [count, x, y, xx, xy, _] = self.sums(ends, level);
        let slope = if start.is_some() { xy / xx } else { (count * xy - x * y) / (count * xx - x * x) };
        [start.unwrap_or(level + (y - slope * x) / count), slope]
    }

    /// A segment's mean squared error, and the year to split it at.
    fn split(&self, ends @ [from, to]: [usize; 2]) -> (usize, f64) {
        // A recovery in the very last year cannot be told from noise.
        let last = to - usize::from(to + 1 == self.values.len() && self.values[to] <= self.values[to - 1]);
        if from + 1 >= last {
            return (from, 0.0);
        }
        let line = self.regression(ends, None);
        // A size's bits rank as it does, and with the place in the lowest ones the first of the greatest is found without a branch.
        let key = |(step, residual): (u16, f64)| residual.abs().to_bits() >> 16 << 16 | u64::from(!step);
        let furthest = (0..(last - from) as u16).zip(self.residuals(ends, line)).skip(1).map(key).fold(0, u64::max);
        (from + usize::from(!(furthest as u16)), self.squares(ends, line) / f64::from((to - from + 1) as u32))
    }

    fn find_vertices(&self, count: usize, range: f64) -> Vec<usize> {
        let mut vertices = vec![0, self.values.len() - 1];
        let mut splits = vec![self.split([0, vertices[1]])];
        while vertices.len() < count
            && let Some((worst, _)) =
                greatest(splits.iter().map(|own| own.1).enumerate()).filter(|own| own.1 > 1e-10 * range * range)
        {
            vertices.insert(worst + 1, splits[worst].0);
            splits[worst] = self.split([vertices[worst], vertices[worst + 1]]);
            splits.insert(worst + 1, self.split([vertices[worst + 1], vertices[worst + 2]]));
        }
        vertices
    }

    /// Drops those between the flattest segments, on a chart that is as high as it is wide.
    fn cull(&self, vertices: &mut Vec<usize>, count: usize, range: f64) {
        let scale = (self.years[self.years.len() - 1] - self.years[0]) / range;
        let slope =
            |from: usize, to: usize| (self.values[to] - self.values[from]).abs() / (self.years[to] - self.years[from]);
        let weight = |&[before, own, after]: &[usize; 3]| {
            let loss =
                f64::from(self.values[after] > self.values[own]) * (self.values[after] - self.values[own]) / range;
            let slopes = [slope(before, own), slope(own, after)];
            (scale * slopes[usize::from(slopes[1] > slopes[0])]).atan() * (1.0 + LOSS_WEIGHT * loss)
        };
        let mut weights = Vec::from_iter(vertices.array_windows().map(weight));
        while vertices.len() > count
            && let Some((flattest, _)) = greatest(weights.iter().map(|own| -own).enumerate())
        {
            vertices.remove(flattest + 1);
            weights.remove(flattest);
            let first = flattest.saturating_sub(1);
            weights[first..]
                .iter_mut()
                .zip(vertices[first..].array_windows())
                .take(2)
                .for_each(|(own, three)| *own = weight(three));
        }
    }

    /// From the first year on, each segment by regression or straight to its vertex, whichever fits better.
    fn fit_in_turn(&self, vertices: &[usize]) -> Vec<f64> {
        let mut fitted = Vec::<f64>::with_capacity(vertices.len());
        for ends @ [from, to] in vertices.array_windows().copied() {
            let start = fitted.pop();
            let lines = [
                self.through(ends, [start.unwrap_or(self.values[from]), self.values[to]]),
                self.regression(ends, start),
            ];
            let [start, slope] = lines[usize::from(self.squares(ends, lines[1]) < self.squares(ends, lines[0]))];
            fitted.extend([start, start + slope * (self.years[to] - self.years[from])]);
        }
        fitted
    }

    /// All the vertices at once, by least squares.
    fn fit_together(&self, vertices: &[usize]) -> Vec<f64> {
        let (mut gram, mut sums) = (Gram::<MOST_VERTICES>::EMPTY, [0.0; MOST_VERTICES]);
        for (left, ends @ [from, to]) in vertices.array_windows().copied().enumerate() {
            // Each year is shared between the vertices either side. One on a vertex belongs to the segment before it.
            let (length, [count, x, y, xx, xy, _]) = (self.years[to] - self.years[from], self.sums(ends, 0.0));
            let (repeated, share, square) = (f64::from(left > 0), x / length, xx / (length * length));
            sums[left] += y - xy / length - repeated * self.values[from];
            sums[left + 1] = xy / length;
            gram.0[left][left] += count - 2.0 * share + square - repeated;
            (gram.0[left + 1][left], gram.0[left + 1][left + 1]) = (share - square, square);
        }
        let factor = gram.factored(vertices.len(), 0.0);
        factor.map_or_else(|| self.fit_in_turn(vertices), |factor| factor.solve(sums)[..vertices.len()].to_vec())
    }

    /// Each vertex after the first costs two degrees of freedom: its year and its value.
    fn test(&self, vertices: &[usize], fitted: Vec<f64>, total: f64) -> Segments {
        let vertices = Vec::from_iter(vertices.iter().copied().zip(fitted));
        let of_segment = |[(from, start), (to, end)]: &[(usize, f64); 2]| {
            let repeated = f64::from(*from > 0) * (self.values[*from] - start).powi(2);
            self.squares([*from, *to], self.through([*from, *to], [*start, *end])) - repeated
        };
        let (squares, segments) = (vertices.array_windows().map(of_segment).sum::<f64>().abs(), vertices.len() - 1);
        let left = self.values.len().saturating_sub(2 * segments + 1);
        let p = if left > 0 && squares < total { chance(squares / total, segments, left) } else { 1.0 };
        Segments { vertices, squares, p }
    }
}

impl Landtrendr {
    /// The vertex that ends the fastest recovery, if that is too fast to believe.
    fn too_fast(&self, series: &Series, Segments { vertices, .. }: &Segments) -> Option<usize> {
        let range = Span::of(vertices.iter().map(|own| own.1)).map_or(0.0, |span| span.high - span.low);
        let rates = vertices
            .array_windows()
            .map(|[(from, start), (to, end)]| (start - end) / (series.years[*to] - series.years[*from]));
        greatest((1..).zip(rates)).filter(|own| own.1 > self.fastest_recovery * range * (1.0 + 1e-9)).map(|own| own.0)
    }

    /// The most detailed form whose p is near the least.
    fn choose(
        &self,
        series: &Series,
        mut vertices: Vec<usize>,
        total: f64,
        fit: fn(&Series, &[usize]) -> Vec<f64>,
    ) -> Option<Segments> {
        let mut believed = Vec::with_capacity(vertices.len());
        loop {
            let form = series.test(&vertices, fit(series, &vertices), total);
            let fast = self.too_fast(series, &form);
            let cost = |[(from, start), _, (to, end)]: &[(usize, f64); 3]| {
                -series.squares([*from, *to], series.through([*from, *to], [*start, *end]))
                    / (series.years[*to] - series.years[*from])
            };
            let weakest = fast.filter(|vertex| vertex + 1 < vertices.len());
            let weakest =
                weakest.or_else(|| greatest((1..).zip(form.vertices.array_windows().map(cost))).map(|own| own.0));
            believed.extend(fast.is_none().then_some(form));
            let Some(weakest) = weakest else { break };
            vertices.remove(weakest);
        }
        let least = believed.iter().map(|form| form.p).fold(1.0, f64::min);
        believed.into_iter().find(|form| form.p <= (2.0 - BEST_MODEL) * least && form.p <= SIGNIFICANT)
    }

    /// Fills `fit` from the first known year to the last. None where no form is significant, and the fit is the mean.
    pub fn segment(&self, years: &[f64], values: &[f64], known: &[usize], fit: &mut [f64]) -> Option<Segments> {
        let (own_years, own_values) = known.iter().map(|slot| (years[*slot], self.sign * values[*slot])).unzip();
        let series = Series::new(own_years, own_values);
        let span = Span::of(series.values.iter().copied())?;
        let (range, [.., total]) = (span.high - span.low, series.running[known.len()]);
        fit[known[0]..=known[known.len() - 1]].fill(self.sign * series.level);
        let mut vertices = series.find_vertices((self.most_segments + 1 + OVERSHOOT).min(known.len() - 2), range);
        series.cull(&mut vertices, self.most_segments + 1, range);
        let best = self.choose(&series, vertices.clone(), total, Series::fit_in_turn);
        let best = best.or_else(|| self.choose(&series, vertices, total, Series::fit_together))?;
        for [(from, start), (to, end)] in best.vertices.array_windows() {
            let [start, slope] = series.through([*from, *to], [*start, *end]);
            (known[*from]..=known[*to])
                .for_each(|slot| fit[slot] = self.sign * (start + slope * (years[slot] - series.years[*from])));
        }
        Some(best)
    }

    pub fn describe(&self, years: &[f64], values: &[f64], known: &[usize], found: &mut [f64]) {
        let (summary, fit) = found.split_at_mut(PRODUCTS.len());
        summary[1] = 0.0;
        let Some(Segments { vertices, squares, .. }) = self.segment(years, values, known, fit) else { return };
        let changes = vertices
            .array_windows()
            .map(|[(from, start), (to, end)]| ([*from, *to], if self.is_gain { start - end } else { end - start }));
        let noise = if self.must_exceed_noise { NOISE * (squares / known.len() as f64).sqrt() } else { 0.0 };
        // What rounding leaves of a level stretch is no change.
        let rounding = 1e-7 * vertices.iter().map(|own| own.1.abs()).fold(0.0, f64::max);
        if let Some(([from, to], size)) =
            greatest(changes).filter(|own| own.1 >= self.least.max(noise) && own.1 > rounding)
        {
            summary.copy_from_slice(&[years[known[from + 1]], size, years[known[to]] - years[known[from]]]);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_chance_of_an_f_is_the_incomplete_beta_function() {
        for (share, half, left) in [(0.3, 1, 5), (0.8, 6, 22), (0.02, 3, 1)] {
            let expected = statrs::function::beta::beta_reg(left as f64 / 2.0, half as f64, share);
            assert!((super::chance(share, half, left) / expected - 1.0).abs() < 1e-10);
        }
    }
}
