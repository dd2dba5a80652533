//! Ranking collections by the words of a query. A rare word counts for more, and so does one in an id or title.

use geowarrant_sdk::prelude::*;

const FIELDS: [(&str, f64); 4] = [("id", 4.0), ("title", 3.0), ("keywords", 2.0), ("description", 1.0)];

/// The best first. Those with none of the words are left out, unless `keeps_all`.
pub fn ranked(collections: Vec<Value>, query: &str, keeps_all: bool) -> Vec<Value> {
    let fields = Vec::from_iter(collections.iter().map(|collection| {
        FIELDS
            .map(|(name, _)| if collection[name].is_null() { Vec::new() } else { words(&collection[name].to_string()) })
    }));
    let (wanted, mut scores) = (words(query), vec![0.0; collections.len()]);
    for word in &wanted {
        let has = |own: &String| {
            own == word || (word.len().min(own.len()) >= 4 && (own.starts_with(word) || word.starts_with(own)))
        };
        let weight = |fields: &[Vec<String>; 4]| {
            fields.iter().zip(FIELDS).find(|(own, _)| own.iter().any(has)).map(|(_, (_, weight))| weight)
        };
        let weights = Vec::from_iter(fields.iter().map(weight));
        let rarity = (1.0 + collections.len() as f64 / weights.iter().flatten().count().max(1) as f64).ln();
        scores
            .iter_mut()
            .zip(weights)
            .for_each(|(score, weight)| *score += weight.map_or(0.0, |weight| (weight + 4.0) * rarity));
    }
    let mut scored = Vec::from_iter(
        collections.into_iter().zip(scores).zip(&fields).filter(|((_, score), _)| keeps_all || *score > 0.0),
    );
    // Of equals, the one whose id has least besides.
    scored.sort_by(|((_, a), a_fields), ((_, b), b_fields)| {
        b.total_cmp(a).then(a_fields[0].len().cmp(&b_fields[0].len()))
    });
    scored.into_iter().map(|((collection, _), _)| collection).collect()
}

/// `Sentinel2` and `sentinel-2` have the same two.
fn words(text: &str) -> Vec<String> {
    let characters = Vec::from_iter(text.to_lowercase().chars());
    let runs =
        characters.chunk_by(|a, b| (a.is_alphabetic() && b.is_alphabetic()) || (a.is_numeric() && b.is_numeric()));
    runs.filter(|run| run[0].is_alphanumeric()).map(String::from_iter).collect()
}
