//! Noticing that a join has brought one row into a sum several times.

use std::collections::HashSet;
use std::sync::Arc;

use geowarrant_protocol::{clip, err};
use rusqlite::Connection;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};

use super::session::Session;

const NAME: &str = "each_once";

/// `each_once(row, value, label)` is 0, and ends the query if one group meets the same row twice with a value other than 0.
struct EachOnce(Arc<Session>);

/// Gives its name.
pub fn register(connection: &Connection, session: &Arc<Session>) -> rusqlite::Result<&'static str> {
    connection.create_aggregate_function(NAME, 3, FunctionFlags::SQLITE_UTF8, EachOnce(session.clone())).map(|()| NAME)
}

impl Aggregate<HashSet<i64>, i64> for EachOnce {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<HashSet<i64>> {
        Ok(HashSet::new())
    }

    fn step(&self, context: &mut Context<'_>, seen: &mut HashSet<i64>) -> rusqlite::Result<()> {
        let counts = || context.get::<f64>(1).is_ok_and(|value| value != 0.0);
        if context.get_raw(0).as_i64().is_ok_and(|row| !seen.insert(row)) && counts() {
            let label = clip(&context.get::<String>(2)?, 100);
            let remedy = format!(
                "Choose the rows with EXISTS or IN, or add up before joining. If every repeat is meant to count, write SUM(ALL {label})"
            );
            let cause = format!("The join repeats a row of {label}, so its sum would count that row more than once");
            return Err(self.0.fail(err!("repeated_amounts", "{cause}. {remedy}.")));
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, _: Option<HashSet<i64>>) -> rusqlite::Result<i64> {
        Ok(0)
    }
}
