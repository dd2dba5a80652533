//! Reducing the cells under many zones, a block at a time, so that each block is decoded once for all of them.

use std::collections::{BTreeMap, HashMap};

use geowarrant_kit::blocks::SIDE;
use geowarrant_kit::prelude::*;
use geowarrant_kit::ranks::{Binning, Bins, Quantiles};

use crate::figures::{Figures, Wanted, too_many_values};
use crate::taken::{Row, Taken};
use crate::totals::Totals;
use crate::zone::{Outline, Zone, union};
use crate::{Rule, cover};

/// A zone of up to this many cells has its quantiles read from its sorted values. Larger ones take further passes.
const SORTED_CELLS: u64 = 250_000;
/// The same over all the zones in one row of blocks, which are in memory together.
const SORTED_CELLS_IN_A_ROW: u64 = 3_000_000;
/// For a majority.
const MAX_DISTINCT_VALUES: usize = 70_000;
/// Over all the bands of a block.
const MOST_CELLS: u64 = 1 << 21;
const MOST_BANDS: usize = 1 << 17;

pub struct Reduction<'a> {
    pub wanted: &'a Wanted,
    pub rule: Rule,
    /// On the same grid.
    pub weights: Option<&'a Channel>,
    /// Needed for areas, and to weight by them.
    pub footprints: Option<&'a Footprints>,
    /// None for each zone whose cells differ.
    pub by_area: Option<bool>,
}

#[message]
struct Reducing {
    rule: Rule,
    bands: usize,
    /// They are the last input.
    has_weights: bool,
    footprints: Option<Footprints>,
    with_areas: bool,
    with_heading: bool,
}

/// What lies in one block of one zone.
#[message]
struct Part {
    zone: usize,
    outline: Outline,
    by_area: bool,
    /// For each band, how its values are to be binned.
    binnings: Vec<Option<Binning>>,
}

impl Kernel for Reducing {
    type Task = Vec<Part>;
    /// For each part, its zone and what each band holds there.
    type Summary = Vec<(usize, Vec<(Totals, Bins)>)>;

    fn work(&self, block: &mut Block, parts: Vec<Part>) -> Result<Self::Summary> {
        let (mut shares, mut areas, mut taken, mut summary) = (Vec::new(), Vec::new(), Taken::default(), Vec::new());
        for Part { zone, outline, by_area, binnings } in parts {
            let footprints = self.footprints.as_ref().filter(|_| by_area || self.with_areas);
            let Some(span @ [first, end]) = outline.span() else { continue };
            cover::measure(&outline, span, self.rule, &mut shares);
            let (width, mut bands) = ((end[0] - first[0]) as usize, Vec::new());
            for (band, binning) in binnings.iter().enumerate() {
                taken.clear();
                for (row, shares) in (first[1]..).zip(shares.chunks_exact(width + 1)) {
                    let start =
                        (row - block.window.row) as usize * block.stride() + (first[0] - block.window.column) as usize;
                    let weights = self.has_weights.then(|| &block.inputs[self.bands][start..][..width]);
                    areas.clear();
                    footprints.iter().for_each(|footprints| {
                        footprints.for_each(row, first[0]..end[0], |cell| areas.push(cell.area))
                    });
                    let (values, areas) = (&block.inputs[band][start..][..width], footprints.map(|_| &areas[..]));
                    taken.add(Row { values, shares: &shares[..width], weights, areas }, by_area)?;
                }
                let cells = taken.values().iter().copied().zip(taken.weights().iter().copied());
                let weighted = cells.filter(|(_, weight)| *weight > 0.0);
                bands.push((
                    Totals::of(&taken, self.with_heading),
                    binning.as_ref().map(|binning| binning.tally(weighted)).unwrap_or_default(),
                ));
            }
            summary.push((zone, bands));
        }
        Ok(summary)
    }
}

impl Reduction<'_> {
    /// For each zone, the figures of each channel. The channels are on one grid.
    pub fn run(&self, channels: &[&Channel], zones: &[Zone]) -> Result<Vec<Vec<Figures>>> {
        let mut by_block: BTreeMap<[u32; 2], Vec<(usize, Outline)>> = BTreeMap::new();
        // Points are gathered by the file's own blocks, so that no strip or chunk is decoded for lying between them.
        let are_points = zones.iter().all(|zone| zone.outline.rings.is_empty() && zone.outline.cells.len() <= 1);
        let Size { width, height } = channels[0].band()?.block_size();
        let sides = [width.clamp(1, MOST_CELLS as u32 / height.clamp(1, SIDE)), height.clamp(1, SIDE)];
        for (number, zone) in zones.iter().enumerate() {
            if are_points && let [[column, row]] = zone.outline.cells[..] {
                by_block.entry([row / sides[1], column / sides[0]]).or_default().push((number, zone.outline.clone()));
                continue;
            }
            zone.outline
                .by_block()
                .into_iter()
                .for_each(|(block, part)| by_block.entry(block).or_default().push((number, part)));
        }
        let largest = by_block
            .values()
            .filter_map(|parts| window_round(parts.iter().map(|(_, part)| part)))
            .map(Window::cells)
            .max()
            .unwrap_or(1);
        let mut all: Vec<Vec<Figures>> = zones.iter().map(|_| Vec::new()).collect();
        let by_area: Vec<bool> = zones.iter().map(|zone| self.weighs(zone)).collect();
        for channels in
            channels.chunks(((MOST_CELLS / largest.max(zones.len() as u64 / 8)) as usize).clamp(1, MOST_BANDS))
        {
            let figures = Passes { reduction: self, channels, by_block: &by_block, by_area: &by_area }
                .run(&self.which_to_sort(zones, channels.len()))?;
            all.iter_mut().zip(figures).for_each(|(all, more)| all.extend(more));
        }
        Ok(all)
    }

    fn which_to_sort(&self, zones: &[Zone], bands: usize) -> Vec<bool> {
        let (mut by_row, has_quantiles) = (HashMap::new(), !self.wanted.fractions().is_empty());
        let mut is_small = |zone: &Zone| {
            let Some(window) = window_round([&zone.outline].into_iter()) else { return false };
            let (cells, in_row) = (window.cells() * bands as u64, by_row.entry(window.row / SIDE).or_insert(0));
            (cells <= SORTED_CELLS && *in_row <= SORTED_CELLS_IN_A_ROW).then(|| *in_row += cells).is_some()
        };
        zones.iter().map(|zone| self.wanted.counts_classes() || (has_quantiles && is_small(zone))).collect()
    }
}

struct Passes<'a> {
    reduction: &'a Reduction<'a>,
    channels: &'a [&'a Channel],
    by_block: &'a BTreeMap<[u32; 2], Vec<(usize, Outline)>>,
    /// For each zone.
    by_area: &'a [bool],
}

impl Passes<'_> {
    fn run(&self, is_sorted: &[bool]) -> Result<Vec<Vec<Figures>>> {
        let mut all: Vec<Vec<Figures>> =
            is_sorted.iter().map(|_| self.channels.iter().map(|_| Figures::default()).collect()).collect();
        let first: Vec<_> =
            is_sorted.iter().map(|is_sorted| vec![is_sorted.then_some(Binning::Exact); self.channels.len()]).collect();
        self.pass(&first, |zone, band, totals, bins| {
            all[zone][band].totals = totals;
            all[zone][band].conclude(&bins, self.reduction.wanted)
        })?;
        loop {
            let unfinished = |bands: &Vec<Figures>| {
                let binnings: Vec<_> =
                    bands.iter().map(|figures| figures.quantiles.as_ref().and_then(Quantiles::binning)).collect();
                if binnings.iter().any(Option::is_some) { binnings } else { Vec::new() }
            };
            let binnings: Vec<_> = all.iter().map(unfinished).collect();
            if binnings.iter().all(Vec::is_empty) {
                return Ok(all);
            }
            self.pass(&binnings, |zone, band, _, bins| {
                all[zone][band].quantiles.iter_mut().for_each(|quantiles| quantiles.narrow(&bins));
                Ok(())
            })?;
        }
    }

    /// Leaves out the zones without binnings. `finish` gets each band of the others after their last block.
    fn pass(
        &self,
        binnings: &[Vec<Option<Binning>>],
        mut finish: impl FnMut(usize, usize, Totals, Bins) -> Result<()>,
    ) -> Result<()> {
        let Reduction { wanted, rule, weights, footprints, .. } = *self.reduction;
        let (mut parts_left, mut open) = (vec![0u32; binnings.len()], HashMap::new());
        self.by_block.values().flatten().for_each(|(zone, _)| parts_left[*zone] += 1);
        let task = |parts: &Vec<(usize, Outline)>| {
            let part = |(zone, outline): &(usize, Outline)| Part {
                zone: *zone,
                outline: outline.clone(),
                by_area: self.by_area[*zone],
                binnings: binnings[*zone].clone(),
            };
            let parts: Vec<Part> = parts.iter().filter(|(zone, _)| !binnings[*zone].is_empty()).map(part).collect();
            Some((window_round(parts.iter().map(|part| &part.outline))?, parts))
        };
        let kernel = Reducing {
            rule,
            bands: self.channels.len(),
            has_weights: weights.is_some(),
            footprints: footprints.filter(|_| self.by_area.contains(&true) || wanted.needs_areas()).cloned(),
            with_areas: wanted.needs_areas(),
            with_heading: wanted.has(Statistic::CircularMean),
        };
        let blocks =
            self.channels.iter().copied().chain(weights).fold(Blocks::new(self.channels[0].grid.size), Blocks::input);
        blocks.run(&kernel, self.by_block.values().filter_map(task), |parts| {
            for (zone, mut bands) in parts {
                if let Some(earlier) = open.remove(&zone) {
                    let later = std::mem::replace(&mut bands, earlier);
                    for ((totals, bins), more) in bands.iter_mut().zip(later) {
                        totals.merge(&more.0);
                        bins.merge(more.1);
                    }
                }
                if wanted.counts_classes() && bands.iter().any(|(_, bins)| bins.0.len() > MAX_DISTINCT_VALUES) {
                    return Err(too_many_values("a majority or fractions", MAX_DISTINCT_VALUES));
                }
                parts_left[zone] -= 1;
                match parts_left[zone] {
                    0 => bands
                        .into_iter()
                        .enumerate()
                        .try_for_each(|(band, (totals, bins))| finish(zone, band, totals, bins))?,
                    _ => drop(open.insert(zone, bands)),
                }
            }
            Ok(())
        })
    }
}

pub fn window_round<'a>(parts: impl Iterator<Item = &'a Outline>) -> Option<Window> {
    let [first, end] = parts.filter_map(Outline::span).reduce(union)?;
    Some(Window { column: first[0], row: first[1], width: end[0] - first[0], height: end[1] - first[1] })
}

impl Reduction<'_> {
    /// Whether a zone's cells are weighed by their ground areas.
    pub fn weighs(&self, zone: &Zone) -> bool {
        let Some((footprints, [first, end])) = self.footprints.zip(zone.outline.span()) else { return false };
        self.by_area.unwrap_or_else(|| footprints.are_uneven(first[0]..end[0], first[1]..end[1]))
    }
}

impl Wanted {
    /// What `area_weighted` comes to when it is left out: none for wherever cells differ. An amount per cell has its cell's area in it already.
    pub fn weighing(&self, stated: Option<bool>, values: &Channel, weights: Option<&Channel>) -> Result<Option<bool>> {
        let are_amounts = |weights: &Channel| {
            let is_density = matches!(weights.quantity()?.kind, Kind::Density | Kind::Ratio);
            let is_share = weights.sample()?.range().is_some_and(|(_, high)| high * weights.scaling.scale <= 1.0);
            Ok::<_, Error>(weights.kind()? == DataKind::Count || !(is_density || is_share))
        };
        let is_plain = || {
            Ok::<_, Error>(
                !self.averages() || values.kind()? == DataKind::Count || weights.map_or(Ok(false), are_amounts)?,
            )
        };
        if self.has(Statistic::ClassAreas) {
            return if stated == Some(false) {
                Err(err_argument!("class_areas are on the ground. Leave out area_weighted."))
            } else {
                Ok(Some(true))
            };
        }
        Ok(if stated.is_none() && is_plain()? { Some(false) } else { stated })
    }
}
