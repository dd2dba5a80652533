//! A layer of features to draw.

use std::cell::OnceCell;

use geowarrant_kit::prelude::*;

use super::{Feature, Legend, Spec, Symbols, Wanted, text_of};
use crate::drawing::{Align, Canvas, Color, Text};
use crate::view::{Space, View};

const MOST_FEATURES: usize = 1_000_000;
/// A larger layer's header is believed.
const MOST_MEASURED: u64 = 50_000;
/// Beyond these, edges would hide the colours.
const MOST_OUTLINED: usize = 10_000;
const MOST_LABELS: usize = 300;

pub struct VectorLayer {
    pub spec: Spec,
    pub dataset: Dataset,
    pub layer: Layer,
    pub space: Space,
    pub field: Option<Field>,
    pub label: Option<Field>,
    extent: OnceCell<Option<Bounds>>,
}

impl VectorLayer {
    /// It may be a table without geometry.
    pub fn open(spec: &Spec, dataset: Dataset) -> Result<Self> {
        spec.refuse(&["hillshade", "src_nodata"], "to vectors")?;
        match spec.field {
            Some(_) => spec.refuse(&["color"], "with field, which takes colormap")?,
            None => spec.refuse(&["colormap", "range", "percentiles", "breaks"], "to vectors without field")?,
        }
        let layer = dataset.layer()?;
        let [field, label] =
            [&spec.field, &spec.label].map(|name| name.as_deref().map(|name| layer.field(name)).transpose());
        let (space, field, mut spec) = (Space::new(layer.crs()?), field?, spec.clone());
        let quantity = field
            .as_ref()
            .filter(|_| spec.data_kind.is_none() && spec.breaks.is_none())
            .map(|field| layer.quantity(&field.name));
        let is_code = |quantity: &Quantity| {
            matches!(quantity.kind, Kind::Class | Kind::Identifier)
                && !quantity.has_role("rank")
                && !quantity.is_tentative
        };
        if quantity.transpose()?.as_ref().is_some_and(is_code) {
            spec.data_kind = Some(DataKind::Categorical);
        }
        Ok(Self { spec, dataset, layer, space, field, label: label?, extent: OnceCell::new() })
    }

    pub fn own_extent(&self) -> Result<Option<Bounds>> {
        if self.layer.geometry_type().is_none() {
            self.dataset.layer()?.spatial()?;
        } else if self.extent.get().is_none() {
            let _ = self.extent.set(self.layer.extent_if(self.layer.feature_count()? <= MOST_MEASURED)?);
        }
        Ok(self.extent.get().copied().flatten())
    }

    pub fn extent(&self, space: &Space) -> Result<Option<Bounds>> {
        Ok(self.own_extent()?.map(|own| self.space.project(&own, space, &self.dataset.name)).transpose()?.flatten())
    }

    /// The values of each of these fields.
    pub fn columns(&self, fields: &[Field], most_rows: usize) -> Result<Vec<Vec<Value>>> {
        let mut columns = vec![Vec::new(); fields.len()];
        self.layer.for_each_batch(|batch| {
            columns
                .iter_mut()
                .zip(fields)
                .try_for_each(|(column, field)| batch.cells(field).map(|cells| column.extend(cells)))?;
            let too_many = || {
                format!(
                    "{} has more than {most_rows} rows to chart. Summarise it with vector_sql first.",
                    self.dataset.name
                )
            };
            if columns[0].len() > most_rows { Err(Error::new("limit_exceeded", too_many())) } else { Ok(()) }
        })?;
        Ok(columns)
    }

    /// `place` counts the layers beneath.
    pub fn draw(&self, view: &View, canvas: &mut Canvas, place: usize) -> Result<Legend> {
        self.own_extent()?;
        let fields = Vec::from_iter(self.field.iter().chain(&self.label).cloned());
        let features = self.features(view, &Wanted { fields: &fields, most_features: MOST_FEATURES })?;
        let values = Vec::from_iter(features.iter().filter_map(|feature| feature.values.first()));
        let symbols = Symbols::of(self, &features, &values, place)?;
        for (number, (feature, color)) in features.iter().zip(&symbols.colors).enumerate() {
            draw_feature(feature, *color, &symbols, canvas);
            if number % 4096 == 0 {
                call::progress(number as f64 / features.len() as f64)?;
            }
        }
        if self.label.is_some() {
            draw_labels(&features, canvas);
        }
        Ok(symbols.legend)
    }
}

fn draw_feature(feature: &Feature, color: Color, symbols: &Symbols, canvas: &mut Canvas) {
    let (count, faded) = (symbols.colors.len(), color.faded(symbols.opacity));
    let weight = if count > 2000 {
        0.4
    } else if count > 200 {
        0.6
    } else {
        1.0
    };
    match Bounds::of(feature.rings.iter().flatten().copied()) {
        // It would be too faint to see.
        Some(own) if own.width().max(own.height()) < 1.0 => canvas.dot(Point::new(own.min_x, own.min_y), 0.7, faded),
        Some(_) if symbols.are_filled => {
            canvas.fill(&feature.rings, faded);
            let edge = if count <= MOST_OUTLINED { Color::gray(50).faded(0.7) } else { faded };
            canvas.stroke(&feature.rings, edge, 0.8 * weight);
        }
        Some(_) => canvas.stroke(&feature.rings, faded, if count > 30 { 0.9 } else { 1.6 } * weight),
        None => {}
    }
    canvas.stroke(&feature.lines, faded, 2.0 * weight);
    for point in &feature.points {
        if count <= MOST_OUTLINED {
            canvas.dot(*point, 4.5 * weight + 1.0, Color::WHITE.faded(symbols.opacity));
        }
        canvas.dot(*point, 4.5 * weight, faded);
    }
}

/// One that would run into another, or off the picture, is left out.
fn draw_labels(features: &[Feature], canvas: &mut Canvas) {
    let style = Text { size: 11.0, has_halo: true, ..Text::PLAIN.aligned(Align::Middle) };
    let (area, mut taken) = (canvas.area(), Vec::<Bounds>::new());
    for feature in features.iter().take(10 * MOST_LABELS) {
        let (Some(anchor), Some(value)) = (feature.anchor(), feature.values.last()) else { continue };
        let text = report::clip(&text_of(value), 32);
        let half = style.width_of(&text) / 2.0 + 2.0;
        let y = anchor.y - if feature.rings.is_empty() { 13.0 } else { 0.0 };
        let (x, y) = (anchor.x.min(area.width - half).max(half), y.max(8.0));
        let own = Bounds::new(x - half, y - 7.0, x + half, y + 7.0);
        if taken.len() < MOST_LABELS && own.max_y <= area.height && !taken.iter().any(|other| other.meets(&own)) {
            canvas.text(x, y, &text, style);
            taken.push(own);
        }
    }
}
