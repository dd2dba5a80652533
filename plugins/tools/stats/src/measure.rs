//! Reading the raster: all wanted bands together, as often as their statistics need.

use geowarrant_kit::prelude::*;

use crate::Request;
use crate::cell::usable_values;
use crate::classes::{Classes, MAX_CLASSES};
use crate::ground::GroundMean;
use crate::result::{BandStatistics, Scaled};
use crate::sampling::{self, Reservoir};
use crate::summary::Summary;

/// Over all bands: 64 MiB.
const BUCKETS_PER_PASS: usize = 128;
/// Over all bands: 128 MiB.
const MAX_SAMPLED_VALUES: u64 = 1 << 24;

/// Over all bands, for saving a second pass. A small raster is quicker to read again.
const SPARE_BYTES: usize = 96 << 20;
const SMALL_RASTER_CELLS: u64 = 1 << 22;

struct Tally {
    index: u32,
    band: Band,
    kind: DataKind,
    summary: Summary,
    classes: Option<Classes>,
    reservoir: Option<Reservoir>,
    infinite: u64,
    ground: GroundMean,
    /// For decibels: the sum of their powers, and how many there are.
    powers: Option<[f64; 2]>,
}

pub fn bands(raster: &Raster, dataset: &Dataset, bands: &[u32], request: &Request) -> Result<Vec<BandStatistics>> {
    let size = raster.size();
    let sample_size = request.sample_size.filter(|wanted| *wanted < size.cells());
    let windows = match sample_size {
        Some(_) if size.cells() > sampling::READ_WHOLE_UP_TO => sampling::patches(size),
        _ => raster.windows(bands.len())?,
    };
    let capacity = sample_size.map(|wanted| wanted.min(MAX_SAMPLED_VALUES / bands.len() as u64) as usize);
    let may_save_pass = capacity.is_none() && request.bins.is_none() && size.cells() > SMALL_RASTER_CELLS;
    let spare_bytes = if may_save_pass { SPARE_BYTES / bands.len() } else { 0 };
    let mut tallies = bands
        .iter()
        .map(|index| Tally::new(raster, dataset, *index, capacity, spare_bytes))
        .collect::<Result<Vec<_>>>()?;

    let has_classes = tallies.iter().any(|tally| tally.classes.is_some());
    let placement = raster.placement(&dataset.name).ok().filter(|_| has_classes);
    let footprints = dataset.channel_on_any_grid(Some(bands[0])).and_then(|channel| channel.footprints()).ok();
    let uneven = footprints.as_ref().filter(|footprints| footprints.are_uneven(0..size.width, 0..size.height));
    call::begin_step("Reading cells", 0.5);
    raster.for_each_window(bands, &windows, |tiles| first_pass(&mut tallies, tiles, placement.as_ref(), uneven))?;
    later_passes(raster, &windows, &mut tallies, request)?;

    let expansion = size.cells() as f64 / windows.iter().map(|window| window.cells()).sum::<u64>() as f64;
    if expansion > 1.0 {
        warning!(
            "sampled",
            "Only {} of the raster was read, in patches, so counts and areas are estimates too.",
            report::percent(1.0 / expansion)
        );
    }
    tallies.iter().map(|tally| tally.finish(raster, request, expansion, footprints.is_some())).collect()
}

fn first_pass(
    tallies: &mut [Tally],
    tiles: Vec<Tile>,
    placement: Option<&Placement>,
    uneven: Option<&Footprints>,
) -> Result<()> {
    let areas = placement.map(|placed| placed.cell_areas(tiles[0].window)).transpose()?;
    for (tally, tile) in tallies.iter_mut().zip(tiles) {
        if let Some(classes) = &mut tally.classes {
            classes.add(&tile.clone().into_cells(), areas.as_deref());
        }
        uneven.into_iter().for_each(|footprints| tally.ground.add(&tile, footprints));
        if let Some([sum, count]) = &mut tally.powers {
            let mut cells = tile.clone().into_cells();
            Scaling::of(&tally.band).apply(&mut cells);
            for decibels in cells.into_iter().filter(|cell| cell.is_finite()) {
                (*sum, *count) = (*sum + 10f64.powf(decibels / 10.0), *count + 1.0);
            }
        }
        let (values, infinite) = usable_values(tile);
        tally.infinite += infinite;
        tally.add(&values);
    }
    Ok(())
}

fn later_passes(raster: &Raster, windows: &[Window], tallies: &mut [Tally], request: &Request) -> Result<()> {
    let buckets = BUCKETS_PER_PASS.div_ceil(tallies.len());
    let mut unfinished = Vec::new();
    for tally in tallies {
        let Some(reservoir) = &tally.reservoir else {
            unfinished.push(tally);
            continue;
        };
        tally.summary.add(&reservoir.values);
        while tally.summary.end_pass(request, buckets)? {
            tally.summary.add(&reservoir.values);
        }
    }
    let mut left = 0.5;
    loop {
        let wanting =
            unfinished.into_iter().map(|tally| Ok(tally.summary.end_pass(request, buckets)?.then_some(tally)));
        unfinished = wanting.filter_map(Result::transpose).collect::<Result<_>>()?;
        if unfinished.is_empty() {
            return Ok(());
        }
        left /= 10.0;
        call::begin_step("Finding percentiles", 1.0 - left);
        let bands: Vec<u32> = unfinished.iter().map(|tally| tally.index).collect();
        let is_needed = |(index, _): &(usize, &Window)| unfinished.iter().any(|tally| tally.summary.needs(*index));
        let needed: Vec<_> = windows.iter().enumerate().filter(is_needed).map(|(_, window)| *window).collect();
        raster.for_each_window(&bands, &needed, |tiles| {
            unfinished.iter_mut().zip(tiles).for_each(|(tally, tile)| tally.add(&usable_values(tile).0));
            Ok(())
        })?;
    }
}

impl Tally {
    fn new(
        raster: &Raster,
        dataset: &Dataset,
        index: u32,
        sample_size: Option<usize>,
        spare_bytes: usize,
    ) -> Result<Self> {
        let (band, quantity) = (raster.band(index)?, raster.quantity(dataset, index)?);
        let kind = quantity.data_kind();
        Ok(Self {
            summary: Summary::new(&band, spare_bytes),
            classes: (kind == DataKind::Categorical).then(Classes::default),
            reservoir: sample_size.map(Reservoir::new),
            infinite: 0,
            ground: GroundMean::default(),
            powers: (quantity.kind == Kind::Logarithm).then_some([0.0; 2]),
            index,
            band,
            kind,
        })
    }

    fn add(&mut self, values: &Values) {
        match (&mut self.reservoir, values) {
            (Some(reservoir), Values::Single(values)) => reservoir.offer(values),
            (Some(reservoir), Values::Double(values)) => reservoir.offer(values),
            (None, Values::Single(values)) => self.summary.add(values),
            (None, Values::Double(values)) => self.summary.add(values),
        }
    }

    fn finish(&self, raster: &Raster, request: &Request, expansion: f64, is_placed: bool) -> Result<BandStatistics> {
        self.warn(raster)?;
        let used = self.summary.totals.count;
        let valid_count =
            (self.reservoir.as_ref().map_or(used, |reservoir| reservoir.offered) as f64 * expansion).round() as u64;
        let (scale, offset) = (self.band.scale(), self.band.offset());
        let classes = self.classes.as_ref().filter(|classes| !classes.is_overfull());
        let ground_mean = self.ground.mean().or((is_placed && used > 0).then_some(self.summary.totals.moments.mean));
        let (unit, is_scaled) = (self.band.unit().map(|unit| report::clip(&unit, 100)), (scale, offset) != (1.0, 0.0));
        Ok(BandStatistics {
            band: self.index,
            stored: self.summary.figures(request, ground_mean, 1.0, 0.0),
            valid_count,
            nodata_count: raster.size().cells() - valid_count,
            sample_count: (used < valid_count || expansion > 1.0).then_some(used),
            data_kind: self.kind,
            power_mean: self.powers.filter(|[_, count]| *count > 0.0).map(|[sum, count]| 10.0 * (sum / count).log10()),
            unit: unit.clone().filter(|_| !is_scaled),
            scaled: is_scaled.then(|| Scaled {
                scale,
                offset,
                unit,
                figures: self.summary.figures(request, ground_mean, scale, offset),
            }),
            histogram: self.summary.bins(),
            classes: classes.map(|classes| classes.rows(&self.band, expansion)),
        })
    }

    /// What would make the figures mislead.
    fn warn(&self, raster: &Raster) -> Result<()> {
        let (index, totals) = (self.index, self.summary.totals);
        match self.kind {
            DataKind::Categorical => warning!(
                "arithmetic_on_classes",
                "Band {index} holds classes, so its mean and percentiles mean nothing; use classes. If it does not, pass data_kind."
            ),
            DataKind::Circular => warning!(
                "arithmetic_on_angles",
                "Band {index} holds angles, and these figures treat 359 and 1 as far apart. If it does not, pass data_kind."
            ),
            _ => {}
        }
        if self.powers.is_some() {
            warning!(
                "arithmetic_on_logarithms",
                "Band {index} holds decibels, whose own mean is below the mean power. Use power_mean."
            );
        }
        if self.classes.as_ref().is_some_and(Classes::is_overfull) {
            warning!(
                "too_many_classes",
                "Band {index} has over {MAX_CLASSES} different values, so no classes are listed."
            );
        }
        if self.infinite > 0 {
            warning!(
                "infinite_values",
                "Band {index} has {} infinite cells, which are counted as nodata.",
                self.infinite
            );
        }
        // The sample may miss a rare fill value, but the extremes do not.
        if self.kind != DataKind::Categorical
            && totals.count > 0
            && [totals.min, totals.max].into_iter().any(Fill::is_usual)
        {
            let sample = Sample::standard(&self.band, raster.size())?;
            if let Some(fill) = Fill::among(&sample, [totals.min, totals.max]) {
                warning!("undeclared_nodata", "Band {index}: {}", fill.describe());
            }
        }
        if totals.count > 0 {
            self.band.warn_of_rounding(index, (totals.min, totals.max));
        }
        Ok(())
    }
}
