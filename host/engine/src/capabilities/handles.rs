//! The `handles` import.

use std::time::Duration;

use geowarrant_protocol::Error;

use super::bindings::geowarrant::plugin::handles::{Handle, Host};
use super::{Answer, Guest};

const LONGEST_HOLD: Duration = Duration::from_secs(24 * 3600);

impl Host for Guest {
    fn reserve(&mut self, kind: String) -> Answer<Handle> {
        let file = match kind.as_str() {
            "raster" => Some("result.tif"),
            "vector" => Some("result.gpkg"),
            "parquet" => Some("result.parquet"),
            _ => None,
        };
        let file = file.filter(|_| self.rights.may_write() && self.effects.reserved.is_none());
        let handle = self.call.host.handles.reserve(
            file.ok_or_else(|| Error::new("not_granted", "A tool's run may reserve one raster or vector handle."))?,
        );
        let path = self.call.host.handles.file_of(&handle);
        let reserved = Handle {
            id: handle.id.clone(),
            uri: handle.uri(),
            output: path.to_string(),
            created_at: handle.created_at.clone(),
            expires_at: handle.expires_at.clone(),
        };
        self.take_as_output(path, false)?;
        self.effects.reserved = Some(handle);
        Ok(reserved)
    }

    fn describe(&mut self, id: String) -> Answer<String> {
        Ok(self.call.host.handles.find(&id)?.metadata.to_string())
    }

    fn release(&mut self, ids: Vec<String>, discard: bool) -> Answer<()> {
        Ok(self.call.holding.release(&ids, discard)?)
    }

    fn hold(&mut self, key: String, ids: Vec<String>, seconds: u64) -> Answer<()> {
        if !self.rights.may_write() {
            return Err(self.not_granted("hold, before the gate,", &key).into());
        }
        let live = Vec::from_iter(ids.into_iter().filter(|id| self.call.host.handles.find(id).is_ok()));
        Ok(self.call.host.handles.hold(
            &format!("{}/{key}", self.plugin()),
            live,
            Duration::from_secs(seconds).min(LONGEST_HOLD),
        )?)
    }

    fn live(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.call.host.handles.live().into_iter().map(|handle| handle.id).collect())
    }
}
