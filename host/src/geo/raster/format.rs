//! What an output raster will be, and whether its format and the limits allow that.

use std::collections::BTreeMap;
use std::sync::Arc;

use gdal::DriverManager;

use super::dtype::Dtype;
use super::{Grid, Raster};
use crate::geo::crs::Crs;
use crate::geo::output::unsupported_format;
use crate::geo::{Destination, ffi};
use crate::protocol::{Error, Limits, Result, clip};

pub(super) struct Format {
    pub driver: &'static str,
    extensions: &'static [&'static str],
    /// Empty for any.
    dtypes: &'static [&'static str],
    max_bands: u32,
    /// None of these names a file or loses data.
    options: &'static [&'static str],
}

const FORMATS: &[Format] = &[
    Format {
        driver: "GTiff",
        extensions: &["tif", "tiff"],
        dtypes: &[],
        max_bands: 65_535,
        options: &[
            "COMPRESS",
            "PREDICTOR",
            "ZLEVEL",
            "ZSTD_LEVEL",
            "TILED",
            "BLOCKXSIZE",
            "BLOCKYSIZE",
            "BIGTIFF",
            "INTERLEAVE",
        ],
    },
    Format {
        driver: "COG",
        extensions: &["tif", "tiff"],
        dtypes: &[],
        max_bands: 65_535,
        options: &["COMPRESS", "PREDICTOR", "LEVEL", "BLOCKSIZE", "BIGTIFF", "OVERVIEW_RESAMPLING"],
    },
    Format {
        driver: "HFA",
        extensions: &["img"],
        dtypes: &["uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"],
        max_bands: 65_535,
        options: &["COMPRESSED", "BLOCKSIZE"],
    },
    Format { driver: "PNG", extensions: &["png"], dtypes: &["uint8", "uint16"], max_bands: 4, options: &["ZLEVEL"] },
    Format {
        driver: "AAIGrid",
        extensions: &["asc"],
        dtypes: &["uint8", "int16", "uint16", "int32", "float32", "float64"],
        max_bands: 1,
        options: &[],
    },
];

const LOSSLESS: &[&str] = &["NONE", "DEFLATE", "LZW", "ZSTD", "LZMA", "PACKBITS"];

#[derive(Clone)]
pub struct Layout {
    pub destination: Destination,
    pub grid: Grid,
    pub crs: Crs,
    pub band_count: u32,
    pub dtype: String,
    pub driver: Option<String>,
    /// Names and values in upper case.
    pub options: BTreeMap<String, String>,
    pub nodata: Option<f64>,
    pub masked: bool,
    pub described_like: Option<Arc<Raster>>,
    pub tags: BTreeMap<String, String>,
}

impl Layout {
    pub fn check(&self, limits: &Limits) -> Result<()> {
        let (format, dtype) = (self.format()?, self.cell_type()?);
        self.check_size(dtype, limits)?;
        let path = &self.destination.path;
        if (!format.dtypes.is_empty() && !format.dtypes.contains(&dtype.name)) || self.band_count > format.max_bands {
            return Err(Error::new(
                "unsupported_format",
                format!(
                    "{path}: {} cannot hold {} band(s) of {}. Write a .tif.",
                    format.driver, self.band_count, dtype.name
                ),
            ));
        }
        let has_alpha = self.described_like.as_ref().is_some_and(|source| source.alpha_index().is_some());
        let reads_as_alpha = match format.driver {
            "GTiff" | "COG" => has_alpha,
            driver => driver == "PNG" && matches!(self.band_count, 2 | 4),
        };
        if has_alpha != reads_as_alpha {
            let fault = if has_alpha { "take the alpha band for data" } else { "take the last band for alpha" };
            return Err(Error::new(
                "unsupported_format",
                format!("{path}: readers of {} would {fault}. Write a .tif.", format.driver),
            ));
        }
        if let Some(nodata) = self.nodata.filter(|nodata| !dtype.can_hold(*nodata)) {
            return Err(Error::invalid_argument(format!(
                "The nodata value {nodata} does not fit the type {}. Choose one that does.",
                dtype.name
            )));
        }
        if self.described_like.as_ref().is_some_and(|source| source.band_count != self.band_count) {
            return Err(Error::invalid_argument("An output can only be described like a raster with as many bands."));
        }
        self.check_options(format)?;
        self.destination.delivery().check(path)
    }

    pub(super) fn format(&self) -> Result<&'static Format> {
        let path = &self.destination.path;
        let suited = || FORMATS.iter().filter(|format| format.extensions.contains(&path.extension().as_str()));
        let default = suited().next().ok_or_else(|| {
            unsupported_format(
                path,
                "raster",
                FORMATS.iter().filter(|format| format.driver != "COG").flat_map(|format| format.extensions).copied(),
            )
        })?;
        let Some(wanted) = &self.driver else { return Ok(default) };
        suited().find(|format| format.driver.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
            let drivers: Vec<_> = suited().map(|format| format.driver).collect();
            Error::new(
                "unsupported_format",
                format!("The driver {:?} does not write {path}. Use {}.", clip(wanted, 40), drivers.join(" or ")),
            )
        })
    }

    pub(super) fn cell_type(&self) -> Result<Dtype> {
        Dtype::named(&self.dtype).filter(|dtype| dtype.code().is_some()).ok_or_else(|| {
            Error::new(
                "unsupported_dtype",
                format!(
                    "This GDAL cannot write the type {:?}. Convert the input to int16 or float32, or use a newer GDAL.",
                    clip(&self.dtype, 40)
                ),
            )
        })
    }

    fn check_size(&self, dtype: Dtype, limits: &Limits) -> Result<()> {
        let Grid { width, height, transform } = self.grid;
        let area = transform[1] * transform[5] - transform[2] * transform[4];
        if width == 0
            || height == 0
            || self.band_count == 0
            || !area.is_normal()
            || transform.iter().any(|n| !n.is_finite())
        {
            return Err(Error::invalid_argument(
                "The output grid is empty. Check bounds, resolution, width and height.",
            ));
        }
        let cells = f64::from(width) * f64::from(height) * f64::from(self.band_count);
        let bytes = cells * dtype.bytes as f64;
        if cells > limits.cells as f64 || bytes > limits.output_bytes as f64 || width.max(height) > i32::MAX as u32 {
            return Err(Error::new(
                "limit_exceeded",
                format!(
                    "The output would have {width} x {height} cells in {} band(s), {bytes} bytes uncompressed; the limits are {} cells (--max-cells) and {} bytes (--max-output-bytes). \
                     Use a coarser resolution or smaller bounds, both in the units of the output's CRS.",
                    self.band_count, limits.cells, limits.output_bytes
                ),
            ));
        }
        Ok(())
    }

    fn check_options(&self, format: &Format) -> Result<()> {
        for (name, value) in &self.options {
            let refused = |why: String| {
                Err(Error::invalid_argument(format!(
                    "The creation option {}={} {why}.",
                    clip(name, 40),
                    clip(value, 60)
                )))
            };
            if !format.options.contains(&name.as_str()) {
                return refused(format!(
                    "is not allowed for {}. The allowed options are: {}",
                    format.driver,
                    format.options.join(", ")
                ));
            }
            if !value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return refused("must be a plain word or number".to_owned());
            }
            if name == "COMPRESS" && !LOSSLESS.contains(&value.as_str()) {
                return refused(format!("is not a lossless method. Use one of: {}", LOSSLESS.join(", ")));
            }
        }
        let driver = DriverManager::get_driver_by_name(format.driver).map_err(Error::internal)?;
        let options = ffi::c_list(self.options.iter().map(|(name, value)| format!("{name}={value}")))?;
        // SAFETY: the driver is registered and the options are a string list.
        let (valid, complaints) =
            ffi::listen(|| unsafe { gdal_sys::GDALValidateCreationOptions(driver.c_driver(), options.as_ptr()) });
        if valid == 0 {
            return Err(Error::invalid_argument(format!("{}. Correct it or leave it out.", complaints.cause())));
        }
        Ok(())
    }
}
