//! Telling one file's content from another's in bounded time.

use std::io;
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
    /// `sha256:` and the file's digest, `sampled-sha256:` for a large one, or `remote-version:` for one that was read in parts.
    pub digest: String,
}

pub fn fingerprint_files(files: &[CheckedPath]) -> Result<Vec<FileFingerprint>> {
    let one = |file| fingerprint(file).map_err(|cause| Error::io(&format!("read {file}"), &cause));
    files.iter().map(one).collect()
}

fn fingerprint(path: &CheckedPath) -> io::Result<FileFingerprint> {
    let (size, digest) = match path.remote_parts() {
        Some((size, version)) => (*size, format!("remote-version:{version}")),
        None => {
            let file = path.open()?;
            let size = file.metadata()?.len();
            (size, content_digest(size, false, |piece, position| file.read_exact_at(piece, position))?)
        }
    };
    Ok(FileFingerprint { name: path.file_name(), size, digest })
}

/// As a fingerprint has it, unless it must be of the `whole` however large.
pub fn content_digest(
    size: u64,
    whole: bool,
    mut read: impl FnMut(&mut [u8], u64) -> io::Result<()>,
) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut piece = vec![0; PIECE_BYTES as usize];
    let method = if whole || size <= WHOLE_UP_TO {
        for position in (0..size).step_by(piece.len()) {
            let piece = &mut piece[..PIECE_BYTES.min(size - position) as usize];
            read(piece, position)?;
            hasher.update(piece);
        }
        "sha256"
    } else {
        hasher.update(size.to_le_bytes());
        for index in 0..PIECES {
            read(&mut piece, (size - PIECE_BYTES) * index / (PIECES - 1))?;
            hasher.update(&piece);
        }
        "sampled-sha256"
    };
    Ok(format!("{method}:{}", hex::encode(hasher.finalize())))
}
