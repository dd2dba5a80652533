//! Running a search, whatever kind of catalog it is in.

use std::collections::{BTreeSet, HashSet};

use geowarrant_kit::prelude::*;

use super::cql;
use super::criteria::{Criteria, Sieve, names};
use crate::catalog::{Catalog, Walk};
use crate::fetch::{Document, Request};
use crate::item::Item;
use crate::location::shown;
use crate::pages::Pages;
use crate::some_of;

/// Of an API's, in one call.
pub const MOST_EXAMINED: usize = 10_000;

pub struct Search<'a> {
    catalog: &'a Catalog,
    criteria: &'a Criteria,
    pub requests: Vec<Request>,
    /// What the server was not asked.
    pub sieve: Sieve<'a>,
    /// What it was asked. Servers declare more than they do, so each item is tested again.
    sent: Sieve<'a>,
    area: Option<&'a StudyArea>,
    /// It asks for small pages, and relies on their order.
    is_trusting: bool,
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
    /// The parts of the search that took work here.
    pub done_locally: Vec<&'static str>,
    /// Why there may be more items, which cannot be reached.
    pub shortfall: Option<String>,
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
    pub shortfall: Option<String>,
    matched: Option<u64>,
    /// The parts that the server was asked, and that an item failed.
    ignored: BTreeSet<&'static str>,
    must_start_over: bool,
}

impl Catalog {
    pub fn first_items(&self, collection: Option<&str>, id: Option<&str>, count: usize) -> Result<Vec<Item>> {
        let [collections, ids] = [collection, id].map(|name| name.map(|name| vec![name.to_owned()]));
        let criteria = Criteria { collections, ids, ..Criteria::default() };
        Ok(Search::new(self, &criteria, None, count)?.take(count, None, |_| true)?.items)
    }
}

impl<'a> Search<'a> {
    pub fn new(
        catalog: &'a Catalog,
        criteria: &'a Criteria,
        area: Option<&'a StudyArea>,
        limit: usize,
    ) -> Result<Self> {
        // One more tells whether there are more.
        let (requests, sieve, sent) = criteria.divide(catalog, area, limit + 1)?;
        Ok(Self { catalog, criteria, requests, sieve, sent, area, is_trusting: true })
    }

    /// For a server that has ignored these parts.
    fn distrusting(&self, ignored: &BTreeSet<&str>) -> Result<Self> {
        let mut search =
            Self { is_trusting: false, ..Self::new(self.catalog, self.criteria, self.area, MOST_EXAMINED)? };
        if ignored.contains("sortby") {
            search.sieve.order.append(&mut search.sent.order);
        }
        Ok(search)
    }

    /// Up to `limit` distinct items, for as long as they have `room`.
    pub fn take(
        &self,
        limit: usize,
        from: Option<Position>,
        mut room: impl FnMut(&Item) -> bool + Clone,
    ) -> Result<Found> {
        let unspent = room.clone();
        let (pending, mut seen) = from.map(|from| (from.pending, from.seen)).unwrap_or_default();
        let (mut items, is_first, sorts) =
            (Vec::new(), seen.is_empty() && pending.is_empty(), !self.sieve.order.is_empty());
        let sort = |items: &mut Vec<Item>| {
            items.sort_by(|left, right| self.sieve.rank(left, right));
            items.truncate(limit + 1);
        };
        let mut ending = self.scan_pages(pending, self.is_trusting, |item| {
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
        if ending.must_start_over {
            return self.distrusting(&ending.ignored)?.take(
                limit,
                Some(Position { pending: Vec::new(), seen }),
                unspent,
            );
        } else if sorts && ending.ran_out_of_patience {
            let cause =
                format!("The catalog cannot sort this search, and it has more than {MOST_EXAMINED} items to sort here");
            bail!("limit_exceeded", "{cause}. Narrow it by area or datetime, or leave out sortby.");
        } else if sorts {
            sort(&mut items);
            let kept = items.iter().take(limit).take_while(|item| room(item)).count();
            ending.pending = (!items.split_off(kept).is_empty()).then(Vec::new);
        } else if ending.ran_out_of_patience {
            let cause = format!(
                "The catalog cannot apply all the conditions, and only its first {MOST_EXAMINED} items were tested here"
            );
            warning!("search_incomplete", "{cause}. Narrow the search by area or datetime, or go on with the cursor.");
        }
        if is_first {
            self.require_collections(&items, ending.pending.is_none())?;
        }
        seen.extend(items.iter().map(Item::key));
        let matched = if ending.pending.is_none() && ending.shortfall.is_none() {
            Some(seen.len() as u64)
        } else {
            ending.matched
        };
        let mut done_locally = self.sieve.parts();
        done_locally.extend(ending.ignored.difference(&done_locally.iter().copied().collect()));
        let rest = ending.pending.map(|pending| Position { pending, seen });
        Ok(Found { items, rest, matched, done_locally, shortfall: ending.shortfall })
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
    pub fn scan(&self, visit: impl FnMut(Item) -> Appetite) -> Result<Ending> {
        self.scan_pages(Vec::new(), false, visit)
    }

    fn scan_pages(
        &self,
        pending: Vec<Request>,
        may_start_over: bool,
        mut visit: impl FnMut(Item) -> Appetite,
    ) -> Result<Ending> {
        let is_from_start = pending.is_empty();
        let mut pages = Pages::new(if pending.is_empty() { self.requests.clone() } else { pending }, "features");
        let mut walk = (!self.catalog.is_api())
            .then(|| Walk::new(self.catalog, |holder| holder.is_none() || self.sieve.takes_collection(holder)));
        let conditions = self
            .sieve
            .conditions
            .iter()
            .chain(&self.sent.conditions)
            .flat_map(|condition| cql::all_of(condition, "property"));
        let mut unmet: BTreeSet<&str> =
            conditions.chain(self.sieve.order.iter().map(|(name, _)| name.as_str())).collect();
        let (mut ending, mut met, mut example, mut is_full) = (Ending::default(), HashSet::new(), None, false);
        let (mut total, mut listed, is_one_request) = (None, 0, self.requests.len() == 1);
        'pages: loop {
            let (items, page) = match (&mut walk, pages.read()?) {
                (_, Some(mut page)) => (items_in(&mut page, None, true), Some(page)),
                (Some(walk), _) if !walk.is_done() => {
                    let documents = walk.next_batch()?.unwrap_or_default();
                    let partial = documents.iter().find(|(document, _)| document.is_one_page());
                    ending.shortfall = ending.shortfall.or(partial.map(|(document, _)| {
                        format!("{} says that it is one page of more", shown(&document.location))
                    }));
                    let documents = documents.into_iter();
                    (
                        documents.flat_map(|(mut document, holder)| items_in(&mut document, holder, false)).collect(),
                        None,
                    )
                }
                _ => break,
            };
            total = page.iter().find_map(Document::number_matched).or(total);
            listed += items.len() as u64;
            // The items of a collection's own list need not name it.
            let failure = |item: &Item| {
                Ok(self.sent.failure(item)?.filter(|part| *part != "collections" || item.collection().is_some()))
            };
            let failures = items.iter().map(failure).collect::<Result<Vec<_>>>()?;
            ending.ignored.extend(failures.iter().flatten());
            ending.ignored.extend((!self.sent.is_in_order(&items)).then_some("sortby"));
            ending.matched =
                total.filter(|_| is_one_request && self.sieve.parts().is_empty() && ending.ignored.is_empty());
            if may_start_over
                && (ending.ignored.contains("sortby")
                    || (is_from_start && ending.ignored.contains("conditions") && listed < total.unwrap_or(u64::MAX)))
            {
                return Ok(Ending { must_start_over: true, ..ending });
            }
            for (item, failure) in items.into_iter().zip(failures).filter(|(item, _)| met.insert(item.key())) {
                unmet.retain(|name| item.property(name).is_null());
                example.get_or_insert_with(|| {
                    some_of(item.0.json["properties"].as_object().into_iter().flat_map(|all| all.keys()))
                });
                match (failure.is_none() && self.sieve.failure(&item)?.is_none()).then(|| visit(item)) {
                    Some(Appetite::Refused) => {
                        ending.pending = Some(pages.pending.into());
                        break 'pages;
                    }
                    Some(Appetite::Full) => is_full = true,
                    Some(Appetite::More) | None => {}
                }
            }
            page.iter().try_for_each(|page| pages.advance(page))?;
            ending.shortfall = ending.shortfall.or(pages.looped.clone());
            if !pages.pending.is_empty() && (is_full || met.len() >= MOST_EXAMINED) {
                (ending.pending, ending.ran_out_of_patience) = (Some(pages.pending.into()), !is_full);
                break;
            }
        }
        if let Some(example) = example.filter(|_| !unmet.is_empty()) {
            warning!("unknown_property", "No item that was tested has {}. The first has: {example}.", some_of(unmet));
        }
        if let Some(total) =
            total.filter(|total| is_from_start && is_one_request && ending.pending.is_none() && *total > listed)
        {
            ending
                .shortfall
                .get_or_insert(format!("The catalog counts {total} items, but gave {listed} and no link to more"));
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
