//! Columns from a CSV file or a workbook.

use std::sync::Arc;

use arrow_array::Int64Array;
use geowarrant_protocol::{Error, Result};

use super::Request;
use crate::geometry::Geometries;
use crate::table::Rows;
use crate::vector::Batch;
use crate::vector::layer::Layer;

pub struct SheetScan {
    layer: Arc<Layer>,
    rows: Rows,
    columns: Vec<bool>,
}

impl SheetScan {
    pub fn new(layer: &Arc<Layer>, request: Request) -> Result<Self> {
        let rows = layer.sheet().ok_or_else(|| Error::internal("a table has no sheet"))?.rows()?;
        Ok(Self { layer: layer.clone(), rows, columns: request.columns })
    }
}

impl Iterator for SheetScan {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let first = self.rows.read as i64 + 1;
        let columns = self.rows.next(self.layer.sheet()?, &self.columns).transpose()?;
        let ids = Int64Array::from_iter_values(first..self.rows.read as i64 + 1);
        Some(columns.map(|columns| Batch::new(&self.layer, columns, ids, Geometries::default())))
    }
}
