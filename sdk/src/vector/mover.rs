//! Transforming geometries without losing one, or letting one streak across the map.

use super::{Geometries, Tally, indices_where};
use crate::ground::find_tear;
use crate::{Crs, Error, Point, Result, Transformer, call};

/// Moves geometries between two CRSs, and keeps count of those that tear.
pub struct Mover {
    transformer: Transformer,
    target_name: String,
    is_geographic: bool,
    full_turn: f64,
    cut: Tally,
    torn: Tally,
    flung: Tally,
}

impl Mover {
    pub fn new(source: &Crs, target: &Crs) -> Result<Self> {
        Ok(Self {
            transformer: source.transformer_to(target)?,
            target_name: target.label(),
            is_geographic: target.is_geographic(),
            full_turn: target.full_turn(),
            cut: Tally::default(),
            torn: Tally::default(),
            flung: Tally::default(),
        })
    }

    /// `ids` name the features in messages.
    pub fn transform(&mut self, source: &Geometries, ids: &[i64]) -> Result<Geometries> {
        let mut moved = source.transform(&self.transformer)?;
        let mut torn = Vec::new();
        for (index, bounds) in (0..).zip(moved.bounds()) {
            let Some(bounds) = bounds else { continue };
            if bounds.width().max(bounds.height()) > self.leap() && self.is_torn(source, &moved, index)? {
                torn.push(index);
            }
            if !self.is_geographic && bounds.to_array().iter().any(|edge| edge.abs() > 2.0 * self.full_turn) {
                self.flung.add(&[index], ids);
            }
        }
        if self.is_geographic && !torn.is_empty() {
            moved = source.transform_and_cut(&self.transformer, &torn)?;
            for index in std::mem::take(&mut torn) {
                if self.still_leaps(&moved, index)? { torn.push(index) } else { self.cut.add(&[index], ids) }
            }
        }
        self.torn.add(&torn, ids);

        let lost = indices_where(source.type_codes().into_iter().zip(moved.type_codes()), |(before, after)| {
            before != 0 && after == 0
        });
        let Some(index) = lost.first() else { return Ok(moved) };
        let subject =
            ids.get(*index as usize).map_or("The geometry".to_owned(), |id| format!("The feature with FID {id}"));
        Err(Error::new(
            "no_transformation",
            format!(
                "{subject} has a vertex that {} cannot show, so nothing was written. Choose a CRS that covers all of the data, remove that feature, or correct the CRS that it is said to be in.",
                self.target_name
            ),
        ))
    }

    /// Whether any shape now streaks across the map.
    pub(crate) fn has_torn(&self) -> bool {
        self.torn.count > 0
    }

    pub fn warn(&self) {
        self.cut.warn("cut_at_antimeridian", "crossed the antimeridian and were cut along it.");
        self.torn.warn(
            "crosses_map_edge",
            "cross the edge of the map and now streak across it, so their shapes and areas are wrong. Choose a CRS centred on them.",
        );
        self.flung.warn(
            "stretched_without_bound",
            "reach a place that this CRS stretches without bound, such as a pole in Mercator. Their coordinates there mean nothing.",
        );
    }

    /// No ordinary segment is this long, so only longer ones are examined.
    fn leap(&self) -> f64 {
        self.full_turn / 8.0
    }

    fn is_torn(&self, source: &Geometries, moved: &Geometries, index: u32) -> Result<bool> {
        for (before, after) in source.paths(index)?.iter().zip(moved.paths(index)?) {
            for (from, to) in before.windows(2).zip(after.windows(2)) {
                if to[0].distance_to(to[1]) > self.leap()
                    && find_tear(from[0], from[1], |points| self.transformer.transform(points))?.is_some()
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// An edge along a pole spans the map rightly.
    fn still_leaps(&self, moved: &Geometries, index: u32) -> Result<bool> {
        let leaps = |pair: &[Point]| {
            (pair[0].x - pair[1].x).abs() > self.full_turn / 2.0 && pair[0].y.abs() < self.full_turn / 4.0 - 1e-6
        };
        Ok(moved.paths(index)?.iter().any(|path| path.windows(2).any(leaps)))
    }
}

impl Geometries {
    /// For a transformation that no decision covers. They are in `source`.
    pub fn warn_of_unknown_shift(&self, source: &Crs, target: &Crs) -> Result<()> {
        let places: Vec<Point> =
            self.bounds().into_iter().flatten().take(20).map(|bounds| bounds.lattice(2)[4]).collect();
        let operations = source.transformer_to(target)?.operations(&places)?;
        let (from, to) = (source.geographic()?, target.geographic()?);
        if operations.iter().flatten().any(|operation| operation.ballpark)
            && from.text() != to.text()
            && !(from.is_modern() && to.is_modern())
        {
            let (from, to) = (from.label(), to.label());
            call::warn(
                "ballpark_datum",
                format!(
                    "No shift from {from} to {to} is known there, so none was applied. Positions may be off by tens to hundreds of metres."
                ),
            );
        }
        Ok(())
    }
}
