//! The one error type: a code for programs, and a cause with its remedy for people.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Object;

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub const RETRY_AFTER: &str = "retry_after_seconds";
/// A detail of `output_exists`: the output that `overwrite` would let through.
pub const IN_THE_WAY: &str = "in_the_way";
/// Likewise: all of that file would go, and not only a layer or a sidecar.
pub const REPLACES_WHOLE: &str = "replaces_whole";
/// A detail of `disk_full`: the limit is on the size of one file.
pub const FILE_TOO_LARGE: &str = "file_too_large";

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: String,
    pub message: String,
    #[serde(flatten)]
    pub details: Box<Object>,
}

/// An error with this code, whose message is written as for `format!`.
#[macro_export]
macro_rules! err {
    ($code:literal, $($message:tt)+) => { $crate::Error::new($code, format!($($message)+)) };
}

/// Returns such an error.
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::err!($($error)+).into()) };
}

/// The same two for the code `invalid_argument`.
#[macro_export]
macro_rules! err_argument {
    ($($message:tt)+) => { $crate::err!("invalid_argument", $($message)+) };
}

#[macro_export]
macro_rules! bail_argument {
    ($($message:tt)+) => { $crate::bail!("invalid_argument", $($message)+) };
}

impl Error {
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), details: Box::default() }
    }

    pub fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new("invalid_argument", message)
    }

    /// A fault of ours, not of the call.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new("internal", format!("geowarrant failed: {cause}. Try again; if it recurs, report it as a bug."))
    }

    /// `action` completes "Could not ...".
    pub fn io(action: &str, cause: &io::Error) -> Self {
        use io::ErrorKind::*;
        let (code, remedy) = match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                ("disk_full", "Free some space, or ask for a smaller output.")
            }
            ReadOnlyFilesystem => {
                ("permission_denied", "Put a workspace that can be written first, or serve with --read-only.")
            }
            PermissionDenied => {
                ("permission_denied", "Change the permissions, or use a folder that the server may use.")
            }
            _ => ("io_failed", "Check the path and the disk, then try again."),
        };
        let error = Self::new(code, format!("Could not {action}: {cause}. {remedy}"));
        if cause.kind() == FileTooLarge { error.with(FILE_TOO_LARGE, true.into()) } else { error }
    }

    /// A refusal that offers `overwrite` for this output.
    pub fn in_the_way(output: &impl std::fmt::Display, message: String) -> Self {
        Self::new("output_exists", message).with(IN_THE_WAY, output.to_string().into())
    }

    /// `cause` completes "The request was refused, because ...".
    pub fn overloaded(cause: &str, retry_after: Duration) -> Self {
        let seconds = retry_after.as_secs_f64().ceil().max(1.0) as u64;
        Self::new("overloaded", format!("The request was refused, because {cause}. Try again in {seconds} s."))
            .with(RETRY_AFTER, seconds.into())
    }

    /// Likewise, for a cause that is the server's.
    pub fn unavailable(cause: &str) -> Self {
        Self { code: "unavailable".to_owned(), ..Self::overloaded(cause, Duration::from_secs(5)) }
    }

    pub fn read_only(remedy: &str) -> Self {
        let cause = "Access is read-only (--read-only, or the token's scope), so no file is written";
        Self::new("read_only", format!("{cause}. {remedy}"))
    }

    pub fn over_disk_quota(quota: u64) -> Self {
        let remedy = "Delete files under /files/, wait until query handles expire, or have the operator raise disk_mib";
        let message = format!(
            "That would take the workspace beyond its quota of {} MiB, so nothing was written. {remedy}.",
            quota >> 20
        );
        Self::new("quota_exceeded", message)
    }

    /// `how` is `cancelled` or `interrupted`.
    pub fn batch_stopped(how: &str) -> Self {
        Self::new(
            how,
            format!("The batch was {how}. The outputs so far are whole, and resume goes on with the other items."),
        )
    }

    pub fn interrupted() -> Self {
        let remedy = "Any output is whole, either the old or the new one; inspect it, then repeat the call";
        Self::new(
            "interrupted",
            format!("The server stopped, or your access changed, before this call ended. {remedy}."),
        )
    }

    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.details.insert(key.to_owned(), value);
        self
    }
}

/// At most `limit` characters of a text from outside, so that it cannot swamp a reply.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
