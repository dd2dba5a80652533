//! `raster_composite`.

mod agreement;
mod canvas;
mod faults;
mod frame;
mod masks;
mod reducing;
mod series;

use geowarrant_kit::prelude::*;

use frame::Frame;
use masks::Masks;
use reducing::Reducing;

plugin! { name: "composite", tools: [RasterComposite] }

/// Combine rasters cell by cell: a mosaic (first, last) or a statistic over a stack or a time axis, with cloud masks.
/// Their cells must coincide; the output covers them all. trend is the change per year.
#[input]
struct RasterComposite {
    #[arg(flatten)]
    stack: Stack,
    #[arg(flatten)]
    target: RasterTarget,
    /// How each cell's values are combined. first and last go by the order of uris.
    method: Method,
    /// From 0 to 100, for the method percentile.
    #[arg(range = 0..=100)]
    percentile: Option<f64>,
    #[arg(flatten)]
    masks: Masks,
    /// Cells with fewer values are nodata. Default 1; for sum, every step.
    min_count: Option<u32>,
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
    /// Of the output's values.
    unit: Option<String>,
    /// Whether scales and offsets were applied. If not, the output declares any that the inputs share.
    scaled: bool,
    /// How many values of the first band the masks hid.
    masked_count: u64,
}

/// What `plan` and `run` both work out.
struct Job {
    scenes: Vec<Scene>,
    frame: Frame,
    /// One for each scene, or none.
    masks: Vec<Channel>,
    statistic: Statistic,
    canvas: Canvas,
    unit: Option<String>,
}

impl Tool for RasterComposite {
    const INDEX_LINE: Option<&str> =
        Some("(uris or uri, variable, method: first|mean|median|sum|trend…, output): mosaic, or a statistic over time");
    const DOMAINS: &[&str] = &["aggregation", "quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Composited;

    fn plan(&self) -> Result<Plan> {
        let Job { scenes, masks, .. } = self.prepare()?;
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
        Ok(plan.and_of(files.skip(1)).with_all(facts::Aggregation {
            bands: Some(bands),
            scaled: self.stack.scaled,
            is_over_time: true,
            step: usual_step(&scenes),
            ..Default::default()
        }))
    }

    fn run(&self) -> Result<Composited> {
        let Job { scenes, frame, masks, statistic, canvas, unit } = self.prepare()?;
        let dates: Option<Vec<_>> = scenes.iter().map(|scene| scene.date).collect();
        let times = match &dates {
            Some(dates) => dates.iter().map(|date| date.years() - dates[0].years()).collect(),
            _ => (0..scenes.len()).map(|step| step as f64).collect(),
        };
        let kernel = Reducing {
            statistic,
            bands: scenes[0].channels.len(),
            times,
            hiding: masks.iter().map(|mask| self.masks.rule(mask)).collect::<Result<_>>()?,
            least: self
                .min_count
                .map_or(if statistic == Statistic::Sum { frame.depth } else { 1 }, |count| count.max(1) as usize),
        };
        let mut blocks = Blocks::new(frame.grid.size);
        for (scene, origin) in scenes.iter().zip(&frame.origins) {
            blocks = scene.channels.iter().fold(blocks, |blocks, channel| blocks.input_at(channel, *origin));
        }
        blocks = masks.iter().zip(&frame.origins).fold(blocks, |blocks, (mask, origin)| blocks.input_at(mask, *origin));
        call::begin_step("Combining", 0.98);
        let (mut masked_count, mut short) = (0, 0);
        let produced = match series::Series::of(&scenes, &frame).filter(|_| masks.is_empty()) {
            Some(series) => series.paint(&kernel, &canvas, &mut short)?,
            None => blocks.paint(&kernel, &canvas, |counts| {
                (masked_count, short) = (masked_count + counts.masked, short + counts.short)
            })?,
        };
        if statistic == Statistic::Sum && short > 0 && self.min_count.is_none() {
            warning!(
                "incomplete_sums",
                "{short} cell(s) lack some of the {} steps, so they are nodata. To add up fewer, pass min_count.",
                frame.depth
            );
        }
        Ok(Composited {
            produced,
            method: self.method,
            step_count: scenes.len(),
            band_count: kernel.bands,
            date_range: dates
                .and_then(|dates| Some([dates.iter().min()?, dates.iter().max()?].map(ToString::to_string))),
            unit,
            scaled: scenes.iter().flat_map(|scene| &scene.channels).any(|channel| channel.scaling != Scaling::NONE),
            masked_count,
        })
    }
}

impl RasterComposite {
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
        let mut scenes = self.stack.scenes(!matches!(statistic, Statistic::First | Statistic::Last))?;
        let masks = self.masks.open(&mut scenes, self.stack.datasets()?.len())?;
        if let Some(other) = scenes.iter().find(|scene| scene.channels.len() != scenes[0].channels.len()) {
            let [first, other] =
                [&scenes[0], other].map(|scene| format!("{} has {}", scene.channels[0].name(), scene.channels.len()));
            bail_argument!(
                "The rasters differ in their number of bands: {first}, and {other}. Choose some with bands."
            );
        }
        if let Some(other) = scenes
            .iter()
            .find(|scene| !scene.names.is_empty() && !scenes[0].names.is_empty() && scene.names != scenes[0].names)
        {
            let [first, other] = [&scenes[0], other].map(|scene| scene.names.join(", "));
            bail_argument!("One date has the bands {first}, and another {other}. Choose the same ones of each date.");
        }
        agreement::require_same_bands(&scenes, self.stack.chooses_bands())?;
        if statistic != Statistic::Count {
            agreement::require_same_classes(&scenes)?;
        }
        let counts_steps = !matches!(self.method, Method::First | Method::Last | Method::Min | Method::Max);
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
        let per = if statistic == Statistic::Trend { Some(time_step(&scenes)?) } else { None };
        let (frame, first) = (Frame::round(&scenes)?, scenes[0].channels[0].unit()?);
        let unit = match (statistic, per) {
            (Statistic::Count, _) => None,
            (_, Some(step)) => Some(format!("{} per {step}", first.unwrap_or_default()).trim().to_owned()),
            _ => first,
        };
        let may_have_gaps = !masks.is_empty() || !frame.is_covered || self.min_count.is_some();
        let canvas = match self.as_stored(&mut scenes, &frame, statistic, may_have_gaps)? {
            Some(canvas) => canvas,
            None => self.computed(&scenes, &frame, statistic, per)?,
        };
        Ok(Job { scenes, frame, masks, statistic, canvas, unit })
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
