//! A Nominatim-compatible service. The server keeps requests to it a second apart, and its usage policy asks for a cache.

use geowarrant_kit::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Candidate, Places};

const CACHE_SECONDS: u64 = 30 * 86_400;

pub fn search(service: &str, name: &str) -> Result<Places> {
    let query = utf8_percent_encode(name, NON_ALPHANUMERIC);
    let url = format!("{}/search?format=jsonv2&limit=20&q={query}", service.trim_end_matches("/search"));
    let entries = match state::get(&url.to_lowercase(), CACHE_SECONDS).and_then(|text| from_json(&text).ok()) {
        Some(entries) => entries,
        None => ask(service, &url)?,
    };
    let licence = entries.iter().find_map(|entry: &Value| entry["licence"].as_str());
    Ok(Places {
        places: entries.iter().filter_map(candidate).collect(),
        attribution: clip(licence.unwrap_or(service), 300),
    })
}

fn ask(service: &str, url: &str) -> Result<Vec<Value>> {
    let request = http::Request { method: "GET".to_owned(), url: url.to_owned(), headers: Vec::new(), body: None };
    let response = http::send(&[request])?.swap_remove(0)?;
    let entries = from_json::<Vec<Value>>(&String::from_utf8_lossy(&response.body)).ok();
    let entries = entries
        .filter(|entries| response.status == 200 && entries.iter().all(|entry| candidate(entry).is_some()))
        .ok_or_else(|| {
            let remedy = "Try again later; if it recurs, the operator must check --geocoder";
            err!("remote_failed", "{service} gave no list of places (HTTP {}). {remedy}.", response.status)
        })?;
    // The answer stands without its cache.
    let _ = state::put(&url.to_lowercase(), &json!(entries).to_string());
    Ok(entries)
}

fn candidate(entry: &Value) -> Option<Candidate> {
    let number = |value: &Value| {
        value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|number: &f64| number.is_finite())
    };
    // Nominatim's order is south, north, west, east.
    let edge = |index: usize| number(&entry["boundingbox"][index]);
    let bbox = || Some([edge(2)?, edge(0)?, edge(3)?, edge(1)?]);
    Some(Candidate {
        name: clip(entry["display_name"].as_str()?, 300),
        kind: clip(entry["addresstype"].as_str().or(entry["type"].as_str()).unwrap_or_default(), 60),
        point: [number(&entry["lon"])?, number(&entry["lat"])?],
        bbox: bbox(),
        attributes: None,
    })
}
