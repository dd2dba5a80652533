//! Finding the dataset inside a zip file.

use std::collections::BTreeSet;

use geowarrant_protocol::{Result, clip, err};
use geowarrant_workspace::CheckedPath;

use super::{Kind, damaged};
use crate::confine::REMOTE_PREFIX;
use crate::ffi;

const RASTER_MEMBERS: &[&str] = &["tif", "tiff", "img", "asc", "hgt", "jp2", "dem", "bil"];
const VECTOR_MEMBERS: &[&str] = &["gpkg", "geojson", "fgb", "gml", "kml", "gpx", "tab"];

/// The name under which GDAL opens `path`.
pub fn dataset_name(path: &CheckedPath, kind: Kind) -> Result<String> {
    let absolute = path.absolute().to_string_lossy().into_owned();
    if path.remote_parts().is_some() {
        return Ok(format!("{REMOTE_PREFIX}{absolute}"));
    } else if path.extension() != "zip" {
        return Ok(absolute);
    }
    let archive = format!("/vsizip/{absolute}");
    let c_archive = ffi::c_string(&archive)?;
    // SAFETY: the name is a C string, and the list is ours to free.
    let (members, _) = ffi::listen(|| unsafe { ffi::take_texts(gdal_sys::VSIReadDirRecursive(c_archive.as_ptr())) });
    if members.is_empty() {
        return Err(damaged(path, "it is not a whole zip file"));
    }
    let datasets: BTreeSet<&str> = members.iter().filter_map(|member| dataset_of(member, kind)).collect();
    match Vec::from_iter(datasets)[..] {
        [only] => Ok(format!("{archive}/{only}").trim_end_matches('/').to_owned()),
        ref several => Err(err!(
            "unreadable_dataset",
            "{path} must hold exactly one dataset of the kind that this tool reads, but holds {} among: {}. Unzip it and name the one to use.",
            several.len(),
            clip(&members.join(", "), 300)
        )),
    }
}

/// A folder of shapefiles, or a file geodatabase, is one dataset of several layers.
fn dataset_of(member: &str, kind: Kind) -> Option<&str> {
    let (folder, name) = member.rsplit_once('/').unwrap_or(("", member));
    // macOS adds a "._" twin of every file.
    let extension = Some(name).filter(|name| !name.starts_with("._"))?.rsplit_once('.')?.1.to_lowercase();
    match extension.as_str() {
        "shp" | "gdbtable" if kind != Kind::Raster => Some(folder),
        other if kind != Kind::Raster && VECTOR_MEMBERS.contains(&other) => Some(member),
        other if kind != Kind::Vector && RASTER_MEMBERS.contains(&other) => Some(member),
        _ => None,
    }
}
