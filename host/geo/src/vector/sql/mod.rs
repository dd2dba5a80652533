//! SQLite's SELECT over layers.
//!
//! The connection has no file and cannot get one: only reading and listed functions are authorised, and the tables are ours.

mod answer;
mod comparisons;
mod condition;
mod dialect;
mod division;
mod functions;
mod hints;
mod numerals;
mod repeats;
mod rows;
mod scan;
mod session;
mod shapes;
mod table;
mod text;
mod virtual_table;

pub use answer::Answer;
pub(super) use text::tokens;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Error, Result, bail_argument, clip, err, err_argument, nearest};
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::{Connection, Statement};
use serde_json::Value;

use super::layer::Layer;
use super::{Batch, Reader};
use crate::columns::Scalar;
use crate::crs::Crs;
use crate::geometry::Geometries;
use scan::Scan;
use session::Session;
use table::{Source, Table};

const MAX_TABLES: usize = 32;
const MAX_SQL_BYTES: usize = 100_000;
const MAX_VALUE_BYTES: i32 = 256 << 20;
/// For the attributes of a table that is held, and again for the rows of an answer.
const MAX_HELD_BYTES: usize = 1 << 30;
const STEPS_BETWEEN_CHECKS: i32 = 1000;
/// A smaller table is held, so that it can be looked up.
const STREAMED_FROM: u64 = 50_000;

pub struct Database {
    crs: Option<Crs>,
    tables: Vec<Arc<Table>>,

    bytes: usize,
    /// It tests a `where`, whose author has seen no query and no table.
    is_condition: bool,
}

impl Database {
    pub fn new(crs: Option<Crs>) -> Self {
        Self { crs, tables: Vec::new(), bytes: 0, is_condition: false }
    }

    pub fn add_table(&mut self, name: &str, like: Arc<Layer>) -> Result<()> {
        self.add(name, like, Source::Batches(Vec::new()))
    }

    /// Nothing else may be reading the layer while a query runs.
    pub fn add_layer(&mut self, name: &str, layer: Arc<Layer>) -> Result<()> {
        self.add(name, layer.clone(), Source::Reader(Reader::new(layer).into()))
    }

    fn add(&mut self, name: &str, like: Arc<Layer>, source: Source) -> Result<()> {
        let is_plain = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let is_taken = self.tables.iter().any(|table| table.name.eq_ignore_ascii_case(name));
        if !is_plain || is_taken || name.len() > 64 || self.tables.len() == MAX_TABLES {
            bail_argument!(
                "{:?} cannot name a table. Give at most {MAX_TABLES} different names, each a letter and then letters, digits or _.",
                clip(name, 70)
            );
        }
        self.tables.push(Arc::new(Table::new(name, like, source)));
        Ok(())
    }

    pub fn add_rows(&mut self, attributes: &Batch, geometries: &Geometries) -> Result<()> {
        let table = self
            .tables
            .last_mut()
            .and_then(Arc::get_mut)
            .ok_or_else(|| Error::invalid_argument("Rows are added after a table, and before any query."))?;
        self.bytes += table.append(attributes, geometries)?;
        require_room(self.bytes, "The inputs' attributes", "Select fewer features or fields first, with vector_query")
    }

    pub fn check(&self, sql: &str, params: &str, control: &Arc<Control>) -> Result<()> {
        self.with_statement(short(sql)?, params, control, |_, _, _| Ok(()))
    }

    pub fn query(&self, sql: &str, params: &str, kept: Range<u64>, control: &Arc<Control>) -> Result<Answer> {
        self.with_statement(short(sql)?, params, control, |statement, session, _| {
            Answer::of(statement, &self.tables, session, kept)
        })
    }

    /// Such coordinates are meant as they stand only where the data lies near the CRS's origin too.
    fn require_no_degrees(&self, session: &Session) -> Result<()> {
        const NEAR: f64 = 10_000.0;
        let Some(crs) = self.crs.as_ref().filter(|_| session.has_met_degrees.load(Ordering::Relaxed)) else {
            return Ok(());
        };
        let is_near = |[west, south, east, north]: crate::Bounds| west.max(south) < NEAR && east.min(north) > -NEAR;
        for table in &self.tables {
            if table.has_feature(is_near, &session.control)? {
                return Ok(());
            }
        }
        let cause = format!(
            "A geometry in the query has coordinates like degrees, far from the data, and the query is in {}",
            crs.name
        );
        let remedy = "Add the EPSG code of its own CRS as its last argument: 4326 for longitude and latitude";
        Err(err!("like_degrees", "{cause}. {remedy}."))
    }

    /// Of the fields with this name in lower case, if they agree.
    fn dtype_of(&self, name: &str) -> Option<&'static str> {
        let mut dtypes = self.tables.iter().filter_map(|table| table.dtype_of(name));
        dtypes.next().filter(|first| dtypes.all(|other| other == *first))
    }

    fn with_statement<T>(
        &self,
        sql: &str,
        params: &str,
        control: &Arc<Control>,
        work: impl FnOnce(&mut Statement, &Session, &[Arc<Scan>]) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let settled = comparisons::settle(sql, |name| self.dtype_of(name))?;
        let checked =
            numerals::checked(&division::keeping_remainders(&settled), |name| self.dtype_of(name) == Some("text"));
        let (sql, has_ilike) = &text::translate(&checked);
        let (session, scans) =
            (Arc::new(Session::new(self.crs.clone(), self.extent_for(sql, control)?, control.clone())?), self.scans()?);
        let explain =
            |cause| control.check().err().or_else(|| session.failure()).unwrap_or_else(|| self.explain(cause));
        let connection = self.connect(&session, &scans, *has_ilike).map_err(explain)?;
        // As it was written first, so that a message speaks of that.
        let plain = connection.prepare(sql).map_err(explain)?;
        if !plain.readonly() || plain.column_count() == 0 {
            return Err(not_a_query());
        }
        let mut statement =
            hints::with_index_hints(sql).and_then(|hinted| connection.prepare(&hinted).ok()).unwrap_or(plain);
        bind(&mut statement, params)?;
        let value = work(&mut statement, &session, &scans).map_err(explain);
        for table in &self.tables {
            if let Source::Reader(reader) = &table.source {
                reader.locked().rewind();
            }
        }
        let value = value?;
        self.require_no_degrees(&session)?;
        session.warn();
        Ok(value)
    }

    /// A geometry that a query makes in degrees must count its longitudes as the inputs do.
    fn extent_for(&self, sql: &str, control: &Control) -> Result<Option<crate::Bounds>> {
        let (sql, is_in_degrees) = (sql.to_lowercase(), self.crs.as_ref().is_some_and(Crs::is_in_degrees));
        let is_needed =
            is_in_degrees && ["st_point", "st_makepoint", "st_geomfromtext"].iter().any(|name| sql.contains(name));
        let extents = self.tables.iter().filter(|_| is_needed).filter_map(|table| table.extent(control).transpose());
        Ok(extents.collect::<Result<Vec<_>>>()?.into_iter().reduce(crate::geometry::union))
    }

    fn scans(&self) -> Result<Vec<Arc<Scan>>> {
        let counts = self.tables.iter().map(|table| table.row_count()).collect::<Result<Vec<_>>>()?;
        let can_stream =
            |index: &usize| counts[*index] >= STREAMED_FROM && matches!(self.tables[*index].source, Source::Reader(_));
        let largest = (0..counts.len()).max_by_key(|index| counts[*index]).filter(can_stream);
        let scan = |(index, table): (usize, &Arc<Table>)| {
            Arc::new(Scan::new(table.clone(), counts[index], largest == Some(index)))
        };
        Ok(self.tables.iter().enumerate().map(scan).collect())
    }

    fn connect(&self, session: &Arc<Session>, scans: &[Arc<Scan>], has_ilike: bool) -> rusqlite::Result<Connection> {
        let connection = Connection::open_in_memory()?;
        // GDAL adds functions of its own to every connection in the process, and some of those open files.
        let mut allowed: HashSet<String> = connection
            .prepare("SELECT name FROM pragma_function_list WHERE builtin AND name != 'load_extension'")?
            .query_map([], |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?;
        allowed.extend(functions::register(&connection, session)?);
        allowed.extend([text::ILIKE, repeats::register(&connection, session)?].map(String::from));
        allowed.insert(numerals::register(&connection, session)?.to_owned());
        dialect::register(&connection, has_ilike)?;
        scans.iter().try_for_each(|scan| virtual_table::register(&connection, scan, session))?;
        let mut readable: HashSet<String> = self.tables.iter().map(|table| table.name.to_lowercase()).collect();
        readable.extend(["json_each", "json_tree"].map(String::from));
        // Meeting a table for the first time asks for more than reading does.
        readable.iter().for_each(|name| drop(connection.prepare(&format!("SELECT * FROM \"{name}\""))));

        scans.iter().for_each(|scan| scan.used.store(0, Ordering::Relaxed));

        connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        // For sorting.
        connection.set_limit(Limit::SQLITE_LIMIT_WORKER_THREADS, 2)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
        // Otherwise a misspelt "column" would be taken for a text.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        let control = session.control.clone();
        connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || control.check().is_err()))?;
        connection.authorizer(Some(move |context: AuthContext| {
            let is_allowed = match context.action {
                AuthAction::Select | AuthAction::Recursive => true,
                // A query's own WITH tables come without a database.
                AuthAction::Read { table_name, .. } => {
                    context.database_name.is_none() || readable.contains(&table_name.to_lowercase())
                }
                AuthAction::Function { function_name } => allowed.contains(&function_name.to_lowercase()),
                _ => false,
            };
            if is_allowed { Authorization::Allow } else { Authorization::Deny }
        }))?;
        Ok(connection)
    }

    fn explain(&self, cause: rusqlite::Error) -> Error {
        let said = match cause {
            rusqlite::Error::MultipleStatement => return not_a_query(),
            other if other.sqlite_error_code() == Some(rusqlite::ErrorCode::TooBig) => {
                return err!(
                    "limit_exceeded",
                    "A value in the query is larger than {} MiB. Select less at once.",
                    MAX_VALUE_BYTES >> 20
                );
            }
            other => other.to_string(),
        };
        if ["not authorized", "prohibited", "may not be", "authorization denied"]
            .iter()
            .any(|words| said.contains(words))
        {
            return not_a_query();
        }
        // SQLite follows a name in double quotes with a hint of its own.
        let complaint = said.split(" - should this be").next().unwrap_or_default();
        let name = complaint.rsplit([':', '.']).next().unwrap_or_default().trim_matches([' ', '"']);
        let remedy = if said.starts_with("no such function") {
            functions::advice(name)
        } else {
            let columns = || self.tables.iter().flat_map(|table| table.column_names());
            let guess = nearest(name, columns()).filter(|_| said.starts_with("no such column"));
            let describe = |table: &Arc<Table>| {
                format!("{}({})", table.name, clip(&table.column_names().collect::<Vec<_>>().join(", "), 600))
            };
            format!(
                "{}Text goes in 'single quotes'. The {} are: {}",
                guess.map(|near| format!("Did you mean {near}? ")).unwrap_or_default(),
                if self.is_condition { "fields" } else { "tables" },
                self.tables.iter().map(describe).collect::<Vec<_>>().join("; ")
            )
        };
        match self.is_condition {
            true => err_argument!("where fails: {}. {remedy}.", clip(&said, 300)),
            false => err!("invalid_sql", "The query fails: {}. {remedy}.", clip(&said, 300)),
        }
    }
}

fn short(sql: &str) -> Result<&str> {
    let message = || format!("sql may have {MAX_SQL_BYTES} bytes. Pass long values as params.");
    if sql.len() > MAX_SQL_BYTES { Err(Error::new("limit_exceeded", message())) } else { Ok(sql) }
}

fn not_a_query() -> Error {
    Error::new(
        "invalid_sql",
        "Only one SELECT over the inputs can run: nothing is written, attached, loaded or set. To keep its rows, pass output.",
    )
}

fn require_room(bytes: usize, what: &str, remedy: &str) -> Result<()> {
    if bytes > MAX_HELD_BYTES { Err(too_much(what, remedy)) } else { Ok(()) }
}

fn too_much(what: &str, remedy: &str) -> Error {
    err!("limit_exceeded", "{what} take more than {} MiB of memory. {remedy}.", MAX_HELD_BYTES >> 20)
}

/// A parameter without a value would be null, and match nothing without a word.
fn bind(statement: &mut Statement, params: &str) -> Result<()> {
    let (given, count): (Value, _) = (serde_json::from_str(params).unwrap_or_default(), statement.parameter_count());
    let misfit = |cause: String| {
        err_argument!("{cause}. Give a list with a value for each ?, or an object with one for each :name.")
    };
    let given_count = given.as_array().map(Vec::len).or(given.as_object().map(|named| named.len())).unwrap_or(0);
    for place in 1..=count {
        let name = statement.parameter_name(place).map(|name| name.to_string());
        let named = name.as_deref().and_then(|name| given.get(&name[1..]).or(given.get(name)));
        let value = named.or(given.get(place - 1));
        let value = value.ok_or_else(|| {
            misfit(format!("params has no value for {}", name.unwrap_or(format!("parameter {place}"))))
        })?;
        statement.raw_bind_parameter(place, Scalar::of_json(value)).map_err(Error::internal)?;
    }
    if given_count > count {
        Err(misfit(format!("params has {given_count} value(s), and the query uses {count}")))
    } else {
        Ok(())
    }
}
