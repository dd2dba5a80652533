//! One block of a TIFF through a predictor (TIFF 6.0 section 14, and Adobe's technical note 3) and DEFLATE.

use std::io::{Error, Read, Result};

use isal_sys::igzip_lib as isal;

/// Below so many bytes a sample, a block is mostly runs. The usual level packs those fast, and much tighter.
const REPETITIVE: f64 = 0.3;
const USUAL_LEVEL: u8 = 6;

/// With the values of TIFF's tag.
#[derive(Clone, Copy)]
pub enum Predictor {
    None = 1,
    Horizontal = 2,
    FloatingPoint = 3,
}

#[derive(Clone, Copy)]
pub struct Rows {
    /// In cells.
    pub width: usize,
    /// For each cell.
    pub samples: usize,
    /// For each sample.
    pub bytes: usize,
}

impl Rows {
    /// Of each, in bytes.
    pub fn length(self) -> usize {
        self.width * self.samples * self.bytes
    }
}

/// Without a level, the block's own cells choose it.
pub fn encode(plain: Vec<u8>, rows: Rows, predictor: Predictor, level: Option<u8>) -> Result<Vec<u8>> {
    let predicted = match (predictor, rows.bytes) {
        (Predictor::None, _) => plain,
        (_, 1) => predict::<1>(&plain, rows, predictor),
        (_, 2) => predict::<2>(&plain, rows, predictor),
        (_, 4) => predict::<4>(&plain, rows, predictor),
        _ => predict::<8>(&plain, rows, predictor),
    };
    match level {
        Some(1) => deflate_fast(&predicted),
        Some(level) => deflate(&predicted, level),
        None => {
            let fast = deflate_fast(&predicted)?;
            let is_repetitive = (fast.len() as f64) < REPETITIVE * (predicted.len() / rows.bytes) as f64;
            if is_repetitive { deflate(&predicted, USUAL_LEVEL) } else { Ok(fast) }
        }
    }
}

/// Seldom needed, so not tuned.
pub fn decode(packed: &[u8], rows: Rows, predictor: Predictor) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    flate2::read::ZlibDecoder::new(packed).read_to_end(&mut bytes)?;
    let sum_up = |row: &mut [u8], size: usize| {
        for at in (rows.samples * size..row.len()).step_by(size) {
            (at..at + size).fold(0, |carry, at| {
                let sum = carry + u16::from(row[at]) + u16::from(row[at - rows.samples * size]);
                row[at] = sum as u8;
                sum >> 8
            });
        }
    };
    for row in bytes.chunks_exact_mut(rows.length()) {
        match predictor {
            Predictor::None => {}
            Predictor::Horizontal => sum_up(row, rows.bytes),
            Predictor::FloatingPoint => {
                sum_up(row, 1);
                let (planes, size) = (row.to_vec(), rows.bytes);
                let place = |at: usize| (size - 1 - at % size) * (planes.len() / size) + at / size;
                row.iter_mut().enumerate().for_each(|(at, byte)| *byte = planes[place(at)]);
            }
        }
    }
    Ok(bytes)
}

fn predict<const N: usize>(plain: &[u8], rows: Rows, predictor: Predictor) -> Vec<u8> {
    let length = rows.length();
    let (mut predicted, mut planes) = (vec![0; plain.len()], vec![0; length]);
    for (from, to) in plain.chunks_exact(length).zip(predicted.chunks_exact_mut(length)) {
        if let Predictor::Horizontal = predictor {
            differences::<N>(from, to, rows.samples);
            continue;
        }
        // The most significant byte of every sample comes first.
        for (plane, byte) in planes.chunks_exact_mut(length / N).zip((0..N).rev()) {
            plane.iter_mut().zip(from.as_chunks::<N>().0).for_each(|(to, sample)| *to = byte_of(*sample, byte));
        }
        differences::<1>(&planes, to, rows.samples);
    }
    predicted
}

/// Shifts in the sample's own width, which the compiler turns into vector instructions.
fn byte_of<const N: usize>(sample: [u8; N], byte: usize) -> u8 {
    if N <= 4 { (number(sample) as u32 >> (8 * byte)) as u8 } else { (number(sample) >> (8 * byte)) as u8 }
}

fn number<const N: usize>(sample: [u8; N]) -> u64 {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(&sample);
    u64::from_le_bytes(wide)
}

/// Each sample less the same one of the cell before.
fn differences<const N: usize>(from: &[u8], to: &mut [u8], samples: usize) {
    let (from, to) = (from.as_chunks::<N>().0, to.as_chunks_mut::<N>().0);
    to[..samples].copy_from_slice(&from[..samples]);
    for ((to, own), before) in to[samples..].iter_mut().zip(&from[samples..]).zip(from) {
        to.copy_from_slice(&number(*own).wrapping_sub(number(*before)).to_le_bytes()[..N]);
    }
}

/// Room for bytes that do not pack at all.
fn room_for(bytes: &[u8]) -> Vec<u8> {
    Vec::with_capacity(bytes.len() + bytes.len() / 100 + 1024)
}

/// With libdeflate, as GDAL's own writer does.
fn deflate(bytes: &[u8], level: u8) -> Result<Vec<u8>> {
    let (mut packed, mut length) = (room_for(bytes), 0);
    // SAFETY: both buffers are as long as is said, and on success `length` bytes have been written.
    unsafe {
        let (from, to) = (bytes.as_ptr().cast(), packed.as_mut_ptr().cast());
        if gdal_sys::CPLZLibDeflate(from, bytes.len(), level.into(), to, packed.capacity(), &raw mut length).is_null() {
            return Err(Error::other("a block could not be compressed"));
        }
        packed.set_len(length);
    }
    Ok(packed)
}

/// ISA-L's first level packs as tightly as libdeflate's, at three times the speed.
fn deflate_fast(bytes: &[u8]) -> Result<Vec<u8>> {
    let (mut packed, mut tables) = (room_for(bytes), Vec::<u8>::with_capacity(isal::ISAL_DEF_LVL1_DEFAULT as usize));
    let [given, room] = [bytes.len(), packed.capacity()].map(|length| u32::try_from(length).map_err(Error::other));
    // SAFETY: the stream is plain numbers and pointers, for which zeros are valid. Its three buffers outlive the call and are as
    // long as is said. ISA-L only reads the input, and on success has written `total_out` bytes.
    unsafe {
        let mut stream = Box::<isal::isal_zstream>::new_zeroed().assume_init();
        isal::isal_deflate_stateless_init(&raw mut *stream);
        (stream.next_in, stream.avail_in) = (bytes.as_ptr().cast_mut(), given?);
        (stream.next_out, stream.avail_out) = (packed.as_mut_ptr(), room?);
        (stream.level, stream.level_buf, stream.level_buf_size) = (1, tables.as_mut_ptr(), isal::ISAL_DEF_LVL1_DEFAULT);
        (stream.gzip_flag, stream.end_of_stream) = (isal::IGZIP_ZLIB as u16, 1);
        if isal::isal_deflate_stateless(&raw mut *stream) != isal::COMP_OK as i32 {
            return Err(Error::other("a block could not be compressed"));
        }
        packed.set_len(stream.total_out as usize);
    }
    Ok(packed)
}
