//! The directories of a little-endian TIFF or BigTIFF that GDAL has just written, and the same with other blocks.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Error, Result, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

const IMAGE_WIDTH: u16 = 256;
const COMPRESSION: u16 = 259;
const SAMPLES_PER_PIXEL: u16 = 277;
const PLANAR_CONFIGURATION: u16 = 284;
const PREDICTOR: u16 = 317;
const TILE_WIDTH: u16 = 322;
/// The tags of the blocks' offsets, and of their lengths.
const STRIPS: [u16; 2] = [273, 279];
const TILES: [u16; 2] = [324, 325];

const SHORT: u16 = 3;
const LONG: u16 = 4;
const LONG8: u16 = 16;
const DEFLATE: u64 = 8;
/// A COG's notes follow the header. Their first line gives the length of the rest, in six digits.
const NOTES: &[u8] = b"GDAL_STRUCTURAL_METADATA_SIZE=";
const FIRST_LINE: usize = NOTES.len() + "000000 bytes\n".len();

#[derive(Clone)]
struct Field {
    kind: u16,
    bytes: Vec<u8>,
}

fn size_of(kind: u16) -> usize {
    match kind {
        SHORT | 8 => 2,
        LONG | 9 | 11 | 13 => 4,
        5 | 10 | 12 | LONG8..=18 => 8,
        _ => 1,
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn put(to: &mut Vec<u8>, number: u64, size: usize) {
    to.extend(&number.to_le_bytes()[..size]);
}

impl Field {
    fn new(kind: u16, numbers: impl IntoIterator<Item = u64>) -> Self {
        let mut bytes = Vec::new();
        numbers.into_iter().for_each(|number| put(&mut bytes, number, size_of(kind)));
        Self { kind, bytes }
    }

    fn numbers(&self) -> impl ExactSizeIterator<Item = u64> {
        self.bytes.chunks(size_of(self.kind)).map(number)
    }

    fn set(&mut self, place: usize, number: u64) {
        let size = size_of(self.kind);
        self.bytes[place * size..][..size].copy_from_slice(&number.to_le_bytes()[..size]);
    }
}

type Directory = BTreeMap<u16, Field>;

fn first(directory: &Directory, tag: u16) -> Option<u64> {
    directory.get(&tag)?.numbers().next()
}

fn block_tags(directory: &Directory) -> [u16; 2] {
    if directory.contains_key(&TILE_WIDTH) { TILES } else { STRIPS }
}

/// The number of a directory, and a place in its list of blocks.
pub type Key = [usize; 2];

/// A tile or a strip.
pub struct Block {
    pub key: Key,
    offset: u64,
    pub length: u64,
    /// Its width, and the samples of each cell. None for a mask's, which GDAL always compresses.
    pub plain: Option<[usize; 2]>,
}

impl Block {
    pub fn read(&self, file: &File) -> Result<Vec<u8>> {
        read(file, self.offset, self.length as usize)
    }
}

fn read(file: &File, at: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, at).map(|()| bytes)
}

#[derive(Clone)]
pub struct Tiff {
    /// The bytes in an offset: 4, or 8 in a BigTIFF.
    word: usize,
    /// Up to the offset of the first directory.
    signature: Vec<u8>,
    notes: Vec<u8>,
    directories: Vec<Directory>,
}

impl Tiff {
    pub fn read(file: &File) -> Result<Self> {
        let read = |at: u64, length: usize| read(file, at, length);
        let word = match &read(0, 4)?[..] {
            b"II*\0" => 4,
            b"II+\0" => 8,
            _ => return Err(Error::other("GDAL wrote no little-endian TIFF")),
        };
        let line = read(2 * word as u64, FIRST_LINE)?;
        let rest = line.strip_prefix(NOTES).and_then(|rest| str::from_utf8(&rest[..6]).ok()?.parse::<usize>().ok());
        let notes = read(2 * word as u64, rest.map_or(0, |rest| FIRST_LINE + rest))?;
        let mut tiff = Self { word, signature: read(0, word)?, notes, directories: Vec::new() };
        let (mut next, [count_size, entry_size]) = (number(&read(word as u64, word)?), tiff.sizes());
        while next != 0 {
            let count = number(&read(next, count_size)?) as usize;
            let entries = read(next + count_size as u64, count * entry_size + word)?;
            let field = |entry: &[u8]| {
                let (kind, (count, value)) = (number(&entry[2..4]) as u16, entry[4..].split_at(word));
                let length = number(count) as usize * size_of(kind);
                let bytes = if length <= word { value[..length].to_vec() } else { read(number(value), length)? };
                Ok((number(&entry[..2]) as u16, Field { kind, bytes }))
            };
            tiff.directories.push(entries.chunks_exact(entry_size).map(field).collect::<Result<_>>()?);
            next = number(&entries[count * entry_size..]);
        }
        Ok(tiff)
    }

    /// Of a directory's count of entries, and of each entry.
    fn sizes(&self) -> [usize; 2] {
        [if self.word == 4 { 2 } else { 8 }, 4 + 2 * self.word]
    }

    /// A COG's come in the file's order, and others row by row, however they were written. It is without those that a sparse file leaves out.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for (directory, fields) in self.directories.iter().enumerate() {
            let samples = first(fields, SAMPLES_PER_PIXEL).filter(|_| first(fields, PLANAR_CONFIGURATION) != Some(2));
            let width = first(fields, TILE_WIDTH).or_else(|| first(fields, IMAGE_WIDTH));
            let plain = width
                .filter(|_| first(fields, COMPRESSION) == Some(1))
                .map(|width| [width, samples.unwrap_or(1)].map(|n| n as usize));
            let [offsets, lengths] = block_tags(fields).map(|tag| fields[&tag].numbers());
            let all = offsets.zip(lengths).enumerate().map(|(place, (offset, length))| Block {
                key: [directory, place],
                offset,
                length,
                plain,
            });
            blocks.extend(all.filter(|block| block.length > 0));
        }
        if !self.notes.is_empty() {
            blocks.sort_by_key(|block| block.offset);
        }
        blocks
    }

    /// Begins a file for its blocks, with so many bytes to spare for later tags.
    pub fn rewrite(&self, mut file: File, spare: u64) -> Result<Rewriting> {
        let start = file.seek(SeekFrom::Start(self.compressed(1).head().len() as u64 + spare))?;
        let (file, rim) = (BufWriter::with_capacity(1 << 20, file), if self.notes.is_empty() { 0 } else { 4 });
        Ok(Rewriting { file, rim, start, end: start, places: BTreeMap::new() })
    }

    /// The same with DEFLATE for the plain blocks, of which none has a place yet.
    fn compressed(&self, predictor: u16) -> Self {
        let mut tiff = self.clone();
        for fields in &mut tiff.directories {
            if first(fields, COMPRESSION) == Some(1) {
                fields.extend(
                    [(COMPRESSION, DEFLATE), (PREDICTOR, predictor.into())]
                        .map(|(tag, value)| (tag, Field::new(SHORT, [value]))),
                );
            }
            for (tag, kind) in block_tags(fields).into_iter().zip([if self.word == 4 { LONG } else { LONG8 }, LONG]) {
                fields.entry(tag).and_modify(|field| *field = Field::new(kind, field.numbers().map(|_| 0)));
            }
        }
        tiff
    }

    /// All that comes before the blocks: every directory with its values, and then the long lists of blocks.
    fn head(&self) -> Vec<u8> {
        let ([count_size, _], word) = (self.sizes(), self.word);
        let mut head = [&self.signature[..], &[0; 8][..word], &self.notes].concat();
        // What is added starts at an even offset, which is then filled in at the place that waits for it.
        let begin = |head: &mut Vec<u8>, waiting: usize| {
            let offset = head.len().next_multiple_of(2);
            head.resize(offset, 0);
            head[waiting..][..word].copy_from_slice(&(offset as u64).to_le_bytes()[..word]);
        };
        let (mut link, mut lists) = (word, Vec::new());
        for fields in &self.directories {
            begin(&mut head, link);
            put(&mut head, fields.len() as u64, count_size);
            let mut values = Vec::new();
            for (tag, field) in fields {
                put(&mut head, (*tag).into(), 2);
                put(&mut head, field.kind.into(), 2);
                put(&mut head, field.numbers().len() as u64, word);
                let place = head.len();
                match (field.bytes.len() <= word, block_tags(fields).contains(tag)) {
                    (true, _) => head.extend(&field.bytes),
                    (false, true) => lists.push((place, field)),
                    (false, false) => values.push((place, field)),
                }
                head.resize(place + word, 0);
            }
            link = head.len();
            put(&mut head, 0, word);
            if self.directories.last().is_some_and(|last| std::ptr::eq(last, fields)) {
                values.append(&mut lists);
            }
            for (place, field) in values {
                begin(&mut head, place);
                head.extend(&field.bytes);
            }
        }
        head
    }
}

pub struct Rewriting {
    file: BufWriter<File>,
    /// A COG's notes promise each block's length before it, and its last four bytes again after it.
    rim: usize,
    start: u64,
    end: u64,
    /// Offsets and lengths.
    places: BTreeMap<Key, [u64; 2]>,
}

impl Rewriting {
    pub fn append(&mut self, block: Key, bytes: &[u8]) -> Result<()> {
        let (length, rim) = ((bytes.len() as u32).to_le_bytes(), self.rim);
        [&length[..rim], bytes, &bytes[bytes.len() - rim..]].iter().try_for_each(|part| self.file.write_all(part))?;
        self.places.insert(block, [self.end + rim as u64, bytes.len() as u64]);
        self.end += (bytes.len() + 2 * rim) as u64;
        Ok(())
    }

    pub fn read(&mut self, block: Key) -> Result<Vec<u8>> {
        let [offset, length] = self.places[&block];
        self.file.flush().and_then(|()| read(self.file.get_ref(), offset, length as usize))
    }

    /// With the tags of `plain`.
    pub fn finish(self, plain: &Tiff, predictor: u16) -> Result<()> {
        let mut tiff = plain.compressed(predictor);
        for ([directory, place], numbers) in self.places {
            let fields = &mut tiff.directories[directory];
            for (tag, number) in block_tags(fields).into_iter().zip(numbers) {
                fields.entry(tag).and_modify(|field| field.set(place, number));
            }
        }
        let head = Some(tiff.head()).filter(|head| head.len() as u64 <= self.start);
        self.file.into_inner()?.write_all_at(&head.ok_or_else(|| Error::other("the tags outgrew their room"))?, 0)
    }
}
