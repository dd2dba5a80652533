//! Dividing whole numbers. SQLite drops the remainder, so that 3 cases among 1,000 people would be a rate of 0.

use super::text::tokens;

/// Stands for `/`. It binds as tightly, and makes the dividend a real.
const EXACT: &str = "*1e0/";
/// As the last word of a name, a number whose leading digits mean something by themselves.
const DIGIT_WORDS: &[&str] =
    &["year", "date", "code", "id", "fid", "geoid", "fips", "zip", "class", "type", "nlcd", "clc"];

/// Keeps the remainder, except where a whole divisor plainly cuts off digits: `year / 10`, `n / 5 * 5`, `n / 100 = 4`,
/// or `age / 5` as the key of a group.
pub fn keeping_remainders(sql: &str) -> String {
    let mut tokens = tokens(sql);
    let places = Vec::from_iter((0..tokens.len()).filter(|place| !tokens[*place].trim().is_empty()));
    let words = Vec::from_iter(places.iter().map(|place| tokens[*place].to_lowercase()));
    let at = |place: usize| words.get(place).map_or("", String::as_str);
    for slash in (1..words.len()).filter(|place| words[*place] == "/") {
        let (divisor, name) = (at(slash + 1), at(slash - 1).trim_matches(['"', '`', '[', ']']));
        let next = (slash + 2..).find(|place| at(*place) != ")").unwrap_or_default();
        let cuts_digits = DIGIT_WORDS.contains(&name.rsplit(['_', ' ']).next().unwrap_or_default())
            || ["=", "%", "in", "!"].contains(&at(next))
            || [at(next), at(next + 1)] == ["<", ">"]
            || [at(next), at(next + 1)] == ["*", divisor]
            || is_group_key(&words, slash);
        if !(cuts_digits && divisor.parse::<u64>().is_ok()) {
            EXACT.clone_into(&mut tokens[places[slash]]);
        }
    }
    tokens.concat()
}

/// The places, outside any brackets, from this one to the end of its own brackets.
fn level_from(words: &[String], places: impl Iterator<Item = usize>, [open, close]: [&str; 2]) -> Vec<usize> {
    let mut depth = 0;
    let depths = places.map(|place| {
        depth += i32::from(words[place] == open) - i32::from(words[place] == close);
        (place, depth)
    });
    depths.take_while(|(_, depth)| *depth >= 0).filter(|(_, depth)| *depth == 0).map(|(place, _)| place).collect()
}

/// Whether GROUP BY holds or repeats this division, or names its column by alias or number.
fn is_group_key(words: &[String], slash: usize) -> bool {
    const CLAUSES: &[&str] = &["select", "from", "where", "group", "having", "order", "limit", "window"];
    let words_at = |places: Vec<usize>| Vec::from_iter(places.into_iter().map(|place| words[place].as_str()));
    let before = words_at(level_from(words, (0..slash).rev(), [")", "("]));
    let after = words_at(level_from(words, slash + 2..words.len(), ["(", ")"]));
    let item = Vec::from_iter(before.iter().take_while(|word| !CLAUSES.contains(word)));
    let (alias, is_whole_item) = match after[..] {
        ["as", alias, ..] => (alias, true),
        [next, ..] => ("", [",", "from"].contains(&next)),
        [] => ("", false),
    };
    let number = (1 + item.iter().filter(|word| ***word == ",").count()).to_string();
    let own_select = after.iter().take_while(|word| **word != "select");
    let keys = own_select.skip_while(|word| **word != "group").skip(2).take_while(|word| !CLAUSES.contains(word));
    let keys = Vec::from_iter(keys.copied());
    let is_repeated = || keys.windows(3).any(|key| words.get(slash - 1..slash + 2).is_some_and(|own| own == key));
    match before.get(item.len()) {
        Some(&"group") => true,
        Some(&"select") => is_whole_item && (keys.contains(&alias) || keys.contains(&&*number) || is_repeated()),
        _ => false,
    }
}

/// A column without a name is called by its expression.
pub fn as_written(name: &str) -> String {
    name.replace(EXACT, "/")
}
