//! `zonal_stats`.

mod steps;
mod table;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::Extent;

use crate::figures::{Figures, Wanted, class_key};
use crate::placer::Placer;
use crate::reduction::Reduction;
use crate::remainder::{Remainder, Totals};
use crate::zone::Zone;
use crate::{DEFAULT_ROWS, ROW_BYTES, Rule};
use steps::Steps;

/// Zones are reduced together up to this many vertices, with each zone counted as ten more.
const VERTICES_AT_ONCE: usize = 2_000_000;
const MAX_ZONES: u64 = 2_000_000;
/// Zones times steps.
const MAX_ROWS: u64 = 4_000_000;
/// So many bands stand for all at the gate.
const JUDGED_BANDS: usize = 64;
const SAMPLED_ZONES: u32 = 200;
const NOTABLE_REMAINDER: f64 = 1e-3;

/// Summarise a raster within each feature of a layer, in any CRS. Points and lines take the cells that they lie in.
/// Returns a row for each zone, in order, with how much of it had data.
#[input]
pub struct ZonalStats {
    #[arg(flatten)]
    source: RasterSource,
    /// The band to read. Default 1.
    band: Option<u32>,
    /// "all", or some bands, in place of band: gives a row for each zone and band or date.
    bands: Option<Bands>,
    /// The zones: a vector file or table.
    zones: InputVector,
    /// Which layer of zones.
    layer: Option<String>,
    /// The true CRS of zones, if missing or wrong.
    zones_crs: Option<String>,
    #[arg(flatten)]
    table: TableReading,
    /// The statistics: count, sum, mean, min, max, std, median, p90 and the like, majority, fractions, class_areas, area (m²), circular_mean. Default: what suits the data.
    stats: Option<Vec<String>>,
    /// Percentiles to add, from 0 to 100.
    percentiles: Option<Vec<f64>>,
    /// coverage, the default, weighs each cell by the exact share of it in the zone.
    rule: Option<Rule>,
    /// A raster on the same grid, such as population.
    weights: Option<InputBand>,
    /// false counts cells alike. Default: by ground area where they differ.
    area_weighted: Option<bool>,
    /// false reads stored values, without scale and offset.
    scaled: Option<bool>,
    /// The zones' fields to show. Default: the first six.
    attributes: Option<Vec<String>>,
    #[arg(flatten)]
    page: Page,
    /// A vector file or table for all zones, with the statistics added.
    output: Option<OutputVector>,
    /// Whether output has the zones' shapes. Default: yes, but a .csv or .xlsx has only points.
    with_geometry: Option<bool>,
}

#[output]
pub struct Summarised {
    /// How many zones there are.
    zone_count: u64,
    /// The rule used.
    rule: Rule,
    /// How many rows there are: one for each zone and band.
    row_count: u64,
    /// The band read, or the first.
    band: u32,
    /// The scale and offset that were applied.
    scaling: Scaling,
    /// Whether any zone's cells were weighed by their ground areas.
    area_weighted: bool,
    /// With a sum, how much of the raster's total the polygons leave out. Null where they take under a quarter of a large raster.
    in_no_zone: Option<Unzoned>,
    /// The names of the classes in these rows, by code.
    class_names: BTreeMap<String, String>,
    /// For each zone: its number from 0 as `zone`, its `attributes`, with bands its `band`, `name`, `date` and `period`, each statistic by name, and `data_fraction`, the share of it that has data.
    rows: Vec<Value>,
    /// The offset of the next page; null after the last.
    next_offset: Option<u64>,
    /// The file written, if any.
    output: Option<OutputRef>,
}

#[output]
struct Unzoned {
    /// Of the cells, and the parts of cells, that no zone takes.
    sum: f64,
    /// The sum of the whole raster.
    raster_sum: f64,
    /// The first over the second.
    fraction: f64,
}

/// One zone's result.
pub struct Outcome {
    /// For each step.
    pub figures: Vec<Figures>,
    pub inside: f64,
    by_area: bool,
}

/// What `plan` and `run` both work out.
struct Job {
    /// The first of the steps.
    channel: Channel,
    steps: Steps,
    weights: Option<Channel>,
    layer: Layer,
    crs: Option<Crs>,
    wanted: Wanted,
    footprints: Option<Footprints>,
}

/// The zones that the caller should hear about.
#[derive(Default)]
struct Notes {
    empty: Tally,
    partial: Tally,

    weightless: Tally,
}

impl Tool for ZonalStats {
    const INDEX_LINE: Option<&str> =
        Some("(uri, zones, stats, output): a raster's statistics per feature, or value per point");
    const DOMAINS: &[&str] = &["aggregation", "quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Summarised;

    fn plan(&self) -> Result<Plan> {
        let job = self.prepare()?;
        self.output.iter().try_for_each(|output| table::lay_out(self, output, &job, &[]).map(drop))?;
        let sample = job.layer.sample(SAMPLED_ZONES)?;
        self.attributes.iter().flatten().try_for_each(|name| sample.column(name).map(drop))?;
        let zones =
            Placer::new(&job.channel)?.place(Repairs::default().apply(sample.geometries(), &[])?, job.crs.as_ref())?;
        let weights = job.weights.as_ref().map(Channel::quantity).transpose()?;
        let fault = weights.and_then(|weights| weights.check(Operation::Weigh));
        let plan = Plan::new().unless("weights", fault, job.weights.iter().map(Dataset::from));
        let plan = plan.unless("zones", job.layer.size_fault(Extent::Area)?, [job.channel.dataset.clone()]);
        let is_unweighted = self.area_weighted == Some(false) && self.stats.is_some() && job.weights.is_none();
        let unweighted_ratio = is_unweighted.then(|| crate::figures::area_ratio(&job.channel, &zones)).flatten();
        let judged = job.steps.channels.iter().step_by(job.steps.channels.len().div_ceil(JUDGED_BANDS));
        let facts = facts::Aggregation {
            bands: Some(judged.map(|channel| channel.index).collect()),
            scaled: self.scaled,
            unweighted_ratio,
            is_weighted: job.weights.is_some(),
            ..Default::default()
        };
        let plan = job.wanted.decide(plan, self.rule.unwrap_or_default(), &[&job.channel], &zones, facts);
        Ok(if self.stats.is_none() && self.percentiles.is_none() && self.rule.is_none() {
            plan.defaulted()
        } else {
            plan
        })
    }

    fn run(&self) -> Result<Summarised> {
        let job = self.prepare()?;
        job.weights.iter().try_for_each(|weights| weights.require_no_fill(|_| false))?;
        let (outcomes, remainder) = self.reduce(&job)?;
        let mut zones_overlap = false;
        let in_no_zone =
            remainder.map(|remainder| self.unzoned(&job, remainder, &mut zones_overlap)).transpose()?.flatten();
        let (mut rows, zone_count) = (self.rows(&job, &outcomes)?, outcomes.len() as u64);
        let row_count = zone_count * job.steps.channels.len() as u64;
        let next_offset = self.page.finish(&mut rows, row_count, ROW_BYTES);
        call::begin_step("Writing", 1.0);
        let output = self
            .output
            .as_ref()
            .map(|output| table::write(self, output, &job, &outcomes, zones_overlap))
            .transpose()?;

        let shown = || {
            outcomes
                .iter()
                .flat_map(|outcome| &outcome.figures)
                .skip(self.page.rows(DEFAULT_ROWS).start as usize)
                .take(rows.len())
        };
        let names =
            job.steps.class_names()?.into_iter().filter(|(code, _)| shown().any(|figures| figures.has_class(*code)));
        let mut names = Vec::from_iter(names.map(|(code, name)| (class_key(code), name)));
        report::fit(&mut names, &mut 2500);
        let Channel { index: band, scaling, .. } = job.channel;
        Ok(Summarised {
            zone_count,
            row_count,
            rule: self.rule.unwrap_or_default(),
            band,
            scaling,
            area_weighted: outcomes.iter().any(|outcome| outcome.by_area),
            in_no_zone,
            class_names: names.into_iter().collect(),
            rows,
            next_offset,
            output,
        })
    }
}

impl ZonalStats {
    fn prepare(&self) -> Result<Job> {
        let steps = match (&self.bands, self.band) {
            (Some(_), Some(_)) => bail_argument!("Pass band or bands, and not both."),
            (Some(bands), None) => Steps::of(&self.source, bands, self.scaled)?,
            (None, band) => Steps::only(self.source.dataset().channel_on_any_grid(band)?.scaled_if(self.scaled)),
        };
        let channel = steps.channels[0].clone();
        let mut zones = VectorSource::new(self.zones.clone());
        (zones.layer, zones.src_crs, zones.table) = (self.layer.clone(), self.zones_crs.clone(), self.table.clone());
        let layer = zones.dataset().layer()?.spatial()?;
        if layer.feature_count()? > MAX_ZONES {
            bail!("limit_exceeded", "A call takes at most {MAX_ZONES} zones. Split the layer with vector_query.");
        } else if layer.feature_count()? * steps.channels.len() as u64 > MAX_ROWS {
            bail!(
                "limit_exceeded",
                "A call gives at most {MAX_ROWS} rows, one for each zone and band. Choose fewer bands, or group them with raster_composite."
            );
        }
        let (crs, has_crs) = (layer.crs()?, channel.crs()?.is_some());
        match (&crs, has_crs) {
            (None, true) => {
                bail!(
                    "missing_crs",
                    "{} has no CRS, so its place on the raster is not known. State it with zones_crs.",
                    self.zones
                );
            }
            (None, false) => call::warn(
                "missing_crs",
                "Neither the raster nor the zones have a CRS, so they were taken to share one.",
            ),
            _ => {}
        }
        let weights = self.weights.as_ref().map(|weights| weights.dataset().channel(weights.band)).transpose()?;
        weights.iter().try_for_each(|weights| weights.require_grid_of(&channel))?;
        let mut wanted = Wanted::new(self.stats.as_deref(), self.percentiles.as_deref(), &channel)?;
        let are_areas_plain = weights.is_none() && self.area_weighted != Some(false);
        if wanted.has(Statistic::ClassAreas) && weights.is_some() {
            bail_argument!("class_areas are on the ground, and take no weights. Ask for fractions.");
        } else if steps.are_tidy()
            && wanted.has(Statistic::Fractions)
            && !wanted.has(Statistic::ClassAreas)
            && has_crs
            && are_areas_plain
        {
            wanted.0.push(("class_areas".to_owned(), Statistic::ClassAreas));
        }
        let footprints = (has_crs || wanted.needs_areas() || self.area_weighted == Some(true))
            .then(|| channel.footprints())
            .transpose()?;
        Ok(Job { channel, steps, weights, layer, crs, wanted, footprints })
    }

    fn unzoned(&self, job: &Job, remainder: Remainder, zones_overlap: &mut bool) -> Result<Option<Unzoned>> {
        call::begin_step("Adding up the whole raster", 0.95);
        let mut totals = remainder.measure(&job.channel, self.rule.unwrap_or_default())?;
        *zones_overlap = totals.as_ref().is_some_and(|totals| totals.zones_overlap);
        if *zones_overlap {
            let (mut merged, shapes) =
                (Remainder::default(), Repairs::default().apply(job.layer.read_all()?.geometries(), &[])?);
            merged.add(&Placer::new(&job.channel)?.place(shapes.union()?, job.crs.as_ref())?);
            totals = merged.measure(&job.channel, Rule::Coverage)?;
        }
        let Some(Totals { whole, in_no_zone, .. }) = totals.filter(|totals| totals.whole != 0.0) else {
            return Ok(None);
        };
        if in_no_zone / whole > NOTABLE_REMAINDER && job.channel.kind()? == DataKind::Count {
            let (share, part, whole) =
                (report::percent(in_no_zone / whole), report::rounded(in_no_zone), report::rounded(whole));
            warning!(
                "count_in_no_zone",
                "{share} of the raster's total ({part} of {whole}) lies in no zone, and is in none of these sums."
            );
        }
        Ok(Some(Unzoned { sum: in_no_zone, raster_sum: whole, fraction: in_no_zone / whole }))
    }

    fn reduce(&self, job: &Job) -> Result<(Vec<Outcome>, Option<Remainder>)> {
        let (rule, by_area) = (
            self.rule.unwrap_or_default(),
            job.wanted.weighing(self.area_weighted, &job.channel, job.weights.as_ref())?,
        );
        let reduction = Reduction {
            wanted: &job.wanted,
            rule,
            weights: job.weights.as_ref(),
            footprints: job.footprints.as_ref(),
            by_area,
        };
        let mut remainder = (job.wanted.has(Statistic::Sum) && job.weights.is_none() && job.steps.channels.len() == 1)
            .then(Remainder::default);
        let (placer, total) = (Placer::new(&job.channel)?, job.layer.feature_count()?.max(1) as f64);
        let (mut outcomes, mut repairs, mut notes) = (Vec::new(), Repairs::default(), Notes::default());
        job.layer.rewind();
        loop {
            let (mut zones, mut ids, mut vertices) = (Vec::<Zone>::new(), Vec::new(), 0);
            while vertices < VERTICES_AT_ONCE
                && let Some(batch) = job.layer.next_batch(BATCH_SIZE)?
            {
                let placed = placer.place(repairs.apply(batch.geometries(), &batch.ids())?, job.crs.as_ref())?;
                vertices += placed
                    .iter()
                    .map(|Zone { outline, .. }| {
                        10 + outline.cells.len() + outline.rings.iter().map(Vec::len).sum::<usize>()
                    })
                    .sum::<usize>();
                zones.extend(placed);
                ids.extend(batch.ids());
            }
            if zones.is_empty() {
                break;
            }
            remainder.iter_mut().for_each(|remainder| remainder.add(&zones));
            call::begin_step("Reducing cells", 0.9 * (outcomes.len() + zones.len()) as f64 / total);
            let all = reduction.run(&Vec::from_iter(&job.steps.channels), &zones)?;
            for (index, (zone, figures)) in (0..).zip(zones.iter().zip(all)) {
                match Span::of(figures.iter().map(|own| own.data_fraction(zone.inside)))
                    .map_or([0.0; 2], |own| [own.low, own.high])
                {
                    [_, 0.0] => notes.empty.add(&[index], &ids),
                    [..0.99, _] => notes.partial.add(&[index], &ids),
                    _ => {}
                }
                if figures.iter().any(|own| own.totals.count > 0.0 && own.totals.moments.weight == 0.0) {
                    notes.weightless.add(&[index], &ids);
                }
                outcomes.push(Outcome { figures, inside: zone.inside, by_area: reduction.weighs(zone) });
            }
        }
        repairs.warn();
        notes.empty.warn("empty_zones", "take no cell with data, so their statistics are null.");
        notes.weightless.warn("zero_weights", "have only weights of 0, so their weighted statistics are null.");
        notes.partial.warn(
            "partial_coverage",
            "lie partly off the raster or on nodata, so their statistics cover only the share in data_fraction.",
        );
        if let Some(extent) = job.layer.extent()?.filter(|_| outcomes.iter().all(|outcome| outcome.inside == 0.0)) {
            let (zones, raster) = (extent.text(), job.channel.bounds().unwrap_or(job.channel.grid.bounds()).text());
            warning!(
                "outside_extent",
                "No zone lies on the raster. Each in its own CRS, the zones cover {zones} and the raster {raster}. Check both CRSs."
            );
        }
        Ok((outcomes, remainder))
    }

    fn rows(&self, job: &Job, outcomes: &[Outcome]) -> Result<Vec<Value>> {
        let (names, page) =
            (self.attributes.clone().unwrap_or_else(|| job.layer.leading_fields()), self.page.rows(DEFAULT_ROWS));
        let (mut rows, mut start, steps) = (Vec::new(), 0, job.steps.channels.len() as u64);
        job.layer.rewind();
        while start < page.end
            && let Some(batch) = job.layer.next_batch(BATCH_SIZE)?
        {
            let end = start + u64::from(batch.count()) * steps;
            let places = page.start.max(start)..page.end.min(end);
            let indices = Vec::from_iter(places.clone().map(|place| ((place - start) / steps) as u32));
            for (place, attributes) in places.zip(batch.select(&indices)?.brief_rows(&names)?) {
                let (zone, step) = ((place / steps) as usize, (place % steps) as usize);
                let mut row = json!({"zone": zone, "attributes": attributes});
                job.steps.keys(step).for_each(|(field, value)| row[&field.name] = value.clone());
                outcomes.get(zone).iter().for_each(|own| own.figures[step].fill(&mut row, &job.wanted, own.inside));
                rows.push(row);
            }
            start = end;
        }
        Ok(rows)
    }
}
