//! A path that is known to lie inside a workspace.

use std::fmt;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cap_std::fs::{Metadata, MetadataExt};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::{Root, STATE_FOLDER};

/// Those of Zarr's version 2 begin with a dot, and are no secret.
pub const ZARR_DOCUMENTS: &[&str] = &[".zgroup", ".zarray", ".zattrs", ".zmetadata", "zarr.json"];
pub const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Clone)]
pub struct CheckedPath {
    root: Arc<Root>,
    relative: PathBuf,
    origin: Option<Arc<Origin>>,
}

/// The remote file that one in the scratch folder stands in for.
pub struct Origin {
    /// Its URL, without any secret.
    pub name: String,
    /// Where the stand-in is empty: the real size, and a digest of the version.
    pub parts: Option<(u64, String)>,
}

impl Origin {
    pub fn new(name: String) -> Self {
        Self { name, parts: None }
    }
}

impl CheckedPath {
    pub(super) fn new(root: Arc<Root>, relative: PathBuf) -> Self {
        Self { root, relative, origin: None }
    }

    pub fn standing_in_for(self, origin: Origin) -> Self {
        Self { origin: Some(Arc::new(origin)), ..self }
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_deref()
    }

    /// Its size and version, if it stands in for a file that is read in parts.
    pub fn remote_parts(&self) -> Option<&(u64, String)> {
        self.origin()?.parts.as_ref()
    }

    /// False for a stand-in, and for what else lies in the scratch folder.
    pub fn is_in_workspace(&self) -> bool {
        self.root.number > 0
    }

    pub fn root(&self) -> &Arc<Root> {
        &self.root
    }

    /// The name to use with the root's handle.
    pub fn relative(&self) -> &Path {
        if self.relative.as_os_str().is_empty() { Path::new(".") } else { &self.relative }
    }

    pub fn absolute(&self) -> PathBuf {
        self.root.path.iter().chain(&self.relative).collect()
    }

    /// The path that a caller is told: the absolute one, except for a tenant.
    pub fn shown(&self) -> String {
        if self.root.files_url.is_some() || self.origin.is_some() {
            self.to_string()
        } else {
            self.absolute().to_string_lossy().into_owned()
        }
    }

    pub fn uri(&self) -> String {
        if let Some(origin) = &self.origin {
            return origin.name.clone();
        }
        let start = self.root.files_url.as_deref().unwrap_or("file://");
        format!("{start}{}", utf8_percent_encode(&self.shown(), ESCAPED_IN_URI))
    }

    pub fn file_name(&self) -> String {
        self.relative.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn stem(&self) -> String {
        self.relative.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// In lower case, without the dot.
    pub fn extension(&self) -> String {
        self.relative.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    pub fn sibling(&self, name: &str) -> Self {
        Self::new(self.root.clone(), self.relative.with_file_name(name))
    }

    pub fn child(&self, name: &str) -> Self {
        Self::new(self.root.clone(), self.relative.join(name))
    }

    /// The folders above, from the nearest up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        self.relative.ancestors().skip(1).map(|above| Self::new(self.root.clone(), above.to_owned()))
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        self.root.dir.metadata(self.relative())
    }

    /// Of a file, or of the files directly in a folder.
    pub fn size(&self) -> Option<u64> {
        let found = self.metadata().ok()?;
        let parts = || {
            self.list()
                .ok()
                .map(|names| names.iter().filter_map(|name| Some(self.child(name).metadata().ok()?.len())).sum())
        };
        match self.remote_parts() {
            Some((size @ 1.., _)) => Some(*size),
            _ if found.is_dir() => parts(),
            _ => Some(found.len()),
        }
    }

    /// Since it was last modified.
    pub fn age(&self) -> Option<Duration> {
        self.metadata().ok()?.modified().ok()?.into_std().elapsed().ok()
    }

    pub fn is_file(&self) -> bool {
        self.metadata().is_ok_and(|found| found.is_file())
    }

    /// Whether a name on its way starts with a dot. Of the records, only outputs in staging and queries' results are open to tools.
    pub fn is_hidden(&self) -> bool {
        let parts: Vec<&[u8]> = self.relative.iter().map(OsStrExt::as_bytes).filter(|part| *part != b".").collect();
        let rest = match parts.split_first() {
            _ if !self.is_in_workspace() => return false,
            Some((first, rest)) if *first == STATE_FOLDER.as_bytes() => match rest {
                [b"staging", _, ..] | [b"queries", _] => return false,
                [b"queries", _, name] => return !name.starts_with(b"result."),
                _ => return true,
            },
            _ => &parts,
        };
        let is_zarr_document =
            rest.last().is_some_and(|name| ZARR_DOCUMENTS.iter().any(|known| known.as_bytes() == *name));
        rest[..rest.len() - usize::from(is_zarr_document)].iter().any(|part| part.starts_with(b"."))
    }

    pub fn is_link(&self) -> bool {
        self.root.dir.symlink_metadata(self.relative()).is_ok_and(|found| found.is_symlink())
    }

    /// It lies in a folder that the operator shares.
    pub fn is_shared(&self) -> bool {
        self.root.share.is_some()
    }

    /// True for a broken link too.
    pub fn exists(&self) -> bool {
        self.root.dir.symlink_metadata(self.relative()).is_ok()
    }

    /// Opens an ordinary file for reading. A pipe would block for ever.
    pub fn open(&self) -> io::Result<std::fs::File> {
        if !self.metadata()?.is_file() || self.remote_parts().is_some() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        // A sidecar is found by its name alone, and may be a link.
        if self.is_link() && Self::new(self.root.clone(), self.root.dir.canonicalize(self.relative())?).is_hidden() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(self.root.dir.open(self.relative())?.into_std())
    }

    /// The names in this folder.
    pub fn list(&self) -> io::Result<Vec<String>> {
        let entries = self.root.dir.read_dir(self.relative())?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    /// Empty unless it is a folder that can be read.
    pub fn children(&self) -> Vec<Self> {
        self.list().unwrap_or_default().iter().map(|name| self.child(name)).collect()
    }

    /// Appends a byte for each thing counted, which needs no lock, and gives the total.
    pub(crate) fn tally(&self, count: usize) -> io::Result<u64> {
        let (dir, path) = (self.root().dir(), self.relative());
        let open = || dir.open_with(path, cap_std::fs::OpenOptions::new().append(true).create(true));
        let mut file = open().or_else(|_| dir.create_dir_all(path.parent().unwrap_or(path)).and_then(|()| open()))?;
        io::Write::write_all(&mut file, &vec![b'.'; count])?;
        Ok(file.metadata()?.len())
    }

    /// Where letter case is ignored, two names can be one file.
    pub fn is_same_file(&self, other: &Self) -> bool {
        self.stamp().zip(other.stamp()).is_some_and(|(a, b)| a.inode == b.inode)
    }

    /// None for a file that does not exist.
    pub fn stamp(&self) -> Option<Stamp> {
        let found = self.metadata().ok()?;
        let modified = (found.mtime(), found.mtime_nsec());
        // As root, SQLite hands its log back to the owner at each open, which counts as a change of the inode.
        let is_log = self.relative.as_os_str().as_bytes().ends_with(b"-wal");
        Some(Stamp {
            inode: (found.dev(), found.ino()),
            size: found.len(),
            modified,
            changed: if is_log { modified } else { (found.ctime(), found.ctime_nsec()) },
        })
    }
}

impl PartialEq for CheckedPath {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.root, &other.root) && self.relative == other.relative
    }
}

impl Eq for CheckedPath {}

impl std::hash::Hash for CheckedPath {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.relative.hash(state);
    }
}

/// The display name, which tells nothing of where the workspace is.
impl fmt::Display for CheckedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(origin) = &self.origin {
            return f.write_str(&origin.name);
        }
        match (&self.root.share, self.root.number) {
            (Some(share), _) => write!(f, "@{share}/{}", self.relative().display()),
            (_, 0 | 1) => write!(f, "{}", self.relative().display()),
            (_, number) => write!(f, "[workspace {number}]/{}", self.relative().display()),
        }
    }
}

/// One version of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    inode: (u64, u64),
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    /// Whether it is the same file, which has at most been renamed or linked.
    pub fn is_unwritten_since(&self, earlier: &Self) -> bool {
        Self { changed: earlier.changed, ..*self } == *earlier
    }

    /// File times tick coarsely, so a write just after a recent one can leave the stamp as it is.
    /// Only a settled stamp proves that the content has not changed.
    pub fn was_settled_by(&self, time: SystemTime) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let tick = Duration::from_millis(if nanoseconds == 0 { 2500 } else { 50 });
        let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        changed + tick < time
    }
}
