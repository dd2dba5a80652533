//! Downloading a layer of a feature service to its end, into a file of that service's own format.
//!
//! The box and the condition are sent along only to shorten that. The tool tests each feature again.

mod arcgis;
mod comparisons;
mod ogc_api;
mod wfs;

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, bail, clip, err};
use geowarrant_workspace::CheckedPath;
use geowarrant_workspace::remote::services::{Need, Protocol, Service};
use sha2::{Digest, Sha256};
use url::Url;

use crate::Bounds;
use crate::crs::{Crs, Registry, Transformer};
use comparisons::Comparison;

const MOST_FEATURES: u64 = 1_000_000;
const MOST_BYTES: usize = 512 << 20;
/// Servers cut this to their own limit.
const PAGE_FEATURES: u64 = 2000;

/// One protocol's way to a layer.
trait Pager {
    /// Any spelling.
    fn crs(&self) -> Option<String>;
    /// Gives each page to `download` until that has enough, and then the file's text before and after its features.
    fn download(&self, filter: &Filter, download: &mut Download) -> Result<[String; 2]>;
}

#[derive(Clone, Default)]
struct Filter {
    /// In WGS 84, which every server takes.
    bounds: Option<Bounds>,
    comparisons: Vec<Comparison>,
}

/// Does nothing unless the file stands in for a service, and is still empty.
pub fn fill(path: &CheckedPath, registry: &Arc<Registry>) -> Result<()> {
    let Some(service) = crate::reach::service(path) else { return Ok(()) };
    service.filled.get_or_init(|| fetch(&Client { service: &service, path }, registry)).clone()
}

fn fetch(client: &Client, registry: &Arc<Registry>) -> Result<()> {
    let pager: Box<dyn Pager> = match client.service.protocol {
        Protocol::ArcGis => Box::new(arcgis::Layer::open(client)?),
        Protocol::OgcApi => Box::new(ogc_api::Collection::open(client)),
        Protocol::Wfs => Box::new(wfs::FeatureType::open(client)?),
    };
    let need = client.service.need.locked().clone();
    let comparisons = need.condition.as_deref().map(Comparison::all_in).unwrap_or_default();
    let mut filter = Filter { bounds: in_wgs84(&need, pager.crs(), registry), comparisons };
    let mut is_sample = false;
    loop {
        let mut download =
            Download { client, is_sample, expected: None, seen: HashSet::new(), count: 0, text: String::new() };
        let is_narrowed = filter.bounds.is_some() || !filter.comparisons.is_empty();
        match pager.download(&filter, &mut download) {
            // Without a feature nothing would tell the fields. The tool's own test leaves these out.
            Ok(_) if download.count == 0 && is_narrowed && download.expected.is_none_or(|count| count == 0) => {
                (filter, is_sample) = (Filter::default(), true)
            }
            Ok(ends) => return download.finish(ends),
            Err(error) if error.code == "remote_failed" && !filter.comparisons.is_empty() => filter.comparisons.clear(),
            Err(error) => return Err(error),
        }
    }
}

/// A little larger, since the server's transformation is not ours. None where it cannot be told.
fn in_wgs84(need: &Need, own_crs: Option<String>, registry: &Arc<Registry>) -> Option<Bounds> {
    const STEPS: u32 = 20;
    /// In degrees, for datums with no known shift.
    const MARGIN: f64 = 0.005;
    let [west, south, east, north] = need.bounds.filter(|[west, _, east, _]| west <= east)?;
    let (crs, wgs84) =
        (Crs::parse(registry, need.crs.as_ref().or(own_crs.as_ref())?).ok()?, Crs::parse(registry, "EPSG:4326").ok()?);
    let along =
        |from: f64, to: f64| (0..=STEPS).map(move |step| from + (to - from) * f64::from(step) / f64::from(STEPS));
    let lattice = Vec::from_iter(along(west, east).flat_map(|x| along(south, north).map(move |y| [x, y])));
    let places = Transformer::new(&crs, &wgs84, None).ok()?.transform(&lattice).ok()?;
    places.iter().all(|[x, y]| x.abs() <= 180.0 && y.abs() <= 90.0).then_some(())?;
    let [west, south, east, north] = places.iter().map(|&[x, y]| [x, y, x, y]).reduce(crate::geometry::union)?;
    let is_same_datum = crs.geographic().ok()?.id.as_deref().is_some_and(|id| ["EPSG:4326", "OGC:CRS84"].contains(&id));
    let margin = |span: f64| span / 100.0 + if is_same_datum { 1e-6 } else { MARGIN };
    let (x, y) = (margin(east - west), margin(north - south));
    // A projected box that seems to span half the world holds a pole, or crosses the antimeridian.
    (crs.is_in_degrees() || east - west < 180.0)
        .then(|| [(west - x).max(-180.0), (south - y).max(-90.0), (east + x).min(180.0), (north + y).min(90.0)])
}

struct Client<'a> {
    service: &'a Service,
    path: &'a CheckedPath,
}

impl Client<'_> {
    /// The service's URL under another path. The caller's own parameters stay, such as a key, unless these replace them.
    fn url(&self, path: &str, parameters: &[(&str, String)]) -> Url {
        let (mut url, own) = (self.service.url.clone(), self.service.url.query_pairs());
        let kept = own.filter(|(name, _)| !parameters.iter().any(|(replaced, _)| replaced.eq_ignore_ascii_case(name)));
        url.set_path(path);
        url.query_pairs_mut()
            .clear()
            .extend_pairs(kept)
            .extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()));
        url
    }

    fn json<T: serde::de::DeserializeOwned>(&self, url: &Url) -> Result<T> {
        let text = self.service.get(url, "application/geo+json, application/json")?;
        serde_json::from_str(&text)
            .map_err(|cause| self.fault(&format!("did not answer with the JSON that it should ({cause})")))
    }

    fn fault(&self, what: &str) -> Error {
        err!(
            "remote_failed",
            "The service {} {}. Check the URL, or download the layer and put it in the workspace.",
            self.path,
            clip(what, 400)
        )
    }

    fn choice_needed(&self, how: &str, choices: &[String]) -> Error {
        err!(
            "layer_required",
            "{} has {} layers. {how}: {}.",
            self.path,
            choices.len(),
            clip(&choices.join(", "), 1500)
        )
    }
}

/// The features so far, each once.
struct Download<'a> {
    client: &'a Client<'a>,
    /// One page will do.
    is_sample: bool,
    expected: Option<u64>,
    /// The digests of the features of earlier pages.
    seen: HashSet<[u8; 32]>,
    count: u64,
    text: String,
}

impl Download<'_> {
    fn page_size(&self) -> u64 {
        if self.is_sample { 100 } else { PAGE_FEATURES }
    }

    /// Takes the server's own count, the first time that it gives one.
    fn expect(&mut self, count: Option<u64>) -> Result<()> {
        self.expected = self.expected.or(count).filter(|_| !self.is_sample);
        self.check_size(self.expected.unwrap_or(0))
    }

    /// Each with whether it has an id, without which two may rightly be alike. Gives whether to ask for more.
    fn add<'a>(&mut self, page: impl IntoIterator<Item = (&'a str, bool)>, separator: &str) -> Result<bool> {
        let page = Vec::from_iter(
            page.into_iter().map(|(text, has_id)| (text, has_id, <[u8; 32]>::from(Sha256::digest(text)))),
        );
        // Pages that overlap, or never move on, leave other features out.
        let is_repeat = page.iter().all(|(.., digest)| self.seen.contains(digest));
        for (text, ..) in
            page.iter().filter(|(_, has_id, digest)| !(is_repeat || (*has_id && self.seen.contains(digest))))
        {
            self.text.extend([if self.count == 0 { "" } else { separator }, text]);
            self.count += 1;
        }
        self.seen.extend(page.iter().map(|(.., digest)| digest));
        self.check_size(self.count)?;
        if is_repeat && !page.is_empty() && self.expected.is_none() {
            return Err(self.incomplete("gave the same page twice"));
        }
        self.client
            .service
            .control()
            .progress(self.count as f64 / self.expected.unwrap_or(MOST_FEATURES).max(1) as f64)?;
        Ok(!is_repeat && !self.is_sample)
    }

    fn has_all(&self) -> bool {
        self.expected.is_some_and(|expected| self.count >= expected)
    }

    fn check_size(&self, count: u64) -> Result<()> {
        if count > MOST_FEATURES || self.text.len() > MOST_BYTES {
            bail!(
                "limit_exceeded",
                "{} has more than {MOST_FEATURES} features, or {} MiB. Fetch a part first, with vector_query and a geometry or a condition.",
                self.client.path,
                MOST_BYTES >> 20
            );
        }
        Ok(())
    }

    fn incomplete(&self, what: &str) -> Error {
        let remedy = "Its data may be changing, or it may not page. Repeat the call, or fetch smaller parts with vector_query and a geometry";
        err!("incomplete_dataset", "The service {} {what}, so nothing was used. {remedy}.", self.client.path)
    }

    fn finish(self, [start, end]: [String; 2]) -> Result<()> {
        if let Some(expected) = self.expected.filter(|expected| self.count < *expected) {
            return Err(self.incomplete(&format!("counts {expected} features and gave {}", self.count)));
        }
        let path = self.client.path;
        let written =
            path.root().dir().create(path.relative()).and_then(|mut file| {
                [start, self.text, end].iter().try_for_each(|part| file.write_all(part.as_bytes()))
            });
        written.map_err(|cause| Error::io(&format!("keep a copy of {path}"), &cause))
    }
}
