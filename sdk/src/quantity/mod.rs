//! What the numbers in a band or a field mean, how that is known, and what may be done with them.
//!
//! Read one with [`Channel::quantity`](crate::raster::Channel::quantity) or [`Layer::quantity`](crate::vector::Layer::quantity),
//! put it to [`Quantity::check`], and give an output its own with [`Canvas::holding`](crate::blocks::Canvas::holding) or
//! [`Layer::set_quantity`](crate::vector::Layer::set_quantity).

mod band;
mod coarse;
mod field;
mod names;
mod rules;
mod sampled;
mod spectral;
mod unit;

pub use crate::data_kind::{DATA_KIND_TAG, DataKind};
pub use field::{Fields, fill_among};
pub use names::{is_stock, named, unit_in};
pub use rules::{Fault, Operation, Span};
pub use spectral::spectral_role;
pub use unit::Unit;

use crate::report::{clip, spelled};
use crate::{Value, json, value};

const FORMAT_VERSION: u32 = 1;

/// What sort of thing a number is.
#[value]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kind {
    Measure,
    Amount,
    Density,
    Ratio,
    Class,
    Mask,
    Score,
    Angle,
    Logarithm,
    Identifier,
}

/// How a quantity is known. The first that exists wins.
#[value]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Evidence {
    Stated,
    Declared,
    Derived,
    Guessed,
}

/// What the numbers mean.
#[value]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Quantity {
    /// An amount belongs to one cell or feature, and adds up.
    pub kind: Kind,
    /// The unit of the values after scale and offset.
    #[field(omit_if_empty)]
    pub unit: Option<String>,
    /// Such as elevation, slope, direction, temperature, index, rank, or a spectral band.
    #[field(omit_if_empty)]
    pub role: Option<String>,
    /// What a ratio is a share of, and so the weight for its mean; or what ranks were cut from.
    #[field(omit_if_empty)]
    pub base: Option<String>,
    /// What a spectral band's producer added to its values, and is still in them.
    #[field(omit_if_empty)]
    pub added_offset: Option<f64>,
    /// How a raster was resampled since it was measured.
    #[field(omit_if_empty)]
    pub support: Option<Support>,
    /// Why several rows or cells hold the same amount.
    #[field(omit_if_empty)]
    pub copies: Option<Copies>,
    /// A number that stands where it was masked or missing.
    #[field(omit_if_empty)]
    pub filler: Option<f64>,
    /// The first breaks that its classes were cut at.
    #[field(omit_if_empty)]
    pub breaks: Option<Vec<f64>>,
    /// How it is known.
    pub evidence: Evidence,
    /// The evidence in words.
    pub because: String,
    /// The tool that wrote it could not tell its kind, so a guess from its values raises no hazard.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tentative: bool,
    /// What messages call it.
    #[field(skip)]
    pub subject: String,
    /// The name of its field, if it is of one.
    #[field(skip)]
    pub field: Option<String>,
}

/// The cells that a raster was measured on.
#[value]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Support {
    /// How many of its present cells one of those is across. Above 1 it was refined, and below 1 coarsened.
    pub cells_across: f64,
    /// The method that did the most harm since.
    pub resampling: String,
}

/// An amount that was copied whole.
#[value]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Copies {
    /// Into what.
    pub into: Copied,
    /// The layer that it came from. Fields that share this were copied together.
    pub of: String,
}

/// What an amount was copied into.
#[value]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Copied {
    /// A row for each match of its feature.
    Rows,
    /// The pieces of its feature.
    Pieces,
    /// Every cell of its feature.
    Cells,
    /// The totals of several zones.
    Totals,
    /// The areas of shapes that overlap.
    Overlaps,
    /// A row for each year in which it was counted.
    Years,
}

/// A caller's statement.
#[value]
#[derive(Clone, Default)]
pub struct Statement {
    /// An amount, such as people, adds up.
    kind: Option<Kind>,
    /// Such as ft or people/km2.
    unit: Option<String>,
    /// Such as elevation, direction or nir.
    role: Option<String>,
    /// A ratio's denominator.
    base: Option<String>,
}

impl Statement {
    /// Its texts are remembered, and repeated in every later result.
    pub fn check(&self) -> crate::Result<()> {
        match [&self.unit, &self.role, &self.base].into_iter().flatten().find(|text| text.chars().count() > 100) {
            Some(text) => Err(crate::Error::invalid_argument(format!(
                "{:?} is too long for a unit, role or base, which take 100 characters. Shorten it.",
                clip(text, 40)
            ))),
            None => Ok(()),
        }
    }
}

impl Support {
    /// Whether its cells repeat or are displaced, so that it rises in steps.
    pub fn is_stepped(&self) -> bool {
        self.cells_across > 0.6 && ["nearest", "mode", "min", "max", "med", "q1", "q3"].contains(&&*self.resampling)
            || self.cells_across > 1.5 && ["average", "rms"].contains(&&*self.resampling)
    }

    /// After cells became `side_ratio` times as wide by this method.
    pub fn after(earlier: Option<&Self>, side_ratio: f64, method: &str) -> Self {
        let cells_across = earlier.map_or(1.0, |earlier| earlier.cells_across) / side_ratio;
        let cells_across = format!("{cells_across:.2e}").parse().unwrap_or(cells_across);
        // Smoothing on the finer grid leaves the steps, and a return to the first cell size takes them away.
        let stepped = earlier.filter(|earlier| earlier.is_stepped() && cells_across > 1.1);
        let smooth = earlier.filter(|earlier| !earlier.is_stepped() && earlier.cells_across > 1.5 && side_ratio > 1.5);
        let resampling = stepped.or(smooth).map_or(method, |earlier| &earlier.resampling).to_owned();
        Self { cells_across, resampling }
    }
}

impl Quantity {
    /// For an output. `because` completes "It is an amount, because ...".
    pub fn derived(kind: Kind, because: impl Into<String>) -> Self {
        Self {
            kind,
            unit: None,
            role: None,
            base: None,
            added_offset: None,
            support: None,
            filler: None,
            breaks: None,
            copies: None,
            evidence: Evidence::Derived,
            because: because.into(),
            is_tentative: false,
            subject: String::new(),
            field: None,
        }
    }

    /// For an output whose meaning its tool cannot tell.
    pub fn unknown() -> Self {
        Self { is_tentative: true, ..Self::guessed(Kind::Measure, "nothing says otherwise") }
    }

    fn guessed(kind: Kind, because: impl Into<String>) -> Self {
        Self { evidence: Evidence::Guessed, ..Self::derived(kind, because) }
    }

    fn declared(kind: Kind, because: impl Into<String>) -> Self {
        Self { evidence: Evidence::Declared, ..Self::derived(kind, because) }
    }

    #[must_use]
    pub fn in_unit(self, unit: Option<impl Into<String>>) -> Self {
        Self { unit: unit.map(Into::into), ..self }
    }

    #[must_use]
    pub fn with_role(self, role: &str) -> Self {
        Self { role: Some(role.to_owned()), ..self }
    }

    #[must_use]
    pub fn with_base(self, base: &str) -> Self {
        Self { base: Some(base.to_owned()), ..self }
    }

    #[must_use]
    pub fn copied(self, into: Copied, of: &str) -> Self {
        Self { copies: Some(Copies { into, of: of.to_owned() }), ..self }
    }

    /// With this number in place of some values, if it would pass for one of them. No rain or no people is a true 0.
    #[must_use]
    pub fn filled_with(self, filler: f64) -> Self {
        const ROLES: &[&str] = &["elevation", "temperature", "index", "slope", "direction", "concentration", "speed"];
        let is_false = self.kind == Kind::Logarithm
            || self.kind == Kind::Ratio && self.field.is_some() && self.base.as_deref() != Some("area")
            || self.is_spectral()
            || ROLES.iter().any(|role| self.has_role(role));
        Self { filler: self.filler.or((is_false && filler.is_finite()).then_some(filler)), ..self }
    }

    pub fn has_role(&self, role: &str) -> bool {
        self.role.as_deref() == Some(role)
    }

    /// Whether it is a band of an optical image.
    pub fn is_spectral(&self) -> bool {
        self.role.as_deref().is_some_and(|role| role == "reflectance" || spectral::ROLES.contains(&role))
    }

    /// Whether nothing is known of it.
    pub fn is_plain(&self) -> bool {
        self.kind == Kind::Measure && self.unit.is_none() && self.role.is_none()
    }

    /// None for a unit that is not understood.
    pub fn parsed_unit(&self) -> Option<Unit> {
        let unit = Unit::parse(self.unit.as_deref()?)?;
        Some(if self.has_role("precipitation") || self.has_role("evaporation") {
            unit.as_depth_of_water()
        } else {
            unit
        })
    }

    /// Such as "a density in people/km2".
    pub fn describe(&self) -> String {
        let noun = match (self.kind, self.role.as_deref()) {
            (Kind::Class, _) => "classes".to_owned(),
            (Kind::Logarithm, _) => "logarithms".to_owned(),
            (Kind::Measure | Kind::Angle, Some(role)) => format!("{role} values"),
            (kind, _) => format!("{}s", spelled(kind)).replace("ys", "ies"),
        };
        self.unit.as_ref().map_or(noun.clone(), |unit| format!("{noun} in {}", clip(unit, 40)))
    }

    /// What the caller said replaces what it contradicts, and leaves the rest.
    fn stated(self, stated: &Value) -> Self {
        let Statement { kind, unit, role, base } = serde_json::from_value(stated.clone()).unwrap_or_default();
        let role = role.map(|role| spectral_role(&role).map_or(role.to_lowercase(), str::to_owned));
        let mut quantity = self;
        if kind.is_some() || unit.is_some() || role.is_some() || base.is_some() {
            let implied = names::read(&Vec::from_iter(role.clone()), unit.as_deref(), quantity.field.is_some(), None);
            let kind = kind.or(base.as_ref().map(|_| Kind::Ratio)).or(implied.map(|implied| implied.kind));
            let own = kind.map_or(quantity.clone(), |kind| quantity.clone().of_kind(kind));
            let unit = unit.or(own.unit.clone());
            let role = role.or(own.role.clone()).or_else(|| (own.kind == Kind::Angle).then(|| "direction".to_owned()));
            quantity = Self { unit, role, base: base.or(own.base.clone()), ..own }.vouched_for("it was stated");
        }
        let coarse = stated["data_kind"].as_str().and_then(DataKind::parse);
        coarse.map_or(quantity.clone(), |coarse| quantity.within(coarse).vouched_for("it was stated"))
    }

    fn vouched_for(self, because: &str) -> Self {
        Self { evidence: Evidence::Stated, because: because.to_owned(), is_tentative: false, ..self }
    }

    fn of_kind(self, kind: Kind) -> Self {
        let role = self.role.clone().filter(|_| kind == self.kind);
        Self { kind, role, base: self.base.clone().filter(|_| kind == self.kind), ..self }
    }

    /// With what earlier tools did to it, which neither a name nor a value shows.
    fn with_history_of(self, earlier: Option<&Self>) -> Self {
        let Some(Self { support, copies, .. }) = earlier.cloned() else { return self };
        Self { support, copies, ..self }
    }

    fn to_record(&self) -> Value {
        let mut record = json!(self);
        record["version"] = FORMAT_VERSION.into();
        record
    }

    /// Anybody could have written it, so a long one is passed over.
    fn from_record(record: &Value) -> Option<Self> {
        let is_readable = record["version"] == FORMAT_VERSION && record.to_string().len() < 2000;
        serde_json::from_value(record.clone()).ok().filter(|_| is_readable)
    }
}

/// Whether class names such as "low" and "high" put their classes in an order.
pub fn are_ranks(names: &[String]) -> bool {
    const GRADES: &[&str] = &["low", "medium", "moderate", "high", "poor", "fair", "good", "unsuitable", "suitable"];
    let is_grade = |name: &&String| names::words(name).iter().any(|word| GRADES.contains(&word.as_str()));
    names.iter().filter(is_grade).count() * 2 > names.iter().filter(|name| !name.is_empty()).count()
}
