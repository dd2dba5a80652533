//! Transforming geometries without losing one, or letting one streak across the map.

use geowarrant_sdk::ground::find_tear;
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::vector::Geometries;

const LISTED_ROWS: usize = 10;

pub struct Mover {
    transformer: Transformer,
    target_name: String,
    is_geographic: bool,
    full_turn: f64,
    cut: Vec<u64>,
    torn: Vec<u64>,
    flung: Vec<u64>,
}

impl Mover {
    pub fn new(source: &Crs, target: &Crs) -> Result<Self> {
        Ok(Self {
            transformer: source.transformer_to(target)?,
            target_name: target.label(),
            is_geographic: target.is_geographic(),
            full_turn: target.full_turn(),
            cut: Vec::new(),
            torn: Vec::new(),
            flung: Vec::new(),
        })
    }

    /// `first_row` is the batch's place in its layer.
    pub fn transform(&mut self, source: &Geometries, first_row: u64) -> Result<Geometries> {
        let row = |index: &u32| first_row + u64::from(*index);
        let mut moved = source.transform(&self.transformer)?;
        let mut torn = Vec::new();
        for (index, bounds) in (0..).zip(moved.bounds()) {
            let Some(bounds) = bounds else { continue };
            if bounds.width().max(bounds.height()) > self.leap() && self.is_torn(source, &moved, index)? {
                torn.push(index);
            }
            if !self.is_geographic && bounds.to_array().iter().any(|edge| edge.abs() > 2.0 * self.full_turn) {
                self.flung.push(row(&index));
            }
        }
        if self.is_geographic && !torn.is_empty() {
            moved = source.transform_and_cut(&self.transformer, &torn)?;
            for index in std::mem::take(&mut torn) {
                if self.still_leaps(&moved, index)? { torn.push(index) } else { self.cut.push(row(&index)) }
            }
        }
        self.torn.extend(torn.iter().map(row));

        let lost = (0..)
            .zip(source.type_codes().into_iter().zip(moved.type_codes()))
            .find(|(_, (before, after))| *before != 0 && *after == 0);
        match lost {
            None => Ok(moved),
            Some((index, _)) => Err(Error::new(
                "no_transformation",
                format!(
                    "The feature in row {} has a vertex that {} cannot show, so nothing was written. Choose a CRS that covers all of the data, remove that feature, or correct src_crs.",
                    row(&index),
                    self.target_name
                ),
            )),
        }
    }

    pub fn warn(&self) {
        let warn = |code, rows: &[u64], what: &str| {
            let listed: Vec<_> = rows.iter().take(LISTED_ROWS).map(u64::to_string).collect();
            if !rows.is_empty() {
                call::warn(
                    code,
                    format!(
                        "{} feature(s), among them rows {} (counting from 0), {what}",
                        rows.len(),
                        listed.join(", ")
                    ),
                );
            }
        };
        warn("cut_at_antimeridian", &self.cut, "crossed the antimeridian and were cut along it.");
        warn(
            "crosses_map_edge",
            &self.torn,
            "cross the edge of the map and now streak across it, so their shapes and areas are wrong. Choose a CRS centred on them.",
        );
        warn(
            "stretched_without_bound",
            &self.flung,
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
