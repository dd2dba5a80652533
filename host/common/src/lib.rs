//! What the host and the bundled plugins must do alike.

mod text;
mod wkb_type;

pub use text::{could_be_formula, natural_key, nearest, plain};
pub use wkb_type::{GeometryType, WkbType};
