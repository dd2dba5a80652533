//! Runs code to its end. The interpreter pauses whenever it needs anything from outside, and only tools are given.

use monty::{MontyRepl, ReplProgress};
use monty_types::{ExcType, ExtFunctionResult, MontyException, MontyObject, NameLookupResult};

use super::calls::Caller;
use super::console::Console;
use super::source::IMPORTED_MODULE;
use super::{ee, kept, snapshot};

const OUTPUTS_BETWEEN_LOOKS: usize = 8;
const NO_EARTH_ENGINE: &str =
    "name 'ee' is not defined. Earth Engine needs [earth_engine] in the operator's geowarrant.toml.";

pub fn run(
    repl: MontyRepl,
    code: &str,
    console: &mut Console,
    caller: &mut Caller,
) -> (MontyRepl, Result<MontyObject, MontyException>) {
    let mut progress = repl.feed_start(code, Vec::new(), console.writer());
    let mut looked_at = 0;
    loop {
        if let Ok(paused @ ReplProgress::FunctionCall(call)) = &progress
            && caller.written.len() >= looked_at + OUTPUTS_BETWEEN_LOOKS
        {
            looked_at = caller.written.len();
            // The arguments of the call that is about to be made have left the interpreter.
            let arguments = format!("{:?}", call.kwargs).into_bytes();
            snapshot::of_paused(paused)
                .into_iter()
                .for_each(|bytes| kept::release_unnamed(&caller.written, &[&bytes[..], &arguments].concat()));
        }
        progress = match progress {
            Err(stopped) => return (stopped.repl, Err(stopped.error)),
            Ok(ReplProgress::Complete { repl, value }) => return (repl, Ok(value)),
            Ok(ReplProgress::FunctionCall(call)) => {
                let answer = caller.answer(call.object_id, &call.function_name, &call.args, &call.kwargs);
                match console.check_deadline().and(answer) {
                    Ok(answer) => call.resume(answer, console.writer()),
                    Err(limit) => call.abort(limit, console.writer()),
                }
            }
            Ok(ReplProgress::NameLookup(lookup)) => {
                let name = lookup.name.as_str();
                let found = match lookup.object_id() {
                    Some(owner) => caller
                        .earth_engine
                        .attribute(owner, name)
                        .map_or_else(NameLookupResult::Error, NameLookupResult::Value),
                    None if name == IMPORTED_MODULE || name == ee::MODULE => match caller.offers(ee::COMPUTE_TOOL) {
                        true => NameLookupResult::Value(caller.earth_engine.module()),
                        false => NameLookupResult::Error(MontyException::new(
                            ExcType::NameError,
                            Some(NO_EARTH_ENGINE.to_owned()),
                        )),
                    },
                    None if caller.offers(name) => {
                        NameLookupResult::Value(MontyObject::Function { name: name.to_owned(), docstring: None })
                    }
                    None => NameLookupResult::Undefined,
                };
                lookup.resume(found, console.writer())
            }
            Ok(ReplProgress::OsCall(call)) => {
                let message = format!(
                    "{} is not allowed: code has no files, network, environment or clock. Use a tool, such as workspace_list.",
                    call.function_call.name()
                );
                let refusal = MontyException::new(ExcType::PermissionError, Some(message));
                call.resume(ExtFunctionResult::Error(refusal), console.writer())
            }
            Ok(ReplProgress::ResolveFutures(waiting)) => waiting.abort(
                MontyException::runtime_error("Nothing can be awaited. Call tools without await."),
                console.writer(),
            ),
        };
    }
}
