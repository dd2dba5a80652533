//! What plugins offer, as the front and a host both see it.

mod catalog;
pub mod manifest;
mod prompt;
mod schema;
mod template;

pub use catalog::{CORE_TOOLSET, Catalog, DomainEntry, Plugin, ResourceEntry, ToolEntry};
pub use prompt::{blank_form, prompt_named};
pub use schema::{BACKGROUND, JUSTIFICATION_SCHEMA, JUSTIFICATIONS, REPLACED};

/// The tool that runs those which `tools/list` leaves out.
pub const CALL_TOOL: &str = "call_tool";
