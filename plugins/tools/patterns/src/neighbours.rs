//! Which features are near which.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Ground, Position};
use rstar::RTree;
use rstar::primitives::GeomWithData;

/// Each takes 4 bytes in every worker.
const MOST_LINKS: usize = 60_000_000;

/// For each feature, its neighbours in order.
#[message]
pub struct Neighbours {
    starts: Vec<u32>,
    members: Vec<u32>,
}

impl Neighbours {
    /// Each pair is a feature and one of its neighbours. They may repeat.
    pub fn of_pairs(count: usize, pairs: &[[u32; 2]]) -> Self {
        let mut ends = vec![0; count + 1];
        pairs.iter().for_each(|[own, _]| ends[*own as usize + 1] += 1);
        (0..count).for_each(|own| ends[own + 1] += ends[own]);
        let mut all = vec![0; pairs.len()];
        for [own, other] in pairs {
            all[ends[*own as usize]] = *other;
            ends[*own as usize] += 1;
        }
        let (mut made, mut first) = (Self { starts: vec![0], members: Vec::with_capacity(all.len()) }, 0);
        for (own, end) in (0..).zip(&ends[..count]) {
            all[first..*end].sort_unstable();
            made.members
                .extend(all[first..*end].chunk_by(|a, b| a == b).map(|same| same[0]).filter(|other| *other != own));
            made.starts.push(made.members.len() as u32);
            first = *end;
        }
        made
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of(&self, feature: usize) -> &[u32] {
        &self.members[self.starts[feature] as usize..self.starts[feature + 1] as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.array_windows().map(|[first, end]| &self.members[*first as usize..*end as usize])
    }
}

pub fn check_links(count: usize) -> Result<()> {
    if count > MOST_LINKS {
        bail!(
            "limit_exceeded",
            "The features have over {MOST_LINKS} neighbours in all. Choose a smaller neighbourhood."
        );
    }
    Ok(())
}

/// Points, for finding those near a position. Each is known by its place in the list.
pub struct Nearby<'a> {
    tree: RTree<GeomWithData<Position, u32>>,
    ground: &'a Ground,
}

impl<'a> Nearby<'a> {
    /// Leaves out any that are nowhere.
    pub fn new(positions: &[Position], ground: &'a Ground) -> Self {
        let known = positions.iter().zip(0..).filter(|(position, _)| !position[0].is_nan());
        Self {
            tree: RTree::bulk_load(known.map(|(position, place)| GeomWithData::new(*position, place)).collect()),
            ground,
        }
    }

    /// A point at the position itself is among them.
    pub fn within(&self, position: Position, metres: f64) -> impl Iterator<Item = u32> {
        // So that one exactly so far away is in.
        let metres = metres * (1.0 + 1e-9);
        let near = self.tree.locate_within_distance(position, metres * metres);
        near.filter(move |other| self.ground.is_flat() || self.ground.distance(position, *other.geom()) <= metres)
            .map(|other| other.data)
    }

    pub fn by_distance(&self, metres: f64) -> Result<Vec<[u32; 2]>> {
        let mut pairs = Vec::new();
        for own in self.tree.iter() {
            pairs.extend(self.within(*own.geom(), metres).map(|other| [own.data, other]));
            check_links(pairs.len())?;
        }
        Ok(pairs)
    }

    pub fn by_count(&self, count: usize) -> Result<Vec<[u32; 2]>> {
        check_links(count.saturating_mul(self.tree.size()))?;
        let of = |own: &GeomWithData<Position, u32>| {
            let (position, place) = (*own.geom(), own.data);
            self.tree
                .nearest_neighbor_iter(position)
                .filter(move |other| other.data != place)
                .take(count)
                .map(move |other| [place, other.data])
        };
        Ok(self.tree.iter().flat_map(of).collect())
    }
}
