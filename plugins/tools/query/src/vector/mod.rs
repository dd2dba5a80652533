//! `vector_query`.

mod summary;

use geowarrant_kit::handles;
use geowarrant_kit::prelude::*;

use crate::record::{Record, echo};
use crate::{DEFAULT_ROWS, ROW_BYTES};
use summary::{FieldSummary, Summariser};

const MAX_SUMMARISED_FIELDS: usize = 40;
const SUMMARY_BYTES: usize = 5000;
const MAX_VALUE_CHARACTERS: usize = 1000;

/// Select whole features that touch a geometry, meet a condition, or both. Returns rows, a summary of each field, and a query:// handle for other tools. To cut features, use vector_clip.
#[input]
pub struct VectorQuery {
    #[arg(flatten)]
    source: VectorSource,
    /// Where to select: [minx, miny, maxx, maxy] or GeoJSON.
    geometry: Option<Place>,
    /// The CRS of geometry. Default: the layer's.
    geometry_crs: Option<String>,
    /// A condition in SQL, such as: pop > 1000 AND name LIKE 'A%'.
    #[arg(rename = "where")]
    condition: Option<String>,
    /// The fields to keep. Default: all.
    attributes: Option<Vec<String>>,
    #[arg(flatten)]
    page: Page,
    /// A file to keep the features in.
    output: Option<OutputVector>,
    /// What the selection is for.
    purpose: Option<String>,
}

#[output]
pub struct Selection {
    #[field(flatten)]
    record: Record,
    #[field(flatten)]
    written: Written,
    /// Attributes, with `_fid` and, in the layer's CRS, `_geometry`: a type, and a point's coordinates or another shape's bounds.
    rows: Vec<Value>,
    /// The offset of the next page; null after the last.
    next_offset: Option<u64>,
    /// Statistics of all selected features.
    summary: Vec<FieldSummary>,
}

/// What one pass over the layer gathers.
struct Gathering<'a> {
    fields: &'a [String],
    summarisers: Vec<Summariser>,
    page: std::ops::Range<u64>,
    rows: Vec<Value>,
    count: u64,
    repairs: Repairs,
}

impl Tool for VectorQuery {
    const DOMAINS: &[&str] = &["spatial_query"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Selection;

    fn plan(&self) -> Result<Plan> {
        let (layer, fields) = self.open()?;
        self.output.iter().try_for_each(|output| self.export(output.name(), &layer, &fields).map(drop))?;
        let Some(place) = &self.geometry else { return Ok(Plan::new()) };
        place.geometries(self.place_crs(&layer.spatial()?)?.and_then(|crs| crs.turn_of_longitude()))?;
        place.plan(self.geometry_crs.as_deref(), self.purpose.as_deref(), &self.source.dataset())
    }

    fn run(&self) -> Result<Selection> {
        let (dataset, (layer, fields)) = (self.source.dataset(), self.open()?);
        // Only Parquet holds all of Parquet's types.
        let is_parquet = layer.fields().iter().any(|field| layer.exact_type(&field.name).is_some());
        let handle = handles::reserve(if is_parquet { "parquet" } else { "vector" })?;
        let region = self.geometry.as_ref().map(|place| self.region(place, &layer)).transpose()?;
        let mut export = self.export(&handle.output, &layer, &fields)?;
        export.layout.set_name(&kept_name(&layer));
        export.may_promote = false;
        call::begin_step("Selecting", if self.output.is_some() { 0.6 } else { 1.0 });
        let (written, mut found) = export.write(|sink| {
            let summarisers =
                fields.iter().take(MAX_SUMMARISED_FIELDS).map(|name| Summariser::new(name, &layer)).collect();
            let mut found = Gathering {
                fields: &fields,
                summarisers,
                page: self.page.rows(DEFAULT_ROWS),
                rows: Vec::new(),
                count: 0,
                repairs: Repairs::keeping_collapsed(),
            };
            layer.for_each_batch(|batch| {
                let chosen = choose(batch, region.as_ref(), &mut found.repairs)?;
                found.add(&chosen)?;
                sink.write(&chosen, chosen.geometries())
            })?;
            Ok(found)
        })?;
        if let Some(fault) = found.repairs.fault() {
            let count = found.repairs.count();
            warning!(
                "geometry_repaired",
                "{count} feature(s) near the geometry are invalid ({fault}). They were tested as if repaired, and are returned as they are."
            );
        }
        if let Some(output) = &self.output {
            call::begin_step("Writing the output", 1.0);
            self.export(output.name(), &layer, &fields)?.write(|sink| {
                layer.for_each_batch(|batch| {
                    let chosen = choose(batch, region.as_ref(), &mut Repairs::keeping_collapsed())?;
                    sink.write(&chosen, chosen.geometries())
                })
            })?;
        }

        let mut summary: Vec<_> = found.summarisers.into_iter().map(Summariser::finish).collect();
        report::fit(&mut summary, &mut SUMMARY_BYTES.clone());
        if summary.len() < fields.len() {
            warning!(
                "truncated",
                "summary covers {} of {} fields. Name the others in attributes.",
                summary.len(),
                fields.len()
            );
        }
        let attributes = self.attributes.as_ref().filter(|names| report::size_of(names) < 1000);
        let filters = json!({"attributes": attributes, "where": echo(&self.condition), "purpose": echo(&self.purpose)});
        let (output, geometry) =
            (self.output.as_ref().map(OutputVector::name), self.geometry.as_ref().map(Place::brief).transpose()?);
        Ok(Selection {
            record: Record::new(
                handle,
                &dataset,
                output,
                json!(geometry),
                filters,
                json!({"feature_count": found.count}),
            ),
            next_offset: self.page.finish(&mut found.rows, found.count, ROW_BYTES),
            written,
            rows: found.rows,
            summary,
        })
    }
}

impl VectorQuery {
    /// The layer under the condition, and the fields to keep as it spells them.
    fn open(&self) -> Result<(Layer, Vec<String>)> {
        let dataset = self.source.dataset();
        // A wider shape may be meant the short way round.
        let is_plain = |place: &Place, own: &Bounds| place.is_box() || !(180.0..=360.0).contains(&own.width());
        let bounds =
            self.geometry.as_ref().and_then(|place| place.bounds(None).ok().filter(|own| is_plain(place, own)));
        Vector::need_only(&dataset, bounds, self.geometry_crs.as_deref(), self.condition.as_deref())?;
        let layer =
            if self.geometry.is_some() || self.is_spatial() { dataset } else { dataset.with_edges_kept() }.layer()?;
        self.condition.iter().filter(|text| !text.trim().is_empty()).try_for_each(|text| layer.set_condition(text))?;
        let known: Vec<String> = layer.fields().into_iter().map(|field| field.name).collect();
        let Some(wanted) = &self.attributes else { return Ok((layer, known)) };
        let mut fields: Vec<String> = Vec::new();
        for name in wanted {
            match layer.names_for(name).ok().filter(|found| known.contains(&found[0])) {
                Some(found) => fields.extend(Vec::from_iter(found.into_iter().filter(|field| !fields.contains(field)))),
                None if name.eq_ignore_ascii_case("geometry") => {}
                None => {
                    let (name, known) = (report::clip(name, 100), report::clip(&known.join(", "), 1000));
                    bail!("unknown_field", "{} has no field {name:?}. Choose attributes among: {known}.", layer.name());
                }
            }
        }
        layer.read_only(&fields, true)?;
        Ok((layer, fields))
    }

    fn is_spatial(&self) -> bool {
        self.condition.as_ref().is_some_and(|text| text.to_lowercase().contains("st_"))
    }

    fn export(&self, output: &str, layer: &Layer, fields: &[String]) -> Result<Export> {
        let mut export = Export::new(output, layer, layer.crs()?);
        if self.attributes.is_some() {
            export.layout.set_fields(fields);
        }
        export.fall_back_to_wgs84()?;
        export.check(layer).map(|()| export)
    }

    fn place_crs(&self, layer: &Layer) -> Result<Option<Crs>> {
        let Some(stated) = &self.geometry_crs else { return layer.crs() };
        Crs::required(layer.crs()?, self.source.uri.name()).and_then(|_| Crs::parse(stated)).map(Some)
    }

    fn region(&self, place: &Place, layer: &Layer) -> Result<(Region, Option<Bounds>)> {
        let (own_crs, crs, extent) = (self.place_crs(layer)?, layer.crs()?, layer.extent()?);
        let mut shapes =
            place.geometries(own_crs.as_ref().and_then(Crs::turn_of_longitude))?.made_valid("The geometry")?;
        if let Some((own, crs)) = own_crs.as_ref().zip(crs.as_ref()) {
            shapes = shapes
                .brought_into(own, crs, |is_exact| layer.extent_if(is_exact))?
                .with_turns(crs.period(), extent)?;
        }
        if let Some(data) = extent.filter(|data| !shapes.bounds().iter().flatten().any(|part| part.meets(data))) {
            let own = shapes.extent().map_or("nothing near it".to_owned(), |bounds| bounds.text());
            warning!(
                "outside_extent",
                "In the layer's CRS the layer covers {}, and the geometry covers {own}. If it is in another CRS, pass geometry_crs.",
                data.text()
            );
        }
        shapes.extent().into_iter().for_each(|bounds| layer.narrow(bounds));
        Ok((Region::of(&shapes)?, shapes.extent()))
    }
}

/// A GeoPackage keeps some names for itself.
fn kept_name(layer: &Layer) -> String {
    let name = layer.name();
    let is_free = name.starts_with(char::is_alphanumeric)
        && !["gpkg", "sqlite_", "rtree_"].iter().any(|start| name.to_lowercase().starts_with(start));
    if is_free { name } else { "result".to_owned() }
}

fn choose(batch: Batch, region: Option<&(Region, Option<Bounds>)>, repairs: &mut Repairs) -> Result<Batch> {
    let Some((region, extent)) = region else { return Ok(batch) };
    let near = batch.select(&indices_where(batch.geometries().bounds(), |bounds| {
        bounds.zip(*extent).is_some_and(|(own, region)| own.meets(&region))
    }))?;
    near.select(&indices_where(repairs.apply(near.geometries(), &[])?.intersects(region)?, |touches| touches))
}

impl Gathering<'_> {
    /// With more underscores before it, where an attribute has that name.
    fn free_name(&self, wanted: &str) -> String {
        let mut names = std::iter::successors(Some(wanted.to_owned()), |name| Some(format!("_{name}")));
        names.find(|name| !self.fields.contains(name)).unwrap_or_default()
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
        self.summarisers.iter_mut().try_for_each(|summariser| summariser.add(batch))?;
        let count = u64::from(batch.count());
        let shown = batch.select(&indices_where(self.count..self.count + count, |row| self.page.contains(&row)))?;
        self.count += count;
        let geometries = shown.geometries();
        let shapes = geometries.wkb_types().into_iter().zip(geometries.bounds());
        for ((mut attributes, id), (own_type, bounds)) in
            shown.first_rows(u32::MAX)?.into_iter().zip(shown.ids()).zip(shapes)
        {
            let mut row: Value = self.fields.iter().map(|name| (name, shorten(attributes[name].take()))).collect();
            row[self.free_name("_fid")] = id.into();
            row[self.free_name("_geometry")] = match bounds {
                Some(bounds) if own_type.flat == GeometryType::Point => {
                    json!({"type": own_type.to_string(), "coordinates": [bounds.min_x, bounds.min_y]})
                }
                Some(bounds) => json!({"type": own_type.to_string(), "bbox": bounds.to_array()}),
                None => Value::Null,
            };
            self.rows.push(row);
        }
        Ok(())
    }
}

fn shorten(value: Value) -> Value {
    match value {
        Value::String(text) => report::clip(&text, MAX_VALUE_CHARACTERS).into(),
        list if report::size_of(&list) > MAX_VALUE_CHARACTERS => shorten(list.to_string().into()),
        other => other,
    }
}
