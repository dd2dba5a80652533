//! Plugins: the front loads and compiles them, and the host runs them.

mod catalog;
mod compiler;
mod engine;
mod instance;
mod loader;
pub mod manifest;
mod prompt;
mod runtime;
mod schema;
mod template;

pub use catalog::{Catalog, DomainEntry, Plugin, ResourceEntry, ToolEntry};
pub use compiler::Compiler;
pub use loader::{Loaded, load};
pub use runtime::{Ran, Runtime};
pub use schema::{JUSTIFICATIONS, justification_schema};
