//! Reading many windows in order, with decoding done ahead on other threads.
//!
//! Each thread opens the file for itself. GDAL's own threaded decoding shares one pool with compression,
//! which can deadlock when calls read and write side by side.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use geowarrant_protocol::{Error, Result};

use super::{Band, Raster, Tile, Window};

const MAX_THREADS: usize = 4;

type Tiles = Result<Vec<Tile>>;

pub struct Scan {
    /// Window `n` arrives on channel `n` modulo their number.
    channels: Vec<Receiver<Tiles>>,
    next: usize,
    count: usize,
}

impl Scan {
    pub fn start(raster: &Arc<Raster>, bands: &[u32], windows: &[Window], cores: usize) -> Result<Self> {
        // The bands of a cube are all alike in this.
        for index in bands.iter().take(if raster.cube().is_some() { 1 } else { usize::MAX }) {
            let band = Band::new(raster, *index)?;
            windows.iter().try_for_each(|window| band.check_window(*window, bands.len() as u64))?;
        }
        // Other formats must be decoded from the start, or hold a global lock.
        let threads = if raster.driver == "GTiff" { cores.clamp(1, MAX_THREADS).min(windows.len()) } else { 1 };
        let start_thread = |first: usize| {
            let raster = if first == 0 { raster.clone() } else { raster.reopen()? };
            let bands = bands.iter().map(|index| Band::new(&raster, *index)).collect::<Result<Vec<_>>>()?;
            let share: Vec<Window> = windows.iter().copied().skip(first).step_by(threads).collect();
            let (sender, receiver) = sync_channel(0);
            // Sending fails once the scan is dropped, which ends the thread.
            let work =
                move || share.into_iter().try_for_each(|window| sender.send(read(&raster, &bands, window))).is_ok();
            crate::threads::spawn(work)?;
            Ok(receiver)
        };
        Ok(Self { channels: (0..threads).map(start_thread).collect::<Result<_>>()?, next: 0, count: windows.len() })
    }

    pub fn next_tiles(&mut self) -> Result<Option<Vec<Tile>>> {
        if self.next == self.count {
            return Ok(None);
        }
        let channel = &self.channels[self.next % self.channels.len()];
        self.next += 1;
        channel.recv().map_err(Error::internal)?.map(Some)
    }
}

fn read(raster: &Raster, bands: &[Band], window: Window) -> Tiles {
    let tiles = Band::read_together(&Vec::from_iter(bands), window);
    // Blocks that no other window needs would only fill the cache.
    let ends_on_blocks = bands.first().map(Band::block_size).is_some_and(|(width, height)| {
        let aligned = |end: u32, block: u32, size: u32| end.is_multiple_of(block) || end == size;
        aligned(window.column + window.width, width, raster.width)
            && aligned(window.row + window.height, height, raster.height)
    });
    if ends_on_blocks && raster.driver == "GTiff" {
        let _ = raster.dataset().flush_cache();
    }
    tiles
}
