//! `vector_join`.

mod keys;
mod matching;
mod outcome;
mod places;

use std::collections::HashSet;

use geowarrant_kit::prelude::*;

use crate::aggregates::{Aggregates, Wanted};
use crate::other::{self, Other, OtherReading};
use crate::refuse_idle;
use matching::Matcher;
use outcome::Outcome;

/// Add the attributes of `other` to the features of `uri`, by place in any CRS or by a key: a row for each match, or with `aggregates`
/// one for each feature, as for the people in each district. Reports what matched once, often or never.
#[input]
pub struct VectorJoin {
    #[arg(flatten)]
    source: VectorSource,
    /// The layer or table to take attributes from.
    other: InputVector,
    #[arg(flatten)]
    other_reading: OtherReading,
    #[arg(flatten)]
    target: VectorTarget,
    /// How features match by place, read as "uri within other". The last two add the ground distance_m. Give this or on.
    predicate: Option<Predicate>,
    /// The reach of within_distance, or the furthest for nearest.
    #[arg(range = 0..)]
    distance: Option<f64>,
    /// For nearest: how many to match. Default 1.
    #[arg(range = 1..=1000)]
    k: Option<u32>,
    /// The unit of distance. Default m.
    unit: Option<LengthUnit>,
    /// The key field or fields.
    #[arg(length = 1..)]
    on: Option<Vec<String>>,
    /// The key fields' names in other, if different.
    other_on: Option<Vec<String>>,
    /// Ignore leading zeros, letter case and outer spaces in keys.
    loose_keys: Option<bool>,
    /// The kind of join. Default left, which keeps unmatched features.
    how: Option<How>,
    /// The fields of other to add. Default: all.
    attributes: Option<Vec<String>>,
    /// Statistics of other's fields over the matches, as {"pop": ["sum", "mean"]}. {} adds only count.
    #[schemars(extend("minProperties" = 0))]
    aggregates: Option<Wanted>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Predicate {
    Intersects,
    Within,
    Contains,
    Touches,
    Nearest,
    WithinDistance,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum How {
    Left,
    Inner,
}

#[output]
pub struct Joined {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// How many features uri has.
    input_count: u64,
    /// How many of them have a match.
    matched_count: u64,
    /// How many have none.
    unmatched_count: u64,
    /// How many have more than one.
    multiply_matched_count: u64,
    /// How many features other has.
    other_count: u64,
    /// How many of those match nothing.
    other_unmatched_count: u64,
    /// How many features of uri have no match only because of leading zeros, letter case or spaces in their key.
    near_miss_count: u64,
    /// How many geometries were invalid, and were tested as if repaired.
    repaired_count: u64,
    /// The fields whose names were taken.
    renamed: Vec<Renamed>,
    /// How other was brought into the CRS of uri; null if it was in it.
    reconciled: Option<Reconciled>,
}

/// What `plan` and `run` both work out.
struct Job {
    layer: Layer,
    other: Other,
    reconciler: Option<Reconciler>,
    keys: Vec<[Field; 2]>,
    aggregates: Option<Aggregates>,
    has_distance: bool,
    /// A table without geometry takes that of its matches.
    takes_geometry: bool,
    /// The fields of other that are needed.
    needed: Vec<String>,
    combined: Combined,
}

impl Tool for VectorJoin {
    const INDEX_LINE: Option<&str> = Some(
        "(uri, other, output, predicate or on, aggregates): join by place, nearness or key; count points in polygons",
    );
    const DOMAINS: &[&str] = &["crs_datum", "aggregation", "quantity"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Joined;

    fn plan(&self) -> Result<Plan> {
        let (job, _) = self.prepare()?;
        if self.predicate == Some(Predicate::Touches)
            && job.reconciler.iter().any(|reconciler| reconciler.change().is_some())
        {
            let cause = "The layers are in different CRSs, and nothing touches exactly once it is reprojected";
            bail!("borders_moved", "{cause}. Use within_distance with a few centimetres.");
        }
        let plan = job.reconciler.iter().fold(Plan::new(), |plan, reconciler| reconciler.plan(plan));
        let Some(aggregates) = &job.aggregates else {
            return Ok(plan.unless("join", job.ambiguity()?, [job.other.dataset.clone(), self.source.dataset()]));
        };
        let summed = aggregates.summed().next().filter(|_| self.predicate == Some(Predicate::Intersects));
        let spill = summed.map(|field| job.other.layer.spill_over(&job.layer, &field.name)).transpose()?.flatten();
        let plan = plan.unless("sum", spill, [job.other.dataset.clone(), self.source.dataset()]);
        let keys = job.keys.iter().map(|[_, other]| other.name.clone());
        Ok(aggregates.plan(plan, &job.other.dataset, Some(keys.collect())))
    }

    fn run(&self) -> Result<Joined> {
        let (job, mut export) = self.prepare()?;
        call::begin_step("Reading other", 0.1);
        let (mut matcher, uses, mut repaired_count) = self.matcher(&job)?;
        let columns = match (&job.aggregates, matcher.held()) {
            (Some(aggregates), Some(held)) => Some(aggregates.read(held)?),
            _ => None,
        };
        call::begin_step("Joining", 1.0);
        let (written, outcome) = export.write(|sink| {
            let mut outcome = Outcome { uses: uses.clone(), ..Outcome::default() };
            matcher.start_over();
            job.layer.for_each_batch(|batch| {
                self.join_batch(&job, &mut matcher, columns.as_ref(), &batch, &mut outcome, sink)
            })?;
            job.describe(&outcome).map(|()| outcome)
        })?;
        let (matched_count, mut near_miss_count) = (outcome.seen - outcome.unmatched.count, 0);
        let mut hint = String::new();
        match &matcher {
            Matcher::Keys(keys, _) => (near_miss_count, hint) = (keys.warn(matched_count), keys.examples()),
            Matcher::Places(places, _) => {
                (repaired_count, hint) = (places.warn(), other::extents(&job.layer, places.extent)?)
            }
            Matcher::Gathered(_) => {}
        }
        if matched_count == 0 {
            call::warn("no_matches", format!("Nothing matches. {hint}").trim_end());
        }
        if self.predicate == Some(Predicate::Nearest) && self.source.dataset().is_same(&job.other.dataset) {
            call::warn(
                "self_join",
                "uri and other are one layer, so each feature is its own nearest. vector_sql can leave those out, with a.fid != b.fid.",
            );
        }
        Ok(Joined {
            output: OutputRef::new(
                self.target.output.name(),
                json!({"feature_count": written.feature_count, "matched_count": matched_count}),
            ),
            written,
            input_count: outcome.seen,
            matched_count,
            unmatched_count: outcome.unmatched.count,
            multiply_matched_count: outcome.multiple.count,
            other_count: outcome.uses.len() as u64,
            other_unmatched_count: outcome.warn(self, matched_count),
            near_miss_count,
            repaired_count,
            renamed: job.combined.renamed.clone(),
            reconciled: job.reconciler.as_ref().map(Reconciler::report).transpose()?.flatten(),
        })
    }
}

impl Job {
    /// The fault of a key that several rows on both sides have, where a field of both layers would tell them apart.
    fn ambiguity(&self) -> Result<Option<Fault>> {
        let is_key = |field: &Field| self.keys.iter().any(|[own, _]| own.name == field.name);
        let shared =
            |own: Field| Some([own.clone(), self.other.layer.field(&own.name).ok().filter(|_| !is_key(&own))?]);
        let shared = Vec::from_iter(self.layer.fields().into_iter().filter_map(shared));
        if self.keys.is_empty() || shared.is_empty() {
            return Ok(None);
        }
        let layers = [&self.layer, &self.other.layer];
        let (Some(own), Some(other)) = (layers[0].next_batch(BATCH_SIZE)?, layers[1].next_batch(BATCH_SIZE)?) else {
            return Ok(None);
        };
        layers.iter().for_each(|layer| layer.rewind());
        let is_ambiguous = |more: Option<&[Field; 2]>| -> Result<bool> {
            let repeated = |side: usize, batch: &Batch| -> Result<HashSet<String>> {
                let columns = self.keys.iter().chain(more).map(|key| batch.cells(&key[side]));
                let (columns, mut seen) = (columns.collect::<Result<Vec<_>>>()?, HashSet::new());
                let rows = (0..columns[0].len()).filter(|row| !columns[0][*row].is_null());
                let keys = rows.map(|row| Value::from_iter(columns.iter().map(|cells| cells[row].clone())).to_string());
                Ok(keys.filter(|key| !seen.insert(key.clone())).collect())
            };
            Ok(!repeated(0, &own)?.is_disjoint(&repeated(1, &other)?))
        };
        if is_ambiguous(None)? {
            for field in &shared {
                if !is_ambiguous(Some(field))? {
                    let message =
                        "Several rows of both layers have the same key, so each would get the others' matches too.";
                    let remedy = format!("add {} to on", field[0].name);
                    return Ok(Some(Fault::new("keys_ambiguous", message).better(remedy, "tells them apart")));
                }
            }
        }
        Ok(None)
    }

    /// Records in the output which side's features now count more than once.
    fn describe(&self, outcome: &Outcome) -> Result<()> {
        let is_reused = outcome.uses.iter().any(|uses| *uses > 1);
        if let Some(aggregates) = &self.aggregates {
            return aggregates.describe(&self.other.layer, &self.combined.layer, is_reused);
        }
        let mut repeated =
            [outcome.multiple.count > 0, is_reused].into_iter().enumerate().filter(|(_, repeats)| *repeats);
        repeated.try_for_each(|(source, _)| self.combined.mark_copied(source, Copied::Rows))
    }
}

impl VectorJoin {
    fn check_arguments(&self) -> Result<()> {
        if self.predicate.is_some() == self.on.is_some() {
            bail_argument!("Give exactly one of predicate, to join by place, and on, to join by a key.");
        } else if self.predicate == Some(Predicate::WithinDistance) && self.distance.is_none() {
            bail_argument!("within_distance needs distance, which is in metres unless unit says otherwise.");
        }
        let arguments = [
            ("distance", self.distance.is_some(), self.measures()),
            ("k", self.k.is_some(), self.predicate == Some(Predicate::Nearest)),
            ("unit", self.unit.is_some(), self.distance.is_some()),
            ("other_on", self.other_on.is_some(), self.on.is_some()),
            ("loose_keys", self.loose_keys.is_some(), self.on.is_some()),
        ];
        refuse_idle(&arguments, &self.predicate.map_or("a join on a key".to_owned(), spelled))?;
        refuse_idle(&[("attributes", self.attributes.is_some(), self.aggregates.is_none())], "a join with aggregates")
    }

    fn measures(&self) -> bool {
        matches!(self.predicate, Some(Predicate::Nearest | Predicate::WithinDistance))
    }

    fn prepare(&self) -> Result<(Job, Export)> {
        self.check_arguments()?;
        let (dataset, is_spatial) = (self.source.dataset(), self.predicate.is_some());
        let layer = if is_spatial { dataset } else { dataset.with_edges_kept() }.layer()?;
        let (layer, other) =
            (if is_spatial { layer.spatial()? } else { layer }, self.other_reading.open(&self.other, is_spatial)?);
        let reconciler = is_spatial.then(|| other.reconciler(&self.source, &layer)).transpose()?;
        if self.measures() {
            Crs::required(layer.crs()?, self.source.uri.name())?;
        }
        let keys =
            keys::fields(self.on.as_deref().unwrap_or_default(), self.other_on.as_deref(), [&layer, &other.layer])?;
        let aggregates =
            self.aggregates.as_ref().map(|wanted| Aggregates::new(Some(wanted), &other.layer)).transpose()?;
        let has_distance = self.measures() && aggregates.is_none();
        let takes_geometry =
            layer.geometry_type().is_none() && other.layer.geometry_type().is_some() && aggregates.is_none();

        let is_shared_key =
            |name: &String| keys.iter().any(|[own, other]| other.name == *name && own.name.eq_ignore_ascii_case(name));
        let mut lent = match &self.attributes {
            _ if aggregates.is_some() => Vec::new(),
            Some(names) => names.iter().map(|name| other.layer.names_for(name)).collect::<Result<Vec<_>>>()?.concat(),
            None => other.layer.column_names().into_iter().filter(|name| !is_shared_key(name)).collect(),
        };
        let mut seen = std::collections::HashSet::new();
        lent.retain(|name| seen.insert(name.clone()));
        let added = aggregates.as_ref().map_or_else(
            || Vec::from_iter(has_distance.then(|| Field::new("distance_m", "float64"))),
            Aggregates::output_fields,
        );
        let shaped = if takes_geometry { &other.layer } else { &layer };
        let geometry_type = match (shaped.wkb_type(), &shaped.dimensions()?[..]) {
            (Some(declared), [only]) if declared == WkbType::default() => {
                Some(GeometryType::of_dimension(*only).into())
            }
            (declared, _) => declared,
        };
        let needed = aggregates.as_ref().map_or_else(|| lent.clone(), Aggregates::field_names);
        let needed = needed.into_iter().chain(keys.iter().map(|[_, other]| other.name.clone())).collect();
        let sources = vec![("uri", &layer, layer.column_names()), ("other", &other.layer, lent)];
        let output = self.target.output.name();
        let combination = Combination::new(sources, added, geometry_type);
        let combined = if aggregates.is_some() { combination.keeping_ids() } else { combination }.define(output)?;
        let export = Export::in_crs(output, &combined.layer, shaped.crs()?)?;
        Ok((Job { layer, other, reconciler, keys, aggregates, has_distance, takes_geometry, needed, combined }, export))
    }
}
