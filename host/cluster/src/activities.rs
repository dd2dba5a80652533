//! Runs a part in a confined host for its tenant, as a server would.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use geowarrant_front::config::{Config, TenantProfile};
use geowarrant_front::supervisor::{Account, Platform, Supervisor, TenantSettings};
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, err};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use temporalio_sdk::ApplicationFailure;
use tokio_util::sync::CancellationToken;

use super::order::{FORMAT_VERSION, Order, Tenant};

const HEARTBEAT: Duration = Duration::from_millis(500);

/// Whose batches a worker takes.
pub struct Workforce {
    /// It is read again for each part, so that a revocation counts at once.
    pub config: Config,
    /// The folders that no tenant's workspace may overlap.
    pub private: Vec<PathBuf>,
    pub needs_confinement: bool,
}

pub struct Worker(pub Arc<Activities>);

pub struct Activities {
    pub platform: Arc<Platform>,
    pub workforce: Workforce,
    pub fingerprint: String,
    pub supervisors: Mutex<Vec<Arc<Supervisor>>>,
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

    pub async fn retire(&self, is_over: impl Fn(&Supervisor) -> bool) {
        let over = Vec::from_iter(self.supervisors.locked().extract_if(.., |supervisor| is_over(supervisor)));
        futures_util::future::join_all(over.iter().map(|supervisor| supervisor.shut_down())).await;
    }
}

fn mismatch(cause: &str) -> Error {
    err!("invalid_configuration", "{cause}. Give it the server's geowarrant.toml, or another --task-queue.")
}
