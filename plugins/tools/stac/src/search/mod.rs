//! `stac_search`.

mod cql;
mod cql_text;
mod criteria;

mod scan;

pub use criteria::{Condition, Criteria, as_get, names};

pub use scan::{Appetite, MOST_EXAMINED, Search};

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::period::Period;
use geowarrant_kit::catalog;
use geowarrant_kit::prelude::*;

use crate::catalog::Catalog;
use crate::item::Item;
use crate::location::{self, shown};
use crate::{Object, assets};
use scan::{Found, Position};

const DEFAULT_LIMIT: u32 = 10;
const ITEM_BYTES: usize = 18_000;
const CURSOR_SECONDS: u64 = 86_400;
const SAVED_VERSION: u32 = 1;
const HISTORY_KEY: &str = "history";
const HISTORY_LENGTH: usize = 20;

/// Find items in a STAC API or static catalog. Conditions that a server lacks are applied here. `output` keeps the whole items for stac_load.
#[input]
pub struct StacSearch {
    #[arg(flatten)]
    criteria: Criteria,
    /// [west, south, east, north] in WGS 84.
    bbox: Option<Vec<f64>>,
    /// A GeoJSON geometry that items must meet, in place of bbox.
    intersects: Option<Place>,
    /// How many items in all. Default 10.
    #[arg(range = 1..=2000)]
    limit: Option<u32>,
    /// An earlier result's cursor, to go on with that search.
    cursor: Option<String>,
    /// Adds this asset's href to each item.
    asset: Option<String>,
    /// A .json file for the items, as an ItemCollection.
    output: Option<OutputDocument>,
}

#[output]
pub struct Results {
    /// Where it searched.
    catalog_url: String,
    /// The interval that was searched.
    datetime: Option<String>,
    /// How many items this call found. An output holds them all, though `items` may be cut.
    count: usize,
    /// How many the whole search has, if that is known. A server's figure may be an estimate.
    matched: Option<u64>,
    /// Each one's id, collection, datetime and bbox, and any cloud_cover, platform, crs, sorted properties and href. An href leads to
    /// the stored numbers, without the scale that stac_load applies; the asset `self` is the item's own document.
    items: Vec<Value>,
    /// The keys of their assets.
    assets: Vec<String>,
    /// Pass it to go on; null after the last item. It lasts a day.
    cursor: Option<String>,
    /// The parts of the search that the catalog does not declare or did not honour, and that were done here.
    done_locally: Vec<&'static str>,
    /// The file written.
    output: Option<OutputRef>,
}

/// What a cursor stands for.
#[message]
struct Saved {
    version: u32,
    /// Those that are given of the criteria and the area.
    search: Object,
    position: Position,
}

impl Tool for StacSearch {
    const INDEX_LINE: Option<&str> = Some("(catalog_url, collections, bbox, datetime, output): list or find scenes");
    type Output = Results;

    fn plan(&self) -> Result<Plan> {
        match self.output.as_ref().filter(|output| !output.name().to_lowercase().ends_with("json")) {
            Some(output) => Err(err!(
                "unsupported_format",
                "{output} would hold an ItemCollection. End its name in .json or .geojson."
            )),
            None => Ok(Plan::new()),
        }
    }

    fn run(&self) -> Result<Results> {
        let (mut search, position) = self.resume()?;
        let criteria: Criteria = serde_json::from_value(search.clone().into())?;
        let bbox: Option<Vec<f64>> = search.get("bbox").map(|bbox| serde_json::from_value(bbox.clone())).transpose()?;
        let area = StudyArea::of(bbox.as_ref(), search.get("intersects").cloned().map(Place).as_ref())?;
        let datetime = criteria.datetime.as_deref().map(Period::parse).transpose()?.map(Period::text);
        let (catalog, limit) =
            (Catalog::open(criteria.catalog_url.as_deref())?, self.limit.unwrap_or(DEFAULT_LIMIT) as usize);
        let (engine, mut room, is_first) =
            (Search::new(&catalog, &criteria, area.as_ref(), limit)?, ITEM_BYTES, position.is_none());
        let least_room = &Cell::new(room);
        let criteria = &criteria;
        let fits = move |item: &Item| {
            let fits = self.output.is_some() || report::fit(&mut vec![self.row(item, criteria).ok()], &mut room) == 0;
            least_room.set(room);
            fits
        };
        let Found { items, rest, matched, done_locally, shortfall } = engine.take(limit, position, fits)?;
        if let Some(cause) = &shortfall {
            warning!(
                "search_incomplete",
                "{cause}, so there may be more. Narrow the search, in the catalog itself, to see the rest."
            );
        }
        // A caller who gave a limit meant to take only so many.
        let is_one_page = self.limit.is_none() && (rest.is_some() || shortfall.is_some());

        let (count, mut rows) =
            (items.len(), items.iter().map(|item| self.row(item, criteria)).collect::<Result<Vec<_>>>()?);
        if report::fit(&mut rows, &mut ITEM_BYTES.clone()) > 0
            || (self.output.is_none() && count < limit && least_room.get() < ITEM_BYTES / 10 && rest.is_some())
        {
            warning!(
                "truncated",
                "Only {} item(s) fit in the result. An output holds them all, and a cursor goes on.",
                rows.len()
            );
        } else if count == 0 && rest.is_none() && is_first {
            let remedy = "Check that longitude comes first, and compare with the collection's extent and queryables in stac_describe";
            warning!("no_items", "Nothing matches. {remedy}.");
        }
        let assets = asset_keys(&items);
        let output =
            self.output.as_ref().map(|output| write(output, items, is_one_page.then_some(matched))).transpose()?;
        if is_first {
            remember(&search, &catalog, count);
        }
        search.entry("catalog_url").or_insert(crate::catalog::locate(criteria.catalog_url.as_deref())?.into());
        let cursor = rest.map(|position| save(&Saved { version: SAVED_VERSION, search, position })).transpose()?;
        let catalog_url = shown(&catalog.location).to_owned();
        Ok(Results { catalog_url, datetime, count, matched, items: rows, assets, cursor, done_locally, output })
    }
}

impl StacSearch {
    /// `self` stands for the item's own document.
    fn row(&self, item: &Item, criteria: &Criteria) -> Result<Value> {
        let mut row = compact(item, criteria);
        let href = match self.asset.as_deref() {
            None => return Ok(row),
            Some("self") => Some(item.0.location.clone()),
            Some(name) => {
                match assets::find(&assets::all(&item.0.json["assets"], &item.0.json["properties"]), name, item.id())? {
                    (asset, None) => location::resolve(&item.0.location, &asset.href),
                    (asset, Some(_)) => {
                        let cause = format!("{name} is only one band of the asset {}", asset.key);
                        bail_argument!("{cause}. Name that asset, or use stac_load.");
                    }
                }
            }
        };
        row["href"] = href.as_deref().map(shown).into();
        Ok(row)
    }

    fn resume(&self) -> Result<(Object, Option<Position>)> {
        let mut given: Object = serde_json::from_value(json!(self.criteria))?;
        given.extend([
            ("bbox".to_owned(), json!(self.bbox)),
            ("intersects".to_owned(), json!(self.intersects.as_ref().map(|place| &place.0))),
        ]);
        given.retain(|_, value| !value.is_null());
        let Some(cursor) = &self.cursor else { return Ok((given, None)) };
        let saved =
            state::get(&format!("cursor {cursor}"), CURSOR_SECONDS).and_then(|text| from_json::<Saved>(&text).ok());
        let saved = saved.filter(|saved| saved.version == SAVED_VERSION).ok_or_else(|| {
            err!("not_found", "The cursor {:?} is unknown or has expired. Search again without it.", clip(cursor, 40))
        })?;
        match given.iter().find(|(name, value)| saved.search.get(*name) != Some(value)) {
            Some((name, _)) => Err(err_argument!(
                "The cursor is for a search with another {name}. Pass it alone, or search anew without it."
            )),
            None => Ok((saved.search, Some(saved.position))),
        }
    }
}

fn save(saved: &Saved) -> Result<String> {
    let (text, mut hasher) = (json!(saved).to_string(), DefaultHasher::new());
    text.hash(&mut hasher);
    let cursor = format!("c{:016x}", hasher.finish());
    state::put(&format!("cursor {cursor}"), &text).map(|()| cursor)
}

fn compact(item: &Item, criteria: &Criteria) -> Value {
    let round = |edge: &Value| edge.as_f64().map(|degrees| (degrees * 1e4).round() / 1e4);
    let bbox = Value::from_iter(list(&item.0.json["bbox"]).iter().take(6).map(round));
    let mut row =
        json!({"id": item.id(), "collection": item.collection(), "datetime": item.property("datetime"), "bbox": bbox});
    let crs = item
        .property("proj:epsg")
        .as_u64()
        .map_or_else(|| item.property("proj:code").clone(), |code| format!("EPSG:{code}").into());
    let usual = [("end_datetime", "end_datetime"), ("cloud_cover", "eo:cloud_cover"), ("platform", "platform")];
    let sorted = names(&criteria.sortby);
    let sorted = sorted.iter().map(|key| key.trim_start_matches(['+', '-']).trim_start_matches("properties."));
    let others = sorted.filter(|name| usual.iter().all(|(_, property)| property != name)).map(|name| (name, name));
    let members = usual
        .into_iter()
        .chain(others)
        .map(|(name, property)| (name, item.property(property).clone()))
        .chain([("crs", crs)]);
    members
        .filter(|(_, value)| !value.is_null() && report::size_of(value) < 200)
        .for_each(|(name, value)| row[name] = value);
    row
}

fn asset_keys(items: &[Item]) -> Vec<String> {
    let mut keys = Vec::new();
    for key in items.iter().filter_map(|item| item.0.json["assets"].as_object()).flat_map(|assets| assets.keys()) {
        if !keys.contains(key) && keys.len() < 200 {
            keys.push(key.clone());
        }
    }
    report::fit(&mut keys, &mut 1500);
    keys
}

/// `of_more` is for a part of a search, with the size of the whole if that is known.
fn write(output: &OutputDocument, items: Vec<Item>, of_more: Option<Option<u64>>) -> Result<OutputRef> {
    let (count, features) = (items.len(), Value::from_iter(items.into_iter().map(|item| item.moved_to(output.name()))));
    let mut collection = json!({"type": "FeatureCollection", "features": features});
    match of_more {
        Some(Some(matched)) => collection["numberMatched"] = matched.into(),
        Some(None) => collection["exceededTransferLimit"] = true.into(),
        None => {}
    }
    documents::write(output.name(), &collection.to_string())?;
    Ok(OutputRef::new(output.name(), json!({"count": count})))
}

/// The newest first.
pub fn history() -> Vec<Value> {
    state::get(HISTORY_KEY, u64::MAX).and_then(|text| from_json(&text).ok()).unwrap_or_default()
}

fn remember(search: &Object, catalog: &Catalog, count: usize) {
    let mut arguments = search.clone();
    arguments.retain(|_, value| report::size_of(value) < 4000);
    arguments.insert("catalog_url".to_owned(), shown(&catalog.location).into());
    let entry = json!({"searched_at": catalog::now(), "arguments": arguments, "count": count});
    let entries = Value::from_iter([entry].into_iter().chain(history()).take(HISTORY_LENGTH));
    // The search stands without its history.
    let _ = state::put(HISTORY_KEY, &entries.to_string());
}
