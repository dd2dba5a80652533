//! What a session ran and wrote. It is plain JSON, so it outlasts any interpreter.

use std::hash::{BuildHasher, RandomState};

use geowarrant_kit::prelude::*;

const FORMAT_VERSION: u64 = 1;
const PREFIX: &str = "history/";
/// Of the handles that we make up.
const MADE_UP: &str = "s-";
/// A resource gives no more than 4 MiB.
const MAX_BYTES: usize = 3_900_000;

#[value]
#[derive(Default)]
pub struct History {
    pub session: String,
    /// One for each call of run_code.
    pub cells: Vec<Cell>,
    /// Every name that code has bound since the last reset.
    pub names: Vec<String>,
    /// Whether variables were saved since then.
    pub has_variables: bool,
    /// Some steps found no room.
    pub is_cut: bool,
}

#[value]
#[derive(Default)]
pub struct Cell {
    pub code: String,
    pub reset: bool,
    /// Why it stopped early.
    pub error: Option<String>,
    /// How many bytes of the code ran to their end and left their variables.
    pub completed: usize,
    /// The provenance record of each call that wrote something.
    pub steps: Vec<Value>,
    /// The keys of the justifications that its calls ran under.
    pub reasons: Vec<String>,
}

impl History {
    /// No other call uses the session until this one ends.
    pub fn hold(handle: Option<&str>) -> Result<Self> {
        let Some(handle) = handle else {
            let session = format!("{MADE_UP}{:016x}", RandomState::new().hash_one(0));
            return Ok(Self { session, ..Self::default() });
        };
        state::hold(&key(handle)?)?;
        match Self::find(handle)? {
            Some(history) => Ok(history),
            None if handle.starts_with(MADE_UP) && handle.len() == MADE_UP.len() + 16 => Err(missing(handle)),
            None => Ok(Self { session: handle.to_owned(), ..Self::default() }),
        }
    }

    fn find(handle: &str) -> Result<Option<Self>> {
        let Some(text) = state::get(&key(handle)?, u64::MAX) else { return Ok(None) };
        let saved: Value = from_json(&text)?;
        if saved["version"] != FORMAT_VERSION {
            bail!("unsupported_format", "A later release saved the session {handle}. Use that, or another session.");
        }
        from_json(&saved["history"].to_string())
    }

    pub fn save(&self) -> Result<()> {
        state::put(&key(&self.session)?, &json!({"version": FORMAT_VERSION, "history": self}).to_string())
    }

    /// Gives the bytes that are left for the cell's steps. Until it is told otherwise, the cell counts as interrupted.
    pub fn begin(&mut self, code: &str, reset: bool) -> Result<usize> {
        let error = Some("It was interrupted.".to_owned());
        self.cells.push(Cell { code: code.to_owned(), reset, error, ..Cell::default() });
        if reset {
            (self.names, self.has_variables) = (Vec::new(), false);
        }
        MAX_BYTES.checked_sub(report::size_of(self)).ok_or_else(|| {
            let remedy = "Leave out session to start another; this one can still be exported";
            err!("limit_exceeded", "The history of {} has reached 4 MB. {remedy}.", self.session)
        })
    }

    pub fn current(&mut self) -> &mut Cell {
        self.cells.last_mut().expect("a cell has begun")
    }
}

fn handles() -> Vec<String> {
    state::keys(PREFIX).into_iter().take(100).map(|key| key[PREFIX.len()..].to_owned()).collect()
}

fn missing(handle: &str) -> Error {
    let latest = Vec::from_iter(handles().into_iter().take(5));
    err!("not_found", "There is no session {handle}. Leave it out to start one; the latest are {latest:?}.")
}

/// A handle is also part of a URI.
fn key(handle: &str) -> Result<String> {
    match (1..=64).contains(&handle.len()) && handle.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c)) {
        true => Ok(format!("{PREFIX}{handle}")),
        false => Err(Error::invalid_argument("session takes up to 64 letters, digits, - and _. Give it another name.")),
    }
}

/// The code that a run_code session ran, and the record of each call that wrote a file.
#[input]
pub struct Session {
    session: String,
}

impl Resource for Session {
    const URI_TEMPLATE: &str = "session://{session}";
    type Output = History;

    fn read(&self) -> Result<History> {
        History::find(&self.session)?.ok_or_else(|| missing(&self.session))
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        Ok(handles())
    }
}
