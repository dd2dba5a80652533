//! From `s3://bucket/key` to a URL, signed where the operator gave keys.

use std::time::Duration;

use rusty_s3::{Credentials, S3Action, UrlStyle};
use url::Url;

use super::rules::Pattern;
use crate::config::BucketEntry;

/// Each attempt is signed afresh, and only its start must fall within this.
const SIGNATURE_LIFETIME: Duration = Duration::from_secs(900);

pub struct Bucket {
    place: rusty_s3::Bucket,
    keys: Option<Credentials>,
    requester_pays: bool,
    pub tenants: Option<Vec<String>>,
}

/// The bucket and the key. A key stands as it is, with no escapes and no query.
pub fn split(url: &str) -> Option<(&str, &str)> {
    let (bucket, key) = url.strip_prefix("s3://")?.split_once('/')?;
    let is_name = !bucket.is_empty() && bucket.bytes().all(|c| c.is_ascii_alphanumeric() || b".-_".contains(&c));
    (is_name && !key.is_empty() && key.split('/').all(|part| part != "." && part != "..")).then_some((bucket, key))
}

impl Bucket {
    pub fn new(entry: &BucketEntry) -> Result<Self, String> {
        let (name, region) = (&entry.name, entry.region.as_deref().unwrap_or("us-east-1"));
        let place = match &entry.endpoint {
            Some(endpoint) => at(endpoint.as_str(), UrlStyle::Path, name, region),
            None => at_amazon(&format!("https://s3.{region}.amazonaws.com"), name, region),
        };
        let keys = match (&entry.access_key_id, &entry.secret_access_key, &entry.session_token) {
            (None, None, None) => None,
            (Some(id), Some(key), None) => Some(Credentials::new(id.reveal()?, key.reveal()?)),
            (Some(id), Some(key), Some(token)) => {
                Some(Credentials::new_with_token(id.reveal()?, key.reveal()?, token.reveal()?))
            }
            _ => return Err(format!("the bucket {name} needs both access_key_id and secret_access_key, or neither")),
        };
        let place = place.ok_or_else(|| format!("the name, region or endpoint of the bucket {name:?} is malformed"))?;
        Ok(Self { place, keys, requester_pays: entry.requester_pays, tenants: entry.tenants.clone() })
    }

    /// One at Amazon that the operator has not listed.
    pub fn public(name: &str) -> Option<Self> {
        let place = at_amazon("https://s3.amazonaws.com", name, "us-east-1")?;
        Some(Self { place, keys: None, requester_pays: false, tenants: None })
    }

    pub fn name(&self) -> &str {
        self.place.name()
    }

    pub fn endpoint(&self) -> Option<Pattern> {
        Pattern::of(self.place.base_url())
    }

    pub fn secrets(&self) -> Vec<String> {
        let all = self.keys.iter().flat_map(|keys| [Some(keys.key()), Some(keys.secret()), keys.token()]);
        all.flatten().map(str::to_owned).collect()
    }

    pub fn url(&self, method: &str, key: &str) -> Option<Url> {
        let (place, keys) = (&self.place, self.keys.as_ref());
        Some(match method {
            "GET" => self.sign(place.get_object(keys, key)),
            "HEAD" => self.sign(place.head_object(keys, key)),
            "PUT" => self.sign(place.put_object(keys, key)),
            "DELETE" => self.sign(place.delete_object(keys, key)),
            _ => return None,
        })
    }

    fn sign<'a>(&self, mut action: impl S3Action<'a>) -> Url {
        if self.requester_pays {
            action.query_mut().insert("x-amz-request-payer", "requester");
        }
        action.sign(SIGNATURE_LIFETIME)
    }
}

/// Amazon's certificates do not cover a name with dots.
fn at_amazon(endpoint: &str, name: &str, region: &str) -> Option<rusty_s3::Bucket> {
    at(endpoint, if name.contains('.') { UrlStyle::Path } else { UrlStyle::VirtualHost }, name, region)
}

fn at(endpoint: &str, style: UrlStyle, name: &str, region: &str) -> Option<rusty_s3::Bucket> {
    rusty_s3::Bucket::new(endpoint.parse().ok()?, style, name.to_owned(), region.to_owned()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unlisted_bucket_is_amazons_and_unsigned() {
        let (name, key) = split("s3://copernicus-dem-30m/a b/c#1.tif").unwrap();
        let url = Bucket::public(name).unwrap().url("GET", key).unwrap();
        assert_eq!(url.as_str(), "https://copernicus-dem-30m.s3.amazonaws.com/a%20b/c%231.tif");
        assert_eq!(["s3://a", "s3://a/", "s3://a/../b/c", "s3://a@b/c"].map(split), [None; 4]);
    }
}
