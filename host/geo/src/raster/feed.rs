//! Reading the inputs of a block job, from any number of threads.
//!
//! A GeoTIFF is decoded in pieces that follow its own blocks. Pieces are shared for a while, so that a halo, or a job's
//! grid that differs from the file's, does not decode them again. Other formats are left to GDAL's own cache.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use geowarrant_protocol::Result;
use geowarrant_protocol::sync::Locked;

use super::{Band, Grid, Raster, Tile, Values, Warp, Window};
use crate::crs::Crs;

/// Two rows of 256-cell tiles across 45,000 floats.
const SHARED_BYTES: usize = 96 << 20;
const LEAST_PIECE_CELLS: u32 = 1 << 16;
const MOST_PIECE_CELLS: u64 = 1 << 22;
/// With more files than this, threads share their handles, or the process would run out.
const MOST_REOPENED: usize = 16;

/// Columns and rows of the job's grid, which a halo may overstep.
#[derive(Clone, Copy, PartialEq)]
pub struct Area {
    columns: [i64; 2],
    rows: [i64; 2],
}

impl Area {
    pub fn round(window: Window, halo: u32) -> Self {
        let span = |start: u32, length: u32| {
            [i64::from(start) - i64::from(halo), i64::from(start) + i64::from(length) + i64::from(halo)]
        };
        Self { columns: span(window.column, window.width), rows: span(window.row, window.height) }
    }

    pub fn cells(self) -> u64 {
        (self.width() as u64).saturating_mul((self.rows[1] - self.rows[0]) as u64)
    }

    fn width(self) -> usize {
        (self.columns[1] - self.columns[0]) as usize
    }

    fn overlap(self, other: Self) -> Option<Self> {
        let shared = |a: [i64; 2], b: [i64; 2]| Some([a[0].max(b[0]), a[1].min(b[1])]).filter(|span| span[0] < span[1]);
        Some(Self { columns: shared(self.columns, other.columns)?, rows: shared(self.rows, other.rows)? })
    }

    fn index_of(self, column: i64, row: i64) -> usize {
        (row - self.rows[0]) as usize * self.width() + (column - self.columns[0]) as usize
    }
}

pub struct Input {
    band: Band,
    area: Area,
    /// None where it is read as asked.
    piece: Option<[i64; 2]>,
    /// For one that is resampled as it is read: how, and onto which cells.
    warped: Option<(Warp, Grid, Crs)>,
}

impl Input {
    pub fn new(raster: &Arc<Raster>, index: u32, column: u32, row: u32) -> Result<Self> {
        let band = Band::new(raster, index)?;
        band.check_window(Window { column: 0, row: 0, width: 1, height: 1 }, 1)?;
        let (width, height) = band.block_size();
        let is_cut_up =
            raster.driver == "GTiff" && (1..=MOST_PIECE_CELLS).contains(&(u64::from(width) * u64::from(height)));
        let piece = is_cut_up.then(|| {
            let blocks = (LEAST_PIECE_CELLS / (width * height)).max(1);
            let across = if width < raster.width { blocks.isqrt() } else { 1 };
            [width * across, height * (blocks / across)].map(i64::from)
        });
        let area = Area::round(Window { column, row, width: raster.width, height: raster.height }, 0);
        Ok(Self { band, area, piece, warped: None })
    }

    pub fn warped(warp: &Warp, index: u32, grid: Grid, crs: &Crs, [column, row]: [u32; 2]) -> Result<Self> {
        let area = Area::round(Window { column, row, width: grid.width, height: grid.height }, 0);
        Ok(Self {
            area,
            piece: None,
            warped: Some((warp.scaled_for(grid, crs)?, grid, crs.clone())),
            ..Self::new(&warp.source, index, column, row)?
        })
    }

    /// Whether the bands of its raster are read together, and not piece by piece.
    fn is_read_together(&self) -> bool {
        self.warped.is_some() || self.band.raster.cube().is_some()
    }

    /// `inputs` are like this one but for their bands.
    fn read_together(&self, inputs: &[Self], piece: Area) -> Result<Vec<Values>> {
        let (window, bands) = (self.window_of(piece), Vec::from_iter(inputs.iter().map(|input| &input.band)));
        match &self.warped {
            Some((warp, grid, crs)) => {
                warp.read_bands(&Vec::from_iter(bands.iter().map(|band| band.index)), grid.part(window), crs)
            }
            None => Ok(Band::read_together(&bands, window)?.into_iter().map(with_gaps).collect()),
        }
    }

    /// How many of its cells lie there.
    pub fn cells_in(&self, area: Area) -> u64 {
        self.area.overlap(area).map_or(0, Area::cells)
    }

    fn pieces_under(&self, area: Area) -> Vec<Area> {
        let Some(wanted) = self.area.overlap(area).filter(|_| !self.is_read_together()) else {
            return Vec::new();
        };
        let Some([width, height]) = self.piece else { return vec![wanted] };
        let spans = |wanted: [i64; 2], whole: [i64; 2], step: i64| {
            let first = wanted[0] - (wanted[0] - whole[0]) % step;
            (first..wanted[1]).step_by(step as usize).map(move |start| [start, (start + step).min(whole[1])])
        };
        spans(wanted.rows, self.area.rows, height)
            .flat_map(|rows| spans(wanted.columns, self.area.columns, width).map(move |columns| Area { columns, rows }))
            .collect()
    }

    fn window_of(&self, piece: Area) -> Window {
        Window {
            column: (piece.columns[0] - self.area.columns[0]) as u32,
            row: (piece.rows[0] - self.area.rows[0]) as u32,
            width: piece.width() as u32,
            height: (piece.rows[1] - piece.rows[0]) as u32,
        }
    }

    fn bytes_of(&self, piece: Area) -> usize {
        piece.cells() as usize * if self.band.dtype.fits_f32() { 4 } else { 8 }
    }
}

/// Empty until some thread has decoded it.
type Slot = Arc<Mutex<Option<Arc<Values>>>>;
/// An input's number, and a piece's first column and row.
type Key = (usize, i64, i64);

#[derive(Default)]
struct SharedPieces {
    slots: HashMap<Key, Slot>,
    /// The oldest first, each with its size.
    order: VecDeque<(Key, usize)>,
    bytes: usize,
}

pub struct Feed {
    inputs: Vec<Input>,
    halo: u32,
    reopens: bool,
    shared: Mutex<SharedPieces>,
}

#[derive(Default)]
pub struct Readers {
    /// One thread's own, each after the one that it stands for.
    reopened: Vec<(Arc<Raster>, Arc<Raster>)>,
    /// Those that pieces have just been decoded from.
    used: Vec<Arc<Raster>>,
}

impl Feed {
    pub fn new(inputs: Vec<Input>, halo: u32) -> Self {
        let mut files: Vec<_> = inputs.iter().map(|input| Arc::as_ptr(&input.band.raster)).collect();
        files.dedup();
        Self { reopens: files.len() <= MOST_REOPENED, inputs, halo, shared: Mutex::default() }
    }

    /// Each input over the window and its halo, with NaN where it has no value.
    pub fn read(&self, window: Window, readers: &mut Readers) -> Result<Vec<Option<Values>>> {
        let area = Area::round(window, self.halo);
        let (wanted, mut planes) = (self.reserve(area), self.read_cubes(area)?);
        // First what no other thread is at, so that none waits while there is work.
        for (input, pieces) in self.inputs.iter().zip(&wanted) {
            for (piece, slot) in pieces {
                if let Ok(mut slot) = slot.try_lock() {
                    self.fill(&mut slot, input, *piece, readers)?;
                }
            }
        }
        for ((input, pieces), plane) in self.inputs.iter().zip(&wanted).zip(&mut planes) {
            for (piece, slot) in pieces {
                let cells = self.fill(&mut slot.locked(), input, *piece, readers)?;
                lay(&cells, *piece, plane, area);
            }
        }
        // GDAL would otherwise keep a second copy of every piece.
        readers.used.dedup_by(|a, b| Arc::ptr_eq(a, b));
        readers.used.drain(..).for_each(|raster| drop(raster.dataset().flush_cache()));
        Ok(planes)
    }

    /// For each input that is a band of a cube or a warp, its cells. Those of one raster that follow one another are read together.
    fn read_cubes(&self, area: Area) -> Result<Vec<Option<Values>>> {
        let mut planes = Vec::new();
        let method = |input: &Input| input.warped.as_ref().map(|(warp, ..)| warp.resampling.clone());
        for inputs in self
            .inputs
            .chunk_by(|a, b| Arc::ptr_eq(&a.band.raster, &b.band.raster) && a.area == b.area && method(a) == method(b))
        {
            let Some(piece) = inputs[0].area.overlap(area).filter(|_| inputs[0].is_read_together()) else {
                planes.extend(inputs.iter().map(|_| None));
                continue;
            };
            for cells in inputs[0].read_together(inputs, piece)? {
                let mut plane = None;
                if piece == area {
                    plane = Some(cells)
                } else {
                    lay(&cells, piece, &mut plane, area)
                }
                planes.push(plane);
            }
        }
        Ok(planes)
    }

    /// For each input, the pieces under an area.
    fn reserve(&self, area: Area) -> Vec<Vec<(Area, Slot)>> {
        let (mut shared, mut needed) = (self.shared.locked(), 0);
        let mut slot_for = |number: usize, input: &Input, piece: Area| {
            let serves_others = self.halo > 0
                || input.area.overlap(area).and_then(|own| own.overlap(piece)).map(Area::cells) != Some(piece.cells());
            if input.piece.is_none() || !serves_others {
                return Slot::default();
            }
            let (key, bytes) = ((number, piece.columns[0], piece.rows[0]), input.bytes_of(piece));
            needed += bytes;
            if !shared.slots.contains_key(&key) {
                shared.order.push_back((key, bytes));
                shared.bytes += bytes;
            }
            shared.slots.entry(key).or_default().clone()
        };
        let mut wanted = Vec::new();
        for (number, input) in self.inputs.iter().enumerate() {
            wanted.push(
                input.pieces_under(area).into_iter().map(|piece| (piece, slot_for(number, input, piece))).collect(),
            );
        }
        // Strips span the whole width, so the next block needs the same ones however large they are.
        while shared.bytes > SHARED_BYTES.max(2 * needed)
            && let Some((key, bytes)) = shared.order.pop_front()
        {
            shared.slots.remove(&key);
            shared.bytes -= bytes;
        }
        wanted
    }

    fn fill(
        &self,
        slot: &mut Option<Arc<Values>>,
        input: &Input,
        piece: Area,
        readers: &mut Readers,
    ) -> Result<Arc<Values>> {
        if let Some(cells) = slot {
            return Ok(cells.clone());
        }
        let (mut raster, window) = (input.band.raster.clone(), input.window_of(piece));
        if input.piece.is_some() && raster.holder_of(input.band.index, window).is_none() {
            raster = if self.reopens { readers.own(&raster)? } else { raster };
            readers.used.push(raster.clone());
        }
        let tile = Band { raster, ..input.band }.read(window)?;
        Ok(slot.insert(Arc::new(with_gaps(tile))).clone())
    }
}

impl Readers {
    fn own(&mut self, shared: &Arc<Raster>) -> Result<Arc<Raster>> {
        if let Some((_, own)) = self.reopened.iter().find(|(known, _)| Arc::ptr_eq(known, shared)) {
            return Ok(own.clone());
        }
        let own = shared.reopen()?;
        self.reopened.push((shared.clone(), own.clone()));
        Ok(own)
    }
}

fn with_gaps(Tile { mut values, valid, .. }: Tile) -> Values {
    fn hide<T: Copy>(cells: &mut [T], valid: &[u8], nan: T) {
        cells.iter_mut().zip(valid).for_each(|(cell, valid)| *cell = if *valid == 0 { nan } else { *cell });
    }
    match (&mut values, valid.unwrap_or_default()) {
        (Values::Single(cells), valid) => hide(cells, &valid, f32::NAN),
        (Values::Double(cells), valid) => hide(cells, &valid, f64::NAN),
    }
    values
}

/// Copies a piece into a plane, which begins as NaN.
fn lay(cells: &Values, piece: Area, plane: &mut Option<Values>, area: Area) {
    let blank = || match cells {
        Values::Single(_) => Values::Single(vec![f32::NAN; area.cells() as usize]),
        Values::Double(_) => Values::Double(vec![f64::NAN; area.cells() as usize]),
    };
    match (cells, plane.get_or_insert_with(blank)) {
        (Values::Single(from), Values::Single(to)) => paste(from, piece, to, area),
        (Values::Double(from), Values::Double(to)) => paste(from, piece, to, area),
        _ => unreachable!("a band keeps its type"),
    }
}

fn paste<T: Copy>(from: &[T], piece: Area, to: &mut [T], area: Area) {
    let Some(shared) = piece.overlap(area) else { return };
    for row in shared.rows[0]..shared.rows[1] {
        let [source, target] = [piece, area].map(|whole| whole.index_of(shared.columns[0], row));
        to[target..][..shared.width()].copy_from_slice(&from[source..][..shared.width()]);
    }
}
