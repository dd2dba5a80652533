//! A collection of OGC API Features: part 1 for its pages and the box, and part 3 for conditions.

use geowarrant_protocol::{Result, list};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::comparisons::Comparison;
use super::{Client, Download, Filter, Pager};

/// No field can be tested under one of these names.
const RESERVED: &[&str] =
    &["bbox", "crs", "datetime", "f", "filter", "lang", "limit", "offset", "properties", "q", "sortby"];

pub struct Collection<'a> {
    client: &'a Client<'a>,
    path: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    features: Vec<Box<RawValue>>,
    number_matched: Option<Value>,
    links: Option<Value>,
}

#[derive(Deserialize)]
struct Identified {
    id: Option<IgnoredAny>,
}

impl<'a> Collection<'a> {
    pub fn open(client: &'a Client<'a>) -> Self {
        Self { client, path: client.service.url.path().trim_end_matches('/').trim_end_matches("/items").to_owned() }
    }

    /// Null where the server does not offer it.
    fn document(&self, path: &str) -> Value {
        self.client
            .json(&self.client.url(path, &[("f", String::new()), ("limit", String::new()), ("bbox", String::new())]))
            .unwrap_or_default()
    }

    fn tests(&self, comparisons: &[Comparison]) -> Vec<(String, String)> {
        if comparisons.is_empty() {
            return Vec::new();
        }
        let queryables = self.document(&format!("{}/queryables", self.path));
        let kind = |(name, schema): (&String, &Value)| match schema["type"].as_str()? {
            "string" if schema["format"].is_null() => Some((name.clone(), false)),
            "number" | "integer" => Some((name.clone(), true)),
            _ => None,
        };
        let fields = Vec::from_iter(queryables["properties"].as_object().into_iter().flatten().filter_map(kind));
        let is_free = |name: &str| self.client.service.parameter(name).is_none();
        let known = Vec::from_iter(comparisons.iter().filter_map(|test| test.among(&fields)));
        // Servers compare these as texts, so 5 would miss 5.0.
        let equal = known
            .iter()
            .filter(|test| !test.is_number && !RESERVED.contains(&&*test.field.to_lowercase()) && is_free(&test.field));
        let mut tests = Vec::from_iter(equal.map(|test| (test.field.clone(), test.value.clone())));
        let conformance = self
            .document(&format!("{}/conformance", self.path.rsplit_once("/collections/").map_or("", |(root, _)| root)));
        let has_cql = list(&conformance["conformsTo"])
            .iter()
            .any(|class| class.as_str().is_some_and(|class| class.ends_with("/cql2-text")));
        let filter = Vec::from_iter(known.iter().filter(|test| test.is_number).map(Comparison::as_sql)).join(" AND ");
        tests.extend((has_cql && !filter.is_empty() && is_free("filter")).then(|| ("filter".to_owned(), filter)));
        tests
    }
}

impl Pager for Collection<'_> {
    fn crs(&self) -> Option<String> {
        Some("EPSG:4326".to_owned())
    }

    fn download(&self, filter: &Filter, download: &mut Download) -> Result<[String; 2]> {
        let (tests, own) = (self.tests(&filter.comparisons), |name| self.client.service.parameter(name));
        // Another CRS would come without a word of it in the file, and another format would not be read.
        let mut parameters =
            vec![("crs", String::new()), ("f", own("f").filter(|format| format.contains("json")).unwrap_or_default())];
        parameters.extend(tests.iter().map(|(name, value)| (name.as_str(), value.clone())));
        let bounds = filter.bounds.filter(|_| own("bbox").is_none());
        parameters.extend(bounds.map(|[west, south, east, north]| ("bbox", format!("{west},{south},{east},{north}"))));
        let items = |limit: String| {
            self.client.url(&format!("{}/items", self.path), &[&parameters[..], &[("limit", limit)]].concat())
        };
        let mut url = items(download.page_size().to_string());
        // Some refuse a limit above their own, and do not cut it as the standard asks.
        let mut page: Page = self.client.json(&url).or_else(|error| {
            if error.code == "remote_failed" { self.client.json(&items(String::new())) } else { Err(error) }
        })?;
        loop {
            download.expect(page.number_matched.as_ref().and_then(Value::as_u64))?;
            let has_id = |feature: &RawValue| {
                serde_json::from_str::<Identified>(feature.get()).is_ok_and(|own| own.id.is_some())
            };
            let goes_on = download.add(page.features.iter().map(|feature| (feature.get(), has_id(feature))), ",")?;
            let links = page.links.unwrap_or_default();
            let is_next =
                |link: &&Value| link["rel"] == "next" && link["type"].as_str().is_none_or(|kind| kind.contains("json"));
            let Some(next) = list(&links).iter().find(is_next).filter(|_| goes_on) else { break };
            url = next["href"]
                .as_str()
                .and_then(|href| url.join(href).ok())
                .ok_or_else(|| self.client.fault("links to a next page that has no URL"))?;
            page = self.client.json(&url)?;
        }
        Ok([r#"{"type":"FeatureCollection","features":["#.to_owned(), "]}".to_owned()])
    }
}
