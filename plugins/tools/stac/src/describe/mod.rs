//! `stac_describe`, and what the resources share with it.

mod aggregate;

use geowarrant_kit::prelude::*;
use geowarrant_kit::report::size_of;

use crate::catalog::Catalog;
use crate::fetch::Request;
use crate::item::Item;
use crate::location::{resolve, shown};
use crate::ranking::ranked;
use crate::search::{Condition, Criteria};
use crate::{Object, assets};

const QUERYABLES: &str = "http://www.opengis.net/def/rel/ogc/1.0/queryables";
const SAMPLED_ITEMS: usize = 20;

/// Learn what a STAC catalog holds. `assets` gives band names, types and scaling; `queryables`, what a search can filter on.
#[input]
pub struct StacDescribe {
    /// A catalog's name or URL, or a catalog.json in the workspace.
    catalog_url: Option<String>,
    /// What to describe. Default: item or collection if an id is given, or else root.
    what: Option<What>,
    /// Which collection.
    collection_id: Option<String>,
    /// Which item.
    item_id: Option<String>,
    /// Words to rank collections by; for aggregations, as in stac_search.
    query: Option<Condition>,
    /// How many collections. Default 10.
    #[arg(range = 1..)]
    limit: Option<u32>,
    /// List collections anew, not from the day's cache.
    refresh: Option<bool>,
    /// The collections that aggregations cover.
    collections: Option<Vec<String>>,
    /// The area that aggregations cover: [west, south, east, north].
    bbox: Option<Vec<f64>>,
    /// The period that aggregations cover, as 2024-06-01/2024-08-31.
    datetime: Option<String>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum What {
    Root,
    Conformance,
    Collections,
    Collection,
    Item,
    Queryables,
    Aggregations,
    Assets,
}

#[output]
pub struct Described {
    /// Where the catalog is.
    catalog_url: String,
    /// What is described. The other members depend on it.
    what: What,
    #[field(flatten)]
    content: Object,
}

impl Tool for StacDescribe {
    const INDEX_LINE: Option<&str> = Some("(catalog_url, what: collections|assets…, collection_id): about a catalog");
    type Output = Described;

    fn run(&self) -> Result<Described> {
        let (collection, item) = (self.collection_id.as_deref(), self.item_id.as_deref());
        let what = self.what.or(item.and(Some(What::Item))).or(collection.and(Some(What::Collection)));
        let what = what.or(self.query.as_ref().and(Some(What::Collections))).unwrap_or(What::Root);
        let narrows = self.bbox.is_some()
            || self.datetime.is_some()
            || self.collections.is_some()
            || (self.query.is_some() && what != What::Collections);
        if narrows && what != What::Aggregations {
            bail_argument!(
                "collections, bbox and datetime are for aggregations, and query for that or collections. Leave them out."
            );
        }
        let missing = |name: &str| err_argument!("To describe {}, pass {name}.", json!(what));
        let catalog = Catalog::open(self.catalog_url.as_deref())?;
        let mut content = match what {
            What::Root => root(&catalog),
            What::Conformance => conformance(&catalog),
            What::Collections => self.list_collections(&catalog)?,
            What::Collection => {
                json!({"collection": collection_facts(&catalog, collection.ok_or_else(|| missing("collection_id"))?)?})
            }
            What::Item => {
                json!({"item": item_facts(&catalog.item(collection, item.ok_or_else(|| missing("item_id"))?)?)})
            }
            What::Queryables => queryables(&catalog, collection)?,
            What::Assets => asset_facts(&catalog, collection, item)?,
            What::Aggregations => {
                let collections = Some(self.collections.iter().flatten().chain(&self.collection_id).cloned().collect());
                let criteria = Criteria {
                    collections,
                    datetime: self.datetime.clone(),
                    query: self.query.clone(),
                    ..Criteria::default()
                };
                aggregate::aggregations(&catalog, &criteria, StudyArea::of(self.bbox.as_ref(), None)?.as_ref())?
            }
        };
        shorten(&mut content);
        Ok(Described {
            catalog_url: shown(&catalog.location).to_owned(),
            what,
            content: serde_json::from_value(content)?,
        })
    }
}

impl StacDescribe {
    fn list_collections(&self, catalog: &Catalog) -> Result<Value> {
        let mut all = catalog.collections(self.refresh == Some(true))?;
        let total = all.len();
        if let Some(query) = &self.query {
            all = ranked(all, &json!(query).to_string(), false);
            if all.is_empty() {
                warning!(
                    "no_collections",
                    "None of the {total} collections has any of those words. Try others, or leave out query."
                );
            }
        }
        let matched = all.len();
        all.truncate(self.limit.unwrap_or(10) as usize);
        for collection in all.iter_mut().filter_map(Value::as_object_mut) {
            collection.shift_remove("keywords");
            collection["description"] = clip(text(&collection["description"]), 200).into();
        }
        Ok(json!({"total": total, "matched": matched, "collections": all}))
    }
}

pub fn root(catalog: &Catalog) -> Value {
    let (root, json) = (&catalog.root, &catalog.root.json);
    let child = |link: &Value| json!({"title": link["title"], "href": root.target(link).as_deref().map(shown)});
    json!({
        "id": json["id"],
        "title": json["title"],
        "description": json["description"],
        "stac_version": json["stac_version"],
        "is_api": catalog.is_api(),
        "abilities": abilities(catalog),
        "child_count": root.links("child").count(),
        "children": Value::from_iter(root.links("child").take(if catalog.is_api() { 0 } else { 50 }).map(child)),
    })
}

fn abilities(catalog: &Catalog) -> Vec<&'static str> {
    let classes = [
        ("search", "/item-search"),
        ("query", "item-search#query"),
        ("filter", "item-search#filter"),
        ("sort", "item-search#sort"),
        ("aggregation", "/aggregation"),
        ("transaction", "/transaction"),
    ];
    classes.into_iter().filter(|(_, ending)| catalog.declares(ending)).map(|(name, _)| name).collect()
}

pub fn conformance(catalog: &Catalog) -> Value {
    json!({"conforms_to": catalog.conformance, "abilities": abilities(catalog)})
}

fn collection_facts(catalog: &Catalog, id: &str) -> Result<Value> {
    let mut collection: Object = serde_json::from_value(catalog.collection(id)?.json)?;
    collection.retain(|name, _| !["links", "assets", "type"].contains(&name.as_str()));
    if let Some(assets) = collection.get_mut("item_assets") {
        *assets = assets.as_object().into_iter().flat_map(|all| all.keys().cloned()).collect();
    }
    Ok(collection.into())
}

fn item_facts(item: &Item) -> Value {
    let (json, base) = (&item.0.json, &item.0.location);
    let place = |(key, asset): (&String, &Value)| (key.clone(), json!(resolve(base, text(&asset["href"]))));
    let assets = Object::from_iter(json["assets"].as_object().into_iter().flatten().map(place));
    let geometry = Some(&json["geometry"]).filter(|geometry| size_of(geometry) < 3000);
    json!({"id": item.id(), "collection": item.collection(), "bbox": json["bbox"], "geometry": geometry, "properties": json["properties"], "assets": assets})
}

/// From an item where there is one, since a collection's own list often leaves out types and scaling.
pub fn asset_facts(catalog: &Catalog, collection: Option<&str>, item: Option<&str>) -> Result<Value> {
    let item = item.map_or_else(
        || Ok(catalog.first_items(collection, None, 1)?.pop()),
        |id| catalog.item(collection, id).map(Some),
    )?;
    let assets = match (&item, collection) {
        (Some(Item(item)), _) => assets::all(&item.json["assets"], &item.json["properties"]),
        (None, Some(id)) => assets::all(&catalog.collection(id)?.json["item_assets"], &Value::Null),
        (None, None) => {
            bail!("not_found", "The catalog has no items. Pass collection_id to see what a collection's would have.");
        }
    };
    Ok(
        json!({"from_item": item.as_ref().map(Item::id), "collection": item.as_ref().map_or(collection, Item::collection), "assets": assets}),
    )
}

/// The server's list, or else what some items have.
pub fn queryables(catalog: &Catalog, collection: Option<&str>) -> Result<Value> {
    let url = collection.map_or(catalog.root.link(QUERYABLES), |id| Some(catalog.endpoint(&[id, "queryables"])));
    let declared = match url.filter(|_| catalog.is_api()).map(|url| Request::get(&url).read()) {
        Some(Err(error)) if !["not_found", "remote_refused", "remote_failed"].contains(&error.code.as_str()) => {
            return Err(error);
        }
        answer => answer.and_then(Result::ok).and_then(|answer| answer.json["properties"].as_object().cloned()),
    };
    let is_open = declared
        .as_ref()
        .is_none_or(|all| all.keys().all(|name| ["id", "collection", "datetime", "geometry"].contains(&name.as_str())));
    let mut properties = declared.unwrap_or_default();
    let items = if is_open { catalog.first_items(collection, None, SAMPLED_ITEMS)? } else { Vec::new() };
    for (name, value) in items.iter().filter_map(|item| item.0.json["properties"].as_object()).flatten() {
        let kinds = [("number", value.is_number()), ("string", value.is_string()), ("boolean", value.is_boolean())];
        if let Some((kind, _)) = kinds.into_iter().find(|(_, is_so)| *is_so) {
            properties.entry(name).or_insert_with(|| json!({"type": kind, "examples": [value]}));
        }
    }
    let source = if is_open { format!("{} item(s)", items.len()) } else { "the catalog".to_owned() };
    Ok(json!({"queryables": properties, "source": source}))
}

/// Cuts whatever is longest until it fits in a result.
fn shorten(content: &mut Value) {
    let mut cut = Vec::new();
    while size_of(content) > RESULT_BYTES - 2000 {
        let (mut part, mut path) = (&mut *content, String::new());
        // Down for as long as one member is most of the whole.
        while let Some(step) = bulk_of(part) {
            path += &format!("/{step}");
            let Some(inner) = part.pointer_mut(&format!("/{}", step.replace('~', "~0").replace('/', "~1"))) else {
                return;
            };
            part = inner;
        }
        match part {
            Value::String(text) => *text = clip(text, text.chars().count() / 2),
            Value::Array(items) => items.truncate(items.len() * 3 / 4),
            Value::Object(members) => *members = members.clone().into_iter().take(members.len() * 3 / 4).collect(),
            _ => return,
        }
        cut.extend((!cut.contains(&path)).then_some(path));
    }
    if !cut.is_empty() {
        warning!(
            "truncated",
            "To fit, the end was cut off: {}. The catalog://, collection:// and item:// resources are whole.",
            crate::some_of(cut)
        );
    }
}

/// The key or index of its longest member, if it has few members or that one is half of it.
fn bulk_of(value: &Value) -> Option<String> {
    let members = value.as_object().into_iter().flatten().map(|(name, member)| (name.clone(), size_of(member)));
    let all = Vec::from_iter(
        members.chain(list(value).iter().enumerate().map(|(index, item)| (index.to_string(), size_of(item)))),
    );
    let is_record = value.is_object() && all.len() <= 20;
    all.into_iter()
        .max_by_key(|(_, size)| *size)
        .filter(|(_, size)| *size > size_of(value) / 2 || (is_record && *size > 1000))
        .map(|(step, _)| step)
}
