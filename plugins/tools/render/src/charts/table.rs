//! A series from the rows of a table, such as `zonal_stats` and `raster_sample` write.

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::prelude::*;

use unicode_normalization::UnicodeNormalization;

use super::series::{Series, too_many_lines};
use crate::layers::{Legend, VectorLayer, text_of};
use crate::request::Call;

const MOST_ROWS: usize = 200_000;
const DATE_NAMES: [&str; 6] = ["date", "datetime", "time", "timestamp", "month", "year"];

pub fn read(call: &Call) -> Result<Series> {
    let of_stacks = call.points.is_some() || call.bounds.is_some() || call.layers.is_some() || call.dates.is_some();
    if of_stacks || call.start.is_some() || call.end.is_some() {
        bail_argument!(
            "A series from a table takes field and label. To choose rows, pass the handle from vector_query as uri."
        );
    }
    let layer = VectorLayer::open(&call.spec, call.spec.dataset()?)?;
    let (name, when) = (&layer.dataset.name, date_field(&layer)?);
    let field = layer.field.clone().ok_or_else(|| Error::invalid_argument("Pass field, the column of values."))?;
    let columns = layer
        .columns(&Vec::from_iter([when.clone(), field.clone()].into_iter().chain(layer.label.clone())), MOST_ROWS)?;
    if columns[0].is_empty() {
        bail_argument!("{name} has no rows to chart. Check the file, or the query.");
    }
    let (values, mut legend) = (layer.measures(&field, &Vec::from_iter(&columns[1]))?, Legend::of(&call.spec));
    layer.entitle(&mut legend, &field);
    let (mut groups, mut undated) = (BTreeMap::<String, BTreeMap<Date, Option<f64>>>::new(), 0);
    for (row, text) in columns[0].iter().map(text_of).enumerate() {
        if text.trim().is_empty() {
            undated += 1;
            continue;
        }
        let unclear = || {
            err_argument!(
                "{} in {name} holds {:?}. Write dates year first, as 2024-06-30.",
                when.name,
                report::clip(&text, 40)
            )
        };
        let date = Date::parse(&text).ok_or_else(unclear)?;
        let group = columns.get(2).map_or(field.name.clone(), |labels| text_of(&labels[row]));
        if groups.entry(group).or_default().insert(date, Some(values[row]).filter(|value| value.is_finite())).is_some()
        {
            bail_argument!(
                "{name} has several rows for {date} in one line. Pass label, the column that tells them apart, or average them with vector_sql."
            );
        }
        too_many_lines(groups.len())?;
    }
    if undated > 0 {
        warning!("null_values", "{undated} row(s) of {name} have no {}, and are left out.", when.name);
    }
    warn_of_similar(groups.keys());
    let dates = BTreeSet::from_iter(groups.values().flat_map(|values| values.keys().copied()));
    let line = |(name, values): (String, BTreeMap<Date, Option<f64>>)| {
        (name, dates.iter().map(|date| values.get(date).copied().flatten()).collect())
    };
    Ok(Series {
        lines: groups.into_iter().map(line).collect(),
        steps: dates.iter().map(|date| (Some(*date), date.to_string())).collect(),
        note: String::new(),
        legend,
    })
}

/// A label typed in two ways would split its line unnoticed.
pub fn warn_of_similar<'a>(labels: impl Iterator<Item = &'a String>) {
    let mut seen = BTreeMap::new();
    for label in labels {
        if let Some(other) = seen.insert(folded(label), label) {
            let pair = format!("{:?} and {:?}", report::clip(other, 40), report::clip(label, 40));
            warning!("similar_labels", "{pair} are drawn apart. If they are one, spell them alike.");
        }
    }
}

/// Without what a reader overlooks or cannot see.
fn folded(label: &str) -> String {
    let shows =
        |c: &char| !c.is_whitespace() && !matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    String::from_iter(label.nfkd().filter(shows)).to_lowercase().trim_end_matches('.').to_owned()
}

/// The only one of its type, or else the one named so.
fn date_field(layer: &VectorLayer) -> Result<Field> {
    let fields = layer.layer.fields();
    let typed = Vec::from_iter(fields.iter().filter(|field| field.dtype == "date" || field.dtype == "datetime"));
    let named = DATE_NAMES.iter().find_map(|name| fields.iter().find(|field| field.name.eq_ignore_ascii_case(name)));
    let unclear =
        || format!("{} needs one column of dates, or one named date. vector_sql can make it.", layer.dataset.name);
    (if let [only] = typed[..] { Some(only) } else { named }).cloned().ok_or_else(|| Error::invalid_argument(unclear()))
}

#[cfg(test)]
mod tests {
    use super::folded;

    #[test]
    fn labels_that_look_alike_fold_alike() {
        for other in ["Zu\u{308}rich", "Z\u{dc}RICH.", "Z\u{fc}\u{ad}rich\u{a0}", "\u{ff3a}\u{fc}rich"] {
            assert_eq!(folded(other), folded("Z\u{fc}rich"), "{other}");
        }
        assert_ne!(folded("Zurich"), folded("Z\u{fc}rich"));
    }
}
