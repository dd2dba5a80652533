//! `geowarrant.toml`: the installed plugins and their grants, the network, and the tenants.

mod earth_engine;
mod editing;
mod hosting;
mod network;

pub use earth_engine::{AccountEntry, EarthEngine};
pub use editing::{Editor, replace};
pub use hosting::{Http, OAuth, TenantEntry, TenantProfile};
pub use network::{BucketEntry, HostEntry, Network};

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use geowarrant_protocol::grants::{FILE_NAME, MOST_MEMORY_MIB, MOST_SECONDS, PLAIN_NAME, is_host, is_plain_name};
use geowarrant_protocol::{Error, Result, err};
use serde::Deserialize;

const FORMAT_VERSION: i64 = 1;

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Absolute. It need not exist.
    #[serde(skip)]
    pub file: PathBuf,
    #[serde(rename = "version")]
    _version: Option<i64>,
    /// The server does not start without them.
    #[serde(default)]
    pub required_domains: Vec<String>,
    /// As `--confirm-hazards`.
    #[serde(default)]
    pub confirm_hazards: bool,
    /// false is as `--no-notes`.
    pub notes: Option<bool>,
    /// By the plugin's name.
    #[serde(default)]
    pub plugins: BTreeMap<String, Grant>,
    #[serde(default)]
    pub http: Http,
    #[serde(default)]
    pub network: Network,
    pub earth_engine: Option<EarthEngine>,
    pub oauth: Option<OAuth>,
    #[serde(default, rename = "tenant")]
    pub tenants: Vec<TenantEntry>,
    #[serde(default, rename = "share")]
    shares: Vec<hosting::Share>,
    /// For every tenant, unless its own says otherwise.
    #[serde(default)]
    quota: hosting::QuotaEntry,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// The only file that may have this name and these rights.
    pub sha256: Option<String>,
    /// All that it may import. Default: those that reach only the call's own data.
    pub capabilities: Option<Vec<String>>,
    #[serde(default)]
    pub hosts: Vec<String>,
    pub memory_mib: Option<u64>,
    pub time_seconds: Option<u64>,
    /// The bundled names that it may take.
    #[serde(default)]
    pub replaces: Vec<String>,
    /// Those of the pinned file, so that it is known what would be missing without it.
    pub domains: Option<Vec<String>>,
}

/// A key and its list, as TOML.
pub fn list_line<S: AsRef<str>>(key: &str, items: &[S]) -> String {
    format!("{key} = {}", toml_edit::Array::from_iter(items.iter().map(AsRef::as_ref)))
}

impl Config {
    /// It is never looked for in the current folder, which may be a workspace.
    pub fn usual_file() -> Option<PathBuf> {
        let chosen = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        Some(chosen.or_else(dirs::config_dir)?.join("geowarrant").join(FILE_NAME))
    }

    /// A file that does not exist is an empty one.
    pub fn read(file: &Path) -> Result<Self> {
        Self::parse(file, &text_of(file)?)
    }

    /// Where `plugin install` keeps a plugin.
    pub fn installed_file(&self, plugin: &str) -> PathBuf {
        self.file.with_file_name("plugins").join(format!("{plugin}.wasm"))
    }

    pub fn parse(file: &Path, text: &str) -> Result<Self> {
        let invalid = |cause: String| invalid(file, &cause);
        // The version comes first, since a later format has keys that this one does not know.
        let document: toml_edit::DocumentMut = text
            .parse()
            .map_err(|cause: toml_edit::TomlError| invalid(fault_in(text, cause.message(), cause.span())))?;
        if let Some(version) = document.get("version").filter(|version| version.as_integer() != Some(FORMAT_VERSION)) {
            return Err(invalid(format!("its version is{version}, and this geowarrant reads {FORMAT_VERSION}")));
        }
        let config: Self =
            toml_edit::de::from_str(text).map_err(|cause| invalid(fault_in(text, cause.message(), cause.span())))?;
        for (name, grant) in &config.plugins {
            grant.check(name).map_err(|cause| invalid(format!("under [plugins.{name:?}], {cause}")))?;
        }
        config.check_hosting().map_err(invalid)?;
        let mut config = Self { file: file.to_owned(), ..config };
        config.earth_engine = config.earth_engine.take().map(|section| section.placed(|path| config.beside(path)));
        Ok(config)
    }
}

impl Grant {
    fn check(&self, plugin: &str) -> Result<(), String> {
        if !is_plain_name(plugin) {
            Err(format!("the name must be {PLAIN_NAME}"))
        } else if !self.sha256.as_deref().is_none_or(is_digest) {
            Err("sha256 must be 64 hexadecimal digits".to_owned())
        } else if self.memory_mib.is_some_and(|memory| !(16..=MOST_MEMORY_MIB).contains(&memory)) {
            Err(format!("memory_mib must be from 16 to {MOST_MEMORY_MIB}"))
        } else if self.time_seconds.is_some_and(|time| !(1..=MOST_SECONDS).contains(&time)) {
            Err(format!("time_seconds must be from 1 to {MOST_SECONDS}"))
        } else if let Some(host) = self.hosts.iter().find(|host| !is_host(host)) {
            Err(format!("{host:?} is no host; write it as example.org, *.example.org or example.org:8443"))
        } else {
            Ok(())
        }
    }
}

fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

pub fn text_of(file: &Path) -> Result<String> {
    match std::fs::read_to_string(file) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(String::new()),
        Err(cause) if cause.kind() == ErrorKind::InvalidData => Err(invalid(file, "it is not saved as UTF-8")),
        read => read.map_err(|cause| Error::io(&format!("read {}", file.display()), &cause)),
    }
}

fn invalid(file: &Path, cause: &str) -> Error {
    err!("invalid_configuration", "{} cannot be used: {}. Correct the file.", file.display(), cause.trim_end())
}

/// The parser's own wording quotes the line, which may hold a credential.
fn fault_in(text: &str, message: &str, span: Option<std::ops::Range<usize>>) -> String {
    let message = match message.split_once("string \"").zip(message.rsplit_once("\", expected")) {
        Some(((start, _), (_, end))) => format!("{start}string, expected{end}"),
        None => message.to_owned(),
    };
    let line = span.and_then(|span| text.get(..span.start)).map(|before| before.split('\n').count());
    line.map_or(message.clone(), |line| format!("at line {line}, {message}"))
}

/// Client configurations are not read by a shell.
pub fn expand_home(path: &Path) -> PathBuf {
    path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| path.to_owned())
}
