//! What makes a stack unfit for its statistic.

use geowarrant_kit::prelude::*;

const SAMPLED_SCENES: usize = 6;
/// Less cloud than this hardly moves a mean.
const CLOUD_SHARE: f64 = 0.05;

/// Scenes whose own quality band shows clouds, under a statistic that does not resist them.
pub fn unmasked(scenes: &[Scene], statistic: Statistic) -> Result<Option<Fault>> {
    let raster = &scenes[0].channels[0].raster;
    if scenes[0].is_step || !matches!(statistic, Statistic::Mean | Statistic::Sum | Statistic::Std | Statistic::Trend) {
        return Ok(None);
    }
    for band in 1..=raster.band_count().min(32) {
        let (is_cloud, rule): (fn(f64) -> bool, _) = match raster.band(band)?.description().as_deref() {
            Some("SCL" | "scl") => (|code| code == 8.0 || code == 9.0, "mask_values: [3, 8, 9, 10]"),
            Some("QA_PIXEL" | "qa_pixel") => (|flags| flags as u64 & 8 != 0, "mask_bits: [1, 3, 4]"),
            _ => continue,
        };
        let own = scenes.iter().take(SAMPLED_SCENES).map(|scene| &scene.channels[0]);
        let samples = own.filter(|own| band <= own.raster.band_count()).map(|own| own.sibling(Some(band))?.sample());
        let codes = Vec::from_iter(samples.collect::<Result<Vec<_>>>()?.iter().flat_map(Sample::values));
        let share = codes.iter().filter(|code| is_cloud(**code)).count() as f64 / codes.len() as f64;
        let message = format!("Band {band} marks {} of the cells as cloud, and nothing hides them.", percent(share));
        let fault = Fault::new("clouds_kept", message).better(format!("mask_band: {band}, {rule}"), "hides them");
        return Ok((share > CLOUD_SHARE).then_some(fault));
    }
    Ok(None)
}

/// Whether it is of a kind that follows the seasons.
pub fn is_seasonal(channel: &Channel) -> Result<bool> {
    let quantity = channel.quantity()?;
    let may_be_index = quantity.is_plain() && channel.span()?.is_some_and(|span| !span.are_whole && span.size() <= 1.0);
    Ok(may_be_index || quantity.has_role("index") || quantity.has_role("temperature") || quantity.is_spectral())
}

/// A trend by the year, in something that follows the seasons, from dates that cannot tell the two apart.
pub fn seasons(scenes: &[Scene]) -> Result<Option<Fault>> {
    let years = Vec::from_iter(scenes.iter().filter_map(|scene| Some(scene.date?.years())));
    let apart = |one: &f64, other: &f64| 0.5 - ((one - other).rem_euclid(1.0) - 0.5).abs();
    let length = Span::of(years.iter().copied()).map_or(0.0, |span| span.high - span.low);
    let is_sparse = length < 1.0 || years.len() as f64 <= (2.0 * length + 1.0).min(24.0);
    if !is_sparse || years.iter().all(|other| apart(&years[0], other) < 0.25) {
        return Ok(None);
    }
    let quantity = scenes[0].channels[0].quantity()?;
    let fault =
        quantity.fault("seasons_differ", "Its dates lie in different seasons, whose cycle would pass for a trend.");
    Ok(is_seasonal(&scenes[0].channels[0])?
        .then(|| fault.better("dates from one season of each year", "compares like with like")))
}

/// Rain that never falls off from one step to the next is counted from the start, as forecasts give it.
pub fn running_totals(scenes: &[Scene]) -> Result<Option<Fault>> {
    let first = &scenes[0].channels[0];
    let named = first.band()?.tags().into_iter().any(|tag| {
        let text = tag.value.to_lowercase();
        text.contains("accumulated") || text.contains("cumulative")
    });
    let quantity = match scenes.len() >= 4 && named {
        true => first.quantity()?,
        false => return Ok(None),
    };
    let glance = |scene: &Scene| {
        let sample = Sample::glance(&scene.channels[0].band()?, scene.channels[0].grid.size)?;
        Ok(Vec::from_iter(sample.patches().flat_map(|(_, cells)| cells.iter().copied())))
    };
    let steps = scenes.iter().take(SAMPLED_SCENES).map(glance).collect::<Result<Vec<_>>>()?;
    let changes = || steps.array_windows().flat_map(|[early, late]| early.iter().zip(late).map(|(a, b)| b - a));
    let only_rises = changes().any(|change| change > 0.0) && !changes().any(|change| change < 0.0);
    let fault = quantity.fault("sums_running_totals", "Each step holds all the earlier ones.");
    Ok(only_rises.then(|| fault.better("the last step, less the first if that is not 0", "is the total")))
}
