//! Splitting paths into the stretches that they share.

use std::collections::HashSet;

use super::points::Id;

/// From junction to junction, each once however many paths run along it.
pub fn arcs(paths: &[(Vec<Id>, bool)], point_count: usize) -> Vec<Vec<Id>> {
    let walks = || paths.iter().map(|(ids, is_ring)| Walk::new(ids, *is_ring));
    let mut is_junction = junctions(walks(), point_count);
    let (mut arcs, mut first_steps) = (Vec::new(), HashSet::new());
    for Walk { mut ids, is_ring } in walks() {
        if is_ring {
            let start = ids.iter().position(|id| is_junction[*id]).unwrap_or(0);
            ids.rotate_left(start);
            ids.push(ids[0]);
            is_junction[ids[0]] = true;
        }
        let stops: Vec<usize> = (0..ids.len()).filter(|at| is_junction[ids[*at]]).collect();
        for arc in stops.windows(2).map(|ends| &ids[ends[0]..=ends[1]]) {
            if first_steps.insert((arc[0], arc[1])) {
                first_steps.insert((arc[arc.len() - 1], arc[arc.len() - 2]));
                arcs.push(arc.to_vec());
            }
        }
    }
    arcs
}

/// A path without repeated vertices, and without a ring's closing one.
struct Walk {
    ids: Vec<Id>,
    is_ring: bool,
}

impl Walk {
    fn new(ids: &[Id], is_ring: bool) -> Self {
        let mut ids = ids.to_vec();
        ids.dedup();
        let is_ring = is_ring && ids.len() > 3 && ids.first() == ids.last();
        ids.truncate(ids.len() - usize::from(is_ring));
        Self { ids, is_ring }
    }
}

/// The ends of lines, and every point that is not always passed between the same two neighbours.
fn junctions(walks: impl Iterator<Item = Walk>, point_count: usize) -> Vec<bool> {
    let (mut is_junction, mut neighbours) = (vec![false; point_count], vec![None; point_count]);
    for Walk { ids, is_ring } in walks {
        for (at, id) in ids.iter().copied().enumerate() {
            let (before, after) = (ids[(at + ids.len() - 1) % ids.len()], ids[(at + 1) % ids.len()]);
            let pair = (before.min(after), before.max(after));
            let is_end = !is_ring && (at == 0 || at + 1 == ids.len());
            is_junction[id] |= is_end || before == after || *neighbours[id].get_or_insert(pair) != pair;
        }
    }
    is_junction
}
