//! Where SQLite would answer otherwise than standard SQL: letter case, ILIKE, and dates and times.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value as Cell, ValueRef};

/// The collation of dates and times, which are text.
pub const MOMENT: &str = "moment";
/// SQLite leaves this operator to the application, and parses it as it does LIKE.
pub const ILIKE: &str = "match";

pub fn register(connection: &Connection, has_ilike: bool) -> rusqlite::Result<()> {
    connection.pragma_update(None, "case_sensitive_like", true)?;
    connection.create_collation(MOMENT, |one, other| in_utc(one).cmp(&in_utc(other)))?;
    // SQLite's own know only ASCII.
    for (name, change) in [("upper", str::to_uppercase as fn(&str) -> String), ("lower", str::to_lowercase)] {
        connection.create_scalar_function(name, 1, FunctionFlags::SQLITE_DETERMINISTIC, move |context| {
            Ok(text_of(context, 0).map(|text| change(&text)))
        })?;
    }
    for count in [2, 3].into_iter().filter(|_| has_ilike) {
        connection.create_scalar_function(ILIKE, count, FunctionFlags::SQLITE_DETERMINISTIC, is_like)?;
    }
    Ok(())
}

fn text_of(context: &Context, index: usize) -> Option<String> {
    match context.get_raw(index) {
        ValueRef::Integer(whole) => Some(whole.to_string()),
        ValueRef::Real(real) => Some(format!("{real:?}")),
        other => Some(String::from_utf8_lossy(other.as_bytes().ok()?).into_owned()),
    }
}

/// The pattern, the text, and perhaps an escape character.
fn is_like(context: &Context) -> rusqlite::Result<Cell> {
    let text = |index| Some(text_of(context, index)?.to_lowercase());
    let texts: Option<Vec<_>> = (0..context.len()).map(|index| crate::ffi::c_string(text(index)?).ok()).collect();
    let Some(texts) = texts else { return Ok(Cell::Null) };
    let escape = texts.get(2).and_then(|escape| escape.to_str().ok()?.chars().next()).map_or(0, u32::from);
    // SAFETY: both are C strings.
    Ok((unsafe { rusqlite::ffi::sqlite3_strlike(texts[0].as_ptr(), texts[1].as_ptr(), escape) } == 0).into())
}

/// A date or time in the one spelling that sorts as time does, and any other text as it is. One without a zone is in UTC.
pub fn in_utc(text: &str) -> Cow<'_, str> {
    if !matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-' | b'/', ..]) {
        return text.into();
    }
    let iso = text.replacen('/', "-", 2).replacen(' ', "T", 1);
    let zoned = |format| DateTime::parse_from_str(&iso, format).ok().map(|zoned| zoned.naive_utc());
    let moment = (iso.parse::<NaiveDate>().ok().map(NaiveDateTime::from))
        .or_else(|| iso.parse().ok())
        .or_else(|| zoned("%FT%T%.f%#z"))
        .or_else(|| zoned("%FT%R%#z"))
        .or_else(|| NaiveDateTime::parse_from_str(&iso, "%FT%R").ok());
    moment.map_or(text.into(), |moment| format!("{moment:?}").into())
}

/// In SQLite's words, and whether it has an ILIKE. SQLite would cast a date to its year.
pub fn translate(sql: &str) -> (String, bool) {
    let (mut tokens, mut has_ilike) = (tokens(sql), false);
    let words: Vec<usize> = (0..tokens.len()).filter(|place| !tokens[*place].trim().is_empty()).collect();
    let (lower, mut open): (Vec<_>, Vec<usize>) =
        (words.iter().map(|place| tokens[*place].to_lowercase()).collect(), Vec::new());
    for (at, word) in lower.iter().enumerate() {
        match word.as_str() {
            "ilike" => (tokens[words[at]], has_ilike) = (ILIKE.to_owned(), true),
            "(" => open.push(at),
            ")" => {
                let Some(cast) = open.pop().and_then(|bracket| bracket.checked_sub(1)) else { continue };
                let function = match [&lower[cast], &lower[at - 2], &lower[at - 1]].map(String::as_str) {
                    ["cast", "as", "date"] => "date(",
                    ["cast", "as", "time"] => "time(",
                    ["cast", "as", "timestamp" | "datetime"] => "strftime('%Y-%m-%dT%H:%M:%fZ', ",
                    _ => continue,
                };
                let ending = [(at - 2, ", '/', '-'))".to_owned()), (at - 1, format!("COLLATE {MOMENT}"))];
                [(cast, format!("({function}replace"))]
                    .into_iter()
                    .chain(ending)
                    .for_each(|(at, text)| tokens[words[at]] = text);
            }
            _ => {}
        }
    }
    (tokens.concat(), has_ilike)
}

/// Words, quoted texts and single marks. White space and comments become single spaces.
pub fn tokens(sql: &str) -> Vec<String> {
    let (mut rest, mut tokens) = (sql, Vec::new());
    while let Some(first) = rest.chars().next() {
        let through =
            |from: usize, closing: &str| rest[from..].find(closing).map_or(rest.len(), |at| from + at + closing.len());
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii();
        let (length, is_space) = match first {
            '-' if rest.starts_with("--") => (through(2, "\n"), true),
            '/' if rest.starts_with("/*") => (through(2, "*/"), true),
            '\'' | '"' | '`' => (through(1, &rest[..1]), false),
            '[' => (through(1, "]"), false),
            _ if is_word(first) || "?:@".contains(first) => {
                let after = first.len_utf8();
                (after + rest[after..].find(|c| !is_word(c)).unwrap_or(rest.len() - after), false)
            }
            _ => (1, first.is_ascii_whitespace()),
        };
        tokens.push(if is_space { " " } else { &rest[..length] }.to_owned());
        rest = &rest[length..];
    }
    tokens
}
