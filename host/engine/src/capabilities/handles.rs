//! The `handles` import.

use geowarrant_protocol::Error;

use super::bindings::geowarrant::plugin::handles::{Handle, Host};
use super::{Answer, Guest};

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

    fn live(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.call.host.handles.live().into_iter().map(|handle| handle.id).collect())
    }
}
