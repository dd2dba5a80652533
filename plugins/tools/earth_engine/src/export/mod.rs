//! `ee_export`: starting a task, once however often it is asked for.

mod destination;

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};

use geowarrant_expression::{Arguments, Object};
use geowarrant_kit::prelude::*;

use crate::computation::{Computation, Subject};
use crate::domain;
use crate::flow::Faults;
use crate::load::frame::spelling;
use crate::load::pixels::Pixels;
use crate::region::{Region, Where};
use crate::service::Request;
use crate::tasks::Task;
use crate::thumbnail::in_crs;
use destination::Destination;

/// The service forgets a task after about so long.
const REMEMBERED_SECONDS: u64 = 10 * 24 * 3600;

/// Export an Earth Engine image or table to an asset, Drive or Cloud Storage, as a task that ee_tasks follows. Values are as stored.
/// Repeating a call gives its earlier task, and starts no second one.
#[input]
pub struct EeExport {
    #[arg(flatten)]
    subject: Subject,
    /// An asset's id, drive://folder/name or gs://bucket/folder/name.
    to: String,
    #[arg(flatten)]
    place: Where,
    /// The cell size in metres. Default: the catalog's.
    #[arg(range = 0.01..=1_000_000.0)]
    scale: Option<f64>,
    /// An EPSG code. Default: the image's own.
    crs: Option<String>,
    /// How an asset's coarser levels are made. Default: mode for classes, else mean.
    pyramiding: Option<Pyramiding>,
    /// The format of a table's file. Default csv. Images are cloud-optimised GeoTIFFs.
    format: Option<Format>,
    /// The most cells that the task may write.
    #[arg(range = 1..=10_000_000_000_000_u64, default = 10_000_000_000)]
    max_pixels: u64,
    /// Replace an asset or a file that exists.
    #[arg(default)]
    overwrite: bool,
    /// Allow a folder that anybody can read.
    #[arg(default)]
    public: bool,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Pyramiding {
    Mean,
    Median,
    Mode,
    Min,
    Max,
    Sample,
}

#[value]
#[derive(Clone, Copy)]
enum Format {
    Csv,
    Geojson,
    Shp,
    Kml,
}

#[output]
pub struct Started {
    /// The export's task.
    task: Task,
    /// False where an earlier call started it.
    is_new: bool,
    /// What masked cells are in an image's file.
    #[field(omit_if_empty)]
    nodata: Option<f64>,
}

struct Export {
    computation: Computation,
    destination: Destination,
    action: &'static str,
    body: Value,
    faults: Faults,
    nodata: Option<f64>,
}

impl Tool for EeExport {
    const EDITS: bool = true;
    const DOMAINS: &[&str] = &[domain::NAME];
    type Output = Started;

    fn plan(&self) -> Result<Plan> {
        let export = self.prepare()?;
        Ok(export.computation.flow.plan(&export.faults))
    }

    fn run(&self) -> Result<Started> {
        let Export { computation, destination, action, mut body, nodata, .. } = self.prepare()?;
        computation.credit();
        let mut hasher = DefaultHasher::new();
        (crate::service::project()?, body.to_string()).hash(&mut hasher);
        let key = format!("export/1/{:016x}", hasher.finish());
        state::hold(&key)?;
        let earlier = state::get(&key, REMEMBERED_SECONDS).map_or(Ok(Value::Null), |text| from_json(&text))?;
        let task = earlier["task"]
            .as_str()
            .map(|id| Request::get(Task::route(id)?).find())
            .transpose()?
            .flatten()
            .map(|found| Task::of(&found));
        let occupant = if self.overwrite && matches!(destination, Destination::Storage { .. }) {
            None
        } else {
            destination.occupant()?
        };
        // With overwrite, what has ended is meant to be done again.
        let is_done = |task: &Task| {
            task.state == "SUCCEEDED"
                && !self.overwrite
                && (occupant.is_some() || matches!(destination, Destination::Drive { .. }))
        };
        if let Some(task) = task.filter(|task| task.is_active() || is_done(task)) {
            return Ok(Started { task, is_new: false, nodata });
        } else if let Some(occupant) = occupant.filter(|_| !self.overwrite) {
            bail!("output_exists", "{occupant} exists. Choose another name, or pass overwrite: true.");
        } else if let Destination::Asset(asset) = &destination {
            asset.require_private_parent(self.public)?;
        }
        // An id that got no answer may have started its task, and the service then gives that one again.
        let unanswered = earlier["request"].as_str().filter(|_| earlier["task"].is_null()).map(str::to_owned);
        body["requestId"] = unanswered
            .unwrap_or_else(|| format!("{:016X}{:016X}", RandomState::new().hash_one(0), hasher.finish()))
            .into();
        state::put(&key, &json!({"request": body["requestId"]}).to_string())?;
        let task = Task::of(&Request::in_project(action, body)?.send()?);
        state::put(&key, &json!({"task": task.id}).to_string())?;
        Ok(Started { task, is_new: true, nodata })
    }
}

impl EeExport {
    fn prepare(&self) -> Result<Export> {
        let destination = Destination::parse(&self.to)?;
        let (mut computation, object) = self.subject.open()?;
        let (region, faults) = (self.place.region(&mut computation)?, computation.shape_of(&object)?.faults);
        let mut body = json!({"description": destination.description()});
        match (&destination, destination.of_file()) {
            (Destination::Asset(asset), _) => {
                body["assetExportOptions"] =
                    json!({"earthEngineDestination": {"name": asset.to_string(), "overwrite": self.overwrite}})
            }
            (_, file) => body["fileExportOptions"] = Value::from_iter(file),
        }
        let mut export = Export { computation, destination, action: "image:export", body, faults, nodata: None };
        let exported = match object.class.as_str() {
            "Image" => self.image(&mut export, object, region)?,
            "FeatureCollection" | "Feature" | "Geometry" => self.table(&mut export, object, region)?,
            other => bail_argument!(
                "The expression is of the type {other}, and an image or a table is exported. Make one image of a collection, as with toBands()."
            ),
        };
        export.body["expression"] = export.computation.serialised(&exported);
        Ok(export)
    }

    fn table(&self, export: &mut Export, object: Object, region: Option<Region>) -> Result<Object> {
        if self.scale.is_some() || self.crs.is_some() || self.pyramiding.is_some() {
            bail_argument!("scale, crs and pyramiding are for images. Leave them out.");
        }
        let ending =
            self.to.rsplit('.').next().and_then(|ending| serde_json::from_value(ending.to_lowercase().into()).ok());
        if let Some(options) = export.body.get_mut("fileExportOptions") {
            options["fileFormat"] = spelled(self.format.or(ending).unwrap_or(Format::Csv))
                .to_uppercase()
                .replace("GEOJSON", "GEO_JSON")
                .into();
        }
        (export.action, export.faults) = ("table:export", export.computation.shape_of(&object)?.all_faults());
        let client = &mut export.computation.client;
        let table = client.make("FeatureCollection", object.into())?;
        region.map_or(Ok(table.clone()), |region| client.method(table, "filterBounds", Arguments::of([region.given()])))
    }

    fn image(&self, export: &mut Export, image: Object, region: Option<Region>) -> Result<Object> {
        let Export { computation, body, faults, nodata, .. } = export;
        let region = region
            .ok_or_else(|| err_argument!("An image is exported for an area. Pass bbox, geometry or boundary."))?;
        if self.format.is_some() || (self.pyramiding.is_some() && body.get("fileExportOptions").is_some()) {
            bail_argument!("format is for tables, and pyramiding for assets. Leave it out.");
        }
        let (known, described) = (computation.shape_of(&image)?.bands(), computation.value_of(image.clone().into())?);
        let described = list(&described["bands"]);
        let names = Vec::from_iter(described.iter().map(|band| text(&band["id"])));
        let scale = self.scale.or(known.cell_size()).or(computation.flow.cell_size());
        let scale = scale.ok_or_else(|| err_argument!("The image's cell size is not known. Pass scale, in metres."))?;
        let asked_crs = self.crs.as_deref().map(Crs::parse).transpose()?.map(|crs| crs.text());
        let mut overrides = serde_json::Map::new();
        for ((name, band), described) in names.iter().zip(known.called(&names)).zip(described) {
            let ledger = &mut computation.flow.ledger;
            let crs = asked_crs.as_deref().or(band.composite_crs());
            faults.extend(band.faults.iter().copied().chain(ledger.on_grid(&band, Some(scale), crs, true)));
            match self.pyramiding {
                Some(policy @ (Pyramiding::Mean | Pyramiding::Median)) if band.has_classes => {
                    _ = faults.insert(ledger.mean_pyramids(&band, &spelled(policy)))
                }
                // The service takes nothing else for arrays.
                None if described["data_type"]["dimensions"].as_u64() > Some(0) => {
                    _ = overrides.insert((*name).to_owned(), "SAMPLE".into())
                }
                None if band.has_classes => _ = overrides.insert((*name).to_owned(), "MODE".into()),
                _ => {}
            }
        }

        let mut image = region.cut(computation, image)?;
        body["maxPixels"] = json!({"value": self.max_pixels.to_string()});
        if let Some(options) = body.get_mut("assetExportOptions") {
            options["pyramidingPolicy"] = spelled(self.pyramiding.unwrap_or(Pyramiding::Mean)).to_uppercase().into();
            if !overrides.is_empty() {
                options["pyramidingPolicyOverrides"] = overrides.into();
            }
        } else {
            let pixels = Pixels::of(described)?;
            (image, *nodata) = (pixels.filled(computation, image)?, Some(pixels.fill));
            body["fileExportOptions"]["fileFormat"] = "GEO_TIFF".into();
            body["fileExportOptions"]["geoTiffOptions"] =
                json!({"cloudOptimized": true, "noData": {"floatValue": pixels.fill}});
        }
        if let Some(crs) = &self.crs {
            image = in_crs(&mut computation.client, image, &spelling(crs, &Crs::parse(crs)?)?.1)?;
        }
        computation.client.method(
            image,
            "clipToBoundsAndScale",
            Arguments::by_name([("geometry", region.given()), ("scale", json!(scale).into())]),
        )
    }
}
