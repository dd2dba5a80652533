//! What GDAL takes although it is not JSON. Unless it can be made so, nothing in it could be checked.

use geowarrant_protocol::{Result, bail};
use geowarrant_workspace::CheckedPath;
use serde::de::IgnoredAny;

use super::text_of;

/// What `read` makes of the file, or failing that of its strict form.
pub fn read<T>(path: &CheckedPath, mut read: impl FnMut(&str) -> Option<T>) -> Result<Option<T>> {
    let Some(text) = text_of(path) else { return Ok(None) };
    match read(text.trim_start_matches('\u{feff}')) {
        None => Ok(strict(&text, path)?.and_then(|text| read(&text))),
        found => Ok(found),
    }
}

/// None if it was strict already.
pub fn strict(text: &str, path: &CheckedPath) -> Result<Option<String>> {
    let text = text.trim_start_matches('\u{feff}');
    let strict = made_strict(text.as_bytes());
    let records = strict.split(|byte| *byte == b'\x1e');
    let mut values = records.flat_map(|record| serde_json::Deserializer::from_slice(record).into_iter::<IgnoredAny>());
    if let Some(Err(fault)) = values.find(Result::is_err) {
        bail!("unreadable_dataset", "{path} is not valid JSON: {fault}. Correct it there.");
    }
    Ok(String::from_utf8(strict).ok().filter(|strict| strict != text))
}

/// Python's NaN becomes null, and its Infinity a text, as in a table. A comma before a closing bracket goes.
fn made_strict(mut text: &[u8]) -> Vec<u8> {
    const WORDS: [(&[u8], &[u8]); 3] =
        [(b"NaN", b"null"), (b"Infinity", br#""Infinity""#), (b"-Infinity", br#""-Infinity""#)];
    let (mut strict, mut is_quoted) = (Vec::with_capacity(text.len()), false);
    while let [first, rest @ ..] = text {
        let plain = &text[..text.len().min(if *first == b'\\' { 2 } else { 1 })];
        let (read, written): (_, &[u8]) = match first {
            b'\t' if is_quoted => (plain, br"\t"),
            _ if is_quoted => (plain, plain),
            b',' if matches!(rest.trim_ascii_start(), [b']' | b'}', ..]) => (plain, b" "),
            _ => WORDS.into_iter().find(|(word, _)| text.starts_with(word)).unwrap_or((plain, plain)),
        };
        is_quoted ^= *first == b'"';
        strict.extend(written);
        text = &text[read.len()..];
    }
    strict
}
