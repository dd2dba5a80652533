//! Whether two rasters' cells coincide, and the call that makes them.

use std::rc::Rc;

use super::{Affine, Channel, DataKind, Grid};
use crate::{Bounds, Crs, Error, Point, Result, Value, call, json};

/// In cells. Grids whose corners agree this closely are the same.
const SAME_PLACE: f64 = 0.01;
/// A cell is finer than another when it has under this share of its area.
const FINER: f64 = 0.7;
/// A small raster is not spread over a grid of more cells. That one is cut instead.
const VAST_CELLS: u64 = 1 << 27;

impl Channel {
    /// The column and row at which it begins on another's grid, continued without end. An error unless their cells coincide.
    pub fn origin_on(&self, other: &Self) -> Result<[i64; 2]> {
        if let Some(origin) = self.find_origin(other)? {
            return Ok(origin);
        }
        let [moved, kept] = self.moved_and_kept(other)?;
        Err(self.misfit(
            other,
            &[moved.aligning(kept, moved.own_extent_on(kept)?.unwrap_or_else(|| json!({"like": kept.name()})))?],
        )?)
    }

    /// An error unless it has the very cells of `other`.
    pub fn require_grid_of(&self, other: &Self) -> Result<()> {
        if self.has_grid_of(other)? {
            return Ok(());
        }
        let [moved, kept] = self.moved_and_kept(other)?;
        let spanned = Bounds::of(moved.cells_on(kept, &moved.grid.size.rectangle().outline(16))?)
            .map_or(0.0, |cells| cells.width() * cells.height());
        let is_vast = kept.grid.size.cells() > VAST_CELLS && kept.grid.size.cells() as f64 > 16.0 * spanned;
        let calls = match moved.own_extent_on(kept)?.filter(|_| is_vast) {
            Some(extent) => vec![kept.aligning(kept, extent.clone())?, moved.aligning(kept, extent)?],
            None => vec![moved.aligning(kept, json!({"like": kept.name()}))?],
        };
        Err(self.misfit(other, &calls)?)
    }

    /// Likewise, where `other` would not survive resampling.
    pub fn require_fixed_grid_of(&self, other: &Self) -> Result<()> {
        if self.has_grid_of(other)? {
            Ok(())
        } else {
            Err(self.misfit(other, &[self.aligning(other, json!({"like": other.name()}))?])?)
        }
    }

    /// An error if both have heights, and measure them from different surfaces or in different units.
    pub fn require_heights_of(&self, other: &Self) -> Result<()> {
        let (Some(own), Some(theirs)) = (self.raster.crs()?, other.raster.crs()?) else { return Ok(()) };
        let Some((from, to)) = own.height_reference().zip(theirs.height_reference()).filter(|(from, to)| from != to)
        else {
            return Ok(());
        };
        let (name, like) = (self.name(), other.name());
        Err(Error::new(
            "heights_differ",
            format!(
                "{name} is in {from}, and {like} in {to}. Convert the first with raster_reproject and like: {}. To take their numbers as they are, pass src_crs: {}.",
                json!(like),
                json!(own.horizontal()?.short_text())
            ),
        ))
    }

    fn has_grid_of(&self, other: &Self) -> Result<bool> {
        let size = |channel: &Self| (channel.grid.size.width, channel.grid.size.height);
        Ok(self.find_origin(other)? == Some([0, 0]) && size(self) == size(other))
    }

    /// The finer grid is kept. Of two alike, it is that of the classes or counts, which suffer most from resampling.
    fn moved_and_kept<'a>(&'a self, other: &'a Self) -> Result<[&'a Self; 2]> {
        let keeps_own = match self.cell_area_in(other)? {
            ..FINER => true,
            ratio => {
                ratio < 1.0 / FINER
                    && self.kind()? != DataKind::Continuous
                    && other.kind()? == DataKind::Continuous
                    && self.find_origin(other)?.is_none()
            }
        };
        Ok(if keeps_own { [other, self] } else { [self, other] })
    }

    /// How many of the other's cells one of its own covers.
    pub fn cell_area_in(&self, other: &Self) -> Result<f64> {
        let Point { x, y } = self.grid.size.centre();
        let [at, right, below] =
            self.cells_on(other, &[Point::new(x, y), Point::new(x + 1.0, y), Point::new(x, y + 1.0)])?[..]
        else {
            return Ok(1.0);
        };
        Ok(((right.x - at.x) * (below.y - at.y) - (right.y - at.y) * (below.x - at.x)).abs())
    }

    /// As `origin_on`, and none where their cells do not coincide.
    pub fn find_origin(&self, other: &Self) -> Result<Option<[i64; 2]>> {
        if Rc::ptr_eq(&self.raster, &other.raster) {
            return Ok(Some([0, 0]));
        }
        let corners = self.grid.size.rectangle().lattice(1);
        let cells = self.cells_on(other, &corners)?;
        let origin = Point::new((cells[0].x - corners[0].x).round(), (cells[0].y - corners[0].y).round());
        let fits = |(cell, corner): (&Point, &Point)| {
            cell.distance_to(Point::new(origin.x + corner.x, origin.y + corner.y)) < SAME_PLACE
        };
        Ok(cells.iter().zip(&corners).all(fits).then_some([origin.x as i64, origin.y as i64]))
    }

    /// Its columns and rows as the other's.
    fn cells_on(&self, other: &Self, cells: &[Point]) -> Result<Vec<Point>> {
        let mut places: Vec<Point> = cells.iter().map(|cell| self.grid.transform.apply(*cell)).collect();
        let target = other.crs()?;
        match (self.crs()?, &target) {
            (Some(from), Some(to)) if from.text() != to.text() => {
                places = from.transformer_to(to)?.transform(&places)?
            }
            (Some(_), None) | (None, Some(_)) => call::warn(
                "missing_crs",
                format!("Only one of {} and {} has a CRS, and both were taken to be in it.", self.name(), other.name()),
            ),
            _ => {}
        }
        let turn = target.as_ref().and_then(Crs::period);
        let shift = turn
            .zip(Bounds::of(places.iter().copied()))
            .map_or(0.0, |(turn, own)| shift_towards(&own, &other.grid.bounds(), turn));
        Ok(places.into_iter().map(|place| other.grid.transform.cell_at(Point::new(place.x + shift, place.y))).collect())
    }

    /// The first column and row that it reaches on another's grid, continued without end, and those after the last.
    pub fn span_on(&self, other: &Self) -> Result<Option<[[i64; 2]; 2]>> {
        let cells = self.cells_on(other, &self.grid.size.rectangle().outline(32))?;
        let bounds = cells.iter().all(Point::is_somewhere).then(|| Bounds::of(cells)).flatten();
        Ok(bounds.map(|own| {
            [
                [own.min_x, own.min_y].map(|at| (at + SAME_PLACE).floor() as i64),
                [own.max_x, own.max_y].map(|at| (at - SAME_PLACE).ceil() as i64),
            ]
        }))
    }

    /// The arguments for all of it on the other's cells, where those are north up.
    fn own_extent_on(&self, other: &Self) -> Result<Option<Value>> {
        let (transform @ Affine { a: 0.0.., b: 0.0, d: 0.0, e: ..0.0, .. }, Some(crs)) =
            (other.grid.transform, other.crs()?)
        else {
            return Ok(None);
        };
        Ok(Bounds::of(self.cells_on(other, &self.grid.size.rectangle().outline(16))?).map(|cells| {
            let first = transform.apply(Point::new((cells.min_x + SAME_PLACE).floor(), (cells.min_y + SAME_PLACE).floor()));
            let last = transform.apply(Point::new((cells.max_x - SAME_PLACE).ceil(), (cells.max_y - SAME_PLACE).ceil()));
            json!({"dst_crs": crs.text(), "resolution": transform.resolution(), "bounds": [first.x, last.y, last.x, first.y]})
        }))
    }

    fn misfit(&self, other: &Self, calls: &[Value]) -> Result<Error> {
        let describe = |channel: &Self| -> Result<String> {
            let (Grid { size, transform }, crs) = (channel.grid, channel.raster.crs()?);
            let ([across, down], crs) = (transform.resolution(), crs.map_or("no CRS".to_owned(), |crs| crs.label()));
            let (name, bounds) = (channel.name(), channel.grid.bounds().text());
            Ok(format!("{name} has {} x {} cells of {across} x {down} over {bounds} in {crs}", size.width, size.height))
        };
        let (theirs, own) = (describe(other)?, describe(self)?);
        let (calls, outputs) = (
            Vec::from_iter(calls.iter().map(|call| format!("raster_reproject {call}"))).join(" and "),
            if calls.len() > 1 { "those outputs" } else { "that output" },
        );
        Ok(Error::new(
            "grid_mismatch",
            format!("The grids differ: {theirs}, and {own}. Align them first, and use {outputs}: {calls}"),
        ))
    }

    /// The arguments of `raster_reproject` that bring it onto the other's cells, from those that set the grid.
    fn aligning(&self, other: &Self, mut arguments: Value) -> Result<Value> {
        let resampling = match (self.kind()?, self.cell_area_in(other)? < FINER) {
            _ if self.find_origin(other)?.is_some() => "nearest",
            (DataKind::Count, _) => "sum",
            (DataKind::Continuous, true) => "average",
            (DataKind::Continuous, false) => "bilinear",
            (DataKind::Categorical, true) => "mode",
            (DataKind::Categorical | DataKind::Circular, _) => "nearest",
        };
        let file = self.name().rsplit('/').next().unwrap_or_default();
        let output = format!("{}_aligned.tif", file.rsplit_once('.').map_or(file, |(stem, _)| stem));
        let settings = self.dataset.settings.iter().map(|setting| (setting.name.as_str(), setting.value.as_str()));
        for (name, value) in
            [("uri", self.name()), ("resampling", resampling), ("output", &output)].into_iter().chain(settings)
        {
            arguments[name] = value.into();
        }
        Ok(arguments)
    }
}

/// A turn east or west, where one counts its longitudes from 0 and the other from -180.
fn shift_towards(own: &Bounds, other: &Bounds, turn: f64) -> f64 {
    let middle = |bounds: &Bounds| bounds.min_x.midpoint(bounds.max_x);
    let (own, other) = (middle(own), middle(other));
    if own.max(other) > turn / 2.0 && own.min(other) < 0.0 { turn * ((other - own) / turn).round() } else { 0.0 }
}
