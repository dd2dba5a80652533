//! DBSCAN (Ester et al. 1996). With cores of one, it finds the groups that touch.

use geowarrant_kit::Sets;
use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::Surroundings;

use crate::neighbours::{Neighbours, check_links};

/// In metres. Shapes this near each other across the antimeridian touch.
const AT_SEAM: f64 = 0.01;

type Visit<'a> = &'a mut dyn FnMut(u32, u32) -> Result<()>;

/// `for_each_pair` gives two neighbours once. As in scikit-learn, clusters are numbered by their first core, and a feature on the
/// border of two goes to the first.
pub fn label(
    are_placed: impl Iterator<Item = bool>,
    least: usize,
    for_each_pair: impl Fn(Visit) -> Result<()>,
) -> Result<Vec<Option<u32>>> {
    let mut counts = Vec::from_iter(are_placed.map(u32::from));
    for_each_pair(&mut |one, other| {
        [one, other].into_iter().for_each(|own| counts[own as usize] += 1);
        Ok(())
    })?;
    let are_cores = Vec::from_iter(counts.iter().map(|count| *count as usize >= least.max(1)));
    let (mut sets, mut borders) = (Sets::new(counts.len()), Vec::new());
    for_each_pair(&mut |one, other| {
        match [one, other].map(|own| are_cores[own as usize]) {
            [true, true] => drop(sets.join(one, other)),
            [true, false] => borders.push([other, one]),
            [false, true] => borders.push([one, other]),
            [false, false] => {}
        }
        check_links(borders.len())
    })?;
    let (mut labels, mut next) = (vec![None; counts.len()], 0..);
    for core in (0..counts.len()).filter(|own| are_cores[*own]) {
        labels[core] = labels[sets.root(core as u32) as usize].or_else(|| next.next());
    }
    for [border, core] in borders.into_iter().map(|pair| pair.map(|own| own as usize)) {
        labels[border] = labels[border].into_iter().chain(labels[core]).min();
    }
    Ok(labels)
}

/// By the distances between the shapes themselves. Without any, they must meet.
pub fn of_shapes(dataset: &Dataset, layer: &Layer, metres: Option<f64>, least: usize) -> Result<Vec<Option<u32>>> {
    let (all, mut repairs) = (layer.read_all()?, Repairs::keeping_collapsed());
    let shapes = repairs.apply(all.geometries(), &all.ids())?;
    repairs.warn_of_repairs();
    let (bounds, index, mut pairs) = (shapes.bounds(), Index::of(&shapes), Vec::new());
    for some in Vec::from_iter(0..bounds.len() as u32).chunks(BATCH_SIZE as usize) {
        pairs.extend(
            index.pairs(&shapes.select(some)?, "intersects")?.iter().map(|pair| [some[pair.own as usize], pair.other]),
        );
        check_links(pairs.len())?;
    }
    let half = layer.crs()?.and_then(|crs| crs.period()).map_or(f64::INFINITY, |turn| turn * (0.5 - 1e-9));
    let near = indices_where(&bounds, |own| {
        own.is_some_and(|own| metres.is_some() || own.min_x <= -half || own.max_x >= half)
    });
    if !near.is_empty() {
        let crs = Crs::required(layer.crs()?, &dataset.name)?;
        let surroundings = Surroundings::of(&shapes.select(&near)?, &crs, &crs)?;
        for some in near.chunks(BATCH_SIZE as usize) {
            let found = surroundings.neighbours(&shapes.select(some)?, metres.unwrap_or(AT_SEAM), false)?;
            pairs.extend(found.iter().map(|own| [some[own.pair.own as usize], near[own.pair.other as usize]]));
            check_links(pairs.len())?;
        }
    }
    let neighbours = Neighbours::of_pairs(bounds.len(), &pairs);
    label(bounds.iter().map(Option::is_some), least, |visit| {
        (0..).zip(neighbours.all()).try_for_each(|(own, all)| {
            all.iter().filter(|other| **other > own).try_for_each(|other| visit(own, *other))
        })
    })
}
