//! `ee_sample`: an image's values at some places, or a collection's over time.

use geowarrant_expression::{Arguments, Given, Object};
use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::number;

use crate::computation::{Computation, Subject, TIME};
use crate::domain;
use crate::flow::{Band, Shape};
use crate::load::meaning::Meaning;
use crate::load::table::Table;
use crate::region::{Where, geojson_of};

const MOST_PLACES: usize = 5000;
const MOST_ROWS: usize = 200_000;
/// The service stops at ten million unless it is told otherwise.
const MOST_CELLS: u64 = 10_000_000_000;

/// Read an Earth Engine image at points or over areas, or a collection as a time series. Values have the catalog's scale and offset applied.
/// Each feature of boundary is a place of its own.
#[input]
pub struct EeSample {
    #[arg(flatten)]
    subject: Subject,
    /// [longitude, latitude] pairs.
    #[arg(length = 1..=MOST_PLACES)]
    points: Option<Vec<[f64; 2]>>,
    #[arg(flatten)]
    place: Where,
    /// The field of boundary that names each place. Default: numbers from 1.
    label: Option<String>,
    /// How an area's cells are combined. Default: mean, or mode for classes.
    reducer: Option<Reducer>,
    /// The cell size in metres. Default: the catalog's.
    #[arg(range = 0.01..=1_000_000.0)]
    scale: Option<f64>,
    /// A table to write, such as a .csv.
    output: Option<OutputVector>,
    #[arg(flatten)]
    page: Page,
}

#[value]
#[derive(Clone, Copy)]
enum Reducer {
    Mean,
    Median,
    Mode,
    Min,
    Max,
    Sum,
    Count,
    First,
}

#[output]
pub struct Samples {
    /// One for each place, or for each place and date that has a value. A class has its name beside it.
    rows: Vec<Value>,
    /// How many there are in all.
    row_count: usize,
    /// Pass it as offset for the next rows.
    next_offset: Option<u64>,
    /// What the columns mean.
    bands: Vec<Meaning>,
    /// How the cells were combined.
    reducer: Reducer,
    /// The cell size in metres.
    scale: f64,
    /// The table that was written.
    #[field(omit_if_empty)]
    output: Option<OutputRef>,
}

struct Work {
    computation: Computation,
    table: Object,
    labels: Vec<Value>,
    /// Of one place's values.
    shape: Shape,
    reducer: Reducer,
    scale: f64,
    is_series: bool,
}

impl Tool for EeSample {
    const DOMAINS: &[&str] = &[domain::NAME];
    type Output = Samples;

    fn plan(&self) -> Result<Plan> {
        let Work { computation: Computation { mut flow, .. }, shape, .. } = self.prepare()?;
        let mut faults = shape.all_faults();
        faults.extend(shape.bands().list.iter().filter_map(|band| flow.ledger.scale_lost(band)));
        Ok(flow.plan(&faults))
    }

    fn run(&self) -> Result<Samples> {
        let Work { computation, table, labels, shape, reducer, scale, is_series } = self.prepare()?;
        computation.credit();
        let mut found = Vec::from_iter(
            computation.features(&table, MOST_ROWS)?.into_iter().map(|mut feature| feature["properties"].take()),
        );
        let has_value = |found: &Value| {
            found["values"].as_object().is_some_and(|values| values.values().any(|value| !value.is_null()))
        };
        if !found.iter().any(has_value) {
            bail!(
                "no_data",
                "The image has no value at any of the places. Check the dates and the masks, and that longitude comes first."
            );
        }
        found.retain(|found| !is_series || has_value(found));
        if is_series && found.iter().any(|found| found["time"].is_null()) {
            bail_argument!("Some images have no {TIME}. Set it on each, as with copyProperties(image, [\"{TIME}\"]).");
        }
        found.sort_by_key(|found| (found["place"].as_u64(), found["time"].as_f64().map(|time| time as i64)));
        let mut names = Vec::<&str>::new();
        for name in found.iter().filter_map(|found| found["values"].as_object()).flat_map(|values| values.keys()) {
            names.extend((!names.contains(&name.as_str())).then_some(name.as_str()));
        }
        // A dictionary has its keys in the order of the alphabet, so only names can tell its bands.
        let bands =
            crate::flow::Bands { is_whole: names.len() == 1 && shape.bands().is_whole, ..shape.bands() }.called(&names);
        let record = |found: &Value| {
            let place =
                found["place"].as_u64().and_then(|place| labels.get(place as usize)).cloned().unwrap_or_default();
            let mut record = serde_json::Map::from_iter([("place".to_owned(), place)]);
            record.extend(is_series.then(|| ("date".to_owned(), json!(crate::instant(&found["time"])))));
            names
                .iter()
                .zip(&bands)
                .for_each(|(name, band)| add_value(&mut record, name, band, &found["values"][name]));
            record
        };
        let records = Vec::from_iter(found.iter().map(record));

        let output = self.output.as_ref().map(|output| {
            let mut table = Table::of(records.iter().cloned());
            for (field, quantity) in &mut table.columns {
                *quantity = names.iter().position(|name| *name == field.name).and_then(|place| bands[place].quantity());
            }
            table.write(output, None).map(|_| OutputRef::new(output.name(), json!({})))
        });
        let mut meanings = Vec::from_iter(names.iter().zip(&bands).map(|(name, band)| Meaning {
            scale: None,
            offset: None,
            ..band.meaning(name)
        }));
        report::fit(&mut meanings, &mut 4000);
        let (wanted, row_count) = (self.page.rows(1000), records.len());
        let mut rows = Vec::from_iter(
            records
                .into_iter()
                .skip(wanted.start as usize)
                .take((wanted.end - wanted.start) as usize)
                .map(Value::Object),
        );
        let next_offset = self.page.finish(&mut rows, row_count as u64, crate::room() - 5000);
        Ok(Samples { rows, row_count, next_offset, bands: meanings, reducer, scale, output: output.transpose()? })
    }
}

fn add_value(record: &mut serde_json::Map<String, Value>, name: &str, band: &Band, stored: &Value) {
    let name = if ["place", "date"].contains(&name) { format!("{name}_band") } else { name.to_owned() };
    let scaling = band.stored().map(|origin| origin.scaling()).filter(|scaling| *scaling != [1.0, 0.0]);
    let real = scaling.zip(number(stored)).map(|([scale, offset], stored)| json!(stored * scale + offset));
    // The service's mode is of a histogram, and can be off a whole number by a rounding.
    let code = number(stored).filter(|_| band.has_classes).map(f64::round);
    record.insert(name.clone(), code.map(|code| json!(code as i64)).or(real).unwrap_or_else(|| stored.clone()));
    if band.has_classes && !band.classes().is_empty() {
        record.insert(
            format!("{name}_class"),
            json!(band.classes().iter().find(|(value, ..)| Some(*value) == code).map(|(_, name, _)| name)),
        );
    }
}

impl EeSample {
    /// Each with its label, and whether all are points.
    fn places(&self, computation: &mut Computation) -> Result<(Vec<(Value, Given)>, bool)> {
        let Where { bbox, geometry, boundary, layer } = &self.place;
        if [self.points.is_some(), bbox.is_some(), geometry.is_some(), boundary.is_some()]
            .iter()
            .filter(|given| **given)
            .count()
            != 1
        {
            bail_argument!("Pass one of points, bbox, geometry and boundary.");
        }
        let (mut labels, geojson) = match (&self.points, boundary) {
            (Some(points), _) if points.iter().any(|[x, y]| x.abs() > 360.0 || y.abs() > 90.0) => {
                bail_argument!(
                    "points are longitudes and latitudes in WGS 84, in that order. crs_info converts others."
                )
            }
            (Some(points), _) => {
                (Vec::new(), Vec::from_iter(points.iter().map(|point| json!({"type": "Point", "coordinates": point}))))
            }
            (_, Some(file)) => {
                let layer = file.dataset().with("layer", layer.as_ref()).layer()?.spatial()?;
                if layer.feature_count()? > MOST_PLACES as u64 {
                    bail!(
                        "limit_exceeded",
                        "{file} has more than {MOST_PLACES} features. Use ee_load, and then zonal_stats or raster_sample."
                    );
                }
                let (batch, crs) = (layer.read_all()?, Crs::required(layer.crs()?, file.name())?);
                let labels = self.label.as_ref().map(|name| batch.cells(&layer.field(name)?)).transpose()?;
                (
                    labels.unwrap_or_default(),
                    geojson_of(&batch.geometries().made_valid(file.name())?.moved(&crs, &Crs::wgs84()?)?),
                )
            }
            _ => {
                return Ok((
                    Vec::from_iter(self.place.region(computation)?.map(|region| (json!(1), region.given()))),
                    false,
                ));
            }
        };
        labels.extend((labels.len() + 1..=geojson.len()).map(Value::from));
        let are_points = geojson.iter().all(|shape| shape["type"] == "Point");
        Ok((labels.into_iter().zip(geojson.into_iter().map(Given::from)).collect(), are_points))
    }

    fn prepare(&self) -> Result<Work> {
        let (mut computation, source) = self.subject.open()?;
        if !source.class.starts_with("Image") {
            bail_argument!(
                "The expression is of the type {}, and only images are sampled. ee_load brings a table.",
                source.class
            );
        }
        let (bands, (places, are_points)) = (computation.shape_of(&source)?.bands(), self.places(&mut computation)?);
        let usual = if bands.list.iter().all(|band| band.has_classes) { Reducer::Mode } else { Reducer::Mean };
        let reducer = self.reducer.unwrap_or(if are_points { Reducer::First } else { usual });
        let scale = self.scale.or(bands.cell_size()).or(computation.flow.cell_size());
        let scale = scale.ok_or_else(|| err_argument!("The image's cell size is not known. Pass scale, in metres."))?;

        let (client, is_series) = (&mut computation.client, source.is_collection());
        let (labels, shapes): (Vec<_>, Vec<_>) = places.into_iter().unzip();
        let feature = |(place, shape): (usize, Given)| {
            client.call_path("Feature", Arguments::of([shape, json!({"place": place}).into()])).map(Given::from)
        };
        let features = Given::list(shapes.into_iter().enumerate().map(feature).collect::<Result<_>>()?);
        let (places, combined) = (
            client.make("FeatureCollection", features)?,
            client.static_method("Reducer", &spelled(reducer), Arguments::default())?,
        );
        let values = |client: &mut geowarrant_expression::Client, image: &Object, place: &Object| {
            let area = client.method(place.clone(), "geometry", Arguments::default())?;
            let arguments = [
                ("reducer", combined.clone().into()),
                ("geometry", area.into()),
                ("scale", json!(scale).into()),
                ("maxPixels", json!(MOST_CELLS).into()),
            ];
            client.method(image.clone(), "reduceRegion", Arguments::by_name(arguments))
        };
        let rows = |client: &mut geowarrant_expression::Client, image: Object| {
            client.map(places.clone(), |client, place| {
                let mut get = |object: &Object, name: &str| {
                    client.method(object.clone(), "get", Arguments::of([name.into()])).map(Given::from)
                };
                let mut row = vec![("place".to_owned(), get(&place, "place")?)];
                row.extend(is_series.then(|| get(&image, TIME)).transpose()?.map(|time| ("time".to_owned(), time)));
                row.push(("values".to_owned(), values(client, &image, &place)?.into()));
                client.call_path("Feature", Arguments::of([Given::NONE, Given::Dictionary(row)]))
            })
        };
        let (table, first) = match is_series {
            true => {
                let near = client.method(source, "filterBounds", Arguments::of([places.clone().into()]))?;
                let nested = client.map(near.clone(), rows)?;
                (
                    client.method(nested, "flatten", Arguments::default())?,
                    client.method(near, "first", Arguments::default())?,
                )
            }
            false => (rows(client, source.clone())?, source),
        };
        let place = client.method(places.clone(), "first", Arguments::default())?.cast("Feature");
        let one = values(client, &first, &place)?;
        Ok(Work { shape: computation.shape_of(&one)?, computation, table, labels, reducer, scale, is_series })
    }
}
