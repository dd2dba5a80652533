//! What a layer's colours stand for, in numbers.

use geowarrant_kit::prelude::*;

use super::Spec;
use crate::drawing::{Color, Colormap};

#[output]
#[derive(Clone, Default)]
pub struct Legend {
    /// As the picture calls it.
    pub name: String,
    /// ramp, steps, classes, rgb, hillshade or single.
    pub style: &'static str,
    /// The band or field that the colours show.
    #[field(omit_if_empty)]
    pub quantity: Option<String>,
    /// Of its values, which are after scale and offset.
    #[field(omit_if_empty)]
    pub unit: Option<String>,
    /// Of a raster.
    #[field(omit_if_empty)]
    pub bands: Vec<u32>,
    /// How its ends or class limits were chosen.
    #[field(omit_if_empty)]
    pub method: Option<String>,
    /// One for each band or field.
    #[field(omit_if_empty)]
    pub stretch: Vec<Stretch>,
    /// Its name.
    #[field(omit_if_empty)]
    pub colormap: Option<String>,
    /// The classes, or stops along a ramp.
    pub legend: Vec<Entry>,
    /// How many rarer classes are drawn and not listed.
    #[field(omit_if_empty)]
    pub unlisted_count: Option<usize>,
    /// For vectors: polygon, outline, line or point.
    #[field(omit_if_empty)]
    pub symbol: Option<&'static str>,
    /// How many are in the picture.
    #[field(omit_if_empty)]
    pub feature_count: Option<usize>,
    /// The cells that a raster's figures rest on.
    #[field(omit_if_empty)]
    pub read: Option<Reading>,
    /// By how much a hillshade's heights were stretched, for gentle relief to show.
    #[field(omit_if_empty)]
    pub exaggeration: Option<f64>,
    #[field(skip)]
    pub ramp: Option<Colormap>,
}

#[output]
#[derive(Clone, Copy)]
pub struct Stretch {
    /// The value at the first colour.
    pub min: f64,
    /// At the last.
    pub max: f64,
    /// The lowest of those read.
    pub data_min: f64,
    /// The highest.
    pub data_max: f64,
}

#[output]
#[derive(Clone)]
pub struct Entry {
    /// As written.
    pub label: String,
    /// As #rrggbb.
    pub color: String,
    /// Of a class or a stop.
    #[field(omit_if_empty)]
    pub value: Option<Value>,
    /// A step holds values from this one.
    #[field(omit_if_empty)]
    pub from: Option<f64>,
    /// And below this one, or up to it for the last.
    #[field(omit_if_empty)]
    pub to: Option<f64>,
    /// Of features, or of the cells read.
    #[field(omit_if_empty)]
    pub count: Option<u64>,
    #[field(skip)]
    pub swatch: Color,
}

impl Entry {
    pub fn new(label: impl AsRef<str>, swatch: Color) -> Self {
        let label = report::clip(label.as_ref(), 60);
        Self { label, color: swatch.hex(), value: None, from: None, to: None, count: None, swatch }
    }
}

#[output]
#[derive(Clone)]
pub struct Reading {
    /// First column, first row, columns and rows of the raster.
    pub window: [u32; 4],
    /// The columns that it was read as.
    pub width: u32,
    /// Likewise the rows.
    pub height: u32,
    /// full, decimated or overviews.
    pub source: &'static str,
    /// The share of them that hold data.
    pub valid_fraction: f64,
}

impl Legend {
    pub fn of(spec: &Spec) -> Self {
        Self { name: spec.name(), style: "single", ..Self::default() }
    }

    /// Such as `elevation (m)`.
    pub fn caption(&self) -> Option<String> {
        match (&self.quantity, &self.unit) {
            (Some(quantity), Some(unit)) => Some(format!("{quantity} ({unit})")),
            (quantity, unit) => quantity.clone().or(unit.clone()),
        }
    }

    /// Keeps the commonest classes, in their order.
    pub fn shorten(&mut self, most: usize) {
        let mut order = Vec::from_iter(0..self.legend.len());
        order.sort_by_key(|index| std::cmp::Reverse(self.legend[*index].count));
        if self.style == "classes" && order.len() > most {
            self.unlisted_count = Some(self.unlisted_count.unwrap_or(0) + order.len() - most);
            order.truncate(most);
            order.sort_unstable();
            self.legend = order.into_iter().map(|index| self.legend[index].clone()).collect();
        }
    }
}
