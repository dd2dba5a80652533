//! Finding the plugins: bundled, installed, and in folders.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use geowarrant_protocol::grants::FILE_NAME;
use geowarrant_protocol::{Error, Result, bail};

use super::plugin_set::Skipped;
use super::{Builtins, Component, PluginSet, grants};
use crate::config::Config;

pub struct Sources {
    pub builtins: &'static Builtins,
    pub config: Config,
    /// Besides the installed ones.
    pub files: Vec<PathBuf>,
}

impl Sources {
    pub fn new(builtins: &'static Builtins, config: Config, folders: &[PathBuf]) -> Result<Self> {
        let list = |folder: &PathBuf| {
            wasm_files(folder)
                .map_err(|cause| Error::io(&format!("list the plugin folder {}", folder.display()), &cause))
        };
        Ok(Self { builtins, config, files: folders.iter().map(list).collect::<Result<Vec<_>>>()?.concat() })
    }

    /// The installed ones first, each once. A pin may also be for a file in a folder.
    pub fn all_files(&self) -> Vec<PathBuf> {
        let pinned = self.config.plugins.iter().filter(|(_, grant)| grant.sha256.is_some());
        let installed = pinned.map(|(name, _)| self.config.installed_file(name));
        let is_elsewhere = |file: &PathBuf| self.files.iter().any(|other| other.file_name() == file.file_name());
        let mut files: Vec<_> =
            installed.filter(|file| file.exists() || !is_elsewhere(file)).chain(self.files.clone()).collect();
        let mut seen = std::collections::HashSet::new();
        files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
        files
    }
}

/// A third party's plugin that fails a check is skipped, and the roster says why.
pub fn load(sources: &Sources) -> Result<PluginSet> {
    let config = &sources.config;
    for (name, grant) in &config.plugins {
        if let Some(unknown) = grant.capabilities.as_deref().and_then(grants::unknown_capability) {
            bail!("invalid_configuration", "{} grants {name} {unknown}. Correct the file.", config.file.display());
        }
    }
    let bundled =
        sources.builtins.components.iter().map(|(digest, wasm)| {
            Component::with_digest(digest.to_string(), Cow::Borrowed(wasm)).map_err(Error::internal)
        });
    let mut plugin_set = PluginSet::new(bundled.collect::<Result<_>>()?);
    if config.earth_engine.is_none() {
        plugin_set.leave_out(sources.builtins.for_earth_engine, &format!("{FILE_NAME} has no [earth_engine] section"));
    }
    for file in sources.all_files() {
        match Component::open(&file, sources.builtins) {
            Ok(component) => plugin_set.admit(component, file, config),
            Err(reason) => {
                plugin_set.skipped.push(Skipped { file, reason, tools: Vec::new(), domains: Vec::new(), digest: None })
            }
        }
    }
    plugin_set.check_watches();
    Ok(plugin_set)
}

fn wasm_files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm")));
    files.sort();
    Ok(files)
}
