//! An item's fields from a file: where it lies, what it holds, and how it was made and why.

use geowarrant_kit::prelude::*;
use geowarrant_kit::{DATED_STACK_TAG, ground, provenance};

use crate::period::{Period, span};

const EXTENSIONS: [&str; 4] = ["projection/v2.0.0", "file/v2.1.0", "raster/v2.0.0", "processing/v1.2.0"];
const MEDIA_TYPES: &[(&str, &str)] = &[
    ("GTiff", "image/tiff; application=geotiff"),
    ("JP2OpenJPEG", "image/jp2"),
    ("PNG", "image/png"),
    ("JPEG", "image/jpeg"),
    ("netCDF", "application/netcdf"),
    ("GPKG", "application/geopackage+sqlite3"),
    ("GeoJSON", "application/geo+json"),
    ("FlatGeobuf", "application/vnd.flatgeobuf"),
    ("CSV", "text/csv"),
];
/// A multihash starts with the code of SHA-256 and the digest's length.
const MULTIHASH_PREFIX: &str = "1220";
/// Those that `item_fields` may leave out, and that an update must then not keep from the file before.
pub const OPTIONAL_PROPERTIES: &[&str] = &[
    "proj:wkt2",
    "proj:shape",
    "proj:transform",
    "processing:software",
    "processing:lineage",
    "processing:datetime",
    "geowarrant:justifications",
];

/// With the period that its bands, or the stack that it was made from, cover.
pub fn item_fields(dataset: &Dataset, href: &str) -> Result<(Value, Option<Period>)> {
    let (checksum, size) = documents::checksum(&dataset.name)?;
    let mut asset = json!({"href": href, "roles": ["data"], "file:size": size, "file:checksum": format!("{MULTIHASH_PREFIX}{checksum}")});
    let mut properties = json!({});
    let missing = || {
        err!(
            "missing_crs",
            "{} has no CRS or no extent, so an item cannot say where it lies. Give it both first.",
            dataset.name
        )
    };
    let (driver, crs, extent) = if dataset.is_raster() {
        let raster = dataset.raster()?;
        let grid = raster.grid().ok_or_else(missing)?;
        (properties["proj:shape"], properties["proj:transform"]) =
            (json!([grid.size.height, grid.size.width]), json!(grid.transform.to_array()));
        asset["bands"] =
            (1..=raster.band_count()).map(|index| Ok(band(&raster.band(index)?, index))).collect::<Result<_>>()?;
        let is_cog = raster.driver() == "GTiff"
            && raster.structure().iter().any(|fact| fact.value == "COG")
            && raster.cog_faults().is_empty();
        (if is_cog { "COG".to_owned() } else { raster.driver() }, raster.crs()?, Some(grid.bounds()))
    } else {
        let layer = dataset.layer()?;
        (Vector::open(dataset)?.driver(), layer.crs()?, layer.extent_if(true)?)
    };
    if let Some((_, kind)) = MEDIA_TYPES.iter().find(|(name, _)| *name == driver.replace("COG", "GTiff")) {
        asset["type"] = format!("{kind}{}", if driver == "COG" { "; profile=cloud-optimized" } else { "" }).into();
    }
    let (crs, extent) = crs.zip(extent).ok_or_else(missing)?;
    (properties["proj:code"], properties["proj:bbox"]) = (crs.id().into(), json!(extent.to_array()));
    if crs.id().is_none() {
        properties["proj:wkt2"] = crs.wkt().into();
    }
    let (bbox, geometry) = footprint(&crs, &extent)?.ok_or_else(missing)?;
    let records = records_of(&dataset.name)?;
    add_processing(&mut properties, &records, &dataset.name);

    let is_used = |name: &&str| match name.split('/').next() {
        Some("raster") => list(&asset["bands"]).iter().any(|band| band["raster:scale"].is_number()),
        Some("processing") => !records.is_empty(),
        _ => true,
    };
    let extensions = Value::from_iter(
        EXTENSIONS
            .into_iter()
            .filter(is_used)
            .map(|name| format!("https://stac-extensions.github.io/{name}/schema.json")),
    );
    let fields = json!({"stac_extensions": extensions, "bbox": bbox.to_array(), "geometry": geometry, "properties": properties, "assets": {"data": asset}});
    Ok((fields, dates_in(dataset).or_else(|| dates_of_stacks(&records))))
}

fn band(band: &Band, index: u32) -> Value {
    let mut facts = json!({"name": band.description().unwrap_or_else(|| format!("b{index}")), "data_type": band.dtype().replace("complex64", "cfloat32").replace("complex128", "cfloat64")});
    band.nodata().into_iter().for_each(|nodata| facts["nodata"] = json!(Nodata(nodata)));
    band.unit().into_iter().for_each(|unit| facts["unit"] = unit.into());
    if (band.scale(), band.offset()) != (1.0, 0.0) {
        (facts["raster:scale"], facts["raster:offset"]) = (band.scale().into(), band.offset().into());
    }
    facts
}

/// Counter-clockwise, and split at the antimeridian, as GeoJSON asks.
fn footprint(crs: &Crs, extent: &Bounds) -> Result<Option<(Bounds, Value)>> {
    let transformer = crs.transformer_to(&Crs::wgs84()?)?;
    let Some(bbox) = ground::geographic_bounds(extent, |points| transformer.transform(points))? else {
        return Ok(None);
    };
    let ring = |points: Vec<Point>| Value::from_iter(points.into_iter().map(|point| json!([point.x, point.y])));
    let mut outline = transformer.transform(&extent.outline(if crs.is_geographic() { 1 } else { 8 }))?;
    let twice_area: f64 = outline.windows(2).map(|edge| edge[0].x * edge[1].y - edge[1].x * edge[0].y).sum();
    let geometry = if bbox.width() == 0.0 && bbox.height() == 0.0 {
        json!({"type": "Point", "coordinates": [bbox.min_x, bbox.min_y]})
    } else if bbox.width() < 0.0 {
        let halves = [Bounds { max_x: 180.0, ..bbox }, Bounds { min_x: -180.0, ..bbox }];
        json!({"type": "MultiPolygon", "coordinates": halves.map(|half| [ring(half.outline(1))])})
    } else if bbox.width() < 180.0 && outline.iter().all(|point| point.x.abs() <= 180.0) {
        if twice_area < 0.0 {
            outline.reverse();
        }
        json!({"type": "Polygon", "coordinates": [ring(outline)]})
    } else {
        json!({"type": "Polygon", "coordinates": [ring(bbox.outline(1))]})
    };
    Ok(Some((bbox, geometry)))
}

/// The latest first. None unless a call wrote the file as it is now.
fn records_of(name: &str) -> Result<Vec<Value>> {
    let lineage = provenance::trace(name, None, 200)?;
    lineage.steps.iter().rev().filter(|_| !lineage.is_edited).map(|record| from_json(record)).collect()
}

/// `records` start with the file's own.
fn add_processing(properties: &mut Value, records: &[Value], name: &str) {
    let Some(own) = records.first() else {
        warning!(
            "no_provenance",
            "No call here wrote {name} as it is now, so the item says nothing of how it was made."
        );
        return;
    };
    // The folders of this workspace mean nothing to a reader of the catalog.
    let file = |dataset: &Value| text(&dataset["name"]).rsplit('/').next().unwrap_or_default().to_owned();
    let step = |record: &Value| {
        format!(
            "{} made {} from {} input(s).",
            text(&record["tool"]),
            file(&record["output"]),
            list(&record["inputs"]).len()
        )
    };
    let reason = |record: &Value, decision: &Value| {
        let mut reason = decision["answer"]["justification"].as_object()?.clone();
        reason.shift_remove("decision_id");
        let findings = Value::from_iter(
            list(&decision["findings"])
                .iter()
                .map(|found| json!({"code": found["code"], "severity": found["severity"]})),
        );
        reason.extend(
            [("tool", record["tool"].clone()), ("method", decision["method"].clone()), ("findings", findings)]
                .map(|(name, value)| (name.to_owned(), value)),
        );
        Some(Value::from(reason))
    };
    let oldest_first = || records.iter().rev();
    properties["processing:software"] = own["libraries"].clone();
    properties["processing:datetime"] = own["created_at"].clone();
    properties["processing:lineage"] = Vec::from_iter(oldest_first().map(step)).join(" ").into();
    properties["geowarrant:justifications"] = oldest_first()
        .flat_map(|record| list(&record["decisions"]).iter().filter_map(move |decision| reason(record, decision)))
        .collect();
}

fn dates_in(dataset: &Dataset) -> Option<Period> {
    let raster = dataset.raster().ok().filter(|raster| raster.tags().iter().any(|tag| tag.name == DATED_STACK_TAG))?;
    let date = |index| span(raster.band(index).ok()?.description()?.rsplit(' ').next()?);
    let spans = (1..=raster.band_count()).map(date).collect::<Option<Vec<_>>>()?;
    Some(Period([spans.iter().map(|span| span[0]).min(), spans.iter().map(|span| span[1]).max()]))
}

/// Only if every stack is still as it was, and no later call chose among its dates.
fn dates_of_stacks(records: &[Value]) -> Option<Period> {
    let is_stack = |record: &&Value| record["tool"] == "stac_load";
    let reads_stack = |record: &&Value| {
        list(&record["inputs"])
            .iter()
            .any(|input| records.iter().filter(is_stack).any(|stack| stack["output"]["name"] == input["name"]))
    };
    let takes_all = |record: &Value| {
        record["tool"] == "raster_composite"
            && ["start", "end", "band", "bands", "dates"].iter().all(|name| record["arguments"][name].is_null())
    };
    let dates = |record: &Value| {
        let name = documents::admit(text(&record["output"]["name"])).ok()?;
        (records_of(&name).ok()?.first()?["call"] == record["call"])
            .then(|| dates_in(&Dataset::new(&name, "raster")))?
    };
    let periods = records
        .iter()
        .filter(is_stack)
        .map(dates)
        .collect::<Option<Vec<_>>>()
        .filter(|_| records.iter().filter(reads_stack).all(takes_all))?;
    Some(Period([periods.iter().map(|period| period.0[0]).min()?, periods.iter().map(|period| period.0[1]).max()?]))
}
