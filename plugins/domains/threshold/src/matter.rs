//! What a threshold's reason is about. One for slopes over 15 degrees says nothing of an NDVI of 0.3.

use std::hash::Hasher;

use geowarrant_kit::prelude::*;

const MOST_CHARACTERS: usize = 200;

/// The same for another tile or date of the same data, cut at the same numbers.
pub fn describe(facts: &facts::Threshold, channel: &Channel, range: Option<(f64, f64)>) -> Result<String> {
    let band = channel.band()?;
    // Without its date, or the number of a band that has no real name.
    let name = band.description().unwrap_or_default().to_lowercase();
    let words = name
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.starts_with(|first: char| first.is_ascii_digit()));
    let name = Some(words.collect::<Vec<_>>().join(" ").trim().to_owned())
        .filter(|name| !["", "band"].contains(&name.as_str()))
        .or_else(|| named_in(channel.name()));
    let unit = band.unit().filter(|_| facts.scaled != Some(false)).map(|unit| unit.trim().to_lowercase());
    let size = match range.map(|(low, high)| high.max(-low)) {
        _ if name.is_some() && unit.is_some() => "",
        Some(..=1.5) => ", with values up to about 1",
        Some(..=100.0) => ", with values up to 100",
        _ => ", with values beyond 100",
    };
    let [name, unit] = [(" named", name), (" in", unit)]
        .map(|(word, text)| text.map(|text| format!("{word} {}", clip(&text, 60))).unwrap_or_default());
    Ok(format!("{} of {} data{name}{unit}{size}", shortened(numbers(facts)), channel.kind()?))
}

/// The index or surface that a file's name speaks of, as in `ndwi_2024.tif`.
fn named_in(path: &str) -> Option<String> {
    const KNOWN: &[&str] =
        &["mndwi", "gndvi", "evi", "savi", "msavi", "nbr", "dnbr", "bsi", "lst", "slope", "twi", "tpi", "tri"];
    let name = path.rsplit('/').next()?.to_lowercase();
    let is_known = |word: &&str| KNOWN.contains(word) || (word.len() == 4 && word.starts_with("nd"));
    name.split(|letter: char| !letter.is_alphabetic()).find(is_known).map(str::to_owned)
}

fn numbers(facts: &facts::Threshold) -> String {
    if let Some(mut values) = facts.values.clone() {
        values.sort_by(f64::total_cmp);
        format!("a cut at {}", Vec::from_iter(values.iter().map(f64::to_string)).join(", "))
    } else if let Some(remap) = &facts.remap {
        format!("the recoding {}", json!(remap))
    } else if let Some(interval) = facts.interval {
        format!("a cut every {interval} from {}", facts.base.unwrap_or(0.0))
    } else {
        facts.classes.map_or("a division".to_owned(), |count| format!("{count} classes"))
    }
}

/// What is cut off still counts, by its FNV-1a hash.
fn shortened(text: String) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    let hash = hasher.finish();
    if text.len() > MOST_CHARACTERS { format!("{} ({hash:016x})", clip(&text, MOST_CHARACTERS)) } else { text }
}
