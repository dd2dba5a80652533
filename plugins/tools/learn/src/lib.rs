//! `raster_learn` and `raster_accuracy`.

mod accuracy;
mod labelled;
mod learning;

use geowarrant_kit::prelude::*;

plugin! { name: "learn", capabilities: ["documents"], tools: [learning::RasterLearn, accuracy::RasterAccuracy] }

/// A confusion matrix of more could not be read, or fit in a result.
const MOST_CLASSES: usize = 64;

#[message]
#[derive(Clone, PartialEq)]
struct Class {
    code: i32,
    name: String,
}

/// A map of clusters says in it which they are, since their numbers mean nothing in another run.
const CLUSTERS_TAG: &str = "CLUSTERS";

/// Null where there is nothing to divide by.
fn finite(value: f64) -> Option<f64> {
    Some(value).filter(|own| own.is_finite())
}
