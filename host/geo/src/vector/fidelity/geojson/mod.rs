//! GeoJSON. GDAL takes any text like `2:3` for a time, rounds long integers, turns `true` among numbers into 1, and drops some ids.

mod crs;
mod survey;

pub use crs::settle_crs;
pub use survey::survey;

use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;
use serde_json::value::RawValue;

use self::survey::{Members, Survey, records, survey_sequence};
use super::property::Property;
use super::{Found, copy_of, lax_json, layers, range_in, spliced, text_of};
use crate::vector::field::Field;

pub fn mend(mut found: Found, path: &CheckedPath, survey: &Survey) -> Result<Found> {
    survey.refuse_loss(path)?;
    found.crs_names.clone_from(&survey.crs_names);
    let Some((_, fields)) = layers(&found.dataset).pop() else { return Ok(found) };
    let has = |name: &str| survey.properties.keys().any(|own| own.eq_ignore_ascii_case(name));
    let id_name = super::ID_NAMES.into_iter().find(|name| !has(name)).filter(|_| survey.has_own_ids);
    let is_a_field = id_name == Some("id") && fields.iter().any(|field| field.name == "id");
    let are_keys = !survey.has_other_ids && survey.whole_ids.len() as u64 == survey.count;
    let (id_property, mut path) = (id_name.filter(|_| !is_a_field && !are_keys), path.clone());
    found.key = id_name.filter(|_| !is_a_field && are_keys).map(str::to_owned);
    if (id_property.is_some() || survey.properties.values().any(Property::needs_text))
        && let Some(text) =
            text_of(&path).and_then(|text| rewritten(text.trim_start_matches('\u{feff}'), survey, id_property))
    {
        let copy = copy_of(&path, &path.file_name(), text.as_bytes())?;
        path = copy.path.clone();
        found = found.reopen_from(copy)?;
    }
    let is_misread = |field: &Field| {
        field.is_moment() && survey.properties.get(&field.name).is_none_or(|property| property.has_plain_text)
    };
    // GDAL can be told the type of one field only where it streams, and crashes otherwise.
    if fields.iter().any(is_misread) { found.reopen(&path, &["DATE_AS_STRING=YES".to_owned()]) } else { Ok(found) }
}

/// For a file that could not be surveyed as it is.
pub fn mend_lax(found: Found, path: &CheckedPath) -> Result<Found> {
    // Text in another encoding is refused where it is read.
    let Some(text) = text_of(path) else { return Ok(found) };
    let Some(strict) = lax_json::strict(&text, path)? else { return Ok(found) };
    let copy = copy_of(path, &path.file_name(), strict.as_bytes())?;
    let found = found.reopen_from(copy.clone())?;
    match found.driver.as_str() {
        "GeoJSONSeq" => mend_sequence(found, &copy.path),
        _ if let Some(survey) = survey(&copy.path) => mend(found, &copy.path, &survey),
        _ => Ok(found),
    }
}

/// With quotes round the values that need them, and each id among the properties.
fn rewritten(text: &str, survey: &Survey, id_property: Option<&str>) -> Option<String> {
    let document: Members = serde_json::from_str(text).ok()?;
    let features: Vec<&RawValue> = document
        .get("features")
        .map_or(serde_json::from_str(text).map(|only| vec![only]), |list| serde_json::from_str(list.get()))
        .ok()?;
    let mut edits = Vec::new();
    let quoted = |raw: &str| if raw.starts_with(['"', 'n', '[', '{']) { raw.to_owned() } else { format!("\"{raw}\"") };
    for feature in features {
        let members: Members = serde_json::from_str(feature.get()).ok()?;
        let own = members.get("properties").map(|properties| properties.get());
        let properties = own.and_then(|own| serde_json::from_str::<Members>(own).ok()).unwrap_or_default();
        let to_quote =
            properties.iter().filter(|(name, _)| survey.properties.get(*name).is_some_and(Property::needs_text));
        edits.extend(to_quote.map(|(_, value)| (range_in(text, value.get()), quoted(value.get()))));
        if let Some((name, id)) = id_property.zip(members.get("id")) {
            let member = format!("\"{name}\":{}", quoted(id.get()));
            // Without the id itself, GDAL has none to renumber.
            edits.push((range_in(text, id.get()), "null".to_owned()));
            edits.push(match own {
                Some(own) if properties.is_empty() => (range_in(text, own), format!("{{{member}}}")),
                Some(own) => (range_in(text, &own[..1]), format!("{{{member},")),
                None => (range_in(text, &feature.get()[..1]), format!("{{\"properties\":{{{member}}},")),
            });
        }
    }
    Some(spliced(text, edits))
}

/// The driver for lines of features cannot be told a type, so a file with values to mend is read as a collection.
pub fn mend_sequence(mut found: Found, path: &CheckedPath) -> Result<Found> {
    let Some(survey) = survey_sequence(path) else { return mend_lax(found, path) };
    survey.refuse_loss(path)?;
    found.crs_names.clone_from(&survey.crs_names);
    let has_moments = layers(&found.dataset).iter().flat_map(|(_, fields)| fields).any(Field::is_moment);
    let needs_mending = has_moments || survey.properties.values().any(Property::needs_text);
    let Some(records) = records(path).filter(|_| needs_mending) else { return Ok(found) };
    let survey = survey.into_collection();
    let list = Vec::from_iter(records).join(&b',');
    let collection = [br#"{"type":"FeatureCollection","features":["#, &list[..], b"]}"].concat();
    let copy = copy_of(path, &format!("{}.geojson", path.stem()), &collection)?;
    mend(found.reopen_from(copy.clone())?, &copy.path, &survey)
}
