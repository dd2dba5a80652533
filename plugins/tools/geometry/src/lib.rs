//! `vector_clip`, `vector_buffer` and `vector_simplify`: new shapes for a layer's features.

mod buffer;
mod clip;
mod length;
mod simplify;

use geowarrant_kit::prelude::*;

plugin! { name: "geometry", tools: [clip::VectorClip, buffer::VectorBuffer, simplify::VectorSimplify] }

/// What GEOS takes from a geometry that it works on.
#[derive(Default)]
struct Flattened {
    measures: Tally,
    curves: Tally,
}

impl Flattened {
    fn compare(&mut self, batch: &Batch, after: &Geometries, ids: &[i64]) {
        let pairs = Vec::from_iter(batch.geometries().wkb_types().into_iter().zip(after.wkb_types()));
        let lost = |has: fn(WkbType) -> bool| {
            indices_where(&pairs, |(before, after)| after.flat != GeometryType::Unknown && has(*before) && !has(*after))
        };
        self.measures.add(&lost(|own| own.has_m), ids);
        self.curves.add(&lost(|own| own.flat.is_curved()), ids);
    }

    fn warn(&self) {
        self.measures.warn("measures_dropped", "lost their M values when they were cut or repaired.");
        self.curves.warn("curves_linearised", "had curves, which became short straight segments.");
    }
}
