//! From `s3://bucket/key` to a URL, with a signature where the operator gave keys.
//!
//! It travels in the headers, which every store takes. Some, such as Copernicus Data Space, refuse a presigned URL.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4::SigningParams;
use percent_encoding::utf8_percent_encode;
use url::Url;

use super::rules::Pattern;
use crate::config::BucketEntry;
use geowarrant_workspace::ESCAPED_IN_URI;

pub struct Bucket {
    name: String,
    /// It ends in a slash.
    base: Url,
    region: String,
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
        let (name, region) = (entry.name.clone(), entry.region.as_deref().unwrap_or("us-east-1").to_owned());
        let base = match &entry.endpoint {
            Some(endpoint) => format!("{}/{name}/", endpoint.as_str().trim_end_matches('/')).parse().ok(),
            None => at_amazon(&format!("s3.{region}.amazonaws.com"), &name),
        };
        let keys = match (&entry.access_key_id, &entry.secret_access_key, &entry.session_token) {
            (None, None, None) => None,
            (Some(id), Some(key), token) => Some(Credentials::new(
                id.reveal()?,
                key.reveal()?,
                token.as_ref().map(|token| token.reveal()).transpose()?,
                None,
                "configuration",
            )),
            _ => return Err(format!("the bucket {name} needs both access_key_id and secret_access_key, or neither")),
        };
        let base = base.filter(|base: &Url| ["http", "https"].contains(&base.scheme()));
        let base = base.ok_or_else(|| format!("the name, region or endpoint of the bucket {name:?} is malformed"))?;
        Ok(Self { name, base, region, keys, requester_pays: entry.requester_pays, tenants: entry.tenants.clone() })
    }

    /// One at Amazon that the operator has not listed.
    pub fn public(name: &str) -> Option<Self> {
        let (base, region) = (at_amazon("s3.amazonaws.com", name)?, String::new());
        Some(Self { name: name.to_owned(), base, region, keys: None, requester_pays: false, tenants: None })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn endpoint(&self) -> Option<Pattern> {
        Pattern::of(&self.base)
    }

    pub fn secrets(&self) -> Vec<String> {
        let all = self
            .keys
            .iter()
            .flat_map(|keys| [Some(keys.access_key_id()), Some(keys.secret_access_key()), keys.session_token()]);
        all.flatten().map(str::to_owned).collect()
    }

    pub fn url(&self, method: &str, key: &str) -> Option<Url> {
        ["GET", "HEAD", "PUT", "DELETE"]
            .contains(&method)
            .then(|| format!("{}{}", self.base, utf8_percent_encode(key, ESCAPED_IN_URI)).parse().ok())?
    }

    /// Of one page of ListObjectsV2.
    pub fn listing(&self, prefix: &str, after: &str) -> Option<Url> {
        let [prefix, after] = [prefix, after].map(|key| utf8_percent_encode(key, ESCAPED_IN_URI).to_string());
        format!("{}?list-type=2&prefix={prefix}&start-after={after}", self.base).parse().ok()
    }

    /// For one attempt at one of its URLs.
    pub fn headers(&self, method: &str, url: &Url) -> Option<Vec<(String, String)>> {
        let mut headers =
            Vec::from_iter(self.requester_pays.then(|| ("x-amz-request-payer".to_owned(), "requester".to_owned())));
        let Some(identity) = self.keys.clone().map(Into::into) else { return Some(headers) };
        let mut settings = SigningSettings::default();
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        let scope =
            SigningParams::builder().identity(&identity).region(&self.region).name("s3").time(SystemTime::now());
        let own = headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let request = SignableRequest::new(method, url.as_str(), own, SignableBody::UnsignedPayload).ok()?;
        let (signed, _) = sign(request, &scope.settings(settings).build().ok()?.into()).ok()?.into_parts();
        headers.extend(signed.headers().map(|(name, value)| (name.to_owned(), value.to_owned())));
        Some(headers)
    }
}

/// Amazon's certificates do not cover a name with dots.
fn at_amazon(host: &str, name: &str) -> Option<Url> {
    if name.contains('.') { format!("https://{host}/{name}/") } else { format!("https://{name}.{host}/") }.parse().ok()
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
