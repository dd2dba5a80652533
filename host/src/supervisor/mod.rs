//! The front's side of a call: it keeps a host alive, and replaces one that crashes or will not stop.

mod host_process;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::plugins::{self, Catalog, Compiler, Sources};
use crate::protocol::{
    Error, Event, HostReport, HostSettings, Keeping, Limits, Offer, Outcome, PluginListing, Progress, Request, Result,
    ToHost,
};
use host_process::HostProcess;

const MAX_CONCURRENT_CALLS: usize = 16;
/// How long a host has to stop a call before it is killed.
const GRACE: Duration = Duration::from_secs(3);
/// A commit is left to finish, and syncing a large file is slow.
const COMMIT_GRACE: Duration = Duration::from_secs(300);

/// What the operator asked for.
pub struct Options {
    /// Canonical.
    pub workspaces: Vec<PathBuf>,
    pub plugins: Sources,
    pub os_sandbox: bool,
    pub always_ask: Vec<String>,
    pub limits: Limits,
    pub offer: Offer,
    pub keeping: Keeping,
    pub inherited: Option<PathBuf>,
    pub log_level: tracing::Level,
}

pub struct Supervisor {
    pub catalog: Catalog,
    pub compiler: Arc<Compiler>,
    pub settings: HostSettings,
    /// A sentence for each plugin that could not be loaded.
    pub skipped: Vec<String>,
    listings: Vec<PluginListing>,
    log_level: tracing::Level,
    host: Mutex<Option<Arc<HostProcess>>>,
    slots: Semaphore,
    /// Calls that died together are retried one at a time, so that the culprit dies alone.
    retry_turn: Mutex<()>,
}

enum Attempt {
    Ended(Outcome),
    /// Its host died, perhaps through another call, and nothing was committed.
    MayRetry(Error),
}

impl Supervisor {
    pub fn new(mut options: Options) -> Result<Self> {
        let roster = plugins::load(&options.plugins)?;
        roster.require_domains(&options.plugins.config)?;
        let skipped: Vec<_> = roster.skipped.iter().map(ToString::to_string).collect();
        skipped.iter().for_each(|reason| tracing::error!("{reason} It is skipped."));
        options.offer.skipped_tools = roster.skipped_tools();
        let listings = roster.listings(options.limits.plugin_memory);
        let catalog = Catalog::new(&listings, &options.offer)?;
        if let Some(unknown) = options.always_ask.iter().find(|name| !catalog.domains.contains_key(*name)) {
            return Err(Error::new(
                "unknown_domain",
                format!(
                    "--always-ask names {unknown:?}, which is not a loaded domain. `geowarrant doctor` lists them."
                ),
            ));
        }
        let scratch =
            tempfile::Builder::new().prefix("geowarrant-").tempdir().and_then(|folder| folder.keep().canonicalize());
        Ok(Self {
            catalog,
            compiler: Arc::new(Compiler::new(roster.into_components(), &options.workspaces)),
            settings: HostSettings {
                scratch: scratch.map_err(|cause| Error::io("make a temporary folder", &cause))?,
                workspaces: options.workspaces,
                os_sandbox: options.os_sandbox,
                always_ask: options.always_ask,
                limits: options.limits,
                offer: options.offer,
                keeping: options.keeping,
                inherited: options.inherited,
            },
            skipped,
            listings,
            log_level: options.log_level,
            host: Mutex::default(),
            slots: Semaphore::new(MAX_CONCURRENT_CALLS),
            retry_turn: Mutex::default(),
        })
    }

    /// Starts a host if there is none.
    pub async fn report(&self) -> Result<HostReport> {
        Ok(self.host().await?.report.clone())
    }

    pub async fn call(
        &self,
        request: Request,
        cancel: CancellationToken,
        progress: UnboundedSender<Progress>,
    ) -> Outcome {
        let _slot = cancel.run_until_cancelled(self.slots.acquire()).await.ok_or_else(Error::cancelled)?;
        let mut reported = 0.0;
        let mut forward = |step: Progress| {
            // A retry starts again from nothing, but progress may only rise.
            if step.fraction > reported {
                reported = step.fraction;
                let _ = progress.send(step);
            }
        };
        if let Attempt::Ended(outcome) = self.attempt(&request, &cancel, &mut forward).await? {
            return outcome;
        }
        let _turn = cancel.run_until_cancelled(self.retry_turn.lock()).await.ok_or_else(Error::cancelled)?;
        match self.attempt(&request, &cancel, &mut forward).await? {
            Attempt::Ended(outcome) => outcome,
            Attempt::MayRetry(error) => Err(error),
        }
    }

    /// Ends the host and sweeps up after it.
    pub async fn shut_down(&self) {
        if let Some(host) = self.host.lock().await.take() {
            host.kill();
            host.death().await;
        }
        let _ = std::fs::remove_dir_all(&self.settings.scratch);
    }

    async fn host(&self) -> Result<Arc<HostProcess>> {
        let mut current = self.host.lock().await;
        if let Some(host) = current.as_ref().filter(|host| host.is_alive()) {
            return Ok(host.clone());
        }
        let host = HostProcess::start(&self.settings, &self.listings, self.compiler.clone(), self.log_level).await?;
        Ok(current.insert(host).clone())
    }

    async fn attempt(
        &self,
        request: &Request,
        cancel: &CancellationToken,
        progress: &mut impl FnMut(Progress),
    ) -> Result<Attempt> {
        let host = self.host().await?;
        let time_limit = self.settings.limits.call_time;
        let (id, mut events) = host.begin(request.clone());
        let mut kill_at = Instant::now() + time_limit + GRACE;
        let (mut cancelled, mut committing, mut killed) = (false, false, false);
        loop {
            tokio::select! {
                event = events.recv() => match event {
                    Some(Event::Done(outcome)) => return Ok(Attempt::Ended(outcome)),
                    Some(Event::Progress(step)) => progress(step),
                    Some(Event::Committing) => (committing, kill_at) = (true, Instant::now() + COMMIT_GRACE),
                    None => break,
                },
                () = cancel.cancelled(), if !cancelled && !committing => {
                    host.send(&ToHost::Cancel { id }, &[]);
                    (cancelled, kill_at) = (true, kill_at.min(Instant::now() + GRACE));
                }
                () = sleep_until(kill_at), if !killed => {
                    tracing::warn!("{} would not stop, so its host is replaced", request.subject());
                    host.kill();
                    killed = true;
                }
            }
        }
        let death = host.death().await;
        let crash = |what_now: &str| {
            Error::new(
                "host_crashed",
                format!(
                    "The process that runs GDAL died during this call ({}) and has been replaced. {what_now}",
                    death.status
                ),
            )
        };
        let uncommitted = crash(
            "Nothing was written. A damaged input or a lack of memory can cause this: check the input, or ask for less at once.",
        );
        Ok(match () {
            () if committing => Attempt::Ended(Err(crash(
                "The output is whole, either the old or the new one; inspect it before you repeat the call.",
            ))),
            () if cancelled => Attempt::Ended(Err(Error::cancelled())),
            () if killed => Attempt::Ended(Err(Error::out_of_time(time_limit))),
            () if death.was_killed || death.calls != [id] => Attempt::MayRetry(uncommitted),
            () => Attempt::Ended(Err(uncommitted)),
        })
    }
}
