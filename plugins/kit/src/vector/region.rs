//! Bringing the shape that selects or cuts data into that data's CRS.

use crate::prelude::*;

/// How far round the data, in degrees, a shape is kept before it is projected.
const MARGIN: f64 = 5.0;

#[easy_ext::ext(GeometriesRegion)]
pub impl Geometries {
    /// A batch of one rectangle, or of the line or point that it comes down to.
    fn rectangle(bounds: &Bounds) -> Result<Geometries> {
        let corners: Vec<_> = bounds.outline(1).iter().map(|Point { x, y }| format!("{x:e} {y:e}")).collect();
        Self::parse(&[match (bounds.width() > 0.0, bounds.height() > 0.0) {
            (true, true) => format!("POLYGON(({}))", corners.join(",")),
            (false, false) => format!("POINT({})", corners[0]),
            _ => format!("LINESTRING({},{})", corners[0], corners[2]),
        }])
    }

    fn shifted(&self, east: f64, north: f64) -> Result<Geometries> {
        self.affine((1.0, 0.0, east, 0.0, 1.0, north))
    }

    /// From a grid's CRS to its columns and rows.
    fn in_cells(&self, transform: &Affine) -> Result<Geometries> {
        let [east, north, origin] =
            [(1.0, 0.0), (0.0, 1.0), (-transform.c, -transform.f)].map(|(x, y)| transform.cells_in(Point::new(x, y)));
        self.affine((east.x, north.x, origin.x, east.y, north.y, origin.y))
    }

    /// Valid, with a warning if it was not. `name` is what the caller calls it.
    fn made_valid(self, name: &str) -> Result<Geometries> {
        let mut repairs = Repairs::default();
        let valid = repairs.apply(self, &[])?;
        match repairs.fault() {
            Some(fault) if valid.extent().is_none() => {
                Err(err!("invalid_geometry", "{name} is invalid ({fault}), and encloses nothing. Correct it."))
            }
            Some(fault) => {
                warning!(
                    "geometry_repaired",
                    "{name} was invalid ({fault}), and was repaired first, keeping all that its outline encloses."
                );
                Ok(valid)
            }
            None => Ok(valid),
        }
    }

    /// Valid shapes in `target`, whose edges follow the lines that were straight in `source`.
    /// Only the part near the data is sure to be kept, since a projection cannot show the whole world. Before any is left out,
    /// `extent` is asked again with `true`, for one that does not come from a header.
    fn brought_into(
        self,
        source: &Crs,
        target: &Crs,
        extent: impl Fn(bool) -> Result<Option<Bounds>>,
    ) -> Result<Geometries> {
        // The heights of a mask do not matter.
        Ok(self.brought_in_part(&source.horizontal()?, &target.horizontal()?, extent)?.0)
    }

    /// As [`Self::brought_into`], with roughly what share of each shape was kept.
    fn brought_in_part(
        self,
        source: &Crs,
        target: &Crs,
        extent: impl Fn(bool) -> Result<Option<Bounds>>,
    ) -> Result<(Geometries, Vec<f64>)> {
        let mut kept = vec![1.0; self.type_codes().len()];
        if source.text() == target.text() {
            return Ok((self, kept));
        }
        let base = source.geographic()?;
        let window = |is_exact| match !target.is_geographic() && base.full_turn() == 360.0 {
            true => extent(is_exact)?.map_or(Ok(None), |extent| surroundings(&extent, target, &base)),
            false => Ok(None),
        };
        let (mut near, mut crs) = (self, source);
        if let Some(stated) = window(false)? {
            let places = if source.is_geographic() { Self::join(&[&near])? } else { near.moved(source, &base)? };
            if places.extent().is_some_and(|own| own.union(stated).to_array() != stated.to_array()) {
                let window =
                    Self::rectangle(&window(true)?.unwrap_or(stated))?.with_turns(Some(360.0), places.extent())?;
                (near, crs) =
                    (places.clip(&Region::of(&window)?)?, if source.is_geographic() { source } else { &base });
                kept = near
                    .measures()
                    .into_iter()
                    .zip(places.measures())
                    .map(|(part, whole)| share(part, whole))
                    .collect();
            }
        }
        let moved = near.moved(crs, target)?;
        // The shift matters where the shapes meet the data, and they may reach far beyond it.
        let shared =
            moved.extent().map(|own| Ok::<_, Error>(extent(false)?.and_then(|data| own.overlap(data)).unwrap_or(own)));
        if let Some(shared) = shared.transpose()? {
            let centre = Bounds::of([shared.lattice(2)[4]]).unwrap_or(shared);
            Self::rectangle(&centre)?.transform(&target.transformer_to(crs)?)?.warn_of_unknown_shift(crs, target)?;
        }
        Ok((moved, kept))
    }

    /// All of them in `target`, valid, with edges that follow the lines that were straight in `source`.
    fn moved(&self, source: &Crs, target: &Crs) -> Result<Geometries> {
        Repairs::default().apply(self.carried(source, target, Fit::Line)?, &[])
    }

    /// All of them in `target`. Invalid ones stay so.
    fn carried(&self, source: &Crs, target: &Crs, fit: Fit) -> Result<Geometries> {
        let mut mover = Mover::new(source, target)?;
        mover.fit = fit;
        let moved = mover.transform(self, &[])?;
        if mover.has_flattened() {
            mover.warn();
        }
        Ok(moved)
    }

    /// Valid shapes with their longitudes from `west` to a `turn` further, cut where they cross that meridian.
    fn wrapped(self, west: f64, turn: f64) -> Result<Geometries> {
        let (bounds, slack) = (self.bounds(), turn * 1e-8);
        let strays = indices_where(&bounds, |own| {
            own.is_some_and(|own| own.min_x < west - slack || own.max_x > west + turn + slack)
        });
        if strays.is_empty() {
            return Ok(self);
        }
        let mended = self.select(&strays)?.wrap_x(west + turn, -turn)?.wrap_x(west, turn)?;
        let place = |index: u32| strays.binary_search(&index).map_or(index, |stray| (bounds.len() + stray) as u32);
        Self::join(&[&self, &mended])?.select(&(0..bounds.len() as u32).map(place).collect::<Vec<_>>())
    }

    /// The shifts by a `turn` of longitude, or by none, under which the shapes overlap `extent`.
    fn turns_over(&self, turn: Option<f64>, extent: Option<Bounds>) -> Vec<f64> {
        let (Some(turn), Some(extent), Some(own)) = (turn, extent, self.extent()) else { return vec![0.0] };
        let overlaps = |shift: &f64| own.min_x + shift < extent.max_x && own.max_x + shift > extent.min_x;
        Some([0.0, -turn, turn].into_iter().filter(overlaps).collect::<Vec<_>>())
            .filter(|shifts| !shifts.is_empty())
            .unwrap_or(vec![0.0])
    }

    /// With copies a turn east or west, where data counts its longitudes from another meridian.
    fn with_turns(&self, turn: Option<f64>, extent: Option<Bounds>) -> Result<Geometries> {
        let shifts = self.turns_over(turn, extent).into_iter().filter(|shift| *shift != 0.0);
        let copies = shifts.map(|shift| self.shifted(shift, 0.0)).collect::<Result<Vec<_>>>()?;
        Self::join(&std::iter::once(self).chain(&copies).collect::<Vec<_>>())
    }
}

fn share(part: Measure, whole: Measure) -> f64 {
    [part.area / whole.area, part.length / whole.length].into_iter().find(|share| share.is_finite()).unwrap_or(1.0)
}

/// The longitudes and latitudes round an extent, going on past 180 where it crosses the antimeridian.
fn surroundings(extent: &Bounds, crs: &Crs, base: &Crs) -> Result<Option<Bounds>> {
    let transformer = crs.transformer_to(base)?;
    let Some(found) = geographic_bounds(extent, |points| transformer.transform(points))? else { return Ok(None) };
    let (west, east) = match found.width() {
        width if width < 0.0 => (found.min_x - MARGIN, found.max_x + 360.0 + MARGIN),
        _ => ((found.min_x - MARGIN).max(-180.0), (found.max_x + MARGIN).min(180.0)),
    };
    // Most maps cannot show a pole, so the margin stops short of one that the data does not reach.
    let outward = |latitude: f64| (latitude + MARGIN).min((latitude + 90.0) / 2.0);
    Ok(Some(Bounds::new(west, -outward(-found.min_y), east, outward(found.max_y))))
}
