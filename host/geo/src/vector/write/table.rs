//! Writing layers as tables, with points as two columns and other geometry as well-known text.
//!
//! GDAL's drivers are not used: they round reals and 64-bit integers, and let text become a formula.

use std::fs::File;
use std::io::Write;

use geowarrant_common::{GeometryType, WkbType, could_be_formula};
use geowarrant_protocol::{Control, Error, Result};
use serde_json::Value;

use super::spreadsheet::{Spreadsheet, unwritable};
use super::{Layout, Sink, create_file, failed, warn_of_changes};
use crate::Staged;
use crate::geometry::{Geometries, Geometry};
use crate::table::{Role, role_of};
use crate::vector::field::Field;
use crate::vector::places::Places;
use crate::vector::{Batch, encoding};

pub struct TableSink {
    file: TableFile,
    /// How many columns the geometry takes: none, one of text, or x and y.
    geometry_columns: usize,
    fields: Vec<Field>,
    /// The source's own coordinates, where they still hold. They keep a row that has only one.
    axes: Option<[Field; 2]>,
    has_key: bool,
    /// The name and type of every column.
    header: Vec<(String, &'static str)>,
}

enum TableFile {
    Text(Box<Delimited>),
    Workbook(Box<Spreadsheet>),
}

impl TableSink {
    pub fn create(layout: &Layout, staged: &Staged, control: &Control) -> Result<Self> {
        let file = match staged.driver {
            "CSV" => TableFile::Text(Box::new(Delimited::create(layout, staged)?)),
            _ => TableFile::Workbook(Box::default()),
        };
        let mut sink =
            Self { file, geometry_columns: 0, fields: Vec::new(), axes: None, has_key: false, header: Vec::new() };
        sink.next_layer(layout, staged, control)?;
        Ok(sink)
    }

    fn lay_out(&mut self, layout: &Layout, control: &Control) -> Result<()> {
        let crs_id = layout.crs.as_ref().and_then(|crs| crs.id.as_deref());
        let is_wgs84 = crs_id == Some("EPSG:4326");
        const POINT: WkbType = WkbType { flat: GeometryType::Point, has_z: false, has_m: false };
        let mut names = match layout.geometry_type {
            None => vec![],
            Some(POINT) if is_wgs84 => vec!["longitude".to_owned(), "latitude".to_owned()],
            Some(POINT) => vec!["x".to_owned(), "y".to_owned()],
            Some(_) => vec!["WKT".to_owned()],
        };
        (self.fields, self.axes) = (layout.written_fields()?, None);
        // A table's own coordinates would otherwise stand there twice, or be out of date.
        if let (Some(Places::Points { axes, .. }), 2) = (&layout.like.places, names.len()) {
            self.fields.retain(|field| axes.iter().all(|axis| axis.name != field.name));
            if layout.like.crs()? == layout.crs {
                names = axes.iter().map(|axis| axis.name.clone()).collect();
                self.axes = Some(axes.clone());
            }
        }
        let are_degrees =
            is_wgs84 && names.iter().all(|name| matches!(role_of(name), Some((Role::Longitude | Role::Latitude, _))));
        if layout.crs.is_some() && !names.is_empty() && !are_degrees {
            let spelling =
                crs_id.map_or_else(|| "the WKT that vector_info gives for the source".to_owned(), str::to_owned);
            control.warn(
                "crs_not_recorded",
                &format!("A table cannot record its CRS. To read it again, pass src_crs: {spelling}."),
            );
        }

        self.geometry_columns = names.len();
        self.header = names.into_iter().zip(if self.geometry_columns == 2 { ["x", "y"] } else { ["wkt"; 2] }).collect();
        let (mut renamed, mut retyped, format) = (Vec::new(), Vec::new(), layout.format()?);
        for field in &self.fields {
            let is_taken =
                self.header[..self.geometry_columns].iter().any(|(name, _)| name.eq_ignore_ascii_case(&field.name));
            let name = if is_taken { format!("{}_attribute", field.name) } else { field.name.clone() };
            let dtype = if format.as_text.contains(&field.dtype) { "text" } else { field.dtype };
            renamed.extend(is_taken.then(|| format!("{} is {name}", field.name)));
            retyped.extend((dtype != field.dtype).then(|| format!("{} was {} and is text", field.name, field.dtype)));
            self.header.push((name, dtype));
        }
        self.header.extend(layout.named_key().map(|name| (name.to_owned(), "int64")));
        self.has_key = layout.named_key().is_some();
        warn_of_changes("field_renamed", "The geometry's columns take these names", &renamed, control);
        warn_of_changes("field_type_changed", &format!("{} cannot hold these types", format.driver), &retyped, control);
        Ok(())
    }

    fn geometry_cells(&self, geometry: Option<&Geometry>) -> Vec<Value> {
        match (self.geometry_columns, geometry, geometry.and_then(Geometry::bounds)) {
            (1, Some(geometry), _) => vec![geometry.wkt().into()],
            (2, _, Some([x, y, ..])) => vec![x.into(), y.into()],
            (count, ..) => vec![Value::Null; count],
        }
    }
}

impl Sink for TableSink {
    fn next_layer(&mut self, layout: &Layout, staged: &Staged, control: &Control) -> Result<()> {
        self.lay_out(layout, control)?;
        match &mut self.file {
            TableFile::Text(text) => text.begin(&self.header, staged),
            TableFile::Workbook(workbook) => {
                workbook.begin(&layout.layer_name(), &self.header, control).map_err(unwritable)
            }
        }
    }

    fn write(&mut self, attributes: &Batch, geometries: &Geometries, staged: &Staged, control: &Control) -> Result<()> {
        if attributes.has_own_ids && !self.has_key {
            super::warn_of_renumbering(control);
        }
        let read = |fields: &[Field]| fields.iter().map(|field| attributes.values(field)).collect::<Result<Vec<_>>>();
        let (columns, axes) = (read(&self.fields)?, self.axes.as_ref().map(|axes| read(axes)).transpose()?);
        for (index, geometry) in geometries.0.iter().enumerate() {
            control.check()?;
            let mut row = match (&axes, geometry) {
                (Some(axes), None) => axes
                    .iter()
                    .map(|axis| Some(axis.json(index)).filter(Value::is_number).unwrap_or_default())
                    .collect(),
                _ => self.geometry_cells(geometry.as_ref()),
            };
            row.extend(
                columns
                    .iter()
                    .map(|column| column.json(index))
                    .chain(self.has_key.then(|| attributes.ids()[index].into())),
            );
            match &mut self.file {
                TableFile::Text(text) => text.write(&row, &self.header, staged)?,
                TableFile::Workbook(workbook) => workbook.write(&row, &self.header).map_err(unwritable)?,
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, staged: &Staged, control: &Control) -> Result<()> {
        match self.file {
            TableFile::Text(text) => text.finish(staged, control),
            TableFile::Workbook(workbook) => {
                workbook.finish(create_file(&staged.main_file(), staged)?, staged, control)
            }
        }
    }
}

struct Delimited {
    writer: csv::Writer<File>,
    encoding: String,
    /// How many texts were kept from becoming formulas.
    escaped: u64,
}

impl Delimited {
    fn create(layout: &Layout, staged: &Staged) -> Result<Self> {
        let ((encoding, has_mark), mut file) = (layout.text_encoding()?, create_file(&staged.main_file(), staged)?);
        file.write_all(if has_mark { "\u{feff}" } else { "" }.as_bytes()).map_err(|cause| failed(staged, cause))?;
        Ok(Self { writer: csv::Writer::from_writer(file), encoding, escaped: 0 })
    }

    /// The types go into a `.csvt` file, which GDAL and QGIS read too.
    fn begin(&mut self, header: &[(String, &'static str)], staged: &Staged) -> Result<()> {
        let type_name = |(_, dtype): &(String, &str)| match *dtype {
            "x" => "CoordX",
            "y" => "CoordY",
            "wkt" => "WKT",
            "bool" => "Integer(Boolean)",
            "int16" | "int32" => "Integer",
            "int64" => "Integer64",
            "float32" | "float64" => "Real",
            "date" => "Date",
            "time" => "Time",
            "datetime" => "DateTime",
            _ => "String",
        };
        let (main, types) = (staged.main_file(), header.iter().map(type_name).collect::<Vec<_>>().join(","));
        if main.extension() == "csv" {
            writeln!(create_file(&main.sibling(&format!("{}.csvt", main.stem())), staged)?, "{types}")
                .map_err(|cause| failed(staged, cause))?;
        }
        let names: Vec<Value> = header.iter().map(|(name, _)| name.as_str().into()).collect();
        self.write(&names, &[], staged)
    }

    fn write(&mut self, row: &[Value], header: &[(String, &'static str)], staged: &Staged) -> Result<()> {
        let mut record = csv::ByteRecord::new();
        for (column, value) in row.iter().enumerate() {
            let is_text = header.get(column).is_none_or(|(_, dtype)| *dtype == "text");
            let text = match value {
                Value::Null => String::new(),
                Value::String(text) if is_text && could_be_formula(text) => {
                    self.escaped += 1;
                    format!("'{text}")
                }
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            record.push_field(&encoding::encode(&text, &self.encoding)?);
        }
        self.writer.write_byte_record(&record).map_err(|cause| match cause.into_kind() {
            csv::ErrorKind::Io(cause) => failed(staged, cause),
            other => Error::internal(format!("{other:?}")),
        })
    }

    fn finish(mut self, staged: &Staged, control: &Control) -> Result<()> {
        if self.escaped > 0 {
            let message = format!(
                "{} text(s) begin with = + - or @, and were given a leading ' so that no spreadsheet runs them. An .xlsx or .gpkg keeps them as they are.",
                self.escaped
            );
            control.warn("formulas_escaped", &message);
        }
        self.writer.flush().map_err(|cause| failed(staged, cause))
    }
}
