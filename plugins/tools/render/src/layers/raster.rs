//! A raster to draw: its bands and its place.

use std::rc::Rc;

use geowarrant_kit::prelude::*;

use super::Spec;
use crate::drawing::numbers::extremes;
use crate::view::{Space, View, grown};

/// The colours, and Sentinel-2's names for them.
pub(super) const RGB_NAMES: [[&str; 2]; 3] = [["red", "b04"], ["green", "b03"], ["blue", "b02"]];
/// A picture that is placed nowhere, with its first row at the top.
const UPRIGHT: Affine = Affine { a: 1.0, b: 0.0, c: 0.0, d: 0.0, e: -1.0, f: 0.0 };

#[derive(Clone)]
pub struct RasterLayer {
    pub spec: Spec,
    pub dataset: Dataset,
    pub raster: Rc<Raster>,
    pub space: Space,
    /// One, or three.
    pub bands: Vec<u32>,
    pub kind: DataKind,
    /// None where control points place it.
    transform: Option<Affine>,
}

impl RasterLayer {
    pub fn open(spec: &Spec, dataset: Dataset) -> Result<Self> {
        let raster = Rc::new(dataset.raster()?);
        let bands = match spec.bands.clone().or(spec.band.map(|band| vec![band])) {
            Some(bands) => bands,
            None => Self::usual_bands(spec, &dataset, &raster, &raster.data_bands()?)?,
        };
        Self::new(spec, dataset, raster, bands)
    }

    pub fn new(spec: &Spec, dataset: Dataset, raster: Rc<Raster>, bands: Vec<u32>) -> Result<Self> {
        spec.refuse(&["field", "fields", "versus", "size", "label", "color", "layer"], "to a raster")?;
        match bands.len() {
            1 => {}
            3 => spec.refuse(&["colormap", "breaks", "hillshade"], "to three bands")?,
            count => {
                bail_argument!("bands names {count}. Give one, or three for red, green and blue.");
            }
        }
        let (quantity, is_shaded) =
            (raster.quantity(&dataset, bands[0])?, spec.is_underlay() || spec.hillshade == Some(true));
        let is_ramped = spec.is_stretched() && quantity.kind != Kind::Mask && !quantity.has_role("rank");
        let has_codes = quantity.data_kind() == DataKind::Categorical && !quantity.is_tentative;
        if bands.len() == 1 && has_codes && (is_shaded || is_ramped) {
            let cause = format!(
                "{} holds classes, because {}, and codes are no heights to shade or ramp",
                quantity.subject, quantity.because
            );
            bail!(
                "not_a_surface",
                "{cause}. Leave out hillshade, range and percentiles, or pass data_kind: continuous if they are measurements."
            );
        }
        let is_measured = bands.len() == 3 || spec.is_stretched() || spec.breaks.is_some() || spec.is_underlay();
        let kind = match quantity.data_kind() {
            DataKind::Categorical if is_measured => DataKind::Continuous,
            kind => kind,
        };
        let is_placed = raster.transform().is_some() || !raster.control_points().is_empty() || raster.is_uneven();
        let crs = match raster.transform() {
            Some(_) => dataset.channel(Some(bands[0]))?.crs()?,
            None => raster.crs()?.filter(|_| is_placed),
        };
        let transform = raster.transform().or(crs.is_none().then_some(UPRIGHT));
        Ok(Self { spec: spec.clone(), dataset, raster, space: Space::new(crs), bands, kind, transform })
    }

    /// Red, green and blue if they are among these, or else the first.
    pub fn usual_bands(spec: &Spec, dataset: &Dataset, raster: &Raster, among: &[u32]) -> Result<Vec<u32>> {
        let mut names = Vec::new();
        for index in among.iter().take(64) {
            let band = raster.band(*index)?;
            let word = band.description().and_then(|name| Some(name.split(' ').next()?.to_lowercase()));
            names.push((*index, word.unwrap_or_else(|| band.color_interpretation()), band.color_interpretation()));
        }
        let named = RGB_NAMES.map(|color| names.iter().find(|(_, name, _)| color.contains(&name.as_str())));
        let marked = RGB_NAMES.map(|color| names.iter().find(|(.., mark)| mark == color[0]));
        let wants_one = spec.colormap.is_some() || spec.breaks.is_some() || spec.hillshade.is_some();
        for found in [named, marked] {
            if let (false, [Some(red), Some(green), Some(blue)]) = (wants_one, found) {
                return Ok(vec![red.0, green.0, blue.0]);
            }
        }
        if among.len() > 1 {
            let (name, count) = (&dataset.name, among.len());
            warning!(
                "band_assumed",
                "{name} has {count} bands, and the first was drawn. Pass band for another, or three bands for colour."
            );
        }
        Ok(among[..1].to_vec())
    }

    #[must_use]
    pub fn with_bands(&self, bands: &[u32]) -> Self {
        let kind = if bands.len() == 3 { DataKind::Continuous } else { self.kind };
        Self { bands: bands.to_vec(), kind, ..self.clone() }
    }

    pub fn is_placed(&self) -> bool {
        self.raster.transform().is_some() || self.transform.is_none()
    }

    pub fn whole(&self) -> Window {
        let Size { width, height } = self.raster.size();
        Window { column: 0, row: 0, width, height }
    }

    /// Columns and rows to places.
    pub fn locate(&self, cells: &[Point], space: &Space) -> Result<Vec<Point>> {
        let route = self.space.route_to(space, &self.dataset.name)?;
        match (self.transform, &space.crs) {
            (None, Some(crs)) => self.raster.locate(cells, crs),
            (transform, _) => {
                route.apply(&Vec::from_iter(cells.iter().map(|cell| transform.unwrap_or(UPRIGHT).apply(*cell))))
            }
        }
    }

    pub fn extent(&self, space: &Space) -> Result<Option<Bounds>> {
        let (rectangle, name) = (self.raster.size().rectangle(), &self.dataset.name);
        if self.transform.is_some() && !self.space.route_to(space, name)?.is_needed() {
            return Ok(Bounds::of(self.locate(&rectangle.lattice(1), space)?));
        }
        space.extent_of(&rectangle, |cells| self.locate(cells, space))
    }

    /// Places in its own space to columns and rows.
    pub fn cells_of(&self, places: &[Point]) -> Result<Vec<Point>> {
        let transform = match (self.transform, &self.space.crs) {
            (None, Some(crs)) => return self.raster.cells_at(places, crs),
            (transform, _) => transform.unwrap_or(UPRIGHT),
        };
        let middle = transform.apply(self.raster.size().centre()).x;
        Ok(places
            .iter()
            .map(|place| transform.cell_at(Point::new(self.space.near(place.x, middle), place.y)))
            .collect())
    }

    pub fn cells_at(&self, view: &View, pixels: &[Point]) -> Result<Vec<Point>> {
        self.cells_of(&view.places_in(&self.space, pixels)?)
    }

    pub fn turn_in_columns(&self) -> Option<(f64, f64)> {
        let transform = self.transform.filter(|transform| transform.b == 0.0 && transform.d == 0.0)?;
        let turn = self.space.period? / transform.a.abs();
        Some((turn, self.raster.size().centre().x - turn / 2.0))
    }

    /// The window round those of these that lie on it.
    pub fn window_round(&self, cells: &[Point]) -> Option<Window> {
        let whole = self.raster.size().rectangle();
        let inside =
            || cells.iter().filter(|cell| (0.0..whole.max_x).contains(&cell.x) && (0.0..whole.max_y).contains(&cell.y));
        let ([left, right], [top, bottom]) =
            (extremes(inside().map(|cell| cell.x))?, extremes(inside().map(|cell| cell.y))?);
        Some(Window {
            column: left as u32,
            row: top as u32,
            width: right as u32 - left as u32 + 1,
            height: bottom as u32 - top as u32 + 1,
        })
    }

    /// The window round the cells that a box touches.
    pub fn window_under(&self, bounds: &Bounds, space: &Space) -> Result<Window> {
        let own = space.project(bounds, &self.space, "bounds")?;
        let cells = own.map(|own| self.cells_of(&own.lattice(16))).transpose()?.and_then(Bounds::of);
        let shared = cells.and_then(|cells| cells.overlap(self.raster.size().rectangle()));
        let inner =
            shared.filter(|part| part.width() > 0.0 && part.height() > 0.0).map(|part| grown(&part, -1e-9).lattice(1));
        inner.and_then(|corners| self.window_round(&corners)).ok_or_else(|| self.missed("bounds"))
    }

    pub fn missed(&self, what: &str) -> Error {
        let extent = self.extent(&self.space).ok().flatten().map(|own| own.text()).unwrap_or_default();
        let name = &self.dataset.name;
        err!("nothing_to_draw", "{name} spans {extent}, which {what} miss. Check geometry_crs, and that x comes first.")
    }
}
