//! Which features are near which.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Ball, Ground, Position, squared};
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

/// Points in the order of a lattice's cubes, so that those within a distance of each other are found in one pass.
pub struct Within<'a> {
    /// Each with its cube and its place in the list.
    sorted: Vec<(u64, u32, Position)>,
    ground: &'a Ground,
    metres: f64,
}

/// Of a cube's number, for each axis.
const BITS: u32 = 21;

impl<'a> Within<'a> {
    /// Leaves out any that are nowhere.
    pub fn new(positions: &[Position], ground: &'a Ground, metres: f64) -> Self {
        // So that one exactly so far away is in.
        let metres = metres * (1.0 + 1e-9);
        let known = || positions.iter().zip(0..).filter(|(position, _)| !position[0].is_nan());
        let Ball { centre, radius } =
            Ball::round(known().map(|(own, _)| *own)).unwrap_or(Ball { centre: [0.0; 3], radius: 0.0 });
        let side = (metres * (1.0 + 1e-6)).max(radius / f64::from(1 << (BITS - 2)));
        let cube = |own: &Position| {
            (0..3).map(|axis| (((own[axis] - centre[axis] + radius) / side) as u64 + 1) << (axis as u32 * BITS)).sum()
        };
        let mut sorted = Vec::from_iter(known().map(|(own, place)| (cube(own), place, *own)));
        sorted.sort_unstable_by_key(|(cube, ..)| *cube);
        Self { sorted, ground, metres }
    }

    /// Each pair once.
    pub fn for_each_pair(&self, mut visit: impl FnMut(u32, u32) -> Result<()>) -> Result<()> {
        let (row, layer) = (1u64 << BITS, 1u64 << (2 * BITS));
        // The rows of three cubes that lie ahead, each with where its points start.
        let mut ahead = [0, row, layer - row, layer, layer + row].map(|step| (step, 0));
        let rows = if self.ground.is_flat() { 2 } else { ahead.len() };
        for (number, (cube, own, position)) in self.sorted.iter().enumerate() {
            for (step, start) in &mut ahead[..rows] {
                *start = (*start).max(number + 1);
                *start += self.sorted[*start..].iter().take_while(|other| other.0 < cube + *step - 1).count();
                for (_, other, place) in self.sorted[*start..].iter().take_while(|other| other.0 <= cube + *step + 1) {
                    if squared(*position, *place) <= self.metres * self.metres
                        && (self.ground.is_flat() || self.ground.distance(*position, *place) <= self.metres)
                    {
                        visit(*own, *other)?;
                    }
                }
            }
        }
        Ok(())
    }
}

pub fn by_distance(positions: &[Position], ground: &Ground, metres: f64) -> Result<Vec<[u32; 2]>> {
    let mut pairs = Vec::new();
    Within::new(positions, ground, metres).for_each_pair(|one, other| {
        pairs.extend([[one, other], [other, one]]);
        check_links(pairs.len())
    })?;
    Ok(pairs)
}

pub fn by_count(positions: &[Position], count: usize) -> Result<Vec<[u32; 2]>> {
    check_links(count.saturating_mul(positions.len()))?;
    let known = positions.iter().zip(0..).filter(|(position, _)| !position[0].is_nan());
    let tree = RTree::bulk_load(known.map(|(position, place)| GeomWithData::new(*position, place)).collect());
    let of = |own: &GeomWithData<Position, u32>| {
        let (position, place) = (*own.geom(), own.data);
        tree.nearest_neighbor_iter(position)
            .filter(move |other| other.data != place)
            .take(count)
            .map(move |other| [place, other.data])
    };
    Ok(tree.iter().flat_map(of).collect())
}
