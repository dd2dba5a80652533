//! The flags that every command shares.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};
use geowarrant_front::config::expand_home;
use geowarrant_front::config::{Config, EarthEngine, Network};
use geowarrant_front::hosting;
use geowarrant_front::plugins::Sources;
use geowarrant_front::supervisor::Options;
use geowarrant_protocol::grants::FILE_NAME;
use geowarrant_protocol::{
    HostSettings, Limits, Result, Retention, ToolFilter, bail, bail_argument, err, err_argument,
};
use geowarrant_workspace::STATE_FOLDER;

use crate::{BUILTINS, cluster};

/// It is offered only where there is a geocoder.
const GEOCODING_TOOLSET: &str = "geocoding";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Transport {
    Stdio,
    #[value(alias = "streamable-http")]
    Http,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Args)]
pub struct ServerOptions {
    /// A folder that tools may read and write; repeat for more [default: GDAL_MCP_WORKSPACES, or the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub workspace: Vec<PathBuf>,
    /// A folder of further plugins (.wasm), outside every workspace
    #[arg(long, global = true, value_name = "DIR")]
    plugins: Vec<PathBuf>,
    /// The file of installed plugins and their grants, outside every workspace [default: geowarrant/geowarrant.toml in your configuration folder]
    #[arg(long, global = true, value_name = "FILE", env = "GEOWARRANT_CONFIG")]
    config: Option<PathBuf>,
    /// Offer and list only these groups of tools, such as raster or vector; all lists every tool [default: offer all, and list a core]
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    toolsets: Vec<String>,
    /// Write nothing in the workspaces, and leave out the tools that must
    #[arg(long, global = true)]
    pub read_only: bool,
    /// A host that tools may reach, such as example.org, *.example.org or 10.0.0.5:9000; repeat for more [default: none]
    #[arg(long, global = true, value_name = "HOST[:PORT]", value_delimiter = ',')]
    allow_host: Vec<String>,
    /// A STAC catalog, whose host is then allowed; earth-search and planetary-computer need no URL. The first is the default
    #[arg(long, global = true, value_name = "NAME[=URL]")]
    catalog: Vec<String>,
    /// Where tools may write outside the workspaces: s3://bucket/folder, the URL of a STAC API, or for Earth Engine ee://projects/NAME/assets/folder, gs://bucket or drive://folder
    #[arg(long, global = true, value_name = "URL")]
    allow_write: Vec<String>,
    /// For the geocode tool: the URL of a Nominatim-compatible service, or a layer of boundaries in a workspace
    #[arg(long, global = true, value_name = "URL|FILE")]
    geocoder: Option<String>,
    /// How clients connect
    #[arg(long, global = true, value_enum, default_value = "stdio", ignore_case = true, env = "MCP_TRANSPORT")]
    pub transport: Transport,
    /// The address to listen on for HTTP; any but loopback needs tenants
    #[arg(long, global = true, default_value = "127.0.0.1", env = "MCP_HOST")]
    host: String,
    /// The port for HTTP; 0 takes a free one
    #[arg(long, global = true, default_value_t = 8000, env = "MCP_PORT")]
    port: u16,
    /// How long calls and jobs may go on after SIGTERM, over HTTP
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 60)]
    drain: u32,
    /// Serve tenants even without the OS sandbox, so that a bug in GDAL lets one reach another
    #[arg(long, global = true)]
    allow_unconfined_tenants: bool,
    /// Make a domain ask for a reason even without a hazard
    #[arg(long, global = true, value_name = "DOMAIN", value_delimiter = ',')]
    always_ask: Vec<String>,
    /// Go on past a hazard only once the person has said yes, through their MCP client
    #[arg(long, global = true)]
    confirm_hazards: bool,
    /// Write no note of the methods into outputs; the workspace's records stay
    #[arg(long, global = true)]
    no_notes: bool,
    /// The time limit of one call
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 3600, value_parser = value_parser!(u64).range(1..=31_536_000))]
    timeout: u64,
    /// The memory limit of one plugin instance
    #[arg(long, global = true, value_name = "MIB", default_value_t = 2048, value_parser = value_parser!(u64).range(16..=4096))]
    plugin_memory: u64,
    /// The memory limit of all calls together, where there are no tenants [default: half of the machine's]
    #[arg(long, global = true, value_name = "MIB", value_parser = value_parser!(u64).range(64..=1 << 30))]
    memory: Option<u64>,
    /// The most cells, over all bands, that one call may scan or write
    #[arg(long, global = true, value_name = "CELLS", default_value_t = 10_000_000_000)]
    max_cells: u64,
    /// The largest output raster, uncompressed
    #[arg(long, global = true, value_name = "BYTES", default_value_t = 32 << 30)]
    max_output_bytes: u64,
    /// How many threads one call's pixel work takes [default: one for each core]
    #[arg(long, global = true, value_name = "COUNT", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The side of the blocks in which a raster is computed; no result depends on it
    #[arg(long, global = true, value_name = "CELLS", default_value_t = 512, value_parser = value_parser!(u16).range(4..=1024))]
    block_size: u16,
    /// Run batches on the workers of this Temporal server
    #[arg(long, global = true, value_name = "HOST:PORT", env = "GEOWARRANT_TEMPORAL")]
    pub temporal: Option<String>,
    /// The queue that the server and its workers share there
    #[arg(long, global = true, value_name = "NAME", default_value = "geowarrant")]
    pub task_queue: String,
    /// Run without the operating system's sandbox, on the weaker inner layers alone
    #[arg(long, global = true)]
    no_os_sandbox: bool,
    /// error, warn, info, debug or trace; the log goes to standard error
    #[arg(long, global = true, value_name = "LEVEL", default_value = "warn", value_parser = parse_level)]
    pub log_level: tracing::Level,
    /// [default: json when serving HTTP, and otherwise text]
    #[arg(long, global = true, value_enum)]
    pub log_format: Option<LogFormat>,
}

/// Python's names work too, as they do in gdal-mcp.
fn parse_level(text: &str) -> Result<tracing::Level, String> {
    let name = text.to_lowercase().replace("warning", "warn").replace("critical", "error");
    name.parse().map_err(|_| "use error, warn, info, debug or trace".to_owned())
}

impl ServerOptions {
    pub fn resolve(&self) -> Result<Options> {
        self.resolve_for(self.workspaces()?, self.sources()?)
    }

    /// With tenants, the workspaces are theirs.
    pub fn resolve_for_http(&self) -> Result<(Options, hosting::Options)> {
        let plugins = self.sources()?;
        let config = plugins.config.clone();
        if config.has_tenants() && !self.workspace.is_empty() {
            let remedy = "Leave it out; a [[share]] gives tenants a folder to read";
            bail_argument!("{} has tenants, so --workspace has no use. {remedy}.", config.file.display());
        }
        let mut private = [self.plugin_folders()?, plugins.all_files(), config.private_files()].concat();
        // Every host's scratch folder lies there.
        private.push(std::env::temp_dir());
        let workspaces = if config.has_tenants() { Vec::new() } else { self.workspaces()? };
        let config = config.with_folders_checked(&private)?;
        let options = Options { reachable: config.hosted_folders(), ..self.resolve_for(workspaces, plugins)? };
        let (host, port, drain_time) = (self.host.clone(), self.port, Duration::from_secs(self.drain.into()));
        Ok((
            options,
            hosting::Options {
                host,
                port,
                drain_time,
                allow_unconfined: self.allow_unconfined_tenants,
                config,
                private,
            },
        ))
    }

    fn resolve_for(&self, workspaces: Vec<PathBuf>, plugins: Sources) -> Result<Options> {
        if self.config.is_some() && !plugins.config.file.exists() {
            let file = plugins.config.file.display();
            bail!("not_found", "{file} does not exist. Create it, or correct --config.");
        }
        let folders = self.plugin_folders()?.into_iter().map(|folder| ("plugin folder", folder));
        let files = plugins.all_files().into_iter().map(|file| ("plugin", file));
        let keys =
            plugins.config.earth_engine.iter().flat_map(EarthEngine::key_files).map(|file| ("credentials file", file));
        for (what, path) in
            [("configuration", plugins.config.file.clone())].into_iter().chain(folders).chain(files).chain(keys)
        {
            refuse_in_workspace(what, &path, &workspaces)?;
        }
        Ok(Options {
            cluster: cluster::at(self.temporal.as_deref(), &self.task_queue)?,
            ..self.with(workspaces, plugins)
        })
    }

    /// The configuration's place, whether or not it exists.
    pub fn config_file(&self) -> Result<PathBuf> {
        let file = self.config.as_deref().map(expand_home).or_else(Config::usual_file);
        file.and_then(|file| std::path::absolute(file).ok()).ok_or_else(|| {
            err_argument!("There is no home folder to keep {FILE_NAME} in. Name the file with --config.")
        })
    }

    pub fn sources(&self) -> Result<Sources> {
        let config = self.config_file().ok().map(|file| Config::read(&file)).transpose()?;
        Sources::new(&BUILTINS, config.unwrap_or_default(), &self.plugin_folders()?)
    }

    fn plugin_folders(&self) -> Result<Vec<PathBuf>> {
        self.plugins.iter().map(|folder| existing_folder(folder, "--plugins")).collect()
    }

    /// The flags' limits, for these workspaces and plugins.
    pub fn with(&self, workspaces: Vec<PathBuf>, plugins: Sources) -> Options {
        let network = self.network(&plugins.config.network);
        let mut tool_filter = self.tool_filter();
        tool_filter.hidden_toolsets.extend(network.geocoder.is_none().then(|| GEOCODING_TOOLSET.to_owned()));
        let settings = HostSettings {
            tool_filter,
            network_access: Default::default(),
            scratch: PathBuf::new(),
            tenancy: None,
            retention: Retention {
                lifetime: Duration::from_secs(number_variable("GDAL_MCP_QUERY_TTL_SECONDS", 900).clamp(60, 31_536_000)),
                count: number_variable("GDAL_MCP_QUERY_MAX_RESULTS", 25).max(1) as usize,
            },
            inherited: inherited_folder(),
            workspaces,
            os_sandbox: !self.no_os_sandbox,
            always_ask: self.always_ask.clone(),
            notes: !(self.no_notes || plugins.config.notes == Some(false)),
            confirm_hazards: self.confirm_hazards || plugins.config.confirm_hazards,
            limits: Limits {
                call_time: Duration::from_secs(self.timeout),
                plugin_memory: self.plugin_memory << 20,
                memory: self.memory.map_or_else(|| machine_memory() / 2, |mib| mib << 20),
                cells: self.max_cells,
                output_bytes: self.max_output_bytes,
                threads: self.threads,
                block_side: self.block_size,
            },
        };
        Options { settings, plugins, network, reachable: Vec::new(), log_level: self.log_level, cluster: None }
    }

    /// The flags come before what the file says.
    fn network(&self, file: &Network) -> Network {
        Network {
            allow_hosts: [&self.allow_host[..], &file.allow_hosts].concat(),
            allow_write: [&self.allow_write[..], &file.allow_write].concat(),
            catalogs: [&self.catalog[..], &file.catalogs].concat(),
            geocoder: self.geocoder.clone().or_else(|| file.geocoder.clone()),
            ..file.clone()
        }
    }

    fn tool_filter(&self) -> ToolFilter {
        let toolsets: Vec<String> =
            self.toolsets.iter().map(|name| name.trim().to_lowercase()).filter(|name| name != "all").collect();
        let is_off = |toolset: &&str| {
            std::env::var(toolset.to_uppercase())
                .is_ok_and(|flag| ["0", "false"].contains(&flag.trim().to_lowercase().as_str()))
        };
        ToolFilter {
            // The flag outranks the variables.
            hidden_toolsets: ["raster", "vector"]
                .into_iter()
                .filter(|_| self.toolsets.is_empty())
                .filter(is_off)
                .map(str::to_owned)
                .collect(),
            toolsets: if toolsets.len() == self.toolsets.len() { toolsets } else { Vec::new() },
            lists_all: !self.toolsets.is_empty(),
            read_only: self.read_only,
            skipped_tools: Default::default(),
        }
    }

    fn workspaces(&self) -> Result<Vec<PathBuf>> {
        let mut given = self.workspace.clone();
        if given.is_empty() {
            given.extend(
                std::env::split_paths(&std::env::var_os("GDAL_MCP_WORKSPACES").unwrap_or_default())
                    .filter(|folder| folder != Path::new("")),
            );
        }
        if !given.is_empty() {
            return given.iter().map(|folder| existing_folder(folder, "--workspace")).collect();
        }
        let current = existing_folder(Path::new("."), "--workspace")?;
        // Clients often start a server in one of these.
        let home = dirs::home_dir().and_then(|home| home.canonicalize().ok());
        if current == Path::new("/") || home.is_some_and(|home| home.starts_with(&current)) {
            let what = if current == Path::new("/") { "the whole machine" } else { "all of your home folder" };
            bail_argument!(
                "The current folder is {}, which would open {what} to tools. Name a folder with --workspace.",
                current.display()
            );
        }
        Ok(vec![current])
    }
}

/// A link counts both where it lies and where it leads.
fn refuse_in_workspace(what: &str, path: &Path, workspaces: &[PathBuf]) -> Result<()> {
    let places = [path.canonicalize().ok(), path.parent().and_then(|folder| folder.canonicalize().ok())];
    let is_inside = |place: &PathBuf| workspaces.iter().any(|workspace| place.starts_with(workspace));
    if !path.exists() || !places.iter().flatten().any(is_inside) {
        return Ok(());
    }
    Err(err_argument!(
        "The {what} {} lies inside a workspace, where tools can write. Move it outside, or choose a narrower --workspace.",
        path.display()
    ))
}

fn existing_folder(folder: &Path, flag: &str) -> Result<PathBuf> {
    let found = expand_home(folder).canonicalize().ok().filter(|found| found.is_dir() && found.to_str().is_some());
    found.ok_or_else(|| {
        err!("not_found", "{} is not a folder that can be opened. Create it, or correct {flag}.", folder.display())
    })
}

/// In bytes. A container may have less than its machine.
fn machine_memory() -> u64 {
    // SAFETY: `sysconf` takes any name.
    let [pages, size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) } as u64);
    let allowed = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    pages.saturating_mul(size).min(allowed.unwrap_or(u64::MAX))
}

/// As in gdal-mcp, a value that is no number leaves the default.
fn number_variable(name: &str, default: u64) -> u64 {
    let Some(text) = std::env::var(name).ok().filter(|text| !text.trim().is_empty()) else { return default };
    text.trim().parse::<i64>().map(|number| number.max(0) as u64).unwrap_or_else(|_| {
        tracing::warn!("{name} is not a whole number, so {default} is used");
        default
    })
}

/// gdal-mcp kept its reasons in the folder that it was started in. A link there could open any folder to the host.
fn inherited_folder() -> Option<PathBuf> {
    Path::new(".")
        .canonicalize()
        .ok()
        .filter(|folder| folder.join(STATE_FOLDER).symlink_metadata().is_ok_and(|found| found.is_dir()))
}
