//! A remote file that is read in parts: the missing chunks are merged into runs, fetched side by side and kept.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use geowarrant_protocol::sync::{BoundedCache, Locked};
use geowarrant_protocol::{Fetch, Result, bail, without_secrets};

use super::Traffic;

pub const CHUNK_BYTES: u64 = 16 << 10;
/// What the first request asks for. It holds the whole header of most COGs.
pub const HEAD_BYTES: u64 = 2 * CHUNK_BYTES;
/// Longer runs are split, to travel side by side.
const MOST_CHUNKS_A_REQUEST: u64 = 256;

type Chunk = Arc<[u8]>;
/// One version of one file, and a chunk's number.
type Key = (Arc<str>, u64);

pub struct Chunks {
    kept: BoundedCache<Key, Chunk>,
    /// Those that some thread is fetching.
    coming: Mutex<HashSet<Key>>,
    arrived: Condvar,
}

impl Chunks {
    pub fn new(bytes: u64) -> Self {
        let kept = BoundedCache::new((bytes / CHUNK_BYTES) as usize);
        Self { kept, coming: Mutex::default(), arrived: Condvar::new() }
    }

    fn put(&self, version: &Arc<str>, chunks: &BTreeMap<u64, Chunk>) {
        chunks.iter().for_each(|(number, chunk)| self.kept.insert((version.clone(), *number), chunk.clone()));
    }
}

pub struct RangedFile {
    pub(super) url: String,
    pub size: u64,
    pub(super) etag: Option<String>,
    pub(super) version: Arc<str>,
    pub(super) traffic: Arc<Traffic>,
}

impl RangedFile {
    pub(super) fn keep_head(&self, head: &[u8]) {
        self.traffic
            .chunks
            .put(&self.version, &(0..).zip(head.chunks(CHUNK_BYTES as usize).map(Chunk::from)).collect());
    }

    /// Fills `target` unless the file ends first. If a request is needed, it takes `ahead` more bytes along.
    pub fn read_at(&self, target: &mut [u8], position: u64, ahead: u64) -> Result<usize> {
        let length = self.size.saturating_sub(position).min(target.len() as u64) as usize;
        let span = position..position + length as u64;
        let last = (self.version.clone(), span.end.saturating_sub(1) / CHUNK_BYTES);
        let ahead = if length == 0 || self.traffic.chunks.kept.contains_key(&last) { 0 } else { ahead };
        let chunks = self.gather(chunks_under(position..(span.end + ahead).min(self.size)).collect())?;
        copy(&chunks, position, &mut target[..length]);
        Ok(length)
    }

    /// Fills each target from its position.
    pub fn read_many(&self, targets: &mut [(u64, &mut [u8])]) -> Result<()> {
        let spans = || targets.iter().map(|(position, target)| *position..position.saturating_add(target.len() as u64));
        if spans().any(|span| span.end > self.size) {
            bail!("unreadable_dataset", "A part lies beyond the end of the file.");
        }
        let chunks = self.gather(spans().flat_map(chunks_under).collect())?;
        targets.iter_mut().for_each(|(position, target)| copy(&chunks, *position, target));
        Ok(())
    }

    /// GDAL may take a failed read for the end of the file, so the call is told of it as well.
    fn gather(&self, mut missing: BTreeSet<u64>) -> Result<BTreeMap<u64, Chunk>> {
        let (store, key) = (&self.traffic.chunks, |number: &u64| (self.version.clone(), *number));
        let mut found = BTreeMap::new();
        loop {
            let mut coming = store.coming.locked();
            found.extend(missing.iter().filter_map(|number| Some((*number, store.kept.get(&key(number))?))));
            missing.retain(|number| !found.contains_key(number));
            if missing.is_empty() {
                return Ok(found);
            }
            self.traffic.check().inspect_err(|stop| self.traffic.fail(stop))?;
            let claimed: Vec<u64> = missing.iter().copied().filter(|number| coming.insert(key(number))).collect();
            if claimed.is_empty() {
                drop(
                    store
                        .arrived
                        .wait_timeout(coming, Duration::from_millis(100))
                        .unwrap_or_else(PoisonError::into_inner),
                );
                continue;
            }
            drop(coming);
            let fetched = self.fetch(&claimed).inspect(|chunks| store.put(&self.version, chunks));
            let mut coming = store.coming.locked();
            claimed.iter().for_each(|number| _ = coming.remove(&key(number)));
            store.arrived.notify_all();
            found.extend(fetched.inspect_err(|error| self.traffic.fail(error))?);
        }
    }

    fn fetch(&self, numbers: &[u64]) -> Result<BTreeMap<u64, Chunk>> {
        let spans: Vec<_> = runs(numbers)
            .into_iter()
            .map(|run| [run.start * CHUNK_BYTES, (run.end * CHUNK_BYTES).min(self.size)])
            .collect();
        let fetches = spans.iter().map(|span| Fetch { range: Some(*span), ..Fetch::get(&self.url) });
        let mut chunks = BTreeMap::new();
        for ([first, end], answer) in spans.iter().zip(self.traffic.fetch_all(fetches.collect())?) {
            let answer = answer?;
            let is_other = answer.header("etag") != self.etag.as_deref()
                || answer.part().is_some_and(|(_, size)| size != self.size);
            if answer.head.status == 416 || (answer.head.status == 206 && is_other) {
                bail!(
                    "input_changed",
                    "{} changed while the call ran, so nothing was written. Repeat the call.",
                    without_secrets(&self.url)
                );
            } else if answer.part() != Some((*first, self.size)) || answer.body.len() as u64 != end - first {
                return Err(answer.refusal(&self.url));
            }
            chunks.extend((first / CHUNK_BYTES..).zip(answer.body.chunks(CHUNK_BYTES as usize).map(Chunk::from)));
        }
        Ok(chunks)
    }
}

pub fn chunks_under(span: Range<u64>) -> Range<u64> {
    if span.is_empty() { 0..0 } else { span.start / CHUNK_BYTES..span.end.div_ceil(CHUNK_BYTES) }
}

/// A gap of one chunk costs less than another request.
fn runs(numbers: &[u64]) -> Vec<Range<u64>> {
    let mut runs: Vec<Range<u64>> = Vec::new();
    for number in numbers.iter().copied() {
        match runs.last_mut().filter(|run| number <= run.end + 1 && number - run.start < MOST_CHUNKS_A_REQUEST) {
            Some(run) => run.end = number + 1,
            None => runs.push(number..number + 1),
        }
    }
    runs
}

fn copy(chunks: &BTreeMap<u64, Chunk>, mut position: u64, mut target: &mut [u8]) {
    while !target.is_empty() {
        let source = &chunks[&(position / CHUNK_BYTES)][(position % CHUNK_BYTES) as usize..];
        let (filled, rest) = target.split_at_mut(source.len().min(target.len()));
        filled.copy_from_slice(&source[..filled.len()]);
        (position, target) = (position + filled.len() as u64, rest);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn neighbours_merge_and_long_runs_split() {
        assert_eq!(super::runs(&[1, 2, 4, 7, 8]), [1..5, 7..9]);
        assert_eq!(super::runs(&Vec::from_iter(0..600)), [0..256, 256..512, 512..600]);
    }
}
