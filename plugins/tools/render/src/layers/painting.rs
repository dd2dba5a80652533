//! Drawing a raster: the cells under a view, and their colours.

use super::legend::{Entry, Stretch};
use super::raster::{RGB_NAMES, RasterLayer};
use super::relief::Relief;
use super::{Legend, Mesh, Overviews, Palette, Plane};
use crate::drawing::numbers::{apart, extremes};
use crate::drawing::{Canvas, Color};
use crate::view::View;
use geowarrant_kit::prelude::*;
use std::f64::consts::TAU;

const PATCH_PIXELS: f64 = 12.0;
const MOST_CELLS_READ: u64 = 1 << 23;
const RGB: [Color; 3] = [Color([214, 39, 40, 255]), Color([44, 160, 44, 255]), Color([31, 119, 180, 255])];

/// What lies under a picture's pixels.
pub struct Sampled {
    pub plane: Plane,
    /// In the plane, row by row.
    positions: Vec<Point>,
}

impl RasterLayer {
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
