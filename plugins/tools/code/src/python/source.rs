//! Code as the interpreter needs it. Its exceptions hold only a message, `map` is a built-in as well as a tool,
//! and `ee` is no module.
//! Rewriting adds no line, so line numbers hold.

use std::ops::Range;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Alias, ExceptHandler, Expr, Stmt, StmtImport};
use ruff_text_size::{Ranged, TextSize};

/// `e.code` becomes `_failure(e).code`.
pub const FAILURE: &str = "_failure";
pub const FAILURE_FIELDS: [&str; 4] = ["code", "message", "decisions", "details"];
/// What `map` becomes when it is given only keywords.
pub const MAP_TOOL: &str = "_tool_map";

/// What `import ee` binds its name to.
pub const IMPORTED_MODULE: &str = "_ee_module";
/// `x.map(f)` becomes `_ee_traced(x).map(f)`, and likewise for the other methods that take a function.
pub const TRACED: &str = "_ee_traced";
const TRACED_METHODS: [&str; 3] = ["map", "iterate", "aside"];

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
        // Of two at one place, the outer was found first, and must end up first.
        survey.edits.sort_by_key(|(range, _)| range.start);
        survey.edits.iter().rev().for_each(|(range, text)| rewritten.replace_range(range.clone(), text));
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
    edits: Vec<(Range<usize>, String)>,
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

    fn insert(&mut self, place: TextSize, text: &str) {
        self.edits.push((place.to_usize()..place.to_usize(), text.to_owned()));
    }

    fn wrap(&mut self, receiver: &Expr, function: &str) {
        self.insert(receiver.start(), &format!("{function}("));
        self.insert(receiver.end(), ")");
    }

    fn import(&mut self, import: &StmtImport) {
        let statement = |alias: &Alias| match (alias.name.as_str(), &alias.asname) {
            (super::ee::MODULE, name) => format!("{} = {IMPORTED_MODULE}", name.as_ref().unwrap_or(&alias.name)),
            (module, Some(name)) => format!("import {module} as {name}"),
            (module, None) => format!("import {module}"),
        };
        self.edits.push((import.range.into(), Vec::from_iter(import.names.iter().map(statement)).join("; ")));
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
            Stmt::Import(import) if import.names.iter().any(|alias| alias.name.as_str() == super::ee::MODULE) => {
                self.import(import)
            }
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
                self.insert(call.func.start(), MAP_TOOL.trim_end_matches("map"));
            }
            Expr::Call(call)
                if let Expr::Attribute(method) = &*call.func
                    && TRACED_METHODS.contains(&method.attr.as_str()) =>
            {
                self.wrap(&method.value, TRACED);
            }
            // An exception's class cannot come from outside the interpreter.
            Expr::Attribute(read) if read.attr.as_str() == "EEException" && read.value.is_name_expr() => {
                self.edits.push((read.range.into(), "RuntimeError".to_owned()));
            }
            Expr::Attribute(read)
                if read.ctx.is_load()
                    && FAILURE_FIELDS.contains(&read.attr.as_str())
                    && self.exceptions.iter().any(|name| is_named(&read.value, name)) =>
            {
                self.wrap(&read.value, FAILURE);
            }
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}
