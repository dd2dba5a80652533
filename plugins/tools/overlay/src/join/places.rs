//! Matching features by where they lie.

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{Neighbour, Surroundings};

use super::Predicate;
use crate::aggregates::{Aggregates, Group};

pub struct Places {
    predicate: Predicate,
    metres: f64,
    /// How many of the nearest.
    count: u32,
    index: Index,
    /// Which of other's features lost a far part on the way, and so cannot be contained.
    is_cut: Vec<bool>,
    surroundings: Option<Surroundings>,
    has_only_points: bool,
    /// Of uri, and of other.
    repairs: [Repairs; 2],
    pub extent: Option<Bounds>,
}

impl Places {
    pub fn new(
        held: &Batch,
        predicate: Predicate,
        (metres, count): (f64, u32),
        reconciler: &Reconciler,
    ) -> Result<Self> {
        let mut repairs = [Repairs::default(), Repairs::default()];
        let valid = repairs[1].apply(held.geometries(), &held.ids())?;
        let measured =
            reconciler.crss.as_ref().filter(|_| matches!(predicate, Predicate::Nearest | Predicate::WithinDistance));
        let surroundings = measured
            .map(|[own, batches]| Surroundings::of(&valid, own, batches))
            .transpose()
            .map_err(crate::other::of_other)?;
        let (shapes, is_cut) = reconciler.near(valid)?;
        let (index, has_only_points, extent) = (Index::of(&shapes), only_points(&shapes), shapes.extent());
        Ok(Self { predicate, metres, count, index, is_cut, surroundings, has_only_points, repairs, extent })
    }

    pub fn start_over(&mut self) {
        self.repairs[0] = Repairs::default();
    }

    /// In order.
    pub fn matches(&mut self, batch: &Batch) -> Result<Vec<Neighbour>> {
        let shapes = self.repairs[0].apply(batch.geometries(), &batch.ids())?;
        let meeting =
            |pairs: Vec<Pair>| pairs.into_iter().map(|pair| Neighbour { pair, metres: 0.0 }).collect::<Vec<_>>();
        let Some(surroundings) = &self.surroundings else {
            let mut pairs = self.index.pairs(&shapes, &spelled(self.predicate))?;
            pairs.retain(|pair| self.predicate != Predicate::Contains || !self.is_cut[pair.other as usize]);
            return Ok(meeting(pairs));
        };
        // Outlines do not tell that one shape lies inside another.
        let mut found = if self.has_only_points && only_points(&shapes) {
            Vec::new()
        } else {
            meeting(self.index.pairs(&shapes, "intersects")?)
        };
        let (is_nearest, mut open) = (self.predicate == Predicate::Nearest, (0..batch.count()).collect::<Vec<_>>());
        if is_nearest {
            let until = |place: u32| found.partition_point(|found| found.pair.own < place);
            open.retain(|place| until(place + 1) - until(*place) < self.count as usize);
        }
        let apart =
            surroundings.nearest(&shapes.select(&open)?, self.metres, if is_nearest { self.count } else { 0 })?;
        found.extend(
            apart
                .into_iter()
                .map(|near| Neighbour { pair: Pair { own: open[near.pair.own as usize], ..near.pair }, ..near }),
        );
        found.sort_by_key(|near| (near.pair.own, near.pair.other));
        found.dedup_by_key(|near| (near.pair.own, near.pair.other));
        if !is_nearest || self.count == 1 {
            return Ok(found);
        }
        // Those that it lies inside count among the nearest, though their outlines may not.
        found.sort_by(|a, b| a.pair.own.cmp(&b.pair.own).then(a.metres.total_cmp(&b.metres)));
        let nearest = |all: &[Neighbour]| {
            let last = all.get(self.count as usize - 1).map_or(f64::INFINITY, |last| last.metres + 1e-6);
            all[..all.partition_point(|near| near.metres <= last)].to_vec()
        };
        Ok(found.chunk_by(|a, b| a.pair.own == b.pair.own).flat_map(nearest).collect())
    }

    /// Gives how many geometries were repaired.
    pub fn warn(&self) -> u64 {
        warn(&self.repairs)
    }
}

fn only_points(shapes: &Geometries) -> bool {
    shapes.flat_types().into_iter().all(|flat| flat == GeometryType::Unknown || flat.is_points())
}

fn warn(repairs: &[Repairs; 2]) -> u64 {
    for (repairs, name) in repairs.iter().zip(["uri", "other"]) {
        if let Some(fault) = repairs.fault() {
            warning!(
                "geometry_repaired",
                "{} feature(s) of {name} are invalid ({fault}), and were tested as if repaired. One with no area left matches nothing.",
                repairs.count()
            );
        }
    }
    repairs.iter().map(Repairs::count).sum()
}

/// Where other is the larger layer, uri is held and other passes by. Gives a group for each feature of uri,
/// how often each of other's was used, and how many geometries were repaired.
pub fn gather(
    [layer, other]: [&Layer; 2],
    predicate: Predicate,
    reconciler: &Reconciler,
    aggregates: &Aggregates,
) -> Result<(Vec<Group>, Vec<u8>, u64)> {
    let (mut repairs, mut shapes) = ([Repairs::default(), Repairs::default()], Geometries::join(&[])?);
    layer.for_each_batch(|batch| {
        Geometries::join(&[&shapes, &repairs[0].apply(batch.geometries(), &batch.ids())?]).map(|all| shapes = all)
    })?;
    let (index, mut groups, mut uses) =
        (Index::of(&shapes), vec![Group::default(); shapes.type_codes().len()], Vec::<u8>::new());
    let converse = match predicate {
        Predicate::Within => Predicate::Contains,
        Predicate::Contains => Predicate::Within,
        mutual => mutual,
    };
    call::begin_step("Matching", 0.9);
    other.for_each_batch(|batch| {
        let ((passing, is_cut), first) =
            (reconciler.near(repairs[1].apply(batch.geometries(), &batch.ids())?)?, uses.len());
        let columns = aggregates.read(&batch)?;
        uses.resize(first + is_cut.len(), 0);
        for Pair { own: place, other: held } in index.pairs(&passing, &spelled(converse))? {
            if predicate != Predicate::Contains || !is_cut[place as usize] {
                aggregates.add(&mut groups[held as usize], &columns, place);
                uses[first + place as usize] = uses[first + place as usize].saturating_add(1);
            }
        }
        Ok(())
    })?;
    Ok((groups, uses, warn(&repairs)))
}
