//! Histograms, lines over time, and charts of a table's columns.

mod bars;
mod boxes;
mod columns;
mod fits;
mod histogram;
mod lines;
mod pairs;
mod plot;
mod series;
mod stack;
mod table;

pub use bars::bars;
pub use boxes::boxes;
pub use histogram::histogram;
pub use lines::series;
pub use pairs::pairs;
