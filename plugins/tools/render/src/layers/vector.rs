//! A layer of features to draw.

use std::cell::OnceCell;

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::fill_among;
use geowarrant_kit::vector::number;
use geowarrant_methods::record::Step;

use super::{Legend, Spec, naming, text_of};
use crate::view::Space;

/// A larger layer's header is believed.
const MOST_MEASURED: u64 = 50_000;

pub struct VectorLayer {
    pub spec: Spec,
    pub dataset: Dataset,
    pub layer: Layer,
    pub space: Space,
    pub field: Option<Field>,
    pub versus: Option<Field>,
    pub size: Option<Field>,
    pub label: Option<Field>,
    extent: OnceCell<Option<Bounds>>,
}

impl VectorLayer {
    /// It may be a table without geometry.
    pub fn open(spec: &Spec, dataset: Dataset) -> Result<Self> {
        spec.refuse(&["hillshade", "src_nodata"], "to vectors")?;
        match spec.field {
            Some(_) => spec.refuse(&["color"], "with field, which takes colormap")?,
            None => {
                spec.refuse(&["colormap", "range", "percentiles", "breaks", "versus"], "to vectors without field")?
            }
        }
        let layer = dataset.layer()?;
        let [field, versus, size, label] = [&spec.field, &spec.versus, &spec.size, &spec.label]
            .map(|name| name.as_deref().map(|name| layer.field(name)).transpose());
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
        Ok(Self {
            spec,
            dataset,
            layer,
            space,
            field,
            versus: versus?,
            size: size?,
            label: label?,
            extent: OnceCell::new(),
        })
    }

    /// The label's is the last.
    pub fn drawn_fields(&self) -> Vec<Field> {
        [&self.field, &self.versus, &self.size, &self.label].into_iter().flatten().cloned().collect()
    }

    pub fn entitle(&self, legend: &mut Legend, field: &Field) {
        legend.quantity = Some(field.name.clone());
        legend.entitle(&self.spec, Some(&field.name), self.quantity(field).as_ref());
    }

    /// With its unit.
    pub fn title_of(&self, field: &Field) -> String {
        let (title, unit) = naming::title(Some(&field.name), self.quantity(field).as_ref(), None, &self.spec.stem());
        naming::with_unit(&title, unit.as_deref())
    }

    /// A zonal statistic that has no role is called after the raster that it was taken of.
    fn quantity(&self, field: &Field) -> Option<Quantity> {
        let mut own = self.layer.quantity(&field.name).ok()?;
        let raster = || {
            let step = Step::maker_of(&self.dataset.name, self.spec.layer.as_deref())?;
            let uri = step.arguments.get("uri").filter(|_| step.tool == "zonal_stats")?.as_str()?;
            let name = documents::admit(uri).ok().filter(|_| !step.arguments.contains_key("band"));
            let raster = name.and_then(|name| Dataset::new(&name, "raster").raster().ok());
            let band = raster.and_then(|raster| raster.band(1).ok()?.description());
            let stem = || uri.rsplit('/').next()?.split_once('.').map(|(stem, _)| stem.to_owned());
            band.filter(|name| !naming::is_vague(name)).or_else(stem).filter(|name| !naming::is_vague(name))
        };
        let role = naming::role_of(&own).map(str::to_owned);
        own.role = role.or_else(|| naming::statistic(&field.name).and_then(|_| raster()));
        Some(own)
    }

    /// These cells of a field, with NaN for the empty ones.
    pub fn numbers(&self, field: &Field, cells: &[&Value]) -> Result<Vec<f64>> {
        if field.is_number() {
            return Ok(cells
                .iter()
                .map(|cell| number(cell).filter(|value| value.is_finite()).unwrap_or(f64::NAN))
                .collect());
        }
        let is_odd = |text: &String| {
            let digits = text.trim().trim_start_matches(['-', '+']);
            !digits.chars().all(|c| c.is_ascii_digit() || ".,".contains(c))
        };
        let example =
            cells.iter().map(|cell| text_of(cell)).find(is_odd).map(|text| format!(" such as {:?}", clip(&text, 40)));
        Err(err_argument!(
            "{} holds {}{}, and this needs numbers. Correct it or choose another field; vector_info shows the columns.",
            field.name,
            field.dtype,
            example.unwrap_or_default()
        ))
    }

    /// As `numbers`, but a mark such as -9999 is no value either.
    pub fn measures(&self, field: &Field, cells: &[&Value]) -> Result<Vec<f64>> {
        let mut values = self.numbers(field, cells)?;
        if let Some(mark) = fill_among(values.iter().copied()) {
            let count = values.iter_mut().filter(|value| **value == mark).map(|value| *value = f64::NAN).count();
            let (name, file) = (&field.name, &self.dataset.name);
            warning!(
                "undeclared_nodata",
                "{name} of {file} holds {mark} in {count} row(s), far from its other values. They are shown as having no value."
            );
        }
        Ok(values)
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
}
