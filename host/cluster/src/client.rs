//! The front's side: starting a batch's workflow, and waiting for it.

use std::time::Duration;

use futures_util::future::BoxFuture;
use geowarrant_front::supervisor::{Cluster, Supervisor};
use geowarrant_protocol::{Error, Result, bail, clip, err};
use geowarrant_workspace::store::batch::{Batch, Counter, Round};
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::errors::WorkflowGetResultError;
use temporalio_client::{Client, ClientOptions, Connection, WorkflowIdConflictPolicy, WorkflowStartOptions};
use tokio_util::sync::CancellationToken;

use super::Temporal;
use super::order::{FORMAT_VERSION, Order, SILENCE, Tenant};
use super::workflow::BatchWorkflow;

const PAUSE: Duration = Duration::from_secs(1);
/// The workflow that is joined may be an earlier round's, and have passed items that this one must try again.
const MOST_PASSES: usize = 3;

impl Cluster for Temporal {
    fn run<'a>(
        &'a self,
        supervisor: &'a Supervisor,
        batch: &'a Batch,
        round: &'a Round,
        cancel: &'a CancellationToken,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.see_through(supervisor, batch, round, cancel))
    }
}

impl Temporal {
    /// Temporal's own variables and file give the namespace, the key and the certificates.
    pub(super) async fn connect(&self) -> Result<Client> {
        let misconfigured =
            |cause: String| err!("invalid_configuration", "Temporal's settings cannot be used: {cause}. Correct them.");
        let (mut connection, client) = ClientOptions::load_from_config(LoadClientConfigProfileOptions::default())
            .map_err(|cause| misconfigured(cause.to_string()))?;
        let scheme = if connection.tls_options.is_some() { "https" } else { "http" };
        connection.target = format!("{scheme}://{}", self.address)
            .parse()
            .map_err(|cause| misconfigured(format!("--temporal is not HOST:PORT ({cause})")))?;
        connection.connect_timeout = Some(SILENCE);
        let connection = Connection::connect(connection).await.map_err(|cause| self.unreachable(cause))?;
        Client::new(connection, client).map_err(|cause| misconfigured(cause.to_string()))
    }

    pub(super) fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        let remedy = "The operator can check --temporal and that server; then resume the batch";
        err!("unavailable", "Temporal did not take the request: {}. {remedy}.", clip(&cause.to_string(), 300))
    }

    async fn see_through(
        &self,
        supervisor: &Supervisor,
        batch: &Batch,
        round: &Round,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let client = cancel.run_until_cancelled(self.connect()).await.ok_or_else(Error::cancelled)??;
        for _ in 0..MOST_PASSES {
            let options = WorkflowStartOptions::new(self.task_queue.clone(), format!("geowarrant-{}", batch.job_id));
            let options = options.id_conflict_policy(WorkflowIdConflictPolicy::UseExisting).build();
            let starting = client.start_workflow(BatchWorkflow::run, order(supervisor, batch, round), options);
            let workflow = cancel
                .run_until_cancelled(starting)
                .await
                .ok_or_else(Error::cancelled)?
                .map_err(|cause| self.unreachable(cause))?;
            let ending = async || loop {
                match workflow.get_result(Default::default()).await {
                    // It is restarting, and has the workflow on disk.
                    Err(WorkflowGetResultError::Rpc(_)) => tokio::time::sleep(PAUSE).await,
                    ending => break ending,
                }
            };
            match cancel.run_until_cancelled(ending()).await {
                None if supervisor.is_closing() => return Err(Error::cancelled()),
                None => {
                    // By its id alone, since it may have gone on as a new run.
                    let latest = client.get_workflow_handle::<BatchWorkflow>(workflow.info().workflow_id.clone());
                    let stop = async { (latest.cancel(Default::default()).await, ending().await) };
                    let _ = tokio::time::timeout(SILENCE, stop).await;
                    return Err(Error::cancelled());
                }
                Some(Ok(()) | Err(WorkflowGetResultError::NotFound(_))) => {}
                Some(Err(WorkflowGetResultError::Cancelled { .. } | WorkflowGetResultError::Terminated { .. })) => {
                    return Err(Error::cancelled());
                }
                Some(Err(cause)) => {
                    bail!("unavailable", "Its workflow failed: {}. {}", clip(&cause.to_string(), 300), batch.notice());
                }
            }
            if Counter::new(batch, round).count().finished() == round.total {
                return Ok(());
            }
        }
        let cause = "The workers say that they have finished, but their ledger is not in this workspace";
        Err(err!("invalid_configuration", "{cause}. Give every machine the same shared folder."))
    }
}

fn order(supervisor: &Supervisor, batch: &Batch, round: &Round) -> Order {
    let tenant =
        supervisor.account.profile.as_ref().zip(supervisor.settings.tenancy.as_ref()).map(|(profile, tenancy)| {
            Tenant {
                name: profile.name.clone(),
                folder: profile.workspace.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                files_url: tenancy.files_url.clone(),
            }
        });
    let (job_id, fingerprint) = (batch.job_id.clone(), supervisor.platform.fingerprint());
    Order { version: FORMAT_VERSION, tenant, job_id, fingerprint, parts: round.parts(), part: 0 }
}
