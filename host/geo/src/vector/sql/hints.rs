//! Letting the planner see that a spatial test can use an index.
//!
//! SQLite offers a function to a table only by its first argument. So `ST_Within(a.geometry, b.geometry)` gains
//! `AND may_contains(b.geometry, a.geometry) AND may_within(a.geometry, b.geometry)`. Those are always true, and leave the value as
//! it is; but where the test is a condition of a join, either can choose the rows to try.

use rusqlite::types::{Value as Cell, ValueRef};

use super::text::tokens;
use crate::geometry::Predicate;

/// Packs a geometry and a distance into the one value that an index is given.
pub const REACH: &str = "may_reach";
const REACH_MARK: &[u8] = b"\0geowarrant+";

/// One for each predicate, and the last for a distance.
pub fn names() -> impl Iterator<Item = String> {
    Predicate::ALL.iter().map(|(name, _)| *name).chain(["dwithin"]).map(|name| format!("may_{name}"))
}

/// For the hint with this number: the relation in which its second argument stands to its first.
pub fn predicate(number: usize) -> Option<Predicate> {
    Predicate::ALL.get(number).map(|(_, predicate)| predicate.converse())
}

pub fn reach(shape: &[u8], metres: f64) -> Cell {
    Cell::Blob([REACH_MARK, &metres.to_le_bytes(), shape].concat())
}

pub fn read_reach(value: ValueRef) -> (ValueRef, Option<f64>) {
    let packed = value.as_blob().ok().and_then(|bytes| bytes.strip_prefix(REACH_MARK)?.split_first_chunk());
    packed.map_or((value, None), |(metres, shape)| (ValueRef::Blob(shape), Some(f64::from_le_bytes(*metres))))
}

/// None where there is nothing to add.
pub fn with_index_hints(sql: &str) -> Option<String> {
    let (mut tokens, mut unnumbered) = (tokens(sql), 0);
    // An argument is repeated, so its parameters must keep their numbers.
    let is_mixed = tokens.iter().any(|token| token.len() > 1 && token.starts_with(['?', ':', '@', '$']));
    for token in tokens.iter_mut().filter(|token| *token == "?") {
        unnumbered += 1;
        *token = format!("?{unnumbered}");
    }
    if is_mixed && unnumbered > 0 {
        return None;
    }
    let first = tokens.iter().position(|token| token.eq_ignore_ascii_case("from"))?;
    let (mut hinted, mut place) = (tokens[..first].concat(), first);
    let mut is_changed = false;
    while place < tokens.len() {
        let (text, length) =
            hint(&tokens[place..]).inspect(|_| is_changed = true).unwrap_or_else(|| (tokens[place].clone(), 1));
        hinted += &text;
        place += length;
    }
    is_changed.then_some(hinted)
}

/// For tokens that start with a spatial test: its new text, and how many tokens that replaces.
fn hint(tokens: &[String]) -> Option<(String, usize)> {
    let name = tokens[0].to_lowercase();
    let name = name.strip_prefix("st_").filter(|name| *name == "dwithin" || name.parse::<Predicate>().is_ok())?;
    let open = 1 + tokens[1..].iter().position(|token| token != " ")?;
    let (mut arguments, mut depth, mut end) = (vec![String::new()], 0, open);
    loop {
        let token =
            tokens.get(end).filter(|token| tokens[open] == "(" && !token.to_lowercase().starts_with("random"))?;
        depth += i32::from(token == "(") - i32::from(token == ")");
        match (depth, token.as_str()) {
            (0, _) => break,
            (1, ",") => arguments.push(String::new()),
            _ if end > open => *arguments.last_mut()? += token,
            _ => {}
        }
        end += 1;
    }
    let beside = |other: &str| {
        if name == "dwithin" {
            format!("{REACH}({other}, {})", arguments.get(2).map_or("", String::as_str))
        } else {
            other.to_owned()
        }
    };
    // Only a column can be looked up.
    let converse = name
        .parse()
        .ok()
        .map(Predicate::converse)
        .and_then(|own| Predicate::ALL.iter().find(|(_, known)| *known == own));
    let (first, second) = (arguments.first()?, arguments.get(1)?);
    let sides = [(name, first, second), (converse.map_or(name, |(name, _)| name), second, first)];
    let hints: String = sides
        .iter()
        .filter(|(_, own, _)| !own.contains('('))
        .map(|(name, own, other)| format!(" AND may_{name}({own}, {})", beside(other)))
        .collect();
    Some((format!("({}{hints})", tokens[..=end].concat()), end + 1))
}

#[cfg(test)]
mod tests {
    use super::with_index_hints;

    #[test]
    fn a_test_in_a_join_is_offered_to_both_tables() {
        assert_eq!(
            with_index_hints("SELECT ? FROM a JOIN b ON ST_DWithin (a.g,b.g,?)").unwrap(),
            "SELECT ?1 FROM a JOIN b ON (ST_DWithin (a.g,b.g,?2) AND may_dwithin(a.g, may_reach(b.g, ?2)) AND may_dwithin(b.g, may_reach(a.g, ?2)))"
        );
    }

    #[test]
    fn texts_comments_and_other_functions_stay_as_they_are() {
        for sql in [
            "SELECT 1 FROM a WHERE n = 'ST_Within(a, b)' -- ST_Within(a, b)",
            "SELECT 1 FROM a WHERE ST_Disjoint(g, g)",
            "SELECT 1 FROM st_within",
        ] {
            assert_eq!(with_index_hints(sql), None);
        }
    }
}
