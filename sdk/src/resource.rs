//! Resources, which a client reads by URI.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::schema::Named;

/// Implement it on the struct of the URI's variables and query parameters. That struct's doc comment is the description.
pub trait Resource: Named + DeserializeOwned + JsonSchema {
    /// Default: the struct's name in snake case.
    const NAME: &str = Self::TYPE_NAME;
    /// Such as `notes://{topic}{?limit}`.
    const URI_TEMPLATE: &str;
    /// The URI under which it gives all its `entries`, if it is a reference text that `help` should search.
    const REFERENCE: Option<&str> = None;
    /// For one that is not JSON. Its result's `text` is then the content, and its `meta` goes with that.
    const MIME_TYPE: Option<&str> = None;

    /// An object.
    type Output: Serialize;

    fn read(&self) -> Result<Self::Output>;

    /// The values that a variable can take. The host completes files, flags and enumerations by itself.
    fn complete(_variable: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
