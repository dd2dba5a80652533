//! `raster_composite`, `raster_series` and `raster_stack`.

mod agreement;
mod canvas;
mod faults;
mod frame;
mod groups;
mod masks;
mod over_time;
mod ranking;
mod reducing;
mod series;
mod stack;
mod units;

use geowarrant_kit::prelude::*;
use geowarrant_kit::sensors::Source;

use frame::{Frame, Resampling};
use groups::{Group, Grouped, Grouping};
use masks::Masks;
use reducing::{Counts, Reducing};
use series::Series;
use units::Derived;

plugin! { name: "composite", tools: [RasterComposite, over_time::RasterSeries, stack::RasterStack] }

/// Combine rasters cell by cell: a mosaic (first, last) or a statistic over a stack or a time axis, with cloud masks.
/// The output covers them all, on the first one's cells. trend is the change per year; date_of_min and date_of_max give YYYYMMDD.
#[input]
struct RasterComposite {
    #[arg(flatten)]
    stack: Stack,
    #[arg(flatten)]
    target: RasterTarget,
    /// How each cell's values are combined. first and last go by the order of uris.
    method: Method,
    /// Which percentile that method takes, from 0 to 100.
    #[arg(range = 0..=100)]
    percentile: Option<f64>,
    #[arg(flatten)]
    masks: Masks,
    /// Cells with fewer values are nodata. Default 1; for sum, every step; with group_by, most of a period.
    min_count: Option<u32>,
    #[arg(flatten)]
    grouping: Grouping,
    /// For rasters whose cells or CRS differ from the first one's.
    resampling: Option<Resampling>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Method {
    First,
    Last,
    Median,
    Mean,
    Min,
    Max,
    Count,
    Mode,
    Percentile,
    Trend,
    Sum,
    Std,
    CircularMean,
    Medoid,
    DateOfMin,
    DateOfMax,
}

#[output]
struct Composited {
    #[field(flatten)]
    produced: Produced,
    /// The method used.
    method: Method,
    /// How many scenes or times went in.
    step_count: usize,
    /// Bands in the output.
    band_count: usize,
    /// The earliest and the latest, if all are dated.
    date_range: Option<[String; 2]>,
    /// The unit of the output's values.
    unit: Option<String>,
    /// Whether scales and offsets were applied. If not, the output declares any that the inputs share.
    scaled: bool,
    /// How many values of the first band the masks hid.
    masked_count: u64,
    /// With group_by, the periods in the order of their bands.
    #[field(omit_if_empty)]
    groups: Vec<Grouped>,
}

/// What `plan` and `run` both work out.
struct Job {
    scenes: Vec<Scene>,
    frame: Frame,
    groups: Vec<Group>,
    /// One for each scene, or none.
    masks: Vec<Channel>,
    statistic: Statistic,
    canvas: Canvas,
    unit: Option<String>,
}

impl Tool for RasterComposite {
    const INDEX_LINE: Option<&str> =
        Some("(uris or uri, variable, method: first|mean|median|sum…, group_by): mosaic, or a statistic over time");
    const DOMAINS: &[&str] = &["aggregation", "crs_datum", "quantity", "resampling"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Composited;

    fn plan(&self) -> Result<Plan> {
        let Job { scenes, masks, frame, .. } = self.prepare()?;
        let (first, statistic) = (&scenes[0].channels[0], Statistic::named(&spelled(self.method))?);
        let clouds =
            masks.first().map_or_else(|| faults::unmasked(&scenes, statistic), |mask| self.masks.fault(mask))?;
        let steps = match statistic {
            Statistic::Trend => faults::seasons(&scenes)?,
            Statistic::Sum | Statistic::Mean => faults::running_totals(&scenes)?,
            _ => None,
        };
        let files = scenes.chunk_by(|a, b| a.file == b.file).map(|steps| steps[0].channels[0].dataset.clone());
        let bands: Vec<u32> = scenes[0].channels.iter().map(|channel| channel.index).collect();
        let plan = Plan::new().unless("composite", clouds.into_iter().chain(steps), [first.dataset.clone()]).decide(
            "aggregation",
            json!({"statistic": self.method}),
            &scenes[0].channels[0].dataset,
        );
        let plan = plan.and_of(files.skip(1)).with_all(facts::Aggregation {
            bands: Some(bands),
            scaled: self.stack.scaled,
            is_over_time: true,
            step: usual_step(&scenes),
            ..Default::default()
        });
        frame.plan(plan, &scenes)
    }

    fn run(&self) -> Result<Composited> {
        let job = self.prepare()?;
        let Job { scenes, groups, statistic, canvas, unit, .. } = &job;
        if *statistic == Statistic::Medoid {
            call::cite(
                "Flood, N. (2013). Seasonal composite Landsat TM/ETM+ images using the medoid (a multi-dimensional median). Remote Sensing 5(12).",
            );
        }
        if groups.len() > 1 {
            canvas.keep_bands_apart()?;
        }
        let (mut painting, mut counts) = (canvas.begin()?, Counts::default());
        for number in 0..groups.len() {
            call::begin_step("Combining", 0.98 * (number + 1) as f64 / groups.len() as f64);
            self.combine(&job, number, &mut painting, &mut counts)?;
        }
        let (produced, needs_all) = (painting.finish()?, *statistic == Statistic::Sum && self.min_count.is_none());
        if needs_all && counts.short > 0 {
            let all = if groups.len() > 1 {
                String::new()
            } else {
                format!("{} ", job.frame.depth(scenes, &groups[0].steps))
            };
            warning!(
                "incomplete_sums",
                "{} cell(s) lack some of the {all}steps, so they are nodata. To add up fewer, pass min_count.",
                counts.short
            );
        }
        let dates: Option<Vec<_>> = scenes.iter().map(|scene| scene.date).collect();
        Ok(Composited {
            produced,
            method: self.method,
            step_count: scenes.len(),
            band_count: scenes[0].channels.len() * groups.len(),
            date_range: dates
                .and_then(|dates| Some([dates.iter().min()?, dates.iter().max()?].map(ToString::to_string))),
            unit: unit.clone(),
            scaled: scenes.iter().flat_map(|scene| &scene.channels).any(|channel| channel.scaling != Scaling::NONE),
            masked_count: counts.masked,
            groups: self.grouping.report(groups, *statistic, |group| self.leaves_empty(&job, group)),
        })
    }
}

impl RasterComposite {
    /// Paints the bands of the group with this number.
    fn combine(&self, job: &Job, number: usize, painting: &mut Painting, counts: &mut Counts) -> Result<()> {
        let Job { scenes, frame, masks, statistic, groups, .. } = job;
        let (Group { steps, is_complete, .. }, bands) = (&groups[number], scenes[0].channels.len());
        let dates: Option<Vec<_>> = steps.iter().map(|step| scenes[*step].date).collect();
        let digits = |date: &Date| {
            (date.month_number() / 12 * 10_000 + (date.month_number() % 12 + 1) * 100 + date.day()) as f64
        };
        let times = match (&dates, statistic) {
            (Some(dates), Statistic::DateOfMin | Statistic::DateOfMax) => dates.iter().map(digits).collect(),
            (Some(dates), _) => dates.iter().map(|date| date.years() - dates[0].years()).collect(),
            (None, _) => (0..steps.len()).map(|step| step as f64).collect(),
        };
        let least = match (self.min_count, statistic) {
            (Some(count), _) => count.max(1) as usize,
            _ if self.leaves_empty(job, &groups[number]) => usize::MAX,
            (None, Statistic::Sum) => frame.depth(scenes, steps),
            (None, _) => 1,
        };
        let hiding = steps
            .iter()
            .filter_map(|step| masks.get(*step))
            .map(|mask| self.masks.rule(mask))
            .collect::<Result<_>>()?;
        let (kernel, mut short) = (Reducing { statistic: *statistic, bands, times, hiding, least }, 0);
        if masks.is_empty() && Series::suits(scenes, frame) {
            Series::of(scenes, steps).paint(&kernel, painting, number, &mut short)?;
        } else {
            let resampled = frame.resampled_masks(scenes, steps, masks)?;
            let blocks = frame.masked_blocks(scenes, steps, masks, &resampled);
            painting.paint(number * bands..(number + 1) * bands, &blocks, &kernel, |own| {
                (counts.masked, short) = (counts.masked + own.masked, short + own.short)
            })?;
        }
        counts.short += if *is_complete { short } else { 0 };
        Ok(())
    }

    /// A mosaic, or a composite of scenes with cloud masks, is of whatever was seen.
    fn leaves_empty(&self, job: &Job, group: &Group) -> bool {
        match job.statistic {
            _ if self.min_count.is_some() => false,
            Statistic::Sum => !group.is_complete,
            Statistic::First | Statistic::Last | Statistic::Count | Statistic::Medoid => false,
            _ => group.is_partial && job.masks.is_empty(),
        }
    }

    fn statistic(&self) -> Result<Statistic> {
        match (self.method, self.percentile) {
            (Method::Percentile, Some(rank)) => Ok(Statistic::Percentile(rank)),
            (Method::Percentile, None) | (_, Some(_)) => Err(Error::invalid_argument(
                "The method percentile needs the argument percentile, and no other takes it.",
            )),
            (method, None) => Statistic::named(&report::spelled(method)),
        }
    }

    fn prepare(&self) -> Result<Job> {
        let statistic = self.statistic()?;
        let mut scenes = self
            .stack
            .scenes(self.grouping.is_asked_for() || !matches!(statistic, Statistic::First | Statistic::Last))?;
        let masks = self.masks.open(&mut scenes, self.stack.datasets()?.len())?;
        agreement::require_same_bands(&scenes, self.stack.chooses_bands())?;
        if statistic != Statistic::Count {
            agreement::require_same_classes(&scenes)?;
        }
        let counts_steps = !matches!(
            self.method,
            Method::First | Method::Last | Method::Min | Method::Max | Method::DateOfMin | Method::DateOfMax
        );
        if let Some(cause) = Scene::repeats(&scenes).filter(|_| counts_steps) {
            bail!("repeated_dates", "{cause}. Leave out the overlap, or give each step a date of its own with dates.");
        }
        if self.stack.is_list()
            && scenes.len() > 1
            && scenes.iter().all(|scene| scene.file == 0 && scene.date == scenes[0].date)
        {
            let remedy = "If they are spectral bands, that mixes them: list more scenes.";
            warning!(
                "bands_as_steps",
                "uris has one file, so its {} bands were combined into one. {remedy}",
                scenes.len()
            );
        }
        let derived = match statistic {
            Statistic::Count | Statistic::DateOfMin | Statistic::DateOfMax => Derived::None,
            Statistic::Trend => Derived::Per(time_step(&scenes)?),
            Statistic::Sum => Derived::Total(usual_step(&scenes)),
            _ => Derived::Same,
        };
        if matches!(statistic, Statistic::DateOfMin | Statistic::DateOfMax) {
            groups::require_dates(&scenes, &spelled(self.method))?;
        }
        let (frame, unit) = (Frame::round(&scenes, self.resampling)?, derived.of(scenes[0].channels[0].unit()?));
        masks.iter().zip(&scenes).try_for_each(|(mask, scene)| frame.resampled_mask(scene, mask).map(drop))?;
        let groups = self.grouping.groups(&scenes)?;
        let may_have_gaps = !masks.is_empty() || !frame.is_covered || self.min_count.is_some() || groups.len() > 1;
        let canvas = match self.as_stored(&mut scenes, &frame, &groups, statistic, may_have_gaps)? {
            Some(canvas) => canvas,
            None => self.computed(&scenes, &frame, &groups, statistic, derived)?,
        };
        Source::keep(Source::of_scenes(&scenes), &canvas.layout)?;
        Ok(Job { scenes, frame, groups, masks, statistic, canvas, unit })
    }
}

/// What a trend is per.
fn time_step(scenes: &[Scene]) -> Result<&'static str> {
    let dated = scenes.iter().filter(|scene| scene.date.is_some()).count();
    if scenes.len() < 2
        || (dated > 0 && (dated < scenes.len() || scenes.iter().all(|scene| scene.date == scenes[0].date)))
    {
        bail_argument!("A trend needs two or more steps, each with a date, and not all the same. Pass dates.");
    }
    Scene::warn_of_guessed_dates(scenes, "The trend rests on");
    if dated == 0 {
        call::warn(
            "no_dates",
            "The steps have no dates, so the trend is per step, in the order given. Pass dates for one per year.",
        );
    }
    Ok(if dated == 0 { "step" } else { "year" })
}

/// In seconds, if the steps have dates that differ.
fn usual_step(scenes: &[Scene]) -> Option<f64> {
    const YEAR: f64 = 365.25 * 86_400.0;
    let mut years = scenes.iter().map(|scene| Some(scene.date?.years())).collect::<Option<Vec<_>>>()?;
    years.sort_by(f64::total_cmp);
    years.dedup();
    median(&mut Vec::from_iter(years.array_windows().map(|[earlier, later]| (later - earlier) * YEAR)))
}
