//! The steps behind a file, and a methods section written from them. `provenance`, `report` and the map's page share it.

pub mod document;
mod reasons;
pub mod record;
mod section;
mod sentence;
mod sources;
pub mod trail;
mod wording;

pub use section::Methods;
pub use sources::{Credit, Credits};
