//! One cell of code, from loading the session's variables to the reply.

mod calls;
mod console;
mod ee;
mod execution;
mod kept;
mod memory;
mod snapshot;
mod source;
mod traceback;
mod values;

use std::time::{Duration, Instant};

use geowarrant_kit::prelude::*;
use monty::MontyRepl;
use monty_types::{ExcType, MontyException, MontyObject, PrintWriter, ResourceLimits, ResourceTracker};

use crate::history::History;
use crate::{Ran, RunCode};
use calls::Caller;
use console::Console;
use ee::EarthEngine;
use source::Source;

const OWN_SECONDS: f64 = 60.0;
const RECURSION_DEPTH: usize = 200;
const MOST_LISTED: usize = 100;
const LIST_BYTES: usize = 2500;

pub fn run(request: &RunCode, mut history: History) -> Result<Ran> {
    let time = Duration::from_secs_f64(request.timeout.unwrap_or(OWN_SECONDS));
    let deadline = request.timeout.map(|_| Instant::now() + time);
    let room = history.begin(&request.code, request.reset)?;
    let source = Source::new(&request.code);
    let max_memory = Some(memory::begin());
    let limits = ResourceLimits { max_memory, ..ResourceLimits::default().max_recursion_depth(RECURSION_DEPTH) };
    let (mut repl, graph) = snapshot::load(&history)?;
    if source.rewritten.contains(source::TRACED) && !repl.has_function(source::TRACED) {
        snapshot::prepare(&mut repl, ee::TRACING)?;
    }
    *repl.tracker_mut() = ResourceTracker::new(limits.max_duration(time));

    let (mut console, mut caller) =
        (Console::new(deadline), Caller::new(&mut history, room, deadline, EarthEngine::new(graph)));
    let (mut repl, outcome) = execution::run(repl, &source.rewritten, &mut console, &mut caller);
    let tool_error = outcome.as_ref().err().and_then(|error| caller.failure_behind(error.message()));
    let tool_code = tool_error.and_then(|failure| failure["code"].as_str()).map(str::to_owned);
    let (call_count, mut written, earth_engine) = (caller.count, caller.written, caller.earth_engine);

    // A limit stops the interpreter in the middle of anything, so what it holds then is not kept.
    let is_stopped = |error: &MontyException| matches!(error.exc_type(), ExcType::TimeoutError | ExcType::MemoryError);
    let is_kept = !outcome.as_ref().is_err_and(is_stopped)
        && snapshot::save(&repl, earth_engine.graph(), &mut history, request.session.is_some())?;
    if is_kept {
        history.names.retain(|name| !source.names.contains(name));
        history.names.extend(source.names.iter().cloned());
    }
    let cell = history.current();
    cell.error = outcome.as_ref().err().map(|error| report::clip(&error.summary(), 300));
    cell.completed = match &outcome {
        Ok(_) => request.code.len(),
        Err(error) if is_kept => source.completed_before(traceback::own_line(error)),
        Err(_) => 0,
    };
    history.save()?;
    if report::fit(&mut written, &mut { LIST_BYTES }) > 0 {
        call::warn("truncated", "outputs names only the first files. workspace_list shows them all.");
    }

    let (stdout, session) = (console.text(), history.session.clone());
    match outcome {
        Ok(value) => {
            let variables = variables(&mut repl, &history.names, &earth_engine);
            Ok(Ran { stdout, value: values::shown(&value), variables, session, call_count, outputs: written })
        }
        Err(error) => {
            let stop = traceback::Stop { error: &error, code: &request.code, stdout, session, written, is_kept };
            Err(stop.explain(tool_code))
        }
    }
}

/// The latest that exist, with their types.
fn variables(repl: &mut MontyRepl, names: &[String], earth_engine: &EarthEngine) -> Value {
    repl.tracker_mut().set_max_duration(Duration::from_secs(5));
    let latest = &names[names.len().saturating_sub(MOST_LISTED)..];
    let probe = |name: &String| {
        format!("try:\n _found.append(('{name}', _type_of({name}).__name__))\nexcept NameError:\n pass\n")
    };
    let code = format!("_found = []\n{}_found", latest.iter().map(probe).collect::<String>());
    let found = repl.feed_run(&code, Vec::new(), PrintWriter::Disabled).unwrap_or(MontyObject::None);
    let mut pairs = values::to_json(&found, |object| earth_engine.serialised(object))
        .ok()
        .and_then(|list| list.as_array().cloned())
        .unwrap_or_default();
    if report::fit(&mut pairs, &mut { LIST_BYTES }) > 0 || latest.len() < names.len() {
        call::warn("truncated", "variables lists only some. The others exist all the same.");
    }
    Value::Object(pairs.iter().filter_map(|pair| Some((pair[0].as_str()?.to_owned(), pair[1].clone()))).collect())
}
