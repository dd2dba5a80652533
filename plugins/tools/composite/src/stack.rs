//! `raster_stack`.

use std::collections::HashSet;

use geowarrant_kit::bands::steps_at_once;
use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::integer_range;
use geowarrant_kit::sensors::Source;

use crate::frame::{Frame, Resampling};

const MOST_DESCRIBED_BANDS: usize = 2000;
/// From the narrowest.
const WHOLE_TYPES: [&str; 7] = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "int64"];
/// Beyond this, a float64 cannot tell whole numbers apart.
const EXACT: f64 = (1u64 << 53) as f64;

/// Put the bands of several rasters into one, in order, with their type, names, units, scales and dates.
/// The output covers them all, on the first one's cells.
#[input]
pub struct RasterStack {
    #[arg(flatten)]
    stack: Stack,
    #[arg(flatten)]
    target: RasterTarget,
    /// A name for each band of the output. Default: the band's own, or else its file's.
    names: Option<Vec<String>>,
    /// For rasters whose cells or CRS differ from the first one's.
    resampling: Option<Resampling>,
}

#[output]
pub struct Stacked {
    #[field(flatten)]
    produced: Produced,
    /// Bands in the output.
    band_count: usize,
    /// Their names in order, each with its date if those differ. A long list is cut short.
    band_names: Vec<String>,
}

struct Job {
    scenes: Vec<Scene>,
    frame: Frame,
    canvas: Canvas,
    labels: Vec<String>,
}

#[message]
struct Copying;

impl Kernel for Copying {
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        for (input, output) in block.inputs.iter().zip(&mut block.outputs) {
            output.extend(input);
            output.resize(block.window.cells() as usize, f64::NAN);
        }
        Ok(())
    }
}

impl Tool for RasterStack {
    const INDEX_LINE: Option<&str> = Some("(uris): rasters as bands");
    const DOMAINS: &[&str] = &["crs_datum", "resampling"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Stacked;

    fn plan(&self) -> Result<Plan> {
        let job = self.prepare()?;
        job.frame.plan(Plan::new(), &job.scenes)
    }

    fn run(&self) -> Result<Stacked> {
        let Job { scenes, frame, canvas, mut labels } = self.prepare()?;
        let (band_count, widest) = (labels.len(), scenes.iter().map(|scene| scene.channels.len()).max().unwrap_or(1));
        let at_once = steps_at_once(frame.grid.size, widest);
        if at_once < scenes.len() || band_count > 4 {
            canvas.keep_bands_apart()?;
        }
        let (mut painting, mut done) = (canvas.begin()?, 0);
        for steps in (0..scenes.len()).step_by(at_once).map(|first| first..scenes.len().min(first + at_once)) {
            let bands = done..done + scenes[steps.clone()].iter().map(|scene| scene.channels.len()).sum::<usize>();
            done = bands.end;
            call::begin_step("Stacking", 0.98 * done as f64 / band_count as f64);
            painting.paint(bands, &frame.blocks(&scenes, steps), &Copying, drop)?;
        }
        report::fit(&mut labels, &mut (RESULT_BYTES / 2));
        Ok(Stacked { produced: painting.finish()?, band_count, band_names: labels })
    }
}

impl RasterStack {
    fn prepare(&self) -> Result<Job> {
        let mut scenes = self.stack.scenes_as_given()?;
        let frame = Frame::round(&scenes, self.resampling)?;
        let channels = Vec::from_iter(scenes.iter().flat_map(|scene| &scene.channels));
        let has_gaps = frame.resamples() || channels.iter().any(|own| own.grid.size.cells() != frame.grid.size.cells());
        let (dtype, nodata) = storage(&channels, has_gaps)?;
        let canvas = self.target.canvas_on(frame.grid, channels[0].crs()?.as_ref(), channels.len() as u32, &dtype)?;
        let canvas = match nodata {
            Some(shared) => canvas.with_nodata(shared),
            None => canvas,
        };
        let labels = self.labels(&scenes, &canvas.layout)?;
        for ((number, channel), label) in (1..).zip(&channels).zip(&labels) {
            let band = channel.band()?;
            canvas.layout.set_label(number, label, &channel.unit()?.unwrap_or_default());
            canvas.layout.set_classes_like(number, &band);
            if channel.scaling != Scaling::NONE {
                canvas.layout.set_scaling(number, channel.scaling.scale, channel.scaling.offset);
            }
        }
        // The steps of a cube are alike, and a look at each would read it all.
        let described =
            if scenes.iter().all(|scene| scene.file == 0) && channels[0].raster.is_cube() && scenes.len() > 64 {
                16
            } else {
                MOST_DESCRIBED_BANDS
            };
        let canvas =
            canvas.holding(channels.iter().take(described).map(|own| own.quantity()).collect::<Result<Vec<_>>>()?);
        scenes.iter_mut().flat_map(|scene| &mut scene.channels).for_each(|channel| channel.scaling = Scaling::NONE);
        Ok(Job { scenes, frame, canvas, labels })
    }

    /// It marks the output's dates too.
    fn labels(&self, scenes: &[Scene], layout: &RasterLayout) -> Result<Vec<String>> {
        let dates: Option<Vec<Date>> = scenes.iter().map(|scene| scene.date).collect();
        let distinct = dates.iter().flatten().map(Date::to_string).collect::<HashSet<_>>().len();
        let mut names = Vec::new();
        for scene in scenes {
            for (place, channel) in scene.channels.iter().enumerate() {
                let (own, file) =
                    (channel.band()?.description(), channel.name().rsplit('/').next().unwrap_or_default());
                let (stem, has_several) =
                    (file.rsplit_once('.').map_or(file, |(stem, _)| stem), scene.channels.len() > 1);
                let own = if distinct > 1 {
                    own.map(|name| without_date(&name)).filter(|name| !name.is_empty() && !scene.is_step)
                } else {
                    own
                };
                let made_up = match (distinct, has_several) {
                    (2.., true) => format!("band{}", place + 1),
                    (2.., false) if distinct == scenes.len() => "value".to_owned(),
                    (2.., false) => {
                        Some(without_date(stem)).filter(|name| !name.is_empty()).unwrap_or("value".to_owned())
                    }
                    _ if has_several || scene.is_step => format!("{stem}_{}", channel.index),
                    _ => stem.to_owned(),
                };
                let dated = scene.date.filter(|_| distinct == 0 && scene.is_step).map(|date| format!("{stem} {date}"));
                names.push(dated.or(scene.names.get(place).cloned()).or(own).unwrap_or(made_up));
            }
        }
        match &self.names {
            Some(given) if given.len() != names.len() => {
                bail_argument!("There are {} names for {} bands. Give one for each.", given.len(), names.len())
            }
            Some(given) => names.clone_from(given),
            None => {}
        }
        Source::keep(Source::of_scenes(scenes), layout)?;
        let each = scenes.iter().flat_map(|scene| scene.channels.iter().map(|_| scene.date)).flatten();
        if distinct > 1 {
            Scene::warn_of_guessed_dates(scenes, "The bands have");
            let periods = Vec::from_iter(
                scenes.chunk_by(|a, b| a.file == b.file).map(|steps| Period::of(&steps[0].channels[0].raster)),
            );

            layout.mark_as_dated(periods[0].filter(|_| periods.iter().all(|own| *own == periods[0])));
            return Ok(names.into_iter().zip(each).map(|(name, date)| format!("{name} {date}")).collect());
        }
        dates.iter().flatten().take(1).for_each(|date| layout.set_tag("ACQUISITION_DATE", &date.to_string()));
        Ok(names)
    }
}

/// Without the words that are a date or a time.
fn without_date(name: &str) -> String {
    let is_of_date = |word: &&str| {
        word.len() > 1
            && word.starts_with(|first: char| first.is_ascii_digit())
            && word.chars().all(|own| own.is_ascii_digit() || "TZ".contains(own))
    };
    match Date::within(name) {
        Some(_) => {
            Vec::from_iter(name.split([' ', '_', '-', '.', ':']).filter(|word| !word.is_empty() && !is_of_date(word)))
                .join("_")
        }
        None => name.to_owned(),
    }
}

/// The narrowest type that holds every band, and the nodata value that they share, if they share one or need none.
fn storage(channels: &[&Channel], mut has_gaps: bool) -> Result<(String, Option<Option<f64>>)> {
    let (mut types, mut marks) = (Vec::<String>::new(), HashSet::new());
    for channel in channels {
        let band = channel.band()?;
        if band.dtype().ends_with("int64")
            && channel.sample()?.range().is_some_and(|(low, high)| high.max(-low) >= EXACT)
        {
            bail!(
                "values_do_not_fit",
                "{} holds whole numbers beyond 2^53, which would be rounded here. Stack the other bands.",
                channel.name()
            );
        }
        has_gaps |= !band.masks().is_empty();
        marks.insert(band.nodata().map(f64::to_bits));
        types.push(band.dtype());
    }
    let shared = marks.iter().next().filter(|_| marks.len() == 1).and_then(|bits| bits.map(f64::from_bits));
    let is_alike = types.iter().all(|own| *own == types[0]);
    let Some(ranges) = types.iter().map(|own| integer_range(own)).collect::<Option<Vec<_>>>() else {
        let is_wide = channels.iter().map(|own| own.is_wide()).collect::<Result<Vec<_>>>()?.contains(&true);
        return Ok((if is_wide { "float64" } else { "float32" }.to_owned(), shared.filter(|_| is_alike).map(Some)));
    };
    let (low, high) =
        ranges.into_iter().fold((0.0, 0.0), |(low, high): (f64, f64), own| (low.min(own.0), high.max(own.1)));
    let needs_spare = has_gaps && shared.is_none();
    let holds = |name: &&str| {
        integer_range(name).is_some_and(|own| {
            own.0 <= low
                && high <= own.1
                && !(needs_spare && (if own.0 < 0.0 { low <= own.0.max(i32::MIN.into()) } else { high >= own.1 }))
        })
    };
    let dtype =
        if is_alike && !needs_spare { &types[0] } else { WHOLE_TYPES.into_iter().find(holds).unwrap_or("float64") };
    if is_alike && dtype != types[0] {
        warning!(
            "dtype_changed",
            "The inputs share no nodata value, so the output is {dtype}, which has one to spare. Pass src_nodata to keep {}.",
            types[0]
        );
    }
    Ok((dtype.to_owned(), (!needs_spare).then_some(shared)))
}
