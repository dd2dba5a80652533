//! Azure storage tokens from a service such as Planetary Computer's, one for each container.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};
use geowarrant_protocol::{Fetch, Result, bail, without_secrets};
use serde_json::Value;
use url::{Host, Url};

use super::{Caller, Egress};

const RENEWAL_MARGIN: TimeDelta = TimeDelta::seconds(60);
const MOST_TOKENS: usize = 1024;

/// By tenant, and by the URL that they came from.
pub type Tokens = HashMap<(String, String), Token>;

pub struct Token {
    /// None for a container that the service does not know, which may be public.
    query: Option<String>,
    expiry: DateTime<Utc>,
}

impl Egress {
    /// The query to read `url` with. `refused` is one that the storage has just turned down.
    pub(super) async fn token(
        &self,
        service: &Url,
        url: &Url,
        refused: Option<&str>,
        caller: &Caller,
    ) -> Result<Option<String>> {
        let Some((account, container)) = container_of(url) else { return Ok(None) };
        let key = (caller.tenant.clone(), format!("{}/{account}/{container}", service.as_str().trim_end_matches('/')));
        // Held while asking, so that many reads at once ask once.
        let mut tokens = self.tokens.lock().await;
        let is_good = |token: &&Token| {
            token.expiry - RENEWAL_MARGIN > Utc::now() && (refused.is_none() || token.query.as_deref() != refused)
        };
        if let Some(token) = tokens.get(&key).filter(is_good) {
            return Ok(token.query.clone());
        }
        let (reply, body) = Box::pin(self.exchange(&Fetch::get(&key.1), caller, false)).await?;
        let said: Value = serde_json::from_slice(&body).unwrap_or_default();
        let query = said["token"].as_str().map(str::to_owned);
        if query.is_none() && reply.status != 404 {
            let cause = format!("{} gave no token (HTTP {})", key.1, reply.status);
            let subject = without_secrets(url.as_str());
            bail!("remote_denied", "{subject} could not be signed: {cause}. The container may need an account.");
        }
        let expiry = said["msft:expiry"].as_str().and_then(|time| time.parse().ok());
        if tokens.len() >= MOST_TOKENS {
            tokens.clear();
        }
        tokens.insert(
            key,
            Token { query: query.clone(), expiry: expiry.unwrap_or_else(|| Utc::now() + TimeDelta::minutes(10)) },
        );
        Ok(query)
    }
}

/// Where the host is an address, as with an emulator, the account leads the path.
fn container_of(url: &Url) -> Option<(&str, &str)> {
    let mut segments = url.path_segments()?;
    let account = match url.host()? {
        Host::Domain(domain) if domain != "localhost" => domain.split('.').next()?,
        _ => segments.next()?,
    };
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
    Some((account, segments.next()?)).filter(|(account, container)| is_name(account) && is_name(container))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_account_is_the_first_label() {
        let url = "https://sentinel2l2a01.blob.core.windows.net/sentinel2-l2/35/a.tif".parse().unwrap();
        assert_eq!(super::container_of(&url), Some(("sentinel2l2a01", "sentinel2-l2")));
    }
}
