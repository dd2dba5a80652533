//! A stack of rasters as layers to draw, in order of date.

use std::rc::Rc;

use geowarrant_kit::DATED_STACK_TAG;
use geowarrant_kit::prelude::*;

use crate::layers::RasterLayer;
use crate::request::Call;

pub struct Step {
    /// With one of `bands`.
    pub layer: RasterLayer,
    pub bands: Vec<u32>,
    /// Of each band, without the date.
    pub names: Vec<String>,
    pub date: Option<Date>,
    /// Its date, band or file.
    pub label: String,
}

impl Step {
    pub fn all(call: &Call, most: usize) -> Result<Vec<Self>> {
        let spec = &call.spec;
        spec.check()?;
        let chosen = spec.bands.clone().or(spec.band.map(|band| vec![band]));
        let is_tagged = |raster: Raster| raster.tags().iter().any(|tag| tag.name == DATED_STACK_TAG);
        // There, bands count within each date.
        let is_dated_stack = spec.uri.is_some() && is_tagged(spec.dataset()?.raster()?);
        let stack = json!({
            "uri": spec.uri, "uris": call.uris, "bands": chosen.as_ref().filter(|_| !is_dated_stack),
            "dates": call.dates, "start": call.start, "end": call.end, "variable": spec.variable,
            "select": spec.select, "src_crs": spec.src_crs, "src_nodata": spec.src_nodata, "data_kind": spec.data_kind,
        });
        let mut scenes = from_json::<Stack>(&stack.to_string())?.scenes(true)?;
        Scene::warn_of_guessed_dates(&scenes, "The steps are labelled with");
        if scenes.len() > most {
            let count = scenes.len();
            bail!(
                "limit_exceeded",
                "There are {count} steps, and at most {most} can be drawn. Pass start and end, or bands."
            );
        } else if scenes.len() < 2 {
            bail_argument!("There is only one step. Pass uris, or a raster whose bands are dates.");
        } else if scenes.iter().all(|scene| scene.date.is_some()) {
            scenes.sort_by_key(|scene| scene.date);
        }
        let mut steps: Vec<Self> = Vec::new();
        for scene in &scenes {
            let picks = chosen.as_deref().filter(|_| is_dated_stack);
            steps.push(Self::of(scene, picks, steps.last().map(|step| &step.layer), call)?);
        }
        Ok(steps)
    }

    fn of(scene: &Scene, picks: Option<&[u32]>, previous: Option<&RasterLayer>, call: &Call) -> Result<Self> {
        let (count, first) = (scene.channels.len(), &scene.channels[0]);
        let missing = |band: u32| err_argument!("Each date has {count} band(s), so there is no band {band}.");
        let places = match picks {
            Some(picks) => picks
                .iter()
                .map(|band| (*band as usize).checked_sub(1).filter(|at| *at < count).ok_or_else(|| missing(*band)))
                .collect::<Result<_>>()?,
            None => Vec::from_iter(0..count),
        };
        let bands = Vec::from_iter(places.iter().map(|at| scene.channels[*at].index));
        let name = |at: &usize| match scene.names.get(*at) {
            Some(name) => Ok(name.clone()),
            None => Ok(scene.channels[*at].band()?.description().filter(|_| !scene.is_step).unwrap_or_default()),
        };
        let layer = match previous {
            Some(previous) if Rc::ptr_eq(&previous.raster, &first.raster) => previous.with_bands(&bands[..1]),
            // The steps are of one kind, and looking at each would be slow.
            _ => {
                let dataset =
                    first.dataset.clone().with("data_kind", previous.map(|layer| layer.kind).or(call.spec.data_kind));
                RasterLayer::new(
                    &call.spec.with(json!({"uri": first.name()}))?,
                    dataset,
                    first.raster.clone(),
                    bands[..1].to_vec(),
                )?
            }
        };
        let label = match scene.date {
            Some(date) => date.to_string(),
            None if scene.is_step => first.band()?.description().unwrap_or(format!("band {}", first.index)),
            None => first.name().rsplit('/').next().unwrap_or_default().to_owned(),
        };
        let names = places.iter().map(name).collect::<Result<_>>()?;
        Ok(Self { layer, bands, names, date: scene.date, label: report::clip(&label, 60) })
    }

    /// What the values are, whatever the date.
    pub fn quantity(&self) -> Result<Option<String>> {
        let band = self.layer.raster.band(self.bands[0])?;
        let undated =
            band.description().and_then(|name| Some(name.strip_suffix(&self.date?.to_string())?.trim().to_owned()));
        let long_name = band.tags().into_iter().find(|tag| tag.name == "long_name").map(|tag| tag.value);
        let name = self.names.first().cloned().into_iter().chain(undated).find(|name| !name.is_empty());
        Ok(name.or(long_name).or(self.layer.spec.variable.clone()).map(|name| report::clip(&name, 100)))
    }
}
