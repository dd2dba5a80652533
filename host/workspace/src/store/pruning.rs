//! Removing the records that no lineage can reach: of outputs that are gone, and that nothing descends from.

use std::collections::HashSet;

use geowarrant_protocol::{Result, is_url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::lineage::{Tracer, current_files};
use super::versioned::{self, MAX_LARGE_RECORD_BYTES};
use super::{Handles, Quantities, Trash, provenance};
use crate::stage::lock_workspace;
use crate::{CheckedPath, Workspace};

/// Pruning reads every record, so it waits for this many new ones.
const RECORDS_BETWEEN: u64 = 2000;
/// The latest of those records stay, for a file that comes back and for a call that still reads one.
const MOST_SPARED: usize = 5000;

#[derive(Deserialize)]
struct Heading {
    call: Value,
    output: Output,
}

#[derive(Deserialize)]
struct Output {
    name: String,
}

/// Counts records that were just written, and prunes when it is due.
pub fn count_records(workspace: &Workspace, handles: &Handles, count: usize) {
    let tally = workspace.first().state().child("unpruned");
    let is_due = tally.tally(count).is_ok_and(|total| total >= RECORDS_BETWEEN);
    // Of the calls that find it due, one removes the tally.
    if is_due
        && tally.root().dir().remove_file(tally.relative()).is_ok()
        && let Err(error) = prune(workspace, handles)
    {
        tracing::warn!("old records were not removed: {error}");
    }
}

fn prune(workspace: &Workspace, handles: &Handles) -> Result<()> {
    let roots = || workspace.roots.iter().filter(|root| root.share.is_none());
    let folders = Vec::from_iter(roots().flat_map(|root| provenance::folder(root).children()));
    let histories = Vec::from_iter(folders.iter().map(CheckedPath::children));
    if histories.iter().map(Vec::len).sum::<usize>() <= MOST_SPARED {
        return Ok(());
    }
    let (mut reached, mut records, mut datasets) = (HashSet::new(), Vec::new(), Vec::new());
    // A tracer for each, since one would come to hold every record.
    let mut reach = |dataset: &Value| Tracer::new(workspace, handles).reach(dataset, &mut reached);
    for files in histories {
        let mut names = HashSet::new();
        for file in files {
            let found = versioned::read(&file, provenance::FORMAT_VERSION, MAX_LARGE_RECORD_BYTES).whole();
            let Some(Heading { call, output: Output { name } }) = found else { continue };
            let path = provenance::subject_of(&file, &name);
            if !names.contains(&name) && (is_url(&name) || path.exists()) {
                // Written when the workspaces had another order, so its inputs cannot be found by their names.
                if !is_url(&name) && path.to_string() != name {
                    return Ok(());
                }
                reach(&json!({"name": name, "files": if is_url(&name) { json!([]) } else { current_files(&path)? }}));
                datasets.extend((!is_url(&name)).then_some(path));
            }
            names.insert(name);
            records.push((call.to_string(), file));
        }
    }
    for entry in roots().flat_map(|root| Trash::of(root).entries()) {
        reach(&json!({"name": entry.original.to_string(), "files": current_files(&entry.kept())?}));
        datasets.push(entry.kept());
    }
    for handle in handles.live() {
        reach(&json!({"made_by": handle.provenance}));
        datasets.push(handles.file_of(&handle));
    }

    records.retain(|(call, _)| !reached.contains(call));
    records.sort_by_cached_key(|(_, file)| std::cmp::Reverse(file.file_name()));
    for (_, file) in records.iter().skip(MOST_SPARED) {
        let _ = file.root().dir().remove_file(file.relative());
    }
    // Taking the lock would leave a file in a workspace that is only read.
    for root in roots().filter(|root| provenance::folder(root).exists()) {
        // A commit makes its record's folder under the lock. Only an empty one can be removed.
        let Ok(_lock) = lock_workspace(root) else { continue };
        provenance::folder(root).children().iter().for_each(|folder| _ = root.dir().remove_dir(folder.relative()));
    }
    remove_oldest(Quantities::new(workspace.first()).unused(&datasets)?);
    // They only save reading a file again.
    remove_oldest(workspace.first().known.digest_folder.get().map(CheckedPath::children).unwrap_or_default());
    Ok(())
}

/// All but those that are spared, with each folder that is then empty.
fn remove_oldest(mut files: Vec<CheckedPath>) {
    files.sort_by_cached_key(CheckedPath::age);
    for file in files.iter().skip(MOST_SPARED) {
        let _ = file.root().dir().remove_file(file.relative());
        let _ = file.relative().parent().map(|folder| file.root().dir().remove_dir(folder));
    }
}
