//! `raster_series`.

mod bands;
mod kernel;
mod survey;

use geowarrant_kit::prelude::*;
use geowarrant_kit::sensors::Source;
use geowarrant_series::{Analysis, Method, Options, Traits};

use crate::frame::{Frame, Resampling};
use crate::masks::Masks;
use crate::{agreement, groups};
use kernel::{Cells, Tally};

/// A block of cells must hold every one.
const MOST_INPUTS: usize = 40_000;
/// So many steps stand for all in telling the size of the values.
const SAMPLED_STEPS: usize = 3;
const MOST_NAMED_BANDS: usize = 40;

/// Analyse each cell of a dated stack over time, into named bands. mann_kendall: Sen's slope a year, tau, p. harmonic: amplitude,
/// phase, trend, residual. landtrendr: the year, magnitude and duration of the greatest loss or gain, and the fitted years.
/// ccdc: dates and sizes of breaks. anomaly: each step less its month's baseline. gap_fill: straight lines across gaps.
#[input]
pub struct RasterSeries {
    #[arg(flatten)]
    stack: Stack,
    #[arg(flatten)]
    target: RasterTarget,
    /// What to compute. Each band of a date is analysed on its own, except by ccdc.
    method: Method,
    #[arg(flatten)]
    options: Options,
    #[arg(flatten)]
    masks: Masks,
    /// For rasters whose cells or CRS differ from the first one's.
    resampling: Option<Resampling>,
}

#[output]
pub struct Analysed {
    #[field(flatten)]
    produced: Produced,
    /// The method used.
    method: Method,
    /// The names of the output's first bands.
    band_names: Vec<String>,
    /// Bands in the output.
    band_count: usize,
    /// How many scenes or times went in.
    step_count: usize,
    /// The earliest and the latest.
    date_range: [String; 2],
    /// How many values of the first band the masks hid.
    masked_count: u64,
    /// How many cells have values, but too few or too alike in season for a result.
    short_count: u64,
    /// For mann_kendall, how many cells have a p under 0.05. For landtrendr and ccdc, how many have a change.
    changed_count: Option<u64>,
}

/// What `plan` and `run` both work out.
struct Job {
    scenes: Vec<Scene>,
    dates: Vec<Date>,
    /// One for each scene, or none.
    masks: Vec<Channel>,
    frame: Frame,
    cells: Cells,
    canvas: Canvas,
    names: Vec<String>,
}

impl Job {
    fn with_blocks<T>(&self, work: impl FnOnce(&Blocks) -> Result<T>) -> Result<T> {
        let steps = Vec::from_iter(0..self.scenes.len());
        let resampled = self.frame.resampled_masks(&self.scenes, &steps, &self.masks)?;
        work(&self.frame.masked_blocks(&self.scenes, &steps, &self.masks, &resampled))
    }
}

impl Tool for RasterSeries {
    const INDEX_LINE: Option<&str> = Some("(uris, method): trends, landtrendr, ccdc");
    const DOMAINS: &[&str] = &["change", "crs_datum", "resampling"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Analysed;

    fn plan(&self) -> Result<Plan> {
        let job = self.prepare()?;
        let method = if self.options.is_seasonal() { "seasonal mann_kendall".to_owned() } else { spelled(self.method) };
        let mut files = job.scenes.chunk_by(|a, b| a.file == b.file).map(|steps| steps[0].channels[0].dataset.clone());
        let plan = Plan::new().decide("change", json!({"method": method}), files.next().expect("there is a scene"));
        job.frame.plan(plan.and_of(files).with_all(survey::facts(self, &job)?), &job.scenes)
    }

    fn run(&self) -> Result<Analysed> {
        let (job, mut tally) = (self.prepare()?, Tally::default());
        sampled(&job.scenes).try_for_each(|scene| scene.channels[0].require_no_fill(|_| false))?;
        self.method.reference(&self.options).iter().for_each(|reference| call::cite(reference));
        call::begin_step("Analysing", 0.98);
        let produced = job.with_blocks(|blocks| {
            let mut painting = job.canvas.begin()?;
            let windows = kernel::windows(
                job.frame.grid.size,
                job.scenes.len() * job.cells.bands + job.masks.len(),
                job.names.len(),
            )?;
            painting.paint_windows(0..job.names.len(), blocks, &job.cells, windows, |own| tally.add(&own))?;
            painting.finish()
        })?;
        if tally.short > 0 {
            warning!(
                "too_few_values",
                "{} cell(s) have too few values, or too few seasons, and are nodata.",
                tally.short
            );
        }
        if let merged @ 1.. = job.scenes.len() - job.cells.analysis.timeline.len()
            && matches!(self.method, Method::Anomaly | Method::GapFill)
        {
            warning!(
                "same_dates",
                "{merged} step(s) have the date of another, and each such date has the median of its steps."
            );
        }
        if tally.beyond > 0 {
            warning!(
                "more_breaks",
                "{} cell(s) have more breaks than have bands. Raise max_breaks for the later ones.",
                tally.beyond
            );
        }
        Ok(Analysed {
            produced,
            method: self.method,
            band_names: job.names.iter().take(MOST_NAMED_BANDS).cloned().collect(),
            band_count: job.names.len(),
            step_count: job.scenes.len(),
            date_range: [job.dates.iter().min(), job.dates.iter().max()]
                .map(|date| date.map(Date::to_string).unwrap_or_default()),
            masked_count: tally.masked,
            short_count: tally.short,
            changed_count: matches!(self.method, Method::MannKendall | Method::Landtrendr | Method::Ccdc)
                .then_some(tally.changed),
        })
    }
}

fn sampled(scenes: &[Scene]) -> impl Iterator<Item = &Scene> {
    let count = SAMPLED_STEPS.min(scenes.len());
    (0..count).map(move |place| &scenes[place * (scenes.len() - 1) / (count - 1).max(1)])
}

impl RasterSeries {
    fn prepare(&self) -> Result<Job> {
        let mut scenes = self.stack.scenes(true)?;
        let masks = self.masks.open(&mut scenes, self.stack.datasets()?.len())?;
        agreement::require_same_bands(&scenes, self.stack.chooses_bands())?;
        agreement::require_same_units(&scenes)?;
        let (dates, bands) = (groups::require_dates(&scenes, &spelled(self.method))?, scenes[0].channels.len());
        if scenes.len() * bands > MOST_INPUTS {
            let remedy = "Pass start and end, or first make monthly steps with raster_composite and group_by";
            bail!(
                "limit_exceeded",
                "The series has {} bands in all, and a call takes {MOST_INPUTS}. {remedy}.",
                scenes.len() * bands
            );
        }
        let traits = |band: usize| {
            let channels = sampled(&scenes).take_while(|_| matches!(self.method, Method::Landtrendr | Method::Ccdc));
            let spans = channels.map(|scene| scene.channels[band].span()).collect::<Result<Vec<_>>>()?;
            let named = scenes[0].names.get(band).and_then(|name| geowarrant_kit::quantity::spectral_role(name));
            let role = scenes[0].channels[band].quantity()?.role.or(named.map(str::to_owned));
            Ok(Traits { role, span: spans.into_iter().flatten().reduce(Span::union) })
        };
        let analysis =
            Analysis::new(self.method, &self.options, &dates, &(0..bands).map(traits).collect::<Result<Vec<_>>>()?)?;
        // Scenes of one day may be merged, but a cube's steps are each a time of their own.
        let is_shared = |steps: &&Vec<usize>| {
            steps.len() > 1 && steps.iter().all(|step| scenes[*step].file == scenes[steps[0]].file)
        };
        if let Some(steps) = analysis.timeline.steps.iter().find(is_shared)
            && matches!(self.method, Method::Anomaly | Method::GapFill)
            && scenes[steps[0]].channels[0].raster.is_cube()
        {
            let cause = format!(
                "Several steps fall on {}, as days of a 360-day calendar do, and would be merged",
                dates[steps[0]]
            );
            bail!("repeated_dates", "{cause}. First make monthly steps with raster_composite and group_by.");
        }
        let frame = Frame::round(&scenes, self.resampling)?;
        let bands::Layout { canvas, names, order } = bands::lay_out(self, &scenes, &dates, &analysis, frame.grid)?;
        Source::keep(Source::of_scenes(&scenes), &canvas.layout)?;
        let hiding = masks.iter().map(|mask| self.masks.rule(mask)).collect::<Result<_>>()?;
        let cells = Cells { method: self.method, analysis, bands, hiding, order };
        Ok(Job { scenes, dates, masks, frame, cells, canvas, names })
    }
}
