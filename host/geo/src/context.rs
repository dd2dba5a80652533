//! What outlasts a call: CRSs, surveyed tables and unpacked archives.

use super::Source;
use super::crs::Registry;
use super::open::archive::Unpackings;
use super::table::{self, Sheet};
use crate::Mark;
use geowarrant_protocol::Result;
use geowarrant_workspace::{CheckedPath, FileCache};
use std::sync::Arc;

/// A table, with its stated encoding and decimal mark.
type TableKey = (CheckedPath, Option<String>, Option<Mark>);

pub struct Context {
    pub registry: Arc<Registry>,
    /// Finding the types of a table's columns takes a pass over all of it.
    tables: FileCache<TableKey, Arc<[Sheet]>>,
    pub(crate) unpackings: Unpackings,
}

impl Context {
    pub(crate) fn new() -> Self {
        Self { registry: Arc::default(), tables: FileCache::new(3), unpackings: Unpackings::new() }
    }

    pub(crate) fn sheets(&self, source: &Source) -> Result<Arc<[Sheet]>> {
        let key = (source.path.clone(), source.encoding.clone(), source.decimal);
        let files = || geowarrant_workspace::sidecars::existing(&source.path);
        self.tables.get_or_insert_with(key, || Ok((table::read(source)?, files())))
    }
}
