//! Opening the assets' files, each at the first of its hrefs that answers. Only headers are fetched.

use std::collections::HashMap;

use geowarrant_kit::prelude::*;
use geowarrant_kit::{DATED_STACK_TAG, Setting};

use crate::assets::Asset;
use crate::item::Item;
use crate::location::is_url;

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
    pub scaling: Scaling,
    pub nodata: Option<f64>,
    pub has_legend: bool,
    pub unit: Option<String>,
    pub dtype: String,
    /// Its own, then those of its file.
    pub tags: Vec<Setting>,
}

pub struct Wanted<'a> {
    pub item: &'a Item,
    pub asset: &'a Asset,
    pub only_masks: bool,
}

/// By each asset's first href. A dead link is an error of that file alone.
pub fn open_all(mut wanted: Vec<Wanted>, download: bool) -> Result<HashMap<String, Result<File>>> {
    let mut files = HashMap::new();
    for attempt in 0.. {
        let href = |one: &Wanted| one.asset.hrefs().nth(attempt).cloned();
        wanted.retain(|one| href(one).is_some() && files.get(&one.asset.href).is_none_or(Result::is_err));
        if wanted.is_empty() {
            break;
        }
        let urls = Vec::from_iter(wanted.iter().filter_map(href).filter(|href| is_url(href)));
        let mut remote = if urls.is_empty() { Vec::new() } else { http::admit(&urls, download)? }.into_iter();
        for (one, href) in wanted.iter().filter_map(|one| Some((one, href(one)?))) {
            let found = match is_url(&href).then(|| remote.next()).flatten() {
                Some(file) => file.map(|file| (file.name, file.size)),
                None => documents::admit(&href).map(|name| (Some(name), Some(0))),
            };
            call::progress(0.0)?;
            match found {
                Ok((name, size)) => {
                    let opened = name.map(|name| inspect(&name, one.item, one.asset)).transpose()?;
                    files.insert(one.asset.href.clone(), Ok(File { opened, size, only_masks: one.only_masks }));
                }
                Err(error) => drop(files.entry(one.asset.href.clone()).or_insert(Err(error))),
            }
        }
    }
    Ok(files)
}

fn inspect(name: &str, item: &Item, asset: &Asset) -> Result<Opened> {
    let mut dataset = Dataset::new(name, "raster");
    let mut raster = Raster::open(&dataset)?;
    // Some years of NAIP tag near-infrared as alpha. The item or its collection knows better.
    let count = raster.band_count() as usize;
    let is_naip = item.collection().is_some_and(|name| name.to_lowercase().starts_with("naip")) && !asset.is_picture();
    if count > 1 && raster.data_bands()?.len() < count && (asset.measures_in(count - 1) || is_naip) {
        dataset = dataset.with("alpha", Some("data"));
        raster = Raster::open(&dataset)?;
    }
    let (Some(crs), Some(grid)) = (raster.crs()?, raster.grid()) else {
        let remedy = "Choose another asset, or give its URL to raster_reproject, which takes control points, src_crs and variable";
        bail!(
            "not_georeferenced",
            "The asset {} of {} is not one raster with a CRS and a geotransform. {remedy}.",
            asset.key,
            item.id()
        );
    };
    if raster.tags().iter().any(|tag| tag.name == DATED_STACK_TAG) {
        let cause = format!("The asset {} of {} is a dated stack itself", asset.key, item.id());
        bail_argument!("{cause}. Give {name} to raster_composite, raster_sample or raster_query.");
    }
    let describe = |index| {
        let band = raster.band(index)?;
        let (scaling, has_legend) = (
            Scaling { scale: band.scale(), offset: band.offset() },
            !band.colors().is_empty() || !band.class_names().is_empty(),
        );
        let tags = [band.tags(), raster.tags()].concat();
        Ok(FileBand { tags, scaling, has_legend, nodata: band.nodata(), unit: band.unit(), dtype: band.dtype() })
    };
    let bands = raster.data_bands()?.into_iter().map(describe).collect::<Result<_>>()?;
    Ok(Opened { dataset, crs: crs.text(), grid, bands })
}
