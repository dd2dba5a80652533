//! Reading JSON documents from the network or the workspace.

use std::collections::BTreeMap;

use geowarrant_kit::Setting;
use geowarrant_kit::prelude::*;

use crate::location::{self, is_url, shown};

#[message]
#[derive(Clone, PartialEq)]
pub struct Request {
    pub method: String,
    /// Or, for a GET, a path in the workspace.
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub body: Option<Value>,
}

/// A JSON object, and where it came from.
#[derive(Clone)]
pub struct Document {
    pub json: Value,
    pub location: String,
}

impl Request {
    pub fn get(url: &str) -> Self {
        Self::new("GET", url, None)
    }

    pub fn new(method: &str, url: &str, body: Option<Value>) -> Self {
        Self { method: method.to_owned(), url: url.to_owned(), headers: BTreeMap::new(), body }
    }

    pub fn read(&self) -> Result<Document> {
        read_all(std::slice::from_ref(self))?.swap_remove(0)
    }

    /// For a write, whose answer may be empty.
    pub fn send(&self) -> Result<()> {
        self.check(http::send(&[self.to_http()])?.swap_remove(0)?).map(drop)
    }

    fn to_http(&self) -> http::Request {
        let usual =
            [("accept", "application/geo+json, application/json, */*;q=0.1"), ("content-type", "application/json")];
        let usual = usual.into_iter().take(1 + usize::from(self.body.is_some()));
        let usual = usual.filter(|(name, _)| self.headers.keys().all(|own| !own.eq_ignore_ascii_case(name)));
        let all = usual.chain(self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        let headers = all.map(|(name, value)| Setting { name: name.to_owned(), value: value.to_owned() }).collect();
        http::Request {
            method: self.method.clone(),
            url: self.url.clone(),
            headers,
            body: self.body.as_ref().map(Value::to_string),
        }
    }

    fn check(&self, response: http::Response) -> Result<http::Response> {
        let (code, remedy) = match response.status {
            200..=299 => return Ok(response),
            404 | 410 => ("not_found", "Check the URL and the ids"),
            401 | 403 => ("remote_denied", "The operator must add credentials for it under [[network.host]]"),
            409 => ("output_exists", "Update it, or choose another id"),
            400 | 422 => ("remote_refused", "Correct what it names"),
            _ => ("remote_failed", "Check that it is a STAC catalog"),
        };
        let said = String::from_utf8_lossy(&response.body).split_whitespace().collect::<Vec<_>>().join(" ");
        let said = if said.starts_with('<') || said.is_empty() {
            String::new()
        } else {
            format!(", saying {:?}", clip(&said, 400))
        };
        Err(Error::new(code, format!("{} answered HTTP {}{said}. {remedy}.", shown(&self.url), response.status)))
    }
}

/// The remote ones side by side.
pub fn read_all(requests: &[Request]) -> Result<Vec<Result<Document>>> {
    let remote = Vec::from_iter(requests.iter().filter(|request| is_url(&request.url)).map(Request::to_http));
    let mut responses = if remote.is_empty() { Vec::new() } else { http::send(&remote)? }.into_iter();
    let read = |request: &Request| match is_url(&request.url).then(|| responses.next()).flatten() {
        Some(response) => {
            let response = request.check(response?)?;
            parse(&String::from_utf8_lossy(&response.body), response.url)
        }
        None => parse(&documents::read(&request.url)?, request.url.clone()),
    };
    Ok(requests.iter().map(read).collect())
}

fn parse(content: &str, location: String) -> Result<Document> {
    let content = content.trim_start_matches('\u{feff}').trim_start();
    let cause = match serde_json::from_str::<Value>(content) {
        Ok(json) if json.is_object() => return Ok(Document { json, location }),
        Ok(Value::Array(items)) if !items.is_empty() && items.iter().all(|item| item["type"] == "Feature") => {
            return Ok(Document { json: json!({"type": "FeatureCollection", "features": items}), location });
        }
        Ok(_) => "is not a JSON object".to_owned(),
        Err(_) if content.starts_with('<') => "is a web page or XML, not JSON".to_owned(),
        Err(fault) => {
            let lines = serde_json::Deserializer::from_str(content).into_iter::<Value>().collect::<Result<Vec<_>, _>>();
            match lines.ok().filter(|items| !items.is_empty() && items.iter().all(|item| item["type"] == "Feature")) {
                Some(items) => {
                    return Ok(Document { json: json!({"type": "FeatureCollection", "features": items}), location });
                }
                None => format!("is not whole JSON ({fault})"),
            }
        }
    };
    Err(err!("not_stac", "{location} {cause}. Give a STAC API's root, a catalog.json or an ItemCollection."))
}

impl Document {
    pub fn links<'a>(&'a self, relation: &'a str) -> impl Iterator<Item = &'a Value> {
        list(&self.json["links"]).iter().filter(move |link| link["rel"] == relation)
    }

    pub fn target(&self, link: &Value) -> Option<String> {
        location::resolve(&self.location, text(&link["href"]))
    }

    /// The first such link that is not for a browser.
    pub fn link(&self, relation: &str) -> Option<String> {
        self.links(relation).filter(|link| link["type"] != "text/html").find_map(|link| self.target(link))
    }

    /// How many items there are in all, of which this may be a page.
    pub fn number_matched(&self) -> Option<u64> {
        self.json["numberMatched"].as_u64().or(self.json["context"]["matched"].as_u64())
    }

    pub fn is_one_page(&self) -> bool {
        self.json["features"].as_array().is_some_and(|items| match self.number_matched() {
            Some(matched) => matched > items.len() as u64,
            None => self.links("next").next().is_some() || self.json["exceededTransferLimit"] == true,
        })
    }

    pub fn id(&self) -> &str {
        text(&self.json["id"])
    }

    /// Before STAC 1.0, only its extent told.
    pub fn is_collection(&self) -> bool {
        self.json["type"] == "Collection" || (self.json["type"].is_null() && self.json["extent"].is_object())
    }
}
