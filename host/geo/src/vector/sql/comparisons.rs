//! A column that is compared with a value of another type. SQLite would answer by its order of types, without a word.

use geowarrant_protocol::{Result, bail, clip};

use super::text::tokens;

const ORDERING: &[&str] = &["<", ">", "<=", ">=", "between"];
const MATCHING: &[&str] = &["=", "==", "<>", "!=", "in"];
/// Beside these, a column or a value is only part of an operand.
const ARITHMETIC: &[&str] = &["+", "-", "*", "/", "%", "|", "&", "collate"];

/// With `'true'` as the boolean that it spells, and `DATE '...'` as its text. `dtype_of` gives a column's type by its name.
pub fn settle(sql: &str, dtype_of: impl Fn(&str) -> Option<&'static str>) -> Result<String> {
    let mut tokens = tokens(sql);
    let mut places = Vec::from_iter((0..tokens.len()).filter(|place| !tokens[*place].trim().is_empty()));
    for &[first, second] in places.array_windows() {
        if ["date", "time", "timestamp"].contains(&tokens[first].to_lowercase().as_str())
            && tokens[second].starts_with('\'')
        {
            tokens[first].clear();
        }
    }
    places.retain(|place| !tokens[*place].is_empty());
    let lower = Vec::from_iter(places.iter().map(|place| tokens[*place].to_lowercase()));
    let words = Words(&lower);
    for at in (0..lower.len()).filter(|at| !words.at(*at).starts_with('\'') && words.at(at + 1) != "(") {
        let name = words.at(at).trim_matches(['"', '`', '[', ']']);
        let Some(dtype) = dtype_of(name).filter(|_| !words.is_alias(name)) else { continue };
        for (operator, value) in words.compared_with(at) {
            let (column, text) = (clip(&tokens[places[at]], 80), lower[value].strip_prefix('\''));
            let is_number = text.is_none() && lower[value].starts_with(|first: char| first.is_ascii_digit());
            let text = text.map(|text| text.trim_end_matches('\'').trim()).filter(|text| !text.is_empty());
            let remedy = match (dtype, text) {
                ("bool", Some(truth @ ("true" | "t" | "yes" | "false" | "f" | "no"))) => {
                    tokens[places[value]] = u8::from(truth.starts_with(['t', 'y'])).to_string();
                    continue;
                }
                ("bool", Some(other)) if other.parse::<f64>().is_err() => "Compare it with true or false".to_owned(),
                ("int16" | "int32" | "int64" | "float32" | "float64", Some(other)) if other.parse::<f64>().is_err() => {
                    "Compare it with a number".to_owned()
                }
                ("text", _) if is_number && ORDERING.contains(&operator.as_str()) => {
                    format!(
                        "To order it as a number write CAST({column} AS REAL), and as text put the value in 'single quotes'"
                    )
                }
                ("date" | "datetime", _) if is_number => "Write a date in single quotes, as '2024-06-30'".to_owned(),
                ("time", _) if is_number => "Write a time in single quotes, as '14:30:00'".to_owned(),
                _ => continue,
            };
            let cause =
                format!("{column} is {dtype}, and cannot be compared with {}", clip(&tokens[places[value]], 80));
            bail!("invalid_sql", "{cause}. {remedy}.");
        }
    }
    Ok(tokens.concat())
}

/// In lower case, without the spaces.
struct Words<'a>(&'a [String]);

impl Words<'_> {
    fn at(&self, place: usize) -> &str {
        self.0.get(place).map_or("", String::as_str)
    }

    /// Whether the query gives the name to something else too.
    fn is_alias(&self, name: &str) -> bool {
        self.0.array_windows().any(|[before, word]| before == "as" && word.trim_matches(['"', '`', '[', ']']) == name)
    }

    /// Each operator that sets the column at this place against a plain value, and that value's place.
    fn compared_with(&self, column: usize) -> Vec<(String, usize)> {
        let is_sign = |place: &usize| ["<", ">", "=", "!"].contains(&self.at(*place));
        let signs = |places: &[usize]| String::from_iter(places.iter().map(|place| self.at(*place)));
        let start = if self.at(column.wrapping_sub(1)) == "." { column.saturating_sub(2) } else { column };
        if [start.wrapping_sub(1), column + 1].iter().any(|beside| ARITHMETIC.contains(&self.at(*beside))) {
            return Vec::new();
        }
        let (mut before, after) =
            (Vec::from_iter((0..start).rev().take_while(is_sign)), Vec::from_iter((column + 1..).take_while(is_sign)));
        before.reverse();
        let word = column + 1 + usize::from(self.at(column + 1) == "not");
        let (operator, values) = match (self.at(word), before.first()) {
            ("in", _) => {
                let members = (word + 2..).step_by(2).take_while(|place| ["(", ","].contains(&self.at(place - 1)));
                ("in".to_owned(), members.collect())
            }
            ("between", _) => ("between".to_owned(), vec![word + 1]),
            _ if !after.is_empty() => (signs(&after), vec![column + 1 + after.len()]),
            (_, Some(first)) if self.at(first.wrapping_sub(2)) != "|" => (signs(&before), vec![first.wrapping_sub(1)]),
            _ => return Vec::new(),
        };
        let is_comparison = ORDERING.contains(&operator.as_str()) || MATCHING.contains(&operator.as_str());
        let unsigned = |place: usize| place.wrapping_add(usize::from(self.at(place) == "-"));
        let values =
            values.into_iter().map(unsigned).filter(|place| *place < self.0.len() && self.at(place + 1) != "|");
        values.filter(|_| is_comparison).map(|place| (operator.clone(), place)).collect()
    }
}
