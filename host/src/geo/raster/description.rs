//! Carrying what a raster means over to one made from it.

use std::ffi::c_int;
use std::ptr::null_mut;

use gdal::{Dataset, Metadata};
use gdal_sys::*;

use super::Raster;
use crate::geo::ffi;
use crate::protocol::Control;

/// `target` has at least as many bands as `source`.
pub fn copy(source: &Raster, target: &mut Dataset, control: &Control) {
    let dataset = source.dataset();
    copy_tags(&*dataset, target);
    for index in 1..=source.band_count as usize {
        let (Ok(from), Ok(mut to)) = (dataset.rasterband(index), target.rasterband(index)) else { continue };
        copy_tags(&from, &mut to);
        // SAFETY: both bands are live.
        let ((), complaints) = ffi::listen(|| unsafe { copy_band(from.c_rasterband(), to.c_rasterband()) });
        if !complaints.failures.is_empty() {
            control.warn(
                "metadata_lost",
                &format!("Band {index} could not keep all of its description: {}.", complaints.cause()),
            );
        }
    }
}

/// Statistics and the old nodata value describe cells that the new raster does not have.
fn copy_tags(from: &impl Metadata, to: &mut impl Metadata) {
    let is_stale = |name: &str| {
        name.starts_with("STATISTICS_") || ["_FillValue", "missing_value", "NODATA_VALUES"].contains(&name)
    };
    for (name, value) in ffi::metadata(from, "").into_iter().filter(|(name, _)| !is_stale(name)) {
        let _ = to.set_metadata_item(&name, &value, "");
    }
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
