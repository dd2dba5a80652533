//! GeoParquet 1.1, with well-known binary and a covering of boxes. A table without geometry is plain Parquet.

mod types;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{ArrayRef, Float32Array, RecordBatch, RecordBatchOptions, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field as ArrowField, Schema};
use geowarrant_common::{GeometryType, WkbType};
use geowarrant_protocol::{Control, Error, Object, Result, err};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter, encode_arrow_schema};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;
use serde_json::{Value, json};

use super::{Layout, Sink, create_file};
use crate::NOTE_TAG;
use crate::geometry::{Geometries, union};
use crate::vector::parquet::DRIVER;
use crate::vector::{Batch, quantities};
use crate::{Bounds, Staged};
use types::Planned;

/// Small enough for a remote reader to pass over most, and for memory to stay level.
const ROW_GROUP: (usize, usize) = (1 << 16, 64 << 20);
const SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

pub struct ParquetSink {
    layout: Layout,
    file: File,
    columns: Vec<Planned>,
    /// The names of the geometry's column and of its covering.
    spatial: Option<[String; 2]>,
    /// Begun at the first batch, whose values settle the types of its times.
    writer: Option<(ArrowWriter<File>, Arc<Schema>)>,
    metadata: HashMap<String, String>,
    types: BTreeSet<WkbType>,
    extent: Option<Bounds>,
}

impl ParquetSink {
    pub fn create(layout: &Layout, staged: &Staged) -> Result<Self> {
        let columns = Planned::all(layout)?;
        let unused = |wanted: &str| {
            let mut names = std::iter::successors(Some(wanted.to_owned()), |name| Some(format!("{name}_")));
            names.find(|name| !columns.iter().any(|column| column.name.eq_ignore_ascii_case(name))).unwrap_or_default()
        };
        Ok(Self {
            layout: layout.clone(),
            file: create_file(&staged.main_file(), staged)?,
            spatial: layout.geometry_type.map(|_| [unused("geometry"), unused("bbox")]),
            columns,
            writer: None,
            metadata: HashMap::from_iter(
                (!layout.note.is_empty()).then(|| (NOTE_TAG.to_owned(), layout.note.to_string())),
            ),
            types: BTreeSet::new(),
            extent: None,
        })
    }

    fn begin(&self, fields: Vec<ArrowField>) -> Result<(ArrowWriter<File>, Arc<Schema>), ParquetError> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_coerce_types(true)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_max_row_group_row_count(Some(ROW_GROUP.0))
            .set_max_row_group_bytes(Some(ROW_GROUP.1))
            // A column with more values than this gives up its dictionary early.
            .set_dictionary_page_size_limit(256 << 10);
        if let Some([geometry, covering]) = &self.spatial {
            let boxes = SIDES.map(|side| ColumnPath::new(vec![covering.clone(), side.to_owned()]));
            for path in boxes.into_iter().chain([geometry.as_str().into()]) {
                properties = properties.set_column_dictionary_enabled(path, false);
            }
            properties = properties.set_column_statistics_enabled(geometry.as_str().into(), EnabledStatistics::None);
        }
        let (schema, options) =
            (Arc::new(Schema::new(fields)), ArrowWriterOptions::new().with_properties(properties.build()));
        let writer = ArrowWriter::try_new_with_options(
            self.file.try_clone()?,
            schema.clone(),
            options.with_skip_arrow_metadata(true),
        )?;
        Ok((writer, schema))
    }

    /// The geometry and its covering.
    fn spatial_arrays(&mut self, geometries: &Geometries, control: &Control) -> [ArrayRef; 2] {
        let (mut wkb, bounds) = (BinaryBuilder::new(), geometries.bounds());
        for geometry in &geometries.0 {
            let straight = geometry.as_ref().and_then(|own| own.straightened());
            straight.iter().for_each(|_| super::warn_of_straightening(DRIVER, control));
            let written = straight.as_ref().or(geometry.as_ref());
            self.types.extend(written.map(|own| own.wkb_type()));
            wkb.append_option(written.map(|own| own.wkb()));
        }
        self.extent = bounds.iter().flatten().copied().chain(self.extent).reduce(union);
        let side = |side: usize| {
            let outwards = |edge: f64| match edge as f32 {
                near if side < 2 && f64::from(near) > edge => near.next_down(),
                near if side >= 2 && f64::from(near) < edge => near.next_up(),
                near => near,
            };
            Arc::new(Float32Array::from_iter_values(
                bounds.iter().map(|own| own.map_or(0.0, |own| outwards(own[side]))),
            )) as ArrayRef
        };
        let sides = SIDES.iter().map(|name| ArrowField::new(*name, DataType::Float32, false)).collect();
        let present = NullBuffer::from_iter(bounds.iter().map(Option::is_some));
        [Arc::new(wkb.finish()), Arc::new(StructArray::new(sides, (0..4).map(side).collect(), Some(present)))]
    }

    fn geo_metadata(&self, [name, covering]: &[String; 2]) -> Result<Value> {
        let declared = self.layout.geometry_type.filter(|own| {
            self.types.is_empty() && (GeometryType::Point..=GeometryType::GeometryCollection).contains(&own.flat)
        });
        let types = Vec::from_iter(self.types.iter().copied().chain(declared));
        // This version has no names for types with M, and an empty list stands for any.
        let names = Vec::from_iter(types.iter().filter(|_| !types.iter().any(|own| own.has_m)).map(WkbType::to_string));
        let crs = self.layout.crs.as_ref().map(|crs| crs.projjson()).transpose()?;
        let boxes = Value::from_iter(SIDES.map(|side| (side, json!([covering, side]))));
        let mut column = json!({"encoding": "WKB", "geometry_types": names, "crs": crs, "covering": {"bbox": boxes}});
        if let Some(extent) = self.extent.filter(|extent| extent.iter().sum::<f64>().is_finite()) {
            column["bbox"] = json!(extent);
        }
        Ok(json!({"version": "1.1.0", "primary_column": name, "columns": {name: column}}))
    }
}

impl Sink for ParquetSink {
    fn next_layer(&mut self, _: &Layout, _: &Staged, _: &Control) -> Result<()> {
        Err(Error::internal("a Parquet file has one layer"))
    }

    fn write(&mut self, attributes: &Batch, geometries: &Geometries, staged: &Staged, control: &Control) -> Result<()> {
        if attributes.has_own_ids && self.layout.named_key().is_none() {
            super::warn_of_renumbering(control);
        }
        control.check()?;
        let mut arrays =
            self.columns.iter_mut().map(|column| column.array(attributes, control)).collect::<Result<Vec<_>>>()?;
        arrays.extend(self.spatial.is_some().then(|| self.spatial_arrays(geometries, control)).into_iter().flatten());
        let names = self.columns.iter().map(|column| (&column.name, column.metadata()));
        let names = names.chain(self.spatial.iter().flatten().map(|name| (name, Default::default())));
        let field = |((name, metadata), array): ((&String, _), &ArrayRef)| {
            ArrowField::new(name, array.data_type().clone(), true).with_metadata(metadata)
        };
        let begun = self.writer.take().map_or_else(|| self.begin(names.zip(&arrays).map(field).collect()), Ok);
        let (writer, schema) = self.writer.insert(begun.map_err(|cause| failure(staged, cause))?);
        let options = RecordBatchOptions::new().with_row_count(Some(attributes.count()));
        let batch = RecordBatch::try_new_with_options(schema.clone(), arrays, &options).map_err(Error::internal)?;
        writer.write(&batch).map_err(|cause| failure(staged, cause))
    }

    fn describe(&mut self, quantities: &Object) -> Result<bool> {
        self.metadata.insert(quantities::TAG.to_string_lossy().into_owned(), json!(quantities).to_string());
        Ok(true)
    }

    fn finish(mut self: Box<Self>, staged: &Staged, control: &Control) -> Result<()> {
        if self.writer.is_none() {
            self.write(&Batch::empty(&self.layout.like), &Geometries::default(), staged, control)?;
        }
        let geo = self.spatial.as_ref().map(|names| self.geo_metadata(names)).transpose()?;
        self.metadata.extend(geo.map(|geo| ("geo".to_owned(), geo.to_string())));
        let (mut writer, schema) = self.writer.ok_or_else(|| Error::internal("the writer was not begun"))?;
        // Arrow's readers look for the metadata inside the schema, so that must wait for the extent.
        let schema = encode_arrow_schema(&(*schema).clone().with_metadata(self.metadata.clone()));
        let items = std::collections::BTreeMap::from_iter(
            self.metadata.into_iter().chain([(ARROW_SCHEMA_META_KEY.to_owned(), schema)]),
        );
        items.into_iter().for_each(|(key, value)| writer.append_key_value_metadata(KeyValue::new(key, value)));
        writer.close().map(drop).map_err(|cause| failure(staged, cause))
    }
}

fn failure(staged: &Staged, cause: ParquetError) -> Error {
    match &cause {
        ParquetError::External(inner) if let Some(cause) = inner.downcast_ref::<std::io::Error>() => {
            super::failed(staged, cause.kind().into())
        }
        other => err!(
            "write_failed",
            "Could not make {}: {other}. Leave out the field that it names, or write a .gpkg.",
            staged.target
        ),
    }
}
