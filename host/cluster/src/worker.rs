//! `geowarrant worker`: takes parts from Temporal, and runs them in a confined host for their tenant, as a server would.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use geowarrant_front::config::{Config, TenantProfile};
use geowarrant_front::supervisor::{Account, Platform, Supervisor, TenantSettings};
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, err};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{ApplicationFailure, Runtime, WorkerOptions};
use tokio_util::sync::CancellationToken;

use super::Temporal;
use super::workflow::{BatchWorkflow, FORMAT_VERSION, Order, SILENCE, Tenant};

const HEARTBEAT: Duration = Duration::from_millis(500);
const WORKFLOW_SLOTS: usize = 8;

/// Whose batches a worker takes.
pub struct Workforce {
    /// It is read again for each part, so that a revocation counts at once.
    pub config: Config,
    /// The folders that no tenant's workspace may overlap.
    pub private: Vec<PathBuf>,
    pub needs_confinement: bool,
}

pub struct Worker(Arc<Activities>);

struct Activities {
    platform: Arc<Platform>,
    workforce: Workforce,
    fingerprint: String,
    supervisors: Mutex<Vec<Arc<Supervisor>>>,
}

impl Temporal {
    /// Until `stop`. The parts under way then go back to Temporal.
    pub async fn work(&self, platform: &Arc<Platform>, workforce: Workforce, stop: &CancellationToken) -> Result<()> {
        let activities = Arc::new(Activities {
            platform: platform.clone(),
            workforce,
            fingerprint: platform.fingerprint(),
            supervisors: Mutex::default(),
        });
        let Some(client) = stop.run_until_cancelled(self.connect()).await.transpose()? else { return Ok(()) };
        let slots = FixedSizeSlotSupplier::new;
        // A part may be one item, so fewer would leave cores idle.
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots(Account::new(None).items_at_once()))
            .workflow_task_slot_supplier(slots(WORKFLOW_SLOTS))
            .local_activity_task_slot_supplier(slots(1))
            .nexus_task_slot_supplier(slots(1));
        let options = WorkerOptions::new(self.task_queue.clone())
            .register_activities(Worker(activities.clone()))
            .register_workflow::<BatchWorkflow>()
            .map_err(Error::internal)?
            .tuner(tuner.build())
            .max_heartbeat_throttle_interval(SILENCE / 5)
            .graceful_shutdown_period(Duration::ZERO);
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(Error::internal)?;
        let mut worker = temporalio_sdk::Worker::new(&runtime, client, options.build()).map_err(Error::internal)?;
        let shut_down = worker.shutdown_handle();
        let tidy = async {
            while stop.run_until_cancelled(tokio::time::sleep(SILENCE)).await.is_some() {
                activities
                    .retire(|supervisor| {
                        supervisor
                            .account
                            .profile
                            .as_ref()
                            .is_some_and(|profile| supervisor.idle_time() > profile.quota.idle_time)
                    })
                    .await;
            }
            shut_down();
            // A server that is down would never hear it.
            tokio::time::sleep(SILENCE).await;
        };
        let outcome = tokio::select! { outcome = worker.run() => outcome.map_err(|cause| self.unreachable(cause)), () = tidy => Ok(()) };
        activities.retire(|_| true).await;
        outcome
    }
}

#[activities]
impl Worker {
    #[activity(name = "geowarrant-part-1")]
    pub async fn run_part(self: Arc<Self>, context: ActivityContext, order: Order) -> Result<(), ActivityError> {
        let cancel = CancellationToken::new();
        let mut work = std::pin::pin!(self.0.take(&order, &cancel));
        loop {
            tokio::select! {
                outcome = &mut work => return outcome.map_err(|error| failure(error, &context)),
                () = context.cancelled(), if !cancel.is_cancelled() => cancel.cancel(),
                () = tokio::time::sleep(HEARTBEAT) => context.record_heartbeat(()).await?,
            }
        }
    }
}

/// Most can succeed on another worker, or later.
fn failure(error: Error, context: &ActivityContext) -> ActivityError {
    match error.code.as_str() {
        "cancelled" if context.is_cancelled() => ActivityError::cancelled(),
        "cancelled" | "forbidden" | "unsupported_format" => ApplicationFailure::non_retryable(error).into(),
        _ => {
            tracing::warn!("a part is left to another worker: {error}");
            ApplicationFailure::new(error).into()
        }
    }
}

impl Activities {
    async fn take(&self, order: &Order, cancel: &CancellationToken) -> Result<()> {
        let supervisor = self.supervisor_for(order.tenant.as_ref())?;
        let (_counted, batch) = (supervisor.work.token(), supervisor.jobs.batch(&order.job_id)?);
        if order.version != FORMAT_VERSION || order.fingerprint != self.fingerprint {
            let cause = format!(
                "its plugins or its gate's settings differ from the server's ({} against {})",
                self.fingerprint, order.fingerprint
            );
            let message =
                format!("A worker refused the work, since {cause}. Give it the same binary, plugins and flags.");
            batch.leave_notice(&message);
            return Err(Error::new("invalid_configuration", message));
        }
        // A host that cannot start is this machine's fault, and no item's.
        supervisor.report().await?;
        let (round, stop) = (batch.round()?, cancel.child_token());
        // The server may be gone, and then nobody tells Temporal.
        let watch = async {
            while !batch.is_to_be_cancelled() {
                tokio::time::sleep(HEARTBEAT).await;
            }
            stop.cancel();
            std::future::pending().await
        };
        let work = supervisor.run_parts(&batch, &round, order.part..order.part.saturating_add(1), &stop);
        tokio::select! { biased; never = watch => never, outcome = work => outcome }
    }

    fn supervisor_for(&self, tenant: Option<&Tenant>) -> Result<Arc<Supervisor>> {
        let profile = tenant.map(|tenant| self.seat_of(tenant)).transpose()?;
        let mut open = self.supervisors.locked();
        if let Some(found) = open.iter().find(|supervisor| supervisor.account.profile == profile) {
            found.touch();
            return Ok(found.clone());
        }
        let made = match tenant {
            Some(tenant) => {
                let tenant_settings = TenantSettings {
                    files_url: tenant.files_url.clone(),
                    needs_confinement: self.workforce.needs_confinement,
                };
                Supervisor::for_tenant(&self.platform, &Account::new(profile), false, &tenant_settings)?
            }
            None if self.workforce.config.has_tenants() => return Err(mismatch("This worker serves only tenants")),
            None => Supervisor::local(&self.platform)?,
        };
        Ok(open.push_mut(made).clone())
    }

    /// From this machine's own configuration. An order can name a tenant, but never a folder outside that.
    fn seat_of(&self, tenant: &Tenant) -> Result<TenantProfile> {
        let Workforce { config, private, .. } = &self.workforce;
        let config = Config::read(&config.file)?.with_folders_checked(private)?;
        let profile = config
            .seat_named(&tenant.name, &tenant.folder)
            .ok_or_else(|| mismatch("This worker does not know the tenant"))?;
        let is_revoked =
            profile.token_sha256.is_none() && config.tenants.iter().any(|entry| entry.name == profile.name);
        match is_revoked || profile.read_only {
            true => Err(Error::new("forbidden", "The tenant may no longer write.")),
            false => Ok(profile),
        }
    }

    async fn retire(&self, is_over: impl Fn(&Supervisor) -> bool) {
        let over = Vec::from_iter(self.supervisors.locked().extract_if(.., |supervisor| is_over(supervisor)));
        futures_util::future::join_all(over.iter().map(|supervisor| supervisor.shut_down())).await;
    }
}

fn mismatch(cause: &str) -> Error {
    err!("invalid_configuration", "{cause}. Give it the server's geowarrant.toml, or another --task-queue.")
}
