//! Finding which geometries of a batch meet which of many others, and cutting them by each other.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::pairs::{Pair, PairBudget};
use geowarrant_protocol::sync::Pool;
use geowarrant_protocol::{Control, Error, Result};

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::grid::Grid;
use super::prepared::{Predicate, Prepared};
use super::rings::Rings;
use super::{Geometries, Geometry, Slot, SnapTargets, on_each};
use crate::{Bounds, Point};

/// For each thread. GEOS takes about 100 bytes for each.
const KEPT_VERTICES: usize = 1 << 20;

pub struct Index {
    geometries: Geometries,
    tree: RTree<GeomWithData<Rectangle<Point>, u32>>,
    rings: Vec<OnceLock<Option<Rings>>>,
    /// For points, once enough have been looked up.
    grid: OnceLock<Option<Grid>>,
    point_count: AtomicUsize,
    kept: Pool<RefCell<Kept>>,
    snap_targets: OnceLock<SnapTargets>,
}

#[derive(Default)]
struct Kept {
    shapes: HashMap<u32, Arc<Prepared>>,
    vertices: usize,
}

impl Index {
    pub fn of(geometries: &Geometries) -> Self {
        let entry =
            |(number, bounds): (u32, Option<Bounds>)| Some(GeomWithData::new(envelope(bounds?)?.into(), number));
        let tree = RTree::bulk_load((0..).zip(geometries.bounds()).filter_map(entry).collect());
        Self {
            geometries: geometries.clone(),
            tree,
            rings: geometries.0.iter().map(|_| OnceLock::new()).collect(),
            kept: Pool::default(),
            grid: OnceLock::new(),
            point_count: 0.into(),
            snap_targets: OnceLock::new(),
        }
    }

    pub fn snap_targets(&self) -> &SnapTargets {
        self.snap_targets.get_or_init(|| SnapTargets::of(&self.geometries))
    }

    /// Those whose bounds meet these, in order.
    pub fn candidates(&self, bounds: Option<Bounds>) -> Vec<u32> {
        let Some(envelope) = bounds.and_then(envelope) else { return Vec::new() };
        let mut found: Vec<u32> = self.tree.locate_in_envelope_intersecting(envelope).map(|entry| entry.data).collect();
        found.sort_unstable();
        found
    }

    pub fn pairs(&self, batch: &Geometries, predicate: Predicate, control: &Control) -> Result<Vec<Pair>> {
        let (budget, length) = (PairBudget::default(), batch.0.len().div_ceil(super::RUNS).max(1));
        let points = batch.0.iter().flatten().filter(|own| own.as_point().is_some()).count();
        if self.point_count.fetch_add(points, Ordering::Relaxed) + points > self.geometries.0.len() {
            self.grid.get_or_init(|| Grid::of(self.geometries.bounds()));
        }
        let of_run = |number: usize, run: &&[Slot]| {
            let mut pairs = Vec::new();
            for (place, slot) in (number as u32 * length as u32..).zip(*run) {
                let first = pairs.len();
                slot.iter().try_for_each(|geometry| {
                    self.probe(geometry, predicate, control, |other| pairs.push([place, other]))
                })?;
                pairs[first..].sort_unstable();
                budget.check(pairs.len())?;
            }
            budget.spend(pairs)
        };
        Ok(on_each(&Vec::from_iter(batch.0.chunks(length)), control, of_run)?.concat())
    }

    /// Gives `found` those to which the geometry stands in that relation, in no order.
    fn probe(
        &self,
        geometry: &Geometry,
        predicate: Predicate,
        control: &Control,
        mut found: impl FnMut(u32),
    ) -> Result<()> {
        let (Some(envelope), point, mut prepared) = (geometry.bounds().and_then(envelope), geometry.as_point(), None)
        else {
            return Ok(());
        };
        let mut refine = |other: u32| {
            let rings = || {
                self.rings[other as usize]
                    .get_or_init(|| Rings::of(self.geometries.0[other as usize].as_ref()?))
                    .as_ref()
            };
            let relates = match point.and_then(|point| Some(rings()?.relates(point, predicate))) {
                Some(relates) => relates,
                None => {
                    control.check()?;
                    let own = match &prepared {
                        Some(own) => own,
                        None => prepared.insert(Prepared::of(geometry)?),
                    };
                    self.with_kept(|kept| own.relates(predicate, &*self.prepared(other, kept)?))?
                }
            };
            if relates {
                found(other);
            }
            Ok(())
        };
        if let Some(mut holding) = point.and_then(|point| self.grid.get()?.as_ref()?.holding(point)) {
            return holding.try_for_each(refine);
        }
        let visit =
            |entry: &GeomWithData<_, u32>| refine(entry.data).map_or_else(ControlFlow::Break, ControlFlow::Continue);
        self.tree.locate_in_envelope_intersecting_int(envelope, visit).break_value().map_or(Ok(()), Err)
    }

    pub fn intersections(&self, batch: &Geometries, pairs: &[Pair], control: &Control) -> Result<Geometries> {
        let of_one = |_, pairs: &&[Pair]| {
            let source = present(batch.at(pairs[0][0])?)?;
            let own = Prepared::of(source)?;
            self.with_kept(|kept| {
                let shared = |[_, other]: &Pair| {
                    control.check()?;
                    Ok(own.intersection(&*self.prepared(*other, kept)?, false)?.map(|piece| piece.multi_like(source)))
                };
                pairs.iter().map(shared).collect::<Result<Vec<_>>>()
            })
        };
        // Short runs, so that one large shape with many partners is still shared among the cores.
        let runs: Vec<&[Pair]> = pairs.chunk_by(|a, b| a[0] == b[0]).flat_map(|run| run.chunks(256)).collect();
        Ok(on_each(&runs, control, of_one)?.into_iter().flatten().collect())
    }

    pub fn remainders(&self, batch: &Geometries, pairs: &[Pair], control: &Control) -> Result<Geometries> {
        let mut partners: HashMap<usize, Vec<u32>> = HashMap::new();
        pairs.iter().for_each(|[own, other]| partners.entry(*own as usize).or_default().push(*other));
        let of_one = |place, geometry: &Geometry| {
            let Some(partners) = partners.get(&place) else { return Ok(Some(geometry.clone())) };
            self.with_kept(|kept| {
                let others = partners.iter().map(|other| self.prepared(*other, kept)).collect::<Result<Vec<_>>>()?;
                let rest = Prepared::of(geometry)?.without(&others.iter().map(Arc::as_ref).collect::<Vec<_>>())?;
                Ok(rest.map(|rest| rest.multi_like(geometry)))
            })
        };
        batch.in_parallel(control, of_one).map(Geometries)
    }

    fn with_kept<T>(&self, work: impl FnOnce(&mut Kept) -> Result<T>) -> Result<T> {
        self.kept.lend(|| Result::<_>::Ok(RefCell::default()), |kept| work(&mut kept.borrow_mut()))?
    }

    fn prepared(&self, number: u32, kept: &mut Kept) -> Result<Arc<Prepared>> {
        if let Some(known) = kept.shapes.get(&number) {
            return Ok(known.clone());
        }
        let made = Arc::new(Prepared::of(present(self.geometries.at(number)?)?)?);
        if made.vertices > 2 {
            if kept.vertices > KEPT_VERTICES.max(made.vertices) && kept.shapes.len() > 64 {
                *kept = Kept::default();
            }
            // A shape takes about as much room by itself as 16 of its vertices do.
            kept.vertices += made.vertices + 16;
            kept.shapes.insert(number, made.clone());
        }
        Ok(made)
    }
}

fn envelope([west, south, east, north]: Bounds) -> Option<AABB<Point>> {
    (west + south + east + north).is_finite().then(|| AABB::from_corners([west, south], [east, north]))
}

fn present(slot: &Slot) -> Result<&Geometry> {
    slot.as_ref().ok_or_else(|| Error::invalid_argument("A pair names a feature without geometry."))
}
