//! Moving coordinates between two CRSs.

use std::sync::Arc;

use gdal::spatial_ref::{CoordTransform, CoordTransformOptions};
use gdal_sys::OGRCoordinateTransformationH;
use geowarrant_protocol::sync::Pool;
use geowarrant_protocol::{Error, Result, bail, err};

use super::Crs;
use super::proj::{self, MissingOperation, Operation};
use crate::{Bounds, Point, ffi};

const MAX_OPERATION_POINTS: usize = 10_000;

struct Movable(CoordTransform);

// SAFETY: GDAL attaches a transformation to the calling thread's PROJ context at each use, and it is lent to one thread at a time.
unsafe impl Send for Movable {}

#[derive(Clone)]
pub struct Transformer {
    pub(crate) source: Crs,
    pub(crate) target: Crs,
    area: Option<Bounds>,
    /// Between the horizontal parts.
    transformations: Arc<Pool<Movable>>,
    /// Between the whole CRSs, where there is a way that is no guess.
    for_heights: Arc<Pool<Option<Movable>>>,
}

impl Transformer {
    pub fn new(source: &Crs, target: &Crs, area: Option<Bounds>) -> Result<Self> {
        let key = (source.clone(), target.clone(), area.map(|area| area.map(f64::to_bits)));
        source.registry.transformers.get_or_insert_with(&key, || {
            let transformer = Self {
                transformations: Arc::default(),
                for_heights: Arc::default(),
                source: source.clone(),
                target: target.clone(),
                area,
            };
            transformer.with_handle(|_| ())?;
            Ok(transformer)
        })
    }

    fn ends(&self, heights: bool) -> Result<[Crs; 2]> {
        let (source, target) = (&self.source, &self.target);
        Ok(if heights { [source.clone(), target.clone()] } else { [source.horizontal()?, target.horizontal()?] })
    }

    fn find_way(&self, heights: bool) -> Result<Movable> {
        let [from, to] = self.ends(heights)?;
        let (from, to) = (from.spatial_ref()?, to.spatial_ref()?);
        let (made, _) = ffi::listen(|| {
            let mut options = CoordTransformOptions::new()?;
            options.set_ballpark_allowed(!heights)?;
            if let Some([west, south, east, north]) = self.area {
                options.set_area_of_interest(west, south, east, north)?;
            }
            CoordTransform::new_with_options(&from, &to, &options)
        });
        made.map(Movable).map_err(|_| no_way(&self.source, &self.target))
    }

    pub fn transform(&self, points: &[Point]) -> Result<Vec<Point>> {
        self.with_handle(|handle| {
            // SAFETY: the handle is lent to this thread, and each array holds `count` items.
            ffi::transform_points(points, |count, x, y, z, succeeded| unsafe {
                gdal_sys::OCTTransformEx(handle, count, x, y, z, succeeded);
            })
        })?
    }

    /// Of x, y, z and m. False unless every one could be moved.
    pub(crate) fn move_vertices(&self, vertices: &mut [&mut [f64; 4]]) -> Result<bool> {
        // A ring's last vertex repeats its first.
        let is_closed = matches!(vertices, [first, .., last] if first[..3] == last[..3]);
        let count = vertices.len() - usize::from(is_closed);
        let axes = (0..3).flat_map(|axis| vertices[..count].iter().map(move |vertex| vertex[axis]));
        let (mut axes, mut succeeded) = (Vec::from_iter(axes), vec![0; count]);
        let length = i32::try_from(count).map_err(Error::internal)?;
        // SAFETY: the handle is lent to this thread, and each of the three parts of `axes` holds `count` items.
        self.with_handle(|handle| unsafe {
            let x = axes.as_mut_ptr();
            gdal_sys::OCTTransformEx(handle, length, x, x.add(count), x.add(2 * count), succeeded.as_mut_ptr())
        })?;
        for (vertex, index) in vertices.iter_mut().zip((0..count).cycle()) {
            (0..3).for_each(|axis| vertex[axis] = axes[axis * count + index]);
        }
        Ok(!succeeded.contains(&0))
    }

    /// Of any number.
    pub(crate) fn transform_all(&self, points: &[Point]) -> Result<Vec<Point>> {
        Ok(points.chunks(1 << 20).map(|chunk| self.transform(chunk)).collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn operations(&self, points: &[Point]) -> Result<Vec<Option<Operation>>> {
        if points.len() > MAX_OPERATION_POINTS {
            bail!(
                "limit_exceeded",
                "Operations are looked up for at most {MAX_OPERATION_POINTS} points at once. Send fewer."
            );
        }
        let [from, to] = self.ends(false)?;
        Ok(proj::operations(&from.wkt, &to.wkt, self.area, points))
    }

    /// Whether both CRSs say what their heights are, and differ.
    pub fn changes_heights(&self) -> bool {
        self.source.heights.as_ref().zip(self.target.heights.as_ref()).is_some_and(|(from, to)| from != to)
    }

    /// The height that each x, y and z has in the target. NaN where it cannot be converted.
    pub fn heights(&self, positions: impl Iterator<Item = [f64; 3]>) -> Result<Vec<f64>> {
        let (mut x, mut y, mut z): (Vec<f64>, Vec<f64>, Vec<f64>) = positions.map(<(_, _, _)>::from).collect();
        if !self.changes_heights() || z.is_empty() {
            return Ok(z);
        }
        let (count, mut succeeded) = (i32::try_from(z.len()).map_err(Error::internal)?, vec![0; z.len()]);
        self.for_heights.lend(
            || Result::<_>::Ok(self.find_way(true).ok()),
            |way| {
                let Some(way) = way else { return };
                // SAFETY: the transformation is lent to this thread, and each array holds `count` items.
                ffi::listen(|| unsafe {
                    let [x, y, z] = [&mut x, &mut y, &mut z].map(|axis| axis.as_mut_ptr());
                    gdal_sys::OCTTransformEx(way.0.to_c_hct(), count, x, y, z, succeeded.as_mut_ptr())
                });
            },
        )?;
        Ok(z.into_iter()
            .zip(succeeded)
            .map(|(z, done)| if done != 0 && z.is_finite() { z } else { f64::NAN })
            .collect())
    }

    /// At a place in WGS 84: for positions, or else for heights.
    pub fn best_missing(&self, place: Point, heights: bool) -> Option<MissingOperation> {
        let (ends, hundredths) = (self.ends(heights).ok()?, place.map(|angle| (angle * 100.0).round() as i32));
        let search = || {
            Result::<_>::Ok(proj::best_missing(
                &ends[0].wkt,
                &ends[1].wkt,
                hundredths.map(|count| f64::from(count) / 100.0),
            ))
        };
        self.source.registry.missing.get_or_insert_with(&(ends.clone(), hundredths), search).ok()?
    }

    pub(crate) fn with_handle<T>(&self, work: impl FnOnce(OGRCoordinateTransformationH) -> T) -> Result<T> {
        // SAFETY: the handle is used only while it is lent.
        self.transformations
            .lend(|| self.find_way(false), |transformation| work(unsafe { transformation.0.to_c_hct() }))
    }
}

fn no_way(source: &Crs, target: &Crs) -> Error {
    err!(
        "no_transformation",
        "There is no way from {} to {}: one is a local CRS, is for another planet, or has no inverse. Choose another CRS, or correct the source's with src_crs.",
        source.name,
        target.name
    )
}
