//! Compressing a finished TIFF with DEFLATE, on every core.
//!
//! GDAL writes the file plain, with all its tags, masks and overviews. Only then can the predictor be chosen from the
//! cells, and the encoder here is three times as fast as libtiff's. A COG keeps its layout.

mod codec;
mod tiff;

use std::fs::File;
use std::os::unix::fs::FileExt;

use geowarrant_protocol::{Control, Error, Result};

use self::codec::{Predictor, Rows};
use self::tiff::{Block, Tiff};
use super::{Dtype, Layout};
use crate::{Staged, threads};

/// In plain bytes. A smaller raster is not worth a second file, and a larger one would outgrow the system's file cache.
const WORTHWHILE: std::ops::RangeInclusive<u64> = 1 << 20..=2_000_000_000;
/// The plain file may take this part of the room on the disk, or of a tenant's quota.
const PART_OF_ROOM: u64 = 8;
/// The predictors are tried on one block in so many, up to a limit.
const SAMPLING: usize = 8;
const MOST_SAMPLES: usize = 32;
const BYTES_AT_ONCE: u64 = 2 << 20;

#[derive(Clone, Copy)]
pub(super) struct Packing {
    dtype: Dtype,
    /// Those that the caller chose.
    predictor: Option<Predictor>,
    level: Option<u8>,
}

impl Packing {
    /// The creation options that it carries out in GDAL's place.
    pub const OPTIONS: [&str; 3] = ["PREDICTOR", "ZLEVEL", "LEVEL"];

    /// None where GDAL compresses as it writes. That leaves it to refuse a bad option.
    pub fn of(layout: &Layout, staged: &Staged) -> Result<Option<Self>> {
        let (dtype, bytes) = (layout.cell_type()?, layout.plain_bytes()?);
        let option = |name: &str| layout.options.get(name).map(|value| value.to_uppercase());
        let predictor = match (option("PREDICTOR").as_deref(), staged.driver, dtype.is_float()) {
            (None, ..) => None,
            (Some("1"), ..) | (Some("NO"), "COG", _) => Some(Predictor::None),
            (Some("3"), _, true) | (Some("YES" | "FLOATING_POINT"), "COG", true) => Some(Predictor::FloatingPoint),
            (Some("2"), ..) | (Some("YES" | "STANDARD"), "COG", _) => Some(Predictor::Horizontal),
            _ => return Ok(None),
        };
        let level = match option("ZLEVEL").or_else(|| option("LEVEL")).map(|level| level.parse()) {
            None => None,
            Some(Ok(level @ 1..=12)) => Some(level),
            Some(_) => return Ok(None),
        };
        let suits = layout.format()?.is_tiff()
            && layout.compression()? == "DEFLATE"
            && option("NBITS").is_none()
            && !dtype.is_complex()
            && WORTHWHILE.contains(&bytes)
            && bytes < staged.stage.room() / PART_OF_ROOM;
        Ok(suits.then_some(Self { dtype, predictor, level }))
    }

    /// Puts the compressed file in the place of the plain one.
    pub fn run(self, staged: &Staged, cores: usize, control: &Control) -> Result<()> {
        let failed = |cause| Error::io(&format!("write {}", staged.target), &cause);
        let (main, draft) = (staged.main_file(), staged.stage.draft("packed.tif"));
        let folder = main.root().dir();
        let plain = folder.open(main.relative()).map_err(failed)?.into_std();
        let tiff = Tiff::read(&plain).map_err(failed)?;
        let blocks = tiff.blocks();
        let predictor = self.predictor.map_or_else(|| self.best_predictor(&plain, &blocks), Ok).map_err(failed)?;
        let mut packed = tiff
            .rewrite(folder.create(draft.relative()).map_err(failed)?.into_std(), predictor as u16)
            .map_err(failed)?;
        let longest = blocks.iter().map(|block| block.length).max().unwrap_or(1);
        let groups = Vec::from_iter(blocks.chunks(BYTES_AT_ONCE.div_ceil(longest) as usize));
        let encode = |_, number: usize| {
            let each =
                groups[number].iter().map(|block| Ok((block, self.encode(&plain, block, predictor, self.level)?)));
            each.collect::<std::io::Result<Vec<_>>>().map_err(failed)
        };
        threads::in_order(groups.len(), cores, encode, |encoded| {
            control.check()?;
            encoded.into_iter().try_for_each(|(block, bytes)| packed.append(block, &bytes)).map_err(failed)
        })?;
        packed.finish().and_then(|()| folder.rename(draft.relative(), folder, main.relative())).map_err(failed)
    }

    fn encode(self, file: &File, block: &Block, predictor: Predictor, level: Option<u8>) -> std::io::Result<Vec<u8>> {
        let mut bytes = vec![0; block.length as usize];
        file.read_exact_at(&mut bytes, block.offset)?;
        let Some([width, samples]) = block.plain else { return Ok(bytes) };
        codec::encode(bytes, Rows { width, samples, bytes: self.dtype.bytes as usize }, predictor, level)
    }

    /// A predictor shrinks a smooth surface, and swells classes or rasterized zones, whose runs it breaks up.
    fn best_predictor(self, file: &File, blocks: &[Block]) -> std::io::Result<Predictor> {
        let other = match self.dtype.is_float() {
            true => Predictor::FloatingPoint,
            // Readers before libtiff 4.4 lack it.
            false if self.dtype.bytes == 8 => return Ok(Predictor::None),
            false => Predictor::Horizontal,
        };
        let plain = Vec::from_iter(blocks.iter().filter(|block| block.plain.is_some()));
        let count = plain.len().div_ceil(SAMPLING).min(MOST_SAMPLES);
        let size = |predictor| {
            // Steps of the golden ratio do not fall into one column of blocks.
            let places = (1..=count).map(|step| ((step as f64 * 0.618_034).fract() * plain.len() as f64) as usize);
            places
                .map(|place| Ok(self.encode(file, plain[place], predictor, Some(1))?.len()))
                .sum::<std::io::Result<usize>>()
        };
        Ok(if size(other)? < size(Predictor::None)? { other } else { Predictor::None })
    }
}
