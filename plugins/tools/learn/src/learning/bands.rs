//! The bands that a model learns from, or is applied to.

use geowarrant_kit::facts::BandProfile;
use geowarrant_kit::prelude::*;

const MOST_BANDS: usize = 250;

/// The bands that were chosen, or else those with the model's names in its order, or else all.
pub fn choose(first: Channel, chosen: Option<&[u32]>, wanted: Option<&[BandProfile]>) -> Result<Vec<Channel>> {
    let numbers = chosen.map(<[u32]>::to_vec).map_or_else(|| first.raster.data_bands(), Ok)?;
    if numbers.len() > MOST_BANDS {
        bail!(
            "limit_exceeded",
            "{} has {} bands, and a model takes {MOST_BANDS}. Choose some with bands.",
            first.name(),
            numbers.len()
        );
    }
    let all = numbers.into_iter().map(|band| first.sibling(Some(band))).collect::<Result<Vec<_>>>()?;
    let Some(wanted) = wanted else { return Ok(all) };
    let own =
        all.iter().map(|channel| Ok([channel.band_name()?, channel.quantity()?.role])).collect::<Result<Vec<_>>>()?;
    let matched = |key: usize| {
        let only = |band: &BandProfile| {
            let name = [&band.name, &band.role][key].as_ref().filter(|_| chosen.is_none())?;
            <[u32; 1]>::try_from(indices_where(&own, |own| own[key].as_ref() == Some(name)))
                .ok()
                .map(|[place]| place as usize)
        };
        let places = wanted.iter().map(only).collect::<Option<Vec<_>>>()?;
        (std::collections::BTreeSet::from_iter(&places).len() == places.len()).then_some(places)
    };
    match matched(0).or_else(|| matched(1)) {
        Some(places) => Ok(places.into_iter().map(|place| all[place].clone()).collect()),
        None if all.len() == wanted.len() => Ok(all),
        None => {
            let names = Vec::from_iter(wanted.iter().filter_map(|band| band.name.as_deref())).join(", ");
            let cause = format!(
                "The model learnt from {} band(s) ({}), and is given {}",
                wanted.len(),
                clip(&names, 300),
                all.len()
            );
            Err(err!("bands_differ", "{cause}. Choose the same ones, in order, with bands."))
        }
    }
}

/// A scene's border is 0 in every band. One band alone may not show that, where dark water comes near 0.
pub fn collar(channels: &[Channel]) -> Result<Option<Fault>> {
    if channels.len() < 3 || channels[0].dataset.setting("src_nodata").is_some() {
        return Ok(None);
    }
    let Size { width, height } = channels[0].grid.size;
    let corners = [[0, 0], [width - 1, 0], [0, height - 1], [width - 1, height - 1]];
    let stored = Vec::from_iter(channels.iter().map(|channel| channel.clone().scaled_if(Some(false))));
    let has_one = crate::labelled::values_at(&stored, &corners)?
        .chunks(channels.len())
        .any(|bands| bands.iter().all(|value| *value == 0.0));
    let message = format!(
        "A corner of {} is 0 in every band, like a scene's border, and such cells would be taken for ground.",
        channels[0].name()
    );
    Ok(has_one.then(|| Fault::new("undeclared_nodata", message).better("src_nodata: 0", "leaves them out")))
}
