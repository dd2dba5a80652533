//! What a load, or an estimate of one, tells its caller.

use geowarrant_kit::prelude::*;

use super::Job;
use super::clouds::Rule;
use super::files::data_files;
use super::stack::Tally;

/// Water and shadow dip below 0 here and there. An offset that is applied twice takes much more with it.
const MOST_NEGATIVE_SHARE: f64 = 0.1;

#[output]
pub struct Loaded {
    /// The file written; null in a dry run.
    output: Option<OutputRef>,
    /// How many items go in.
    item_count: usize,
    /// The ids of items that were left out, since a file of theirs is gone.
    skipped_items: Vec<String>,
    /// How many dates the stack has.
    step_count: usize,
    /// Each date's bands, in order. In the file they are named as `red 2024-06-30`.
    band_names: Vec<String>,
    /// The number of columns.
    width: u32,
    /// The number of rows.
    height: u32,
    /// The authority's code, or else WKT.
    crs: String,
    /// [minx, miny, maxx, maxy] in that CRS.
    bounds: [f64; 4],
    /// A cell's width and height in its unit.
    resolution: [f64; 2],
    /// NumPy's name for the type. NaN is nodata.
    dtype: &'static str,
    /// The method for assets whose cells do not coincide with the grid's; null if all do.
    resampling: Option<String>,
    /// What is applied to each band. The stack declares none, so nothing applies it again.
    scaling: Vec<Scaled>,
    /// What hides cells, in the first item.
    mask: Option<Rule>,
    /// In a dry run, what a load would fetch with nothing cached; otherwise what this call fetched.
    bytes_to_transfer: u64,
    /// The stack's size. It is not compressed.
    bytes_to_store: u64,
    /// The stack's steps, in order of time.
    steps: Vec<Step>,
}

#[output]
struct Scaled {
    band: String,
    scale: f64,
    offset: f64,
    /// item, file, modis_divisor, landsat_collection2, sentinel2_baseline, offset_already_applied, call or none.
    source: &'static str,
    item_count: usize,
}

#[output]
struct Step {
    /// By the sun at the place, or for single items in UTC.
    date: String,
    /// The ids of the step's items.
    items: Vec<String>,
    /// The share of the area that has values in the first band.
    valid_fraction: Option<f64>,
    /// The share that the mask hid.
    masked_fraction: Option<f64>,
}

impl Job {
    pub(super) fn estimate(&self, method: &str) -> Result<Loaded> {
        let mut bytes = 0;
        for (file, window) in self.files.iter().zip(&self.windows) {
            bytes += match &file.opened {
                Some(opened) => opened.dataset.raster()?.transfer_bytes(window.unwrap_or(Window {
                    column: 0,
                    row: 0,
                    width: 0,
                    height: 0,
                })),
                None => file.size.unwrap_or(0),
            };
        }
        let whole = Vec::from_iter(self.files.iter().filter(|file| file.opened.is_none()));
        if !whole.is_empty() {
            let unknown = whole.iter().filter(|file| file.size.is_none()).count();
            let left_out = if unknown > 0 {
                format!(" The size of {unknown} is unknown, and not in the estimate.")
            } else {
                String::new()
            };
            warning!(
                "whole_downloads",
                "{} asset(s) cannot be read in parts, and would be downloaded whole.{left_out}",
                whole.len()
            );
        }
        if let Some(limit) = call::limit("output_bytes").filter(|limit| self.stored_bytes() > *limit) {
            warning!(
                "limit_exceeded",
                "The stack would pass the limit of {limit} bytes. Take a smaller area, fewer items or a coarser resolution."
            );
        }
        Ok(self.describe(None, method, bytes, |_| None))
    }

    pub(super) fn report(&self, output: &str, method: &str, tallies: &[Tally], inside: u64) -> Result<Loaded> {
        let empty = tallies.iter().filter(|tally| tally.valid == 0).count();
        if empty > 0 {
            warning!(
                "empty_steps",
                "{empty} of {} date(s) have no value in the area: all is masked, nodata or off the scene.",
                tallies.len()
            );
        }
        let share = |tally: &Tally| tally.negative as f64 / tally.offset_values.max(1) as f64;
        let worst = tallies.iter().enumerate().max_by(|(_, a), (_, b)| share(a).total_cmp(&share(b)));
        if let Some((step, tally)) = worst.filter(|(_, tally)| share(tally) > MOST_NEGATIVE_SHARE) {
            let date = self.scenes.iter().find(|scene| scene.step == step).map_or("", |scene| &scene.date);
            let remedy = "Unless that is water or shadow, the offset was already in the pixels: pass value_offset: 0";
            warning!(
                "many_negative",
                "After the offset, {} of the values of {date} lie below 0. {remedy}.",
                percent(share(tally))
            );
        }
        let output = OutputRef::new(output, json!({"band_count": self.band_count()}));
        let fraction = |count: u64| (count as f64 / inside.max(1) as f64 * 1e4).round() / 1e4;
        Ok(self.describe(Some(output), method, http::transferred(), |step| {
            Some([tallies[step].valid, tallies[step].masked].map(fraction))
        }))
    }

    fn describe(
        &self,
        output: Option<OutputRef>,
        method: &str,
        bytes: u64,
        fractions: impl Fn(usize) -> Option<[f64; 2]>,
    ) -> Loaded {
        let mut steps = Vec::from_iter(self.scenes.chunk_by(|a, b| a.step == b.step).map(|scenes| Step {
            date: scenes[0].date.clone(),
            items: scenes.iter().map(|scene| scene.id.clone()).collect(),
            valid_fraction: fractions(scenes[0].step).map(|[valid, _]| valid),
            masked_fraction: fractions(scenes[0].step).map(|[_, masked]| masked),
        }));
        if report::fit(&mut steps, &mut 9000) > 0 {
            warning!(
                "truncated",
                "steps lists {} of {} dates. The stack has them all.",
                steps.len(),
                self.step_count()
            );
        }
        let (grid, mut scaling, mut bands) = (
            self.frame.grid,
            self.scalings(),
            Vec::from_iter(self.scenes[0].planes.iter().map(|plane| plane.name.clone())),
        );
        if report::fit(&mut scaling, &mut 3000) + report::fit(&mut bands, &mut 1500) > 0 {
            call::warn("truncated", "band_names or scaling is cut short. raster_info names every band.");
        }
        let mut skipped_items = self.skipped.clone();
        report::fit(&mut skipped_items, &mut 1500);
        let resamples = data_files(&self.files).any(|file| !self.frame.coincides_with(file));
        Loaded {
            output,
            item_count: self.scenes.len(),
            skipped_items,
            step_count: self.step_count(),
            band_names: bands,
            width: grid.size.width,
            height: grid.size.height,
            crs: self.frame.crs.text(),
            bounds: grid.bounds().to_array(),
            resolution: grid.transform.resolution(),
            dtype: self.dtype(),
            resampling: resamples.then(|| method.to_owned()),
            scaling,
            mask: self.scenes[0].mask.as_ref().map(|(.., rule)| rule.clone()),
            bytes_to_transfer: bytes,
            bytes_to_store: self.stored_bytes(),
            steps,
        }
    }

    fn scalings(&self) -> Vec<Scaled> {
        let mut all: Vec<Scaled> = Vec::new();
        for plane in self.scenes.iter().flat_map(|scene| &scene.planes) {
            let (band, scaling) = (plane.name.clone(), plane.applied.scaling);
            let own = Scaled {
                band,
                scale: scaling.scale,
                offset: scaling.offset,
                source: plane.applied.source,
                item_count: 1,
            };
            match all.iter_mut().find(|row| {
                (&row.band, row.scale, row.offset, row.source) == (&own.band, own.scale, own.offset, own.source)
            }) {
                Some(row) => row.item_count += 1,
                None => all.push(own),
            }
        }
        all
    }
}
