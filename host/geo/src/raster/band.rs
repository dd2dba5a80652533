//! What a band says about itself.

use std::sync::Arc;

use gdal::Metadata;
use gdal::raster::{ColorInterpretation, RasterBand};
use gdal_sys::GDALRasterAttributeTableH;
use geowarrant_protocol::{Result, bail, err};

use super::Raster;
use super::dtype::Dtype;
use crate::ffi;

const MAX_CLASSES: i32 = 65_536;

pub struct Band {
    pub(super) raster: Arc<Raster>,
    pub(super) index: u32,
    pub(super) dtype: Dtype,
}

impl Band {
    pub fn new(raster: &Arc<Raster>, index: u32) -> Result<Self> {
        let (path, count) = (&raster.source.path, raster.band_count);
        if !(1..=count).contains(&index) {
            bail!("unknown_band", "{path} has no band {index}. Its bands are numbered 1 to {count}.");
        }
        let dtype = with_band(raster, index, |band| {
            // SAFETY: the band is live.
            Dtype::of(unsafe { gdal_sys::GDALGetRasterDataType(band.c_rasterband()) })
        });
        let dtype = dtype.ok_or_else(|| {
            err!("unsupported_dtype", "Band {index} of {path} has an unknown data type. Convert it to Float32.")
        })?;
        Ok(Self { raster: raster.clone(), index, dtype })
    }

    fn with<T>(&self, look: impl FnOnce(&RasterBand) -> T) -> T {
        with_band(&self.raster, self.index, look)
    }

    pub fn dtype(&self) -> &'static str {
        self.dtype.name
    }

    pub fn nodata(&self) -> Option<f64> {
        let declared = self
            .raster
            .source
            .nodata
            .filter(|_| !self.is_alpha())
            .or_else(|| self.with(|band| band.no_data_value()))?;
        // Files give it in decimal digits, which need not be the float32 that the cells hold.
        Some(if self.dtype.name == "float32" && self.dtype.can_hold(declared) {
            f64::from(declared as f32)
        } else {
            declared
        })
    }

    fn is_alpha(&self) -> bool {
        self.raster.alpha_index() == Some(self.index)
    }

    /// The alpha band that hides this band's cells.
    pub(super) fn alpha_index(&self) -> Option<u32> {
        self.raster.alpha_index().filter(|alpha| *alpha != self.index)
    }

    pub(super) fn has_mask_band(&self) -> bool {
        self.with(|band| {
            band.mask_flags().is_ok_and(|flags| {
                !flags.is_all_valid() && !flags.is_alpha() && (flags.is_per_dataset() || !flags.is_nodata())
            })
        })
    }

    pub fn masks(&self) -> Vec<String> {
        let kinds = [
            ("nodata", self.nodata().is_some()),
            ("alpha", self.alpha_index().is_some()),
            ("mask", self.has_mask_band()),
        ];
        kinds.into_iter().filter(|(_, present)| *present).map(|(kind, _)| kind.to_owned()).collect()
    }

    pub fn description(&self) -> Option<String> {
        self.with(|band| band.description().ok()).filter(|text| !text.is_empty())
    }

    pub fn unit(&self) -> Option<String> {
        Some(self.with(|band| band.unit())).filter(|text| !text.is_empty())
    }

    pub fn scale(&self) -> f64 {
        self.with(|band| band.scale()).unwrap_or(1.0)
    }

    pub fn offset(&self) -> f64 {
        self.with(|band| band.offset()).unwrap_or(0.0)
    }

    pub fn color_interpretation(&self) -> String {
        // SAFETY: the band is live, and the name is a static string.
        let name = self.with(|band| unsafe {
            ffi::text(gdal_sys::GDALGetColorInterpretationName(gdal_sys::GDALGetRasterColorInterpretation(
                band.c_rasterband(),
            )))
        });
        let name = name.unwrap_or_default().to_lowercase();
        if name == "alpha" && self.raster.source.alpha_is_data { "undefined".to_owned() } else { name }
    }

    pub fn colors(&self) -> Vec<(u8, u8, u8, u8)> {
        self.with(|band| {
            let Some(table) = band.color_table() else { return Vec::new() };
            let entries = (0..table.entry_count()).map_while(|index| table.entry_as_rgb(index));
            entries.map(|color| (color.r as u8, color.g as u8, color.b as u8, color.a as u8)).collect()
        })
    }

    pub fn tags(&self) -> Vec<(String, String)> {
        self.with(|band| ffi::metadata(band, ""))
    }

    pub fn block_size(&self) -> (u32, u32) {
        let (width, height) = self.with(|band| band.block_size());
        (width as u32, height as u32)
    }

    pub fn overview_factors(&self) -> Vec<u32> {
        self.with(|band| {
            let overviews =
                (0..band.overview_count().unwrap_or(0) as usize).filter_map(|index| band.overview(index).ok());
            overviews.map(|overview| (band.x_size() as f64 / overview.x_size() as f64).round() as u32).collect()
        })
    }

    /// Stored values and their names.
    pub fn class_names(&self) -> Vec<(f64, String)> {
        // SAFETY: the band is live and owns both the list and the table.
        let mut names: Vec<(f64, String)> = self.with(|band| unsafe {
            match ffi::texts(gdal_sys::GDALGetRasterCategoryNames(band.c_rasterband())) {
                categories if categories.is_empty() => names_in_table(gdal_sys::GDALGetDefaultRAT(band.c_rasterband())),
                categories => (0..MAX_CLASSES).map(f64::from).zip(categories).collect(),
            }
        });
        names.retain(|(_, name)| !name.is_empty());
        names
    }
}

impl Raster {
    /// As in gdalwarp, only the last band can be alpha.
    pub(super) fn alpha_index(&self) -> Option<u32> {
        let is_alpha =
            |last: &u32| with_band(self, *last, |band| band.color_interpretation() == ColorInterpretation::AlphaBand);
        Some(self.band_count).filter(|count| *count > 1 && !self.source.alpha_is_data).filter(is_alpha)
    }
}

fn with_band<T>(raster: &Raster, index: u32, look: impl FnOnce(&RasterBand) -> T) -> T {
    let dataset = raster.dataset();
    let band = dataset.rasterband(index as usize).expect("the index was checked against the band count");
    ffi::listen(|| look(&band)).0
}

/// # Safety
/// `table` is null or a live attribute table.
unsafe fn names_in_table(table: GDALRasterAttributeTableH) -> Vec<(f64, String)> {
    use gdal_sys::*;
    if table.is_null() {
        return Vec::new();
    }
    // SAFETY: the caller's promise; rows and columns stay within the counts that the table gives.
    unsafe {
        let columns = 0..GDALRATGetColumnCount(table);
        let used_as = |usage| columns.clone().find(|column| GDALRATGetUsageOfCol(table, *column) == usage);
        let called_value = |column: &i32| {
            ffi::text(GDALRATGetNameOfCol(table, *column)).is_some_and(|name| name.eq_ignore_ascii_case("value"))
        };
        let is_text = |column: &i32| GDALRATGetTypeOfCol(table, *column) == GDALRATFieldType::GFT_String;
        let Some(names) = used_as(GDALRATFieldUsage::GFU_Name).or_else(|| columns.clone().find(is_text)) else {
            return Vec::new();
        };
        let values = used_as(GDALRATFieldUsage::GFU_MinMax).or_else(|| columns.clone().find(called_value));
        let (mut first, mut step) = (0.0, 1.0);
        GDALRATGetLinearBinning(table, &mut first, &mut step);
        let class = |row| {
            let value =
                values.map_or(first + step * f64::from(row), |column| GDALRATGetValueAsDouble(table, row, column));
            (value, ffi::text(GDALRATGetValueAsString(table, row, names)).unwrap_or_default())
        };
        (0..GDALRATGetRowCount(table).min(MAX_CLASSES)).map(class).collect()
    }
}
