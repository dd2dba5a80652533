//! One band of a placed raster, as analysis reads it.

use std::rc::Rc;

use super::{Affine, Band, DataKind, Fill, Grid, Raster, Sample};
use crate::{Bounds, Crs, Dataset, Error, InputRaster, RasterSource, Result, call, value};

/// Real value = stored value · scale + offset.
#[value]
#[derive(Clone, Copy, PartialEq)]
pub struct Scaling {
    pub scale: f64,
    pub offset: f64,
}

impl Scaling {
    pub const NONE: Self = Self { scale: 1.0, offset: 0.0 };

    pub fn of(band: &Band) -> Self {
        Self::meant(band.scale(), band.offset())
    }

    /// Files keep 0.01 as a float32, which reads back as 0.009999999776.
    fn meant(scale: f64, offset: f64) -> Self {
        let tidy = |number: f64| {
            let short = format!("{number:.3e}").parse::<f64>().ok();
            short.filter(|short| f64::from(*short as f32) == number).unwrap_or(number)
        };
        Self { scale: tidy(scale), offset: tidy(offset) }
    }

    pub fn apply(self, cells: &mut [f64]) {
        if self == Self::NONE {
            return;
        }
        // (3000 - 1000) / 10000 is 0.2, and 3000 · 0.0001 - 0.1 is not.
        let whole = |divisor: f64| {
            let parts = [self.scale, self.offset].map(|number| (number * divisor).round());
            (parts.map(|part| part / divisor) == [self.scale, self.offset]).then_some((parts, divisor))
        };
        let mut divisors = (0..10).map(|power| 10f64.powi(power)).chain([self.scale.recip().round()]);
        let ([scale, offset], divisor) = divisors.find_map(whole).unwrap_or(([self.scale, self.offset], 1.0));
        cells.iter_mut().for_each(|cell| *cell = (*cell * scale + offset) / divisor);
    }
}

/// One band of an open raster, and how its values are read.
#[derive(Clone)]
#[non_exhaustive]
pub struct Channel {
    pub dataset: Dataset,
    pub raster: Rc<Raster>,
    /// From 1.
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

impl InputRaster {
    /// The first band.
    pub fn channel(&self) -> Result<Channel> {
        self.dataset().channel(None)
    }
}

impl From<&Channel> for Dataset {
    fn from(channel: &Channel) -> Self {
        channel.dataset.clone()
    }
}

impl Dataset {
    /// Without `band`, the first, with a warning if there are others.
    pub fn channel(&self, band: Option<u32>) -> Result<Channel> {
        let channel = self.channel_on_any_grid(band)?;
        channel.require_even().map(|()| channel)
    }

    /// The same, for work that also takes an uneven grid. The channel's grid then only counts columns and rows.
    pub fn channel_on_any_grid(&self, band: Option<u32>) -> Result<Channel> {
        let raster = Rc::new(self.raster()?);
        let unplaced = || {
            let remedy = "If it has control points, use raster_reproject first.";
            Error::new("not_georeferenced", format!("{} has no geotransform. {remedy}", self.name))
        };
        let cells = Grid { size: raster.size(), transform: Affine { a: 1.0, b: 0.0, c: 0.0, d: 0.0, e: 1.0, f: 0.0 } };
        let grid = raster.grid().or(raster.is_uneven().then_some(cells)).ok_or_else(unplaced)?;
        Channel { dataset: self.clone(), raster, index: 1, grid, scaling: Scaling::NONE }.sibling(band)
    }
}

impl Channel {
    /// Another band of the same open file, chosen as in [`Dataset::channel`].
    pub fn sibling(&self, band: Option<u32>) -> Result<Self> {
        if let (None, count @ 2..) = (band, self.raster.data_bands()?.len()) {
            call::warn(
                "band_assumed",
                match self.raster.dimensions().iter().find(|dimension| dimension.values.len() > 1) {
                    Some(along) => format!(
                        "{} has {count} bands, and the first was read, as with {}. Pass another value, or band.",
                        self.name(),
                        along.example()
                    ),
                    None => {
                        format!("{} has {count} bands, and the first was read. Pass band for another.", self.name())
                    }
                },
            );
        }
        let index = band.unwrap_or(1);
        let band = self.raster.band(index)?;
        if band.dtype().starts_with("complex") {
            let message = format!("{} holds complex numbers. Derive amplitude or phase from it first.", self.name());
            return Err(Error::new("unsupported_dtype", message));
        }
        Ok(Self { index, scaling: Scaling::of(&band), ..self.clone() })
    }

    pub fn require_even(&self) -> Result<()> {
        if !self.raster.is_uneven() {
            return Ok(());
        }
        let remedy = "raster_sample, zonal_stats and raster_stats read it as it is; for other work, bring it to a regular grid with raster_reproject";
        Err(Error::new("not_georeferenced", format!("The cells of {} are unevenly spaced. {remedy}.", self.name())))
    }

    /// In its CRS.
    pub fn bounds(&self) -> Result<Bounds> {
        Ok(self.raster.extent()?.unwrap_or(self.grid.bounds()))
    }

    /// `scaled` is the argument of that name.
    #[must_use]
    pub fn scaled_if(self, scaled: Option<bool>) -> Self {
        if scaled == Some(false) { Self { scaling: Scaling::NONE, ..self } } else { self }
    }

    /// Whether its CRS counts downwards.
    pub fn holds_depths(&self) -> Result<bool> {
        Ok(self
            .raster
            .crs()?
            .and_then(|crs| crs.vertical_name())
            .is_some_and(|name| name.to_lowercase().contains("depth")))
    }

    /// Depths are read with their sign turned.
    pub fn into_heights(self) -> Result<Self> {
        if !self.holds_depths()? {
            return Ok(self);
        }
        call::warn(
            "depths_negated",
            format!("The CRS of {} counts downwards, so larger values were taken to lie lower.", self.name()),
        );
        Ok(Self { scaling: Scaling { scale: -self.scaling.scale, offset: -self.scaling.offset }, ..self })
    }

    pub fn name(&self) -> &str {
        &self.dataset.name
    }

    pub fn band(&self) -> Result<Band> {
        self.raster.band(self.index)
    }

    /// Of the values as they are read. Stored values that await a scale are in none.
    pub fn unit(&self) -> Result<Option<String>> {
        let band = self.band()?;
        Ok(band.declared_unit().filter(|_| self.scaling != Scaling::NONE || Scaling::of(&band) == Scaling::NONE))
    }

    pub fn kind(&self) -> Result<DataKind> {
        Ok(self.raster.quantity(&self.dataset, self.index)?.data_kind())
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

    /// For a tool whose result stands even so.
    pub fn warn_of_fill(&self) -> Result<()> {
        self.require_no_fill(|_| true)
    }

    /// For a tool that no domain guards against it. A value such as -9999 ends the call, unless the call states a nodata
    /// value or `is_handled` says so. 0 and 255 may well be real, and get a warning.
    pub fn require_no_fill(&self, is_handled: impl FnOnce(f64) -> bool) -> Result<()> {
        let Some(fill) = Fill::find(&self.sample()?) else { return Ok(()) };
        let message = format!("{}: {}", self.name(), fill.describe());
        if fill.is_sentinel() && self.dataset.setting("src_nodata").is_none() && !is_handled(fill.value) {
            let remedy = "If it is a real value, pass as src_nodata one that does not occur";
            return Err(Error::new("undeclared_nodata", format!("{message} {remedy}.")));
        }
        call::warn("undeclared_nodata", message);
        Ok(())
    }
}
