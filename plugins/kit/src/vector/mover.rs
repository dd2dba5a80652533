//! Reprojecting geometries without losing one, and saying what became of them.

use crate::prelude::*;

/// What is kept of an edge.
#[derive(Clone, Copy)]
pub enum Fit {
    Vertices,
    /// To 0.1% of each piece.
    Course,
    /// To a millionth of its length, for shapes that select or cut.
    Line,
}

/// Moves geometries between two CRSs, and keeps count of those that are cut or lose their heights.
pub struct Mover {
    transformer: Transformer,
    pub fit: Fit,
    target_name: String,
    is_geographic: bool,
    full_turn: f64,
    cut: Tally,
    flung: Tally,
    flattened: Tally,
}

impl Mover {
    pub fn new(source: &Crs, target: &Crs) -> Result<Self> {
        Ok(Self {
            transformer: source.transformer_to(target)?,
            fit: Fit::Course,
            target_name: target.label(),
            is_geographic: target.is_geographic(),
            full_turn: target.full_turn(),
            cut: Tally::default(),
            flung: Tally::default(),
            flattened: Tally::default(),
        })
    }

    /// `ids` name the features in messages.
    pub fn transform(&mut self, source: &Geometries, ids: &[i64]) -> Result<Geometries> {
        let fit = ["vertices", "course", "line"][self.fit as usize];
        let (moved, fates) = source.reproject(&self.transformer, fit)?;
        self.cut.add(&indices_where(&fates, |fate| fate.cut), ids);
        self.flattened.add(&indices_where(&fates, |fate| fate.flattened), ids);
        if !self.is_geographic {
            let is_flung = |edges: [f64; 4]| edges.iter().any(|edge| edge.abs() > 2.0 * self.full_turn);
            self.flung
                .add(&indices_where(moved.bounds(), |bounds| bounds.is_some_and(|own| is_flung(own.to_array()))), ids);
        }
        let lost = source.present().into_iter().zip(moved.present()).position(|(before, after)| before && !after);
        let Some(index) = lost else { return Ok(moved) };
        let subject = ids.get(index).map_or("The geometry".to_owned(), |id| format!("The feature with FID {id}"));
        let cause = match fates[index].torn {
            true => format!("would be torn apart or turned inside out in {}", self.target_name),
            false => format!("reaches a place that {} cannot show", self.target_name),
        };
        let remedy =
            "Choose a CRS that covers all of the data, clip it first, or correct the CRS that it is said to be in";
        Err(err!("no_transformation", "{subject} {cause}, so nothing was written. {remedy}."))
    }

    /// Whether any has lost its heights, because no conversion is installed for its place.
    pub fn has_flattened(&self) -> bool {
        self.flattened.count > 0
    }

    pub fn warn(&self) {
        match self.is_geographic {
            true => self.cut.warn("cut_at_antimeridian", "crossed the antimeridian and were cut along it."),
            false => self.cut.warn("cut_at_map_edge", "crossed the edge of the map and were cut along it."),
        }
        self.flung.warn(
            "stretched_without_bound",
            "reach a place that this CRS stretches without bound, such as a pole in Mercator. Their vertices there stand for infinity.",
        );
        if self.has_flattened() {
            let remedy = "vector_reproject names the grid that would convert them";
            warning!(
                "heights_dropped",
                "Heights could not be converted to those of {}, and were left out. {remedy}.",
                self.target_name
            );
        }
    }
}

#[easy_ext::ext(GeometriesShift)]
pub impl Geometries {
    /// For a transformation that no decision covers. They are in `source`.
    fn warn_of_unknown_shift(&self, source: &Crs, target: &Crs) -> Result<()> {
        let places: Vec<Point> =
            self.bounds().into_iter().flatten().take(20).map(|bounds| bounds.lattice(2)[4]).collect();
        source.warn_of_unknown_shift(target, &places)
    }
}
