//! The variables between calls, in the interpreter's own format. Only that interpreter reads it.

use base64::prelude::{BASE64_STANDARD, Engine};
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

pub fn load(history: &History) -> Result<MontyRepl> {
    if !history.has_variables {
        let mut repl = MontyRepl::new(SCRIPT_NAME, ResourceTracker::default(), CompileOptions::default());
        let prepared = repl.feed_run(PRELUDE, Vec::new(), PrintWriter::Disabled);
        return prepared.map(|_| repl).map_err(|cause| err!("internal", "Python did not start: {cause}"));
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

fn read(session: &str) -> Result<MontyRepl, String> {
    let text = state::get(&key(session), u64::MAX).ok_or("they gave way to newer sessions")?;
    let (found, packed) = text.split_once('\n').unwrap_or_default();
    if found != heading() {
        return Err(format!(
            "they were saved as {:?}, and this release reads {:?}",
            report::clip(found, 60),
            heading()
        ));
    }
    let packed = BASE64_STANDARD.decode(packed).ok();
    let bytes = packed.and_then(|packed| inflate::decompress_to_vec_zlib_with_limit(&packed, MAX_BYTES[0]).ok());
    match Dump::load(&bytes.ok_or("their file is damaged")?).map_err(|cause| cause.to_string())?.state {
        Session::Idle(repl) => Ok(*repl),
        _ => Err("they were saved in the middle of a call".to_owned()),
    }
}

/// False, with a warning, if they are too large.
pub fn save(repl: &MontyRepl, history: &mut History, is_named: bool) -> Result<bool> {
    let bytes = dump(SCRIPT_NAME, None, SessionRef::Idle(repl)).ok().filter(|bytes| bytes.len() <= MAX_BYTES[0]);
    let packed = bytes.as_ref().map(|bytes| deflate::compress_to_vec_zlib(bytes, 1));
    let Some(packed) = packed.filter(|packed| packed.len() <= MAX_BYTES[1]) else {
        let [plain, packed] = MAX_BYTES.map(|bytes| bytes >> 20);
        let cause = format!("The variables take more than {plain} MiB, or {packed} MiB packed");
        warning!(
            "variables_not_kept",
            "{cause}, so the next call finds them as they were before this one. Set the large ones to None at the end."
        );
        return Ok(false);
    };
    state::put(&key(&history.session), &format!("{}\n{}", heading(), BASE64_STANDARD.encode(packed)))?;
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
