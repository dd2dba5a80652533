//! What code prints: its beginning and its end.

use std::borrow::Cow;
use std::time::Instant;

use geowarrant_kit::report;
use monty_types::{ExcType, MontyException, PrintWriter, PrintWriterCallback};

/// As JSON spells them.
const HEAD_BYTES: usize = 5000;
const TAIL_BYTES: usize = 3000;

#[derive(Default)]
pub struct Console {
    head: String,
    tail: String,
    printed: usize,
    deadline: Option<Instant>,
}

impl Console {
    pub fn new(deadline: Option<Instant>) -> Self {
        Self { deadline, ..Self::default() }
    }

    pub fn writer(&mut self) -> PrintWriter<'_> {
        PrintWriter::Callback(self)
    }

    pub fn text(&self) -> String {
        let whole = format!("{}{}", self.head, self.tail);
        if whole.len() == self.printed && report::size_of(&whole) <= HEAD_BYTES + TAIL_BYTES {
            return whole;
        }
        let head = &whole[..fitting(whole.chars(), HEAD_BYTES)];
        let rest = &whole[head.len()..];
        let tail = &rest[rest.len() - fitting(rest.chars().rev(), TAIL_BYTES)..];
        format!("{head}\n[{} bytes left out]\n{tail}", self.printed - head.len() - tail.len())
    }

    /// The interpreter counts only its own time, and a timeout covers the tools' too.
    pub fn check_deadline(&self) -> Result<(), MontyException> {
        match self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            true => Err(MontyException::new(ExcType::TimeoutError, Some("time limit exceeded".to_owned()))),
            false => Ok(()),
        }
    }
}

/// The length of the first characters that JSON spells in so many bytes.
fn fitting(characters: impl Iterator<Item = char>, mut room: usize) -> usize {
    let fits = |character: &char| room.checked_sub(report::size_of(character) - 2).map(|left| room = left).is_some();
    characters.take_while(fits).map(char::len_utf8).sum()
}

impl PrintWriterCallback for Console {
    fn stdout_write(&mut self, output: Cow<'_, str>) -> Result<(), MontyException> {
        let room = if self.tail.is_empty() { HEAD_BYTES - self.head.len() } else { 0 };
        let (early, late) = output.split_at(output.floor_char_boundary(room));
        self.head += early;
        self.tail += late;
        if self.tail.len() > 4 * TAIL_BYTES {
            self.tail.drain(..self.tail.floor_char_boundary(self.tail.len() - TAIL_BYTES));
        }
        self.printed = self.printed.saturating_add(output.len());
        Ok(())
    }

    fn stdout_push(&mut self, end: char) -> Result<(), MontyException> {
        self.stdout_write(Cow::Borrowed(end.encode_utf8(&mut [0; 4])))
    }

    fn poll_flush(&mut self) -> Result<(), MontyException> {
        self.check_deadline()
    }
}
