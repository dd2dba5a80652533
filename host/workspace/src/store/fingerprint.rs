//! Telling one file's content from another's in bounded time.

use std::io;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::SystemTime;

use geowarrant_protocol::sync::Memo;
use geowarrant_protocol::{Error, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{CheckedPath, Stamp};

/// A larger file is known by its size and by evenly spread pieces.
const WHOLE_UP_TO: u64 = 64 << 20;
const PIECES: u64 = 512;
const PIECE_BYTES: u64 = 32 << 10;

static DIGESTS: LazyLock<Memo<Stamp, String>> = LazyLock::new(|| Memo::new(4096));

#[derive(Clone, Debug, Serialize)]
pub struct FileFingerprint {
    pub name: String,
    pub size: u64,
    /// `sha256:` and the file's digest, `sampled-sha256:` for a large one, or `remote-version:` for one that was read in parts.
    pub digest: String,
    /// Of a sampled file, whose digest may miss an edit: nanoseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified: Option<String>,
    /// Viewers add such files, and they change no value.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incidental: bool,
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
            let digest = || content_digest(size, false, |piece, position| file.read_exact_at(piece, position));
            match path.stamp().filter(|stamp| stamp.was_settled_by(SystemTime::now())) {
                Some(stamp) => (size, DIGESTS.get_or_try(stamp, digest)?),
                None => (size, digest()?),
            }
        }
    };
    let age = || path.metadata().ok()?.modified().ok()?.into_std().duration_since(SystemTime::UNIX_EPOCH).ok();
    let modified = digest.starts_with("sampled").then(age).flatten().map(|age| age.as_nanos().to_string());
    Ok(FileFingerprint { name: path.file_name(), size, digest, modified, incidental: is_incidental(path, size) })
}

/// An index, overviews, a database's idle helpers, or statistics, with which GDAL repeats the names of bands.
fn is_incidental(path: &CheckedPath, size: u64) -> bool {
    const IDLE_ELEMENTS: &[&str] = &[
        "PAMDataset",
        "PAMRasterBand",
        "Description",
        "Metadata",
        "Histograms",
        "HistItem",
        "HistMin",
        "HistMax",
        "BucketCount",
        "IncludeOutOfRange",
        "Approximate",
        "HistCounts",
    ];
    let name = path.file_name().to_lowercase();
    if !name.ends_with(".aux.xml") || size > 1 << 20 {
        let is_empty_log = size == 0 && (name.ends_with("-wal") || name.ends_with("-journal"));
        return is_empty_log || [".ovr", ".qix", ".sbn", ".sbx", "-shm"].iter().any(|end| name.ends_with(end));
    }
    let is_idle = |tag: &str| {
        let element = tag.split([' ', '>', '/']).next().unwrap_or_default();
        tag.starts_with(['/', '?']) || tag.starts_with("MDI key=\"STATISTICS_") || IDLE_ELEMENTS.contains(&element)
    };
    path.open().and_then(io::read_to_string).is_ok_and(|text| text.split('<').skip(1).all(is_idle))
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
