//! Pixels, colours and labels, with nothing of geography.

mod canvas;
mod colors;
pub mod encoding;
pub mod numbers;
pub mod pdf;
mod shaping;
mod sheet;
pub mod svg;
mod text;

pub use canvas::{Canvas, Mark, Rect};
pub use colors::{Color, Colormap};
pub use sheet::Sheet;
pub use text::{Align, Font, Text, abridged};
