//! The sites of a raster's source cells.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid};

use super::marks::Pick;
use crate::sites::{Gathering, Site};

/// So many of a block make runs of their own, and are worth placing by a lattice.
const MANY: usize = 256;

/// Only a source beside another kind of cell can be the nearest to one.
pub fn gather(channel: &Channel, pick: &Pick, crs: &Crs, cells: &GroundGrid, gathering: &mut Gathering) -> Result<u64> {
    let (kernel, mut count) =
        (Borders { pick: pick.clone(), size: [channel.grid.size.width, channel.grid.size.height].map(i64::from) }, 0);
    let own = GroundGrid::new(channel.grid, cells.ground.clone());
    let is_on_ground = crs.horizontal()?.text() == cells.ground.crs()?.text();
    channel.blocks().halo(1).fold(&kernel, |(sources, area, borders)| {
        count += sources;
        let places = borders.iter().map(|(place, _)| {
            [area.column + (*place as usize % area.width) as i64, area.row + (*place as usize / area.width) as i64]
        });
        let positions = match &own {
            Ok(own) if is_on_ground && borders.len() > MANY => {
                let lattice = own.lattice(area)?;
                places.map(|[column, row]| lattice.at(column, row)).collect()
            }
            _ => {
                let centre = |[column, row]: [i64; 2]| {
                    channel.grid.transform.apply(Point::new(column as f64 + 0.5, row as f64 + 0.5))
                };
                cells.ground.positions_from(crs, &Vec::from_iter(places.map(centre)))?
            }
        };
        gathering
            .add(positions.into_iter().zip(&borders).map(|(position, (_, value))| Site::point(position, *value)))?;
        if borders.len() > MANY { gathering.flush() } else { Ok(()) }
    })?;
    Ok(count)
}

#[message]
struct Borders {
    pick: Pick,
    size: [i64; 2],
}

impl Kernel for Borders {
    type Task = ();
    /// How many sources the block has, and the place in it and the value of those on a border.
    type Summary = (u64, Area, Vec<(u32, f64)>);

    fn work(&self, block: &mut Block, (): ()) -> Result<Self::Summary> {
        let (inner, stride, cells) = (Area::from(block.window), block.stride(), &mut block.inputs[0]);
        cells.iter_mut().for_each(|cell| *cell = self.pick.of(*cell));
        let (mut count, mut borders) = (0, Vec::new());
        for (down, row) in inner.rows().enumerate() {
            let [above, own, below] = [0, 1, 2].map(|line| &cells[(down + line) * stride..][..stride]);
            for across in (0..inner.width).filter(|across| !own[across + 1].is_nan()) {
                let column = inner.column + across as i64;
                let is_outermost = column == 0 || row == 0 || column + 1 == self.size[0] || row + 1 == self.size[1];
                count += 1;
                if is_outermost
                    || [above, own, below].iter().any(|line| line[across..across + 3].iter().any(|cell| cell.is_nan()))
                {
                    borders.push(((down * inner.width + across) as u32, own[across + 1]));
                }
            }
        }
        Ok((count, inner, borders))
    }
}
