//! Telling which band of one scene is which of another.

use super::scene::Scene;
use crate::raster::Channel;
use crate::{Date, Result};

impl Channel {
    /// Its name in lower case, without any date. None where that tells nothing.
    pub fn band_name(&self) -> Result<Option<String>> {
        let band = self.band()?;
        let Some(name) = band.description().map(|name| name.to_lowercase()) else {
            return Ok(
                Some(band.color_interpretation()).filter(|colour| ["red", "green", "blue"].contains(&colour.as_str()))
            );
        };
        let is_dated = Date::within(&name).is_some();
        let is_of_the_date =
            |word: &&str| is_dated && word.len() > 1 && word.starts_with(|first: char| first.is_ascii_digit());
        let words: Vec<_> = name
            .split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| !word.is_empty() && !is_of_the_date(word))
            .collect();
        let is_numbered = matches!(words[..], [] | ["band" | "layer", _])
            && words.iter().skip(1).all(|word| word.parse() == Ok(self.index));
        Ok((!is_numbered).then(|| words.join(" ")))
    }

    /// The one band of its own file that has the name of `other`.
    pub fn namesake_of(&self, other: &Self) -> Result<Option<Self>> {
        let (Some(name), mut found) = (other.band_name()?, Vec::new()) else { return Ok(None) };
        if self.index == other.index && self.band_name()?.as_ref() == Some(&name) {
            return Ok(Some(self.clone()));
        }
        for index in 1..=self.raster.band_count() {
            let band = self.sibling(Some(index))?;
            found.extend((band.band_name()?.as_ref() == Some(&name)).then_some(band));
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }
}

/// Each scene gets the bands of the first that names any, wherever it has them all by name.
pub(super) fn match_by_name(scenes: &mut [Scene], scaled: Option<bool>) -> Result<()> {
    let named = Scene::first_named(scenes)?;
    let Some((first, others)) = scenes[named..].split_first_mut() else { return Ok(()) };
    for scene in others.iter_mut().filter(|scene| scene.channels.len() == first.channels.len()) {
        let twins: Option<Vec<Channel>> = match (scene.is_step, first.is_step) {
            (false, false) => {
                let own = |at: usize| scene.channels[at].namesake_of(&first.channels[at]);
                let twins = (0..first.channels.len()).map(own).collect::<Result<Vec<_>>>()?;
                twins.into_iter().map(|twin| Some(twin?.scaled_if(scaled))).collect()
            }
            _ => first
                .names
                .iter()
                .map(|name| Some(scene.channels[scene.names.iter().position(|own| own == name)?].clone()))
                .collect(),
        };
        if let Some(twins) = twins.filter(|twins| !twins.is_empty()) {
            (scene.channels, scene.names) = (twins, first.names.clone());
        }
    }
    Ok(())
}
