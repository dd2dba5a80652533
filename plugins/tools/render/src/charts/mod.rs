//! Histograms, and lines over time.

mod fits;
mod histogram;
mod lines;
mod plot;
mod stack;
mod table;

pub use histogram::{Histogram, histogram};
pub use lines::{Line, MOST_LINES, series};
