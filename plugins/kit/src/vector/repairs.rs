//! Making geometry valid before work that needs it to be, and saying so.

use crate::prelude::*;

/// Makes geometries valid, and keeps count for one warning about them all.
#[derive(Default)]
pub struct Repairs {
    repaired: Tally,
    /// Nothing with any extent was left of them.
    collapsed: Tally,
    first_fault: Option<String>,
    keeps_collapsed: bool,
}

impl Repairs {
    /// A polygon with no area becomes a line or point, where by default it is left without geometry.
    pub fn keeping_collapsed() -> Self {
        Self { keeps_collapsed: true, ..Self::default() }
    }

    pub fn count(&self) -> u64 {
        self.repaired.count
    }

    /// `ids` name the features in messages.
    pub fn apply(&mut self, geometries: Geometries, ids: &[i64]) -> Result<Geometries> {
        let faults = geometries.faults()?;
        let mut invalid = indices_where(&faults, Option::is_some);
        if invalid.is_empty() {
            return Ok(geometries);
        }
        self.first_fault = self.first_fault.take().or(faults.into_iter().flatten().next());
        let repaired = geometries.repair(&invalid, self.keeps_collapsed)?;
        self.repaired.add(&invalid, ids);
        let present = repaired.present();
        invalid.retain(|index| !present[*index as usize]);
        self.collapsed.add(&invalid, ids);
        Ok(repaired)
    }

    /// The first fault, in GEOS's words.
    pub fn fault(&self) -> Option<String> {
        self.first_fault.as_deref().map(|fault| clip(fault, 120))
    }

    pub fn warn(&self) {
        self.warn_of_repairs();
        self.collapsed.warn(
            "geometry_collapsed",
            "had no area or length left after repair. They keep their attributes, without a geometry.",
        );
    }

    /// For a tool that says by itself what became of those with nothing left.
    pub fn warn_of_repairs(&self) {
        let fault = self.fault().unwrap_or_default();
        self.repaired.warn(
            "geometry_repaired",
            &format!("were invalid ({fault}), and were repaired first, keeping all that their outlines enclose."),
        );
    }
}
