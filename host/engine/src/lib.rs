//! The confined process: one call from start to end, the gate, what plugins may import, and their instances.

mod call;
mod capabilities;
mod dispatch;
mod holding;
mod instances;
mod reflection;

pub use dispatch::process::run;
pub use dispatch::read_arguments;
pub use instances::{check_imports, new_engine};
