//! GeoPackage. GDAL leaves out a column whose type, such as `varchar(30)`, is SQLite's but not the standard's.
//! And it reads a text that has found its way into a column of numbers as 0.

use std::sync::Arc;

use gdal::Dataset;
use gdal::vector::LayerAccess;
use gdal::vector::sql::Dialect;
use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;

use super::Found;
use crate::ffi;
use crate::open::archive::Unpacked;

const TYPES: &[&str] = &[
    "BOOLEAN",
    "TINYINT",
    "SMALLINT",
    "MEDIUMINT",
    "INT",
    "INTEGER",
    "FLOAT",
    "DOUBLE",
    "REAL",
    "TEXT",
    "BLOB",
    "DATE",
    "DATETIME",
];
/// Looking at every value of a larger file would slow each call on it.
const MOST_SCANNED_BYTES: u64 = 16 << 20;
const COLUMNS: &str = "SELECT c.table_name AS own_table, p.name AS own_name, upper(p.type) AS own_type, CAST(p.pk AS TEXT) AS own_key \
    FROM gpkg_contents c JOIN sqlite_master m ON m.name = c.table_name AND m.type = 'table', pragma_table_info(c.table_name) p \
    WHERE c.data_type IN ('features', 'attributes') ORDER BY c.table_name, p.cid";

/// None for a type that GDAL reads. Otherwise the standard's type for the same values, by SQLite's rules of affinity.
fn standard_type(declared: &str) -> Option<&'static str> {
    let (stem, has) = (declared.split('(').next().unwrap_or_default(), |parts: &[&str]| {
        parts.iter().any(|part| declared.contains(part))
    });
    match stem {
        _ if TYPES.contains(&declared)
            || has(&["GEOM", "POINT", "STRING", "POLYGON", "CURVE", "SURFACE"]) && stem != "STRING" =>
        {
            None
        }
        "TEXT" | "BLOB" => None,
        "BOOL" => Some("BOOLEAN"),
        _ if has(&["INT"]) && !has(&["INTERVAL"]) => Some("INTEGER"),
        _ if has(&["REAL", "FLOA", "DOUB", "NUM", "DEC"]) => Some("REAL"),
        _ if has(&["BINARY", "BYTEA"]) => Some("BLOB"),
        _ => Some("TEXT"),
    }
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn ask<const N: usize>(dataset: &Dataset, sql: &str) -> Vec<[String; N]> {
    let rows = || {
        let mut answer = dataset.execute_sql(sql, None, Dialect::DEFAULT).ok()??;
        Some(Vec::from_iter(
            answer
                .features()
                .map(|row| std::array::from_fn(|index| row.field_as_string(index).ok().flatten().unwrap_or_default())),
        ))
    };
    ffi::listen(rows).0.unwrap_or_default()
}

/// Gives each column of numbers that holds anything else the type that keeps all its values.
fn widen(dataset: &Dataset, table: &mut [[String; 4]]) {
    let tests = |[_, name, declared, _]: &[String; 4]| match standard_type(declared).unwrap_or(declared) {
        whole if whole.contains("INT") && !whole.contains("POINT") => {
            Some(format!("typeof({}) IN ('real', 'text')", quoted(name)))
        }
        "REAL" | "FLOAT" | "DOUBLE" => Some(format!("typeof({}) = 'text'", quoted(name))),
        _ => None,
    };
    let name = quoted(&table[0][0]);
    let finds =
        |test: &str| !ask::<1>(dataset, &format!("SELECT 'one' AS found FROM {name} WHERE {test} LIMIT 1")).is_empty();
    let all = Vec::from_iter(table.iter().filter(|[.., key]| key == "0").filter_map(tests));
    // In groups, since SQLite limits how deep a condition nests.
    if !all.chunks(500).any(|some| finds(&some.join(" OR "))) {
        return;
    }
    for column in table.iter_mut().filter(|column| tests(column).is_some_and(|test| finds(&test))) {
        column[2] =
            if finds(&format!("typeof({}) = 'text'", quoted(&column[1]))) { "VARCHAR" } else { "NUMERIC" }.to_owned();
    }
}

pub fn mend(found: Found, path: &CheckedPath) -> Result<Found> {
    let mut columns = ask::<4>(&found.dataset, COLUMNS);
    for table in columns.chunk_by_mut(|a, b| a[0] == b[0]).filter(|_| path.size() <= Some(MOST_SCANNED_BYTES)) {
        widen(&found.dataset, table);
    }
    let is_odd = |[.., declared, _]: &[String; 4]| standard_type(declared).is_some();
    if !columns.iter().any(is_odd) {
        return Ok(found);
    }
    let fill = |target: &std::path::Path| {
        let redeclare = || {
            let database = rusqlite::Connection::open(target)?;
            database.execute_batch("PRAGMA journal_mode = DELETE; PRAGMA writable_schema = ON")?;
            for table in columns.chunk_by(|a, b| a[0] == b[0]).filter(|table| table.iter().any(is_odd)) {
                let column = |[_, name, declared, key]: &[String; 4]| {
                    let is_row_id = key == "1" && declared == "INTEGER";
                    format!(
                        "{} {}{}",
                        quoted(name),
                        standard_type(declared).unwrap_or(declared),
                        if is_row_id { " PRIMARY KEY" } else { "" }
                    )
                };
                let definition = format!(
                    "CREATE TABLE {} ({})",
                    quoted(&table[0][0]),
                    Vec::from_iter(table.iter().map(column)).join(", ")
                );
                // The copy is only read, so it needs no constraint, nor the indexes that served one.
                database.execute("DELETE FROM sqlite_master WHERE type = 'index' AND tbl_name = ?1", [&table[0][0]])?;
                database.execute(
                    "UPDATE sqlite_master SET sql = ?2 WHERE type = 'table' AND name = ?1",
                    [&table[0][0], &definition],
                )?;
            }
            rusqlite::Result::Ok(())
        };
        redeclare().map_err(|cause: rusqlite::Error| crate::open::damaged(path, &cause.to_string()))
    };
    found.reopen_from(Arc::new(Unpacked::copy_of(path, fill)?))
}
