//! Finding, checking and compiling plugins. A host runs them.

mod compiler;
mod component;
mod grants;
mod loader;
mod plugin_set;
mod subset;
mod watches;

pub use compiler::Compiler;
pub use component::{Component, attach_manifest};
pub use grants::{DEFAULT_MEMORY_MIB, DEFAULT_SECONDS, Want};
pub use loader::{Sources, load};
pub use plugin_set::{Member, PluginSet};

/// What the binary lends a front, which depends on neither the engine nor the plugins.
pub struct Builtins {
    /// The bundled components, each with its digest first.
    pub components: &'static [(&'static str, &'static [u8])],
    /// The one that is left out unless Earth Engine is configured.
    pub for_earth_engine: &'static str,
    /// As hosts configure it, since code is compiled for one configuration.
    pub new_engine: fn() -> geowarrant_protocol::Result<wasmtime::Engine>,
    pub check_imports: fn(&[u8]) -> wasmtime::Result<()>,
}
