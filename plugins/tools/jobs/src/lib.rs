//! `jobs`: starting batches, and following and cancelling what runs in the background.

mod batch;
mod inputs;

use geowarrant_kit::jobs;
use geowarrant_kit::prelude::*;
use serde_json::Map;

plugin! { name: "jobs", capabilities: ["catalog", "documents", "jobs", "tools"], tools: [Jobs] }

const PAGE_BYTES: usize = 16_000;
/// What a reply's 25 kB leave for a job's result.
const RESULT_BYTES: usize = 23_000;
/// Longer than a host or a worker is given to stop.
const CANCEL_SECONDS: f64 = 12.0;
const REPORT_ROWS: u32 = 50;

/// Run a tool or workflow over many files under one justification (batch), and follow that or a background call.
#[input]
struct Jobs {
    /// What to do. result gives a call's own result; resume retries a batch's unfinished items.
    action: Action,
    /// The job, for all actions but list and batch.
    job_id: Option<String>,
    /// Seconds to wait for the job to end.
    #[arg(range = 0..=50)]
    wait: Option<f64>,
    /// Jobs, or a batch's items, to skip.
    offset: Option<u32>,
    /// The tool that a batch runs on each input.
    tool: Option<String>,
    /// A workflow that provenance exported, in place of tool.
    workflow: Option<Value>,
    /// A batch's inputs: a glob, a list, or stac_search's arguments.
    inputs: Option<Value>,
    /// The tool's arguments, or the workflow's files, with {uri}, {name} or {stem} for each item.
    arguments: Option<Map<String, Value>>,
    /// Reasons for batch and resume, as a refusal lays them out.
    justifications: Option<Vec<Map<String, Value>>>,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum Action {
    List,
    Status,
    Result,
    Cancel,
    Batch,
    Resume,
}

#[value]
struct Status {
    /// What the call returned.
    job_id: String,
    /// The tool called.
    tool: String,
    /// The call's arguments, without the long ones.
    arguments: Value,
    /// queued, running, completed, failed, cancelled, or interrupted if the server stopped first.
    state: String,
    /// How much is done, from 0 to 1.
    progress: f64,
    /// The step under way, or why it did not complete.
    message: String,
    /// ISO 8601, in UTC.
    created_at: String,
    /// When the job last changed.
    updated_at: String,
    #[field(flatten)]
    counts: Option<Counts>,
}

#[value]
struct Counts {
    /// For a batch: how many items have run.
    done: u64,
    /// How many failed.
    failed: u64,
    /// How many the gate held back.
    held: u64,
    /// How many there are.
    total: u64,
    /// The time that it still needs, at the pace so far.
    seconds_left: Option<u64>,
}

#[value]
struct Page {
    rows: Vec<Value>,
    total: u64,
    /// How many items had each.
    warnings: Map<String, Value>,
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
    /// For list: the jobs, newest first.
    #[field(omit_if_empty)]
    jobs: Option<Vec<Status>>,
    /// For a batch: each finished item and its status, those held or failed first. It has code, message and hazards, or
    /// outputs and warnings, and the result of a call that wrote no file.
    #[field(omit_if_empty)]
    report: Option<Vec<Value>>,
    /// Pass it as offset for more of the report or the list.
    #[field(omit_if_empty)]
    next_offset: Option<u64>,
}

impl Tool for Jobs {
    const TOOLSET: Option<&str> = Some("core");
    type Output = Report;

    fn run(&self) -> Result<Report> {
        self.refuse_idle_arguments()?;
        let id = match (self.action, &self.job_id) {
            (Action::List, _) => return self.list(),
            (Action::Batch, _) => &self.start_batch()?,
            (_, Some(id)) => id,
            (_, None) => bail_argument!("This action needs job_id. list shows them."),
        };
        if self.action == Action::Resume {
            jobs::resume(id, &self.answers())?;
        }
        let mut patience = 0.0;
        if self.action == Action::Cancel {
            jobs::cancel(id)?;
            patience = CANCEL_SECONDS;
        }
        let Record { status, result, error } = read(&jobs::find(id, self.wait.unwrap_or(patience))?)?;
        if status.counts.is_some() {
            return self.report(status);
        }
        let result = match (result, error) {
            _ if self.action != Action::Result => None,
            (Some(result), _) => Some(fitted(result)),
            (_, Some(Failure { code, message })) => return Err(Error::new(&code, message)),
            _ => {
                bail!(
                    "job_unfinished",
                    "The job is {}, at {}. Ask again, with wait.",
                    status.state,
                    report::percent(status.progress)
                );
            }
        };
        Ok(Report { status: Some(status), result, ..Report::default() })
    }
}

impl Jobs {
    fn refuse_idle_arguments(&self) -> Result<()> {
        let describes_batch =
            self.tool.is_some() || self.workflow.is_some() || self.inputs.is_some() || self.arguments.is_some();
        if describes_batch && self.action != Action::Batch {
            bail_argument!(
                "tool, workflow, inputs and arguments are for the action batch. To change them, start another."
            );
        } else if self.justifications.is_some() && !matches!(self.action, Action::Batch | Action::Resume) {
            bail_argument!("justifications are for the actions batch and resume. Use one of those.");
        }
        Ok(())
    }

    /// They may also stand where a call of the tool itself would have them.
    fn answers(&self) -> String {
        let within = self.arguments.as_ref().and_then(|arguments| arguments.get("justifications"));
        self.justifications.as_ref().map(|given| json!(given)).or(within.cloned()).unwrap_or(json!([])).to_string()
    }

    fn start_batch(&self) -> Result<String> {
        let mut arguments = self.arguments.clone().unwrap_or_default();
        arguments.shift_remove("justifications");
        let plan = match (&self.tool, &self.workflow, &self.inputs) {
            (Some(tool), None, Some(inputs)) => batch::of_tool(tool, arguments, inputs::items(inputs)?)?,
            (None, Some(workflow), Some(inputs)) => batch::of_workflow(workflow, arguments, inputs::items(inputs)?)?,
            _ => bail_argument!("A batch needs inputs, and either tool or workflow. Give those."),
        };
        jobs::batch(&plan.to_string(), &self.answers())
    }

    fn report(&self, status: Status) -> Result<Report> {
        let first = self.offset.unwrap_or(0);
        let Page { mut rows, total, warnings } =
            geowarrant_kit::from_json(&jobs::report(&status.job_id, first, REPORT_ROWS)?)?;
        // One row may fill the reply by itself.
        if let Some(row) = rows.first_mut().filter(|row| report::size_of(row) > PAGE_BYTES) {
            row["result"] = Value::Null;
            call::warn("truncated", "The first item's result is too long to show. Call the tool on it alone.");
        }
        report::fit(&mut rows, &mut { PAGE_BYTES + 1 });
        if let Some(Counts { failed, held, .. }) = status.counts {
            let remedy = "Choose another method for those in a new batch, or resume with justifications that acknowledge their hazards";
            let troubles = [
                ("items_held", held, format!("were held back by the gate. {remedy}")),
                ("items_failed", failed, "failed. The report says why, and resume tries them again".to_owned()),
            ];
            troubles
                .iter()
                .filter(|(_, count, _)| *count > 0)
                .for_each(|(code, count, what)| call::warn(code, format!("{count} item(s) {what}.")));
        }
        warnings.iter().for_each(|(code, count)| {
            call::warn(code, format!("{count} item(s) had the warning {code}. The report has its text."))
        });
        let next_offset = Some(u64::from(first) + rows.len() as u64).filter(|next| *next < total);
        Ok(Report { status: Some(status), report: Some(rows), next_offset, ..Report::default() })
    }

    fn list(&self) -> Result<Report> {
        let (all, first, mut bytes) = (jobs::all(), self.offset.unwrap_or(0) as usize, 0);
        let page = all.iter().skip(first).take_while(|job| {
            bytes += job.len();
            bytes <= PAGE_BYTES
        });
        let page = page.map(|job| Ok(read(job)?.status)).collect::<Result<Vec<_>>>()?;
        let next_offset = Some(first + page.len()).filter(|next| *next < all.len()).map(|next| next as u64);
        if let Some(next) = next_offset {
            warning!("truncated", "There are {} jobs. Pass offset: {next} for more.", all.len());
        }
        Ok(Report { jobs: Some(page), next_offset, ..Report::default() })
    }
}

fn read(job: &str) -> Result<Record> {
    geowarrant_kit::from_json(job)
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
            warning!("truncated", "For size, the result's own {field} are left out. Provenance has them.");
        }
    }
    result
}
