//! Fetching an identity provider's keys, from the one URL that the operator's configuration names.

use std::error::Error;
use std::time::Duration;

use serde_json::Value;
use url::Url;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 1 << 20;

/// It follows no redirect, which could lead anywhere.
pub async fn fetch_json(url: &Url) -> Result<Value, Box<dyn Error + Send + Sync>> {
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIME_LIMIT);
    // Plain HTTP is allowed only on loopback, which a proxy would not reach.
    let client = if url.scheme() == "http" { client.no_proxy().tls_certs_only([]) } else { client };
    let mut response = client.build()?.get(url.clone()).send().await.map_err(reqwest::Error::without_url)?;
    if !response.status().is_success() {
        return Err(format!("the answer was {}", response.status()).into());
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        if body.len() > MAX_BYTES {
            return Err(format!("the answer is longer than {MAX_BYTES} bytes").into());
        }
    }
    Ok(serde_json::from_slice(&body)?)
}
