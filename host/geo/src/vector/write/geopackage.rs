//! The rows of a GeoPackage layer that GDAL has made. They go straight into SQLite, many to a statement, in under half of
//! the driver's time. See sections 2.1.3 and F.3 of the standard, version 1.4.

mod rtree;

use std::collections::BTreeSet;

use gdal::Dataset;
use geowarrant_common::{GeometryType, WkbType};
use geowarrant_protocol::{Error, err};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Result, Statement, params};

use super::columns::Values;
use crate::geometry::{Geometries, Geometry, union};
use crate::vector::fidelity::quoted;
use crate::{Bounds, Staged};

/// For one statement. SQLite takes 32,766, and a table has at most 2,000 columns.
const MOST_VALUES: usize = 2048;

const EXTENSIONS: &str = "CREATE TABLE IF NOT EXISTS gpkg_extensions (table_name TEXT, column_name TEXT, \
    extension_name TEXT NOT NULL, definition TEXT NOT NULL, scope TEXT NOT NULL, UNIQUE (table_name, column_name, extension_name))";

pub struct Rows {
    connection: Connection,
    table: String,
    /// Quoted: the id, the geometry if there is one, and the fields.
    columns: Vec<String>,
    /// Its column, and the id of its CRS.
    geometry: Option<(String, i32)>,
    /// They would keep the index and the count up to date a row at a time, so they are off until the end.
    triggers: Vec<String>,
    index: Option<rtree::Loader>,
    extent: Option<Bounds>,
    types: BTreeSet<WkbType>,
    count: i64,
    highest_id: i64,
}

impl Rows {
    /// # Safety
    /// The dataset is a GeoPackage that outlives the result, and the two are not used at the same time.
    pub unsafe fn begin<'a>(dataset: &Dataset, table: &str, fields: impl Iterator<Item = &'a str>) -> Result<Self> {
        // SAFETY: the caller's promise. GDAL and rusqlite link the same SQLite, and this connection does not close the handle.
        let connection = unsafe {
            let handle = gdal_sys::GDALGetInternalHandle(dataset.c_dataset(), c"SQLITE_HANDLE".as_ptr());
            Connection::from_handle(
                std::ptr::NonNull::new(handle).ok_or(rusqlite::Error::InvalidQuery)?.as_ptr().cast(),
            )?
        };
        let key: String =
            connection.query_one("SELECT name FROM pragma_table_info(?1) WHERE pk", [table], |row| row.get(0))?;
        let geometry = "SELECT column_name, srs_id FROM gpkg_geometry_columns WHERE table_name = ?1";
        let has_geometries = connection.table_exists(None, "gpkg_geometry_columns")?;
        let geometry = has_geometries
            .then(|| connection.query_one(geometry, [table], |row| <(String, i32)>::try_from(row)).optional());
        let geometry = geometry.transpose()?.flatten();
        let index = geometry.as_ref().map(|(column, _)| format!("rtree_{table}_{column}"));
        let has_index =
            index.as_ref().map(|name| connection.table_exists(None, name.as_str())).transpose()? == Some(true);
        let index = index.filter(|_| has_index).map(|name| rtree::Loader::new(&connection, name)).transpose()?;
        let triggers = connection
            .prepare("SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?1")?
            .query_map([table], |row| <(String, String)>::try_from(row))?
            .collect::<Result<Vec<_>>>()?;
        triggers
            .iter()
            .try_for_each(|(name, _)| connection.execute_batch(&format!("DROP TRIGGER {}", quoted(name))))?;
        let own = [&key].into_iter().chain(geometry.iter().map(|(name, _)| name)).map(|name| quoted(name));
        Ok(Self {
            columns: own.chain(fields.map(quoted)).collect(),
            triggers: triggers.into_iter().map(|(_, sql)| sql).collect(),
            connection,
            table: table.to_owned(),
            geometry,
            index,
            extent: None,
            types: BTreeSet::new(),
            count: 0,
            highest_id: 0,
        })
    }

    pub fn insert(&mut self, values: &Values, geometries: &Geometries) -> Result<()> {
        let (width, mut blob) = (self.columns.len(), Vec::new());
        let head = format!("INSERT INTO {} ({})", quoted(&self.table), self.columns.join(", "));
        in_statements(&self.connection, &head, width, geometries.0.len(), |statement, first, row| {
            let (id, geometry) =
                (values.id(row).unwrap_or(self.highest_id.saturating_add(1)), geometries.0[row].as_ref());
            (self.highest_id, self.count) = (self.highest_id.max(id), self.count + 1);
            statement.raw_bind_parameter(first, id)?;
            if let Some((_, crs)) = self.geometry {
                let bounds = geometry.and_then(Geometry::bounds);
                statement.raw_bind_parameter(first + 1, geometry.map(|own| encode(own, bounds, crs, &mut blob)))?;
                let bounds = bounds.filter(|bounds| !bounds.iter().any(|edge| edge.is_nan()));
                self.index.iter_mut().zip(bounds).for_each(|(index, bounds)| index.add(rtree::Entry::new(id, bounds)));
                self.extent = bounds.into_iter().chain(self.extent).reduce(union);
                self.types.extend(geometry.map(Geometry::wkb_type));
            }
            let places = first + 1 + usize::from(self.geometry.is_some())..;
            places.zip(values.row(row)).try_for_each(|(place, (_, value))| statement.raw_bind_parameter(place, value))
        })?;
        self.index.iter_mut().try_for_each(|index| index.relieve(&self.connection))
    }

    pub fn finish(mut self) -> Result<()> {
        self.index.take().map(|index| index.finish(&self.connection)).transpose()?;
        let Self { connection, table, .. } = &self;
        if let Some((column, _)) = &self.geometry {
            let [west, south, east, north] =
                self.extent.filter(|all| all.iter().sum::<f64>().is_finite()).map_or([None; 4], |all| all.map(Some));
            let extent =
                "UPDATE gpkg_contents SET min_x = ?2, min_y = ?3, max_x = ?4, max_y = ?5 WHERE table_name = ?1";
            connection.execute(extent, params![table, west, south, east, north])?;
            // 0 forbids an axis, 1 demands it, and 2 allows it.
            let axes = "UPDATE gpkg_geometry_columns SET z = iif(z = 0 AND ?2, 2, z), m = iif(m = 0 AND ?3, 2, m) WHERE table_name = ?1";
            connection.execute(
                axes,
                params![table, self.types.iter().any(|own| own.has_z), self.types.iter().any(|own| own.has_m)],
            )?;
            for own in self.types.iter().filter(|own| own.flat > GeometryType::GeometryCollection) {
                connection.execute_batch(EXTENSIONS)?;
                let name = format!("gpkg_geom_{}", WkbType::from(own.flat).to_string().to_uppercase());
                let definition = "http://www.geopackage.org/spec120/#extension_geometry_types";
                connection.execute(
                    "INSERT OR IGNORE INTO gpkg_extensions VALUES (?1, ?2, ?3, ?4, 'read-write')",
                    params![table, column, name, definition],
                )?;
            }
        }
        if connection.table_exists(None, "gpkg_ogr_contents")? {
            connection.execute(
                "UPDATE gpkg_ogr_contents SET feature_count = ?2 WHERE table_name = ?1",
                params![table, self.count],
            )?;
        }
        self.triggers.iter().try_for_each(|sql| connection.execute_batch(sql))
    }
}

/// Inserts so many rows. `bind` is given the number of a row's first parameter, and the row's own.
fn in_statements(
    connection: &Connection,
    head: &str,
    width: usize,
    count: usize,
    mut bind: impl FnMut(&mut Statement, usize, usize) -> Result<()>,
) -> Result<()> {
    // A longer statement takes longer to prepare than it saves.
    let (row, most) = (format!("({})", vec!["?"; width].join(",")), (MOST_VALUES / width).clamp(1, 64));
    for (rows, length) in [(0..count - count % most, most), (count - count % most..count, 1)]
        .into_iter()
        .filter(|(rows, _)| !rows.is_empty())
    {
        let mut statement = connection.prepare(&format!("{head} VALUES {}", vec![&*row; length].join(",")))?;
        for first in rows.step_by(length) {
            (0..length).try_for_each(|place| bind(&mut statement, 1 + place * width, first + place))?;
            statement.raw_execute()?;
        }
    }
    Ok(())
}

/// With the header that GeoPackage puts before well-known binary. A point needs no box.
fn encode<'a>(geometry: &Geometry, bounds: Option<Bounds>, crs: i32, blob: &'a mut Vec<u8>) -> &'a [u8] {
    const LITTLE_ENDIAN: u8 = 1;
    const HAS_BOX: u8 = 1 << 1;
    const IS_EMPTY: u8 = 1 << 4;
    let shown = bounds.filter(|_| geometry.as_point().is_none());
    blob.clear();
    blob.extend([b'G', b'P', 0, LITTLE_ENDIAN | shown.map_or(0, |_| HAS_BOX) | bounds.map_or(IS_EMPTY, |_| 0)]);
    blob.extend(crs.to_le_bytes());
    if let Some([west, south, east, north]) = shown {
        [west, east, south, north].iter().for_each(|edge| blob.extend(edge.to_le_bytes()));
    }
    blob.extend(geometry.wkb());
    blob
}

pub fn failure(staged: &Staged, cause: &rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            super::failed(staged, std::io::ErrorKind::StorageFull.into())
        }
        _ => err!(
            "write_failed",
            "Could not make {}: {cause}. Check that the input is whole, and that its ids do not repeat.",
            staged.target
        ),
    }
}
