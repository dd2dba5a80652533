//! Telling one file's content from another's. A large file is read once for each of its versions.

use std::io;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::time::SystemTime;

use geowarrant_protocol::{Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::versioned;
use crate::{CheckedPath, Stamp};

const FORMAT_VERSION: u32 = 1;
/// From this size, a digest is worth keeping for other processes.
const LARGE: u64 = 16 << 20;
/// Release 0.1 knew a larger file by its size and by evenly spread pieces.
const SAMPLED_BEYOND: u64 = 64 << 20;
const PIECES: u64 = 512;
const PIECE_BYTES: u64 = 32 << 10;
const READ_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug, Serialize)]
pub struct FileFingerprint {
    pub name: String,
    pub size: u64,
    #[serde(flatten)]
    pub digests: Digests,
    /// Viewers add such files, and they change no value.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incidental: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digests {
    /// `sha256:` and the file's digest, or `remote-version:` for one that was read in parts.
    pub digest: String,
    /// What the records of release 0.1 call the same file, where that is not `digest`.
    #[serde(skip_serializing_if = "Option::is_none")]
    sampled: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    version: u32,
    stamp: Stamp,
    digests: Digests,
}

pub fn fingerprint_files(files: &[CheckedPath]) -> Result<Vec<FileFingerprint>> {
    let one = |file: &CheckedPath| {
        let (digests, size) = (
            digests(file, &|| true).map_err(|cause| Error::io(&format!("read {file}"), &cause))?,
            file.size().unwrap_or_default(),
        );
        Ok(FileFingerprint { name: file.file_name(), size, digests, incidental: is_incidental(file, size) })
    };
    files.iter().map(one).collect()
}

/// Does `work` while those of the files that are large are digested, so that their fingerprints cost nothing afterwards.
pub fn digesting<T, E>(
    files: &[CheckedPath],
    goes_on: impl Fn() -> bool + Sync,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let has_failed = OnceLock::new();
    let mut large = files
        .iter()
        .filter(|file| file.remote_parts().is_none() && file.is_file() && file.size() >= Some(LARGE))
        .peekable();
    std::thread::scope(|scope| {
        if large.peek().is_some() {
            scope.spawn(|| large.for_each(|file| drop(digests(file, &|| has_failed.get().is_none() && goes_on()))));
        }
        work().inspect_err(|_| _ = has_failed.set(()))
    })
}

impl FileFingerprint {
    /// For a file that has just been moved into place, and had the stamp `staged` when this was taken.
    pub fn holds_for(&self, file: &CheckedPath, staged: &Stamp) {
        if let Some(stamp) = file.stamp().filter(|stamp| self.size >= LARGE && stamp.is_unwritten_since(staged)) {
            keep(file, stamp, &self.digests);
        }
    }
}

fn digests(path: &CheckedPath, goes_on: &dyn Fn() -> bool) -> io::Result<Digests> {
    if let Some((_, version)) = path.remote_parts() {
        return Ok(Digests { digest: format!("remote-version:{version}"), sampled: None });
    }
    let (started, file, stamp) = (SystemTime::now(), path.open()?, path.stamp().ok_or(io::ErrorKind::NotFound)?);
    let size = file.metadata()?.len();
    let kept = || {
        versioned::read::<Kept>(&record_of(path).filter(|_| size >= LARGE)?, FORMAT_VERSION, 4096)
            .whole()
            .filter(|kept| kept.stamp == stamp)
    };
    if let Some(known) = path.root().known.digests.get(&stamp).or_else(|| kept().map(|kept| kept.digests)) {
        return Ok(known);
    }
    let read = |piece: &mut [u8], position| {
        if goes_on() { file.read_exact_at(piece, position) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    let found = Digests {
        digest: content_digest(size, true, read)?,
        sampled: (size > SAMPLED_BEYOND).then(|| content_digest(size, false, read)).transpose()?,
    };
    if stamp.was_settled_by(started) {
        keep(path, stamp, &found);
    }
    Ok(found)
}

/// A failure only costs another reading.
fn keep(path: &CheckedPath, stamp: Stamp, digests: &Digests) {
    path.root().known.digests.insert(stamp, digests.clone());
    if let Some(record) =
        record_of(path).filter(|record| path.size() >= Some(LARGE) && !versioned::is_later(record, FORMAT_VERSION))
    {
        let text =
            serde_json::to_vec(&Kept { version: FORMAT_VERSION, stamp, digests: digests.clone() }).unwrap_or_default();
        let _ = record.root().write_whole(record.relative(), &text);
    }
}

/// None for what is soon gone: a download, a file in staging, or a query's result.
fn record_of(path: &CheckedPath) -> Option<CheckedPath> {
    let lasts = path.is_in_workspace() && !path.relative().starts_with(crate::STATE_FOLDER);
    Some(
        path.root()
            .known
            .digest_folder
            .get()
            .filter(|_| lasts)?
            .child(&format!("{}.json", &super::sha256(path.to_string())[..32])),
    )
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

/// Of the `whole` however large, or else of samples where it is.
pub fn content_digest(
    size: u64,
    whole: bool,
    mut read: impl FnMut(&mut [u8], u64) -> io::Result<()>,
) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let is_whole = whole || size <= SAMPLED_BEYOND;
    let mut piece = vec![0; if is_whole { READ_BYTES.min(size).max(1) } else { PIECE_BYTES } as usize];
    let method = if is_whole {
        for position in (0..size).step_by(piece.len()) {
            let piece = &mut piece[..READ_BYTES.min(size - position) as usize];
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
