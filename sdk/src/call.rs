//! Progress, warnings and limits of the running call.

use crate::bindings::geowarrant::plugin::call as host;

pub use host::{begin_step, limit, progress, show};

/// Adds an entry to the result's `warnings`. It has an effect only in a tool's `run`.
pub fn warn(code: &str, message: impl AsRef<str>) {
    host::warn(code, message.as_ref());
}

/// Names a publication whose method this call uses: authors, year, title and source. The outputs' record lists it.
pub fn cite(reference: &str) {
    // An algorithm's own tests run without a host.
    if cfg!(target_arch = "wasm32") {
        host::cite(reference);
    }
}

/// Writes to the operator's log.
pub fn log(message: impl AsRef<str>) {
    host::log("info", message.as_ref());
}

pub(crate) fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(", at {}:{}", place.file(), place.line())).unwrap_or_default();
        host::log("panic", &format!("{}{place}", panic.payload_as_str().unwrap_or("no message")));
    }));
}
