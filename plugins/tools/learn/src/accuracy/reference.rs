//! Reference features, each with its true class and the classes that the map gives it.

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::prelude::*;

use super::Legend;
use crate::labelled::{self, Features, Origin};

const MOST_CELLS: usize = 500_000;
/// In cells: a diagonal neighbour's centre.
const BESIDE: f64 = 1.5;

pub struct Reference {
    pub features: Features,
    /// By the mapped and the true code: cells, and samples. A feature is one sample, which its cells share.
    pub pairs: BTreeMap<[i32; 2], (u64, f64)>,
    /// The parts that count.
    used: Vec<u32>,
    pub are_areas: bool,
}

impl Reference {
    pub fn read(origin: &Origin, field: &str, map: &Channel, legend: &Legend) -> Result<Self> {
        let features = Features::open(origin, "reference", map)?;
        let labels = features.labels(field)?;
        let truths = labels
            .iter()
            .map(|label| (!label.is_null()).then(|| legend.code_of(label, field)).transpose())
            .collect::<Result<Vec<_>>>()?;
        if truths.iter().all(Option::is_none) {
            bail!("no_data", "No feature of {} has a {field}. Fill in each one's true class first.", origin.uri);
        }
        let parts = features.cells(map.grid.size, MOST_CELLS)?;
        let mut values = labelled::values_at(std::slice::from_ref(map), &parts.concat())?.into_iter();
        let (mut pairs, mut used, mut are_areas) = (BTreeMap::<_, (u64, f64)>::new(), Vec::new(), false);
        for ((part, cells), truth) in (0..).zip(&parts).zip(&truths) {
            let mapped = Vec::from_iter(values.by_ref().take(cells.len()).filter(|value| !value.is_nan()));
            let Some(truth) = truth.filter(|_| !mapped.is_empty()) else { continue };
            for value in &mapped {
                let (cells, samples) = pairs.entry([*value as i32, truth]).or_default();
                (*cells, *samples) = (*cells + 1, *samples + (mapped.len() as f64).recip());
            }
            are_areas |= mapped.len() > 1;
            used.push(part);
        }
        if used.is_empty() {
            bail!(
                "outside_extent",
                "No labelled feature lies on a cell of {} that has data. Check their CRS, or state it with reference_crs.",
                map.name()
            );
        } else if used.len() < parts.len() {
            warning!(
                "features_unused",
                "{} reference shape(s) have no {field}, or no cell with data, and were left out.",
                parts.len() - used.len()
            );
        }
        let [mapped, known] = [0, 1].map(|side| BTreeSet::from_iter(pairs.keys().map(|pair| pair[side])));
        if mapped.is_disjoint(&known) {
            let [mapped, known] = [mapped, known].map(|codes| clip(&json!(codes).to_string(), 200));
            bail!(
                "classes_differ",
                "The map has {mapped} at the reference features, and {field} has {known}. Give both the same codes."
            );
        }
        Ok(Self { features, pairs, used, are_areas })
    }

    /// A mark for "not yet labelled" would count as a class, and another legend's codes as errors.
    pub fn strange_codes(&self, mapped: &[i32], legend: &Legend) -> Option<Fault> {
        let is_strange = |truth: &i32| !mapped.contains(truth) && !legend.0.contains_key(truth);
        if let Some(code) = self.pairs.keys().map(|pair| pair[1]).find(is_strange) {
            let message = format!(
                "The reference has the code {code}, which the map lacks. It would count as a class that the map missed."
            );
            return Some(
                Fault::new("classes_differ", message).better("an empty value", "leaves out a point that has no label"),
            );
        }
        // A class whose samples are nearly all of one other class, and in turn is what another's are.
        let usual = |code: i32| {
            let row = || self.pairs.range([code, i32::MIN]..=[code, i32::MAX]);
            let all: f64 = row().map(|(_, own)| own.1).sum();
            row().find(|(pair, own)| pair[1] != code && own.1 >= 0.8 * all && all >= 5.0).map(|(pair, _)| pair[1])
        };
        let (code, truth) =
            mapped.iter().find_map(|code| Some((*code, usual(*code).filter(|truth| usual(*truth).is_some())?)))?;
        let message = format!(
            "Nearly all of the map's code {code} is {truth} in the reference, and that is another in turn, as if their legends differed."
        );
        Some(
            Fault::new("classes_differ", message)
                .better("the classes' names, or the map's codes", "compares like with like"),
        )
    }

    /// How many of them lie on or beside these, and how many there are.
    pub fn overlap(&self, training: &Features) -> Result<[usize; 2]> {
        let wider = self.features.parts.select(&self.used)?.buffer(BESIDE, 2, None)?;
        let pairs = Index::of(&training.parts).pairs(&wider, "intersects")?;
        Ok([BTreeSet::from_iter(pairs.iter().map(|pair| pair.own)).len(), self.used.len()])
    }
}
