//! Moving a staged output into place, so that a crash leaves the old dataset or the new one.
//!
//! The journal is the point of no return. Before it exists nothing outside the stage has changed;
//! once it does, whoever finds it finishes the moves.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, MetadataExt};
use geowarrant_protocol::{Error, REPLACES_WHOLE, Result, bail};
use serde::{Deserialize, Serialize};

use super::stage::{JOURNAL, is_abandoned, lock_workspace, staging};
use super::{CheckedPath, Root, Stage, Stamp, Workspace, sidecars};

const JOURNAL_VERSION: u32 = 1;
const MAX_JOURNAL_BYTES: u64 = 16 << 20;

/// What a staged output may do to the files at its destination.
#[derive(Clone, Copy)]
pub enum Delivery {
    /// There must be none.
    New,
    /// They go, stale sidecars included.
    Replace,
    /// The staged file is an edited copy of this version, which must still be the current one.
    Update(Stamp),
}

impl Delivery {
    pub fn check(self, target: &CheckedPath) -> Result<()> {
        let exists = |message| Err(Error::in_the_way(target, message));
        let exists_whole = |message| Err(Error::in_the_way(target, message).with(REPLACES_WHOLE, true.into()));
        if let Some(rival) = sidecars::rival(target) {
            let cause = format!("{target} would share its .prj, .hdr or .wld file with {rival}");
            bail!("output_exists", "{cause}. Choose another output name.");
        }
        if sidecars::is_open_elsewhere(target) {
            bail!("dataset_busy", "Another program has {target} open. Close it there, or choose another output.");
        }
        match (self, sidecars::existing(target).first()) {
            (Self::New, Some(found)) if found == target && sidecars::is_folder_format(target) => exists_whole(format!(
                "{target} already exists. Choose another output; overwrite: true would replace the whole geodatabase, with all its layers."
            )),
            (Self::New, Some(found)) if found == target => exists_whole(format!(
                "{target} already exists. Pass overwrite: true to replace it, or choose another output."
            )),
            (Self::New, Some(found)) => exists(format!(
                "{found} already exists and would be read as part of {target}. Pass overwrite: true to remove it, or choose another output."
            )),
            (Self::Update(copied), _) => target.require_version(copied),
            _ => Ok(()),
        }
    }
}

impl CheckedPath {
    pub fn require_version(&self, version: Stamp) -> Result<()> {
        if self.stamp() != Some(version) {
            let cause = format!("{self} was changed by something else while the call ran, and is left as it is");
            bail!("dataset_busy", "{cause}. Repeat the call.");
        }
        Ok(())
    }

    /// For an upload.
    pub fn require_free(&self, replace: bool) -> Result<()> {
        if self.exists() && !replace {
            bail!("output_exists", "{self} already exists. Add ?overwrite=true to replace it, or choose another name.");
        }
        Ok(())
    }
}

/// Paths are relative to the workspace.
#[derive(Serialize, Deserialize)]
struct Journal {
    version: u32,
    moves: Vec<(PathBuf, PathBuf)>,
    removals: Vec<PathBuf>,
}

impl Stage {
    /// Moves the staged files beside `target`, and `record` to `record_path` in the same workspace.
    pub fn commit(&self, target: &CheckedPath, delivery: Delivery, record_path: &Path, record: &[u8]) -> Result<()> {
        let failed = |cause| Error::io(&format!("write {target}"), &cause);
        let dir = target.root().dir();
        let mut moves = self.synced_moves(target).map_err(failed)?;
        let staged_record = self.folder.child("record.json");
        write_synced(dir, staged_record.relative(), record).map_err(failed)?;
        moves.push((staged_record.relative().to_owned(), record_path.to_owned()));

        // Every other commit waits for the lock, so what can be done without it comes first.
        let mut journal = Journal { version: JOURNAL_VERSION, moves, removals: Vec::new() };
        self.draft_journal(&journal).map_err(failed)?;
        record_path.parent().map_or(Ok(()), |folder| dir.create_dir_all(folder)).map_err(failed)?;

        let lock = lock_workspace(target.root()).map_err(failed)?;
        finish_abandoned(target.root());
        delivery.check(target)?;
        let stale = match delivery {
            Delivery::Replace => sidecars::existing(target),
            Delivery::New | Delivery::Update(_) => Vec::new(),
        };
        let replaced: Vec<_> =
            journal.moves.iter().map(|(_, to)| CheckedPath::new(target.root().clone(), to.clone())).collect();
        if let (Delivery::New, Some(found)) = (delivery, replaced.iter().find(|file| file.exists())) {
            bail!(
                "output_exists",
                "{found} already exists, and {target} comes with a file of that name. Pass overwrite: true, or choose another output."
            );
        }
        let stale = stale.iter().filter(|file| !file.metadata().is_ok_and(|found| found.is_dir()));
        let removals = stale.filter(|file| !replaced.iter().any(|new| new == *file || new.is_same_file(file)));
        journal.removals = removals.map(|file| file.relative().to_owned()).collect();
        self.carry_out(&mut journal, lock).map_err(|cause| {
            if self.folder.child(JOURNAL).exists() {
                let action = format!("finish writing {target}, which is part old and part new until the next start or commit completes it");
                return Error::io(&action, &cause);
            }
            journal.moves.iter().for_each(|(from, _)| _ = dir.remove_file(from));
            failed(cause)
        })
    }

    /// Moves one staged file into place, and touches no other: a dataset's files may arrive in any order.
    pub fn place(&self, target: &CheckedPath, replace: bool) -> Result<()> {
        let failed = |cause| Error::io(&format!("write {target}"), &cause);
        let (dir, folder) = (target.root().dir(), target.relative().parent().unwrap_or(Path::new("")));
        let _lock = lock_workspace(target.root()).map_err(failed)?;
        finish_abandoned(target.root());
        target.require_free(replace)?;
        dir.create_dir_all(Path::new(".").join(folder)).map_err(failed)?;
        move_file(dir, self.files().child(&target.file_name()).relative(), target.relative()).map_err(failed)?;
        sync_folder(dir, folder);
        Ok(())
    }

    /// Moves files within its workspace, then removes others, all or none.
    pub fn rearrange(&self, moves: &[(CheckedPath, CheckedPath)], removals: &[CheckedPath]) -> Result<()> {
        let own = |path: &CheckedPath| path.relative().to_owned();
        let mut journal = Journal {
            version: JOURNAL_VERSION,
            moves: moves.iter().map(|(from, to)| (own(from), own(to))).collect(),
            removals: removals.iter().map(own).collect(),
        };
        let done = lock_workspace(self.folder.root()).and_then(|lock| self.carry_out(&mut journal, lock));
        done.map_err(|cause| Error::io("move the files", &cause))
    }

    /// What a commit would move, the main file first.
    pub fn staged_files(&self, target: &CheckedPath) -> io::Result<Vec<CheckedPath>> {
        let mut names = self.files().list()?;
        names.sort_by_cached_key(|name| (*name != target.file_name(), name.clone()));
        let files_at = |path: CheckedPath| {
            path.list().map_or_else(|_| vec![path.clone()], |inner| inner.iter().map(|name| path.child(name)).collect())
        };
        Ok(names.iter().map(|name| self.files().child(name)).flat_map(files_at).collect())
    }

    /// The main file moves last, so that a new dataset appears whole.
    fn synced_moves(&self, target: &CheckedPath) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let mut moves = Vec::new();
        for staged in self.staged_files(target)?.into_iter().rev() {
            staged.open()?.sync_all()?;
            let within = staged.relative().strip_prefix(self.files().relative()).map_err(io::Error::other)?;
            moves.push((staged.relative().to_owned(), target.sibling(&within.to_string_lossy()).relative().to_owned()));
        }
        Ok(moves)
    }

    /// Leaves a draft that says the same as it is.
    fn draft_journal(&self, journal: &Journal) -> io::Result<CheckedPath> {
        let (draft, text) = (self.folder.child("journal.draft"), serde_json::to_vec(journal)?);
        let dir = draft.root().dir();
        if !dir.read(draft.relative()).is_ok_and(|written| written == text) {
            write_synced(dir, draft.relative(), &text)?;
        }
        Ok(draft)
    }

    fn carry_out(&self, journal: &mut Journal, lock: File) -> io::Result<()> {
        let dir = self.folder.root().dir();
        for (from, to) in &mut journal.moves {
            let folder = Path::new(".").join(to.parent().unwrap_or(Path::new("")));
            dir.create_dir_all(&folder)?;
            // Copying to another disk can fail for space, so it is done while nothing has been replaced.
            if dir.metadata(&folder)?.dev() != dir.metadata(&*from)?.dev() {
                let landed = folder.join(format!(".geowarrant-new-{}", to.file_name().unwrap_or_default().display()));
                move_file(dir, from, &landed)?;
                *from = landed;
            }
        }
        let (draft, path) = (self.draft_journal(journal)?, self.folder.child(JOURNAL));
        dir.rename(draft.relative(), dir, path.relative())?;
        sync_folder(dir, self.folder.relative());
        let outcome = journal.apply(dir);
        if outcome.is_ok() {
            // Moves out of this stage cannot happen twice. Anything else, repeated after a crash, could undo a later commit.
            let is_spent = journal.removals.is_empty()
                && journal.moves.iter().all(|(from, _)| from.starts_with(self.folder.relative()));
            let _lock = (!is_spent).then_some(lock);
            journal.sync(dir);
            return dir.remove_file(path.relative());
        }
        let nothing_moved = journal.moves.first().is_some_and(|(from, _)| dir.exists(from));
        if nothing_moved {
            dir.remove_file(path.relative())?;
        }
        outcome
    }
}

impl Journal {
    /// Can be repeated from any point.
    fn apply(&self, dir: &Dir) -> io::Result<()> {
        for (from, to) in self.moves.iter().filter(|(from, _)| dir.exists(from)) {
            move_file(dir, from, to)?;
        }
        for stale in &self.removals {
            match dir.remove_file(stale) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
                _ => {}
            }
        }
        Ok(())
    }

    fn sync(&self, dir: &Dir) {
        let mut folders: Vec<_> = self.moves.iter().filter_map(|(_, to)| to.parent()).collect();
        folders.dedup();
        folders.into_iter().for_each(|folder| sync_folder(dir, folder));
    }
}

fn move_file(dir: &Dir, from: &Path, to: &Path) -> io::Result<()> {
    match dir.rename(from, dir, to) {
        // The destination is on another mount inside the workspace.
        Err(cause) if cause.kind() == io::ErrorKind::CrossesDevices => {
            let partial = to.with_file_name(".geowarrant-partial");
            let copied = dir.copy(from, dir, &partial).and_then(|_| dir.open(&partial)?.sync_all());
            if let Err(cause) = copied.and_then(|()| dir.rename(&partial, dir, to)) {
                let _ = dir.remove_file(&partial);
                return Err(cause);
            }
            dir.remove_file(from)
        }
        outcome => outcome,
    }
}

pub(super) fn write_synced(dir: &Dir, path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = dir.create(path)?;
    file.write_all(content)?;
    file.sync_all()
}

/// Some file systems cannot sync a folder, which is no reason to fail.
fn sync_folder(dir: &Dir, folder: &Path) {
    let _ = dir.open(Path::new(".").join(folder)).and_then(|folder| folder.sync_all());
}

/// Finishes the commits of dead hosts and sweeps their stages.
pub fn recover(workspace: &Workspace) {
    for root in workspace.roots.iter().filter(|root| root.share.is_none()) {
        if staging(root).list().is_ok_and(|stages| !stages.is_empty())
            && let Ok(_lock) = lock_workspace(root)
        {
            finish_abandoned(root);
        }
    }
}

fn finish_abandoned(root: &Arc<Root>) {
    let staging = staging(root);
    for name in staging.list().unwrap_or_default() {
        let stage = staging.child(&name);
        if is_abandoned(&stage)
            && let Err(cause) = finish(&stage)
            // Its owner may have been removing it.
            && (cause.kind() != io::ErrorKind::NotFound || stage.child(JOURNAL).exists())
        {
            tracing::warn!("could not finish or sweep {stage}: {cause}");
        }
    }
}

fn finish(stage: &CheckedPath) -> io::Result<()> {
    let dir = stage.root().dir();
    // The front does this too, and trusts no file that a host could have written.
    if let Ok(file) = stage.child(JOURNAL).open() {
        let journal: Journal = serde_json::from_reader(io::BufReader::new(file.take(MAX_JOURNAL_BYTES)))?;
        if journal.version != JOURNAL_VERSION {
            return Err(io::Error::other("its journal is from a newer geowarrant"));
        }
        journal.apply(dir)?;
        journal.sync(dir);
    }
    dir.remove_dir_all(stage.relative())
}
