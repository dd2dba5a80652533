//! Arithmetic on a column of text. SQLite would take "(2.25)" for 0 and "1,500" for 1, without a word.

use std::sync::Arc;

use geowarrant_protocol::{clip, err};
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::Value;

use super::session::Session;
use super::text::tokens;

const NAME: &str = "as_number";
/// The idle argument tells it from any bracket of the caller's.
const CLOSING: &str = ",'as_number')";
const OPERATORS: &[&str] = &["+", "-", "*", "/", "%"];
const FUNCTIONS: &[&str] = &["sum", "total", "avg", "abs", "round"];

/// Has each value of a text column checked on its way into arithmetic. `is_text` takes a name in lower case.
pub fn checked(sql: &str, is_text: impl Fn(&str) -> bool) -> String {
    let mut tokens = tokens(sql);
    let places = Vec::from_iter((0..tokens.len()).filter(|place| !tokens[*place].trim().is_empty()));
    let words = Vec::from_iter(places.iter().map(|place| tokens[*place].to_lowercase()));
    let at = |place: usize| words.get(place).map_or("", String::as_str);
    for column in (0..words.len()).filter(|place| !["(", "."].contains(&at(place + 1))) {
        let start = if at(column.wrapping_sub(1)) == "." { column.saturating_sub(2) } else { column };
        let before = |steps: usize| at(start.wrapping_sub(steps));
        let opening = if ["all", "distinct"].contains(&before(1)) { 2 } else { 1 };
        let is_argument =
            FUNCTIONS.contains(&before(opening + 1)) && before(opening) == "(" && [")", ","].contains(&at(column + 1));
        // These two bind more tightly, and take the text first.
        let stays_text = at(column + 1) == "|" || before(1) == "|" || [at(column + 1), at(column + 2)] == ["-", ">"];
        let is_operand = !stays_text && [before(1), at(column + 1)].iter().any(|beside| OPERATORS.contains(beside));
        if (is_argument || is_operand) && is_text(at(column).trim_matches(['"', '`', '[', ']'])) {
            tokens[places[start]].insert_str(0, &format!(" {NAME}("));
            tokens[places[column]].push_str(CLOSING);
        }
    }
    tokens.concat()
}

/// A column without a name is called by its expression.
pub fn as_written(name: &str) -> String {
    name.replace(&format!(" {NAME}("), "").replace(&format!("{NAME}("), "").replace(CLOSING, "")
}

/// Gives its name.
pub fn register(connection: &Connection, session: &Arc<Session>) -> rusqlite::Result<&'static str> {
    let session = session.clone();
    connection.create_scalar_function(NAME, 2, FunctionFlags::SQLITE_DETERMINISTIC, move |context| {
        let Value::Text(text) = context.get(0)? else { return context.get(0) };
        let real = || text.trim().parse().ok().filter(|real: &f64| real.is_finite()).map(Value::Real);
        let number = text.trim().parse().map(Value::Integer).ok().or_else(real);
        number.or(text.trim().is_empty().then_some(Value::Null)).ok_or_else(|| {
            session.fail(err!(
                "invalid_sql",
                "The query does arithmetic on a field of text, and {:?} is no number. Correct such values, or rewrite them with replace and CAST.",
                clip(&text, 60)
            ))
        })
    })?;
    Ok(NAME)
}
