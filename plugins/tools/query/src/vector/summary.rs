//! What one field holds over all selected features, in bounded memory.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

const MAX_DISTINCT: usize = 1000;
const LISTED_VALUES: usize = 5;

#[output]
#[derive(Default)]
pub struct FieldSummary {
    /// The field's name.
    field: String,
    /// Values that are not null.
    count: u64,
    /// How many values are null or NaN.
    null_count: u64,
    /// The lowest value, for numbers and dates.
    #[field(omit_if_empty)]
    min: Option<Value>,
    /// The highest value, for numbers and dates.
    #[field(omit_if_empty)]
    max: Option<Value>,
    /// For numbers. Each feature counts alike, whatever its size.
    #[field(omit_if_empty)]
    mean: Option<f64>,
    /// For numbers, of whole features, however little of one the geometry covers.
    #[field(omit_if_empty)]
    sum: Option<f64>,
    /// For texts and booleans, if there are at most 1,000.
    #[field(omit_if_empty)]
    distinct_count: Option<usize>,
    /// The five commonest of those, with their counts.
    #[field(omit_if_empty)]
    commonest: Option<Vec<Value>>,
}

pub struct Summariser {
    summary: FieldSummary,
    dtype: String,
    /// None once there are too many.
    counts: Option<BTreeMap<String, u64>>,
}

impl Summariser {
    pub fn new(name: &str, layer: &Layer) -> Self {
        let dtype =
            layer.fields().into_iter().find(|field| field.name == name).map(|field| field.dtype).unwrap_or_default();
        let counts = ["text", "bool"].contains(&dtype.as_str()).then(BTreeMap::new);
        Self { summary: FieldSummary { field: name.to_owned(), ..FieldSummary::default() }, dtype, counts }
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let values = batch.cells(&Field::new(&self.summary.field, &self.dtype))?;
        let (summary, is_moment) = (&mut self.summary, self.dtype.contains("date") || self.dtype == "time");
        for value in values {
            if value.is_null() || (self.dtype.starts_with("float") && !value.is_number()) {
                summary.null_count += 1;
                continue;
            }
            summary.count += 1;
            if let Some(counts) = &mut self.counts {
                *counts.entry(plain(&value)).or_default() += 1;
                self.counts.take_if(|counts| counts.len() > MAX_DISTINCT);
            } else if value.is_number() || is_moment {
                summary.sum = value.as_f64().map(|number| number + summary.sum.unwrap_or(0.0));
                if summary.min.as_ref().is_none_or(|min| precedes(&value, min)) {
                    summary.min = Some(value.clone());
                }
                if summary.max.as_ref().is_none_or(|max| precedes(max, &value)) {
                    summary.max = Some(value);
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> FieldSummary {
        let commonest = self.counts.as_ref().map(|counts| {
            let mut counts: Vec<_> = counts.iter().collect();
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            counts.iter().take(LISTED_VALUES).map(|(value, count)| json!([report::clip(value, 60), count])).collect()
        });
        FieldSummary {
            mean: self.summary.sum.map(|sum| sum / self.summary.count as f64),
            distinct_count: self.counts.map(|counts| counts.len()),
            commonest,
            ..self.summary
        }
    }
}

/// 64-bit integers are compared as such.
fn precedes(a: &Value, b: &Value) -> bool {
    match (a.as_i64().zip(b.as_i64()), a.as_f64().zip(b.as_f64())) {
        (Some((a, b)), _) => a < b,
        (_, Some((a, b))) => a < b,
        _ => {
            (minute(a), a.as_str().map(|text| text.get(17..))) < (minute(b), b.as_str().map(|text| text.get(17..)))
                || (minute(a).is_none() && a.as_str() < b.as_str())
        }
    }
}

/// The minutes in UTC since the year 0, for a date with a time.
fn minute(moment: &Value) -> Option<i64> {
    let text = moment.as_str()?;
    let number = |start: usize, length: usize| text.get(start..start + length)?.parse::<i64>().ok();
    // Years that begin in March end with their leap day.
    let months = number(0, 4)? * 12 + number(5, 2)? - 3;
    let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
    let day = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + number(8, 2)?;
    let zone = text.rfind(['+', '-']).filter(|at| *at > 10).and_then(|at| {
        Some(number(at, 3)? * 60 + number(at + 4, 2)? * if text[at..].starts_with('-') { -1 } else { 1 })
    });
    Some(day * 1440 + number(11, 2)? * 60 + number(14, 2)? - zone.unwrap_or(0))
}
