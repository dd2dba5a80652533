//! Keeping the handles that the variables name.

use std::collections::BTreeSet;

use geowarrant_kit::handles;
use geowarrant_kit::prelude::*;

const PREFIX: &[u8] = b"query://result/";
const ID_BYTES: usize = 36;
/// For a session that the caller has named, and for one that may never be heard of again.
const SECONDS: [u64; 2] = [24 * 3600, 3600];

/// The interpreter saves a text as its bytes, wherever it lies among the variables.
pub fn ids_in(snapshot: &[u8]) -> BTreeSet<String> {
    let ids =
        memchr::memmem::find_iter(snapshot, PREFIX).filter_map(|at| snapshot.get(at + PREFIX.len()..)?.get(..ID_BYTES));
    ids.filter_map(|id| String::from_utf8(id.to_vec()).ok()).collect()
}

pub fn hold(session: &str, is_named: bool, snapshot: &[u8]) -> Result<()> {
    handles::hold(session, &Vec::from_iter(ids_in(snapshot)), SECONDS[usize::from(!is_named)])
}

/// Lets go of those among `uris` that no variable names any longer, so that a long loop does not fill the disk.
pub fn release_unnamed(uris: &[String], snapshot: &[u8]) {
    let unnamed = Vec::from_iter(ids_in(uris.join(" ").as_bytes()).difference(&ids_in(snapshot)).cloned());
    let _ = handles::release(&unnamed, false);
}
