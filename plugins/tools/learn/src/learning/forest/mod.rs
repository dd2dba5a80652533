//! Random forests (Breiman 2001) of classes or of numbers.
//!
//! Each band's values are cut into up to 256 bins, so that a split is found by counting and a cell takes a byte for each band.
//! smartcore and linfa look at every sample in every node, and give neither votes nor importances.

mod voting;

use std::ops::Range;

use fastrand::Rng;
use geowarrant_kit::blocks::in_workers;
use geowarrant_kit::prelude::*;

use super::training::Table;

const BINS: usize = 256;
const TREES_AT_ONCE: u32 = 5;
/// A node of numbers is not split below this weight, as in Breiman's program.
const LEAST_SPLIT: f64 = 5.0;

#[message]
#[derive(Clone)]
pub struct Forest {
    /// For each band, rising. A value's bin is the number of cuts below it.
    cuts: Vec<Vec<f64>>,
    trees: Vec<Vec<Node>>,
    /// None for numbers.
    classes: Option<usize>,
}

#[message]
#[derive(Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Node {
    /// A band, the last bin that goes on to the next node, and the node that the others go to.
    Split(u16, u8, u32),
    /// A class's place, or a number.
    Leaf(f64),
}

#[message]
struct Growing {
    /// For each band, each sample's bin.
    bins: Vec<Vec<u8>>,
    targets: Vec<f64>,
    classes: Option<usize>,
    seed: u64,
}

/// A sample that was drawn: its place, the sum that it adds to, what it adds, and how often it was drawn.
#[derive(Clone, Copy)]
struct Drawn {
    row: u32,
    slot: u32,
    amount: f64,
    weight: f64,
}

fn cuts_of(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let mut levels = values.clone();
    levels.dedup();
    if levels.len() > BINS {
        // Half by rank and half by value, so that both a crowd and a rare class at one end are cut finely.
        let among = |all: &[f64], place: usize| all[place * (all.len() - 1) / (BINS / 2 - 1)];
        let (low, high) = (levels[0], levels[levels.len() - 1]);
        levels = (0..BINS / 2)
            .flat_map(|place| [among(&values, place), low + (high - low) * place as f64 / (BINS / 2) as f64])
            .collect();
        levels.sort_unstable_by(f64::total_cmp);
        levels.dedup();
    }
    levels.array_windows().map(|[lower, upper]| lower.midpoint(*upper)).collect()
}

#[inline]
fn bin_of(cuts: &[f64], value: f64) -> u8 {
    cuts.partition_point(|cut| *cut < value) as u8
}

impl Growing {
    /// The gain and last bin of a band's best split. Gini's index and the variance both fall by the gain in squared sums over weights.
    fn best_split(&self, band: usize, drawn: &[Drawn], totals: &[f64], sums: &mut [f64]) -> Option<(f64, u8)> {
        let (width, bins, mut used) = (totals.len(), &self.bins[band], [0u64; BINS / 64]);
        for own in drawn {
            let bin = usize::from(bins[own.row as usize]);
            sums[bin * width] += own.weight;
            sums[bin * width + own.slot as usize] += own.amount;
            used[bin / 64] |= 1 << (bin % 64);
        }
        let (sums, left) = sums.split_at_mut(BINS * width);
        let (mut best, mut previous) = (None::<(f64, u8)>, None);
        left.fill(0.0);
        for (first, mut word) in (0..).step_by(64).zip(used) {
            while word != 0 {
                let bin = first + word.trailing_zeros() as usize;
                if let Some(previous) = previous.replace(bin) {
                    let squares = left[1..]
                        .iter()
                        .zip(&totals[1..])
                        .fold([0.0; 2], |[near, far], (own, all)| [near + own * own, far + (all - own) * (all - own)]);
                    let score = squares[0] / left[0] + squares[1] / (totals[0] - left[0]);
                    best = best.filter(|own| own.0 >= score).or(Some((score, ((previous + bin - 1) / 2) as u8)));
                }
                left.iter_mut().zip(&mut sums[bin * width..]).for_each(|(sum, own)| *sum += std::mem::take(own));
                word &= word - 1;
            }
        }
        best.map(|(score, bin)| (score - totals[1..].iter().map(|sum| sum * sum).sum::<f64>() / totals[0], bin))
    }

    /// With each band's gain.
    fn grow(&self, random: &mut Rng) -> (Vec<Node>, Vec<f64>) {
        let (count, mean) = (self.targets.len(), self.targets.iter().sum::<f64>() / self.targets.len() as f64);
        let mut weights = vec![0.0; count];
        (0..count).for_each(|_| weights[random.u32(..count as u32) as usize] += 1.0);
        let draw = |((row, weight), target): ((u32, f64), &f64)| match self.classes {
            Some(_) => Drawn { row, slot: 1 + *target as u32, amount: weight, weight },
            None => Drawn { row, slot: 1, amount: weight * (target - mean), weight },
        };
        let mut all = Vec::from_iter((0..).zip(weights).zip(&self.targets).map(draw).filter(|own| own.weight > 0.0));
        let (width, bands) = (1 + self.classes.unwrap_or(1), self.bins.len());
        let tried = if self.classes.is_some() { bands.isqrt() } else { bands.div_ceil(3).max(2) };
        let (mut nodes, mut gains, mut order) = (Vec::new(), vec![0.0; bands], Vec::from_iter(0..bands));
        let (mut totals, mut sums, mut open) =
            (vec![0.0; width], vec![0.0; (BINS + 1) * width], vec![(0..all.len(), None)]);
        while let Some((range, parent)) = open.pop() {
            let (drawn, number) = (&mut all[range.clone()], nodes.len());
            if let Some(Node::Split(_, _, other)) = parent.and_then(|parent: usize| nodes.get_mut(parent)) {
                *other = number as u32;
            }
            totals.fill(0.0);
            drawn.iter().for_each(|own| {
                (totals[0], totals[own.slot as usize]) =
                    (totals[0] + own.weight, totals[own.slot as usize] + own.amount)
            });
            let is_done =
                if self.classes.is_some() { totals[1..].contains(&totals[0]) } else { totals[0] < LEAST_SPLIT };
            random.shuffle(&mut order);
            let splits = order
                .iter()
                .take_while(|_| !is_done)
                .filter_map(|band| Some((*band, self.best_split(*band, drawn, &totals, &mut sums)?)));
            let Some((band, (gain, bin))) =
                splits.take(tried).max_by(|a, b| a.1.0.total_cmp(&b.1.0)).filter(|own| own.1.0 > 0.0)
            else {
                let commonest = || {
                    (1..width).max_by(|a, b| totals[*a].total_cmp(&totals[*b])).map_or(0.0, |slot| (slot - 1) as f64)
                };
                nodes.push(Node::Leaf(if self.classes.is_some() { commonest() } else { mean + totals[1] / totals[0] }));
                continue;
            };
            let mut kept = 0;
            for place in 0..drawn.len() {
                let goes_on = self.bins[band][drawn[place].row as usize] <= bin;
                drawn.swap(kept, place);
                kept += usize::from(goes_on);
            }
            gains[band] += gain;
            nodes.push(Node::Split(band as u16, bin, 0));
            open.extend([(range.start + kept..range.end, Some(number)), (range.start..range.start + kept, None)]);
        }
        (nodes, gains)
    }
}

impl Kernel for Growing {
    type Task = Range<u32>;
    type Summary = Vec<(Vec<Node>, Vec<f64>)>;

    fn work(&self, _: &mut Block, trees: Range<u32>) -> Result<Self::Summary> {
        let seed = Rng::with_seed(self.seed).u64(..);
        Ok(trees.map(|tree| self.grow(&mut Rng::with_seed(seed ^ u64::from(tree)).fork())).collect())
    }
}

impl Forest {
    /// With each band's share of the gains, which is its importance.
    pub fn grow(table: &Table, classes: Option<usize>, trees: u32, seed: u64) -> Result<(Self, Vec<f64>)> {
        let cuts = Vec::from_iter((0..table.bands).map(|band| cuts_of(table.column(band).collect())));
        let bins =
            cuts.iter().enumerate().map(|(band, cuts)| table.column(band).map(|value| bin_of(cuts, value)).collect());
        let growing = Growing { bins: bins.collect(), targets: table.targets.clone(), classes, seed };
        let tasks = (0..trees).step_by(TREES_AT_ONCE as usize).map(|first| first..trees.min(first + TREES_AT_ONCE));
        let (trees, gains): (Vec<_>, Vec<_>) = in_workers(&growing, tasks)?.into_iter().flatten().unzip();
        let (total, of_band) =
            (gains.iter().flatten().sum::<f64>(), |band: usize| gains.iter().map(|own| own[band]).sum::<f64>());
        Ok((
            Self { cuts, trees, classes },
            (0..table.bands).map(|band| of_band(band) / total.max(f64::MIN_POSITIVE)).collect(),
        ))
    }

    /// Whether one from a file can be run.
    pub fn is_sound(&self, bands: usize, classes: usize) -> bool {
        let is_tree = |nodes: &Vec<Node>| {
            !nodes.is_empty()
                && nodes.iter().enumerate().all(|(number, node)| match *node {
                    Node::Split(band, _, other) => {
                        usize::from(band) < bands && (number + 2..nodes.len()).contains(&(other as usize))
                    }
                    Node::Leaf(value) => classes == 0 || (0.0..classes as f64).contains(&value),
                })
        };
        let has_cuts = self.cuts.len() == bands && self.cuts.iter().all(|cuts| cuts.len() < BINS && cuts.is_sorted());
        has_cuts && self.classes.unwrap_or(0) == classes && !self.trees.is_empty() && self.trees.iter().all(is_tree)
    }
}
