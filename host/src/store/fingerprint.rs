//! Telling one file's content from another's in bounded time.

use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::protocol::{Error, Result};
use crate::workspace::CheckedPath;

/// A larger file is known by its size and by evenly spread pieces.
const WHOLE_UP_TO: u64 = 64 << 20;
const PIECES: u64 = 512;
const PIECE_BYTES: u64 = 32 << 10;

#[derive(Clone, Debug, Serialize)]
pub struct FileFingerprint {
    pub name: String,
    pub size: u64,
    /// `sha256:` and the file's digest, or `sampled-sha256:` for a large one.
    pub digest: String,
}

pub fn fingerprint_files(files: &[CheckedPath]) -> Result<Vec<FileFingerprint>> {
    let one = |file| fingerprint(file).map_err(|cause| Error::io(&format!("read {file}"), &cause));
    files.iter().map(one).collect()
}

fn fingerprint(path: &CheckedPath) -> io::Result<FileFingerprint> {
    let mut file = path.open()?;
    let size = file.metadata()?.len();
    let mut hasher = Sha256::new();
    let mut piece = vec![0; PIECE_BYTES as usize];
    let method = if size <= WHOLE_UP_TO {
        while let count @ 1.. = file.read(&mut piece)? {
            hasher.update(&piece[..count]);
        }
        "sha256"
    } else {
        hasher.update(size.to_le_bytes());
        for index in 0..PIECES {
            file.read_exact_at(&mut piece, (size - PIECE_BYTES) * index / (PIECES - 1))?;
            hasher.update(&piece);
        }
        "sampled-sha256"
    };
    Ok(FileFingerprint { name: path.file_name(), size, digest: format!("{method}:{}", hex::encode(hasher.finalize())) })
}
