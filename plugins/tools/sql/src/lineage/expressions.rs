//! What each operator and function of SQL makes of its operands' quantities.

use geowarrant_kit::prelude::*;
use geowarrant_kit::typing::{Function, Term};
use geowarrant_kit::vector::Extent;
use sqlparser::ast::{
    self, BinaryOperator, DuplicateTreatment, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, UnaryOperator,
};

use super::{Origin, Source, Tracer, last_part};

/// A deeper part of an expression is taken for unknown.
const MOST_DEPTH: usize = 100;

pub fn number(value: &ast::Value) -> Option<f64> {
    match value {
        ast::Value::Number(text, _) => text.parse().ok(),
        ast::Value::Null => Some(f64::NAN),
        _ => None,
    }
}

fn arguments(function: &ast::Function) -> Vec<&Expr> {
    let FunctionArguments::List(list) = &function.args else { return Vec::new() };
    list.args
        .iter()
        .filter_map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expression)) => Some(expression),
            _ => None,
        })
        .collect()
}

/// The call that an expression is, brackets, casts and constant factors aside.
fn call_in<'q>(expression: &'q Expr, names: &[&str]) -> Option<&'q ast::Function> {
    match expression {
        Expr::Function(function) => names.contains(&last_part(&function.name).as_str()).then_some(function),
        Expr::Nested(inner) | Expr::Cast { expr: inner, .. } => call_in(inner, names),
        Expr::BinaryOp { left, op: BinaryOperator::Multiply | BinaryOperator::Divide, right }
            if matches!(**right, Expr::Value(_)) =>
        {
            call_in(left, names)
        }
        _ => None,
    }
}

impl Tracer<'_> {
    /// Of a WHERE or an ON.
    pub(super) fn condition(&mut self, condition: &Expr) -> Result<()> {
        let mut parts = vec![condition];
        while let Some(part) = parts.pop() {
            match part {
                Expr::BinaryOp { left, op: BinaryOperator::And, right } => parts.extend([&**left, &**right]),
                Expr::Nested(inner) => parts.push(inner),
                Expr::BinaryOp { left, op: BinaryOperator::Eq, right } if matches!(**right, Expr::Value(_)) => {
                    self.fix(left);
                    self.expression(part)?;
                }
                _ if let Some(function) = call_in(part, &["st_intersects"]) => {
                    let inputs =
                        Vec::from_iter(arguments(function).iter().filter_map(|shape| Some(self.source(shape)?.input)));
                    self.scope().meeting.extend(<[usize; 2]>::try_from(inputs));
                }
                _ => drop(self.expression(part)?),
            }
        }
        Ok(())
    }

    pub(super) fn expression(&mut self, expression: &Expr) -> Result<Term> {
        self.evaluate(expression, false)
    }

    fn evaluate(&mut self, expression: &Expr, is_summed: bool) -> Result<Term> {
        if let Some(column) = self.column(expression) {
            return self.term_of(&column.origin, is_summed);
        } else if self.depth == MOST_DEPTH {
            return Ok(Term::unknown());
        }
        self.depth += 1;
        let term = self.compound(expression, is_summed);
        self.depth -= 1;
        term
    }

    fn compound(&mut self, expression: &Expr, is_summed: bool) -> Result<Term> {
        Ok(match expression {
            Expr::Value(value) => number(&value.value).map_or_else(Term::unknown, Term::constant),
            Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => self.evaluate(inner, is_summed)?,
            Expr::Cast { expr, .. } | Expr::Floor { expr, .. } | Expr::Ceil { expr, .. } => {
                let term = self.evaluate(expr, is_summed)?;
                self.checker.apply(Function::Rounding, term).0
            }
            Expr::UnaryOp { op, expr } => {
                let term = self.evaluate(expr, is_summed)?;
                match op {
                    UnaryOperator::Minus => self.checker.negate(term),
                    UnaryOperator::Plus => term,
                    _ => self.checker.test(term),
                }
            }
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right, is_summed)?,
            Expr::Between { expr, .. } | Expr::In { expr, .. } | Expr::IsNull(expr) | Expr::IsNotNull(expr) => {
                let term = self.expression(expr)?;
                self.checker.test(term)
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                for test in operand.as_deref().into_iter().chain(conditions.iter().map(|case| &case.condition)) {
                    self.expression(test)?;
                }
                let results = conditions.iter().map(|case| &case.result).chain(else_result.as_deref());
                let terms = results.map(|result| self.evaluate(result, is_summed)).collect::<Result<Vec<_>>>()?;
                self.one_of(terms)
            }
            Expr::Subquery(query) => match self.query(query)?.first() {
                Some(column) => self.term_of(&column.origin, false)?,
                None => Term::unknown(),
            },
            Expr::Exists { subquery, .. } => self.query(subquery).map(|_| Term::mask())?,
            Expr::Function(function) => self.function(function, is_summed)?,
            _ => Term::unknown(),
        })
    }

    fn one_of(&mut self, terms: Vec<Term>) -> Term {
        terms.into_iter().reduce(|one, other| self.checker.choose(one, other).0).unwrap_or_else(Term::unknown)
    }

    fn binary(&mut self, left: &Expr, operator: &BinaryOperator, right: &Expr, is_summed: bool) -> Result<Term> {
        use BinaryOperator::*;
        if let (Some(sum), Divide, Some(_)) = (call_in(left, &["sum", "total"]), operator, call_in(right, &["count"]))
            && let [averaged] = arguments(sum)[..]
        {
            let term = self.expression(averaged)?;
            self.checker.reduce(term, Operation::Mean);
            return Ok(Term::unknown());
        }
        let (left, right) = (self.evaluate(left, is_summed)?, self.evaluate(right, is_summed)?);
        Ok(match operator {
            Plus | Minus => self.checker.add(left, right, *operator == Minus).0,
            Multiply => self.checker.multiply(left, right),
            // Whole codes that are divided lose their last digits, and are codes still.
            Divide
                if right.is_constant()
                    && left.quantity.data_kind() == DataKind::Categorical
                    && left.quantity.kind != Kind::Mask =>
            {
                left
            }
            Divide => self.checker.divide(left, right).0,
            Gt | Lt | GtEq | LtEq => self.checker.compare(left, right, true).0,
            Eq | NotEq | And | Or => {
                self.checker.test(left);
                self.checker.test(right)
            }
            _ => Term::unknown(),
        })
    }

    fn function(&mut self, function: &ast::Function, is_summed: bool) -> Result<Term> {
        let (name, arguments) = (last_part(&function.name), arguments(function));
        let operation = match name.as_str() {
            "sum" | "total" => Some(Operation::Total),
            "avg" => Some(Operation::Mean),
            "median" | "percentile" | "percentile_cont" | "percentile_disc" => Some(Operation::Rank),
            _ => None,
        };
        if let (Some(operation), [argument, ..]) = (operation, &arguments[..]) {
            return self.aggregate(function, argument, operation);
        }
        let mut terms =
            arguments.iter().map(|argument| self.evaluate(argument, is_summed)).collect::<Result<Vec<_>>>()?;
        if let Some(Source { input, .. }) = arguments.first().and_then(|shape| self.source(shape)) {
            let layer = self.inputs[input].layer;
            match name.as_str() {
                "st_area" => self.checker.raise(layer.size_fault(Extent::Area)?),
                "st_length" | "st_perimeter" => self.checker.raise(layer.size_fault(Extent::Length)?),
                "st_x" if self.is_in_degrees => return Ok(Term::longitude()),
                _ => {}
            }
        }
        if name == "count" && arguments.is_empty() && function.filter.is_none() && self.scope().keeps_unmatched {
            let message = "After a LEFT JOIN, COUNT(*) gives 1 for a group that has no match.";
            let fault = Fault::new("counts_unmatched", message);
            self.checker.raise([fault.better("COUNT of a column of the joined table", "gives 0 there")]);
        }
        let size = |unit| {
            let mut size = Quantity::derived(Kind::Amount, "it is a size on the ground").in_unit(Some(unit));
            size.subject = name.replace("st_", "the ");
            Term::of(size, None)
        };
        Ok(match (name.as_str(), terms.len()) {
            ("count", _) => Term::of(Quantity::derived(Kind::Amount, "it is a count"), None),
            ("st_area", _) => size("m2"),
            ("st_length" | "st_perimeter" | "st_distance", _) => size("m"),
            ("pi", _) => Term::constant(std::f64::consts::PI),
            ("min" | "max", 1) => terms.remove(0).without_copies(),
            ("min" | "max", _) => self.one_of(terms),
            ("coalesce" | "ifnull", 2) => self.checker.substitute(terms.remove(0), terms.remove(0), None).0,
            ("coalesce", _) => self.one_of(terms),
            ("iif" | "if", 2..) => self.one_of(terms.split_off(1)),
            ("nullif", 1..) => terms.remove(0),
            ("pow" | "power", 2) => self.checker.power(terms.remove(0), terms.remove(0)),
            // SQLite's `log` is to base 10.
            ("log", 1) => self.checker.apply(Function::Log10, terms.remove(0)).0,
            (name, 1..) if Function::named(name) != Function::Other => {
                self.checker.apply(Function::named(name), terms.remove(0)).0
            }
            _ => Term::unknown(),
        })
    }

    fn aggregate(&mut self, function: &ast::Function, argument: &Expr, operation: Operation) -> Result<Term> {
        let treatment =
            if let FunctionArguments::List(list) = &function.args { list.duplicate_treatment } else { None };
        let adds_each_row = operation == Operation::Total && treatment.is_none();
        let mut term = self.evaluate(argument, adds_each_row)?;
        if matches!(treatment, Some(DuplicateTreatment::All | DuplicateTreatment::Distinct)) {
            term = term.without_copies();
        }
        if let Some(column) = self.column(argument).filter(|_| function.filter.is_none())
            && let Origin::Field(Source { input, field, is_direct, .. }) = column.origin
            && self.inputs[input].layer.field(&field).is_ok()
        {
            let scope = self.scope();
            let is_filtered = scope.filtered.contains(&(input, field.clone()));
            let zones = scope
                .meeting
                .iter()
                .find_map(|[one, other]| [(one, other), (other, one)].into_iter().find(|pair| *pair.0 == input))
                .map(|pair| *pair.1);
            let is_guarded = adds_each_row && is_direct && scope.is_joined && function.over.is_none();
            self.checker.raise(self.fields[input].fill_fault(&field)?.filter(|_| !is_filtered && is_direct));
            if is_guarded {
                self.guards.add(function, &column.table, &field);
                let spill = zones
                    .filter(|zones| *zones != input)
                    .map(|zones| self.inputs[input].layer.spill_over(self.inputs[zones].layer, &field));
                self.checker.raise(spill.transpose()?.flatten());
            }
        }
        if adds_each_row && self.sums_overlaps(argument)? {
            let message = "The polygons overlap, so the sum of their areas counts some ground several times.";
            let fault = Fault::new("repeated_amounts", message);
            self.checker.raise([fault.better("ST_Area(ST_Union(geometry))", "counts each place once")]);
        }
        Ok(self.checker.reduce(term, operation))
    }

    /// Whether it is the area of each shape of a whole layer, and those overlap.
    fn sums_overlaps(&mut self, summed: &Expr) -> Result<bool> {
        let shape = call_in(summed, &["st_area"]).and_then(|area| self.source(arguments(area).first()?));
        let takes_all = self.scope().takes_all;
        let whole = shape.filter(|shape| takes_all && shape.is_direct);
        whole.map_or(Ok(false), |shape| self.inputs[shape.input].layer.has_overlaps())
    }
}
