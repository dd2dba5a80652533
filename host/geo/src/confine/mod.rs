//! Starts GDAL so that it reaches the workspace and nothing else: few drivers, our file system, no network.

mod buffered_file;
mod file_system;

pub use file_system::{has_write_failure, take_write_failure};

use std::ffi::{c_char, c_void};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gdal::DriverManager;
use gdal::errors::CplErrType;
use geowarrant_protocol::sync::BoundedCache;
use geowarrant_protocol::{Error, Result};
use geowarrant_workspace::Workspace;
use geowarrant_workspace::remote::Remote;

use super::{ffi, installation};
use crate::reach::{FILE_SYSTEM, FileSystem};

const DRIVERS: &[&str] = &[
    "GTiff",
    "COG",
    "VRT",
    "MEM",
    "HFA",
    "AAIGrid",
    "AIG",
    "GRASSASCIIGrid",
    "ENVI",
    "EHdr",
    "PNG",
    "JPEG",
    "GIF",
    "BMP",
    "WEBP",
    "JP2OpenJPEG",
    "netCDF",
    "GRIB",
    "Zarr",
    "OSM",
    "SRTMHGT",
    "DTED",
    "USGSDEM",
    "SAGA",
    "RRASTER",
    "RST",
    "GSAG",
    "GSBG",
    "GS7BG",
    "GPKG",
    "ESRI Shapefile",
    "GeoJSON",
    "GeoJSONSeq",
    "ESRIJSON",
    "TopoJSON",
    "FlatGeobuf",
    "GML",
    "GPX",
    "KML",
    "LIBKML",
    "OpenFileGDB",
    "MapInfo File",
    "DXF",
    "PMTiles",
    "OGR_VRT",
];

/// Their libraries open files without asking GDAL, so only the operating system can hold them.
const DRIVERS_NEEDING_SANDBOX: &[&str] = &["HDF4", "HDF4Image", "HDF5", "HDF5Image", "SQLite"];

const OPTIONS: &[(&str, &str)] = &[
    // A COG's overviews pass through a temporary file, which is not worth compressing.
    ("COG_TMP_COMPRESSION", "NONE"),
    ("GDAL_VRT_ENABLE_PYTHON", "NO"),
    ("GDAL_TIFF_INTERNAL_MASK", "YES"),
    // Otherwise kelvins come out as degrees Celsius.
    ("GRIB_NORMALIZE_UNITS", "NO"),
    // Otherwise a truncated JPEG reads as grey.
    ("GDAL_ERROR_ON_LIBJPEG_WARNING", "TRUE"),
    ("GML_DOWNLOAD_WFS_SCHEMA", "NO"),
    ("GML_DOWNLOAD_SCHEMA", "NO"),
    // Otherwise a reference by xlink:href, and a value's unit, are dropped.
    ("GML_ATTRIBUTES_TO_OGR_FIELDS", "YES"),
    // Otherwise "a b" and "a_b" are one field, and letters beyond ASCII are lost.
    ("LIBKML_LAUNDER_FIELD_NAMES", "NO"),
    ("GML_SKIP_RESOLVE_ELEMS", "ALL"),
    ("CPL_VSIL_GZIP_WRITE_PROPERTIES", "NO"),
    ("OGR_SQLITE_SYNCHRONOUS", "OFF"),
    // Its own index needs the nodes in order, which files from Overpass and editors do not have.
    ("OSM_USE_CUSTOM_INDEXING", "NO"),
];

/// GDAL's own default is a share of the machine's memory, which several hosts cannot each take.
const DEFAULT_CACHE_MEGABYTES: &str = "256";

/// The folders that GDAL and PROJ read their own tables and drivers from. Starts no thread.
pub fn data_folders() -> Vec<PathBuf> {
    // SAFETY: the list is ours to free.
    let proj = unsafe { ffi::take_texts(gdal_sys::OSRGetPROJSearchPaths()) };
    proj.into_iter().map(PathBuf::from).chain(gdal_data_folder()).chain(installation::library_folder()).collect()
}

fn gdal_data_folder() -> Option<PathBuf> {
    // SAFETY: both arguments are C strings, and the result is null or one.
    let found = unsafe { ffi::text(gdal_sys::CPLFindFile(c"gdal".as_ptr(), c"gml_registry.xml".as_ptr())) }?;
    Some(Path::new(&found).parent()?.to_owned()).filter(|folder| folder.is_absolute())
}

pub fn start(workspace: &Workspace, scratch: &Path, remote: &Arc<Remote>, sandboxed: bool) -> Result<()> {
    // Counting SQLite's memory takes one lock for all threads, and nothing reads the count.
    // SAFETY: the option takes one integer. Once SQLite has started it is refused, which does no harm.
    unsafe { rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
    let state = FileSystem {
        remote: remote.clone(),
        write_failures: Mutex::default(),
        crowded: BoundedCache::new(64),
        hdf5_files: BoundedCache::new(4096),

        workspace: workspace.clone(),
        scratch: Workspace::of_scratch(scratch)?,
        gdal_data: gdal_data_folder().and_then(|folder| Workspace::open(&[folder]).ok()),
        sandboxed,
    };
    FILE_SYSTEM.set(state).map_err(|_| Error::internal("GDAL was started twice"))?;
    gdal::config::set_error_handler(|class, _, message| match class {
        CplErrType::Fatal => tracing::error!("GDAL: {message}"),
        _ => tracing::debug!("GDAL: {message}"),
    });
    register_drivers(sandboxed);

    let set = |name: &str, value: &str| gdal::config::set_config_option(name, value).map_err(Error::internal);
    OPTIONS.iter().try_for_each(|(name, value)| set(name, value))?;
    set("CPL_TMPDIR", &scratch.to_string_lossy())?;
    // Native SQLite honours locks and logs, but opens files by itself.
    set("SQLITE_USE_OGR_VFS", if sandboxed { "NO" } else { "YES" })?;
    if std::env::var_os("GDAL_CACHEMAX").is_none() {
        set("GDAL_CACHEMAX", DEFAULT_CACHE_MEGABYTES)?;
    }
    switch_off_network();
    file_system::install()
}

fn register_drivers(sandboxed: bool) {
    DriverManager::prevent_auto_registration();
    DriverManager::register_all();
    for driver in DriverManager::all().collect::<Vec<_>>() {
        let name = driver.short_name();
        let allowed = DRIVERS.contains(&&*name) || (sandboxed && DRIVERS_NEEDING_SANDBOX.contains(&&*name));
        if !allowed {
            DriverManager::deregister_driver(&driver);
        }
    }
}

/// The start of `CPLHTTPResult` in cpl_http.h.
#[repr(C)]
struct HttpResultHead {
    status: std::ffi::c_int,
    content_type: *mut c_char,
    error: *mut c_char,
}

type FetchCallback = unsafe extern "C" fn(
    *const c_char,
    *mut c_void,
    *mut c_void,
    *mut c_void,
    *mut c_void,
    *mut c_void,
    *mut c_void,
) -> *mut HttpResultHead;

unsafe extern "C" {
    fn CPLHTTPSetFetchCallback(callback: FetchCallback, user_data: *mut c_void);
}

fn switch_off_network() {
    unsafe extern "C" fn refuse(
        _url: *const c_char,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
    ) -> *mut HttpResultHead {
        // SAFETY: the zeroed block is larger than a `CPLHTTPResult`, and comes from the allocator that will free it.
        unsafe {
            let result = gdal_sys::CPLCalloc(1, 256).cast::<HttpResultHead>();
            (*result).status = 1;
            (*result).error = gdal_sys::CPLStrdup(c"the network is off".as_ptr());
            result
        }
    }
    // SAFETY: the callback has the signature in cpl_http.h, whose parameters are all pointers.
    unsafe {
        CPLHTTPSetFetchCallback(refuse, std::ptr::null_mut());
        gdal_sys::OSRSetPROJEnableNetwork(0);
    }
}
