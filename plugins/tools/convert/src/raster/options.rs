//! How the output is stored, in each format's own terms.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

/// Kept from the source when no compression is asked for.
const LOSSLESS: &[&str] = &["DEFLATE", "LZW", "ZSTD", "LZMA"];

#[input]
#[derive(Clone, Default)]
pub struct Options {
    /// GDAL's format name, as COG. Default: by extension.
    driver: Option<String>,
    /// A GeoTIFF's compression. Default: the source's if lossless, else deflate.
    compression: Option<Compression>,
    /// Store a GeoTIFF in tiles. Default true.
    tiled: Option<bool>,
    /// Tile width, a multiple of 16. Default 256, or 512 for COG.
    #[arg(range = 16..=16384)]
    blockxsize: Option<u32>,
    /// Tile height.
    #[arg(range = 16..=16384)]
    blockysize: Option<u32>,
    /// The colour model, as RGB or YCBCR.
    photometric: Option<String>,
    /// Overview factors, as [2, 4, 8]. Default: none, or all for a COG.
    overviews: Option<Vec<u32>>,
    /// How overviews are made. Default: average, or nearest for classes.
    pub overview_resampling: Option<String>,
    /// GDAL's options, as {"PREDICTOR": "2"}.
    creation_options: Option<BTreeMap<String, String>>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Compression {
    Deflate,
    Lzw,
    Zstd,
    Lzma,
    Packbits,
    None,
    Jpeg,
    Webp,
    Lerc,
    LercDeflate,
    LercZstd,
    Ccittrle,
    Ccittfax3,
    Ccittfax4,
    Jpeg2000,
}

impl Options {
    /// Each of these, or else that of `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            driver: self.driver.or(other.driver),
            compression: self.compression.or(other.compression),
            tiled: self.tiled.or(other.tiled),
            blockxsize: self.blockxsize.or(other.blockxsize),
            blockysize: self.blockysize.or(other.blockysize),
            photometric: self.photometric.or(other.photometric),
            overviews: self.overviews.or(other.overviews),
            overview_resampling: self.overview_resampling.or(other.overview_resampling),
            creation_options: Some(other.creation_options.into_iter().chain(self.creation_options).flatten().collect()),
        }
    }

    pub fn creation_option(&self, wanted: &str) -> Option<&str> {
        self.creation_options
            .iter()
            .flatten()
            .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.as_str())
    }

    pub fn apply(&self, layout: &RasterLayout, source: &Raster) -> Result<()> {
        self.driver.iter().for_each(|driver| layout.set_driver(driver));
        let driver = layout.abilities()?.driver;
        let compression = self.compression.map(report::spelled);
        if ["GTiff", "COG"].contains(&driver.as_str()) {
            if self.compression == Some(Compression::Jpeg2000) {
                bail!(
                    "unsupported_format",
                    "A GeoTIFF cannot hold JPEG 2000. Write a .jp2, or choose another compression."
                );
            }
            let own = source
                .structure()
                .into_iter()
                .find(|item| item.name == "COMPRESSION" && LOSSLESS.contains(&item.value.as_str()));
            compression
                .or(own.map(|item| item.value))
                .into_iter()
                .for_each(|method| layout.set_option("COMPRESS", &method));
            if driver == "COG" { self.lay_out_cog(layout)? } else { self.lay_out_tiff(layout)? }
        } else if let Some(asked) =
            compression.filter(|asked| !driver.to_lowercase().contains(asked.trim_end_matches("2000")))
        {
            warning!(
                "option_ignored",
                "{driver} has its own way of storing cells, so compression: {asked} was not used."
            );
        }
        self.creation_options.iter().flatten().for_each(|(name, value)| layout.set_option(name, value));
        Ok(())
    }

    fn lay_out_tiff(&self, layout: &RasterLayout) -> Result<()> {
        self.photometric.iter().for_each(|photometric| layout.set_option("PHOTOMETRIC", photometric));
        if self.tiled == Some(false) {
            layout.set_option("TILED", "NO");
            return Ok(());
        }
        for (name, side) in ["BLOCKXSIZE", "BLOCKYSIZE"].into_iter().zip(self.block()?.into_iter().flatten()) {
            layout.set_option(name, &side.to_string());
        }
        Ok(())
    }

    fn lay_out_cog(&self, layout: &RasterLayout) -> Result<()> {
        match self.block()? {
            Some([width, height]) if width != height || width < 128 => {
                bail_argument!(
                    "A COG's tiles are square, and at least 128 cells wide. Give blockxsize and blockysize one such value."
                );
            }
            Some([side, _]) => layout.set_option("BLOCKSIZE", &side.to_string()),
            None => {}
        }
        if self.tiled == Some(false) || self.photometric.is_some() {
            call::warn(
                "option_ignored",
                "A COG is always tiled, and takes its colour model from its bands and compression.",
            );
        }
        Ok(())
    }

    /// One side stands for both.
    fn block(&self) -> Result<Option<[u32; 2]>> {
        let block = self.blockxsize.or(self.blockysize).map(|width| [width, self.blockysize.unwrap_or(width)]);
        if block.is_some_and(|sides| sides.iter().any(|side| side % 16 != 0)) {
            bail_argument!("blockxsize and blockysize must be multiples of 16, such as 256 or 512.");
        }
        Ok(block)
    }

    /// In order, without those that would leave less than a cell.
    pub fn overview_factors(&self, size: Size) -> Result<Vec<u32>> {
        let mut factors = self.overviews.clone().unwrap_or_default();
        factors.sort_unstable();
        factors.dedup();
        // A factor of 1 is the raster itself.
        factors.retain(|factor| *factor > 1);
        let too_coarse = factors.split_off(factors.partition_point(|factor| *factor <= size.width.max(size.height)));
        if !too_coarse.is_empty() {
            warning!(
                "option_ignored",
                "The raster has {} x {} cells, too few for the overviews {too_coarse:?}.",
                size.width,
                size.height
            );
        }
        Ok(factors)
    }
}
