//! Running a call in the background, and keeping its record current.

use std::sync::Arc;
use std::time::{Duration, Instant};

use geowarrant_protocol::plugins::BACKGROUND;
use geowarrant_protocol::{Error, Image, Object, Outcome, Progress, Request, Result};
use geowarrant_workspace::store::{Job, OwnedJob};
use tokio::sync::mpsc::unbounded_channel;

use super::{Notice, Supervisor};

/// How often the record is written, and a cancellation looked for.
const TICK: Duration = Duration::from_millis(200);

impl Supervisor {
    /// The call has passed the gate. It passes it again when its turn comes, in case the data has changed by then.
    pub(super) async fn start_job(self: &Arc<Self>, tool: String, mut arguments: Object) -> Result<Job> {
        let place = self.account.place_for_job()?;
        arguments.shift_remove(BACKGROUND);
        let (jobs, own_tool, own_arguments) = (self.jobs.clone(), tool.clone(), arguments.clone());
        let mut owned = tokio::task::spawn_blocking(move || jobs.create(&own_tool, &own_arguments))
            .await
            .map_err(Error::internal)??;
        let (job, supervisor, request) = (owned.job.clone(), self.clone(), Request::Call { tool, arguments });
        self.platform.work.spawn(self.work.track_future(async move {
            let started = Instant::now();
            let outcome = supervisor.work_on(&request, &mut owned).await;
            let outcome = supervisor.conclude(&request, outcome, started, Some(&owned.job.job_id));
            drop(place);
            let _ = tokio::task::spawn_blocking(move || owned.end(outcome)).await;
        }));
        Ok(job)
    }

    async fn work_on(self: &Arc<Self>, request: &Request, owned: &mut OwnedJob) -> Outcome {
        let (cancel, (sender, mut steps)) = (self.closing.child_token(), unbounded_channel());
        let mut work = std::pin::pin!(async {
            let turn = async {
                (self.account.job_turns.acquire().await, self.account.turn_for_job(&self.platform.queue).await)
            };
            let _turn = cancel.run_until_cancelled(turn).await.ok_or_else(Error::cancelled)?;
            let _ = sender.send(Notice::Progress(Progress { fraction: 0.0, message: "Starting".to_owned() }));
            self.run(request, true, &cancel, &sender).await.map(Option::unwrap_or_default).map(Image::withhold)
        });
        let mut ticks = tokio::time::interval(TICK);
        loop {
            tokio::select! {
                biased;
                outcome = &mut work => return outcome,
                _ = ticks.tick() => {
                    if let Some(step) = std::iter::from_fn(|| steps.try_recv().ok()).filter_map(Notice::into_progress).last() {
                        owned.note(step.fraction, &step.message);
                    }
                    if owned.is_to_be_cancelled() {
                        cancel.cancel();
                    }
                }
            }
        }
    }
}
