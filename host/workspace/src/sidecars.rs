//! Which files make up one dataset.

use std::os::fd::AsRawFd;

use super::CheckedPath;

/// Added to the whole file name, for any format.
const SUFFIXES: &[&str] = &[".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".vat.dbf", ".vat.cpg"];

/// A picture's only companions are its world files.
pub fn is_world_file(file: &CheckedPath) -> bool {
    let extension = file.extension();
    ["tif", "png", "jpg", "bmp", "gif", "jp2"].iter().any(|picture| companions(picture).contains(&extension.as_str()))
}

/// Put in place of the extension.
fn companions(extension: &str) -> &'static [&'static str] {
    match extension {
        "shp" => &["shx", "dbf", "prj", "cpg", "qix", "sbn", "sbx", "qpj", "shp.xml"],
        "tif" | "tiff" => &["tfw", "tifw"],
        "png" => &["pgw", "pngw", "wld"],
        "jpg" | "jpeg" => &["jgw", "jpgw", "wld"],
        "bmp" => &["bpw", "wld"],
        "gif" => &["gfw", "wld"],
        "dat" | "bsq" | "envi" => &["hdr"],
        "jp2" => &["j2w"],
        "tab" => &["dat", "map", "id", "ind"],
        "mif" => &["mid"],
        "sdat" => &["sgrd", "mgrd", "prj"],
        "rst" => &["rdc", "ref", "smp"],
        "bil" | "bip" | "flt" => &["hdr", "prj", "stx", "clr"],
        "csv" => &["csvt"],
        "asc" => &["prj", "clr"],
        "img" => &["ige", "rrd", "rde"],
        "gml" => &["xsd", "gfs"],
        "gpkg" => &["gpkg-wal", "gpkg-shm", "gpkg-journal"],
        _ => &[],
    }
}

/// A file geodatabase is a folder.
pub fn is_folder_format(path: &CheckedPath) -> bool {
    path.extension() == "gdb"
}

/// The files in a geodatabase that are its own, and none that someone else put there.
pub fn members(main: &CheckedPath) -> Vec<CheckedPath> {
    let is_table_file = |name: &str| {
        name.strip_prefix('a')
            .and_then(|rest| rest.split_once('.'))
            .is_some_and(|(number, _)| number.len() == 8 && number.bytes().all(|c| c.is_ascii_hexdigit()))
    };
    let names = if is_folder_format(main) { main.list().unwrap_or_default() } else { Vec::new() };
    names
        .iter()
        .filter(|name| ["gdb", "timestamps"].contains(&name.as_str()) || is_table_file(name))
        .map(|name| main.child(name))
        .collect()
}

/// Every file that would be read along with `main`, whether or not it exists.
pub fn candidates(main: &CheckedPath) -> Vec<CheckedPath> {
    let (name, stem) = (main.file_name(), main.stem());
    let suffixed = SUFFIXES.iter().map(|suffix| format!("{name}{suffix}"));
    let replaced = companions(&main.extension())
        .iter()
        .flat_map(|extension| [format!("{stem}.{extension}"), format!("{stem}.{}", extension.to_uppercase())]);
    suffixed.chain(replaced).map(|name| main.sibling(&name)).chain(members(main)).collect()
}

/// Of a remote file, where each costs a request: those that change what is read, in the case of its own extension.
pub fn worth_fetching(main: &CheckedPath) -> Vec<CheckedPath> {
    const NEEDLESS: &[&str] =
        &["qix", "sbn", "sbx", "qpj", "shp.xml", "tifw", "pngw", "jpgw", "stx", "rrd", "rde", "gfs"];
    let (name, extension) = (main.file_name(), main.extension());
    let is_raster = !["shp", "csv", "gpkg", "gml", "geojson", "json", "fgb", "zip", "xlsx", "kml", "kmz", "gpx", ""]
        .contains(&&*extension)
        && !super::partitions::is_parquet(main);
    let suffixed = [".aux.xml", ".msk"].into_iter().filter(|_| is_raster).map(|suffix| format!("{name}{suffix}"));
    let needed = companions(&extension).iter().filter(|other| !NEEDLESS.contains(other) && !other.starts_with("gpkg"));
    let in_its_case = |other: &&str| if name.ends_with(&extension) { other.to_string() } else { other.to_uppercase() };
    suffixed
        .chain(needed.map(|other| format!("{}.{}", main.stem(), in_its_case(other))))
        .map(|name| main.sibling(&name))
        .collect()
}

/// `main` and its sidecars, as far as they exist.
pub fn existing(main: &CheckedPath) -> Vec<CheckedPath> {
    let all = std::iter::once(main.clone()).chain(candidates(main));
    all.filter(CheckedPath::exists).collect()
}

/// As `existing`, with what other programs keep beside a dataset: all the files that go where it goes.
pub fn belongings(main: &CheckedPath) -> Vec<CheckedPath> {
    const NOTES: &[&str] = &["qml", "qmd", "sld"];
    const OF_IMAGES: &[&str] = &["prj", "wld", "aux", "rpb", "imd", "rrd"];
    let extension = main.extension();
    let is_image = ["tif", "tiff", "jp2", "png", "jpg", "jpeg", "bmp", "gif", "img"].contains(&extension.as_str());
    let others =
        NOTES.iter().chain(OF_IMAGES.iter().filter(|_| is_image)).chain((extension == "img").then_some(&"hdr"));
    let names = others
        .flat_map(|other| [other.to_string(), other.to_uppercase()])
        .map(|other| format!("{}.{other}", main.stem()));
    let notes = names.chain([format!("{}.xml", main.file_name())]).map(|name| main.sibling(&name));
    let inside = if is_folder_format(main) { main.list().unwrap_or_default() } else { Vec::new() };
    let mut files: Vec<CheckedPath> = Vec::new();
    for file in existing(main).into_iter().chain(inside.iter().map(|name| main.child(name))).chain(notes) {
        // Where letter case is ignored, two spellings are one file.
        let is_known = |known: &CheckedPath| {
            known.file_name().eq_ignore_ascii_case(&file.file_name()) && known.is_same_file(&file)
        };
        if file.is_file() && !files.iter().any(is_known) {
            files.push(file);
        }
    }
    files
}

/// Those that no other dataset reads.
pub fn own_belongings(main: &CheckedPath) -> Vec<CheckedPath> {
    let all = belongings(main);
    let shared = Vec::from_iter(namesakes(main).iter().filter(|other| !all.contains(other)).flat_map(belongings));
    all.into_iter().filter(|file| file == main || !shared.contains(file)).collect()
}

/// The dataset that a file is a part of.
pub fn owner(file: &CheckedPath) -> Option<CheckedPath> {
    let folder = file.ancestors().next().filter(is_folder_format);
    folder.or_else(|| namesakes(file).into_iter().find(|other| belongings(other).contains(file)))
}

/// The other files in its folder whose names begin alike.
fn namesakes(file: &CheckedPath) -> Vec<CheckedPath> {
    let own = file.file_name();
    let names = file.ancestors().next().and_then(|folder| folder.list().ok()).unwrap_or_default();
    let is_alike = |name: &&String| **name != own && name.split('.').next() == own.split('.').next();
    let mut alike = Vec::from_iter(names.iter().filter(is_alike).map(|name| file.sibling(name)));
    // A sidecar that has sidecars of its own comes after its dataset.
    alike.sort_by_cached_key(|other| std::cmp::Reverse(companions(&other.extension()).len()));
    alike
}

/// What a part of `main` is called within its folder, once the dataset is called `new`.
pub fn renamed(part: &CheckedPath, main: &CheckedPath, new: &CheckedPath) -> String {
    let name = part.file_name();
    if part.ancestors().next().as_ref() == Some(main) {
        return format!("{}/{name}", new.file_name());
    }
    match name.strip_prefix(&main.file_name()).filter(|rest| rest.is_empty() || rest.starts_with(['.', '-'])) {
        Some(suffix) => format!("{}{suffix}", new.file_name()),
        None => format!("{}{}", new.stem(), name.strip_prefix(&main.stem()).unwrap_or_default()),
    }
}

/// Another dataset that shares a sidecar's name with `main`, as `a.shp` and `a.asc` share `a.prj`.
pub fn rival(main: &CheckedPath) -> Option<CheckedPath> {
    const OWNERS: &[(&str, &[&str])] = &[
        ("prj", &["shp", "asc", "bil", "bip", "bsq", "flt", "sdat"]),
        ("hdr", &["bil", "bip", "bsq", "flt", "dat", "envi", "img", "raw", "bin", ""]),
        ("wld", &["png", "jpg", "jpeg", "bmp", "gif", "tif", "tiff", "jp2"]),
    ];
    let (own, stem) = (main.extension(), main.stem());
    let file = |extension: &str| {
        let names = [extension.to_owned(), extension.to_uppercase()].map(|extension| format!("{stem}.{extension}"));
        names
            .iter()
            .map(|name| main.sibling(name.trim_end_matches('.')))
            .find(|path| path.metadata().is_ok_and(|found| found.is_file()))
    };
    // A new .prj would give a CRS to a dataset that has none, while the other two matter only where they exist.
    let shared = OWNERS
        .iter()
        .filter(|(sidecar, _)| companions(&own).contains(sidecar) && (*sidecar == "prj" || file(sidecar).is_some()));
    shared.flat_map(|(_, owners)| owners.iter()).filter(|other| **other != own).find_map(|other| file(other))
}

/// The log of a GeoPackage that another program has open, with changes that are not settled in the main file yet.
pub fn live_log(main: &CheckedPath) -> Option<CheckedPath> {
    let logs = ["wal", "journal"].map(|kind| main.sibling(&format!("{}-{kind}", main.file_name())));
    logs.into_iter().find(|log| log.metadata().is_ok_and(|found| found.len() > 0))
}

pub fn is_open_elsewhere(main: &CheckedPath) -> bool {
    live_log(main).is_some() || is_locked_elsewhere(main)
}

/// SQLite locks a file for as long as it has it open in WAL mode, as editors do. Replacing it would lose their later edits.
/// ArcGIS marks an open geodatabase with a file.
fn is_locked_elsewhere(main: &CheckedPath) -> bool {
    if is_folder_format(main) {
        return main.list().is_ok_and(|names| names.iter().any(|name| name.ends_with(".lock")));
    }
    // SAFETY: zeros are a valid `flock` that spans the whole file, and the descriptor is open during the call.
    main.open().is_ok_and(|file| unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        lock.l_type = libc::F_WRLCK as _;
        libc::fcntl(file.as_raw_fd(), libc::F_GETLK, &mut lock) == 0 && lock.l_type != libc::F_UNLCK as libc::c_short
    })
}
