//! The band that each input has at each step, where an expression is mapped over bands or dates.

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::spectral_role;

pub struct Step {
    /// One for each input.
    pub channels: Vec<Channel>,
    pub date: Option<Date>,
    /// Its band's, where steps are not dates.
    pub name: Option<String>,
}

/// An input that has a `band` of its own, or only one, is the same at every step.
pub fn of<'a>(
    inputs: impl Iterator<Item = (&'a String, &'a InputBand)>,
    bands: &Bands,
    scaled: Option<bool>,
) -> Result<Vec<Step>> {
    let mut all = Vec::new();
    for (name, input) in inputs {
        let first = input.dataset().channel(Some(input.band.unwrap_or(1)))?.scaled_if(scaled);
        let is_fixed = input.band.is_some() || first.raster.data_bands()?.len() == 1;
        let scenes =
            if is_fixed { Vec::new() } else { Stack::of(&input.source(), bands.numbers()?, scaled).scenes(true)? };
        all.push((name, first, scenes));
    }
    let Some((model_name, _, model)) = all.iter().find(|(.., scenes)| !scenes.is_empty()) else {
        return Ok(vec![Step {
            channels: all.into_iter().map(|(_, first, _)| first).collect(),
            date: None,
            name: None,
        }]);
    };
    for (name, _, scenes) in all.iter().filter(|(.., scenes)| !scenes.is_empty()) {
        if scenes.len() != model.len() {
            bail_argument!(
                "{model_name} has {} steps, and {name} has {}. Choose the same of each with select, or give one a band.",
                model.len(),
                scenes.len()
            );
        }
        let are_series = is_series(model) && is_series(scenes);
        if let Some((one, other)) =
            model.iter().zip(scenes).filter_map(|(a, b)| a.date.zip(b.date)).find(|(a, b)| are_series && a != b)
        {
            let remedy = "If they are meant to pair up in order, give both the same dates with raster_stack";
            bail!("dates_differ", "Where {model_name} has {one}, {name} has {other}. {remedy}.");
        }
        let names =
            |scenes: &[Scene]| scenes.iter().map(|scene| scene.channels[0].band_name()).collect::<Result<Vec<_>>>();
        if !is_series(model) && !is_series(scenes) {
            let (own, theirs) = (names(scenes)?, names(model)?);
            if let Some((own, like)) = own
                .iter()
                .zip(&theirs)
                .filter_map(|(a, b)| a.as_ref().zip(b.as_ref()))
                .find(|(a, b)| a != b && theirs.contains(&Some((*a).clone())))
            {
                bail!(
                    "bands_differ",
                    "{name} has {own:?} where {model_name} has {like:?}. Put their bands in one order with raster_convert."
                );
            }
        }
    }
    let dated = all.iter().map(|(.., scenes)| scenes).find(|scenes| is_series(scenes));
    let step = |place: usize| {
        let channel = |(name, first, scenes): &(&String, Channel, Vec<Scene>)| {
            scenes.get(place).map_or(Ok(first.clone()), |scene| named(scene, name))
        };
        let name = if dated.is_some() { None } else { model[place].channels[0].band()?.description() };
        Ok(Step {
            channels: all.iter().map(channel).collect::<Result<_>>()?,
            date: dated.and_then(|scenes| scenes[place].date),
            name,
        })
    };
    (0..model.len()).map(step).collect()
}

/// Whether its steps are told apart by their dates.
fn is_series(scenes: &[Scene]) -> bool {
    let has_names = scenes.first().is_some_and(|first| !first.names.is_empty());
    scenes.iter().all(|scene| scene.date.is_some())
        && (has_names || scenes.iter().any(|scene| scene.date != scenes[0].date))
}

/// Of a date's bands, the one that the input is called after.
fn named(scene: &Scene, input: &str) -> Result<Channel> {
    let exact = scene.names.iter().position(|own| own.eq_ignore_ascii_case(input));
    let role = spectral_role(input);
    let by_role = || {
        (0..scene.names.len()).find(|place| {
            role.is_some_and(|role| {
                spectral_role(&scene.names[*place]) == Some(role)
                    || scene.channels[*place].quantity().is_ok_and(|own| own.has_role(role))
            })
        })
    };
    let place = (scene.channels.len() == 1).then_some(0).or(exact).or_else(by_role);
    place.map(|place| scene.channels[place].clone()).ok_or_else(|| {
        err_argument!(
            "Each date of {} has the bands {}, and none is {input}. Call the input after one of them.",
            scene.channels[0].name(),
            scene.names.join(", ")
        )
    })
}
