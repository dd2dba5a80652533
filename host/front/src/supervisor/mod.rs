//! The front's side of a call: its turn, its host, its job and its record.

mod account;
mod attempt;
mod batch;
mod call_state;
mod cluster;
mod fetches;
mod host_pool;
mod host_process;
mod jobs;
mod launch;
mod metrics;
mod notice;
mod platform;
mod queue;

pub use account::Account;
pub use cluster::Cluster;
pub use metrics::AUDIT_TARGET;
pub use notice::{Notice, Question};
pub use platform::{Options, Platform};

use std::sync::Arc;
use std::time::{Duration, Instant};

use geowarrant_protocol::plugins::{Catalog, ToolEntry};
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{
    Error, HostReport, HostSettings, Object, Outcome, Request, Result, Tenancy, clip, without_secrets,
};
use geowarrant_workspace::store::{Handles, Job, Jobs};
use geowarrant_workspace::{Root, Workspace};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use host_process::HostProcess;

/// One caller's workspace with one kind of access, and the host that works on it.
pub struct Supervisor {
    pub platform: Arc<Platform>,
    pub account: Arc<Account>,
    pub catalog: Arc<Catalog>,
    pub settings: HostSettings,
    pub workspace: Workspace,
    pub jobs: Jobs,
    host: Mutex<Option<Arc<HostProcess>>>,
    /// Calls that died together are retried one at a time, so that the culprit dies alone.
    retry_turn: Mutex<()>,
    /// Its own calls and jobs.
    pub work: TaskTracker,
    last_used: std::sync::Mutex<Instant>,
    closing: CancellationToken,
}

pub enum Reply {
    Result(Object),
    Job(Box<Job>),
}

impl Reply {
    pub fn into_result(self) -> Object {
        match self {
            Self::Result(result) => result,
            Self::Job(job) => {
                let fields = [("job_id", json!(job.job_id)), ("state", json!(job.state)), ("warnings", json!([]))];
                fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
            }
        }
    }
}

/// What a tenant's host needs to know of the server.
#[derive(Clone)]
pub struct TenantSettings {
    pub files_url: String,
    pub needs_confinement: bool,
}

impl Supervisor {
    /// For the operator's own workspaces.
    pub fn local(platform: &Arc<Platform>) -> Result<Arc<Self>> {
        Self::new(platform, Account::new(None), platform.settings.clone())
    }

    pub fn for_tenant(
        platform: &Arc<Platform>,
        account: &Arc<Account>,
        read_only: bool,
        tenant_settings: &TenantSettings,
    ) -> Result<Arc<Self>> {
        let profile = account.profile.as_ref().ok_or_else(|| Error::internal("a tenant has no seat"))?;
        let (mut settings, TenantSettings { files_url, needs_confinement }) =
            (platform.settings.clone(), tenant_settings.clone());
        let (shares, memory, disk) = (profile.shares.clone(), profile.quota.memory, profile.quota.disk);
        settings.tenancy = Some(Tenancy { shares, files_url, memory, disk, needs_confinement });
        (settings.workspaces, settings.inherited) = (vec![profile.workspace.clone()], None);
        settings.tool_filter.read_only |= read_only;
        settings.limits.call_time = settings.limits.call_time.min(profile.quota.time);
        // So that a tool which knows its needs refuses at once. The rest is for GDAL.
        settings.limits.plugin_memory = settings.limits.plugin_memory.min(memory / 4 * 3);
        Self::new(platform, account.clone(), settings)
    }

    fn new(platform: &Arc<Platform>, account: Arc<Account>, mut settings: HostSettings) -> Result<Arc<Self>> {
        let (catalog, workspace) = (platform.catalog(settings.tool_filter.read_only)?, Workspace::of(&settings)?);
        let scratch =
            tempfile::Builder::new().prefix("geowarrant-").tempdir().and_then(|folder| folder.keep().canonicalize());
        settings.scratch = scratch.map_err(|cause| Error::io("make a temporary folder", &cause))?;
        settings.network_access = platform.egress.network_access(&account.name);
        let records =
            if settings.tool_filter.read_only { Root::open(&settings.scratch, 0)? } else { workspace.first().clone() };
        Ok(Arc::new(Self {
            platform: platform.clone(),
            account,
            catalog,
            settings,
            workspace,
            jobs: Jobs::new(&records),
            host: Mutex::default(),
            retry_turn: Mutex::default(),
            work: TaskTracker::new(),
            last_used: Instant::now().into(),
            closing: CancellationToken::new(),
        }))
    }

    /// Starts a host if there is none.
    pub async fn report(&self) -> Result<HostReport> {
        Ok(self.host(Duration::MAX).await?.report.clone())
    }

    pub async fn call(
        self: &Arc<Self>,
        request: Request,
        cancel: CancellationToken,
        notices: UnboundedSender<Notice>,
    ) -> Result<Reply> {
        let (_counted, started) = ([self.platform.work.token(), self.work.token()], Instant::now());
        let stop = self.closing.child_token();
        let work = async {
            let manages_jobs = self.tool_of(&request).is_some_and(ToolEntry::manages_jobs);
            let turn = async {
                self.host(self.account.patience()).await?;
                self.account.turn(&self.platform.queue, manages_jobs).await
            };
            let _turn = stop.run_until_cancelled(turn).await.ok_or_else(Error::cancelled)??;
            self.run(&request, !manages_jobs, &stop, &notices).await
        };
        let relay = async {
            cancel.cancelled().await;
            stop.cancel();
            std::future::pending().await
        };
        let ending = tokio::select! { ending = work => ending, never = relay => never };
        let outcome = match (ending, &request) {
            (Ok(None), Request::Call { tool, arguments }) => {
                match self.start_job(tool.clone(), arguments.clone()).await {
                    Ok(job) => return Ok(Reply::Job(job.into())),
                    Err(error) => Err(error),
                }
            }
            (ending, _) => ending.map(Option::unwrap_or_default),
        };
        self.conclude(&request, outcome, started, None).map(Reply::Result)
    }

    /// How long nothing has been under way.
    pub fn idle_time(&self) -> Duration {
        if self.work.is_empty() { self.last_used.locked().elapsed() } else { Duration::ZERO }
    }

    /// Starts its idle time afresh.
    pub fn touch(&self) {
        *self.last_used.locked() = Instant::now();
    }

    pub fn is_closing(&self) -> bool {
        self.closing.is_cancelled()
    }

    /// The next call starts another host.
    pub fn retire_host(&self) {
        if let Some(host) = self.host.try_lock().ok().and_then(|mut host| host.take()) {
            host.kill();
        }
    }

    /// Waits for its calls and jobs, and takes no notice of later ones.
    pub async fn finish(&self) {
        self.work.close();
        self.work.wait().await;
    }

    /// Interrupts whatever is under way, ends the host, and sweeps up after it.
    pub async fn shut_down(&self) {
        self.closing.cancel();
        if let Some(host) = self.host.lock().await.take() {
            host.kill();
            host.death().await;
        }
        self.finish().await;
        let _ = std::fs::remove_dir_all(&self.settings.scratch);
    }

    /// Expired handles are swept only when another is kept, which a full disk would prevent.
    pub async fn room(&self) -> Option<u64> {
        let room = self.account.room(&self.workspace).await?;
        if room > self.settings.tenancy.as_ref()?.disk / 10 {
            return Some(room);
        }
        let handles = Handles::new(self.workspace.first(), self.settings.retention);

        let _ = tokio::task::spawn_blocking(move || handles.sweep(&[])).await;
        self.account.forget_usage();
        self.account.room(&self.workspace).await
    }

    fn tool_of(&self, request: &Request) -> Option<&ToolEntry> {
        let Request::Call { tool, .. } = request else { return None };
        self.catalog.tools.get(tool)
    }

    /// Makes the outcome fit to leave the server, and records it.
    fn conclude(&self, request: &Request, mut outcome: Outcome, started: Instant, job_id: Option<&str>) -> Outcome {
        if self.closing.is_cancelled()
            && outcome.as_ref().is_err_and(|error| ["cancelled", "host_crashed"].contains(&error.code.as_str()))
        {
            outcome = Err(Error::interrupted());
        }
        if self.workspace.is_hosted() {
            let mut whole = json!(outcome);
            self.workspace.conceal(&mut whole, &self.settings.scratch);
            outcome = serde_json::from_value(whole).unwrap_or_else(|cause| Err(Error::internal(cause)));
        }
        let (tool, files) = match (request, self.tool_of(request)) {
            (Request::Call { arguments, .. }, Some(tool)) => {
                (tool.manifest.name.as_str(), files_named(tool, arguments))
            }
            (Request::Call { .. }, None) => ("unknown", Vec::new()),
            (Request::Item { .. }, _) => {
                let outputs = outcome.iter().filter_map(|report| report.get("outputs")?.as_array()).flatten();
                ("jobs/item", outputs.take(8).filter_map(|name| Some(clip(name.as_str()?, 200))).collect())
            }
            (Request::Read { uri }, _) => ("resources/read", vec![clip(&without_secrets(uri), 200)]),
            (Request::Complete { .. }, _) => ("completion/complete", Vec::new()),
        };
        let (tenant, time) = (self.account.name.as_str(), started.elapsed());
        self.platform.metrics.record(metrics::Entry { tenant, tool, files, job_id, time, outcome: &outcome });
        self.touch();
        outcome
    }
}

/// For the audit line. No other argument is logged.
fn files_named(tool: &ToolEntry, arguments: &Object) -> Vec<String> {
    let mut arguments = arguments.clone();
    let named = tool.manifest.paths.iter().flat_map(|path| {
        Vec::from_iter(path.texts_in(&mut arguments).into_iter().take(8).map(|text| clip(&without_secrets(text), 200)))
    });
    // A tool that edits resolves its own paths.
    let unmarked = ["uri", "output"].into_iter().filter(|_| tool.manifest.edits && tool.manifest.paths.is_empty());
    let mut named = Vec::from_iter(named);
    named.extend(unmarked.filter_map(|name| Some(clip(&without_secrets(arguments.get(name)?.as_str()?), 200))));
    named
}
