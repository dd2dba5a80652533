//! The parts of a condition that a server can be trusted with: it may let more features pass for them, and never fewer.

use crate::vector::sql::tokens;

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub field: String,
    pub operator: String,
    /// Without quotes. A text is only tested for equality, since servers order texts in their own ways.
    pub value: String,
    pub is_number: bool,
}

impl Comparison {
    /// Those that the whole condition demands.
    pub fn all_in(condition: &str) -> Vec<Self> {
        let (mut parts, mut depth) = (vec![Vec::new()], 0);
        for token in tokens(condition) {
            depth += i32::from(token == "(") - i32::from(token == ")");
            match token.to_lowercase().as_str() {
                // These bind less tightly than AND, or have one of their own.
                "or" | "between" | "case" if depth == 0 => return Vec::new(),
                "and" if depth == 0 => parts.push(Vec::new()),
                _ => parts.last_mut().into_iter().for_each(|part| part.push(token.clone())),
            }
        }
        parts.iter().filter_map(|part| Self::of(part.concat().trim())).collect()
    }

    fn of(text: &str) -> Option<Self> {
        let (field, rest) = text.split_at(text.find(['<', '=', '>'])?);
        let (operator, value) = rest.split_at(rest.find(|sign| !"<=>".contains(sign))?);
        let (field, value) = (field.trim().trim_matches('"'), value.trim());
        let is_plain = field.starts_with(char::is_alphabetic)
            && field.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        let is_number =
            value.parse::<f64>().is_ok() && value.bytes().all(|sign| sign.is_ascii_digit() || b"-.".contains(&sign));
        let quoted = || {
            value
                .strip_prefix('\'')?
                .strip_suffix('\'')
                .filter(|inner| !inner.is_empty() && !inner.replace("''", "").contains('\''))
        };
        let value = match operator {
            "=" | "<" | "<=" | ">" | ">=" if is_number => value.to_owned(),
            "=" => quoted()?.replace("''", "'"),
            _ => return None,
        };
        is_plain.then(|| Self { field: field.to_owned(), operator: operator.to_owned(), value, is_number })
    }

    /// With the server's spelling of its field, if that is among these names and kinds. A kind is true for numbers.
    pub fn among(&self, fields: &[(String, bool)]) -> Option<Self> {
        let (name, _) = fields
            .iter()
            .find(|(name, is_number)| name.eq_ignore_ascii_case(&self.field) && *is_number == self.is_number)?;
        Some(Self { field: name.clone(), ..self.clone() })
    }

    /// Which is also CQL2.
    pub fn as_sql(&self) -> String {
        let value = if self.is_number { self.value.clone() } else { format!("'{}'", self.value.replace('\'', "''")) };
        format!("{} {} {value}", self.field, self.operator)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_every_match_must_meet_is_sent() {
        let sent =
            |condition| Vec::from_iter(super::Comparison::all_in(condition).iter().map(super::Comparison::as_sql));
        assert_eq!(
            sent("pop>=-1.5 AND (a = 1 OR b = 2) and \"name\" = 'O''Hare AND x'"),
            ["pop >= -1.5", "name = 'O''Hare AND x'"]
        );
        for condition in [
            "a = 1 AND b = 2 OR c = 3",
            "NOT a = 1",
            "a <> 1",
            "name < 'm'",
            "a = 1 + b",
            "x BETWEEN 1 AND y = 2",
            "n = 'a' || 'b'",
        ] {
            assert!(sent(condition).is_empty(), "{condition}");
        }
    }
}
