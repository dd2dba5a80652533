//! Showing a table to SQLite, whose planner then uses its indexes for `=` and for the hint `may_meet`.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::Arc;

use rusqlite::types::ValueRef;
use rusqlite::vtab::{Context, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection, VTabCursor};
use rusqlite::{Connection, Error, Result, ffi};

use super::hints::{self, MAY_MEET};
use super::shapes::Session;
use super::table::{Content, Table};

/// So few rows are tried sooner than looked up by place.
const FEW_ROWS: usize = 4;

pub fn register(connection: &Connection, table: &Arc<Table>, session: &Arc<Session>) -> Result<()> {
    // SAFETY: a `Module` is transparently SQLite's own struct, in which rusqlite leaves this one method unset.
    const MODULE: &Module<Shown> = &unsafe {
        let plain = std::mem::transmute::<Module<Shown>, ffi::sqlite3_module>(Module::eponymous_only_module());
        std::mem::transmute::<ffi::sqlite3_module, Module<Shown>>(ffi::sqlite3_module {
            xFindFunction: Some(find_function),
            ..plain
        })
    };
    connection.create_module(table.name.as_str(), MODULE, Some((table.clone(), session.clone())))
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
        if CStr::from_ptr(name).to_bytes() != MAY_MEET.as_bytes() {
            return 0;
        }
        *function = Some(yes);
    }
    ffi::SQLITE_INDEX_CONSTRAINT_FUNCTION
}

#[repr(C)]
struct Shown {
    base: ffi::sqlite3_vtab,
    table: Arc<Table>,
    session: Arc<Session>,
}

// SAFETY: the struct has C's layout, and starts with SQLite's part.
unsafe impl<'a> VTab<'a> for Shown {
    type Aux = (Arc<Table>, Arc<Session>);
    type Cursor = Cursor;

    fn connect(
        _: &mut VTabConnection,
        aux: Option<&Self::Aux>,
        _: &[u8],
        _: &[u8],
        _: &[u8],
        _: &[&[u8]],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let (table, session) = aux.ok_or(Error::InvalidQuery)?.clone();
        Ok((CString::new(table.declaration())?.into(), Self { base: ffi::sqlite3_vtab::default(), table, session }))
    }

    /// A plan has a word for each condition that it can use: the number of a column to look up, or `near`.
    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        let (mut plan, all) = (Vec::new(), self.table.ids.len() as f64 + 1.0);
        for (constraint, mut usage) in info.constraints_and_usages().filter(|(constraint, _)| constraint.is_usable()) {
            let column = self.table.columns.get(constraint.column() as usize);
            plan.push(match (constraint.operator(), column.map(|column| &column.content)) {
                (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_FUNCTION(_), Some(Content::Geometry)) => "near".to_owned(),
                (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ, Some(_)) => constraint.column().to_string(),
                _ => continue,
            });
            usage.set_argv_index(plan.len() as c_int);
        }
        let rows = all.powf(plan.iter().map(|word| if word == "near" { 0.1 } else { 0.6 }).product());
        info.set_idx_str(&plan.join(" "));
        info.set_estimated_cost(rows + 1.0);
        info.set_estimated_rows(rows as i64 + 1);
        Ok(true)
    }

    fn open(&'a mut self) -> Result<Cursor> {
        Ok(Cursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            table: self.table.clone(),
            session: self.session.clone(),
            chosen: None,
            step: 0,
        })
    }
}

#[repr(C)]
struct Cursor {
    base: ffi::sqlite3_vtab_cursor,
    table: Arc<Table>,
    session: Arc<Session>,
    /// None for every row.
    chosen: Option<Vec<u32>>,
    step: usize,
}

impl Cursor {
    fn row(&self) -> usize {
        self.chosen.as_ref().map_or(self.step, |rows| rows[self.step] as usize)
    }
}

// SAFETY: the struct has C's layout, and starts with SQLite's part.
unsafe impl VTabCursor for Cursor {
    fn filter(&mut self, _: c_int, plan: Option<&str>, arguments: &Filters<'_>) -> Result<()> {
        let Self { table, session, .. } = &*self;
        let conditions = || plan.unwrap_or_default().split(' ').zip(arguments.iter());
        let alike = conditions()
            .filter_map(|(word, value)| Some(table.rows_like(word.parse().ok()?, value)))
            .min_by_key(|rows| rows.len());
        let near =
            conditions().find(|(word, _)| *word == "near").filter(|_| alike.is_none_or(|rows| rows.len() > FEW_ROWS));
        let chosen = match near.map(|(_, value)| hints::read_reach(value)) {
            None => alike.map(Vec::from),
            Some((ValueRef::Null, _)) => Some(Vec::new()),
            Some((shape, metres)) => {
                let rows =
                    session.require_geometry(shape).and_then(|geometry| table.rows_near(&geometry, metres, session));
                Some(rows.map_err(|error| session.fail(error))?)
            }
        };
        (self.chosen, self.step) = (chosen, 0);
        Ok(())
    }

    fn next(&mut self) -> Result<()> {
        self.step += 1;
        Ok(())
    }

    fn eof(&self) -> bool {
        self.step >= self.chosen.as_ref().map_or(self.table.ids.len(), Vec::len)
    }

    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        self.table.with_cell(column as usize, self.row(), |cell| context.set_result(cell))
    }

    fn rowid(&self) -> Result<i64> {
        // Ids may repeat, and SQLite tells rows apart by this.
        Ok(self.row() as i64)
    }
}
