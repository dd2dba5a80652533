//! Parquet tables that lie in many files: a folder of them, or a pattern such as `places/*/*.parquet`.

use std::path::Path;

use geowarrant_protocol::{Result, bail};
use glob::{MatchOptions, Pattern};

use super::{CheckedPath, Origin};

pub(crate) const MOST_FILES: usize = 10_000;
pub(crate) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Folders by year, month, day and region stay well within this.
const MOST_DEPTH: usize = 12;

pub fn is_parquet(path: &CheckedPath) -> bool {
    ["parquet", "geoparquet", "parq", "pq"].contains(&path.extension().as_str())
}

fn has_wildcard(path: &CheckedPath) -> bool {
    path.relative().to_string_lossy().contains(WILDCARDS)
}

/// Spark and Hive keep their notes under such names.
pub(crate) fn is_note(name: &str) -> bool {
    name.starts_with(['.', '_']) || name.ends_with(".crc") || name.ends_with("_$folder$")
}

/// A pattern may also name the folders that the files lie in.
pub(crate) fn is_named(pattern: &Option<Pattern>, file: &Path) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    pattern.as_ref().is_none_or(|pattern| file.ancestors().any(|own| pattern.matches_path_with(own, options)))
}

pub fn check_count(table: &str, files: usize) -> Result<()> {
    if files > MOST_FILES {
        bail!(
            "limit_exceeded",
            "{table} has more than {MOST_FILES} files. Name one of its folders, or a narrower pattern."
        );
    }
    Ok(())
}

/// What its layer is called.
pub fn name(path: &CheckedPath) -> String {
    let name = if path.is_file() || (is_parquet(path) && path.exists()) { path.stem() } else { top(path).file_name() };
    if name.is_empty() { "table".to_owned() } else { name }
}

/// The folder beneath which all its files lie.
pub fn top(path: &CheckedPath) -> CheckedPath {
    let plain = path.ancestors().find(|folder| !has_wildcard(folder));
    plain.filter(|_| !path.metadata().is_ok_and(|found| found.is_dir())).unwrap_or_else(|| path.clone())
}

/// In the order of their names. None unless it is a folder of nothing but Parquet, or a pattern that matches only that.
pub fn files(path: &CheckedPath) -> Option<Vec<CheckedPath>> {
    let pattern = match path.metadata() {
        Ok(found) => found.is_dir().then_some(None)?,
        Err(_) => Some(Pattern::new(&path.relative().to_string_lossy()).ok().filter(|_| has_wildcard(path))?),
    };
    let (mut pending, mut files) = (vec![(top(path), 0)], Vec::new());
    while let Some((folder, depth)) = pending.pop() {
        for name in folder.list().ok()?.iter().filter(|name| !is_note(name)) {
            match folder.child(name) {
                file if file.is_file() && is_named(&pattern, file.relative()) => {
                    files.push(Some(file).filter(is_parquet)?)
                }
                other if !other.is_link() && other.metadata().ok()?.is_dir() => {
                    pending.push((other, (depth < MOST_DEPTH).then_some(depth + 1)?))
                }
                _ => {}
            }
        }
    }
    files.sort_by(|a, b| a.relative().cmp(b.relative()));
    let named = |file: CheckedPath| match path.origin().zip(file.relative().strip_prefix(path.relative()).ok()) {
        Some((origin, rest)) => {
            file.clone().standing_in_for(Origin::new(format!("{} in {}", rest.display(), origin.name)))
        }
        None => file,
    };
    Some(Vec::from_iter(files.into_iter().map(named))).filter(|files| !files.is_empty())
}
