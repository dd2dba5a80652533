//! One Cloud project: its credentials, the tokens minted from them, and the service's limits on its requests.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use geowarrant_protocol::{Error, Fetch, Result, clip, err};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};
use url::Url;

use crate::config::AccountEntry;
use crate::net::throttle::{Place, Throttle};
use crate::net::transfer::{Failure, Transfer};
use crate::net::{Caller, Egress};

const ISSUER: &str = "https://oauth2.googleapis.com/token";
/// Those of Google's own client. Exports need the last two.
const SCOPES: [&str; 4] = ["earthengine", "cloud-platform", "drive", "devstorage.full_control"];
const LIFETIME_SECONDS: i64 = 3600;
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);
/// A project's default quotas.
const MOST_AT_ONCE: u32 = 40;
const MOST_A_SECOND: usize = 100;

pub struct Account {
    pub project: String,
    pub tenants: Option<Vec<String>>,
    credential: Credential,
    /// By tenant, each with the time to renew it. A lock is held while asking, so that many requests at once ask once.
    tokens: Mutex<HashMap<String, (String, Instant)>>,
    throttle: Arc<Throttle>,
    /// When the latest requests began.
    starts: Mutex<VecDeque<Instant>>,
}

enum Credential {
    Token(String),
    ServiceAccount { issuer: Url, email: String, key_id: Option<String>, key: EncodingKey },
    User { issuer: Url, refresh_token: String, client_id: String, client_secret: String },
}

impl Account {
    pub fn new(entry: &AccountEntry) -> Result<Self, String> {
        let project = entry.project.trim();
        if project.is_empty() || !project.bytes().all(|c| c.is_ascii_alphanumeric() || b"-.:".contains(&c)) {
            return Err("project under [earth_engine] must be a Cloud project's id, such as my-project".to_owned());
        }
        let credential = match (&entry.credentials, &entry.access_token) {
            (Some(file), None) => Credential::read(file).map_err(|cause| format!("{} {cause}", file.display()))?,
            (None, Some(token)) => Credential::Token(token.reveal()?),
            _ => return Err("[earth_engine] needs one of credentials and access_token".to_owned()),
        };
        Ok(Self {
            project: project.to_owned(),
            tenants: entry.tenants.clone(),
            credential,
            tokens: Mutex::default(),
            throttle: Throttle::new(MOST_AT_ONCE),
            starts: Mutex::default(),
        })
    }

    /// Where its tokens come from.
    pub fn issuer(&self) -> Option<&Url> {
        match &self.credential {
            Credential::Token(_) => None,
            Credential::ServiceAccount { issuer, .. } | Credential::User { issuer, .. } => Some(issuer),
        }
    }

    /// Waits until the project's quotas have room for a request.
    pub async fn turn(&self) -> Place {
        let place = self.throttle.clone().enter().await;
        let mut starts = self.starts.lock().await;
        if starts.len() == MOST_A_SECOND {
            sleep_until(starts[0] + Duration::from_secs(1)).await;
            starts.pop_front();
        }
        starts.push_back(Instant::now());
        place
    }
}

impl Credential {
    /// The error follows the file's name, and repeats nothing of its content.
    fn read(file: &Path) -> Result<Self, String> {
        let content = std::fs::read(file).map_err(|cause| format!("cannot be read ({cause})"))?;
        let saved: Value = serde_json::from_slice(&content).map_err(|_| "is not JSON, as Google saves credentials")?;
        let member = |name: &str| saved[name].as_str().map(str::to_owned);
        let issuer: Url =
            member("token_uri").as_deref().unwrap_or(ISSUER).parse().map_err(|_| "has a token_uri that is no URL")?;
        super::trusted(&issuer)?;
        if let Some((email, key)) = member("client_email").zip(member("private_key")) {
            let key = EncodingKey::from_rsa_pem(key.as_bytes()).map_err(|_| "has a private_key that is no RSA key")?;
            return Ok(Self::ServiceAccount { issuer, email, key_id: member("private_key_id"), key });
        }
        let refresh_token = member("refresh_token").ok_or("is no service account's key, and has no refresh_token")?;
        let (client_id, client_secret) = member("client_id").zip(member("client_secret")).ok_or(
            "does not name the client_id and client_secret that its refresh_token was given to. \
             `gcloud auth application-default login` writes a file that does",
        )?;
        Ok(Self::User { issuer, refresh_token, client_id, client_secret })
    }

    /// The form that is exchanged for a token (RFC 7523, and section 6 of RFC 6749).
    fn grant(&self) -> Result<String> {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        match self {
            Self::Token(_) => {}
            Self::ServiceAccount { email, key_id, key, .. } => {
                let scope = SCOPES.map(|scope| format!("https://www.googleapis.com/auth/{scope}")).join(" ");
                let now = chrono::Utc::now().timestamp();
                let claims =
                    json!({"iss": email, "aud": ISSUER, "scope": scope, "iat": now, "exp": now + LIFETIME_SECONDS});
                let header = Header { kid: key_id.clone(), ..Header::new(Algorithm::RS256) };
                let assertion = jsonwebtoken::encode(&header, &claims, key).map_err(Error::internal)?;
                form.extend_pairs([
                    ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
                    ("assertion", &assertion),
                ]);
            }
            Self::User { refresh_token, client_id, client_secret, .. } => {
                form.append_pair("grant_type", "refresh_token");
                form.extend_pairs([
                    ("refresh_token", refresh_token),
                    ("client_id", client_id),
                    ("client_secret", client_secret),
                ]);
            }
        }
        Ok(form.finish())
    }
}

impl Egress {
    /// `refused` is one that the service has just turned down.
    pub(super) async fn token_of(
        &self,
        account: &Account,
        refused: Option<&str>,
        caller: &Caller,
    ) -> Result<String, Failure> {
        let issuer = match &account.credential {
            Credential::Token(token) => return Ok(token.clone()),
            Credential::ServiceAccount { issuer, .. } | Credential::User { issuer, .. } => issuer,
        };
        let mut tokens = account.tokens.lock().await;
        tokens.retain(|_, (token, renewal)| *renewal > Instant::now() && Some(token.as_str()) != refused);
        if let Some((token, _)) = tokens.get(&caller.tenant) {
            return Ok(token.clone());
        }
        let fetch =
            Fetch { method: "POST".to_owned(), body: Some(account.credential.grant()?), ..Fetch::get(issuer.as_str()) };
        let request = self
            .clients
            .for_url(issuer)?
            .post(issuer.clone())
            .header("content-type", "application/x-www-form-urlencoded");
        let transfer = Transfer { fetch: &fetch, caller, limits: self.policy.limits, thinking_time: Duration::ZERO };
        let reply = transfer.run(request).await.map_err(|failure| match failure {
            // The request that needed the token was not sent.
            Failure::Passing { cause, wait, .. } => {
                Failure::Passing { cause: format!("needs a token, and {issuer} {cause}"), wait, was_turned_away: true }
            }
            other => other,
        })?;
        let said: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let token = said["access_token"].as_str().ok_or_else(|| {
            // Its description may repeat what was sent.
            let cause = said["error"].as_str().map(|code| format!(", {}", clip(code, 24))).unwrap_or_default();
            let remedy = "The operator must renew the credentials under [earth_engine], or check the machine's clock";
            err!("remote_denied", "{issuer} gave no token (HTTP {}{cause}). {remedy}.", reply.status)
        })?;
        let lifetime =
            Duration::from_secs(said["expires_in"].as_u64().unwrap_or(u64::MAX).min(LIFETIME_SECONDS as u64));
        let renewal = Instant::now() + lifetime - RENEWAL_MARGIN.min(lifetime / 2);
        tokens.insert(caller.tenant.clone(), (token.to_owned(), renewal));
        Ok(token.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_project_keeps_to_forty_requests_at_once_and_a_hundred_a_second() {
        let entry = toml_edit::de::from_str("project = 'p'\naccess_token = 't'").unwrap();
        let (account, start) = (Account::new(&entry).unwrap(), Instant::now());
        let places = Vec::from_iter((0..50).filter_map(|_| tokio::task::unconstrained(account.turn()).now_or_never()));
        assert_eq!(places.len(), 40);
        drop(places);
        for _ in 40..=MOST_A_SECOND {
            account.turn().await;
        }
        assert!(start.elapsed() >= Duration::from_secs(1));
    }
}
