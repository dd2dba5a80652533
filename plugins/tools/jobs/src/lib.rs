//! `jobs`: following and cancelling calls that run in the background.

use geowarrant_sdk::jobs;
use geowarrant_sdk::prelude::*;

plugin! { name: "jobs", capabilities: ["jobs"], tools: [Jobs] }

const PAGE_BYTES: usize = 16_000;
/// What a reply's 25 kB leave for a job's result.
const RESULT_BYTES: usize = 23_000;
/// Longer than a host is given to stop a call.
const CANCEL_SECONDS: f64 = 5.0;

/// Follow calls made with background: true. Jobs outlast a restart.
#[input]
struct Jobs {
    /// result gives what the call would have, or its error.
    action: Action,
    /// For all but list.
    job_id: Option<String>,
    /// Seconds to wait for the job to end.
    #[arg(range = 0..=50)]
    wait: Option<f64>,
    /// For list: how many to skip.
    offset: Option<u32>,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum Action {
    List,
    Status,
    Result,
    Cancel,
}

#[value]
struct Status {
    /// What the call returned.
    job_id: String,
    /// The tool called.
    tool: String,
    /// Its shorter arguments.
    arguments: Value,
    /// queued, running, completed, failed, cancelled, or interrupted if the server stopped first.
    state: String,
    /// From 0 to 1.
    progress: f64,
    /// The step under way, or why it did not complete.
    message: String,
    /// ISO 8601, in UTC.
    created_at: String,
    /// Likewise.
    updated_at: String,
}

#[value]
struct Record {
    #[arg(flatten)]
    status: Status,
    result: Option<Value>,
    error: Option<Failure>,
}

#[value]
struct Failure {
    code: String,
    message: String,
}

#[output]
#[derive(Default)]
struct Report {
    #[field(flatten)]
    status: Option<Status>,
    /// For result: the tool's own, with its warnings.
    #[field(omit_if_empty)]
    result: Option<Value>,
    /// For list, newest first.
    #[field(omit_if_empty)]
    jobs: Option<Vec<Status>>,
}

impl Tool for Jobs {
    const TOOLSET: Option<&str> = Some("core");
    type Output = Report;

    fn run(&self) -> Result<Report> {
        if self.action == Action::List {
            return self.list();
        }
        let id = self
            .job_id
            .as_deref()
            .ok_or_else(|| Error::invalid_argument("This action needs job_id. list shows them."))?;
        let mut patience = 0.0;
        if self.action == Action::Cancel {
            jobs::cancel(id)?;
            patience = CANCEL_SECONDS;
        }
        let Record { status, result, error } = read(&jobs::find(id, self.wait.unwrap_or(patience))?)?;
        let result = match (result, error) {
            _ if self.action != Action::Result => None,
            (Some(result), _) => Some(fitted(result)),
            (_, Some(Failure { code, message })) => return Err(Error::new(&code, message)),
            _ => {
                let message = format!(
                    "The job is {}, at {}. Ask again, with wait.",
                    status.state,
                    report::percent(status.progress)
                );
                return Err(Error::new("job_unfinished", message));
            }
        };
        Ok(Report { status: Some(status), result, jobs: None })
    }
}

impl Jobs {
    fn list(&self) -> Result<Report> {
        let (all, first, mut bytes) = (jobs::all(), self.offset.unwrap_or(0) as usize, 0);
        let page = all.iter().skip(first).take_while(|job| {
            bytes += job.len();
            bytes <= PAGE_BYTES
        });
        let page = page.map(|job| Ok(read(job)?.status)).collect::<Result<Vec<_>>>()?;
        if first + page.len() < all.len() {
            call::warn(
                "truncated",
                format!("There are {} jobs. Pass offset: {} for more.", all.len(), first + page.len()),
            );
        }
        Ok(Report { jobs: Some(page), ..Report::default() })
    }
}

fn read(job: &str) -> Result<Record> {
    geowarrant_sdk::from_json(job)
}

/// The job's warnings are repeated where a caller looks for them.
fn fitted(mut result: Value) -> Value {
    for warning in result["warnings"].as_array().into_iter().flatten() {
        call::warn(warning["code"].as_str().unwrap_or_default(), warning["message"].as_str().unwrap_or_default());
    }
    for field in ["warnings", "justifications"] {
        if result.to_string().len() > RESULT_BYTES - result["warnings"].to_string().len() && result.get(field).is_some()
        {
            result[field] = json!([]);
            call::warn("truncated", format!("For size, the result's own {field} are left out. Provenance has them."));
        }
    }
    result
}
