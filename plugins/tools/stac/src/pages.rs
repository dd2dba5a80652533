//! Following an API's `next` links, and noticing when they go round in a circle.

use std::collections::{HashSet, VecDeque};

use geowarrant_kit::prelude::*;

use crate::fetch::{Document, Request};
use crate::location::shown;

/// A page may be empty and still have a next one, but not for ever.
const MOST_EMPTY_PAGES: usize = 20;

pub struct Pages {
    /// The page at hand, then the first pages of any further searches.
    pub pending: VecDeque<Request>,
    /// The member of a page that holds its entries.
    entries: &'static str,
    asked: Vec<Request>,
    contents: HashSet<String>,
    empty_pages: usize,
    /// What to say of it, if paging went round in a circle.
    pub looped: Option<String>,
}

impl Pages {
    pub fn new(requests: Vec<Request>, entries: &'static str) -> Self {
        Self {
            pending: requests.into(),
            entries,
            asked: Vec::new(),
            contents: HashSet::new(),
            empty_pages: 0,
            looped: None,
        }
    }

    pub fn read(&self) -> Result<Option<Document>> {
        let Some(request) = self.pending.front() else { return Ok(None) };
        let page = request.read()?;
        if !page.json[self.entries].is_array() {
            bail!(
                "not_stac",
                "{} answered without a list of {}. Check that it is a STAC API.",
                shown(&request.url),
                self.entries
            );
        }
        call::progress(0.0).map(|()| Some(page))
    }

    /// Moves on from the page that was just read.
    pub fn advance(&mut self, page: &Document) -> Result<()> {
        let Some(request) = self.pending.pop_front() else { return Ok(()) };
        let next = page
            .links("next")
            .find(|link| link["type"] != "text/html")
            .map(|link| follow(link, page, &request))
            .transpose()?;
        self.asked.push(request);
        let entries = list(&page.json[self.entries]);
        self.empty_pages = if entries.is_empty() { self.empty_pages + 1 } else { 0 };
        let ids = Value::from_iter(entries.iter().map(|entry| json!([entry["collection"], entry["id"]]))).to_string();
        let repeats = (!self.contents.insert(ids) && !entries.is_empty()) || self.empty_pages > MOST_EMPTY_PAGES;
        match next {
            Some(next) if !repeats && !self.asked.contains(&next) => {
                self.pending.push_front(next);
                return Ok(());
            }
            Some(_) => {
                self.looped =
                    Some(format!("The next link of {} leads back to a page already read", shown(&page.location)));
            }
            None => {}
        }
        self.contents.clear();
        self.empty_pages = 0;
        Ok(())
    }
}

/// As in STAC API's "Pagination": with `merge`, the link's headers and body lie over those of the request.
fn follow(link: &Value, page: &Document, request: &Request) -> Result<Request> {
    let url = page.target(link).ok_or_else(|| {
        err!("remote_failed", "The next link of {} cannot be followed. Ask for fewer items.", page.location)
    })?;
    let method = if text(&link["method"]).eq_ignore_ascii_case("POST") { "POST" } else { "GET" };
    let mut next = if link["merge"] == true { request.clone() } else { Request::get("") };
    (next.method, next.url) = (method.to_owned(), url);
    for (name, value) in link["headers"].as_object().into_iter().flatten() {
        let values = if value.is_array() { list(value) } else { std::slice::from_ref(value) };
        let values = values.iter().map(plain);
        next.headers.insert(name.to_lowercase(), Vec::from_iter(values).join(", "));
    }
    let mut body = next.body.take().and_then(|body| body.as_object().cloned()).unwrap_or_default();
    body.extend(link["body"].as_object().cloned().unwrap_or_default());
    // A POST without a body would search everything.
    next.body = (method == "POST")
        .then(|| if link["body"].is_object() { body.into() } else { request.body.clone().unwrap_or(json!({})) });
    Ok(next)
}
