//! Quality bands, whose values or bits mark cloud and the like.

use crate::message;

/// Which values of a quality band hide a cell.
#[message]
#[derive(Clone)]
pub struct QualityRule {
    values: Vec<f64>,
    bits: u64,
}

impl QualityRule {
    /// These values hide, and so does any with one of these bits, counted from 0. With neither, all but 0 do.
    pub fn new(values: &[f64], bits: &[u32]) -> Self {
        let bits = bits.iter().fold(0, |all, place| all | 1u64.checked_shl(*place).unwrap_or(0));
        Self { values: values.to_vec(), bits }
    }

    /// None for NaN, where the quality is not known.
    #[inline]
    pub fn hides(&self, quality: f64) -> Option<bool> {
        (!quality.is_nan()).then(|| match (&self.values[..], self.bits) {
            ([], 0) => quality != 0.0,
            (values, bits) => values.contains(&quality) || quality as i64 as u64 & bits != 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_or_bits_hide_and_without_either_all_but_zero() {
        let hidden = |rule: QualityRule| [0.0, 1.0, 3.0, 8.0].map(|quality| rule.hides(quality) == Some(true));
        assert_eq!(hidden(QualityRule::new(&[], &[])), [false, true, true, true]);
        assert_eq!(hidden(QualityRule::new(&[0.0], &[1])), [true, false, true, false]);
        assert_eq!(QualityRule::new(&[], &[]).hides(f64::NAN), None);
    }
}
