//! What is known of the data that the work began with: from the user, and else from the file.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::document::{Line, Style};
use crate::record::{Data, State, is_remote};
use crate::wording::{listed, sentence, short_name};

/// By the file's name.
pub type Credits = BTreeMap<String, Credit>;

/// A source.
#[value]
#[derive(Clone, Default, PartialEq)]
pub struct Credit {
    /// What the dataset is called.
    pub title: Option<String>,
    /// When its data were gathered.
    pub date: Option<String>,
    /// The cell size or map scale.
    pub resolution: Option<String>,
    /// The terms of its use.
    pub licence: Option<String>,
    /// The work to cite for it.
    pub citation: Option<String>,
}

impl Credit {
    /// Nothing for a file that may no longer be the one that was used, or that would have to be fetched.
    pub fn in_file(data: &Data, variable: Option<&str>) -> Self {
        let is_at_hand = matches!(data.state, State::Unchanged | State::Unverified) && !is_remote(&data.name);
        let name = is_at_hand.then(|| documents::admit(&data.name).ok()).flatten();
        let Some(raster) = name.and_then(|name| Dataset::new(&name, "raster").with("variable", variable).raster().ok())
        else {
            return Self::default();
        };
        let tags = raster.tags();
        let tag = |names: &[&str]| {
            let value = |name: &&str| {
                tags.iter().find(|tag| tag.name.trim_start_matches("NC_GLOBAL#").eq_ignore_ascii_case(name))
            };
            names.iter().find_map(value).map(|tag| clip(tag.value.trim(), 600)).filter(|words| !words.is_empty())
        };
        let period = tag(&["time_coverage_start"]).zip(tag(&["time_coverage_end"]));
        Self {
            title: tag(&["TIFFTAG_DOCUMENTNAME", "title"]),
            date: period.map(|(start, end)| format!("{start} to {end}")).or(tag(&["ACQUISITIONDATETIME", "date"])),
            resolution: cells_of(&raster),
            licence: tag(&["TIFFTAG_COPYRIGHT", "license", "licence"]),
            citation: tag(&["citation", "references"]),
        }
    }

    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            title: self.title.or(other.title),
            date: self.date.or(other.date),
            resolution: self.resolution.or(other.resolution),
            licence: self.licence.or(other.licence),
            citation: self.citation.or(other.citation),
        }
    }

    /// `cited` is the mark of its reference.
    pub fn line(&self, names: &[&str], cited: &str) -> Line {
        let code = |name: &str| Line::of(Style::Code, short_name(name));
        let file = match names {
            [first, .., last] => {
                Line::plain(&format!("{} files, ", names.len())).and(code(first)).then(" to ").and(code(last))
            }
            _ => listed(names.iter().map(|name| code(name))),
        };
        let named = match &self.title {
            Some(title) => Line::of(Style::Strong, title).then(" (").and(file).then(")"),
            None => file,
        };
        let facts = [("Date", &self.date), ("Resolution", &self.resolution), ("Licence", &self.licence)];
        let facts = facts.iter().filter_map(|(label, fact)| Some(format!(" {label}: {}", sentence(fact.as_ref()?))));
        named.then(cited).then(".").then(&String::from_iter(facts))
    }
}

fn cells_of(raster: &Raster) -> Option<String> {
    let (crs, sides) = (raster.crs().ok()??, raster.transform()?.resolution());
    let (factor, unit) =
        if crs.is_geographic() { (360.0 / crs.full_turn(), "°") } else { (crs.metres_per_unit(), " m") };
    let [across, down] = sides.map(|side| rounded(side.abs() * factor));
    Some(if across == down { format!("{across}{unit}") } else { format!("{across} × {down}{unit}") })
}
