//! Parquet and GeoParquet, in one file or in many partitions. GDAL's driver is not used: it changes types and time units.

mod geometry;
mod native;
mod scan;

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef};
use geowarrant_protocol::{Control, Error, Result, Warning, clip, err};
use geowarrant_workspace::{CheckedPath, partitions};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::statistics::Statistics;

use super::field::{Field, Origin};
use super::layer::Layer;
use crate::columns::{Scalar, dtype_of, leaves};
use crate::crs::Crs;
use crate::open::damaged;
use crate::open::parquet::Bytes;
use geometry::GeometryColumn;

pub const DRIVER: &str = "Parquet";
/// How many footers are asked for side by side.
const FOOTERS_AT_ONCE: usize = 16;
/// What Hive writes in a folder's name for null.
const NO_KEY: &str = "__HIVE_DEFAULT_PARTITION__";

pub struct Table {
    parts: Vec<Part>,
    /// Those of all parts, without geometries and their coverings, and then the keys in their folders' names.
    columns: Vec<FieldRef>,
}

struct Part {
    path: CheckedPath,
    metadata: ArrowReaderMetadata,
    geometries: Vec<GeometryColumn>,
    /// From folders such as `year=2024`.
    keys: Vec<(String, Option<String>)>,
}

impl Part {
    fn open(path: &CheckedPath, whole: &CheckedPath) -> Result<Self> {
        let metadata = ArrowReaderMetadata::load(&Bytes::open(path)?, ArrowReaderOptions::new());
        let metadata = metadata.map_err(|cause| damaged(path, &clip(&cause.to_string(), 200)))?;
        let geometries = geometry::columns_of(&metadata).map_err(|cause| damaged(path, &cause))?;
        let top = partitions::top(whole);
        let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let key = |folder: CheckedPath| {
            folder
                .file_name()
                .split_once('=')
                .map(|(name, value)| (decode(name), (value != NO_KEY).then(|| decode(value))))
        };
        let mut keys = Vec::from_iter(path.ancestors().take_while(|folder| *folder != top).filter_map(key));
        keys.retain(|(name, _)| metadata.schema().field_with_name(name).is_err());
        keys.reverse();
        Ok(Self { path: path.clone(), metadata, geometries, keys })
    }

    fn attributes(&self) -> impl Iterator<Item = &FieldRef> {
        // A covering that lies in columns of the user's own, such as x and y, stays.
        let covers = |own: &GeometryColumn, name: &String| {
            own.covering.iter().flatten().any(|path| path.len() > 1 && path[0] == *name)
        };
        let is_spatial = move |name: &String| self.geometries.iter().any(|own| own.name == *name || covers(own, name));
        self.metadata.schema().fields().iter().filter(move |field| !is_spatial(field.name()))
    }
}

impl Table {
    pub fn open(path: &CheckedPath, files: &[CheckedPath]) -> Result<(Self, Vec<Warning>)> {
        partitions::check_count(&path.to_string(), files.len())?;
        let open = |files: &[CheckedPath]| Vec::from_iter(files.iter().map(|file| Part::open(file, path)));
        let parts = std::thread::scope(|scope| {
            let at_once = if path.origin().is_some() { FOOTERS_AT_ONCE } else { 1 };
            let mut shares = files.chunks(files.len().div_ceil(at_once).max(1));
            let first = shares.next().unwrap_or_default();
            let others = Vec::from_iter(shares.map(|share| scope.spawn(move || open(share))));
            let joined = others
                .into_iter()
                .flat_map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            open(first).into_iter().chain(joined).collect::<Result<Vec<_>>>()
        })?;
        let mut columns: Vec<FieldRef> = Vec::new();
        for part in &parts {
            let names = |part: &Part| Vec::from_iter(part.geometries.iter().map(|own| own.name.clone()));
            if names(part) != names(&parts[0]) {
                return Err(unlike(&parts[0], part, "have different geometry columns"));
            }
            for field in part.attributes() {
                let Some(known) = columns.iter_mut().find(|known| known.name() == field.name()) else {
                    columns.push(field.clone());
                    continue;
                };
                let (one, other) = (known.data_type(), field.data_type());
                let both = holding_both(one, other).ok_or_else(|| {
                    let first = parts.iter().find(|part| part.attributes().any(|own| own.name() == field.name()));
                    unlike(first.unwrap_or(part), part, &format!("hold {} as {one} and as {other}", field.name()))
                })?;
                *known = Arc::new((**known).clone().with_data_type(both));
            }
        }
        let lacking = columns
            .iter()
            .filter(|column| parts.iter().any(|part| part.metadata.schema().field_with_name(column.name()).is_err()));
        let lacking = Vec::from_iter(lacking.map(|column| column.name().as_str())).join(", ");
        let message = format!("Some files of {path} lack {}, which are null in their rows.", clip(&lacking, 300));
        let notes =
            Vec::from_iter((!lacking.is_empty()).then(|| Warning { code: "fields_differ".to_owned(), message }));
        let keys = || parts.iter().flat_map(|part| &part.keys);
        for (name, _) in keys() {
            if columns.iter().all(|known| known.name() != name) {
                let is_whole = |value: &String| value.parse::<i64>().is_ok_and(|whole| whole.to_string() == *value);
                let are_whole = keys().filter(|(own, _)| own == name).flat_map(|(_, value)| value).all(is_whole);
                columns.push(
                    arrow_schema::Field::new(name, if are_whole { DataType::Int64 } else { DataType::Utf8 }, true)
                        .into(),
                );
            }
        }
        Ok((Self { parts, columns }, notes))
    }

    pub fn fields(&self) -> Vec<Field> {
        let of_column = |(index, column): (usize, &FieldRef)| {
            let field = |(name, path, own): (String, _, _)| Field {
                origin: Origin::Parquet(column.clone(), path),
                ..Field::new(&name, if self.exceeds_int64(&name, &own) { "text" } else { dtype_of(&own) }, index)
            };
            Vec::from_iter(leaves(column).into_iter().map(field))
        };
        self.columns.iter().enumerate().flat_map(of_column).collect()
    }

    /// By the row groups' statistics.
    fn exceeds_int64(&self, name: &str, data_type: &DataType) -> bool {
        let is_wide = |bytes: &[u8]| {
            let (head, tail) = bytes.split_at(bytes.len().saturating_sub(8));
            head.iter().any(|byte| *byte != if tail[0] < 0x80 { 0 } else { 0xff })
        };
        let exceeds = |statistics: &Statistics| match statistics {
            Statistics::Int64(own) => *data_type == DataType::UInt64 && own.max_opt().is_some_and(|most| *most < 0),
            other => [other.min_bytes_opt(), other.max_bytes_opt()].into_iter().flatten().any(is_wide),
        };
        let groups = self.parts.iter().flat_map(|part| part.metadata.metadata().row_groups());
        let mut chunks = groups.flat_map(|group| group.columns());
        matches!(data_type, DataType::UInt64 | DataType::Decimal128(19.., 0))
            && chunks.any(|own| own.column_path().string() == name && own.statistics().is_some_and(exceeds))
    }

    pub(super) fn geometries(&self) -> Vec<GeometryColumn> {
        let agreed = |(index, first): (usize, &GeometryColumn)| {
            let agree = self.parts.iter().all(|part| part.geometries[index].declared == first.declared);
            GeometryColumn { declared: if agree { first.declared } else { Default::default() }, ..first.clone() }
        };
        self.parts[0].geometries.iter().enumerate().map(agreed).collect()
    }

    pub fn row_count(&self) -> u64 {
        self.parts.iter().map(|part| part.metadata.metadata().file_metadata().num_rows().max(0) as u64).sum()
    }

    pub(super) fn crs(&self, layer: &Layer) -> Result<Option<Crs>> {
        let read = |part: &Part| {
            let spelling = part.geometries.get(layer.geometry_index as usize).and_then(|own| own.crs.as_ref());
            let crs = spelling.map(|spelling| Crs::parse(&layer.vector.registry, spelling)).transpose()?;
            // Coordinates are stored x first whatever the CRS says, so these two are one.
            let is_crs84 = crs.as_ref().is_some_and(|crs| crs.id.as_deref() == Some("OGC:CRS84"));
            if is_crs84 { Crs::parse(&layer.vector.registry, "EPSG:4326").map(Some) } else { Ok(crs) }
        };
        let first = read(&self.parts[0])?;
        for part in &self.parts[1..] {
            if read(part)? != first {
                return Err(unlike(&self.parts[0], part, "are in different CRSs"));
            }
        }
        Ok(first)
    }

    /// All that it holds, whatever its row groups, compression and notes.
    pub fn add_rows(&self, hasher: &mut impl sha2::Digest, control: &Control) -> Option<()> {
        for part in &self.parts {
            let names = Vec::from_iter(part.metadata.schema().fields().iter().map(|field| field.name()));
            let systems = Vec::from_iter(part.geometries.iter().map(|own| &own.crs));
            hasher.update(serde_json::json!([names, systems, part.keys]).to_string());
            let bytes = Bytes::open(&part.path).ok()?;
            for batch in
                ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, part.metadata.clone()).build().ok()?
            {
                let batch = batch.ok().filter(|_| control.check().is_ok())?;
                for row in 0..batch.num_rows() {
                    let values = batch.columns().iter().map(|column| Scalar::at(column, row).into_json());
                    hasher.update(serde_json::Value::from_iter(values).to_string());
                }
            }
        }
        Some(())
    }

    /// An item of the metadata, where all parts agree on it.
    pub fn metadata(&self, key: &str) -> Option<String> {
        let mut items = self.parts.iter().map(|part| geometry::key_value(&part.metadata, key));
        items.next()?.filter(|first| items.all(|other| other == Some(first))).map(str::to_owned)
    }
}

/// Writers such as pandas choose a type by each file's own values.
fn holding_both(one: &DataType, other: &DataType) -> Option<DataType> {
    let is_plain = |own: &DataType| own.is_integer() || own.is_floating();
    Some(match [one, other] {
        [one, other] if one == other => one.clone(),
        [DataType::Null, typed] | [typed, DataType::Null] => typed.clone(),
        both if both.iter().all(|own| own.is_integer()) => DataType::Int64,
        both if both.iter().all(|own| is_plain(own)) => DataType::Float64,
        both if both.iter().all(|own| dtype_of(own) == "text") => DataType::Utf8,
        _ => return None,
    })
}

fn unlike(one: &Part, other: &Part, how: &str) -> Error {
    err!(
        "unreadable_dataset",
        "{} and {} {how}, so they are no one table. Name each by itself, or merge them with vector_edit.",
        one.path,
        other.path
    )
}
