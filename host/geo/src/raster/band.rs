//! What a band says about itself.

use std::sync::Arc;

use gdal::Metadata;
use gdal::raster::{ColorInterpretation, RasterBand};
use gdal_sys::GDALRasterAttributeTableH;
use geowarrant_protocol::{Result, Warning, bail, err};

use super::Dtype;
use super::{Raster, Window};
use crate::cube::{self, Coding, Field, Tags};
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
        let dtype =
            raster.field(index).map_or_else(|| with_band(raster, index, Self::dtype_of), |field| Some(field.dtype));
        let dtype = dtype.ok_or_else(|| {
            err!("unsupported_dtype", "Band {index} of {path} has an unknown data type. Convert it to Float32.")
        })?;
        Ok(Self { raster: raster.clone(), index, dtype })
    }

    pub(super) fn dtype_of(band: &RasterBand) -> Option<Dtype> {
        // SAFETY: the band is live.
        Dtype::of(unsafe { gdal_sys::GDALGetRasterDataType(band.c_rasterband()) })
    }

    fn field(&self) -> Option<&Field> {
        self.raster.field(self.index)
    }

    fn coding(&self) -> Option<&Coding> {
        self.field().map(|field| &field.coding).or(self.raster.reading.coding.as_ref())
    }

    /// The values that mark a cell as missing, where they are not GDAL's one. The call's own take the place of the file's.
    pub(super) fn missing(&self) -> Option<&[f64]> {
        let stated = Some(&self.raster.source.nodata[..]).filter(|values| !values.is_empty() && !self.is_alpha());
        stated.or(self
            .coding()
            .map(|coding| &coding.missing[..])
            .filter(|values| !values.is_empty() || self.valid_range().is_none()))
    }

    /// Stored values outside it are missing.
    pub fn valid_range(&self) -> Option<[f64; 2]> {
        self.coding()?.range
    }

    fn with<T>(&self, look: impl FnOnce(&RasterBand) -> T) -> T {
        with_band(&self.raster, self.index, look)
    }

    pub fn dtype(&self) -> &'static str {
        self.dtype.name
    }

    pub fn nodata(&self) -> Option<f64> {
        let declared = match self.missing() {
            Some(values) => values.iter().find(|value| self.dtype.can_hold(**value)).or(values.first()).copied(),
            None => self.with(|band| band.no_data_value()),
        };
        declared.map(|value| self.dtype.nearest(value))
    }

    fn is_alpha(&self) -> bool {
        self.raster.alpha_index() == Some(self.index)
    }

    /// The alpha band that hides this band's cells.
    pub(super) fn alpha_index(&self) -> Option<u32> {
        self.raster.alpha_index().filter(|alpha| *alpha != self.index)
    }

    pub(super) fn has_mask_band(&self) -> bool {
        self.raster.cube().is_none()
            && self.with(|band| {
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
        self.field()
            .map_or_else(|| self.with(|band| band.description().ok()), |field| field.description.clone())
            .filter(|text| !text.is_empty())
    }

    pub fn unit(&self) -> Option<String> {
        self.field()
            .map_or_else(|| Some(self.with(|band| band.unit())), |field| field.unit.clone())
            .filter(|text| !text.is_empty())
    }

    pub fn scale(&self) -> f64 {
        self.coding().map_or_else(|| self.with(|band| band.scale()).unwrap_or(1.0), |coding| coding.scale)
    }

    pub fn offset(&self) -> f64 {
        self.coding().map_or_else(|| self.with(|band| band.offset()).unwrap_or(0.0), |coding| coding.offset)
    }

    pub fn color_interpretation(&self) -> String {
        // SAFETY: the band is live, and the name is a static string.
        let name = self.with(|band| unsafe {
            ffi::text(gdal_sys::GDALGetColorInterpretationName(gdal_sys::GDALGetRasterColorInterpretation(
                band.c_rasterband(),
            )))
        });
        let name = name.unwrap_or_default().to_lowercase();
        if name == "alpha" && self.index > 1 && self.index == self.raster.band_count && !self.is_alpha() {
            "undefined".to_owned()
        } else {
            name
        }
    }

    pub fn colors(&self) -> Vec<(u8, u8, u8, u8)> {
        self.with(|band| {
            let Some(table) = band.color_table() else { return Vec::new() };
            let entries = (0..table.entry_count()).map_while(|index| table.entry_as_rgb(index));
            entries.map(|color| (color.r as u8, color.g as u8, color.b as u8, color.a as u8)).collect()
        })
    }

    pub fn tags(&self) -> Vec<(String, String)> {
        let Some(field) = self.field() else { return self.with(|band| ffi::metadata(band, "")) };
        field.tags.0.iter().cloned().chain(cube::band_tags(self.raster.dimensions(), self.index as usize - 1)).collect()
    }

    pub fn block_size(&self) -> (u32, u32) {
        if let Some([width, height, _]) = self.raster.cube().map(|cube| cube.store.chunk()) {
            return (width, height);
        }
        let (width, height) = self.with(|band| band.block_size());
        (width as u32, height as u32)
    }

    /// How many bands in a row are stored and decoded together.
    pub fn block_depth(&self) -> u32 {
        self.raster.cube().map_or(1, |cube| cube.store.chunk()[2])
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
        let tags = Tags(if names.is_empty() { self.tags() } else { Vec::new() });
        // With masks, the meanings are those of bits.
        let meanings = tags.get("flag_meanings").filter(|_| tags.get("flag_masks").is_none()).unwrap_or_default();
        let meanings = Vec::from_iter(
            meanings.split([' ', ',', '{', '}', '\n', '\t']).filter(|word| !word.is_empty()).map(str::to_owned),
        );
        names.extend(
            Some(tags.numbers("flag_values"))
                .filter(|values| values.len() == meanings.len())
                .into_iter()
                .flatten()
                .zip(meanings),
        );
        names.retain(|(_, name)| !name.is_empty());
        names
    }
}

impl Raster {
    /// As in gdalwarp, only the last band can be alpha.
    pub(super) fn alpha_index(&self) -> Option<u32> {
        self.alpha
    }

    fn field(&self, index: u32) -> Option<&Field> {
        self.cube().map(|cube| cube.store.field(cube.bands[index as usize - 1]))
    }

    pub(super) fn has_alpha_tag(&self) -> bool {
        self.band_count > 1
            && with_band(self, self.band_count, |band| band.color_interpretation() == ColorInterpretation::AlphaBand)
    }

    /// Writers tag any fourth band of bytes as alpha, near-infrared included. A true one is opaque or clear, but for its edges.
    pub(super) fn find_alpha(&mut self) {
        if self.source.alpha_is_data || !self.has_alpha_tag() {
            return;
        }
        const SIDE: u32 = 48;
        let (width, height) = (SIDE.min(self.width), SIDE.min(self.height));
        let patch = |quarters: u32| {
            let window = Window {
                column: (self.width - width) / 4 * quarters,
                row: (self.height - height) / 4 * quarters,
                width,
                height,
            };
            self.read_plane::<u16>(self.band_count, false, window, window).unwrap_or_default()
        };
        // Pictures do have soft transparency.
        let mut shown =
            if ["PNG", "WEBP"].contains(&self.driver.as_str()) { Vec::new() } else { [2, 1, 3].map(patch).concat() };
        shown.retain(|value| *value != 0);
        shown.sort_unstable();
        let runs = Vec::from_iter(shown.chunk_by(|a, b| a == b));
        let opaque: usize = runs.iter().filter(|run| [255, u16::MAX].contains(&run[0])).map(|run| run.len()).sum();
        if runs.len() < 4 || 2 * opaque >= shown.len() {
            self.alpha = Some(self.band_count);
            return;
        }
        let message = format!(
            "Band {} of {} is tagged as alpha, but varies as measurements do, so it is read as data.",
            self.band_count, self.source.path
        );
        self.notes.push(Warning { code: "alpha_is_data".to_owned(), message });
    }
}

fn with_band<T>(raster: &Raster, index: u32, look: impl FnOnce(&RasterBand) -> T) -> T {
    let dataset = raster.dataset();
    // The frame of a cube has one band, which stands for all.
    let index = if raster.cube().is_some() { 1 } else { index };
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
