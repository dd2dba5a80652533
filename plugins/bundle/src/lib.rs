//! What the binary carries. Only the command line depends on this, so no other crate of the host waits for a plugin.

/// The bundled components, each with its SHA-256 first.
pub static COMPONENTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// The SDK, the WIT and the templates, by their paths in the repository.
pub static SDK_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

/// Where the build left each component, named after its crate.
#[cfg(feature = "guests")]
pub const FOLDER: &str = env!("COMPONENTS_FOLDER");
