//! Moving an outlet onto its stream, and noticing when it lies beside one.
//!
//! Taking the greatest accumulation within reach slides every outlet downstream, and past confluences (Lindsay, Rothwell
//! and Davies 2008, "Mapping outlet points used for watershed delineation onto DEM-derived stream networks", Water
//! Resources Research 44). So an outlet goes to the nearest cell beside which no stream within reach is far larger.

use geowarrant_kit::prelude::*;

use crate::site::Site;

/// A stream is far larger when it drains this many times the cells,
const FAR_LARGER: u64 = 10;
/// and this many more.
const LEAST_STREAM_CELLS: u64 = 20;
/// In cells: how far a stream is looked for beside an outlet.
const BESIDE: f64 = 3.5;
/// A stream within the snapping distance that drains this many times the cells may be the one that was meant.
const RIVAL: f64 = 1.5;
pub const MOST_SNAP_CELLS: f64 = 500.0;

/// A cell with data near a point.
#[derive(Clone, Copy)]
struct Candidate {
    cell: usize,
    /// To its centre, in metres.
    distance: f64,
    count: u64,
}

pub struct Snapper<'a> {
    pub site: &'a Site,
    /// By D8; 0 for nodata.
    pub counts: &'a [u32],
    /// In metres.
    pub distance: f64,
}

#[derive(Clone, Copy)]
pub struct Snapped {
    pub cell: usize,
    /// In metres; 0 within the point's own cell.
    pub moved: f64,
    pub is_off_stream: bool,
}

impl Snapper<'_> {
    /// None where there is no cell with data. `number` is for the warnings.
    pub fn snap(&self, number: usize, position: [f64; 2]) -> Option<Snapped> {
        let (lattice, own) = (&self.site.lattice, self.site.lattice.cell_at(position));
        let own = own
            .map(|cell| Candidate { cell, distance: 0.0, count: self.counts[cell].into() })
            .filter(|own| own.count > 0);
        let mut near = if self.distance > 0.0 { self.within(position, self.distance) } else { Vec::new() };
        near.extend(own);
        let largest = *near.iter().max_by_key(|candidate| candidate.count)?;
        let chosen = nearest_of_its_size(&near, largest.count)?;

        let centre = lattice.centre(chosen.cell);
        let beside = self.within(centre, BESIDE * self.site.steps(chosen.cell).side());
        let most = beside.iter().map(|candidate| candidate.count).max().unwrap_or_default();
        let stream = nearest_of_its_size(&beside, most)
            .filter(|_| most >= (FAR_LARGER * chosen.count).max(chosen.count + LEAST_STREAM_CELLS));
        let (own_count, describe) =
            (chosen.count, |other: &Candidate| format!("{:?} drains {}", self.site.place(other.cell), other.count));
        if let Some(stream) = &stream {
            let enough = self
                .site
                .measured(self.between(position, stream.cell))
                .map(|metres| format!(" or pass snap_distance: {}", (metres + 1.0).ceil()));
            warning!(
                "outlet_off_stream",
                "Outlet {number} drains {own_count} cell(s), while right beside it {}. If that stream is meant, give that point{}.",
                describe(stream),
                enough.unwrap_or_default()
            );
        } else if largest.count as f64 > RIVAL * own_count as f64 && largest.count >= own_count + LEAST_STREAM_CELLS {
            warning!(
                "outlet_near_confluence",
                "Outlet {number} is on the nearest stream, which drains {own_count} cells, but within snap_distance {}. If that is meant, give that point.",
                describe(&largest)
            );
        } else if own_count < LEAST_STREAM_CELLS && lattice.len() as u64 > 100 * LEAST_STREAM_CELLS {
            warning!(
                "tiny_watershed",
                "Outlet {number} drains only {own_count} cell(s), so it lies on a slope or a ridge. Check the point, or pass a wider snap_distance."
            );
        }
        Some(Snapped { cell: chosen.cell, moved: chosen.distance, is_off_stream: stream.is_some() })
    }

    fn between(&self, position: [f64; 2], cell: usize) -> f64 {
        let centre = self.site.lattice.centre(cell);
        self.site.steps(cell).distance(&self.site.lattice, [0, 1].map(|axis| centre[axis] - position[axis]))
    }

    fn within(&self, position: [f64; 2], metres: f64) -> Vec<Candidate> {
        let lattice = &self.site.lattice;
        let sizes = [lattice.width, lattice.height];
        let reach =
            self.site.spacing.at([0, 1].map(|axis| (position[axis] as usize).min(sizes[axis] - 1))).reach(metres);
        let span = |axis: usize| {
            (position[axis] - reach[axis] - 1.0) as usize
                ..((position[axis] + reach[axis] + 2.0) as usize).min(sizes[axis])
        };
        let cells = span(1).flat_map(|row| span(0).map(move |column| lattice.cell(column, row)));
        cells
            .map(|cell| Candidate { cell, distance: self.between(position, cell), count: self.counts[cell].into() })
            .filter(|candidate| candidate.count > 0 && candidate.distance <= metres)
            .collect()
    }
}

/// The nearest that `most` is not far larger than. Of two equally near, the larger.
fn nearest_of_its_size(candidates: &[Candidate], most: u64) -> Option<Candidate> {
    let large = candidates.iter().filter(|candidate| candidate.count * FAR_LARGER > most);
    large.min_by_key(|candidate| ((candidate.distance as f32).to_bits(), u64::MAX - candidate.count)).copied()
}
