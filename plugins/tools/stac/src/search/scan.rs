//! Running a search, whatever kind of catalog it is in.

use std::collections::{BTreeSet, HashSet};

use geowarrant_sdk::prelude::*;

use super::criteria::{Criteria, Sieve, names};
use super::{Area, Pages, cql};
use crate::catalog::{Catalog, Walk};
use crate::fetch::{Document, Request};
use crate::item::Item;
use crate::some_of;

/// Of an API's, in one call.
pub const MOST_EXAMINED: usize = 10_000;

pub struct Search<'a> {
    catalog: &'a Catalog,
    criteria: &'a Criteria,
    pub requests: Vec<Request>,
    pub sieve: Sieve<'a>,
}

/// Where a search goes on.
#[message]
pub struct Position {
    /// Empty to start over.
    pending: Vec<Request>,
    /// The items that have been given, since a page may be read again.
    seen: BTreeSet<String>,
}

pub struct Found {
    pub items: Vec<Item>,
    pub rest: Option<Position>,
    pub matched: Option<u64>,
}

pub enum Appetite {
    More,
    /// It took this one, and wants no other.
    Full,
    Refused,
}

#[derive(Default)]
pub struct Ending {
    /// Where it would go on.
    pub pending: Option<Vec<Request>>,
    pub ran_out_of_patience: bool,
    has_looped: bool,
    matched: Option<u64>,
}

impl Catalog {
    pub fn first_items(&self, collection: Option<&str>, id: Option<&str>, count: usize) -> Result<Vec<Item>> {
        let [collections, ids] = [collection, id].map(|name| name.map(|name| vec![name.to_owned()]));
        let criteria = Criteria { collections, ids, ..Criteria::default() };
        Ok(Search::new(self, &criteria, None, count)?.take(count, None, |_| true)?.items)
    }
}

impl<'a> Search<'a> {
    pub fn new(catalog: &'a Catalog, criteria: &'a Criteria, area: Option<&'a Area>, limit: usize) -> Result<Self> {
        // One more tells whether there are more.
        let (requests, sieve) = criteria.divide(catalog, area, limit + 1)?;
        Ok(Self { catalog, criteria, requests, sieve })
    }

    /// Up to `limit` distinct items, for as long as they have `room`.
    pub fn take(&self, limit: usize, from: Option<Position>, mut room: impl FnMut(&Item) -> bool) -> Result<Found> {
        let (pending, mut seen) = from.map(|from| (from.pending, from.seen)).unwrap_or_default();
        let (mut items, is_first, sorts) =
            (Vec::new(), seen.is_empty() && pending.is_empty(), !self.sieve.order.is_empty());
        let sort = |items: &mut Vec<Item>| {
            items.sort_by(|left, right| self.sieve.rank(left, right));
            items.truncate(limit + 1);
        };
        let mut ending = self.scan(pending, |item| {
            if seen.contains(&item.key()) {
                return if !sorts && items.len() == limit { Appetite::Full } else { Appetite::More };
            } else if !sorts && (items.len() == limit || !room(&item)) {
                return Appetite::Refused;
            }
            items.push(item);
            if sorts && items.len() > limit + 100 {
                sort(&mut items);
            }
            if !sorts && items.len() == limit { Appetite::Full } else { Appetite::More }
        })?;
        if sorts && ending.ran_out_of_patience {
            let cause =
                format!("The catalog cannot sort this search, and it has more than {MOST_EXAMINED} items to sort here");
            return Err(Error::new(
                "limit_exceeded",
                format!("{cause}. Narrow it by area or datetime, or leave out sortby."),
            ));
        } else if sorts {
            sort(&mut items);
            let kept = items.iter().take(limit).take_while(|item| room(item)).count();
            ending.pending = (!items.split_off(kept).is_empty()).then(Vec::new);
        } else if ending.ran_out_of_patience {
            let cause = format!(
                "The catalog cannot apply all the conditions, and only its first {MOST_EXAMINED} items were tested here"
            );
            call::warn(
                "search_incomplete",
                format!("{cause}. Narrow the search by area or datetime, or go on with the cursor."),
            );
        }
        if is_first {
            self.require_collections(&items, ending.pending.is_none())?;
        }
        seen.extend(items.iter().map(Item::key));
        let matched =
            if ending.pending.is_none() && !ending.has_looped { Some(seen.len() as u64) } else { ending.matched };
        Ok(Found { items, rest: ending.pending.map(|pending| Position { pending, seen }), matched })
    }

    /// Servers answer a misspelt collection with no items.
    fn require_collections(&self, items: &[Item], is_complete: bool) -> Result<()> {
        let wanted = names(&self.criteria.collections);
        let is_list = self.catalog.root.json["type"].as_str().is_some_and(|kind| kind.starts_with("Feature"));
        let can_tell = !is_list && (!self.catalog.is_api() || self.catalog.root.link("data").is_some());
        let absent = wanted.iter().filter(|id| items.iter().all(|item| item.collection() != Some(id)));
        absent
            .filter(|_| can_tell && (is_complete || self.catalog.is_api()))
            .try_for_each(|id| self.catalog.collection(id).map(drop))
    }

    /// Gives `visit` each matching item once, in the catalog's order.
    pub fn scan(&self, pending: Vec<Request>, mut visit: impl FnMut(Item) -> Appetite) -> Result<Ending> {
        let mut pages = Pages::new(if pending.is_empty() { self.requests.clone() } else { pending }, "features");
        let mut walk = (!self.catalog.is_api())
            .then(|| Walk::new(self.catalog, |holder| holder.is_none() || self.sieve.takes_collection(holder)));
        let conditions = self.sieve.conditions.iter().flat_map(|condition| cql::all_of(condition, "property"));
        let mut unmet: BTreeSet<&str> =
            conditions.chain(self.sieve.order.iter().map(|(name, _)| name.as_str())).collect();
        let (mut ending, mut met, mut example, mut is_full) = (Ending::default(), HashSet::new(), None, false);
        'pages: loop {
            let (items, page) = match (&mut walk, pages.read()?) {
                (_, Some(mut page)) => (items_in(&mut page, None, true), Some(page)),
                (Some(walk), _) if !walk.is_done() => {
                    let documents = walk.next_batch()?.unwrap_or_default().into_iter();
                    (
                        documents.flat_map(|(mut document, holder)| items_in(&mut document, holder, false)).collect(),
                        None,
                    )
                }
                _ => break,
            };
            let total = page
                .iter()
                .find_map(|page| page.json["numberMatched"].as_u64().or(page.json["context"]["matched"].as_u64()));
            ending.matched = total.filter(|_| self.requests.len() == 1 && self.sieve.parts().is_empty());
            for item in items.into_iter().filter(|item| met.insert(item.key())) {
                unmet.retain(|name| item.property(name).is_null());
                example.get_or_insert_with(|| {
                    some_of(item.0.json["properties"].as_object().into_iter().flat_map(|all| all.keys()))
                });
                match self.sieve.passes(&item)?.then(|| visit(item)) {
                    Some(Appetite::Refused) => {
                        ending.pending = Some(pages.pending.into());
                        break 'pages;
                    }
                    Some(Appetite::Full) => is_full = true,
                    Some(Appetite::More) | None => {}
                }
            }
            page.iter().try_for_each(|page| pages.advance(page))?;
            ending.has_looped = pages.has_looped;
            if !pages.pending.is_empty() && (is_full || met.len() >= MOST_EXAMINED) {
                (ending.pending, ending.ran_out_of_patience) = (Some(pages.pending.into()), !is_full);
                break;
            }
        }
        if let Some(example) = example.filter(|_| !unmet.is_empty()) {
            call::warn(
                "unknown_property",
                format!("No item that was tested has {}. The first has: {example}.", some_of(unmet)),
            );
        }
        Ok(ending)
    }
}

/// A page of an API is left with just its items' ids.
fn items_in(document: &mut Document, holder: Option<String>, is_page: bool) -> Vec<Item> {
    let mut items = match document.json.get_mut("features").and_then(Value::as_array_mut) {
        Some(features) => {
            let take = |feature: &mut Value| {
                let stub = if is_page {
                    json!({"id": feature["id"], "collection": feature["collection"]})
                } else {
                    Value::Null
                };
                Item::within(std::mem::replace(feature, stub), &document.location)
            };
            features.iter_mut().filter(|feature| feature.is_object()).map(take).collect()
        }
        None => Vec::from_iter((document.json["type"] == "Feature").then(|| Item(document.clone()))),
    };
    for item in &mut items {
        if let Value::Number(id) = &item.0.json["id"] {
            item.0.json["id"] = id.to_string().into();
        }
        if let Some(holder) = holder.as_deref().filter(|_| item.collection().is_none()) {
            item.0.json["collection"] = holder.into();
        }
    }
    items
}
