//! Carrying what a raster means over to one made from it.

use std::ffi::c_int;
use std::ptr::null_mut;

use gdal::raster::{ColorEntry, ColorTable};
use gdal::{Dataset, Metadata};
use gdal_sys::*;
use geowarrant_protocol::Control;

use super::Layout;
use crate::ffi;

/// NetCDF's account of the stored values, which does not hold once they are stretched.
const PACKING_TAGS: &[&str] = &["scale_factor", "add_offset", "valid_range", "valid_min", "valid_max"];

/// Gives `target` all that the layout says but its nodata value, in place of what it said before.
pub fn apply(layout: &Layout, target: &mut Dataset, source: Option<&Dataset>, control: &Control) -> Option<()> {
    if let (Some(source), Some((_, bands))) = (source, &layout.described_like) {
        copy(source, bands, target, control);
    }
    for (index, (scale, offset)) in &layout.scaling {
        let mut band = target.rasterband(*index as usize).ok()?;
        band.set_scale(*scale).and_then(|()| band.set_offset(*offset)).ok()?;
        // SAFETY: the band is live.
        unsafe { copy_tags(&band, band.c_rasterband(), PACKING_TAGS) };
    }
    if !layout.scaling.is_empty() {
        // SAFETY: the dataset is open.
        unsafe { copy_tags(&*target, target.c_dataset(), PACKING_TAGS) };
    }
    label(layout, target)?;
    let (removed, set): (Vec<_>, Vec<_>) = layout.tags.iter().partition(|(_, value)| value.is_empty());
    if !removed.is_empty() {
        // SAFETY: the dataset is open.
        unsafe {
            copy_tags(&*target, target.c_dataset(), &removed.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>())
        };
    }
    set.into_iter().try_for_each(|(name, value)| target.set_metadata_item(name, value, "")).ok()?;
    let crs = layout.crs.as_ref().map(|crs| crs.spatial_ref()).transpose().ok()?;
    if !layout.is_unplaced {
        target.set_geo_transform(&layout.grid.transform).ok()?;
        return crs.map_or(Some(()), |crs| target.set_spatial_ref(&crs).ok());
    }
    let source = source?;
    ffi::metadata(source, "RPC")
        .iter()
        .try_for_each(|(name, value)| target.set_metadata_item(name, value, "RPC"))
        .ok()?;
    // SAFETY: both datasets are open, and the points are copied.
    unsafe {
        let (count, reference) =
            (GDALGetGCPCount(source.c_dataset()), crs.as_ref().map_or(null_mut(), |crs| crs.to_c_hsrs()));
        (count == 0
            || GDALSetGCPs2(target.c_dataset(), count, GDALGetGCPs(source.c_dataset()), reference) == CPLErr::CE_None)
            .then_some(())
    }
}

fn label(layout: &Layout, target: &Dataset) -> Option<()> {
    for (index, (name, unit)) in &layout.labels {
        let (mut band, unit) = (target.rasterband(*index as usize).ok()?, ffi::c_string(unit).ok()?);
        band.set_description(name).ok()?;
        // SAFETY: the band is live, and copies the C string.
        unsafe { GDALSetRasterUnitType(band.c_rasterband(), unit.as_ptr()) };
    }
    for ((index, name), value) in &layout.band_tags {
        target.rasterband(*index as usize).ok()?.set_metadata_item(name, value, "").ok()?;
    }
    let mut band = target.rasterband(1).ok()?;
    if layout.has_palette() {
        let mut table = ColorTable::default();
        for (index, (red, green, blue, alpha)) in (0..=u16::MAX).zip(layout.colors.iter().copied()) {
            table.set_color_entry(index, &ColorEntry::rgba(red.into(), green.into(), blue.into(), alpha.into()));
        }
        band.set_color_table(&table);
    }
    if !layout.class_names.is_empty() {
        let names = ffi::c_list(&layout.class_names).ok()?;
        // SAFETY: the band is live, and copies the list.
        unsafe { GDALSetRasterCategoryNames(band.c_rasterband(), names.as_ptr()) };
    }
    Some(())
}

impl Layout {
    pub(super) fn has_palette(&self) -> bool {
        !self.colors.is_empty() && self.band_count == 1 && ["uint8", "uint16"].contains(&self.dtype.as_str())
    }
}

/// The target's first bands become like these of the source.
pub fn copy(source: &Dataset, bands: &[u32], target: &mut Dataset, control: &Control) {
    // SAFETY: the dataset is open.
    unsafe { copy_tags(source, target.c_dataset(), &[]) };
    for (index, from) in (1..).zip(bands) {
        let (Ok(from), Ok(to)) = (source.rasterband(*from as usize), target.rasterband(index)) else { continue };

        // SAFETY: both bands are live.
        let ((), complaints) = ffi::listen(|| unsafe {
            copy_tags(&from, to.c_rasterband(), &[]);
            copy_band(from.c_rasterband(), to.c_rasterband())
        });
        if !complaints.failures.is_empty() {
            control.warn(
                "metadata_lost",
                &format!("Band {index} could not keep all of its description: {}.", complaints.cause()),
            );
        }
    }
}

/// Statistics and the old nodata value describe cells that the new raster does not have.
///
/// # Safety
/// `to` is a live dataset or band.
unsafe fn copy_tags(from: &impl Metadata, to: GDALMajorObjectH, also_stale: &[&str]) {
    let is_stale = |name: &str| {
        name.starts_with("STATISTICS_")
            || also_stale.iter().any(|stale| name == *stale || name.rsplit('#').next() == Some(stale))
            || ["_FillValue", "missing_value", "NODATA_VALUES"].contains(&name)
    };
    let Ok(tags) = ffi::c_list(
        ffi::metadata(from, "")
            .iter()
            .filter(|(name, _)| !is_stale(name))
            .map(|(name, value)| format!("{name}={value}")),
    ) else {
        return;
    };
    // SAFETY: the caller's promise; the list is copied.
    unsafe { GDALSetMetadata(to, tags.as_ptr(), c"".as_ptr()) };
}

/// # Safety
/// Both bands are live.
unsafe fn copy_band(from: GDALRasterBandH, to: GDALRasterBandH) {
    // SAFETY: the caller's promise; every setter copies what it is given.
    unsafe {
        GDALSetDescription(to, GDALGetDescription(from));
        if ffi::text(GDALGetRasterUnitType(from)).is_some() {
            GDALSetRasterUnitType(to, GDALGetRasterUnitType(from));
        }
        let (scale, offset) = (GDALGetRasterScale(from, null_mut()), GDALGetRasterOffset(from, null_mut()));
        if (scale, offset) != (1.0, 0.0) {
            GDALSetRasterScale(to, scale);
            GDALSetRasterOffset(to, offset);
        }
        let (colors, interpretation) = (GDALGetRasterColorTable(from), GDALGetRasterColorInterpretation(from));
        if !colors.is_null() {
            GDALSetRasterColorTable(to, colors);
        } else if ![GDALColorInterp::GCI_Undefined, GDALGetRasterColorInterpretation(to)].contains(&interpretation) {
            GDALSetRasterColorInterpretation(to, interpretation);
        }
        let categories = GDALGetRasterCategoryNames(from);
        if !categories.is_null() {
            GDALSetRasterCategoryNames(to, categories);
        }
        let table = GDALGetDefaultRAT(from);
        if !table.is_null() {
            let copy = without_counts(table);
            if GDALRATGetColumnCount(copy) > 0 {
                GDALSetDefaultRAT(to, copy);
            }
            GDALDestroyRasterAttributeTable(copy);
        }
    }
}

/// A new table without the cell counts, which no longer hold.
///
/// # Safety
/// `table` is live. The caller destroys the result.
unsafe fn without_counts(table: GDALRasterAttributeTableH) -> GDALRasterAttributeTableH {
    // SAFETY: the caller's promise; rows and columns stay within the counts that each table gives.
    unsafe {
        let copy = GDALCreateRasterAttributeTable();
        let is_count = |column: c_int| {
            GDALRATGetUsageOfCol(table, column) == GDALRATFieldUsage::GFU_PixelCount
                || ffi::text(GDALRATGetNameOfCol(table, column)).is_some_and(|name| name.eq_ignore_ascii_case("count"))
        };
        let kept: Vec<c_int> = (0..GDALRATGetColumnCount(table)).filter(|column| !is_count(*column)).collect();
        for column in &kept {
            GDALRATCreateColumn(
                copy,
                GDALRATGetNameOfCol(table, *column),
                GDALRATGetTypeOfCol(table, *column),
                GDALRATGetUsageOfCol(table, *column),
            );
        }
        GDALRATSetRowCount(copy, GDALRATGetRowCount(table));
        for row in 0..GDALRATGetRowCount(table) {
            for (new, old) in (0..).zip(&kept) {
                let value = GDALRATGetValueAsString(table, row, *old);
                if !value.is_null() {
                    GDALRATSetValueAsString(copy, row, new, value);
                }
            }
        }
        let (mut first, mut step) = (0.0, 0.0);
        if GDALRATGetLinearBinning(table, &mut first, &mut step) != 0 {
            GDALRATSetLinearBinning(copy, first, step);
        }
        GDALRATSetTableType(copy, GDALRATGetTableType(table));
        copy
    }
}
