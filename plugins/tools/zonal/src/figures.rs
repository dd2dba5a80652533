//! The statistics that a call asks for, and what they come to for one zone.

use geowarrant_kit::prelude::*;
use geowarrant_kit::ranks::{Bins, Quantiles};

use crate::Rule;
use crate::totals::Totals;
use crate::zone::Zone;

const MAX_STATISTICS: usize = 40;
/// The most distinct values in one zone that fractions are given for.
const MAX_CLASSES: usize = 256;

const BY_CLASS: [Statistic; 2] = [Statistic::Fractions, Statistic::ClassAreas];

/// Each under the name that it was asked for by.
#[derive(Default)]
pub struct Wanted(pub Vec<(String, Statistic)>);

impl Wanted {
    /// Without either list, those that suit the data.
    pub fn new(names: Option<&[String]>, percentiles: Option<&[f64]>, channel: &Channel) -> Result<Self> {
        let usual: &[&str] = match names.map_or_else(|| channel.kind().map(Some), |_| Ok(None))? {
            None => &[],
            Some(DataKind::Continuous) => &["count", "mean", "min", "max"],
            Some(DataKind::Count) => &["count", "sum"],
            Some(DataKind::Categorical) => &["count", "majority", "fractions"],
            Some(DataKind::Circular) => &["count", "circular_mean"],
            Some(_) => &["count"],
        };
        let listed = names.into_iter().flatten().flat_map(|list| list.split(','));
        let mut names: Vec<String> = listed.chain(usual.iter().copied()).map(Statistic::spelling).collect();
        let is_unnumbered = |name: &String| Statistic::Percentile(0.0).names().contains(&name.as_str());
        let percentiles = percentiles.unwrap_or(if names.iter().any(is_unnumbered) { &[25.0, 75.0] } else { &[] });
        names.retain(|name| !is_unnumbered(name));
        names.extend(percentiles.iter().map(|rank| format!("percentile_{rank}")));
        if !(1..=MAX_STATISTICS).contains(&names.len()) {
            bail_argument!("Ask for 1 to {MAX_STATISTICS} statistics.");
        }
        let mut wanted = Self::default();
        for name in names {
            match Statistic::named(&name)? {
                Statistic::First
                | Statistic::Last
                | Statistic::Trend
                | Statistic::Medoid
                | Statistic::DateOfMin
                | Statistic::DateOfMax => {
                    bail_argument!("{name} is taken over time, not over a zone. Use raster_composite.");
                }
                _ if wanted.0.iter().any(|(earlier, _)| *earlier == name) => {}
                statistic => wanted.0.push((name, statistic)),
            }
        }
        Ok(wanted)
    }

    pub fn has(&self, statistic: Statistic) -> bool {
        self.0.iter().any(|(_, other)| *other == statistic)
    }

    pub fn counts_classes(&self) -> bool {
        self.has(Statistic::Majority) || self.by_class().next().is_some()
    }

    pub fn needs_areas(&self) -> bool {
        self.has(Statistic::Area) || self.has(Statistic::ClassAreas)
    }

    /// Those that have a figure for each class.
    fn by_class(&self) -> impl Iterator<Item = Statistic> {
        BY_CLASS.into_iter().filter(|statistic| self.has(*statistic))
    }

    /// Whether any of them depends on how cells are weighed against each other.
    pub fn averages(&self) -> bool {
        self.0.iter().any(|(_, statistic)| {
            !matches!(statistic, Statistic::Count | Statistic::Sum | Statistic::Min | Statistic::Max | Statistic::Area)
        })
    }

    pub fn fractions(&self) -> Vec<f64> {
        self.0.iter().filter_map(|(_, statistic)| statistic.fraction()).collect()
    }

    /// For a table, in which fractions take a column for each class.
    pub fn columns(&self, classes: &[f64]) -> Vec<String> {
        let plain = self.0.iter().filter(|(_, statistic)| !BY_CLASS.contains(statistic)).map(|(name, _)| name.clone());
        plain
            .chain(self.by_class().flat_map(|statistic| {
                let start = if statistic == Statistic::Fractions { "frac" } else { "area" };
                classes.iter().map(move |class| format!("{start}_{}", class_key(*class)))
            }))
            .chain(["data_fraction".to_owned()])
            .collect()
    }

    /// Gives the last columns of a table, which are [`Self::columns`], their quantities.
    pub fn describe(&self, layer: &Layer, classes: &[f64], of: &Quantity, are_totals_shared: bool) {
        let plain = self.0.iter().map(|(_, statistic)| *statistic).filter(|statistic| !BY_CLASS.contains(statistic));
        let figure = |statistic: Statistic| match statistic.quantity_of(of, false) {
            total if total.kind == Kind::Amount && are_totals_shared => total.copied(Copied::Totals, &layer.name()),
            other => other,
        };
        let share = Quantity::derived(Kind::Ratio, "it is a share of a zone").in_unit(Some("1")).with_base("area");
        let of_class = |statistic| {
            std::iter::repeat_n(
                if statistic == Statistic::Fractions { share.clone() } else { figure(statistic) },
                classes.len(),
            )
        };
        let quantities =
            Vec::from_iter(plain.map(figure).chain(self.by_class().flat_map(of_class)).chain([share.clone()]));
        for (field, quantity) in layer.fields().iter().rev().zip(quantities.iter().rev()) {
            layer.set_quantity(&field.name, quantity);
        }
    }

    /// Adds the `aggregation` decision. `zones` are some of those to come.
    pub fn decide(
        &self,
        plan: Plan,
        rule: Rule,
        channels: &[&Channel],
        zones: &[Zone],
        facts: facts::Aggregation,
    ) -> Plan {
        let names: Vec<&str> = self.0.iter().map(|(name, _)| name.as_str()).collect();
        let mut cells: Vec<f64> =
            zones.iter().filter(|zone| zone.area > 0.0 && zone.inside > 0.0).map(|zone| zone.area).collect();
        let small = cells.iter().filter(|area| **area < 1.0 - 1e-6).count() as f64 / cells.len().max(1) as f64;
        let context = facts::Aggregation {
            bands: facts.bands.or(Some(vec![channels[0].index])),
            small_zone_share: Some(small),
            median_zone_cells: median(&mut cells),
            ..facts
        };
        let others = channels[1..].iter().map(|channel| channel.dataset.clone());
        plan.decide("aggregation", json!({"statistic": names.join(", "), "rule": rule}), &channels[0].dataset)
            .and_of(others)
            .with_all(context)
    }
}

/// How many times as large as a zone's smallest cell its largest is, at most, by its ends and its middle.
pub fn area_ratio(channel: &Channel, zones: &[Zone]) -> Option<f64> {
    let (footprints, size) = (channel.footprints().ok()?, channel.grid.size);
    let ratio = |[[west, north], [east, south]]: [[u32; 2]; 2]| {
        let (column, south) = (west.midpoint(east).min(size.width - 1), south.min(size.height - 1));
        let rows = [north.min(south), north.midpoint(south), south];
        Span::of(rows.into_iter().map(|row| footprints.area_at(column, row))).map(|areas| areas.high / areas.low)
    };
    zones.iter().filter_map(|zone| ratio(zone.outline.span()?)).reduce(f64::max).map(|ratio| ratio.min(1e6))
}

/// Of one zone in one band.
#[derive(Default)]
pub struct Figures {
    pub totals: Totals,
    pub quantiles: Option<Quantiles>,
    majority: Option<f64>,
    /// Each value with its share.
    classes: Vec<(f64, f64)>,
}

impl Figures {
    /// Once the first pass has seen all of the zone. `bins` are exact, or empty.
    pub fn conclude(&mut self, bins: &Bins, wanted: &Wanted) -> Result<()> {
        let (totals, fractions) = (&self.totals, wanted.fractions());
        self.quantiles = totals
            .range
            .filter(|_| !fractions.is_empty())
            .map(|range| Quantiles::new(&fractions, totals.moments.weight, totals.equal_weight(), range));
        self.quantiles.iter_mut().filter(|_| !bins.0.is_empty()).for_each(|quantiles| quantiles.narrow(bins));
        // Of classes that tie, the lowest.
        self.majority = bins
            .0
            .iter()
            .reduce(|most, bin| if bin.weight > most.weight * (1.0 + 1e-12) { bin } else { most })
            .map(|bin| bin.low)
            .filter(|_| wanted.has(Statistic::Majority));
        if wanted.by_class().next().is_some() {
            if bins.0.len() > MAX_CLASSES {
                return Err(too_many_values("fractions", MAX_CLASSES));
            }
            let total: f64 = bins.0.iter().map(|bin| bin.weight).sum();
            self.classes = bins.0.iter().map(|bin| (bin.low, bin.weight / total)).collect();
        }
        Ok(())
    }

    pub fn has_class(&self, code: f64) -> bool {
        self.majority == Some(code) || self.classes.iter().any(|(class, _)| *class == code)
    }

    /// How much of the zone has data, from 0 to 1.
    pub fn data_fraction(&self, inside: f64) -> f64 {
        let Totals { selected, count, area, area_without_data, .. } = self.totals;
        let (part, whole) = if area_without_data > 0.0 { (area, area + area_without_data) } else { (count, selected) };
        let fraction = if whole > 0.0 { inside * part / whole } else { 0.0 };
        if fraction > 1.0 - 1e-9 { 1.0 } else { fraction }
    }

    /// One for each statistic; none for fractions, and where there is nothing to take it from.
    fn values(&self, wanted: &Wanted) -> Vec<Option<f64>> {
        let Totals { count, area, sum, moments, range, heading, .. } = self.totals;
        let mut quantiles = self.quantiles.iter().flat_map(Quantiles::values);
        let value = |(_, statistic): &(String, Statistic)| match statistic {
            Statistic::Count => Some(count),
            Statistic::Area => Some(area),
            Statistic::Sum => (count > 0.0).then_some(sum),
            Statistic::Mean => range.map(|_| moments.mean),
            Statistic::Min => range.map(|range| range.0),
            Statistic::Max => range.map(|range| range.1),
            Statistic::Std => range.map(|_| moments.std()),
            Statistic::Median | Statistic::Percentile(_) => quantiles.next(),
            Statistic::Majority => self.majority,
            Statistic::CircularMean => Statistic::bearing(heading[0], heading[1], moments.weight),
            _ => None,
        };
        wanted.0.iter().map(value).collect()
    }

    /// What the classes add up to.
    fn whole(&self, statistic: Statistic) -> f64 {
        if statistic == Statistic::ClassAreas { self.totals.area } else { 1.0 }
    }

    /// In order.
    pub fn classes_among<'a>(all: impl Iterator<Item = &'a Self>) -> Vec<f64> {
        let mut classes: Vec<f64> = all.flat_map(|figures| &figures.classes).map(|(class, _)| *class).collect();
        classes.sort_by(f64::total_cmp);
        classes.dedup();
        classes
    }

    /// The values under [`Wanted::columns`].
    pub fn cells(&self, wanted: &Wanted, classes: &[f64], inside: f64) -> Vec<Value> {
        let plain = wanted
            .0
            .iter()
            .zip(self.values(wanted))
            .filter(|((_, statistic), _)| !BY_CLASS.contains(statistic))
            .map(|(_, value)| value);
        let share = |class: &f64| self.classes.iter().find(|(own, _)| own == class).map_or(0.0, |(_, share)| *share);
        let of_classes = |statistic| {
            classes.iter().map(move |class| self.totals.range.map(|_| share(class) * self.whole(statistic)))
        };
        plain
            .chain(wanted.by_class().flat_map(of_classes))
            .chain([Some(self.data_fraction(inside))])
            .map(Value::from)
            .collect()
    }

    /// Adds the statistics by name, and `data_fraction`.
    pub fn fill(&self, row: &mut Value, wanted: &Wanted, inside: f64) {
        for ((name, statistic), value) in wanted.0.iter().zip(self.values(wanted)) {
            row[name] = match (statistic, value) {
                (Statistic::Fractions | Statistic::ClassAreas, _) => self
                    .classes
                    .iter()
                    .map(|(class, share)| (class_key(*class), share * self.whole(*statistic)))
                    .collect(),
                (Statistic::Count | Statistic::Majority, Some(whole)) if whole.fract() == 0.0 && whole.abs() < 9e15 => {
                    json!(whole as i64)
                }
                _ => json!(value),
            };
        }
        row["data_fraction"] = json!(self.data_fraction(inside));
    }
}

/// With the shortest digits that a float32 needs, if it is one.
pub fn class_key(class: f64) -> String {
    if class.fract() != 0.0 && f64::from(class as f32) == class {
        (class as f32).to_string()
    } else {
        class.to_string()
    }
}

pub fn too_many_values(statistic: &str, limit: usize) -> Error {
    err!(
        "limit_exceeded",
        "A zone holds more than {limit} different values, too many for {statistic}. Sort them into classes with raster_classify first."
    )
}
