//! Layers of feature services. The stand-in is empty until the layer is first opened, so that a tool can say what it needs before.

use std::sync::{Arc, Mutex, OnceLock};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Error, Fetch, Result};
use url::Url;

use super::inputs::Spelling;
use super::{Remote, RemoteFiles, Traffic};
use crate::{CheckedPath, Origin};

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    ArcGis,
    OgcApi,
    Wfs,
}

/// The only features that a call will use.
#[derive(Clone, Default)]
pub struct Need {
    /// West, south, east and north.
    pub bounds: Option<[f64; 4]>,
    /// Of the bounds, unless that is the layer's.
    pub crs: Option<String>,
    pub condition: Option<String>,
}

pub struct Service {
    pub protocol: Protocol,
    pub url: Url,
    pub need: Mutex<Need>,
    /// Set once the stand-in holds the features, or cannot be made to.
    pub filled: OnceLock<Result<()>>,
    plugin: Option<(String, Vec<String>)>,
    traffic: Arc<Traffic>,
}

impl Service {
    pub fn get(&self, url: &Url, accepted: &str) -> Result<String> {
        let headers = vec![("accept".to_owned(), accepted.to_owned())];
        let answer = self.traffic.fetch(Fetch { headers, plugin: self.plugin.clone(), ..Fetch::get(url.as_str()) })?;
        if answer.head.status != 200 {
            return Err(answer.refusal(url.as_str()));
        }
        let charset = answer.header("content-type").and_then(|kind| kind.split_once("charset="));
        let encoding =
            charset.and_then(|(_, label)| encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes()));
        match encoding.unwrap_or(encoding_rs::UTF_8).decode(&answer.body) {
            (text, _, false) => Ok(text.into_owned()),
            _ => Err(Error::new(
                "unknown_encoding",
                "The service's reply is not in the encoding that it names. Download the layer, and save it as UTF-8.",
            )),
        }
    }

    pub fn control(&self) -> &Control {
        &self.traffic.control
    }

    /// In any letter case, as WFS has it.
    pub fn parameter(&self, name: &str) -> Option<String> {
        parameter(&self.url, name)
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.into_owned())
}

/// With a name for the layer. A URL that asks for one reply, such as ArcGIS's `query` or a page of WFS, is a file.
fn recognise(url: &Url) -> Option<(Protocol, String)> {
    let segments = Vec::from_iter(url.path_segments()?.filter(|segment| !segment.is_empty()));
    let has_any = |names: &[&str]| names.iter().any(|name| parameter(url, name).is_some());
    let is_server = |name: &str| ["featureserver", "mapserver"].contains(&name.to_lowercase().as_str());
    match segments[..] {
        _ if parameter(url, "service").is_some_and(|service| service.eq_ignore_ascii_case("wfs")) => {
            let name = parameter(url, "typenames").or(parameter(url, "typename")).unwrap_or_default();
            let is_one_reply = has_any(&[
                "count",
                "maxfeatures",
                "startindex",
                "outputformat",
                "storedquery_id",
                "resourceid",
                "featureid",
            ]);
            let is_current = parameter(url, "version").is_none_or(|version| version.starts_with('2'));
            (!is_one_reply && is_current)
                .then(|| (Protocol::Wfs, name.rsplit(':').next().unwrap_or_default().to_owned()))
        }
        [.., name, server, number] if is_server(server) && number.parse::<u32>().is_ok() => {
            Some((Protocol::ArcGis, name.to_owned()))
        }
        [.., name, server] if is_server(server) => Some((Protocol::ArcGis, name.to_owned())),
        [.., "collections", name, "items"] if !has_any(&["offset", "startindex"]) => {
            Some((Protocol::OgcApi, name.to_owned()))
        }
        [.., "collections", name] if !name.contains('.') => Some((Protocol::OgcApi, name.to_owned())),
        _ => None,
    }
}

impl RemoteFiles {
    /// None unless the URL is that of a feature service.
    pub(super) fn service(&self, text: &str, plugin: &Option<(String, Vec<String>)>) -> Result<Option<CheckedPath>> {
        let url = Url::parse(text).ok().filter(|url| url.scheme().starts_with("http"));
        let Some(((protocol, name), url)) = url.and_then(|url| Some((recognise(&url)?, url))) else { return Ok(None) };
        self.require_open(text)?;
        if let Some(known) = self.inputs.locked().get(text).filter(|_| plugin.is_none()) {
            return Ok(Some(known.clone()));
        }
        let name: String =
            name.chars().filter(|letter| letter.is_alphanumeric() || "_-".contains(*letter)).take(50).collect();
        let extension = [(Protocol::ArcGis, "json"), (Protocol::Wfs, "gml")]
            .iter()
            .find(|own| own.0 == protocol)
            .map_or("geojson", |own| own.1);
        let path =
            self.new_folder()?.child(&format!("{}.{extension}", if name.is_empty() { "features" } else { &name }));
        path.root().dir().write(path.relative(), []).map_err(|cause| Error::io("make a temporary file", &cause))?;
        let service = Service {
            protocol,
            url,
            need: Mutex::default(),
            filled: OnceLock::new(),
            plugin: plugin.clone(),
            traffic: self.traffic.clone(),
        };
        self.remote.services.locked().insert(path.absolute(), Arc::new(service));
        let path = path.standing_in_for(Origin::new(Spelling::of(text).display_name()));
        self.inputs.locked().insert(text.to_owned(), path.clone());
        Ok(Some(path))
    }
}

impl Remote {
    /// The service that this file stands in for.
    pub fn service(&self, path: &CheckedPath) -> Option<Arc<Service>> {
        path.origin().and_then(|_| self.services.locked().get(&path.absolute()).cloned())
    }
}
