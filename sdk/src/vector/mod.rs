//! Layers, batches of features, and their geometries.

mod attributes;
mod combined;
mod drawing;
mod export;
mod mover;
mod reconciler;
mod region;
mod repairs;
mod tally;

pub use attributes::number;
pub use combined::{Combination, Combined, NOBODY, Renamed};
pub use drawing::{Drawing, LINE_STRING, MULTI_POLYGON, POLYGON};
pub use export::{Export, Sink, Written};
pub use mover::{Fit, Mover};
pub use reconciler::{Reconciled, Reconciler};
pub use repairs::Repairs;
pub use tally::{Census, Tally};

pub use crate::bindings::geowarrant::plugin::geometry::{
    Fate, Geometries, Index, Measure, Neighbour, Pair, Path, Region, Surroundings,
};
pub use crate::bindings::geowarrant::plugin::vector::{Batch, Field, Layer, Vector, VectorLayout, VectorWriter};
use crate::{Bounds, Dataset, Error, Result, call};

/// Enough features to make a host call cheap, and few enough to keep memory level.
pub const BATCH_SIZE: u32 = 4096;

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

    /// Lets the host skip the features of a large layer that lie wholly outside.
    pub fn narrow_if_large(&self, bounds: Option<Bounds>) -> Result<()> {
        const NARROWED_FROM: u64 = 100_000;
        if let (Some(bounds), NARROWED_FROM..) = (bounds, self.feature_count()?) {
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

/// The indices of the items that pass a test.
pub fn indices_where<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> bool) -> Vec<u32> {
    (0..).zip(items).filter_map(|(index, item)| test(item).then_some(index)).collect()
}
