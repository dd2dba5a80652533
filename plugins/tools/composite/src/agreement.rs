//! Whether the scenes mean the same by their bands, codes and tags.

use std::collections::HashMap;

use geowarrant_kit::prelude::*;

fn files(scenes: &[Scene]) -> impl Iterator<Item = &Scene> {
    scenes.chunk_by(|a, b| a.file == b.file).map(|steps| &steps[0])
}

/// Without the later steps of a cube, which are stored as its first is.
pub fn distinct(scenes: &[Scene]) -> impl Iterator<Item = &Scene> {
    scenes
        .chunk_by(|a, b| a.file == b.file)
        .flat_map(|steps| if steps[0].channels[0].raster.is_cube() { &steps[..1] } else { steps })
}

/// After the stack has matched what it can by name. `are_chosen` says that the caller has picked bands by their place.
pub fn require_same_bands(scenes: &[Scene], are_chosen: bool) -> Result<()> {
    if let Some(other) = scenes.iter().find(|scene| scene.channels.len() != scenes[0].channels.len()) {
        let [first, other] =
            [&scenes[0], other].map(|scene| format!("{} has {}", scene.channels[0].name(), scene.channels.len()));
        bail_argument!("The rasters differ in their number of bands: {first}, and {other}. Choose some with bands.");
    }
    if let Some(other) = scenes
        .iter()
        .find(|scene| !scene.names.is_empty() && !scenes[0].names.is_empty() && scene.names != scenes[0].names)
    {
        let [first, other] = [&scenes[0], other].map(|scene| scene.names.join(", "));
        bail_argument!("One date has the bands {first}, and another {other}. Choose the same ones of each date.");
    }
    let names = |scene: &Scene| scene.channels.iter().map(Channel::band_name).collect::<Result<Vec<_>>>();
    let scenes = &scenes[Scene::first_named(scenes)?..];
    let (model, first) = (&scenes[0].channels[0], names(&scenes[0])?);
    for scene in files(scenes).skip(1).filter(|scene| !scene.is_step && !scenes[0].is_step) {
        for ((channel, own), like) in scene.channels.iter().zip(names(scene)?).zip(&first) {
            let Some((own, like)) = own.zip(like.as_ref()).filter(|(own, like)| own != *like) else { continue };
            // Files of one band are often named for their month or their source.
            let is_free = are_chosen || (first.len() == 1 && !(is_spectral(&own) && is_spectral(like)));
            if !is_free || model.namesake_of(channel)?.is_some() {
                let facts = format!("{} has {own:?} where {} has {like:?}", channel.name(), model.name());
                let remedy = "If they hold the same under other names, pass bands to take them by place. Otherwise choose matching ones with raster_convert";
                bail!("bands_differ", "{facts}, and their bands cannot be matched by name. {remedy}.");
            }
        }
    }
    Ok(())
}

/// Whether it is a sensor's name for a band, as in `nir`, `b08` or `sr b5`.
fn is_spectral(name: &str) -> bool {
    const COMMON: &[&str] =
        &["coastal", "blue", "green", "red", "rededge", "nir", "swir", "lwir", "pan", "vv", "vh", "hh", "hv", "b"];
    let last = name.trim_start_matches("sr ").trim_end_matches('a');
    name != "b" && COMMON.contains(&last.trim_end_matches(|letter: char| letter.is_ascii_digit()))
}

pub fn require_same_classes(scenes: &[Scene]) -> Result<()> {
    let mut known = HashMap::new();
    for channel in files(scenes).map(|scene| &scene.channels[0]) {
        for class in channel.band()?.class_names().into_iter().filter(|class| !class.name.is_empty()) {
            let (name, file) = known.entry(class.value.to_bits()).or_insert((class.name.clone(), channel.name()));
            if !name.eq_ignore_ascii_case(&class.name) {
                let facts = format!("{} is {name:?} in {file} and {:?} in {}", class.value, class.name, channel.name());
                bail!(
                    "classes_differ",
                    "{facts}, so their codes cannot be combined. Recode one with raster_classify, and give both the same names."
                );
            }
        }
    }
    Ok(())
}

/// Those of the first file that another does not share, such as its date.
pub fn own_tags(scenes: &[Scene]) -> Vec<String> {
    let mut tags = files(scenes).map(|scene| {
        scene.channels[0].raster.tags().into_iter().map(|tag| (tag.name, tag.value)).collect::<HashMap<_, _>>()
    });
    let (first, others): (_, Vec<_>) = (tags.next().unwrap_or_default(), tags.collect());
    first
        .into_iter()
        .filter(|(name, value)| others.iter().any(|other| other.get(name) != Some(value)))
        .map(|(name, _)| name)
        .collect()
}

/// A step from kelvins to degrees would pass for a change. The gate compares whole files, and this each step.
pub fn require_same_units(scenes: &[Scene]) -> Result<()> {
    for band in 0..scenes[0].channels.len() {
        let steps = distinct(scenes).filter_map(|scene| scene.channels.get(band));
        if let Some([(like, other), (own, one)]) = geowarrant_kit::scaling::differing_units(steps)? {
            let cause = format!("{} has a step in {one}, and {} one in {other}", own.name(), like.name());
            bail!("mixed_scaling", "{cause}, so they do not compare. Bring them to one unit with raster_calc first.");
        }
    }
    Ok(())
}
