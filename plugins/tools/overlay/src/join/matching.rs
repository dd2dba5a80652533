//! Finding each batch's matches, and writing its rows.

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::Neighbour;

use super::keys::Keys;
use super::outcome::Outcome;
use super::places::{self, Places};
use super::{How, Job, VectorJoin};
use crate::aggregates::{Columns, Group};

/// How the matches of each batch are found.
pub enum Matcher<'a> {
    Keys(Keys<'a>, Batch),
    Places(Places, Batch),
    /// They have been gathered already, for each feature in turn.
    Gathered(Vec<Group>),
}

impl Matcher<'_> {
    pub fn held(&self) -> Option<&Batch> {
        match self {
            Self::Keys(_, held) | Self::Places(_, held) => Some(held),
            Self::Gathered(_) => None,
        }
    }

    pub fn start_over(&mut self) {
        match self {
            Self::Keys(keys, _) => keys.start_over(),
            Self::Places(places, _) => places.start_over(),
            Self::Gathered(_) => {}
        }
    }
}

impl VectorJoin {
    /// With the uses of other's features so far, and how many geometries have been repaired for good.
    pub(super) fn matcher<'a>(&self, job: &'a Job) -> Result<(Matcher<'a>, Vec<u8>, u64)> {
        let spatial = self.predicate.zip(job.reconciler.as_ref());
        job.other.layer.read_only(&job.needed, spatial.is_some() || job.takes_geometry)?;
        if let (Some((predicate, reconciler)), Some(aggregates)) = (spatial, &job.aggregates)
            && !self.measures()
            && job.other.layer.feature_count()? > job.layer.feature_count()?
        {
            let (groups, uses, repaired) =
                places::gather([&job.layer, &job.other.layer], predicate, reconciler, aggregates)?;
            return Ok((Matcher::Gathered(groups), uses, repaired));
        }
        let held = job.other.layer.read_all()?;
        let uses = vec![0; held.count() as usize];
        let metres =
            self.distance.map_or(f64::INFINITY, |distance| distance * self.unit.map_or(1.0, LengthUnit::metres));
        let matcher = match spatial {
            Some((predicate, reconciler)) => {
                Matcher::Places(Places::new(&held, predicate, (metres, self.k.unwrap_or(1)), reconciler)?, held)
            }
            None => Matcher::Keys(Keys::new(&job.keys, &held, self.loose_keys == Some(true))?, held),
        };
        Ok((matcher, uses, 0))
    }

    pub(super) fn join_batch(
        &self,
        job: &Job,
        matcher: &mut Matcher,
        columns: Option<&Columns>,
        batch: &Batch,
        outcome: &mut Outcome,
        sink: &mut Sink,
    ) -> Result<()> {
        let (ids, first) = (batch.ids(), outcome.seen as usize);
        let (matches, mut groups) = match matcher {
            Matcher::Keys(keys, _) => (keys.matches(batch)?, Vec::new()),
            Matcher::Places(places, _) => (places.matches(batch)?, Vec::new()),
            Matcher::Gathered(all) => (Vec::new(), all.iter().skip(first).take(ids.len()).cloned().collect()),
        };
        groups.resize(ids.len(), Group::default());
        for Neighbour { pair, .. } in &matches {
            outcome.uses[pair.other as usize] = outcome.uses[pair.other as usize].saturating_add(1);
            match job.aggregates.as_ref().zip(columns) {
                Some((aggregates, columns)) => aggregates.add(&mut groups[pair.own as usize], columns, pair.other),
                None => groups[pair.own as usize].count += 1,
            }
        }
        outcome.seen += ids.len() as u64;
        outcome.unmatched.add(&indices_where(&groups, |group| group.count == 0), &ids);
        outcome.multiple.add(&indices_where(&groups, |group| group.count > 1), &ids);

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
                let none = outcome.uses.len() as u32;
                Geometries::join(&[&held.geometries(), &Geometries::missing()?])?
                    .select(&others.iter().map(|other| none.min(*other)).collect::<Vec<_>>())?
            }
            None => batch.geometries().select(&own)?,
        };
        job.combined.write(sink, &[(Some(batch), &own), (matcher.held(), &others)], &rows, &shapes)
    }
}
