//! Opening an input, and saying why when it cannot be opened.

pub(crate) mod archive;
mod foreign;
mod format;
mod hdf;
mod listing;
pub(crate) mod parquet;
mod placing_files;
mod references;
mod text_grid;
mod truncation;

use std::ptr::null;

use gdal::{Dataset, GdalOpenFlags};
use geowarrant_protocol::{Error, Result, Warning, bail, err};
use geowarrant_workspace::{CheckedPath, sidecars, zarr};

use super::crs::Crs;
use super::ffi::{self, Complaints};
use super::geometry::LongEdges;
use super::reach::{REMOTE_PREFIX, is_sandboxed, workspace};
pub(crate) use format::{CubeFormat, grib_start, is_table, is_workbook};

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    Dot,
    Comma,
}

/// An input, and how to read it.
#[derive(Clone, PartialEq)]
pub struct Source {
    pub path: CheckedPath,
    pub variable: Option<String>,
    pub layer: Option<String>,
    pub crs: Option<Crs>,
    pub nodata: Vec<f64>,
    /// A JSON object of dimensions and their values.
    pub select: Option<String>,
    pub encoding: Option<String>,
    pub decimal: Option<Mark>,
    pub x_field: Option<String>,
    pub y_field: Option<String>,
    pub geometry_field: Option<String>,
    /// Of several geometry columns, the first will do.
    pub takes_any_geometry: bool,
    pub long_edges: LongEdges,
    /// A band that is tagged as alpha holds measurements.
    pub alpha_is_data: bool,
    /// Its features may be read though it says that it is one page of more.
    pub allows_partial: bool,
    /// The column, row, width and height of the only part of a raster that is seen.
    pub window: Option<[u32; 4]>,
}

impl Source {
    pub fn plain(path: CheckedPath) -> Self {
        Self {
            path,
            variable: None,
            layer: None,
            crs: None,
            nodata: Vec::new(),
            select: None,
            geometry_field: None,
            takes_any_geometry: false,
            encoding: None,
            decimal: None,
            x_field: None,
            y_field: None,
            long_edges: LongEdges::ByRule,
            alpha_is_data: false,
            allows_partial: false,
            window: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Raster,
    Vector,
    Any,
    /// By GDAL's multidimensional API.
    Arrays,
}

pub(super) struct Opened {
    pub dataset: Dataset,
    /// What GDAL was asked to open.
    pub name: String,
    /// What it must be opened with.
    pub options: Vec<String>,
    /// What GDAL said as it opened it.
    pub warnings: Vec<String>,
    /// Every workspace file that the dataset is read from.
    pub files: Vec<CheckedPath>,
}

/// The files that make up the dataset at `path`.
pub fn files_of(path: &CheckedPath) -> Result<Vec<CheckedPath>> {
    if archive::is_packed(path) || is_osm(path) {
        return Ok(vec![path.clone()]);
    } else if let Some(files) = parquet::files(path).filter(|_| path.origin().is_none()) {
        return Ok(files);
    } else if path.origin().is_none() && zarr::is_store(path) {
        return Ok(zarr::files(path));
    } else if path.origin().is_some() || CubeFormat::of(path).is_some() {
        return Ok(sidecars::existing(path));
    }
    match open(path, Kind::Any, &[]) {
        // These two are read by other means than GDAL's alone.
        Err(_) if is_table(path) || path.extension() == "shp" => Ok(sidecars::existing(path)),
        opened => Ok(opened?.files),
    }
}

pub(super) fn open(path: &CheckedPath, kind: Kind, options: &[String]) -> Result<Opened> {
    let is_vector = || super::reach::service(path).is_some() || parquet::files(path).is_some();
    if kind == Kind::Raster && is_vector() {
        return Err(wrong_kind(path, kind));
    } else if !is_sandboxed()
        && let Some(log) = sidecars::live_log(path)
    {
        bail!(
            "dataset_busy",
            "Another program has {path} open, and without the OS sandbox the changes in {log} cannot be read. Close it there first."
        );
    }
    let absolute = path.absolute().to_string_lossy().into_owned();
    let prefix = if path.remote_parts().is_some() {
        REMOTE_PREFIX
    } else if path.extension() == "zip" {
        "/vsizip/"
    } else {
        ""
    };
    let (name, mut options) = (format!("{prefix}{absolute}"), options.to_vec());
    let mut files = sidecars::existing(path);
    files.extend(references::check(path, &name)?);
    let attempt = |options: &[String]| {
        open_and_listen(&name, kind.flags(), options).map_err(|complaints| diagnose(path, &name, kind, &complaints))
    };
    let (mut dataset, warnings) = attempt(&options)?;
    // Its features are cut into tiles, and would be counted once for each.
    if dataset.driver().short_name() == "PMTiles" {
        return Err(foreign::refusal(path).unwrap_or_else(|| damaged(path, "it holds only map tiles")));
    }
    if let Some(wider) = text_grid::check(path, &dataset)? {
        options.push(wider);
        (dataset, _) = attempt(&options)?;
    }
    if zarr::is_store(path) {
        return Ok(Opened { dataset, name, options, warnings, files: files_of(path)? });
    }
    references::check_metadata(path, &dataset)?;
    truncation::check(path, &files, &dataset)?;
    placing_files::check_prj(&files)?;

    // SAFETY: the dataset is open, and the list is ours to free.
    let (listed, _) = ffi::listen(|| unsafe { ffi::take_texts(gdal_sys::GDALGetFileList(dataset.c_dataset())) });
    let used = Vec::from_iter(listed.iter().filter_map(|file| workspace().locate(file.as_ref())));
    placing_files::check_world_file(&used)?;
    files.extend(used.into_iter().chain(path.children()));
    files.retain(|file| file.metadata().is_ok_and(|found| found.is_file()) && !file.extension().ends_with("-shm"));
    files.sort_by_cached_key(|file| (file != path, file.to_string()));
    files.dedup();
    Ok(Opened { dataset, name, options, warnings, files })
}

/// Opens a name that has been checked already.
pub(super) fn open_named(name: &str, kind: Kind, options: &[String]) -> Result<Dataset, Complaints> {
    open_with_flags(name, kind.flags(), options)
}

impl Kind {
    fn flags(self) -> GdalOpenFlags {
        match self {
            Self::Raster => GdalOpenFlags::GDAL_OF_RASTER,
            Self::Vector => GdalOpenFlags::GDAL_OF_VECTOR,
            Self::Any => GdalOpenFlags::GDAL_OF_RASTER | GdalOpenFlags::GDAL_OF_VECTOR,
            Self::Arrays => GdalOpenFlags::GDAL_OF_MULTIDIM_RASTER,
        }
    }
}

pub(super) fn is_osm(path: &CheckedPath) -> bool {
    ["osm", "pbf"].contains(&path.extension().as_str())
}

/// GDAL's warnings about an input, for the caller. libtiff's are about how the tags are stored, and change no cell.
pub(super) fn notes(path: &CheckedPath, warnings: &[String]) -> Vec<Warning> {
    // GDAL may not save its guess of a GML file's schema beside it, and nobody asked for that.
    let matters =
        |text: &&String| (!text.contains("TIFF") || text.contains("GeoTIFF")) && !text.starts_with("GFS file");
    let note = |text: &String| Warning {
        code: "read_warning".to_owned(),
        message: format!("In reading {path}, GDAL says: {text}"),
    };
    warnings.iter().filter(matters).map(note).collect()
}

pub(super) fn open_with_flags(name: &str, flags: GdalOpenFlags, options: &[String]) -> Result<Dataset, Complaints> {
    open_and_listen(name, flags, options).map(|(dataset, _)| dataset)
}

fn open_and_listen(name: &str, flags: GdalOpenFlags, options: &[String]) -> Result<(Dataset, Vec<String>), Complaints> {
    let (Ok(name), Ok(options)) = (ffi::c_string(name), ffi::c_list(options)) else {
        return Err(Complaints::default());
    };
    let flags = (flags | GdalOpenFlags::GDAL_OF_VERBOSE_ERROR).bits();
    let (dataset, mut complaints) = ffi::listen(|| {
        // SAFETY: the name and options outlive the call; a handle that is not null is ours.
        unsafe {
            let handle = gdal_sys::GDALOpenEx(name.as_ptr(), flags, null(), options.as_ptr().cast(), null());
            (!handle.is_null()).then(|| Dataset::from_c_dataset(handle))
        }
    });
    // libtiff only warns when the end of the file has taken the georeferencing with it.
    complaints.failures.extend(complaints.warnings.iter().find(|text| text.contains("IO error")).cloned());
    match dataset.filter(|_| complaints.failures.is_empty()) {
        Some(dataset) => Ok((dataset, complaints.warnings)),
        None => Err(complaints),
    }
}

pub(super) fn damaged(path: &CheckedPath, cause: &str) -> Error {
    err!(
        "unreadable_dataset",
        "{path} cannot be read: {cause}. It may be truncated or damaged, or lack a file that it refers to; copy or export it again."
    )
}

/// For a file that holds the other kind than the `wanted` one.
pub(super) fn wrong_kind(path: &CheckedPath, wanted: Kind) -> Error {
    let cause_and_remedy = match wanted {
        Kind::Raster => "vector features, not a raster. Start with vector_info",
        _ => "a raster, not vector features. Start with raster_info",
    };
    err!("wrong_dataset_kind", "{path} holds {cause_and_remedy}.")
}

fn diagnose(path: &CheckedPath, name: &str, kind: Kind, complaints: &Complaints) -> Error {
    if let Some(error) = foreign::refusal(path) {
        return error;
    }
    if matches!(kind, Kind::Raster | Kind::Vector)
        && (open_named(name, Kind::Any, &[]).is_ok() || (is_table(path) && path.extension() != "txt"))
    {
        return wrong_kind(path, kind);
    }
    let cause = complaints.cause();
    if cause.contains("SHAPE_RESTORE_SHX") {
        let index = format!("{}.shx", path.stem());
        return err!("unreadable_dataset", "{path} lacks its index file {index}. Copy it to the same folder.");
    }
    if !cause.contains("not recognized as") && path.metadata().is_ok_and(|found| found.is_file()) {
        return damaged(path, &cause);
    }
    let what = match path.metadata() {
        Ok(found) if found.is_dir() => "is a folder, not a dataset. Name a file in it".to_owned(),
        _ if path.remote_parts().is_some() => "is damaged. Check the file on its server".to_owned(),
        Ok(found) if found.len() == 0 => "is empty. Copy or export it again".to_owned(),
        _ => match path.open() {
            Err(cause) => return Error::io(&format!("read {path}"), &cause),
            Ok(_) if archive::is_dataset_name(&path.file_name()) && !path.extension().ends_with("json") => "is damaged, or in no format that this server reads. Copy or export it again".to_owned(),
            Ok(_) if path.extension().ends_with("json") => {
                "is not GeoJSON in UTF-8. Remove anything before its first {, such as a comment or a code fence".to_owned()
            }
            Ok(_) => "is in no format that this server reads. Export it as GeoTIFF or GeoPackage; `geowarrant doctor` lists the other formats".to_owned(),
        },
    };
    err!("unreadable_dataset", "{path} {what}.")
}
