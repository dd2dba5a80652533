//! The value of each cell, from the features that mark it. Which cells a feature marks is GDAL's answer.

use geowarrant_kit::prelude::*;

/// Cells are marked this many columns at a time, since a long outline is walked again for each piece.
const STRIP_WIDTH: u32 = 8192;

#[input]
#[derive(Clone, Copy, PartialEq)]
pub enum Merge {
    Last,
    First,
    Min,
    Max,
    Sum,
    Count,
}

impl Merge {
    pub fn adds(self) -> bool {
        matches!(self, Self::Sum | Self::Count)
    }
}

pub struct Burner<'a> {
    shapes: &'a Geometries,
    values: &'a [f64],
    bounds: Vec<Option<Bounds>>,
    is_point: Vec<bool>,
    /// The features that have a value, with the one that wins a cell last.
    order: Vec<u32>,
    merge: Merge,
    all_touched: bool,
    size: Size,
    /// With NaN where nothing is.
    strip: Option<(Window, Vec<f64>)>,
    shows: Vec<bool>,
    pub marked: u64,
}

impl<'a> Burner<'a> {
    /// The shapes are in columns and rows.
    pub fn new(shapes: &'a Geometries, values: &'a [f64], merge: Merge, all_touched: bool, size: Size) -> Result<Self> {
        let mut order = indices_where(values, |value| !value.is_nan());
        if matches!(merge, Merge::Min | Merge::Max) {
            order.sort_by(|a, b| values[*a as usize].total_cmp(&values[*b as usize]));
        }
        if matches!(merge, Merge::Min | Merge::First) {
            order.reverse();
        }
        let (bounds, is_point) =
            (shapes.bounds(), shapes.flat_types().into_iter().map(|flat| flat == GeometryType::Point).collect());
        Ok(Self {
            shapes,
            values,
            bounds,
            is_point,
            order,
            merge,
            all_touched,
            size,
            strip: None,
            shows: vec![false; values.len()],
            marked: 0,
        })
    }

    /// Windows come row by row, and none spans two strips.
    pub fn burn(&mut self, window: Window, fill: f64, cells: &mut Vec<f64>) -> Result<()> {
        let column = window.column / STRIP_WIDTH * STRIP_WIDTH;
        let (strip, values) =
            match self.strip.take().filter(|(strip, _)| (strip.column, strip.row) == (column, window.row)) {
                Some(known) => known,
                None => {
                    let strip = Window { column, width: STRIP_WIDTH.min(self.size.width - column), ..window };
                    (strip, self.burn_strip(strip)?)
                }
            };
        for row in values.chunks(strip.width as usize) {
            let own = &row[(window.column - column) as usize..][..window.width as usize];
            self.marked += own.iter().filter(|value| !value.is_nan()).count() as u64;
            cells.extend(own.iter().map(|value| if value.is_nan() { fill } else { *value }));
        }
        self.strip = Some((strip, values));
        Ok(())
    }

    fn burn_strip(&mut self, strip: Window) -> Result<Vec<f64>> {
        let near: Vec<(u32, Window)> =
            self.order.iter().filter_map(|feature| Some((*feature, self.reach(*feature, strip)?))).collect();
        if !self.merge.adds() {
            let labels = self
                .shapes
                .select(&near.iter().map(|(feature, _)| *feature).collect::<Vec<_>>())?
                .label(strip, self.all_touched)?;
            let value = |label: u32| {
                let Some((feature, _)) = near.get((label as usize).wrapping_sub(1)) else { return f64::NAN };
                self.shows[*feature as usize] = true;
                self.values[*feature as usize]
            };
            return Ok(labels.into_iter().map(value).collect());
        }
        // One at a time, since GDAL would add a feature to a cell once for each of its parts or segments.
        let mut cells = vec![f64::NAN; strip.cells() as usize];
        for (feature, own) in near {
            let labels = if self.is_point[feature as usize] {
                vec![1]
            } else {
                self.shapes.select(&[feature])?.label(own, self.all_touched)?
            };
            for place in indices_where(labels, |label| label > 0) {
                let (column, row) =
                    (own.column - strip.column + place % own.width, own.row - strip.row + place / own.width);
                let cell = &mut cells[(row * strip.width + column) as usize];
                *cell = self.values[feature as usize] + if cell.is_nan() { 0.0 } else { *cell };
                self.shows[feature as usize] = true;
            }
        }
        Ok(cells)
    }

    /// The cells of the strip that a feature might mark.
    fn reach(&self, feature: u32, strip: Window) -> Option<Window> {
        let (bounds, margin) = (self.bounds[feature as usize]?, f64::from(!self.is_point[feature as usize]));
        let span = |low: f64, high: f64, first: u32, count: u32| {
            let (from, to) =
                ((low.floor() - margin).max(first.into()), (high.floor() + 1.0 + margin).min(f64::from(first + count)));
            (from < to).then_some((from as u32, (to - from) as u32))
        };
        let ((column, width), (row, height)) = (
            span(bounds.min_x, bounds.max_x, strip.column, strip.width)?,
            span(bounds.min_y, bounds.max_y, strip.row, strip.height)?,
        );
        Some(Window { column, row, width, height })
    }

    /// Those with a value that is in no cell.
    pub fn missed(&self) -> Vec<u32> {
        indices_where(self.shows.iter().zip(self.values), |(shows, value)| !shows && !value.is_nan())
    }
}
