//! TopoJSON. GDAL retypes its values as it does GeoJSON's, makes every id a text, and lets a property called `id` replace it.

use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;
use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::to_raw_value;

use super::marked::{self, marked_json};
use super::{Found, Members, text_of};

pub fn mend(found: Found, path: &CheckedPath) -> Result<Found> {
    match text_of(path).and_then(|text| marked_copy(text.trim_start_matches('\u{feff}'))) {
        Some(copy) => marked::reopen(found, path, &copy, |_| None),
        None => Ok(found),
    }
}

fn marked_copy(text: &str) -> Option<String> {
    let mut document: Members = serde_json::from_str(text).ok()?;
    let mut objects: IndexMap<String, Members> = serde_json::from_str(document.get("objects")?.get()).ok()?;
    for object in objects.values_mut() {
        let Some(list) = object.get_mut("geometries") else {
            mark(std::slice::from_mut(object))?;
            continue;
        };
        let mut features: Vec<Members> = serde_json::from_str(list.get()).ok()?;
        mark(&mut features)?;
        *list = to_raw_value(&features).ok()?;
    }
    document.insert("objects".to_owned(), to_raw_value(&objects).ok()?);
    serde_json::to_string(&document).ok()
}

/// Each id goes among the properties, under a name that none of them has.
fn mark(features: &mut [Members]) -> Option<()> {
    let properties = |feature: &Members| {
        let text = feature.get("properties").map_or("null", |properties| properties.get());
        serde_json::from_str::<Option<Members>>(text).ok().map(Option::unwrap_or_default)
    };
    let all = features.iter().map(properties).collect::<Option<Vec<_>>>()?;
    let is_free = |name: &&str| !all.iter().flat_map(Members::keys).any(|own| own.eq_ignore_ascii_case(name));
    let id_name = super::ID_NAMES.into_iter().find(is_free)?;
    for (feature, properties) in features.iter_mut().zip(all) {
        let values = feature.shift_remove("id").map(|id| (id_name.to_owned(), id)).into_iter().chain(properties);
        let marked = Value::from_iter(values.map(|(name, value)| (name, marked_json(&value))));
        feature.insert("properties".to_owned(), to_raw_value(&marked).ok()?);
    }
    Some(())
}
