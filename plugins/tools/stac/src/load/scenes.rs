//! From items to the bands that are to be read.

use std::collections::{BTreeSet, HashMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};
use geowarrant_kit::ground;
use geowarrant_kit::prelude::*;
use geowarrant_kit::sensors::SENTINEL_2;

use super::clouds::{self, Rule};
use super::files::{self, File, Opened, Wanted};
use super::products::Applied;
use super::products::{self, Missing, Product};
use super::scaling::UNSCALED;
use super::{Grouping, StacLoad};
use crate::assets::{self, Asset};
use crate::item::Item;
use crate::location::{resolve, shown};
use crate::period::spelled;
use crate::search::names;
use crate::some_of;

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
    /// The spectral band that the catalog says it is.
    pub role: Option<&'static str>,
    pub reading: Reading,
    /// From 0.
    pub band: usize,
    pub applied: Applied,
    pub missing: Missing,
    /// For a band of Sentinel-2's: whether the offset of its processing baseline is left in.
    pub has_offset: Option<bool>,
}

pub struct Scene {
    pub id: String,
    /// Scenes with the same number make one step of the stack.
    pub step: usize,
    pub date: String,
    pub sensor: Option<&'static str>,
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

impl Offer {
    /// And whether each is read for a mask alone.
    fn assets(&self) -> impl Iterator<Item = (&Asset, bool)> {
        self.wanted.iter().map(|(_, asset, _)| (asset, false)).chain(self.mask.iter().map(|(asset, ..)| (asset, true)))
    }
}

impl StacLoad {
    /// In order of time, with the ids of the items that have a dead link.
    pub(super) fn scenes(
        &self,
        mut items: Vec<Item>,
        near: Option<f64>,
    ) -> Result<(Vec<Scene>, Vec<File>, Vec<String>)> {
        if let Some(undated) = items.iter().find(|item| item.time().is_none()) {
            bail!(
                "not_stac",
                "The item {} has no datetime that can be read. Give it one, as 2024-06-30T10:00:00Z.",
                undated.id()
            );
        }
        let longitude = |item: &Item| {
            Place(item.0.json["bbox"].clone()).bounds(Some(360.0)).ok().map(|bounds| ground::middle(&bounds).x)
        };
        let near = near.or_else(|| items.iter().find_map(longitude)).unwrap_or(0.0);
        items.sort_by_cached_key(|item| (self.date_of(item, near), item.time(), item.id().to_owned()));
        let has_landsat = items.iter().filter_map(products::sensor_of).any(|sensor| sensor != SENTINEL_2);
        let offers = items.iter().map(|item| self.offer(item, has_landsat)).collect::<Result<Vec<_>>>()?;
        let mut distinct = HashSet::new();
        let wanted = items.iter().zip(&offers).flat_map(|(item, offer)| {
            offer.assets().map(move |(asset, only_masks)| Wanted { item, asset, only_masks })
        });
        let mut opened =
            files::open_all(wanted.filter(|one| distinct.insert(&one.asset.href)).collect(), !self.dry_run)?;
        let (offers, skipped) = without_dead_links(items.iter().zip(offers).collect(), &opened)?;
        let (mut files, mut numbers) = (Vec::new(), HashMap::new());
        for (asset, _) in offers.iter().flat_map(|(_, offer)| offer.assets()) {
            if let Some(file) = opened.remove(&asset.href) {
                numbers.insert(asset.href.clone(), files.len());
                files.push(file?);
            }
        }
        let mut scenes: Vec<Scene> = Vec::new();
        for (item, offer) in offers {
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
            scenes.push(Scene {
                id: item.id().to_owned(),
                step,
                date,
                sensor: products::sensor_of(item),
                planes,
                mask,
            });
        }
        let layers = |scene: &Scene| some_of(scene.planes.iter().map(|plane| &plane.name));
        if let Some(other) = scenes.iter().find(|scene| layers(scene) != layers(&scenes[0])) {
            let both = format!("{} has {}, and {} has {}", scenes[0].id, layers(&scenes[0]), other.id, layers(other));
            bail_argument!("The items differ in their bands: {both}. Load them apart, or name single bands.");
        }
        let units = |number: usize| {
            BTreeSet::from_iter(
                scenes.iter().filter_map(|scene| Some(scene.planes.get(number)?.unit.as_deref()?.to_lowercase())),
            )
        };
        for (number, plane) in scenes[0].planes.iter().enumerate() {
            let sources = scenes.iter().map(|scene| scene.planes[number].applied.source);
            let unscaled = sources.filter(|source| *source == UNSCALED.source).count();
            let is_scaled = |scene: &Scene| scene.planes[number].applied.scaling != Scaling::NONE;
            let cause = match units(number) {
                _ if self.scaling.is_given() => continue,
                units if units.len() > 1 => format!("The items give {} in {}", plane.name, some_of(units)),
                _ if unscaled > 0 && scenes.iter().any(is_scaled) => {
                    format!("{unscaled} item(s) declare no scaling for {} while others do", plane.name)
                }
                _ => continue,
            };
            let remedy = "Load them apart, or pass value_scale and value_offset if they are stored alike";
            bail!("mixed_scaling", "{cause}, so their values would not compare. {remedy}.");
        }
        Ok((scenes, files, skipped))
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

    /// The assets' hrefs come resolved. Beside Landsat, Sentinel-2's `nir` is its narrow band, which is the one like Landsat's.
    fn offer(&self, item: &Item, has_landsat: bool) -> Result<Offer> {
        let all = assets::all(&item.0.json["assets"], &item.0.json["properties"]);
        let located = |asset: &Asset| match asset.at(asset.hrefs().filter_map(|href| resolve(&item.0.location, href))) {
            Some(located) => Ok(located),
            None => {
                let cause = format!(
                    "The asset {} of {} lies at {:?}, which cannot be read",
                    asset.key,
                    item.id(),
                    shown(&asset.href)
                );
                Err(err!("unknown_asset", "{cause}. Choose one with an https:// or s3:// href."))
            }
        };
        let mut wanted: Vec<(String, Asset, Option<usize>)> = Vec::new();
        for name in names(&Some(self.assets.clone())) {
            let is_narrow =
                has_landsat && name.eq_ignore_ascii_case("nir") && products::sensor_of(item) == Some(SENTINEL_2);
            let narrow = ["nir08", "B8A"]
                .into_iter()
                .filter(|_| is_narrow)
                .find_map(|own| assets::find(&all, own, item.id()).ok());
            let found = narrow.map_or_else(|| assets::find(&all, &name, item.id()), Ok);
            let (asset, band) =
                found.or_else(|error| products::numbered(&all, &name, item).map(|asset| (asset, None)).ok_or(error))?;
            if wanted.iter().any(|(earlier, ..)| *earlier == name) {
                bail_argument!("assets has {name} twice. Name each once.");
            }
            wanted.push((name, located(asset)?, band));
        }
        let mask =
            self.clouds.rule(&all, item.id())?.map(|(asset, band, rule)| Ok::<_, Error>((located(asset)?, band, rule)));
        Ok(Offer { wanted, mask: mask.transpose()? })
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
            bail!(
                "unknown_band",
                "The item {} lists {name} in {}, whose file has only {count} band(s).",
                item.id(),
                asset.key
            );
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
            let product = Product { item, asset, tags: own.map_or(&[], |own| &own.tags), is_whole };
            let applied = if is_coded { UNSCALED } else { self.scaling.settle(&product, &facts, in_file)? };
            let is_raw = applied == UNSCALED && (in_file != Scaling::NONE || facts.scale.is_some());
            // Measurements may have a colour table too.
            let has_classes = is_coded || (applied == UNSCALED && !is_raw && own.is_some_and(|own| own.has_legend));
            let stated = facts.nodata.map(|nodata| nodata.0).or(product.fill());
            let declared = own.and_then(|own| own.nodata);
            let missing = Missing {
                code: stated.filter(|stated| {
                    declared.is_some_and(|declared| declared as f32 != *stated as f32) && !stated.is_nan()
                }),
                valid_range: product.valid_range(&facts).filter(|_| !has_classes),
            };
            let (picks, nodata) =
                (has_classes && self.method() != "mode", stated.filter(|_| declared.is_none()).map(f64::to_bits));
            Ok(Plane {
                has_classes,
                has_offset: product.sentinel_baseline().map(|baseline| {
                    baseline >= 4.0 && applied.scaling.offset == 0.0 && applied.source != "offset_already_applied"
                }),
                role: facts
                    .common_name
                    .as_deref()
                    .or(Some(name).filter(|_| count == 1))
                    .and_then(geowarrant_kit::quantity::spectral_role),
                missing,
                reading: Reading { file: number, picks, nodata },
                name: if chosen.is_some() || count == 1 { name.to_owned() } else { format!("{name}_{part}") },
                unit: facts.unit.or(own.and_then(|own| own.unit.clone())).filter(|_| !is_raw),
                band,
                applied,
            })
        };
        chosen.map_or(0..count, |band| band..band + 1).map(plane).collect()
    }
}

type Offers<'a> = Vec<(&'a Item, Offer)>;

/// Catalogs outlive their files. Any other failure, and the loss of every item, ends the call.
fn without_dead_links<'a>(
    offers: Offers<'a>,
    files: &HashMap<String, Result<File>>,
) -> Result<(Offers<'a>, Vec<String>)> {
    let dead = |offer: &Offer| {
        offer
            .assets()
            .filter_map(|(asset, _)| files[&asset.href].as_ref().err())
            .find(|error| error.code == "not_found")
    };
    let (lost, kept): (Offers, Offers) = offers.into_iter().partition(|(_, offer)| dead(offer).is_some());
    let ids = Vec::from_iter(lost.iter().map(|(item, _)| item.id().to_owned()));
    match lost.first().and_then(|(_, offer)| dead(offer)) {
        Some(error) if kept.is_empty() => return Err(error.clone()),
        Some(error) => {
            let cause =
                format!("{} item(s) were left out, since a file of theirs is gone: {}", ids.len(), some_of(&ids));
            warning!("dead_links", "{cause}. {}", error.message);
        }
        None => {}
    }
    Ok((kept, ids))
}
