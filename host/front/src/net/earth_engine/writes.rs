//! What a request to Earth Engine would change. An export or a copy names that in its body.

use geowarrant_protocol::{EARTH_ENGINE, Fetch, Result};
use serde_json::Value;

use crate::net::Egress;
use crate::net::rules::lies_under;

const STORAGE: &str = "gs://";
const DRIVE: &str = "drive://";

/// Whether `--allow-write` names something that only Earth Engine writes.
pub fn is_place(prefix: &str) -> bool {
    [EARTH_ENGINE, STORAGE, DRIVE].iter().any(|scheme| prefix.starts_with(scheme))
}

/// The service starts one task for each such id, however often it is sent.
pub fn has_request_id(fetch: &Fetch) -> bool {
    fetch.is_for_earth_engine() && fetch.url.ends_with(":export") && body_of(fetch)["requestId"].is_string()
}

fn body_of(fetch: &Fetch) -> Value {
    fetch.body.as_deref().and_then(|body| serde_json::from_str(body).ok()).unwrap_or_default()
}

/// None for a request that is not understood. Cancelling a task changes no place.
fn places(fetch: &Fetch) -> Option<Vec<String>> {
    let (path, query) = fetch.url.split_once('?').unwrap_or((&fetch.url, ""));
    let (subject, verb) = path.rsplit_once(':').filter(|(_, verb)| !verb.contains('/')).unwrap_or((path, ""));
    let body = body_of(fetch);
    let asset = |name: &Value| Some(format!("{EARTH_ENGINE}{}", name.as_str()?));
    Some(match (fetch.method.as_str(), verb, query.strip_prefix("assetId=")) {
        ("POST", "", Some(id)) if subject.ends_with("/assets") && !id.contains('&') => {
            vec![format!("{subject}/{}", percent_encoding::percent_decode_str(id).decode_utf8().ok()?)]
        }
        // A query can set the same fields as a body.
        _ if !query.is_empty() => return None,
        ("POST", "cancel", _) if subject.contains("/operations/") => Vec::new(),
        ("DELETE", "", _) | ("POST", "setIamPolicy", _) => vec![subject.to_owned()],
        ("POST", "copy", _) => vec![asset(&body["destinationName"])?],
        ("POST", "move", _) => vec![subject.to_owned(), asset(&body["destinationName"])?],
        ("POST", "export", _) => {
            let (files, text) =
                (&body["fileExportOptions"], |member: &Value| member.as_str().unwrap_or_default().to_owned());
            let in_storage = |to: &Value| format!("{STORAGE}{}/{}", text(&to["bucket"]), text(&to["filenamePrefix"]));
            let in_drive = |to: &Value| format!("{DRIVE}{}", text(&to["folder"]));
            let named = [
                asset(&body["assetExportOptions"]["earthEngineDestination"]["name"]),
                files.get("cloudStorageDestination").map(in_storage),
                files.get("driveDestination").map(in_drive),
            ];
            Some(Vec::from_iter(named.into_iter().flatten())).filter(|named| !named.is_empty())?
        }
        _ => return None,
    })
}

impl Egress {
    /// The endpoint's own URL opens everything that the account can write.
    pub(in crate::net) fn closed_in_earth_engine(&self, fetch: &Fetch, tenant: &str) -> Result<Option<String>> {
        let (service, _) = self.earth_engine(tenant)?;
        let open = Vec::from_iter(self.policy.writable(tenant));
        if open.iter().any(|prefix| lies_under(&format!("{}/v1", service.endpoint), prefix)) {
            return Ok(None);
        }
        let is_open =
            |place: &String| !place.contains(['?', '#']) && open.iter().any(|prefix| lies_under(place, prefix));
        Ok(match places(fetch) {
            // Whoever may start a task may stop one.
            Some(places) if places.is_empty() && open.iter().any(|prefix| is_place(prefix)) => None,
            Some(places) if !places.is_empty() => places.into_iter().find(|place| !is_open(place)),
            _ => Some(fetch.url.clone()),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_write_is_known_by_all_that_it_changes() {
        let (one, other) = ("ee://projects/p/assets/a", "ee://projects/q/assets/b");
        let to = json!({"destinationName": "projects/q/assets/b"});
        let both = json!({"fileExportOptions": {"driveDestination": {}, "cloudStorageDestination": {"bucket": "b", "filenamePrefix": "x/y"}}});
        for (method, route, body, expected) in [
            ("POST", "assets/a:copy", &to, Some(vec![other])),
            ("POST", "assets/a:move", &to, Some(vec![one, other])),
            ("DELETE", "assets/a", &Value::Null, Some(vec![one])),
            ("POST", "assets?assetId=a%2Fb", &Value::Null, Some(vec!["ee://projects/p/assets/a/b"])),
            ("POST", "image:export", &both, Some(vec!["gs://b/x/y", "drive://"])),
            ("POST", "operations/X:cancel", &Value::Null, Some(vec![])),
            ("POST", "image:export", &json!({"bigqueryExportOptions": {}}), None),
            ("POST", "assets/a:copy?destinationName=x", &to, None),
            ("PATCH", "assets/a", &Value::Null, None),
        ] {
            let fetch = Fetch {
                method: method.to_owned(),
                body: Some(body.to_string()),
                ..Fetch::get(&format!("ee://projects/p/{route}"))
            };
            assert_eq!(json!(places(&fetch)), json!(expected), "{route}");
        }
    }
}
