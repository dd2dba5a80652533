//! The `reference://` resources: short guidance on CRSs, compression, resampling and terms.

mod compression;
mod crs;
mod glossary;
mod resampling;

use geowarrant_kit::prelude::*;

plugin! {
    name: "reference",
    resources: [crs::CommonCrs, compression::Compression, resampling::Available, resampling::Guide, glossary::Glossary],
}

/// A filter as it is compared; none for `all`.
fn filter(given: &str) -> Option<String> {
    Some(plain(given)).filter(|word| word != "all")
}

fn plain(text: &str) -> String {
    text.trim().to_lowercase().replace([' ', '-'], "_")
}

fn listed(entries: impl Iterator<Item = Value>) -> Value {
    let entries: Vec<Value> = entries.collect();
    json!({"total": entries.len(), "entries": entries})
}

/// `all`, then each value once.
fn choices<'a>(values: impl IntoIterator<Item = &'a str>) -> Result<Vec<String>> {
    let mut found = vec!["all".to_owned()];
    for value in values {
        if !found.iter().any(|known| known == value) {
            found.push(value.to_owned());
        }
    }
    Ok(found)
}

/// Of a table that has a line for each row, and bars between its cells.
fn rows<const N: usize>(table: &str) -> impl Iterator<Item = [&str; N]> {
    table
        .lines()
        .map(|line| Vec::from_iter(line.split('|').map(str::trim)).try_into().expect("a row has all its cells"))
}
