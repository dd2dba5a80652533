//! A raster to draw: its bands, its place, and its colours.

use std::f64::consts::TAU;
use std::rc::Rc;

use geowarrant_kit::prelude::*;

use super::legend::{Entry, Stretch};
use super::relief::Relief;
use super::{Legend, Mesh, Overviews, Palette, Plane, Spec};
use crate::drawing::numbers::{apart, extremes};
use crate::drawing::{Canvas, Color};
use crate::view::{Space, View, grown};

const PATCH_PIXELS: f64 = 12.0;
const MOST_CELLS_READ: u64 = 1 << 23;
/// The colours, and Sentinel-2's names for them.
const RGB_NAMES: [[&str; 2]; 3] = [["red", "b04"], ["green", "b03"], ["blue", "b02"]];
const RGB: [Color; 3] = [Color([214, 39, 40, 255]), Color([44, 160, 44, 255]), Color([31, 119, 180, 255])];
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

/// What lies under a picture's pixels.
pub struct Sampled {
    pub plane: Plane,
    /// In the plane, row by row.
    positions: Vec<Point>,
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

    pub fn overviews(&self) -> Overviews {
        if matches!(self.kind, DataKind::Categorical | DataKind::Circular) {
            Overviews::Avoided
        } else {
            Overviews::Welcome
        }
    }

    /// None if no pixel falls on it.
    pub fn sample(&self, view: &View) -> Result<Option<Sampled>> {
        self.space.route_to(&view.space, &self.dataset.name)?;
        let [across, down] = [view.width, view.height].map(|pixels| (pixels / PATCH_PIXELS).ceil() as usize);
        let mesh = Mesh::new(self, view, across, down)?;
        let mut positions = mesh.cells(self, view)?;
        let Some(inner) = self.window_round(&positions) else { return Ok(None) };
        let (spans, whole) = (mesh.cells_to_a_pixel(view, &self.raster.size().rectangle()), self.whole());
        // The pixels reach half their size beyond their middles.
        let side = |first: u32, length: u32, most: u32, span: f64| {
            let margin = (span / 2.0).round() as u32;
            let (start, end) = (first.saturating_sub(margin), (first + length).saturating_add(margin).min(most));
            (start, end - start, (f64::from(end - start) / span.max(1.0)).round().max(1.0) as u32)
        };
        let (column, width, across) = side(inner.column, inner.width, whole.width, spans[0]);
        let (row, height, down) = side(inner.row, inner.height, whole.height, spans[1]);
        let size = Plane::size_within(Size { width: across, height: down }, MOST_CELLS_READ);
        let plane = Plane::read(self, Window { column, row, width, height }, size, self.overviews())?;
        positions.iter_mut().for_each(|cell| *cell = plane.position(*cell));
        Ok(Some(Sampled { plane, positions }))
    }

    /// Its name, bands, quantity and unit.
    pub fn legend(&self) -> Result<Legend> {
        let mut legend = Legend { bands: self.bands.clone(), ..Legend::of(&self.spec) };
        if let [index] = self.bands[..] {
            let band = self.raster.band(index)?;
            let long_name = band.tags().into_iter().find(|tag| tag.name == "long_name").map(|tag| tag.value);
            let name = band.description().or(long_name).or(self.spec.variable.clone());
            let step = self
                .step()
                .or((name.is_none() && self.raster.data_bands()?.len() > 1).then(|| format!("band {index}")));
            let words = Vec::from_iter(name.iter().chain(&step).cloned()).join(", ");
            legend.quantity = Some(report::clip(&words, 100)).filter(|words| !words.is_empty());
            (legend.unit, legend.step) = (band.unit(), step);
            legend.entitle(&self.spec, name.as_deref(), Some(&self.raster.quantity(&self.dataset, index)?));
        }
        Ok(legend)
    }

    /// Where its band lies along the dimensions of a cube.
    fn step(&self) -> Option<String> {
        let shown = |dimension: &Dimension| {
            let value = dimension.of_band(self.bands[0])?;
            let named = || {
                format!("{} {value} {}", dimension.name, dimension.unit.as_deref().unwrap_or_default())
                    .trim_end()
                    .to_owned()
            };
            if dimension.is_time && dimension.unit.is_none() {
                Some(value.to_owned())
            } else {
                (dimension.values.len() > 1 || self.spec.select.is_some()).then(named)
            }
        };
        let dimensions = self.raster.dimensions();
        Some(Vec::from_iter(dimensions.iter().filter(|own| own.name != "variable").filter_map(shown)).join(", "))
            .filter(|words| !words.is_empty())
    }

    /// For these values of each band.
    pub fn palette(&self, values: &[Vec<f64>]) -> Result<(Palette, Legend)> {
        let (spec, band, mut legend) = (&self.spec, self.raster.band(self.bands[0])?, self.legend()?);
        let palette = if self.bands.len() == 3 {
            self.rgb(values, &mut legend)?
        } else if spec.is_underlay() {
            legend.style = "hillshade";
            Palette::Blank
        } else if let Some(breaks) = &spec.breaks {
            legend.method = Some("given".to_owned());
            Palette::steps(&values[0], breaks.clone(), &spec.colormap("viridis")?, &mut legend)
        } else if self.kind == DataKind::Categorical {
            Palette::classes(
                &values[0],
                &band,
                spec,
                &self.raster.quantity(&self.dataset, self.bands[0])?,
                &mut legend,
            )?
        } else if self.kind == DataKind::Circular {
            let [low, high] = extremes(values[0].iter().copied()).unwrap_or_default();
            let turn = if high <= TAU + 1e-6 { TAU } else { 360.0 };
            let start = if low < -turn / 5.0 { -turn / 2.0 } else { 0.0 };
            Palette::ramp(&values[0], spec, spec.colormap("cyclic")?, Some([start, start + turn]), &mut legend)
        } else {
            let is_shade =
                legend.quantity.iter().chain([&legend.name]).any(|name| name.to_lowercase().contains("hillshade"));
            let usual = if is_shade {
                "gray"
            } else if spec.hillshade == Some(true) {
                "terrain"
            } else {
                "viridis"
            };
            Palette::ramp(&values[0], spec, spec.colormap(usual)?, None, &mut legend)
        };
        if values.iter().all(Vec::is_empty) {
            warning!("no_data", "{} has no valid cell in the picture.", self.dataset.name);
            (legend.style, legend.method, legend.stretch, legend.ramp) = ("classes", None, Vec::new(), None);
            legend.legend = vec![Entry::new("no valid cells", Color::WHITE)];
        }
        Ok((palette, legend))
    }

    /// Bytes that are marked as colours are shown as they are.
    fn rgb(&self, values: &[Vec<f64>], legend: &mut Legend) -> Result<Palette> {
        let bands = self.bands.iter().map(|index| self.raster.band(*index)).collect::<Result<Vec<_>>>()?;
        let is_photo = |band: &Band| {
            band.dtype() == "uint8"
                && band.scale() == 1.0
                && RGB_NAMES.iter().any(|color| color[0] == band.color_interpretation())
        };
        let usual = bands.iter().all(is_photo).then_some([0.0, 255.0]);
        let found = [0, 1, 2].map(|band| Stretch::of(&values[band], &self.spec, usual));
        for ((band, index), ((stretch, _), color)) in bands.iter().zip(&self.bands).zip(found.iter().zip(RGB)) {
            let (name, ends) =
                (band.description().unwrap_or(format!("band {index}")), apart(&[stretch.min, stretch.max]));
            legend.legend.push(Entry::new(format!("{}: {}", report::clip(&name, 16), ends.join(" – ")), color));
        }
        (legend.style, legend.method) = ("rgb", Some(found[0].1.clone()));
        let stretches = found.map(|(stretch, _)| stretch);
        legend.stretch = stretches.into();
        Ok(Palette::Rgb(stretches))
    }

    pub fn relief(&self, plane: &Plane, legend: &mut Legend) -> Result<Option<Relief>> {
        let relief = (self.spec.is_underlay() || self.spec.hillshade == Some(true))
            .then(|| Relief::of(self, plane))
            .transpose()?;
        legend.exaggeration = relief.as_ref().map(|relief| relief.exaggeration);
        Ok(relief)
    }

    /// With `multiplies`, a hillshade beneath shows through.
    pub fn draw(
        &self,
        sampled: &Sampled,
        palette: &Palette,
        legend: &mut Legend,
        canvas: &mut Canvas,
        multiplies: bool,
    ) -> Result<()> {
        let Sampled { plane, positions } = sampled;
        let (mut colors, relief) = (palette.paint(&plane.bands), self.relief(plane, legend)?);
        self.spec.opacity.iter().for_each(|opacity| colors.iter_mut().for_each(|color| *color = color.faded(*opacity)));
        let color = |position: &Point| {
            let own = plane.index_at(*position).map_or(Color::CLEAR, |index| colors[index]);
            relief.as_ref().filter(|_| own != Color::CLEAR).map_or(own, |relief| own.shaded(relief.at(*position)))
        };
        canvas.cover(positions.iter().map(color), multiplies);
        legend.read = Some(plane.reading());
        Ok(())
    }
}
