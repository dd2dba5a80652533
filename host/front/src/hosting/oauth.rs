//! Bearer JWTs, checked against the issuer's published keys.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, bail, err};
use geowarrant_workspace::store;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header, Validation};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::config::OAuth;
use crate::net;

const READ_SCOPE: &str = "geowarrant:read";
const WRITE_SCOPE: &str = "geowarrant:write";
const ENTRA_HOSTS: &[&str] =
    &["login.microsoftonline.com", "login.microsoftonline.us", "sts.windows.net", "ciamlogin.com"];
/// A key that the issuer has withdrawn is trusted for this long.
const KEYS_LAST: Duration = Duration::from_secs(300);
/// Or for this long, while the issuer cannot be reached.
const KEYS_LAST_IN_NEED: Duration = Duration::from_secs(3600);
/// An unknown key may be a new one, but anyone can send a token that names one.
const FETCH_INTERVAL: Duration = Duration::from_secs(2);
const CLOCK_SKEW_SECONDS: u64 = 5;

pub struct Issuer {
    config: OAuth,
    keys: Mutex<Option<(Arc<[Jwk]>, Instant)>>,
    /// Held during a fetch. It keeps when the last one ended.
    fetching: tokio::sync::Mutex<Option<Instant>>,
}

pub struct Subject {
    pub name: String,
    /// The name of its workspace.
    pub folder: String,
    pub read_only: bool,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    #[serde(default)]
    scope: Value,
    /// Microsoft's and Okta's name for it.
    #[serde(default)]
    scp: Value,
}

impl Issuer {
    pub fn new(config: OAuth) -> Self {
        Self { config, keys: Mutex::default(), fetching: Default::default() }
    }

    /// As a client must ask for them. Microsoft Entra takes only those that begin with the API's own URI.
    pub fn scopes(&self) -> [String; 2] {
        [READ_SCOPE, WRITE_SCOPE].map(|scope| self.scope_prefix() + scope)
    }

    fn scope_prefix(&self) -> String {
        let OAuth { issuer, audience, scope_prefix, .. } = &self.config;
        let host = Url::parse(issuer).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
        match scope_prefix {
            Some(prefix) => prefix.clone(),
            None if !ENTRA_HOSTS.iter().any(|known| host == *known || host.ends_with(&format!(".{known}"))) => {
                String::new()
            }
            None if audience.contains("://") => format!("{}/", audience.trim_end_matches('/')),
            // Its version 2 tokens name the API by its client id.
            None => format!("api://{audience}/"),
        }
    }

    /// As RFC 9728 has it.
    pub fn metadata(&self, resource: &str) -> Value {
        json!({
            "resource": resource,
            "resource_name": "geowarrant",
            "authorization_servers": [self.config.issuer],
            "scopes_supported": self.scopes(), "bearer_methods_supported": ["header"],
        })
    }

    pub async fn verify(&self, token: &str) -> Result<Subject> {
        let header =
            jsonwebtoken::decode_header(token).ok().filter(|header| self.config.algorithms.contains(&header.alg));
        let header =
            header.ok_or_else(|| invalid("it is neither a tenant's token nor a JWT signed in an accepted way"))?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.config.issuer]);
        validation.set_audience(&[&self.config.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECONDS);

        let mut cause = "the issuer has no key that signed it";
        for key in self.keys_for(&header).await?.iter().filter_map(|key| DecodingKey::from_jwk(key).ok()) {
            cause = match jsonwebtoken::decode::<Claims>(token, &key, &validation).map_err(|error| error.into_kind()) {
                Ok(verified) => return self.subject(verified.claims),
                Err(ErrorKind::ExpiredSignature) => "it has expired",
                Err(ErrorKind::ImmatureSignature) => "it is not valid yet",
                Err(ErrorKind::InvalidAudience) => "it is meant for another audience",
                Err(ErrorKind::InvalidIssuer) => "it is from another issuer",
                Err(ErrorKind::MissingRequiredClaim(_) | ErrorKind::Json(_)) => "it lacks one of exp, iss, aud and sub",
                Err(_) => cause,
            };
        }
        Err(invalid(cause))
    }

    fn subject(&self, Claims { sub, scope, scp }: Claims) -> Result<Subject> {
        let prefix = self.scope_prefix();
        let lists = [&scope, &scp]
            .into_iter()
            .flat_map(|claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice));
        let scopes: Vec<_> = lists
            .filter_map(Value::as_str)
            .flat_map(str::split_whitespace)
            .map(|scope| scope.strip_prefix(&prefix).unwrap_or(scope))
            .collect();
        if sub.is_empty() {
            return Err(invalid("it names no subject"));
        } else if !scopes.contains(&READ_SCOPE) && !scopes.contains(&WRITE_SCOPE) {
            bail!(
                "insufficient_scope",
                "The token has neither the scope {READ_SCOPE} nor {WRITE_SCOPE}. Ask the issuer for one."
            );
        }
        let folder = store::digest(&json!([self.config.issuer, sub]))[..32].to_owned();
        Ok(Subject { name: sub, folder, read_only: !scopes.contains(&WRITE_SCOPE) })
    }

    async fn keys_for(&self, header: &Header) -> Result<Vec<Jwk>> {
        let known = |age: Duration| {
            let (keys, _) = self.keys.locked().clone().filter(|(_, at)| at.elapsed() < age)?;
            let fits = |key: &&Jwk| {
                (header.kid.is_none() || key.common.key_id == header.kid)
                    && key.common.public_key_use.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature)
                    && key.common.key_algorithm.as_ref().is_none_or(|algorithm| json!(algorithm) == json!(header.alg))
            };
            Some(keys.iter().filter(fits).cloned().collect::<Vec<_>>())
        };
        let has_some = |keys: &Vec<Jwk>| !keys.is_empty();
        if let Some(keys) = known(KEYS_LAST).filter(has_some) {
            return Ok(keys);
        }
        // Nobody whose key is known waits behind another's fetch.
        if self.fetching.try_lock().is_ok() || known(KEYS_LAST_IN_NEED).filter(has_some).is_none() {
            self.refresh().await;
        }
        known(KEYS_LAST_IN_NEED).ok_or_else(|| Error::unavailable("the token issuer's keys cannot be fetched"))
    }

    async fn refresh(&self) {
        let mut last = self.fetching.lock().await;
        if last.is_some_and(|at| at.elapsed() < FETCH_INTERVAL) {
            return;
        }
        match net::fetch_json(&self.config.jwks_url).await.as_ref().map(|set| set["keys"].as_array()) {
            // A key of a kind that is not known here does not spoil the others.
            Ok(Some(keys)) => {
                *self.keys.locked() =
                    Some((keys.iter().filter_map(|key| Jwk::deserialize(key).ok()).collect(), Instant::now()))
            }
            Ok(None) => tracing::error!("jwks_url gave no list of keys"),
            Err(cause) => tracing::error!("jwks_url could not be fetched: {cause}"),
        }
        *last = Some(Instant::now());
    }
}

pub fn invalid(cause: &str) -> Error {
    err!("invalid_token", "The token is refused, because {cause}. Get a new one.")
}
