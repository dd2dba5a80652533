//! Whether a file is laid out as a Cloud Optimized GeoTIFF, whatever it says of itself.
//!
//! A reader must find every directory at the start, then the tiles from the coarsest level to the finest.

use gdal::Metadata;
use gdal::raster::RasterBand;

use super::Raster;
use crate::ffi;

/// An image no larger than this is read in one request, so it needs no tiles.
const SMALL_SIDE: usize = 512;
/// Room for the TIFF header and the notes that GDAL puts after it.
const MAX_HEADER_BYTES: u64 = 300;

/// One resolution of the first band.
struct Level {
    width: usize,
    needs_tiles: bool,
    directory: u64,
    /// None if it is sparse throughout.
    first_block: Option<u64>,
}

impl Level {
    fn of(band: &RasterBand) -> Self {
        let offset = |name: &str| {
            band.metadata_item(name, "TIFF").and_then(|text| text.parse::<u64>().ok()).filter(|offset| *offset > 0)
        };
        let ((width, height), (block_width, block_height)) = (band.size(), band.block_size());
        let mut blocks = (0..height.div_ceil(block_height))
            .flat_map(|row| (0..width.div_ceil(block_width)).map(move |column| (column, row)));
        Self {
            width,
            needs_tiles: width.max(height) > SMALL_SIDE && block_width == width && block_height != block_width,
            directory: offset("IFD_OFFSET").unwrap_or(0),
            first_block: blocks.find_map(|(column, row)| offset(&format!("BLOCK_OFFSET_{column}_{row}"))),
        }
    }
}

impl Raster {
    pub fn cog_faults(&self) -> Vec<String> {
        let dataset = self.dataset();
        let Some(band) = dataset.rasterband(1).ok().filter(|_| self.driver == "GTiff") else {
            return vec!["It is not a GeoTIFF.".to_owned()];
        };
        let (levels, _) = ffi::listen(|| {
            let overviews =
                (0..band.overview_count().unwrap_or(0) as usize).filter_map(|index| band.overview(index).ok());
            std::iter::once(Level::of(&band)).chain(overviews.map(|overview| Level::of(&overview))).collect::<Vec<_>>()
        });
        let coarse_first: Vec<u64> = levels.iter().rev().filter_map(|level| level.first_block).collect();
        let rules = [
            (self.files.iter().all(|file| file.extension() != "ovr"), "Its overviews are in a separate file."),
            (levels.iter().all(|level| !level.needs_tiles), "It is stored in strips, not tiles."),
            (levels[0].directory <= MAX_HEADER_BYTES, "Its first directory is not at the start."),
            (
                levels.is_sorted_by(|a, b| a.width >= b.width && a.directory < b.directory),
                "Its overviews' directories are out of order.",
            ),
            (
                levels.iter().all(|level| coarse_first.iter().all(|block| level.directory < *block)),
                "Some cells come before a directory.",
            ),
            (coarse_first.is_sorted(), "Its cells do not run from the coarsest overview to the full image."),
        ];
        rules.into_iter().filter(|(holds, _)| !holds).map(|(_, fault)| fault.to_owned()).collect()
    }
}
