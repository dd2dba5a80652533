//! Where an output is written until it is whole.
//!
//! A stage is a folder under `.preflight/staging` in the output's own workspace, so that committing is a rename.
//! Its owner holds a lock on the file `owner`; a stage whose lock is free was left by a dead host.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cap_std::fs::OpenOptions;
use geowarrant_protocol::{Error, Result};

use super::{CheckedPath, Root, STATE_FOLDER};

pub(super) const JOURNAL: &str = "journal.json";
const OWNER: &str = "owner";
const FILES: &str = "files";

pub struct Stage {
    pub(super) folder: CheckedPath,
    _owner: File,
}

impl Stage {
    pub fn create(output: &CheckedPath) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let name = format!(
            "{}-{}-{}",
            chrono::Utc::now().timestamp_micros(),
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        );
        let folder = staging(output.root()).child(&name);
        let dir = output.root().dir();
        let owned = lock_workspace(output.root()).and_then(|_no_sweeping| {
            dir.create_dir_all(folder.relative())?;
            let owner = open_lock(&folder.child(OWNER))?;
            owner.lock()?;
            Ok(owner)
        });
        match owned.and_then(|owner| dir.create_dir(folder.child(FILES).relative()).map(|()| owner)) {
            Ok(owner) => Ok(Self { folder, _owner: owner }),
            Err(cause) => {
                let _ = dir.remove_dir_all(folder.relative());
                Err(Error::io(&format!("start writing {output}"), &cause))
            }
        }
    }

    pub fn folder(&self) -> &CheckedPath {
        &self.folder
    }

    /// Everything here is committed beside the output, under the same name.
    pub fn files(&self) -> CheckedPath {
        self.folder.child(FILES)
    }

    /// How large a file here could grow: to fill the disk, or a tenant's quota.
    pub fn room(&self) -> u64 {
        let free =
            rustix::fs::statvfs(self.folder().absolute()).map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        free.min(rustix::process::getrlimit(rustix::process::Resource::Fsize).current.unwrap_or(u64::MAX))
    }

    /// A place for an intermediate file or folder, which is never committed.
    pub fn draft(&self, name: &str) -> CheckedPath {
        self.folder.child(&format!("work-{name}"))
    }

    /// Whether `path` lies among some stage's `files`.
    pub fn will_commit(path: &CheckedPath) -> bool {
        Self::containing(path).is_some_and(|stage| path.relative().starts_with(stage.child(FILES).relative()))
    }

    /// The stage that `path` lies in.
    pub fn containing(path: &CheckedPath) -> Option<CheckedPath> {
        let staging = staging(path.root());
        let name = path.relative().strip_prefix(staging.relative()).ok()?.iter().next()?;
        Some(staging.child(name.to_str()?))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // A journal that is still here has moves left to make.
        if !self.folder.child(JOURNAL).exists() {
            let _ = self.folder.root().dir().remove_dir_all(self.folder.relative());
        }
    }
}

pub(super) fn staging(root: &Arc<Root>) -> CheckedPath {
    root.state().child("staging")
}

pub(super) fn is_abandoned(stage: &CheckedPath) -> bool {
    open_lock(&stage.child(OWNER)).is_ok_and(|owner| owner.try_lock().is_ok())
}

/// Excludes every other commit and sweep in this workspace, in any process, until the file is dropped.
pub(super) fn lock_workspace(root: &Arc<Root>) -> io::Result<File> {
    root.dir().create_dir_all(STATE_FOLDER)?;
    let lock = open_lock(&staging(root).sibling("lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn open_lock(path: &CheckedPath) -> io::Result<File> {
    let file = path.root().dir().open_with(path.relative(), OpenOptions::new().write(true).create(true))?;
    Ok(file.into_std())
}
