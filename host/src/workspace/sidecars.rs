//! Which files make up one dataset.

use super::CheckedPath;

/// Added to the whole file name, for any format.
const SUFFIXES: &[&str] = &[".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".vat.dbf", ".vat.cpg"];

/// Put in place of the extension.
fn companions(extension: &str) -> &'static [&'static str] {
    match extension {
        "shp" => &["shx", "dbf", "prj", "cpg", "qix", "sbn", "sbx", "qpj", "shp.xml"],
        "tif" | "tiff" => &["tfw", "tifw"],
        "png" => &["pgw", "pngw"],
        "jpg" | "jpeg" => &["jgw", "jpgw"],
        "asc" => &["prj", "clr"],
        "img" => &["ige", "rrd", "rde"],
        "gml" => &["xsd", "gfs"],
        "gpkg" => &["gpkg-wal", "gpkg-shm", "gpkg-journal"],
        _ => &[],
    }
}

/// Every file that would be read along with `main`, whether or not it exists.
pub fn candidates(main: &CheckedPath) -> Vec<CheckedPath> {
    let (name, stem) = (main.file_name(), main.stem());
    let suffixed = SUFFIXES.iter().map(|suffix| format!("{name}{suffix}"));
    let replaced = companions(&main.extension())
        .iter()
        .flat_map(|extension| [format!("{stem}.{extension}"), format!("{stem}.{}", extension.to_uppercase())]);
    suffixed.chain(replaced).map(|name| main.sibling(&name)).collect()
}

/// `main` and its sidecars, as far as they exist.
pub fn existing(main: &CheckedPath) -> Vec<CheckedPath> {
    let all = std::iter::once(main.clone()).chain(candidates(main));
    all.filter(CheckedPath::exists).collect()
}

/// Another dataset that shares a sidecar's name with `main`, as `a.shp` and `a.asc` share `a.prj`.
pub fn rival(main: &CheckedPath) -> Option<CheckedPath> {
    let other = match main.extension().as_str() {
        "shp" => "asc",
        "asc" => "shp",
        _ => return None,
    };
    Some(main.sibling(&format!("{}.{other}", main.stem()))).filter(CheckedPath::exists)
}

/// The log of a GeoPackage that another program has open, with changes that are not in the main file yet.
pub fn live_log(main: &CheckedPath) -> Option<CheckedPath> {
    let log = main.sibling(&format!("{}-wal", main.file_name()));
    log.metadata().is_ok_and(|found| found.len() > 0).then_some(log)
}
