//! The page's one file. Nothing of the user's enters it except as Base64 data, which the script shows as text.

use geowarrant_kit::prelude::*;

const LIBRARY: &str = include_str!(concat!(env!("OUT_DIR"), "/leaflet.js"));
const LIBRARY_STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/leaflet.css"));
const LIBRARY_LICENCE: &str = include_str!(concat!(env!("OUT_DIR"), "/LICENSE"));
const CDN: &str = "https://unpkg.com";
const FROM_CDN: &str = include_str!("../../web/cdn.html");
const STYLE: &str = include_str!("../../web/page.css");
const SCRIPTS: [&str; 7] = [
    include_str!("../../web/raster.js"),
    include_str!("../../web/vector.js"),
    include_str!("../../web/labels.js"),
    include_str!("../../web/panel.js"),
    include_str!("../../web/answer.js"),
    include_str!("../../web/map.js"),
    include_str!("../../web/start.js"),
];

#[output]
pub struct Basemap {
    template: String,
    credit: String,
    /// Its server wants to know the site that shows the page.
    pub needs_referrer: bool,
    #[field(skip)]
    origin: String,
}

impl Basemap {
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let (template, credit) = match text.trim().to_lowercase().as_str() {
            "none" => return Ok(None),
            "osm" => ("https://tile.openstreetmap.org/{z}/{x}/{y}.png", Some("© OpenStreetMap contributors")),
            _ => (text.trim(), None),
        };
        let is_host =
            |host: &&str| !host.is_empty() && host.bytes().all(|c| c.is_ascii_alphanumeric() || b".-:".contains(&c));
        let host = template.strip_prefix("https://").and_then(|rest| rest.split('/').next()).filter(is_host);
        let host =
            host.filter(|_| template.len() < 1000 && ["{z}", "{x}", "{y}"].iter().all(|part| template.contains(part)));
        let host = host.ok_or_else(|| {
            Error::invalid_argument("basemap is osm, none, or a URL such as https://example.org/{z}/{x}/{y}.png.")
        })?;
        Ok(Some(Self {
            template: template.to_owned(),
            credit: credit.unwrap_or(host).to_owned(),
            origin: format!("https://{host}"),
            needs_referrer: host.ends_with("tile.openstreetmap.org"),
        }))
    }
}

/// All that the page loads from.
pub fn origins(basemap: Option<&Basemap>) -> Vec<&str> {
    basemap.map(|basemap| basemap.origin.as_str()).into_iter().chain(LIBRARY.is_empty().then_some(CDN)).collect()
}

/// Without data, it asks the client that shows it.
pub fn page(packed: Option<&str>, basemap: Option<&Basemap>) -> String {
    let (library, cdn) = match LIBRARY.split("//# sourceMappingURL").next().filter(|code| !code.is_empty()) {
        Some(code) => (format!("<style>{LIBRARY_STYLE}</style>\n<script>/* {LIBRARY_LICENCE} */\n{code}</script>"), ""),
        None => (FROM_CDN.to_owned(), CDN),
    };
    let tiles = basemap.map_or("", |basemap| &basemap.origin);
    let (scripts, packed) = (SCRIPTS.join("\n"), packed.unwrap_or_default());
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline' {cdn}; style-src 'unsafe-inline' {cdn}; img-src data: {tiles}">
<title>Map</title>
{library}
<style>{STYLE}</style>
</head>
<body>
<main id="map"></main>
<aside id="panel">Loading the map. It needs JavaScript.</aside>
<script id="data" type="text/plain">{packed}</script>
<script>"use strict";
{scripts}</script>
</body>
</html>
"#
    )
}
