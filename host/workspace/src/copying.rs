//! Giving a file's content a second name.

use std::io::{self, Read};

use geowarrant_protocol::{Control, Error, Result};

use super::CheckedPath;

/// Between two looks at whether to stop.
const PIECE_BYTES: u64 = 32 << 20;

impl CheckedPath {
    /// A file that `is_leaving` its place is linked where the disk allows, which takes neither time nor room.
    pub fn duplicate(&self, copy: &Self, is_leaving: bool, control: &Control) -> Result<()> {
        let (dir, failed) = (copy.root().dir(), |cause| Error::io(&format!("copy {self}"), &cause));
        copy.ancestors().take(1).try_for_each(|folder| dir.create_dir_all(folder.relative())).map_err(failed)?;
        if is_leaving && !self.is_link() && self.root().dir().hard_link(self.relative(), dir, copy.relative()).is_ok() {
            return Ok(());
        }
        let (version, size) = (self.stamp(), self.size().unwrap_or_default().max(1));
        let (source, mut target) =
            (self.open().map_err(failed)?, dir.create(copy.relative()).map_err(failed)?.into_std());
        let mut done = 0;
        while let bytes @ 1.. = io::copy(&mut (&source).take(PIECE_BYTES), &mut target).map_err(failed)? {
            done += bytes;
            control.progress(done as f64 / size as f64)?;
        }
        target.sync_all().map_err(failed)?;
        version.map_or(Ok(()), |version| self.require_version(version))
    }
}
