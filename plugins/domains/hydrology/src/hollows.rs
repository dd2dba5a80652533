//! Counting pits and flats in a sample.

use geowarrant_kit::raster::Sample;

#[derive(Default)]
pub struct Hollows {
    /// With data.
    pub cells: u64,
    /// Level floors of one cell or more, wholly ringed by higher ground.
    pub pits: u64,
    /// The other cells that have no neighbour which is lower or missing.
    pub flat_cells: u64,
}

impl Hollows {
    pub fn of(sample: &Sample) -> Self {
        let mut hollows = Self::default();
        sample.patches().for_each(|(width, heights)| hollows.count(width, heights));
        hollows
    }

    /// What reaches the patch's edge is taken to drain, so a pit that is counted is surely one.
    fn count(&mut self, width: usize, heights: &[f64]) {
        let around = |cell: usize| {
            [
                cell - width - 1,
                cell - width,
                cell - width + 1,
                cell - 1,
                cell + 1,
                cell + width - 1,
                cell + width,
                cell + width + 1,
            ]
        };
        let is_inner =
            |cell: usize| (1..width - 1).contains(&(cell % width)) && cell >= width && cell + width < heights.len();
        let is_stuck: Vec<bool> = (0..heights.len())
            .map(|cell| is_inner(cell) && around(cell).iter().all(|next| heights[*next] >= heights[cell]))
            .collect();
        let (mut is_counted, mut floor) = (vec![false; heights.len()], Vec::new());
        self.cells += heights.iter().filter(|height| !height.is_nan()).count() as u64;
        for start in (0..heights.len()).filter(|cell| is_stuck[*cell]) {
            if std::mem::replace(&mut is_counted[start], true) {
                continue;
            }
            let (mut size, mut has_exit) = (0, false);
            floor.push(start);
            while let Some(cell) = floor.pop() {
                size += 1;
                for next in around(cell).into_iter().filter(|next| heights[*next] == heights[cell]) {
                    has_exit |= !is_stuck[next];
                    floor.extend((is_stuck[next] && !std::mem::replace(&mut is_counted[next], true)).then_some(next));
                }
            }
            if has_exit { self.flat_cells += size } else { self.pits += 1 }
        }
    }
}
