//! PMTiles, for web maps. The layers go into a GeoPackage first, since their extent decides how far in the tiles go.

use std::ptr::null_mut;

use geowarrant_protocol::{Control, Result, bail};
use geowarrant_workspace::CheckedPath;

use super::dataset::DatasetSink;
use super::format::FORMATS;
use super::format::{MOST_ZOOM, TILES_DRIVER};
use super::{Layout, Sink};
use crate::geometry::{Geometries, union};
use crate::open::{self, Kind};
use crate::vector::Batch;
use crate::{Bounds, Staged, ffi};

/// Its tiles place a vertex to under a metre.
const USUAL_ZOOM: u8 = 14;
/// At the closest zoom: how many tiles the features may lie in by default, and at most.
const TILES: [f64; 2] = [20_000.0, 5_000_000.0];

pub struct TileSink {
    draft: Box<DatasetSink>,
    max_zoom: Option<u8>,
    extent: Option<Bounds>,
    /// The count of the features, and the sums of their boxes' half perimeters and areas, as shares of the map.
    spread: [f64; 3],
}

impl TileSink {
    pub fn create(layout: &Layout, staged: &Staged, control: &Control) -> Result<Self> {
        let draft = DatasetSink::create(layout, &FORMATS[0], draft_path(staged), staged, control)?.into();
        Ok(Self { draft, max_zoom: layout.max_zoom, extent: None, spread: [0.0; 3] })
    }

    /// No fewer than there will be.
    fn tiles_at(&self, zoom: u8) -> f64 {
        let (across, [width, height]) = (2f64.powi(zoom.into()), self.extent.map_or([0.0; 2], share_of_the_map));
        let [count, edges, areas] = self.spread;
        (count + edges * across + areas * across * across).min((width * across + 1.0) * (height * across + 1.0))
    }
}

fn draft_path(staged: &Staged) -> CheckedPath {
    staged.stage.draft("layers.gpkg")
}

/// In Web Mercator: a box's width and height.
fn share_of_the_map([west, south, east, north]: Bounds) -> [f64; 2] {
    let northing = |latitude: f64| latitude.clamp(-85.06, 85.06).to_radians().tan().asinh();
    [(east - west) / 360.0, (northing(north) - northing(south)) / std::f64::consts::TAU]
}

impl Sink for TileSink {
    fn next_layer(&mut self, layout: &Layout, staged: &Staged, control: &Control) -> Result<()> {
        self.draft.next_layer(layout, staged, control)
    }

    fn write(&mut self, attributes: &Batch, geometries: &Geometries, staged: &Staged, control: &Control) -> Result<()> {
        for [width, height] in geometries.bounds().into_iter().flatten().map(share_of_the_map) {
            self.spread = [self.spread[0] + 1.0, self.spread[1] + width + height, self.spread[2] + width * height];
        }
        self.extent = geometries.extent().into_iter().chain(self.extent).reduce(union);
        self.draft.write(attributes, geometries, staged, control)
    }

    fn finish(self: Box<Self>, staged: &Staged, control: &Control) -> Result<()> {
        let closest = |most: f64, from: u8| (0..=from).rev().find(|zoom| self.tiles_at(*zoom) <= most).unwrap_or(0);
        let (zoom, possible) =
            (self.max_zoom.unwrap_or_else(|| closest(TILES[0], USUAL_ZOOM)), closest(TILES[1], MOST_ZOOM));
        if zoom > possible {
            bail!(
                "limit_exceeded",
                "At zoom {zoom} there may be over {} tiles. Give a max_zoom of {possible} or less.",
                TILES[1]
            );
        } else if self.extent.is_none() {
            bail!("no_geometry", "No feature has a geometry, so {} would have no tile. Write a .gpkg.", staged.target);
        }
        self.draft.finish(staged, control)?;
        let draft = open::open_named(&draft_path(staged).absolute().to_string_lossy(), Kind::Vector, &[]);
        let draft = draft.map_err(|said| open::damaged(&staged.target, &said.cause()))?;
        // By default GDAL leaves features out of a tile that would be large.
        let options = [
            format!("MAXZOOM={zoom}"),
            format!("NAME={}", staged.target.stem()),
            "MAX_SIZE=100000000".to_owned(),
            "MAX_FEATURES=100000000".to_owned(),
        ];
        let arguments = ["-f", TILES_DRIVER].into_iter().chain(options.iter().flat_map(|option| ["-dsco", option]));
        let (name, arguments) =
            (ffi::c_string(staged.main_file().absolute().to_string_lossy())?, ffi::c_list(arguments)?);
        let goes_on = staged.progress(control);
        let (report, data) = ffi::progress(&goes_on);
        // SAFETY: the draft, the name, the options and the callback outlive the call, and a result that is not null is ours to close.
        staged.attempt(control, || unsafe {
            let options = gdal_sys::GDALVectorTranslateOptionsNew(arguments.as_ptr(), null_mut());
            gdal_sys::GDALVectorTranslateOptionsSetProgress(options, report, data);
            let result = gdal_sys::GDALVectorTranslate(
                name.as_ptr(),
                null_mut(),
                1,
                &mut draft.c_dataset(),
                options,
                null_mut(),
            );
            gdal_sys::GDALVectorTranslateOptionsFree(options);
            (!result.is_null() && gdal_sys::GDALClose(result) == gdal_sys::CPLErr::CE_None).then_some(())
        })?;
        let metres = 40_075_017.0 / 4096.0 / 2f64.powi(zoom.into());
        let message = format!(
            "{} is for display, at zoom 0 to {zoom}. Shapes are cut into tiles and rounded to about {metres:.1} m, smaller ones may vanish, and nothing beyond 85 degrees of latitude is shown. Keep the source for analysis.",
            staged.target
        );
        control.warn("generalised", &message);
        Ok(())
    }
}
