//! Lowering the cells under mapped streams, so that the flow follows them.

use geowarrant_kit::prelude::*;

use crate::height::Height;
use crate::site::Site;

const DEEPEST_BURN: f64 = 10_000.0;

const STRIP_CELLS: usize = 1 << 22;

#[input]
pub struct Burn {
    /// The vector file of streams.
    uri: InputVector,
    /// Which layer of that file.
    layer: Option<String>,
    /// The streams' true CRS, if missing or wrong.
    src_crs: Option<String>,
    /// How far to lower the DEM, in metres.
    pub depth: f64,
}

impl Burn {
    /// The layer and its CRS.
    pub fn open(&self, site: &Site) -> Result<(Layer, Crs)> {
        if self.depth <= 0.0 || self.depth > DEEPEST_BURN {
            bail_argument!(
                "burn.depth is how far streams are lowered, in metres. Make it more than 0, and at most {DEEPEST_BURN}."
            );
        }
        site.ground()?;
        let dataset = self.uri.dataset().with("layer", self.layer.as_ref()).with("src_crs", self.src_crs.as_ref());
        let layer = dataset.layer()?.spatial()?;
        if layer.flat_type().is_some_and(GeometryType::is_points) {
            bail!(
                "unsupported_geometry",
                "{} holds points, and streams are lines or polygons. Burn another layer.",
                self.uri
            );
        }
        Crs::required(layer.crs()?, self.uri.name()).map(|crs| (layer, crs))
    }

    /// Lowers each cell under the streams once, by `depth` in the heights' unit. Returns how many.
    pub fn apply<H: Height>(&self, site: &Site, heights: &mut [H], depth: f64) -> Result<u64> {
        let ((layer, source), lattice) = (self.open(site)?, &site.lattice);
        let (target, grid) = (Crs::required(site.channel.crs()?, site.channel.name())?, site.channel.grid);
        let (mut is_stream, mut repairs) = (vec![false; heights.len()], Repairs::default());
        layer.for_each_batch(|batch| {
            let streams = repairs.apply(batch.geometries(), &batch.ids())?;
            let streams = streams.brought_into(&source, &target, |_| Ok(Some(grid.bounds())))?;
            mark(site, &streams.with_turns(target.period(), Some(grid.bounds()))?, &mut is_stream)
        })?;
        repairs.warn();
        let mut count = 0;
        for cell in lattice.cells().filter(|cell| is_stream[*cell]) {
            count += u64::from(!heights[cell].is_void());
            heights[cell] = H::of(heights[cell].into() - depth);
        }
        if count == 0 {
            bail!(
                "no_overlap",
                "No stream of {} crosses a cell of {}. Check both CRSs, or leave burn out.",
                self.uri,
                site.channel.name()
            );
        }
        Ok(count)
    }
}

fn mark(site: &Site, streams: &Geometries, is_stream: &mut [bool]) -> Result<()> {
    let (lattice, streams) = (&site.lattice, streams.in_cells(&site.channel.grid.transform)?);
    let (bounds, rows) = (streams.bounds(), (STRIP_CELLS / lattice.width).clamp(1, lattice.height));
    for top in (0..lattice.height).step_by(rows) {
        let rows = rows.min(lattice.height - top);
        let strip = Bounds::new(0.0, top as f64, lattice.width as f64, (top + rows) as f64);
        let near = indices_where(&bounds, |own| own.is_some_and(|own| own.meets(&strip)));
        if near.is_empty() {
            continue;
        }
        let marks =
            streams.select(&near)?.shifted(0.0, -strip.min_y)?.rasterize(lattice.width as u32, rows as u32, false)?;
        for (row, marks) in (top..).zip(marks.chunks_exact(lattice.width)) {
            is_stream[lattice.row(row)].iter_mut().zip(marks).for_each(|(cell, mark)| *cell |= *mark != 0);
        }
    }
    Ok(())
}
