//! Code as the interpreter needs it. Its exceptions hold only a message, and `map` is a built-in as well as a tool.
//! Rewriting adds no line, so line numbers hold.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{ExceptHandler, Expr, Stmt};
use ruff_text_size::Ranged;

/// `e.code` becomes `_failure(e).code`.
pub const FAILURE: &str = "_failure";
pub const FAILURE_FIELDS: [&str; 4] = ["code", "message", "decisions", "details"];
/// What `map` becomes when it is given only keywords.
pub const MAP_TOOL: &str = "_tool_map";

pub struct Source<'a> {
    code: &'a str,
    pub rewritten: String,
    /// Those that it may bind in the session.
    pub names: Vec<String>,
    /// Where each outermost statement ends.
    ends: Vec<usize>,
}

impl<'a> Source<'a> {
    /// Code that does not parse is left for the interpreter to explain.
    pub fn new(code: &'a str) -> Self {
        let (mut survey, mut ends) = (Survey::default(), Vec::new());
        if let Ok(parsed) = ruff_python_parser::parse_module(code) {
            survey.visit_body(parsed.suite());
            ends.extend(parsed.suite().iter().map(|statement| statement.end().to_usize()));
        }
        let mut rewritten = code.to_owned();
        survey.insertions.sort();
        survey.insertions.iter().rev().for_each(|(place, text)| rewritten.insert_str(*place, text));
        Self { code, rewritten, names: survey.names, ends }
    }

    /// The length of the statements that end before this line.
    pub fn completed_before(&self, line: usize) -> usize {
        let start: usize = self.code.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        self.ends.iter().copied().rfind(|end| *end <= start).unwrap_or(0)
    }
}

#[derive(Default)]
struct Survey {
    insertions: Vec<(usize, String)>,
    names: Vec<String>,
    /// What `except ... as` has bound so far.
    exceptions: Vec<String>,
    /// Of functions and classes.
    depth: usize,
}

impl Survey {
    fn bind(&mut self, name: &str) {
        if !name.starts_with('_') && !self.names.iter().any(|known| known == name) {
            self.names.push(name.to_owned());
        }
    }

    fn enter(&mut self, name: &str, definition: &Stmt) {
        if self.depth == 0 {
            self.bind(name);
        }
        self.depth += 1;
        visitor::walk_stmt(self, definition);
        self.depth -= 1;
    }
}

impl Visitor<'_> for Survey {
    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.enter(&function.name, statement),
            Stmt::ClassDef(class) => self.enter(&class.name, statement),
            Stmt::Global(global) => global.names.iter().for_each(|name| self.bind(name)),
            other => visitor::walk_stmt(self, other),
        }
    }

    fn visit_except_handler(&mut self, handler: &ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        self.exceptions.extend(clause.name.iter().map(ToString::to_string));
        visitor::walk_except_handler(self, handler);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        let is_named = |inner: &Expr, wanted: &str| inner.as_name_expr().is_some_and(|name| name.id == wanted);
        match expression {
            Expr::Name(name) if name.ctx.is_store() && self.depth == 0 => self.bind(&name.id),
            Expr::Call(call) if is_named(&call.func, "map") && call.arguments.args.is_empty() => {
                self.insertions.push((call.func.start().to_usize(), MAP_TOOL.trim_end_matches("map").to_owned()));
            }
            Expr::Attribute(read)
                if read.ctx.is_load()
                    && FAILURE_FIELDS.contains(&read.attr.as_str())
                    && self.exceptions.iter().any(|name| is_named(&read.value, name)) =>
            {
                self.insertions.push((read.value.start().to_usize(), format!("{FAILURE}(")));
                self.insertions.push((read.value.end().to_usize(), ")".to_owned()));
            }
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}
