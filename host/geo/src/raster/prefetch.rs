//! Decoding scattered blocks of a GeoTIFF on several threads, and finding them again.
//!
//! GDAL caches a block under the handle that read it, and each thread needs a handle of its own.

use std::collections::HashMap;
use std::sync::Arc;

use geowarrant_protocol::Result;
use geowarrant_protocol::sync::Locked;

use super::{Band, Raster, Window};
use crate::threads;

const MOST_THREADS: usize = 4;
/// Of the blocks to decode. Fewer are not worth another handle, and more would not stay in the cache.
const WORTHWHILE: std::ops::RangeInclusive<u64> = 1 << 20..=40 << 20;

#[derive(Default)]
pub(super) struct Handles {
    /// For the threads after the first.
    others: Vec<Arc<Raster>>,
    /// By its column, row and band, the thread that decoded a block. The band is 0 where a block holds them all.
    decoded: HashMap<[u32; 3], usize>,
    block: [u32; 2],
    are_bands_apart: bool,
}

impl Handles {
    fn under(&self, band: u32, window: Window) -> impl Iterator<Item = [u32; 3]> + use<> {
        let span = |start: u32, length: u32, step: u32| start / step.max(1)..(start + length).div_ceil(step.max(1));
        let (columns, band) =
            (span(window.column, window.width, self.block[0]), band * u32::from(self.are_bands_apart));
        span(window.row, window.height, self.block[1])
            .flat_map(move |row| columns.clone().map(move |column| [column, row, band]))
    }

    /// The one thread that decoded all of it.
    fn decoder(&self, band: u32, window: Window) -> Option<usize> {
        let mut threads = self.under(band, window).map(|block| self.decoded.get(&block));
        let first = threads.next()??;
        threads.all(|other| other == Some(first)).then_some(*first)
    }
}

impl Raster {
    /// Always the same one, so that a thread finds what it decoded earlier in the call.
    pub(super) fn for_thread(self: &Arc<Self>, thread: usize) -> Result<Arc<Self>> {
        let mut handles = self.handles.locked();
        while handles.others.len() < thread {
            handles.others.push(self.reopen()?);
        }
        Ok(thread.checked_sub(1).map_or(self, |other| &handles.others[other]).clone())
    }

    /// The handle that a band's window was prefetched on.
    pub(super) fn holder_of(self: &Arc<Self>, band: u32, window: Window) -> Option<Arc<Self>> {
        let thread = self.handles.locked().decoder(band, window)?;
        self.for_thread(thread).ok()
    }
}

impl Band {
    /// Only a hint. A block that cannot be decoded fails when it is read.
    pub fn prefetch(&self, windows: &[Window], cores: usize) -> Result<()> {
        windows.iter().try_for_each(|window| self.check_window(*window, 1))?;
        let ((width, height), raster) = (self.block_size(), &self.raster);
        let cells = |blocks: usize| blocks as u64 * u64::from(width) * u64::from(height);
        if raster.driver != "GTiff" || self.is_remote() {
            return Ok(());
        }
        let is_apart = crate::ffi::are_bands_apart(&raster.dataset());
        let mut shares = vec![Vec::new(); cores.clamp(1, MOST_THREADS)];
        {
            let (mut handles, mut new) = (raster.handles.locked(), HashMap::new());
            (handles.block, handles.are_bands_apart) = ([width, height], is_apart);
            for (number, window) in windows.iter().enumerate() {
                let usual = number * shares.len() / windows.len();
                let known = |block: [u32; 3]| handles.decoded.get(&block).or(new.get(&block)).copied();
                let thread = handles.under(self.index, *window).find_map(known).unwrap_or(usual);
                let blocks = Vec::from_iter(handles.under(self.index, *window).filter(|block| known(*block).is_none()));
                shares[thread].extend((!blocks.is_empty()).then_some(*window));
                new.extend(blocks.into_iter().map(|block| (block, thread)));
                if cells(new.len()) > *WORTHWHILE.end() {
                    break;
                }
            }
            if !WORTHWHILE.contains(&cells(new.len())) {
                return Ok(());
            }
            handles.decoded.extend(new);
        }
        let decode = |thread: usize, _| {
            let own = raster.for_thread(thread)?;
            shares[thread].iter().for_each(|window| drop(own.read_plane::<f32>(self.index, false, *window, *window)));
            Ok(())
        };
        threads::in_order(shares.len(), shares.len(), decode, Ok)
    }
}
