//! Whether a layer's shapes can be measured and added up.

use crate::prelude::*;

const SAMPLED_FEATURES: u32 = 200;
/// A size that is off by less than this share passes.
const TOLERANCE: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Area,
    Length,
}

#[easy_ext::ext(LayerSoundness)]
pub impl Layer {
    /// Records that its outputs' shapes are not true to size. What spoils areas spoils lengths.
    fn mark_untrue(&self, extent: Extent, because: String) {
        let role = if extent == Extent::Area { "untrue area" } else { "untrue length" };
        self.set_quantity("", &Quantity::derived(Kind::Amount, because).with_role(role));
    }

    /// Marks it if a tool has changed the sizes of these shapes by much.
    fn mark_changed(&self, [before, after]: [&Geometries; 2], tool: &str) {
        let [before, after] = [before, after].map(Geometries::measures);
        for (extent, noun) in [(Extent::Length, "lengths"), (Extent::Area, "areas")] {
            let size = |own: &Measure| if extent == Extent::Area { own.area } else { own.length };
            let moved: f64 = before.iter().zip(&after).map(|(before, after)| (size(before) - size(after)).abs()).sum();
            let share = moved / before.iter().map(size).sum::<f64>();
            if share > TOLERANCE {
                self.mark_untrue(extent, format!("{tool} changed their {noun} by about {}", percent(share)));
            }
        }
    }

    /// The fault of measuring shapes that were marked.
    fn size_fault(&self, extent: Extent) -> Result<Option<Fault>> {
        let record = Fields::of(self)?.recorded("");
        Ok(record.filter(|record| extent == Extent::Length || record.has_role("untrue area")).map(|record| {
            let message = format!("The shapes of {} are not true to size, because {}.", self.name(), record.because);
            Fault::new("untrue_shapes", message)
                .better("use the original shapes, or make them again", "have true sizes")
        }))
    }

    /// Whether its first polygons cover much ground twice.
    fn has_overlaps(&self) -> Result<bool> {
        if self.flat_type().and_then(GeometryType::dimension).is_some_and(|dimension| dimension < 2) {
            return Ok(false);
        }
        self.rewind();
        let Some(batch) = self.next_batch(SAMPLED_FEATURES)? else { return Ok(false) };
        self.rewind();
        let shapes = batch.geometries();
        let area = |shapes: &Geometries| shapes.measures().iter().map(|own| own.area).sum::<f64>();
        // Invalid shapes have no union, and are reported where they are measured.
        Ok(area(&shapes) > 0.0 && shapes.union().is_ok_and(|union| area(&union) < (1.0 - TOLERANCE) * area(&shapes)))
    }
}
