//! Plugins: the front loads and compiles them, and the host runs them.

mod catalog;
mod compiler;
mod component;
mod engine;
mod grants;
mod instance;
mod loader;
pub mod manifest;
mod prompt;
mod roster;
mod runtime;
mod schema;
mod subset;
mod template;
mod watches;

pub use catalog::{Catalog, DomainEntry, Plugin, ResourceEntry, ToolEntry};
pub use compiler::Compiler;
pub use component::{Component, attach_manifest};
pub use grants::{DEFAULT_MEMORY_MIB, DEFAULT_SECONDS, Want};
pub use loader::{Sources, load};
pub use roster::{Member, Roster};
pub use runtime::{Ran, Runtime};
pub use schema::{BACKGROUND, JUSTIFICATION_SCHEMA, JUSTIFICATIONS};
