//! Running a forest on cells. They go down a tree as bits, 64 to a word, so neighbours that take the same way cost one step.

use super::{BINS, Forest, Node, bin_of};

const WORDS: usize = 128;
/// So many cells go down a tree together.
const BATCH: usize = 64 * WORDS;
/// Enough to count the votes of the most trees that a model file may have.
const DIGITS: usize = 32;

type Bits = [u64; WORDS];
/// A word's place, and those of its cells that have come this way.
type Party = (usize, u64);

fn cells_of((word, mut bits): Party) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let cell = (bits != 0).then(|| 64 * word + bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(cell)
    })
}

#[derive(Default)]
struct Batch {
    /// For each band and bin, the cells in that bin or a lower one.
    within: Vec<Bits>,
    /// Those with data.
    known: Vec<Party>,
    /// A stack of the parties of the nodes that are still to be visited.
    parties: Vec<Party>,
}

impl Batch {
    fn fill(&mut self, bands: &[Vec<f64>], first: usize, cuts: &[Vec<f64>]) {
        let mut known = [u64::MAX; WORDS];
        self.within.clear();
        self.within.resize(bands.len() * BINS, [0; WORDS]);
        for ((within, values), cuts) in self.within.chunks_mut(BINS).zip(bands).zip(cuts) {
            for (cell, value) in values[first..].iter().take(BATCH).enumerate() {
                within[usize::from(bin_of(cuts, *value))][cell / 64] |= u64::from(!value.is_nan()) << (cell % 64);
            }
            let mut lower = [0; WORDS];
            for own in within {
                lower.iter_mut().zip(own).for_each(|(lower, own)| (*own, *lower) = (*own | *lower, *own | *lower));
            }
            known.iter_mut().zip(lower).for_each(|(known, own)| *known &= own);
        }
        self.known = known.into_iter().enumerate().filter(|party| party.1 != 0).collect();
    }

    /// Tells `arrive` of each leaf's value and cells.
    fn descend(&mut self, nodes: &[Node], mut arrive: impl FnMut(f64, &[Party])) {
        self.parties.resize(self.parties.len().max(WORDS), (0, 0));
        self.parties[..self.known.len()].copy_from_slice(&self.known);
        let mut open = vec![(0, 0..self.known.len())];
        while let Some((node, own)) = open.pop() {
            match nodes[node] {
                _ if own.is_empty() => {}
                Node::Leaf(value) => arrive(value, &self.parties[own]),
                Node::Split(band, last, other) => {
                    if self.parties.len() < own.end + WORDS {
                        self.parties.resize(own.end + WORDS, (0, 0));
                    }
                    let (within, (far, near)) = (
                        &self.within[usize::from(band) * BINS + usize::from(last)],
                        self.parties[own.start..].split_at_mut(own.len()),
                    );
                    let (mut near_count, mut far_count) = (0, 0);
                    // Without a branch, since their ways cannot be predicted.
                    for at in 0..far.len() {
                        let (word, bits) = far[at];
                        let going = bits & within[word % WORDS];
                        (near[near_count], far[far_count]) = ((word, going), (word, bits ^ going));
                        near_count += usize::from(going != 0);
                        far_count += usize::from(going != bits);
                    }
                    open.push((other as usize, own.start..own.start + far_count));
                    open.push((node + 1, own.end..own.end + near_count));
                }
            }
        }
    }
}

impl Forest {
    /// For each cell: a class's place and its share of the votes, or a number and its deviation among the trees.
    pub fn predict(&self, bands: &[Vec<f64>]) -> Vec<[f64; 2]> {
        let (cells, mut batch, mut found) = (bands[0].len(), Batch::default(), Vec::with_capacity(bands[0].len()));
        for first in (0..cells).step_by(BATCH) {
            batch.fill(bands, first, &self.cuts);
            found.resize(cells.min(first + BATCH), [0.0; 2]);
            match self.classes {
                Some(classes) => self.vote(&mut batch, classes, &mut found[first..]),
                None => self.average(&mut batch, &mut found[first..]),
            }
        }
        found
    }

    fn vote(&self, batch: &mut Batch, classes: usize, found: &mut [[f64; 2]]) {
        // Each class's votes in binary: a word for each digit of 64 cells.
        let (mut tallies, mut voted) = (vec![[0u64; DIGITS]; classes * WORDS], vec![0; classes * WORDS]);
        for (number, nodes) in (1u32..).zip(&self.trees) {
            batch.descend(nodes, |class, parties| {
                let voted = &mut voted[class as usize * WORDS..];
                parties.iter().for_each(|(word, bits)| voted[*word] |= bits);
            });
            for (digits, carry) in tallies.iter_mut().zip(&mut voted).filter(|own| *own.1 != 0) {
                digits[..=number.ilog2() as usize]
                    .iter_mut()
                    .for_each(|digit| (*digit, *carry) = (*digit ^ *carry, *digit & *carry));
            }
        }
        let share = (self.trees.len() as f64).recip();
        for (place, digits) in tallies.iter().enumerate().filter(|own| own.1.iter().any(|digit| *digit != 0)) {
            let mut votes = [0u32; 64];
            for (power, digit) in digits.iter().enumerate() {
                cells_of((0, *digit)).for_each(|cell| votes[cell] |= 1 << power);
            }
            for (best, votes) in found[place % WORDS * 64..].iter_mut().zip(votes) {
                if f64::from(votes) * share > best[1] {
                    *best = [(place / WORDS) as f64, f64::from(votes) * share];
                }
            }
        }
    }

    fn average(&self, batch: &mut Batch, found: &mut [[f64; 2]]) {
        for nodes in &self.trees {
            batch.descend(nodes, |value, parties| {
                for cell in parties.iter().copied().flat_map(cells_of) {
                    found[cell] = [found[cell][0] + value, found[cell][1] + value * value];
                }
            });
        }
        for own in found {
            let [mean, square] = own.map(|sum| sum / self.trees.len() as f64);
            *own = [mean, (square - mean * mean).max(0.0).sqrt()];
        }
    }
}
