//! `ee://`: Earth Engine's routes and catalogs. No other URL gets its tokens, and it leads to no other host.

mod account;
mod writes;

pub use writes::{has_request_id, is_place};

use std::time::Duration;

use geowarrant_protocol::{EARTH_ENGINE, Error, Fetch, Fetched, Result, err, without_secrets};
use reqwest::Method;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use url::Url;

use super::rules::serves;
use super::rules::{Pattern, lies_under};
use super::transfer::{Failure, Reply, Transfer};
use super::{Caller, Egress, check_plugin, malformed, named_hop, strike_out};
use crate::config::EarthEngine;
use account::Account;

const ENDPOINT: &str = "https://earthengine.googleapis.com";
const CATALOG: &str = "https://earthengine-stac.storage.googleapis.com/catalog";
const COMMUNITY_CATALOG: &str =
    "https://raw.githubusercontent.com/samapriya/awesome-gee-community-datasets/master/community_datasets.json";
const STORAGE: &str = "https://storage.googleapis.com/storage/v1/b";
/// The service gives a computation five minutes, and is silent meanwhile.
const COMPUTING_TIME: Duration = Duration::from_secs(300);

/// URLs are without a closing slash.
pub struct Service {
    endpoint: String,
    catalog: String,
    community_catalog: String,
    storage: String,
    /// The first that serves a tenant is theirs.
    accounts: Vec<Account>,
}

impl Service {
    /// The error completes "The network settings cannot be used: ...".
    pub fn new(section: &EarthEngine) -> Result<Self, String> {
        let spelled = |url: &Option<Url>| url.as_ref().map(trusted).transpose();
        let endpoint = spelled(&section.endpoint)?.unwrap_or_else(|| ENDPOINT.to_owned());
        let endpoint = endpoint.trim_end_matches("/v1").to_owned();
        // A proxy or a mock stands for all of Google.
        let usual = |googles: &str, path: &str| match endpoint.ends_with(".googleapis.com") {
            true => googles.to_owned(),
            false => format!("{endpoint}/{path}"),
        };
        let catalog = spelled(&section.catalog)?.unwrap_or_else(|| usual(CATALOG, "catalog"));
        Ok(Self {
            catalog: catalog.trim_end_matches("/catalog.json").to_owned(),
            community_catalog: spelled(&section.community_catalog)?
                .unwrap_or_else(|| usual(COMMUNITY_CATALOG, "community_datasets.json")),
            storage: usual(STORAGE, "storage/v1/b"),
            accounts: section.accounts().iter().map(Account::new).collect::<Result<_, _>>()?,
            endpoint,
        })
    }

    pub fn hosts(&self) -> Vec<Pattern> {
        let own = [&self.endpoint, &self.catalog, &self.community_catalog, &self.storage];
        let issuers = self.accounts.iter().filter_map(Account::issuer).cloned();
        own.into_iter().filter_map(|url| url.parse().ok()).chain(issuers).filter_map(|url| Pattern::of(&url)).collect()
    }

    pub fn project(&self, tenant: &str) -> Option<String> {
        self.account(tenant).map(|account| account.project.clone())
    }

    fn account(&self, tenant: &str) -> Option<&Account> {
        self.accounts.iter().find(|account| serves(&account.tenants, tenant))
    }

    /// With whether it takes a token. Of Cloud Storage, only a bucket's listing is reached.
    fn url(&self, fetch: &Fetch) -> Option<(Url, bool)> {
        let route =
            fetch.url.strip_prefix(EARTH_ENGINE).filter(|route| !route.contains(['#', '\\', '\t', '\n', '\r']))?;
        let is_listing = |rest: &str| matches!(rest.split_once('/'), Some((_, query)) if query.starts_with("o?"));
        let (base, rest, takes_token) = match (fetch.method.as_str(), route.split_once('/')) {
            (_, Some(("projects", rest))) => (format!("{}/v1/projects", self.endpoint), rest, true),
            ("GET", Some(("catalog", rest))) => (self.catalog.clone(), rest, false),
            ("GET", Some(("buckets", rest))) if is_listing(rest) => (self.storage.clone(), rest, true),
            ("GET", None) if route == "community" => return Some((self.community_catalog.parse().ok()?, false)),
            _ => return None,
        };
        let url = Some(format!("{base}/{rest}")).filter(|url| lies_under(url, &base))?;
        Some((url.parse().ok()?, takes_token))
    }
}

/// Credentials go there, so plain HTTP will do only where the operator names the port, as for `[[network.host]]`.
fn trusted(url: &Url) -> Result<String, String> {
    let is_safe = url.scheme() == "https" || (url.scheme() == "http" && url.port().is_some());
    match is_safe && url.query().is_none() && !url.authority().contains('@') {
        true => Ok(url.as_str().trim_end_matches('/').to_owned()),
        false => Err(format!("{} must be an https:// URL without a query or password", without_secrets(url.as_str()))),
    }
}

impl Egress {
    fn earth_engine(&self, tenant: &str) -> Result<(&Service, &Account)> {
        let found = self.policy.earth_engine.as_ref().and_then(|service| Some((service, service.account(tenant)?)));
        found.ok_or_else(|| {
            err!(
                "remote_denied",
                "You have no Earth Engine account here. The operator can add one under [earth_engine]."
            )
        })
    }

    /// One attempt. It follows no redirect, and a token that is turned down is renewed once.
    pub(super) async fn ask_earth_engine(&self, fetch: &Fetch, caller: &Caller) -> Result<(Fetched, Vec<u8>), Failure> {
        let (service, account) = self.earth_engine(&caller.tenant)?;
        let (url, takes_token) = service.url(fetch).ok_or_else(|| malformed(&fetch.url))?;
        check_plugin(&url, fetch, &named_hop(&url, fetch, false).1)?;
        let reply = match takes_token {
            true => self.send_as(account, fetch, &url, caller).await?,
            false => self.send(fetch, &url, None, caller, false).await?,
        };
        Ok((Fetched { status: reply.status, url: without_secrets(&fetch.url), headers: reply.headers }, reply.body))
    }

    async fn send_as(&self, account: &Account, fetch: &Fetch, url: &Url, caller: &Caller) -> Result<Reply, Failure> {
        let method = Method::try_from(fetch.method.as_str()).map_err(Error::internal)?;
        let transfer = Transfer { fetch, caller, limits: self.policy.limits, thinking_time: COMPUTING_TIME };
        // None of the caller's, since a header could change the method, and with it what was allowed.
        let mut headers = HeaderMap::new();
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        headers.insert("x-goog-user-project", account.project.parse().map_err(Error::internal)?);
        let mut refused = None;
        loop {
            let token = self.token_of(account, refused.as_deref(), caller).await?;
            let mut bearer = HeaderValue::try_from(format!("Bearer {token}")).map_err(Error::internal)?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
            let place = account.turn().await;
            let request = self.clients.for_url(url)?.request(method.clone(), url.clone()).headers(headers.clone());
            let reply = transfer.run(request).await;
            place.leave(matches!(reply, Err(Failure::Busy { .. })));
            let mut reply = reply?;
            if reply.status == 401 && refused.is_none() && account.issuer().is_some() {
                refused = Some(token);
                continue;
            }
            strike_out(&token, &mut reply.body);
            return Ok(reply);
        }
    }
}
