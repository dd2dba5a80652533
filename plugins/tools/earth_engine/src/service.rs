//! Requests to Earth Engine. The front knows where it is, and adds the token.

use geowarrant_kit::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// As many as the host sends side by side.
const AT_ONCE: usize = 64;

pub struct Request {
    method: &'static str,
    route: String,
    body: Option<Value>,
}

/// The Cloud project that requests run in.
pub fn project() -> Result<String> {
    let openings: Value = from_json(&http::openings())?;
    let project = openings["earth_engine"].as_str().map(|id| format!("projects/{id}"));
    project.ok_or_else(|| {
        err!("remote_denied", "You have no Earth Engine account here. The operator can add one under [earth_engine].")
    })
}

impl Request {
    pub fn get(route: impl Into<String>) -> Self {
        Self { method: "GET", route: route.into(), body: None }
    }

    pub fn delete(route: impl Into<String>) -> Self {
        Self { method: "DELETE", ..Self::get(route) }
    }

    pub fn post(route: impl Into<String>, body: Value) -> Self {
        Self { method: "POST", route: route.into(), body: Some(body) }
    }

    /// `action` is such as `value:compute`.
    pub fn in_project(action: &str, body: Value) -> Result<Self> {
        Ok(Self::post(format!("{}/{action}", project()?), body))
    }

    pub fn with_query(mut self, name: &str, value: &str) -> Self {
        let mark = if self.route.contains('?') { '&' } else { '?' };
        self.route += &format!("{mark}{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
        self
    }

    fn to_http(&self) -> http::Request {
        let (method, body) = (self.method.to_owned(), self.body.as_ref().map(Value::to_string));
        http::Request { method, url: format!("ee://{}", self.route), headers: Vec::new(), body }
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        Ok(checked(http::send(&[self.to_http()])?.swap_remove(0)?)?.body)
    }

    pub fn send(&self) -> Result<Value> {
        parsed(&self.bytes()?)
    }

    /// None where there is no such thing.
    pub fn find(&self) -> Result<Option<Value>> {
        self.send().map(Some).or_else(|error| if error.code == "not_found" { Ok(None) } else { Err(error) })
    }

    /// Gives `take` the items under `key` of each page, until it has had enough. Says whether there were more.
    pub fn pages(mut self, key: &str, mut take: impl FnMut(Vec<Value>) -> Result<bool>) -> Result<bool> {
        let (route, mut seen) = (self.route.clone(), std::collections::HashSet::new());
        loop {
            let mut page = self.send()?;
            let wants_more = take(if let Some(Value::Array(items)) = page.get_mut(key).map(Value::take) {
                items
            } else {
                Vec::new()
            })?;
            let token = text(&page["nextPageToken"]);
            if token.is_empty() || !wants_more {
                return Ok(!token.is_empty());
            } else if !seen.insert(token.to_owned()) {
                bail!("incomplete_dataset", "Earth Engine's pages go round in a circle. Try again later.");
            }
            match &mut self.body {
                Some(body) => body["pageToken"] = token.into(),
                None => self = Self::get(route.clone()).with_query("pageToken", token),
            }
        }
    }
}

/// Side by side. `take` gets each answer in turn.
pub fn send_all(requests: &[Request], mut take: impl FnMut(Result<Value>) -> Result<()>) -> Result<()> {
    for (index, some) in requests.chunks(AT_ONCE).enumerate() {
        call::progress((index * AT_ONCE) as f64 / requests.len() as f64)?;
        for response in http::send(&Vec::from_iter(some.iter().map(Request::to_http)))? {
            take(response.and_then(checked).and_then(|response| parsed(&response.body)))?;
        }
    }
    Ok(())
}

/// Side by side, each as a raster that lasts until the next download.
pub fn download(requests: &[Request]) -> Result<Vec<Result<Dataset>>> {
    let raster = |(response, name): (http::Response, Option<String>)| {
        checked(response).map(|_| Dataset::new(&name.unwrap_or_default(), "raster"))
    };
    Ok(http::download(&Vec::from_iter(requests.iter().map(Request::to_http)))?
        .into_iter()
        .map(|answer| raster(answer?))
        .collect())
}

fn parsed(body: &[u8]) -> Result<Value> {
    let json = serde_json::from_slice::<Value>(if body.is_empty() { b"{}" } else { body }).ok();
    json.filter(|json| json.is_object() || json.is_array()).ok_or_else(|| {
        err!(
            "remote_failed",
            "Earth Engine's answer is not JSON. The operator should check the URLs under [earth_engine]."
        )
    })
}

fn checked(response: http::Response) -> Result<http::Response> {
    if response
        .headers
        .iter()
        .any(|header| header.name.ends_with("quota-status") && header.value.contains("restricted=true"))
    {
        warning!(
            "quota_restricted",
            "The project has used up its month's compute quota, so Earth Engine runs it more slowly. The results are the same."
        );
    }
    let (code, remedy) = match response.status {
        200..=299 => return Ok(response),
        400 => ("remote_refused", "Correct what it names"),
        401 => ("remote_denied", "The operator must renew the credentials or the access_token under [earth_engine]"),
        403 => (
            "remote_denied",
            "Check that the account may use the project and the asset, and that the project is registered for Earth Engine",
        ),
        404 => ("not_found", "Check the id; ee_search and ee_describe find assets"),
        409 => ("output_exists", "Choose another name"),
        _ => ("remote_failed", "The operator should check endpoint under [earth_engine]"),
    };
    let said: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let said = said["error"]["message"]
        .as_str()
        .map(|message| format!(": {}", clip(message.trim_end_matches('.'), 1500)))
        .unwrap_or_default();
    Err(Error::new(
        code,
        format!(
            "Earth Engine answered HTTP {} for {}{said}. {remedy}.",
            response.status,
            response.url.trim_start_matches("ee://")
        ),
    ))
}
