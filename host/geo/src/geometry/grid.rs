//! A uniform grid of boxes, in which those round a point are found in one step, where a tree takes several.

use super::union;
use crate::{Bounds, Point};

/// For each box.
const CELLS: usize = 4;
/// Where boxes are large or crowded, the tree does better.
const MOST_CELLS_OF_A_BOX: usize = 32;
const MOST_IN_A_CELL: usize = 24;

pub struct Grid {
    extent: Bounds,
    /// In columns and rows.
    size: [usize; 2],
    /// Where each cell's numbers begin among `numbers`.
    starts: Vec<u32>,
    numbers: Vec<u32>,
    boxes: Vec<Bounds>,
}

impl Grid {
    /// None where it would not pay.
    pub fn of(boxes: Vec<Option<Bounds>>) -> Option<Self> {
        let present = || {
            (0u32..)
                .zip(&boxes)
                .filter_map(|(number, own)| Some((number, own.filter(|own| own.iter().sum::<f64>().is_finite())?)))
        };
        let extent @ [west, south, east, north] = present().map(|(_, own)| own).reduce(union)?;
        let (count, aspect) = ((CELLS * boxes.len()) as f64, (east - west) / (north - south));
        let size = [(count * aspect).sqrt(), (count / aspect).sqrt()].map(|side| side.min(count) as usize + 1);
        let mut grid = Self {
            extent,
            size: aspect.is_normal().then_some(size)?,
            starts: Vec::new(),
            numbers: Vec::new(),
            boxes: Vec::new(),
        };
        let mut entries = Vec::new();
        for (number, [west, south, east, north]) in present() {
            let ([left, bottom], [right, top]) = (grid.place([west, south]), grid.place([east, north]));
            (entries.len() + (right - left + 1) * (top - bottom + 1) <= MOST_CELLS_OF_A_BOX * boxes.len())
                .then_some(())?;
            entries.extend(
                (bottom..=top)
                    .flat_map(|row| (left..=right).map(move |column| ((row * size[0] + column) as u32, number))),
            );
        }
        entries.sort_unstable();
        grid.starts = vec![0; size[0] * size[1] + 1];
        entries.iter().for_each(|(cell, _)| grid.starts[*cell as usize + 1] += 1);
        (1..grid.starts.len()).for_each(|cell| grid.starts[cell] += grid.starts[cell - 1]);
        grid.numbers = entries.into_iter().map(|(_, number)| number).collect();
        Some(Self { boxes: boxes.into_iter().map(Option::unwrap_or_default).collect(), ..grid })
    }

    /// It never falls as a coordinate rises, so a point in a box is in one of that box's cells.
    fn place(&self, point: Point) -> [usize; 2] {
        let share = |axis: usize| (point[axis] - self.extent[axis]) / (self.extent[axis + 2] - self.extent[axis]);
        [0, 1].map(|axis| ((share(axis) * self.size[axis] as f64) as usize).min(self.size[axis] - 1))
    }

    /// The boxes that hold the point. None in a crowded cell.
    pub fn holding(&self, [x, y]: Point) -> Option<impl Iterator<Item = u32>> {
        let [column, row] = self.place([x, y]);
        let cell = row * self.size[0] + column;
        let numbers = &self.numbers[self.starts[cell] as usize..self.starts[cell + 1] as usize];
        let holds = move |number: &u32| {
            let [west, south, east, north] = self.boxes[*number as usize];
            (west <= x) & (x <= east) & (south <= y) & (y <= north)
        };
        (numbers.len() <= MOST_IN_A_CELL).then(|| numbers.iter().copied().filter(holds))
    }
}
