//! Where SQLite would answer otherwise than standard SQL: letter case, ILIKE, and dates and times.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value as Cell, ValueRef};

use super::text::{ILIKE, MOMENT};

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
