//! The columns of a table that a chart shows.

use geowarrant_kit::prelude::*;

use super::table::warn_of_similar;
use crate::drawing::{Color, Sheet};
use crate::layers::{Legend, VectorLayer, text_of};
use crate::request::Call;

const MOST_ROWS: usize = 200_000;

pub struct Columns {
    pub layer: VectorLayer,
    /// Of `field`, with NaN for none.
    pub values: Vec<f64>,
    /// Empty without `versus`.
    pub versus: Vec<Value>,
    /// Each label with its rows, in the table's order. Without `label` there is one, of all rows.
    pub groups: Vec<(String, Vec<usize>)>,
    pub legend: Legend,
    pub sheet: Sheet,
    /// For a chart in one colour.
    pub color: Color,
}

impl Columns {
    pub fn read(call: &Call, most_groups: usize) -> Result<Self> {
        if call.layers.is_some() || call.bounds.is_some() {
            bail_argument!(
                "This chart takes no layers or bounds. To choose rows, pass the handle from vector_query as uri."
            );
        }
        call.spec.refuse(&["colormap", "percentiles", "breaks", "opacity", "fields"], "to this chart")?;
        call.spec.check()?;
        let (spec, dataset) = (call.spec.with(json!({"color": null}))?, call.spec.dataset()?);
        if dataset.is_raster() {
            bail_argument!(
                "This chart is of a table, and {} is a raster. zonal_stats or raster_sample makes one.",
                dataset.name
            );
        }
        let layer = VectorLayer::open(&spec, dataset)?;
        let field = layer.field.clone().ok_or_else(|| Error::invalid_argument("Pass field, the column of values."))?;
        let mut columns = layer.columns(&layer.drawn_fields(), MOST_ROWS)?;
        let (name, values) = (&layer.dataset.name, layer.measures(&field, &Vec::from_iter(&columns[0]))?);
        if values.iter().all(|value| value.is_nan()) {
            bail!("nothing_to_draw", "{name} has no value of {} to chart. Check the file, or the query.", field.name);
        }
        let mut legend = Legend { feature_count: Some(values.len()), ..Legend::of(&spec) };
        layer.entitle(&mut legend, &field);

        let (labels, mut groups) =
            (layer.label.as_ref().and_then(|_| columns.pop()), Vec::<(String, Vec<usize>)>::new());
        for row in 0..values.len() {
            let label = labels.as_ref().map_or(String::new(), |labels| {
                Some(text_of(&labels[row])).filter(|text| !text.is_empty()).unwrap_or("no label".to_owned())
            });
            match groups.iter().position(|(own, _)| *own == label) {
                Some(place) => groups[place].1.push(row),
                None if groups.len() == most_groups => bail!(
                    "limit_exceeded",
                    "{name} has more than {most_groups} labels, which is what this chart holds. Choose rows with vector_sql, or leave out label."
                ),
                None => groups.push((label, vec![row])),
            }
        }
        warn_of_similar(groups.iter().map(|(label, _)| label));
        let color = call.spec.color.as_deref().map_or(Ok(Color::distinct(0)), Color::parse)?;
        let (versus, sheet) = (columns.drain(1..).next().unwrap_or_default(), call.sheet(&spec.caption()));
        Ok(Self { layer, values, versus, groups, legend, sheet, color })
    }

    /// Says how many rows a chart leaves out.
    pub fn note(&self, drawn: usize) -> String {
        let (all, name) = (self.values.len(), &self.layer.dataset.name);
        if drawn == all {
            return format!("n = {all}");
        }
        warning!("null_values", "{} row(s) of {name} have no value, and are left out.", all - drawn);
        format!("n = {drawn}; {} without a value", all - drawn)
    }
}
