//! Compiling an expression to steps on a stack, by precedence climbing.

use geowarrant_kit::prelude::*;

use crate::operation::{Binary, Unary};
use crate::program::{Program, Step};
use crate::tokens::{self, Token};

const MAX_NESTING: usize = 64;
const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const NEGATION: u8 = 7;
/// With how tightly each binds.
const OPERATORS: &[(&[&str], Binary, u8)] = &[
    (&["or", "||", "|"], Binary::Or, 1),
    (&["and", "&&", "&"], Binary::And, 2),
    (&["<"], Binary::Less, COMPARISON),
    (&["<="], Binary::AtMost, COMPARISON),
    (&[">"], Binary::More, COMPARISON),
    (&[">="], Binary::AtLeast, COMPARISON),
    (&["=="], Binary::Equal, COMPARISON),
    (&["!="], Binary::Unequal, COMPARISON),
    (&["+"], Binary::Add, 5),
    (&["-"], Binary::Subtract, 5),
    (&["*"], Binary::Multiply, 6),
    (&["/"], Binary::Divide, 6),
    (&["%"], Binary::Remainder, 6),
    (&["^", "**"], Binary::Power, 8),
];

pub struct Variable {
    pub name: String,
    /// Its values are float32.
    pub is_single: bool,
}

pub struct Compiled {
    pub program: Program,
    /// Which variables the program's inputs are.
    pub used: Vec<usize>,
    /// It gives 0 or 1.
    pub is_test: bool,
    /// It makes nodata on purpose.
    pub names_nodata: bool,
}

/// What is known of a value before any cell is.
#[derive(Clone, Copy, PartialEq)]
enum Term {
    Test,
    /// With the step that holds it.
    Literal(usize),
    /// The values of inputs, picked or with their sign changed.
    Cells {
        is_single: bool,
    },
    Other,
}

impl Term {
    fn with_another_sign(self) -> Self {
        if let Self::Cells { .. } = self { self } else { Self::Other }
    }
}

struct Parser<'a> {
    expression: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
    variables: &'a [Variable],
    steps: Vec<Step>,
    used: Vec<usize>,
}

pub fn compile(expression: &str, variables: &[Variable]) -> Result<Compiled> {
    let mut parser = Parser {
        expression,
        tokens: tokens::split(expression)?,
        next: 0,
        depth: 0,
        variables,
        steps: Vec::new(),
        used: Vec::new(),
    };
    let term = parser.operation(0)?;
    parser.expect("", "an operator or the end")?;
    let names_nodata = parser.steps.iter().any(|step| matches!(step, Step::Constant(value) if value.is_nan()));

    Ok(Compiled { program: Program(parser.steps), used: parser.used, is_test: term == Term::Test, names_nodata })
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next.min(self.tokens.len() - 1)]
    }

    fn take(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.next += usize::from(is_next);
        is_next
    }

    fn fault(&self, token: Token, cause_and_remedy: &str) -> Error {
        tokens::fault(self.expression, token.at, cause_and_remedy)
    }

    fn expect(&mut self, text: &str, what: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.unexpected(self.peek(), what)) }
    }

    fn unexpected(&self, token: Token, what: &str) -> Error {
        let found = if token.text.is_empty() {
            "it ends".to_owned()
        } else {
            format!("{:?} stands", report::clip(token.text, 40))
        };
        self.fault(token, &format!("{found} where {what} belongs"))
    }

    /// Operands joined by operators that bind at least this tightly.
    fn operation(&mut self, least: u8) -> Result<Term> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let cause = format!("it nests more than {MAX_NESTING} deep. Compute it in steps");
            return Err(Error { code: "limit_exceeded".to_owned(), ..self.fault(self.peek(), &cause) });
        }
        let (mut left, mut has_compared) = (self.operand()?, false);
        loop {
            let token = self.peek();
            let known =
                OPERATORS.iter().find(|(names, ..)| names.iter().any(|name| name.eq_ignore_ascii_case(token.text)));
            let Some((_, operator, binding)) = known.copied().filter(|(.., binding)| *binding >= least) else { break };
            if binding == COMPARISON && has_compared {
                return Err(self.fault(token, "comparisons do not chain. Write a < b and b < c"));
            }
            self.next += 1;
            let right = self.operation(if operator == Binary::Power { NEGATION } else { binding + 1 })?;
            if ["&", "|"].contains(&token.text) && [left, right] != [Term::Test; 2] {
                return Err(self.fault(
                    token,
                    "& and | join two tests. For bits write bit(x, n) or bitand(x, mask); for a mask, x != 0",
                ));
            }
            if token.text == "^" && [left, right] == [Term::Test; 2] {
                return Err(
                    self.fault(token, "^ is a power. For one test or the other but not both, join them with !=")
                );
            }
            has_compared = binding == COMPARISON;
            if has_compared {
                self.match_precision(&[left, right]);
            }
            self.steps.push(Step::Binary(operator));
            left = if binding <= COMPARISON { Term::Test } else { Term::Other };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Term> {
        let token = self.peek();
        self.next += 1;
        match token.text.to_lowercase().as_str() {
            "(" => self.operation(0).and_then(|term| self.expect(")", "a closing bracket").map(|()| term)),
            "+" => self.operation(NEGATION),
            "-" => {
                let term = self.operation(NEGATION)?;
                if let (Term::Literal(_), Some(Step::Constant(value))) = (term, self.steps.last_mut()) {
                    *value = -*value;
                    return Ok(term);
                }
                Ok(self.emit(Step::Unary(Unary::Negate), term.with_another_sign()))
            }
            "not" => self.operation(NOT).map(|_| self.emit(Step::Unary(Unary::Not), Term::Test)),
            "!" | "~" => match self.operation(NEGATION)? {
                Term::Test => Ok(self.emit(Step::Unary(Unary::Not), Term::Test)),
                _ => Err(self.fault(token, "! and ~ turn a test round. Put the test in brackets, or write x == 0")),
            },
            text if text.starts_with(|c: char| c.is_ascii_digit() || c == '.') => match text.parse::<f64>() {
                Ok(value) if value.is_finite() => Ok(self.constant(value)),
                _ => Err(self.fault(token, "this is no number. Write it as 0.5 or 1e-4, and a product with *")),
            },
            text if !text.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
                Err(self.unexpected(token, "a number, a name or a bracket"))
            }
            text if self.take("(") => self.call(token, text),
            text => self.name(token, text),
        }
    }

    fn emit(&mut self, step: Step, term: Term) -> Term {
        self.steps.push(step);
        term
    }

    /// Rounds the numbers that meet float32 cells, so that a cell which reads as 0.3 equals 0.3. Says whether it did.
    fn match_precision(&mut self, terms: &[Term]) -> bool {
        let is_single = |term: &Term| matches!(term, Term::Cells { is_single: true });
        // A whole number that float32 would change is meant as it is.
        let is_roundable = |term: &Term| {
            self.value(*term).is_some_and(|value| value.fract() != 0.0 || f64::from(value as f32) == value)
        };
        let applies = terms.iter().any(is_single) && terms.iter().all(|term| is_single(term) || is_roundable(term));
        for term in terms.iter().filter(|_| applies) {
            if let Term::Literal(at) = term
                && let Step::Constant(value) = &mut self.steps[*at]
            {
                *value = f64::from(*value as f32);
            }
        }
        applies
    }

    fn value(&self, term: Term) -> Option<f64> {
        let Term::Literal(at) = term else { return None };
        if let Step::Constant(value) = self.steps[at] { Some(value) } else { None }
    }

    /// What is known of a value that is one of these.
    fn one_of(&mut self, terms: &[Term]) -> Term {
        Term::Cells { is_single: self.match_precision(terms) }
    }

    fn constant(&mut self, value: f64) -> Term {
        self.emit(Step::Constant(value), Term::Literal(self.steps.len()))
    }

    fn name(&mut self, token: Token, lower: &str) -> Result<Term> {
        match (self.variables.iter().position(|variable| variable.name == token.text), lower) {
            (Some(number), _) => {
                let input = self.used.iter().position(|used| *used == number).unwrap_or(self.used.len());
                self.used.extend((input == self.used.len()).then_some(number));
                Ok(self.emit(Step::Input(input), Term::Cells { is_single: self.variables[number].is_single }))
            }
            (None, "pi") => Ok(self.constant(std::f64::consts::PI)),
            (None, "nodata" | "nan") => Ok(self.constant(f64::NAN)),
            (None, _) => {
                let names: Vec<_> = self.variables.iter().map(|variable| variable.name.as_str()).collect();
                Err(self.fault(
                    token,
                    &format!("there is no such input. Use one of: {}", report::clip(&names.join(", "), 400)),
                ))
            }
        }
    }

    fn call(&mut self, token: Token, name: &str) -> Result<Term> {
        let (unary, binary) = (Unary::named(name), Binary::named(name));
        if unary.is_none() && binary.is_none() && !["where", "if", "clamp", "clip"].contains(&name) {
            return Err(self.fault(
                token,
                &format!("there is no such function. Use one of: where, clamp, {}", crate::operation::names()),
            ));
        }
        let takes_many = matches!(binary, Some(Binary::Min | Binary::Max | Binary::Coalesce));
        let mut terms = vec![self.operation(0)?];
        while self.take(",") {
            terms.push(self.operation(0)?);
            match (name, terms.len()) {
                ("clamp" | "clip", count) => {
                    self.steps.push(Step::Binary(if count == 2 { Binary::Max } else { Binary::Min }))
                }
                _ => self.steps.extend(binary.map(Step::Binary)),
            }
        }
        self.expect(")", "a comma or a closing bracket")?;
        let wanted = if unary.is_some() {
            1
        } else if binary.is_some() {
            2
        } else {
            3
        };
        if terms.len() < wanted || (terms.len() > wanted && !takes_many) {
            return Err(self.fault(token, &format!("{name} takes {wanted} argument(s), not {}", terms.len())));
        }
        Ok(match (unary, name) {
            (Some(Unary::IsNodata), _) => self.emit(Step::Unary(Unary::IsNodata), Term::Test),
            (Some(Unary::Abs), _) => self.emit(Step::Unary(Unary::Abs), terms[0].with_another_sign()),
            (Some(unary), _) => self.emit(Step::Unary(unary), Term::Other),
            (_, "where" | "if") => {
                let term = if terms[1..] == [Term::Test; 2] { Term::Test } else { self.one_of(&terms[1..]) };
                self.emit(Step::Where, term)
            }
            _ if binary == Some(Binary::Bit) => Term::Test,
            _ if takes_many || binary.is_none() => self.one_of(&terms),
            _ => Term::Other,
        })
    }
}
