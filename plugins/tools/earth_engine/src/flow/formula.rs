//! The formulas of `Image.expression`, as far as they add, multiply and divide.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;
use regex_lite::Regex;

use super::arithmetic::{Operator, operate};
use super::band::{Band, Bands};
use super::faults::Ledger;

const METHOD: &str = "expression";
const MAX_DEPTH: usize = 100;
/// The loosest first.
const LEVELS: &[&[&str]] = &[
    &["?", ":"],
    &["||", "&&", "|", "&", "^"],
    &["==", "!=", "<", "<=", ">", ">=", "<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
    &["**"],
];

struct Formula<'a> {
    /// The next last.
    tokens: Vec<&'a str>,
    own: &'a Bands,
    variables: &'a BTreeMap<String, Bands>,
    ledger: &'a mut Ledger,
}

/// None for one that is not understood. `own` is the image that `b()` reads.
pub fn evaluate(ledger: &mut Ledger, formula: &str, own: &Bands, variables: &BTreeMap<String, Bands>) -> Option<Bands> {
    let token =
        Regex::new(r#"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|'[^']*'|"[^"]*"|\*\*|[<>=!]=|<<|>>|&&|\|\||\S"#).ok()?;
    let mut tokens = Vec::from_iter(token.find_iter(formula).map(|found| found.as_str()));
    let name = (tokens.get(1) == Some(&"=")).then(|| json!([tokens.drain(..2).next()]));
    tokens.reverse();
    let mut formula = Formula { tokens, own, variables, ledger };
    let bands = formula.level(0, 0).filter(|_| formula.tokens.is_empty())?;
    // Which operand names the result is the service's to say.
    Some(bands.renamed(name.as_ref()))
}

impl<'a> Formula<'a> {
    fn take(&mut self, wanted: &[&str]) -> Option<&'a str> {
        self.tokens.pop_if(|token| wanted.contains(token))
    }

    fn level(&mut self, level: usize, depth: usize) -> Option<Bands> {
        let Some(operators) = LEVELS.get(level) else { return self.operand(depth) };
        let mut left = self.level(level + 1, depth)?;
        while let Some(operator) = self.take(operators) {
            let right = self.level(level + 1, depth)?;
            left = operate(self.ledger, METHOD, Operator::named(operator), &left, &right);
        }
        Some(left)
    }

    fn operand(&mut self, depth: usize) -> Option<Bands> {
        let (token, depth) = (self.tokens.pop().filter(|_| depth < MAX_DEPTH)?, depth + 1);
        let mut bands = match token {
            "+" => self.operand(depth)?,
            "-" | "!" => {
                let (operand, operator) =
                    (self.operand(depth)?, if token == "-" { Operator::Multiply } else { Operator::Other });
                operate(self.ledger, METHOD, operator, &operand, &Bands::one(Band::of_constant(-1.0)))
            }
            "(" => self.level(0, depth).filter(|_| self.take(&[")"]).is_some())?,
            "b" if self.take(&["("]).is_some() => match self.take(&[")"]) {
                Some(_) => self.own.clone(),
                None => self.own.pick(&self.selector(")")?),
            },
            _ if self.take(&["("]).is_some() => self.function(token, depth)?,
            _ => self
                .variables
                .get(token)
                .cloned()
                .or_else(|| Some(Bands::one(Band::of_constant(token.parse().ok()?))))?,
        };
        while let Some(mark) = self.take(&[".", "["]) {
            bands = bands.pick(&if mark == "." { json!(self.tokens.pop()?) } else { self.selector("]")? });
        }
        Some(bands)
    }

    fn selector(&mut self, closing: &str) -> Option<Value> {
        let token = self.tokens.pop()?;
        self.take(&[closing])
            .map(|_| token.parse::<u32>().map_or_else(|_| json!(token.trim_matches(['\'', '"'])), Value::from))
    }

    fn function(&mut self, name: &str, depth: usize) -> Option<Bands> {
        let mut bands = self.level(0, depth)?;
        while self.take(&[","]).is_some() {
            let next = self.level(0, depth)?;
            bands = operate(self.ledger, METHOD, Operator::named(name), &bands, &next);
        }
        self.take(&[")"])
            .map(|_| if ["float", "double", "min", "max"].contains(&name) { bands } else { bands.each(Band::derived) })
    }
}
