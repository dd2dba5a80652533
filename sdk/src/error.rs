//! Errors that reach the agent.

use crate::Error;

/// An [`Error`] reaches the caller with its code and message.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// `message` gives the cause, then the remedy.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    pub fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new("invalid_argument", message)
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::invalid_argument(format!("The arguments cannot be read: {cause}. Correct them and call again."))
    }
}

/// Reads a JSON text that the host gave into an `#[input]` or `#[value]` type.
pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_json::from_str(text)?)
}
