//! Units as files spell them, after UDUNITS: `kg m-2 s-1`, `people/km²`, `tonnes per hectare`.

use std::f64::consts::PI;

/// The bases. Energy and pressure have their own, so that W m-2 stays a density.
const LENGTH: usize = 0;
const TIME: usize = 1;
const MASS: usize = 2;
const TEMPERATURE: usize = 3;
const ANGLE: usize = 4;
const ITEMS: usize = 5;
const MONEY: usize = 6;
const ENERGY: usize = 7;
const PRESSURE: usize = 8;
const DECIBEL: usize = 9;

const FOOT: f64 = 0.3048;
const MILE: f64 = 1609.344;
const DAY: f64 = 86_400.0;

/// Spellings in lower case, what one is in SI units, and its base with that base's power.
const NAMES: &[(&str, f64, usize, i8)] = &[
    ("m metre meter masl gpm", 1.0, LENGTH, 1),
    ("km kilometre kilometer", 1e3, LENGTH, 1),
    ("dm decimetre decimeter", 0.1, LENGTH, 1),
    ("cm centimetre centimeter", 0.01, LENGTH, 1),
    ("mm millimetre millimeter", 1e-3, LENGTH, 1),
    ("ft foot feet", FOOT, LENGTH, 1),
    ("ftus usft", 1200.0 / 3937.0, LENGTH, 1),
    ("in inch inches", 0.0254, LENGTH, 1),
    ("mi mile", MILE, LENGTH, 1),
    ("ha hectare", 1e4, LENGTH, 2),
    ("ac acre", 43_560.0 * FOOT * FOOT, LENGTH, 2),
    ("sqm", 1.0, LENGTH, 2),
    ("sqkm", 1e6, LENGTH, 2),
    ("sqft", FOOT * FOOT, LENGTH, 2),
    ("sqmi", MILE * MILE, LENGTH, 2),
    ("bu bushel", 0.035_239, LENGTH, 3),
    ("l litre liter", 1e-3, LENGTH, 3),
    ("s sec second", 1.0, TIME, 1),
    ("min minute", 60.0, TIME, 1),
    ("h hr hour", 3600.0, TIME, 1),
    ("d day", DAY, TIME, 1),
    ("week", 7.0 * DAY, TIME, 1),
    ("month mon mo", 30.4375 * DAY, TIME, 1),
    ("yr year a annum", 365.25 * DAY, TIME, 1),
    ("kg kilogram", 1.0, MASS, 1),
    ("g gram gc", 1e-3, MASS, 1),
    ("mg milligram", 1e-6, MASS, 1),
    ("ug µg μg microgram", 1e-9, MASS, 1),
    ("t tonne ton tc tco2 tco2e megagram", 1e3, MASS, 1),
    ("lb pound", 0.453_592_37, MASS, 1),
    ("k kelvin degk degc celsius centigrade", 1.0, TEMPERATURE, 1),
    ("degf fahrenheit", 5.0 / 9.0, TEMPERATURE, 1),
    ("deg degree arcdeg", PI / 180.0, ANGLE, 1),
    ("rad radian", 1.0, ANGLE, 1),
    (
        "people person persons inhabitant inh hab resident pop population capita count individual household \
         dwelling building case death birth animal head tree stem job vehicle event",
        1.0,
        ITEMS,
        1,
    ),
    ("usd $ dollar eur € euro gbp £", 1.0, MONEY, 1),
    ("j joule", 1.0, ENERGY, 1),
    ("mj", 1e6, ENERGY, 1),
    ("wh", 3600.0, ENERGY, 1),
    ("kwh", 3.6e6, ENERGY, 1),
    ("mwh", 3.6e9, ENERGY, 1),
    ("gwh", 3.6e12, ENERGY, 1),
    ("ppm", 1e-6, LENGTH, 0),
    ("ppb", 1e-9, LENGTH, 0),
    ("pa pascal", 1.0, PRESSURE, 1),
    ("hpa mbar millibar", 100.0, PRESSURE, 1),
    ("kpa", 1e3, PRESSURE, 1),
    ("db decibel dba dbz dbm", 1.0, DECIBEL, 1),
    ("% percent pct percentage", 0.01, LENGTH, 0),
    ("fraction proportion ratio unitless dimensionless", 1.0, LENGTH, 0),
];

/// Words that say what is counted, or from where, and change no number.
const IDLE_WORDS: &str = "number of the above sea level asl amsl msl international intl cell pixel px grid gridcell c co2 dry \
                          water equivalent rise total estimated";

/// Whole phrases, in place of which a single word stands.
const PHRASES: &[(&str, &str)] = &[
    ("us survey foot", "ftus"),
    ("us survey feet", "ftus"),
    ("foot us", "ftus"),
    ("us ft", "ftus"),
    ("us-ft", "ftus"),
    ("m.a.s.l.", "m"),
    ("a.s.l.", ""),
    ("km/h", "km h-1"),
    ("kmh", "km h-1"),
    ("mph", "mi h-1"),
    ("cfs", "ft3 s-1"),
    ("cms", "m3 s-1"),
    ("m3s", "m3 s-1"),
    ("kph", "km h-1"),
    ("per cent", "%"),
    ("100k", "100000"),
    ("degree true", "deg"),
    ("degrees true", "deg"),
    ("from north", ""),
    ("clockwise", ""),
];

/// A unit that was understood.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    /// What one is in SI units.
    pub factor: f64,
    /// Where its zero lies in them, for a temperature.
    pub zero: f64,
    /// For a density: the area that it is per, in m².
    pub per_area: Option<f64>,
    /// For a rate: the time that it is per, in seconds.
    pub per_time: Option<f64>,
    /// It is per person, per thousand or the like.
    pub is_per_item: bool,
    powers: [i8; 10],
}

impl Unit {
    const ONE: Self =
        Self { factor: 1.0, zero: 0.0, per_area: None, per_time: None, is_per_item: false, powers: [0; 10] };

    /// None if any word of it is unknown.
    pub fn parse(text: &str) -> Option<Self> {
        // Only letter case tells a megagram from a milligram.
        let text = text.replace("Mg", "t ").to_lowercase().replace(['[', ']', '(', ')', '_'], " ");
        let text = PHRASES.iter().fold(text, |text, (phrase, word)| text.replace(phrase, word));
        if let Some(temperature) = Self::temperature(&text) {
            return Some(temperature);
        }
        let marks = [("**", ""), ("^", ""), ("²", "2"), ("³", "3"), ("¹", "1"), ("⁻", "-"), (",", ""), ("°", "deg")];
        let text = marks.iter().fold(text, |text, (mark, plain)| text.replace(mark, plain)).replace('/', " per ");
        let (mut unit, mut sign, mut raised, mut is_understood) = (Self::ONE, 1, 1, false);
        let mut per_number = 1.0;
        let words = text.split_whitespace().flat_map(|word| {
            word.split(move |mark| "*·".contains(mark) || (mark == '.' && word.parse::<f64>().is_err()))
        });
        for word in words.filter(|word| !word.is_empty()) {
            match word {
                "per" => sign = -1,
                "sq" | "square" => raised = 2,
                "cubic" | "cu" => raised = 3,
                _ if IDLE_WORDS.split_whitespace().any(|idle| idle == word.trim_end_matches("-1")) => {}
                _ => {
                    unit.multiply(word, sign * std::mem::replace(&mut raised, 1))?;
                    per_number *= word.parse().ok().filter(|_| sign < 0).unwrap_or(1.0);
                    is_understood = true;
                }
            }
        }
        unit.per_area = unit.per_area.map(|area| area * per_number);
        (is_understood && unit.factor.is_normal()).then_some(unit)
    }

    fn temperature(text: &str) -> Option<Self> {
        let squeezed = text.replace([' ', '°', 'º'], "");
        let name = ["degrees", "degree", "deg"].iter().find_map(|word| squeezed.strip_prefix(word));
        let (factor, zero) = match name.unwrap_or(&squeezed) {
            "c" | "celsius" | "centigrade" => (1.0, 273.15),
            "f" | "fahrenheit" => (5.0 / 9.0, 459.67 * 5.0 / 9.0),
            "k" | "kelvin" => (1.0, 0.0),
            _ => return None,
        };
        let mut unit = Self { factor, zero, ..Self::ONE };
        unit.powers[TEMPERATURE] = 1;
        Some(unit)
    }

    /// By one word, with any power of its own.
    fn multiply(&mut self, word: &str, power: i8) -> Option<()> {
        if let Ok(number) = word.parse::<f64>() {
            self.factor *= number.powi(power.into());
            self.is_per_item |= power < 0 && number >= 100.0;
            return number.is_normal().then_some(());
        }
        let find = |name: &str| NAMES.iter().find(|(names, ..)| names.split_whitespace().any(|own| own == name));
        let stem =
            if find(word).is_some() { word } else { word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-') };
        let own: i8 = if stem == word { 1 } else { word[stem.len()..].parse().ok()? };
        let power = power.checked_mul(own).filter(|power| (-6..=6).contains(power))?;
        let mut add = |base: usize, more: i8| self.powers[base] = self.powers[base].saturating_add(more);
        let watts = [("w", 1.0), ("watt", 1.0), ("watts", 1.0), ("kw", 1e3), ("mw", 1e6f64)];
        if let Some((_, factor)) = watts.iter().find(|(name, _)| *name == stem) {
            self.factor *= factor.powi(power.into());
            add(ENERGY, power);
            add(TIME, -power);
            self.per_time = (power == 1).then_some(1.0);
            return Some(());
        }
        let &(_, factor, base, raised) =
            find(stem).or_else(|| find(stem.strip_suffix('s').filter(|one| one.len() > 1)?))?;
        add(base, raised * power);
        self.factor *= factor.powi(power.into());
        self.is_per_item |= base == ITEMS && power < 0;
        if base == TIME && power == -1 {
            self.per_time = Some(factor);
        }
        if base == LENGTH && raised * power == -2 {
            // "per 100 km2" counts no people.
            (self.per_area, self.is_per_item) = (Some(factor.powi((-power).into())), false);
        }
        Some(())
    }

    /// Whether two spellings are of one unit. Those that are not understood must be the same text.
    pub fn agree(one: &str, other: &str) -> bool {
        match Self::parse(one).zip(Self::parse(other)) {
            Some((one, other)) => one.is_like(&other) && one.equals(&other),
            None => one.trim().eq_ignore_ascii_case(other.trim()),
        }
    }

    /// Whether one converts to the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self.powers == other.powers
    }

    /// For two that are alike. The two feet differ by less than anything is measured to.
    pub fn equals(&self, other: &Self) -> bool {
        (self.factor / other.factor - 1.0).abs() < 1e-5 && self.zero == other.zero
    }

    /// The scale and offset that turn its values into the other's.
    pub fn conversion_to(&self, other: &Self) -> [f64; 2] {
        [self.factor / other.factor, (self.zero - other.zero) / other.factor]
    }

    fn is_only(&self, base: usize, power: i8) -> bool {
        (0..).zip(self.powers).all(|(own, found)| found == if own == base { power } else { 0 })
    }

    pub fn is_length(&self) -> bool {
        self.is_only(LENGTH, 1) && self.per_area.is_none()
    }

    pub fn is_area(&self) -> bool {
        self.is_only(LENGTH, 2)
    }

    pub fn is_time(&self) -> bool {
        self.is_only(TIME, 1)
    }

    pub fn is_angle(&self) -> bool {
        self.is_only(ANGLE, 1)
    }

    pub fn is_temperature(&self) -> bool {
        self.is_only(TEMPERATURE, 1)
    }

    pub fn is_decibels(&self) -> bool {
        self.is_only(DECIBEL, 1)
    }

    pub fn is_number(&self) -> bool {
        self.powers == [0; 10]
    }

    pub fn is_percent(&self) -> bool {
        self.is_number() && self.factor == 0.01
    }

    /// Whether what it measures doubles with the area taken, as people and tonnes a year do.
    pub fn is_extensive(&self) -> bool {
        let mut timeless = *self;
        timeless.powers[TIME] = 0;
        let is_stock =
            [(ITEMS, 1), (MASS, 1), (MONEY, 1), (ENERGY, 1)].iter().any(|(base, one)| timeless.is_only(*base, *one));
        is_stock || self.is_area() || self.is_only(LENGTH, 3)
    }

    /// Whether what it measures is the same for a part as for the whole, as a speed or a concentration is.
    pub fn is_intensive(&self) -> bool {
        let is_speed = self.powers[LENGTH] == 1 && self.powers[TIME] == -1;
        is_speed || self.powers[LENGTH] < 0 || self.powers[TEMPERATURE] != 0 || self.powers[PRESSURE] != 0
    }

    /// A kilogram of water on a square metre is a millimetre deep.
    pub(super) fn as_depth_of_water(mut self) -> Self {
        if self.powers[MASS] == 1 && self.powers[LENGTH] == -2 {
            (self.powers[MASS], self.powers[LENGTH], self.per_area) = (0, 1, None);
            self.factor /= 1e3;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(text: &str) -> Unit {
        Unit::parse(text).unwrap_or_else(|| panic!("{text}"))
    }

    #[test]
    fn spellings_of_one_unit_agree() {
        for spellings in [
            &["m", "Metres", "meter", "m a.s.l.", "meters above sea level"][..],
            &["ft", "US survey foot", "Feet", "Foot_US"],
            &["people/km2", "persons per square kilometer", "inhabitants km-2", "people / km²", "hab/km^2"],
            &["kg m-2 s-1", "kg/m2/s", "kg m**-2 s**-1", "[kg/(m^2 s)]", "kg.m-2.s-1"],
            &["t/ha", "Mg ha-1", "tonnes per hectare", "Mg C/ha"],
            &["degC", "°C", "degrees_Celsius", "[C]", "deg C"],
            &["people", "people per cell", "persons/pixel", "number of people"],
        ] {
            let differing = spellings.iter().find(|other| !Unit::agree(spellings[0], other));
            assert_eq!(differing, None, "beside {}", spellings[0]);
        }
        assert!(!Unit::agree("K", "degC") && !Unit::agree("mg/ha", "Mg/ha") && !Unit::agree("m", "m2"));
    }

    #[test]
    fn a_power_or_a_factor_out_of_range_is_not_understood() {
        for text in ["m-128", "1e300 1e300 m", "1e-300 m per 1e300", &"mg ".repeat(60)] {
            assert_eq!(Unit::parse(text), None, "{text}");
        }
    }

    #[test]
    fn conversions_are_those_of_arithmetic() {
        let convert = |value: f64, from, to| {
            let [scale, offset] = unit(from).conversion_to(&unit(to));
            ((value * scale + offset) * 1e6).round() / 1e6
        };
        assert_eq!(convert(100.0, "ft", "m"), 30.48);
        assert_eq!(convert(212.0, "degF", "degC"), 100.0);
        assert_eq!(convert(0.0, "degC", "K"), 273.15);
        assert_eq!(convert(3.0, "kg/m2", "t/ha"), 30.0);
        assert_eq!(unit("kg m-2 s-1").as_depth_of_water().conversion_to(&unit("mm/day"))[0].round(), 86_400.0);
    }

    #[test]
    fn a_unit_shows_what_it_is_per() {
        assert_eq!([unit("m3/ha").per_area, unit("people").per_area], [Some(1e4), None]);
        assert_eq!(unit("people per 100 km2").per_area, Some(1e8));
        assert!(unit("cases per 100,000").is_per_item && unit("USD/capita").is_per_item);
        assert_eq!(["furlongs", "", "m99", "per 0"].map(Unit::parse), [None; 4]);
    }
}
