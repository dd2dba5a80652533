//! Scratch rasters: plain cells in a temporary file, which a plugin and its workers share from one job to the next.
//!
//! They lie in staging, on the disk of the call's output. Cells are stored tile by tile, so a tile is one read.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use cap_std::fs::OpenOptions;
use geowarrant_geo::MAX_CELLS_AT_ONCE;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, bail_argument, err_argument};
use geowarrant_workspace::Stage;

use super::bindings::geowarrant::plugin::types::Window;
use geowarrant_workspace::CheckedPath;

const MOST_SCRATCHES: usize = 64;

/// By number. None once it is dropped.
#[derive(Default)]
pub struct Scratches(Mutex<Vec<Option<Arc<Scratch>>>>);

pub struct Scratch {
    file: File,
    _stage: Stage,
    size: [u64; 2],
    side: u64,
    cell_bytes: u64,
}

fn failed(cause: std::io::Error) -> Error {
    Error::io("use a temporary raster", &cause)
}

impl Scratches {
    /// `admit` is asked about the bytes that all would then take.
    pub fn add(
        &self,
        output: &CheckedPath,
        size: [u32; 2],
        side: u32,
        cell_bytes: u32,
        admit: impl FnOnce(u64) -> Result<()>,
    ) -> Result<u32> {
        let mut all = self.0.locked();
        if !(1..=4096).contains(&side) || !(1..=16).contains(&cell_bytes) || all.len() == MOST_SCRATCHES {
            bail_argument!(
                "A call may have {MOST_SCRATCHES} scratch rasters, with tiles of up to 4096 cells a side, and cells of up to 16 bytes."
            );
        }
        let stage = Stage::create(output)?;
        let (path, options) =
            (stage.draft("cells"), OpenOptions::new().read(true).write(true).create_new(true).clone());
        let file = path.root().dir().open_with(path.relative(), &options).map_err(failed)?.into_std();
        let made = Scratch {
            file,
            _stage: stage,
            size: size.map(u64::from),
            side: side.into(),
            cell_bytes: cell_bytes.into(),
        };
        let total = all.iter().flatten().map(|own| own.bytes()).fold(made.bytes(), u64::saturating_add);
        admit(total)?;
        made.file.set_len(made.bytes()).map_err(failed)?;
        all.push(Some(Arc::new(made)));
        Ok(all.len() as u32 - 1)
    }

    pub fn get(&self, number: u32) -> Result<Arc<Scratch>> {
        let found = self.0.locked().get(number as usize).cloned().flatten();
        found.ok_or_else(|| err_argument!("There is no scratch raster {number}."))
    }

    pub fn remove(&self, number: u32) {
        self.0.locked().get_mut(number as usize).and_then(Option::take);
    }
}

/// What a window takes of one tile.
struct Piece {
    /// In the file: where the tile's first row that it takes begins.
    start: u64,
    rows: usize,
    /// In bytes: where its cells begin in a row of the tile, and in the window, and how many each row has.
    in_tile: usize,
    in_window: usize,
    length: usize,
}

impl Scratch {
    fn bytes(&self) -> u64 {
        let [width, height] = self.size.map(|length| length.next_multiple_of(self.side));
        width.saturating_mul(height).saturating_mul(self.cell_bytes)
    }

    fn pieces(&self, Window { column, row, width, height }: Window) -> Result<Vec<Piece>> {
        let ([left, top, width, height], side) = ([column, row, width, height].map(u64::from), self.side);
        if left + width > self.size[0]
            || top + height > self.size[1]
            || !(1..=MAX_CELLS_AT_ONCE).contains(&(width * height))
        {
            bail_argument!("A window must lie inside its scratch raster, and have 1 to {MAX_CELLS_AT_ONCE} cells.");
        }
        let spans = |first: u64, end: u64| {
            (first / side..end.div_ceil(side))
                .map(move |tile| (tile, first.max(tile * side), end.min((tile + 1) * side)))
        };
        let piece = |(down, north, south), (across, west, east)| {
            let (tile, bytes): (u64, _) =
                (down * self.size[0].div_ceil(side) + across, |cells: u64| (cells * self.cell_bytes) as usize);
            Piece {
                start: (tile * side + north % side) * side * self.cell_bytes,
                rows: (south - north) as usize,
                in_tile: bytes(west % side),
                in_window: bytes((north - top) * width + west - left),
                length: bytes(east - west),
            }
        };
        Ok(spans(top, top + height)
            .flat_map(|rows| spans(left, left + width).map(move |columns| piece(rows, columns)))
            .collect())
    }

    pub fn read(&self, window: Window) -> Result<Vec<u8>> {
        let (pieces, [stride, tile_stride]) = (self.pieces(window)?, self.strides(window));
        let (mut cells, mut rows) = (vec![0; stride * window.height as usize], Vec::new());
        for Piece { start, rows: count, in_tile, in_window, length } in pieces {
            if [length, stride] == [tile_stride; 2] {
                self.file.read_exact_at(&mut cells[in_window..][..count * length], start).map_err(failed)?;
                continue;
            }
            rows.resize(count * tile_stride, 0);
            self.file.read_exact_at(&mut rows, start).map_err(failed)?;
            for (target, row) in cells[in_window..].chunks_mut(stride).zip(rows.chunks_exact(tile_stride)) {
                target[..length].copy_from_slice(&row[in_tile..][..length]);
            }
        }
        Ok(cells)
    }

    pub fn write(&self, window: Window, cells: &[u8]) -> Result<()> {
        let (pieces, [stride, tile_stride]) = (self.pieces(window)?, self.strides(window));
        if cells.len() != stride * window.height as usize {
            bail_argument!("A window of a scratch raster needs one value for each cell.");
        }
        for Piece { start, rows, in_tile, in_window, length } in pieces {
            let (rows, length) = if [length, stride] == [tile_stride; 2] { (1, rows * length) } else { (rows, length) };
            for row in 0..rows {
                let place = start + (row * tile_stride + in_tile) as u64;
                self.file.write_all_at(&cells[in_window + row * stride..][..length], place).map_err(failed)?;
            }
        }
        Ok(())
    }

    /// The bytes in a row of the window, and in one of a tile.
    fn strides(&self, window: Window) -> [usize; 2] {
        [window.width.into(), self.side].map(|cells: u64| (cells * self.cell_bytes) as usize)
    }
}
