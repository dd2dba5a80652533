//! The raster that a job writes, and what a result says of it.

use std::collections::BTreeMap;

use super::{Encoding, Extremes, SIDE};
use crate::quantity::Quantity;
use crate::raster::{Channel, DataKind, Grid, RasterLayout, Size, Window, integer_range};
use crate::report::Nodata;
use crate::{Crs, Error, OutputRaster, OutputRef, Result, input, json, output};

/// `output` and the arguments that shape it. Flatten it into a tool's arguments.
#[input]
#[derive(Clone)]
pub struct RasterTarget {
    /// The file to write, in its extension's format.
    pub output: OutputRaster,
    /// GDAL's name for the output format, such as COG.
    driver: Option<String>,
    /// GDAL creation options, such as {"COMPRESS": "ZSTD"}.
    creation_options: Option<BTreeMap<String, String>>,
}

/// An output that is laid out, and not yet begun.
pub struct Canvas {
    pub layout: RasterLayout,
    name: String,
    pub(super) grid: Grid,
    pub(super) has_stated_interleave: bool,
    crs: Option<String>,
    bands: u32,
    dtype: String,
    nodata: Option<f64>,
    /// For each band.
    quantities: Vec<Quantity>,
}

/// What was written, for a result.
#[output]
pub struct Produced {
    /// The file written.
    output: OutputRef,
    /// The number of columns.
    width: u32,
    /// The number of rows.
    height: u32,
    /// [minx, miny, maxx, maxy].
    bounds: [f64; 4],
    /// The authority's code, or else WKT.
    crs: Option<String>,
    /// NumPy's name for the type.
    dtype: String,
    /// The value that marks a cell as missing.
    nodata: Option<Nodata>,
    /// What the output is tagged as, if anything.
    data_kind: Option<DataKind>,
    /// What the first band holds, if the tool can tell.
    quantity: Option<Quantity>,
    /// How many cells of the first band have data.
    pub valid_count: u64,
    /// The lowest stored value.
    pub min: Option<f64>,
    /// The highest stored value.
    pub max: Option<f64>,
    /// The mean stored value, to 7 digits. Null for classes and angles.
    mean: Option<f64>,
}

/// For a tool that takes no format or options.
impl From<&OutputRaster> for RasterTarget {
    fn from(output: &OutputRaster) -> Self {
        Self { output: output.clone(), driver: None, creation_options: None }
    }
}

impl From<&RasterTarget> for RasterTarget {
    fn from(target: &RasterTarget) -> Self {
        target.clone()
    }
}

impl RasterTarget {
    /// One band on a channel's grid. Nodata is NaN, or the lowest value of a signed type, or the highest of an unsigned one.
    pub fn canvas(&self, like: &Channel, dtype: &str) -> Result<Canvas> {
        self.canvas_on(like.grid, like.crs()?.as_ref(), 1, dtype)
    }

    /// On a grid that no input has.
    pub fn canvas_on(&self, grid: Grid, crs: Option<&Crs>, bands: u32, dtype: &str) -> Result<Canvas> {
        self.canvas_from(RasterLayout::new(self.output.name(), grid, crs, bands, dtype), grid, crs, bands, dtype)
    }

    /// For a layout of the caller's making, which the other arguments describe.
    pub fn canvas_from(
        &self,
        layout: RasterLayout,
        grid: Grid,
        crs: Option<&Crs>,
        bands: u32,
        dtype: &str,
    ) -> Result<Canvas> {
        self.driver.iter().for_each(|driver| layout.set_driver(driver));
        self.creation_options.iter().flatten().for_each(|(name, value)| layout.set_option(name, value));
        if self.creation_options.iter().flatten().any(|(name, _)| name.eq_ignore_ascii_case("NBITS")) {
            return Err(Error::invalid_argument(
                "NBITS could cut values short here. Apply it afterwards, with raster_convert.",
            ));
        }
        layout.check()?;
        let nodata = integer_range(dtype).map_or(f64::NAN, |(low, high)| {
            if low < 0.0 { low.max(i32::MIN.into()) } else { high.min(u32::MAX.into()) }
        });
        let (name, crs, dtype) = (self.output.name().to_owned(), crs.map(Crs::text), dtype.to_owned());
        Ok(Canvas {
            layout,
            name,
            grid,
            has_stated_interleave: self
                .creation_options
                .iter()
                .flatten()
                .any(|(name, _)| name.eq_ignore_ascii_case("INTERLEAVE")),
            crs,
            bands,
            dtype,
            nodata: Some(nodata),
            quantities: vec![Quantity::unknown()],
        })
    }
}

impl Canvas {
    /// None promises that every cell will have a value.
    #[must_use]
    pub fn with_nodata(self, nodata: Option<f64>) -> Self {
        Self { nodata, ..self }
    }

    /// What its bands hold, in order.
    #[must_use]
    pub fn holding(self, quantities: impl IntoIterator<Item = Quantity>) -> Self {
        Self { quantities: quantities.into_iter().collect(), ..self }
    }

    fn kind(&self) -> Option<DataKind> {
        DataKind::common(&self.quantities).filter(|_| self.quantities.iter().all(|own| !own.is_tentative))
    }

    /// Completes one band without workers. `cells` pushes a window's values row by row, with NaN for nodata.
    pub fn fill(&self, mut cells: impl FnMut(Window, &mut Vec<f64>)) -> Result<Produced> {
        self.try_fill(|window, block| {
            cells(window, block);
            Ok(())
        })
    }

    /// As [`Self::fill`], for work that may fail. The windows are squares, and come row by row.
    pub fn try_fill(&self, cells: impl FnMut(Window, &mut Vec<f64>) -> Result<()>) -> Result<Produced> {
        self.try_fill_by(Size { width: SIDE, height: SIDE }, cells)
    }

    /// The same in windows of this size.
    pub fn try_fill_by(&self, size: Size, cells: impl FnMut(Window, &mut Vec<f64>) -> Result<()>) -> Result<Produced> {
        let mut painting = self.begin()?;
        painting.fill(0, size, cells)?;
        painting.finish()
    }

    pub(super) fn complete_layout(&self) {
        self.nodata.into_iter().for_each(|nodata| self.layout.set_nodata(nodata));
        let kind = self.layout.set_quantities(&self.quantities, self.bands);
        self.layout.set_overviews(&[], DataKind::overview_method(kind));
    }

    pub(super) fn encoding(&self) -> Encoding {
        Encoding {
            bands: self.bands as usize,
            whole: integer_range(&self.dtype),
            is_wide: ["32", "64"].iter().any(|bits| self.dtype.ends_with(bits)) && self.dtype != "float32",
            nodata: self.nodata.unwrap_or(f64::NAN),
        }
    }

    pub(super) fn describe(&self, cells: &Extremes) -> Produced {
        let (range, has_mean) =
            (cells.range(), !matches!(self.kind(), Some(DataKind::Categorical | DataKind::Circular)));
        Produced {
            output: OutputRef::new(&self.name, json!({"dtype": self.dtype})),
            width: self.grid.size.width,
            height: self.grid.size.height,
            bounds: self.grid.bounds().to_array(),
            crs: self.crs.clone(),
            dtype: self.dtype.clone(),
            nodata: self.nodata.map(Nodata),
            data_kind: self.kind(),
            quantity: self.quantities.first().filter(|first| !first.is_tentative).cloned(),
            valid_count: cells.count,
            min: range.map(|range| range.0),
            max: range.map(|range| range.1),
            // The last digits depend on how the grid was cut into blocks.
            mean: range.filter(|_| has_mean).and_then(|_| format!("{:.6e}", cells.mean()).parse().ok()),
        }
    }
}
