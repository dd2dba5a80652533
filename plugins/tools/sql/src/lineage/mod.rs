//! Following each column of a query back to its fields, so that SQL meets the same rules as the other tools.

mod expressions;
mod guards;

pub use guards::Guards;

use std::rc::Rc;

use geowarrant_kit::prelude::*;
use geowarrant_kit::typing::{Checker, Term};
use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, JoinConstraint, JoinOperator, ObjectName, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, TableAlias, TableFactor, TableWithJoins,
};
use sqlparser::dialect::SQLiteDialect;
use sqlparser::parser::Parser;

/// One of the call's inputs, under its table's name.
pub struct Input<'a> {
    pub name: &'a str,
    pub layer: &'a Layer,
}

#[derive(Default)]
pub struct Traced {
    pub faults: Vec<Fault>,
    pub guards: Guards,
    /// Of the answer's columns, by name, where their names alone would not tell it.
    pub quantities: Vec<(String, Quantity)>,
}

#[derive(Clone)]
struct Column {
    /// Both in lower case.
    table: String,
    name: String,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Field(Source),
    Computed(Rc<Term>),
}

#[derive(Clone)]
struct Source {
    input: usize,
    field: String,
    /// Its table stands in this very FROM, and so has row numbers.
    is_direct: bool,
    /// What a SELECT on the way has done to its rows.
    fate: Option<Fate>,
}

#[derive(Clone, PartialEq)]
enum Fate {
    /// Grouped, or made distinct.
    Merged,
    /// With the table's alias.
    Copied(Copied, String),
}

/// One SELECT.
#[derive(Default)]
struct Scope {
    columns: Vec<Column>,
    is_joined: bool,
    /// The fields that are the same throughout each group, by input.
    fixed: Vec<(usize, String)>,
    /// Those that a condition looks at.
    filtered: Vec<(usize, String)>,
    /// The inputs that a join pairs by ST_Intersects.
    meeting: Vec<[usize; 2]>,
    /// Its rows are pieces that ST_Intersection or ST_Difference cuts.
    cuts: bool,
    is_in_condition: bool,
    /// Its groups may be of one row that a LEFT JOIN found no match for.
    keeps_unmatched: bool,
    /// It has one table, no condition and no groups.
    takes_all: bool,
}

struct Tracer<'a> {
    inputs: &'a [Input<'a>],
    fields: Vec<Fields<'a>>,
    checker: Checker,
    guards: Guards,
    /// The tables of WITH, the latest last.
    named: Vec<(String, Vec<Column>)>,
    /// The innermost last.
    scopes: Vec<Scope>,
    depth: usize,
    /// Of the query's CRS.
    is_in_degrees: bool,
}

/// None for a statement that SQLite reads and the parser does not.
pub fn trace(sql: &str, inputs: &[Input], is_in_degrees: bool, wants_quantities: bool) -> Result<Option<Traced>> {
    let parsed = Parser::new(&SQLiteDialect {}).try_with_sql(sql).and_then(|mut parser| parser.parse_query());
    let Ok(query) = parsed else { return Ok(None) };
    let fields = inputs.iter().map(|input| Fields::of(input.layer)).collect::<Result<_>>()?;
    let (checker, guards, named, scopes) = Default::default();
    let mut tracer = Tracer { inputs, fields, checker, guards, named, scopes, depth: 0, is_in_degrees };
    let mut quantities = Vec::new();
    for Column { name, origin, .. } in tracer.query(&query)? {
        let is_as_it_was = |source: &Source| {
            let has_record = tracer.fields[source.input].has_record(&source.field);
            !wants_quantities
                || !has_record
                    && source.field.eq_ignore_ascii_case(&name)
                    && !matches!(source.fate, Some(Fate::Copied(..)))
        };
        if !matches!(&origin, Origin::Field(source) if is_as_it_was(source)) {
            let term = tracer.term_of(&origin, false)?;
            quantities.push((name, tracer.checker.finish(term)));
        }
    }
    quantities.retain(|(_, quantity)| !quantity.is_tentative || quantity.copies.is_some());
    Ok(Some(Traced { faults: tracer.checker.faults, guards: tracer.guards, quantities }))
}

fn last_part(name: &ObjectName) -> String {
    name.0.last().and_then(|part| part.as_ident()).map(|ident| ident.value.to_lowercase()).unwrap_or_default()
}

fn aliased(mut columns: Vec<Column>, name: &str, alias: Option<&TableAlias>) -> Vec<Column> {
    let table = alias.map_or(name.to_owned(), |alias| alias.name.value.to_lowercase());
    columns.iter_mut().for_each(|column| column.table.clone_from(&table));
    for (column, renamed) in columns.iter_mut().zip(alias.iter().flat_map(|alias| &alias.columns)) {
        column.name = renamed.name.value.to_lowercase();
    }
    columns
}

impl Tracer<'_> {
    fn scope(&mut self) -> &mut Scope {
        if self.scopes.is_empty() {
            self.scopes.push(Scope::default());
        }
        let last = self.scopes.len() - 1;
        &mut self.scopes[last]
    }

    fn query(&mut self, query: &Query) -> Result<Vec<Column>> {
        let earlier = self.named.len();
        for table in query.with.iter().flat_map(|with| &with.cte_tables) {
            let columns = aliased(self.query(&table.query)?, "", Some(&table.alias));
            self.named.push((table.alias.name.value.to_lowercase(), columns));
        }
        let columns = self.body(&query.body)?;
        self.named.truncate(earlier);
        Ok(columns)
    }

    fn body(&mut self, body: &SetExpr) -> Result<Vec<Column>> {
        Ok(match body {
            SetExpr::Select(select) => self.select(select)?,
            SetExpr::Query(query) => self.query(query)?,
            SetExpr::SetOperation { left, right, .. } => {
                let (mut columns, others) = (self.body(left)?, self.body(right)?);
                for (column, other) in columns.iter_mut().zip(others) {
                    let [one, other] = [self.term_of(&column.origin, false)?, self.term_of(&other.origin, false)?];
                    // Rows of a summary may hold unlike figures, so only convertible units are a fault.
                    let are_alike =
                        one.quantity.parsed_unit().zip(other.quantity.parsed_unit()).is_none_or(|(a, b)| a.is_like(&b));
                    column.origin = Origin::Computed(
                        if are_alike { self.checker.choose(one, other).0 } else { Term::unknown() }.into(),
                    );
                }
                columns
            }
            _ => Vec::new(),
        })
    }

    fn select(&mut self, select: &Select) -> Result<Vec<Column>> {
        let (mut scope, mut conditions) = (Scope::default(), Vec::new());
        for tables in &select.from {
            self.add_tables(tables, &mut scope, &mut conditions)?;
        }
        self.scopes.push(Scope { is_in_condition: true, ..scope });
        for condition in conditions.into_iter().chain(&select.selection) {
            self.condition(condition)?;
        }
        self.scope().is_in_condition = false;
        let groups = if let GroupByExpr::Expressions(groups, _) = &select.group_by { &groups[..] } else { &[] };
        let (scope, is_unfiltered) = (self.scope(), select.selection.is_none() && select.having.is_none());
        scope.keeps_unmatched &= is_unfiltered && !groups.is_empty();
        scope.takes_all = is_unfiltered && groups.is_empty() && !scope.is_joined;
        // A group by a column of the joined table tells the unmatched rows apart.
        let first = scope.columns.first().map(|column| column.table.clone());
        let keys = groups.iter().map(|group| self.column(group_key(group, &select.projection)));
        let are_own = Vec::from_iter(keys).into_iter().all(|key| key.map(|key| key.table) == first);
        self.scope().keeps_unmatched &= are_own;
        groups.iter().for_each(|group| self.fix(group_key(group, &select.projection)));

        let mut columns = Vec::new();
        for item in &select.projection {
            columns.extend(self.project(item)?);
        }
        select.having.iter().try_for_each(|having| self.expression(having).map(drop))?;
        let scope = self.scopes.pop().unwrap_or_default();
        let merges = !groups.is_empty() || matches!(select.distinct, Some(Distinct::Distinct));
        let fates = Vec::from_iter(columns.iter().map(|column| self.fate_of(column, &columns, &scope, merges)));
        for (column, fate) in columns.iter_mut().zip(fates) {
            if let Origin::Field(source) = &mut column.origin {
                (source.fate, source.is_direct) = (fate.or(source.fate.take()), false);
            }
        }
        Ok(columns)
    }

    fn fate_of(&self, column: &Column, all: &[Column], scope: &Scope, merges: bool) -> Option<Fate> {
        let Origin::Field(source) = &column.origin else { return None };
        let layer = self.inputs[source.input].layer;
        // Repeats are told later by the fields that were copied together, which a lone number would not show.
        let tells_rows_apart = |other: &Column| {
            let is_key = other.name.ends_with("id") || layer.field(&other.name).is_ok_and(|field| !field.is_number());
            other.table == column.table
                && matches!(other.origin, Origin::Field(_))
                && is_key
                && other.name != "geometry"
        };
        let into = match () {
            () if merges => return Some(Fate::Merged),
            () if scope.cuts && layer.flat_type().and_then(GeometryType::dimension) != Some(0) => Copied::Pieces,
            () if scope.is_joined && all.iter().any(tells_rows_apart) => Copied::Rows,
            () => return None,
        };
        Some(Fate::Copied(into, column.table.clone()))
    }

    fn add_tables<'q>(
        &mut self,
        tables: &'q TableWithJoins,
        scope: &mut Scope,
        conditions: &mut Vec<&'q Expr>,
    ) -> Result<()> {
        self.add_table(&tables.relation, scope, conditions)?;
        for join in &tables.joins {
            use JoinOperator::*;
            self.add_table(&join.relation, scope, conditions)?;
            scope.keeps_unmatched |= matches!(
                &join.join_operator,
                Left(JoinConstraint::On(on)) | LeftOuter(JoinConstraint::On(on)) if on.to_string().to_lowercase().contains("st_")
            );
            if let Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on)
            | CrossJoin(on) = &join.join_operator
                && let JoinConstraint::On(condition) = on
            {
                conditions.push(condition);
            }
        }
        Ok(())
    }

    fn add_table<'q>(
        &mut self,
        table: &'q TableFactor,
        scope: &mut Scope,
        conditions: &mut Vec<&'q Expr>,
    ) -> Result<()> {
        let columns = match table {
            TableFactor::Table { name, alias, .. } => {
                let name = last_part(name);
                let named = self.named.iter().rfind(|(own, _)| *own == name).map(|(_, columns)| columns.clone());
                aliased(named.unwrap_or_else(|| self.columns_of(&name)), &name, alias.as_ref())
            }
            TableFactor::Derived { subquery, alias, .. } => aliased(self.query(subquery)?, "", alias.as_ref()),
            TableFactor::NestedJoin { table_with_joins, .. } => {
                return self.add_tables(table_with_joins, scope, conditions);
            }
            _ => Vec::new(),
        };
        scope.is_joined |= !scope.columns.is_empty();
        scope.columns.extend(columns);
        Ok(())
    }

    fn columns_of(&self, table: &str) -> Vec<Column> {
        let Some(input) = self.inputs.iter().position(|input| input.name.to_lowercase() == table) else {
            return Vec::new();
        };
        let layer = self.inputs[input].layer;
        let names = layer.column_names().into_iter().chain(layer.geometry_type().map(|_| "geometry".to_owned()));
        let column = |field: String| Column {
            table: String::new(),
            name: field.to_lowercase(),
            origin: Origin::Field(Source { input, field, is_direct: true, fate: None }),
        };
        names.map(column).collect()
    }

    fn project(&mut self, item: &SelectItem) -> Result<Vec<Column>> {
        let (expression, alias) = match item {
            SelectItem::UnnamedExpr(expression) => (expression, None),
            SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias.value.to_lowercase())),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                let table = last_part(table);
                return Ok(self.scope().columns.iter().filter(|column| column.table == table).cloned().collect());
            }
            _ => return Ok(self.scope().columns.clone()),
        };
        let column = match self.column(expression) {
            Some(column) => Column { name: alias.unwrap_or(column.name), ..column },
            None => {
                // A piece that is only measured leaves the row its whole feature.
                let is_cut = matches!(expression, Expr::Function(function) if ["st_intersection", "st_difference"].contains(&&*last_part(&function.name)));
                self.scope().cuts |= is_cut;
                let mut term = self.expression(expression)?;
                let name = alias.unwrap_or_default();
                if !name.is_empty() {
                    self.checker.name(&mut term, &name);
                }
                Column { table: String::new(), name, origin: Origin::Computed(term.into()) }
            }
        };
        Ok(vec![column])
    }

    /// The column that an expression merely names.
    fn column(&self, expression: &Expr) -> Option<Column> {
        let (table, name) = match expression {
            Expr::Identifier(name) => (None, name),
            Expr::CompoundIdentifier(parts) if let [.., table, name] = &parts[..] => {
                (Some(table.value.to_lowercase()), name)
            }
            Expr::Nested(inner) => return self.column(inner),
            _ => return None,
        };
        let name = name.value.to_lowercase();
        let is_it = |column: &&Column| column.name == name && table.as_ref().is_none_or(|table| *table == column.table);
        self.scopes.iter().rev().flat_map(|scope| &scope.columns).find(is_it).cloned()
    }

    fn source(&self, expression: &Expr) -> Option<Source> {
        if let Origin::Field(source) = self.column(expression)?.origin { Some(source) } else { None }
    }

    fn fix(&mut self, expression: &Expr) {
        let source = self.source(expression);
        self.scope().fixed.extend(source.map(|source| (source.input, source.field)));
    }

    /// With `is_summed`, it also finds out whether rows that were once repeated still are.
    fn term_of(&mut self, origin: &Origin, is_summed: bool) -> Result<Term> {
        let Source { input, field, fate, .. } = match origin {
            Origin::Computed(term) => return Ok(Term::clone(term)),
            Origin::Field(source) => source,
        };
        let scope = self.scope();
        // Which years a condition leaves cannot be told here.
        let years = scope.filtered.iter().filter(|(_, name)| name.to_lowercase().contains("year"));
        let fixed = Vec::from_iter(
            scope.fixed.iter().chain(years).filter(|(own, _)| own == input).map(|(_, name)| name.clone()),
        );
        scope.filtered.extend(scope.is_in_condition.then(|| (*input, field.clone())));
        let (layer, fields) = (self.inputs[*input].layer, &self.fields[*input]);
        if layer.field(field).is_err() {
            return Ok(Term::unknown());
        }
        let mut quantity =
            if is_summed { layer.quantity_within(fields, field, &fixed)? } else { fields.quantity(field)? };
        match fate {
            Some(Fate::Merged) => quantity.copies = None,
            // Whether a join within the query repeats anything shows only in its rows.
            Some(Fate::Copied(into, of)) if quantity.copies.is_none() && !(is_summed && *into == Copied::Rows) => {
                quantity = quantity.copied(*into, of);
            }
            _ => {}
        }
        Ok(Term::of(quantity, fields.span(field)?))
    }
}

/// GROUP BY may name a column of the answer, or give its number.
fn group_key<'q>(group: &'q Expr, projection: &'q [SelectItem]) -> &'q Expr {
    let mut items = (1..).zip(projection);
    let meant = items.find_map(|(number, item): (u32, _)| match (item, group) {
        (SelectItem::ExprWithAlias { expr, alias }, Expr::Identifier(name)) if alias.value == name.value => Some(expr),
        (SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }, Expr::Value(value)) => {
            (expressions::number(&value.value) == Some(number.into())).then_some(expr)
        }
        _ => None,
    });
    meant.unwrap_or(group)
}
