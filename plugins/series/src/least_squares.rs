//! Small least-squares problems, by their normal equations.

use std::f64::consts::TAU;

/// A constant, a trend, and the cosine and sine of three cycles.
pub const TERMS: usize = 8;
pub type Terms = [f64; TERMS];

/// At a time in years, with the trend counted from `origin`.
pub fn terms_at(time: f64, origin: f64) -> Terms {
    let [(a, b), (c, d), (e, f)] = [1.0, 2.0, 3.0].map(|cycles| (TAU * cycles * time.fract()).sin_cos());
    [1.0, time - origin, b, a, d, c, f, e]
}

#[inline]
pub fn dot<const N: usize>(one: &[f64; N], other: &[f64; N]) -> f64 {
    (0..N).map(|term| one[term] * other[term]).sum()
}

#[inline]
pub fn add_scaled<const N: usize>(sums: &mut [f64; N], terms: &[f64; N], factor: f64) {
    (0..N).for_each(|term| sums[term] += terms[term] * factor);
}

/// The sums of the products of the terms.
#[derive(Clone, Copy)]
pub struct Gram<const N: usize>(pub [[f64; N]; N]);

impl<const N: usize> Gram<N> {
    pub const EMPTY: Self = Self([[0.0; N]; N]);

    #[inline]
    pub fn add(&mut self, terms: &[f64; N], weight: f64) {
        (0..N).for_each(|row| add_scaled(&mut self.0[row], terms, terms[row] * weight));
    }

    /// Cholesky's factor of the first terms. None where the others explain all but `least` of one of them.
    pub fn factored(mut self, size: usize, least: f64) -> Option<Factor<N>> {
        for row in 0..size {
            let whole = self.0[row][row];
            for column in 0..=row {
                let left =
                    self.0[row][column] - (0..column).map(|term| self.0[row][term] * self.0[column][term]).sum::<f64>();
                self.0[row][column] = match row == column {
                    true => (left > least * whole).then(|| left.sqrt().recip())?,
                    false => left * self.0[column][column],
                };
            }
        }
        Some(Factor(self.0, size))
    }
}

/// With the reciprocals on its diagonal.
pub struct Factor<const N: usize>([[f64; N]; N], usize);

impl<const N: usize> Factor<N> {
    /// The coefficients, from the sums of each term times the values.
    pub fn solve(&self, mut sums: [f64; N]) -> [f64; N] {
        let Self(lower, size) = self;
        sums[*size..].fill(0.0);
        for row in 0..*size {
            sums[row] = (sums[row] - (0..row).map(|term| lower[row][term] * sums[term]).sum::<f64>()) * lower[row][row];
        }
        for row in (0..*size).rev() {
            sums[row] =
                (sums[row] - (row + 1..*size).map(|term| lower[term][row] * sums[term]).sum::<f64>()) * lower[row][row];
        }
        sums
    }
}
