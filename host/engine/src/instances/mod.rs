//! Running plugins that the front has compiled.

mod engine;
mod instance;
mod runtime;

pub use engine::{check_imports, new_engine};
pub use instance::{Linked, Worker};
pub use runtime::Runtime;
