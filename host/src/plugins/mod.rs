//! Plugins: the front loads and compiles them, and the host runs them.

mod catalog;
mod compiler;
mod engine;
mod loader;
pub mod manifest;
mod runtime;
mod schema;

pub use catalog::{Catalog, DomainEntry, Plugin, ToolEntry};
pub use compiler::Compiler;
pub use loader::{Loaded, load};
pub use runtime::{Ran, Runtime};
pub use schema::{JUSTIFICATIONS, justification_schema};
