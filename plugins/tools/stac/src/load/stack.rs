//! Reading the scenes block by block, and writing each step's bands.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::WarpStream;

use super::Job;
use super::scenes::{Plane, Reading, Scene};

const BLOCK_SIDE: u32 = 1024;
/// Over all the files that are read side by side.
const CELLS_AT_ONCE: u64 = 48 << 20;
const FILES_AT_ONCE: usize = 96;
/// A source's block may lie under two rows of ours, and must still be cached when the second comes.
const CELLS_IN_A_ROW: u64 = 48 << 20;
const MOST_OPEN_FILES: usize = 256;
/// Smaller scales are those of reflectances, which should hardly be negative.
const REFLECTANCE_SCALE: f64 = 1e-3;

/// What became of one step's cells.
#[derive(Clone, Default)]
pub struct Tally {
    /// In its first band.
    pub valid: u64,
    pub masked: u64,
    /// Over the bands that got a negative offset: how many values there are, and how many lie below 0.
    pub offset_values: u64,
    pub negative: u64,
}

impl Job {
    /// Gives a tally for each step, and the number of cells in the area.
    pub(super) fn write(&self, writer: &RasterWriter, method: &str) -> Result<(Vec<Tally>, u64)> {
        let Size { width, height } = self.frame.grid.size;
        let block = Size { width: width.min(BLOCK_SIDE), height: height.min(BLOCK_SIDE) };
        let blocks = self.frame.grid.size.cover(block);
        let mut reader =
            Reader { job: self, method, warps: HashMap::new(), tallies: vec![Tally::default(); self.step_count()] };
        let count_inside = |all_touched| {
            let counts = blocks
                .iter()
                .map(|window| Ok(self.inside(*window, all_touched)?.map_or(window.cells(), |cells| count(&cells))));
            counts.sum::<Result<u64>>()
        };
        let mut inside_count = count_inside(false)?;
        let all_touched = inside_count == 0;
        if all_touched {
            call::warn(
                "smaller_than_cells",
                "The geometry covers no cell's centre, so the cells that it touches were taken.",
            );
            inside_count = count_inside(true)?;
        }
        let steps = Vec::from_iter(self.scenes.chunk_by(|a, b| a.step == b.step));
        let planes = self.planes_in(&self.scenes[0]);
        let by_cache = CELLS_IN_A_ROW / (u64::from(width) * u64::from(block.height));
        let group_size =
            (by_cache.min(CELLS_AT_ONCE / block.cells()).min(FILES_AT_ONCE as u64) as usize / planes).max(1);
        let (groups, mut done) = (steps.chunks(group_size), 0);
        let total = groups.len() * blocks.len();
        for group in groups {
            reader.warps.clear();
            let scenes = Vec::from_iter(group.iter().copied().flatten());
            for window in &blocks {
                reader.fill(&scenes, *window, self.inside(*window, all_touched)?.as_deref(), writer)?;
                done += 1;
                call::progress(done as f64 / total as f64)?;
            }
        }
        Ok((reader.tallies, inside_count))
    }

    fn inside(&self, window: Window, all_touched: bool) -> Result<Option<Vec<u8>>> {
        let shifted =
            self.frame.shapes.as_ref().map(|shapes| shapes.shifted(-f64::from(window.column), -f64::from(window.row)));
        shifted.map(|shapes| shapes?.rasterize(window.width, window.height, all_touched)).transpose()
    }

    /// Every band of its files, since those are read whole.
    fn planes_in(&self, scene: &Scene) -> usize {
        scene
            .readings()
            .into_iter()
            .filter_map(|reading| self.files[reading.file].opened.as_ref())
            .map(|file| file.bands.len())
            .sum::<usize>()
            .max(1)
    }
}

fn count(inside: &[u8]) -> u64 {
    inside.iter().map(|cell| u64::from(*cell)).sum()
}

struct Reader<'a> {
    job: &'a Job,
    method: &'a str,
    warps: HashMap<Reading, Warp>,
    tallies: Vec<Tally>,
}

impl Reader<'_> {
    /// `scenes` make up whole steps. In each, a cell takes the first value that it is offered.
    fn fill(&mut self, scenes: &[&Scene], window: Window, inside: Option<&[u8]>, writer: &RasterWriter) -> Result<()> {
        let (cells, band_count) = (window.cells() as usize, scenes[0].planes.len());
        let at_once = ((CELLS_AT_ONCE / window.cells()) as usize).min(FILES_AT_ONCE) / self.job.planes_in(scenes[0]);
        let (mut bands, mut clouded) = (vec![Vec::<f64>::new(); band_count], vec![false; cells]);
        let mut coming = Coming::default();
        for (index, scene) in scenes.iter().enumerate() {
            if index % at_once.max(1) == 0 && inside.is_none_or(|inside| inside.contains(&1)) {
                drop(std::mem::take(&mut coming));
                coming = self.start(scenes[index..].iter().take(at_once.max(1)).copied(), window)?;
            }
            let read = coming.take(index % at_once.max(1))?;
            let hidden = self.hidden(scene, &read, window)?;
            for (number, (plane, target)) in scene.planes.iter().zip(&mut bands).enumerate() {
                let Some(stored) = read.get(&plane.reading).map(|bands| &bands[plane.band]) else { continue };
                let is_mask = scene
                    .mask
                    .as_ref()
                    .is_some_and(|(mask, band, _)| (mask.file, *band) == (plane.reading.file, plane.band));
                let (scaling, hidden) = (plane.applied.scaling, hidden.as_deref().filter(|_| !is_mask));
                let mut offered = widened(stored);
                self.hide_codes(plane, &mut offered, window)?;
                let tally = &mut self.tallies[scene.step];
                offered
                    .iter_mut()
                    .zip(inside.unwrap_or_default())
                    .for_each(|(value, inside)| *value = if *inside == 0 { f64::NAN } else { *value });
                for ((value, hidden), clouded) in offered.iter_mut().zip(hidden.unwrap_or_default()).zip(&mut clouded) {
                    *clouded |= (number == 0) & *hidden & !value.is_nan();
                    *value = if *hidden { f64::NAN } else { *value };
                }
                scaling.apply(&mut offered);
                if scaling.offset < 0.0 && scaling.scale < REFLECTANCE_SCALE {
                    tally.offset_values += offered.iter().filter(|value| !value.is_nan()).count() as u64;
                    tally.negative += offered.iter().filter(|value| **value < 0.0).count() as u64;
                }
                if target.is_empty() {
                    *target = offered;
                } else {
                    target
                        .iter_mut()
                        .zip(offered)
                        .for_each(|(value, offered)| *value = if value.is_nan() { offered } else { *value });
                }
            }
            if scenes.get(index + 1).is_none_or(|next| next.step != scene.step) {
                let tally = &mut self.tallies[scene.step];
                bands.iter_mut().for_each(|band| band.resize(cells, f64::NAN));
                tally.valid += bands[0].iter().filter(|value| !value.is_nan()).count() as u64;
                tally.masked +=
                    clouded.iter().zip(&bands[0]).filter(|(clouded, value)| **clouded & value.is_nan()).count() as u64;
                clouded.fill(false);
                for (number, band) in bands.iter_mut().map(std::mem::take).enumerate() {
                    let values = if self.job.is_wide() {
                        Values::Double(band)
                    } else {
                        Values::Single(band.iter().map(|value| *value as f32).collect())
                    };
                    writer.write((scene.step * band_count + number + 1) as u32, window, &values)?;
                }
            }
        }
        Ok(())
    }

    /// And the cells that one was blended into.
    fn hide_codes(&self, plane: &Plane, values: &mut [f64], window: Window) -> Result<()> {
        let Some(file) = self.job.files[plane.reading.file].opened.as_ref().filter(|_| plane.missing.is_possible())
        else {
            return Ok(());
        };
        let hides = |cells: &[f64]| cells.iter().map(|stored| plane.missing.includes(*stored)).collect();
        let tainted = match self.method {
            "nearest" => None,
            method => {
                let picker = Warp::new(&plane.reading.dataset(file).raster()?);
                picker.set_resampling("nearest");
                self.job.tainted(
                    std::slice::from_ref(plane),
                    (&picker, plane.reading.file, plane.band),
                    hides,
                    self.job.frame.grid.part(window),
                    method,
                )?
            }
        };
        for (hidden, value) in tainted.unwrap_or_else(|| hides(values)).into_iter().zip(values) {
            *value = if hidden { f64::NAN } else { *value };
        }
        Ok(())
    }

    /// Where the quality is not known, the cell is not trusted.
    fn hidden(&self, scene: &Scene, read: &HashMap<Reading, Vec<Values>>, window: Window) -> Result<Option<Vec<bool>>> {
        let Some((reading, band, rule)) = &scene.mask else { return Ok(None) };
        let Some(plane) = read.get(reading).and_then(|bands| bands.get(*band)) else {
            return Ok(Some(vec![true; window.cells() as usize]));
        };
        let mut hidden = rule.hidden(&widened(plane), true);
        let (mask, hides) = ((&self.warps[reading], reading.file, *band), |cells: &[f64]| rule.hidden(cells, false));
        let tainted = self.job.tainted(&scene.planes, mask, hides, self.job.frame.grid.part(window), self.method)?;
        hidden.iter_mut().zip(tainted.unwrap_or_default()).for_each(|(hidden, tainted)| *hidden |= tainted);
        Ok(Some(hidden))
    }

    /// Begins to read those of their files that reach the window.
    fn start<'s>(&mut self, scenes: impl Iterator<Item = &'s Scene>, window: Window) -> Result<Coming> {
        let of_scene =
            |(number, scene): (usize, &Scene)| scene.readings().into_iter().map(move |reading| (number, reading));
        let (frame, readings) = (&self.job.frame, Vec::from_iter(scenes.enumerate().flat_map(of_scene)));
        let (grid, mut reaching) = (frame.grid.part(window), VecDeque::new());
        if self.warps.len() + readings.len() > MOST_OPEN_FILES {
            self.warps.clear();
        }
        for (scene, reading) in readings {
            let Some(opened) = &self.job.files[reading.file].opened else { continue };
            if frame.window_in(opened, &grid)?.is_none() {
                continue;
            }
            if let Entry::Vacant(place) = self.warps.entry(reading) {
                let warp = place.insert(Warp::new(&reading.dataset(opened).raster()?));
                warp.set_resampling(if reading.picks { "nearest" } else { self.method });
            }
            reaching.push_back((scene, reading));
        }
        let warps = Vec::from_iter(reaching.iter().map(|(_, reading)| &self.warps[reading]));
        let stream = (!warps.is_empty()).then(|| WarpStream::start(&warps, grid, &frame.crs)).transpose()?;
        Ok(Coming { stream, readings: reaching })
    }
}

/// Files that the host is reading.
#[derive(Default)]
struct Coming {
    stream: Option<WarpStream>,
    /// In the stream's order, each with the number of its scene.
    readings: VecDeque<(usize, Reading)>,
}

impl Coming {
    /// The bands of each of a scene's files.
    fn take(&mut self, scene: usize) -> Result<HashMap<Reading, Vec<Values>>> {
        let mut read = HashMap::new();
        while let (Some(stream), Some((_, reading))) =
            (&self.stream, self.readings.pop_front_if(|(own, _)| *own == scene))
        {
            read.extend(stream.next()?.map(|bands| (reading, bands)));
        }
        Ok(read)
    }
}

pub(super) fn widened(values: &Values) -> Vec<f64> {
    match values {
        Values::Single(values) => values.iter().copied().map(f64::from).collect(),
        Values::Double(values) => values.clone(),
    }
}
