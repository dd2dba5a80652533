//! Accuracy by cross-validation on whole polygons or blocks. Neighbouring cells are nearly copies, so no model is tested beside one that it has seen.

use std::collections::BTreeMap;

use geowarrant_kit::Moments;
use geowarrant_kit::prelude::*;
use rustc_hash::FxHashMap;

use super::model::Learner;
use super::training::{Table, Training};
use crate::finite;

const FOLDS: usize = 5;
/// In cells. One this near a held-out cell is not learnt from.
const BUFFER: i32 = 2;

#[output]
#[derive(Clone, Default)]
pub struct HeldOut {
    /// polygons, blocks, or polygons and blocks.
    held_out: String,
    /// How many cells were predicted by a model that had not seen their group.
    cell_count: usize,
    /// The share of those that were right. Each cell counts alike, so it is not the accuracy of the map.
    #[field(omit_if_empty)]
    overall: Option<f64>,
    /// For each predicted class, its cells of each true class, in the order of classes.
    #[field(omit_if_empty)]
    pub matrix: Vec<Vec<u64>>,
    /// For numbers: the root mean square error.
    #[field(omit_if_empty)]
    rmse: Option<f64>,
    /// The mean of prediction less observation.
    #[field(omit_if_empty)]
    bias: Option<f64>,
    /// The share of the variance that is explained.
    #[field(omit_if_empty)]
    r2: Option<f64>,
}

/// A class that lies in one group alone is cut into quarters, or nothing of it could be held out.
fn groups_of(training: &Training) -> (Vec<u64>, bool) {
    let (mut groups, mut has_cut) = (Vec::from_iter(training.groups.iter().map(|group| u64::from(*group))), false);
    for (class, rows) in (1u64..).zip(training.members()) {
        if rows.len() > 1 && rows.iter().all(|row| training.groups[*row] == training.groups[rows[0]]) {
            let middle = [0, 1].map(|axis| {
                rows.iter().map(|row| f64::from(training.cells[*row][axis])).sum::<f64>() / rows.len() as f64
            });
            let side = |row: usize, axis: usize| u64::from(f64::from(training.cells[row][axis]) > middle[axis]);
            rows.into_iter().for_each(|row| groups[row] = class << 32 | side(row, 0) << 1 | side(row, 1));
            has_cut = true;
        }
    }
    (groups, has_cut)
}

/// Each row's fold. Class by class from the rarest, a group goes to the fold that has least of that class.
fn folds_of(training: &Training, groups: &[u64], seed: u64) -> Vec<usize> {
    let (mut folds, mut random, mut members) = (BTreeMap::new(), fastrand::Rng::with_seed(seed), training.members());
    members.sort_by_key(Vec::len);
    for (number, rows) in members.into_iter().enumerate() {
        let (mut sizes, mut loads) = (BTreeMap::<u64, usize>::new(), [0; FOLDS]);
        rows.into_iter().for_each(|row| *sizes.entry(groups[row]).or_default() += 1);
        let mut sizes = Vec::from_iter(sizes);
        random.shuffle(&mut sizes);
        sizes.sort_by_key(|(group, _)| !folds.contains_key(group));
        for (group, size) in sizes {
            let lightest =
                (0..FOLDS).map(|fold| (fold + 2 * number) % FOLDS).min_by_key(|fold| loads[*fold]).unwrap_or(0);
            loads[*folds.entry(group).or_insert(lightest)] += size;
        }
    }
    groups.iter().map(|group| folds[group]).collect()
}

/// None where the training data lie too close together for any to be held out.
pub fn estimate(training: &Training, seed: u64, learn: impl Fn(&Table) -> Result<Learner>) -> Result<Option<HeldOut>> {
    let (groups, has_cut) = groups_of(training);
    let (folds, mut on_cell) = (folds_of(training, &groups, seed), FxHashMap::<_, u8>::default());
    training.cells.iter().zip(&folds).for_each(|(cell, fold)| *on_cell.entry(*cell).or_default() |= 1 << fold);
    // For each row, a bit for each fold that it lies in or beside.
    let near = |[column, row]: &[u32; 2]| {
        let steps = (-BUFFER..=BUFFER).flat_map(|down| (-BUFFER..=BUFFER).map(move |across| [across, down]));
        steps
            .filter_map(|[across, down]| {
                on_cell.get(&[column.wrapping_add_signed(across), row.wrapping_add_signed(down)])
            })
            .fold(0, |all, own| all | own)
    };
    let (near, mut pairs) = (Vec::<u8>::from_iter(training.cells.iter().map(near)), Vec::new());
    for fold in 0..FOLDS {
        let (seen, unseen) = (
            training.table.filtered(|row| near[row] >> fold & 1 == 0),
            training.table.filtered(|row| folds[row] == fold),
        );
        if !seen.targets.is_empty() && !unseen.targets.is_empty() {
            let found =
                learn(&seen)?.predict(&Vec::from_iter((0..unseen.bands).map(|band| unseen.column(band).collect())));
            pairs.extend(found.into_iter().zip(unseen.targets).map(|([predicted, _], truth)| [predicted, truth]));
        }
        call::progress((fold + 1) as f64 / FOLDS as f64)?;
    }
    let kinds =
        ["polygons", "blocks"].into_iter().zip([training.kinds[0], training.kinds[1] || has_cut]).filter(|own| own.1);
    let mut found = HeldOut {
        held_out: Vec::from_iter(kinds.map(|own| own.0)).join(" and "),
        cell_count: pairs.len(),
        ..HeldOut::default()
    };
    if training.classes.is_empty() {
        let [errors, truths] = [1.0, 0.0]
            .map(|part| Moments::of(&Vec::from_iter(pairs.iter().map(|[predicted, truth]| part * predicted - truth))));
        let square = errors.std().powi(2) + errors.mean.powi(2);
        [found.rmse, found.bias, found.r2] =
            [square.sqrt(), errors.mean, 1.0 - square / truths.std().powi(2)].map(finite);
    } else {
        found.matrix = vec![vec![0; training.classes.len()]; training.classes.len()];
        pairs.iter().for_each(|[predicted, truth]| found.matrix[*predicted as usize][*truth as usize] += 1);
        found.overall =
            finite(pairs.iter().filter(|[predicted, truth]| predicted == truth).count() as f64 / pairs.len() as f64);
    }
    Ok(Some(found).filter(|_| !pairs.is_empty()))
}
