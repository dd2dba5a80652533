//! `stac_load`.

mod clouds;
mod files;
mod frame;
mod products;
mod scaling;
mod scenes;
mod stack;
mod summary;
mod taint;

use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::DATA_KIND_TAG;
use geowarrant_kit::sensors::Source;
use geowarrant_kit::{DATED_STACK_TAG, ground};

use crate::catalog::Catalog;
use crate::item::Item;
use crate::search::{Criteria, Search, names};
use clouds::Clouds;
use files::{File, Opened, data_files};
use frame::Frame;
use scaling::Overrides;
use scenes::{Plane, Scene};
use summary::Loaded;

const MOST_DESCRIBED_BANDS: usize = 4096;
const DEFAULT_MOST_ITEMS: u32 = 200;
/// How many files stand for all at the gate.
const MOST_JUDGED: usize = 3;
/// A narrower stack is stored in strips, since tiles would be mostly padding.
const WIDEST_IN_STRIPS: u32 = 1024;
const TILE_SIDE: u32 = 256;

/// Load STAC assets for an area as one dated stack, for raster_composite or raster_sample: on one grid, scaled, with clouds masked if asked.
/// Takes `items`, or searches as stac_search does.
#[input]
pub struct StacLoad {
    /// An ItemCollection or item file.
    items: Option<String>,
    #[arg(flatten)]
    criteria: Criteria,
    /// Take only the first items.
    #[arg(range = 1..=1000)]
    limit: Option<u32>,
    /// The assets to load, by key or common name, as ["red", "nir"].
    #[arg(length = 1..)]
    assets: Vec<String>,
    /// [west, south, east, north] in WGS 84.
    bbox: Option<Vec<f64>>,
    /// The area as GeoJSON, in place of bbox. Cells outside become nodata.
    geometry: Option<Place>,
    /// The area as a vector file, in place of bbox.
    boundary: Option<InputVector>,
    /// Which layer of boundary.
    layer: Option<String>,
    /// The .tif file to write. Default: a handle.
    output: Option<OutputRaster>,
    /// Only estimate the bytes to transfer and to store.
    #[arg(default)]
    dry_run: bool,
    /// The output's CRS. Default: the assets' own.
    dst_crs: Option<String>,
    /// The cell size, in the CRS's unit. Default: the finest asset's.
    resolution: Option<f64>,
    /// The resampling method. Default nearest, which classes always get.
    resampling: Option<Resampling>,
    /// day mosaics the scenes of one day.
    #[arg(default)]
    group_by: Grouping,
    #[arg(flatten)]
    clouds: Clouds,
    #[arg(flatten)]
    scaling: Overrides,
}

#[value]
#[derive(Clone, Copy)]
enum Resampling {
    Nearest,
    Bilinear,
    Cubic,
    Average,
    Mode,
}

#[value]
#[derive(Clone, Copy, Default, PartialEq)]
enum Grouping {
    #[default]
    Day,
    Item,
}

/// What `plan` and `run` both work out.
struct Job {
    collections: std::collections::BTreeSet<String>,
    scenes: Vec<Scene>,
    files: Vec<File>,
    /// The ids of items that were left out for a dead link.
    skipped: Vec<String>,
    frame: Frame,
    /// Each file's cells under the grid.
    windows: Vec<Option<Window>>,
}

impl Tool for StacLoad {
    const INDEX_LINE: Option<&str> = Some("(items, assets, bbox): scenes as one stack");
    const DOMAINS: &[&str] = &["crs_datum", "resampling"];
    type Output = Loaded;

    fn plan(&self) -> Result<Plan> {
        if self.dry_run {
            return Ok(Plan::new());
        }
        let job = self.prepare()?;
        self.output.iter().try_for_each(|output| job.layout(output.name()).map(drop))?;
        self.decisions(&job)
    }

    fn run(&self) -> Result<Loaded> {
        let job = self.prepare()?;
        if self.dry_run {
            return job.estimate(&self.method());
        }
        let output = &match &self.output {
            Some(output) => output.name().to_owned(),
            None => geowarrant_kit::handles::reserve("raster")?.output,
        };
        let layout = job.layout(output)?;
        self.credit(&job, &layout);
        let writer = layout.create()?;
        call::begin_step("Reading the assets", 0.97);
        let (tallies, inside) = job.write(&writer, &self.method())?;
        writer.finish()?;
        job.report(output, &self.method(), &tallies, inside)
    }
}

impl StacLoad {
    /// What the catalog says of the collections, for a methods section. The load does not depend on it.
    fn credit(&self, job: &Job, layout: &RasterLayout) {
        let catalog = Catalog::open(self.items.as_deref().or(self.criteria.catalog_url.as_deref())).ok();
        let found = |id: &String| Some(catalog.as_ref()?.collection(id).ok()?.json);
        let collections = Vec::from_iter(job.collections.iter().map(|id| found(id).unwrap_or(json!({"title": id}))));
        for (tag, member) in [("TIFFTAG_DOCUMENTNAME", "title"), ("TIFFTAG_COPYRIGHT", "license")] {
            let words = Vec::from_iter(collections.iter().filter_map(|collection| collection[member].as_str()));
            if !words.is_empty() {
                layout.set_tag(tag, &clip(&words.join("; "), 300));
            }
        }
        collections.iter().filter_map(|collection| collection["sci:citation"].as_str()).for_each(call::cite);
        let (first, last) = (&job.scenes[0].date, &job.scenes[job.scenes.len() - 1].date);
        layout.set_tag("time_coverage_start", first);
        layout.set_tag("time_coverage_end", last);
    }

    fn method(&self) -> String {
        report::spelled(self.resampling.unwrap_or(Resampling::Nearest))
    }

    fn prepare(&self) -> Result<Job> {
        self.scaling.check()?;
        if self.resolution.is_some_and(|side| side <= 0.0) || names(&Some(self.assets.clone())).is_empty() {
            bail_argument!("assets needs at least one name, and resolution must be above 0.");
        }
        let area = self.area()?;
        let near = area.as_ref().and_then(|area| area.shapes.extent()).map(|extent| ground::middle(&extent).x);
        let items = self.find_items(area.as_ref())?;
        let collections = items.iter().filter_map(Item::collection).map(str::to_owned).collect();
        let (scenes, files, skipped) = self.scenes(items, near)?;
        let frame = Frame::choose(&files, area.as_ref(), self.dst_crs.as_deref(), self.resolution)?;
        let window = |file: &File| file.opened.as_ref().map_or(Ok(None), |file| frame.window_in(file, &frame.grid));
        let windows = files.iter().map(window).collect::<Result<Vec<_>>>()?;
        if windows.iter().all(Option::is_none) && files.iter().all(|file| file.opened.is_some()) {
            bail!(
                "outside_extent",
                "The items' footprints meet the area, but their rasters do not. Check the items, or widen the area."
            );
        }
        Ok(Job { collections, scenes, files, skipped, frame, windows })
    }

    fn area(&self) -> Result<Option<StudyArea>> {
        let Some(boundary) = &self.boundary else { return StudyArea::of(self.bbox.as_ref(), self.geometry.as_ref()) };
        if self.bbox.is_some() || self.geometry.is_some() {
            bail_argument!("Pass only one of bbox, geometry and boundary.");
        }
        StudyArea::of_layer(&boundary.dataset().with("layer", self.layer.as_ref())).map(Some)
    }

    fn find_items(&self, area: Option<&StudyArea>) -> Result<Vec<Item>> {
        if self.items.is_some() && self.criteria.catalog_url.is_some() {
            bail_argument!("Pass items or catalog_url, not both.");
        }
        let catalog = Catalog::open(self.items.as_deref().or(self.criteria.catalog_url.as_deref()))?;
        let limit = self.limit.unwrap_or(DEFAULT_MOST_ITEMS) as usize;
        let found = Search::new(&catalog, &self.criteria, area, limit)?.take(limit, None, |_| true)?;
        let count = found.items.len();
        if let (Some(cause), None) = (&found.shortfall, self.limit) {
            let remedy =
                "Search the catalog itself, more narrowly if need be, or pass limit to load only the items at hand";
            bail!("incomplete_dataset", "{cause}, so the stack could lack some. {remedy}.");
        }
        match (found.rest.is_some() || found.shortfall.is_some(), self.limit) {
            (true, None) => {
                let remedy = "Narrow it by datetime or query, or pass limit, with sortby to say which";
                bail!("limit_exceeded", "The search has more than the {count} items that were found. {remedy}.");
            }
            (true, Some(_)) => warning!(
                "more_items",
                "Only the first {count} item(s) were taken, and there may be more. Raise limit for the rest."
            ),
            (false, _) => {}
        }
        if count == 0 {
            bail!(
                "no_items",
                "No item matches, or none meets the area. Check that longitude comes first, and try the search in stac_search."
            );
        }
        Ok(found.items)
    }

    /// The domains see only the cells under the area, so that they fetch nothing that the load would not.
    fn decisions<'a>(&self, job: &'a Job) -> Result<Plan> {
        let under_area = |plane: &'a Plane| {
            Some((plane, job.files[plane.reading.file].opened.as_ref()?, job.windows[plane.reading.file]?))
        };
        let seen = Vec::from_iter(job.scenes.iter().flat_map(|scene| &scene.planes).filter_map(under_area));
        let view = |(plane, file, window): &(&Plane, &Opened, Window)| plane.reading.dataset(file).within(*window);
        let first_of_each_crs = seen
            .iter()
            .enumerate()
            .filter(|(index, (_, file, _))| seen[..*index].iter().all(|(_, earlier, _)| earlier.crs != file.crs));
        let placed = Vec::from_iter(first_of_each_crs.map(|(_, file)| view(file)).take(MOST_JUDGED));
        let choice = json!({"dst_crs": self.dst_crs.clone().unwrap_or_else(|| job.frame.crs.text())});
        let plan = match (placed.split_first(), &self.dst_crs) {
            (Some((first, others)), Some(_)) => Plan::new().decide("crs_datum", choice, first).and_of(others.to_vec()),
            (Some((first, others)), None) if seen.iter().any(|(_, file, _)| file.crs != choice["dst_crs"]) => {
                Plan::new().decide("crs_datum", choice, first).and_of(others.to_vec()).defaulted()
            }
            // Nothing is reprojected.
            _ => Plan::new(),
        };

        let resampled = Vec::from_iter(
            seen.iter().filter(|(plane, opened, _)| !plane.has_classes && !job.frame.coincides_with(opened)),
        );
        let of_one_scene = &resampled[..resampled.len().min(job.scenes[0].planes.len())];
        let files = of_one_scene.chunk_by(|(a, ..), (b, ..)| a.reading.file == b.reading.file);
        let judged = Vec::from_iter(files.take(MOST_JUDGED).map(|planes| view(planes[0])));
        let Some((first, others)) = judged.split_first() else { return Ok(plan) };
        let growths = resampled.iter().map(|(_, file, _)| job.frame.growth(file)).collect::<Result<Vec<_>>>()?;
        let growth = growths.into_iter().flatten().reduce(f64::max);
        let plan = plan.decide("resampling", json!({"method": self.method()}), first).and_of(others.to_vec());
        let plan = plan
            .with_all(facts::Resampling { cell_side_ratio: growth, cell_area_ratio: growth.map(|side| side * side) });
        Ok(if self.resampling.is_some() { plan } else { plan.defaulted() })
    }
}

impl Job {
    fn step_count(&self) -> usize {
        self.scenes.last().map_or(0, |last| last.step + 1)
    }

    fn band_count(&self) -> usize {
        self.step_count() * self.scenes[0].planes.len()
    }

    /// Whether float32 would round some stored number.
    fn is_wide(&self) -> bool {
        let mut bands = data_files(&self.files).flat_map(|file| &file.bands);
        bands.any(|band| band.dtype.ends_with("int32") || band.dtype.ends_with("64"))
    }

    fn dtype(&self) -> &'static str {
        if self.is_wide() { "float64" } else { "float32" }
    }

    /// The stack is not compressed, so its size is known beforehand.
    fn stored_bytes(&self) -> u64 {
        let size = self.frame.grid.size;
        let side = if size.width > WIDEST_IN_STRIPS { TILE_SIDE } else { 1 };
        let cells =
            [size.width, size.height].map(|length| u64::from(length.next_multiple_of(side))).iter().product::<u64>();
        cells.saturating_mul(self.band_count() as u64 * if self.is_wide() { 8 } else { 4 })
    }

    /// Fails where the output could not be written.
    fn layout(&self, output: &str) -> Result<RasterLayout> {
        let (grid, planes) = (self.frame.grid, &self.scenes[0].planes);
        let layout = RasterLayout::new(output, grid, Some(&self.frame.crs), self.band_count() as u32, self.dtype());
        if layout.abilities()?.driver != "GTiff" {
            bail!("unsupported_format", "{output} would lose its bands' dates. End its name in .tif.");
        }
        let tiled = if grid.size.width > WIDEST_IN_STRIPS { "YES" } else { "NO" };
        [("COMPRESS", "NONE"), ("INTERLEAVE", "BAND"), ("TILED", tiled)]
            .iter()
            .for_each(|(name, value)| layout.set_option(name, value));
        layout.set_nodata(f64::NAN);
        layout.check()?;
        layout.set_tag(DATED_STACK_TAG, "1");
        let source =
            |scene: &Scene| Some(Source::new(scene.sensor?, scene.planes[0].has_offset, Date::parse(&scene.date)));
        Source::keep(Source::merged(self.scenes.iter().filter_map(source)), &layout)?;
        if planes.iter().all(|plane| plane.has_classes) {
            layout.set_tag(DATA_KIND_TAG, &DataKind::Categorical.to_string());
        }
        for step in self.scenes.chunk_by(|a, b| a.step == b.step).map(|scenes| &scenes[0]) {
            for (number, plane) in (step.step * planes.len() + 1..).zip(&step.planes) {
                layout.set_label(
                    number as u32,
                    &format!("{} {}", plane.name, step.date),
                    plane.unit.as_deref().unwrap_or_default(),
                );
                let declared = match plane.role {
                    _ if plane.has_classes => Some(Quantity::derived(Kind::Class, "its catalog lists classes")),
                    role => {
                        role.map(|role| Quantity::derived(Kind::Measure, "its catalog names the band").with_role(role))
                    }
                };
                declared
                    .filter(|_| number <= MOST_DESCRIBED_BANDS)
                    .into_iter()
                    .for_each(|quantity| layout.set_quantity(number as u32, &quantity));
            }
        }
        Ok(layout)
    }
}
