//! `raster_sample`.

mod series;

use geowarrant_kit::prelude::*;

use crate::figures::Wanted;
use crate::placer::Placer;
use crate::reduction::Reduction;
use crate::zone::Zone;
use crate::{DEFAULT_ROWS, ROW_BYTES, Rule};
use series::{Reading, Series};

const MAX_ROWS: usize = 1_000_000;

/// Read a raster's values at points, or reduce them over a region. Over a stack or a cube it gives a dated series.
/// For points or regions in a file, use zonal_stats.
#[input]
pub struct RasterSample {
    #[arg(flatten)]
    stack: Stack,
    /// The [x, y] pairs to read at, longitude first.
    #[arg(length = 1..=100_000)]
    points: Option<Vec<[f64; 2]>>,
    /// A region in place of points: [minx, miny, maxx, maxy] or GeoJSON.
    geometry: Option<Place>,
    /// The CRS of points or geometry. Default: the first raster's.
    geometry_crs: Option<String>,
    /// The statistics over a region, such as mean, sum, min, max, median or p90.
    stats: Option<Vec<String>>,
    /// Which cells count in a region. coverage, the default, weighs each by the share of it inside.
    rule: Option<Rule>,
    /// false counts a region's cells alike. Default: by ground area where they differ.
    area_weighted: Option<bool>,
    #[arg(flatten)]
    page: Page,
    /// A table for all rows.
    output: Option<OutputVector>,
}

#[output]
pub struct Sampled {
    /// How many rows there are.
    row_count: u64,
    /// By point, then date, each with its `band` and `date`, and `uri` in a stack. A point's has `point`, `x`, `y` and the cell's `value`;
    /// a region's has each statistic by name, and `data_fraction`. Where a cube's bands differ in more than time, `dimensions` says how.
    rows: Vec<Value>,
    /// The offset of the next page; null after the last.
    next_offset: Option<u64>,
    /// Whether any scale or offset was applied.
    scaled: bool,
    /// Whether a region's cells were weighed by their ground areas.
    area_weighted: bool,
    /// The unit of the first band's values, if the file gives one.
    unit: Option<String>,
    /// The file written, if any.
    output: Option<OutputRef>,
}

/// What `plan` and `run` both work out.
struct Job {
    scenes: Vec<Scene>,
    /// None for a region.
    points: Option<Vec<Point>>,
    crs: Option<Crs>,
    wanted: Wanted,
}

impl Tool for RasterSample {
    const INDEX_LINE: Option<&str> = Some("(uri or uris, points or geometry): values or a time series at coordinates");
    const DOMAINS: &[&str] = &["aggregation", "spatial_query"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Sampled;

    fn plan(&self) -> Result<Plan> {
        let job = self.prepare()?;
        let (first, extent) = (&job.scenes[0].channels[0], job.points.iter().flatten().copied());
        let place = Bounds::of(extent)
            .map(|bounds| Place(json!(bounds.to_array())))
            .or(self.geometry.clone())
            .unwrap_or(Place(Value::Null));
        let plan = place.plan(self.geometry_crs.as_deref(), None, &first.dataset)?;
        self.output
            .iter()
            .try_for_each(|output| series::lay_out(output, job.points.is_some(), &job.wanted, &[]).map(drop))?;
        if job.points.is_some() {
            return Ok(plan);
        }
        let files: Vec<_> = job.files().map(|scenes| &scenes[0].channels[0]).collect();
        let (zones, is_unweighted) =
            (self.zones(&job, first)?, self.area_weighted == Some(false) && self.stats.is_some());
        let unweighted_ratio = is_unweighted.then(|| crate::figures::area_ratio(first, &zones)).flatten();
        let facts = facts::Aggregation { scaled: self.stack.scaled, unweighted_ratio, ..Default::default() };
        let plan = job.wanted.decide(plan, self.rule.unwrap_or_default(), &files, &zones, facts);
        Ok(if self.stats.is_none() && self.rule.is_none() { plan.defaulted() } else { plan })
    }

    fn run(&self) -> Result<Sampled> {
        let (job, mut readings, mut area_weighted) = (self.prepare()?, Vec::new(), false);
        let file_count = job.files().count();
        for (number, scenes) in job.files().enumerate() {
            call::begin_step("Reading cells", 0.95 * (number + 1) as f64 / file_count as f64);
            let steps: Vec<_> =
                scenes.iter().flat_map(|scene| scene.channels.iter().map(|channel| (channel, scene.date))).collect();
            let (channels, first): (Vec<_>, _) = (steps.iter().map(|(channel, _)| *channel).collect(), steps[0].0);
            let needs_ground = self.area_weighted == Some(true)
                || job.wanted.needs_areas()
                || (job.points.is_none() && first.crs()?.is_some());
            let (zones, footprints) = (self.zones(&job, first)?, needs_ground.then(|| first.footprints()).transpose()?);
            let by_area = job.wanted.weighing(self.area_weighted, first, None)?;
            let reduction = Reduction {
                wanted: &job.wanted,
                rule: self.rule.unwrap_or_default(),
                weights: None,
                footprints: footprints.as_ref(),
                by_area,
            };
            area_weighted |= reduction.weighs(&zones[0]);
            for (point, (zone, bands)) in zones.iter().zip(reduction.run(&channels, &zones)?).enumerate() {
                let reading =
                    |((channel, date), figures)| Reading { point, channel, date, figures, inside: zone.inside };
                readings.extend(steps.iter().copied().zip(bands).map(reading));
            }
        }
        if readings.iter().all(|reading| reading.inside == 0.0) {
            return Err(self.miss(&job.scenes[0].channels[0]));
        }
        Scene::repeats(&job.scenes)
            .into_iter()
            .for_each(|cause| warning!("repeated_dates", "{cause} in a sum of the rows."));
        let is_suspect = |reading: &&Reading| job.points.is_some() && reading.may_be_fill();
        let mut suspects: Vec<_> = readings.iter().filter(is_suspect).map(|reading| reading.channel).collect();
        suspects.dedup_by_key(|channel| channel.name());
        suspects.into_iter().try_for_each(|channel| channel.require_no_fill(|_| false))?;
        let series = Series::new(readings, job.points.as_deref(), &job.wanted, self.stack.datasets()?.len() > 1);
        series.warn();
        let (mut rows, row_count) = (series.rows(self.page.rows(DEFAULT_ROWS))?, series.len() as u64);
        Ok(Sampled {
            row_count,
            next_offset: self.page.finish(&mut rows, row_count, ROW_BYTES),
            rows,
            scaled: job.scenes.iter().flat_map(|scene| &scene.channels).any(|channel| channel.scaling != Scaling::NONE),
            area_weighted,
            unit: job.unit()?,
            output: self.output.as_ref().map(|output| series.write(output)).transpose()?,
        })
    }
}

impl Job {
    /// That of the files' first bands, if they agree.
    fn unit(&self) -> Result<Option<String>> {
        match geowarrant_kit::scaling::differing_units(self.files().map(|scenes| &scenes[0].channels[0]))? {
            Some([(_, first), (_, other)]) => {
                let cause = format!("Some files are in {first:?} and some in {other:?}, so they make no one series");
                Err(err!("mixed_scaling", "{cause}. Sample them apart, or convert some with raster_calc."))
            }
            None => self.scenes[0].channels[0].unit(),
        }
    }

    fn files(&self) -> impl Iterator<Item = &[Scene]> {
        self.scenes.chunk_by(|a, b| a.file == b.file)
    }
}

impl RasterSample {
    fn prepare(&self) -> Result<Job> {
        let scenes = self.stack.series()?;
        let first = &scenes[0].channels[0];
        let crs = self.geometry_crs.as_deref().map_or_else(|| first.crs(), |text| Crs::parse(text).map(Some))?;
        let points: Option<Vec<Point>> = match (&self.points, &self.geometry) {
            (Some(pairs), None) => Some(pairs.iter().map(|[x, y]| Point::new(*x, *y)).collect()),
            (None, Some(place)) => {
                let paths: Vec<_> = place.geometries(Some(360.0))?.outlines().into_iter().rev().flatten().collect();
                paths.iter().map(|path| (path.points.len() == 1).then(|| path.points[0])).collect()
            }
            _ => bail_argument!("Pass either points or geometry."),
        };
        if points.is_some() && (self.stats.is_some() || self.rule.is_some() || self.area_weighted.is_some()) {
            bail_argument!(
                "A point has one value, so stats, rule and area_weighted do not apply. Leave them out, or pass a region as geometry."
            );
        }
        if points.as_ref().map_or(1, Vec::len).saturating_mul(scenes.iter().map(|scene| scene.channels.len()).sum())
            > MAX_ROWS
        {
            bail!("limit_exceeded", "A call gives at most {MAX_ROWS} values. Use fewer points, bands or dates.");
        }
        let wanted = match points {
            Some(_) => Wanted(vec![("value".to_owned(), Statistic::Min)]),
            None => Wanted::new(self.stats.as_deref(), None, first)?,
        };
        Ok(Job { scenes, points, crs, wanted })
    }

    /// One for each point, or one for the region.
    fn zones(&self, job: &Job, channel: &Channel) -> Result<Vec<Zone>> {
        let geometries = match (&job.points, &self.geometry) {
            (None, Some(place)) => place
                .geometries(job.crs.as_ref().and_then(Crs::turn_of_longitude))?
                .made_valid("The geometry")?
                .union()?,
            (points, _) => Geometries::parse(
                &points.iter().flatten().map(|Point { x, y }| format!("POINT({x:e} {y:e})")).collect::<Vec<_>>(),
            )?,
        };
        Placer::new(channel)?.place(geometries, job.crs.as_ref())
    }

    fn miss(&self, channel: &Channel) -> Error {
        let (name, extent) = (channel.name(), channel.bounds().unwrap_or(channel.grid.bounds()).text());
        let remedy = if self.geometry_crs.is_some() {
            "Check that x comes first"
        } else {
            "Pass geometry_crs if the numbers are in another CRS"
        };
        err!(
            "outside_extent",
            "Nothing that was asked for lies on {name}, which covers {extent} in its own CRS. {remedy}."
        )
    }
}
