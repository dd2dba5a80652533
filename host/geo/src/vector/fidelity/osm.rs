//! OpenStreetMap. Its driver can neither count a layer nor read one alone from a large file, so all are written to a GeoPackage first.

use std::ptr::null_mut;

use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;

use super::Found;
use crate::open::archive::Unpacked;
use crate::{Context, ffi, open};

pub fn convert(found: Found, path: &CheckedPath, context: &Context) -> Result<Found> {
    let fill = |target: &std::path::Path| {
        let (name, arguments) = (
            ffi::c_string(target.to_string_lossy())?,
            ffi::c_list(["-f", "GPKG", "-lco", "SPATIAL_INDEX=NO", "-unsetFid"])?,
        );
        // SAFETY: the source, the name and the options outlive the call, and a result that is not null is ours to close.
        let (is_written, complaints) = ffi::listen(|| unsafe {
            let options = gdal_sys::GDALVectorTranslateOptionsNew(arguments.as_ptr(), null_mut());
            let result = gdal_sys::GDALVectorTranslate(
                name.as_ptr(),
                null_mut(),
                1,
                &mut found.dataset.c_dataset(),
                options,
                null_mut(),
            );
            gdal_sys::GDALVectorTranslateOptionsFree(options);
            !result.is_null() && gdal_sys::GDALClose(result) == gdal_sys::CPLErr::CE_None
        });
        (is_written && complaints.failures.is_empty())
            .then_some(())
            .ok_or_else(|| open::damaged(path, &complaints.cause()))
    };
    let copy = context.unpackings.get(path, "", || Unpacked::make("osm.gpkg", path.to_string(), fill))?;
    found.reopen_from(copy)
}
