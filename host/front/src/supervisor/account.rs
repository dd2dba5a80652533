//! One caller's share of the machine: turns, jobs and disk.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use geowarrant_protocol::sync::{Locked, core_count};
use geowarrant_protocol::{Error, Result};
use geowarrant_workspace::Workspace;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::queue::{Queue, Slot};
use crate::config::TenantProfile;

/// For the one user of a server without tenants.
const LOCAL_CALLS: usize = 16;
const LOCAL_JOBS: usize = 200;
const MOST_RUNNING_JOBS: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(20);
pub(super) const RETRY_AFTER: Duration = Duration::from_secs(2);
/// Others besides the server may write to a workspace.
const USAGE_LASTS: Duration = Duration::from_secs(10);

/// A slot of the server's, and one of the caller's own calls.
pub type Turn = (Slot, Option<OwnedSemaphorePermit>);

pub struct Account {
    pub name: String,
    /// None for the one user of a server without tenants.
    pub profile: Option<TenantProfile>,
    calls: usize,
    /// For calls that run or wait.
    places: Arc<Semaphore>,
    /// For jobs that run or wait.
    job_places: Arc<Semaphore>,
    /// Fewer than `calls`, so that jobs leave room for a conversation.
    pub(super) job_turns: Semaphore,
    /// For the items of all its batches together.
    pub(super) item_turns: Semaphore,
    usage: Mutex<Option<(u64, Instant)>>,
}

impl Account {
    pub fn new(profile: Option<TenantProfile>) -> Arc<Self> {
        let (calls, jobs) =
            profile.as_ref().map_or((LOCAL_CALLS, LOCAL_JOBS), |profile| (profile.quota.calls, profile.quota.jobs));
        Arc::new(Self {
            name: profile.as_ref().map_or("local".to_owned(), |profile| profile.name.clone()),
            places: Arc::new(Semaphore::new(if profile.is_some() { 3 * calls } else { Semaphore::MAX_PERMITS })),
            job_places: Arc::new(Semaphore::new(jobs)),
            job_turns: Semaphore::new((calls / 2).clamp(1, MOST_RUNNING_JOBS)),
            item_turns: Semaphore::new(items_at_once(profile.as_ref())),
            profile,
            calls,
            usage: Mutex::default(),
        })
    }

    /// A tenant's call waits only briefly, and only behind a few others.
    pub(super) async fn turn(&self, queue: &Arc<Queue>, manages_jobs: bool) -> Result<Turn> {
        let busy = || {
            let cause = format!(
                "you may run {} calls at once, and those are under way; background: true queues long ones",
                self.calls
            );
            Error::overloaded(&cause, RETRY_AFTER)
        };
        let (place, turn) = match manages_jobs {
            true => (None, queue.join(&format!("jobs of {}", self.name), self.calls + MOST_RUNNING_JOBS)),
            false => {
                (Some(self.places.clone().try_acquire_owned().map_err(|_| busy())?), queue.join(&self.name, self.calls))
            }
        };
        Ok((tokio::time::timeout(self.patience(), turn).await.map_err(|_| busy())?.map_err(Error::internal)?, place))
    }

    /// How long a call waits for a turn, or for a host.
    pub(super) fn patience(&self) -> Duration {
        if self.profile.is_some() { LONGEST_WAIT } else { Duration::MAX }
    }

    pub(super) async fn turn_for_job(&self, queue: &Arc<Queue>) -> Result<Slot> {
        queue.join(&self.name, self.calls).await.map_err(Error::internal)
    }

    /// Without tenants a large machine runs more items than calls, and they must not keep a conversation waiting.
    pub(super) async fn turn_for_item(&self, queue: &Arc<Queue>) -> Result<Slot> {
        match self.profile {
            Some(_) => self.turn_for_job(queue).await,
            None => queue.join("items", usize::MAX).await.map_err(Error::internal),
        }
    }

    pub fn place_for_job(&self) -> Result<OwnedSemaphorePermit> {
        let cause = "you have as many unfinished jobs as you may; wait for one, or cancel one";
        self.job_places.clone().try_acquire_owned().map_err(|_| Error::overloaded(cause, 5 * RETRY_AFTER))
    }

    /// The bytes that are left of the quota, if there is one.
    pub async fn room(&self, workspace: &Workspace) -> Option<u64> {
        let quota = self.profile.as_ref()?.quota.disk;
        let known = *self.usage.locked();
        let used = match known.filter(|(_, at)| at.elapsed() < USAGE_LASTS) {
            Some((used, _)) => used,
            None => self.measure(workspace).await,
        };
        Some(quota.saturating_sub(used))
    }

    /// Ends only once the workspace has grown to twice its quota, which leaves room for drafts and for files being replaced.
    pub(super) async fn overflow(&self, workspace: &Workspace) -> Error {
        let Some(profile) = &self.profile else { return std::future::pending().await };
        let mut pause = Duration::from_secs(1);
        loop {
            tokio::time::sleep(pause).await;
            let started = Instant::now();
            if self.measure(workspace).await > 2 * profile.quota.disk {
                return Error::over_disk_quota(profile.quota.disk);
            }
            pause = pause.max(10 * started.elapsed());
        }
    }

    pub fn items_at_once(&self) -> usize {
        items_at_once(self.profile.as_ref())
    }

    /// Until it is next measured.
    pub(super) fn add_usage(&self, bytes: Option<u64>) {
        self.usage.locked().iter_mut().for_each(|(used, _)| *used = used.saturating_add(bytes.unwrap_or(0)));
    }

    pub fn forget_usage(&self) {
        *self.usage.locked() = None;
    }

    /// The bytes in use now.
    pub async fn measure(&self, workspace: &Workspace) -> u64 {
        let workspace = workspace.clone();
        let used = tokio::task::spawn_blocking(move || workspace.usage()).await.unwrap_or(u64::MAX / 4);
        *self.usage.locked() = Some((used, Instant::now()));
        used
    }
}

/// More than there are cores, since each also waits for the disk. A tenant keeps half its calls for a conversation.
fn items_at_once(profile: Option<&TenantProfile>) -> usize {
    let for_machine = 2 * core_count();
    profile.map_or(for_machine, |profile| (profile.quota.calls / 2).clamp(1, for_machine))
}
