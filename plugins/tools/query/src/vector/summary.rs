//! What one field holds over all selected features, in bounded memory.

use std::collections::BTreeMap;

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::vector::Batch;

const MAX_DISTINCT: usize = 1000;
const LISTED_VALUES: usize = 5;

#[output]
#[derive(Default)]
pub struct FieldSummary {
    /// Its name.
    field: String,
    /// Values that are not null.
    count: u64,
    /// Those that are, or are NaN.
    nulls: u64,
    /// For numbers and dates.
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<Value>,
    /// Likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<Value>,
    /// For numbers. Each feature counts alike, whatever its size.
    #[serde(skip_serializing_if = "Option::is_none")]
    mean: Option<f64>,
    /// For numbers, of whole features, however little of one the geometry covers.
    #[serde(skip_serializing_if = "Option::is_none")]
    sum: Option<f64>,
    /// For texts and booleans, if there are at most 1,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    distinct: Option<usize>,
    /// The five commonest of those, with their counts.
    #[serde(skip_serializing_if = "Option::is_none")]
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
        let Value::Array(values) = batch.column(&self.summary.field)?.parse()? else { return Ok(()) };
        let (summary, is_moment) = (&mut self.summary, self.dtype.contains("date") || self.dtype == "time");
        for value in values {
            if value.is_null() || (self.dtype.starts_with("float") && !value.is_number()) {
                summary.nulls += 1;
                continue;
            }
            summary.count += 1;
            if let Some(counts) = &mut self.counts {
                *counts.entry(value.as_str().map_or_else(|| value.to_string(), str::to_owned)).or_default() += 1;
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
            distinct: self.counts.map(|counts| counts.len()),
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
        _ => a.as_str() < b.as_str(),
    }
}
