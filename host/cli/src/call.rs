//! `geowarrant call`: one tool from a shell.

use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use geowarrant_front::supervisor::{Notice, Reply, Supervisor};
use geowarrant_protocol::{Error, Image, Object, Outcome, Request, Result, err_argument};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use tokio::sync::mpsc::unbounded_channel;
use tokio_util::sync::CancellationToken;

use super::{print, readable};

const BAR_STEPS: f64 = 1000.0;

#[derive(Args)]
pub struct Arguments {
    /// The tool's name; `geowarrant tools` lists them
    tool: String,
    /// Its arguments. Lists and objects are JSON, and a.b=1 sets a nested key
    #[arg(value_name = "KEY=VALUE")]
    pairs: Vec<String>,
    /// Its arguments as one JSON object, which KEY=VALUE adds to
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// Print the result, or {"error": ...}, as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(supervisor: &Arc<Supervisor>, arguments: Arguments) -> Result<ExitCode> {
    match call(supervisor, &arguments).await {
        Ok(result) if arguments.json => print(json!(result)),
        Ok(result) => print(readable::render(&result)),
        Err(error) if arguments.json => {
            print(json!({ "error": error }));
            return Ok(ExitCode::FAILURE);
        }
        Err(error) => return Err(error),
    }
    // A job lives only as long as its process.
    supervisor.finish().await;
    Ok(ExitCode::SUCCESS)
}

async fn call(supervisor: &Arc<Supervisor>, arguments: &Arguments) -> Outcome {
    with_progress_bar(
        supervisor,
        Request::Call {
            tool: arguments.tool.clone(),
            arguments: arguments_of(arguments.args.as_deref(), &arguments.pairs, true)?,
        },
    )
    .await
}

pub async fn with_progress_bar(supervisor: &Arc<Supervisor>, request: Request) -> Outcome {
    let (sender, mut notices) = unbounded_channel::<Notice>();
    // It draws on standard error, and only on a terminal.
    let bar = ProgressBar::new(BAR_STEPS as u64)
        .with_style(ProgressStyle::with_template("{msg} {wide_bar} {percent}% ({eta} left)").map_err(Error::internal)?);
    let draw = async {
        while let Some(notice) = notices.recv().await {
            let Some(step) = notice.into_progress() else { continue };
            bar.set_message(step.message);
            bar.set_position((step.fraction * BAR_STEPS) as u64);
        }
        bar.finish_and_clear();
    };
    tokio::join!(supervisor.call(request, CancellationToken::new(), sender), draw)
        .0
        .map(Reply::into_result)
        .map(Image::withhold)
}

/// From `--args` and KEY=VALUE. Where dots nest, a.b=1 sets a key inside another.
pub fn arguments_of(json: Option<&str>, pairs: &[String], dots_nest: bool) -> Result<Object> {
    let mut object: Object = serde_json::from_str(json.unwrap_or("{}"))
        .map_err(|cause| err_argument!("--args must be a JSON object: {cause}. Quote it for the shell."))?;
    for pair in pairs {
        let malformed = || err_argument!("{pair:?} is not KEY=VALUE. Write, for example, uri=dem.tif.");
        let (key, value) = pair.split_once('=').ok_or_else(malformed)?;
        let mut keys = key.split(|letter| dots_nest && letter == '.');
        let last = keys.next_back().unwrap_or_default();
        let parent =
            keys.try_fold(&mut object, |parent, key| parent.entry(key).or_insert_with(|| json!({})).as_object_mut());
        // The host converts text to whatever the schema asks for.
        parent.ok_or_else(malformed)?.insert(last.to_owned(), Value::from(value));
    }
    Ok(object)
}
