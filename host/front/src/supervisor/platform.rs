//! What all of a front's tenants have in common.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use geowarrant_protocol::plugins::Catalog;
use geowarrant_protocol::{HostSettings, PluginListing, Result, ToolFilter, bail};
use geowarrant_workspace::store;
use serde_json::json;
use tokio_util::task::TaskTracker;

use super::Cluster;
use super::host_pool::HostPool;
use super::metrics::Metrics;
use super::queue::Queue;
use crate::config::Network;
use crate::net::Egress;
use crate::plugins::{self, Compiler, Sources};

/// What the operator asked for.
pub struct Options {
    /// Its scratch folder is made later, for each supervisor.
    pub settings: HostSettings,
    pub plugins: Sources,
    pub network: Network,
    /// Folders besides the workspaces that callers can reach, where no code may be cached.
    pub reachable: Vec<PathBuf>,
    pub log_level: tracing::Level,
    /// Where batches run, if not here.
    pub cluster: Option<Arc<dyn Cluster>>,
}

pub struct Platform {
    pub compiler: Arc<Compiler>,
    /// A sentence for each plugin that could not be loaded.
    pub skipped: Vec<String>,
    pub metrics: Metrics,
    /// Every call and job under way.
    pub work: TaskTracker,
    pub cluster: Option<Arc<dyn Cluster>>,
    pub(super) egress: Arc<Egress>,
    pub(super) settings: HostSettings,
    pub(super) listings: Vec<PluginListing>,
    pub(super) log_level: tracing::Level,
    pub(super) queue: Arc<Queue>,
    pub(super) hosts: HostPool,
    catalog: Arc<Catalog>,
    read_only_catalog: OnceLock<Result<Arc<Catalog>>>,
}

impl Platform {
    pub fn new(options: Options) -> Result<Arc<Self>> {
        let Options { mut settings, plugins, network, reachable, log_level, cluster } = options;
        let egress = Arc::new(Egress::new(&network, plugins.config.earth_engine.as_ref())?);
        let plugin_set = plugins::load(&plugins)?;
        plugin_set.require_domains(&plugins.config)?;
        let skipped: Vec<_> = plugin_set.skipped.iter().map(ToString::to_string).collect();
        skipped.iter().for_each(|reason| tracing::error!("{reason} It is skipped."));
        settings.tool_filter.skipped_tools = plugin_set.skipped_tools();
        let listings = plugin_set.listings(settings.limits.plugin_memory);
        let catalog = Arc::new(Catalog::new(&listings, &settings.tool_filter)?);
        if let Some(unknown) = settings.always_ask.iter().find(|name| !catalog.domains.contains_key(*name)) {
            bail!(
                "unknown_domain",
                "--always-ask names {unknown:?}, which is not a loaded domain. `geowarrant doctor` lists them."
            );
        }
        Ok(Arc::new(Self {
            compiler: Arc::new(Compiler::new(
                plugins.builtins,
                plugin_set.into_components(),
                &[&settings.workspaces[..], &reachable].concat(),
            )),
            skipped,
            metrics: Metrics::new(),
            work: TaskTracker::new(),
            cluster,
            egress,
            settings,
            listings,
            log_level,
            queue: Arc::new(Queue::for_this_machine()),
            hosts: HostPool::new(plugins.config.http.most_hosts),
            catalog,
            read_only_catalog: OnceLock::new(),
        }))
    }

    pub fn metrics_text(&self) -> String {
        self.metrics.text(self.queue.load())
    }

    /// What must be alike on every machine for an item to get the same gate and the same result.
    pub fn fingerprint(&self) -> String {
        let (mut plugins, mut always_ask) =
            (Vec::from_iter(self.listings.iter().map(|plugin| &plugin.digest)), self.settings.always_ask.clone());
        plugins.sort();
        always_ask.sort();
        store::digest(&json!([plugins, always_ask, self.settings.confirm_hazards]))[..16].to_owned()
    }

    pub(super) fn catalog(&self, read_only: bool) -> Result<Arc<Catalog>> {
        if read_only == self.settings.tool_filter.read_only {
            return Ok(self.catalog.clone());
        }
        let offer = ToolFilter { read_only, ..self.settings.tool_filter.clone() };
        self.read_only_catalog.get_or_init(|| Catalog::new(&self.listings, &offer).map(Arc::new)).clone()
    }
}
