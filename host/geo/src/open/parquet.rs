//! The bytes of one Parquet file, wherever it lies.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use geowarrant_protocol::{Error, Result};
use geowarrant_workspace::CheckedPath;
use geowarrant_workspace::partitions;
use geowarrant_workspace::remote::RangedFile;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

/// More would push its own start out of the cache of remote chunks.
const MOST_PREFETCHED: u64 = 96 << 20;

#[derive(Clone)]
pub enum Bytes {
    Local(Arc<File>, u64),
    Remote(Arc<RangedFile>),
}

impl Bytes {
    pub fn open(path: &CheckedPath) -> Result<Self> {
        let local = || path.open().and_then(|file| Ok((file.metadata()?.len(), file)));
        match crate::reach::ranged(path) {
            Some(file) => Ok(Self::Remote(file)),
            None => local()
                .map(|(size, file)| Self::Local(file.into(), size))
                .map_err(|cause| Error::io(&format!("read {path}"), &cause)),
        }
    }

    /// Asks for these starts and lengths side by side, so that the reads which follow need not wait for each.
    pub fn prefetch(&self, ranges: &[(u64, u64)]) -> Result<()> {
        let (Self::Remote(file), ..=MOST_PREFETCHED) =
            (self, ranges.iter().fold(0, |sum: u64, range| sum.saturating_add(range.1)))
        else {
            return Ok(());
        };
        let mut buffers = Vec::from_iter(ranges.iter().map(|(start, length)| (*start, vec![0; *length as usize])));
        file.read_many(&mut Vec::from_iter(buffers.iter_mut().map(|(start, buffer)| (*start, &mut buffer[..]))))
    }
}

impl Length for Bytes {
    fn len(&self) -> u64 {
        match self {
            Self::Local(_, size) => *size,
            Self::Remote(file) => file.size,
        }
    }
}

impl ChunkReader for Bytes {
    type T = BufReader<Cursor>;

    /// It is asked for a page's header, which is short.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(512, Cursor(self.clone(), start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<bytes::Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("a part lies beyond the end of the file".to_owned()));
        }
        let mut buffer = vec![0; length];
        Cursor(self.clone(), start).read_exact(&mut buffer)?;
        Ok(buffer.into())
    }
}

/// With a position of its own, since several threads may read one file.
pub struct Cursor(Bytes, u64);

impl Read for Cursor {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = match &self.0 {
            Bytes::Local(file, _) => file.read_at(target, self.1)?,
            Bytes::Remote(file) => file.read_at(target, self.1, 0).map_err(|error| io::Error::other(error.message))?,
        };
        self.1 += count as u64;
        Ok(count)
    }
}

/// None unless it is Parquet.
pub fn files(path: &CheckedPath) -> Option<Vec<CheckedPath>> {
    let begins_so = || {
        let (mut start, file) = ([0; 4], Bytes::open(path).ok()?);
        ChunkReader::get_read(&file, 0).ok()?.read_exact(&mut start).ok()?;
        Some(start == *b"PAR1")
    };
    match path.is_file() {
        // A URL need not end in any extension.
        true => {
            (partitions::is_parquet(path) || (path.extension().is_empty() && begins_so()?)).then(|| vec![path.clone()])
        }
        false => partitions::files(path),
    }
}
