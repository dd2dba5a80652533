//! Several rasters, or the steps of one, each with its date.

mod names;
mod scene;

pub use scene::Scene;

use std::collections::HashMap;

use crate::raster::{Channel, DataKind, Dimension};
use crate::report::clip;
use crate::{Dataset, Date, Error, InputRaster, Missing, RasterSource, Result, Selection, input};
use names::match_by_name;
use scene::{VALID_TIME, date_on, dated_steps};

/// Each is open while the call runs, and a host may have 16,384 files open.
const MAX_FILES: usize = 12_000;
/// TIFFTAG_DATETIME is left out, since it says when the file was written.
const DATE_TAGS: &[&str] = &["ACQUISITIONDATETIME", "ACQUISITION_DATE", "DATE_ACQUIRED", "DATETIME", "DATE"];

/// Marks a raster whose bands are named as `red 2024-06-30`, with those of one date side by side.
pub const DATED_STACK_TAG: &str = "DATED_STACK";

/// The arguments that name a stack. Flatten it into a tool's.
#[input]
pub struct Stack {
    /// Rasters or globs, one raster for each date or place.
    uris: Option<Vec<InputRaster>>,
    /// One raster whose bands or times are the steps, in place of uris.
    uri: Option<InputRaster>,
    /// Which bands of each raster. Default: all.
    #[arg(length = 1.., each = 1..)]
    bands: Option<Vec<u32>>,
    /// One band of each raster, in place of bands.
    band: Option<u32>,
    /// A date for each step, as 2024-06-30. Default: from the time axis, tags or names.
    dates: Option<Vec<String>>,
    /// The first date to take, as 2024, 2024-06 or 2024-06-30.
    start: Option<String>,
    /// The last date to take.
    end: Option<String>,
    /// false reads stored values, without scale and offset.
    pub scaled: Option<bool>,
    /// Which raster of a cube or archive.
    variable: Option<String>,
    /// Values of a cube's dimensions, as {"level": 850}.
    select: Option<Selection>,
    /// The rasters' true CRS, if missing or wrong.
    src_crs: Option<String>,
    /// The rasters' true nodata value(s).
    src_nodata: Option<Missing>,
    /// What the values are. Default: inferred.
    data_kind: Option<DataKind>,
}

impl Stack {
    /// One raster, or some of its bands.
    pub fn of(source: &RasterSource, bands: Option<Vec<u32>>, scaled: Option<bool>) -> Self {
        let RasterSource { uri, variable, select, src_crs, src_nodata, data_kind } = source.clone();
        let (uris, band, dates, start, end) = Default::default();
        Self {
            uri: Some(uri),
            uris,
            bands,
            band,
            dates,
            start,
            end,
            scaled,
            variable,
            select,
            src_crs,
            src_nodata,
            data_kind,
        }
    }

    /// Whether it was given as `uris`.
    pub fn is_list(&self) -> bool {
        self.uris.is_some()
    }

    /// Whether the caller has picked bands.
    pub fn chooses_bands(&self) -> bool {
        self.band.is_some() || self.bands.is_some()
    }

    pub fn datasets(&self) -> Result<Vec<Dataset>> {
        let uris: Vec<_> = self.uri.iter().chain(self.uris.iter().flatten()).collect();
        if uris.is_empty()
            || (self.uri.is_some() && self.uris.is_some())
            || (self.band.is_some() && self.bands.is_some())
        {
            return Err(Error::invalid_argument("Pass either uri or uris, and at most one of band and bands."));
        }
        if uris.len() > MAX_FILES {
            return Err(Error::new(
                "limit_exceeded",
                format!("A call takes at most {MAX_FILES} files. Work on them in groups."),
            ));
        }
        let Self { variable, select, src_crs, src_nodata, data_kind, .. } = self;
        let source = |uri: &InputRaster| RasterSource {
            uri: uri.clone(),
            variable: variable.clone(),
            src_crs: src_crs.clone(),
            select: select.clone(),
            src_nodata: src_nodata.clone(),
            data_kind: *data_kind,
        };
        Ok(uris.into_iter().map(|uri| source(uri).dataset()).collect())
    }

    /// In the order given. The bands of a file are steps if it has a time axis, or with `splits_bands` if it is the only one
    /// or their names are dates.
    pub fn scenes(&self, splits_bands: bool) -> Result<Vec<Scene>> {
        let mut scenes = self.read(splits_bands, true)?;
        match_by_name(&mut scenes, self.scaled)?;
        require_even(scenes)
    }

    /// For work that keeps every band as it is, in its place.
    pub fn scenes_as_given(&self) -> Result<Vec<Scene>> {
        require_even(self.read(false, false)?)
    }

    /// The same for work that gives each step a row of its own: on any grid, and along any one dimension.
    pub fn series(&self) -> Result<Vec<Scene>> {
        let mut scenes = self.read(true, false)?;
        match_by_name(&mut scenes, self.scaled).map(|()| scenes)
    }

    /// Refuses bands that differ in more than time, or in more than the one dimension that is left over.
    fn require_alike(
        &self,
        dataset: &Dataset,
        dimensions: &[Dimension],
        bands: &[u32],
        are_combined: bool,
    ) -> Result<()> {
        // A forecast's valid time only follows from its other times.
        let is_derived = |own: &Dimension| {
            own.name == VALID_TIME && dimensions.iter().any(|other| other.is_time && other.name != own.name)
        };
        let varying = Vec::from_iter(
            dimensions.iter().filter(|dimension| dimension.varies_over(bands) && !is_derived(dimension)),
        );
        let is_named = |dimension: &Dimension| {
            self.select.iter().flat_map(|select| select.0.keys()).any(|name| name.eq_ignore_ascii_case(&dimension.name))
        };
        let is_left_over = |dimension: &Dimension| {
            varying.len() == 1 && dimension.name != "variable" && (self.select.is_some() || !are_combined)
        };
        let time = varying.iter().position(|dimension| dimension.is_time);
        let is_mixed = |(place, dimension): &(usize, &&Dimension)| {
            Some(*place) != time && !is_left_over(dimension) && (dimension.is_time || !is_named(dimension))
        };
        let Some((_, mixed)) = varying.iter().enumerate().find(is_mixed).filter(|_| !self.chooses_bands()) else {
            return Ok(());
        };
        let (name, values) = (&mixed.name, clip(&mixed.values.join(", "), 200));
        Err(Error::invalid_argument(format!(
            "The bands of {} differ in {name} ({values}), and would be mixed. Choose one, as with {}. To mix some, list them in select or bands.",
            dataset.name,
            mixed.example()
        )))
    }

    fn read(&self, splits_bands: bool, are_combined: bool) -> Result<Vec<Scene>> {
        let (datasets, mut scenes, mut fixed) = (self.datasets()?, Vec::new(), HashMap::new());
        for (file, dataset) in datasets.iter().enumerate() {
            let first = dataset.channel_on_any_grid(Some(1))?;
            let chosen = self.bands.clone().or(self.band.map(|band| vec![band]));
            let (bands, dimensions) =
                (chosen.map_or_else(|| first.raster.data_bands(), Ok)?, first.raster.dimensions());
            self.require_alike(dataset, &dimensions, &bands, are_combined)?;
            for Dimension { name, values, .. } in dimensions
                .iter()
                .filter(|own| !own.is_time && own.values.len() == 1 && are_combined && !self.chooses_bands())
            {
                let (value, file) = fixed.entry(name.clone()).or_insert((values[0].clone(), &dataset.name));
                if *value != values[0] {
                    let cause = format!(
                        "The {name} is {value} in {file} and {} in {}, and they would be mixed",
                        values[0], dataset.name
                    );
                    return Err(Error::invalid_argument(format!("{cause}. If that is meant, pass bands.")));
                }
            }
            let times = || dimensions.iter().filter(|dimension| dimension.is_time);
            let axis = times()
                .find(|dimension| dimension.name == VALID_TIME)
                .or_else(|| times().find(|dimension| dimension.varies_over(&bands)))
                .or(times().next());
            // The steps of one variable of a cube are all stored alike.
            let are_alike =
                first.raster.is_cube() && axis.is_some() && dimensions.iter().all(|own| own.name != "variable");
            let is_within =
                |band: &u32| are_alike && (1..=axis.map_or(0, |axis| axis.indices.len() as u32)).contains(band);
            let channel = |band: u32| {
                if is_within(&band) { Ok(Channel { index: band, ..first.clone() }) } else { first.sibling(Some(band)) }
            };
            let channels =
                bands.into_iter().map(|band| Ok(channel(band)?.scaled_if(self.scaled))).collect::<Result<Vec<_>>>()?;
            let tags: HashMap<_, _> = first.raster.tags().into_iter().map(|tag| (tag.name, tag.value)).collect();
            if let Some(steps) = tags.contains_key(DATED_STACK_TAG).then(|| dated_steps(file, &channels)).flatten() {
                scenes.extend(steps);
                continue;
            }

            let tagged = tags
                .iter()
                .filter(|(name, _)| DATE_TAGS.contains(&name.to_uppercase().as_str()))
                .filter_map(|(_, text)| parse(text).ok().or_else(|| Date::within(text)))
                .min();
            let file_date = tagged.or_else(|| Date::within(dataset.name.rsplit('/').next()?));
            let named = channels
                .iter()
                .map(|channel| {
                    Ok(if axis.is_some() {
                        None
                    } else {
                        channel.band()?.description().and_then(|name| Date::within(&name))
                    })
                })
                .collect::<Result<Vec<_>>>()?;
            let is_series = named.iter().all(Option::is_some) && named.iter().any(|date| *date != named[0]);
            let is_guessed = self.dates.is_none() && axis.is_none() && tagged.is_none() && file_date.is_some();
            if axis.is_none() && !(splits_bands && (datasets.len() == 1 || is_series)) {
                scenes.push(Scene { file, channels, date: file_date, is_guessed, is_step: false, names: Vec::new() });
                continue;
            }
            for (channel, named) in channels.into_iter().zip(named) {
                let date = axis.map_or(named.or(file_date), |axis| date_on(axis, channel.index));
                scenes.push(Scene {
                    file,
                    channels: vec![channel],
                    date,
                    is_guessed: is_guessed && named.is_none(),
                    is_step: true,
                    names: Vec::new(),
                });
            }
        }
        let firsts = Vec::from_iter(scenes.chunk_by(|a, b| a.file == b.file).map(|steps| &steps[0].channels[0]));
        let has_heights = |first: &&&Channel| {
            first.raster.crs().is_ok_and(|crs| crs.and_then(|crs| crs.height_reference()).is_some())
        };
        if let Some(model) = firsts.iter().find(has_heights) {
            firsts.iter().try_for_each(|first| first.require_heights_of(model))?;
        }
        if self.start.is_some() || self.end.is_some() {
            Scene::warn_of_guessed_dates(&scenes, "start and end were applied to");
        }
        self.date(&mut scenes)?;
        self.select(scenes)
    }

    fn date(&self, scenes: &mut [Scene]) -> Result<()> {
        let Some(dates) = &self.dates else { return Ok(()) };
        if dates.len() != scenes.len() {
            return Err(Error::invalid_argument(format!(
                "There are {} dates for {} steps. Give one for each.",
                dates.len(),
                scenes.len()
            )));
        }
        scenes.iter_mut().zip(dates).try_for_each(|(scene, text)| parse(text).map(|date| scene.date = Some(date)))
    }

    fn select(&self, mut scenes: Vec<Scene>) -> Result<Vec<Scene>> {
        if self.start.is_none() && self.end.is_none() {
            return Ok(scenes);
        }
        if let Some(undated) = scenes.iter().find(|scene| scene.date.is_none()) {
            return Err(Error::invalid_argument(format!(
                "start and end need dates, and {} has none. Pass dates.",
                undated.channels[0].name()
            )));
        }
        let dates = || scenes.iter().filter_map(|scene| scene.date);
        let span =
            dates().min().zip(dates().max()).map(|(first, last)| format!("{first} to {last}")).unwrap_or_default();
        let start = self.start.as_deref().map(parse).transpose()?;
        // An end takes in the whole of the year, month or day that it names.
        let digits = |text: &str| if text.contains(':') { usize::MAX } else { 1 + 3 * text.split(['-', '/']).count() };
        let end = self.end.as_deref().map(|text| parse(text).map(|end| (end, digits(text)))).transpose()?;
        let is_by_end = |date: Date| {
            end.is_none_or(|(end, digits)| {
                date <= end || end.to_string().get(..digits).is_some_and(|stem| date.to_string().starts_with(stem))
            })
        };
        scenes.retain(|scene| scene.date >= start && scene.date.is_some_and(is_by_end));
        if scenes.is_empty() {
            return Err(Error::invalid_argument(format!(
                "No step lies between start and end. The dates run from {span}."
            )));
        }
        Ok(scenes)
    }
}

fn require_even(scenes: Vec<Scene>) -> Result<Vec<Scene>> {
    scenes.chunk_by(|a, b| a.file == b.file).try_for_each(|steps| steps[0].channels[0].require_even()).map(|()| scenes)
}

fn parse(text: &str) -> Result<Date> {
    Date::parse(text)
        .ok_or_else(|| Error::invalid_argument(format!("{:?} is not a date. Write it as 2024-06-30.", clip(text, 40))))
}
