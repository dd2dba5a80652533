//! `run_code`: Python that can do nothing but compute and call tools.

#![cfg_attr(not(target_os = "wasi"), allow(dead_code, reason = "natively, only the manifest is made"))]

mod history;
#[cfg(target_os = "wasi")]
mod python;

use geowarrant_kit::prelude::*;

use history::History;

const MAX_CODE_BYTES: usize = 100_000;

plugin! {
    name: "code",
    capabilities: ["directory", "handles", "state", "tools"],
    tools: [RunCode],
    resources: [history::Session],
    examples: "examples.json",
}

/// Run Python, to chain tools. Each tool is a function of keywords that returns a dict, or raises ToolError (e.code,
/// e.decisions). No files, network, clock, numpy, statistics, random, csv, class inheritance, yield, match or del.
#[input]
pub struct RunCode {
    /// Python source. Its last expression is the value.
    code: String,
    /// A name under which variables are kept between calls.
    session: Option<String>,
    /// The time limit in seconds. Default 60, not counting tools.
    #[arg(range = 0.01..=31_536_000.0)]
    timeout: Option<f64>,
    /// Drop the session's variables first.
    #[arg(default)]
    reset: bool,
}

#[output]
pub struct Ran {
    /// What the code printed. The middle of a long text is left out.
    stdout: String,
    /// Its last expression, as JSON where that can hold it.
    value: Value,
    /// The type of each variable, by name.
    variables: Value,
    /// Pass it to go on with these variables, or to provenance to export the work.
    session: String,
    /// How many tools it called.
    call_count: u32,
    /// The files that those wrote.
    outputs: Vec<String>,
}

impl Tool for RunCode {
    const TOOLSET: Option<&str> = Some("code");
    type Output = Ran;

    fn run(&self) -> Result<Ran> {
        if self.code.len() > MAX_CODE_BYTES {
            let remedy = "Send it in parts to one session, and keep data in files";
            bail!("limit_exceeded", "code may take {MAX_CODE_BYTES} bytes. {remedy}.");
        }
        self.interpret(History::hold(self.session.as_deref())?)
    }
}

impl RunCode {
    #[cfg(target_os = "wasi")]
    fn interpret(&self, history: History) -> Result<Ran> {
        python::run(self, history)
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn interpret(&self, _: History) -> Result<Ran> {
        unreachable!("a plugin runs only as a component")
    }
}
