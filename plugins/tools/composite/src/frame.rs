//! The grid that holds all the scenes, and how each is read onto it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use geowarrant_kit::blocks::Resampled;
use geowarrant_kit::prelude::*;

/// So many of the files that are resampled stand for all at the gate.
const MOST_JUDGED: usize = 64;

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Resampling {
    Nearest,
    Bilinear,
    Cubic,
    Average,
    Mode,
}

/// The first column and row, and those after the last.
type Extent = [[i64; 2]; 2];

pub struct Frame {
    pub grid: Grid,
    /// For each scene, where it lies on the grid.
    extents: Vec<Extent>,
    /// By file, for those whose cells are not the grid's.
    resampled: BTreeMap<usize, Resampled>,
    resampling: Option<Resampling>,
    /// Every cell lies in some scene.
    pub is_covered: bool,
}

/// With whether it must be resampled.
fn extent_on(own: &Channel, like: &Channel, resampling: Option<Resampling>) -> Result<(Extent, bool)> {
    let remedy = |mut error: Error| {
        error.message.insert_str(0, "Pass resampling to bring all onto the first one's cells, or do so yourself. ");
        error
    };
    let first = match (own.find_origin(like)?, resampling) {
        (Some(first), _) => first,
        (None, None) => own.origin_on(like).map_err(remedy)?,
        (None, Some(_)) => {
            [own, like]
                .into_iter()
                .try_for_each(|channel| Crs::required(channel.raster.crs()?, channel.name()).map(drop))?;
            let lost = || {
                err!(
                    "no_transformation",
                    "The CRS of {} cannot show all of {}. Put a raster in another CRS first.",
                    like.name(),
                    own.name()
                )
            };
            return Ok((own.span_on(like)?.ok_or_else(lost)?, true));
        }
    };
    let Size { width, height } = own.grid.size;
    Ok(([first, [first[0] + i64::from(width), first[1] + i64::from(height)]], false))
}

/// The fewest and the most extents that lie over one cell of a grid that starts at 0.
fn depths(extents: &[Extent], size: Size) -> [usize; 2] {
    let mut counts = BTreeMap::new();
    extents.iter().for_each(|extent| *counts.entry(*extent).or_insert(0) += 1);
    let (distinct, mut range) = (Vec::<(Extent, i64)>::from_iter(counts), [usize::MAX, 0]);
    let rows = distinct.iter().flat_map(|([first, end], _)| [first[1], end[1]]).chain([0]);
    for row in BTreeSet::from_iter(rows).range(..i64::from(size.height)) {
        let (mut changes, mut depth) = (BTreeMap::from([(0, 0)]), 0);
        for ([first, end], count) in distinct.iter().filter(|([first, end], _)| (first[1]..end[1]).contains(row)) {
            *changes.entry(first[0]).or_default() += count;
            *changes.entry(end[0]).or_default() -= count;
        }
        for (_, change) in changes.range(..i64::from(size.width)) {
            depth += change;
            range = [range[0].min(depth as usize), range[1].max(depth as usize)];
        }
    }
    range
}

impl Frame {
    /// On the cells of the first.
    pub fn round(scenes: &[Scene], resampling: Option<Resampling>) -> Result<Self> {
        let (like, mut extents, mut misfits) = (&scenes[0].channels[0], Vec::new(), Vec::new());
        for steps in scenes.chunk_by(|a, b| a.file == b.file) {
            let (extent, is_misfit) = extent_on(&steps[0].channels[0], like, resampling)?;
            misfits.extend(is_misfit.then_some(extents.len()));
            extents.extend(steps.iter().map(|_| extent));
        }
        let first = [0, 1].map(|axis| extents.iter().map(|[first, _]| first[axis]).min().unwrap_or(0));
        extents
            .iter_mut()
            .flatten()
            .for_each(|corner| *corner = [0, 1].map(|axis| corner[axis].saturating_sub(first[axis])));
        let [Ok(width), Ok(height)] =
            [0, 1].map(|axis| i32::try_from(extents.iter().map(|[_, end]| end[axis]).max().unwrap_or(0)))
        else {
            bail!("limit_exceeded", "The rasters lie too far apart for one grid. Combine those that lie together.");
        };
        let (turn, [across, _]) = (like.raster.period()?, like.grid.transform.resolution());
        let widest = extents.iter().map(|[first, end]| end[0] - first[0]).max().unwrap_or_default();
        if turn.is_some_and(|turn| i64::from(width) > widest && f64::from(width - 2) * across > turn) {
            let remedy =
                format!("Bring the others to the first with raster_reproject and like: {}.", json!(like.name()));
            bail!(
                "grid_mismatch",
                "The rasters count longitudes from different meridians, and together span more than a turn. {remedy}"
            );
        }
        let part = |[own, end]: Extent| {
            let corner = Point::new((first[0] + own[0]) as f64, (first[1] + own[1]) as f64);
            let size = Size { width: (end[0] - own[0]).max(1) as u32, height: (end[1] - own[1]).max(1) as u32 };
            Grid { size, transform: like.grid.transform.starting_at(corner) }
        };
        let (grid, mut resampled) = (part([[0, 0], [width.into(), height.into()]]), BTreeMap::new());
        if let Some((crs, method)) = like.raster.crs()?.map(Rc::new).zip(resampling) {
            for step in misfits.iter().copied() {
                let warp = Warp::new(&scenes[step].channels[0].raster);
                warp.set_resampling(&spelled(method));
                resampled.insert(scenes[step].file, Resampled { warp, grid: part(extents[step]), crs: crs.clone() });
            }
        }
        let is_covered = resampled.is_empty() && depths(&extents, grid.size)[0] > 0;
        Ok(Self { grid, extents, resampled, resampling, is_covered })
    }

    pub fn resamples(&self) -> bool {
        !self.resampled.is_empty()
    }

    /// How many of these steps a whole sum has: the most that lie over one cell, or the number of their dates if that is more.
    pub fn depth(&self, scenes: &[Scene], steps: &[usize]) -> usize {
        let dates = BTreeSet::from_iter(steps.iter().filter_map(|step| scenes[*step].date));
        depths(&Vec::from_iter(steps.iter().map(|step| self.extents[*step])), self.grid.size)[1].max(dates.len())
    }

    /// For the quality band of a scene that is resampled. Its codes are never blended.
    pub fn resampled_mask(&self, scene: &Scene, mask: &Channel) -> Result<Option<Resampled>> {
        let Some(Resampled { grid, crs, .. }) = self.resampled.get(&scene.file) else { return Ok(None) };
        if self.resampling != Some(Resampling::Nearest) {
            bail_argument!(
                "Any resampling but nearest would blend hidden cells into their neighbours. Use that, or mask each raster with raster_calc first."
            );
        }
        Ok(Some(Resampled { warp: Warp::new(&mask.raster), grid: *grid, crs: crs.clone() }))
    }

    pub fn origin(&self, step: usize) -> [u32; 2] {
        self.extents[step][0].map(|at| at as u32)
    }

    /// A job that reads these steps' bands, in order.
    pub fn blocks<'a>(&'a self, scenes: &'a [Scene], steps: impl IntoIterator<Item = usize>) -> Blocks<'a> {
        steps.into_iter().fold(Blocks::new(self.grid.size), |blocks, step| {
            let (origin, resampled) = (self.origin(step), self.resampled.get(&scenes[step].file));
            scenes[step].channels.iter().fold(blocks, |blocks, channel| blocks.resampled_at(channel, origin, resampled))
        })
    }

    /// For each of these steps that has a mask.
    pub fn resampled_masks(
        &self,
        scenes: &[Scene],
        steps: &[usize],
        masks: &[Channel],
    ) -> Result<Vec<Option<Resampled>>> {
        steps.iter().filter_map(|step| Some(self.resampled_mask(&scenes[*step], masks.get(*step)?))).collect()
    }

    /// The same job with the steps' masks after their bands.
    pub fn masked_blocks<'a>(
        &'a self,
        scenes: &'a [Scene],
        steps: &[usize],
        masks: &'a [Channel],
        resampled: &'a [Option<Resampled>],
    ) -> Blocks<'a> {
        steps.iter().zip(resampled).fold(self.blocks(scenes, steps.iter().copied()), |blocks, (step, resampled)| {
            blocks.resampled_at(&masks[*step], self.origin(*step), resampled.as_ref())
        })
    }

    /// Adds the decisions that resampling needs.
    pub fn plan(&self, mut plan: Plan, scenes: &[Scene]) -> Result<Plan> {
        let files = scenes
            .chunk_by(|a, b| a.file == b.file)
            .map(|steps| &steps[0])
            .filter(|scene| self.resampled.contains_key(&scene.file));
        let moved = Vec::from_iter(files.map(|scene| &scene.channels[0]));
        let (like, Some(Resampled { crs, .. })) = (&scenes[0].channels[0], self.resampled.values().next()) else {
            return Ok(plan);
        };
        let mut by_crs = BTreeMap::new();
        for channel in &moved {
            by_crs.entry(channel.raster.crs()?.map(|own| own.text())).or_insert(channel.dataset.clone());
        }
        by_crs.remove(&Some(crs.text()));
        let mut foreign = by_crs.into_values();
        if let Some(first) = foreign.next() {
            plan = plan.decide("crs_datum", json!({"dst_crs": crs.text()}), &first).and_of(foreign).defaulted();
        }
        let areas = moved.iter().map(|channel| channel.cell_area_in(like)).collect::<Result<Vec<_>>>()?;
        // The one that is coarsened most.
        let growth = areas.into_iter().map(f64::recip).reduce(f64::max);
        let others =
            moved.iter().step_by(moved.len().div_ceil(MOST_JUDGED)).skip(1).map(|channel| channel.dataset.clone());
        let plan = plan.decide("resampling", json!({"method": self.resampling}), &moved[0].dataset).and_of(others);
        Ok(plan.with_all(facts::Resampling { cell_side_ratio: growth.map(f64::sqrt), cell_area_ratio: growth }))
    }
}
