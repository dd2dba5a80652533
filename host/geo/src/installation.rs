//! The files that came with the GDAL that is loaded: PROJ's database, GDAL's tables and its drivers.
//!
//! Their places are compiled into the libraries, which is no help once a package has been unpacked elsewhere.

use std::env;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub fn library_folder() -> Option<PathBuf> {
    // SAFETY: zero is a valid `Dl_info`. On success its file name is a C string that lasts while the library is loaded.
    let file = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(gdal_sys::GDALAllRegister as *const c_void, &mut found) != 0;
        is_found.then(|| CStr::from_ptr(found.dli_fname))?
    };
    Path::new(OsStr::from_bytes(file.to_bytes())).parent()?.canonicalize().ok()
}

/// Where `geowarrant grids add` puts datum grids. It is PROJ's own folder for a user's, which `projsync` fills too.
pub fn grid_folder() -> Option<PathBuf> {
    let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    let data = absolute("XDG_DATA_HOME").or_else(|| Some(absolute("HOME")?.join(usual)));
    absolute("PROJ_USER_WRITABLE_DIRECTORY").or(data.map(|data| data.join("proj")))
}

/// QGIS, PostGIS and conda set these variables for their own versions, whose database and drivers do not fit ours.
/// Grids in the user's `PROJ_DATA` are still found.
///
/// # Safety
/// The process has no other thread.
pub unsafe fn use_own_data() {
    let Some(libraries) = library_folder() else { return };
    let share = libraries.with_file_name("share");
    let (proj, named) = (share.join("proj"), env::var_os("PROJ_DATA").or_else(|| env::var_os("PROJ_LIB")));
    // A tenant's host has no home, so the folder of grids is named here too.
    let grids = grid_folder();
    let others = named
        .iter()
        .flat_map(env::split_paths)
        .filter(|folder| *folder != proj && folder.is_absolute() && Some(folder) != grids.as_ref());
    let others = others.chain(grids.clone());
    for (variable, own, others) in [
        ("PROJ_DATA", proj.clone(), Vec::from_iter(others)),
        ("GDAL_DATA", share.join("gdal"), Vec::new()),
        ("GDAL_DRIVER_PATH", libraries.join("gdalplugins"), Vec::new()),
    ] {
        if own.is_dir()
            && let Ok(folders) = env::join_paths([own].into_iter().chain(others))
        {
            // SAFETY: the caller's promise.
            unsafe { env::set_var(variable, folders) };
        }
    }
}
