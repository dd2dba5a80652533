//! DBSCAN (Ester et al. 1996). With cores of one, it finds the groups that touch.

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::Surroundings;

use crate::neighbours::{Neighbours, check_links};

/// In metres. Shapes this near each other across the antimeridian touch.
const AT_SEAM: f64 = 0.01;

/// `find` adds a feature's neighbours, with itself. As in scikit-learn, clusters are numbered by their first core, and a feature
/// on the border of two goes to the first.
pub fn label(count: usize, least: usize, find: impl Fn(usize, &mut Vec<u32>)) -> Vec<Option<u32>> {
    let (mut labels, mut is_seen, mut next) = (vec![None; count], vec![false; count], 0);
    let (mut waiting, mut found) = (Vec::new(), Vec::new());
    for first in 0..count {
        waiting.push(first as u32);
        let mut has_core = false;
        while let Some(own) = waiting.pop() {
            if std::mem::replace(&mut is_seen[own as usize], true) {
                continue;
            }
            found.clear();
            find(own as usize, &mut found);
            has_core |= found.len() >= least;
            for other in found.iter().take_while(|_| found.len() >= least) {
                if labels[*other as usize].is_none() {
                    labels[*other as usize] = Some(next);
                    waiting.push(*other);
                }
            }
        }
        next += u32::from(has_core);
    }
    labels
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
    Ok(label(bounds.len(), least, |own, found| {
        found.extend(neighbours.of(own).iter().copied().chain(bounds[own].map(|_| own as u32)))
    }))
}
