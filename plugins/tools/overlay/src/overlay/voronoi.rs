//! For each point, the ground that is nearer to it than to any other.

use geowarrant_kit::ground::middle;
use geowarrant_kit::prelude::*;

use super::{Details, Job, VectorOverlay};

/// The cells end this share of the points' extent beyond them.
const MARGIN: f64 = 0.1;
/// Round a single point, in metres.
const LEAST_MARGIN: f64 = 1.0;
/// A map whose scale varies by less has its halfway lines where the ground has them.
const EVEN_SCALE: f64 = 0.005;

pub struct Voronoi<'a> {
    call: &'a VectorOverlay,
    layer: Layer,
    export: Export,
}

impl<'a> Voronoi<'a> {
    pub fn new(call: &'a VectorOverlay, layer: Layer) -> Result<Self> {
        if layer.dimensions()?.iter().any(|dimension| *dimension > 0) {
            return Err(not_points());
        }
        let mut export = Export::new(call.target.output.name(), &layer, layer.crs()?);
        export.expect_type(GeometryType::Polygon);
        export.fall_back_to_wgs84()?;
        export.check(&layer)?;
        Ok(Self { call, layer, export })
    }

    /// The layer's CRS and a conformal one about the points, unless its own will do.
    fn better_map(&self) -> Result<Option<[Crs; 2]>> {
        let Some(crs) = self.layer.crs()?.filter(|crs| crs.kind() != "local") else { return Ok(None) };
        let survey = Survey::take(&self.call.source.dataset())?;
        let unevenness = |crs: &Crs| {
            Ok::<_, Error>(
                Distortion::measure(&survey, crs)?.map_or(f64::INFINITY, |found| found.scale.1 / found.scale.0 - 1.0),
            )
        };
        let Some(centre) = survey.extent().as_ref().map(middle) else { return Ok(None) };
        if !crs.is_geographic() && unevenness(&crs)? < EVEN_SCALE {
            return Ok(None);
        }
        let local = Crs::parse(&format!("+proj=stere +lat_0={:.6} +lon_0={:.6} +datum=WGS84", centre.y, centre.x))?;
        match unevenness(&local)? {
            1.0.. => {
                bail!(
                    "limit_exceeded",
                    "The points span more than a hemisphere, which no map shows evenly. Make the cells a region at a time."
                );
            }
            share if share > 4.0 * EVEN_SCALE => {
                warning!(
                    "cells_approximate",
                    "The points lie so far apart that the scale of the best map varies by {}, and borders are halfway only on that map.",
                    percent(share)
                );
            }
            _ => {}
        }
        Ok(Some([crs, local]))
    }
}

fn not_points() -> Error {
    Error::invalid_argument("voronoi takes single points. Make them first with explode, centroid or point_on_surface.")
}

impl Job for Voronoi<'_> {
    fn run(mut self: Box<Self>) -> Result<(Written, Details)> {
        call::begin_step("Reading", 0.2);
        let (all, map) = (self.layer.read_all()?, self.better_map()?);
        let (ids, mut points) = (all.ids(), Repairs::default().apply(all.geometries(), &[])?);
        if points.vertex_counts().iter().any(|count| *count > 1) {
            return Err(not_points());
        }
        if let Some([own, local]) = &map {
            points = points.carried(own, local, Fit::Vertices)?;
        }
        call::begin_step("Making cells", 1.0);
        let extent = points.extent().unwrap_or(Bounds::new(0.0, 0.0, 0.0, 0.0));
        let side = extent.width().max(extent.height());
        let margin = if side > 0.0 { side * MARGIN } else { LEAST_MARGIN };
        let frame =
            Bounds::new(extent.min_x - margin, extent.min_y - margin, extent.max_x + margin, extent.max_y + margin);
        let whole = Geometries::rectangle(&frame)?;
        let mut cells = if side > 0.0 {
            Repairs::default().apply(points.voronoi(frame)?, &[])?.clip(&Region::of(&whole)?)?
        } else {
            whole
        };

        let (mut owned, count) = (vec![NOBODY; ids.len()], cells.type_codes().len());
        let (mut owners, mut twins) = (vec![0; count], Tally::default());
        for pair in Index::of(&cells).pairs(&points, "within")? {
            (owned[pair.own as usize], owners[pair.other as usize]) = (pair.other, owners[pair.other as usize] + 1);
        }
        if owned.iter().zip(points.bounds()).any(|(cell, bounds)| *cell == NOBODY && bounds.is_some()) {
            bail!(
                "invalid_geometry",
                "Some points lie too close together to be given cells. Remove those that are all but the same."
            );
        }
        twins.add(&indices_where(&owned, |cell| owners.get(*cell as usize).is_some_and(|count| *count > 1)), &ids);
        if let Some([own, local]) = &map {
            cells = cells.moved(local, own)?;
        }
        let (cells, places) =
            (Geometries::join(&[&cells, &Geometries::missing()?])?, (0..ids.len() as u32).collect::<Vec<_>>());
        let cells_of = |places: &[u32]| {
            cells.select(&places.iter().map(|place| owned[*place as usize].min(count as u32)).collect::<Vec<_>>())
        };
        let (written, ()) = self.export.write(|sink| {
            places.chunks(BATCH_SIZE as usize).try_for_each(|some| sink.write(&all.select(some)?, cells_of(some)?))
        })?;
        twins.warn(
            "shared_cells",
            "lie on the same spot as another, so they have the same cell, and its area counts more than once.",
        );
        Ok((written, Details::default()))
    }
}
