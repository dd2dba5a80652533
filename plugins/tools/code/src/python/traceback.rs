//! What the agent is told when code stops: where and why, and what is left.

use geowarrant_kit::prelude::*;
use monty_types::{ExcType, MontyException, StackFrame};

/// From each end.
const FRAMES_SHOWN: usize = 4;
const MESSAGE_CHARACTERS: usize = 8000;
const MODULES: &str = "math, json, re, datetime, itertools, functools, collections, dataclasses, base64 and typing";

pub struct Stop<'a> {
    pub error: &'a MontyException,
    pub code: &'a str,
    pub stdout: String,
    pub session: String,
    pub written: Vec<String>,
    /// Whether the variables are.
    pub is_kept: bool,
}

/// The line of the outermost statement that failed, or 0 if no statement ran.
pub fn own_line(error: &MontyException) -> usize {
    error.traceback().first().filter(|_| has_run(error)).map_or(0, |frame| frame.start.line as usize)
}

fn has_run(error: &MontyException) -> bool {
    let is_refused = error.message().is_some_and(|message| message.contains("monty syntax parser"));
    error.exc_type() != ExcType::SyntaxError && !is_refused
}

impl Stop<'_> {
    /// A tool's error that the code did not catch keeps its code.
    pub fn explain(&self, tool_code: Option<String>) -> Error {
        let kind = self.error.exc_type();
        let name = if tool_code.is_some() { "ToolError".to_owned() } else { kind.to_string() };
        let mut lines = self.frames();
        lines.push(format!("{name}: {}", report::clip(self.error.message().unwrap_or_default(), MESSAGE_CHARACTERS)));
        let (code, remedy) = match (tool_code.as_deref(), kind) {
            (Some(code), _) if code.starts_with("justification_") => {
                (code, "Give justifications=[...] to that function, not to run_code. For getInfo, call store_justification first.".to_owned())
            }
            (Some(code), _) => (code, String::new()),
            (_, ExcType::TimeoutError) => ("deadline_exceeded", "Raise timeout, or do less at a time.".to_owned()),
            (_, ExcType::MemoryError) => ("limit_exceeded", "Leave large data in files, for the tools.".to_owned()),
            (_, ExcType::ModuleNotFoundError) => {
                ("code_failed", format!("The modules are {MODULES}. Tools need no import."))
            }
            _ => ("code_failed", String::new()),
        };
        lines.push(format!("\n{} {remedy}", self.aftermath()).trim_end().to_owned());
        if !self.written.is_empty() {
            lines.push(format!("These were written, and stay: {}.", self.written.join(", ")));
        }
        if !self.stdout.is_empty() {
            lines.push(format!("It printed:\n{}", self.stdout));
        }
        Error::new(code, lines.join("\n"))
    }

    fn aftermath(&self) -> String {
        let session = &self.session;
        match (has_run(self.error), self.is_kept) {
            (false, _) => format!("Nothing ran. Correct the code, and send it to the session {session} again."),
            (true, true) => format!(
                "The session {session} keeps the variables set so far, so go on from line {}.",
                own_line(self.error).max(1)
            ),
            (true, false) => {
                format!("The session {session} goes on, with its variables as they were before this call.")
            }
        }
    }

    fn frames(&self) -> Vec<String> {
        let frames = self.error.traceback();
        let mut lines = Vec::from_iter(frames.iter().map(|frame| self.frame(frame, &frames[0])));
        if lines.len() > 2 * FRAMES_SHOWN + 1 {
            let middle = FRAMES_SHOWN..lines.len() - FRAMES_SHOWN;
            lines.splice(middle.clone(), [format!("  [{} more frames]", middle.len())]);
        }
        lines.insert(0, "Traceback (most recent call last):".to_owned());
        lines
    }

    fn frame(&self, frame: &StackFrame, outermost: &StackFrame) -> String {
        let (file, text) = match frame.filename == outermost.filename {
            true => ("<code>", self.code.lines().nth((frame.start.line as usize).saturating_sub(1))),
            false => ("<earlier code>", frame.preview_line.as_deref()),
        };
        let (function, text) = (frame.frame_name.as_deref().unwrap_or("<module>"), text.unwrap_or_default().trim());
        format!("  File \"{file}\", line {}, in {function}\n    {}", frame.start.line, report::clip(text, 200))
    }
}
