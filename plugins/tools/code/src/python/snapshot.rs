//! The variables between calls, in the interpreter's own format. Only that interpreter reads it.
//! The expressions behind Earth Engine's objects follow on a line of their own.

use base64::prelude::{BASE64_STANDARD, Engine};
use geowarrant_expression::Graph;
use geowarrant_kit::prelude::*;
use miniz_oxide::{deflate, inflate};
use monty::{Dump, MontyRepl, ReplProgress, Session, SessionRef, dump};
use monty_types::{CompileOptions, MONTY_VERSION, PrintWriter, ResourceTracker};

use crate::history::History;

const FORMAT_VERSION: u32 = 1;
const SCRIPT_NAME: &str = "code";
/// Before and after packing.
const MAX_BYTES: [usize; 2] = [32 << 20, 5 << 20];
/// The interpreter has no exceptions of one's own. Code may well use `type` as a variable.
const PRELUDE: &str = "ToolError = RuntimeError\n_type_of = type";

pub fn prepare(repl: &mut MontyRepl, code: &str) -> Result<()> {
    repl.feed_run(code, Vec::new(), PrintWriter::Disabled)
        .map(drop)
        .map_err(|cause| err!("internal", "Python did not start: {cause}"))
}

pub fn load(history: &History) -> Result<(MontyRepl, Graph)> {
    if !history.has_variables {
        let mut repl = MontyRepl::new(SCRIPT_NAME, ResourceTracker::default(), CompileOptions::default());
        return prepare(&mut repl, PRELUDE).map(|()| (repl, Graph::default()));
    }
    read(&history.session).map_err(|cause| {
        let session = &history.session;
        err!(
            "snapshot_unreadable",
            "The variables of the session {session} cannot be loaded: {cause}. No code ran. Its history is whole: \
                 read session://{session}, or export it with provenance. Pass reset to go on without the variables."
        )
    })
}

fn read(session: &str) -> Result<(MontyRepl, Graph), String> {
    let text = state::get(&key(session), u64::MAX).ok_or("they gave way to newer sessions")?;
    let (found, packed) = text.split_once('\n').unwrap_or_default();
    if found != heading() {
        return Err(format!(
            "they were saved as {:?}, and this release reads {:?}",
            report::clip(found, 60),
            heading()
        ));
    }
    let unpack =
        |line: &str| inflate::decompress_to_vec_zlib_with_limit(&BASE64_STANDARD.decode(line).ok()?, MAX_BYTES[0]).ok();
    let (variables, nodes) =
        packed.split_once('\n').map_or((packed, None), |(variables, nodes)| (variables, Some(nodes)));
    let graph =
        nodes.map_or(Some(Graph::default()), |nodes| Graph::restore(serde_json::from_slice(&unpack(nodes)?).ok()?));
    let (bytes, graph) = unpack(variables).zip(graph).ok_or("their file is damaged")?;
    match Dump::load(&bytes).map_err(|cause| cause.to_string())?.state {
        Session::Idle(repl) => Ok((*repl, graph)),
        _ => Err("they were saved in the middle of a call".to_owned()),
    }
}

/// False, with a warning, if they are too large.
pub fn save(repl: &MontyRepl, graph: &Graph, history: &mut History, is_named: bool) -> Result<bool> {
    let bytes = dump(SCRIPT_NAME, None, SessionRef::Idle(repl)).ok();
    let nodes = bytes.as_ref().map(|bytes| graph.save(super::ee::nodes_in(bytes))).filter(|nodes| !nodes.is_empty());
    let nodes = nodes.map(|nodes| serde_json::to_vec(&nodes)).transpose()?;
    let parts = Vec::from_iter(bytes.iter().chain(&nodes));
    let fits = bytes.is_some() && parts.iter().map(|part| part.len()).sum::<usize>() <= MAX_BYTES[0];
    let packed = fits.then(|| Vec::from_iter(parts.iter().map(|part| deflate::compress_to_vec_zlib(part, 1))));
    let Some(packed) = packed.filter(|packed| packed.iter().map(Vec::len).sum::<usize>() <= MAX_BYTES[1]) else {
        let [plain, packed] = MAX_BYTES.map(|bytes| bytes >> 20);
        let cause = format!("The variables take more than {plain} MiB, or {packed} MiB packed");
        warning!(
            "variables_not_kept",
            "{cause}, so the next call finds them as they were before this one. Set the large ones to None at the end."
        );
        return Ok(false);
    };
    let lines = Vec::from_iter([heading()].into_iter().chain(packed.iter().map(|part| BASE64_STANDARD.encode(part))));
    state::put(&key(&history.session), &lines.join("\n"))?;
    super::kept::hold(&history.session, is_named, &bytes.unwrap_or_default())?;
    history.has_variables = true;
    Ok(true)
}

/// In the middle of a call.
pub fn of_paused(progress: &ReplProgress) -> Option<Vec<u8>> {
    dump(SCRIPT_NAME, None, SessionRef::Suspended(progress)).ok()
}

fn heading() -> String {
    format!("version {FORMAT_VERSION}, monty {MONTY_VERSION}")
}

fn key(session: &str) -> String {
    format!("variables/{session}")
}
