//! Bringing one dataset's geometries into another's CRS, and saying how.

use std::cell::OnceCell;

use crate::prelude::*;

const EXAMINED_PLACES: usize = 25;

/// Brings a second dataset's geometries into the CRS of the first.
pub struct Reconciler {
    moved: Dataset,
    onto: Option<Dataset>,
    /// Of what is moved, and where it goes. None where neither has a CRS.
    pub crss: Option<[Crs; 2]>,
    /// Of what it meets, as its header says and as its features do.
    extents: (Option<Bounds>, OnceCell<Option<Bounds>>),
}

/// How an input was brought into another CRS.
#[output]
pub struct Reconciled {
    /// The input that was moved.
    input: String,
    /// The CRS that it had.
    from: String,
    /// The CRS that the work was done in.
    to: String,
    /// PROJ's name for the way there, where the inputs meet.
    operation: Option<String>,
    /// Of that operation, where its authority states it.
    accuracy_m: Option<f64>,
    /// No datum shift is known there, so none was applied.
    ballpark: bool,
    /// A more accurate way, and the grid that it lacks.
    missing_grid: Option<String>,
}

impl Reconciler {
    /// `onto` is what it is to meet, in the CRS `to` and over `extent`.
    pub fn new(
        moved: &Dataset,
        layer: &Layer,
        onto: Option<&Dataset>,
        to: Option<Crs>,
        extent: Option<Bounds>,
    ) -> Result<Self> {
        let crss = match (layer.crs()?, to) {
            (Some(from), Some(to)) => Some([from, to]),
            (None, None) => None,
            (None, _) => return Err(Crs::missing(&moved.name)),
            (_, None) => return Err(Crs::missing(onto.map_or("The target", |onto| &onto.name))),
        };
        let reconciler = Self { moved: moved.clone(), onto: onto.cloned(), crss, extents: (extent, OnceCell::new()) };
        reconciler.change().map(|[from, to]| from.transformer_to(to)).transpose()?;
        Ok(reconciler)
    }

    pub fn onto_raster(moved: &Dataset, layer: &Layer, channel: &Channel) -> Result<Self> {
        // A NetCDF file's degrees without a datum are taken for WGS 84, which only the channel knows.
        let onto = channel.dataset.clone().with("src_crs", channel.crs()?.map(|crs| crs.text()));
        Self::new(moved, layer, Some(&onto), channel.crs()?, Some(channel.grid.bounds()))
    }

    /// None where the two are in one CRS.
    pub fn change(&self) -> Option<&[Crs; 2]> {
        self.crss.as_ref().filter(|[from, to]| from.text() != to.text())
    }

    /// Has the `crs_datum` domain check the way there. It asks only on a hazard.
    pub fn plan(&self, plan: Plan) -> Plan {
        let Some([_, to]) = self.change() else { return plan };
        plan.decide("crs_datum", json!({"dst_crs": to.text()}), &self.moved)
            .and_of(self.onto.clone())
            .with_all(facts::CrsDatum { reconciles: true })
            .defaulted()
    }

    /// As `plan`, for a CRS that the caller named. It must then also suit the data, as a reprojection's must.
    pub fn plan_as_chosen(&self, plan: Plan) -> Plan {
        let Some([_, to]) = self.change() else { return plan };
        plan.decide("crs_datum", json!({"dst_crs": to.text()}), &self.moved)
    }

    /// Valid shapes, of which only the part near what they meet is sure to be kept, and whether each lost a part.
    pub fn near(&self, shapes: Geometries) -> Result<(Geometries, Vec<bool>)> {
        let before = shapes.vertex_counts();
        let Some([from, to]) = self.change() else {
            return Ok((self.in_same_longitudes(shapes)?, vec![false; before.len()]));
        };
        let (moved, kept) = shapes.brought_in_part(from, to, |is_exact| self.extent(is_exact))?;
        let is_cut = |((before, after), kept): ((u32, u32), f64)| kept < 1.0 - 1e-9 || after < before;
        let cut = before.into_iter().zip(moved.vertex_counts()).zip(kept).map(is_cut).collect();
        Ok((self.in_same_longitudes(moved)?, cut))
    }

    /// Valid shapes, all of which the target must be able to show.
    pub fn whole(&self, shapes: Geometries) -> Result<Geometries> {
        let Some([from, to]) = self.change() else { return self.in_same_longitudes(shapes) };
        self.in_same_longitudes(shapes.moved(from, to).map_err(|error| self.beyond(to, error))?)
    }

    /// As [`Self::whole`] for any shapes. Invalid ones stay so, unless their longitudes must be wrapped.
    pub fn whole_unrepaired(&self, shapes: Geometries) -> Result<Geometries> {
        let Some([from, to]) = self.change() else { return self.in_same_longitudes(shapes) };
        self.in_same_longitudes(shapes.carried(from, to, Fit::Course).map_err(|error| self.beyond(to, error))?)
    }

    /// Whether it would leave every shape of the layer as it is.
    pub fn is_idle(&self, layer: &Layer) -> Result<bool> {
        let turn = self.crss.as_ref().and_then(|[_, to]| to.period());
        Ok(self.change().is_none()
            && match turn.zip(self.extents.0) {
                Some((turn, extent)) => {
                    layer.extent()?.is_some_and(|own| is_usual(&extent, turn) && is_usual(&own, turn))
                }
                None => true,
            })
    }

    fn beyond(&self, target: &Crs, error: Error) -> Error {
        let remedy =
            "Cut it to the area of interest with vector_clip, or work in a CRS that shows both, such as EPSG:4326";
        let message = format!("Part of {} cannot be shown in {}. {remedy}.", self.moved.name, target.label());
        if error.code == "no_transformation" { Error { message, ..error } } else { error }
    }

    /// Some data counts longitudes from 0 to 360, or runs on past the edge of its map.
    fn in_same_longitudes(&self, shapes: Geometries) -> Result<Geometries> {
        let turn = self.crss.as_ref().and_then(|[_, to]| to.period());
        let (Some(turn), Some(extent), Some(own)) = (turn, self.extents.0, turn.and_then(|_| shapes.extent())) else {
            return Ok(shapes);
        };
        if are_counted_alike(extent, own, turn) {
            return Ok(shapes);
        }
        let west = if is_usual(&extent, turn) { -turn / 2.0 } else { (extent.min_x + extent.max_x - turn) / 2.0 };
        super::Repairs::default().apply(shapes, &[])?.wrapped(west, turn)
    }

    fn extent(&self, is_exact: bool) -> Result<Option<Bounds>> {
        let Some(onto) = self.onto.as_ref().filter(|onto| is_exact && !onto.is_raster()) else {
            return Ok(self.extents.0);
        };
        if self.extents.1.get().is_none() {
            let _ = self.extents.1.set(onto.layer()?.extent_if(true)?);
        }
        Ok(self.extents.1.get().copied().flatten())
    }

    /// None if the two share a CRS.
    pub fn report(&self) -> Result<Option<Reconciled>> {
        let Some([from, to]) = self.change() else { return Ok(None) };
        let places = Survey::take(&self.moved)?
            .where_it_meets(self.onto.as_ref().map(Survey::take).transpose()?.as_ref())?
            .native();
        let examined: Vec<_> = places.iter().copied().step_by(places.len().div_ceil(EXAMINED_PLACES).max(1)).collect();
        let used: Vec<_> = from.transformer_to(to)?.operations(&examined)?.into_iter().flatten().collect();
        let commonest = used.iter().max_by_key(|one| used.iter().filter(|other| other.name == one.name).count());
        let missing = examined.get(examined.len() / 2).map(|point| from.better_with_grid(to, *point)).transpose()?;
        Ok(Some(Reconciled {
            input: self.moved.name.clone(),
            from: from.short_text(),
            to: to.short_text(),
            operation: commonest.map(|operation| report::clip(&operation.name, 300)),
            accuracy_m: commonest.and_then(|operation| operation.accuracy),
            ballpark: commonest.is_some_and(|operation| operation.ballpark),
            missing_grid: missing.flatten().map(|(_, advice)| advice),
        }))
    }
}

fn is_usual(bounds: &Bounds, turn: f64) -> bool {
    bounds.min_x.abs().max(bounds.max_x.abs()) < turn * (0.5 + 1e-6)
}

fn are_counted_alike(one: Bounds, other: Bounds, turn: f64) -> bool {
    (is_usual(&one, turn) && is_usual(&other, turn)) || one.union(other).width() > 2.0 * turn
}
