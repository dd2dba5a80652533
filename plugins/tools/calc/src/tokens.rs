//! Splitting an expression into words, and pointing at one.

use geowarrant_kit::prelude::*;

const MAX_LENGTH: usize = 4000;
/// The longer before any that it begins with.
const SYMBOLS: &[&str] = &[
    "**", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "%", "^", "<", ">", "&", "|", "!", "~", "(", ")", ",",
];
/// How much of the expression an error shows on each side.
const SHOWN: usize = 40;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// Empty at the end.
    pub text: &'a str,
    /// In bytes.
    pub at: usize,
}

pub fn split(expression: &str) -> Result<Vec<Token<'_>>> {
    if expression.len() > MAX_LENGTH {
        bail!("limit_exceeded", "An expression may be {MAX_LENGTH} bytes long. Compute it in steps.");
    }
    let (mut tokens, mut rest) = (Vec::new(), expression.trim_start());
    while let Some(first) = rest.chars().next() {
        let (at, length_while) =
            (expression.len() - rest.len(), |test: fn(char) -> bool| rest.find(|c| !test(c)).unwrap_or(rest.len()));
        let length = match first {
            '0'..='9' | '.' => {
                let digits = length_while(|c| c.is_ascii_alphanumeric() || c == '.');
                let exponent = rest[digits..].strip_prefix(['+', '-']).filter(|_| rest[..digits].ends_with(['e', 'E']));
                digits + exponent.map_or(0, |after| 1 + after.bytes().take_while(u8::is_ascii_digit).count())
            }
            _ if first.is_alphabetic() || first == '_' => length_while(|c| c.is_alphanumeric() || c == '_'),
            _ => SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)).map(|symbol| symbol.len()).ok_or_else(
                || {
                    let remedy = if first == '=' { "To compare, write ==" } else { "Remove it" };
                    fault(expression, at, &format!("{first:?} has no meaning. {remedy}"))
                },
            )?,
        };
        tokens.push(Token { text: &rest[..length], at });
        rest = rest[length..].trim_start();
    }
    tokens.push(Token { text: "", at: expression.len() });
    Ok(tokens)
}

/// Columns count characters from 1.
pub fn fault(expression: &str, at: usize, cause_and_remedy: &str) -> Error {
    let before = expression[..at].chars().count();
    let skipped = before.saturating_sub(SHOWN);
    let shown: String =
        expression.chars().skip(skipped).take(2 * SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
    let indent = " ".repeat(before - skipped);
    err_argument!("The expression fails at column {}: {cause_and_remedy}.\n{shown}\n{indent}^", before + 1)
}
