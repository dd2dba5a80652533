//! Background jobs, each in a folder of its own. The front that runs one writes it; hosts and other fronts only read,
//! and ask for a cancellation with a file.
//!
//! That front holds a lock on the file `owner`, so an unfinished job whose lock is free was interrupted.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::protocol::{Error, Object, Outcome, Result, clip};
use crate::workspace::{CheckedPath, Root};

const FORMAT_VERSION: u32 = 1;
const RECORD: &str = "job.json";
const OWNER: &str = "owner";
const CANCEL: &str = "cancel";
const MAX_RECORD_BYTES: u64 = 1 << 20;
const MAX_ARGUMENT_BYTES: usize = 1000;
const KEPT: usize = 200;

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

impl Error {
    pub fn interrupted() -> Self {
        let remedy = "Any output is whole, either the old or the new one; inspect it, then repeat the call";
        Self::new(
            "interrupted",
            format!("The server stopped, or your access changed, before this call ended. {remedy}."),
        )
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
        let (job_id, mut room) = (uuid::Uuid::new_v4().to_string(), MAX_ARGUMENT_BYTES);
        let mut arguments = arguments.clone();
        arguments.retain(|name, value| {
            let left = room.checked_sub(json!({name: value}).to_string().len()).filter(|_| name != "justifications");
            room = left.unwrap_or(room);
            left.is_some()
        });
        let (folder, (state, progress, message)) = (self.0.child(&job_id), (State::Queued, 0.0, String::new()));
        let (tool, created_at, updated_at) = (tool.to_owned(), now(), now());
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
        };
        let create = || {
            let dir = folder.root().dir();
            dir.create_dir_all(folder.relative())?;
            let lock = dir.create(folder.child(OWNER).relative())?.into_std();
            lock.try_lock()?;
            let mut owned = OwnedJob { job, folder: folder.clone(), _lock: lock };
            owned.save(true).map(|()| owned)
        };
        create().map_err(|cause| Error::io("record the job", &cause))
    }

    pub fn find(&self, id: &str) -> Result<Job> {
        self.read(id.trim()).ok_or_else(|| {
            let (id, days) = (clip(id, 60), Job::KEPT_FOR.num_days());
            Error::new("not_found", format!("There is no job {id:?}. The latest {KEPT} are kept, for {days} days; jobs with action list shows them."))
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
        if job.has_ended() {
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
        let text = BufReader::new(folder.child(RECORD).open().ok()?.take(MAX_RECORD_BYTES));
        let mut job =
            serde_json::from_reader(text).ok().filter(|job: &Job| job.version == FORMAT_VERSION && job.job_id == id)?;
        if !job.has_ended() && !is_owned {
            job.end(Err(Error::interrupted()));
        }
        Some(job)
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

fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true)
}
