//! Whether the scenes mean the same by their bands, codes and tags.

use std::collections::HashMap;

use geowarrant_sdk::Scene;
use geowarrant_sdk::prelude::*;

fn files(scenes: &[Scene]) -> impl Iterator<Item = &Scene> {
    scenes.chunk_by(|a, b| a.file == b.file).map(|steps| &steps[0])
}

/// Bands are matched by their place.
pub fn warn_of_band_order(scenes: &[Scene]) -> Result<()> {
    let names = |scene: &Scene| {
        scene
            .channels
            .iter()
            .map(|channel| Ok(channel.band()?.description().unwrap_or_default().to_lowercase()))
            .collect::<Result<Vec<_>>>()
    };
    let first = names(&scenes[0])?;
    for scene in files(scenes).skip(1) {
        let own = names(scene)?;
        if let Some((name, like)) =
            own.iter().zip(&first).find(|(name, like)| name != like && !name.is_empty() && first.contains(name))
        {
            let (file, model) = (scene.channels[0].name(), scenes[0].channels[0].name());
            call::warn(
                "bands_differ",
                format!(
                    "{file} has {name:?} where {model} has {like:?}, and they were combined. Reorder it with raster_convert and bands."
                ),
            );
        }
    }
    Ok(())
}

/// Warns if not.
pub fn classes_agree(scenes: &[Scene]) -> Result<bool> {
    let mut known = HashMap::new();
    for channel in files(scenes).map(|scene| &scene.channels[0]) {
        for class in channel.band()?.class_names().into_iter().filter(|class| !class.name.is_empty()) {
            let (name, file) = known.entry(class.value.to_bits()).or_insert((class.name.clone(), channel.name()));
            if !name.eq_ignore_ascii_case(&class.name) {
                let facts = format!("{} is {name:?} in {file} and {:?} in {}", class.value, class.name, channel.name());
                call::warn(
                    "classes_differ",
                    format!(
                        "{facts}, so the output mixes their meanings and has no names. Recode one with raster_classify."
                    ),
                );
                return Ok(false);
            }
        }
    }
    Ok(true)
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
