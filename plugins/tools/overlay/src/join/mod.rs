//! `vector_join`.

mod keys;
mod places;

use geowarrant_sdk::LengthUnit;
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::report::spelled;
use geowarrant_sdk::vector::{
    Batch, Combination, Combined, Export, Field, Geometries, NOBODY, Neighbour, Reconciled, Reconciler, Renamed, Sink,
    Tally, Written, indices_where,
};

use crate::aggregates::{Aggregates, Columns, Group, Wanted};
use crate::other::{self, Other, OtherReading};
use crate::refuse_idle;
use keys::Keys;
use places::Places;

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
    /// Read as "uri within other". The last two add the ground distance_m. Give this or on.
    predicate: Option<Predicate>,
    /// For within_distance, or the furthest for nearest.
    #[arg(range = 0..)]
    distance: Option<f64>,
    /// Of distance. Default m.
    unit: Option<LengthUnit>,
    /// The key field or fields.
    #[arg(length = 1..)]
    on: Option<Vec<String>>,
    /// Their names in other, if different.
    other_on: Option<Vec<String>>,
    /// Ignore leading zeros, letter case and outer spaces in keys.
    loose_keys: Option<bool>,
    /// Default left, which keeps unmatched features.
    how: Option<How>,
    /// Which of other's to add. Default: all.
    attributes: Option<Vec<String>>,
    /// Of other's fields, as in vector_overlay: {"pop": ["sum"]}. {} adds only count.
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
    combined: Combined,
}

/// How the matches of each batch are found.
enum Matcher<'a> {
    Keys(Keys<'a>, Batch),
    Places(Places<'a>, Batch),
    /// They have been gathered already, for each feature in turn.
    Gathered(Vec<Group>),
}

#[derive(Default)]
struct Report {
    seen: u64,
    unmatched: Tally,
    multiple: Tally,
    /// For each of other's features, its matches so far.
    uses: Vec<u8>,
}

impl Tool for VectorJoin {
    const DOMAINS: &[&str] = &["crs_datum", "aggregation"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Joined;

    fn plan(&self) -> Result<Plan> {
        let (job, _) = self.prepare()?;
        let plan = job.reconciler.iter().fold(Plan::new(), |plan, reconciler| reconciler.plan(plan));
        Ok(job.aggregates.iter().fold(plan, |plan, aggregates| aggregates.plan(plan, &job.other.dataset)))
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
        let (written, report) = export.write(|sink| {
            let mut report = Report { uses: uses.clone(), ..Report::default() };
            matcher.start_over();
            job.layer
                .for_each_batch(|batch| {
                    self.join_batch(&job, &mut matcher, columns.as_ref(), &batch, &mut report, sink)
                })
                .map(|()| report)
        })?;
        let (matched_count, mut near_miss_count) = (report.seen - report.unmatched.count, 0);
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
            input_count: report.seen,
            matched_count,
            unmatched_count: report.unmatched.count,
            multiply_matched_count: report.multiple.count,
            other_count: report.uses.len() as u64,
            other_unmatched_count: report.warn(self, matched_count),
            near_miss_count,
            repaired_count,
            renamed: job.combined.renamed.clone(),
            reconciled: job.reconciler.as_ref().map(Reconciler::report).transpose()?.flatten(),
        })
    }
}

impl VectorJoin {
    fn check_arguments(&self) -> Result<()> {
        if self.predicate.is_some() == self.on.is_some() {
            return Err(Error::invalid_argument(
                "Give exactly one of predicate, to join by place, and on, to join by a key.",
            ));
        } else if self.predicate == Some(Predicate::WithinDistance) && self.distance.is_none() {
            return Err(Error::invalid_argument(
                "within_distance needs distance, which is in metres unless unit says otherwise.",
            ));
        }
        let arguments = [
            ("distance", self.distance.is_some(), self.measures()),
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
        let (layer, is_spatial) = (self.source.dataset().layer()?, self.predicate.is_some());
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
            Some(names) => names.iter().map(|name| Ok(other.layer.field(name)?.name)).collect::<Result<_>>()?,
            None => other.layer.column_names().into_iter().filter(|name| !is_shared_key(name)).collect(),
        };
        let mut seen = std::collections::HashSet::new();
        lent.retain(|name| seen.insert(name.clone()));
        let added = aggregates.as_ref().map_or_else(
            || Vec::from_iter(has_distance.then(|| Field::new("distance_m", "float64"))),
            Aggregates::output_fields,
        );
        let shaped = if takes_geometry { &other.layer } else { &layer };
        let geometry_type = match (shaped.geometry_type(), &shaped.dimensions()?[..]) {
            (Some(0), [only]) => Some(only + 1),
            (declared, _) => declared,
        };
        let sources = vec![("uri", &layer, layer.column_names()), ("other", &other.layer, lent)];
        let output = self.target.output.name();
        let combination = Combination::new(sources, added, geometry_type);
        let combined = if aggregates.is_some() { combination.keeping_ids() } else { combination }.define(output)?;
        let export = Export::in_crs(output, &combined.layer, shaped.crs()?)?;
        Ok((Job { layer, other, reconciler, keys, aggregates, has_distance, takes_geometry, combined }, export))
    }

    /// With the uses of other's features so far, and how many geometries have been repaired for good.
    fn matcher<'a>(&self, job: &'a Job) -> Result<(Matcher<'a>, Vec<u8>, u64)> {
        let spatial = self.predicate.zip(job.reconciler.as_ref());
        if let (Some((predicate, reconciler)), Some(aggregates)) = (spatial, &job.aggregates)
            && !self.measures()
            && job.other.layer.feature_count()? > job.layer.feature_count()?
        {
            let (groups, uses, repaired) =
                places::gather([&job.layer, &job.other.layer], predicate, reconciler, aggregates)?;
            return Ok((Matcher::Gathered(groups), uses, repaired));
        }
        let held = job.other.layer.read_all()?;
        let uses = vec![0; held.ids().len()];
        let metres =
            self.distance.map_or(f64::INFINITY, |distance| distance * self.unit.map_or(1.0, LengthUnit::metres));
        let matcher = match spatial {
            Some((predicate, reconciler)) => Matcher::Places(Places::new(&held, predicate, metres, reconciler)?, held),
            None => Matcher::Keys(Keys::new(&job.keys, &held, self.loose_keys == Some(true))?, held),
        };
        Ok((matcher, uses, 0))
    }

    fn join_batch(
        &self,
        job: &Job,
        matcher: &mut Matcher,
        columns: Option<&Columns>,
        batch: &Batch,
        report: &mut Report,
        sink: &mut Sink,
    ) -> Result<()> {
        let (ids, first) = (batch.ids(), report.seen as usize);
        let (matches, mut groups) = match matcher {
            Matcher::Keys(keys, _) => (keys.matches(batch)?, Vec::new()),
            Matcher::Places(places, _) => (places.matches(batch)?, Vec::new()),
            Matcher::Gathered(all) => (Vec::new(), all.iter().skip(first).take(ids.len()).cloned().collect()),
        };
        groups.resize(ids.len(), Group::default());
        for Neighbour { pair, .. } in &matches {
            report.uses[pair.other as usize] = report.uses[pair.other as usize].saturating_add(1);
            match job.aggregates.as_ref().zip(columns) {
                Some((aggregates, columns)) => aggregates.add(&mut groups[pair.own as usize], columns, pair.other),
                None => groups[pair.own as usize].count += 1,
            }
        }
        report.seen += ids.len() as u64;
        report.unmatched.add(&indices_where(&groups, |group| group.count == 0), &ids);
        report.multiple.add(&indices_where(&groups, |group| group.count > 1), &ids);

        let (mut own, mut others, mut rows, mut matches) = (Vec::new(), Vec::new(), Vec::new(), matches.iter());
        for (place, group) in (0..).zip(groups).filter(|(_, group)| group.count > 0 || self.how != Some(How::Inner)) {
            let mut push = |other: u32, row: Vec<Value>| {
                own.push(place);
                others.push(other);
                rows.push(row);
            };
            let distance = |metres: Option<f64>| Vec::from_iter(job.has_distance.then(|| metres.into()));
            match &job.aggregates {
                Some(aggregates) => push(NOBODY, aggregates.row(group)?),
                None if group.count == 0 => push(NOBODY, distance(None)),
                None => matches
                    .by_ref()
                    .take(group.count as usize)
                    .for_each(|found| push(found.pair.other, distance(Some(found.metres)))),
            }
        }
        let shapes = match matcher.held().filter(|_| job.takes_geometry) {
            Some(held) => {
                let none = report.uses.len() as u32;
                Geometries::join(&[&held.geometries(), &Geometries::missing()?])?
                    .select(&others.iter().map(|other| none.min(*other)).collect::<Vec<_>>())?
            }
            None => batch.geometries().select(&own)?,
        };
        job.combined.write(sink, &[(Some(batch), &own), (matcher.held(), &others)], &rows, &shapes)
    }
}

impl Matcher<'_> {
    fn held(&self) -> Option<&Batch> {
        match self {
            Self::Keys(_, held) | Self::Places(_, held) => Some(held),
            Self::Gathered(_) => None,
        }
    }

    fn start_over(&mut self) {
        match self {
            Self::Keys(keys, _) => keys.start_over(),
            Self::Places(places, _) => places.start_over(),
            Self::Gathered(_) => {}
        }
    }
}

impl Report {
    /// Gives how many of other's features match nothing.
    fn warn(&self, join: &VectorJoin, matched: u64) -> u64 {
        let [unused, reused] =
            [0..=0, 2..=u8::MAX].map(|uses| self.uses.iter().filter(|count| uses.contains(count)).count() as u64);
        if matched == 0 {
            return unused;
        }
        if join.aggregates.is_none() {
            self.multiple.warn(
                "multiply_matched",
                "have several matches and a row for each, so a sum of their own fields counts them again.",
            );
        } else if !join.measures() {
            let of_other = |code, count, what| {
                (count > 0).then(|| call::warn(code, format!("{count} feature(s) of other {what}.")))
            };
            of_other("other_unmatched", unused, "match nothing, so they are in no total");
            of_other(
                "counted_twice",
                reused,
                "match several features of uri, and count whole in each. To split them, use vector_overlay with apportion",
            );
        }
        self.unmatched.warn(
            "unmatched",
            if join.how == Some(How::Inner) { "have no match, and are left out." } else { "have no match." },
        );
        unused
    }
}
