//! From items to the files and bands that are to be read. Only headers are fetched.

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, TimeDelta, Utc};
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::raster::{Grid, Scaling};
use geowarrant_sdk::{DATED_STACK_TAG, Place, documents, ground, http};

use super::clouds::{self, Rule};
use super::scaling::{self, Applied, UNSCALED};
use super::{Grouping, StacLoad};
use crate::assets::{self, Asset};
use crate::item::Item;
use crate::location::{is_url, resolve, shown};
use crate::search::{names, spelled};
use crate::some_of;

/// One asset's file.
pub struct File {
    /// None in a dry run for one that would have to be downloaded.
    pub opened: Option<Opened>,
    pub size: Option<u64>,
    /// It is read for a mask alone.
    only_masks: bool,
}

/// Those whose bands go into the stack.
pub fn data_files(files: &[File]) -> impl Iterator<Item = &Opened> {
    files.iter().filter(|file| !file.only_masks).filter_map(|file| file.opened.as_ref())
}

pub struct Opened {
    pub dataset: Dataset,
    pub crs: String,
    pub grid: Grid,
    pub bands: Vec<FileBand>,
}

pub struct FileBand {
    scaling: Scaling,
    nodata: Option<f64>,
    has_legend: bool,
    unit: Option<String>,
    pub dtype: String,
}

/// One way of reading a file, whose bands may each need another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reading {
    pub file: usize,
    /// By `nearest`, whatever the call's method.
    pub picks: bool,
    /// The bits of a value that stands in for the file's nodata value.
    nodata: Option<u64>,
}

impl Reading {
    pub fn dataset(self, file: &Opened) -> Dataset {
        file.dataset.clone().with("src_nodata", self.nodata.map(f64::from_bits))
    }
}

/// One band of the output, as one item has it.
pub struct Plane {
    pub name: String,
    pub unit: Option<String>,
    pub has_classes: bool,
    pub reading: Reading,
    /// From 0.
    pub band: usize,
    pub applied: Applied,
}

pub struct Scene {
    pub id: String,
    /// Scenes with the same number make one step of the stack.
    pub step: usize,
    pub date: String,
    pub planes: Vec<Plane>,
    /// With its band, and what hides a cell there.
    pub mask: Option<(Reading, usize, Rule)>,
}

impl Scene {
    pub fn readings(&self) -> BTreeSet<Reading> {
        self.planes.iter().map(|plane| plane.reading).chain(self.mask.iter().map(|mask| mask.0)).collect()
    }
}

/// What one item offers for the call.
struct Offer {
    /// As the caller named it, and which of its bands if not all.
    wanted: Vec<(String, Asset, Option<usize>)>,
    mask: Option<(Asset, usize, Rule)>,
}

impl StacLoad {
    /// In order of time.
    pub(super) fn scenes(&self, mut items: Vec<Item>, near: Option<f64>) -> Result<(Vec<Scene>, Vec<File>)> {
        if let Some(undated) = items.iter().find(|item| item.time().is_none()) {
            return Err(Error::new(
                "not_stac",
                format!(
                    "The item {} has no datetime that can be read. Give it one, as 2024-06-30T10:00:00Z.",
                    undated.id()
                ),
            ));
        }
        let longitude = |item: &Item| {
            Place(item.0.json["bbox"].clone()).bounds(Some(360.0)).ok().map(|bounds| ground::middle(&bounds).x)
        };
        let near = near.or_else(|| items.iter().find_map(longitude)).unwrap_or(0.0);
        items.sort_by_cached_key(|item| (self.date_of(item, near), item.time(), item.id().to_owned()));
        let offers = items.iter().map(|item| self.offer(item)).collect::<Result<Vec<_>>>()?;
        let (files, numbers) = self.open_files(&items, &offers)?;
        let mut scenes: Vec<Scene> = Vec::new();
        for (item, offer) in items.iter().zip(offers) {
            let planes = offer
                .wanted
                .iter()
                .map(|(name, asset, band)| self.planes(item, name, asset, *band, numbers[&asset.href], &files));
            let planes: Vec<Plane> = planes.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
            let date = self.date_of(item, near);
            let step = scenes
                .last()
                .map_or(0, |last| last.step + usize::from(self.group_by == Grouping::Item || last.date != date));
            // A mask's own nodata cells are judged by the value that they hold.
            let whole =
                |asset: Asset| Reading { file: numbers[&asset.href], picks: true, nodata: Some(f64::NAN.to_bits()) };
            let mask = offer.mask.map(|(asset, band, rule)| (whole(asset), band, rule));
            scenes.push(Scene { id: item.id().to_owned(), step, date, planes, mask });
        }
        let layers = |scene: &Scene| some_of(scene.planes.iter().map(|plane| &plane.name));
        if let Some(other) = scenes.iter().find(|scene| layers(scene) != layers(&scenes[0])) {
            let both = format!("{} has {}, and {} has {}", scenes[0].id, layers(&scenes[0]), other.id, layers(other));
            return Err(Error::invalid_argument(format!(
                "The items differ in their bands: {both}. Load them apart, or name single bands."
            )));
        }
        let units = |number: usize| {
            BTreeSet::from_iter(scenes.iter().filter_map(|scene| scene.planes.get(number)?.unit.as_deref()))
        };
        for (number, plane) in scenes[0].planes.iter().enumerate().filter(|(number, _)| units(*number).len() > 1) {
            let cause =
                format!("The items give {} in {}, and nothing was converted", plane.name, some_of(units(number)));
            call::warn("mixed_scaling", format!("{cause}. Load them apart unless those are the same."));
        }
        Ok((scenes, files))
    }

    /// One pass of a satellite can straddle midnight in UTC, but not by the sun. Midnight itself stands for a bare date.
    fn date_of(&self, item: &Item, longitude: f64) -> String {
        let time = item.time().unwrap_or(DateTime::<Utc>::UNIX_EPOCH);
        let is_instant = time.timestamp() % 86_400 != 0
            && item.period().is_some_and(|[first, last]| last - first < TimeDelta::hours(12));
        match self.group_by {
            Grouping::Day => (time
                + TimeDelta::seconds(if is_instant { (ground::wrap_longitude(longitude) * 240.0) as i64 } else { 0 }))
            .date_naive()
            .to_string(),
            Grouping::Item => spelled(time).chars().take(19).collect(),
        }
    }

    /// The assets' hrefs come resolved.
    fn offer(&self, item: &Item) -> Result<Offer> {
        let all = assets::all(&item.0.json["assets"], &item.0.json["properties"]);
        let located = |asset: &Asset| match resolve(&item.0.location, &asset.href) {
            Some(href) => Ok(asset.at(href)),
            None => {
                let cause = format!(
                    "The asset {} of {} lies at {:?}, which cannot be read",
                    asset.key,
                    item.id(),
                    shown(&asset.href)
                );
                Err(Error::new("unknown_asset", format!("{cause}. Choose one with an https:// or s3:// href.")))
            }
        };
        let mut wanted: Vec<(String, Asset, Option<usize>)> = Vec::new();
        for name in names(&Some(self.assets.clone())) {
            let (asset, band) = assets::find(&all, &name, item.id())?;
            if wanted.iter().any(|(earlier, ..)| *earlier == name) {
                return Err(Error::invalid_argument(format!("assets has {name} twice. Name each once.")));
            }
            wanted.push((name, located(asset)?, band));
        }
        let mask =
            self.clouds.rule(&all, item.id())?.map(|(asset, band, rule)| Ok::<_, Error>((located(asset)?, band, rule)));
        Ok(Offer { wanted, mask: mask.transpose()? })
    }

    /// And each href's place among them.
    fn open_files(&self, items: &[Item], offers: &[Offer]) -> Result<(Vec<File>, HashMap<String, usize>)> {
        let (mut numbers, mut distinct) = (HashMap::new(), Vec::new());
        for (item, offer) in items.iter().zip(offers) {
            let data = offer.wanted.iter().map(|(_, asset, _)| (asset, false));
            for (asset, only_masks) in data.chain(offer.mask.iter().map(|(asset, ..)| (asset, true))) {
                numbers.entry(asset.href.clone()).or_insert_with(|| {
                    distinct.push((item, asset, only_masks));
                    distinct.len() - 1
                });
            }
        }
        let urls = Vec::from_iter(distinct.iter().map(|(_, asset, _)| asset.href.clone()).filter(|href| is_url(href)));
        let mut remote = if urls.is_empty() { Vec::new() } else { http::admit(&urls, !self.dry_run)? }.into_iter();
        let open = |(item, asset, only_masks): (&Item, &Asset, bool)| {
            let (name, size) = match is_url(&asset.href).then(|| remote.next()).flatten() {
                Some(file) => file.map(|file| (file.name, file.size))?,
                None => (Some(documents::admit(&asset.href)?), Some(0)),
            };
            let opened = name.map(|name| inspect(&name, item, asset)).transpose()?;
            call::progress(0.0).map(|()| File { opened, size, only_masks })
        };
        Ok((distinct.into_iter().map(open).collect::<Result<_>>()?, numbers))
    }

    fn planes(
        &self,
        item: &Item,
        name: &str,
        asset: &Asset,
        chosen: Option<usize>,
        number: usize,
        files: &[File],
    ) -> Result<Vec<Plane>> {
        let file = &files[number];
        let count = file.opened.as_ref().map_or(asset.bands.len().max(1), |opened| opened.bands.len());
        if chosen.is_some_and(|band| band >= count) {
            return Err(Error::new(
                "unknown_band",
                format!("The item {} lists {name} in {}, whose file has only {count} band(s).", item.id(), asset.key),
            ));
        }
        let plane = |band: usize| {
            // What is said of a whole asset holds for each of its bands.
            let facts = asset
                .bands
                .get(band)
                .or(asset.bands.first().filter(|_| asset.bands.len() == 1))
                .cloned()
                .unwrap_or_default();
            let own = file.opened.as_ref().map(|opened| &opened.bands[band]);
            let (in_file, is_whole) = own.map_or((Scaling::NONE, true), |own| (own.scaling, own.dtype.contains("int")));
            let part = facts
                .common_name
                .clone()
                .or(facts.name.clone())
                .filter(|_| asset.bands.len() == count)
                .unwrap_or((band + 1).to_string());
            let is_coded = clouds::is_mask(asset) || (facts.has_classes && facts.scale.is_none());
            let applied = if is_coded { UNSCALED } else { self.scaling.settle(item, asset, &facts, in_file, is_whole) };
            let is_raw = applied == UNSCALED && (in_file != Scaling::NONE || facts.scale.is_some());
            // Measurements may have a colour table too.
            let has_classes = is_coded || (applied == UNSCALED && !is_raw && own.is_some_and(|own| own.has_legend));
            let stated = facts.nodata.map(|nodata| nodata.0).or(scaling::sentinel_baseline(item, asset).map(|_| 0.0));
            let declared = own.and_then(|own| own.nodata);
            if let Some((declared, stated)) =
                declared.zip(stated).filter(|(declared, stated)| *declared as f32 != *stated as f32 && !stated.is_nan())
            {
                let cause = format!("For {}, an item gives {stated} as nodata and its file {declared}", asset.key);
                call::warn(
                    "nodata_conflict",
                    format!("{cause}. The file's was used; look for {stated} in the output."),
                );
            }
            let (picks, nodata) =
                (has_classes && self.method() != "mode", stated.filter(|_| declared.is_none()).map(f64::to_bits));
            Plane {
                has_classes,
                reading: Reading { file: number, picks, nodata },
                name: if chosen.is_some() || count == 1 { name.to_owned() } else { format!("{name}_{part}") },
                unit: facts.unit.or(own.and_then(|own| own.unit.clone())).filter(|_| !is_raw),
                band,
                applied,
            }
        };
        Ok(chosen.map_or(0..count, |band| band..band + 1).map(plane).collect())
    }
}

fn inspect(name: &str, item: &Item, asset: &Asset) -> Result<Opened> {
    let dataset = Dataset::new(name, "raster");
    let raster = Raster::open(&dataset)?;
    let (Some(crs), Some(grid)) = (raster.crs()?, raster.grid()) else {
        let remedy = "Choose another asset, or give its URL to raster_reproject, which takes control points, src_crs and variable";
        return Err(Error::new(
            "not_georeferenced",
            format!(
                "The asset {} of {} is not one raster with a CRS and a geotransform. {remedy}.",
                asset.key,
                item.id()
            ),
        ));
    };
    if raster.tags().iter().any(|tag| tag.name == DATED_STACK_TAG) {
        let cause = format!("The asset {} of {} is a dated stack itself", asset.key, item.id());
        return Err(Error::invalid_argument(format!(
            "{cause}. Give {name} to raster_composite, raster_sample or raster_query."
        )));
    }
    let describe = |index| {
        let band = raster.band(index)?;
        let (scaling, has_legend) = (
            Scaling { scale: band.scale(), offset: band.offset() },
            !band.colors().is_empty() || !band.class_names().is_empty(),
        );
        Ok(FileBand { scaling, has_legend, nodata: band.nodata(), unit: band.unit(), dtype: band.dtype() })
    };
    let bands = raster.data_bands()?.into_iter().map(describe).collect::<Result<_>>()?;
    Ok(Opened { dataset, crs: crs.text(), grid, bands })
}
