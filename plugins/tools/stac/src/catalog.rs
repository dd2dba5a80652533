//! A catalog: an API, a tree of static files, or one file of items.

use std::collections::{HashSet, VecDeque};

use geowarrant_kit::prelude::*;

use crate::fetch::{Document, Request, read_all};
use crate::item::Item;
use crate::location::{below, is_url, shown};
use crate::pages::Pages;
use crate::some_of;

pub const PRESETS: [&str; 2] = ["earth-search", "planetary-computer"];
const DAY: u64 = 86_400;
const MOST_DOCUMENTS: usize = 20_000;
const MOST_COLLECTIONS: usize = 5000;
const AT_ONCE: usize = 32;

pub struct Catalog {
    /// As it was asked for, before any redirect.
    pub location: String,
    pub root: Document,
    pub conformance: Vec<String>,
    /// Where it was named by the URL of one of an API's collections.
    pub only_collection: Option<String>,
}

/// The operator's names and their places.
pub fn configured() -> Result<Vec<(String, String)>> {
    Ok(serde_json::from_value(from_json::<Value>(&http::openings())?["catalogs"].take())?)
}

/// The URL or path that `catalog_url` stands for.
pub fn locate(given: Option<&str>) -> Result<String> {
    let (known, given) = (configured()?, given.map(str::trim));
    let found = known.iter().find(|(name, _)| given.is_none_or(|given| given.eq_ignore_ascii_case(name)));
    match (found, given) {
        (Some((_, place)), _) => Ok(place.clone()),
        (None, Some(preset)) if PRESETS.contains(&preset) => Err(err!(
            "host_not_allowed",
            "{preset} is not open here. The operator can open it with --catalog {preset}."
        )),
        (None, Some(place)) => Ok(place.to_owned()),
        (None, None) => Err(Error::invalid_argument(
            "There is no default catalog. Pass catalog_url as a URL or a catalog.json in the workspace, or have the operator name one with --catalog.",
        )),
    }
}

impl Catalog {
    pub fn open(given: Option<&str>) -> Result<Self> {
        let catalog = Self::at(locate(given)?)?;
        let is_served =
            catalog.root.is_collection() && is_url(&catalog.location) && catalog.root.link("items").is_some();
        // Its items are searched through the API, and not page by page.
        let api =
            catalog.root.link("root").filter(|_| is_served).and_then(|root| Self::at(root).ok()).filter(Self::is_api);
        let only_collection = Some(catalog.root.id().to_owned());
        Ok(api.map_or(catalog, |api| Self { only_collection, ..api }))
    }

    fn at(mut location: String) -> Result<Self> {
        let root = match Request::get(&location).read() {
            Err(error) if error.code == "is_folder" => {
                location = format!("{}/catalog.json", location.trim_end_matches('/'));
                Request::get(&location).read()?
            }
            Err(error) if error.code == "not_found" && !location.contains(['/', '.']) => {
                let names = Some(some_of(configured()?.iter().map(|(name, _)| name))).filter(|names| !names.is_empty());
                let remedy = format!(
                    "Give a URL, a path{}",
                    names.map(|names| format!(", or one of: {names}")).unwrap_or_default()
                );
                bail!("not_found", "There is no catalog {:?}. {remedy}.", clip(&location, 100));
            }
            root => root?,
        };
        let is_item = |json: &Value| json["type"] == "Feature" && json["assets"].is_object();
        let holds_items = root.json["features"].as_array().is_some_and(|items| items.first().is_none_or(is_item));
        if !(holds_items || is_item(&root.json) || root.json["links"].is_array() && root.json["features"].is_null()) {
            let remedy = "Give a STAC API's root, a catalog.json or an ItemCollection";
            bail!("not_stac", "{} has neither STAC links nor items with assets. {remedy}.", shown(&location));
        }
        let mut classes = root.json["conformsTo"].clone();
        if let Some(url) = root.link("conformance").filter(|_| classes.is_null()) {
            classes = Request::get(&url).read()?.json["conformsTo"].take();
        }
        // A saved copy of an API's root cannot answer requests.
        let conformance =
            list(&classes).iter().filter(|_| is_url(&location)).map(|class| text(class).to_owned()).collect();
        Ok(Self { location, root, conformance, only_collection: None })
    }

    /// By the end of a class's URI, since servers mix versions.
    pub fn declares(&self, ending: &str) -> bool {
        self.conformance.iter().any(|class| class.trim_end_matches('/').ends_with(ending))
    }

    pub fn is_api(&self) -> bool {
        is_url(&self.location)
            && (self.root.link("search").is_some()
                || ["/item-search", "/ogcapi-features"].iter().any(|class| self.declares(class)))
    }

    /// Under `/collections`.
    pub fn endpoint(&self, segments: &[&str]) -> String {
        below(&self.root.link("data").unwrap_or_else(|| below(&self.location, &["collections"])), segments)
    }

    fn cache_key(&self) -> String {
        format!("collections {}", self.location)
    }

    /// What a listing shows of each. A remote catalog's are kept for a day.
    pub fn collections(&self, refresh: bool) -> Result<Vec<Value>> {
        let cached = state::get(&self.cache_key(), DAY).filter(|_| is_url(&self.location) && !refresh);
        if let Some(all) = cached.and_then(|text| from_json(&text).ok()) {
            return Ok(all);
        }
        let mut all = Vec::new();
        if self.is_api() {
            let mut pages = Pages::new(vec![Request::get(&self.endpoint(&[]))], "collections");
            while let Some(page) = pages.read()? {
                all.extend(list(&page.json["collections"]).iter().map(brief));
                if all.len() > MOST_COLLECTIONS {
                    warning!(
                        "truncated",
                        "Only the first {} collections were read. Name one to describe it.",
                        all.len()
                    );
                    return Ok(all);
                }
                pages.advance(&page)?;
            }
            if let Some(cause) = pages.looped {
                warning!("search_incomplete", "{cause}, so there may be more collections. Name one to describe it.");
            }
        } else {
            let mut walk = Walk::new(self, |_| false);
            while let Some(documents) = walk.next_batch()? {
                all.extend(
                    documents
                        .iter()
                        .filter(|(document, _)| document.is_collection())
                        .map(|(document, _)| brief(&document.json)),
                );
            }
        }
        let mut seen = HashSet::new();
        all.retain(|collection| seen.insert(collection["id"].to_string()));
        if is_url(&self.location) {
            // A listing is right without its cache.
            let _ = state::put(&self.cache_key(), &json!(all).to_string());
        }
        Ok(all)
    }

    pub fn forget_collections(&self) -> Result<()> {
        state::put(&self.cache_key(), "")
    }

    pub fn collection(&self, id: &str) -> Result<Document> {
        if self.is_api() {
            match Request::get(&self.endpoint(&[id])).read() {
                Err(error) if error.code == "not_found" => {}
                found => return found,
            }
        } else {
            let mut walk = Walk::new(self, |_| false);
            while let Some(documents) = walk.next_batch()? {
                if let Some((found, _)) =
                    documents.into_iter().find(|(document, _)| document.is_collection() && document.id() == id)
                {
                    return Ok(found);
                }
            }
        }
        let ranked = crate::ranking::ranked(self.collections(false).unwrap_or_default(), id, true);
        let nearest = some_of(ranked.iter().take(5).map(|collection| text(&collection["id"])));
        let remedy =
            if nearest.is_empty() { "It lists none".to_owned() } else { format!("The nearest are: {nearest}") };
        Err(err!("not_found", "{} has no collection {:?}. {remedy}.", shown(&self.location), clip(id, 100)))
    }

    pub fn item(&self, collection: Option<&str>, id: &str) -> Result<Item> {
        if let Some(collection) = collection.filter(|_| self.is_api()) {
            let document = Request::get(&self.endpoint(&[collection, "items", id])).read()?;
            return Ok(Item(document));
        }
        self.first_items(collection, Some(id), 1)?.pop().ok_or_else(|| {
            err!(
                "not_found",
                "{} has no item {:?}. Find its id with stac_search.",
                shown(&self.location),
                clip(id, 100)
            )
        })
    }
}

fn brief(collection: &Value) -> Value {
    json!({
        "id": collection["id"],
        "title": collection["title"],
        "description": clip(text(&collection["description"]), 1000),
        "keywords": collection["keywords"],
        "license": collection["license"],
        "bbox": collection["extent"]["spatial"]["bbox"][0],
        "interval": collection["extent"]["temporal"]["interval"][0],
    })
}

/// The id of the collection that a document lies in.
type Holder = Option<String>;
type HolderTest<'a> = Box<dyn Fn(Option<&str>) -> bool + 'a>;

/// A static catalog's documents, level by level and each once. Extents are not trusted to rule any out.
pub struct Walk<'a> {
    root: Option<Document>,
    pending: VecDeque<(String, Holder)>,
    seen: HashSet<String>,
    stays_local: bool,
    wants_items_of: HolderTest<'a>,
}

impl<'a> Walk<'a> {
    pub fn new(catalog: &Catalog, wants_items_of: impl Fn(Option<&str>) -> bool + 'a) -> Self {
        let seen = HashSet::from([catalog.location.clone()]);
        Self {
            root: Some(catalog.root.clone()),
            pending: VecDeque::new(),
            seen,
            stays_local: false,
            wants_items_of: Box::new(wants_items_of),
        }
    }

    pub fn staying_local(self) -> Self {
        Self { stays_local: true, ..self }
    }

    pub fn is_done(&self) -> bool {
        self.root.is_none() && self.pending.is_empty()
    }

    pub fn next_batch(&mut self) -> Result<Option<Vec<(Document, Holder)>>> {
        if self.is_done() {
            return Ok(None);
        } else if self.seen.len() - self.pending.len() > MOST_DOCUMENTS {
            bail!(
                "limit_exceeded",
                "The catalog has more than {MOST_DOCUMENTS} files to read. Give one of its children as catalog_url."
            );
        }
        let (locations, holders): (Vec<_>, Vec<_>) = self.pending.drain(..AT_ONCE.min(self.pending.len())).unzip();
        let mut documents = Vec::from_iter(self.root.take().map(|root| (root, None)));
        for (document, holder) in
            read_all(&Vec::from_iter(locations.iter().map(|location| Request::get(location))))?.into_iter().zip(holders)
        {
            match document {
                Ok(document) => documents.push((document, holder)),
                Err(error) if ["not_found", "not_stac"].contains(&error.code.as_str()) => {
                    warning!("broken_link", "A part of the catalog is left out: {}", error.message);
                }
                Err(error) => return Err(error),
            }
        }
        for (document, holder) in &mut documents {
            *holder = document.is_collection().then(|| document.id().to_owned()).or(holder.take());
            let items = document.links("item").filter(|_| (self.wants_items_of)(holder.as_deref()));
            // A collection of an API lists its items in pages, and so does a page.
            let paged = ["items", "next"]
                .into_iter()
                .filter(|_| is_url(&document.location) && (self.wants_items_of)(holder.as_deref()));
            let pages = paged
                .filter(|_| document.links("item").next().is_none())
                .filter_map(|relation| document.link(relation));
            let targets = document.links("child").chain(items).filter_map(|link| document.target(link)).chain(pages);
            self.pending.extend(
                targets
                    .filter(|target| !(self.stays_local && is_url(target)) && self.seen.insert(target.clone()))
                    .map(|target| (target, holder.clone())),
            );
        }
        call::progress(0.0).map(|()| Some(documents))
    }
}
