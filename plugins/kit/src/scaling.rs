//! Whether the files of a stack are in one unit.

use crate::prelude::*;

/// Scenes of one quantity seldom differ by this much, and the usual scales are 100 and more.
const SUSPECT_RATIO: f64 = 30.0;
/// For files that are stored alike, where a wet and a dry month must pass.
const SUSPECT_RATIO_ALIKE: f64 = 3000.0;
/// Beyond this many files, only those stored in a new way are sampled.
const COMPARED_FILES: usize = 64;

/// How a file stores its values.
#[derive(PartialEq)]
struct Packing {
    dtype: String,
    scale: f64,
    offset: f64,
    unit: Option<String>,
}

impl Packing {
    fn is_declared(&self) -> bool {
        (self.scale, self.offset) != (1.0, 0.0)
    }

    fn text(&self) -> String {
        let unit = self.unit.as_ref().map_or(String::new(), |unit| format!(" in {unit}"));
        let scaling = if self.is_declared() {
            format!("scale {} and offset {}", self.scale, self.offset)
        } else {
            "no scale".to_owned()
        };
        format!("{} with {scaling}{unit}", self.dtype)
    }
}

/// `is_scaled` says whether the tool applies each file's scale and offset.
pub fn judge(rasters: &[&Dataset], index: u32, is_scaled: bool, findings: &mut Findings) -> Result<()> {
    if findings.has("mixed_scaling") {
        return Ok(());
    }
    // Each with the size of its middle value.
    let mut kinds: Vec<(Packing, &Dataset, Option<f64>)> = Vec::new();
    for dataset in rasters.iter().filter(|_| rasters.len() > 1) {
        let raster = dataset.raster()?;
        let band = raster.band(index.min(raster.band_count()))?;
        let packing =
            Packing { dtype: band.dtype(), scale: band.scale(), offset: band.offset(), unit: band.declared_unit() };
        if kinds.len() < COMPARED_FILES || kinds.iter().all(|(known, ..)| *known != packing) {
            let real = |value: f64| if is_scaled { value * packing.scale + packing.offset } else { value };
            let mut sizes: Vec<f64> = Sample::standard(&band, raster.size())?
                .values()
                .map(|value| real(value).abs())
                .filter(|size| *size > 0.0)
                .collect();

            kinds.push((packing, dataset, median(&mut sizes)));
        }
    }
    let Some(((first, first_file, first_size), others)) = kinds.split_first() else { return Ok(()) };
    for (other, file, size) in others {
        let suspect = if first == other { SUSPECT_RATIO_ALIKE } else { SUSPECT_RATIO };
        let ratio = first_size.zip(*size).map(|(a, b)| a.max(b) / a.min(b)).filter(|ratio| *ratio > suspect);
        let cause = match ratio {
            Some(ratio) => format!("Their typical values differ {} times", rounded(ratio)),
            _ if first.unit.as_ref().zip(other.unit.as_ref()).is_some_and(|(one, other)| !Unit::agree(one, other)) => {
                "Their units differ".to_owned()
            }
            _ if !is_scaled
                && (first.scale, first.offset) != (other.scale, other.offset)
                && first.is_declared()
                && other.is_declared() =>
            {
                "With scaled: false their stored values are mixed as they are".to_owned()
            }
            _ if is_scaled && first.dtype == other.dtype && first.is_declared() != other.is_declared() => {
                "Only one of them says what its values mean".to_owned()
            }
            _ => continue,
        };
        let message =
            format!("{} is {}, and {} is {}. {cause}.", first_file.name, first.text(), file.name, other.text());
        findings
            .hazard("mixed_scaling", message)
            .with("ratio", ratio)
            .scoped(first_file.fingerprint()? + &file.fingerprint()?);
        findings.better("raster_calc on the odd files first", "brings them to the unit of the rest");
        break;
    }
    Ok(())
}

/// The first of these that states a unit, and the first whose unit differs from it, each with its unit.
pub fn differing_units<'a>(
    channels: impl IntoIterator<Item = &'a Channel>,
) -> Result<Option<[(&'a Channel, String); 2]>> {
    let units = channels.into_iter().map(|channel| Ok(channel.unit()?.map(|unit| (channel, unit))));
    let mut stated = units.collect::<Result<Vec<_>>>()?.into_iter().flatten();
    let Some(first) = stated.next() else { return Ok(None) };
    Ok(stated.find(|(_, other)| !Unit::agree(other, &first.1)).map(|other| [first, other]))
}
