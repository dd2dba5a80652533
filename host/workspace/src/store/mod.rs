//! What geowarrant keeps under `.preflight`: justifications, open decisions, query results, provenance, the trash and what plugins save.

pub mod batch;
mod cache;
mod fingerprint;
mod handles;
mod inherited;
mod jobs;
pub mod lineage;
pub mod note;
pub mod provenance;
mod pruning;
mod quantities;
mod records;
mod saved;
mod trash;
mod versioned;

pub use cache::Cache;
pub use fingerprint::{FileFingerprint, content_digest, digesting, fingerprint_files};
pub use handles::{Handle, Handles};
pub use inherited::Inherited;
pub use jobs::{Job, Jobs, OwnedJob, State, brief};
pub use pruning::count_records;
pub use quantities::{Quantities, QuantityRecord};
pub use records::{Alternative, Assessed, Finding, Justification, Severity, StoredJustification};
pub use saved::Saved;
pub use trash::{Reason, Trash, TrashEntry};

use std::sync::OnceLock;

use geowarrant_protocol::sync::BoundedCache;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{CheckedPath, Stamp};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The digest of a value, whatever the order of its keys and however its whole numbers are written.
pub fn digest(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    drop_zero_fractions(&mut value);
    sha256(value.to_string())
}

fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(members) => members.values_mut().for_each(drop_zero_fractions),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 9e15) {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}

pub fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// What has been read in one folder, and is costly to read again.
pub(crate) struct Known {
    digests: BoundedCache<Stamp, fingerprint::Digests>,
    pub digest_folder: OnceLock<CheckedPath>,
    /// By id. A record never changes, and each overwriting looks at them all.
    trash: BoundedCache<String, trash::Record>,
}

impl Default for Known {
    fn default() -> Self {
        Self { digests: BoundedCache::new(4096), digest_folder: OnceLock::new(), trash: BoundedCache::new(16_384) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn digest_ignores_key_order_and_number_spelling() {
        // printf '{"a":100,"b":[1.5]}' | sha256sum
        let expected = "774d8d71eb4821576d8ad56987d61c3711af6cacaaf69fa3442f0075e0c5ddb9";
        assert_eq!(super::digest(&json!({"b": [1.5], "a": 100.0})), expected);
    }
}
