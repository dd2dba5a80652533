//! What is known of an image's bands, part of the way through an expression.

use std::collections::BTreeSet;
use std::rc::Rc;

use geowarrant_kit::prelude::*;
use regex_lite::Regex;

use crate::catalog::{Entry, Listed};

/// Places in the flow's list of faults.
pub type Faults = BTreeSet<usize>;

pub const AS_STORED: [f64; 2] = [1.0, 0.0];

#[derive(Clone, Default)]
pub struct Band {
    pub name: Option<String>,
    /// The catalog's band that its values come from.
    pub origin: Option<Rc<Listed>>,
    /// While they are still that band's: what its stored numbers were multiplied by, and what was then added.
    pub linear: Option<[f64; 2]>,
    /// Of values that are no longer one band's.
    pub mixed: Flaw,
    /// The catalog's band in whose stored numbers the values still are, where it has a scale or an offset.
    pub unscaled: Option<Rc<Listed>>,
    pub has_classes: bool,
    /// Counts for each of `origin`'s cells, or a share of those.
    pub is_amount: bool,
    /// Made of several images, so that it has no projection of its own.
    pub is_composite: bool,
    pub role: Role,
    /// Part of its name, where the service adds an image's index or a reducer's output to it.
    pub stem: Option<String>,
    /// Added up over time or space, so that the catalog's unit no longer holds.
    pub is_summed: bool,
    pub constant: Option<f64>,
    /// They count only if the band is used.
    pub faults: Faults,
}

/// What multiplying by it does.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Value,
    /// Of 0 and 1.
    Mask,
    /// A number that the service computes, which may well be the scale.
    Factor,
    Area,
}

/// Why values should not be divided by, from harmless to worst.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    #[default]
    None,
    /// Reflectances in the thousands, which a plain ratio does not mind.
    Unscaled,
    /// The same, with a constant that was meant for true reflectances.
    Constant,
    Offset,
}

#[derive(Clone)]
pub struct Bands {
    pub list: Vec<Band>,
    /// They are exactly the image's, in its order.
    pub is_whole: bool,
}

pub fn is_near(one: f64, other: f64) -> bool {
    (one - other).abs() <= 2e-3 * other.abs()
}

impl Band {
    pub fn of_constant(value: f64) -> Self {
        Self { name: Some("constant".to_owned()), constant: Some(value), ..Self::default() }
    }

    /// With the same name and faults, and other values in the same numbers.
    pub fn derived(&self) -> Self {
        Self { unscaled: self.unscaled.clone(), ..self.unitless() }
    }

    /// With the same name and faults, and values that no scale applies to.
    pub fn unitless(&self) -> Self {
        Self {
            name: self.name.clone(),
            faults: self.faults.clone(),
            is_composite: self.is_composite,
            ..Self::default()
        }
    }

    pub fn amount(&self) -> Option<&Listed> {
        self.origin.as_deref().filter(|_| self.is_amount)
    }

    /// What the service works in unless it is told otherwise.
    pub fn composite_crs(&self) -> Option<&'static str> {
        self.is_composite.then_some("EPSG:4326")
    }

    /// The scale and offset that its values still need.
    pub fn pending(&self) -> [f64; 2] {
        self.unscaled.as_ref().map_or(AS_STORED, |origin| origin.scaling())
    }

    /// Where some cells are `fill` instead. Scaling would change such a number, which is meant as it is.
    fn filled(&self, fill: f64) -> Self {
        let [scale, offset] = self.pending();
        let is_kept = fill * scale + offset == fill;
        Self { linear: self.linear.filter(|_| is_kept), mixed: self.flaw(), ..self.clone() }
    }

    pub fn subject(&self) -> String {
        self.origin.as_ref().map(|origin| origin.subject()).or(self.name.clone()).unwrap_or_else(|| "a band".to_owned())
    }

    /// The catalog's band, while the values are as it stores them.
    pub fn stored(&self) -> Option<&Listed> {
        self.origin.as_deref().filter(|_| self.linear == Some(AS_STORED))
    }

    /// Likewise, or while they are as it scales them.
    pub fn measured(&self) -> Option<&Listed> {
        let (origin, [factor, added]) = self.origin.as_deref().zip(self.linear)?;
        let [scale, offset] = origin.scaling();
        self.stored().or((is_near(factor, scale) && is_near(added, offset)).then_some(origin))
    }

    pub fn flaw(&self) -> Flaw {
        let Some((origin, [factor, added])) = self.origin.as_ref().zip(self.linear) else { return self.mixed };
        let [scale, offset] = origin.scaling();
        // A temperature may well be moved to another zero.
        let is_shifted = if origin.is_spectral() { !is_near(added * scale, offset * factor) } else { added == 0.0 };
        match () {
            () if offset != 0.0 && is_shifted => Flaw::Offset,
            () if origin.is_spectral() && scale <= 0.01 && factor.abs() > 100.0 * scale => Flaw::Unscaled,
            () => Flaw::None,
        }
    }

    /// Where a cell may come from either.
    pub fn or(&self, other: &Self) -> Self {
        let meaning = |band: &Self| {
            band.origin.as_ref().map(|origin| (origin.scaling(), origin.unit.clone(), origin.classes.clone()))
        };
        let faults = &self.faults | &other.faults;
        let is_composite = self.is_composite || other.is_composite;
        match (self.constant, other.constant) {
            (None, Some(fill)) => return Self { faults, ..self.filled(fill) },
            (Some(fill), None) => return Self { name: self.name.clone(), faults, ..other.filled(fill) },
            _ if (meaning(self), self.linear) == (meaning(other), other.linear) && self.linear.is_some() => {
                return Self { faults, is_composite, is_summed: self.is_summed || other.is_summed, ..self.clone() };
            }
            _ => {}
        }
        let worse = if other.has_classes || other.is_amount || other.flaw() > self.flaw() { other } else { self };
        Self {
            origin: worse.origin.clone(),
            mixed: self.flaw().max(other.flaw()),
            unscaled: self.unscaled.clone().or(other.unscaled.clone()),
            has_classes: worse.has_classes,
            is_amount: worse.is_amount,
            role: if self.role == other.role { self.role } else { Role::Value },
            is_composite,
            faults,
            ..self.derived()
        }
    }
}

impl Bands {
    pub fn unknown() -> Self {
        Self { list: vec![Band::default()], is_whole: false }
    }

    pub fn one(band: Band) -> Self {
        Self { list: vec![band], is_whole: true }
    }

    pub fn of(entry: &Entry) -> Self {
        let band = |listed: &Listed| Band {
            name: Some(listed.name.clone()),
            origin: Some(Rc::new(listed.clone())),
            linear: Some(AS_STORED),
            unscaled: (listed.scaling() != AS_STORED).then(|| Rc::new(listed.clone())),
            has_classes: listed.has_classes(),
            is_amount: listed.is_amount(),
            role: if listed.is_mask() { Role::Mask } else { Role::Value },
            ..Band::default()
        };
        Self {
            list: entry.bands.iter().map(band).chain((!entry.is_whole).then(Band::default)).collect(),
            is_whole: entry.is_whole,
        }
    }

    pub fn faults(&self) -> Faults {
        self.list.iter().flat_map(|band| &band.faults).copied().collect()
    }

    pub fn each(&self, change: impl FnMut(&Band) -> Band) -> Self {
        Self { list: self.list.iter().map(change).collect(), is_whole: self.is_whole }
    }

    /// What may be said of any one of them.
    pub fn any(&self) -> Band {
        match &self.list[..] {
            [only] if self.is_whole => only.clone(),
            all => Band {
                name: None,
                linear: None,
                constant: None,
                ..all
                    .iter()
                    .map(|band| Band { mixed: band.flaw(), linear: None, constant: None, ..band.clone() })
                    .reduce(|all, next| all.or(&next))
                    .unwrap_or_default()
            },
        }
    }

    fn unnamed(&self) -> Band {
        Self { list: self.list.iter().filter(|band| band.name.is_none()).cloned().collect(), is_whole: false }.any()
    }

    /// By a name, a regular expression or a place.
    pub fn pick(&self, selector: &Value) -> Self {
        let (pattern, name) = (Regex::new(&format!("^(?:{})$", text(selector))).ok(), text(selector));
        let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
        let is_meant = |(place, band): &(usize, &Band)| match (selector.as_u64(), &band.name) {
            (Some(wanted), _) => wanted == *place as u64 && self.is_whole,
            (_, Some(own)) => {
                own == name || (!is_plain && pattern.as_ref().is_some_and(|pattern| pattern.is_match(own)))
            }
            _ => false,
        };
        let list = Vec::from_iter(self.list.iter().enumerate().filter(is_meant).map(|(_, band)| band.clone()));
        let are_named = self.is_whole && self.list.iter().all(|band| band.name.is_some());
        match list.is_empty() {
            false => Self { list, is_whole: are_named || is_plain },
            true if selector.is_number() => Self::one(self.any()),
            true => Self {
                list: vec![Band { name: is_plain.then(|| name.to_owned()), ..self.unnamed() }],
                is_whole: is_plain,
            },
        }
    }

    /// `selectors` is None where the service computes them.
    pub fn select(&self, selectors: Option<&Value>) -> Self {
        let Some(selectors) = selectors else { return Self { is_whole: false, ..self.clone() } };
        let picked = Vec::from_iter(list(selectors).iter().map(|selector| self.pick(selector)));
        Self {
            is_whole: picked.iter().all(|bands| bands.is_whole),
            list: picked.into_iter().flat_map(|bands| bands.list).collect(),
        }
    }

    pub fn renamed(&self, names: Option<&Value>) -> Self {
        let named = |(band, name): (Band, &Value)| Band { name: name.as_str().map(str::to_owned), stem: None, ..band };
        let list = match names.map(list) {
            Some(names) if self.is_whole && names.len() == self.list.len() => {
                self.list.iter().cloned().zip(names).map(named).collect()
            }
            Some(names) => std::iter::repeat(self.any()).zip(names).map(named).collect(),
            None => return self.each(|band| Band { name: None, stem: None, ..band.clone() }),
        };
        Self { list, is_whole: true }
    }

    /// With names that the service makes from theirs.
    pub fn extended(&self) -> Self {
        let bands =
            self.each(|band| Band { name: None, stem: band.name.clone().or(band.stem.clone()), ..band.clone() });
        Self { is_whole: false, ..bands }
    }

    pub fn composite(&self) -> Self {
        self.each(|band| Band { is_composite: true, ..band.clone() })
    }

    /// As `addBands`.
    pub fn with(&self, added: &Self, overwrites: bool) -> Self {
        let mut list = self.list.clone();
        if overwrites && added.list.iter().any(|band| band.name.is_none()) {
            // Any of them may have been replaced.
            list.iter_mut().for_each(|band| {
                *band = Band { has_classes: band.has_classes, origin: band.origin.clone(), ..band.derived() }
            });
        }
        for band in &added.list {
            match list.iter().position(|own| own.name.is_some() && own.name == band.name) {
                Some(place) if overwrites => list[place] = band.clone(),
                Some(_) => list.push(Band { name: band.name.as_ref().map(|name| format!("{name}_1")), ..band.clone() }),
                None => list.push(band.clone()),
            }
        }
        Self { list, is_whole: self.is_whole && added.is_whole }
    }

    /// Of a collection that has images of both sorts.
    pub fn or(&self, other: &Self) -> Self {
        let in_other = |band: &Band| {
            other
                .list
                .iter()
                .find(|own| own.name == band.name)
                .cloned()
                .or_else(|| (!other.is_whole).then(|| other.unnamed()))
        };
        let mut list =
            Vec::from_iter(self.list.iter().map(|band| in_other(band).map_or(band.clone(), |own| band.or(&own))));
        let only_there = other.list.iter().filter(|band| self.list.iter().all(|own| own.name != band.name));
        list.extend(only_there.map(|band| if self.is_whole { band.clone() } else { band.or(&self.unnamed()) }));
        let names = |bands: &Self| Vec::from_iter(bands.list.iter().map(|band| band.name.clone()));
        Self { list, is_whole: self.is_whole && other.is_whole && names(self) == names(other) }
    }

    /// Band by band, where one band goes with all of the other's.
    pub fn paired(&self, other: &Self, mut join: impl FnMut(&Band, &Band) -> Band) -> Self {
        let is_one = |bands: &Self| bands.is_whole && bands.list.len() == 1;
        match () {
            () if is_one(other) => self.each(|band| join(band, &other.list[0])),
            () if is_one(self) => other.each(|band| Band { name: band.name.clone(), ..join(&self.list[0], band) }),
            () if self.is_whole && other.is_whole && self.list.len() == other.list.len() => Self {
                list: self.list.iter().zip(&other.list).map(|(one, other)| join(one, other)).collect(),
                is_whole: true,
            },
            () => Self { list: vec![join(&self.any(), &other.any())], is_whole: false },
        }
    }

    /// For each of the names that the service gives the image's bands.
    pub fn called(&self, names: &[&str]) -> Vec<Band> {
        let in_place = |place: usize| {
            self.list.get(place).filter(|band| band.name.is_none() && self.is_whole && self.list.len() == names.len())
        };
        let by_stem = |name: &str| {
            let is_in = |stem: &String| name.ends_with(&format!("_{stem}")) || name.starts_with(&format!("{stem}_"));
            let found = self.list.iter().filter(|band| band.stem.as_ref().is_some_and(is_in));
            found.max_by_key(|band| band.stem.as_ref().map(String::len))
        };
        let find = |(place, name): (usize, &&str)| {
            let named = self.list.iter().find(|band| band.name.as_deref() == Some(name));
            named.or(in_place(place)).or(by_stem(name)).cloned()
        };
        names.iter().enumerate().map(|named| find(named).unwrap_or_else(|| self.unnamed().derived())).collect()
    }
}
