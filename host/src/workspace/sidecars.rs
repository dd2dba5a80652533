//! Which files make up one dataset.

use std::os::fd::AsRawFd;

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
    const WITH_PRJ: &[&str] = &["shp", "asc", "bil", "bip", "bsq", "flt", "sdat"];
    let own = Some(main.extension()).filter(|own| WITH_PRJ.contains(&own.as_str()))?;
    let others =
        WITH_PRJ.iter().filter(|other| **other != own).flat_map(|other| [other.to_string(), other.to_uppercase()]);
    others.map(|other| main.sibling(&format!("{}.{other}", main.stem()))).find(CheckedPath::exists)
}

/// The log of a GeoPackage that another program has open, with changes that are not settled in the main file yet.
pub fn live_log(main: &CheckedPath) -> Option<CheckedPath> {
    let logs = ["wal", "journal"].map(|kind| main.sibling(&format!("{}-{kind}", main.file_name())));
    logs.into_iter().find(|log| log.metadata().is_ok_and(|found| found.len() > 0))
}

/// SQLite locks a file for as long as it has it open in WAL mode, as editors do. Replacing it would lose their later edits.
pub fn is_locked_elsewhere(main: &CheckedPath) -> bool {
    // SAFETY: zeros are a valid `flock` that spans the whole file, and the descriptor is open during the call.
    main.open().is_ok_and(|file| unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        lock.l_type = libc::F_WRLCK as _;
        libc::fcntl(file.as_raw_fd(), libc::F_GETLK, &mut lock) == 0 && lock.l_type != libc::F_UNLCK as libc::c_short
    })
}
