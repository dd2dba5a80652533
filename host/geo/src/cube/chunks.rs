//! Reading windows of an array along its chunks, so that each is decoded once whichever way the caller slices.
//!
//! A piece is what is decoded and kept at a time: one chunk's columns and rows, over as many steps as leave room for its neighbours.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use geowarrant_protocol::Result;
use geowarrant_protocol::sync::Locked;
use geowarrant_workspace::CheckedPath;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;

use super::multidim::Array;
use super::{Cell, Field, Store};
use crate::cells::{Values, Window};
use crate::open;

pub const KEPT_BYTES: usize = 256 << 20;
/// Of one piece, so that the cost of a request does not count.
const LEAST_CELLS: usize = 1 << 17;
/// Of one request for cells that need no decoding.
const MOST_PLAIN_CELLS: usize = 1 << 22;

#[derive(Clone)]
pub struct ByBytes;

impl<K> Weighter<K, Arc<Values>> for ByBytes {
    fn weight(&self, _: &K, values: &Arc<Values>) -> u64 {
        (size_of_val(f32::within(values)) + size_of_val(f64::within(values))) as u64
    }
}

/// A piece's number along the columns, the rows and all other dimensions, and how many steps it has.
type Key = [usize; 4];

struct Reader {
    array: Array,
    kept: Cache<Key, Arc<Values>, ByBytes>,
    /// Those that were read in part and not kept.
    seen: HashSet<Key>,
}

pub struct Chunks {
    reader: Mutex<Reader>,
    file: CheckedPath,
    field: Field,
    sizes: Vec<usize>,
    /// The dimensions that are columns and rows.
    plane: [usize; 2],
    /// The stored index of each column and of each row.
    orders: [Vec<u32>; 2],
    /// The other dimensions, each with how many bands lie between two of its steps. The longest comes first.
    others: Vec<(usize, usize)>,
    /// A chunk's sides, grown in depth where it is small. None where any box can be read as cheaply as its cells.
    chunk: Option<Vec<usize>>,
    cell_bytes: usize,
}

/// Columns or rows that follow one another in one piece.
struct Run {
    /// In the window.
    first: usize,
    stored: Range<usize>,
    is_reversed: bool,
}

fn runs(order: &[u32], side: usize) -> Vec<Run> {
    let mut first = 0;
    let run = |indices: &[u32]| {
        let (start, end) = (indices[0] as usize, indices[indices.len() - 1] as usize);
        first += indices.len();
        Run { first: first - indices.len(), stored: start.min(end)..start.max(end) + 1, is_reversed: end < start }
    };
    order.chunk_by(|a, b| a.abs_diff(*b) == 1 && *a as usize / side == *b as usize / side).map(run).collect()
}

impl Chunks {
    pub fn new(array: Array, field: Field, plane: [usize; 2], orders: [Vec<u32>; 2], file: &CheckedPath) -> Self {
        let sizes = array.sizes();
        let (mut others, mut bands) = (Vec::new(), 1);
        for dimension in (0..sizes.len()).rev().filter(|dimension| !plane.contains(dimension)) {
            others.push((dimension, bands));
            bands *= sizes[dimension];
        }
        others.sort_by_key(|(dimension, _)| std::cmp::Reverse(sizes[*dimension]));
        // Where the steps of a cell lie side by side, a plane cannot be read without passing over all of them.
        let is_interleaved =
            others.iter().any(|(dimension, _)| sizes[*dimension] > 1 && *dimension > plane[0].min(plane[1]));
        let as_if = || {
            Vec::from_iter(
                sizes.iter().enumerate().map(|(dimension, size)| if plane.contains(&dimension) { 32 } else { *size }),
            )
        };
        let chunk = array.chunk().or_else(|| is_interleaved.then(as_if));
        let mut chunk = chunk.map(|sides| Vec::from_iter(sides.iter().zip(&sizes).map(|(side, size)| *side.min(size))));
        if let Some((sides, (longest, _))) = chunk.as_mut().zip(others.first()) {
            let chunks = LEAST_CELLS / (sides[plane[0]] * sides[plane[1]] * sides[*longest]);
            sides[*longest] = (sides[*longest] * chunks.max(1)).min(sizes[*longest]);
        }
        let cell_bytes = if field.dtype.fits_f32() { 4 } else { 8 };
        let room =
            KEPT_BYTES.max(chunk.as_ref().map_or(0, |sides| sides[plane[0]] * sides[plane[1]]) * cell_bytes * 5 / 4);
        let reader =
            Mutex::new(Reader { array, kept: Cache::with_weighter(room as u64, ByBytes), seen: HashSet::new() });
        Self { reader, file: file.clone(), field, sizes, plane, orders, others, chunk, cell_bytes }
    }

    /// The sides of the pieces for a request. One band is likely to be followed by the rest of its plane, and several by more of their window.
    fn piece(&self, window: Window, is_series: bool) -> Vec<usize> {
        let (mut sides, mut room) = match &self.chunk {
            None => (self.sizes.clone(), MOST_PLAIN_CELLS / window.cells() as usize),
            Some(chunk) => {
                let reach = |(axis, first, length): (usize, u32, u32)| {
                    let (dimension, order) =
                        (self.plane[axis], &self.orders[axis][first as usize..][..length as usize]);
                    if is_series {
                        (runs(order, chunk[dimension]).len() * chunk[dimension]).min(self.sizes[dimension])
                    } else {
                        self.sizes[dimension]
                    }
                };
                let area = reach((0, window.column, window.width)) * reach((1, window.row, window.height));
                (chunk.clone(), KEPT_BYTES * 3 / 4 / self.cell_bytes / area)
            }
        };
        for (rank, (dimension, _)) in self.others.iter().enumerate() {
            // A box over a second dimension could hold many bands that are not wanted.
            let most = if rank > 0 && self.chunk.is_none() { 1 } else { room.max(1) };
            // In halves, so that requests of about one size share their pieces.
            sides[*dimension] = sides[*dimension].div_ceil(sides[*dimension].div_ceil(most).next_power_of_two());
            room /= sides[*dimension];
        }
        sides
    }

    fn read_as<T: Cell>(&self, bands: &[u32], window: Window) -> Result<Vec<Values>> {
        let (width, cells) = (window.width as usize, window.cells() as usize);
        let sides = self.piece(window, bands.len() > 1);
        let index =
            |slot: usize, (dimension, stride): &(usize, usize)| bands[slot] as usize / stride % self.sizes[*dimension];
        let mut groups = BTreeMap::<usize, Vec<usize>>::new();
        for slot in 0..bands.len() {
            let number = self.others.iter().map(|other| index(slot, other) / sides[other.0] * other.1).sum();
            groups.entry(number).or_default().push(slot);
        }
        let ([x, y], steps) = (self.plane, self.others.iter().map(|(dimension, _)| sides[*dimension]).product());
        let columns = runs(&self.orders[0][window.column as usize..][..width], sides[x]);
        let rows = runs(&self.orders[1][window.row as usize..][..window.height as usize], sides[y]);
        let mut planes = vec![vec![T::default(); cells]; bands.len()];
        for (number, slots) in groups {
            let mut wanted = vec![0..0; sides.len()];
            for other in &self.others {
                let (low, high) = slots
                    .iter()
                    .map(|slot| index(*slot, other))
                    .fold((usize::MAX, 0), |(low, high), at| (low.min(at), high.max(at)));
                wanted[other.0] = low..high + 1;
            }
            for (across, down) in rows.iter().flat_map(|down| columns.iter().map(move |across| (across, down))) {
                (wanted[x], wanted[y]) = (across.stored.clone(), down.stored.clone());
                let key = [wanted[x].start / sides[x], wanted[y].start / sides[y], number, steps];
                let (held, values) = self.fetch::<T>(key, &wanted, &sides, bands.len() > 1)?;
                let stride = |dimension: usize| held[dimension + 1..].iter().map(Range::len).product::<usize>();
                let (strides, values) = (Vec::from_iter((0..held.len()).map(stride)), T::within(&values));
                let skipped = |dimension: usize, at: usize| (at - held[dimension].start) * strides[dimension];
                for slot in &slots {
                    let start = self.others.iter().map(|other| skipped(other.0, index(*slot, other))).sum::<usize>()
                        + skipped(x, across.stored.start);
                    for (step, row) in down.stored.clone().enumerate() {
                        let line = down.first + if down.is_reversed { down.stored.len() - 1 - step } else { step };
                        let (from, to) = (
                            &values[start + skipped(y, row)..],
                            &mut planes[*slot][line * width + across.first..][..across.stored.len()],
                        );
                        match strides[x] {
                            1 => to.copy_from_slice(&from[..to.len()]),
                            stride => to.iter_mut().zip(from.iter().step_by(stride)).for_each(|(to, from)| *to = *from),
                        }
                        if across.is_reversed {
                            to.reverse();
                        }
                    }
                }
            }
        }
        Ok(planes.into_iter().map(T::wrap).collect())
    }

    /// Cells that include the `wanted` box, and the box that they are.
    fn fetch<T: Cell>(
        &self,
        key: Key,
        wanted: &[Range<usize>],
        sides: &[usize],
        is_series: bool,
    ) -> Result<(Vec<Range<usize>>, Arc<Values>)> {
        let round = |((range, side), size): ((&Range<usize>, &usize), &usize)| {
            range.start / side * side..((range.start / side + 1) * side).min(*size)
        };
        let whole = Vec::from_iter(wanted.iter().zip(sides).zip(&self.sizes).map(round));
        let mut reader = self.reader.locked();
        if let Some(values) = reader.kept.get(&key) {
            return Ok((whole, values.clone()));
        }
        // A series that passes through a piece seldom comes back to it.
        let passes_through =
            is_series && self.others.iter().all(|(dimension, _)| wanted[*dimension] == whole[*dimension]);
        let keeps = self.chunk.is_some() && wanted != whole && !(passes_through && reader.seen.insert(key));
        let held = if keeps { whole } else { wanted.to_vec() };
        let (start, count): (Vec<_>, Vec<_>) = held.iter().map(|range| (range.start, range.len())).unzip();
        let values = Arc::new(T::wrap(
            reader.array.read(&start, &count).map_err(|said| open::damaged(&self.file, &said.cause()))?,
        ));
        if keeps {
            reader.kept.insert(key, values.clone());
        }
        Ok((held, values))
    }
}

impl Store for Chunks {
    fn field(&self, _: u32) -> &Field {
        &self.field
    }

    fn chunk(&self) -> [u32; 3] {
        let Some(sides) = &self.chunk else { return [self.sizes[self.plane[0]] as u32, 1, 1] };
        [sides[self.plane[0]], sides[self.plane[1]], self.others.first().map_or(1, |(longest, _)| sides[*longest])]
            .map(|side| side as u32)
    }

    fn read(&self, bands: &[u32], window: Window) -> Result<Vec<Values>> {
        if self.field.dtype.fits_f32() {
            self.read_as::<f32>(bands, window)
        } else {
            self.read_as::<f64>(bands, window)
        }
    }
}
