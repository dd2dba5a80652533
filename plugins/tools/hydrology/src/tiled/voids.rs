//! Finding the voids of a grid from the runs of nodata in its rows, and bridging each in a window of its own.

use std::collections::{BTreeMap, HashMap};

use geowarrant_kit::prelude::*;

use crate::height::Height;
use crate::site::Site;
use geowarrant_kit::Sets;

/// Bridging looks this far from a void.
const MARGIN: usize = 2;
const CELLS_AT_ONCE: usize = 1 << 22;

/// A row, its first column, and the one after its last.
pub type Run = [u32; 3];

/// As [`crate::voids::find`].
pub fn find(site: &Site, mut runs: Vec<Run>, outlets: &[usize]) -> Vec<Vec<u32>> {
    let (lattice, mut sets, mut above) = (&site.lattice, Sets::new(runs.len() + 1), 0);
    runs.sort_unstable();
    // Set 0 is of all that takes water away, and a run's number is one more than its place.
    for (number, &[row, first, end]) in (1..).zip(&runs) {
        if row == 0 || first == 0 || row as usize + 1 == lattice.height || end as usize == lattice.width {
            sets.join(0, number);
        }
        if number > 1 && matches!(runs[number as usize - 2], [same, _, last] if same == row && last == first) {
            sets.join(number - 1, number);
        }
        while (runs[above][0] + 1, runs[above][2]) < (row, first) {
            above += 1;
        }
        for (other, _) in
            (above as u32 + 1..).zip(&runs[above..]).take_while(|(_, run)| run[0] + 1 == row && run[1] <= end)
        {
            sets.join(other, number);
        }
    }
    for [column, row] in outlets.iter().map(|cell| lattice.position(*cell).map(|at| at as u32)) {
        let number = runs.partition_point(|run| (run[0], run[1]) <= (row, column));
        if number > 0 && runs[number - 1][0] == row && column < runs[number - 1][2] {
            sets.join(0, number as u32);
        }
    }
    let mut voids = BTreeMap::<u32, Vec<u32>>::new();
    for (number, [row, first, end]) in (1..).zip(runs) {
        if let root @ 1.. = sets.root(number) {
            voids
                .entry(root)
                .or_default()
                .extend((first..end).map(|column| lattice.cell(column as usize, row as usize) as u32));
        }
    }
    voids.into_values().collect()
}

/// The heights of the voids' cells.
pub fn bridge<H: Height>(site: &Site, voids: &[Vec<u32>]) -> Result<HashMap<u32, H>> {
    let (whole, mut bridged) = (&site.lattice, HashMap::new());
    for void in voids {
        let places = || void.iter().map(|cell| whole.position(*cell as usize));
        let first = [0, 1].map(|axis| places().map(|place| place[axis]).min().unwrap_or(0).saturating_sub(MARGIN));
        let end = [0, 1].map(|axis| {
            (places().map(|place| place[axis]).max().unwrap_or(0) + MARGIN + 1).min([whole.width, whole.height][axis])
        });
        let lattice = crate::lattice::Lattice::new(end[0] - first[0], end[1] - first[1], whole.signs());
        let mut heights = vec![H::of(f64::NAN); lattice.len()];
        let strip = (CELLS_AT_ONCE / lattice.width).max(1);
        for top in (0..lattice.height).step_by(strip) {
            let [column, row, width, height] =
                [first[0], first[1] + top, lattice.width, strip.min(lattice.height - top)].map(|at| at as u32);
            for (place, height) in read(site, Window { column, row, width, height })?.into_iter().enumerate() {
                let (column, row) = (place % lattice.width, top + place / lattice.width);
                let earlier = || bridged.get(&(whole.cell(first[0] + column, first[1] + row) as u32)).copied();
                heights[lattice.cell(column, row)] = height.is_nan().then(earlier).flatten().unwrap_or(H::of(height));
            }
        }
        let own = Vec::from_iter(places().map(|[column, row]| lattice.cell(column - first[0], row - first[1]) as u32));
        crate::voids::bridge(&lattice, &mut heights, &own)?;
        bridged.extend(void.iter().zip(own).map(|(cell, own)| (*cell, heights[own as usize])));
    }
    Ok(bridged)
}

/// As a worker is given them.
pub fn read(site: &Site, window: Window) -> Result<Vec<f64>> {
    let mut heights = site.channel.band()?.read(window)?.into_cells();
    site.channel.scaling.apply(&mut heights);
    heights.iter_mut().filter(|height| height.is_infinite()).for_each(|height| *height = f64::NAN);
    for (row, heights) in (window.row..).zip(heights.chunks_exact_mut(window.width as usize)) {
        hide_off_the_earth(site.footprints.as_ref(), [window.column, row], heights);
    }
    Ok(heights)
}

/// For cells of a row, from this column on.
pub fn hide_off_the_earth(footprints: Option<&Footprints>, [column, row]: [u32; 2], heights: &mut [f64]) {
    let Some(footprints) = footprints.filter(|own| own.has_gaps()) else { return };
    let (columns, mut heights) = (column..column + heights.len() as u32, heights.iter_mut());
    footprints.for_each(row, columns, |cell| {
        heights.next().filter(|_| cell.area.is_nan()).into_iter().for_each(|height| *height = f64::NAN)
    });
}
