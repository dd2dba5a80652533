//! A file that behaves like C's `FILE`, as drivers expect: cheap seeks, and cheap small reads and writes.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use geowarrant_workspace::remote::RangedFile;

const BUFFER_BYTES: usize = 16 << 10;
const MOST_BYTES_AHEAD: u64 = 8 << 20;
const MOST_BYTES_UNSENT: usize = 8 << 20;

pub struct BufferedFile {
    file: File,
    /// What is read in place of the file.
    pub remote: Option<Arc<RangedFile>>,
    /// The bytes that have been read in a row, with no leap between them.
    streak: Range<u64>,
    /// It will be synced when it is whole, so the disk may as well start on it.
    pub is_lasting: bool,
    unsent_bytes: usize,
    pub position: u64,
    pub at_end: bool,
    buffer: Vec<u8>,
    buffer_start: u64,
    /// The buffer holds bytes to write, not bytes read ahead.
    dirty: bool,
}

impl BufferedFile {
    pub fn new(file: File) -> Self {
        Self {
            file,
            remote: None,
            streak: 0..0,
            is_lasting: false,
            unsent_bytes: 0,
            position: 0,
            at_end: false,
            buffer: Vec::new(),
            buffer_start: 0,
            dirty: false,
        }
    }

    /// Fills `target` unless the file ends first.
    pub fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.flush()?;
        let count = if let Some(remote) = &self.remote {
            // The longer that it has read straight on, the more it fetches ahead.
            let goes_on = self.position.abs_diff(self.streak.end) <= BUFFER_BYTES as u64;
            let start = if goes_on { self.streak.start.min(self.position) } else { self.position };
            let ahead = (self.position - start).min(MOST_BYTES_AHEAD);
            let count = remote.read_at(target, self.position, ahead).map_err(io::Error::other)?;
            self.streak = start..self.position + count as u64;
            count
        } else if target.len() >= BUFFER_BYTES {
            read_fully(&self.file, target, self.position)?
        } else {
            if self.position < self.buffer_start
                || self.position.saturating_add(target.len() as u64) > self.buffer_end()
            {
                let mut ahead = std::mem::take(&mut self.buffer);
                ahead.resize(BUFFER_BYTES, 0);
                let count = read_fully(&self.file, &mut ahead, self.position)?;
                ahead.truncate(count);
                (self.buffer, self.buffer_start) = (ahead, self.position);
            }
            let ahead = &self.buffer[(self.position - self.buffer_start) as usize..];
            let count = ahead.len().min(target.len());
            target[..count].copy_from_slice(&ahead[..count]);
            count
        };
        self.position += count as u64;
        self.at_end = count < target.len();
        Ok(count)
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.dirty || self.position != self.buffer_end() || self.buffer.len() + bytes.len() > BUFFER_BYTES {
            self.flush()?;
            self.buffer.clear();
            self.buffer_start = self.position;
        }
        if bytes.len() > BUFFER_BYTES {
            self.file.write_all_at(bytes, self.position)?;
        } else {
            self.buffer.extend(bytes);
            self.dirty = true;
        }
        self.position += bytes.len() as u64;
        self.unsent_bytes += bytes.len();
        if self.is_lasting && self.unsent_bytes >= MOST_BYTES_UNSENT {
            self.unsent_bytes = 0;
            start_writeback(&self.file);
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.dirty) {
            self.file.write_all_at(&self.buffer, self.buffer_start)?;
        }
        Ok(())
    }

    pub fn size(&mut self) -> io::Result<u64> {
        self.flush()?;
        self.remote.as_ref().map_or_else(|| Ok(self.file.metadata()?.len()), |remote| Ok(remote.size))
    }

    pub fn truncate(&mut self, size: u64) -> io::Result<()> {
        self.flush()?;
        self.buffer.clear();
        self.file.set_len(size)
    }

    fn buffer_end(&self) -> u64 {
        self.buffer_start + self.buffer.len() as u64
    }
}

/// Only a hint: it does not wait, and a failure shows at the sync.
#[cfg(target_os = "linux")]
fn start_writeback(file: &File) {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open, and the call takes no pointer.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
fn start_writeback(_: &File) {}

fn read_fully(file: &File, target: &mut [u8], position: u64) -> io::Result<usize> {
    let mut filled = 0;
    while filled < target.len() {
        match file.read_at(&mut target[filled..], position + filled as u64)? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Read, Write};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn behaves_like_a_plain_cursor(steps in prop::collection::vec((0..3u8, prop_oneof![1..200usize, 1..40_000usize], 1..=255u8), 1..40)) {
            let mut file = BufferedFile::new(tempfile::tempfile().unwrap());
            let mut model = Cursor::new(Vec::new());
            for (action, amount, byte) in steps {
                match action {
                    0 => {
                        file.position = amount as u64;
                        model.set_position(amount as u64);
                    }
                    1 => {
                        file.write(&vec![byte; amount]).unwrap();
                        model.write_all(&vec![byte; amount]).unwrap();
                    }
                    _ => {
                        let (mut got, mut wanted) = (vec![0; amount], vec![0; amount]);
                        prop_assert_eq!(file.read(&mut got).unwrap(), model.read(&mut wanted).unwrap());
                        prop_assert_eq!(got, wanted);
                    }
                }
            }
            prop_assert_eq!(file.size().unwrap(), model.get_ref().len() as u64);
        }
    }
}
