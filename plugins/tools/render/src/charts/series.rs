//! The values of a chart over time, wherever they were read.

use crate::layers::Legend;
use crate::request::MOST_LINES;
use geowarrant_kit::prelude::*;

pub struct Series {
    /// Each step's date, and what to call it.
    pub steps: Vec<(Option<Date>, String)>,
    pub lines: Vec<(String, Vec<Option<f64>>)>,
    pub legend: Legend,
    pub note: String,
}

pub fn too_many_lines(count: usize) -> Result<()> {
    match count > MOST_LINES as usize {
        true => Err(err!(
            "limit_exceeded",
            "That makes {count} lines, and a chart holds {MOST_LINES}. Choose fewer features with vector_query, or one band."
        )),
        false => Ok(()),
    }
}
