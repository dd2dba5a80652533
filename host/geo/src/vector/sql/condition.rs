//! A layer's `where`. Each batch is tried as a table of its own, so the answer is a query's, whatever the format.

use std::sync::Arc;

use geowarrant_protocol::{Control, Error, Result, bail, bail_argument};

use super::Database;
use super::text::tokens;

use crate::crs::Crs;
use crate::vector::Batch;
use crate::vector::layer::Layer;
use crate::vector::reader::{Filter, Reader};

const MAX_BYTES: usize = 256 << 10;
const TABLE: &str = "layer";

struct Condition {
    query: String,
    crs: Option<Crs>,
}

impl Reader {
    pub fn set_condition(&mut self, text: &str, control: &Arc<Control>) -> Result<()> {
        self.set_filter(|layer| Condition::filter(layer, text, control))
    }
}

impl Condition {
    fn filter(layer: &Arc<Layer>, text: &str, control: &Arc<Control>) -> Result<Filter> {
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
        let needs_geometry = text.to_lowercase().contains("geom");
        let crs = if needs_geometry { layer.crs()? } else { None };
        let query = format!("SELECT _rowid_ FROM {TABLE} WHERE ({text}\n)");
        let condition = Self { query, crs };
        let (_, used) = condition.test(&Batch::empty(layer), control)?;
        Ok(Filter {
            needs_geometry,
            columns: (0..used.len()).filter(|index| used[*index]).collect(),
            keep: Box::new(move |batch, control| batch.select(&condition.test(batch, control)?.0)),
        })
    }

    /// The rows that meet it, and for each column whether it was used.
    fn test(&self, batch: &Batch, control: &Arc<Control>) -> Result<(Vec<u32>, Vec<bool>)> {
        let mut database = Database { is_condition: true, ..Database::new(self.crs.clone()) };
        database.add_table(TABLE, batch.layer.clone())?;
        database.add_rows(batch, &batch.geometries)?;
        let rows = database.with_statement(&self.query, "", control, |statement, _, scans| {
            Ok((
                statement.raw_query().mapped(|row| row.get(0)).collect::<rusqlite::Result<Vec<u32>>>()?,
                scans[0].needs().0,
            ))
        });
        let (mut rows, used) = rows.map_err(|error| match error.code.as_str() {
            "invalid_sql" => Error::invalid_argument(error.message),
            _ => error,
        })?;
        rows.sort_unstable();
        Ok((rows, used))
    }
}
