//! The grid that holds all the scenes.

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::prelude::*;

pub struct Frame {
    pub grid: Grid,
    /// Each scene's first column and row on it.
    pub origins: Vec<[u32; 2]>,
    /// Every cell lies in some scene.
    pub is_covered: bool,
    /// How many steps a whole sum has: the most scenes that lie over one cell, or the number of dates if that is more.
    pub depth: usize,
}

impl Frame {
    pub fn round(scenes: &[Scene]) -> Result<Self> {
        let like = &scenes[0].channels[0];
        let mut spans: Vec<[[i64; 2]; 2]> = Vec::new();
        for steps in scenes.chunk_by(|a, b| a.file == b.file) {
            let (first, size) = (steps[0].channels[0].origin_on(like)?, steps[0].channels[0].grid.size);
            spans.extend(
                steps.iter().map(|_| [first, [first[0] + i64::from(size.width), first[1] + i64::from(size.height)]]),
            );
        }
        let edges = [0, 1].map(|axis| {
            let mut edges: Vec<i64> = spans.iter().flatten().map(|corner| corner[axis]).collect();
            edges.sort_unstable();
            edges.dedup();
            edges
        });
        let first = [0, 1].map(|axis| edges[axis][0]);
        let [Ok(width), Ok(height)] =
            [0, 1].map(|axis| i32::try_from(edges[axis][edges[axis].len() - 1] - first[axis]))
        else {
            bail!("limit_exceeded", "The rasters lie too far apart for one grid. Combine those that lie together.");
        };
        let (turn, [across, _]) = (like.raster.period()?, like.grid.transform.resolution());
        let widest = spans.iter().map(|[first, end]| end[0] - first[0]).max().unwrap_or_default();
        if turn.is_some_and(|turn| i64::from(width) > widest && f64::from(width - 2) * across > turn) {
            let remedy =
                format!("Bring the others to the first with raster_reproject and like: {}.", json!(like.name()));
            bail!(
                "grid_mismatch",
                "The rasters count longitudes from different meridians, and together span more than a turn. {remedy}"
            );
        }
        let mut distinct = BTreeMap::new();
        spans.iter().for_each(|span| *distinct.entry(*span).or_insert(0) += 1);
        let depth_at = |cell: [i64; 2]| -> usize {
            distinct
                .iter()
                .filter(|([first, end], _)| (0..2).all(|axis| (first[axis]..end[axis]).contains(&cell[axis])))
                .map(|(_, count)| count)
                .sum()
        };
        let [columns, rows] = [0, 1].map(|axis| &edges[axis][..edges[axis].len() - 1]);
        let depths: Vec<_> =
            rows.iter().flat_map(|row| columns.iter().map(|column| depth_at([*column, *row]))).collect();
        let dates: BTreeSet<_> = scenes.iter().filter_map(|scene| scene.date).collect();
        let corner = like.grid.transform.apply(Point::new(first[0] as f64, first[1] as f64));
        Ok(Self {
            grid: Grid {
                size: Size { width: width as u32, height: height as u32 },
                transform: Affine { c: corner.x, f: corner.y, ..like.grid.transform },
            },
            origins: spans.iter().map(|[own, _]| [0, 1].map(|axis| (own[axis] - first[axis]) as u32)).collect(),
            is_covered: !depths.contains(&0),
            depth: depths.into_iter().fold(dates.len(), usize::max),
        })
    }
}
