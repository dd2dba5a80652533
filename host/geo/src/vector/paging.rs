//! A saved or fetched reply of a feature service may say that it is one page of more.

use std::io::{BufReader, Read, Seek, SeekFrom};

use geowarrant_workspace::CheckedPath;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// The members that tell stand before or after the features.
const END_BYTES: u64 = 256 << 10;
const TELLING_WORDS: &[&str] =
    &["exceededTransferLimit", "numberMatched", "totalFeatures", "\"next\"", "\"prev", "\"matched\""];

/// Of ArcGIS, OGC API Features, GeoServer's WFS or STAC.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    features: Vec<IgnoredAny>,
    exceeded_transfer_limit: Value,
    properties: Value,
    number_matched: Value,
    total_features: Value,
    context: Value,
    links: Value,
}

/// Completes "It says that ...". None for a file that does not say so.
pub fn claim(path: &CheckedPath, driver: &str) -> Option<String> {
    if !["GeoJSON", "ESRIJSON", "GML"].contains(&driver) {
        return None;
    }
    let (mut file, mut ends) = (path.open().ok()?, Vec::new());
    (&file).take(END_BYTES).read_to_end(&mut ends).ok()?;
    if driver == "GML" {
        return of_wfs(&String::from_utf8_lossy(&ends));
    }
    let first = if ends.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    file.seek(SeekFrom::Start(path.size()?.saturating_sub(END_BYTES).max(ends.len() as u64))).ok()?;
    file.read_to_end(&mut ends).ok()?;
    let ends = String::from_utf8_lossy(&ends);
    TELLING_WORDS.iter().find(|word| ends.contains(**word))?;
    file.seek(SeekFrom::Start(first)).ok()?;
    let page = Page::deserialize(&mut serde_json::Deserializer::from_reader(BufReader::new(file))).ok()?;
    if [&page.exceeded_transfer_limit, &page.properties["exceededTransferLimit"]].contains(&&Value::Bool(true)) {
        return Some("its server stopped at a limit (exceededTransferLimit)".to_owned());
    }
    let matched = [&page.number_matched, &page.total_features, &page.context["matched"]]
        .into_iter()
        .find_map(|count| count.as_u64().or_else(|| count.as_str()?.parse().ok()));
    let has_neighbour = geowarrant_protocol::list(&page.links)
        .iter()
        .any(|link| matches!(link["rel"].as_str(), Some("next" | "prev" | "previous")));
    verdict(matched, Some(page.features.len() as u64), has_neighbour)
}

/// By the attributes of the root element.
fn of_wfs(start: &str) -> Option<String> {
    let root = start.split_once("FeatureCollection")?.1.split('>').next()?;
    let attribute = |name: &str| {
        root.split_whitespace()
            .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
            .map(|text| text.trim_matches(['"', '\'', '/']))
    };
    let [matched, returned] = ["numberMatched", "numberReturned"].map(|name| attribute(name)?.parse().ok());
    verdict(matched, returned, attribute("next").or(attribute("previous")).is_some())
}

/// Some servers link to a next page from the last.
fn verdict(matched: Option<u64>, returned: Option<u64>, has_neighbour: bool) -> Option<String> {
    match matched.zip(returned) {
        Some((matched, returned)) => (matched > returned).then(|| format!("it holds {returned} of {matched} features")),
        None => has_neighbour.then(|| "there is another page".to_owned()),
    }
}
