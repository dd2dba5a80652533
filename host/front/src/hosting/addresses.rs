//! The names that the server goes by, and the pages that may call it. A page elsewhere can point a name of its own at
//! this machine, or post to it, and the Host and Origin headers give that away.

use std::net::{IpAddr, SocketAddr};

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use geowarrant_protocol::{Result, clip, err};
use url::Url;

use crate::config::Http;

pub struct Addresses {
    /// What clients are told, without a closing slash.
    pub base: String,
    pub origins: Vec<String>,
    names: Vec<String>,
    is_loopback: bool,
}

impl Addresses {
    pub fn new(bound: SocketAddr, has_tls: bool, http: &Http) -> Self {
        let own = if bound.ip().is_unspecified() { format!("localhost:{}", bound.port()) } else { bound.to_string() };
        let base = http
            .public_url
            .as_ref()
            .map_or_else(|| format!("http{}://{own}", if has_tls { "s" } else { "" }), Url::to_string);
        let public_name = http.public_url.iter().filter_map(Url::host_str);
        Self {
            base: base.trim_end_matches('/').to_owned(),
            origins: http
                .allowed_origins
                .iter()
                .chain(&http.public_url)
                .map(|url| url.origin().ascii_serialization())
                .collect(),
            names: public_name.chain(http.allowed_hosts.iter().map(String::as_str)).map(str::to_lowercase).collect(),
            is_loopback: bound.ip().is_loopback(),
        }
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<()> {
        let refusal = |header: &str, value: &str, key: &str| {
            Err(err!(
                "forbidden",
                "The {header} {:?} is not allowed. The operator can add it to {key} under [http].",
                clip(value, 100)
            ))
        };
        let text = |value: &axum::http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).to_lowercase();
        let host = headers.get(HOST).map(text).unwrap_or_default();
        if !self.is_own(&host) {
            return refusal("Host", &host, "allowed_hosts");
        }
        let is_local_page = |origin: &str| {
            self.is_loopback && Url::parse(origin).is_ok_and(|url| url.host_str().is_some_and(is_loopback))
        };
        match headers
            .get_all(ORIGIN)
            .iter()
            .map(text)
            .find(|origin| !self.origins.contains(origin) && !is_local_page(origin))
        {
            Some(origin) => refusal("Origin", &origin, "allowed_origins"),
            None => Ok(()),
        }
    }

    /// An address in digits cannot be pointed elsewhere.
    fn is_own(&self, host: &str) -> bool {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
        let name = authority.host();
        is_loopback(name)
            || (!self.is_loopback && address(name).is_some())
            || self.names.iter().any(|own| own == name || own == host)
    }
}

fn address(name: &str) -> Option<IpAddr> {
    name.trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(name: &str) -> bool {
    name == "localhost" || address(name).is_some_and(|address| address.is_loopback())
}
