//! GPX. GDAL guesses the types of its extensions, so it reads `12E3` as a number and cuts integers to 32 bits.

use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;

use super::marked::{self, MARK};
use super::xml_coordinates::{self, Dialect};
use super::{Found, range_in, spliced, text_of};
use crate::table;

pub fn mend(mut found: Found, path: &CheckedPath) -> Result<Found> {
    let unplaced = xml_coordinates::check(path, path, Dialect::Gpx)?;
    found = mend_extensions(found, path)?;
    found.notes.extend(unplaced);
    Ok(found)
}

fn mend_extensions(found: Found, path: &CheckedPath) -> Result<Found> {
    let Some(text) = text_of(path) else { return Ok(found) };
    let blocks = text.split("<extensions>").skip(1).filter_map(|rest| rest.split("</extensions>").next());
    let values = Vec::from_iter(blocks.flat_map(plain_values));
    let is_number = |value: &str| table::is_number(value) && value.parse::<serde_json::Number>().is_ok();
    let is_misread = |value: &&str| {
        let looks_numeric = value.trim().replace(['d', 'D'], "e").parse::<f64>().is_ok_and(f64::is_finite);
        looks_numeric && (!is_number(value) || value.parse::<i64>().is_ok_and(|whole| i32::try_from(whole).is_err()))
    };
    if !values.iter().any(is_misread) {
        return Ok(found);
    }
    let mark =
        |value: &str| (range_in(&text, &value[..0]), format!("{MARK}{}", if is_number(value) { "" } else { "\"" }));
    marked::reopen(found, path, &spliced(&text, values.into_iter().map(mark).collect()), |_| None)
}

/// The texts of the outermost elements that hold nothing else. GDAL keeps the others as XML.
fn plain_values(block: &str) -> Vec<&str> {
    let (mut depth, mut values, tags) = (0, Vec::new(), Vec::from_iter(block.split('<').skip(1)));
    for [own, next] in tags.array_windows() {
        let Some((tag, text)) = own.split_once('>').filter(|_| !own.starts_with(['!', '?'])) else { continue };
        let opens = !tag.starts_with('/') && !tag.ends_with('/');
        depth += i32::from(opens) - i32::from(tag.starts_with('/'));
        values.extend((opens && depth == 1 && next.starts_with('/') && !text.trim().is_empty()).then_some(text));
    }
    values
}
