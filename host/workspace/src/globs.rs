//! The datasets that a pattern such as `tiles/*.tif` names.

use std::collections::HashSet;

use geowarrant_protocol::{Control, Result, bail, clip, err_argument, natural_key};
use glob::{MatchOptions, Pattern};

use crate::partitions::{self, WILDCARDS};
use crate::{CheckedPath, Workspace, sidecars};

const MOST_MATCHES: usize = 100_000;

impl Workspace {
    /// As in a shell, but in any letter case, with 2 before 10, and without sidecars. None for a text that is no pattern.
    pub fn matching(&self, text: &str, control: &Control) -> Result<Option<Vec<CheckedPath>>> {
        let Some(path) = text.contains(WILDCARDS).then(|| self.resolve(text)).transpose()?.filter(|own| !own.exists())
        else {
            return Ok(None);
        };
        let top = partitions::top(&path);
        let rest = path.relative().strip_prefix(top.relative()).unwrap_or(path.relative()).to_string_lossy();
        let unreadable = |cause| err_argument!("{path} cannot be read as a glob: {cause}. Use *, **, ? and [abc].");
        let pattern = Pattern::new(&rest).map_err(unreadable)?;
        let options = MatchOptions { case_sensitive: false, require_literal_separator: true, ..MatchOptions::new() };
        let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };
        let (mut pending, mut found) = (vec![(top, String::new())], Vec::new());
        while let Some((folder, way)) = pending.pop() {
            control.check()?;
            for name in folder.list().unwrap_or_default().iter().filter(|name| !name.starts_with('.')) {
                let (child, way) = (folder.child(name), format!("{way}{name}"));
                if child.is_file() || sidecars::is_folder_format(&child) {
                    found.extend(pattern.matches_with(&way, options).then_some(child));
                } else if way.matches('/').count() < depth && !child.is_link() {
                    pending.push((child, way + "/"));
                }
            }
            if found.len() > MOST_MATCHES {
                bail!("limit_exceeded", "More than {MOST_MATCHES} files match {path}. Give a narrower pattern.");
            }
        }
        let Some(first) = found.first().map(CheckedPath::extension) else {
            let remedy = "Start it at the workspace, as in tiles/*.tif; ** also looks in the folders below";
            bail!("not_found", "No file matches {:?}. {remedy}.", clip(text, 200));
        };
        if found.iter().any(|file| file.extension() != first) {
            let parts = found.iter().flat_map(|file| sidecars::belongings(file).into_iter().skip(1));
            let parts = HashSet::<String>::from_iter(parts.map(|part| part.to_string()));
            found.retain(|file| !parts.contains(&file.to_string()));
        }
        found.sort_by_cached_key(|file| natural_key(&file.to_string()));
        Ok(Some(found))
    }
}
