//! Reading only a part of a raster, and what that costs over a network.

use std::collections::BTreeSet;

use gdal::{Dataset, Metadata};
use geowarrant_workspace::remote::{CHUNK_BYTES, HEAD_BYTES, chunks_under};

use super::{Band, Raster, Window, utilities};
use crate::ffi;

/// A VRT of a part, as a text that GDAL opens like a name.
pub(super) fn view_of(dataset: &Dataset, arguments: Vec<String>) -> Option<String> {
    let arguments = [vec!["-of".to_owned(), "VRT".to_owned()], arguments].concat();
    ffi::listen(|| utilities::translate(dataset, &arguments)?.metadata_domain("xml:VRT")?.pop()).0
}

impl Band {
    pub fn is_remote(&self) -> bool {
        self.raster.source.path.remote_parts().is_some()
    }
}

impl Raster {
    /// What opening it and reading every band's window would fetch, with nothing cached.
    pub fn transfer_bytes(&self, window: Window) -> u64 {
        let path = &self.source.path;
        let Some((size, _)) = path.remote_parts() else { return path.origin().and(path.size()).unwrap_or(0) };
        let (dataset, mut chunks) = (self.dataset(), BTreeSet::from_iter(chunks_under(0..HEAD_BYTES)));
        let mut share = 0.0;
        for band in dataset.rasterbands().flatten() {
            let (width, height) = band.block_size();
            let blocks = |first: u32, length: u32, side: usize, end: u32| {
                first as usize / side.max(1)..(first.saturating_add(length).min(end) as usize).div_ceil(side.max(1))
            };
            let columns = blocks(window.column, window.width, width, self.width);
            let rows = blocks(window.row, window.height, height, self.height);
            share = (columns.len() * width) as f64 / f64::from(self.width) * (rows.len() * height) as f64
                / f64::from(self.height);
            for (column, row) in rows.flat_map(|row| columns.clone().map(move |column| (column, row))) {
                let number = |what: &str| {
                    ffi::listen(|| {
                        band.metadata_item(&format!("BLOCK_{what}_{column}_{row}"), "TIFF")?.parse::<u64>().ok()
                    })
                    .0
                };
                let span = number("OFFSET")
                    .zip(number("SIZE"))
                    .map(|(offset, length)| offset..offset.saturating_add(length).min(*size));
                chunks.extend(span.into_iter().flat_map(chunks_under));
            }
        }
        // Only a TIFF tells where its blocks lie.
        let bytes = if self.driver == "GTiff" {
            chunks.len() as u64 * CHUNK_BYTES
        } else {
            HEAD_BYTES + (share * *size as f64) as u64
        };
        bytes.min(*size)
    }
}
