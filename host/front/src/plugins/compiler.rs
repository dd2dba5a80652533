//! Compiling components in the front, with a cache on disk that may be missing, damaged or unwritable.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, err};
use geowarrant_workspace::store;
use wasmtime::Engine;

use super::{Builtins, Component};

/// A cache file is this, the code's SHA-256 in hex, then the code.
const MAGIC: &[u8] = b"geowarrant-code-1\n";
const EXTENSION: &str = "compiled";
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

struct Entry {
    wasm: Cow<'static, [u8]>,
    /// Held while compiling. It keeps the code only if the cache could not.
    uncached: Mutex<Option<Arc<Vec<u8>>>>,
}

pub struct Compiler {
    engine: LazyLock<Result<Engine>>,
    entries: BTreeMap<String, Entry>,
    folder: Option<PathBuf>,
}

impl Compiler {
    pub fn new(builtins: &Builtins, plugins: Vec<Component>, workspaces: &[PathBuf]) -> Self {
        let entry = |plugin: Component| (plugin.digest, Entry { wasm: plugin.wasm, uncached: Mutex::default() });
        Self {
            engine: LazyLock::new(builtins.new_engine),
            entries: plugins.into_iter().map(entry).collect(),
            folder: cache_folder(workspaces),
        }
    }

    pub fn cache_folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Compiles whatever the cache lacks, the smallest first.
    pub fn warm_up(&self) {
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_by_key(|(_, entry)| entry.wasm.len());
        for (digest, _) in entries {
            if !self.cache_file(digest).is_some_and(|file| file.exists()) {
                let _ = self.code(digest);
            }
        }
    }

    pub fn code(&self, digest: &str) -> Result<Arc<Vec<u8>>> {
        let entry = self.entries.get(digest).ok_or_else(|| Error::internal("a host asked for an unknown plugin"))?;
        let mut uncached = entry.uncached.locked();
        let file = self.cache_file(digest);
        if let Some(code) = uncached.clone().or_else(|| read(file.as_deref()?).map(Arc::new)) {
            return Ok(code);
        }
        let compiled = self.engine()?.precompile_component(&entry.wasm);
        let code = Arc::new(compiled.map_err(|cause| err!("plugin_failed", "{cause:#}"))?);
        if let Err(cause) = file.ok_or(io::ErrorKind::NotFound.into()).and_then(|file| write(&file, &code)) {
            tracing::debug!("compiled code is not cached: {cause}");
            *uncached = Some(code.clone());
        }
        Ok(code)
    }

    fn engine(&self) -> Result<&Engine> {
        self.engine.as_ref().map_err(Clone::clone)
    }

    fn cache_file(&self, digest: &str) -> Option<PathBuf> {
        let mut compatibility = DefaultHasher::new();
        self.engine().ok()?.precompile_compatibility_hash().hash(&mut compatibility);
        Some(self.folder.as_ref()?.join(format!("{digest}-{:016x}.{EXTENSION}", compatibility.finish())))
    }
}

/// Native code must come from a place that no tool and no other user can write.
fn cache_folder(workspaces: &[PathBuf]) -> Option<PathBuf> {
    // SAFETY: the call has no preconditions.
    let user = unsafe { libc::geteuid() };
    let usual = std::env::var_os("GEOWARRANT_CACHE_DIR")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("geowarrant")));
    let private = std::env::temp_dir().join(format!("geowarrant-cache-{user}"));
    usual.into_iter().chain([private]).find_map(|folder| {
        let folder = std::path::absolute(folder).ok()?;
        let existing = folder.ancestors().find_map(|above| above.canonicalize().ok())?;
        if workspaces.iter().any(|workspace| existing.starts_with(workspace)) {
            return None;
        }
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        let found = folder.metadata().ok()?;
        (found.uid() == user && found.mode() & 0o002 == 0).then_some(folder)
    })
}

fn read(file: &Path) -> Option<Vec<u8>> {
    let bytes = std::fs::read(file).ok()?;
    let (checksum, code) = bytes.strip_prefix(MAGIC)?.split_at_checked(64)?;
    (store::sha256(code).as_bytes() == checksum).then(|| code.to_vec())
}

fn write(file: &Path, code: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    let mut draft = tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(folder)?;
    draft.write_all(&[MAGIC, store::sha256(code).as_bytes(), code].concat())?;
    draft.persist(file)?;
    for entry in
        folder.read_dir()?.flatten().filter(|entry| entry.path().extension().is_some_and(|found| found == EXTENSION))
    {
        if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
    Ok(())
}
