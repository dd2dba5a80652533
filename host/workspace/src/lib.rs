//! The folders that calls may use: checked paths, staged outputs, stored records and confinement.

mod commit;
pub mod confinement;
mod copying;
mod globs;
mod hosted;
mod listing;
mod path;

pub mod partitions;
pub mod remote;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
pub mod sidecars;
mod stage;
pub mod store;
#[cfg(target_os = "linux")]
mod system_calls;
mod versions;
pub mod zarr;

pub use commit::{Delivery, recover};
pub use path::ESCAPED_IN_URI;
pub use path::{CheckedPath, Origin, Stamp};

pub use stage::Stage;
pub use versions::{FileCache, Versions};

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use geowarrant_protocol::{Error, Result, bail, bail_argument, clip, err, nearest, without_secrets};

/// The folder in each workspace that belongs to geowarrant.
pub const STATE_FOLDER: &str = ".preflight";

const MAX_PATH_BYTES: usize = 4000;
/// Of an output or its layer. It leaves room for the endings of sidecars and journals.
pub const MAX_NAME_BYTES: usize = 220;
const MAX_LINK_HOPS: u32 = 40;

pub struct Root {
    /// Canonical.
    path: PathBuf,
    dir: Dir,
    /// From 1; 0 for a folder that is no workspace.
    number: usize,
    /// The name of a shared folder, which is read-only.
    share: Option<String>,
    /// A tenant's folders are known by this URL, and never by their paths.
    files_url: Option<String>,
    known: store::Known,
}

impl Root {
    pub fn open(path: &Path, number: usize) -> Result<Arc<Self>> {
        Self::opened(path, number)
            .map(Arc::new)
            .map_err(|cause| Error::io(&format!("open the folder {}", path.display()), &cause))
    }

    fn opened(path: &Path, number: usize) -> std::io::Result<Self> {
        let path = path.canonicalize()?;
        let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
        Ok(Self { path, dir, number, share: None, files_url: None, known: store::Known::default() })
    }

    /// The folder here that belongs to geowarrant.
    pub fn state(self: &Arc<Self>) -> CheckedPath {
        CheckedPath::new(self.clone(), STATE_FOLDER.into())
    }

    pub fn dir(&self) -> &Dir {
        &self.dir
    }

    /// Writes one of geowarrant's own records, so that a reader sees the old one or the new one.
    pub fn write_whole(&self, path: &Path, content: &[u8]) -> std::io::Result<()> {
        self.dir.create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
        // Workers on other machines write to the same folders, and may have the same process id.
        let draft = path.with_file_name(format!(".{}.draft", uuid::Uuid::new_v4()));
        let written =
            commit::write_synced(&self.dir, &draft, content).and_then(|()| self.dir.rename(&draft, &self.dir, path));
        written.inspect_err(|_| _ = self.dir.remove_file(&draft))
    }
}

#[derive(Clone)]
pub struct Workspace {
    roots: Vec<Arc<Root>>,
}

impl Workspace {
    pub fn open(folders: &[PathBuf]) -> Result<Self> {
        if folders.is_empty() {
            return Err(Error::internal("no workspace was given"));
        }
        let roots = (1..).zip(folders).map(|(number, folder)| Root::open(folder, number));
        Ok(Self { roots: roots.collect::<Result<_>>()? })
    }

    pub fn of_scratch(folder: &Path) -> Result<Self> {
        Ok(Self { roots: vec![Root::open(folder, 0)?] })
    }

    pub fn first(&self) -> &Arc<Root> {
        &self.roots[0]
    }

    /// Names the folder whose records hold the digests of large files.
    pub fn keep_digests_in(&self, records: &Arc<Root>) {
        self.roots.iter().for_each(|root| _ = root.known.digest_folder.set(records.state().child("digests")));
    }

    /// Where `path` leads, if that is inside and not hidden. Relative paths start at the first workspace.
    pub fn locate(&self, path: &Path) -> Option<CheckedPath> {
        self.reach(path).filter(|found| !found.is_hidden())
    }

    /// Likewise, hidden or not. A workspace may lie in a hidden folder of another.
    fn reach(&self, path: &Path) -> Option<CheckedPath> {
        let whole = Some(self.first().path.join(path)).filter(|whole| !self.is_hosted() || self.keeps_inside(whole))?;
        let plain = self.roots.iter().find_map(|root| without_links(&root.path, &whole));
        let real = plain.or_else(|| follow_links(&whole, MAX_LINK_HOPS))?;
        let within = |root: &Arc<Root>| {
            let relative = real.strip_prefix(&root.path).ok()?;
            Some(CheckedPath::new(root.clone(), relative.to_owned())).filter(|path| !path.poses_as_shared())
        };
        self.roots.iter().filter_map(within).min_by_key(CheckedPath::is_hidden)
    }

    /// An existing file or folder that a call wants to read.
    pub fn input(&self, text: &str) -> Result<CheckedPath> {
        let path = self.resolve(text)?;
        match path.metadata() {
            Ok(found) if found.is_file() || found.is_dir() => Ok(path),
            Ok(_) => Err(err!("unreadable_dataset", "{path} is a pipe, socket or device. Give an ordinary file.")),
            Err(_) if partitions::files(&path).is_some() => Ok(path),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Err(not_found(&path)),
            Err(cause) => Err(Error::io(&format!("read {path}"), &cause)),
        }
    }

    /// A place that is the caller's to write or remove.
    pub fn changeable(&self, text: &str) -> Result<CheckedPath> {
        let path = self.resolve_any(text)?;
        if path.root().share.is_some() {
            bail!("read_only", "{path} lies in a shared folder, which is read-only. Write to your own workspace.");
        }
        if path.relative().iter().any(|part| part.eq_ignore_ascii_case(STATE_FOLDER)) {
            bail!(
                "protected_path",
                "{path} lies under {STATE_FOLDER}, which holds geowarrant's records. Choose another output."
            );
        }
        // Such as .mcp.json, .git/hooks and .bashrc, from which other programs take commands.
        if path.relative().iter().any(|part| part != "." && part.as_bytes().starts_with(b".")) {
            bail!(
                "protected_path",
                "{path} is hidden, as other programs' settings are. Choose names that do not start with a dot."
            );
        }
        if path.relative().iter().any(is_operators_file) {
            bail!(
                "protected_path",
                "{path} is named like a configuration, a plugin or compiled code, which no tool may write. Choose another output."
            );
        }
        Ok(path)
    }

    /// A place that a call wants to write.
    pub fn output(&self, text: &str) -> Result<CheckedPath> {
        let path = self.changeable(text)?;
        if text.ends_with('/')
            || path
                .metadata()
                .is_ok_and(|found| !(found.is_file() || found.is_dir() && sidecars::is_folder_format(&path)))
        {
            bail_argument!(
                "The output {} is a folder or a special file. Give a file name with its extension.",
                clip(text, 200)
            );
        }
        if path.relative().iter().any(|part| part.len() > MAX_NAME_BYTES) {
            bail_argument!("The output {} has a name of over {MAX_NAME_BYTES} bytes. Shorten it.", clip(text, 60));
        }
        if let Some(file) = path.ancestors().find(|above| above.metadata().is_ok_and(|m| !m.is_dir())) {
            bail_argument!("{path} cannot be made, because {file} is a file. Choose another folder.");
        }
        // Now, so that nobody justifies a call that cannot commit.
        if let Some(folder) = path.ancestors().find(CheckedPath::exists) {
            rustix::fs::access(folder.absolute(), rustix::fs::Access::WRITE_OK)
                .map_err(|cause| Error::io(&format!("write {path}"), &cause.into()))?;
        }
        Ok(path)
    }

    /// Takes the server's own paths out of a library's message.
    pub fn redact(&self, message: &str) -> String {
        let shown = |root: &Root| root.share.as_ref().map(|name| format!("@{name}/")).unwrap_or_default();
        self.roots.iter().fold(message.to_owned(), |message, root| {
            message.replace(&format!("{}/", root.path.display()), &shown(root))
        })
    }

    /// The link that `text` ends in, if it does. Every other function follows it.
    pub fn link_at(&self, text: &str) -> Option<CheckedPath> {
        let (folder, name) = text.trim_end_matches('/').rsplit_once('/').unwrap_or((".", text.trim_end_matches('/')));
        let name = if text.contains("://") {
            percent_encoding::percent_decode_str(name).decode_utf8_lossy()
        } else {
            name.into()
        };
        Some(self.resolve(folder).ok()?.child(&name)).filter(CheckedPath::is_link)
    }

    /// Where a path or a display name leads, whether or not anything is there.
    pub fn resolve(&self, text: &str) -> Result<CheckedPath> {
        let path = self.resolve_any(text)?;
        if path.is_hidden() {
            let cause =
                format!("{} is hidden, or leads to what is, as keys and other programs' settings are", clip(text, 200));
            bail!(
                "protected_path",
                "{cause}. No tool reads it; to use it, give it a name and folder without a leading dot."
            );
        }
        Ok(path)
    }

    fn resolve_any(&self, text: &str) -> Result<CheckedPath> {
        if text.trim().is_empty() || text.contains('\0') || text.len() > MAX_PATH_BYTES {
            bail_argument!(
                "{:?} is not a path. Give a file name in the workspace, under {MAX_PATH_BYTES} bytes.",
                clip(text, 60)
            );
        }
        if self.is_hosted() {
            return self.resolve_hosted(text);
        }
        let found =
            if text.starts_with("[workspace ") { self.reach_named(text) } else { self.reach(&local_path(text)?) };
        found.ok_or_else(|| {
            let folders: Vec<_> = self.roots.iter().map(|root| root.path.to_string_lossy()).collect();
            err!(
                "outside_workspace",
                "{} leads outside the workspace ({}). Use a path inside it, or have the operator add the folder with --workspace.",
                clip(text, 200),
                folders.join(", ")
            )
        })
    }
}

/// Another server, with other workspaces, might load it.
fn is_operators_file(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    name == geowarrant_protocol::grants::FILE_NAME || name.ends_with(".wasm") || name.ends_with(".compiled")
}

fn local_path(text: &str) -> Result<PathBuf> {
    let Some((scheme, rest)) = text.split_once("://") else {
        return Ok(text.into());
    };
    let path = rest.strip_prefix("localhost").unwrap_or(rest);
    if !scheme.eq_ignore_ascii_case("file") || !path.starts_with('/') {
        bail!(
            "outside_workspace",
            "{} is not a local file. Give a path in the workspace or, where a tool reads from the network, an https:// or s3:// URL.",
            clip(&without_secrets(text), 200)
        );
    }
    let bytes: Vec<u8> = percent_encoding::percent_decode_str(path).collect();
    Ok(OsStr::from_bytes(&bytes).into())
}

/// The usual case of `follow_links`, in a fraction of its system calls: GDAL looks for dozens of sidecars at each open.
/// Only on Linux, since elsewhere `canonicalize` also corrects letter case.
fn without_links(root: &Path, path: &Path) -> Option<PathBuf> {
    let below = path.strip_prefix(root).ok().filter(|_| cfg!(target_os = "linux"))?;
    below.components().try_fold(root.to_owned(), |mut walked, part| {
        walked.push(part);
        (matches!(part, std::path::Component::Normal(_)) && walked.read_link().is_err()).then_some(walked)
    })
}

/// `canonicalize` for a path whose tail may not exist yet. The answer only picks the root:
/// every access goes through that root's handle, so a link swapped in later gains nothing.
fn follow_links(path: &Path, hops: u32) -> Option<PathBuf> {
    if let Ok(real) = path.canonicalize() {
        return Some(real);
    }
    let name = path.file_name()?;
    let folder = follow_links(path.parent()?, hops)?;
    let whole = folder.join(name);
    match whole.read_link() {
        Ok(target) => follow_links(&folder.join(target), hops.checked_sub(1)?),
        Err(_) => Some(whole),
    }
}

fn not_found(path: &CheckedPath) -> Error {
    let siblings = path.ancestors().next().and_then(|folder| folder.list().ok()).unwrap_or_default();
    let names = siblings.iter().take(5000).map(String::as_str).filter(|name| !name.starts_with('.'));
    let hint = nearest(&path.file_name(), names)
        .map(|name| format!(" The nearest name in that folder is {name}."))
        .unwrap_or_default();
    err!("not_found", "{path} does not exist. Check the spelling; relative paths start at the first workspace.{hint}")
}
