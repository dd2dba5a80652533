//! The cells that a model learns from, and the groups in which they are held out.

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::prelude::*;
use rustc_hash::FxHashMap;

use crate::labelled::{self, Cell, Features};
use crate::{Class, MOST_CLASSES};

const MOST_SAMPLES: usize = 60_000;
/// A shape of fewer cells is a point, and is held out with the others in its block.
const LEAST_POLYGON: usize = 4;
/// The points' extent is cut into so many blocks each way, of at least so many cells.
const BLOCKS: u32 = 8;
const LEAST_BLOCK: u32 = 8;

#[derive(Default)]
pub struct Table {
    pub bands: usize,
    /// Row by row.
    pub values: Vec<f64>,
    /// For each row, a class's place or a number.
    pub targets: Vec<f64>,
}

impl Table {
    pub fn rows(&self) -> impl Iterator<Item = (&[f64], f64)> {
        self.values.chunks(self.bands).zip(self.targets.iter().copied())
    }

    pub fn column(&self, band: usize) -> impl Iterator<Item = f64> {
        self.values.iter().skip(band).step_by(self.bands).copied()
    }

    pub fn filtered(&self, keeps: impl Fn(usize) -> bool) -> Self {
        let kept = || self.rows().enumerate().filter(|(number, _)| keeps(*number)).map(|(_, row)| row);
        Self {
            bands: self.bands,
            values: kept().flat_map(|(row, _)| row).copied().collect(),
            targets: kept().map(|row| row.1).collect(),
        }
    }

    /// About so many cells with data, at random. They have no targets.
    pub fn sample(channels: &[Channel], count: usize, seed: u64) -> Result<Self> {
        const MOST_ROUNDS: usize = 3;
        let (size, mut random, mut wanted) = (channels[0].grid.size, fastrand::Rng::with_seed(seed), count as u64);
        for round in 1.. {
            let places = if wanted >= size.cells() {
                Vec::from_iter(0..size.cells())
            } else {
                (0..wanted).map(|_| random.u64(..size.cells())).collect()
            };
            let cells = Vec::from_iter(
                places
                    .into_iter()
                    .map(|place| [place % u64::from(size.width), place / u64::from(size.width)].map(|at| at as u32)),
            );
            let all = Self {
                bands: channels.len(),
                values: labelled::values_at(channels, &cells)?,
                targets: vec![0.0; cells.len()],
            };
            let known = all.filtered(|row| all.has_data(row));
            if known.targets.len() >= count / 4 || wanted >= size.cells() || round == MOST_ROUNDS {
                return Ok(known);
            }
            wanted *= 8;
        }
        unreachable!("the last round returns")
    }

    fn has_data(&self, row: usize) -> bool {
        self.values[row * self.bands..][..self.bands].iter().all(|value| !value.is_nan())
    }
}

pub struct Training {
    pub table: Table,
    /// Empty for numbers.
    pub classes: Vec<Class>,
    /// For each row: its cell, and its polygon or block.
    pub cells: Vec<Cell>,
    pub groups: Vec<u32>,
    /// Whether any group is a polygon, and whether any is a block.
    pub kinds: [bool; 2],
}

/// Whole numbers keep their codes. Names are numbered from 1 in their order, whatever their letter case.
fn classes_of(labels: &[Value], field: &str) -> Result<(Vec<Class>, Vec<f64>)> {
    let known = || labels.iter().filter(|label| !label.is_null());
    if let Some(label) = known().find(|label| label.is_number() && labelled::code_of(label).is_none()) {
        bail_argument!(
            "{field} holds numbers such as {label}, which are no classes. To predict those, use regression_forest."
        );
    }
    let are_codes = known().all(|label| labelled::code_of(label).is_some());
    if let Some(code) = known().filter_map(labelled::code_of).find(|code| are_codes && !(0..65_535).contains(code)) {
        let remedy =
            "With vector_sql, make it null if it marks a missing class, or else give the classes other codes or names";
        bail_argument!("{field} holds {code}, and a map's codes run from 0 to 65534. {remedy}.");
    }
    let key = |label: &Value| {
        (labelled::code_of(label).filter(|_| are_codes), Some(plain(label).to_lowercase()).filter(|_| !are_codes))
    };
    let names = BTreeMap::from_iter(known().rev().map(|label| (key(label), plain(label))));
    if !(2..=MOST_CLASSES).contains(&names.len()) {
        let remedy = "Choose the field that names the class, or regression_forest for numbers";
        bail_argument!(
            "{field} has {} different value(s), and a classifier takes 2 to {MOST_CLASSES}. {remedy}.",
            names.len()
        );
    }
    let place = |label: &Value| if label.is_null() { f64::NAN } else { names.range(..key(label)).count() as f64 };
    let class = |(number, ((code, _), name)): (i32, (&(Option<i32>, _), &String))| Class {
        code: code.unwrap_or(number),
        name: code.map_or(name.clone(), |code| code.to_string()),
    };
    Ok(((1..).zip(&names).map(class).collect(), labels.iter().map(place).collect()))
}

impl Training {
    pub fn read(features: &Features, field: &str, are_classes: bool, channels: &[Channel]) -> Result<Self> {
        let (labels, name) = (features.labels(field)?, channels[0].name());
        let (classes, targets) = match are_classes {
            true => classes_of(&labels, field)?,
            false if !features.layer.field(field)?.is_number() => {
                bail_argument!("{field} holds no numbers. For classes, use random_forest.")
            }
            false => (
                Vec::new(),
                labels.iter().map(|label| geowarrant_kit::vector::number(label).unwrap_or(f64::NAN)).collect(),
            ),
        };
        let parts = features.cells(channels[0].grid.size, MOST_SAMPLES)?;
        // Each cell once, with its first part. None where the classes on it differ.
        let (mut claims, mut spots) = (FxHashMap::<Cell, Option<usize>>::default(), Vec::new());
        for (part, cells) in parts.iter().enumerate().filter(|(part, _)| targets[*part].is_finite()) {
            for cell in cells {
                let first = claims.entry(*cell).or_insert(Some(part));
                spots.extend((*first == Some(part) || !are_classes).then_some((*cell, part)));
                *first = first.filter(|own| targets[*own] == targets[part] || !are_classes);
            }
        }
        let contested = claims.values().filter(|claim| claim.is_none()).count();
        spots.retain(|(cell, _)| claims[cell].is_some());
        let values = labelled::values_at(channels, &Vec::from_iter(spots.iter().map(|spot| spot.0)))?;
        let all = Table { bands: channels.len(), values, targets: spots.iter().map(|spot| targets[spot.1]).collect() };
        let (cells, owners): (Vec<Cell>, Vec<usize>) =
            spots.into_iter().enumerate().filter(|(row, _)| all.has_data(*row)).map(|own| own.1).unzip();
        let is_empty = |band: &usize| all.column(*band).all(f64::is_nan);
        if let [empty, ..] = Vec::from_iter((0..all.bands).filter(is_empty))[..]
            && !(0..all.bands).all(|band| is_empty(&band))
        {
            bail!(
                "no_data",
                "Band {} of {name} has no data under the training features. Leave it out with bands.",
                channels[empty].index
            );
        } else if cells.is_empty() {
            bail!(
                "outside_extent",
                "No labelled feature lies on a cell of {name} that has data. Check their CRS, or state it with training_crs."
            );
        }
        if let unused @ 1.. = parts.len() - BTreeSet::from_iter(&owners).len() {
            warning!(
                "features_unused",
                "{unused} training shape(s) have no {field}, or no cell of their own with data, and were left out."
            );
        }
        if contested > 0 {
            warning!(
                "classes_overlap",
                "{contested} cell(s) lie in training features of different classes, and were left out."
            );
        }
        let ends = [0, 1]
            .map(|axis| Span::of(cells.iter().map(|cell| cell[axis].into())).map_or(0.0, |span| span.high - span.low));
        let (side, mut blocks) = ((ends[0].max(ends[1]) as u32 / BLOCKS + 1).max(LEAST_BLOCK), FxHashMap::default());
        let group = |(cell, part): (&Cell, &usize)| {
            let next = (parts.len() + blocks.len()) as u32;
            if parts[*part].len() >= LEAST_POLYGON {
                *part as u32
            } else {
                *blocks.entry(cell.map(|at| at / side)).or_insert(next)
            }
        };
        let groups = Vec::from_iter(cells.iter().zip(&owners).map(group));
        let kinds = [groups.iter().any(|group| (*group as usize) < parts.len()), !blocks.is_empty()];
        Ok(Self { table: all.filtered(|row| all.has_data(row)), classes, cells, groups, kinds })
    }

    /// The rows of each class, or all of them for numbers.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.classes.len().max(1)];
        self.table
            .targets
            .iter()
            .enumerate()
            .for_each(|(row, target)| members[if self.classes.is_empty() { 0 } else { *target as usize }].push(row));
        members
    }

    pub fn samples(&self, field: &str) -> Vec<facts::ClassSample> {
        let sample = |(place, rows): (usize, Vec<usize>)| facts::ClassSample {
            name: self.classes.get(place).map_or(field.to_owned(), |class| class.name.clone()),
            count: rows.len() as f64,
            groups: BTreeSet::from_iter(rows.into_iter().map(|row| self.groups[row])).len(),
        };
        self.members().into_iter().enumerate().map(sample).collect()
    }
}
