//! The HTTP requests that a host asks its front to make.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::clip;

/// The largest body that crosses the pipe.
pub const MAX_BODY_BYTES: u64 = 32 << 20;
/// Before one of Earth Engine's routes or assets. The front alone knows the endpoint and the token behind it.
pub const EARTH_ENGINE: &str = "ee://";
/// How the paths of Earth Engine's POSTs end where they change nothing.
const COMPUTATIONS: &[&str] =
    &[":compute", ":computeFeatures", ":computePixels", ":getIamPolicy", "/thumbnails", "/videoThumbnails"];
/// How many requests one host may have under way.
pub const MOST_FETCHES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fetch {
    pub method: String,
    /// `https://`, `http://`, `s3://` or `ee://`.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
    /// A file in the host's scratch folder, to send as the body.
    pub upload: Option<String>,
    /// The first byte and the one after the last. A reply with the whole file then comes without its body.
    pub range: Option<[u64; 2]>,
    /// A new file in the scratch folder, which takes the body of a reply with the whole file.
    pub download: Option<String>,
    /// A write will follow, so it is refused where that would be.
    pub before_writing: bool,
    /// A third party's plugin, and the only hosts that it may reach.
    pub plugin: Option<(String, Vec<String>)>,
    /// Asks the URL's bucket for its keys under this prefix, from the one after the second text.
    pub listing: Option<(String, String)>,
}

/// Any status that trying again would not change. The frame's attachment is the body.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fetched {
    pub status: u16,
    /// After redirects, and without its query.
    pub url: String,
    /// Only those that describe the content, with names in lower case.
    pub headers: BTreeMap<String, String>,
}

/// What the operator has opened, as far as a caller may know.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NetworkAccess {
    pub allowed_hosts: Vec<String>,
    pub writable: Vec<String>,
    pub buckets: Vec<String>,
    /// Names and their URLs or paths. The first is the default.
    pub catalogs: Vec<(String, String)>,
    /// A service's URL, or a layer's path.
    pub geocoder: Option<String>,
    /// The Cloud project that the caller's Earth Engine requests run in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earth_engine: Option<String>,
}

impl Fetch {
    pub fn get(url: &str) -> Self {
        Self { method: "GET".to_owned(), url: url.to_owned(), ..Self::default() }
    }

    /// STAC's searches and Earth Engine's computations are the only POSTs that are known to change nothing.
    pub fn only_reads(&self) -> bool {
        let path = self.url.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
        match self.method.as_str() {
            "GET" | "HEAD" => true,
            "POST" if self.is_for_earth_engine() => COMPUTATIONS.iter().any(|ending| path.ends_with(ending)),
            "POST" => !self.url.starts_with("s3:") && (path.ends_with("/search") || path.ends_with("/aggregate")),
            _ => false,
        }
    }

    pub fn is_for_earth_engine(&self) -> bool {
        self.url.starts_with(EARTH_ENGINE)
    }
}

impl NetworkAccess {
    pub fn is_closed(&self) -> bool {
        self.allowed_hosts.is_empty() && self.buckets.is_empty()
    }
}

pub fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| ["https", "http", "s3"].contains(&&*scheme.to_lowercase()))
}

/// A URL may carry a password or a signature.
pub fn without_secrets(text: &str) -> String {
    let place = text.split('?').next().unwrap_or_default();
    let bare = place.split_once("://").and_then(|(scheme, rest)| {
        let authority = rest.split('/').next()?;
        Some(format!("{scheme}://{}", &rest[authority.rfind('@').filter(|at| *at > 0)? + 1..]))
    });
    clip(bare.as_deref().unwrap_or(place), 1000)
}
