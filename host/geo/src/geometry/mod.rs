//! Batches of geometries. Every operation makes a new batch, which shares what it left unchanged.

mod buffer;
mod cut;
mod derived;
mod edit;
mod grid;
mod ground;
mod index;
mod long_edges;
mod members;
mod ogr;
mod operand;
mod pairs;
mod prepared;
mod rasterize;
mod region;
mod reproject;
mod rings;
mod seam;
mod shape;

mod size;
mod snap;
mod surroundings;
mod validity;
mod wkb;

pub use ground::Ground;
pub use index::Index;
pub use long_edges::LongEdges;
pub(super) use ogr::{Ogr, ogr_type, wkb_type};
pub(super) use operand::Operand;
pub use pairs::Pair;
pub use prepared::Predicate;
pub use region::Region;
pub use reproject::{Fate, Fit};

pub use size::{Edges, Size};
pub use snap::SnapTargets;
pub use surroundings::{Surface, Surroundings};
pub(super) use wkb::write_header;
pub use wkb::{Geometry, Path};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use geowarrant_common::WkbType;
use geowarrant_protocol::{Control, Error, Result, bail, err, err_argument};
use rayon::prelude::*;

use super::{Bounds, Point, ffi};
use crate::columns::Scalar;
use crate::threads::on_all_cores;

const MAX_GEOMETRIES: usize = 1 << 24;
/// For one geometry that an operation makes.
const MAX_VERTICES: usize = 1 << 24;

/// A batch is shared among the cores in so many runs.
const RUNS: usize = 64;

type Slot = Option<Geometry>;

#[derive(Clone, Default)]
pub struct Geometries(pub(super) Vec<Slot>);

impl FromIterator<Option<Geometry>> for Geometries {
    fn from_iter<T: IntoIterator<Item = Option<Geometry>>>(geometries: T) -> Self {
        Self(geometries.into_iter().collect())
    }
}

impl Geometries {
    pub fn parse(texts: &[String]) -> Result<Self> {
        texts.iter().map(|text| Geometry::from_wkt(text).map(Some)).collect()
    }

    pub fn decode(encoded: &[Vec<u8>]) -> Result<Self> {
        let malformed = || Error::new("invalid_geometry", "A geometry is not well-known binary.");
        ffi::listen(|| {
            encoded
                .iter()
                .map(|wkb| (!wkb.is_empty()).then(|| Geometry::from_wkb(&wkb[..]).ok_or_else(malformed)).transpose())
                .collect()
        })
        .0
    }

    /// Each shares the column's memory. Gives the row of one that is no well-known binary.
    pub(crate) fn of_wkb(column: &dyn Array) -> Result<Self, usize> {
        let shared = column.as_binary_opt::<i32>();
        let read = |row: usize| match (shared, Scalar::at(column, row)) {
            (_, Scalar::Null | Scalar::Bytes([])) => Some(None),
            (Some(all), Scalar::Bytes(wkb)) => {
                Geometry::from_wkb(all.values().slice_with_length(all.value_offsets()[row] as usize, wkb.len()))
                    .map(Some)
            }
            (None, Scalar::Bytes(wkb)) => Geometry::from_wkb(wkb).map(Some),
            _ => None,
        };
        let mut all = Vec::with_capacity(column.len());
        ffi::listen(|| (0..column.len()).try_for_each(|row| read(row).map(|one| all.push(one)).ok_or(row))).0?;
        Ok(Self(all))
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
        self.0.iter().map(|slot| slot.as_ref().map(&look).unwrap_or_default()).collect()
    }

    /// Works on each geometry that is there, over all cores. The results keep their order, and so do failures.
    fn in_parallel<T: Default + Send>(
        &self,
        control: &Control,
        work: impl Fn(usize, &Geometry) -> Result<T> + Sync,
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

    /// Round all of them.
    pub fn extent(&self) -> Option<Bounds> {
        self.0.iter().flatten().filter_map(Geometry::bounds).reduce(union)
    }

    pub fn vertex_counts(&self) -> Vec<u32> {
        self.each(Geometry::vertex_count)
    }

    /// Area and length.
    pub fn measures(&self) -> Vec<(f64, f64)> {
        self.each(measure)
    }

    /// In the plane, with curves as short straight segments.
    pub fn encode(&self) -> Vec<Vec<u8>> {
        self.each(|own| own.straightened().as_ref().unwrap_or(own).with_axes(false, false).wkb().to_vec())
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

    /// With curves as short straight segments.
    pub fn vertex_paths(&self) -> Vec<Vec<Path>> {
        self.each(|own| own.straightened().as_ref().unwrap_or(own).paths())
    }

    pub fn with_vertex_paths(&self, all: &[Vec<Path>]) -> Result<Self> {
        let misfit = || err_argument!("Each geometry needs as many paths as it has.");
        let remake = |(slot, paths): (&Slot, &Vec<Path>)| {
            let Some(own) = slot else { return Ok(None) };
            let straight = own.straightened().unwrap_or_else(|| own.clone());
            (straight.leaves().len() == paths.len()).then(|| Some(straight.with_paths(paths))).ok_or_else(misfit)
        };
        if all.len() == self.0.len() { self.0.iter().zip(all).map(remake).collect() } else { Err(misfit()) }
    }

    pub fn affine(&self, [a, b, c, d, e, f]: [f64; 6], control: &Control) -> Result<Self> {
        let move_one = |_, geometry: &Geometry| {
            let mut paths = geometry.paths();
            for [x, y, ..] in paths.iter_mut().flat_map(|path| &mut path.vertices) {
                (*x, *y) = (a * *x + b * *y + c, d * *x + e * *y + f);
            }
            Ok(Some(geometry.with_paths(&paths)))
        };
        self.in_parallel(control, move_one).map(Self)
    }

    pub fn densify(&self, longest: f64, control: &Control) -> Result<Self> {
        let added = self.each(|geometry| measure(geometry).1).iter().sum::<f64>() / longest;
        if !(longest > 0.0 && added < MAX_VERTICES as f64) {
            return Err(too_many_vertices());
        }
        self.in_parallel(control, |_, geometry| Ok(Some(geometry.segmentized(longest)))).map(Self)
    }

    pub fn to_multi(&self) -> Self {
        let wrap = |slot: &Slot| slot.as_ref()?.to_multi().or_else(|| slot.clone());
        Self(self.0.iter().map(wrap).collect())
    }
}

/// Over all cores. The results keep their order, and so do failures.
fn on_each<I: Sync, T: Send>(
    items: &[I],
    control: &Control,
    work: impl Fn(usize, &I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let run = |(first, items): (usize, &[I])| {
        // Where the work is light, looking at the clock would cost more than it does.
        let check = |index: usize| if index.is_multiple_of(16) || items.len() < 64 { control.check() } else { Ok(()) };
        (first..)
            .zip(items)
            .map(|(index, item)| check(index).and_then(|()| work(index, item)))
            .collect::<Result<Vec<T>>>()
    };
    if items.len() < 2 {
        return run((0, items));
    }
    let length = items.len().div_ceil(RUNS);
    let runs = || items.par_chunks(length).enumerate().map(|(number, items)| run((number * length, items))).collect();
    let (outcomes, mut all): (Vec<_>, _) = (on_all_cores(runs), Vec::with_capacity(items.len()));
    outcomes.into_iter().try_for_each(|some| some.map(|some| all.extend(some)))?;
    Ok(all)
}

/// Area and length in the plane.
fn measure(geometry: &Geometry) -> (f64, f64) {
    let (straightened, mut area, mut length) = (geometry.straightened(), 0.0, 0.0);
    straightened.as_ref().unwrap_or(geometry).for_each_leaf(|leaf| {
        let (Some(first), mut twice_area) = (leaf.points().next(), 0.0) else { return };
        for (from, to) in leaf.points().zip(leaf.points().skip(1)) {
            length += (to[0] - from[0]).hypot(to[1] - from[1]);
            twice_area += (from[0] - first[0]) * (to[1] - first[1]) - (to[0] - first[0]) * (from[1] - first[1]);
        }
        area += leaf.ring.map_or(0.0, |_| f64::from(leaf.fill()) * f64::abs(twice_area) / 2.0);
    });
    (area, length)
}

pub(crate) fn union(a: Bounds, b: Bounds) -> Bounds {
    [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]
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
