//! Background jobs, each in a folder of its own. The front that runs one writes it; hosts and other fronts only read,
//! and ask for a cancellation with a file.
//!
//! That front holds a lock on the file `owner`, so an unfinished job whose lock is free was interrupted.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use geowarrant_protocol::{Error, Object, Outcome, Result, clip, err};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::batch::{Batch, Counter, Counts, Round};
use super::versioned;
use crate::{CheckedPath, Root};

const FORMAT_VERSION: u32 = 1;
const RECORD: &str = "job.json";
const OWNER: &str = "owner";
const CANCEL: &str = "cancel";
/// What a worker has to say.
const NOTICE: &str = "notice";
const MAX_RECORD_BYTES: u64 = 1 << 20;
const MAX_ARGUMENT_BYTES: usize = 1000;
const KEPT: usize = 200;
const LOCK_TRIES: usize = 10;
const LOCK_PAUSE: std::time::Duration = std::time::Duration::from_millis(2);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
    Interrupted,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    version: u32,
    pub job_id: String,
    pub tool: String,
    /// Enough to know it by.
    arguments: Object,
    pub state: State,
    pub progress: f64,
    pub message: String,
    pub created_at: String,
    pub updated_at: String,
    pub result: Option<Object>,
    pub error: Option<Error>,
    #[serde(default)]
    pub batch: Option<BatchProgress>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BatchProgress {
    round: u32,
    #[serde(flatten)]
    counts: Counts,
    pub seconds_left: Option<u64>,
}

impl Job {
    /// After it has ended.
    pub const KEPT_FOR: TimeDelta = TimeDelta::days(7);

    pub fn has_ended(&self) -> bool {
        !matches!(self.state, State::Queued | State::Running)
    }

    /// None until it has ended.
    pub fn outcome(&self) -> Option<Outcome> {
        self.result.clone().map(Ok).or_else(|| self.error.clone().map(Err))
    }

    fn set_counts(&mut self, counts: Counts, seconds_left: Option<u64>) {
        self.batch = self.batch.map(|earlier| BatchProgress { counts, seconds_left, ..earlier });
        self.progress = counts.finished() as f64 / counts.total as f64;
    }

    fn end(&mut self, outcome: Outcome) {
        (self.state, self.message) = match &outcome {
            Ok(_) => (State::Completed, String::new()),
            Err(error) if error.code == "cancelled" => (State::Cancelled, error.message.clone()),
            Err(error) if error.code == "interrupted" => (State::Interrupted, error.message.clone()),
            Err(error) => (State::Failed, clip(&error.message, 300)),
        };
        self.progress = if outcome.is_ok() { 1.0 } else { self.progress };
        (self.result, self.error) = (outcome.clone().ok(), outcome.err());
    }
}

#[derive(Clone)]
pub struct Jobs(CheckedPath);

pub struct OwnedJob {
    pub job: Job,
    folder: CheckedPath,
    _lock: File,
}

impl Jobs {
    pub fn new(root: &Arc<Root>) -> Self {
        Self(root.state().child("jobs"))
    }

    pub fn create(&self, tool: &str, arguments: &Object) -> Result<OwnedJob> {
        self.sweep();
        self.own(uuid::Uuid::new_v4().to_string(), tool, arguments, None)
    }

    /// Its folder is made when its plan is written.
    pub fn new_batch(&self) -> Batch {
        let job_id = uuid::Uuid::new_v4().to_string();
        Batch { folder: self.0.child(&job_id), job_id }
    }

    pub fn batch(&self, id: &str) -> Result<Batch> {
        let batch = uuid::Uuid::try_parse(id).ok().map(|_| Batch { folder: self.0.child(id), job_id: id.to_owned() });
        batch.filter(Batch::exists).ok_or_else(|| {
            err!(
                "not_found",
                "There is no batch {:?} in this workspace. jobs with action list shows them.",
                clip(id, 60)
            )
        })
    }

    /// Takes on a batch's new round.
    pub fn adopt(&self, batch: &Batch, round: &Round, counts: Counts) -> Result<OwnedJob> {
        if round.number == 1 {
            self.sweep();
        }
        let progress = BatchProgress { round: round.number, counts, seconds_left: None };
        self.own(batch.job_id.clone(), &clip(&round.tool, 100), &round.arguments, Some(progress))
    }

    pub fn has_begun(&self, batch: &Batch, round: u32) -> bool {
        self.read(&batch.job_id).and_then(|job| job.batch).is_some_and(|progress| progress.round >= round)
    }

    fn own(&self, job_id: String, tool: &str, arguments: &Object, batch: Option<BatchProgress>) -> Result<OwnedJob> {
        let (arguments, earlier) = (brief(arguments), self.read(&job_id));
        let (folder, (state, progress, message)) = (self.0.child(&job_id), (State::Queued, 0.0, String::new()));
        let (tool, created_at, updated_at) = (tool.to_owned(), earlier.map_or_else(now, |job| job.created_at), now());
        let job = Job {
            version: FORMAT_VERSION,
            job_id,
            tool,
            arguments,
            state,
            progress,
            message,
            created_at,
            updated_at,
            result: None,
            error: None,
            batch,
        };
        let create = || {
            let dir = folder.root().dir();
            dir.create_dir_all(folder.relative())?;
            let lock = dir.create(folder.child(OWNER).relative())?.into_std();
            // Readers take it for a moment, to see whether the job has an owner.
            let is_taken = |_| lock.try_lock().inspect_err(|_| std::thread::sleep(LOCK_PAUSE)).is_ok();
            (0..LOCK_TRIES)
                .any(is_taken)
                .then_some(())
                .ok_or_else(|| io::Error::other("another server is running it"))?;
            [CANCEL, NOTICE].iter().for_each(|name| _ = dir.remove_file(folder.child(name).relative()));
            let mut owned = OwnedJob { job, folder: folder.clone(), _lock: lock };
            owned.save(true).map(|()| owned)
        };
        create().map_err(|cause| Error::io("record the job", &cause))
    }

    pub fn find(&self, id: &str) -> Result<Job> {
        self.read(id.trim()).map(|job| self.recounted(job)).ok_or_else(|| {
            let (id, days) = (clip(id, 60), Job::KEPT_FOR.num_days());
            err!(
                "not_found",
                "There is no job {id:?}. The latest {KEPT} are kept, for {days} days; jobs with action list shows them."
            )
        })
    }

    /// Newest first, and without their results.
    pub fn all(&self) -> Vec<Job> {
        let ids = self.0.list().unwrap_or_default();
        let brief = |id: &String| Some(Job { result: None, error: None, ..self.read(id)? });
        let mut jobs: Vec<_> = ids.iter().take(10 * KEPT).filter_map(brief).collect();
        jobs.sort_by(|a, b| b.created_at.cmp(&a.created_at));
        jobs
    }

    /// A job that has ended is left as it is.
    pub fn request_cancellation(&self, id: &str) -> Result<()> {
        let job = self.find(id)?;
        // Workers go on with a batch whose server has stopped.
        if job.has_ended() && !(job.batch.is_some() && job.state == State::Interrupted) {
            return Ok(());
        }
        let marker = self.0.child(&job.job_id).child(CANCEL);
        marker.root().dir().write(marker.relative(), "").map_err(|cause| Error::io("cancel the job", &cause))
    }

    fn read(&self, id: &str) -> Option<Job> {
        uuid::Uuid::try_parse(id).ok()?;
        let folder = self.0.child(id);
        // Before the record is read, or a job that ends just now would seem abandoned.
        let is_owned = folder.child(OWNER).open().is_ok_and(|owner| owner.try_lock_shared().is_err());
        let found = versioned::read(&folder.child(RECORD), FORMAT_VERSION, MAX_RECORD_BYTES);
        let mut job = found.whole().filter(|job: &Job| job.job_id == id)?;
        if !job.has_ended() && !is_owned {
            job.end(Err(if job.batch.is_some() { Error::batch_stopped("interrupted") } else { Error::interrupted() }));
        }
        Some(job)
    }

    /// The ledger of a batch that was stopped may be ahead of its record.
    fn recounted(&self, mut job: Job) -> Job {
        let is_stopped = job.has_ended() && job.state != State::Completed && job.batch.is_some();
        let batch = self.batch(&job.job_id).ok().filter(|_| is_stopped);
        let Some(counts) = batch.and_then(|batch| Some(Counter::new(&batch, &batch.round().ok()?).count())) else {
            return job;
        };
        job.set_counts(counts, None);
        if counts.finished() == counts.total {
            job.end(serde_json::from_value(json!(counts)).map_err(Error::internal));
        }
        job
    }

    fn sweep(&self) {
        let is_old = |job: &Job| {
            DateTime::parse_from_rfc3339(&job.updated_at).is_ok_and(|time| time + Job::KEPT_FOR < Utc::now())
        };
        for (_, job) in self
            .all()
            .into_iter()
            .filter(Job::has_ended)
            .enumerate()
            .filter(|(rank, job)| rank + 1 >= KEPT || is_old(job))
        {
            let _ = self.0.root().dir().remove_dir_all(self.0.child(&job.job_id).relative());
        }
    }
}

impl OwnedJob {
    pub fn is_to_be_cancelled(&self) -> bool {
        self.folder.child(CANCEL).exists()
    }

    /// A lost note of progress does no harm.
    pub fn note(&mut self, progress: f64, message: &str) {
        (self.job.state, self.job.progress, self.job.message) = (State::Running, progress, message.to_owned());
        let _ = self.save(false);
    }

    /// `waiting` says why no item has ended for a while.
    pub fn note_counts(&mut self, counts: Counts, seconds_left: Option<u64>, waiting: Option<&str>) {
        self.job.set_counts(counts, seconds_left);
        let Counts { done, failed, held, total } = counts;
        let message =
            format!("{done} done, {failed} failed and {held} held back, of {total}. {}", waiting.unwrap_or_default());
        self.note(self.job.progress, message.trim_end());
    }

    pub fn end(mut self, outcome: Outcome) {
        self.job.end(outcome);
        if let Err(cause) = self.save(true) {
            tracing::error!("the end of job {} could not be recorded: {cause}", self.job.job_id);
        }
    }

    fn save(&mut self, durably: bool) -> io::Result<()> {
        self.job.updated_at = now();
        let (dir, draft) = (self.folder.root().dir(), self.folder.child("job.draft"));
        let mut file = dir.create(draft.relative())?;
        file.write_all(Value::to_string(&json!(self.job)).as_bytes())?;
        if durably {
            file.sync_all()?;
        }
        dir.rename(draft.relative(), dir, self.folder.child(RECORD).relative())
    }
}

/// How workers and the job's owner hear of each other.
impl Batch {
    pub fn is_to_be_cancelled(&self) -> bool {
        self.folder.child(CANCEL).exists()
    }

    pub fn leave_notice(&self, text: &str) {
        let _ = self.folder.root().write_whole(self.folder.child(NOTICE).relative(), text.as_bytes());
    }

    pub fn notice(&self) -> String {
        let left = self.folder.child(NOTICE).open().and_then(|file| io::read_to_string(file.take(400)));
        left.unwrap_or_else(|_| "It waits for Temporal's workers; their logs say if they refuse it.".to_owned())
    }
}

/// Enough of a call's arguments to know it by.
pub fn brief(arguments: &Object) -> Object {
    let (mut arguments, mut room) = (arguments.clone(), MAX_ARGUMENT_BYTES);
    arguments.retain(|name, value| {
        let left = room.checked_sub(json!({name: value}).to_string().len()).filter(|_| name != "justifications");
        room = left.unwrap_or(room);
        left.is_some()
    });
    arguments
}

fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true)
}
