//! Layers, batches of features, and their geometries.

mod combined;
mod drawing;
mod export;
mod mover;
mod reconciler;
mod region;
mod repairs;

use std::collections::BTreeMap;

pub use combined::{Combination, Combined, NOBODY, Renamed};
pub use drawing::{Drawing, LINE_STRING, MULTI_POLYGON, POLYGON};
pub use export::{Export, Sink, Written};
pub use mover::Mover;
pub use reconciler::{Reconciled, Reconciler};
pub use repairs::Repairs;

pub use crate::bindings::geowarrant::plugin::geometry::{
    Geometries, Index, Measure, Neighbour, Pair, Path, Region, Surroundings,
};
pub use crate::bindings::geowarrant::plugin::vector::{Batch, Field, Layer, Vector, VectorLayout, VectorWriter};
use crate::{Bounds, Dataset, Error, Result, Value, call, report};

/// Enough features to make a host call cheap, and few enough to keep memory level.
pub const BATCH_SIZE: u32 = 4096;

const LISTED_IDS: usize = 10;
const LEADING_FIELDS: usize = 6;

const SHAPES: &[&str] = &[
    "Unknown",
    "Point",
    "LineString",
    "Polygon",
    "MultiPoint",
    "MultiLineString",
    "MultiPolygon",
    "GeometryCollection",
    "CircularString",
    "CompoundCurve",
    "CurvePolygon",
    "MultiCurve",
    "MultiSurface",
    "Curve",
    "Surface",
    "PolyhedralSurface",
    "TIN",
    "Triangle",
];

/// The name for an ISO WKB type code, such as `MultiPolygon Z`.
pub fn type_name(code: u32) -> String {
    let dimensions = ["", " Z", " M", " ZM"][code as usize / 1000 % 4];
    format!("{}{dimensions}", SHAPES.get(code as usize % 1000).unwrap_or(&SHAPES[0]))
}

/// 0 for points, 1 for lines and 2 for polygons. None for a type that may hold any.
pub fn dimension(code: u32) -> Option<u32> {
    match code % 1000 {
        0 | 7 => None,
        1 | 4 => Some(0),
        2 | 5 | 8 | 9 | 11 | 13 => Some(1),
        _ => Some(2),
    }
}

impl Dataset {
    /// The layer that the settings name, or the only one.
    pub fn layer(&self) -> Result<Layer> {
        Vector::open(self)?.layer(None)
    }
}

impl Layer {
    /// The layer, unless it is a table without geometry.
    pub fn spatial(self) -> Result<Self> {
        let remedy = "If two of its columns hold coordinates, pass x_field and y_field; vector_info lists the columns and any other layers.";
        let refusal =
            Error::new("no_geometry", format!("The layer {} is a table without geometry. {remedy}", self.name()));
        self.geometry_type().map(|_| self).ok_or(refusal)
    }

    /// The extent in its header or, if it must be exact, that of its features.
    pub fn extent_if(&self, is_exact: bool) -> Result<Option<Bounds>> {
        let mut census = Census::default();
        if !is_exact {
            return self.extent();
        }
        self.for_each_batch(|batch| {
            census.add(&batch.geometries());
            Ok(())
        })?;
        Ok(census.bounds)
    }

    /// Lets a large layer's index skip what lies outside. A small one is read whole: GDAL's filter would also
    /// skip features without geometry, and may misjudge an invalid one.
    pub fn narrow_if_large(&self, bounds: Option<Bounds>) -> Result<()> {
        const INDEXED_FROM: u64 = 100_000;
        if let (Some(bounds), INDEXED_FROM..) = (bounds, self.feature_count()?) {
            self.narrow(bounds);
        }
        Ok(())
    }

    /// Gives `visit` every batch from the start, and reports progress through the current step.
    pub fn for_each_batch(&self, mut visit: impl FnMut(Batch) -> Result<()>) -> Result<()> {
        self.rewind();
        let (total, mut done) = (self.feature_count()?.max(1) as f64, 0.0);
        self.rewind();
        while let Some(batch) = self.next_batch(BATCH_SIZE)? {
            done += batch.ids().len() as f64;
            visit(batch)?;
            call::progress(done / total)?;
        }
        Ok(())
    }
}

impl Geometries {
    /// A batch of one missing geometry.
    pub fn missing() -> Result<Self> {
        Self::join(&[])?.union()
    }

    /// With the empty ones missing, so that their type does not count.
    pub fn without_empty(&self) -> Result<Self> {
        let bounds = self.bounds();
        let places: Vec<u32> =
            (0..).zip(&bounds).map(|(place, own)| own.map_or(bounds.len() as u32, |_| place)).collect();
        Self::join(&[self, &Self::missing()?])?.select(&places)
    }

    /// Round all of them.
    pub fn extent(&self) -> Option<Bounds> {
        self.bounds().into_iter().flatten().reduce(Bounds::union)
    }
}

/// Of a numeric field, where an infinity is a text.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_bool().map(f64::from)).or_else(|| value.as_str()?.parse().ok())
}

/// The indices of the items that pass a test.
pub fn indices_where<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> bool) -> Vec<u32> {
    (0..).zip(items).filter_map(|(index, item)| test(item).then_some(index)).collect()
}

/// Features that something befell, for one warning about them all.
#[derive(Default)]
pub struct Tally {
    pub count: u64,
    first_ids: Vec<i64>,
}

impl Tally {
    /// Adds the features at these indices of a batch with these ids.
    pub fn add(&mut self, indices: &[u32], ids: &[i64]) {
        self.count += indices.len() as u64;
        self.first_ids.extend(
            indices.iter().filter_map(|index| ids.get(*index as usize)).take(LISTED_IDS - self.first_ids.len()),
        );
    }

    /// `what` completes "3 features ...".
    pub fn warn(&self, code: &str, what: &str) {
        let ids: Vec<_> = self.first_ids.iter().map(i64::to_string).collect();
        let more = if self.count > LISTED_IDS as u64 { ", …" } else { "" };
        if self.count > 0 {
            call::warn(code, format!("{} feature(s) (FID {}{more}) {what}", self.count, ids.join(", ")));
        }
    }
}

/// What a run of geometries really holds, whatever a header says.
#[derive(Default)]
#[non_exhaustive]
pub struct Census {
    pub features: u64,
    pub without_geometry: u64,
    /// By ISO WKB type code.
    pub types: BTreeMap<u32, u64>,
    pub bounds: Option<Bounds>,
}

impl Census {
    pub fn add(&mut self, geometries: &Geometries) {
        for code in geometries.type_codes() {
            self.features += 1;
            match code {
                0 => self.without_geometry += 1,
                _ => *self.types.entry(code).or_default() += 1,
            }
        }
        self.bounds = geometries.extent().into_iter().chain(self.bounds).reduce(Bounds::union);
    }
}

impl Field {
    pub fn is_whole(&self) -> bool {
        self.dtype.starts_with("int") || self.dtype == "bool"
    }

    pub fn is_number(&self) -> bool {
        self.is_whole() || self.dtype.starts_with("float")
    }

    pub fn new(name: impl Into<String>, dtype: &str) -> Self {
        Self { name: name.into(), dtype: dtype.to_owned() }
    }
}

impl Layer {
    /// As `define`, with this layer as the base. A new field whose name is taken gets a number, and a warning says so.
    pub fn extended(&self, output: &str, mut fields: Vec<Field>, geometry_type: Option<u32>) -> Result<Self> {
        let mut taken: Vec<String> = self.fields().into_iter().map(|field| field.name.to_lowercase()).collect();
        let mut renamed = Vec::new();
        for Field { name, .. } in &mut fields {
            let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
            let free = candidates.find(|candidate| !taken.contains(candidate)).unwrap_or_default();
            renamed.extend((free != *name).then(|| format!("{name} is {free}")));
            taken.push(free.clone());
            *name = free;
        }
        if !renamed.is_empty() {
            let message =
                format!("{} has fields of these names, so in the output {}.", self.name(), renamed.join("; "));
            call::warn("field_renamed", message);
        }
        Self::define(output, Some(self), &fields, geometry_type)
    }

    /// The field or key of this name, in any letter case.
    pub fn field(&self, name: &str) -> Result<Field> {
        let all = || self.fields().into_iter().chain(self.key().map(|key| Field::new(key, "int64")));
        let found = all()
            .find(|field| field.name == name)
            .or_else(|| all().find(|field| field.name.to_lowercase() == name.trim().to_lowercase()));
        found.ok_or_else(|| {
            let known = report::clip(&all().map(|field| field.name).collect::<Vec<_>>().join(", "), 1000);
            Error::new(
                "unknown_field",
                format!("{} has no field {:?}. Its fields are: {known}.", self.name(), report::clip(name, 100)),
            )
        })
    }

    /// The dimensions of its geometries, from 0 for points, the lowest first. Where it declares none, its first features tell.
    pub fn dimensions(&self) -> Result<Vec<u32>> {
        let codes = match self.geometry_type().and_then(dimension) {
            Some(declared) => return Ok(vec![declared]),
            None => self.next_batch(BATCH_SIZE)?.map(|batch| batch.geometries().explode()).transpose()?,
        };
        self.rewind();
        let found: Vec<u32> = codes.iter().flat_map(|(parts, _)| parts.type_codes()).filter_map(dimension).collect();
        Ok((0..3).filter(|dimension| found.contains(dimension)).collect())
    }

    /// The few fields by which a result tells its features apart.
    pub fn leading_fields(&self) -> Vec<String> {
        self.fields()
            .into_iter()
            .filter(|field| field.dtype != "binary")
            .take(LEADING_FIELDS)
            .map(|field| field.name)
            .collect()
    }

    /// For a layer from `define`: a batch with these values in its added columns.
    pub fn batch_of(&self, base: Option<&Batch>, rows: &[Vec<Value>]) -> Result<Batch> {
        self.make_batch(base, &serde_json::to_string(rows)?)
    }
}

impl Batch {
    /// A field's values, with None for null. One of another type is an error.
    pub fn values<T: serde::de::DeserializeOwned>(&self, field: &str) -> Result<Vec<Option<T>>> {
        serde_json::from_str(&self.column(field)?).map_err(|cause| {
            Error::invalid_argument(format!(
                "The field {field} holds something else than is needed: {cause}. Choose another."
            ))
        })
    }

    /// A field's values, with null for NaN too.
    pub fn cells(&self, field: &Field) -> Result<Vec<Value>> {
        let is_real = field.dtype.starts_with("float");
        let known = |value: Value| if is_real && value == "nan" { Value::Null } else { value };
        Ok(serde_json::from_str::<Vec<Value>>(&self.column(&field.name)?)?.into_iter().map(known).collect())
    }

    /// A numeric field's values, with None for null and NaN.
    pub fn numbers(&self, field: &Field) -> Result<Vec<Option<f64>>> {
        Ok(self.cells(field)?.iter().map(number).collect())
    }

    /// These attributes of each feature as an object, with long texts cut.
    pub fn brief_rows(&self, fields: &[String]) -> Result<Vec<Value>> {
        let columns = fields.iter().map(|name| Ok(self.column(name)?.parse()?)).collect::<Result<Vec<Value>>>()?;
        let brief = |value: &Value| value.as_str().map_or_else(|| value.clone(), |text| report::clip(text, 120).into());
        let row = |index: usize| {
            fields.iter().zip(&columns).map(|(name, column)| (name.as_str(), brief(&column[index]))).collect()
        };
        Ok((0..self.ids().len()).map(row).collect())
    }

    /// The attributes of the first features, each as an object.
    pub fn first_rows(&self, limit: u32) -> Result<Vec<Value>> {
        Ok(serde_json::from_str(&self.rows(limit))?)
    }
}
