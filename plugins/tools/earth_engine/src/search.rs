//! `ee_search`. The catalogs have no search of their own, so they are read whole, once a day.

use geowarrant_kit::prelude::*;
use geowarrant_kit::search::{Document, matching};

use crate::catalog::Entry;
use crate::kept_for_a_day;
use crate::service::{self, Request};

/// Of catalogs within catalogs.
const MAX_DEPTH: usize = 4;

/// Find Earth Engine datasets by keywords, in the official and the community catalog.
#[input]
pub struct EeSearch {
    /// Keywords, such as "land cover 10 m" or "landsat 8 reflectance".
    query: String,
    /// Search only this catalog.
    source: Option<Source>,
    /// The most datasets to give.
    #[arg(range = 1..=50, default = 10)]
    limit: usize,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Official,
    Community,
}

/// A dataset.
#[value]
struct Found {
    /// What ee.Image, ee.ImageCollection or ee.FeatureCollection takes.
    id: String,
    /// The dataset's title.
    title: String,
    /// image, image_collection or table.
    kind: String,
    /// The catalog that lists it.
    source: Source,
    /// Who made it.
    provider: String,
    /// The dataset's keywords.
    keywords: String,
    /// How its description begins.
    summary: String,
    /// The dataset's first and last date.
    dates: [Option<String>; 2],
    /// A newer dataset replaces it.
    is_deprecated: bool,
}

#[output]
pub struct Matches {
    /// The best first, and deprecated ones last.
    datasets: Vec<Found>,
    /// How many have any of the words.
    match_count: usize,
}

impl Tool for EeSearch {
    type Output = Matches;

    fn run(&self) -> Result<Matches> {
        if geowarrant_kit::search::words(&self.query).is_empty() {
            bail_argument!("query needs a word to search for.");
        }
        let mut all = Vec::new();
        for source in [Source::Official, Source::Community]
            .into_iter()
            .filter(|source| self.source.is_none_or(|own| own == *source))
        {
            match index(source) {
                Err(error) if source == Source::Community && self.source.is_none() => {
                    warning!("catalog_left_out", "Only the official catalog was searched. {}", error.message);
                }
                found => all.extend(found?),
            }
        }
        let document = |found: &Found| {
            Document::new([&found.id, &found.title, &found.keywords, &format!("{} {}", found.provider, found.summary)])
        };
        let mut datasets = matching(all, &self.query, document);
        datasets.sort_by_key(|found| found.is_deprecated);
        let match_count = datasets.len();
        datasets.truncate(self.limit);
        report::fit(&mut datasets, &mut crate::room());
        Ok(Matches { datasets, match_count })
    }
}

fn index(source: Source) -> Result<Vec<Found>> {
    let key = format!("index/1/{}", spelled(source));
    let fresh = || Ok(json!(if source == Source::Official { official()? } else { community()? }).to_string());
    let older = |error: Error| {
        let kept = state::get(&key, u64::MAX).ok_or(error.clone())?;
        warning!(
            "catalog_outdated",
            "The list of datasets is over a day old, since it could not be read again. {}",
            error.message
        );
        Result::<_>::Ok(kept)
    };
    from_json(&kept_for_a_day(&key, fresh).or_else(older)?)
}

fn joined<'a>(items: impl IntoIterator<Item = &'a Value>) -> String {
    clip(&Vec::from_iter(items.into_iter().map(text)).join(", "), 300)
}

fn official() -> Result<Vec<Found>> {
    call::begin_step("Reading the official catalog, as is done once a day", 0.9);
    let (mut level, mut datasets) = (vec![Request::get("catalog/catalog.json")], Vec::new());
    for depth in 0..MAX_DEPTH {
        service::send_all(&std::mem::take(&mut level), |answer| {
            let document = match answer {
                // A link that leads nowhere stands for no dataset.
                Err(error) if error.code == "not_found" && depth > 0 => return Ok(()),
                answer => answer?,
            };
            if document["gee:type"].is_string() {
                let entry = Entry::read(&document);
                datasets.push(Found {
                    title: entry.title.unwrap_or_default(),
                    kind: text(&document["gee:type"]).to_owned(),
                    source: Source::Official,
                    provider: joined(
                        list(&document["providers"])
                            .iter()
                            .filter(|one| one["roles"] != json!(["host"]))
                            .map(|one| &one["name"]),
                    ),
                    keywords: joined(list(&document["keywords"])),
                    summary: clip(&entry.description.unwrap_or_default(), 200),
                    dates: entry.dates.map(|date| date.map(|date| clip(&date, 10).replace('…', ""))),
                    is_deprecated: entry.is_deprecated,
                    id: entry.id,
                });
            }
            let children = list(&document["links"]).iter().filter(|link| link["rel"] == "child");
            // The links name one of several hosts that serve the same folder.
            level.extend(children.filter_map(|link| {
                Some(Request::get(format!("catalog/{}", text(&link["href"]).split_once("/catalog/")?.1)))
            }));
            Ok(())
        })?;
    }
    listed(datasets)
}

fn community() -> Result<Vec<Found>> {
    let found = |entry: &Value| Found {
        id: text(&entry["id"]).to_owned(),
        title: clip(text(&entry["title"]), 200),
        kind: text(&entry["type"]).to_owned(),
        source: Source::Community,
        provider: joined([&entry["provider"]]),
        keywords: joined([&entry["tags"]]),
        summary: joined([&entry["thematic_group"]]),
        dates: [None, None],
        is_deprecated: false,
    };
    listed(list(&Request::get("community").send()?).iter().map(found).filter(|found| !found.id.is_empty()).collect())
}

fn listed(datasets: Vec<Found>) -> Result<Vec<Found>> {
    let empty = || {
        err!("remote_failed", "The catalog lists no datasets. The operator should check its URL under [earth_engine].")
    };
    Some(datasets).filter(|all| !all.is_empty()).ok_or_else(empty)
}
