//! Jobs as the tasks extension shows them.

use geowarrant_protocol::Error;
use geowarrant_workspace::store::{Job, State};
use rmcp::model::{DetailedTask, Task, TaskPayload, TaskStatus};
use serde_json::json;

use super::replies::{to_protocol_error, to_result};

const POLL_MILLISECONDS: u64 = 1000;

pub fn task(job: &Job) -> Task {
    let message =
        if job.has_ended() { job.message.clone() } else { format!("{:.0}% {}", 100.0 * job.progress, job.message) };
    Task::new(&job.job_id, TaskStatus::Working, &job.created_at, &job.updated_at)
        .with_status_message(message.trim_end())
        .with_ttl_ms(Job::KEPT_FOR.num_milliseconds() as u64)
        .with_poll_interval_ms(POLL_MILLISECONDS)
}

/// A tool's own error completes a task, as it would be the result of a call. Only the server's failure fails one.
pub fn detailed(job: &Job) -> DetailedTask {
    let object = |value: serde_json::Value| value.as_object().cloned().unwrap_or_default();
    let payload = match (job.state, job.outcome()) {
        (State::Cancelled, _) => TaskPayload::Cancelled,
        (State::Interrupted, _) => {
            TaskPayload::Failed { error: object(json!(to_protocol_error(Error::interrupted()))) }
        }
        (_, Some(outcome)) => TaskPayload::Completed { result: object(json!(to_result(outcome, Default::default()))) },
        (_, None) => TaskPayload::Working,
    };
    DetailedTask::new(task(job), payload)
}
