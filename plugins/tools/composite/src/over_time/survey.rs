//! What the `change` domain is told: how many values the cells have, and whether they follow the seasons.

use geowarrant_kit::Moments;
use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::Fill;
use geowarrant_kit::sensors::Source;
use geowarrant_series::{Analysis, Method, Options, Traits, decimal_years};

use super::kernel::Cells;
use super::{Job, RasterSeries, sampled};
use crate::faults;

/// Along the diagonal, so many patches of so many cells a side.
const PATCHES: u32 = 3;
const SIDE: u32 = 16;
/// The domain is told of no more, evenly chosen.
const MOST_DATES: usize = 2000;
/// A cycle counts if its amplitude is this many of its standard errors.
const CLEAR: f64 = 5.0;

#[message]
struct Counting(Cells);

impl Kernel for Counting {
    type Task = ();
    /// The counts of the cells that have a value, and each step's mean.
    type Summary = (Vec<f64>, Vec<f64>);

    fn work(&self, block: &mut Block, (): ()) -> Result<Self::Summary> {
        let (Self(cells), mut counts) = (self, Vec::new());
        cells.for_each(&mut block.inputs, block.window.cells() as usize, |all| {
            let known = all.chunks(cells.length()).filter(|series| series.iter().any(|value| !value.is_nan()));
            counts.extend(known.map(|series| cells.analysis.count(series)));
        });
        let mean = |plane: &Vec<f64>| Extremes::of(plane).mean();
        Ok((
            counts,
            block.inputs[..block.inputs.len() - cells.hiding.len()].iter().step_by(cells.bands).map(mean).collect(),
        ))
    }
}

/// Whether a yearly cycle stands out from what else these values do.
fn has_cycle(dates: &[Date], means: &[f64]) -> bool {
    let Ok(analysis) = Analysis::new(Method::Harmonic, &Options::default(), dates, &[Traits::default()]) else {
        return false;
    };
    let (mut values, mut found) = (analysis.timeline.gather(|step| means[step]), [f64::NAN; 5]);
    analysis.run(&values, &mut found, &mut Default::default());
    let ([amplitude, _, _, residual, _], count) = (found, analysis.count(&values));
    values.retain(|value| !value.is_nan());
    amplitude > CLEAR * residual * (2.0 / (count - 4.0)).sqrt() && amplitude > 0.1 * Moments::of(&values).std()
}

pub fn facts(call: &RasterSeries, job: &Job) -> Result<facts::Change> {
    let (scenes, Size { width, height }) = (&job.scenes, job.frame.grid.size);
    let span =
        |length: u32, patch: u32| ((length - SIDE.min(length)) / (2 * PATCHES) * (2 * patch + 1), SIDE.min(length));
    let patch = |patch: u32| {
        let ((column, width), (row, height)) = (span(width, patch), span(height, patch));
        (Window { column, row, width, height }, ())
    };
    let (mut counts, mut is_seasonal) = (Vec::new(), faults::is_seasonal(&scenes[0].channels[0])?);
    job.with_blocks(|blocks| {
        blocks.run(&Counting(job.cells.clone()), (0..PATCHES).map(patch), |(own, means)| {
            counts.extend(own);
            is_seasonal |= has_cycle(&job.dates, &means);
            Ok(())
        })
    })?;
    let mut faults = Vec::from_iter(
        job.masks.first().map_or_else(|| faults::unmasked(scenes, Statistic::Trend), |mask| call.masks.fault(mask))?,
    );
    for channel in &scenes[0].channels {
        let fault = channel.quantity()?.check(if call.method == Method::GapFill {
            Operation::Interpolate
        } else {
            Operation::Spread
        });
        faults.extend(
            fault
                .filter(|fault| faults.iter().all(|known| known.code != fault.code))
                .map(|fault| Fault::new(&fault.code, fault.message)),
        );
    }
    // A gap that is stored as 0 would pass for a loss. Marks such as -9999 end the call instead.
    for channel in sampled(scenes).map(|scene| &scene.channels[0]) {
        let fill = Fill::find(&channel.sample()?).filter(|fill| !fill.is_sentinel());
        if let Some(fill) = fill.filter(|_| channel.dataset.setting("src_nodata").is_none()) {
            faults.push(Fault::new("undeclared_nodata", format!("{}: {}", channel.name(), fill.describe())));
            break;
        }
    }
    let mut dates = decimal_years(&job.dates);
    dates.sort_by(f64::total_cmp);
    dates.dedup();
    // An odd step, so that it does not fall on the same months of each year.
    let step = if dates.len() > MOST_DATES { 6 * dates.len().div_ceil(6 * MOST_DATES) + 1 } else { 1 };
    Ok(facts::Change {
        dates: dates.into_iter().step_by(step).map(|date| (date * 1e4).round() / 1e4).collect(),
        usual_count: median(&mut counts)
            .or(Some(job.cells.analysis.count(&vec![0.0; job.cells.analysis.timeline.len()]))),
        is_seasonal,
        sources: Source::of_scenes(scenes),
        band: Some(scenes[0].channels[0].index),
        scaled: call.stack.scaled,
        faults,
    })
}
