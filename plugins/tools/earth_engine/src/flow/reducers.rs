//! What a reducer makes of classes, and of a band's scale and unit.

use geowarrant_expression::{Graph, Id};
use geowarrant_kit::prelude::*;

use super::band::{Band, Bands};
use super::faults::Ledger;

/// They give one of the values.
const CHOOSING: &[&str] = &["mode", "first", "firstNonNull", "last", "lastNonNull", "min", "max", "minMax"];
/// They give a value on the same scale.
const CENTRAL: &[&str] = &["mean", "median", "percentile", "intervalMean", "geometricMedian"];
/// They do arithmetic on the values too.
const CALCULATING: &[&str] = &[
    "sum",
    "product",
    "stdDev",
    "sampleStdDev",
    "variance",
    "sampleVariance",
    "skew",
    "kurtosis",
    "linearFit",
    "linearRegression",
    "robustLinearRegression",
    "ridgeRegression",
    "sensSlope",
    "covariance",
    "centeredCovariance",
    "pearsonsCorrelation",
    "circularMean",
];
/// Their results have no unit.
const UNITLESS: &[&str] = &["skew", "kurtosis", "pearsonsCorrelation"];
/// Only these name their one output after themselves.
const PLAIN: &[&str] = &["mode", "first", "last", "min", "max", "mean", "median", "sum", "count", "stdDev", "variance"];

#[derive(Default)]
pub struct Reducer {
    /// Those that it is put together from.
    pub parts: Vec<String>,
    /// The bands that it groups by.
    groups: Vec<u64>,
    is_plain: bool,
}

impl Reducer {
    pub fn named(name: &str) -> Self {
        Self { parts: vec![name.to_owned()], groups: Vec::new(), is_plain: PLAIN.contains(&name) }
    }

    pub fn read(graph: &Graph, root: Id) -> Self {
        let mut reducer = Self::default();
        let nodes =
            graph.reachable([root], |node| node.as_call().is_some_and(|(name, _)| name.starts_with("Reducer.")));
        let calls = Vec::from_iter(
            nodes
                .into_iter()
                .filter_map(|id| graph[id].as_call())
                .filter_map(|(name, arguments)| Some((name.strip_prefix("Reducer.")?, arguments))),
        );
        for (name, arguments) in &calls {
            if *name == "group" {
                reducer.groups.push(
                    arguments
                        .get("groupField")
                        .and_then(|id| graph[*id].as_constant())
                        .and_then(Value::as_u64)
                        .unwrap_or(0),
                );
            } else if arguments.keys().all(|argument| !argument.starts_with("reducer")) {
                reducer.parts.push((*name).to_owned());
            }
        }
        Self { is_plain: matches!(calls[..], [(name, _)] if PLAIN.contains(&name)), ..reducer }
    }

    pub fn adds_up(&self) -> bool {
        self.parts.iter().any(|part| part == "sum")
    }

    /// The bands keep their names.
    pub fn reduce(&self, ledger: &mut Ledger, bands: &Bands) -> Bands {
        let are_all = |kinds: &[&[&str]]| {
            !self.parts.is_empty() && self.parts.iter().all(|part| kinds.concat().contains(&part.as_str()))
        };
        let mixing = self.parts.iter().find(|part| [CENTRAL, CALCULATING].concat().contains(&part.as_str()));
        let mut place = 0..;
        bands.each(|band| {
            // Where the order is not known, the classes are taken to be what it groups by.
            let is_grouping = place.next().is_some_and(|place| self.groups.contains(&place))
                || (!bands.is_whole && !self.groups.is_empty());
            let has_offset = band.origin.as_ref().is_some_and(|origin| origin.scaling()[1] != 0.0);
            match mixing {
                Some(method) if band.has_classes && !is_grouping => {
                    let mut spoilt = band.derived();
                    spoilt.faults.insert(ledger.classes_averaged(band, method));
                    spoilt
                }
                _ if are_all(&[CHOOSING, CENTRAL]) => band.clone(),
                _ if are_all(&[&["sum"]]) && !has_offset => Band { is_summed: true, constant: None, ..band.clone() },
                _ if mixing.is_none() || are_all(&[UNITLESS]) => band.unitless(),
                _ => band.derived(),
            }
        })
    }

    /// With the names that `ImageCollection.reduce` gives.
    pub fn suffixed(&self, bands: &Bands) -> Bands {
        match self.is_plain {
            true => bands.each(|band| Band {
                name: band.name.as_ref().map(|name| format!("{name}_{}", self.parts[0])),
                ..band.clone()
            }),
            false => bands.extended(),
        }
    }
}
