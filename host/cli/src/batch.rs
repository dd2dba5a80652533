//! `geowarrant batch`: one tool or workflow over many files, followed to its end.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use geowarrant_front::supervisor::Supervisor;
use geowarrant_protocol::{Error, Object, Outcome, Request, Result, err_argument};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::{call, print, replay};

const POLL: Duration = Duration::from_millis(25);
const ROWS_SHOWN: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// The tool's name, unless there is a --workflow; then its arguments, in which {uri}, {name} and {stem} stand for each item
    #[arg(value_name = "TOOL] [KEY=VALUE")]
    words: Vec<String>,
    /// A glob in the workspace, quoted; several files; or a list or a STAC search as JSON
    #[arg(long, num_args = 1.., required_unless_present = "resume")]
    inputs: Vec<String>,
    /// An exported workflow, whose files and arguments KEY=VALUE then sets
    #[arg(long, value_name = "FILE")]
    workflow: Option<PathBuf>,
    /// The arguments as one JSON object, which KEY=VALUE adds to
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// The reasons, as the refusal gives their form
    #[arg(long, value_name = "JSON")]
    justifications: Option<String>,
    /// Go on with the items of this job that are not done
    #[arg(long, value_name = "JOB_ID", conflicts_with_all = ["words", "inputs", "workflow", "args"])]
    resume: Option<String>,
    /// Print the last status, or {"error": ...}, as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(supervisor: &Arc<Supervisor>, arguments: Arguments) -> Result<ExitCode> {
    let status = match follow(supervisor, &arguments).await {
        Ok(status) => json!(status),
        Err(error) if arguments.json => json!({ "error": error }),
        Err(error) => return Err(error),
    };
    print(if arguments.json { status.to_string() } else { summary(&status) });
    Ok(if status["done"].is_u64() && status["done"] == status["total"] { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn follow(supervisor: &Arc<Supervisor>, arguments: &Arguments) -> Outcome {
    let jobs = |arguments| call::with_progress_bar(supervisor, Request::Call { tool: "jobs".to_owned(), arguments });
    let started = jobs(arguments.request(supervisor)?).await?;
    let job_id = started.get("job_id").and_then(Value::as_str).unwrap_or_default();
    eprintln!("Job {job_id}. If it is stopped, go on with: geowarrant batch --resume {job_id}");
    let style = ProgressStyle::with_template("{wide_bar} {msg}").map_err(Error::internal)?;
    let bar = ProgressBar::new(1000).with_style(style);
    loop {
        let job = supervisor.jobs.find(job_id)?;
        if job.has_ended() {
            break bar.finish_and_clear();
        }
        let left =
            job.batch.and_then(|batch| batch.seconds_left).map(|seconds| HumanDuration(Duration::from_secs(seconds)));
        bar.set_message(format!("{}{}", job.message, left.map(|left| format!(" ({left} left)")).unwrap_or_default()));
        bar.set_position((job.progress * 1000.0) as u64);
        tokio::time::sleep(POLL).await;
    }
    jobs(object(json!({"action": "status", "job_id": job_id}))).await
}

impl Arguments {
    fn request(&self, supervisor: &Supervisor) -> Result<Object> {
        let parse = |text: &str| {
            serde_json::from_str::<Value>(text)
                .map_err(|cause| err_argument!("--justifications is not JSON: {cause}. Quote it for the shell."))
        };
        // A refusal gives the list inside an object.
        let answers = self
            .justifications
            .as_deref()
            .map(parse)
            .transpose()?
            .map(|given| given.get("justifications").cloned().unwrap_or(given));
        if let Some(job_id) = &self.resume {
            return Ok(object(json!({"action": "resume", "job_id": job_id, "justifications": answers})));
        }
        let workflow = self.workflow.as_deref().map(|file| replay::read_workflow(supervisor, file)).transpose()?;
        let (tool, pairs) = match self.words.split_first().filter(|_| workflow.is_none()) {
            Some((tool, pairs)) => (Some(tool), pairs),
            None => (None, &self.words[..]),
        };
        // A workflow's keys are names of files, with dots of their own.
        let arguments = call::arguments_of(self.args.as_deref(), pairs, workflow.is_none())?;
        let inputs = if let [only] = &self.inputs[..] { json!(only) } else { json!(self.inputs) };
        Ok(object(
            json!({"action": "batch", "tool": tool, "workflow": workflow, "inputs": inputs, "arguments": arguments, "justifications": answers}),
        ))
    }
}

fn object(value: Value) -> Object {
    serde_json::from_value(value).unwrap_or_default()
}

fn summary(status: &Value) -> String {
    let (list, text) = (
        |name: &str| status[name].as_array().into_iter().flatten(),
        |value: &Value| value.as_str().unwrap_or_default().to_owned(),
    );
    let [done, failed, held, total] = ["done", "failed", "held", "total"].map(|name| &status[name]);
    let mut lines =
        vec![format!("{}: {done} done, {failed} failed and {held} held back, of {total}", text(&status["state"]))];
    lines.extend((status["state"] != "completed").then(|| text(&status["message"])));
    let troubled = list("report").filter(|row| row["status"] != "done").take(ROWS_SHOWN);
    lines.extend(
        troubled.map(|row| format!("{} {}: {}", text(&row["status"]), text(&row["item"]), text(&row["message"]))),
    );
    lines.extend(list("warnings").map(|warning| format!("warning: {}", text(&warning["message"]))));
    lines.push(format!("Each item's outcome: geowarrant call jobs action=status job_id={}", text(&status["job_id"])));
    lines.join("\n")
}
