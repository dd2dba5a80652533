//! Shapefiles that have lost a sidecar, or whose sidecars do not fit them.

use std::io::Read;

use gdal::Dataset;
use gdal::vector::LayerAccess;
use geowarrant_protocol::{Result, Warning, bail};
use geowarrant_workspace::CheckedPath;

use crate::open::archive::Unpacked;
use crate::open::{self, Kind};

const SAMPLE_BYTES: u64 = 4 << 20;

fn sidecar(path: &CheckedPath, extension: &str) -> Option<CheckedPath> {
    [extension.to_owned(), extension.to_uppercase()]
        .into_iter()
        .map(|extension| path.sibling(&format!("{}.{extension}", path.stem())))
        .find(CheckedPath::exists)
}

/// Without a `.cpg`, GDAL believes the `.dbf`'s language byte, which many writers of UTF-8 leave at Latin-1.
/// Text in another encoding is hardly ever valid UTF-8 by chance.
pub fn undeclared_encoding(path: &CheckedPath) -> Option<String> {
    if path.extension() != "shp" || sidecar(path, "cpg").is_some() {
        return None;
    }
    let mut bytes = Vec::new();
    sidecar(path, "dbf")?.open().ok()?.take(SAMPLE_BYTES).read_to_end(&mut bytes).ok()?;
    let records = bytes.get(usize::from(u16::from_le_bytes([*bytes.get(8)?, *bytes.get(9)?]))..)?;
    let is_utf8 = std::str::from_utf8(records).map_or_else(|fault| fault.error_len().is_none(), |_| true);
    (is_utf8 && !records.is_ascii()).then(|| "UTF-8".to_owned())
}

/// Opens a copy, in the temporary folder, for which GDAL rebuilds the index. An edited `.shp` can hold dead records
/// that only the index skips, so the copy counts only if it has one shape for each row of the `.dbf`.
pub fn open_without_index(path: &CheckedPath, options: &[String]) -> Option<(Dataset, Unpacked)> {
    if path.extension() != "shp" || sidecar(path, "shx").is_some() {
        return None;
    }
    let rows = row_count(path)?;
    let copy = Unpacked::copy_of(path, |_| Ok(())).ok()?;
    gdal::config::set_thread_local_config_option("SHAPE_RESTORE_SHX", "YES").ok()?;
    let opened = open::open_named(&copy.path.absolute().to_string_lossy(), Kind::Vector, options);
    gdal::config::clear_thread_local_config_option("SHAPE_RESTORE_SHX").ok()?;
    let dataset = opened.ok()?;
    (dataset.layer(0).ok()?.feature_count() == rows).then_some((dataset, copy))
}

fn row_count(path: &CheckedPath) -> Option<u64> {
    let mut header = [0; 8];
    sidecar(path, "dbf")?.open().ok()?.read_exact(&mut header).ok()?;
    let [.., a, b, c, d] = header;
    Some(u32::from_le_bytes([a, b, c, d]).into())
}

/// Only their order ties rows to shapes, and GDAL reads as many as both files have.
pub fn check_rows(path: &CheckedPath, dataset: &Dataset) -> Result<()> {
    if path.extension() == "shp"
        && let (Some(rows), Ok(layer)) = (row_count(path), dataset.layer(0))
        && rows != layer.feature_count()
    {
        bail!(
            "unreadable_dataset",
            "{path} has {} shapes and its .dbf has {rows} rows, so attributes may belong to the wrong shape. This happens when the .dbf is edited in a spreadsheet. Restore the original .dbf, and add your table with vector_join.",
            layer.feature_count()
        );
    }
    Ok(())
}

pub fn notes(path: &CheckedPath) -> Vec<Warning> {
    let losses = [
        ("dbf", "missing_attributes", "its features have no attributes"),
        ("shx", "missing_index", "the index was rebuilt for this call, and other programs may refuse it"),
    ];
    let note = |(extension, code, effect): (&str, &str, &str)| Warning {
        code: code.to_owned(),
        message: format!("{path} lacks {}.{extension}, so {effect}. Copy that file to the same folder.", path.stem()),
    };
    losses
        .into_iter()
        .filter(|(extension, ..)| path.extension() == "shp" && sidecar(path, extension).is_none())
        .map(note)
        .collect()
}

/// For a layer that has no CRS.
pub fn unread_crs(path: &CheckedPath) -> Option<Warning> {
    let file = sidecar(path, "prj").filter(|_| path.extension() == "shp")?.file_name();
    let message = format!("{file} holds no CRS that can be read, so {path} has none. Copy it again, or pass src_crs.");
    Some(Warning { code: "unreadable_crs".to_owned(), message })
}
