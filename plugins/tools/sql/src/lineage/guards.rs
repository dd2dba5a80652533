//! Having a query itself notice when a join repeats the rows that it adds up, which only the rows can show.

use sqlparser::ast::Function;
use sqlparser::dialect::SQLiteDialect;
use sqlparser::tokenizer::{Location, Token, Tokenizer};

/// Opens a guarded sum. Nobody else writes it, so it can be taken out of a column's name again.
const OPENING: &str = "(0+0+";

/// For each sum: where it begins, and the text that follows it.
#[derive(Default)]
pub struct Guards(Vec<(Location, String)>);

impl Guards {
    pub(super) fn add(&mut self, sum: &Function, table: &str, field: &str) {
        let quoted = |text: &str, mark: &str| format!("{mark}{}{mark}", text.replace(mark, &mark.repeat(2)));
        let (label, table, field) =
            (quoted(&format!("{table}.{field}"), "'"), quoted(table, "\""), quoted(field, "\""));
        let start = sum.name.0.first().and_then(|part| part.as_ident()).map(|name| name.span.start);
        let start = start.filter(|start| self.0.iter().all(|(earlier, _)| earlier != start));
        self.0.extend(start.map(|start| (start, format!("+each_once({table}._rowid_,{table}.{field},{label}))"))));
    }

    pub fn applied_to(&self, sql: &str) -> String {
        let tokens = Tokenizer::new(&SQLiteDialect {}, sql).tokenize_with_location().unwrap_or_default();
        let mut insertions = Vec::new();
        for (start, ending) in &self.0 {
            let mut depth = 0;
            let mut rest = tokens.iter().skip_while(|token| token.span.start != *start);
            let closing = rest.find(|token| {
                depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
                token.token == Token::RParen && depth == 0
            });
            insertions.extend(closing.into_iter().flat_map(|closing| [(*start, OPENING), (closing.span.end, ending)]));
        }
        let (mut guarded, mut at) = (String::new(), Location::new(1, 1));
        for letter in sql.chars().map(Some).chain([None]) {
            guarded.extend(insertions.iter().filter(|(place, _)| *place == at).map(|(_, text)| *text));
            guarded.extend(letter);
            at = if letter == Some('\n') {
                Location::new(at.line + 1, 1)
            } else {
                Location::new(at.line, at.column + 1)
            };
        }
        guarded
    }

    /// A column without a name is called by its expression.
    pub fn as_written(&self, name: &str) -> String {
        self.0.iter().fold(name.replace(OPENING, ""), |name, (_, ending)| name.replace(ending, ""))
    }
}
