//! How much of a raster's total lies in no zone. People on a coast often do, in cells that are mostly sea.

use std::collections::BTreeMap;

use geowarrant_kit::blocks::SIDE;
use geowarrant_kit::prelude::*;

use crate::reduction::window_round;
use crate::zone::{Outline, Zone};
use crate::{Rule, cover};

/// A larger raster is added up only if the zones reach over a quarter of it.
const SMALL_RASTER_CELLS: u64 = 1 << 24;

/// The zones so far, by block.
#[derive(Default)]
pub struct Remainder(BTreeMap<[u32; 2], Vec<Outline>>);

#[message]
#[derive(Default)]
pub struct Totals {
    pub whole: f64,
    pub in_no_zone: f64,
    /// If so, `in_no_zone` may be too small, since their shares of a cell need not add up.
    pub zones_overlap: bool,
}

#[message]
struct Adding(Rule);

impl Kernel for Adding {
    type Task = Vec<Outline>;
    type Summary = Totals;

    fn work(&self, block: &mut Block, outlines: Vec<Outline>) -> Result<Totals> {
        let (window, stride) = (block.window, block.stride());
        let (mut covered, mut shares, mut totals) = (vec![0.0; block.inputs[0].len()], Vec::new(), Totals::default());
        for outline in &outlines {
            let Some(span @ [first, end]) = outline.span() else { continue };
            cover::measure(outline, span, self.0, &mut shares);
            let width = (end[0] - first[0]) as usize;
            for (row, shares) in (first[1]..).zip(shares.chunks_exact(width + 1)) {
                let start = (row - window.row) as usize * stride + (first[0] - window.column) as usize;
                covered[start..][..width].iter_mut().zip(shares).for_each(|(cell, share)| *cell += share);
            }
        }
        for (value, covered) in block.inputs[0].iter().zip(covered).filter(|(value, _)| !value.is_nan()) {
            totals.whole += value;
            totals.in_no_zone += if covered < 1.0 - 1e-9 { value * (1.0 - covered) } else { 0.0 };
            totals.zones_overlap |= self.0 == Rule::Coverage && covered > 1.5;
        }
        Ok(totals)
    }
}

impl Remainder {
    pub fn add(&mut self, zones: &[Zone]) {
        for (block, part) in zones.iter().filter(|zone| zone.area > 0.0).flat_map(|zone| zone.outline.by_block()) {
            self.0.entry(block).or_default().push(part);
        }
    }

    /// None without polygons on the raster, or where they take a small part of a large one.
    pub fn measure(mut self, channel: &Channel, rule: Rule) -> Result<Option<Totals>> {
        let (size, mut totals) = (channel.grid.size, Totals::default());
        let Some(span) = window_round(self.0.values().flatten()) else { return Ok(None) };
        let is_small = size.cells() <= SMALL_RASTER_CELLS && !channel.band()?.is_remote();
        if !is_small && span.cells() < size.cells() / 4 {
            return Ok(None);
        }
        let windows = size.cover(Size { width: SIDE, height: SIDE }).into_iter();
        let tasks = windows
            .map(|window| (window, self.0.remove(&[window.row / SIDE, window.column / SIDE]).unwrap_or_default()));
        Blocks::new(size).input(channel).run(&Adding(rule), tasks, |part| {
            (totals.whole, totals.in_no_zone) = (totals.whole + part.whole, totals.in_no_zone + part.in_no_zone);
            totals.zones_overlap |= part.zones_overlap;
            Ok(())
        })?;
        Ok(Some(totals))
    }
}
