//! Resampling a raster onto an output's grid, as gdalwarp does.

mod canvas;
mod chunks;
mod kernels;
mod plain;
mod scale;
mod scanlines;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gdal::Dataset;
use geowarrant_protocol::{Control, Result, bail_argument, clip};

use self::canvas::Canvas;
use self::plain::Plain;
use super::planes::Planes;
use super::{Band, Dtype, Layout, Raster, Writer, lending, utilities};
use crate::crs::{Crs, Heights};
use crate::{ffi, open, threads};

const METHODS: &[&str] = &[
    "nearest",
    "bilinear",
    "cubic",
    "cubic_spline",
    "lanczos",
    "average",
    "rms",
    "mode",
    "max",
    "min",
    "med",
    "q1",
    "q3",
    "sum",
];

/// Up to here, setting PROJ up on further threads costs more than they save.
const CELLS_FOR_ONE_THREAD: u64 = 256 * 256;
/// Each holds a chunk and its source. Further cores work within the chunks.
const MOST_CHUNKS_AT_ONCE: usize = 4;
/// A chunk's progress is counted in so many steps.
const STEPS: f64 = 1000.0;

#[derive(Clone)]
pub struct Warp {
    pub source: Arc<Raster>,
    pub resampling: String,
    pub checks_round_trip: bool,
    pub converts_heights: bool,
    /// GDAL's XSCALE and YSCALE. Without them it chooses for each chunk.
    pub scale: Option<[f64; 2]>,
}

impl Warp {
    pub fn run(&self, target: &Writer, control: &Control) -> Result<()> {
        let source = &self.source;
        if source.band_count != target.layout.band_count {
            bail_argument!("A warp's source and output must have as many bands.");
        }
        let (layout, has_alpha) = (&target.layout, target.ends_with_alpha());
        let scaled = layout.crs.as_ref().map_or_else(|| Ok(self.clone()), |crs| self.scaled_for(layout.grid, crs))?;
        let is_even = !source.is_uneven() && self.resampling != "sum" && (scaled.scale.is_some() || !self.has_kernel());
        let chunks = chunks::of(layout, is_even)?;
        // Other formats are read through one handle.
        let can_reopen = source.driver == "GTiff" && source.is_plain();
        let threads = if can_reopen { target.cores.min(MOST_CHUNKS_AT_ONCE).min(chunks.len()) } else { 1 };
        let chunks = chunks::dealt(&chunks, threads);
        let sizes = [[source.width, source.height], [layout.grid.width, layout.grid.height]];
        let is_small =
            sizes.iter().all(|[width, height]| u64::from(*width) * u64::from(*height) <= CELLS_FOR_ONE_THREAD);
        let bands = self.data_bands()?;
        let spare_cores = if is_small { 1 } else { target.cores / threads };
        let mut arguments = scaled.arguments(&bands, spare_cores)?;
        if self.converts_heights {
            arguments.extend(self.height_factors(layout.crs.as_ref())?);
        }
        let suits_floats = chunks.len() > 1 && self.has_kernel();
        let canvas = Canvas::new(layout, has_alpha, self.may_give_nodata(layout, &bands)?, suits_floats)?;
        arguments.extend(canvas.arguments());

        let plain = Plain::of(&scaled, &bands, layout, spare_cores > 1).filter(|_| !has_alpha);

        let handle = |thread| match plain.is_some() && can_reopen && spare_cores > 1 {
            true => source.reopen_for(spare_cores),
            false => source.for_thread(thread),
        };
        let own = |thread| Ok(Self { source: handle(thread)?, ..self.clone() });
        let warps = (0..threads).map(own).collect::<Result<Vec<_>>>()?;
        let (goes_on, all_steps) = (target.staged.progress(control), AtomicU64::new(0));
        let warp = |thread: usize, number: usize| {
            let (warp, own_steps) = (&warps[thread], AtomicU64::new(0));
            let goes_on = |fraction: f64| {
                let steps = (fraction * STEPS) as u64;
                let new = steps.saturating_sub(own_steps.fetch_max(steps, Ordering::Relaxed));
                goes_on((all_steps.fetch_add(new, Ordering::Relaxed) + new) as f64 / STEPS / chunks.len() as f64)
            };
            let chunk = chunks[number];
            let planes =
                |cells, dtype: Dtype| (Planes::Stored(cells, dtype, (chunk.cells() * dtype.bytes) as usize), chunk);
            if let Some(cells) = plain.as_ref().map_or(Ok(None), |plain| plain.filled(&warp.source, chunk, &goes_on))? {
                return Ok(planes(cells, layout.cell_type()?));
            }
            let cells = canvas.filled(chunk, |chunk| warp.fill(chunk, &warp.data_bands()?, &arguments, &goes_on))?;
            Ok(planes(cells, canvas.cell_type()?))
        };
        let write = |(planes, chunk)| target.write(planes, chunk, 0, control);
        target.staged.attempt(control, || Some(threads::in_order(chunks.len(), threads, warp, write)))?
    }

    fn has_kernel(&self) -> bool {
        ["bilinear", "cubic", "cubic_spline", "lanczos"].contains(&self.resampling.as_str())
    }

    /// Whether a cell with data could be rounded or clamped onto the output's nodata value. GDAL keeps it off that only if the
    /// value is declared, which rules out its fast kernels.
    fn may_give_nodata(&self, layout: &Layout, bands: &[Band]) -> Result<bool> {
        let Some(nodata) = layout.nodata.filter(|_| !layout.dtype.starts_with("float")) else { return Ok(false) };
        let is_absent = bands.iter().all(|band| band.nodata() == Some(nodata) && band.dtype() == layout.dtype);
        let dtype = layout.cell_type()?;
        let stays_off = match self.resampling.as_str() {
            "nearest" | "mode" | "min" | "max" | "med" | "q1" | "q3" => true,
            "bilinear" | "average" => dtype.ends().contains(&nodata),
            _ => false,
        };
        Ok(!(is_absent && stays_off && dtype.bytes <= 4 && !self.converts_heights))
    }

    /// GDAL applies the shift between two datums, but not a change of unit or from heights to depths.
    fn height_factors(&self, target: Option<&Crs>) -> Result<Vec<String>> {
        let rise = |crs: Option<&Crs>| crs.and_then(|crs| crs.heights.as_ref()).map_or(1.0, Heights::rise);
        let factor = number(rise(self.source.crs()?.as_ref()) / rise(target));
        let option = |name: &str| ["-wo".to_owned(), format!("MULT_FACTOR_VERTICAL_SHIFT{name}={factor}")];
        Ok([option(""), option("_PIPELINE")].concat())
    }

    pub(super) fn data_bands(&self) -> Result<Vec<Band>> {
        let source = &self.source;
        let indices = (1..=source.band_count.max(1)).filter(|index| Some(*index) != source.alpha_index());
        indices.map(|index| Band::new(source, index)).collect()
    }

    pub(super) fn fill(
        &self,
        target: &Dataset,
        bands: &[Band],
        arguments: &[String],
        goes_on: &impl ffi::Progress,
    ) -> Result<()> {
        let source = &self.source;
        // Given both nodata and a mask band, the warp ignores the mask. As an alpha band it counts.
        let mask_as_alpha = source.is_plain()
            && source.alpha_index().is_none()
            && bands[0].has_mask_band()
            && bands.iter().any(|band| band.nodata().is_some());
        let lent = source.lend_all()?;
        let turned = self.turned_towards(target, &lent.gdal_name, bands)?;
        let dataset = lent.dataset();
        if source.is_uneven() {
            return self.fill_from_mesh(&dataset, target, bands, arguments, goes_on);
        }
        let dataset = turned.as_ref().unwrap_or(&dataset);
        let _checking = self.checks_round_trip.then(RoundTripCheck::begin);
        // Only the outcome counts: a warp reports each point that falls off the map as a failure, and goes on.
        let (warped, complaints) = ffi::listen(|| {
            if !mask_as_alpha {
                return utilities::warp(dataset, target, arguments, goes_on);
            }
            let [add_mask, make_alpha] = alpha_arguments(source.band_count);
            let with_mask = utilities::translate(dataset, &add_mask)?;
            let with_alpha = utilities::translate(&with_mask, &make_alpha)?;
            utilities::warp(&with_alpha, target, arguments, goes_on)
        });
        // A failed write is the caller's to tell, and the threads that read keep their reasons to themselves.
        let cause = complaints.failures.first().map_or("some of its cells could not be decoded", String::as_str);
        warped.ok_or_else(|| open::damaged(&source.source.path, cause))
    }

    /// A sum carries each cell to where its own longitude says, so the source is repeated at each turn of the globe that the target meets.
    fn turned_towards(&self, target: &Dataset, name: &str, bands: &[Band]) -> Result<Option<Dataset>> {
        let source = &self.source;
        let is_plain = source.alpha_index().is_none() && !bands[0].has_mask_band() && self.resampling == "sum";
        let (true, Some([x, across, 0.0, y, 0.0, down]), Ok([west, step, ..])) =
            (is_plain, source.transform(), target.geo_transform())
        else {
            return Ok(None);
        };
        if !source.required_crs()?.is_in_degrees()
            || !target.spatial_ref().is_ok_and(|crs| crs.is_geographic())
            || across <= 0.0
        {
            return Ok(None);
        }
        let (east, length, columns) =
            (west + step * target.raster_size().0 as f64, across * f64::from(source.width), 360.0 / across);
        let turns = Vec::from_iter(
            [-1.0, 0.0, 1.0].into_iter().filter(|turn| x + 360.0 * turn < east && x + length + 360.0 * turn > west),
        );
        if turns.iter().all(|turn| *turn == 0.0) || (turns.len() > 1 && (columns - columns.round()).abs() > 1e-3) {
            return Ok(None);
        }
        let offsets = Vec::from_iter(turns.iter().map(|turn| ((turn - turns[0]) * columns).round() as u32));
        let size = [source.width + offsets[offsets.len() - 1], source.height];
        let elements = String::from_iter(bands.iter().map(|band| band.repeated(name, &offsets)));
        let name = lending::frame(size, Some([x + 360.0 * turns[0], across, 0.0, y, 0.0, down]), &elements);
        open::open_named(&name, open::Kind::Raster, &[]).map(Some).map_err(|said| source.damaged(&said))
    }

    pub(super) fn arguments(&self, bands: &[Band], cores: usize) -> Result<Vec<String>> {
        let method = match self.resampling.as_str() {
            "nearest" => "near",
            "cubic_spline" => "cubicspline",
            known if METHODS.contains(&known) => known,
            other => {
                bail_argument!("{:?} is no resampling method. Use one of: {}.", clip(other, 40), METHODS.join(", "));
            }
        };
        let (crs, shift): (_, &[&str]) = match self.converts_heights {
            true => (self.source.placing_crs()?, &["-vshift", "-to", "ALLOW_BALLPARK=NO"]),
            false => (self.source.placing_crs()?.horizontal()?, &["-novshift"]),
        };
        // Overviews may have been made by any method.
        let fixed = ["-r", method, "-ovr", "NONE", "-nomd", "-s_srs", &crs.wkt];
        let mut arguments: Vec<String> = fixed.iter().chain(shift).map(|word| (*word).to_owned()).collect();
        arguments.extend(self.source.source.alpha_is_data.then(|| "-nosrcalpha".to_owned()));
        let span = self.source.transform().map_or(0.0, |transform| transform[1].abs() * f64::from(self.source.width));
        if method == "sum" && crs.is_in_degrees() && span > 359.0 {
            // With approximate places, GDAL loses cells along 180 degrees.
            arguments.extend(["-et", "0"].map(String::from));
        }
        for (axis, scale) in ["X", "Y"].iter().zip(self.scale.into_iter().flatten()) {
            arguments.extend(["-wo".to_owned(), format!("{axis}SCALE={scale}")]);
        }
        // The check is switched on for this thread alone.
        if !self.checks_round_trip && cores > 1 {
            arguments.extend(["-multi", "-wo", &format!("NUM_THREADS={cores}")].map(String::from));
        }
        if let (Some(_), Some(nodata)) = (self.source.source.nodata.first(), bands[0].nodata()) {
            arguments.extend(["-srcnodata", &number(nodata), "-wo", "UNIFIED_SRC_NODATA=PARTIAL"].map(String::from));
        }
        Ok(arguments)
    }
}

struct RoundTripCheck;

impl RoundTripCheck {
    const OPTION: &str = "CHECK_WITH_INVERT_PROJ";

    fn begin() -> Self {
        let _ = gdal::config::set_thread_local_config_option(Self::OPTION, "YES");
        Self
    }
}

impl Drop for RoundTripCheck {
    fn drop(&mut self) {
        let _ = gdal::config::clear_thread_local_config_option(Self::OPTION);
    }
}

fn number(value: f64) -> String {
    format!("{value:e}").to_lowercase()
}

/// Two translations, since GDAL applies no option to a band taken from a mask. The scale makes it opaque in any type.
fn alpha_arguments(band_count: u32) -> [Vec<String>; 2] {
    let words = |line: String| line.split(' ').map(String::from).collect::<Vec<_>>();
    let alpha = band_count + 1;
    [
        [utilities::first_bands(band_count), words("-b mask -of VRT".to_owned())].concat(),
        words(format!("-of VRT -colorinterp_{alpha} alpha -scale_{alpha} 0 1 0 65535")),
    ]
}
