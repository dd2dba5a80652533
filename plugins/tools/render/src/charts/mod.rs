//! Histograms, lines over time, and charts of a table's columns.

mod bars;
mod boxes;
mod columns;
mod fits;
mod histogram;
mod lines;
mod pairs;
mod plot;
mod stack;
mod table;

pub use bars::bars;
pub use boxes::{BoxPlot, boxes};
pub use histogram::{Histogram, histogram};
pub use lines::{Line, MOST_LINES, series};
pub use pairs::pairs;
