//! Every file in the workspaces, as it is now.

use std::path::Path;

use geowarrant_protocol::{Control, Result, bail};

use super::store::Trash;
use super::{CheckedPath, Workspace, sidecars};

const MAX_FILES: usize = 2_000_000;
const ENTRY_BYTES: u64 = 1024;

impl Workspace {
    pub fn folders(&self) -> impl Iterator<Item = CheckedPath> {
        self.roots.iter().map(|root| CheckedPath::new(root.clone(), Default::default()))
    }

    /// The bytes in the first folder's files, short of the trash, which has its own bounds. Links are not followed.
    pub fn usage(&self) -> u64 {
        let (mut pending, mut bytes) = (Vec::from_iter(self.folders().next()), 0);
        let trash = Trash::of(self.first());
        while let Some(folder) = pending.pop() {
            if folder.absolute() == trash.folder().absolute() {
                continue;
            }
            for entry in folder.root().dir().read_dir(folder.relative()).into_iter().flatten().flatten() {
                let Ok(found) = entry.metadata() else { continue };
                // An empty file or folder takes room too.
                bytes += found.len().max(ENTRY_BYTES);
                if found.is_dir() {
                    pending.push(CheckedPath::new(folder.root().clone(), folder.relative().join(entry.file_name())));
                }
            }
        }
        bytes
    }

    /// The path that has this display name, if it stays inside and is not hidden.
    pub fn named(&self, name: &str) -> Option<CheckedPath> {
        self.reach_named(name).filter(|path| !path.is_hidden())
    }

    pub(super) fn reach_named(&self, name: &str) -> Option<CheckedPath> {
        let numbered = name.strip_prefix("[workspace ").and_then(|rest| rest.split_once("]/"));
        let (root, relative) = match numbered
            .and_then(|(number, rest)| Some((self.roots.get(number.parse::<usize>().ok()?.checked_sub(1)?)?, rest)))
        {
            Some(found) => found,
            None => (self.first(), name),
        };
        self.reach(&root.path.join(self.through_share(Path::new(relative))))
    }

    /// Display names in order, without the hidden ones. Links to folders are not followed, so no file comes twice and no loop is entered.
    pub fn files(&self, control: &Control) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for top in self.folders() {
            let (first, mut pending) = (names.len(), vec![top.clone()]);
            // A workspace inside another is listed as part of that one, as its paths are named.
            if self.locate(&top.absolute()) != Some(top) {
                continue;
            }
            while let Some(folder) = pending.pop() {
                control.check()?;
                for entry in folder.root().dir().read_dir(folder.relative()).into_iter().flatten().flatten() {
                    let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
                    let path = folder.child(&name);
                    if name.starts_with('.') || path.poses_as_shared() {
                        continue;
                    } else if kind.is_dir() && !sidecars::is_folder_format(&path) && path.extension() != "zarr" {
                        pending.push(path);
                    } else if kind.is_file()
                        || kind.is_dir()
                        || self
                            .locate(&path.absolute())
                            .is_some_and(|real| real.metadata().is_ok_and(|found| found.is_file()))
                    {
                        names.push(path.to_string());
                    }
                }
                if names.len() > MAX_FILES {
                    bail!(
                        "limit_exceeded",
                        "The workspaces hold more than {MAX_FILES} files. Choose a narrower --workspace."
                    );
                }
            }
            names[first..].sort_unstable();
        }
        // To a tenant, a share is one more folder.
        if self.is_hosted() {
            names.sort_unstable();
        }
        Ok(names)
    }
}
