//! What a unit and the English words of a name say of a quantity.

use std::f64::consts::{PI, TAU};

use super::{Evidence, Kind, Quantity, Span, Unit};

/// As the last word, since `class_size` is an amount.
const IDENTIFIERS: &str = "id ids fid gid uid objectid geoid code cd fips fipsno statefp countyfp tractce zip zipcode \
                           postcode huc iso key";
const CLASSES: &str = "class classes classification type category cat landuse landcover lulc lc nlcd clc cdl scl qa fmask \
                       geology lithology soilgroup";
const DIRECTIONS: &str = "aspect azimuth bearing heading direction wdir winddir";
const DENSITIES: &str = "density dens popdens popdensity";
const AREAS: &str = "km2 sqkm ha hectare m2 sqm mi2 sqmi acre sq square";
const RATIOS: &str = "rate rates ratio pct perc percent percentage per prevalence incidence proportion prop share fraction \
                      frac percap percapita";
const AVERAGES: &str = "mean avg average median expectancy";
/// Ratios of the ground itself.
const COVERS: &str = "cover canopy impervious imperviousness fcover fvc";
const SCORES: &str = "score suitability rating";
/// Ratios with these words are of people, whether or not those are in the file.
const OF_PEOPLE: &str = "poverty unemployment prevalence incidence mortality literacy vaccination vaccinated capita percap \
                         turnout obesity crime";
const AMOUNTS: &str = "population pop ppp count counts people persons inhabitants residents households dwellings cases \
                       deaths births jobs livestock cattle pupils students employees patients visitors passengers customers \
                       beds accidents crashes crimes incidents admissions";
/// In a raster these may as well be an upslope area or a total over time.
const FIELD_AMOUNTS: &str =
    "area length len perimeter volume acres hectares total sum num gdp units workers votes trips";
/// They make something else of a role's word, as in `rain_days`.
const QUALIFIERS: &str = "gain loss days hours flag mask count band bin group zone station stations";

const ROLES: &[(&str, &str)] = &[
    ("uncertainty", "moe margin stderr stddev stdev rmse uncertainty"),
    ("slope", "slope gradient"),
    ("hillshade", "hillshade shaded"),
    ("curvature", "curvature"),
    ("ruggedness", "tpi roughness ruggedness"),
    ("accumulation", "accumulation flowacc"),
    ("wetness", "twi"),
    ("index", "ndvi ndwi mndwi ndbi ndmi ndsi ndre gndvi nbr dnbr evi evi2 savi msavi"),
    ("backscatter", "backscatter gamma0 sigma0 beta0 sar vv vh hh hv sentinel1"),
    ("reflectance", "reflectance refl landsat landsat7 landsat8 sentinel2"),
    ("temperature", "temperature temp tmin tmax tmean tavg tas tasmin tasmax t2m lst sst tmmx tmmn"),
    ("precipitation", "precipitation precip prcp ppt rain rainfall pr tp"),
    ("evaporation", "evapotranspiration evaporation eto et0 aet pet"),
    ("moisture", "moisture humidity"),
    ("concentration", "concentration pm25 pm10 no2 no3 so2 ozone nitrate salinity ph"),
    ("speed", "speed windspeed velocity"),
    ("elevation", "dem dtm dsm elev elevation height heights altitude srtm topo topography orography bathymetry"),
];

/// Units that end a name, as in `elev_ft`.
const UNIT_WORDS: &str = "m km cm mm ft feet mi miles meters metres m2 km2 ha hectares acres sqkm sqm sqmi sqft kg tonnes db deg \
                          degrees rad radians pct percent degc degf celsius fahrenheit kelvin usd eur inches \
                          cfs cms m3s m3 kmh kph mph lb lbs tons kwh mwh gwh kw mw ppm ppb";

/// Two that end a name are one over the other, as in `yield_t_ha`.
const NUMERATORS: &str = "t kg g mg ug lb lbs bu tonnes tons m3 mm m km kwh w usd eur pop people";
const DENOMINATORS: &str = "ha m2 km2 sqkm ac acre l m3 kg s h day yr";

/// In lower case. They part at marks and capitals, and before digits unless those belong to the word, as in `km2`.
pub fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_small) = (String::new(), false);
    for letter in name.replace("dB", "db").chars() {
        spaced.extend((follows_small && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
        follows_small = letter.is_lowercase();
    }
    let keeps_digits = |word: &str| {
        is_among(word, UNIT_WORDS) || is_among(word, AREAS) || ROLES.iter().any(|(_, words)| is_among(word, words))
    };
    let stem = |word: String| match word.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
        "" => None,
        _ if keeps_digits(&word) => Some(word),
        stem => Some(stem.to_owned()),
    };
    spaced.split_whitespace().map(str::to_lowercase).filter_map(stem).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|own| own == word)
}

struct Words<'a>(&'a [String]);

impl Words<'_> {
    fn find(&self, list: &str) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|word| is_among(word, list))
    }

    /// Also the last two as one, as in `land_use`.
    fn ending(&self, list: &str) -> Option<String> {
        let endings = [1, 2].map(|count| self.0[self.0.len().saturating_sub(count)..].concat());
        endings.into_iter().find(|ending| is_among(ending, list))
    }

    /// With the word that says so.
    fn role(&self) -> Option<(&'static str, &str)> {
        // The North Slope's DEM is no slope.
        let model = self.0.last().filter(|last| is_among(last, "dem dtm dsm")).map(|last| ("elevation", last.as_str()));
        let found = model.or_else(|| ROLES.iter().find_map(|(role, list)| Some((*role, self.find(list)?))));
        found.filter(|_| self.find(QUALIFIERS).is_none())
    }

    fn unit(&self) -> Option<String> {
        let is_temperature = self.role().is_some_and(|(role, _)| role == "temperature");
        let is_unit = |word: &&String| is_among(word, UNIT_WORDS) || is_temperature && is_among(word, "c f k");
        match self.0 {
            [.., per, last] if is_among(last, AREAS) && (per == "per" || self.find(DENSITIES).is_some()) => {
                Unit::parse(last).map(|_| format!("per {last}"))
            }
            [.., over, under]
                if (self.0.len() > 2 || over == "pop")
                    && is_among(over, NUMERATORS)
                    && is_among(under, DENOMINATORS) =>
            {
                Some(format!("{over}/{under}"))
            }
            [_, .., before, _] if before == "per" || before == "to" => None,
            [_, .., last] => Some(last).filter(is_unit).cloned(),
            _ => None,
        }
    }
}

/// None where neither says anything. `span` is that of the values, which must bear a name out.
pub fn read(words: &[String], unit: Option<&str>, is_field: bool, span: Option<Span>) -> Option<Quantity> {
    let (words, declared) = (Words(words), unit.filter(|unit| !unit.trim().is_empty()));
    let unit = declared.map(str::to_owned).or_else(|| words.unit());
    let parsed = unit.as_deref().and_then(Unit::parse);
    let named = by_words(&words, parsed.as_ref(), is_field, span);
    let quantity = match (named, parsed.and_then(|parsed| by_unit(&parsed, unit.as_deref()?, span))) {
        (Some(named), Some(of_unit)) => together(named, of_unit, declared.is_some()),
        (None, Some(of_unit)) if declared.is_none() => Quantity { evidence: Evidence::Guessed, ..of_unit },
        (named, of_unit) => named.or(of_unit)?,
    };
    let is_of_people = words.find(OF_PEOPLE).is_some() || parsed.is_some_and(|unit| unit.is_per_item);
    let base = match quantity.kind {
        Kind::Ratio if is_of_people => Some("population".to_owned()),
        Kind::Ratio if words.find(COVERS).is_some() => Some("area".to_owned()),
        _ => None,
    };
    Some(Quantity { base, ..quantity.in_unit(unit) })
}

/// What a caller's name for some values, such as `tmax` or `pop`, says of them.
pub fn named(name: &str, span: Option<Span>) -> Option<Quantity> {
    read(&words(name), None, false, span).filter(|said| !matches!(said.kind, Kind::Class | Kind::Identifier))
}

/// The unit that a name ends in.
pub fn unit_in(name: &str) -> Option<Unit> {
    let words = words(name);
    Unit::parse(&Words(&words).unit().or_else(|| Words(&words).ending(UNIT_WORDS).filter(|_| words.len() == 1))?)
}

/// Whether a name is of something that is counted at one time, as people are, and not over a period.
pub fn is_stock(name: &str) -> bool {
    Words(&words(name)).find("pop population inhabitants residents households dwellings").is_some()
}

/// A unit knows better than a name, except what it cannot show: "mean age" in years, or "slope" in percent.
fn together(named: Quantity, of_unit: Quantity, is_declared: bool) -> Quantity {
    let kind = match (named.kind, of_unit.kind) {
        (Kind::Measure, Kind::Angle | Kind::Logarithm) => of_unit.kind,
        (Kind::Measure, Kind::Density) if !named.has_role("precipitation") && !named.has_role("evaporation") => {
            Kind::Density
        }
        (Kind::Measure, _) | (Kind::Density | Kind::Ratio, Kind::Amount | Kind::Measure) => named.kind,
        (Kind::Amount, Kind::Measure) if of_unit.role.is_none() && !is_declared => named.kind,
        (_, kind) => kind,
    };
    let role = named.role.clone().or(of_unit.role.clone());
    Quantity { kind, role, ..if is_declared && kind == of_unit.kind { of_unit } else { named } }
}

fn by_unit(unit: &Unit, text: &str, span: Option<Span>) -> Option<Quantity> {
    let said = |kind| Quantity::declared(kind, format!("its unit is {:?}", crate::report::clip(text, 40)));
    Some(match () {
        () if unit.is_decibels() => said(Kind::Logarithm),
        () if unit.is_angle() => {
            let turn = TAU / unit.factor;
            let is_direction = span.is_some_and(|span| span.high - span.low > 0.55 * turn && span.high <= 1.001 * turn);
            if is_direction { said(Kind::Angle).with_role("direction") } else { said(Kind::Angle) }
        }
        () if unit.per_area.is_some() => said(Kind::Density),
        () if unit.is_per_item || unit.is_percent() || is_among(text, "fraction proportion ratio") => said(Kind::Ratio),
        () if unit.is_extensive() => said(Kind::Amount),
        () if unit.is_temperature() => said(Kind::Measure).with_role("temperature"),
        () if unit.is_number() => return None,
        () => said(Kind::Measure),
    })
}

fn by_words(words: &Words, unit: Option<&Unit>, is_field: bool, span: Option<Span>) -> Option<Quantity> {
    let said = |kind, word: &str| Some(Quantity::guessed(kind, format!("its name says {word:?}")));
    let holds = |test: fn(Span) -> bool| span.is_none_or(test);
    let are_codes = unit.is_none_or(Unit::is_number) && holds(|span| span.are_whole && span.high > 1.0);
    for (kind, list) in [(Kind::Identifier, IDENTIFIERS), (Kind::Class, CLASSES)] {
        if let Some(word) = words.ending(list).filter(|_| are_codes) {
            // Classes of a measure, such as of slope, have an order.
            let is_ranked = words.find("slope risk severity hazard suitability age density").is_some();
            return said(kind, &word).map(|class| if is_ranked { class.with_role("rank") } else { class });
        }
    }
    // Flat ground is -1 in many aspect grids. A sine or cosine of the aspect, such as northness, stays within 1.
    let spans_a_turn = |Span { low, high, .. }| {
        low >= -180.0 && high <= 360.0 && (high > 180.0 || high - low > 180.0 || (PI..=TAU + 1e-6).contains(&high))
    };
    if let Some(word) = words.find(DIRECTIONS).or(words.find("dir")).filter(|_| holds(spans_a_turn)) {
        return said(Kind::Angle, word).map(|angle| angle.with_role("direction"));
    }
    let amount = words.find(AMOUNTS).or_else(|| words.find(FIELD_AMOUNTS).filter(|_| is_field));
    let is_total = amount.is_some_and(|word| !is_among(word, "total sum area"));
    // In a table, `hh` is a household.
    let holds_role = |(role, word): &(&str, &str)| *role == "uncertainty" || !(is_total || is_field && *word == "hh");
    if let Some((role, word)) = words.role().filter(holds_role) {
        let is_in_decibels = role == "backscatter" && span.is_some_and(|span| span.low < -5.0 && span.high < 40.0);
        return said(if is_in_decibels { Kind::Logarithm } else { Kind::Measure }, word).map(|own| own.with_role(role));
    }
    let is_per_area = words.find("per").is_some() && words.find(AREAS).is_some();
    // What is per cell, day or year is an amount still.
    let is_per_other =
        words.0.array_windows().all(|[per, what]| per != "per" || !is_among(what, "cell pixel grid day year"));
    let ratio = words.find(RATIOS).filter(|_| is_per_other).or(words.find(AVERAGES));
    match (words.find(DENSITIES).or(is_per_area.then_some("per")), ratio) {
        (Some(word), _) => said(Kind::Density, word),
        (_, Some(word)) if is_field || is_among(word, RATIOS) => said(Kind::Ratio, word),
        (_, Some(_)) => None,
        _ if let Some(word) = words.find(SCORES).or(words.ending("index").as_deref()) => said(Kind::Score, word),
        _ if is_field && let Some(word) = words.ending("year age lat latitude lon longitude") => amount
            .map_or(said(Kind::Measure, &word).map(|own| own.with_role(&word)), |word| said(Kind::Amount, word))
            .filter(|own| own.kind == Kind::Amount || holds(|span| span.high < 2200.0) && words.0.len() == 1),
        _ if !is_field && words.find("age day days").is_some() && words.find("population people").is_none() => None,
        _ => said(Kind::Amount, amount.filter(|_| is_field || holds(|span| span.low >= 0.0))?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_field(name: &str) -> Option<(Kind, Option<String>)> {
        read(&words(name), None, true, None).map(|found| (found.kind, found.unit))
    }

    #[test]
    fn a_name_gives_a_kind_and_perhaps_a_unit() {
        for (name, kind, unit) in [
            ("POP2020", Kind::Amount, None),
            ("pop_per_km2", Kind::Density, Some("per km2")),
            ("popDensity", Kind::Density, None),
            ("cases_per_100k", Kind::Ratio, None),
            ("median_income", Kind::Ratio, None),
            ("land_use", Kind::Class, None),
            ("elev_ft", Kind::Measure, Some("ft")),
            ("length_km", Kind::Amount, Some("km")),
            ("yield_t_ha", Kind::Density, Some("t/ha")),
            ("noise_dB", Kind::Logarithm, Some("db")),
        ] {
            assert_eq!(read_field(name), Some((kind, unit.map(str::to_owned))), "{name}");
        }
        assert_eq!(["county", "class_size", "rain_days", "V014"].map(read_field), [None, None, None, None]);
    }

    #[test]
    fn a_unit_knows_better_than_a_name() {
        let kind = |name, unit| read(&words(name), Some(unit), false, None).unwrap().kind;
        assert_eq!(kind("population", "people/km2"), Kind::Density);
        assert_eq!(kind("slope", "percent"), Kind::Measure);
        assert_eq!(kind("rainfall", "kg m-2"), Kind::Measure);
    }

    #[test]
    fn northness_is_not_an_angle() {
        let up_to = |high| read(&words("aspect"), None, false, Some(Span { low: 0.0, high, are_whole: false }));
        assert_eq!([1.0, TAU, 359.0].map(|high| up_to(high).is_some()), [false, true, true]);
    }
}
