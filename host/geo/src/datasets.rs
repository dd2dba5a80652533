//! The datasets that one call has opened. Its plan, its domains and its run each ask for the same ones.

use std::sync::{Arc, Mutex};

use geowarrant_protocol::Result;
use geowarrant_protocol::sync::Locked;
use geowarrant_workspace::{CheckedPath, Versions};

use super::open::archive::{self};
use super::raster::Raster;
use super::vector::{Vector, VectorFile};
use super::{Source, files_of};
use crate::Context;

/// Each holds a file descriptor, and a stack may have thousands.
const MOST_RASTERS: usize = 64;
/// Some drivers hold a whole file in memory.
const MOST_IDLE_VECTORS: usize = 4;

pub struct Datasets {
    context: Arc<Context>,
    rasters: Mutex<Vec<(Arc<Raster>, Versions)>>,
    /// A layer has one cursor, so a vector file is lent to one reader at a time.
    idle_vectors: Arc<Mutex<Vec<(VectorFile, Versions)>>>,
}

impl Datasets {
    pub fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), rasters: Mutex::default(), idle_vectors: Arc::default() }
    }

    pub fn raster(&self, source: Source) -> Result<Arc<Raster>> {
        let is_it =
            |(raster, versions): &&(Arc<Raster>, Versions)| raster.source == source && versions.changed().is_none();
        if let Some((raster, _)) = self.rasters.locked().iter().find(is_it) {
            return Ok(raster.clone());
        }
        let raster = Arc::new(Raster::open(source, &self.context)?);
        let mut kept = self.rasters.locked();
        if kept.len() < MOST_RASTERS {
            kept.extend(versions_to_keep(&raster.files).map(|versions| (raster.clone(), versions)));
        }
        Ok(raster)
    }

    pub fn vector(&self, source: Source) -> Result<Arc<Vector>> {
        let is_it =
            |(file, versions): &mut (VectorFile, Versions)| file.source == source && versions.changed().is_none();
        let idle = self.idle_vectors.locked().extract_if(.., is_it).next();
        let file = idle.map_or_else(|| VectorFile::open(source, &self.context), |(file, _)| Ok(file))?;
        let (pool, versions) = (Arc::downgrade(&self.idle_vectors), versions_to_keep(&file.files));
        Ok(Vector::lent(file, move |file| {
            let Some((pool, versions)) = pool.upgrade().zip(versions) else { return };
            let mut idle = pool.locked();
            if idle.len() < MOST_IDLE_VECTORS {
                idle.push((file, versions));
            }
        }))
    }

    /// The files that make up the dataset at `path`, of whatever kind.
    pub fn files_of(&self, path: &CheckedPath) -> Result<Vec<CheckedPath>> {
        let open = {
            let (rasters, vectors) = (self.rasters.locked(), self.idle_vectors.locked());
            let rasters = rasters.iter().map(|(raster, versions)| (&raster.source, versions));
            let mut all = rasters.chain(vectors.iter().map(|(file, versions)| (&file.source, versions)));
            all.find(|(source, versions)| source.path == *path && versions.changed().is_none())
                .map(|(_, versions)| versions.files().cloned().collect())
        };
        open.filter(|_| path.origin().is_none() && !archive::is_packed(path)).map_or_else(|| files_of(path), Ok)
    }

    /// Before files are moved or replaced.
    pub fn close(&self) {
        self.rasters.locked().clear();
        self.idle_vectors.locked().clear();
    }
}

/// None for a database with a log. Its log comes and goes with its readers, and would pass for a change of the input.
fn versions_to_keep(files: &[CheckedPath]) -> Option<Versions> {
    let has_log = files.iter().any(|file| file.extension().ends_with("-wal"));
    (!has_log).then(|| Versions::of(files.iter().cloned()))
}
