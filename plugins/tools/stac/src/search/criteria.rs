//! What to search for, and which parts of that a server declares that it can do.

use std::cmp::Ordering;

use geowarrant_kit::prelude::*;

use super::{cql, cql_text};
use crate::Object;
use crate::catalog::Catalog;
use crate::fetch::Request;
use crate::item::{Item, compare};
use crate::location::{below, with_query};
use crate::period::{Period, instant};

const MAX_URL_BYTES: usize = 6000;

/// The arguments of a search, less its area.
#[value]
#[derive(Clone, Default)]
pub struct Criteria {
    /// A catalog's name or URL, or a catalog.json in the workspace.
    pub catalog_url: Option<String>,
    /// Collection ids.
    pub collections: Option<Vec<String>>,
    /// Take only the items with these ids.
    pub ids: Option<Vec<String>>,
    /// The date or period, as 2024-06, 2024-06-01/2024-08-31 or 2024-06-01/..
    pub datetime: Option<String>,
    /// Conditions on properties, as {"eo:cloud_cover": {"lt": 10}}.
    pub query: Option<Condition>,
    /// A condition in CQL2, as text or JSON.
    pub filter: Option<Condition>,
    /// Properties to sort by; -datetime is newest first.
    pub sortby: Option<Vec<String>>,
}

#[value]
#[derive(Clone)]
#[arg(untagged)]
pub enum Condition {
    Object(Object),
    Text(String),
    Texts(Vec<String>),
}

impl Condition {
    /// None if it says nothing.
    fn value(&self) -> Result<Option<Value>> {
        let value = match self {
            Self::Text(text) if text.trim_start().starts_with('{') => serde_json::from_str(text)?,
            other => json!(other),
        };
        Ok(Some(value).filter(|value| ![json!({}), json!([]), json!("")].contains(value)))
    }
}

/// Parts of a search, to test items by.
#[derive(Clone, Default)]
pub struct Sieve<'a> {
    pub collections: Vec<String>,
    ids: Vec<String>,
    area: Option<&'a StudyArea>,
    period: Option<Period>,
    pub conditions: Vec<Value>,
    /// Properties, and whether they descend.
    pub order: Vec<(String, bool)>,
}

/// Several in one text may be parted by commas.
pub fn names(given: &Option<Vec<String>>) -> Vec<String> {
    let all = given.iter().flatten().flat_map(|names| names.split(',')).map(str::trim);
    all.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

impl Criteria {
    /// The first requests, of which a static catalog has none, what is left to do here, and what the server was asked.
    pub fn divide<'a>(
        &self,
        catalog: &Catalog,
        area: Option<&'a StudyArea>,
        page_size: usize,
    ) -> Result<(Vec<Request>, Sieve<'a>, Sieve<'a>)> {
        let given = |condition: &Option<Condition>| condition.as_ref().map_or(Ok(None), Condition::value);
        let query = given(&self.query)?.as_ref().map(cql::normal_query).transpose()?;
        let sort_key = |key: String| {
            (key.trim_start_matches(['+', '-']).trim_start_matches("properties.").to_owned(), key.starts_with('-'))
        };
        let mut sieve = Sieve {
            collections: names(&self.collections),
            ids: names(&self.ids),
            area,
            period: self.datetime.as_deref().map(Period::parse).transpose()?,
            conditions: Vec::new(),
            order: names(&self.sortby).into_iter().map(sort_key).collect(),
        };
        if let Some(only) = &catalog.only_collection {
            if !sieve.takes_collection(Some(only)) {
                bail_argument!("catalog_url is the collection {only}. Give the API's root to search others.");
            }
            sieve.collections = vec![only.clone()];
        }
        let mut server = Server::of(catalog);
        let (mut body, mut sent) = (Object::new(), Sieve::default());
        match query {
            Some(query) if server.declares("item-search#query") && cql::only_compares(&query) => {
                sent.conditions = cql::from_query(&query);
                body.insert("query".to_owned(), query.into());
            }
            query => sieve.conditions.extend(query.iter().flat_map(cql::from_query)),
        }
        if let Some(filter) = given(&self.filter)? {
            sent.conditions.extend(server.take_filter(filter, &mut body, &mut sieve)?);
        }
        if !catalog.is_api() {
            return Ok((Vec::new(), sieve, sent));
        }
        let asked = sieve.clone();
        body.extend(sieve.period.take().map(|period| ("datetime".to_owned(), period.text().into())));
        let urls = match &server.search {
            Some(url) => {
                let lists = [("collections", &mut sieve.collections), ("ids", &mut sieve.ids)];
                body.extend(
                    lists
                        .into_iter()
                        .filter(|(_, all)| !all.is_empty())
                        .map(|(name, all)| (name.to_owned(), std::mem::take(all).into())),
                );
                vec![url.clone()]
            }
            None => {
                let all = || {
                    Ok::<_, Error>(
                        catalog
                            .collections(true)?
                            .iter()
                            .map(|collection| text(&collection["id"]).to_owned())
                            .collect(),
                    )
                };
                let chosen = if sieve.collections.is_empty() { all()? } else { std::mem::take(&mut sieve.collections) };
                chosen.iter().map(|id| catalog.endpoint(&[id, "items"])).collect()
            }
        };
        let places = server.take_area(&mut sieve);
        // The answers to several requests are not in one order.
        if server.declares("item-search#sort") && places.len() == 1 && !sieve.order.is_empty() {
            let key = |(name, descends): (String, bool)| {
                let field = if name == "id" || name == "collection" { name } else { format!("properties.{name}") };
                json!({"field": field, "direction": if descends { "desc" } else { "asc" }})
            };
            body.insert("sortby".to_owned(), sieve.order.drain(..).map(key).collect());
        }
        let sent = Sieve {
            conditions: sent.conditions,
            ids: if sieve.ids.is_empty() { asked.ids } else { Vec::new() },
            area: asked.area.filter(|_| sieve.area.is_none()),
            order: if sieve.order.is_empty() { asked.order } else { Vec::new() },
            ..asked
        };
        body.insert("limit".to_owned(), if sieve.parts().is_empty() { page_size.min(100) } else { 100 }.into());
        let request =
            |url: &String, place: &Object| server.request(url, body.clone().into_iter().chain(place.clone()).collect());
        Ok((urls.iter().flat_map(|url| places.iter().map(|place| request(url, place))).collect(), sieve, sent))
    }
}

struct Server<'a> {
    catalog: &'a Catalog,
    search: Option<String>,
    posts: bool,
}

impl<'a> Server<'a> {
    fn of(catalog: &'a Catalog) -> Self {
        let root = &catalog.root;
        let post = root
            .links("search")
            .find(|link| text(&link["method"]).eq_ignore_ascii_case("POST"))
            .and_then(|link| root.target(link));
        let get = || {
            root.link("search")
                .or_else(|| catalog.declares("/item-search").then(|| below(&catalog.location, &["search"])))
        };
        let posts = post.as_ref().is_some_and(|url| {
            url.split('?').next().is_some_and(|path| path.trim_end_matches('/').ends_with("/search"))
        });
        Self { catalog, posts, search: post.filter(|_| posts).or_else(get).filter(|_| catalog.is_api()) }
    }

    fn declares(&self, ending: &str) -> bool {
        self.search.is_some() && self.catalog.declares(ending)
    }

    fn knows(&self, op: &str) -> bool {
        let classes: &[&str] = match op.to_lowercase().as_str() {
            op if cql::is_basic(op) => return true,
            op if cql::is_known(op) => &["advanced-comparison-operators"],
            "s_intersects" => &["spatial-functions", "spatial-operators", "spatial-functions-plus"],
            op if op.starts_with("s_") => &["/spatial-functions", "/spatial-operators"],
            op if op.starts_with("t_") => &["temporal-functions", "temporal-operators"],
            op if op.starts_with("a_") => &["array-functions", "array-operators"],
            "casei" | "accenti" => &["insensitive-comparison"],
            _ => &["/functions", "/arithmetic"],
        };
        classes.iter().any(|class| self.declares(class))
    }

    /// Gives the conditions that were sent and can be tested here too.
    fn take_filter(&mut self, filter: Value, body: &mut Object, sieve: &mut Sieve) -> Result<Vec<Value>> {
        let source = filter.as_str().map(str::to_owned).or_else(|| {
            filter
                .is_array()
                .then(|| Vec::from_iter(list(&filter).iter().map(|part| format!("({})", text(part)))).join(" AND "))
        });
        let tree = source.as_deref().map_or(Ok(filter), cql_text::parse);
        let can_filter = self.declares("item-search#filter")
            && match (&tree, &source) {
                (Ok(tree), _) => cql::all_of(tree, "op").iter().all(|op| self.knows(op)),
                (Err(error), source) => {
                    error.code == "unsupported_filter"
                        && source.iter().flat_map(|text| functions_in(text)).all(|op| self.knows(&op))
                }
            };
        let testable = tree.as_ref().map_or(Vec::new(), cql::testable_parts);
        let (filter, language) = match (tree, source) {
            (Ok(tree), _) if can_filter && self.declares("/cql2-json") => (tree, "cql2-json"),
            (_, Some(source)) if can_filter && self.declares("/cql2-text") => {
                // Few servers take text in a POST.
                self.posts = false;
                (source.into(), "cql2-text")
            }
            (tree, _) => {
                let tree = tree?;
                cql::all_of(&tree, "op")
                    .into_iter()
                    .find(|op| !cql::is_known(op))
                    .map_or(Ok(()), |op| Err(cql_text::unsupported(op)))?;
                sieve.conditions.push(tree);
                return Ok(Vec::new());
            }
        };
        body.extend([("filter".to_owned(), filter), ("filter-lang".to_owned(), language.into())]);
        Ok(testable)
    }

    /// What to add to the body, for each request.
    fn take_area(&self, sieve: &mut Sieve) -> Vec<Object> {
        let one = |name: &str, value: Value| Object::from_iter([(name.to_owned(), value)]);
        let Some(area) = sieve.area.take() else { return vec![Object::new()] };
        let fits =
            |geometry: &&Value| self.search.is_some() && (self.posts || 3 * report::size_of(geometry) < MAX_URL_BYTES);
        if let Some(geometry) = area.geojson.as_ref().filter(fits) {
            return vec![one("intersects", geometry.clone())];
        }
        sieve.area = Some(area).filter(|area| !area.is_box);
        area.boxes.iter().map(|bounds| one("bbox", json!(bounds.to_array()))).collect()
    }

    fn request(&self, url: &str, body: Object) -> Request {
        if self.posts { Request::new("POST", url, Some(body.into())) } else { as_get(url, body) }
    }
}

pub fn as_get(url: &str, body: Object) -> Request {
    let plain = |value: &Value| match (value.as_str(), value["field"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (_, Some(field)) if value["direction"].is_string() => {
            format!("{}{field}", if value["direction"] == "desc" { "-" } else { "" })
        }
        _ => value.to_string(),
    };
    let spelled = |value: &Value| {
        value.as_array().map_or_else(|| plain(value), |all| Vec::from_iter(all.iter().map(plain)).join(","))
    };
    Request::get(&with_query(url, &Vec::from_iter(body.iter().map(|(name, value)| (name.clone(), spelled(value))))))
}

/// The spatial, temporal, array and text functions in CQL2 text.
fn functions_in(text: &str) -> Vec<String> {
    let unquoted = text.split('\'').step_by(2).collect::<Vec<_>>().join(" ").to_lowercase();
    let names = unquoted
        .split('(')
        .filter_map(|before| before.trim_end().rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
    names
        .filter(|name| ["s_", "t_", "a_", "casei", "accenti"].iter().any(|start| name.starts_with(start)))
        .map(str::to_owned)
        .collect()
}

impl Sieve<'_> {
    pub fn parts(&self) -> Vec<&'static str> {
        let parts = [
            ("collections", !self.collections.is_empty()),
            ("ids", !self.ids.is_empty()),
            ("area", self.area.is_some()),
            ("datetime", self.period.is_some()),
            ("conditions", !self.conditions.is_empty()),
            ("sortby", !self.order.is_empty()),
        ];
        parts.into_iter().filter(|(_, is_here)| *is_here).map(|(part, _)| part).collect()
    }

    pub fn takes_collection(&self, id: Option<&str>) -> bool {
        // CMR takes HLSL30.v2.0 for HLSL30_2.0.
        let is_it = |wanted: &String| id == Some(wanted) || id == Some(&wanted.replace(".v", "_"));
        self.collections.is_empty() || self.collections.iter().any(is_it)
    }

    /// The first part that the item fails.
    pub fn failure(&self, item: &Item) -> Result<Option<&'static str>> {
        if !self.takes_collection(item.collection()) {
            return Ok(Some("collections"));
        } else if !self.ids.is_empty() && self.ids.iter().all(|id| id != item.id()) {
            return Ok(Some("ids"));
        } else if self.period.is_some_and(|period| !item.period().is_some_and(|own| period.meets(own))) {
            return Ok(Some("datetime"));
        }
        for condition in &self.conditions {
            if cql::holds(condition, item)? != Some(true) {
                return Ok(Some("conditions"));
            }
        }
        Ok((!self.area.map_or(Ok(true), |area| item.meets(area))?).then_some("area"))
    }

    /// By the first key, and only among numbers or times: servers place texts and missing values as they like.
    pub fn is_in_order(&self, items: &[Item]) -> bool {
        let Some((name, descends)) = self.order.first() else { return true };
        let keys = items.iter().map(|item| item.property(name));
        let keys = keys.filter(|key| key.is_number() || instant(text(key)).is_some());
        keys.is_sorted_by(|a, b| compare(a, b).is_none_or(|order| order.is_eq() || order.is_gt() == *descends))
    }

    /// Items without the property come last.
    pub fn rank(&self, left: &Item, right: &Item) -> Ordering {
        let kind =
            |value: &Value| [value.is_number(), value.is_string(), value.is_boolean(), true].iter().position(|is| *is);
        let by = |(name, descends): &(String, bool)| {
            let (left, right) = (left.property(name), right.property(name));
            compare(left, right)
                .map_or_else(|| kind(left).cmp(&kind(right)), |order| if *descends { order.reverse() } else { order })
        };
        self.order.iter().map(by).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}
