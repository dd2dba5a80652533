//! Batches of geometries. Every operation makes a new batch, which shares what it left unchanged.

mod buffer;
mod cut;
mod derived;
mod ground;
mod index;
mod long_edges;
mod members;
mod ogr;
mod operand;
mod prepared;
mod rasterize;
mod region;
mod reproject;
mod rings;
mod seam;
mod shape;
mod simplify;
mod size;
mod surroundings;
mod validity;

pub use ground::Ground;
pub use index::{Index, Pair};
pub use long_edges::LongEdges;
pub(super) use ogr::{Geometry, ogr_type, wkb_type};
pub(super) use operand::Operand;
pub use prepared::Predicate;
pub use region::Region;
pub use reproject::{Fate, Fit};
pub use simplify::Simplification;
pub use size::{Edges, Size};
pub use surroundings::{Surface, Surroundings};

use std::sync::Arc;

use geowarrant_protocol::{Control, Error, Result, bail, err, err_argument};
use geowarrant_wkb_type::WkbType;
use rayon::prelude::*;

use super::{Bounds, Point, ffi};
use crate::threads::on_all_cores;

const MAX_GEOMETRIES: usize = 1 << 24;
/// For one geometry that an operation makes.
const MAX_VERTICES: usize = 1 << 24;

type Slot = Option<Arc<Geometry>>;

#[derive(Clone, Default)]
pub struct Geometries(pub(super) Vec<Slot>);

impl FromIterator<Option<Geometry>> for Geometries {
    fn from_iter<T: IntoIterator<Item = Option<Geometry>>>(geometries: T) -> Self {
        Self(geometries.into_iter().map(|geometry| geometry.map(Arc::new)).collect())
    }
}

impl Geometries {
    pub fn parse(texts: &[String]) -> Result<Self> {
        texts.iter().map(|text| Geometry::from_wkt(text).map(Some)).collect()
    }

    pub fn decode(encoded: &[Vec<u8>]) -> Result<Self> {
        let malformed = || Error::new("invalid_geometry", "A geometry is not well-known binary.");
        ffi::listen(|| encoded.iter().map(|wkb| Geometry::from_wkb(wkb).map(Some).ok_or_else(malformed)).collect()).0
    }

    pub fn join(batches: &[&Self]) -> Result<Self> {
        check_count(batches.iter().map(|batch| batch.0.len()).sum())?;
        Ok(Self(batches.iter().flat_map(|batch| batch.0.iter().cloned()).collect()))
    }

    pub fn select(&self, indices: &[u32]) -> Result<Self> {
        check_count(indices.len())?;
        indices.iter().map(|index| self.at(*index).cloned()).collect::<Result<_>>().map(Self)
    }

    fn at(&self, index: u32) -> Result<&Slot> {
        self.0.get(index as usize).ok_or_else(|| err_argument!("The batch has no geometry {index}."))
    }

    fn each<T: Default>(&self, look: impl Fn(&Geometry) -> T) -> Vec<T> {
        self.0.iter().map(|slot| slot.as_deref().map(&look).unwrap_or_default()).collect()
    }

    /// Works on each geometry that is there, over all cores. The results keep their order, and so do failures.
    fn in_parallel<T: Default + Send>(
        &self,
        control: &Control,
        work: impl Fn(usize, &Arc<Geometry>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        on_each(&self.0, control, |index, slot| {
            slot.as_ref().map_or_else(|| Ok(T::default()), |geometry| work(index, geometry))
        })
    }

    pub fn wkb_types(&self) -> Vec<WkbType> {
        self.each(Geometry::wkb_type)
    }

    pub fn bounds(&self) -> Vec<Option<Bounds>> {
        self.each(Geometry::bounds)
    }

    pub fn vertex_counts(&self) -> Vec<u32> {
        self.each(Geometry::vertex_count)
    }

    /// Area and length.
    pub fn measures(&self) -> Vec<(f64, f64)> {
        // SAFETY: the geometry is live. It warns, and gives 0, where it has no area.
        let area = |geometry: &Geometry| unsafe { gdal_sys::OGR_G_Area(geometry.handle()) };
        ffi::listen(|| self.each(|geometry| (area(geometry), length(geometry)))).0
    }

    pub fn texts(&self) -> Vec<Option<String>> {
        self.each(|geometry| Some(geometry.wkt()))
    }

    pub fn paths(&self, index: u32) -> Result<Vec<Vec<Point>>> {
        let paths = self.at(index)?.iter().flat_map(|geometry| geometry.paths());
        Ok(paths.map(|path| path.vertices.iter().map(|vertex| [vertex[0], vertex[1]]).collect()).collect())
    }

    /// Each path with its fill.
    pub fn outlines(&self) -> Vec<Vec<(Vec<Point>, i8)>> {
        self.each(Geometry::outline)
    }

    pub fn affine(&self, [a, b, c, d, e, f]: [f64; 6], control: &Control) -> Result<Self> {
        let move_one = |_, geometry: &Arc<Geometry>| {
            let mut paths = geometry.paths();
            for [x, y, ..] in paths.iter_mut().flat_map(|path| &mut path.vertices) {
                (*x, *y) = (a * *x + b * *y + c, d * *x + e * *y + f);
            }
            Ok(Some(Arc::new(geometry.with_paths(&paths))))
        };
        self.in_parallel(control, move_one).map(Self)
    }

    pub fn densify(&self, longest: f64, control: &Control) -> Result<Self> {
        let added = self.each(length).iter().sum::<f64>() / longest;
        if !(longest > 0.0 && added < MAX_VERTICES as f64) {
            return Err(too_many_vertices());
        }
        // SAFETY: the copy is ours alone.
        let split = |copy| unsafe { gdal_sys::OGR_G_Segmentize(copy, longest) };
        self.in_parallel(control, |_, geometry| Ok(Some(Arc::new(geometry.changed(split))))).map(Self)
    }

    pub fn to_multi(&self) -> Self {
        let wrap = |slot: &Slot| slot.as_ref()?.to_multi().map(Arc::new).or_else(|| slot.clone());
        Self(self.0.iter().map(wrap).collect())
    }
}

/// Over all cores. The results keep their order, and so do failures.
fn on_each<I: Sync, T: Send>(
    items: &[I],
    control: &Control,
    work: impl Fn(usize, &I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let one = |(index, item)| control.check().and_then(|()| work(index, item));
    if let [only] = items {
        return Ok(vec![one((0, only))?]);
    }
    let outcomes: Vec<Result<T>> = on_all_cores(|| items.par_iter().enumerate().map(one).collect());
    outcomes.into_iter().collect()
}

fn length(geometry: &Geometry) -> f64 {
    let of_path = |path: &ogr::Path| -> f64 {
        path.vertices.windows(2).map(|ends| (ends[1][0] - ends[0][0]).hypot(ends[1][1] - ends[0][1])).sum()
    };
    geometry.paths().iter().map(of_path).sum()
}

pub(super) fn check_count(count: usize) -> Result<()> {
    if count > MAX_GEOMETRIES {
        bail!(
            "limit_exceeded",
            "At most {MAX_GEOMETRIES} geometries can be held at once. Work on a part of the layer."
        );
    }
    Ok(())
}

fn too_many_vertices() -> Error {
    err!(
        "limit_exceeded",
        "Following a shape closely enough would take more than {MAX_VERTICES} vertices. Clip it to a smaller area first."
    )
}
