//! Turning computed cells into stored values, and taking their range on the way.

use std::array::from_fn;

use super::lanes;
use crate::raster::Values;
use crate::report::rounded;
use crate::{Error, Result, message};

/// How a worker turns what it has computed into stored values.
#[message]
#[derive(Clone, Copy)]
pub struct Encoding {
    pub bands: usize,
    /// The range of an integer type.
    pub whole: Option<(f64, f64)>,
    pub is_wide: bool,
    pub nodata: f64,
}

impl Encoding {
    /// The extremes are those of the values as they will read back.
    pub(super) fn store(self, cells: &mut [f64]) -> Result<(Values, Extremes)> {
        if self.whole.is_none() && !self.is_wide && self.nodata.is_nan() {
            let values = Vec::from_iter(cells.iter().map(|cell| *cell as f32));
            let extremes = Extremes::of(&values);
            // Unless a cell is infinite or has overflowed, nothing is left to check.
            if extremes.range().is_none_or(|(low, high)| low.is_finite() && high.is_finite()) {
                return Ok((Values::Single(values), extremes));
            }
        }
        Ok((self.checked(cells)?, Extremes::of(cells)))
    }

    /// Leaves `cells` as they will read back.
    fn checked(self, cells: &mut [f64]) -> Result<Values> {
        let finite = |cell: f64| if cell.abs() < f64::INFINITY { cell } else { f64::NAN };
        let overflows = |cell: f64| (cell.abs() > f32::MAX.into()) & (cell.abs() < f64::INFINITY);
        if !self.is_wide
            && let Some(misfit) = find_rare(cells, overflows)
        {
            let message =
                format!("A cell comes to {}, which is beyond the output's type. Choose float64.", rounded(*misfit));
            return Err(Error::new("values_do_not_fit", message));
        }
        // The same as `round`, which WebAssembly has no instruction for.
        let round = |cell: f64| (cell + 0.5f64.next_down().copysign(cell)).trunc();
        match self.whole {
            Some(_) => cells.iter_mut().for_each(|cell| *cell = round(finite(*cell))),
            None if self.is_wide => cells.iter_mut().for_each(|cell| *cell = finite(*cell)),
            None => cells.iter_mut().for_each(|cell| *cell = finite(f64::from(*cell as f32))),
        }
        let (low, high) = self.whole.unwrap_or((f64::MIN, f64::MAX));
        if (self.whole.is_some() || !self.nodata.is_nan())
            && let Some(misfit) = find_rare(cells, |cell| (cell < low) | (cell > high) | (cell == self.nodata))
        {
            let message = format!(
                "A cell comes to {}, and the output's type holds {} to {}{}. Choose a wider dtype, or another nodata.",
                rounded(*misfit),
                rounded(low),
                rounded(high),
                if self.nodata.is_nan() { String::new() } else { format!(", less {} for nodata", self.nodata) }
            );
            return Err(Error::new("values_do_not_fit", message));
        }
        let stored = cells.iter().map(|cell| if cell.is_nan() { self.nodata } else { *cell });
        Ok(if self.is_wide {
            Values::Double(stored.collect())
        } else {
            Values::Single(stored.map(|cell| cell as f32).collect())
        })
    }
}

fn find_rare(cells: &[f64], is_it: impl Fn(f64) -> bool) -> Option<&f64> {
    if lanes::any(cells, &is_it) { cells.iter().find(|cell| is_it(**cell)) } else { None }
}

/// Of the cells that have data.
#[message]
#[derive(Clone, Copy)]
pub struct Extremes {
    pub count: u64,
    low: f64,
    high: f64,
    sum: f64,
}

impl Default for Extremes {
    fn default() -> Self {
        Self { count: 0, low: f64::INFINITY, high: f64::NEG_INFINITY, sum: 0.0 }
    }
}

impl Extremes {
    pub fn of<T: Copy + Into<f64>>(cells: &[T]) -> Self {
        // Several run side by side, since each step waits for the one before it.
        const LANES: usize = 4;
        let (mut all, (groups, rest)) = (Self::default(), cells.as_chunks::<LANES>());
        let [mut lows, mut highs, mut sums, mut counts] = [all.low, all.high, 0.0, 0.0].map(|start| [start; LANES]);
        for group in groups {
            let group: [f64; LANES] = group.map(Into::into);
            lows = from_fn(|lane| if group[lane] < lows[lane] { group[lane] } else { lows[lane] });
            highs = from_fn(|lane| if highs[lane] < group[lane] { group[lane] } else { highs[lane] });
            sums = from_fn(|lane| sums[lane] + if group[lane].is_nan() { 0.0 } else { group[lane] });
            counts = from_fn(|lane| counts[lane] + if group[lane].is_nan() { 0.0 } else { 1.0 });
        }
        for lane in 0..LANES {
            all.merge(&Self { count: counts[lane] as u64, low: lows[lane], high: highs[lane], sum: sums[lane] });
        }
        for cell in rest.iter().map(|cell| (*cell).into()).filter(|cell: &f64| !cell.is_nan()) {
            all.merge(&Self { count: 1, low: cell, high: cell, sum: cell });
        }
        all
    }

    pub fn merge(&mut self, other: &Self) {
        self.low = if other.low < self.low { other.low } else { self.low };
        self.high = if other.high > self.high { other.high } else { self.high };
        (self.count, self.sum) = (self.count + other.count, self.sum + other.sum);
    }

    pub fn range(&self) -> Option<(f64, f64)> {
        (self.count > 0).then_some((self.low, self.high))
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOAT32: Encoding = Encoding { bands: 1, whole: None, is_wide: false, nodata: f64::NAN };

    #[test]
    fn extremes_leave_out_gaps_and_infinities() {
        for gap in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            for place in 0..7 {
                let mut cells = vec![3.0, -2.0, 8.0, 1.0, 0.5, 1.5];
                cells.insert(place, gap);
                let Ok((Values::Single(values), extremes)) = FLOAT32.store(&mut cells) else { panic!("{cells:?}") };
                assert!(values[place].is_nan());
                assert_eq!((extremes.count, extremes.range(), extremes.mean()), (6, Some((-2.0, 8.0)), 2.0));
            }
        }
    }

    #[test]
    fn a_value_beyond_float32_is_refused() {
        let refusal = FLOAT32.store(&mut [1.0, 2.0, -1e39, 3.0, 4.0]).err();
        assert_eq!(refusal.map(|error| error.code).as_deref(), Some("values_do_not_fit"));
    }
}
