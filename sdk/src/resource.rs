//! Resources, which a client reads by URI.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// Implement it on the struct of the URI's variables and query parameters. That struct's doc comment is the description.
pub trait Resource: DeserializeOwned + JsonSchema {
    const NAME: &str;
    /// Such as `notes://{topic}{?limit}`.
    const URI_TEMPLATE: &str;
    /// An object.
    type Output: Serialize;

    fn read(&self) -> Result<Self::Output>;

    /// The values that a variable can take. The host completes files, flags and enumerations by itself.
    fn complete(_variable: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
