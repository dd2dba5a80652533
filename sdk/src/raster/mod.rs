//! Rasters: their cells, their place on the ground, and what their values are.

mod alignment;
mod channel;
mod dimensions;
mod fill;
mod footprint;

mod sample;
mod windows;

pub use channel::{Channel, Scaling};
pub use fill::Fill;
pub use footprint::{Footprint, Footprints};

pub use sample::Sample;

pub use crate::bindings::geowarrant::plugin::raster::{
    Abilities, Affine, Band, ClassName, ControlPoint, Dimension, Grid, Raster, RasterLayout, RasterWriter, Size, Tile,
    TileStream, Values, Variable, Warp, WarpStream, Window,
};
pub use crate::data_kind::{DATA_KIND_TAG, DataKind};
use crate::report::clip;
use crate::{Bounds, Dataset, Error, Point, Result, call};

impl Dataset {
    /// Only that part of a raster, as if it were the whole.
    #[must_use]
    pub fn within(&self, Window { column, row, width, height }: Window) -> Self {
        self.clone().with("window", Some(format!("{column},{row},{width},{height}")))
    }

    /// Opens a raster that has bands. A file of several variables needs one chosen.
    pub fn raster(&self) -> Result<Raster> {
        let raster = Raster::open(self)?;
        if raster.band_count() > 0 {
            return Ok(raster);
        }
        let names: Vec<_> = raster.variables().into_iter().map(|variable| variable.name).collect();
        Err(match names.len() {
            0 => Error::new("unreadable_dataset", format!("{} has no bands. Export it again.", self.name)),
            count => Error::new(
                "variable_required",
                format!(
                    "{} holds {count} rasters. Pass variable as one of: {}.",
                    self.name,
                    clip(&names.join(", "), 1000)
                ),
            ),
        })
    }
}

impl Raster {
    /// None unless a geotransform places it.
    pub fn grid(&self) -> Option<Grid> {
        self.transform().map(|transform| Grid { size: self.size(), transform })
    }

    /// In its own CRS, on an even or an uneven grid.
    pub fn extent(&self) -> Result<Option<Bounds>> {
        let Some(crs) = self.crs()?.filter(|_| self.is_uneven()) else {
            return Ok(self.grid().map(|grid| grid.bounds()));
        };
        Ok(Bounds::of(self.locate(&self.size().rectangle().lattice(64), &crs)?))
    }

    /// 360 degrees in the unit of its x, if that is a longitude. A NetCDF file may say so without naming a datum.
    pub fn turn_of_longitude(&self) -> Result<Option<f64>> {
        Ok(match self.crs()? {
            Some(crs) => crs.turn_of_longitude(),
            None => self
                .tags()
                .iter()
                .any(|tag| tag.name.ends_with("#units") && tag.value == "degrees_east")
                .then_some(360.0),
        })
    }

    /// How far apart two x coordinates of one place are, where its map repeats.
    pub fn period(&self) -> Result<Option<f64>> {
        self.crs()?.map_or_else(|| self.turn_of_longitude(), |crs| Ok(crs.period()))
    }

    /// The one data type of these bands, since a file has one.
    pub fn common_dtype(&self, bands: &[u32], name: &str) -> Result<String> {
        let mut dtypes = bands.iter().map(|index| Ok(self.band(*index)?.dtype())).collect::<Result<Vec<_>>>()?;
        dtypes.dedup();
        let remedy = "Convert them to one type first, with raster_convert and dtype.";
        let mixed = || {
            Error::new(
                "unsupported_dtype",
                format!("The bands of {name} have different types, and a file has one. {remedy}"),
            )
        };
        dtypes.pop().filter(|_| dtypes.is_empty()).ok_or_else(mixed)
    }

    /// The bands that hold data: all but an alpha band.
    pub fn data_bands(&self) -> Result<Vec<u32>> {
        let count = self.band_count();
        let has_alpha = count > 1 && self.band(count)?.color_interpretation() == "alpha";
        Ok((1..=count - u32::from(has_alpha)).collect())
    }
}

impl Band {
    pub fn is_float(&self) -> bool {
        self.dtype().starts_with("float")
    }

    /// The lowest and highest value of an integer type.
    pub fn integer_range(&self) -> Option<(f64, f64)> {
        integer_range(&self.dtype())
    }

    /// Says so if these values, read from it, are integers too wide to have crossed exactly.
    pub fn warn_of_rounding(&self, index: u32, (low, high): (f64, f64)) {
        if self.integer_range().is_some() && high.max(-low) >= 2f64.powi(53) {
            call::warn(
                "precision_lost",
                format!(
                    "Band {index} has integers beyond 2^53, which are rounded to 16 digits. Renumber them first if they are ids."
                ),
            );
        }
    }
}

/// The lowest and highest value of an integer type.
pub fn integer_range(dtype: &str) -> Option<(f64, f64)> {
    let span = 2f64.powi(dtype.trim_start_matches('u').strip_prefix("int")?.parse().ok()?);
    Some(if dtype.starts_with('u') { (0.0, span - 1.0) } else { (-span / 2.0, span / 2.0 - 1.0) })
}

impl Size {
    pub fn cells(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    /// The whole raster in columns and rows.
    pub fn rectangle(self) -> Bounds {
        Bounds::new(0.0, 0.0, self.width.into(), self.height.into())
    }

    pub fn centre(self) -> Point {
        Point::new(f64::from(self.width) / 2.0, f64::from(self.height) / 2.0)
    }
}

impl Affine {
    pub fn apply(&self, cell: Point) -> Point {
        Point::new(self.a * cell.x + self.b * cell.y + self.c, self.d * cell.x + self.e * cell.y + self.f)
    }

    /// The columns and rows that a step in the CRS spans.
    pub fn cells_in(&self, step: Point) -> Point {
        let determinant = self.a * self.e - self.b * self.d;
        Point::new((self.e * step.x - self.b * step.y) / determinant, (self.a * step.y - self.d * step.x) / determinant)
    }

    /// The column and row of a place.
    pub fn cell_at(&self, place: Point) -> Point {
        self.cells_in(Point::new(place.x - self.c, place.y - self.f))
    }

    /// A cell's width and height in the CRS's unit.
    pub fn resolution(&self) -> [f64; 2] {
        [self.a.hypot(self.d), self.b.hypot(self.e)]
    }

    pub fn to_array(self) -> [f64; 6] {
        [self.a, self.b, self.c, self.d, self.e, self.f]
    }
}

impl Grid {
    /// Round all four corners, so it holds for a rotated grid too.
    pub fn bounds(&self) -> Bounds {
        let corners = self.size.rectangle().lattice(1).into_iter().map(|corner| self.transform.apply(corner));
        Bounds::of(corners).unwrap_or(Bounds::new(f64::NAN, f64::NAN, f64::NAN, f64::NAN))
    }
}

impl Tile {
    /// Every cell row by row, with NaN for the hidden ones.
    pub fn into_cells(self) -> Vec<f64> {
        let mut cells = match self.values {
            Values::Single(values) => values.into_iter().map(f64::from).collect(),
            Values::Double(values) => values,
        };
        for (cell, valid) in cells.iter_mut().zip(self.valid.unwrap_or_default()) {
            *cell = if valid == 0 { f64::NAN } else { *cell };
        }
        cells
    }
}
