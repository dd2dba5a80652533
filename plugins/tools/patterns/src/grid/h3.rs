//! H3 cells, found by descending from the base cells towards the area.

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{Put, wkb};
use h3o::{CellIndex, LatLng, Resolution};

use super::extent::Extent;
use super::{Keep, check_count};

/// No descendant of a cell lies further from its centre than this many of its resolution's mean edges.
const REACH: f64 = 1.7;
const METRES_PER_DEGREE: f64 = 111_195.0;

pub fn write(extent: &Extent, resolution: u8, keep: Keep, put: &mut Put) -> Result<()> {
    let resolution = Resolution::try_from(resolution).map_err(|_| err_argument!("resolution runs from 0 to 15."))?;
    let wgs84 = Crs::wgs84()?;
    let shapes =
        Geometries::join(&[&extent.shapes])?.brought_into(&extent.crs, &wgs84, |_| Ok(None))?.wrapped(-180.0, 360.0)?;
    let (parts, region) = (Vec::from_iter(shapes.explode()?.0.bounds().into_iter().flatten()), Region::of(&shapes)?);
    let boxed = |own: &Bounds| {
        own.width() * own.height() * f64::midpoint(own.min_y, own.max_y).to_radians().cos() * METRES_PER_DEGREE.powi(2)
    };
    check_count(parts.iter().map(boxed).sum::<f64>() / resolution.area_m2() / 2.0)?;
    let mut cells = Vec::new();
    CellIndex::base_cells().for_each(|base| descend(base, resolution, &parts, &mut cells));
    let mut ids = 0u64..;
    for some in cells.chunks(BATCH_SIZE as usize) {
        let centre = |cell: &CellIndex| {
            let own = LatLng::from(*cell);
            wkb::point([own.lng(), own.lat()])
        };
        let tested = if keep == Keep::Centre {
            Geometries::decode(&Vec::from_iter(some.iter().map(centre)))?
        } else {
            outlines(some)?
        };
        let kept = Vec::from_iter(
            some.iter().zip(tested.intersects(&region)?).filter_map(|(cell, is_kept)| is_kept.then_some(*cell)),
        );
        let shapes = if keep == Keep::Clipped { outlines(&kept)?.clip(&region)? } else { outlines(&kept)? };
        put(
            &Vec::from_iter(kept.iter().zip(&mut ids).map(|(cell, id)| vec![id.into(), cell.to_string().into()])),
            Some(shapes),
        )?;
    }
    Ok(())
}

/// Adds the descendants that may meet any of these bounds.
fn descend(cell: CellIndex, resolution: Resolution, parts: &[Bounds], found: &mut Vec<CellIndex>) {
    let (centre, reach) = (LatLng::from(cell), REACH * cell.resolution().edge_length_m() / METRES_PER_DEGREE);
    let sideways = reach / (centre.lat().abs() + reach).min(90.0).to_radians().cos();
    let own = Bounds::new(centre.lng() - sideways, centre.lat() - reach, centre.lng() + sideways, centre.lat() + reach);
    let near = Vec::from_iter(
        parts.iter().filter(|part| [0.0, -360.0, 360.0].iter().any(|turn| own.shifted(*turn).meets(part))).copied(),
    );
    let is_within = |part: &Bounds| part.union(own).to_array() == part.to_array();
    match cell.resolution().succ().filter(|next| *next <= resolution) {
        _ if near.is_empty() => {}
        Some(next) if !near.iter().any(is_within) => {
            cell.children(next).for_each(|child| descend(child, resolution, &near, found))
        }
        _ => found.extend(cell.children(resolution)),
    }
}

/// Cut at the antimeridian, and closed along a pole that one goes round.
fn outlines(cells: &[CellIndex]) -> Result<Geometries> {
    let outline = |cell: &CellIndex| {
        let boundary = cell.boundary();
        let mut ring =
            Vec::from_iter(boundary.iter().chain(boundary.first()).map(|corner| [corner.lng(), corner.lat()]));
        (1..ring.len())
            .for_each(|corner| ring[corner][0] -= 360.0 * ((ring[corner][0] - ring[corner - 1][0]) / 360.0).round());
        let (first, last) = (ring[0], ring[ring.len() - 1]);
        if (first[0] - last[0]).abs() > 180.0 {
            ring.extend([[last[0], 90f64.copysign(first[1])], [first[0], 90f64.copysign(first[1])], first]);
        }
        wkb::polygon([ring.into_iter()].into_iter())
    };
    Geometries::decode(&Vec::from_iter(cells.iter().map(outline)))?.wrapped(-180.0, 360.0)
}
