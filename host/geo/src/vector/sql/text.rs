//! A query's text as tokens, and in SQLite's words.

/// The collation of dates and times, which are text.
pub const MOMENT: &str = "moment";
/// SQLite leaves this operator to the application, and parses it as it does LIKE.
pub const ILIKE: &str = "match";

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
