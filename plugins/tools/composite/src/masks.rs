//! Quality bands that hide a scene's cells, as for cloud.

use geowarrant_kit::prelude::*;

#[input]
pub struct Masks {
    /// A quality raster for each of uris. By default any value but 0 hides a cell.
    masks: Option<Vec<InputRaster>>,
    /// The band of masks to read; or without masks, the quality band of each scene.
    mask_band: Option<u32>,
    /// The mask values that hide a cell, as [3, 8, 9, 10] in Sentinel-2's SCL.
    mask_values: Option<Vec<f64>>,
    /// The mask bits that hide a cell, from 0, as [1, 3, 4] in Landsat's QA_PIXEL.
    #[arg(each = ..=52)]
    mask_bits: Option<Vec<u32>>,
}

/// Which values of one quality band hide a cell.
#[message]
#[derive(Clone)]
pub struct Hiding {
    rule: QualityRule,
    /// What its hidden cells hold.
    nodata: Option<f64>,
}

impl Hiding {
    /// Where the quality is not known, the cell is not trusted.
    pub fn hides(&self, quality: f64) -> bool {
        let quality = if quality.is_nan() { self.nodata.unwrap_or(f64::NAN) } else { quality };
        self.rule.hides(quality).unwrap_or(true)
    }
}

/// `inputs` has each step's bands, and then each step's mask. Gives how many values of the first band were hidden.
pub fn hide(hiding: &[Hiding], inputs: &mut [Vec<f64>], bands: usize) -> u64 {
    let ((planes, masks), mut count) = (inputs.split_at_mut(inputs.len() - hiding.len()), 0);
    for ((bands, mask), hiding) in planes.chunks_mut(bands).zip(&*masks).zip(hiding) {
        for (cell, _) in mask.iter().enumerate().filter(|(_, quality)| hiding.hides(**quality)) {
            count += u64::from(!bands[0][cell].is_nan());
            bands.iter_mut().for_each(|band| band[cell] = f64::NAN);
        }
    }
    count
}

impl Masks {
    /// One for each scene, or none. A scene's own quality band is taken out of its channels.
    pub fn open(&self, scenes: &mut [Scene], files: usize) -> Result<Vec<Channel>> {
        let lists_none =
            self.mask_values.as_ref().is_some_and(Vec::is_empty) || self.mask_bits.as_ref().is_some_and(Vec::is_empty);
        let has_rule = self.mask_values.is_some() || self.mask_bits.is_some();
        if lists_none || (has_rule && self.masks.is_none() && self.mask_band.is_none()) {
            bail_argument!("mask_values and mask_bits need masks or mask_band, and at least one item.");
        }
        let model = self
            .mask_band
            .filter(|_| self.masks.is_none())
            .map(|band| scenes[0].channels[0].sibling(Some(band)))
            .transpose()?;
        let open = |scene: &mut Scene| {
            let own = scene.channels[0].clone();
            let mask = match &self.masks {
                Some(masks) if masks.len() != files => {
                    bail_argument!(
                        "masks needs one raster for each of uris, in the same order. For a file of several steps, that is one with a band for each."
                    );
                }
                Some(masks) => {
                    let mask =
                        masks[scene.file].dataset().with("data_kind", Some(DataKind::Categorical)).channel(Some(1))?;
                    // Beside a series, a quality raster may have a band for each step.
                    let is_series = scene.is_step && mask.raster.band_count() == own.raster.band_count();
                    mask.sibling(self.mask_band.or(is_series.then_some(own.index)))?
                }
                None if scene.is_step => {
                    bail_argument!("The bands here are steps in time, so none can be mask_band. Pass masks.");
                }
                None => {
                    let by_place = own.sibling(self.mask_band)?;
                    let mask =
                        model.as_ref().map_or(Ok(None), |model| by_place.namesake_of(model))?.unwrap_or(by_place);
                    scene.channels.retain(|channel| channel.index != mask.index);
                    mask
                }
            };
            if scene.channels.is_empty() {
                bail_argument!("mask_band is the only band chosen. Choose the others with bands.");
            }
            mask.require_grid_of(&own).map(|()| mask.scaled_if(Some(false)))
        };
        scenes.iter_mut().filter(|_| self.masks.is_some() || self.mask_band.is_some()).map(open).collect()
    }

    /// The fault of a rule that would leave the clouds in: one of classes to keep, or of bits taken for values, or the reverse.
    pub fn fault(&self, mask: &Channel) -> Result<Option<Fault>> {
        let values = self.mask_values.as_deref().unwrap_or_default();
        let is_scl = mask.band_name()?.is_some_and(|name| name.contains("scl") || name.contains("scene class"));
        // Vegetation and bare ground, then cloud.
        let is_inverted = [4.0, 5.0, 8.0, 9.0].map(|code| values.contains(&code)) == [true, true, false, false];
        let are_places = !values.is_empty() && self.mask_bits.is_none() && values.iter().all(|value| *value < 16.0);
        let (message, remedy) = match () {
            () if is_scl && is_inverted => (
                "mask_values hides the clear classes of Sentinel-2's SCL, and keeps its clouds.",
                "mask_values: [3, 8, 9, 10]",
            ),
            () if is_scl && self.mask_bits.is_some() => {
                ("Sentinel-2's SCL holds classes, and mask_bits takes them for flags.", "mask_values: [3, 8, 9, 10]")
            }
            () if are_places
                && mask.sample()?.values().all(|value| value <= 1.0 || value > 255.0)
                && mask.span()?.is_some_and(|span| span.high > 255.0) =>
            {
                ("The mask holds packed flags, so none of mask_values occurs in it.", "mask_bits")
            }
            () => return Ok(None),
        };
        Ok(Some(Fault::new("clouds_kept", message).better(remedy, "hides clouds and their shadows")))
    }

    pub fn rule(&self, mask: &Channel) -> Result<Hiding> {
        let rule = QualityRule::new(
            self.mask_values.as_deref().unwrap_or_default(),
            self.mask_bits.as_deref().unwrap_or_default(),
        );
        Ok(Hiding { rule, nodata: mask.band()?.nodata() })
    }
}
