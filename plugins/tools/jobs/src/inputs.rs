//! A batch's items, from a glob, a list or a STAC search.

use std::collections::HashSet;

use geowarrant_kit::prelude::*;
use geowarrant_kit::{catalog, natural_key, tools};
use glob::{MatchOptions, Pattern};

/// Of a search that names no `limit`.
const MOST_FOUND: u64 = 10_000;
/// About what fits in one reply.
const PAGE: u64 = 60;

#[message]
pub struct Item {
    pub uri: String,
    pub name: String,
    pub stem: String,
}

pub fn items(inputs: &Value) -> Result<Vec<Item>> {
    let malformed = || {
        Error::invalid_argument("inputs is a glob, a list of paths or URLs, or stac_search's arguments as an object.")
    };
    let items: Vec<Item> = match inputs {
        Value::String(text) => match serde_json::from_str::<Value>(text) {
            Ok(given @ (Value::Array(_) | Value::Object(_))) => return items(&given),
            _ if text.contains("://") => vec![Item::at(text)],
            _ => matching(text)?.iter().map(|name| Item::at(name)).collect(),
        },
        Value::Array(uris) => {
            uris.iter().map(|uri| uri.as_str().map(Item::at).ok_or_else(malformed)).collect::<Result<_>>()?
        }
        Value::Object(_) => found(inputs)?,
        _ => return Err(malformed()),
    };
    match items.is_empty() {
        true => Err(Error::new("no_items", "inputs gives no item. Check it with workspace_list or stac_search.")),
        false => Ok(items),
    }
}

impl Item {
    fn at(uri: &str) -> Self {
        let path = if uri.contains("://") { uri.split(['?', '#']).next().unwrap_or(uri) } else { uri };
        let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        Self { uri: uri.to_owned(), name: name.to_owned(), stem: stem.to_owned() }
    }
}

/// As in a shell, but in any letter case, with 2 before 10, and a dataset's sidecars are not items of their own.
fn matching(glob: &str) -> Result<Vec<String>> {
    let (files, glob) = (catalog::files(false)?, glob.trim_start_matches("./"));
    if files.iter().any(|name| name == glob) {
        return Ok(vec![glob.to_owned()]);
    }
    let unreadable = |cause| err_argument!("inputs cannot be read as a glob: {cause}. Use *, **, ? and [abc].");
    let (pattern, options) = (
        Pattern::new(glob).map_err(unreadable)?,
        MatchOptions { case_sensitive: false, require_literal_separator: true, ..MatchOptions::new() },
    );
    let mut names = Vec::from_iter(files.into_iter().filter(|name| pattern.matches_with(name, options)));
    let extension = |name: &String| name.rsplit('.').next().map(str::to_lowercase);
    if names.is_empty() {
        let remedy = "Start it at the workspace, as in tiles/*.tif; ** also looks in the folders below";
        bail!("no_items", "No file matches {:?}. {remedy}.", report::clip(glob, 200));
    } else if names.iter().any(|name| extension(name) != extension(&names[0])) {
        let sidecars =
            HashSet::<String>::from_iter(names.iter().flat_map(|name| catalog::parts(name).into_iter().skip(1)));
        names.retain(|name| !sidecars.contains(name));
    }
    names.sort_by_cached_key(|name| natural_key(name));
    Ok(names)
}

/// Each is named by its id. Its `uri` is that of the search's `asset`, or else its own.
fn found(search: &Value) -> Result<Vec<Item>> {
    let (limit, mut items) = (search["limit"].as_u64(), Vec::new());
    let asset = search["asset"].as_str().unwrap_or("self");
    let mut arguments = search.clone();
    loop {
        arguments["asset"] = asset.into();
        arguments["limit"] = PAGE.min(limit.unwrap_or(u64::MAX) - items.len() as u64).into();
        let answer = tools::call("stac_search", &arguments.to_string(), None).map_err(|failure| {
            let failure: Value = from_json(&failure).unwrap_or_default();
            Error::new(text(&failure["code"]), format!("The search in inputs failed. {}", text(&failure["message"])))
        })?;
        let page: Value = from_json(&answer.content)?;
        for warning in list(&page["warnings"]).iter().filter(|warning| warning["code"] != "truncated") {
            call::warn(text(&warning["code"]), text(&warning["message"]));
        }
        for row in list(&page["items"]) {
            // An id may hold anything, and here it becomes part of a path.
            let id = text(&row["id"]).replace(['/', '\\'], "_");
            let stem = if id.starts_with('.') { id.replace('.', "_") } else { id };
            items.push(Item { uri: text(&row["href"]).to_owned(), name: text(&row["id"]).to_owned(), stem });
        }
        if page["cursor"].is_null() || limit.is_some_and(|limit| items.len() as u64 >= limit) {
            return Ok(items);
        } else if limit.is_none() && items.len() as u64 > MOST_FOUND {
            bail!("limit_exceeded", "The search finds more than {MOST_FOUND} items. Narrow it, or give it a limit.");
        }
        arguments = json!({"cursor": page["cursor"]});
    }
}
