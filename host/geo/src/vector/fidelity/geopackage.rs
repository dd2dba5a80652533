//! GeoPackage. GDAL leaves out a column whose type, such as `varchar(30)`, is SQLite's but not the standard's.

use std::sync::Arc;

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

pub fn mend(found: Found, path: &CheckedPath) -> Result<Found> {
    let list = || {
        let mut answer = found.dataset.execute_sql(COLUMNS, None, Dialect::DEFAULT).ok()??;
        Some(Vec::from_iter(
            answer
                .features()
                .map(|row| [0, 1, 2, 3].map(|index| row.field_as_string(index).ok().flatten().unwrap_or_default())),
        ))
    };
    let columns = ffi::listen(list).0.unwrap_or_default();
    let is_odd = |[.., declared, _]: &[String; 4]| standard_type(declared).is_some();
    if !columns.iter().any(is_odd) {
        return Ok(found);
    }
    let fill = |target: &std::path::Path| {
        let redeclare = || {
            let database = rusqlite::Connection::open(target)?;
            database.execute_batch("PRAGMA journal_mode = DELETE; PRAGMA writable_schema = ON")?;
            for table in columns.chunk_by(|a, b| a[0] == b[0]).filter(|table| table.iter().any(is_odd)) {
                let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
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
