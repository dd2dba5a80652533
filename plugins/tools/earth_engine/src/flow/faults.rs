//! What the gate stops, in words.

use geowarrant_kit::prelude::*;

use super::band::{Band, Faults, Flaw};
use crate::domain::{self, EarthEngine, Facts};

/// A refusal holds so many.
const MOST_METHODS: usize = 6;
const MOST_FAULTS: usize = 4;
/// An amount is then off by twice as much.
const SAME_SCALE: f64 = 0.01;

/// Each with the step that it is of, and what it is about.
#[derive(Default)]
pub struct Ledger(Vec<(String, Fault, String)>);

impl Ledger {
    fn note(&mut self, method: &str, about: String, fault: Fault) -> usize {
        let known = self.0.iter().position(|(own, earlier, subject)| {
            (own.as_str(), &earlier.code, subject) == (method, &fault.code, &about)
        });
        known.unwrap_or_else(|| {
            self.0.push((method.to_owned(), fault, about));
            self.0.len() - 1
        })
    }

    pub fn plan(&self, faults: &Faults) -> Plan {
        let mut found = Vec::from_iter(faults.iter().map(|place| &self.0[*place]));
        found.sort_by_key(|(method, ..)| method);
        let groups = Vec::from_iter(found.chunk_by(|a, b| a.0 == b.0));
        groups.chunks(groups.len().div_ceil(MOST_METHODS).max(1)).fold(Plan::new(), |plan, groups| {
            let (all, method) =
                (groups.concat(), Vec::from_iter(groups.iter().map(|group| group[0].0.as_str())).join(", "));
            // Accepting those that are shown must not accept any others.
            let about =
                Vec::from_iter(all.iter().map(|(_, fault, about)| format!("{} {about}", fault.code))).join("; ");
            let faults =
                all.iter().take(MOST_FAULTS).map(|(_, fault, _)| (fault.clone(), clip(&about, 2000))).collect();
            plan.decide_without_input(domain::NAME, EarthEngine { method }).with_all(Facts { faults })
        })
    }

    pub fn classes_averaged(&mut self, band: &Band, method: &str) -> usize {
        let fault = Fault::new(
            "classes_averaged",
            format!("{} holds {}, and their {method} is none of them.", band.subject(), codes_of(band)),
        )
        .better("mode", "gives the commonest class")
        .better("select() of the other bands first", "leaves this one out")
        .better("eq(value) first", "makes the mean that class's share");
        self.note(method, band.subject(), fault)
    }

    pub fn classes_interpolated(&mut self, band: &Band, method: &str) -> usize {
        let message =
            format!("{} holds {}, and {method} makes up values between them.", band.subject(), codes_of(band));
        let fault = Fault::new("classes_interpolated", message).better("no resample()", "takes the nearest cell");
        self.note(method, band.subject(), fault)
    }

    pub fn mean_pyramids(&mut self, band: &Band, policy: &str) -> usize {
        let message = format!(
            "{} holds {}, and pyramids by {policy} give other codes at every coarser scale.",
            band.subject(),
            codes_of(band)
        );
        let fault = Fault::new("classes_averaged", message)
            .better("mode", "keeps the commonest class")
            .better("the band's own scale", "uses no pyramid");
        self.note(policy, band.subject(), fault)
    }

    pub fn unscaled_index(&mut self, band: &Band, method: &str) -> usize {
        let [scale, offset] = band.origin.as_ref().map_or([1.0, 0.0], |origin| origin.scaling());
        let cause = match band.flaw() {
            Flaw::Offset => format!("its offset of {offset} does not cancel in a ratio"),
            _ => "the formula's constant is meant for reflectances from 0 to 1".to_owned(),
        };
        let message = format!("{} is not scaled as its catalog says, and {cause}.", band.subject());
        self.note(method, band.subject(), unscaled("unscaled_index", message, [scale, offset]))
    }

    /// `about` names the datasets.
    pub fn no_scale(&mut self, method: &str, about: String, cell_size: Option<f64>) -> usize {
        let message = format!(
            "{method} has no scale, so it works in its first band's projection. After a mosaic or a composite, that has cells of one degree."
        );
        let own = cell_size.map_or("scale".to_owned(), |size| format!("scale={}", rounded(size)));
        self.note(
            method,
            about,
            Fault::new("no_scale", message).better(own, "says at which cell size the result holds"),
        )
    }

    pub fn best_effort(&mut self, method: &str, about: String) -> usize {
        let fault = Fault::new(
            "best_effort",
            format!(
                "With bestEffort, {method} uses larger cells than were asked for whenever there are many, and does not say so."
            ),
        );
        self.note(method, about, fault.better("a larger maxPixels", "keeps the scale, or fails"))
    }

    /// Where the tools would take stored numbers for real values.
    pub fn scale_lost(&mut self, band: &Band) -> Option<usize> {
        let origin = band.unscaled.as_deref().filter(|_| band.stored().is_none())?;
        let message = format!(
            "The values are computed from the stored numbers of {}, and its scale can no longer be applied to them.",
            origin.subject()
        );
        Some(self.note("scale", origin.subject(), unscaled("scale_not_applied", message, origin.scaling())))
    }

    pub fn real_constant(&mut self, band: &Band, constant: f64, method: &str) -> Option<usize> {
        let origin = band.stored().filter(|_| band.pending()[0] < 1.0)?;
        let message = format!(
            "{} is stored in whole numbers that need a scale, and {constant} looks like a real value.",
            origin.subject()
        );
        Some(self.note(method, origin.subject(), unscaled("scale_not_applied", message, origin.scaling())))
    }

    /// Of two bands whose values are put side by side.
    pub fn scales_mixed(&mut self, one: &Band, other: &Band, method: &str) -> Option<usize> {
        let are_known = one.origin.is_some() && other.origin.is_some();
        let stored = one.unscaled.as_deref().or(other.unscaled.as_deref());
        let stored = stored.filter(|_| are_known && one.pending() != other.pending())?;
        let message = format!(
            "{} and {} are on different scales here, so their numbers cannot be mixed.",
            one.subject(),
            other.subject()
        );
        let about = format!("{} with {}", one.subject(), other.subject());
        Some(self.note(method, about, unscaled("scale_not_applied", message, stored.scaling())))
    }

    pub fn no_projection(&mut self, band: &Band, method: &str) -> usize {
        let message = format!(
            "{method} works in its image's projection. After a mosaic or a composite, that has cells of one degree."
        );
        let fault = Fault::new("no_scale", message)
            .better("setDefaultProjection(first.projection()) first", "gives it the images' cells");
        self.note(method, band.subject(), fault)
    }

    /// Of reading a band on another grid than its own. `adds_up` where the cells will be summed.
    pub fn on_grid(&mut self, band: &Band, scale: Option<f64>, crs: Option<&str>, adds_up: bool) -> Option<usize> {
        let origin = band.origin.as_deref()?;
        let (own, scale) = origin.cell_size.zip(scale)?;
        if band.has_classes && origin.pyramiding.as_deref() == Some("MEAN") && scale > 1.5 * own {
            return Some(self.mean_pyramids(band, "mean"));
        } else if !adds_up || !band.is_amount {
            return None;
        }
        let subject = band.subject();
        if (scale / own - 1.0).abs() > SAME_SCALE {
            let (total, [own, asked]) = (percent((own / scale).powi(2)), [own, scale].map(rounded));
            let message = format!(
                "{subject} is an amount for each cell of {own} m. At {asked} m the cells are averaged or repeated, and add up to about {total} of the total."
            );
            let fault = Fault::new("amount_rescaled", message).better(format!("scale={own}"), "counts each cell once");
            return Some(self.note("scale", format!("{subject} at {asked}"), fault));
        }
        let (native, crs) =
            origin.grid.as_ref().map(|(code, _)| code).zip(crs).filter(|(native, crs)| native != crs)?;
        let message = format!(
            "{subject} is an amount for each cell in {}. Cells of the same scale in {} cover other ground, so they add up to another total.",
            clip(native, 60),
            clip(crs, 60)
        );
        let fault = Fault::new("amount_rescaled", message).better("the dataset's own crs", "counts each cell once");
        Some(self.note("crs", format!("{subject} in {}", clip(crs, 60)), fault))
    }
}

fn unscaled(code: &str, message: String, [scale, offset]: [f64; 2]) -> Fault {
    let added = if offset == 0.0 { String::new() } else { format!(".add({offset})") };
    Fault::new(code, message).better(format!("multiply({scale}){added} first"), "gives the real values")
}

fn codes_of(band: &Band) -> String {
    match band.origin.as_deref() {
        Some(origin) if origin.classes.len() > 1 => format!("the codes of {} classes", origin.classes.len()),
        Some(origin) if !origin.bits.is_empty() => "bit flags".to_owned(),
        _ => "class codes".to_owned(),
    }
}
