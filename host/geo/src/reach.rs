//! What GDAL may reach: the workspace, the scratch folder and the stand-ins for remote files.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use geowarrant_protocol::sync::BoundedCache;
use geowarrant_workspace::remote::services::Service;
use geowarrant_workspace::remote::{RangedFile, Remote};
use geowarrant_workspace::{CheckedPath, Stamp, Workspace};

/// Before a stand-in's path, it lets the TIFF driver ask for all the blocks under a window at once.
pub const REMOTE_PREFIX: &str = "/vsiremote/";

/// The state of GDAL's file system.
pub struct FileSystem {
    pub workspace: Workspace,
    pub scratch: Workspace,
    pub gdal_data: Option<Workspace>,
    pub remote: Arc<Remote>,
    pub sandboxed: bool,
    /// The first failed write in each stage. Drivers often ignore one, and close a broken file as if it were whole.
    pub write_failures: Mutex<BTreeMap<PathBuf, io::Error>>,
    /// The versions of folders that hold more than so many names.
    pub crowded: BoundedCache<(Stamp, usize), ()>,
    /// Whether an HDF5 file reaches others. One is looked into before GDAL first opens it, and never while it has.
    pub hdf5_files: BoundedCache<Stamp, Option<bool>>,
}

/// GDAL has one file system for the whole process.
pub static FILE_SYSTEM: OnceLock<FileSystem> = OnceLock::new();

pub fn file_system() -> &'static FileSystem {
    FILE_SYSTEM.get().expect("geo::start runs before any other use of GDAL")
}

/// The file that this one stands in for, if it is read in parts.
pub fn ranged(path: &CheckedPath) -> Option<Arc<RangedFile>> {
    path.origin().and_then(|_| file_system().remote.ranged(path))
}

/// The feature service that this file stands in for.
pub fn service(path: &CheckedPath) -> Option<Arc<Service>> {
    path.origin().and_then(|_| file_system().remote.service(path))
}

pub fn workspace() -> &'static Workspace {
    &file_system().workspace
}

pub fn scratch() -> &'static Workspace {
    &file_system().scratch
}

/// Takes the server's own folders out of one of GDAL's messages.
pub fn redact(message: &str) -> String {
    scratch().redact(&workspace().redact(&message.replace(REMOTE_PREFIX, "")))
}

pub fn is_sandboxed() -> bool {
    file_system().sandboxed
}
