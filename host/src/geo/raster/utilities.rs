//! gdalwarp and gdal_translate as functions. Their arguments are built by the host, never by a guest.

use std::ptr::{null, null_mut};

use gdal::Dataset;

use crate::geo::ffi;
use crate::protocol::Control;

pub fn warp(source: &Dataset, target: &Dataset, arguments: &[String], control: &Control) -> Option<()> {
    let arguments = ffi::c_list(arguments).ok()?;
    let (report, report_data) = ffi::progress(control);
    // SAFETY: both datasets, the options and `control` outlive the call; GDAL does not close a target that it is given.
    unsafe {
        let options = gdal_sys::GDALWarpAppOptionsNew(arguments.as_ptr(), null_mut());
        if options.is_null() {
            return None;
        }
        gdal_sys::GDALWarpAppOptionsSetProgress(options, report, report_data);
        let result = gdal_sys::GDALWarp(null(), target.c_dataset(), 1, &mut source.c_dataset(), options, null_mut());
        gdal_sys::GDALWarpAppOptionsFree(options);
        (!result.is_null()).then_some(())
    }
}

/// A VRT result reads from `source`, and must be dropped before it.
pub fn translate(source: &Dataset, name: &str, arguments: &[String], control: &Control) -> Option<Dataset> {
    let (name, arguments) = (ffi::c_string(name).ok()?, ffi::c_list(arguments).ok()?);
    let (report, report_data) = ffi::progress(control);
    // SAFETY: the source, the name, the options and `control` outlive the call; a result that is not null is ours.
    unsafe {
        let options = gdal_sys::GDALTranslateOptionsNew(arguments.as_ptr(), null_mut());
        if options.is_null() {
            return None;
        }
        gdal_sys::GDALTranslateOptionsSetProgress(options, report, report_data);
        let result = gdal_sys::GDALTranslate(name.as_ptr(), source.c_dataset(), options, null_mut());
        gdal_sys::GDALTranslateOptionsFree(options);
        (!result.is_null()).then(|| Dataset::from_c_dataset(result))
    }
}

/// `-b 1 -b 2 ...`
pub fn first_bands(count: u32) -> Vec<String> {
    (1..=count).flat_map(|band| ["-b".to_owned(), band.to_string()]).collect()
}
