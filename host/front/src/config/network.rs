//! `[network]`: the hosts that may be reached, and the credentials for them.

use std::collections::BTreeMap;

use serde::Deserialize;
use url::Url;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    pub allow_hosts: Vec<String>,
    /// Starts of URLs, in which `{tenant}` stands for the caller's name.
    pub allow_write: Vec<String>,
    /// Each `NAME=URL`, or the name of a preset.
    pub catalogs: Vec<String>,
    /// Hosts where only the assets that a catalog has returned may be read.
    pub asset_hosts: Vec<String>,
    pub geocoder: Option<String>,
    /// How long a server may stay silent.
    pub stall_seconds: f64,
    /// For one request that is not a download or upload.
    pub request_seconds: f64,
    pub retries: u8,
    pub max_download_mib: u32,
    #[serde(rename = "host")]
    pub hosts: Vec<HostEntry>,
    #[serde(rename = "bucket")]
    pub buckets: Vec<BucketEntry>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostEntry {
    pub name: String,
    #[serde(default)]
    pub headers: BTreeMap<String, Secret>,
    /// Hands out Azure storage tokens as Planetary Computer does.
    pub signing_service: Option<Url>,
    /// Whose calls it serves. Default: everyone's.
    pub tenants: Option<Vec<String>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BucketEntry {
    pub name: String,
    /// Default: Amazon's, for the region.
    pub endpoint: Option<Url>,
    pub region: Option<String>,
    pub access_key_id: Option<Secret>,
    pub secret_access_key: Option<Secret>,
    pub session_token: Option<Secret>,
    #[serde(default)]
    pub requester_pays: bool,
    pub tenants: Option<Vec<String>>,
}

/// The value itself, or `env:` and the name of a variable.
#[derive(Clone, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub fn reveal(&self) -> Result<String, String> {
        let Some(name) = self.0.strip_prefix("env:") else { return Ok(self.0.clone()) };
        let value = std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        value.ok_or_else(|| format!("the variable {name} is not set"))
    }
}

impl Default for Network {
    fn default() -> Self {
        Self {
            allow_hosts: Vec::new(),
            allow_write: Vec::new(),
            catalogs: Vec::new(),
            asset_hosts: Vec::new(),
            geocoder: None,
            stall_seconds: 30.0,
            request_seconds: 180.0,
            retries: 3,
            max_download_mib: 2048,
            hosts: Vec::new(),
            buckets: Vec::new(),
        }
    }
}
