//! Running a call in the background, and keeping its record current.

use std::sync::Arc;
use std::time::{Duration, Instant};

use geowarrant_protocol::plugins::BACKGROUND;
use geowarrant_protocol::{Error, Image, Object, Outcome, Progress, Request, Result, Warning};
use geowarrant_workspace::store::{Job, OwnedJob};
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{Notice, Reply, Supervisor};

/// How often the record is written, and a cancellation looked for.
const TICK: Duration = Duration::from_millis(200);

impl Supervisor {
    /// The call has passed the gate. It passes it again when its turn comes, in case the data has changed by then.
    pub(super) async fn start_job(self: &Arc<Self>, tool: String, mut arguments: Object) -> Result<Job> {
        let place = self.account.place_for_job()?;
        arguments.shift_remove(BACKGROUND);
        let mut owned = self.record(&tool, &arguments).await?;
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

    /// Makes a job of a call that is under way, for a client that would give up on it.
    pub async fn adopt(
        self: &Arc<Self>,
        tool: String,
        arguments: Object,
        place: OwnedSemaphorePermit,
        call: JoinHandle<Result<Reply>>,
        cancel: CancellationToken,
        notices: UnboundedReceiver<Notice>,
    ) -> Result<Reply> {
        let work = async { Ok(Image::withhold(call.await.map_err(Error::internal)??.into_result())) };
        let mut owned = self.record(&tool, &arguments).await.inspect_err(|_| cancel.cancel())?;
        owned.note(0.0, "Running");
        let mut result = Reply::Job(owned.job.clone().into()).into_result();
        self.platform.work.spawn(self.work.track_future(async move {
            let outcome = follow(work, &cancel, notices, &mut owned).await;
            drop(place);
            let _ = tokio::task::spawn_blocking(move || owned.end(outcome)).await;
        }));
        let message = "The call takes longer than your client waits, so it goes on as a job. Do not repeat it: call jobs with action result, this job_id and wait 45.";
        result["warnings"] = json!([Warning { code: "became_a_job".to_owned(), message: message.to_owned() }]);
        Ok(Reply::Result(result))
    }

    async fn record(&self, tool: &str, arguments: &Object) -> Result<OwnedJob> {
        let (jobs, tool, arguments) = (self.jobs.clone(), tool.to_owned(), arguments.clone());
        tokio::task::spawn_blocking(move || jobs.create(&tool, &arguments)).await.map_err(Error::internal)?
    }

    async fn work_on(self: &Arc<Self>, request: &Request, owned: &mut OwnedJob) -> Outcome {
        let (cancel, (sender, notices)) = (self.closing.child_token(), unbounded_channel());
        let work = async {
            let turn = async {
                (self.account.job_turns.acquire().await, self.account.turn_for_job(&self.platform.queue).await)
            };
            let _turn = cancel.run_until_cancelled(turn).await.ok_or_else(Error::cancelled)?;
            let _ = sender.send(Notice::Progress(Progress { fraction: 0.0, message: "Starting".to_owned() }));
            self.run(request, true, &cancel, &sender).await.map(Option::unwrap_or_default).map(Image::withhold)
        };
        follow(work, &cancel, notices, owned).await
    }
}

/// Keeps the record current until the work ends.
async fn follow(
    work: impl Future<Output = Outcome>,
    cancel: &CancellationToken,
    mut notices: UnboundedReceiver<Notice>,
    owned: &mut OwnedJob,
) -> Outcome {
    let (mut work, mut ticks) = (std::pin::pin!(work), tokio::time::interval(TICK));
    loop {
        tokio::select! {
            biased;
            outcome = &mut work => return outcome,
            _ = ticks.tick() => {
                if let Some(step) = std::iter::from_fn(|| notices.try_recv().ok()).filter_map(Notice::into_progress).last() {
                    owned.note(step.fraction, &step.message);
                }
                if owned.is_to_be_cancelled() {
                    cancel.cancel();
                }
            }
        }
    }
}
