//! Finding a quote that was never closed. The parser would take the rows after it for one field, without a word.

use std::io::{self, BufRead};

#[derive(Clone, Copy, PartialEq)]
enum State {
    FieldStart,
    Plain,
    Quoted,
    /// Just past a quote inside quotes: it either closes the field or is the first of two.
    AfterQuote,
}

/// The line on which such a quote opens.
pub fn first_unclosed(mut text: impl BufRead, delimiter: u8) -> io::Result<Option<u64>> {
    let (mut state, mut line, mut opened_on) = (State::FieldStart, 1, 1);
    while let chunk @ [_, ..] = text.fill_buf()? {
        // Without a quote in it, only its last byte can change the state.
        let plain =
            if state != State::AfterQuote && memchr::memchr(b'"', chunk).is_none() { chunk.len() - 1 } else { 0 };
        line += memchr::memchr_iter(b'\n', &chunk[..plain]).count() as u64;
        for byte in chunk[plain..].iter().copied() {
            let ends_field = [delimiter, b'\n', b'\r'].contains(&byte);
            state = match (state, byte) {
                (State::FieldStart, b'"') => {
                    opened_on = line;
                    State::Quoted
                }
                (State::Quoted, b'"') => State::AfterQuote,
                (State::Quoted, _) | (State::AfterQuote, b'"') => State::Quoted,
                _ if ends_field => State::FieldStart,
                // What seemed to close the field opens another, some rows on.
                (State::AfterQuote, _) if line > opened_on && byte != b' ' => return Ok(Some(opened_on)),
                _ => State::Plain,
            };
            line += u64::from(byte == b'\n');
        }
        let length = chunk.len();
        text.consume(length);
    }
    Ok((state == State::Quoted).then_some(opened_on))
}
