//! Turning traced chains into features.

use geowarrant_kit::prelude::*;

use crate::chains::{Chain, Chains};
use crate::polygons;
use crate::squares::Tracing;

/// Bands are held in memory until the last block, and one polygon must fit in the 128 MiB of a call to the host.
const MAX_BAND_VERTICES: usize = 7_000_000;
/// In cells. A smaller ring goes round a single value that equals its level.
const SPECK: f64 = 1e-4;

/// `levels` are as the caller spelled them, and `range` is that of the values.
pub fn trace(
    mut drawing: Drawing,
    channel: &Channel,
    tracing: &Tracing,
    levels: &[f64],
    range: (f64, f64),
) -> Result<()> {
    // A band touches itself where two missing cells meet at a corner.
    drawing.repairs = tracing.makes_bands;
    let (mut chains, mut rings, mut vertices) = (Chains::default(), vec![Vec::new(); levels.len() + 1], 0);
    let mut take = |chain: Chain| {
        let (line, mut places) = (chain.ends[0].line as usize, Vec::from(chain.places));
        if places.iter().all(|place| (0..2).all(|axis| (place[axis] - places[0][axis]).abs() < SPECK)) {
            return Ok(());
        }
        if !tracing.makes_bands {
            // On the map, a line has the higher ground on its right.
            if !drawing.mirrors() {
                places.reverse();
            }
            return drawing.line(&places, vec![json!(levels[line])]);
        }
        rings[line].push(places);
        Ok(())
    };
    channel.blocks().halo(1).fold(tracing, |traced| {
        vertices += traced.iter().map(|chain| chain.places.len()).sum::<usize>();
        if tracing.makes_bands && vertices > MAX_BAND_VERTICES {
            let remedy = "Use fewer levels, lines, or a coarser raster";
            bail!("limit_exceeded", "The bands have more than {MAX_BAND_VERTICES} vertices. {remedy}.");
        }
        traced.into_iter().for_each(|chain| chains.add(chain));
        chains.closed.drain(..).try_for_each(&mut take)
    })?;
    chains.finish().into_iter().try_for_each(take)?;

    for (band, rings) in rings.into_iter().enumerate() {
        let limits =
            [band.checked_sub(1).map_or(range.0, |below| levels[below]), levels.get(band).copied().unwrap_or(range.1)];
        for polygon in polygons::gather(&rings) {
            drawing.polygon(
                &polygon.into_iter().map(|ring| &rings[ring]).collect::<Vec<_>>(),
                limits.map(Value::from).into(),
            )?;
        }
    }
    drawing.finish()
}
