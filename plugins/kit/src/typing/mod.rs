//! Checking an expression like typed code: what each step makes of its operands' quantities, for `raster_calc` and SQL alike.

mod arithmetic;
mod factors;
mod functions;

pub use functions::Function;

use crate::prelude::*;
use crate::quantity::Evidence;

/// What is known of a value before any of it is computed.
#[derive(Clone)]
pub struct Term {
    pub quantity: Quantity,
    pub span: Option<Span>,
    constant: Option<f64>,
    /// The constants that it has been multiplied by, and that have not yet been found to change its unit.
    factors: Vec<f64>,
    /// Its unit to the last factor, whether or not that has a name.
    exact_unit: Option<Unit>,
    /// The scale that was applied as it was read.
    applied_scale: Option<f64>,
    /// Of classes: the codes that are known to occur, with their names.
    legend: Vec<(f64, String)>,
    /// A constant has been added.
    is_shifted: bool,
    is_masked: bool,
    /// Its values are an input's own.
    is_untouched: bool,
    is_log10: bool,
    /// It is a longitude in degrees, or a difference of two.
    is_longitude: bool,
    /// Of a test: the number that something was compared with.
    cut_at: Option<f64>,
    /// It is one spectral band less another.
    difference_of: Option<[String; 2]>,
    /// It is this times an amount, so that dividing by an amount gives this back.
    weighted: Option<Box<Quantity>>,
    /// Faults that the next step may excuse, as `!= 0` does a difference of classes.
    pending: Option<Fault>,
    /// A fault that any constant factor excuses.
    unscaled: Option<Fault>,
}

/// The scale and offset that an operand must be given first.
pub type Conversion = Option<[f64; 2]>;

#[derive(Default)]
pub struct Checker {
    pub faults: Vec<Fault>,
    /// In words.
    pub conversions: Vec<String>,
    /// Whether the caller can apply a [`Conversion`]. If not, needing one is a fault.
    pub converts: bool,
    /// On the ground, in m².
    pub cell_area: Option<f64>,
    /// Likewise on the map, where a degree counts as at the equator.
    pub map_cell_area: Option<f64>,
}

impl Term {
    pub fn of(quantity: Quantity, span: Option<Span>) -> Self {
        let is_longitude = quantity.has_role("lon") || quantity.has_role("longitude");
        Self { span, is_untouched: true, is_longitude, ..Self::derived(quantity) }
    }

    pub fn longitude() -> Self {
        Self { is_longitude: true, ..Self::unknown() }
    }

    /// With this number wherever a test fails. A limit that the test itself names is no filler, and nor is sea level on a coast.
    fn filled(mut self, filler: f64, test: Option<&Self>) -> Self {
        let is_shore = self.quantity.has_role("elevation") && self.span.is_none_or(|span| span.low < filler + 10.0);
        if !is_shore && test.and_then(|test| test.cut_at) != Some(filler) {
            self.quantity = self.quantity.filled_with(filler);
        }
        self
    }

    /// With what only a band can tell.
    pub fn of_band(quantity: Quantity, channel: &Channel) -> Result<Self> {
        let mut term = Self::of(quantity, channel.span()?);
        term.applied_scale = Some(channel.scaling.scale).filter(|scale| *scale != 1.0);
        if term.is_nominal() {
            let names = channel.band()?.class_names();
            let name_of =
                |code: f64| names.iter().find(|class| class.value == code).map(|class| class.name.to_lowercase());
            let levels = channel.sample()?.levels(256).unwrap_or_default();
            term.legend = levels.into_iter().map(|(code, _)| (code, name_of(code).unwrap_or_default())).collect();
        }
        Ok(term)
    }

    pub fn constant(value: f64) -> Self {
        Self { constant: Some(value), ..Self::unknown() }
    }

    pub fn unknown() -> Self {
        Self::derived(Quantity::unknown())
    }

    pub fn mask() -> Self {
        Self::derived(Quantity::derived(Kind::Mask, "it is the outcome of a test"))
    }

    fn derived(quantity: Quantity) -> Self {
        Self {
            exact_unit: quantity.parsed_unit(),
            applied_scale: None,
            legend: Vec::new(),
            quantity,
            span: None,
            constant: None,
            factors: Vec::new(),
            is_shifted: false,
            is_masked: false,
            is_untouched: false,
            is_log10: false,
            is_longitude: false,
            cut_at: None,
            difference_of: None,
            weighted: None,
            pending: None,
            unscaled: None,
        }
    }

    pub fn is_constant(&self) -> bool {
        self.constant.is_some()
    }

    /// After each of its features was taken once.
    #[must_use]
    pub fn without_copies(mut self) -> Self {
        self.quantity.copies = None;
        self
    }

    fn kind(&self) -> Option<Kind> {
        (!self.quantity.is_tentative).then_some(self.quantity.kind)
    }

    fn is(&self, kind: Kind) -> bool {
        self.kind() == Some(kind)
    }

    /// Codes without an order.
    fn is_nominal(&self) -> bool {
        (self.is(Kind::Class) || self.is(Kind::Identifier)) && !self.quantity.has_role("rank")
    }

    /// A few small codes that nothing describes may as well be scores.
    fn may_be_score(&self) -> bool {
        let is_small = self.span.is_some_and(|span| span.low >= 0.0 && span.high <= 10.0);
        self.is(Kind::Class)
            && (self.quantity.has_role("rank") || self.quantity.evidence == Evidence::Guessed && is_small)
    }

    fn is_cover(&self) -> bool {
        self.is(Kind::Ratio) && self.quantity.base.as_deref() == Some("area")
    }

    fn is_direction(&self) -> bool {
        self.is(Kind::Angle) && self.quantity.has_role("direction")
    }

    /// Another quantity in the same place in the expression, with the same history.
    fn becoming(&self, kind: Kind, because: &str) -> Self {
        let mut quantity = Quantity::derived(kind, because);
        (quantity.subject, quantity.field) = (self.quantity.subject.clone(), self.quantity.field.clone());
        (quantity.support, quantity.copies) = (self.quantity.support.clone(), self.quantity.copies.clone());
        Self::derived(quantity)
    }

    fn in_unit(mut self, unit: Option<&str>) -> Self {
        self.quantity.unit = unit.map(str::to_owned);
        self.exact_unit = self.exact_unit.or(self.quantity.parsed_unit());
        self
    }

    fn name(&self) -> &str {
        if self.quantity.subject.is_empty() { "a part of the expression" } else { &self.quantity.subject }
    }
}

impl Checker {
    pub fn raise(&mut self, fault: impl IntoIterator<Item = Fault>) {
        for fault in fault {
            if self.faults.iter().all(|earlier| earlier.code != fault.code) {
                self.faults.push(fault);
            }
        }
    }

    /// Makes a term ready to meet another.
    fn settle(&mut self, mut term: Term) -> Term {
        self.raise(term.pending.take());
        self.explain_factors(term)
    }

    /// Puts a whole expression to an operation, such as a sum over rows.
    pub fn reduce(&mut self, term: Term, operation: Operation) -> Term {
        let term = self.settle(term);
        self.raise(term.quantity.check(operation));
        let mut reduced = term.quantity.after(operation);
        (reduced.subject, reduced.field) = (term.quantity.subject, term.quantity.field);
        Term { unscaled: term.unscaled, weighted: term.weighted, exact_unit: term.exact_unit, ..Term::derived(reduced) }
    }

    /// A name that ends in a unit must be true.
    pub fn name(&mut self, term: &mut Term, name: &str) {
        let units = crate::quantity::unit_in(name)
            .zip(term.exact_unit)
            .filter(|(named, own)| named.is_like(own) && !own.is_temperature());
        let named_area = crate::quantity::unit_in(name).and_then(|named| named.per_area);
        let excess = units.map(|(named, own)| named.factor / own.factor).or_else(|| {
            Some(term.exact_unit?.per_area? / named_area?).filter(|_| term.is(Kind::Density) && !term.is_untouched)
        });
        // Any other factor may be a coefficient of the caller's.
        let is_slip = |excess: &f64| {
            let powers = [excess.log10(), excess.log(0.3048)];
            powers.iter().any(|power| power.round() != 0.0 && (power - power.round()).abs() < 2e-3)
        };
        if let Some(excess) = excess.filter(is_slip) {
            let message = format!(
                "For the unit in its name, the values of {name} are {} times what they should be.",
                rounded(excess)
            );
            self.raise([Fault::new("wrong_conversion", message)
                .better(format!("divide it by {}", rounded(excess)), "gives that unit")]);
        }
        (term.quantity.subject, term.quantity.field) = (name.to_owned(), Some(name.to_owned()));
    }

    /// What the whole expression gives.
    pub fn finish(&mut self, term: Term) -> Quantity {
        let mut term = self.settle(term);
        self.raise(term.unscaled.take());
        let mut quantity = term.quantity;
        if !term.is_untouched && !quantity.is_tentative {
            match quantity.evidence {
                Evidence::Guessed if quantity.is_plain() || quantity.data_kind() == DataKind::Categorical => {
                    quantity.is_tentative = true;
                }
                // What rests on a name is a guess still.
                Evidence::Guessed => quantity.because = format!("it comes from values of which {}", quantity.because),
                Evidence::Derived => {}
                _ => {
                    (quantity.evidence, quantity.because) =
                        (Evidence::Derived, "it was computed from such values".to_owned())
                }
            }
        }
        quantity.because = clip(&quantity.because, 200);
        quantity
    }

    /// Where two lengths are about to meet and only the right one is in metres, the scale that the left one must be given.
    pub fn prefer_metres(&mut self, left: &mut Term, right: &Term) -> Option<f64> {
        let [own, other] = [&*left, right].map(|term| self.explain_factors(term.clone()));
        let [from, to] = [&own, &other].map(|term| {
            term.quantity.parsed_unit().filter(|unit| unit.is_length() && term.quantity.evidence != Evidence::Guessed)
        });
        let scale = from.zip(to).filter(|(from, to)| to.factor == 1.0 && !from.equals(to))?.0.factor;
        let unit = own.quantity.unit.as_deref().unwrap_or_default();
        self.conversions.push(format!("{} was converted from {unit} to m", own.name()));
        let span = own.span.map(|span| Span { low: span.low * scale, high: span.high * scale, are_whole: false });
        *left = Term { span, exact_unit: None, is_untouched: false, ..own }.in_unit(Some("m"));
        Some(scale)
    }

    /// Brings the right one to the left one's unit, for a sum, a difference, a comparison or a choice.
    fn align(&mut self, left: &Term, right: &Term, adds: bool) -> Conversion {
        let [own, other] = [left, right].map(|term| &term.quantity);
        let are_weighted = !left.factors.is_empty() || !right.factors.is_empty();
        let both = format!("{} holds {}, and {} holds {}", left.name(), own.describe(), right.name(), other.describe());
        let differ = |effect: &str| Fault::new("units_differ", format!("{both}. {effect}"));
        let Some((to, from)) = own.parsed_unit().zip(other.parsed_unit()) else {
            self.raise(factors::unlike_scales(left, right));
            return None;
        };
        if !to.is_like(&from) {
            // A factor may have a unit of its own, as a lapse rate has. Plain weights have none.
            let is_weight =
                |term: &Term| matches!(term.factors[..], [weight] if (0.05..1.0).contains(&weight) && !term.is_shifted);
            let is_wrong = !are_weighted || is_weight(left) && is_weight(right);
            let fault = differ("Those cannot be added or compared.")
                .better("rescale each to 0 to 1 first", "makes scores of them");
            self.raise(is_wrong.then_some(fault));
            return None;
        } else if to.equals(&from) {
            self.raise(factors::unlike_scales(left, right));
            return None;
        }
        // A difference of temperatures converts by its scale alone, and a kelvin of one is a degree of the other.
        let is_difference = |term: &Term| {
            let is_small = term.quantity.parsed_unit().is_some_and(|unit| unit.zero == 0.0)
                && term.span.is_some_and(|span| span.size() < 100.0);
            is_small || !term.quantity.has_role("temperature")
        };
        let [scale, offset] = from.conversion_to(&to);
        let offset = if is_difference(left) || is_difference(right) { 0.0 } else { offset };
        if (scale - 1.0).abs() < 1e-5 && offset == 0.0 {
            return None;
        }
        let is_sure = [own, other].iter().all(|quantity| quantity.evidence != Evidence::Guessed);
        // Celsius that is added to kelvins may be an anomaly, and a weighted one has lost its zero.
        if !self.converts || !is_sure || offset != 0.0 && (adds || are_weighted) {
            let shift = if offset == 0.0 { String::new() } else { format!(" + {}", (offset * 1e4).round() / 1e4) };
            let remedy = format!("{} * {}{shift}", right.name(), (scale * 1e9).round() / 1e9);
            self.raise([differ("Their numbers do not compare.").better(remedy, "is in the unit of the first")]);
            return None;
        }
        let [from, to] = [other, own].map(|quantity| quantity.unit.clone().unwrap_or_default());
        self.conversions.push(format!("{} was converted from {from} to {to}", right.name()));
        Some([scale, offset])
    }

    /// `orders` is false for a test of equality.
    pub fn compare(&mut self, mut left: Term, mut right: Term, orders: bool) -> (Term, Conversion) {
        if right.constant == Some(0.0) && !orders {
            left.pending = None;
        } else if left.constant == Some(0.0) && !orders {
            right.pending = None;
        }
        let (left, right) = (self.settle(left), self.settle(right));
        let cut_at = left.constant.or(right.constant);
        let conversion = match (&left, &right) {
            (term, Term { constant: Some(at), .. }) | (Term { constant: Some(at), .. }, term) => {
                let cut = term.span.filter(|_| orders).map(|span| Operation::Cut(*at, span));
                self.raise(cut.and_then(|cut| term.quantity.check(cut)));
                None
            }
            _ => {
                self.raise(unlike_legends(&left, &right));
                self.align(&left, &right, false)
            }
        };
        (Term { cut_at, ..Term::mask() }, conversion)
    }

    /// A term that is only tested for being true.
    pub fn test(&mut self, mut term: Term) -> Term {
        term.pending = None;
        self.settle(term);
        Term::mask()
    }

    /// As `choose`, where one stands in for the other: by a test, or for missing values.
    pub fn substitute(&mut self, left: Term, right: Term, test: Option<&Term>) -> (Term, Conversion) {
        match (left.constant, right.constant) {
            (None, Some(filler)) => self.choose(left.filled(filler, test), right),
            (Some(filler), None) => self.choose(left, right.filled(filler, test)),
            _ => self.choose(left, right),
        }
    }

    /// A value that is one of these two, as from `min`.
    pub fn choose(&mut self, left: Term, right: Term) -> (Term, Conversion) {
        let (left, right) = (self.settle(left), self.settle(right));
        let is_flag = |value: f64| value == 0.0 || value == 1.0 || value.is_nan();
        let term = match (left.constant, right.constant) {
            (Some(one), Some(other)) if is_flag(one) && is_flag(other) => {
                let ends = [one, other].into_iter().filter(|value| !value.is_nan());
                Term { span: Span::of(ends), ..Term::mask() }
            }
            (Some(one), Some(other)) if one == 0.0 || !other.is_normal() => {
                // It may be the area of a cell.
                let scaled = self.scale(Term::mask(), if one == 0.0 { other } else { one });
                Some(self.settle(scaled)).filter(|term| term.is(Kind::Amount)).unwrap_or_else(Term::unknown)
            }
            (Some(_), Some(_)) => Term::unknown(),
            (Some(value), None) | (None, Some(value)) => {
                let term = if left.is_constant() { right } else { left };
                let span = term.span.map(|span| {
                    Span::of([value].into_iter().filter(|value| value.is_finite())).map_or(span, |own| span.union(own))
                });
                let is_untouched = term.is_untouched && (value.is_nan() || term.is_nominal());
                if term.is(Kind::Mask) && !is_flag(value) {
                    Term::unknown()
                } else {
                    Term { span, is_untouched, is_masked: true, ..term }
                }
            }
            (None, None) => {
                let conversion = self.align(&left, &right, false);
                let span =
                    left.span.zip(right.span).filter(|_| conversion.is_none()).map(|(one, other)| one.union(other));
                let is_untouched = left.is_untouched && right.is_untouched;
                let is_alike = left.kind() == right.kind();
                let mut term = if is_alike { Term { span, is_untouched, ..left } } else { Term::unknown() };
                term.quantity.filler = None;
                term.quantity.role =
                    term.quantity.role.filter(|own| right.quantity.role.as_ref().is_none_or(|other| other == own));
                return (term, conversion);
            }
        };
        (term, None)
    }
}

/// Two maps whose codes stand for different things.
fn unlike_legends(left: &Term, right: &Term) -> Option<Fault> {
    if let Some((own, other)) = left.quantity.breaks.as_ref().zip(right.quantity.breaks.as_ref()) {
        let message = format!(
            "{} and {} were cut at different breaks, so equal classes are not equal values.",
            left.name(),
            right.name()
        );
        let fault = Fault::new("classes_differ", message).better("classify both with one list of breaks", "compares");
        return (own != other && left.quantity.base == right.quantity.base).then_some(fault);
    }
    let name_in =
        |term: &Term, code: f64| term.legend.iter().find(|(own, _)| *own == code).map(|(_, name)| name.clone());
    let shared = Vec::from_iter(left.legend.iter().filter_map(|(code, own)| Some((code, own, name_in(right, *code)?))));
    let differ = shared.iter().filter(|(_, own, other)| !own.is_empty() && !other.is_empty() && *own != other).count();
    let fewest = left.legend.len().min(right.legend.len());
    let message = format!(
        "{} and {} use different codes for their classes, so equal codes are not equal classes.",
        left.name(),
        right.name()
    );
    let fault =
        Fault::new("classes_differ", message).better("remap one with raster_classify first", "gives both one legend");
    (left.is_untouched
        && right.is_untouched
        && fewest >= 3
        && (shared.len() * 3 <= fewest || differ * 2 > shared.len()))
    .then_some(fault)
}
