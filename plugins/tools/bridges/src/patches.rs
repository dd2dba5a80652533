//! Patches of connected cells with one value, found in two passes with union-find (Rosenfeld and Pfaltz 1966).

use geowarrant_kit::Sets;
use geowarrant_kit::prelude::*;

const CELLS_AT_ONCE: u32 = 1 << 20;
const BYTES_PER_CELL: u64 = 4;
/// For its value, its sums and where its outline starts.
const BYTES_PER_PATCH: u64 = 64;

pub struct Patches {
    /// With a border of one cell. 0 is no patch.
    pub labels: Vec<u32>,
    pub stride: usize,
    /// By label, in the order of their first cells.
    pub all: Vec<Patch>,
}

#[derive(Clone, Copy, Default)]
pub struct Patch {
    pub value: f64,
    pub cells: u64,
    pub area: f64,
}

/// How many patches fit in memory beside the grid.
pub fn room(channel: &Channel) -> Result<u64> {
    let size = channel.grid.size;
    let (cells, memory) =
        ((u64::from(size.width) + 2) * (u64::from(size.height) + 2), call::limit("memory").unwrap_or(u32::MAX.into()));
    let most = (memory / 2 / BYTES_PER_CELL).min(call::limit("cells").unwrap_or(u64::MAX));
    if cells > most {
        bail!(
            "limit_exceeded",
            "{} has {} x {} cells, and at most {most} can be traced at once. Cut it with raster_query first.",
            channel.name(),
            size.width,
            size.height
        );
    }
    Ok((memory - cells * BYTES_PER_CELL) / 2 / BYTES_PER_PATCH)
}

impl Patches {
    pub fn find(channel: &Channel, joins_corners: bool, footprints: Option<&Footprints>) -> Result<Self> {
        let (size, most) = (channel.grid.size, room(channel)?);
        let (width, stride) = (size.width as usize, size.width as usize + 2);
        let mut labels = vec![0u32; stride * (size.height as usize + 2)];
        let (mut sets, mut values) = (Sets::new(1), vec![f64::NAN]);
        let rows = (CELLS_AT_ONCE / size.width).max(1);
        let strips = size.cover(Size { width: size.width, height: rows });
        let mut first = stride + 1;
        channel.raster.for_each_window(&[channel.index], &Vec::from_iter(strips), |mut tiles| {
            let mut cells = tiles.remove(0).into_cells();
            channel.scaling.apply(&mut cells);
            for row in cells.chunks(width) {
                for (cell, value) in (first..).zip(row).filter(|(_, value)| value.is_finite()) {
                    let earlier = [cell - 1, cell - stride, cell - stride - 1, cell - stride + 1];
                    let mut own = 0;
                    for other in earlier[..if joins_corners { 4 } else { 2 }].iter().map(|other| labels[*other]) {
                        if other != own && values[other as usize] == *value {
                            own = if own == 0 { other } else { sets.join(own, other).map_or(own, |[root, _]| root) };
                        }
                    }
                    if own == 0 {
                        own = sets.push();
                        values.push(*value);
                    }
                    labels[cell] = own;
                }
                first += stride;
            }
            let remedy = "Group its values into classes first, with raster_classify and perhaps its sieve";
            if values.len() as u64 > most {
                Err(err!("limit_exceeded", "{} has more than {most} patches. {remedy}.", channel.name()))
            } else {
                Ok(())
            }
        })?;

        // A parent comes before its child, so it has its final number by then.
        let (mut parents, mut all) = (sets.into_parents(), Vec::new());
        for label in 0..parents.len() {
            let is_root = parents[label] as usize == label;
            parents[label] = if is_root { all.len() as u32 } else { parents[parents[label] as usize] };
            all.extend(is_root.then(|| Patch { value: values[label], ..Patch::default() }));
        }
        for (row, labels) in (0..size.height).zip(labels.chunks_mut(stride).skip(1)) {
            for label in &mut labels[1..=width] {
                *label = parents[*label as usize];
                all[*label as usize].cells += 1;
            }
            let mut labels = labels[1..].iter();
            footprints.iter().for_each(|sizes| {
                sizes.for_each(row, 0..size.width, |cell| all[*labels.next().unwrap_or(&0) as usize].area += cell.area)
            });
        }
        Ok(Self { labels, stride, all })
    }

    /// The cells of each patch that have another in the row before, in order, and where each patch's begin.
    pub fn tops(&self) -> (Vec<u32>, Vec<u32>) {
        let tops = || {
            (self.stride..self.labels.len())
                .filter(|cell| self.labels[*cell] != 0 && self.labels[*cell] != self.labels[cell - self.stride])
        };
        let mut starts = vec![0u32; self.all.len() + 2];
        tops().for_each(|cell| starts[self.labels[cell] as usize + 2] += 1);
        (1..starts.len()).for_each(|label| starts[label] += starts[label - 1]);
        let mut cells = vec![0; starts[starts.len() - 1] as usize];
        for cell in tops() {
            let next = &mut starts[self.labels[cell] as usize + 1];
            cells[*next as usize] = cell as u32;
            *next += 1;
        }
        (cells, starts)
    }
}
