//! Showing a table to SQLite, whose planner then uses its indexes for `=` and for the hints of spatial tests.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rusqlite::types::ValueRef;
use rusqlite::vtab::{Context, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection, VTabCursor};
use rusqlite::{Connection, Error, Result, ffi};

use super::hints;
use super::rows::Rows;
use super::scan::Scan;
use super::session::Session;
use super::table::Content;
use crate::geometry::{Geometry, Predicate};

/// So few rows are tried sooner than looked up by place.
const FEW_ROWS: usize = 4;

pub fn register(connection: &Connection, scan: &Arc<Scan>, session: &Arc<Session>) -> Result<()> {
    // SAFETY: a `Module` is transparently SQLite's own struct, in which rusqlite leaves this one method unset.
    const MODULE: &Module<Shown> = &unsafe {
        let plain = std::mem::transmute::<Module<Shown>, ffi::sqlite3_module>(Module::eponymous_only_module());
        std::mem::transmute::<ffi::sqlite3_module, Module<Shown>>(ffi::sqlite3_module {
            xFindFunction: Some(find_function),
            ..plain
        })
    };
    connection.create_module(scan.table.name.as_str(), MODULE, Some((scan.clone(), session.clone())))
}

type Function = unsafe extern "C" fn(*mut ffi::sqlite3_context, c_int, *mut *mut ffi::sqlite3_value);

unsafe extern "C" fn find_function(
    _: *mut ffi::sqlite3_vtab,
    _: c_int,
    name: *const c_char,
    function: *mut Option<Function>,
    _: *mut *mut c_void,
) -> c_int {
    unsafe extern "C" fn yes(context: *mut ffi::sqlite3_context, _: c_int, _: *mut *mut ffi::sqlite3_value) {
        // SAFETY: SQLite passes a live context.
        unsafe { ffi::sqlite3_result_int(context, 1) }
    }
    // SAFETY: SQLite passes a C string, and a place for the function.
    unsafe {
        let Some(number) = hints::names().position(|hint| hint.as_bytes() == CStr::from_ptr(name).to_bytes()) else {
            return 0;
        };
        *function = Some(yes);
        ffi::SQLITE_INDEX_CONSTRAINT_FUNCTION + number as c_int
    }
}

#[repr(C)]
struct Shown {
    base: ffi::sqlite3_vtab,
    scan: Arc<Scan>,
    session: Arc<Session>,
}

// SAFETY: the struct has C's layout, and starts with SQLite's part.
unsafe impl<'a> VTab<'a> for Shown {
    type Aux = (Arc<Scan>, Arc<Session>);
    type Cursor = Cursor;

    fn connect(
        _: &mut VTabConnection,
        aux: Option<&Self::Aux>,
        _: &[u8],
        _: &[u8],
        _: &[u8],
        _: &[&[u8]],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let (scan, session) = aux.ok_or(Error::InvalidQuery)?.clone();
        Ok((CString::new(scan.table.declaration())?.into(), Self { base: ffi::sqlite3_vtab::default(), scan, session }))
    }

    /// A plan has a letter for each condition that it can use: `=` and a column's number, or the number of a hint.
    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        let (mut plan, all) = (Vec::new(), self.scan.row_count as f64 + 1.0);
        self.scan.used.fetch_or(info.col_used(), Ordering::Relaxed);
        for (constraint, mut usage) in info.constraints_and_usages().filter(|(constraint, _)| constraint.is_usable()) {
            let column = self.scan.table.columns.get(constraint.column() as usize);
            plan.push(match (constraint.operator(), column.map(|column| &column.content)) {
                (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_FUNCTION(code), Some(Content::Geometry)) => {
                    (c_int::from(code) - ffi::SQLITE_INDEX_CONSTRAINT_FUNCTION).to_string()
                }
                // Equal geometries have equal boxes.
                (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ, Some(Content::Geometry)) => "same".to_owned(),
                (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ, Some(_)) => format!("={}", constraint.column()),
                _ => continue,
            });
            usage.set_argv_index(plan.len() as c_int);
        }
        let rows = all.powf(plan.iter().map(|word| if word.starts_with('=') { 0.6 } else { 0.1 }).product());
        info.set_idx_str(&plan.join(" "));
        // To be looked up it would have to be held, so it is better read first.
        info.set_estimated_cost(if self.scan.streams { (all + rows) / 2.0 } else { rows } + 1.0);
        info.set_estimated_rows(rows as i64 + 1);
        Ok(true)
    }

    fn open(&'a mut self) -> Result<Cursor> {
        let (scan, session, (base, rows, stream, chosen, step, proof, sought)) =
            (self.scan.clone(), self.session.clone(), Default::default());
        Ok(Cursor { base, scan, session, rows, stream, chosen, is_chosen: false, step, proof, sought })
    }
}

/// A geometry, and how many metres from it a row may lie.
type Reach = (Geometry, Option<f64>);

#[repr(C)]
struct Cursor {
    base: ffi::sqlite3_vtab_cursor,
    scan: Arc<Scan>,
    session: Arc<Session>,
    /// None after the last.
    rows: Option<Arc<Rows>>,
    /// Some while the table passes by in batches, with what narrows each.
    stream: Option<Option<Reach>>,
    /// The rows to visit, unless that is all.
    chosen: Vec<u32>,
    is_chosen: bool,
    step: usize,
    /// The relation in which the geometry that was looked up is known to stand to each chosen row.
    proof: Option<Predicate>,
    sought: Vec<u8>,
}

impl Cursor {
    fn current(&self) -> Option<(&Arc<Rows>, usize)> {
        let rows = self.rows.as_ref()?;
        Some((
            rows,
            if self.is_chosen {
                *self.chosen.get(self.step)? as usize
            } else {
                Some(self.step).filter(|step| *step < rows.count())?
            },
        ))
    }

    fn start(&mut self, plan: &str, arguments: &Filters<'_>) -> geowarrant_protocol::Result<()> {
        let (session, conditions) = (self.session.clone(), || plan.split(' ').zip(arguments.iter()));
        let near = conditions().find(|(word, value)| match *word {
            "same" => session
                .geometry(*value)
                .is_some_and(|own| own.bounds().is_some_and(|own| own.iter().sum::<f64>().is_finite())),
            word => !word.starts_with('='),
        });
        let near = near.map(|(word, value)| (word.parse().ok().and_then(hints::predicate), hints::read_reach(value)));
        self.chosen.clear();
        (self.rows, self.stream, self.is_chosen, self.step, self.proof) = (None, None, false, 0, None);
        if matches!(near, Some((_, (ValueRef::Null, _)))) {
            return Ok(());
        } else if self.scan.begin() {
            let reach = near.map(|(_, (shape, metres))| session.require_geometry(shape).map(|shape| (shape, metres)));
            self.stream = Some(reach.transpose()?);
            return self.settle();
        }
        let rows = self.scan.all(&session)?;
        let alike = conditions()
            .filter_map(|(word, value)| Some(rows.like(word.strip_prefix('=')?.parse().ok()?, value)))
            .min_by_key(|rows| rows.len());
        match near.filter(|_| alike.is_none_or(|rows| rows.len() > FEW_ROWS)) {
            None => self.chosen.extend(alike.unwrap_or_default()),
            Some((Some(predicate), (shape, _))) if session.find_partners(shape, predicate, &rows, &mut self.chosen) => {
                self.proof = Some(predicate);
                shape.as_blob().unwrap_or_default().clone_into(&mut self.sought);
            }
            Some((_, (shape, metres))) => {
                self.chosen = rows.near(&session.require_geometry(shape)?, metres, &session)?
            }
        }
        (self.is_chosen, self.rows) = (near.is_some() || alike.is_some(), Some(rows.clone()));
        self.settle()
    }

    /// Takes the next batch if this one is used up.
    fn settle(&mut self) -> geowarrant_protocol::Result<()> {
        while let (None, Some(reach)) = (self.current(), &self.stream) {
            let place = self.rows.as_ref().map_or(0, |rows| rows.first + rows.count());
            let Some(rows) = self.scan.next(place, &self.session)? else {
                (self.rows, self.stream) = (None, None);
                break;
            };
            // If the table has come to be held meanwhile, these are all its rows.
            (self.is_chosen, self.step) = (reach.is_some(), place - rows.first);
            if let Some((geometry, metres)) = reach {
                self.chosen = rows.near(geometry, *metres, &self.session)?;
                self.step = self.chosen.partition_point(|row| (*row as usize) < self.step);
            }
            self.rows = Some(rows);
        }
        match self.proof.zip(self.current()) {
            Some((predicate, (rows, row))) => {
                rows.with_token(row, &self.session, |own| self.session.prove(predicate, &self.sought, own))
            }
            None => Ok(()),
        }
    }
}

// SAFETY: the struct has C's layout, and starts with SQLite's part.
unsafe impl VTabCursor for Cursor {
    fn filter(&mut self, _: c_int, plan: Option<&str>, arguments: &Filters<'_>) -> Result<()> {
        self.start(plan.unwrap_or_default(), arguments).map_err(|error| self.session.fail(error))
    }

    fn next(&mut self) -> Result<()> {
        self.step += 1;
        self.settle().map_err(|error| self.session.fail(error))
    }

    fn eof(&self) -> bool {
        self.current().is_none()
    }

    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        let (rows, row) = self.current().ok_or(Error::InvalidQuery)?;
        let Content::Geometry = self.scan.table.columns[column as usize].content else {
            return context.set_result(&rows.value(column as usize, row));
        };
        self.session.note_place(rows, row);
        rows.with_token(row, &self.session, |token| context.set_result(&token))
            .map_err(|error| self.session.fail(error))?
    }

    fn rowid(&self) -> Result<i64> {
        // Ids may repeat, and SQLite tells rows apart by this.
        self.current().map(|(rows, row)| (rows.first + row) as i64).ok_or(Error::InvalidQuery)
    }
}
