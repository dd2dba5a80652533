//! Ranking collections by the words of a query.

use geowarrant_kit::prelude::*;
use geowarrant_kit::search::{self, Document};

/// The best first. Those with none of the words are left out, unless `keeps_all`.
pub fn ranked(mut collections: Vec<Value>, query: &str, keeps_all: bool) -> Vec<Value> {
    let document = |collection: &Value| {
        let text = |name| if collection[name].is_null() { String::new() } else { collection[name].to_string() };
        Document::new(["id", "title", "keywords", "description"].map(text).each_ref().map(String::as_str))
    };
    let order = search::ranked(&Vec::from_iter(collections.iter().map(document)), query);
    order.into_iter().filter(|(_, matches)| keeps_all || *matches).map(|(index, _)| collections[index].take()).collect()
}
