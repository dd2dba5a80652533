//! The reasons that gdal-mcp stored. They are only ever read.
//!
//! Its files hold no choice, so one is found by working out the name that gdal-mcp would have given it.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::{Assessed, Justification, StoredJustification};
use crate::{Root, STATE_FOLDER};

pub struct Inherited {
    pub roots: Vec<Arc<Root>>,
}

impl Inherited {
    /// Every record of one of these spellings of a choice, under one of gdal-mcp's hashes of its prompt.
    pub fn find(&self, decision: &Assessed, spellings: &[Value], prompt_hashes: &[String]) -> Vec<StoredJustification> {
        let keys = prompt_hashes
            .iter()
            .flat_map(|hash| spellings.iter().map(move |choice| key(&decision.domain, hash, choice)));
        keys.flat_map(|key| self.roots.iter().filter_map(move |root| read(root, decision, &key))).collect()
    }
}

fn read(root: &Root, decision: &Assessed, key: &str) -> Option<StoredJustification> {
    let path = Path::new(STATE_FOLDER).join("justifications").join(&decision.domain).join(format!("{key}.json"));
    let mut record: Value = serde_json::from_slice(&root.dir().read(path).ok()?).ok()?;
    record.as_object_mut()?.insert("domain".to_owned(), decision.domain.clone().into());
    let created = chrono::DateTime::from_timestamp(record["_meta"]["created_at"].as_f64().unwrap_or(0.0) as i64, 0)?;
    Some(StoredJustification {
        accepted: None,
        key: key.to_owned(),
        created_at: created.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
        // Which dataset it was first given for is not known.
        decision: Assessed { datasets: Vec::new(), ..decision.clone() },
        justification: serde_json::from_value::<Justification>(record).ok()?,
    })
}

/// Over compact JSON with sorted keys and only ASCII, as Python writes it.
fn key(domain: &str, prompt_hash: &str, choice: &Value) -> String {
    let mut fields = normalise("", choice);
    if fields.is_object() {
        (fields["domain"], fields["prompt_hash"]) = (domain.into(), prompt_hash.into());
    }
    fields.sort_all_objects();
    let escape = |unit: u16| if unit < 0x80 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    format!("sha256:{}", super::sha256(fields.to_string().encode_utf16().map(escape).collect::<String>()))
}

fn normalise(name: &str, value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            members.iter().map(|(name, member)| (name.clone(), normalise(name, member))).collect()
        }
        Value::Array(items) => items.iter().map(|item| normalise(name, item)).collect(),
        Value::Null => "unknown".into(),
        Value::String(text) => match text.trim() {
            "" => "unknown".into(),
            text if name.contains("crs") => text.to_uppercase().into(),
            text if name.contains("method") || name.contains("resampling") => text.to_lowercase().into(),
            text => text.into(),
        },
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::key;

    /// The names of files that gdal-mcp 1.2.0 wrote.
    #[test]
    fn keys_are_those_of_gdal_mcp() {
        assert_eq!(
            key("crs_datum", "ca0c6a71b57bda23", &json!({"dst_crs": " epsg:3857"})),
            "sha256:c7633f2013f0a0302a7215b8b491c03d551b69bf4ace567e940e2e3a145940d8"
        );
        assert_eq!(
            key("resampling", "fca9615ce28f2486", &json!({"method": "Cubic"})),
            "sha256:df4c148bbaab31964baf8f6ef4df21644f4f09b25e5fc05f00a24c31cbdc1ba8"
        );
        assert_eq!(
            key("spatial_query", "a79e2c571f441bf2", &json!({"geometry": [100, 100, 300, 300], "purpose": null})),
            "sha256:53ac398f13fe45c4e802b8c90518b52a9a576490a345ccb60068fd132f7154e7"
        );
    }
}
