//! `raster_accuracy`.

mod census;
mod estimates;
mod reference;
mod tables;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;
use geowarrant_kit::sensors::Source;

use crate::labelled::{self, Features, Origin};
use reference::Reference;
use tables::Judged;

/// Judge a map of classes. With reference: a confusion matrix, accuracies, and each class's true area with its 95% interval.
/// With sample: draws the random points that this needs. With after: a table of transitions between two dates.
#[input]
pub struct RasterAccuracy {
    #[arg(flatten)]
    source: RasterSource,
    /// The band of classes. Default 1.
    band: Option<u32>,
    /// Points with their true class, drawn at random overall or within each mapped class. A polygon counts as one.
    reference: Option<InputVector>,
    /// The layer of reference.
    reference_layer: Option<String>,
    /// The true CRS of reference, if missing or wrong.
    reference_crs: Option<String>,
    /// The field that holds the true class, by name or code.
    field: Option<String>,
    /// What the map learnt from, which reference must not overlap. Default: what raster_learn recorded.
    training: Option<InputVector>,
    /// Draws this many random points in each class, into output, with an empty field named reference.
    #[arg(range = 2..=5000)]
    sample: Option<usize>,
    /// The same seed draws the same sample. Default 0.
    seed: Option<u64>,
    /// A later map on the same grid.
    after: Option<InputRaster>,
    /// The file for the sample, the classes or the transitions.
    output: Option<OutputVector>,
}

/// The names of a map's codes.
struct Legend(BTreeMap<i32, String>);

impl Legend {
    fn of(map: &Channel) -> Result<Self> {
        Ok(Self(map.band()?.class_names().into_iter().map(|class| (class.value as i32, class.name)).collect()))
    }

    fn name(&self, code: i32) -> String {
        self.0.get(&code).map_or_else(|| code.to_string(), |name| clip(name, 60))
    }

    fn code_of(&self, label: &Value, field: &str) -> Result<i32> {
        let text = plain(label);
        let named =
            self.0.iter().find(|(_, name)| name.trim().to_lowercase() == text.to_lowercase()).map(|(code, _)| *code);
        named.or_else(|| labelled::code_of(label)).ok_or_else(|| {
            let known = match self.0.is_empty() {
                true => "The map's classes have no names, so give their codes".to_owned(),
                false => format!(
                    "Use one of {}, or for a class that the map lacks an unused code",
                    clip(&Vec::from_iter(self.0.values().map(String::as_str)).join(", "), 400)
                ),
            };
            err!("classes_differ", "{field} has {:?}, which is no class of the map. {known}.", clip(&text, 60))
        })
    }
}

enum Task {
    Assess(Box<Reference>),
    Draw(usize),
    Compare(Channel),
}

impl Tool for RasterAccuracy {
    const INDEX_LINE: Option<&str> = Some("(uri, reference, field): accuracy, areas");
    const DOMAINS: &[&str] = &["change", "crs_datum", "validation"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Judged;

    fn plan(&self) -> Result<Plan> {
        match self.prepare()? {
            (map, Task::Assess(reference)) => {
                let facts = self.validation(&map, &reference)?;
                let plan = reference.features.reconciler.plan(Plan::new()).decide(
                    "validation",
                    json!({"method": "accuracy assessment"}),
                    &map,
                );
                Ok(plan.and_of(self.origin().map(|origin| origin.dataset())).with_all(facts))
            }
            (map, Task::Compare(after)) => {
                let dates = [date_of(&map)?, date_of(&after)?];
                let facts = facts::Change {
                    dates: dates
                        .into_iter()
                        .flatten()
                        .map(|date| date.month_number() as f64 / 12.0 + date.day() as f64 / 365.25)
                        .collect(),
                    is_seasonal: true,
                    sources: Source::of([&map, &after].into_iter().zip(dates))
                        .into_iter()
                        .map(|own| Source { has_offset: None, ..own })
                        .collect(),
                    faults: Vec::from_iter(unlike_legends([&map, &after])?),
                    ..Default::default()
                };
                if let [Some(first), Some(second)] = dates
                    && first > second
                {
                    bail_argument!(
                        "{} is of {first}, and {} of {second}. Give the earlier as uri.",
                        map.name(),
                        after.name()
                    );
                }
                Ok(Plan::new()
                    .decide("change", json!({"method": "transitions"}), &map)
                    .and_of([after.dataset])
                    .with_all(facts))
            }
            (_, Task::Draw(_)) => Ok(Plan::new()),
        }
    }

    fn run(&self) -> Result<Judged> {
        let (map, task) = self.prepare()?;
        map.require_no_fill(|fill| fill >= 0.0)?;
        if !matches!(task, Task::Compare(_)) {
            call::cite(
                "Olofsson, P. et al. (2014). Good practices for estimating area and assessing accuracy of land change. Remote Sensing of Environment 148.",
            );
        }
        let (legend, output, seed) = (Legend::of(&map)?, self.output.as_ref(), self.seed.unwrap_or(0));
        match task {
            Task::Assess(reference) => tables::assessment(&census::take(&[&map], 0, 0)?, &reference, &legend, output),
            Task::Draw(count) => tables::sample(&map, &census::take(&[&map], count, seed)?, &legend, output, seed),
            Task::Compare(after) => {
                tables::transitions(&census::take(&[&map, &after], 0, 0)?, &[legend, Legend::of(&after)?], output)
            }
        }
    }
}

/// Where nothing says that a code means the same in both.
fn unlike_legends(maps: [&Channel; 2]) -> Result<Option<Fault>> {
    let clusters =
        maps.map(|map| map.raster.tags().into_iter().find(|tag| tag.name == crate::CLUSTERS_TAG).map(|tag| tag.value));
    if clusters[0] != clusters[1] {
        let message = "The maps do not have the same clusters, and a cluster's number means nothing in another run.";
        return Ok(Some(
            Fault::new("classes_differ", message).better("one model for both dates", "gives both the same clusters"),
        ));
    }
    let is_named = |map| Legend::of(map).map(|legend| legend.0.iter().any(|(code, name)| *name != code.to_string()));
    let (named, unnamed) = match [is_named(maps[0])?, is_named(maps[1])?] {
        [true, false] => (maps[0].name(), maps[1].name()),
        [false, true] => (maps[1].name(), maps[0].name()),
        _ => return Ok(None),
    };
    let message =
        format!("{named} names its classes and {unnamed} does not, so nothing shows that their codes mean the same.");
    Ok(Some(
        Fault::new("classes_differ", message).better("raster_classify with names", "lets classes be compared by name"),
    ))
}

/// Only what a tag says. A year in a map's name tells no season.
fn date_of(map: &Channel) -> Result<Option<Date>> {
    let stack = from_json::<Stack>(&json!({"uri": map.name(), "band": map.index}).to_string())?;
    Ok(stack.scenes_as_given().ok().and_then(|scenes| scenes[0].date.filter(|_| !scenes[0].is_guessed)))
}

impl RasterAccuracy {
    fn origin(&self) -> Option<Origin> {
        Some(Origin {
            uri: self.reference.as_ref()?.name().to_owned(),
            layer: self.reference_layer.clone(),
            crs: self.reference_crs.clone(),
        })
    }

    fn prepare(&self) -> Result<(Channel, Task)> {
        let map = self.source.channel(self.band.or(Some(1)))?.scaled_if(Some(false));
        let task = match (self.origin(), &self.field, self.sample, &self.after) {
            (Some(origin), Some(field), None, None) => {
                Task::Assess(Box::new(Reference::read(&origin, field, &map, &Legend::of(&map)?)?))
            }
            (None, None, Some(count), None) if self.output.is_some() && self.training.is_none() => Task::Draw(count),
            (None, None, None, Some(after)) if self.training.is_none() => {
                let after = after.dataset().channel(self.band.or(Some(1)))?.scaled_if(Some(false));
                after.require_grid_of(&map).map(|()| Task::Compare(after))?
            }
            _ => bail_argument!(
                "Pass reference and field to assess the map, or sample and output to draw points, or after for transitions."
            ),
        };
        Ok((map, task))
    }

    fn validation(&self, map: &Channel, reference: &Reference) -> Result<facts::Validation> {
        let (legend, mut facts) =
            (Legend::of(map)?, facts::Validation { are_areas: reference.are_areas, ..Default::default() });
        let mapped = Vec::from_iter(census::take(&[map], 0, 0)?.into_keys().filter_map(|[code, _]| code));
        facts.faults.extend(reference.strange_codes(&mapped, &legend));
        for code in mapped {
            let count: f64 = reference.pairs.range([code, i32::MIN]..=[code, i32::MAX]).map(|(_, own)| own.1).sum();
            facts.classes.push(facts::ClassSample {
                name: legend.name(code),
                count: count + 1e-9,
                groups: count.ceil() as usize,
            });
        }
        let given = self.training.as_ref().map(|file| Origin { uri: file.name().to_owned(), layer: None, crs: None });
        let training = match (given, Origin::of_map(&map.raster)) {
            (Some(given), recorded) => {
                Some(Features::open(&recorded.filter(|own| own.uri == given.uri).unwrap_or(given), "training", map)?)
            }
            (None, Some(recorded)) => {
                let found = documents::admit(&recorded.uri)
                    .and_then(|uri| Features::open(&Origin { uri, ..recorded.clone() }, "training", map));
                facts.lost_training = found.is_err().then(|| clip(&recorded.uri, 200));
                found.ok()
            }
            (None, None) => None,
        };
        facts.overlap = training.map(|training| reference.overlap(&training)).transpose()?;
        Ok(facts)
    }
}
