//! A GeoPackage layer's R-tree, packed in one go by sort-tile-recursive (Leutenegger, Lopez and Edgington 1997).
//!
//! GDAL before 3.8 inserts one feature at a time, which takes twice as long as writing the features did.
//! The tables and triggers are those of the GeoPackage 1.2 extension; the nodes are in SQLite's documented format.

use std::ptr::{null, null_mut};

use gdal::Dataset;

use crate::geo::vector::feature::Feature;
use crate::geo::{Bounds, ffi};

/// Beyond this, at 24 bytes each, GDAL builds the index in bounded memory.
const MAX_ENTRIES: usize = 1 << 22;
/// What SQLite makes of a page of 4,096 bytes, or of any other from 2,048 up.
const NODE_CELLS: usize = 51;
const NODE_BYTES: usize = 4 + 24 * NODE_CELLS;
const ROOT: i64 = 1;
const ROWS_AT_ONCE: usize = 400;

/// A feature or a node, with its least and greatest x, then y.
#[derive(Clone, Copy)]
struct Cell(i64, [f32; 4]);

pub struct SpatialIndex {
    id_column: String,
    geometry_column: String,
    /// None once there are too many.
    entries: Option<Vec<Cell>>,
}

impl SpatialIndex {
    pub fn is_needed() -> bool {
        gdal::version::VersionInfo::version_num().parse().is_ok_and(|version: u32| version < 3_080_000)
    }

    pub fn new(id_column: String, geometry_column: String) -> Self {
        Self { id_column, geometry_column, entries: Some(Vec::new()) }
    }

    pub fn add(&mut self, id: i64, [west, south, east, north]: Bounds) {
        let down = |edge: f64| if f64::from(edge as f32) > edge { (edge as f32).next_down() } else { edge as f32 };
        if let Some(entries) = self.entries.as_mut().filter(|_| west <= east && south <= north) {
            entries.push(Cell(id, [down(west), -down(-east), down(south), -down(-north)]));
        }
        self.entries.take_if(|entries| entries.len() > MAX_ENTRIES);
    }

    /// Failures reach GDAL's error handler.
    pub fn write(self, dataset: &Dataset, table: &str) -> Option<()> {
        let (tree, [table_text, column_text]) =
            (format!("rtree_{table}_{}", self.geometry_column), [table, &self.geometry_column].map(text));
        let is_usual_page =
            || number(dataset, "SELECT page_size FROM pragma_page_size").is_some_and(|bytes| bytes >= 2048);
        let Some(entries) = self.entries.filter(|_| is_usual_page()) else {
            return (number(dataset, &format!("SELECT CreateSpatialIndex({table_text}, {column_text})"))? == 1)
                .then_some(());
        };
        let statements = [
            "BEGIN".to_owned(),
            "CREATE TABLE IF NOT EXISTS gpkg_extensions (table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL, definition TEXT NOT NULL, \
             scope TEXT NOT NULL, CONSTRAINT ge_tce UNIQUE (table_name, column_name, extension_name))".to_owned(),
            format!("INSERT INTO gpkg_extensions VALUES ({table_text}, {column_text}, 'gpkg_rtree_index', 'http://www.geopackage.org/spec120/#extension_rtree', 'write-only')"),
            format!("CREATE VIRTUAL TABLE {} USING rtree(id, minx, maxx, miny, maxy)", name(&tree)),
        ];
        statements
            .into_iter()
            .chain(triggers(&tree, table, &self.id_column, &self.geometry_column))
            .for_each(|statement| _ = number(dataset, &statement));
        pack(entries, |part, rows| {
            for some in rows.chunks(ROWS_AT_ONCE) {
                number(
                    dataset,
                    &format!("INSERT OR REPLACE INTO {} VALUES {}", name(&format!("{tree}_{part}")), some.join(",")),
                );
            }
        });
        number(dataset, "COMMIT");
        Some(())
    }
}

/// Gives `insert` the rows of the tree's `node`, `rowid` and `parent` tables.
fn pack(mut cells: Vec<Cell>, insert: impl Fn(&str, &[String])) {
    let mut last_node = ROOT;
    for depth in 0u16.. {
        let is_top = cells.len() <= NODE_CELLS;
        let along =
            |axis: usize| move |a: &Cell, b: &Cell| (a.1[axis] + a.1[axis + 1]).total_cmp(&(b.1[axis] + b.1[axis + 1]));
        let slice = (cells.len().div_ceil(NODE_CELLS).isqrt() + 1) * NODE_CELLS;
        cells.sort_unstable_by(along(0));
        cells.chunks_mut(slice).for_each(|slice| slice.sort_unstable_by(along(2)));

        let (mut nodes, mut owners) = (Vec::new(), Vec::new());
        for members in cells.chunks(NODE_CELLS) {
            last_node = if is_top { ROOT } else { last_node + 1 };
            insert(
                "node",
                &[format!("({last_node},x'{}')", hex::encode(node_bytes(if is_top { depth } else { 0 }, members)))],
            );
            owners.extend(members.iter().map(|member| (member.0, last_node)));
            let union = |a: [f32; 4], b: [f32; 4]| [a[0].min(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].max(b[3])];
            nodes.extend(members.iter().map(|member| member.1).reduce(union).map(|bounds| Cell(last_node, bounds)));
        }
        owners.sort_unstable();
        for some in owners.chunks(ROWS_AT_ONCE) {
            insert(
                if depth == 0 { "rowid" } else { "parent" },
                &some.iter().map(|(id, node)| format!("({id},{node})")).collect::<Vec<_>>(),
            );
        }
        if is_top {
            return;
        }
        cells = nodes;
    }
}

fn node_bytes(depth: u16, cells: &[Cell]) -> Vec<u8> {
    let mut bytes = [depth.to_be_bytes(), (cells.len() as u16).to_be_bytes()].concat();
    for Cell(id, bounds) in cells {
        bytes.extend(id.to_be_bytes().into_iter().chain(bounds.iter().flat_map(|edge| edge.to_be_bytes())));
    }
    bytes.resize(NODE_BYTES, 0);
    bytes
}

/// They keep the tree current under later edits.
fn triggers(tree: &str, table: &str, id: &str, geometry: &str) -> [String; 6] {
    let [index, table, id, geometry] = [tree, table, id, geometry].map(name);
    let (has_shape, has_none) = (
        format!("(NEW.{geometry} NOTNULL AND NOT ST_IsEmpty(NEW.{geometry}))"),
        format!("(NEW.{geometry} ISNULL OR ST_IsEmpty(NEW.{geometry}))"),
    );
    let edges = ["MinX", "MaxX", "MinY", "MaxY"].map(|edge| format!("ST_{edge}(NEW.{geometry})")).join(", ");
    let (enter, remove) = (
        format!("INSERT OR REPLACE INTO {index} VALUES (NEW.{id}, {edges});"),
        format!("DELETE FROM {index} WHERE id = OLD.{id};"),
    );
    let reshaped = format!("UPDATE OF {geometry}");
    [
        ("insert", "INSERT", has_shape.clone(), enter.clone()),
        ("update1", &reshaped, format!("OLD.{id} = NEW.{id} AND {has_shape}"), enter.clone()),
        ("update2", &reshaped, format!("OLD.{id} = NEW.{id} AND {has_none}"), remove.clone()),
        ("update3", "UPDATE", format!("OLD.{id} != NEW.{id} AND {has_shape}"), format!("{remove} {enter}")),
        (
            "update4",
            "UPDATE",
            format!("OLD.{id} != NEW.{id} AND {has_none}"),
            format!("DELETE FROM {index} WHERE id IN (OLD.{id}, NEW.{id});"),
        ),
        ("delete", "DELETE", format!("OLD.{geometry} NOTNULL"), remove),
    ]
    .map(|(suffix, event, when, action)| {
        format!(
            "CREATE TRIGGER {} AFTER {event} ON {table} WHEN {when} BEGIN {action} END",
            name(&format!("{tree}_{suffix}"))
        )
    })
}

fn name(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

fn text(value: &str) -> String {
    format!("'{}'", value.replace('\'', "''"))
}

/// Runs a statement, and gives the first value of its result if it has one.
fn number(dataset: &Dataset, statement: &str) -> Option<i64> {
    let statement = ffi::c_string(statement).ok()?;
    // SAFETY: the dataset is open; the result is used only if it is not null, and is released after its feature has gone.
    unsafe {
        let result = gdal_sys::GDALDatasetExecuteSQL(dataset.c_dataset(), statement.as_ptr(), null_mut(), null());
        let row = (!result.is_null()).then(|| Feature::next(result))?;
        let value = row.map(|row| gdal_sys::OGR_F_GetFieldAsInteger64(row.0, 0));
        gdal_sys::GDALDatasetReleaseResultSet(dataset.c_dataset(), result);
        value
    }
}
