//! Changing the configuration, and leaving the operator's comments and layout as they are.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use geowarrant_protocol::{Error, Result};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use super::{Config, FORMAT_VERSION, text_of};

pub struct Editor {
    file: PathBuf,
    document: DocumentMut,
    /// Two installs at once would otherwise lose one.
    _lock: File,
}

impl Editor {
    pub fn open(file: &Path) -> Result<Self> {
        let folder = file.parent().unwrap_or(file);
        let lock = std::fs::create_dir_all(folder).and_then(|()| File::open(folder));
        let lock = lock.and_then(|lock| lock.lock().map(|()| lock));
        let _lock = lock.map_err(|cause| Error::io(&format!("open {}", folder.display()), &cause))?;
        let text = text_of(file)?;
        Config::parse(file, &text)?;
        let mut document: DocumentMut = text.parse().map_err(Error::internal)?;
        document.entry("version").or_insert(value(FORMAT_VERSION));
        Ok(Self { file: file.to_owned(), document, _lock })
    }

    /// As it would be saved.
    pub fn config(&self) -> Result<Config> {
        Config::parse(&self.file, &self.document.to_string())
    }

    pub fn pin(&mut self, plugin: &str, digest: &str) {
        self.grant(plugin)["sha256"] = value(digest);
    }

    pub fn set_list(&mut self, plugin: &str, key: &str, items: &[String]) {
        self.grant(plugin)[key] = value(Array::from_iter(items));
    }

    pub fn set_required_domains(&mut self, domains: &[String]) {
        if self.document.contains_key("required_domains") || !domains.is_empty() {
            self.document["required_domains"] = value(Array::from_iter(domains));
        }
    }

    pub fn forget(&mut self, plugin: &str) {
        self.document.get_mut("plugins").and_then(Item::as_table_like_mut).map(|plugins| plugins.remove(plugin));
    }

    /// The tenant's table, which is added if there is none.
    pub fn tenant(&mut self, name: &str) -> Result<&mut Table> {
        let tenants = self.document.entry("tenant").or_insert(ArrayOfTables::new().into()).as_array_of_tables_mut();
        let tenants = tenants
            .ok_or_else(|| super::invalid(&self.file, "to be edited, tenants must be written as [[tenant]] tables"))?;
        let is_it = |tenant: &Table| tenant.get("name").and_then(Item::as_str) == Some(name);
        if !tenants.iter().any(is_it) {
            tenants.push(Table::from_iter([("name", name)]));
        }
        tenants.iter_mut().find(|tenant| is_it(tenant)).ok_or_else(|| Error::internal("a tenant was lost"))
    }

    pub fn save(&self) -> Result<()> {
        replace(&self.file, self.document.to_string().as_bytes())
    }

    fn grant(&mut self, plugin: &str) -> &mut Item {
        let mut plugins = Table::new();
        plugins.set_implicit(true);
        let plugins = self.document.entry("plugins").or_insert(plugins.into());
        let empty = if plugins.is_table() { Table::new().into() } else { value(toml_edit::InlineTable::new()) };
        plugins[plugin].or_insert(empty)
    }
}

/// Leaves the old content or the new. A link to the file stays one, and the file keeps its permissions.
pub fn replace(file: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
        let folder = file.parent().unwrap_or(&file);
        std::fs::create_dir_all(folder)?;
        let usual = std::os::unix::fs::PermissionsExt::from_mode(0o644);
        let permissions = file.metadata().map_or(usual, |found| found.permissions());
        let mut draft = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        draft.persist(&file).map(drop).map_err(std::io::Error::from)
    };
    write().map_err(|cause| Error::io(&format!("write {}", file.display()), &cause))
}
