//! What a CRS is, and finding one by words.

use geowarrant_kit::prelude::*;
use geowarrant_kit::search::words;
use geowarrant_kit::{CrsEntry, crs_entries};

const DEFAULT_ROWS: u32 = 15;
/// What people call some CRSs, and what the database does.
const NICKNAMES: &[(&str, &str)] = &[
    ("web mercator", "wgs 84 pseudo mercator"),
    ("state plane", ""),
    ("stateplane", ""),
    ("epsg", ""),
    ("projection", ""),
];

#[output]
pub struct Description {
    /// The authority's code, where the definition equals one.
    id: Option<String>,
    /// Its name.
    name: String,
    /// geographic, projected or local.
    kind: String,
    /// The unit of its coordinates.
    unit: String,
    /// The datum's name.
    datum: Option<String>,
    /// The ellipsoid's name.
    ellipsoid: Option<String>,
    /// The method of a projected CRS.
    projection: Option<String>,
    /// In the authority's order. geowarrant always puts x first.
    axes: Option<String>,
    /// The vertical part of a compound CRS.
    vertical: Option<String>,
    /// Where it is meant to be used.
    area_of_use: Option<AreaOfUse>,
    /// As a PROJ string, which may lose the datum.
    proj: Option<String>,
    /// The CRS as WKT 2.
    wkt: String,
}

#[output]
pub struct AreaOfUse {
    /// The area's name.
    name: String,
    /// West, south, east and north, in degrees.
    bounds: [f64; 4],
}

#[output]
pub struct Found {
    /// The best first.
    matches: Vec<Match>,
    /// How many there are.
    match_count: u64,
    /// The offset of the next page; null after the last.
    next_offset: Option<u64>,
}

#[output]
struct Match {
    /// The authority's code.
    id: String,
    /// Its name.
    name: String,
    /// The method of a projected CRS.
    projection: Option<String>,
    /// Where it is meant to be used.
    area_of_use: Option<AreaOfUse>,
}

pub fn describe(crs: &Crs) -> Result<Description> {
    let facts = crs.facts()?;
    let fact = |name: &str| facts.iter().find(|fact| fact.name == name).map(|fact| fact.value.clone());
    Ok(Description {
        id: crs.id(),
        name: crs.name(),
        kind: crs.kind(),
        unit: crs.unit().name,
        datum: fact("datum"),
        ellipsoid: fact("ellipsoid"),
        projection: fact("projection"),
        axes: fact("axes"),
        vertical: crs.vertical_name(),
        area_of_use: crs
            .area_of_use()
            .map(|area| AreaOfUse { name: clip(&area.name, 1000), bounds: area.bounds.to_array() }),
        proj: crs.proj_string(),
        wkt: crs.wkt(),
    })
}

/// Every word must start a word of the code, the name, the method or the area. With a survey, the area must hold its places.
pub fn search(query: &str, survey: Option<&Survey>, page: &Page) -> Result<Found> {
    let wanted = words(&NICKNAMES.iter().fold(query.to_lowercase(), |query, (said, meant)| query.replace(said, meant)));
    if wanted.is_empty() {
        bail_argument!(
            "query has no words. Give part of a CRS's name or of its area, such as \"UTM 33N\" or \"Kenya\"."
        );
    }
    // A number is a whole word, so that zone 3 is not zone 33.
    let has = |words: &[String], word: &String| {
        words.iter().any(|own| {
            if word.starts_with(char::is_numeric) || word.len() < 3 { own == word } else { own.starts_with(word) }
        })
    };
    let rank = |entry: &CrsEntry| {
        let (name, area) =
            (words(&format!("{} {}", entry.id, entry.name)), entry.area.as_ref().map_or("", |area| &area.name));
        let rest = words(&format!("{} {area}", entry.projection.as_deref().unwrap_or_default()));
        let holds = |survey: &Survey| entry.area.as_ref().is_some_and(|area| survey.lies_within(&area.bounds, 0.5));
        let fits = wanted.iter().all(|word| has(&name, word) || has(&rest, word)) && survey.is_none_or(holds);
        let missing = wanted.iter().filter(|word| !has(&name, word)).count();
        fits.then(|| {
            (
                missing,
                !entry.id.starts_with("EPSG"),
                missing == 0 && !entry.name.starts_with("WGS 84"),
                if missing == 0 { name.len() } else { area.len() },
            )
        })
    };
    let mut found: Vec<_> = crs_entries().into_iter().filter_map(|entry| Some((rank(&entry)?, entry))).collect();
    found.sort_by_key(|(rank, _)| *rank);
    let (match_count, rows) = (found.len() as u64, page.rows(DEFAULT_ROWS));
    let shown = found.into_iter().skip(rows.start.min(match_count) as usize).take((rows.end - rows.start) as usize);
    let brief = |(_, CrsEntry { id, name, projection, area })| Match {
        id,
        name,
        projection,
        area_of_use: area.map(|area| AreaOfUse { name: clip(&area.name, 160), bounds: area.bounds.to_array() }),
    };
    let mut matches: Vec<_> = shown.map(brief).collect();
    Ok(Found { next_offset: page.finish(&mut matches, match_count, RESULT_BYTES), matches, match_count })
}
