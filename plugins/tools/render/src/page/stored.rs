//! A map between calls. It names its layers' files, so each view shows them as they are then.

use geowarrant_kit::prelude::*;

use super::html::Basemap;
use crate::layers::Spec;

const FORMAT_VERSION: u64 = 1;
const PREFIX: &str = "map/";

#[value]
#[derive(Default)]
pub struct Stored {
    pub title: Option<String>,
    pub basemap: Option<String>,
    pub crs: Option<String>,
    pub layers: Vec<Spec>,
    /// Of the page last written under the default name.
    pub page_checksum: Option<u32>,
}

impl Stored {
    /// No other call changes it until this one ends.
    pub fn hold(handle: &str) -> Result<Option<Self>> {
        state::hold(&key(handle)?)?;
        Self::find(handle)
    }

    pub fn find(handle: &str) -> Result<Option<Self>> {
        let Some(text) = state::get(&key(handle)?, u64::MAX) else { return Ok(None) };
        let saved: Value = from_json(&text)?;
        if saved["version"] != FORMAT_VERSION {
            bail!("unsupported_format", "A later release saved the map {handle}. Use that, or another map.");
        }
        from_json(&saved["map"].to_string())
    }

    pub fn save(&self, handle: &str) -> Result<()> {
        state::put(&key(handle)?, &json!({"version": FORMAT_VERSION, "map": self}).to_string())
    }

    pub fn handles() -> Vec<String> {
        state::keys(PREFIX).into_iter().take(100).map(|key| key[PREFIX.len()..].to_owned()).collect()
    }

    pub fn missing(handle: &str) -> Error {
        err!("not_found", "There is no map {handle}. Start it with action add, or pass one of {:?}.", Self::handles())
    }

    pub fn basemap(&self) -> Result<Option<Basemap>> {
        self.basemap.as_deref().map_or(Ok(None), Basemap::parse)
    }
}

/// A handle is also a file's name and part of a URI.
fn key(handle: &str) -> Result<String> {
    match (1..=64).contains(&handle.len()) && handle.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c)) {
        true => Ok(format!("{PREFIX}{handle}")),
        false => {
            Err(Error::invalid_argument("map takes up to 64 letters, digits, - and _. Put other words into title."))
        }
    }
}
