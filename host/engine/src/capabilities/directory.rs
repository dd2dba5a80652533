//! The `directory` import.

use serde_json::json;

use super::bindings::geowarrant::plugin::directory::Host;
use super::{Answer, Guest, parse_object};

impl Host for Guest {
    fn describe(&mut self, section: String) -> Answer<String> {
        Ok(self.rights.server.describe(&section)?.to_string())
    }

    fn read(&mut self, uri: String) -> Answer<String> {
        Ok(json!(self.rights.server.clone().read(&uri, &self.rights)?).to_string())
    }

    fn prompt(&mut self, name: String, arguments: String) -> Answer<String> {
        Ok(self.rights.server.prompt(&name, &parse_object(&arguments)?)?)
    }
}
