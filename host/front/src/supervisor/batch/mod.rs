//! Owning a batch: running it on one of the two engines, and keeping its job's record current.

mod items;

use std::sync::Arc;
use std::time::{Duration, Instant};

use geowarrant_protocol::{Error, Outcome, Result};
use geowarrant_workspace::store::OwnedJob;
use geowarrant_workspace::store::batch::{Batch, Counter, Counts, Round};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Cluster, Supervisor};

const TICK: Duration = Duration::from_millis(200);

impl Supervisor {
    /// A host has written the batch's round, and waits until its job is on record.
    pub(super) fn start_batch(self: &Arc<Self>, job_id: &str) -> Result<()> {
        let (place, batch) = (self.account.place_for_job()?, self.jobs.batch(job_id)?);
        let round = batch.round()?;
        let mut counter = Counter::new(&batch, &round);
        let mut owned = self.jobs.adopt(&batch, &round, counter.count())?;
        let supervisor = self.clone();
        self.platform.work.spawn(self.work.track_future(async move {
            let outcome = supervisor.follow(&batch, &round, &mut owned, &mut counter).await;
            drop(place);
            let _ = tokio::task::spawn_blocking(move || owned.end(outcome)).await;
        }));
        Ok(())
    }

    async fn follow(
        self: &Arc<Self>,
        batch: &Batch,
        round: &Round,
        owned: &mut OwnedJob,
        counter: &mut Counter,
    ) -> Outcome {
        let cancel = self.closing.child_token();
        let mut work = std::pin::pin!(self.work_through(batch, round, &cancel));
        let (mut ticks, mut pace) = (tokio::time::interval(TICK), Pace::new(counter.count()));
        let ending = loop {
            tokio::select! {
                biased;
                ending = &mut work => break ending,
                _ = ticks.tick() => {
                    let counts = counter.count();
                    let seconds_left = pace.seconds_left(counts);
                    let waiting = self.cluster().filter(|_| pace.is_stalled()).map(|_| batch.notice());
                    owned.note_counts(counts, seconds_left, waiting.as_deref());
                    if owned.is_to_be_cancelled() {
                        cancel.cancel();
                    }
                }
            }
        };
        let counts = counter.count();
        owned.note_counts(counts, None, None);
        match ending {
            _ if counts.finished() == counts.total => serde_json::from_value(json!(counts)).map_err(Error::internal),
            _ if self.closing.is_cancelled() => Err(Error::batch_stopped("interrupted")),
            Err(error) if error.code != "cancelled" => Err(error),
            _ => Err(Error::batch_stopped("cancelled")),
        }
    }

    async fn work_through(self: &Arc<Self>, batch: &Batch, round: &Round, cancel: &CancellationToken) -> Result<()> {
        let _turn = cancel.run_until_cancelled(self.account.job_turns.acquire()).await.ok_or_else(Error::cancelled)?;
        match self.cluster() {
            Some(cluster) => cluster.run(self, batch, round, cancel).await,
            None => self.run_parts(batch, round, 0..round.parts(), cancel).await,
        }
    }

    /// A read-only server keeps its jobs where no worker can see them.
    fn cluster(&self) -> Option<&dyn Cluster> {
        self.platform.cluster.as_deref().filter(|_| !self.settings.tool_filter.read_only)
    }
}

/// The rate since the first item of this round ended, which leaves out any wait for a turn or a worker.
struct Pace {
    finished: usize,
    moved_at: Instant,
    first: Option<(usize, Instant)>,
}

impl Pace {
    const STALLED_AFTER: Duration = Duration::from_secs(3);

    fn new(counts: Counts) -> Self {
        Self { finished: counts.finished(), moved_at: Instant::now(), first: None }
    }

    fn seconds_left(&mut self, counts: Counts) -> Option<u64> {
        if counts.finished() > self.finished {
            (self.finished, self.moved_at) = (counts.finished(), Instant::now());
            self.first.get_or_insert((self.finished, self.moved_at));
        }
        let (then, at) = self.first.filter(|(then, _)| self.finished > *then)?;
        Some(
            (at.elapsed().as_secs_f64() * (counts.total - self.finished) as f64 / (self.finished - then) as f64).ceil()
                as u64,
        )
    }

    fn is_stalled(&self) -> bool {
        self.moved_at.elapsed() > Self::STALLED_AFTER
    }
}
