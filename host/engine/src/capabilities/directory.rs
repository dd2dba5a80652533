//! The `directory` import.

use geowarrant_protocol::plugins::prompt_named;
use serde_json::json;

use super::bindings::geowarrant::plugin::directory::Host;
use super::{Answer, Guest, parse_object};

impl Host for Guest {
    fn describe(&mut self, section: String) -> Answer<String> {
        Ok(self.call.host.describe(&section)?.to_string())
    }

    fn read(&mut self, uri: String) -> Answer<String> {
        Ok(json!(self.call.nested(&self.control)?.carry_out(|call| call.read(&uri))?).to_string())
    }

    fn prompt(&mut self, name: String, arguments: String) -> Answer<String> {
        Ok(prompt_named(&self.call.host.catalog, &name, &parse_object(&arguments)?)?.1)
    }
}
