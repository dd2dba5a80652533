//! Hosts that anybody can have a share of, as of Azure's storage. Only what a catalog has itself listed there may be read.

use geowarrant_protocol::list;
use geowarrant_protocol::sync::BoundedCache;
use serde_json::Value;
use url::Url;

use super::rules::Pattern;

const MOST_REMEMBERED: usize = 400_000;

pub struct Listed(BoundedCache<String, ()>);

impl Listed {
    pub fn new() -> Self {
        Self(BoundedCache::new(MOST_REMEMBERED))
    }

    /// From a catalog's reply. Its links and complaints may repeat what the caller sent, so only assets count.
    pub fn note(&self, reply: &[u8], hosts: &[Pattern]) {
        let whole: Value = serde_json::from_slice(reply).unwrap_or_default();
        let documents = [&whole].into_iter().chain(list(&whole["features"])).chain(list(&whole["collections"]));
        let members =
            |value: &'_ Value| value.as_object().map(|all| Vec::from_iter(all.values().cloned())).unwrap_or_default();
        for asset in documents.flat_map(|document| members(&document["assets"])) {
            let places = members(&asset["alternate"]).into_iter().chain([asset]);
            let urls = places.filter_map(|place| Url::parse(place["href"].as_str()?).ok());
            urls.filter(|url| hosts.iter().any(|host| host.matches(url)))
                .for_each(|url| self.0.insert(stem(&url).to_owned(), ()));
        }
    }

    pub fn has(&self, url: &Url) -> bool {
        // A sidecar adds up to two extensions.
        let shorter = std::iter::successors(Some(stem(url)), |name| Some(without_extension(name)));
        shorter.take(3).any(|name| self.0.get(name).is_some())
    }
}

/// The same for a file and its sidecars.
fn stem(url: &Url) -> &str {
    without_extension(&url[..url::Position::AfterPath])
}

fn without_extension(name: &str) -> &str {
    name.rsplit_once('.')
        .filter(|(_, extension)| extension.len() <= 7 && !extension.contains('/'))
        .map_or(name, |(stem, _)| stem)
}
