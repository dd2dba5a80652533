//! Giving an output what the catalog knows of its bands, as far as the expression has left that true.

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::named;

use crate::flow::Band;

const BECAUSE: &str = "Earth Engine's catalog says so";
/// A legend has an entry for every code up to its highest.
const HIGHEST_CODE: f64 = 65_534.0;

/// A band as it was loaded.
#[value]
pub struct Meaning {
    /// Its name.
    pub name: String,
    /// Real value = stored value * scale + offset. The tools here apply both.
    #[field(omit_if_empty)]
    pub scale: Option<f64>,
    /// What is added to a stored value after scale.
    #[field(omit_if_empty)]
    pub offset: Option<f64>,
    /// The unit of the values after scale and offset.
    #[field(omit_if_empty)]
    pub unit: Option<String>,
    /// What sort of number it holds, where that is known.
    #[field(omit_if_empty)]
    pub kind: Option<Kind>,
}

impl Band {
    pub fn meaning(&self, name: &str) -> Meaning {
        let (scale, offset) = self.stored().map_or((None, None), |origin| (origin.scale, origin.offset));
        Meaning {
            name: name.to_owned(),
            scale,
            offset,
            unit: self.unit(),
            kind: self.quantity().map(|quantity| quantity.kind),
        }
    }

    fn unit(&self) -> Option<String> {
        self.measured().filter(|_| !self.is_summed)?.unit.clone()
    }

    /// None where the name, the unit and the values must tell, as for any file.
    pub fn quantity(&self) -> Option<Quantity> {
        if self.has_classes {
            let because = if self.origin.is_some() { BECAUSE } else { "the expression classifies" };
            return Some(Quantity::derived(Kind::Class, because));
        }
        let origin = self.measured().filter(|_| !self.is_summed)?;
        let quantity = match origin.role() {
            Some(role) => Quantity::derived(Kind::Measure, BECAUSE).with_role(role),
            None if origin.is_amount() => {
                Quantity::derived(named(&origin.name, None)?.kind, "its name in Earth Engine's catalog says so")
            }
            None => return None,
        };
        Some(quantity.in_unit(self.unit()))
    }

    /// Each class's value, name and colour.
    pub fn classes(&self) -> &[(f64, String, Option<String>)] {
        self.stored().filter(|origin| self.has_classes || origin.is_mask()).map_or(&[], |origin| &origin.classes)
    }

    /// `label` may have a date after the band's name.
    pub fn describe(&self, layout: &RasterLayout, number: u32, label: &str) {
        let Meaning { scale, offset, unit, .. } = self.meaning(label);
        layout.set_label(number, label, &unit.unwrap_or_default());
        if scale.is_some() || offset.is_some() {
            layout.set_scaling(number, scale.unwrap_or(1.0), offset.unwrap_or(0.0));
        }
        self.quantity().iter().for_each(|quantity| layout.set_quantity(number, quantity));
    }

    /// A file has one legend, for its first band. Colours need it to be the only one.
    pub fn set_legend(&self, layout: &RasterLayout, is_alone: bool) {
        let classes = self.classes();
        if classes.is_empty() || classes.iter().any(|(value, ..)| !(0.0..=HIGHEST_CODE).contains(value)) {
            return;
        }
        let length = classes.iter().map(|(value, ..)| *value as usize + 1).max().unwrap_or(0);
        let (mut names, mut colors) = (vec![String::new(); length], vec![(0, 0, 0, 0); length]);
        let mut has_colors = is_alone;
        for (value, name, color) in classes {
            let color = color.as_deref().and_then(|color| geowarrant_kit::parse_color(color).ok());
            has_colors &= color.is_some();
            (names[*value as usize], colors[*value as usize]) = (name.clone(), color.unwrap_or([0, 0, 0, 255]).into());
        }
        layout.set_classes(&names, if has_colors { &colors } else { &[] });
    }
}
