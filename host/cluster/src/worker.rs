//! `geowarrant worker`: takes workflows and parts from Temporal.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use geowarrant_front::supervisor::{Account, Platform};
use geowarrant_protocol::{Error, Result};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio_util::sync::CancellationToken;

use super::Temporal;
use super::activities::{Activities, Worker, Workforce};
use super::order::SILENCE;
use super::workflow::BatchWorkflow;

const WORKFLOW_SLOTS: usize = 8;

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
