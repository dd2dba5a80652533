//! One band of a placed raster, as analysis reads it.

use std::rc::Rc;

use super::{Band, DataKind, Fill, Grid, Raster, Sample};
use crate::{Crs, Dataset, Error, Point, RasterSource, Result, call, json, value};

/// In cells. Grids whose corners agree this closely are the same.
const SAME_PLACE: f64 = 0.01;

/// Real value = stored value · scale + offset.
#[value]
#[derive(Clone, Copy, PartialEq)]
pub struct Scaling {
    pub scale: f64,
    pub offset: f64,
}

impl Scaling {
    pub const NONE: Self = Self { scale: 1.0, offset: 0.0 };

    pub fn apply(self, cells: &mut [f64]) {
        // 3000 / 10000 is 0.3, and 3000 · 0.0001 is not.
        let divisor = self.scale.recip().round();
        match self {
            Self::NONE => {}
            _ if divisor.recip() == self.scale => {
                cells.iter_mut().for_each(|cell| *cell = *cell / divisor + self.offset)
            }
            _ => cells.iter_mut().for_each(|cell| *cell = *cell * self.scale + self.offset),
        }
    }
}

#[derive(Clone)]
pub struct Channel {
    pub dataset: Dataset,
    pub raster: Rc<Raster>,
    pub index: u32,
    pub grid: Grid,
    /// What is applied as it is read: by default, the band's own.
    pub scaling: Scaling,
}

impl RasterSource {
    pub fn channel(&self, band: Option<u32>) -> Result<Channel> {
        self.dataset().channel(band)
    }
}

impl Dataset {
    /// Without `band`, the first, with a warning if there are others.
    pub fn channel(&self, band: Option<u32>) -> Result<Channel> {
        let raster = Rc::new(self.raster()?);
        let unplaced = || {
            let remedy = "If it has control points, use raster_reproject first.";
            Error::new("not_georeferenced", format!("{} has no geotransform. {remedy}", self.name))
        };
        let grid = raster.grid().ok_or_else(unplaced)?;
        Channel { dataset: self.clone(), raster, index: 1, grid, scaling: Scaling::NONE }.sibling(band)
    }
}

impl Channel {
    /// Another band of the same open file, chosen as in [`Dataset::channel`].
    pub fn sibling(&self, band: Option<u32>) -> Result<Self> {
        if let (None, count @ 2..) = (band, self.raster.data_bands()?.len()) {
            call::warn(
                "band_assumed",
                format!("{} has {count} bands, and the first was read. Pass band for another.", self.name()),
            );
        }
        let index = band.unwrap_or(1);
        let band = self.raster.band(index)?;
        if band.dtype().starts_with("complex") {
            let message = format!("{} holds complex numbers. Derive amplitude or phase from it first.", self.name());
            return Err(Error::new("unsupported_dtype", message));
        }
        Ok(Self { index, scaling: Scaling { scale: band.scale(), offset: band.offset() }, ..self.clone() })
    }

    /// `scaled` is the argument of that name.
    #[must_use]
    pub fn scaled_if(self, scaled: Option<bool>) -> Self {
        if scaled == Some(false) { Self { scaling: Scaling::NONE, ..self } } else { self }
    }

    pub fn name(&self) -> &str {
        &self.dataset.name
    }

    pub fn band(&self) -> Result<Band> {
        self.raster.band(self.index)
    }

    pub fn kind(&self) -> Result<DataKind> {
        Ok(self.raster.data_kind(&self.dataset, self.index)?.kind)
    }

    /// Of the stored values.
    pub fn sample(&self) -> Result<Sample> {
        Sample::standard(&self.band()?, self.grid.size)
    }

    /// Whether float32 is too coarse for its type.
    pub fn is_wide(&self) -> Result<bool> {
        Ok(!["uint8", "int8", "uint16", "int16", "float32"].contains(&self.band()?.dtype().as_str()))
    }

    /// Whether its values are float32, so that a cell which reads as 0.3 equals only `0.3 as f32`.
    pub fn is_single(&self) -> Result<bool> {
        Ok(self.scaling == Scaling::NONE && self.band()?.dtype() == "float32")
    }

    /// Longitudes and latitudes without a datum, as NetCDF files have them, are taken for WGS 84.
    pub fn crs(&self) -> Result<Option<Crs>> {
        let own = self.raster.crs()?;
        if own.is_some() || self.raster.turn_of_longitude()?.is_none() {
            return Ok(own);
        }
        let message = "The raster gives longitudes and latitudes without a datum, so WGS 84 was assumed. Pass src_crs for another.";
        call::warn("crs_assumed", message);
        Crs::wgs84().map(Some)
    }

    /// For a tool that no domain guards against it.
    pub fn warn_of_fill(&self) -> Result<()> {
        if let Some(fill) = Fill::find(&self.sample()?) {
            call::warn("undeclared_nodata", format!("{}: {}", self.name(), fill.describe()));
        }
        Ok(())
    }

    /// The column and row at which it begins on another's grid, continued without end. An error unless their cells coincide.
    pub fn origin_on(&self, other: &Self) -> Result<[i64; 2]> {
        if Rc::ptr_eq(&self.raster, &other.raster) {
            return Ok([0, 0]);
        }
        let corners = self.grid.size.rectangle().lattice(1);
        let mut places: Vec<Point> = corners.iter().map(|corner| self.grid.transform.apply(*corner)).collect();
        match (self.crs()?, other.crs()?) {
            (Some(from), Some(to)) if from.text() != to.text() => {
                places = from.transformer_to(&to)?.transform(&places)?
            }
            (Some(_), None) | (None, Some(_)) => call::warn(
                "missing_crs",
                format!("Only one of {} and {} has a CRS, and both were taken to be in it.", self.name(), other.name()),
            ),
            _ => {}
        }
        let cells: Vec<Point> = places.into_iter().map(|place| other.grid.transform.cell_at(place)).collect();
        let origin = Point::new((cells[0].x - corners[0].x).round(), (cells[0].y - corners[0].y).round());
        let fits = |(cell, corner): (&Point, &Point)| {
            cell.distance_to(Point::new(origin.x + corner.x, origin.y + corner.y)) < SAME_PLACE
        };
        if cells.iter().zip(&corners).all(fits) {
            Ok([origin.x as i64, origin.y as i64])
        } else {
            Err(self.misfit(other)?)
        }
    }

    /// An error unless it has the very cells of `other`.
    pub fn require_grid_of(&self, other: &Self) -> Result<()> {
        let size = |channel: &Self| (channel.grid.size.width, channel.grid.size.height);
        if self.origin_on(other)? == [0, 0] && size(self) == size(other) { Ok(()) } else { Err(self.misfit(other)?) }
    }

    fn misfit(&self, other: &Self) -> Result<Error> {
        let describe = |channel: &Self| -> Result<String> {
            let (Grid { size, transform }, crs) = (channel.grid, channel.raster.crs()?);
            let ([across, down], crs) = (transform.resolution(), crs.map_or("no CRS".to_owned(), |crs| crs.label()));
            let (name, bounds) = (channel.name(), channel.grid.bounds().text());
            Ok(format!("{name} has {} x {} cells of {across} x {down} over {bounds} in {crs}", size.width, size.height))
        };
        let resampling = match self.kind()? {
            DataKind::Continuous => "bilinear",
            DataKind::Count => "sum",
            DataKind::Categorical | DataKind::Circular => "nearest",
        };
        let file = self.name().rsplit('/').next().unwrap_or_default();
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let mut arguments = json!({"uri": self.name(), "like": other.name(), "resampling": resampling, "output": format!("{stem}_aligned.tif")});
        for setting in &self.dataset.settings {
            arguments[&setting.name] = setting.value.as_str().into();
        }
        let message = format!(
            "The grids differ: {}, and {}. Align them first, and use that output: raster_reproject {arguments}",
            describe(other)?,
            describe(self)?
        );
        Ok(Error::new("grid_mismatch", message))
    }
}
