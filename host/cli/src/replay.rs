//! `geowarrant replay`: an exported workflow, run again.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use geowarrant_front::supervisor::Supervisor;
use geowarrant_protocol::{Error, Object, Outcome, Request, Result, err_argument};
use serde_json::{Value, json};

use super::{call, print};

#[derive(Args)]
pub struct Arguments {
    /// A file that provenance exported as a workflow
    workflow: PathBuf,
    /// Another file in place of one that it names, or another value for an argument; 2.NAME sets it in step 2 alone
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Also replace files that were not made here, or that have changed since
    #[arg(long)]
    overwrite: bool,
    /// Print the result, or {"error": ...}, as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(supervisor: &Arc<Supervisor>, arguments: Arguments) -> Result<ExitCode> {
    match replay(supervisor, &arguments).await {
        Ok(result) if arguments.json => print(json!(result)),
        Ok(result) => print(report(&json!(result))),
        Err(error) if arguments.json => {
            print(json!({ "error": error }));
            return Ok(ExitCode::FAILURE);
        }
        Err(error) => return Err(error),
    }
    Ok(ExitCode::SUCCESS)
}

async fn replay(supervisor: &Arc<Supervisor>, arguments: &Arguments) -> Outcome {
    let pair = |pair: &String| {
        let malformed = || err_argument!("{pair:?} is not NAME=VALUE. Write, for example, dem.tif=other.tif.");
        pair.split_once('=').map(|(name, value)| (name.to_owned(), value.into())).ok_or_else(malformed)
    };
    let set = arguments.set.iter().map(pair).collect::<Result<Object>>()?;
    let workflow = read_workflow(supervisor, &arguments.workflow)?;
    let fields = json!({"action": "replay", "workflow": workflow, "set": set, "overwrite": arguments.overwrite});
    let request = Request::Call {
        tool: "provenance".to_owned(),
        arguments: serde_json::from_value(fields).map_err(Error::internal)?,
    };
    call::with_progress_bar(supervisor, request).await
}

/// From the current folder, or else from the workspace.
pub fn read_workflow(supervisor: &Supervisor, file: &Path) -> Result<Object> {
    let in_workspace = supervisor.settings.workspaces.iter().map(|folder| folder.join(file));
    let file =
        [file.to_owned()].into_iter().chain(in_workspace).find(|file| file.exists()).unwrap_or_else(|| file.to_owned());
    let bytes = std::fs::read(&file).map_err(|cause| Error::io(&format!("read {}", file.display()), &cause))?;
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|cause| {
        let remedy = "Export one with provenance, in the format workflow";
        err_argument!("{} is not a workflow: {cause}. {remedy}.", file.display())
    })
}

fn report(result: &Value) -> String {
    let (list, text) = (
        |value: &Value| value.as_array().cloned().unwrap_or_default(),
        |value: &Value| value.as_str().unwrap_or_default().to_owned(),
    );
    let line = |step: Value| {
        let verdict = match step["identical"].as_bool() {
            Some(true) => "identical",
            Some(false) => "DIFFERENT",
            None => "not compared",
        };
        let outputs = Vec::from_iter(list(&step["outputs"]).iter().map(text)).join(", ");
        format!(
            "{:>3} {:<20} {:<8} {verdict:<13} {outputs}",
            step["step"].to_string(),
            text(&step["tool"]),
            text(&step["status"])
        )
    };
    let warnings =
        list(&result["warnings"]).into_iter().map(|warning| format!("warning: {}", text(&warning["message"])));
    Vec::from_iter(list(&result["replayed"]).into_iter().map(line).chain(warnings)).join("\n")
}
