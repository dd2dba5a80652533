//! Placing and warping a raster whose cells lie on a mesh.

use std::ffi::{c_int, c_void};
use std::slice::from_raw_parts_mut;

use gdal::{Dataset, GeoTransformEx};
use gdal_sys::*;
use geowarrant_protocol::{Error, Result, err};

use super::{Band, GeoTransform, Grid, Raster, Warp};
use crate::crs::{Crs, Transformer};
use crate::cube::{Mesh, Place};
use crate::{NOWHERE, Point, ffi, open};

/// Between a mesh's columns and rows, and places in some CRS.
pub(super) struct Mapping<'a> {
    mesh: &'a Mesh,
    /// There, and back.
    ways: [Transformer; 2],
}

impl Mapping<'_> {
    pub fn transform(&self, points: &[Point], backwards: bool) -> Result<Vec<Point>> {
        if backwards {
            return Ok(self.ways[1].transform(points)?.into_iter().map(|place| self.mesh.cell(place)).collect());
        }
        self.ways[0].transform(&Vec::from_iter(points.iter().map(|cell| self.mesh.place(*cell))))
    }

    /// Square cells, as many along the diagonal as the source has. That is GDAL's rule too.
    pub fn suggest_grid(&self, raster: &Raster) -> Result<Grid> {
        const STEPS: u32 = 200;
        let [width, height] = [raster.width, raster.height].map(f64::from);
        let cell = |step: u32| {
            [f64::from(step % (STEPS + 1)) * width, f64::from(step / (STEPS + 1)) * height]
                .map(|at| at / f64::from(STEPS))
        };
        let places = self.transform(&Vec::from_iter((0..(STEPS + 1).pow(2)).map(cell)), false)?;
        let [(west, east), (south, north)] = [0, 1].map(|axis| {
            places.iter().fold((f64::NAN, f64::NAN), |(low, high), place| (low.min(place[axis]), high.max(place[axis])))
        });
        let side = Some((east - west).hypot(north - south) / width.hypot(height)).filter(|side| side.is_normal());
        let side = side.ok_or_else(|| {
            err!(
                "no_transformation",
                "No part of {} lies on that map. Choose a CRS that covers the data.",
                raster.source.path
            )
        })?;
        let [width, height] = [east - west, north - south].map(|length| (length / side).ceil() as u32);
        Ok(Grid { width, height, transform: [west, side, 0.0, north, 0.0, -side] })
    }
}

impl Raster {
    pub fn is_uneven(&self) -> bool {
        self.mesh().is_some()
    }

    fn mesh(&self) -> Option<&Mesh> {
        if let Place::Uneven(mesh) = &self.cube()?.place { Some(mesh) } else { None }
    }

    pub(super) fn mapping(&self, crs: &Crs) -> Result<Option<Mapping<'_>>> {
        let Some(mesh) = self.mesh() else { return Ok(None) };
        let own = self.required_crs()?;
        Ok(Some(Mapping { mesh, ways: [Transformer::new(&own, crs, None)?, Transformer::new(crs, &own, None)?] }))
    }

    /// The parts of a ring in its own CRS that lie on an uneven grid, in columns and rows, and their share of its area.
    pub fn cover(&self, ring: &[Point]) -> (Vec<Vec<Point>>, f64) {
        self.mesh().map(|mesh| mesh.cover(ring)).unwrap_or_default()
    }
}

/// A mapping onto the cells of a grid.
struct Onto<'a> {
    mapping: Mapping<'a>,
    /// From cells to places, and back.
    transforms: [GeoTransform; 2],
}

unsafe extern "C" fn transform(
    onto: *mut c_void,
    backwards: c_int,
    count: c_int,
    x: *mut f64,
    y: *mut f64,
    _z: *mut f64,
    succeeded: *mut c_int,
) -> c_int {
    let count = count.max(0) as usize;
    // SAFETY: the warp was given a live `Onto`, and passes arrays of `count` items.
    let (Onto { mapping, transforms }, x, y, succeeded) = unsafe {
        (
            &*onto.cast::<Onto>(),
            from_raw_parts_mut(x, count),
            from_raw_parts_mut(y, count),
            from_raw_parts_mut(succeeded, count),
        )
    };
    let apply = |transform: &GeoTransform, [x, y]: Point| Point::from(transform.apply(x, y));
    let points = Vec::from_iter(
        x.iter().zip(&*y).map(|(x, y)| if backwards == 0 { [*x, *y] } else { apply(&transforms[0], [*x, *y]) }),
    );
    let moved = mapping.transform(&points, backwards != 0).unwrap_or_else(|_| vec![NOWHERE; count]);
    for (index, point) in moved.into_iter().enumerate() {
        let point = if backwards == 0 { apply(&transforms[1], point) } else { point };
        succeeded[index] = (point[0] + point[1]).is_finite().into();
        [x[index], y[index]] = if succeeded[index] == 0 { [f64::INFINITY; 2] } else { point };
    }
    1
}

impl Warp {
    /// gdalwarp takes no transformer of ours, so its engine is set up here. Of `arguments`, the `-wo` ones count.
    pub(super) fn fill_from_mesh(
        &self,
        source: &Dataset,
        target: &Dataset,
        bands: &[Band],
        arguments: &[String],
        goes_on: &impl ffi::Progress,
    ) -> Result<()> {
        const METHODS: &[(&str, GDALResampleAlg::Type)] = {
            use GDALResampleAlg::*;
            &[
                ("bilinear", GRA_Bilinear),
                ("cubic", GRA_Cubic),
                ("cubic_spline", GRA_CubicSpline),
                ("lanczos", GRA_Lanczos),
                ("average", GRA_Average),
                ("rms", GRA_RMS),
                ("mode", GRA_Mode),
                ("max", GRA_Max),
                ("min", GRA_Min),
                ("med", GRA_Med),
                ("q1", GRA_Q1),
                ("q3", GRA_Q3),
                ("sum", GRA_Sum),
            ]
        };
        let forwards = target.geo_transform().map_err(Error::internal)?;
        let crs = Crs::parse(&self.source.registry, &target.projection())?;
        let mapping = self.source.mapping(&crs)?.ok_or_else(|| Error::internal("the raster has no mesh"))?;
        let mut onto = Onto { mapping, transforms: [forwards, forwards.invert().map_err(Error::internal)?] };
        let given = arguments
            .windows(2)
            .filter(|pair| pair[0] == "-wo" && !pair[1].starts_with("NUM_THREADS"))
            .map(|pair| pair[1].as_str());
        // The mesh may lie anywhere within the output, so its rim alone would not find it.
        let settings = ffi::c_list(given.chain([
            "SAMPLE_GRID=YES",
            "SAMPLE_STEPS=101",
            "SOURCE_EXTRA=16",
            "ERROR_OUT_IF_EMPTY_SOURCE_WINDOW=NO",
        ]))?;
        let ((width, height), declared) =
            (target.raster_size(), target.rasterband(1).ok().and_then(|band| band.no_data_value()));
        // SAFETY: both datasets, `onto` and `goes_on` outlive the operation. The options own their copies, and both are destroyed once.
        let (status, complaints) = ffi::listen(|| unsafe {
            let options = GDALCreateWarpOptions();
            let own = &mut *options;
            (own.hSrcDS, own.hDstDS, own.papszWarpOptions) =
                (source.c_dataset(), target.c_dataset(), CSLDuplicate(settings.as_ptr()));
            (own.pfnTransformer, own.pTransformerArg) = (Some(transform as _), (&raw mut onto).cast());
            (own.pfnProgress, own.pProgressArg) = ffi::progress(goes_on);
            own.eResampleAlg = METHODS
                .iter()
                .find(|(name, _)| *name == self.resampling)
                .map_or(GDALResampleAlg::GRA_NearestNeighbour, |(_, method)| *method);
            own.nDstAlphaBand = if target.raster_count() > bands.len() { target.raster_count() as c_int } else { 0 };
            GDALWarpInitDefaultBandMapping(options, bands.len() as c_int);
            bands[0].nodata().into_iter().for_each(|nodata| GDALWarpInitSrcNoDataReal(options, nodata));
            declared.into_iter().for_each(|nodata| GDALWarpInitDstNoDataReal(options, nodata));
            let operation = GDALCreateWarpOperation(options);
            let status =
                (!operation.is_null()).then(|| GDALChunkAndWarpImage(operation, 0, 0, width as c_int, height as c_int));
            GDALDestroyWarpOperation(operation);
            GDALDestroyWarpOptions(options);
            status
        });
        (status == Some(CPLErr::CE_None))
            .then_some(())
            .ok_or_else(|| open::damaged(&self.source.source.path, &complaints.cause()))
    }
}
