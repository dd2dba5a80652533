//! Numbers and tables as results and messages show them.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::described_as;
use crate::{Value, call, input};

/// Anything that can stand in a result.
pub use serde::Serialize as Row;

/// What a tool's own part of a result may take. The host adds paths and warnings, and refuses more than 25 kB.
pub const RESULT_BYTES: usize = 21_000;

/// A nodata value. JSON has no NaN or infinity, so those are the texts `nan`, `inf` and `-inf`.
#[derive(Clone, Copy)]
pub struct Nodata(pub f64);

impl Serialize for Nodata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() {
            serializer.serialize_f64(self.0)
        } else {
            serializer.serialize_str(&self.0.to_string().to_lowercase())
        }
    }
}

impl<'de> Deserialize<'de> for Nodata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        value
            .as_f64()
            .or_else(|| value.as_str()?.parse().ok())
            .map(Self)
            .ok_or_else(|| de::Error::custom("nodata must be a number or \"nan\""))
    }
}

described_as!(Nodata, {"anyOf": [{"type": "number"}, {"type": "string", "enum": ["nan", "inf", "-inf"]}]});

/// Which rows a result shows. Flatten it into a tool's arguments.
#[input]
pub struct Page {
    /// Rows to show. An output or handle holds all.
    #[arg(range = ..=1000)]
    limit: Option<u32>,
    /// Rows to skip: the last result's next_offset.
    offset: Option<u64>,
}

impl Page {
    pub fn rows(&self, default_limit: u32) -> std::ops::Range<u64> {
        let first = self.offset.unwrap_or(0);
        first..first.saturating_add(self.limit.unwrap_or(default_limit).into())
    }

    /// Cuts the rows to `room` bytes, and says where the next page begins.
    pub fn finish(&self, rows: &mut Vec<impl Serialize>, total: u64, mut room: usize) -> Option<u64> {
        let had_rows = !rows.is_empty();
        if fit(rows, &mut room) > 0 {
            let remedy = "Go on with next_offset, ask for less in each, or pass output.";
            call::warn("truncated", format!("Only {} row(s) fit in the result. {remedy}", rows.len()));
        }
        // A row too large to show is passed over, or paging would never end.
        Some(self.offset.unwrap_or(0) + rows.len().max(had_rows.into()) as u64).filter(|next| *next < total)
    }
}

/// The bytes that `value` takes in a result.
pub fn size_of(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// Keeps the first rows that fit in `room` bytes, and takes their size from it. Returns how many were cut.
pub fn fit<T: Serialize>(rows: &mut Vec<T>, room: &mut usize) -> usize {
    let fits = |row: &&T| room.checked_sub(size_of(row) + 1).map(|left| *room = left).is_some();
    let kept = rows.iter().take_while(fits).count();
    rows.drain(kept..).count()
}

/// At most `limit` characters.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A case of an enum, as arguments and results spell it.
pub fn spelled(case: impl Serialize) -> String {
    crate::json::text(&crate::json!(case)).to_owned()
}

/// The smallest of 1, 2 or 5 times a power of ten that is at least this.
pub fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .map(|digit| digit * power)
        .into_iter()
        .find(|step| *step >= least * (1.0 - 1e-9))
        .unwrap_or(10.0 * power)
}

/// A measurement for a message: about three significant digits, and every digit of a whole part.
pub fn rounded(value: f64) -> String {
    if value.abs() >= 1e12 {
        return format!("{value:.2e}");
    }
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize;
    let text = format!("{value:.decimals$}");
    let text = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
    if text == "-0" { "0" } else { text }.to_owned()
}

/// A fraction as a percentage, to a thousandth of a percent at most.
pub fn percent(fraction: f64) -> String {
    format!("{}%", rounded((fraction * 1e5).round() / 1e3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measurements_keep_three_digits() {
        assert_eq!([1234.56, 0.045678, -1e-9, 30.0, -3.4e38].map(rounded), ["1235", "0.0457", "0", "30", "-3.40e38"]);
        assert_eq!(percent(0.00041234), "0.041%");
    }

    #[test]
    fn fit_keeps_a_prefix_and_spends_the_room() {
        let (mut rows, mut room) = (vec![10, 200, 3000, 4], 9);
        assert_eq!((fit(&mut rows, &mut room), rows, room), (2, vec![10, 200], 2));
    }
}
