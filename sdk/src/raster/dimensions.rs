//! A cube's dimensions, as they bear on a series of its bands.

use super::{Dimension, Raster};

impl Raster {
    /// Whether its format has dimensions of its own.
    pub fn is_cube(&self) -> bool {
        ["netCDF", "Zarr", "HDF5", "GRIB"].contains(&self.driver().as_str())
    }
}

impl Dimension {
    /// `band` counts from 1.
    pub fn of_band(&self, band: u32) -> Option<&str> {
        self.values.get(*self.indices.get(band.checked_sub(1)? as usize)? as usize).map(String::as_str)
    }

    /// Whether these bands differ in it.
    pub fn varies_over(&self, bands: &[u32]) -> bool {
        bands.windows(2).any(|pair| self.of_band(pair[0]) != self.of_band(pair[1]))
    }

    /// The argument that fixes it at its first value.
    pub fn example(&self) -> String {
        let first = self.values.first().map_or("", String::as_str);
        let value = if first.parse::<f64>().is_ok() { first.to_owned() } else { format!("{first:?}") };
        if self.name == "variable" {
            format!("variable: {value}")
        } else {
            format!("select: {{{:?}: {value}}}", self.name)
        }
    }
}
