//! An image as a raster, or a collection as a dated stack.

use std::collections::BTreeSet;

use geowarrant_expression::{Arguments, Given, Object};
use geowarrant_kit::prelude::*;
use geowarrant_kit::sensors::{Source, sensor_in};
use geowarrant_kit::{DATED_STACK_TAG, handles};

use super::frame::{Frame, Wishes};
use super::pixels::Pixels;
use super::tiles::Tiles;
use super::{EeLoad, Loaded};
use crate::catalog::grid_of;
use crate::computation::{Computation, TIME};
use crate::flow::{Band, Faults};
use crate::region::Region;

/// The service's limit for one request.
const MOST_BANDS: usize = 1024;
/// More takes hours of a project's quota, and belongs in a task.
const MAX_BYTES: u64 = 16 << 30;

/// An image's index in its collection, and its date.
type Step = (String, String);

pub struct ImageLoad {
    image: Object,
    frame: Frame,
    pixels: Pixels,
    has_integers: bool,
    /// Of one step.
    bands: Vec<(String, Band)>,
    /// Empty for one image.
    dates: Vec<String>,
    pub faults: Faults,
}

impl ImageLoad {
    pub fn prepare(
        load: &EeLoad,
        computation: &mut Computation,
        object: Object,
        region: Option<Region>,
    ) -> Result<Self> {
        let shape = computation.shape_of(&object)?;
        let (region, is_given) = match region {
            Some(region) => (region, true),
            None if object.is_collection() => {
                bail_argument!("A collection is loaded for an area. Pass bbox, geometry or boundary.")
            }
            None => (Region::of(computation, object.clone())?, false),
        };
        let area = region.shapes(computation)?;
        if !is_given && area.extent().is_some_and(|extent| extent.width() > 359.0) {
            bail_argument!("The image has no bounds, or spans the world. Pass bbox, geometry or boundary.");
        }
        let (image, described, dates) = match object.is_collection() {
            true => stacked(computation, object, &region)?,
            false => (object.clone(), computation.value_of(object.into())?, Vec::new()),
        };
        let described = list(&described["bands"]);
        if described.len() > MOST_BANDS {
            bail!(
                "limit_exceeded",
                "There are {} bands, and Earth Engine sends {MOST_BANDS} at most. Narrow bands, start or end.",
                described.len()
            );
        }
        let (pixels, names) = (Pixels::of(described)?, names_of(described, &dates)?);
        let wishes = Wishes {
            crs: load.crs.as_deref(),
            scale: load.scale,
            max_side: load.max_side,
            listed_scale: shape.bands().cell_size().or(computation.flow.cell_size()),
        };
        let (bands, mut faults) = (shape.bands().called(&names), shape.faults);
        // Counts hold only on their dataset's grid, which a composite has lost.
        let mut grids = Vec::from_iter(bands.iter().filter_map(|band| band.amount()?.grid.clone()));
        if grids.is_empty() {
            grids.extend(described.iter().filter_map(grid_of));
        }
        let frame = Frame::choose(grids, &area, &wishes)?;

        let (ledger, crs) = (&mut computation.flow.ledger, frame.crs.text());
        for band in &bands {
            faults.extend(band.faults.iter().copied().chain(ledger.scale_lost(band)));
            // A picture's cells are not added up.
            faults.extend(ledger.on_grid(band, Some(frame.scale), Some(&crs), load.max_side.is_none()));
        }
        let image = if is_given { region.cut(computation, image)? } else { image };
        Ok(Self {
            image: pixels.filled(computation, image)?,
            has_integers: described.iter().all(|band| band["data_type"]["precision"] == "int"),
            bands: names.iter().map(|name| (*name).to_owned()).zip(bands).collect(),
            dates: dates.into_iter().map(|(_, date)| date).collect(),
            frame,
            pixels,
            faults,
        })
    }

    fn band_count(&self) -> u32 {
        (self.bands.len() * self.dates.len().max(1)) as u32
    }

    fn bytes(&self) -> u64 {
        self.frame.grid.size.cells().saturating_mul(u64::from(self.band_count() * self.pixels.bytes))
    }

    /// Fails where the output could not be written.
    pub fn layout(&self, computation: &Computation, output: &str) -> Result<RasterLayout> {
        let layout =
            RasterLayout::new(output, self.frame.grid, Some(&self.frame.crs), self.band_count(), self.pixels.dtype);
        if !["GTiff", "COG"].contains(&layout.abilities()?.driver.as_str()) {
            bail!(
                "unsupported_format",
                "{output} would lose what its bands mean. End its name in .tif, and convert that."
            );
        }
        layout.set_nodata(if self.pixels.is_float() { f64::NAN } else { self.pixels.fill });
        layout.set_option("INTERLEAVE", "BAND");
        for (number, (name, band)) in (1..=self.band_count()).zip(self.bands.iter().cycle()) {
            let date = self.dates.get((number as usize - 1) / self.bands.len());
            band.describe(&layout, number, &date.map_or(name.clone(), |date| format!("{name} {date}")));
        }
        self.bands[0].1.set_legend(&layout, self.band_count() == 1);
        if !self.dates.is_empty() {
            layout.set_tag(DATED_STACK_TAG, "1");
        }
        let sensors = computation.flow.entries().filter_map(|entry| {
            sensor_in(&entry.id)
                .or(entry.id.starts_with("COPERNICUS/S2").then_some(geowarrant_kit::sensors::SENTINEL_2))
        });
        Source::keep(Source::merged(sensors.map(|sensor| Source::new(sensor, None, None))), &layout)?;
        layout.set_tag("TIFFTAG_DOCUMENTNAME", &computation.title());
        let licences = BTreeSet::from_iter(computation.flow.entries().filter_map(|entry| entry.licence.as_deref()));
        if !licences.is_empty() {
            layout.set_tag("TIFFTAG_COPYRIGHT", &Vec::from_iter(licences).join("; "));
        }
        layout.check()?;
        Ok(layout)
    }

    pub fn require_size(&self) -> Result<()> {
        let Size { width, height } = self.frame.grid.size;
        if self.bytes() > MAX_BYTES {
            let remedy = "Pass a larger scale or a smaller area, or use ee_export";
            bail!(
                "limit_exceeded",
                "{width} x {height} cells would take {} GiB, and ee_load takes {}. {remedy}.",
                self.bytes() >> 30,
                MAX_BYTES >> 30
            );
        }
        self.frame.grid.size.check_limit(self.band_count() as usize)
    }

    pub fn run(&self, load: &EeLoad, computation: &Computation) -> Result<Loaded> {
        let tiles = Tiles {
            expression: computation.serialised(&self.image),
            frame: &self.frame,
            pixels: &self.pixels,
            band_count: self.band_count(),
            has_integers: self.has_integers,
        };
        let Grid { size, transform } = self.frame.grid;
        let mut bands = Vec::from_iter(self.bands.iter().map(|(name, band)| band.meaning(name)));
        report::fit(&mut bands, &mut 10_000);
        let mut loaded = Loaded {
            size: Some([size.width, size.height]),
            crs: Some(self.frame.crs.text()),
            transform: Some(transform.to_array()),
            scale: Some(self.frame.scale),
            dtype: Some(self.pixels.dtype.to_owned()),
            date_count: Some(self.dates.len()).filter(|count| *count > 0),
            bytes: Some(self.bytes()),
            request_count: Some(self.request_count(&tiles)),
            bands,
            ..Loaded::titled(computation)
        };
        if load.dry_run {
            return Ok(loaded);
        }
        let output = load.output.as_ref().map_or_else(
            || Ok(handles::reserve("raster")?.output),
            |output| Result::<_>::Ok(output.name().to_owned()),
        )?;
        let writer = self.layout(computation, &output)?.create()?;
        call::begin_step("Fetching tiles", 0.95);
        let valid = tiles.write(&writer)?;
        if valid == 0 {
            bail!(
                "no_data",
                "The image is masked in the whole area. Check the dates and the masks, and that longitude comes first."
            );
        }
        writer.finish()?;
        loaded.valid_share = Some(valid as f64 / size.cells() as f64 / f64::from(self.band_count()));
        Ok(Loaded { output: Some(OutputRef::new(&output, json!({}))), ..loaded })
    }

    /// A dry run may be of a grid too large to list.
    fn request_count(&self, tiles: &Tiles) -> u64 {
        let Size { width, height } = self.frame.grid.size;
        u64::from(width.div_ceil(tiles.side())) * u64::from(height.div_ceil(tiles.side()))
    }
}

/// The images that meet the region as one, with its description.
fn stacked(computation: &mut Computation, collection: Object, region: &Region) -> Result<(Object, Value, Vec<Step>)> {
    let client = &mut computation.client;
    let near = client.method(collection, "filterBounds", Arguments::of([region.given()]))?;
    let sorted = client.method(near, "limit", Arguments::of([json!(MOST_BANDS + 1).into(), TIME.into()]))?;
    let mut ask = |method: &str, property: Option<&str>| {
        client.method(sorted.clone(), method, Arguments::of(property.map(Given::from)))
    };
    let image = ask("toBands", None)?;
    let asked = Given::List(vec![
        image.clone().into(),
        ask("aggregate_array", Some("system:index"))?.into(),
        ask("aggregate_array", Some(TIME))?.into(),
    ]);
    let [described, indices, times]: [Value; 3] = serde_json::from_value(computation.value_of(asked)?)?;
    let dates = Vec::from_iter(list(&times).iter().filter_map(crate::instant));
    if list(&indices).is_empty() {
        bail!(
            "no_data",
            "No image of the collection meets the area. Check the dates and filters, and that longitude comes first."
        );
    } else if dates.len() != list(&indices).len() {
        bail_argument!(
            "Some images have no {TIME}. Set it on each, as with copyProperties(image, [\"{TIME}\"]), or load toBands()."
        );
    }
    Ok((image, described, list(&indices).iter().map(|index| text(index).to_owned()).zip(dates).collect()))
}

/// Those of one step. `toBands` puts each image's index before them.
fn names_of<'a>(described: &'a [Value], steps: &[Step]) -> Result<Vec<&'a str>> {
    let names = Vec::from_iter(described.iter().map(|band| text(&band["id"])));
    if steps.is_empty() {
        return Ok(names);
    }
    let own = |(step, (index, _)): (&[&'a str], &Step)| {
        step.iter().map(|name| name.strip_prefix(index.as_str())?.strip_prefix('_')).collect::<Option<Vec<_>>>()
    };
    let each = names.chunks(names.len().div_ceil(steps.len())).zip(steps).map(own).collect::<Option<Vec<_>>>();
    let is_alike = |each: &Vec<Vec<&str>>| each.len() == steps.len() && each.iter().all(|step| *step == each[0]);
    each.filter(is_alike)
        .map(|mut each| each.swap_remove(0))
        .ok_or_else(|| err_argument!("The images do not all have the same bands. Pass bands."))
}
