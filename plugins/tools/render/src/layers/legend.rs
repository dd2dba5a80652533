//! What a layer's colours stand for, in numbers.

use geowarrant_kit::prelude::*;

use super::{Spec, naming};
use crate::drawing::{Color, Colormap, abridged};

#[output]
#[derive(Clone, Default)]
pub struct Legend {
    /// The layer's name.
    pub name: String,
    /// The legend's heading, with the unit.
    pub title: String,
    /// ramp, steps, classes, bivariate, rgb, hillshade or single.
    pub style: &'static str,
    /// The band or field that the colours show.
    #[field(omit_if_empty)]
    pub quantity: Option<String>,
    /// Of its values, which are after scale and offset.
    #[field(omit_if_empty)]
    pub unit: Option<String>,
    /// The raster's bands that are shown.
    #[field(omit_if_empty)]
    pub bands: Vec<u32>,
    /// How its ends or class limits were chosen.
    #[field(omit_if_empty)]
    pub method: Option<String>,
    /// One for each band or field.
    #[field(omit_if_empty)]
    pub stretch: Vec<Stretch>,
    /// The name of the colour ramp.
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
    /// What the circles' areas show.
    #[field(omit_if_empty)]
    pub circles: Option<Circles>,
    #[field(skip)]
    pub ramp: Option<Colormap>,
    /// The date or level of a cube's band.
    #[field(skip)]
    pub step: Option<String>,
    /// Of a bivariate map: each field's title, and the limits between its thirds.
    #[field(skip)]
    pub axes: Vec<(String, Vec<String>)>,
}

#[output]
#[derive(Clone)]
pub struct Circles {
    /// The field, with its unit.
    pub title: String,
    /// Some round values, the largest first.
    pub samples: Vec<Circle>,
}

#[output]
#[derive(Clone)]
pub struct Circle {
    /// The value, as the legend writes it.
    pub label: String,
    /// In points.
    pub radius: f64,
}

#[output]
#[derive(Clone, Copy)]
pub struct Stretch {
    /// The value at the first colour.
    pub min: f64,
    /// The value at the last colour.
    pub max: f64,
    /// The lowest value read.
    pub data_min: f64,
    /// The highest value read.
    pub data_max: f64,
}

#[output]
#[derive(Clone)]
pub struct Entry {
    /// The entry's text in the legend.
    pub label: String,
    /// The colour, as #rrggbb.
    pub color: String,
    /// The value of a class, or of a stop along a ramp.
    #[field(omit_if_empty)]
    pub value: Option<Value>,
    /// A step holds values from this one.
    #[field(omit_if_empty)]
    pub from: Option<f64>,
    /// A step holds values below this one. The last step includes it.
    #[field(omit_if_empty)]
    pub to: Option<f64>,
    /// How many features, or cells read, have this colour.
    #[field(omit_if_empty)]
    pub count: Option<u64>,
    #[field(skip)]
    pub swatch: Color,
}

impl Entry {
    pub fn new(label: impl AsRef<str>, swatch: Color) -> Self {
        let label = abridged(label.as_ref(), 60);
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
    /// The rows that it was read as.
    pub height: u32,
    /// full, decimated or overviews.
    pub source: &'static str,
    /// The share of them that hold data.
    pub valid_fraction: f64,
}

impl Legend {
    pub fn of(spec: &Spec) -> Self {
        Self { name: spec.name(), title: spec.caption(), style: "single", ..Self::default() }
    }

    /// Sets its title and unit, for values that their file calls `name`.
    pub fn entitle(&mut self, spec: &Spec, name: Option<&str>, quantity: Option<&Quantity>) {
        let (title, unit) = naming::title(name, quantity, self.unit.as_deref(), &spec.stem());
        self.title = naming::with_unit(&spec.given_name().unwrap_or(title), unit.as_deref());
        self.unit = unit;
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
