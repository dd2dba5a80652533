//! The `state` import.

use geowarrant_protocol::bail;

use super::bindings::geowarrant::plugin::state::Host;
use super::{Answer, Guest};

const MAX_TEXT_BYTES: usize = 8 << 20;

impl Host for Guest {
    fn get(&mut self, key: String, seconds: u64) -> wasmtime::Result<Option<String>> {
        Ok(self.call.host.saved.get(self.plugin(), &key, seconds))
    }

    fn put(&mut self, key: String, text: String) -> Answer<()> {
        if text.len() > MAX_TEXT_BYTES {
            bail!("limit_exceeded", "A plugin can save {MAX_TEXT_BYTES} bytes under a key. Ask for less.");
        }
        Ok(self.call.host.saved.put(self.plugin(), &key, text)?)
    }

    fn keys(&mut self, prefix: String) -> wasmtime::Result<Vec<String>> {
        Ok(self.call.host.saved.keys(self.plugin()).into_iter().filter(|key| key.starts_with(&prefix)).collect())
    }

    fn hold(&mut self, key: String) -> Answer<()> {
        self.held = None;
        self.held = Some(self.call.host.saved.hold(self.plugin(), &key, &self.control)?);
        Ok(())
    }
}
