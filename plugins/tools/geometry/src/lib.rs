//! `vector_clip`, `vector_buffer` and `vector_simplify`: new shapes for a layer's features.

mod buffer;
mod clip;
mod length;
mod simplify;

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::vector::{Batch, Geometries, Tally, indices_where};

plugin! { name: "geometry", tools: [clip::VectorClip, buffer::VectorBuffer, simplify::VectorSimplify] }

/// What GEOS takes from a geometry that it works on.
#[derive(Default)]
struct Flattened {
    measures: Tally,
    curves: Tally,
}

impl Flattened {
    fn compare(&mut self, batch: &Batch, after: &Geometries, ids: &[i64]) {
        let pairs = || {
            batch
                .geometries()
                .type_codes()
                .into_iter()
                .zip(after.type_codes())
                .map(|(before, after)| if after == 0 { (0, 0) } else { (before, after) })
        };
        let is_curved = |code: u32| (8..=14).contains(&(code % 1000));
        self.measures.add(&indices_where(pairs(), |(before, after)| before >= 2000 && after < 2000), ids);
        self.curves.add(&indices_where(pairs(), |(before, after)| is_curved(before) && !is_curved(after)), ids);
    }

    fn warn(&self) {
        self.measures.warn("measures_dropped", "lost their M values when they were cut or repaired.");
        self.curves.warn("curves_linearised", "had curves, which became short straight segments.");
    }
}
