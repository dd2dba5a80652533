//! Pixels, colours and labels, with nothing of geography.

mod canvas;
mod colors;
pub mod encoding;
pub mod numbers;
mod sheet;

pub use canvas::{Align, Canvas, Rect, Text};
pub use colors::{Color, Colormap};
pub use sheet::Sheet;
