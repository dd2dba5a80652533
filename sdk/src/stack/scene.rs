//! One step of a stack, and its date.

use crate::raster::{Channel, Dimension};
use crate::{Date, Result, call};
use std::collections::BTreeMap;

pub(super) const VALID_TIME: &str = "valid_time";

/// One step.
pub struct Scene {
    /// Its file's place among those given.
    pub file: usize,
    pub channels: Vec<Channel>,
    pub date: Option<Date>,
    /// The date is from its file's name.
    pub is_guessed: bool,
    /// It is one of the bands of its file, which are all steps.
    pub is_step: bool,
    /// In a dated stack, each channel's name without the date.
    pub names: Vec<String>,
}

impl Scene {
    /// The place of the first that has a band with a name, or else 0.
    pub fn first_named(scenes: &[Self]) -> Result<usize> {
        for (place, scene) in scenes.iter().enumerate() {
            let names = scene.channels.iter().map(Channel::band_name).collect::<Result<Vec<_>>>()?;
            if scene.is_step || names.iter().any(Option::is_some) {
                return Ok(place);
            }
        }
        Ok(0)
    }

    /// Why some steps would count twice, if they would. Downloads of a series often overlap.
    pub fn repeats(scenes: &[Self]) -> Option<String> {
        let mut files = BTreeMap::new();
        let is_repeat = |scene: &&Self| {
            let place = scene.channels[0].grid.bounds().to_array().map(f64::to_bits);
            scene.is_step
                && scene.date.is_some()
                && *files.entry((scene.date, place)).or_insert(scene.file) != scene.file
        };
        let count = scenes.iter().filter(is_repeat).count();
        (count > 0).then(|| {
            format!("{count} step(s) have the date and extent of one in an earlier file, and would count again")
        })
    }

    /// `what` completes "... dates read from the files' names".
    pub fn warn_of_guessed_dates(scenes: &[Self], what: &str) {
        if let Some((name, date)) =
            scenes.iter().find(|scene| scene.is_guessed).and_then(|scene| Some((scene.channels[0].name(), scene.date?)))
        {
            let remedy = "Pass dates if those are not when they were observed.";
            call::warn(
                "dates_from_names",
                format!("{what} dates read from the files' names, such as {date} for {name}. {remedy}"),
            );
        }
    }
}

/// None if a band has lost its name.
pub(super) fn dated_steps(file: usize, channels: &[Channel]) -> Option<Vec<Scene>> {
    let mut steps: Vec<Scene> = Vec::new();
    for channel in channels {
        let label = channel.band().ok()?.description()?;
        let (name, date) =
            label.rsplit_once(' ').and_then(|(name, date)| Some((name.to_owned(), Date::parse(date)?)))?;
        if steps.last().is_none_or(|step| step.date != Some(date) || step.names.contains(&name)) {
            steps.push(Scene {
                file,
                channels: Vec::new(),
                date: Some(date),
                is_guessed: false,
                is_step: true,
                names: Vec::new(),
            });
        }
        let step = steps.last_mut()?;
        step.channels.push(channel.clone());
        step.names.push(name);
    }
    Some(steps)
}

/// A bare number is a year only along a dimension that says so.
pub(super) fn date_on(axis: &Dimension, band: u32) -> Option<Date> {
    let is_in_years = axis.unit.iter().chain([&axis.name]).any(|word| word.to_lowercase().starts_with("year"));
    axis.of_band(band).filter(|label| is_in_years || label.contains('-')).and_then(Date::parse)
}
