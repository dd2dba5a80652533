//! Moving coordinates between two CRSs.

use std::sync::{Arc, LazyLock};

use gdal::spatial_ref::{CoordTransform, CoordTransformOptions};
use gdal_sys::OGRCoordinateTransformationH;
use geowarrant_protocol::sync::{Memo, Spares};
use geowarrant_protocol::{Error, Result};

use super::{Crs, proj};
use crate::{Bounds, Point, ffi};

const MAX_OPERATION_POINTS: usize = 10_000;

type Key = (Crs, Crs, Option<[u64; 4]>);

/// Finding the way between two CRSs takes milliseconds; using it takes microseconds.
static KNOWN: LazyLock<Memo<Key, Transformer>> = LazyLock::new(|| Memo::new(128));

pub struct Operation {
    pub name: String,
    pub accuracy: Option<f64>,
    pub ballpark: bool,
}

struct Movable(CoordTransform);

// SAFETY: GDAL attaches a transformation to the calling thread's PROJ context at each use, and it is lent to one thread at a time.
unsafe impl Send for Movable {}

#[derive(Clone)]
pub struct Transformer {
    source: Crs,
    pub(crate) target: Crs,
    area: Option<Bounds>,
    transformations: Arc<Spares<Movable>>,
}

impl Transformer {
    pub fn new(source: &Crs, target: &Crs, area: Option<Bounds>) -> Result<Self> {
        let key = (source.clone(), target.clone(), area.map(|area| area.map(f64::to_bits)));
        KNOWN.get_or_try(key, || {
            let transformer =
                Self { transformations: Arc::default(), source: source.clone(), target: target.clone(), area };
            transformer.with_handle(|_| ())?;
            Ok(transformer)
        })
    }

    fn find_way(&self) -> Result<Movable> {
        let (from, to) = (self.source.spatial_ref()?, self.target.spatial_ref()?);
        let (made, _) = ffi::listen(|| {
            let mut options = CoordTransformOptions::new()?;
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

    pub fn operations(&self, points: &[Point]) -> Result<Vec<Option<Operation>>> {
        if points.len() > MAX_OPERATION_POINTS {
            return Err(Error::new(
                "limit_exceeded",
                format!("Operations are looked up for at most {MAX_OPERATION_POINTS} points at once. Send fewer."),
            ));
        }
        Ok(proj::operations(&self.source.wkt, &self.target.wkt, self.area, points))
    }

    pub(crate) fn with_handle<T>(&self, work: impl FnOnce(OGRCoordinateTransformationH) -> T) -> Result<T> {
        // SAFETY: the handle is used only while it is lent.
        self.transformations.lend(|| self.find_way(), |transformation| work(unsafe { transformation.0.to_c_hct() }))
    }
}

fn no_way(source: &Crs, target: &Crs) -> Error {
    Error::new(
        "no_transformation",
        format!(
            "There is no way from {} to {}: one is a local CRS, is for another planet, or has no inverse. Choose another CRS, or correct the source's with src_crs.",
            source.name, target.name
        ),
    )
}
