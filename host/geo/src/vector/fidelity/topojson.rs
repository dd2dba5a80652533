//! TopoJSON. GDAL retypes its values as it does GeoJSON's, makes every id a text, and lets a property called `id` replace it.
//! It leaves out a feature without a geometry, and empties a geometry that has heights.

use geowarrant_protocol::{Result, Warning, bail, clip};
use geowarrant_workspace::CheckedPath;
use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::marked::{self, marked_json};
use super::{Found, Members, lax_json};

pub fn mend(found: Found, path: &CheckedPath) -> Result<Found> {
    let mut shapes = Shapes::default();
    let copy = lax_json::read(path, |text| marked_copy(text, &mut shapes))?;
    if let Some(fault) = shapes.fault {
        bail!(
            "invalid_geometry",
            "{path} has {fault}, which would be misread or left out. Mend that, or convert the file to GeoJSON with topo2geo."
        );
    }
    let Some(copy) = copy else { return Ok(found) };
    let mut found = marked::reopen(found, path, &copy, |_| None)?;
    let message = format!("The positions of {path} have more than x and y, and only those two were read.");
    found.notes.extend(shapes.had_heights.then(|| Warning { code: "read_warning".to_owned(), message }));
    Ok(found)
}

fn marked_copy(text: &str, shapes: &mut Shapes) -> Option<String> {
    let mut document: Members = serde_json::from_str(text).ok()?;
    let mut objects: IndexMap<String, Members> = serde_json::from_str(document.get("objects")?.get()).ok()?;
    if let Some(arcs) = document.get_mut("arcs") {
        shapes.mend_arcs(arcs)?;
    }
    for object in objects.values_mut() {
        let Some(list) = object.get_mut("geometries") else {
            shapes.mend(object)?;
            mark(std::slice::from_mut(object))?;
            continue;
        };
        let mut features: Vec<Members> = serde_json::from_str(list.get()).ok()?;
        features.iter_mut().try_for_each(|feature| shapes.mend(feature))?;
        mark(&mut features)?;
        *list = to_raw_value(&features).ok()?;
    }
    document.insert("objects".to_owned(), to_raw_value(&objects).ok()?);
    serde_json::to_string(&document).ok()
}

#[derive(Default)]
struct Shapes {
    arc_count: i64,
    had_heights: bool,
    fault: Option<String>,
}

impl Shapes {
    fn mend_arcs(&mut self, list: &mut Box<RawValue>) -> Option<()> {
        let mut arcs: Vec<Box<RawValue>> = serde_json::from_str(list.get()).ok()?;
        self.arc_count = arcs.len() as i64;
        arcs.iter_mut().try_for_each(|arc| self.mend_positions(arc))?;
        *list = to_raw_value(&arcs).ok()?;
        Some(())
    }

    fn mend(&mut self, feature: &mut Members) -> Option<()> {
        let kind = feature.get("type").map_or("null", |kind| kind.get()).trim_matches('"').to_owned();
        match kind.as_str() {
            "null" if !feature.contains_key("coordinates") && !feature.contains_key("arcs") => {
                // GDAL keeps a feature of a type that it does not know, without a geometry.
                feature.insert("type".to_owned(), to_raw_value("None").ok()?);
                feature.insert("arcs".to_owned(), to_raw_value(&[0; 0]).ok()?);
            }
            "Point" | "MultiPoint" if let Some(positions) = feature.get_mut("coordinates") => {
                self.mend_positions(positions)?;
            }
            "LineString" | "MultiLineString" | "Polygon" | "MultiPolygon" if let Some(arcs) = feature.get("arcs") => {
                // A negative index is the ones' complement of an arc that is walked backwards.
                let exists =
                    |index: &str| index.parse().is_ok_and(|index| (-self.arc_count..self.arc_count).contains(&index));
                let mut indexes = arcs.get().split(['[', ']', ',']).map(str::trim).filter(|index| !index.is_empty());
                if let Some(index) = indexes.find(|index| !exists(index)) {
                    self.fault = Some(format!("a shape that names the missing arc {}", clip(index, 20)));
                }
            }
            "GeometryCollection" => self.fault = Some("a GeometryCollection within another".to_owned()),
            _ => {
                self.fault = Some(format!("a geometry of type {} whose spelling or members are wrong", clip(&kind, 40)))
            }
        }
        Some(())
    }

    /// One position or a list of them.
    fn mend_positions(&mut self, raw: &mut Box<RawValue>) -> Option<()> {
        let mut value: Value = serde_json::from_str(raw.get()).ok()?;
        let is_list = value.as_array().is_some_and(|items| items.first().is_none_or(Value::is_array));
        let positions = if is_list { value.as_array_mut()? } else { std::slice::from_mut(&mut value) };
        let mut has_heights = false;
        for position in positions {
            if !(position[0].is_number() && position[1].is_number()) {
                self.fault = Some(format!("the position {}", clip(&position.to_string(), 60)));
            } else if let Value::Array(numbers) = position {
                has_heights |= numbers.drain(2..).count() > 0;
            }
        }
        if has_heights {
            (*raw, self.had_heights) = (to_raw_value(&value).ok()?, true);
        }
        Some(())
    }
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
