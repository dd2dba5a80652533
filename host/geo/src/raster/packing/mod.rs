//! Compressing a TIFF with DEFLATE, on every core.
//!
//! GDAL writes the file plain, with all its tags, masks and overviews. The predictor is then chosen from the cells, and the
//! encoder here is three times as fast as libtiff's. A COG keeps its layout.

mod blocking;
mod codec;
mod stream;
mod tiff;

use std::fs::File;
use std::io;

use cap_std::fs::OpenOptions;
use geowarrant_protocol::{Control, Result};

pub(super) use self::blocking::Blocking;
use self::codec::{Predictor, Rows};
pub(super) use self::stream::Stream;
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
const DRAFT: &str = "packed.tif";
/// For the nodata value, which is declared after a stream has begun.
const LATE_TAG_BYTES: u64 = 128;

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

    /// For a sparse plain file that has its tags, and no cells yet.
    pub fn stream(self, staged: &Staged, blocking: Blocking, cores: usize) -> Result<Stream> {
        let begin = || Tiff::read(&open(staged)?)?.rewrite(draft(staged)?, LATE_TAG_BYTES);
        Ok(Stream::new(self, blocking, cores, begin().map_err(|cause| staged.unwritten(&cause))?))
    }

    /// Puts the compressed file in the place of the plain one, whose blocks follow those of any stream.
    pub fn run(self, staged: &Staged, stream: Option<Stream>, cores: usize, control: &Control) -> Result<()> {
        let failed = |cause| staged.unwritten(&cause);
        let plain = open(staged).map_err(failed)?;
        let tiff = Tiff::read(&plain).map_err(failed)?;
        let (packing, mut packed) =
            stream.map_or_else(|| Ok((self, tiff.rewrite(draft(staged)?, 0)?)), Stream::finish).map_err(failed)?;
        let blocks = tiff.blocks();
        let predictor = packing.predictor.map_or_else(|| self.best_predictor(&plain, &blocks), Ok).map_err(failed)?;
        let longest = blocks.iter().map(|block| block.length).max().unwrap_or(1);
        let groups = Vec::from_iter(blocks.chunks(BYTES_AT_ONCE.div_ceil(longest) as usize));
        let encode = |block: &Block| {
            let bytes = block.read(&plain)?;
            let Some(rows) = self.rows(block) else { return Ok((block.key, bytes)) };
            Ok((block.key, codec::encode(bytes, rows, predictor, self.level)?))
        };
        let encode = |_, group: usize| groups[group].iter().map(encode).collect::<io::Result<Vec<_>>>().map_err(failed);
        threads::in_order(groups.len(), cores, encode, |encoded| {
            control.check()?;
            encoded.into_iter().try_for_each(|(key, bytes)| packed.append(key, &bytes)).map_err(failed)
        })?;
        let (main, draft) = (staged.main_file(), staged.stage.draft(DRAFT));
        let folder = main.root().dir();
        packed.finish(&tiff, predictor as u16).map_err(failed)?;
        folder.rename(draft.relative(), folder, main.relative()).map_err(failed)
    }

    fn rows(self, block: &Block) -> Option<Rows> {
        block.plain.map(|[width, samples]| Rows { width, samples, bytes: self.dtype.bytes as usize })
    }

    fn best_predictor(self, file: &File, blocks: &[Block]) -> io::Result<Predictor> {
        let plain = Vec::from_iter(blocks.iter().filter_map(|block| Some((block, self.rows(block)?))));
        let mut trial = Trial::new(self);
        for step in 1..=plain.len().div_ceil(SAMPLING).min(MOST_SAMPLES) {
            // Steps of the golden ratio do not fall into one column of blocks.
            let (block, rows) = plain[((step as f64 * 0.618_034).fract() * plain.len() as f64) as usize];
            trial.add(block.read(file)?, rows)?;
        }
        Ok(trial.winner())
    }
}

fn open(staged: &Staged) -> io::Result<File> {
    let main = staged.main_file();
    Ok(main.root().dir().open(main.relative())?.into_std())
}

fn draft(staged: &Staged) -> io::Result<File> {
    let path = staged.stage.draft(DRAFT);
    Ok(path.root().dir().open_with(path.relative(), OpenOptions::new().read(true).write(true).create(true))?.into_std())
}

/// A predictor shrinks a smooth surface, and swells classes or rasterized zones, whose runs it breaks up.
struct Trial {
    /// Each with the bytes that it has made.
    rivals: [(Predictor, usize); 2],
    /// Of the blocks that told anything.
    count: usize,
}

impl Trial {
    fn new(packing: Packing) -> Self {
        let other = match packing.dtype.is_float() {
            true => Predictor::FloatingPoint,
            // Readers before libtiff 4.4 lack it.
            false if packing.dtype.bytes == 8 => Predictor::None,
            false => Predictor::Horizontal,
        };
        Self { rivals: [(Predictor::None, 0), (other, 0)], count: 0 }
    }

    fn add(&mut self, plain: Vec<u8>, rows: Rows) -> io::Result<()> {
        if plain.chunks(rows.length()).all(|row| row == &plain[..row.len()]) {
            return Ok(());
        }
        self.count += 1;
        self.rivals.iter_mut().try_for_each(|(predictor, size)| {
            codec::encode(plain.clone(), rows, *predictor, Some(1)).map(|packed| *size += packed.len())
        })
    }

    fn winner(&self) -> Predictor {
        let [(first, least), (second, size)] = self.rivals;
        if size < least { second } else { first }
    }
}
