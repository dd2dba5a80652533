//! A raster for the page: its own cells, with their colours and values, and a mesh that lays them on the map.
//!
//! Nothing is resampled here, so a click reads the cell that the file has.

use geowarrant_kit::prelude::*;

use super::part::{Part, deflated};
use crate::layers::{Mesh, Plane, RasterLayer};
use crate::view::View;

const MOST_CELLS: f64 = 4.2e6;
const MOST_PATCHES: usize = 256;

pub fn part(layer: &RasterLayer, view: &View, detail: f64) -> Result<Part> {
    let window = layer.whole();
    let size = Plane::size_of(window, (MOST_CELLS * detail) as u64);
    let plane = Plane::read(layer, window, size, layer.overviews())?;
    let (palette, mut legend) = layer.palette(&plane.measured())?;
    let (mut colors, relief) = (palette.paint(&plane.bands), layer.relief(&plane, &mut legend)?);
    colors
        .iter_mut()
        .zip(relief.iter().flat_map(|relief| &relief.light))
        .for_each(|(color, light)| *color = color.shaded(*light));
    legend.read = Some(plane.reading());

    let view = view.scaled(f64::from(size.width.max(size.height)) / view.width.max(view.height));
    let mut mesh = Mesh::new(layer, &view, 16, 16)?;
    while mesh.rough.contains(&true) && mesh.across < MOST_PATCHES {
        mesh = Mesh::new(layer, &view, 2 * mesh.across, 2 * mesh.down)?;
    }
    let is_wide = ["32", "64"].iter().any(|bits| {
        layer.raster.band(layer.bands[0]).is_ok_and(|band| band.dtype().ends_with(bits) && band.dtype() != "float32")
    });
    let pack = |values: &Vec<f64>| match is_wide {
        true => shuffled(values.iter().map(|value| value.to_le_bytes())),
        false => shuffled(values.iter().map(|value| (*value as f32).to_le_bytes())),
    };
    let data = json!({
        "kind": "raster",
        "size": [size.width, size.height],
        "fullSize": [window.width, window.height],
        "colors": shuffled(colors.iter().map(|color| color.0)),
        "values": Vec::from_iter(plane.bands.iter().map(pack)),
        "isWide": is_wide,
        "patches": mesh.across,
        "nodes": shuffled(mesh.nodes.iter().flat_map(|node| [node.x, node.y]).map(f64::to_le_bytes)),
        "turn": mesh.turn,
        "opacity": layer.spec.opacity.unwrap_or(1.0),
    });
    let source = if plane.reading().source == "overviews" { "from its overviews" } else { "of a cell nearby" };
    let note = (size.cells() < window.cells()).then(|| {
        format!(
            "Its {} × {} cells are shown as {} × {}, so a click gives a value {source}.",
            window.width, window.height, size.width, size.height
        )
    });
    Ok(Part { data, legend, note })
}

/// All the first bytes, then all the second, and so on, which deflates far better.
fn shuffled<const BYTES: usize>(items: impl Iterator<Item = [u8; BYTES]> + Clone) -> String {
    deflated(&Vec::from_iter((0..BYTES).flat_map(|byte| items.clone().map(move |item| item[byte]))))
}
