//! Calls with the same output take turns, so that layers sent to one GeoPackage side by side all arrive.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use geowarrant_geo::Destination;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Result};

#[derive(Default)]
pub struct Claims {
    taken: Mutex<HashSet<PathBuf>>,
    released: Condvar,
}

pub struct Claim<'a> {
    claims: &'a Claims,
    paths: Vec<PathBuf>,
}

impl Claims {
    /// Calls that edit do not say which files, so they all take turns.
    pub fn claim(&self, outputs: &[Destination], edits: bool, control: &Control) -> Result<Claim<'_>> {
        let paths: Vec<_> =
            outputs.iter().map(|output| output.path.absolute()).chain(edits.then(PathBuf::new)).collect();
        let mut taken = self.taken.locked();
        while paths.iter().any(|path| taken.contains(path)) {
            control.check()?;
            taken =
                self.released.wait_timeout(taken, Duration::from_millis(100)).unwrap_or_else(PoisonError::into_inner).0;
        }
        taken.extend(paths.iter().cloned());
        Ok(Claim { claims: self, paths })
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.claims.taken.locked().retain(|path| !self.paths.contains(path));
        self.claims.released.notify_all();
    }
}
