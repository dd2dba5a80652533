//! The operator's network settings, checked once, with the presets spelled out.

use std::time::Duration;

use geowarrant_protocol::grants::{PLAIN_NAME, is_plain_name};
use geowarrant_protocol::{NetworkAccess, is_url};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::bucket::Bucket;
use super::earth_engine::{self, Service};
use super::rules::serves;
use super::rules::{self, Pattern};
use super::transfer::Limits;
use crate::config::{EarthEngine, HostEntry, Network};

struct Preset {
    name: &'static str,
    url: &'static str,
    asset_hosts: &'static [&'static str],
    /// Anybody can own one of those.
    are_shared: bool,
    signing_service: Option<&'static str>,
}

const PRESETS: &[Preset] = &[
    Preset {
        name: "earth-search",
        url: "https://earth-search.aws.element84.com/v1",
        asset_hosts: &[
            "sentinel-cogs.s3.us-west-2.amazonaws.com:443",
            "e84-earth-search-sentinel-data.s3.us-west-2.amazonaws.com:443",
            "copernicus-dem-30m.s3.amazonaws.com:443",
            "copernicus-dem-90m.s3.amazonaws.com:443",
        ],
        are_shared: false,
        signing_service: None,
    },
    Preset {
        name: "planetary-computer",
        url: "https://planetarycomputer.microsoft.com/api/stac/v1",
        asset_hosts: &["*.blob.core.windows.net:443"],
        are_shared: true,
        signing_service: Some("https://planetarycomputer.microsoft.com/api/sas/v1/token"),
    },
];

/// A shorter one would be struck out of ordinary text.
const LEAST_SECRET_BYTES: usize = 8;

#[derive(Default)]
pub struct Policy {
    pub allowed: Vec<Pattern>,
    /// Open only for what a catalog has listed.
    pub asset_hosts: Vec<Pattern>,
    writable: Vec<String>,
    catalogs: Vec<(String, String)>,
    pub geocoder: Option<String>,
    credentials: Vec<Credentials>,
    buckets: Vec<Bucket>,
    pub earth_engine: Option<Service>,
    /// What no reply may repeat.
    pub secrets: Vec<String>,
    pub limits: Limits,
    pub retries: u8,
}

pub struct Credentials {
    hosts: Pattern,
    pub headers: HeaderMap,
    pub signing_service: Option<Url>,
    tenants: Option<Vec<String>>,
}

impl Policy {
    /// The error completes "The network settings cannot be used: ...".
    pub fn new(network: &Network, earth_engine: Option<&EarthEngine>) -> Result<Self, String> {
        let seconds = |key: &str, value: f64| {
            let time = Duration::try_from_secs_f64(value).ok().filter(|_| (0.1..=86_400.0).contains(&value));
            time.ok_or_else(|| format!("{key} must be from 0.1 to 86400"))
        };
        let mut policy = Self {
            allowed: network.allow_hosts.iter().map(|text| Pattern::parse(text)).collect::<Result<_, _>>()?,
            asset_hosts: network.asset_hosts.iter().map(|text| Pattern::parse(text)).collect::<Result<_, _>>()?,
            buckets: network.buckets.iter().map(Bucket::new).collect::<Result<_, _>>()?,
            earth_engine: earth_engine.map(Service::new).transpose()?,
            limits: Limits {
                stall_time: seconds("stall_seconds", network.stall_seconds)?,
                request_time: seconds("request_seconds", network.request_seconds)?,
                download_bytes: u64::from(network.max_download_mib) << 20,
            },
            retries: network.retries.min(10),
            ..Self::default()
        };
        policy.secrets = policy.buckets.iter().flat_map(Bucket::secrets).collect();
        network.hosts.iter().try_for_each(|entry| policy.add_credentials(entry))?;
        network.catalogs.iter().try_for_each(|text| policy.add_catalog(text))?;
        network.allow_write.iter().try_for_each(|prefix| policy.add_writable(prefix))?;
        policy.geocoder = network.geocoder.as_deref().map(|place| policy.open(place)).transpose()?;
        policy.secrets.retain(|secret| secret.len() >= LEAST_SECRET_BYTES);
        Ok(policy)
    }

    /// Allows the host of a URL that the operator names, and gives its usual spelling.
    fn open(&mut self, place: &str) -> Result<String, String> {
        if !is_url(place) || place.starts_with("s3://") {
            return Ok(place.to_owned());
        }
        let url = Url::parse(place).ok().filter(|url| url.query().is_none() && !url.authority().contains('@'));
        let url = url.ok_or_else(|| {
            let place = geowarrant_protocol::without_secrets(place);
            format!("{place} must be a URL without a query or password; credentials go under [[network.host]]")
        })?;
        self.allowed.extend(Pattern::of(&url).filter(|pattern| !self.allowed.contains(pattern)));
        Ok(url.as_str().trim_end_matches('/').to_owned())
    }

    fn add_credentials(&mut self, entry: &HostEntry) -> Result<(), String> {
        let mut headers = HeaderMap::new();
        for (name, secret) in &entry.headers {
            let (secret, malformed) =
                (secret.reveal()?, || format!("the header {name:?} of {} is malformed", entry.name));
            let mut value = HeaderValue::try_from(&secret).map_err(|_| malformed())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| malformed())?, value);
            // "Bearer" itself is no secret.
            self.secrets.extend(secret.rsplit(' ').next().map(str::to_owned));
        }
        let (hosts, signing_service) = (Pattern::parse(&entry.name)?, entry.signing_service.clone());
        signing_service.iter().try_for_each(|service| self.open(service.as_str()).map(drop))?;
        self.credentials.push(Credentials { hosts, headers, signing_service, tenants: entry.tenants.clone() });
        Ok(())
    }

    fn add_catalog(&mut self, text: &str) -> Result<(), String> {
        let (name, place) = text.split_once('=').map_or((text, None), |(name, place)| (name, Some(place)));
        let preset = PRESETS
            .iter()
            .find(|preset| preset.name == name && place.is_none_or(|url| url.trim_end_matches('/') == preset.url));
        let place = place.or(preset.map(|preset| preset.url)).filter(|place| is_plain_name(name) && !place.is_empty());
        let place = place.ok_or_else(|| {
            format!("a catalog is earth-search, planetary-computer or NAME=URL, with a name of {}", PLAIN_NAME)
        })?;
        let place = self.open(place)?;
        if self.catalogs.iter().all(|(taken, _)| taken != name) {
            self.catalogs.push((name.to_owned(), place));
        }
        for (preset, host) in preset.iter().flat_map(|preset| preset.asset_hosts.iter().map(move |host| (preset, host)))
        {
            if preset.are_shared { &mut self.asset_hosts } else { &mut self.allowed }.push(Pattern::parse(host)?);
            let signing_service = preset.signing_service.and_then(|service| service.parse().ok());
            self.add_credentials(&HostEntry { name: (*host).to_owned(), signing_service, ..HostEntry::default() })?;
        }
        Ok(())
    }

    fn add_writable(&mut self, prefix: &str) -> Result<(), String> {
        if earth_engine::is_place(prefix) {
            self.earth_engine.as_ref().ok_or_else(|| {
                format!("{prefix} is written by Earth Engine, and there is no [earth_engine] section")
            })?;
            self.writable.push(prefix.to_owned());
            return Ok(());
        } else if !is_url(prefix) {
            return Err(format!(
                "{prefix:?} is no place to write; give s3://bucket/folder, ee://projects/NAME or the URL of a STAC API"
            ));
        }
        let prefix = self.open(prefix)?.replace("%7Btenant%7D", "{tenant}");
        self.writable.push(prefix);
        Ok(())
    }

    pub fn writable(&self, tenant: &str) -> impl Iterator<Item = String> {
        self.writable.iter().map(move |prefix| prefix.replace("{tenant}", tenant))
    }

    pub fn is_catalogs(&self, url: &Url) -> bool {
        self.catalogs.iter().any(|(_, place)| rules::lies_under(&url[..url::Position::AfterPath], place))
    }

    pub fn may_write(&self, url: &str, tenant: &str) -> bool {
        self.writable(tenant).any(|prefix| rules::lies_under(url, &prefix))
    }

    /// Plain HTTP shows them to the network, so it gets them only where the operator named the port.
    pub fn credentials(&self, url: &Url, tenant: &str) -> Option<&Credentials> {
        self.credentials.iter().find(|entry| {
            entry.hosts.matches(url)
                && serves(&entry.tenants, tenant)
                && (url.scheme() == "https" || entry.hosts.names_port())
        })
    }

    pub fn buckets(&self, tenant: &str) -> impl Iterator<Item = &Bucket> {
        self.buckets.iter().filter(move |bucket| serves(&bucket.tenants, tenant))
    }

    /// The allowed hosts, and the endpoints that only `s3://` and `ee://` lead to.
    pub fn reachable(&self) -> Vec<Pattern> {
        self.allowed
            .iter()
            .chain(&self.asset_hosts)
            .cloned()
            .chain(self.buckets.iter().filter_map(Bucket::endpoint))
            .chain(self.earth_engine.iter().flat_map(Service::hosts))
            .collect()
    }

    pub fn openings(&self, tenant: &str) -> NetworkAccess {
        NetworkAccess {
            allowed_hosts: self.allowed.iter().map(ToString::to_string).collect(),
            writable: self.writable(tenant).collect(),
            buckets: self.buckets(tenant).map(|bucket| bucket.name().to_owned()).collect(),
            catalogs: self.catalogs.clone(),
            geocoder: self.geocoder.clone(),
            earth_engine: self.earth_engine.as_ref().and_then(|service| service.project(tenant)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(text: &str) -> Result<Policy, String> {
        Policy::new(&toml_edit::de::from_str(text).unwrap(), None)
    }

    #[test]
    fn a_preset_allows_its_api_and_assets_and_signs_them() {
        let policy = policy("catalogs = ['planetary-computer', 'earth-search']").unwrap();
        let allows = |url: &str| policy.allowed.iter().any(|pattern| pattern.matches(&url.parse().unwrap()));
        let asset = "https://sentinel2l2a01.blob.core.windows.net/sentinel2-l2/a.tif";
        assert!(policy.asset_hosts[0].matches(&asset.parse().unwrap()) && !allows(asset));
        assert!(allows("https://earth-search.aws.element84.com/v1/search"));
        assert!(allows("https://sentinel-cogs.s3.us-west-2.amazonaws.com/a.tif"));
        assert!(!allows("https://other.s3.us-west-2.amazonaws.com/a.tif") && !allows(&asset.replace("https", "http")));
        let service = policy.credentials(&asset.parse().unwrap(), "").unwrap().signing_service.clone().unwrap();
        assert_eq!(service.as_str(), "https://planetarycomputer.microsoft.com/api/sas/v1/token");
        assert_eq!(policy.openings("").catalogs[0].0, "planetary-computer");
    }

    #[test]
    fn credentials_and_writes_keep_to_their_tenants_and_to_tls() {
        let policy = policy(
            "allow_write = ['s3://out/{tenant}/', 'https://example.org/{tenant}']\n\
             [[host]]\nname = 'example.org'\ntenants = ['north']\nheaders = {Authorization = 'Bearer 0123456789'}",
        )
        .unwrap();
        let has = |url: &str, tenant| policy.credentials(&url.parse().unwrap(), tenant).is_some();
        assert!(has("https://example.org/", "north"));
        assert!(!has("https://example.org/", "south") && !has("http://example.org/", "north"));
        assert!(
            policy.may_write("s3://out/north/a.tif", "north") && !policy.may_write("s3://out/north/a.tif", "south")
        );
        assert!(policy.may_write("https://example.org/north/collections", "north"));
        assert_eq!(policy.secrets, ["0123456789"]);
    }

    #[test]
    fn a_fault_in_the_settings_is_named_without_its_secret() {
        let fault = |text| policy(text).err().unwrap();
        assert!(fault("catalogs = ['earthsearch']").contains("NAME=URL"));
        assert!(!fault("catalogs = ['own=https://me:hunter2@example.org/?key=hunter2']").contains("hunter2"));
        assert!(
            fault("[[host]]\nname = 'example.org'\nheaders = {A = 'env:NO_SUCH_VARIABLE'}")
                .contains("NO_SUCH_VARIABLE")
        );
    }
}
