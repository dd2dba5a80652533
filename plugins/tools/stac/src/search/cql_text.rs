//! From CQL2 text to CQL2 JSON, for logic and comparisons.

use geowarrant_kit::prelude::*;

const MAX_DEPTH: usize = 64;
const COMPARISONS: &[&str] = &["<=", ">=", "<>", "!=", "==", "=", "<", ">"];

/// Fails with the code `unsupported_filter` at a function, which a server may still know.
pub fn parse(text: &str) -> Result<Value> {
    let mut parser = Parser { rest: text.trim_start(), depth: 0 };
    let expression = parser.either()?;
    if parser.rest.is_empty() { Ok(expression) } else { Err(parser.expected("AND, OR or the end")) }
}

pub fn unsupported(function: &str) -> Error {
    let remedy =
        "Use comparisons, LIKE, BETWEEN, IN and IS NULL, with bbox or intersects for places and datetime for times";
    err!("unsupported_filter", "The filter uses {}, which this catalog does not declare. {remedy}.", clip(function, 40))
}

pub fn operation(op: &str, args: impl IntoIterator<Item = Value>) -> Value {
    json!({"op": op, "args": Value::from_iter(args)})
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn sign(&mut self, sign: &str) -> bool {
        self.rest.starts_with(sign) && !self.take(sign.len()).is_empty()
    }

    fn word_length(&self) -> usize {
        self.rest.find(|c: char| !(c.is_alphanumeric() || "_:.".contains(c))).unwrap_or(self.rest.len())
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.rest[..self.word_length()].eq_ignore_ascii_case(word) && !self.take(word.len()).is_empty()
    }

    fn expected(&self, what: &str) -> Error {
        let place = if self.rest.is_empty() { "its end".to_owned() } else { format!("{:?}", clip(self.rest, 30)) };
        err_argument!(
            "The filter needs {what} at {place}. Write it as eo:cloud_cover < 10 AND platform = 'sentinel-2a'."
        )
    }

    fn require(&mut self, sign: &str) -> Result<()> {
        if self.sign(sign) { Ok(()) } else { Err(self.expected(sign)) }
    }

    fn series(&mut self, op: &str, mut part: impl FnMut(&mut Self) -> Result<Value>) -> Result<Value> {
        let mut parts = vec![part(self)?];
        while self.keyword(op) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.swap_remove(0) } else { operation(op, parts) })
    }

    fn either(&mut self) -> Result<Value> {
        self.series("or", |parser| parser.series("and", Self::factor))
    }

    fn factor(&mut self) -> Result<Value> {
        self.depth += 1;
        let factor = if self.depth > MAX_DEPTH {
            return Err(self.expected("less nesting"));
        } else if self.keyword("not") {
            operation("not", [self.factor()?])
        } else if self.sign("(") {
            self.either().and_then(|inner| self.require(")").map(|()| inner))?
        } else {
            self.predicate()?
        };
        self.depth -= 1;
        Ok(factor)
    }

    fn predicate(&mut self) -> Result<Value> {
        let left = self.scalar()?;
        if let Some(sign) = COMPARISONS.iter().find(|sign| self.sign(sign)) {
            return Ok(operation(&sign.replace("!=", "<>").replace("==", "="), [left, self.scalar()?]));
        }
        let (is_null_test, is_negated) = (self.keyword("is"), self.keyword("not"));
        let test = if is_null_test && self.keyword("null") {
            operation("isNull", [left])
        } else if !is_null_test && self.keyword("like") {
            operation("like", [left, self.scalar()?])
        } else if !is_null_test && self.keyword("between") {
            let low = self.scalar()?;
            let high = if self.keyword("and") { self.scalar()? } else { return Err(self.expected("AND")) };
            operation("between", [left, low, high])
        } else if !is_null_test && self.keyword("in") {
            self.require("(")?;
            let mut options = vec![self.scalar()?];
            while self.sign(",") {
                options.push(self.scalar()?);
            }
            self.require(")").map(|()| operation("in", [left, options.into()]))?
        } else {
            return Err(self.expected("a comparison"));
        };
        Ok(if is_negated { operation("not", [test]) } else { test })
    }

    /// The quote stands for itself when doubled.
    fn quoted(&mut self, quote: char) -> Result<String> {
        let (mut text, mut rest) = (String::new(), self.rest);
        while let Some(after) = rest.strip_prefix(quote) {
            let (part, after) = after.split_once(quote).ok_or_else(|| self.expected("a closing quote"))?;
            text.extend((rest.len() < self.rest.len()).then_some(quote).into_iter().chain(part.chars()));
            rest = after;
        }
        self.rest = rest.trim_start();
        Ok(text)
    }

    fn scalar(&mut self) -> Result<Value> {
        match self.rest.chars().next() {
            Some('\'') => return Ok(self.quoted('\'')?.into()),
            Some('"') => return Ok(json!({"property": self.quoted('"')?})),
            Some('0'..='9' | '-' | '+' | '.') => {
                let digits =
                    self.rest.split(|c: char| !(c.is_ascii_digit() || "+-.eE".contains(c))).next().unwrap_or_default();
                let number =
                    digits.parse::<i64>().map(Value::from).ok().or_else(|| digits.parse::<f64>().ok().map(Value::from));
                let number =
                    number.filter(Value::is_number).ok_or_else(|| self.expected("a number, or quotes round a date"))?;
                self.take(digits.len());
                return Ok(number);
            }
            _ if self.word_length() == 0 => return Err(self.expected("a property or a value")),
            _ => {}
        }
        let word = self.take(self.word_length());
        Ok(match (word.to_lowercase().as_str(), self.sign("(")) {
            (flag @ ("true" | "false"), false) => (flag == "true").into(),
            (_, false) => json!({"property": word}),
            (kind @ ("timestamp" | "date"), true) => {
                self.quoted('\'').and_then(|time| self.require(")").map(|()| json!({kind: time})))?
            }
            (function, true) => return Err(unsupported(function)),
        })
    }
}
