//! The only way out to the network. Every hop of every request is checked here, and credentials go no further.

mod assets;
mod bucket;
pub mod clients;
mod earth_engine;
mod keys;
mod policy;
mod rules;
mod signing;
mod throttle;
mod transfer;

pub use keys::fetch_json;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use geowarrant_protocol::grants::FILE_NAME;
use geowarrant_protocol::sync::BoundedCache;
use geowarrant_protocol::{
    Error, Fetch, Fetched, NetworkAccess, RETRY_AFTER, Result, bail, clip, err, err_argument, without_secrets,
};
use geowarrant_workspace::Root;
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};
use url::Url;

use crate::config::{EarthEngine, Network};
use assets::Listed;
use bucket::Bucket;
use clients::Clients;
use policy::Policy;
use rules::Pattern;
use throttle::Throttle;
use transfer::{Failure, Reply, Transfer};

const MOST_REDIRECTS: usize = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A host that is only busy gets this many times the retries, and one more: ten by default.
const PATIENCE_WITH_BUSY: u8 = 3;
const LONGEST_BUSY_PAUSE: Duration = Duration::from_secs(4);
/// Nominatim's usage policy.
const GEOCODER_INTERVAL: Duration = Duration::from_secs(1);
/// They would change where a request goes, or cut a reply so that a secret in it is not recognised.
const RESERVED_HEADERS: &[&str] =
    &["host", "range", "accept-encoding", "content-length", "transfer-encoding", "connection", "upgrade", "te"];

pub struct Egress {
    policy: Policy,
    clients: Clients,
    tokens: Mutex<signing::Tokens>,
    listed: Listed,
    /// By origin.
    throttles: BoundedCache<String, Arc<Throttle>>,
    /// Where the first range of a file was sent on to, by tenant and URL.
    redirects: BoundedCache<(String, String), Option<Url>>,
    /// When the geocoder may next be asked.
    geocoder_turn: Mutex<Instant>,
}

/// Whose requests they are.
pub struct Caller {
    pub tenant: String,
    pub read_only: bool,
    pub scratch: Arc<Root>,
    pub download_bytes: u64,
}

impl Egress {
    pub fn new(network: &Network, earth_engine: Option<&EarthEngine>) -> Result<Self> {
        let policy = Policy::new(network, earth_engine)
            .map_err(|cause| err!("invalid_configuration", "The network settings cannot be used: {cause}."))?;
        let clients = Clients::new(policy.reachable(), policy.limits.stall_time);
        Ok(Self {
            policy,
            clients,
            tokens: Mutex::default(),
            listed: Listed::new(),
            throttles: BoundedCache::new(1024),
            redirects: BoundedCache::new(4096),
            geocoder_turn: Mutex::new(Instant::now()),
        })
    }

    pub fn network_access(&self, tenant: &str) -> NetworkAccess {
        self.policy.openings(tenant)
    }

    pub async fn fetch(&self, fetch: &Fetch, caller: &Caller) -> Result<(Fetched, Vec<u8>)> {
        if !fetch.only_reads() || fetch.before_writing {
            self.check_write(fetch, caller)?;
        }
        self.exchange(fetch, caller, true).await
    }

    fn check_write(&self, fetch: &Fetch, caller: &Caller) -> Result<()> {
        if caller.read_only {
            Err(err!("read_only", "Access is read-only, so {} is not changed.", without_secrets(&fetch.url)))
        } else if let Some(subject) = self.closed_place(fetch, &caller.tenant)? {
            let open =
                Some(self.network_access(&caller.tenant).writable.join(", ")).filter(|places| !places.is_empty());
            let open = open.map_or("Write to the workspace".to_owned(), |places| format!("Write under {places}"));
            let remedy = format!("{open}, or have the operator add the place with --allow-write");
            Err(err!("write_not_allowed", "{subject} may not be changed. {remedy}."))
        } else {
            Ok(())
        }
    }

    /// What a write would change and the operator has not opened, if anything.
    fn closed_place(&self, fetch: &Fetch, tenant: &str) -> Result<Option<String>> {
        if fetch.is_for_earth_engine() {
            return self.closed_in_earth_engine(fetch, tenant);
        }
        let spelled = if fetch.url.starts_with("s3://") { fetch.url.clone() } else { parse(&fetch.url)?.into() };
        Ok((!self.policy.may_write(&spelled, tenant)).then(|| without_secrets(&fetch.url)))
    }

    /// With retries. A write is repeated only where that cannot make it happen twice.
    async fn exchange(&self, fetch: &Fetch, caller: &Caller, signs: bool) -> Result<(Fetched, Vec<u8>)> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let outcome = match fetch.is_for_earth_engine() {
                true => self.ask_earth_engine(fetch, caller).await,
                false => self.follow(fetch, caller, signs).await,
            };
            let (cause, wait, was_turned_away, is_busy) = match outcome {
                Ok(done) => return Ok(done),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing { cause, wait, was_turned_away }) => (cause, wait, was_turned_away, false),
                Err(Failure::Busy { wait }) => ("answered 429 Too Many Requests".to_owned(), wait, true, true),
            };
            let is_harmless =
                fetch.only_reads() || was_turned_away || fetch.upload.is_some() || earth_engine::has_request_id(fetch);
            let jitter = 1.0 + f64::from(getrandom::u32().unwrap_or_default() % 500) / 1000.0;
            let (retries, longest) = match self.policy.retries {
                retries @ 1.. if is_busy => (PATIENCE_WITH_BUSY * retries + 1, LONGEST_BUSY_PAUSE),
                retries => (retries, LONGEST_PAUSE),
            };
            let pause =
                wait.unwrap_or_else(|| (FIRST_PAUSE * (1 << (attempts - 1).min(10))).mul_f64(jitter).min(longest));
            if attempts <= retries && is_harmless && pause <= LONGEST_PAUSE {
                sleep(pause).await;
                continue;
            }
            let remedy = match wait {
                _ if !is_harmless => "The change may or may not have been made; look before you repeat it".to_owned(),
                Some(wait) => format!("It asks to be left alone for {} s", wait.as_secs()),
                None => "Check the URL, or try again later".to_owned(),
            };
            let message = format!("{} {cause}, in {attempts} attempt(s). {remedy}.", without_secrets(&fetch.url));
            let error = Error::new("remote_unavailable", message);
            return Err(wait.into_iter().fold(error, |error, wait| error.with(RETRY_AFTER, wait.as_secs().into())));
        }
    }

    /// One attempt, through its redirects.
    async fn follow(&self, fetch: &Fetch, caller: &Caller, signs: bool) -> Result<(Fetched, Vec<u8>), Failure> {
        let key = (caller.tenant.clone(), fetch.url.clone());
        // A call asks for a file's start first. Its later ranges go straight to where that led, until the signature there expires.
        if let Some(url) = self
            .redirects
            .get(&key)
            .flatten()
            .filter(|_| fetch.range.is_some_and(|[first, _]| first > 0) && fetch.headers.is_empty())
        {
            self.check_hop(&url, fetch, true, false)?;
            let reply = self
                .send(fetch, &url, None, caller, signs)
                .await
                .inspect_err(|_| self.redirects.insert(key.clone(), None))?;
            if reply.status == 206 {
                return Ok((
                    Fetched { status: reply.status, url: without_secrets(url.as_str()), headers: reply.headers },
                    reply.body,
                ));
            }
        }
        let (mut url, mut bucket) = self.first_hop(fetch, caller)?;
        let (mut hop, mut named) = (fetch.clone(), without_secrets(&fetch.url));
        for count in 0..=MOST_REDIRECTS {
            self.check_hop(&url, fetch, count > 0, bucket.is_some())?;
            let reply = self.send(&hop, &url, bucket.take(), caller, signs).await?;
            let Some(location) = reply.location.filter(|_| matches!(reply.status, 301..=303 | 307 | 308)) else {
                if fetch.range.is_some() {
                    self.redirects.insert(key, (count > 0 && reply.status == 206).then_some(url));
                } else if reply.status == 200 && !self.policy.asset_hosts.is_empty() && self.policy.is_catalogs(&url) {
                    self.listed.note(&reply.body, &self.policy.asset_hosts);
                }
                return Ok((Fetched { status: reply.status, url: named, headers: reply.headers }, reply.body));
            };
            let next = url
                .join(&location)
                .ok()
                .filter(|next| is_plain(next) && (url.scheme(), next.scheme()) != ("https", "http"));
            let next = next.filter(|_| fetch.only_reads()).ok_or_else(|| {
                let rule = "Only reads follow redirects, and never from HTTPS to anything else";
                err!("remote_failed", "{named} redirects to {}. {rule}.", without_secrets(&location))
            })?;
            if next.origin() != url.origin() {
                hop.headers.retain(|(name, _)| ["accept", "content-type"].contains(&&*name.to_lowercase()));
            }
            // A search keeps its body through the others, or it would come back unfiltered.
            if reply.status == 303 && hop.method == "POST" {
                (hop.method, hop.body) = ("GET".to_owned(), None);
            }
            hop.url = next.to_string();
            if !hop.only_reads() {
                self.check_write(&hop, caller)?;
            }
            (named, url) = (without_secrets(next.as_str()), next);
        }
        Err(err!(
            "remote_failed",
            "{} redirects more than {MOST_REDIRECTS} times. Check the URL.",
            without_secrets(&fetch.url)
        )
        .into())
    }

    /// With its bucket, if the operator has listed that.
    fn first_hop(&self, fetch: &Fetch, caller: &Caller) -> Result<(Url, Option<&Bucket>)> {
        if !fetch.url.starts_with("s3://") {
            return Ok((parse(&fetch.url)?, None));
        }
        let found = bucket::split(&fetch.url).and_then(|(name, key)| {
            let url = |bucket: &Bucket| match &fetch.listing {
                Some((prefix, after)) => bucket.listing(prefix, after).filter(|_| fetch.method == "GET"),
                None => bucket.url(&fetch.method, key),
            };
            match self.policy.buckets(&caller.tenant).find(|bucket| bucket.name() == name) {
                Some(bucket) => Some((url(bucket)?, Some(bucket))),
                None => Some((url(&Bucket::public(name)?)?, None)),
            }
        });
        found.ok_or_else(|| malformed(&fetch.url))
    }

    fn check_hop(&self, url: &Url, fetch: &Fetch, is_redirect: bool, is_listed_bucket: bool) -> Result<()> {
        let (host, subject) = named_hop(url, fetch, is_redirect);
        check_plugin(url, fetch, &subject)?;
        if !is_listed_bucket && !self.policy.allowed.iter().any(|pattern| pattern.matches(url)) {
            if self.policy.asset_hosts.iter().any(|pattern| pattern.matches(url)) {
                let remedy =
                    "Find the item again with stac_search, or have the operator allow the host with --allow-host";
                let unlisted = || {
                    err!(
                        "host_not_allowed",
                        "{subject}, where only the assets that a catalog has returned to this server may be read. {remedy} {host}."
                    )
                };
                return (self.listed.has(url) && ["GET", "HEAD"].contains(&fetch.method.as_str()))
                    .then_some(())
                    .ok_or_else(unlisted);
            }
            let or_bucket =
                if fetch.url.starts_with("s3://") { ", or list the bucket under [[network.bucket]]" } else { "" };
            let remedy = format!("The operator can allow it with --allow-host {host}{or_bucket}");
            bail!("host_not_allowed", "{subject}, which is not an allowed host. {remedy}.");
        }
        Ok(())
    }

    /// One hop, with its host's credentials. A token that is turned down is renewed once.
    async fn send(
        &self,
        hop: &Fetch,
        url: &Url,
        bucket: Option<&Bucket>,
        caller: &Caller,
        signs: bool,
    ) -> Result<Reply, Failure> {
        let (client, credentials) = (self.clients.for_url(url)?, self.policy.credentials(url, &caller.tenant));
        let method = Method::try_from(hop.method.as_str()).map_err(Error::internal)?;
        let mut headers = headers_of(hop)?;
        headers.extend(credentials.map(|own| own.headers.clone()).unwrap_or_default());
        let service = credentials.and_then(|own| own.signing_service.as_ref()).filter(|_| signs && hop.only_reads());
        let (mut fetch, mut refused) = (Cow::Borrowed(hop), None);
        let throttle = self.throttles.get_or_insert_with(&url.origin().ascii_serialization(), || {
            Result::<_>::Ok(Throttle::new(throttle::MOST_AT_ONCE))
        })?;
        loop {
            let token = match service {
                Some(service) => self.token(service, url, refused.as_deref(), caller).await?,
                None => None,
            };
            let mut signed = url.clone();
            signed.set_query(token.as_deref().or(url.query()));
            let turn = self.geocoder_turn(url).await;
            let place = throttle.clone().enter().await;
            let signature =
                bucket.map(|bucket| bucket.headers(&hop.method, url).ok_or_else(|| malformed(&hop.url))).transpose()?;
            headers.extend(headers_of(&Fetch { headers: signature.unwrap_or_default(), ..Fetch::default() })?);
            let transfer =
                Transfer { fetch: &fetch, caller, limits: self.policy.limits, thinking_time: Duration::ZERO };
            let reply = transfer.run(client.request(method.clone(), signed).headers(headers.clone())).await;
            place.leave(matches!(reply, Err(Failure::Busy { .. })));
            drop(turn);
            let mut reply = reply?;
            // A range of packed bytes is of no use, so the file is fetched whole.
            if reply.is_packed_part && headers.remove("range").is_some() {
                if fetch.download.is_none() {
                    return Ok(Reply { status: 200, ..reply });
                }
                fetch.to_mut().range = None;
                continue;
            }
            if matches!(reply.status, 401 | 403) && token.is_some() && refused.is_none() {
                refused = token;
                continue;
            }
            if reply.status != 206 {
                let signatures = token.iter().map(String::as_str).chain(url.query()).flat_map(signatures_in);
                self.policy
                    .secrets
                    .iter()
                    .cloned()
                    .chain(signatures)
                    .for_each(|secret| strike_out(&secret, &mut reply.body));
            }
            return Ok(reply);
        }
    }

    /// Held until the answer has come, so that requests arrive at least the interval apart.
    async fn geocoder_turn(&self, url: &Url) -> Option<Turn<'_>> {
        self.policy.geocoder.as_ref().filter(|service| {
            rules::lies_under(url.as_str(), &format!("{}/search", service.trim_end_matches("/search")))
        })?;
        let turn = self.geocoder_turn.lock().await;
        sleep_until(*turn).await;
        Some(Turn(turn))
    }
}

struct Turn<'a>(tokio::sync::MutexGuard<'a, Instant>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0 = Instant::now() + GEOCODER_INTERVAL;
    }
}

/// Its host and port, and how a refusal begins.
fn named_hop(url: &Url, fetch: &Fetch, is_redirect: bool) -> (String, String) {
    let host = Pattern::of(url).map(|pattern| pattern.to_string()).unwrap_or_default();
    let subject =
        format!("{} {} {host}", without_secrets(&fetch.url), if is_redirect { "redirects to" } else { "lies on" });
    (host, subject)
}

/// A third party reaches only the hosts that it was granted.
fn check_plugin(url: &Url, fetch: &Fetch, subject: &str) -> Result<()> {
    if let Some((plugin, hosts)) = &fetch.plugin
        && !hosts.iter().any(|text| Pattern::parse(text).is_ok_and(|pattern| pattern.matches(url)))
    {
        let remedy = format!("Its manifest must ask for that host, and {FILE_NAME} grant it");
        bail!("not_granted", "{subject}, which the plugin {plugin} may not reach. {remedy}.");
    }
    Ok(())
}

fn is_plain(url: &Url) -> bool {
    ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none()
}

fn parse(text: &str) -> Result<Url> {
    Url::parse(text).ok().filter(is_plain).ok_or_else(|| malformed(text))
}

fn malformed(url: &str) -> Error {
    let remedy = "Give https://host/path or s3://bucket/key; a password belongs in the operator's configuration";
    err_argument!("{} is not a URL that can be fetched. {remedy}.", clip(&without_secrets(url), 200))
}

fn headers_of(fetch: &Fetch) -> Result<HeaderMap> {
    let range =
        fetch.range.map(|[first, end]| ("range".to_owned(), format!("bytes={first}-{}", end.saturating_sub(1))));
    let own = fetch.headers.iter().filter(|(name, _)| !RESERVED_HEADERS.contains(&&*name.to_lowercase()));
    let parse = |(name, value): (String, String)| {
        let header = HeaderName::try_from(&name).ok().zip(value.try_into().ok());
        header.ok_or_else(|| err_argument!("The header {:?} is malformed.", clip(&name, 60)))
    };
    own.cloned().chain(range).map(parse).collect()
}

/// As they stand in a query, and decoded.
fn signatures_in(query: &str) -> Vec<String> {
    let values =
        query.split('&').filter_map(|pair| pair.strip_prefix("sig=").or(pair.strip_prefix("X-Amz-Signature=")));
    let spellings =
        |value: &str| [value.to_owned(), percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned()];
    values.filter(|value| value.len() >= 8).flat_map(spellings).collect()
}

/// Servers repeat credentials in links and in complaints.
fn strike_out(secret: &str, body: &mut Vec<u8>) {
    let text = String::from_utf8_lossy(body);
    if text.contains(secret) {
        *body = text.replace(secret, "REDACTED").into_bytes();
    }
}
