//! `raster_classify`.

mod breaks;
mod census;
mod legend;
mod rule;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use geowarrant_kit::quantity::are_ranks;
use legend::Class;
use rule::Rule;

plugin! { name: "classify", tools: [RasterClassify] }

/// Sort a raster's values into classes, with names, colours and the ground area of each. Classes count from 1, and a value on a break goes to the upper one.
#[input]
struct RasterClassify {
    #[arg(flatten)]
    source: RasterSource,
    /// The band to read. Default 1.
    band: Option<u32>,
    #[arg(flatten)]
    target: RasterTarget,
    /// How classes are made. The last four find their breaks in the data.
    method: Method,
    /// For breaks: n rising values make n + 1 classes.
    #[arg(length = 1..=253)]
    breaks: Option<Vec<f64>>,
    /// For remap: new codes by old value, as {"11": 1, "21..24": 2, "*": 0}. Other values become nodata.
    remap: Option<BTreeMap<String, u16>>,
    /// How many classes to find in the data. Default 5, or 2 for otsu.
    #[arg(range = 2..=254)]
    classes: Option<u32>,
    /// A name for each class, in order.
    names: Option<Vec<String>>,
    /// A colour for each class, as red or #cc3311.
    colors: Option<Vec<String>>,
    /// Merge patches of fewer cells than this into their largest neighbour.
    sieve: Option<u32>,
    /// false reads stored values, without scale and offset.
    scaled: Option<bool>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Breaks,
    Remap,
    EqualInterval,
    Quantile,
    Jenks,
    Otsu,
}

impl Method {
    /// The publication that defines it.
    fn reference(self) -> Option<&'static str> {
        Some(match self {
            Self::Jenks => {
                "Jenks, G. F. (1967). The data model concept in statistical mapping. International Yearbook of \
                 Cartography 7."
            }
            Self::Otsu => {
                "Otsu, N. (1979). A threshold selection method from gray-level histograms. IEEE Transactions on \
                 Systems, Man, and Cybernetics 9."
            }
            _ => return None,
        })
    }
}

#[output]
struct Classified {
    #[field(flatten)]
    produced: Produced,
    /// The method used.
    method: Method,
    /// The lowest value of each class but the first; null for remap.
    breaks: Option<Vec<f64>>,
    /// Each with its cells and its ground area, after any sieve.
    classes: Vec<Class>,
}

impl Tool for RasterClassify {
    const INDEX_LINE: Option<&str> =
        Some("(uri, method: breaks|remap|quantile|jenks…, breaks or remap): classes and their areas");
    const DOMAINS: &[&str] = &["threshold", "quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Classified;

    fn plan(&self) -> Result<Plan> {
        let (channel, given) = (self.channel()?, self.given_rule()?);
        let codes = given.as_ref().map_or_else(|| (1..=self.class_count() as u16).collect(), Rule::codes);
        legend::check(codes.len(), self.names.as_deref(), self.colors.as_deref())?;
        self.canvas(&channel, &codes)?;
        let plan = Plan::new().unless("naming classes", self.misnaming(&channel)?, [channel.dataset.clone()]).decide(
            "threshold",
            json!({"method": self.method}),
            &channel,
        );
        let plan = plan.with_all(facts::Threshold {
            band: Some(channel.index),
            scaled: self.scaled,
            values: self.breaks.clone(),
            ranges: given.as_ref().and_then(Rule::ranges),
            remap: self.remap.clone(),
            classes: Some(codes.len()),
            interpolates: given.is_none(),
            ..Default::default()
        });
        // Keeping codes as they are is no choice of where to cut.
        let keeps_codes = |remap: &BTreeMap<String, u16>| remap.iter().all(|(old, new)| old.trim().parse() == Ok(*new));
        Ok(if self.remap.as_ref().is_some_and(keeps_codes) { plan.defaulted() } else { plan })
    }

    fn run(&self) -> Result<Classified> {
        let channel = self.channel()?;
        // A remap gives each value its own fate.
        channel.require_no_fill(|_| self.remap.is_some())?;
        self.method.reference().into_iter().for_each(call::cite);
        let rule = match self.given_rule()? {
            Some(rule) => rule,
            None => {
                channel
                    .require_surface("not_a_surface", "breaks found in its values mean nothing. Use remap or breaks")?;
                Rule::Breaks(breaks::find(&channel, self.method, self.class_count())?)
            }
        };
        let (codes, is_cut_short) = (
            rule.codes(),
            self.method != Method::Remap && self.breaks.is_none() && rule.codes().len() < self.class_count(),
        );
        if is_cut_short {
            let ignored =
                if self.names.is_some() || self.colors.is_some() { " names and colors were not used." } else { "" };
            warning!(
                "fewer_classes",
                "So many values are equal that they make only {} class(es).{ignored}",
                codes.len()
            );
        }
        let [names, colors] = [&self.names, &self.colors].map(|given| given.as_deref().filter(|_| !is_cut_short));
        let (mut classes, canvas) = (legend::classes(&rule, &channel, names, colors)?, self.canvas(&channel, &codes)?);
        let canvas = match &rule {
            Rule::Breaks(breaks) => {
                let mut ranks = self.quantity(&codes);
                // Only the ranks of one thing compare by their breaks.
                ranks.base = Some(clip(&channel.quantity()?.describe(), 80));
                ranks.breaks = Some(breaks.iter().copied().take(16).collect());
                canvas.holding([ranks])
            }
            Rule::Remap(..) => canvas,
        };
        legend::lay_out(&classes, &canvas.layout, dtype_for(&codes))?;
        canvas.layout.set_sieve(self.sieve.unwrap_or(0));

        call::begin_step("Classifying", 0.85);
        let (as_stored, mut unmatched) = (rule.as_stored(channel.is_single()?), 0);
        let mut produced = channel.blocks().paint(&as_stored, &canvas, |count| unmatched += count)?;
        if unmatched > 0 {
            warning!(
                "values_unmapped",
                "{unmatched} cell(s) match nothing in remap, and are nodata. Give them a code with \"*\"."
            );
        }
        call::begin_step("Measuring the classes", 0.98);
        census::count(&self.target.output, &channel, &mut classes)?;
        let empty: Vec<_> =
            classes.iter().filter(|class| class.count == 0).take(20).map(|class| class.value.to_string()).collect();
        if self.method == Method::Remap && !empty.is_empty() {
            warning!(
                "empty_classes",
                "No cell came to class {}. Check its keys against the codes that raster_stats lists.",
                empty.join(", ")
            );
        }
        let mut present = classes.iter().filter(|class| class.count > 0).map(|class| f64::from(class.value));
        (produced.min, produced.max) = (present.clone().next(), present.next_back());
        if report::fit(&mut classes, &mut (report::RESULT_BYTES * 2 / 3)) > 0 {
            warning!(
                "truncated",
                "classes lists the first {} of {}. Use raster_stats on the output for the rest.",
                classes.len(),
                codes.len()
            );
        }
        let breaks = if let Rule::Breaks(breaks) = rule { Some(breaks) } else { None };
        Ok(Classified { produced, method: self.method, breaks, classes })
    }
}

impl RasterClassify {
    fn channel(&self) -> Result<Channel> {
        Ok(self.source.channel(self.band)?.scaled_if(self.scaled))
    }

    /// Names such as "2 to 6 %" that give the breaks in another unit than the data's.
    fn misnaming(&self, channel: &Channel) -> Result<Option<Fault>> {
        let (Some(names), Some(breaks)) = (&self.names, &self.breaks) else { return Ok(None) };
        let quantity = channel.quantity()?;
        let unit_after = |name: &String| {
            let (_, rest) = breaks.iter().find_map(|at| name.split_once(&at.to_string()))?;
            let rest = rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || "-–. ".contains(letter));
            Unit::parse(rest.trim_end_matches(')')).zip(Some(name.clone()))
        };
        let differs = |(named, _): &(Unit, String)| {
            quantity.parsed_unit().is_some_and(|own| {
                if own.is_like(named) {
                    !own.equals(named)
                } else {
                    quantity.has_role("slope") && (named.is_angle() || named.is_percent())
                }
            })
        };
        Ok(names.iter().filter_map(unit_after).find(differs).map(|(_, name)| {
            let fault = quantity.fault(
                "threshold_scale",
                &format!("But the class {:?} takes its break to be in another unit.", clip(&name, 60)),
            );
            fault.better("convert the breaks to the data's unit", "cuts where the names say")
        }))
    }

    fn class_count(&self) -> usize {
        let by_default = if self.method == Method::Otsu { 2 } else { 5 };
        self.classes
            .map(|count| count as usize)
            .or(self.names.as_ref().map(|names| names.len().clamp(2, 254)))
            .unwrap_or(by_default)
    }

    /// None where the data decides.
    fn given_rule(&self) -> Result<Option<Rule>> {
        match (self.method, &self.breaks, &self.remap, self.classes) {
            (Method::Breaks, Some(breaks), None, None) if breaks.is_sorted_by(|a, b| a < b) => {
                Ok(Some(Rule::Breaks(breaks.clone())))
            }
            (Method::Remap, None, Some(remap), None) => Rule::remap(remap).map(Some),
            (Method::Breaks, ..) => Err(Error::invalid_argument(
                "The method breaks takes breaks, each above the one before, and neither remap nor classes.",
            )),
            (Method::Remap, ..) => {
                Err(Error::invalid_argument("The method remap takes remap, and neither breaks nor classes."))
            }
            (_, None, None, _) => Ok(None),
            _ => Err(Error::invalid_argument(
                "This method finds its own breaks. Leave out breaks and remap, or name one of them as method.",
            )),
        }
    }

    fn canvas(&self, channel: &Channel, codes: &[u16]) -> Result<Canvas> {
        Ok(self.target.canvas(channel, dtype_for(codes))?.holding([self.quantity(codes)]))
    }

    fn quantity(&self, codes: &[u16]) -> Quantity {
        let class = Quantity::derived(Kind::Class, "its values were sorted into classes");
        let keeps_a_code = self.remap.iter().flatten().any(|(old, new)| *new > 10 && old.trim().parse() == Ok(*new));
        let are_evenly_spaced = codes.array_windows().all(|[a, b, c]| b - a == c - b);
        match &self.names {
            _ if self.method != Method::Remap => class.with_role("rank"),
            _ if codes.iter().all(|code| *code <= 1) => {
                Quantity::derived(Kind::Mask, "its values were recoded as 0 and 1")
            }
            Some(names) if are_ranks(names) => class.with_role("rank"),
            Some(_) => class,
            None if codes.iter().all(|code| *code <= 10) => class.with_role("rank"),
            None if keeps_a_code || are_evenly_spaced => class,
            // A table of values by class, such as curve numbers, looks the same.
            None => {
                let mut values = class;
                values.is_tentative = true;
                values
            }
        }
    }
}

fn dtype_for(codes: &[u16]) -> &'static str {
    if codes.iter().all(|code| *code < 255) { "uint8" } else { "uint16" }
}
