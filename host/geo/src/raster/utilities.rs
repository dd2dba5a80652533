//! gdalwarp, gdal_translate, gdaladdo and gdal_sieve as functions. Their arguments are built by the host, never by a guest.

use std::ptr::{null, null_mut};

use gdal::{Dataset, DriverManager};

use crate::ffi::{self, Progress};

pub fn warp(source: &Dataset, target: &Dataset, arguments: &[String], goes_on: &impl Progress) -> Option<()> {
    let arguments = ffi::c_list(arguments).ok()?;
    let (report, report_data) = ffi::progress(goes_on);
    // SAFETY: both datasets, the options and `goes_on` outlive the call; GDAL does not close a target that it is given.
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

/// Into a VRT, which reads from `source`, and must be dropped before it.
pub fn translate(source: &Dataset, arguments: &[String]) -> Option<Dataset> {
    let arguments = ffi::c_list(arguments).ok()?;
    // SAFETY: the source and the options outlive the call; a result that is not null is ours.
    unsafe {
        let options = gdal_sys::GDALTranslateOptionsNew(arguments.as_ptr(), null_mut());
        if options.is_null() {
            return None;
        }
        let result = gdal_sys::GDALTranslate(c"".as_ptr(), source.c_dataset(), options, null_mut());
        gdal_sys::GDALTranslateOptionsFree(options);
        (!result.is_null()).then(|| Dataset::from_c_dataset(result))
    }
}

pub fn create_copy(
    source: &Dataset,
    driver: &str,
    name: &str,
    options: &[String],
    goes_on: &impl Progress,
) -> Option<Dataset> {
    let (driver, name, options) =
        (DriverManager::get_driver_by_name(driver).ok()?, ffi::c_string(name).ok()?, ffi::c_list(options).ok()?);
    let (report, report_data) = ffi::progress(goes_on);
    // SAFETY: the source, the name, the options and `goes_on` outlive the call; a result that is not null is ours.
    unsafe {
        let result = gdal_sys::GDALCreateCopy(
            driver.c_driver(),
            name.as_ptr(),
            source.c_dataset(),
            0,
            options.as_ptr(),
            report,
            report_data,
        );
        (!result.is_null()).then(|| Dataset::from_c_dataset(result))
    }
}

pub fn build_overviews(dataset: &Dataset, method: &str, factors: &[u32], goes_on: &impl Progress) -> Option<()> {
    let (method, factors) =
        (ffi::c_string(method).ok()?, factors.iter().map(|factor| *factor as i32).collect::<Vec<_>>());
    let (report, report_data) = ffi::progress(goes_on);
    // SAFETY: the dataset, the method, the factors and `goes_on` outlive the call.
    let status = unsafe {
        gdal_sys::GDALBuildOverviews(
            dataset.c_dataset(),
            method.as_ptr(),
            factors.len() as i32,
            factors.as_ptr(),
            0,
            null(),
            report,
            report_data,
        )
    };
    (status == gdal_sys::CPLErr::CE_None).then_some(())
}

/// `-b 1 -b 2 ...`
pub fn first_bands(count: u32) -> Vec<String> {
    (1..=count).flat_map(|band| ["-b".to_owned(), band.to_string()]).collect()
}

/// As gdal_sieve does to the first band, in place.
pub fn sieve(dataset: &Dataset, cells: u32, goes_on: &impl Progress) -> Option<()> {
    let (band, (report, report_data)) = (dataset.rasterband(1).ok()?, ffi::progress(goes_on));
    // SAFETY: the band, its mask and `goes_on` outlive the call, and GDAL allows the source to be the target.
    let status = unsafe {
        let (band, least) = (band.c_rasterband(), cells.min(i32::MAX as u32) as i32);
        gdal_sys::GDALSieveFilter(
            band,
            gdal_sys::GDALGetMaskBand(band),
            band,
            least,
            4,
            null_mut(),
            report,
            report_data,
        )
    };
    (status == gdal_sys::CPLErr::CE_None).then_some(())
}
