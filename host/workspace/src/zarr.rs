//! Zarr stores, which are folders of documents and chunks.

use super::CheckedPath;
use crate::path::ZARR_DOCUMENTS;

/// A record could not list them all.
const MOST_CHUNKS: usize = 2000;

pub fn is_store(path: &CheckedPath) -> bool {
    path.metadata().is_ok_and(|found| found.is_dir()) && ZARR_DOCUMENTS.iter().any(|name| path.child(name).is_file())
}

/// Its documents and chunks. Of a large store, chunks from evenly spread places stand for all.
pub fn files(store: &CheckedPath) -> Vec<CheckedPath> {
    let (mut pending, mut documents, mut chunks) = (vec![store.clone()], Vec::new(), Vec::new());
    while let Some(folder) = pending.pop() {
        let entries = folder.root().dir().read_dir(folder.relative()).into_iter().flatten().flatten();
        let mut entries = Vec::from_iter(
            entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?.is_dir()))),
        );
        entries.sort();
        for (name, is_folder) in entries {
            match name.as_str() {
                known if ZARR_DOCUMENTS.contains(&known) => documents.push(folder.child(known)),
                hidden if hidden.starts_with('.') => {}
                _ if is_folder => pending.push(folder.child(&name)),
                _ => chunks.push(folder.child(&name)),
            }
        }
    }
    documents.extend(chunks.iter().step_by(chunks.len().div_ceil(MOST_CHUNKS).max(1)).cloned());
    documents
}
