//! A layer's `where`. Each batch is tried as a table of its own, so the answer is a query's, whatever the format.

use std::sync::Arc;

use geowarrant_protocol::{Control, Error, Result, bail, bail_argument};

use super::Database;
use super::dialect::tokens;
use super::table::Table;
use crate::crs::Crs;
use crate::vector::Batch;
use crate::vector::layer::Layer;

const MAX_BYTES: usize = 256 << 10;
const TABLE: &str = "layer";

pub struct Condition {
    query: String,
    lower_case: String,
    crs: Option<Crs>,
    pub needs_geometry: bool,
}

impl Condition {
    pub(in crate::vector) fn new(layer: &Arc<Layer>, text: &str, control: &Arc<Control>) -> Result<Self> {
        if text.len() > MAX_BYTES {
            bail!("limit_exceeded", "where may be at most {MAX_BYTES} bytes long. Shorten it.");
        }
        // Anything that looks at other rows would see only one batch.
        let stays_in_its_row = tokens(text).iter().try_fold(0u32, |depth, token| match token.to_lowercase().as_str() {
            "(" => Some(depth + 1),
            ")" => depth.checked_sub(1),
            "select" | ";" => None,
            _ => Some(depth),
        });
        if stays_in_its_row.is_none() {
            bail_argument!(
                "where is one condition on a feature's own fields, with matching brackets. For a subquery, use vector_sql."
            );
        }
        let lower_case = text.to_lowercase();
        let needs_geometry = lower_case.contains("geom");
        let crs = if needs_geometry { layer.crs()? } else { None };
        let condition =
            Self { query: format!("SELECT _rowid_ FROM {TABLE} WHERE ({text}\n)"), lower_case, crs, needs_geometry };
        condition.keep_matching(&Batch::made(layer.clone(), Vec::new(), false), control).map(|_| condition)
    }

    pub fn keep_matching(&self, batch: &Batch, control: &Arc<Control>) -> Result<Batch> {
        let (mut database, mut table) = (Database::new(self.crs.clone()), Table::new(TABLE, batch.layer.clone()));
        table.fill_only(
            |name| name.contains('"') || self.lower_case.contains(&name.to_lowercase()),
            self.needs_geometry,
        );
        database.is_condition = true;
        database.tables.push(Arc::new(table));
        database.add_rows(batch, &batch.geometries)?;
        let rows = database.with_statement(&self.query, "", control, |statement, _| {
            statement.raw_query().mapped(|row| row.get(0)).collect()
        });
        let mut rows: Vec<u32> = rows.map_err(|error| match error.code.as_str() {
            "invalid_sql" => Error::invalid_argument(error.message),
            _ => error,
        })?;
        rows.sort_unstable();
        batch.select(&rows)
    }
}
