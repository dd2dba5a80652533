//! Making and changing one catalog, collection or item, wherever it is kept.

use geowarrant_kit::prelude::*;

use super::{Kind, StacEdit, from_file};
use crate::period::{Period, instant, spelled};

const STAC_VERSION: &str = "1.1.0";
/// They tie a document into its catalog.
const FIXED: &[&str] = &["id", "type", "collection"];

/// What a collection has until its first item.
pub fn open_extent() -> Value {
    json!({"spatial": {"bbox": [[-180, -90, 180, 90]]}, "temporal": {"interval": [[null, null]]}})
}

impl StacEdit {
    /// `old` is None for a new one. `href` is how it will refer to `uri`.
    pub(super) fn compose(&self, kind: Kind, id: &str, old: Option<Value>, href: Option<&str>) -> Result<Value> {
        let is_new = old.is_none();
        let mut document = old.unwrap_or_else(|| match kind {
            Kind::Catalog => json!({"type": "Catalog", "stac_version": STAC_VERSION, "id": id, "links": []}),
            Kind::Collection => json!({"type": "Collection", "stac_version": STAC_VERSION, "id": id, "license": "other", "extent": open_extent(), "links": []}),
            Kind::Item => json!({"type": "Feature", "stac_version": STAC_VERSION, "id": id, "geometry": null, "properties": {}, "assets": {}, "links": []}),
        });
        let mut period = self.datetime.as_deref().map(Period::parse).transpose()?;
        if let Some((uri, href)) = self.uri.as_ref().zip(href) {
            let (mut fields, dates) = from_file::item_fields(
                &uri.dataset(self.layer.as_ref()).with("variable", self.variable.as_ref()),
                href,
            )?;
            period = period.or(dates);
            let others = list(&document["stac_extensions"])
                .iter()
                .filter(|own| list(&fields["stac_extensions"]).iter().all(|new| family(new) != family(own)));
            fields["stac_extensions"] = others.chain(list(&fields["stac_extensions"])).cloned().collect();
            let stale = Value::from_iter(from_file::OPTIONAL_PROPERTIES.iter().map(|name| (*name, Value::Null)));
            merge(
                &mut document,
                &json!({"stac_version": STAC_VERSION, "geometry": null, "assets": {"data": null}, "properties": stale}),
            );
            merge(&mut document, &fields);
            document["properties"]["proj:code"] = fields["properties"]["proj:code"].take();
        }
        if let Some(period) = period {
            date(&mut document, period, kind)?;
        }
        let fields = json!(self.fields.clone().unwrap_or_default());
        let is_own = |name: &&&str| {
            (is_new && kind == Kind::Catalog && **name == "id")
                || (**name == "collection" && fields[name] == json!(self.collection_id))
        };
        if let Some(name) = FIXED
            .iter()
            .filter(|name| !is_own(name))
            .find(|name| fields.get(name).is_some_and(|value| *value != document[name]))
        {
            bail_argument!("fields cannot change {name}. Create another one, and delete this.");
        }
        let links = document["links"].clone();
        if fields.get("geometry").is_some() {
            merge(&mut document, &json!({"geometry": null, "bbox": null}));
        }
        merge(&mut document, &fields);
        // The links that hold the tree together stay.
        let is_structural =
            |link: &&Value| ["root", "parent", "child", "item", "collection", "self"].contains(&text(&link["rel"]));
        if fields.get("links").is_some() {
            document["links"] = list(&links)
                .iter()
                .filter(is_structural)
                .chain(list(&fields["links"]).iter().filter(|link| !is_structural(link)))
                .cloned()
                .collect();
        }
        complete(document, kind)
    }
}

/// An extension's URL without its version.
fn family(url: &Value) -> Option<&str> {
    text(url).rsplitn(3, '/').nth(2)
}

/// As in RFC 7386: objects merge, null removes, and anything else replaces.
fn merge(target: &mut Value, patch: &Value) {
    let Some(members) = patch.as_object() else { return *target = patch.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    for (name, value) in members {
        match (value, target.as_object_mut()) {
            (Value::Null, Some(target)) => drop(target.shift_remove(name)),
            _ => merge(&mut target[name], value),
        }
    }
}

fn date(document: &mut Value, period: Period, kind: Kind) -> Result<()> {
    let patch = match (kind, period.0.map(|end| end.map(spelled))) {
        (Kind::Collection, ends) => json!({"extent": {"temporal": {"interval": [ends]}}}),
        (Kind::Item, [Some(first), Some(last)]) if first == last => {
            json!({"properties": {"datetime": first, "start_datetime": null, "end_datetime": null}})
        }
        (Kind::Item, [Some(first), Some(last)]) => {
            json!({"properties": {"datetime": null, "start_datetime": first, "end_datetime": last}})
        }
        _ => bail_argument!("A catalog has no datetime, and an item's needs both its ends."),
    };
    merge(document, &patch);
    Ok(())
}

/// Adds what follows from the rest, and refuses what the specification would.
fn complete(mut document: Value, kind: Kind) -> Result<Value> {
    let lacks = |what: &str| Err(err_argument!("It would not be valid STAC without {what}."));
    let has_text = |value: &Value| !text(value).trim().is_empty();
    if !has_text(&document["id"])
        || !has_text(&document["stac_version"])
        || list(&document["links"]).iter().any(|link| !has_text(&link["href"]) || !has_text(&link["rel"]))
    {
        return lacks("an id, a stac_version, and an href and rel in every link");
    } else if document
        .get("assets")
        .is_some_and(|assets| !assets.as_object().is_some_and(|all| all.values().all(|asset| has_text(&asset["href"]))))
    {
        return lacks("an href in every asset");
    }
    if kind != Kind::Item {
        let extent = &document["extent"];
        let has_extent = [4, 6].contains(&list(&extent["spatial"]["bbox"][0]).len())
            && list(&extent["temporal"]["interval"][0]).len() == 2;
        let is_licence =
            |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.+".contains(c));
        return match kind {
            _ if !has_text(&document["description"]) => {
                lacks(r#"a description. Pass fields as {"description": "..."}"#)
            }
            Kind::Collection if !has_extent => {
                lacks("an extent with spatial.bbox and temporal.interval, each a list of lists")
            }
            Kind::Collection if !is_licence(text(&document["license"])) => {
                lacks("a license that is an SPDX id such as CC-BY-4.0, or other")
            }
            _ => Ok(document),
        };
    }
    let mut times = Vec::new();
    for name in ["datetime", "start_datetime", "end_datetime"] {
        let time = instant(text(&document["properties"][name]));
        match time {
            Some(time) => document["properties"][name] = spelled(time).into(),
            None if document["properties"][name].is_null() => {}
            None => {
                return lacks(&format!(
                    "a whole time in {name}, as 2024-06-30T10:00:00Z. The argument datetime takes bare dates"
                ));
            }
        }
        times.push(time);
    }
    match times[..] {
        [Some(_), None, None] => {}
        [time, Some(first), Some(last)] if first <= last && document["properties"].is_object() => {
            document["properties"]["datetime"] = time.map(spelled).into()
        }
        _ => return lacks("the time that its data is of. Pass datetime, as 2024-06-30 or 2024-06-01/2024-08-31"),
    }
    if document["geometry"].is_null() {
        merge(&mut document, &json!({"bbox": null}));
        document["geometry"] = Value::Null;
    } else if !document["geometry"]["coordinates"].is_array() {
        return lacks("a GeoJSON geometry that has coordinates");
    } else if document["bbox"].is_null() {
        let bounds = Place(document["geometry"].clone()).bounds(None)?;
        if bounds.union(Bounds::new(-180.0, -90.0, 180.0, 90.0)).to_array() != [-180.0, -90.0, 180.0, 90.0] {
            return lacks("a geometry in WGS 84 degrees, longitude first");
        }
        document["bbox"] = json!(bounds.to_array());
    }
    let bbox = list(&document["bbox"]);
    if !(document["geometry"].is_null() || [4, 6].contains(&bbox.len()) && bbox.iter().all(Value::is_number)) {
        return lacks("a bbox of four numbers");
    } else if document["assets"].is_null() {
        document["assets"] = json!({});
    }
    Ok(document)
}
