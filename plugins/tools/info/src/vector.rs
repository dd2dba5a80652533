//! `vector_info`.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use geowarrant_kit::quantity::Statement;

use crate::checks::{Checker, Checks};
use crate::{CrsFacts, warn_of_missing_crs};

const SAMPLE_ROWS: u32 = 3;
const MAX_VALUE_CHARACTERS: usize = 120;
const MAX_DESCRIBED_LAYERS: usize = 40;
const MAX_DESCRIBED_FIELDS: usize = 60;
/// For telling what a field means.
const SEEN_FEATURES: usize = 64;

/// Describe a vector file: every layer's CRS, geometry types, feature count, bounds, fields and first rows.
/// Counts and bounds come from the features, not from the header. Call it before any other tool on a new file.
#[input]
pub struct VectorInfo {
    #[arg(flatten)]
    pub source: VectorSource,
    /// States what fields mean, by name. Remembered.
    pub quantities: Option<BTreeMap<String, Statement>>,
}

#[output]
pub struct Description {
    /// The file's absolute path.
    pub path: InputPath,
    /// GDAL's name for the format.
    driver: String,
    /// How many layers the file holds.
    layer_count: usize,
    /// The names of all layers.
    layer_names: Vec<String>,
    /// The layer that the top-level fields describe. They are all null or empty if there are several and none was chosen.
    layer: Option<String>,
    #[field(flatten)]
    summary: Summary,
    /// Every layer; or the chosen one, without what the top-level fields say of it.
    layers: Vec<LayerFacts>,
}

#[output]
#[derive(Default)]
struct Summary {
    #[field(flatten)]
    crs: CrsFacts,
    /// The declared type; empty for a table.
    geometry_types: Vec<String>,
    /// How many features there are.
    feature_count: Option<u64>,
    /// [name, type] with NumPy's names; object is text.
    fields: Vec<[String; 2]>,
    /// What each numeric field means, where anything is known.
    quantities: BTreeMap<String, Quantity>,
    /// [minx, miny, maxx, maxy] in the CRS.
    bounds: Option<[f64; 4]>,
    /// [west, south, east, north] round those bounds; west exceeds east across the antimeridian.
    bounds_wgs84: Option<[f64; 4]>,
}

#[output]
struct LayerFacts {
    /// The value for the `layer` argument.
    name: String,
    #[field(flatten)]
    summary: Option<Summary>,
    /// How many geometries there are of each type.
    geometry_types_found: BTreeMap<String, u64>,
    /// How many features have no geometry.
    null_geometry_count: u64,
    /// Its geometry columns, if it has several. The figures are those of the first, or of geometry_field.
    #[field(omit_if_empty)]
    geometry_fields: Vec<String>,
    /// What to know before working with it.
    checks: Checks,
    /// The first rows' attributes, with long texts cut.
    sample_rows: Vec<Value>,
}

impl Tool for VectorInfo {
    const PURE: bool = true;
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Description;

    fn run(&self) -> Result<Description> {
        self.quantities.iter().flat_map(BTreeMap::values).try_for_each(Statement::check)?;
        let dataset =
            self.source.dataset().with_edges_kept().with("partial", Some(true)).with("any_geometry", Some(true));
        let vector = Vector::open(&dataset)?;
        let mut layer_names = vector.layer_names();
        let layer_count = layer_names.len();
        let is_chosen = self.source.layer.is_some() || layer_count <= 1;
        let wanted: Vec<Option<&str>> = if is_chosen {
            vec![None]
        } else {
            layer_names.iter().take(MAX_DESCRIBED_LAYERS).map(|name| Some(name.as_str())).collect()
        };
        let mut layers = Vec::new();
        for name in &wanted {
            call::begin_step("Reading features", (layers.len() + 1) as f64 / wanted.len() as f64);
            let layer = vector.layer(*name)?;
            self.quantities.iter().flatten().try_for_each(|(field, _)| layer.field(field).map(drop))?;
            layers.push(LayerFacts::of(&layer)?);
        }
        if !is_chosen {
            warning!(
                "layer_required",
                "The file holds {layer_count} layers, so the top-level fields are empty. See layers, and pass layer to other tools."
            );
        }
        if report::fit(&mut layer_names, &mut (report::RESULT_BYTES / 4)) > 0 {
            warning!("truncated", "layer_names stops after {} of {layer_count}.", layer_names.len());
        }
        let chosen = layers.first_mut().filter(|_| is_chosen);
        let mut description = Description {
            path: dataset.path(),
            driver: vector.driver(),
            layer_count,
            layer_names,
            layer: chosen.as_ref().map(|layer| layer.name.clone()),
            summary: chosen.and_then(|layer| layer.summary.take()).unwrap_or_default(),
            layers,
        };
        description.shrink();
        Ok(description)
    }
}

impl Description {
    /// Gives up quantities first, then rows, then fields, then layers.
    fn shrink(&mut self) {
        let fits = |description: &Self| report::size_of(description) <= report::RESULT_BYTES;
        let mut lost = None;
        if !fits(self) {
            let summaries = self.layers.iter_mut().flat_map(|layer| &mut layer.summary);
            summaries.chain([&mut self.summary]).for_each(|summary| summary.quantities.clear());
            lost = Some("quantities");
        }
        for rows in (0..SAMPLE_ROWS as usize).rev() {
            if !fits(self) {
                self.layers.iter_mut().for_each(|layer| layer.sample_rows.truncate(rows));
                lost = Some("sample rows");
            }
        }
        if !fits(self) {
            self.layers.iter_mut().flat_map(|layer| &mut layer.summary).for_each(|summary| summary.fields.clear());
            report::fit(&mut self.summary.fields, &mut (report::RESULT_BYTES / 2));
            lost = Some("sample rows and fields");
        }
        while !fits(self) && self.layers.pop().is_some() {}
        if self.layer.is_none() && self.layers.len() < self.layer_count {
            warning!(
                "truncated",
                "layers describes the first {} of {}. Pass layer for any other.",
                self.layers.len(),
                self.layer_count
            );
        }
        if let Some(lost) = lost {
            warning!("truncated", "Some {lost} did not fit in the result. Pass layer to see more of one layer.");
        }
    }
}

impl LayerFacts {
    fn of(layer: &Layer) -> Result<Self> {
        let (mut census, mut checker, mut sample_rows) = (Census::default(), Checker::new(layer)?, Vec::new());

        let mut first = None;
        layer.for_each_batch(|batch| {
            if census.features == 0 {
                first = Some(batch.select(&Vec::from_iter((0..batch.ids().len() as u32).take(SEEN_FEATURES)))?);
                sample_rows = batch.first_rows(SAMPLE_ROWS)?;
            }
            census.add(&batch.geometries());
            checker.add(layer, &batch)?;
            Ok(())
        })?;
        let mut quantities = BTreeMap::new();
        if let Some(first) = first {
            let fields = Fields::of(layer)?.seen_in(first);
            for field in layer.fields().into_iter().filter(Field::is_number).take(MAX_DESCRIBED_FIELDS) {
                let quantity = fields.quantity(&field.name)?;
                quantities
                    .extend((!quantity.is_tentative || quantity.copies.is_some()).then_some((field.name, quantity)));
            }
        }
        let (name, crs, declared) = (layer.name(), layer.crs()?, layer.wkb_type());
        if crs.is_none() && declared.is_some() {
            warn_of_missing_crs(&format!("The layer {name}"));
        }
        sample_rows.iter_mut().for_each(|row| shorten_texts(row, &name));
        let (checks, geometry_fields) = (checker.finish(&name), layer.geometry_fields());
        if !geometry_fields.is_empty() {
            warning!(
                "geometry_required",
                "{name} has several geometry columns. Pass geometry_field as one of: {}.",
                geometry_fields.join(", ")
            );
        }
        Ok(Self {
            summary: Some(Summary {
                geometry_types: declared.iter().map(WkbType::to_string).collect(),
                feature_count: Some(census.features),
                fields: layer
                    .fields()
                    .into_iter()
                    .map(|field| [field.name, numpy_name(&field.dtype).to_owned()])
                    .collect(),
                quantities,
                bounds: census.bounds.map(Bounds::to_array),
                bounds_wgs84: crs
                    .as_ref()
                    .zip(census.bounds)
                    .and_then(|(crs, bounds)| in_wgs84(&bounds, crs).ok()?)
                    .map(Bounds::to_array),
                crs: CrsFacts::of(crs.as_ref()),
            }),
            name,
            geometry_types_found: census.types.iter().map(|(found, count)| (found.to_string(), *count)).collect(),
            null_geometry_count: census.without_geometry,
            geometry_fields,
            checks,
            sample_rows,
        })
    }
}

fn in_wgs84(bounds: &Bounds, crs: &Crs) -> Result<Option<Bounds>> {
    if crs.is_geographic() && bounds.min_y.abs().max(bounds.max_y.abs()) > crs.full_turn() / 4.0 + 1e-6 {
        call::warn(
            "source_crs_implausible",
            "The CRS is geographic, but the coordinates reach beyond the poles. They are probably projected or swapped; pass the true CRS as src_crs.",
        );
        return Ok(None);
    }
    let transformer = crs.transformer_to(&Crs::wgs84()?)?;
    geographic_bounds(bounds, |points| transformer.transform(points))
}

fn shorten_texts(row: &mut Value, layer: &str) {
    for value in row.as_object_mut().into_iter().flat_map(|row| row.values_mut()) {
        if value.is_array() && report::size_of(value) > MAX_VALUE_CHARACTERS {
            *value = value.to_string().into();
        }
        if let Value::String(text) = value {
            if text.contains(char::REPLACEMENT_CHARACTER) {
                warning!(
                    "unknown_encoding",
                    "Text in {layer} is not UTF-8. For a shapefile pass src_encoding, such as CP1252 or CP1251."
                );
            }
            *text = report::clip(text, MAX_VALUE_CHARACTERS);
        }
    }
}

fn numpy_name(dtype: &str) -> &str {
    match dtype {
        "date" => "datetime64[D]",
        "datetime" => "datetime64[ms]",
        "text" | "time" | "binary" | "list" => "object",
        number => number,
    }
}
