//! Telling the formats that we read ourselves from those that GDAL reads.

use std::io::Read;

use geowarrant_workspace::{CheckedPath, zarr};

use super::hdf::is_hdf5;

#[derive(Clone, Copy, PartialEq)]
pub enum CubeFormat {
    /// NetCDF, HDF5 or Zarr.
    Arrays,
    Grib,
    Xyz,
}

impl CubeFormat {
    /// By its first bytes, where it has a signature.
    pub fn of(path: &CheckedPath) -> Option<Self> {
        if zarr::is_store(path) {
            return Some(Self::Arrays);
        }
        let mut start = Vec::new();
        path.open().ok()?.take(2056).read_to_end(&mut start).ok()?;
        match start[..] {
            [b'C', b'D', b'F', 1 | 2 | 5, ..] => Some(Self::Arrays),
            _ if is_hdf5(&start) => Some(Self::Arrays),
            _ if grib_start(&start).is_some() => Some(Self::Grib),
            // With a header beside it, it is a raw grid under that name.
            _ => (path.extension() == "xyz" && !path.sibling(&format!("{}.hdr", path.stem())).exists())
                .then_some(Self::Xyz),
        }
    }
}

pub fn grib_start(bytes: &[u8]) -> Option<usize> {
    bytes.windows(8).position(|start| start.starts_with(b"GRIB") && matches!(start[7], 1 | 2))
}

pub fn is_table(path: &CheckedPath) -> bool {
    ["csv", "tsv", "txt"].contains(&path.extension().as_str()) || is_workbook(path)
}

pub fn is_workbook(path: &CheckedPath) -> bool {
    ["xlsx", "xlsm", "xls", "xlsb", "ods"].contains(&path.extension().as_str())
}
