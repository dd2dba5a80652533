//! A band's quantity: read from what was stated, declared, derived or seen, and written to an output.

use super::sampled::{from_sample, is_mask, is_plainly_continuous};
use super::spectral::{Product, spectral_role};
use super::{DATA_KIND_TAG, DataKind, Evidence, Kind, Quantity, Span, names};
use crate::bindings::geowarrant::plugin::workspace;
use crate::raster::{Band, Channel, Fill, Raster, RasterLayout, Sample, Scaling};
use crate::{Dataset, Error, Result, Setting, Value, json};

/// The tag of a band, or of a dataset for all its bands, in which outputs record their quantity.
const TAG: &str = "QUANTITY";
/// Where CF, GRIB and product metadata name what a band holds.
const NAMING_TAGS: &[&str] = &["standard_name", "long_name", "GRIB_COMMENT", "common_name", "BANDNAME", "DESCRIPTION"];
const UNIT_TAGS: &[&str] = &["units", "unit", "GRIB_UNIT"];
/// Of more bands than this, the first few stand for all.
const MOST_DESCRIBED_BANDS: usize = 64;
const COMPARED_BANDS: usize = 16;

impl Band {
    /// Its own, or else that in its tags, where xarray puts it.
    pub fn declared_unit(&self) -> Option<String> {
        let unit = self.unit().or_else(|| tagged_unit(&self.tags()))?;
        Some(unit.trim().to_owned()).filter(|unit| !unit.is_empty())
    }
}

fn tagged_unit(tags: &[Setting]) -> Option<String> {
    UNIT_TAGS.iter().find_map(|name| tag(tags, name))
}

fn tag(tags: &[Setting], name: &str) -> Option<String> {
    tags.iter().find(|tag| tag.name.eq_ignore_ascii_case(name)).map(|tag| tag.value.clone())
}

impl Raster {
    /// What the caller stated, in this call or earlier, over what the file and its values show.
    pub fn quantity(&self, dataset: &Dataset, index: u32) -> Result<Quantity> {
        let own = self.unstated_quantity(dataset, index)?;
        if self.band(index)?.color_interpretation() == "alpha" {
            return Ok(own);
        }
        let all: Value = serde_json::from_str(&workspace::statements(dataset))?;
        let quantity = own.stated(&all["*"]).stated(&all[index.to_string()]);
        Ok(match dataset.setting("data_kind").and_then(DataKind::parse) {
            Some(coarse) => quantity.within(coarse).vouched_for("the call says so"),
            None => quantity,
        })
    }

    /// As if nobody had said anything of it.
    pub fn unstated_quantity(&self, dataset: &Dataset, index: u32) -> Result<Quantity> {
        let band = self.band(index)?;
        let reader = Reader { raster: self, dataset, band_tags: band.tags(), tags: self.tags(), band };
        let subject = match self.band_count() {
            1 => dataset.name.clone(),
            _ => format!("Band {index} of {}", dataset.name),
        };
        Ok(Quantity { subject, ..reader.read()? })
    }

    /// Those of these bands, alpha aside. Of very many bands only the first are read.
    pub fn quantities(&self, dataset: &Dataset, bands: &[u32]) -> Result<Vec<Quantity>> {
        let data_bands = self.data_bands()?.len() as u32;
        let count = if bands.len() > MOST_DESCRIBED_BANDS { COMPARED_BANDS } else { bands.len() };
        bands
            .iter()
            .filter(|index| **index <= data_bands)
            .take(count)
            .map(|index| self.quantity(dataset, *index))
            .collect()
    }
}

impl Channel {
    /// Of the values as they are read.
    pub fn quantity(&self) -> Result<Quantity> {
        let (mut quantity, own) = (self.raster.quantity(&self.dataset, self.index)?, Scaling::of(&self.band()?));
        if self.scaling == Scaling::NONE && own != Scaling::NONE {
            quantity.unit = None;
            quantity.added_offset =
                (quantity.is_spectral() && own.offset < 0.0).then(|| (-own.offset / own.scale).round());
        }
        Ok(quantity)
    }

    /// Of a sample of the values as they are read, without any fill value.
    pub fn span(&self) -> Result<Option<Span>> {
        Ok(span_of(&without_fill(self.sample()?), self.scaling))
    }

    /// Ends the call where more than a guess says that it holds classes or directions. `effect` completes "so ...", with a remedy.
    pub fn require_surface(&self, code: &str, effect: &str) -> Result<()> {
        let quantity = self.quantity()?;
        match quantity.data_kind() {
            kind @ (DataKind::Categorical | DataKind::Circular) if quantity.evidence != Evidence::Guessed => {
                let cause = format!("{} looks {kind}, because {}, so {effect}", self.name(), quantity.because);
                Err(Error::new(code, format!("{cause}, or pass data_kind: continuous if it is a surface.")))
            }
            _ => Ok(()),
        }
    }
}

impl RasterLayout {
    /// Says what one band holds.
    pub fn set_quantity(&self, band: u32, quantity: &Quantity) {
        self.set_band_tag(band, TAG, &quantity.to_record().to_string());
    }

    /// Gives the bands these quantities, in order, and says what they have in common. With fewer quantities than bands, the
    /// first stands for all if they agree.
    pub fn set_quantities(&self, quantities: &[Quantity], bands: u32) -> Option<DataKind> {
        let common = DataKind::common(quantities);
        let (is_partial, record) = (quantities.len() as u32 + 1 < bands, |own: &Quantity| own.to_record().to_string());
        let agree = quantities.iter().all(|own| own.kind == quantities[0].kind && own.role == quantities[0].role);
        let shared = quantities.first().filter(|_| is_partial && agree).map(record);
        self.set_tag(TAG, &shared.unwrap_or_default());
        for (band, quantity) in (1..=bands).zip(quantities) {
            self.set_quantity(band, quantity);
        }
        // A guess that may raise no hazard must not come back as a declaration.
        let tagged = common.filter(|_| quantities.iter().all(|own| !own.is_tentative));
        self.set_tag(DATA_KIND_TAG, &tagged.map(|kind| kind.to_string()).unwrap_or_default());
        tagged
    }
}

pub(super) fn without_fill(mut sample: Sample) -> Sample {
    if let Some(fill) = Fill::find(&sample) {
        sample.hide(fill.value);
    }
    sample
}

fn span_of(sample: &Sample, scaling: Scaling) -> Option<Span> {
    let mut ends: [f64; 2] = sample.range()?.into();
    scaling.apply(&mut ends);
    let are_whole = scaling == Scaling::NONE && sample.values().all(|value| value == value as i64 as f64);
    Some(Span { low: ends[0].min(ends[1]), high: ends[0].max(ends[1]), are_whole })
}

struct Reader<'a> {
    raster: &'a Raster,
    dataset: &'a Dataset,
    band: Band,
    band_tags: Vec<Setting>,
    tags: Vec<Setting>,
}

impl Reader<'_> {
    fn read(&self) -> Result<Quantity> {
        if self.band.color_interpretation() == "alpha" {
            return Ok(Quantity::declared(Kind::Measure, "it is an alpha band"));
        } else if self.band.dtype().starts_with("complex") {
            return Ok(Quantity::declared(Kind::Measure, "it holds complex numbers"));
        }
        let record = tag(&self.band_tags, TAG).or_else(|| tag(&self.tags, TAG));
        let recorded = record.and_then(|text| Quantity::from_record(&serde_json::from_str(&text).ok()?));
        let quantity = match recorded.clone() {
            // Another program may have given the band a unit since.
            Some(known) if !known.is_tentative => {
                let unit = self.band.unit().or(known.unit.clone());
                known.in_unit(unit)
            }
            _ => self.afresh(recorded.is_some())?.with_history_of(recorded.as_ref()),
        };
        Ok(match tag(&self.tags, DATA_KIND_TAG).as_deref().and_then(DataKind::parse) {
            Some(coarse) if recorded.is_none() || coarse != quantity.data_kind() => {
                let because = "the file is tagged so".to_owned();
                Quantity { evidence: Evidence::Declared, because, ..quantity.within(coarse) }
            }
            _ => quantity,
        })
    }

    fn unit(&self) -> Result<Option<String>> {
        let of_file = || tagged_unit(&self.tags).filter(|_| self.raster.band_count() == 1);
        let own = self.band.declared_unit().or_else(of_file);
        Ok(own.filter(|unit| !unit.trim().is_empty()).or(self.height_unit()?))
    }

    fn height_unit(&self) -> Result<Option<String>> {
        let crs = self.raster.crs()?.filter(|_| self.raster.band_count() == 1);
        Ok(crs.and_then(|crs| crs.height_unit()).map(|unit| unit.name))
    }

    /// The most telling first.
    fn names(&self) -> Vec<String> {
        let tagged = |tags: &[Setting]| Vec::from_iter(NAMING_TAGS.iter().filter_map(|name| tag(tags, name)));
        let of_file = tagged(&self.tags).into_iter().filter(|_| self.raster.band_count() == 1);
        let variable = self.dataset.setting("variable").map(str::to_owned);
        self.band.description().into_iter().chain(tagged(&self.band_tags)).chain(variable).chain(of_file).collect()
    }

    fn file_name(&self) -> &str {
        let name = self.dataset.name.rsplit('/').next().unwrap_or_default();
        name.split('.').next().unwrap_or_default()
    }

    fn sample(&self) -> Result<Sample> {
        Sample::standard(&self.band, self.raster.size()).map(without_fill)
    }

    fn afresh(&self, is_derived: bool) -> Result<Quantity> {
        if let Some(because) = self.legend() {
            let kind = if is_mask(&self.sample()?) { Kind::Mask } else { Kind::Class };
            let class = Quantity::declared(kind, because);
            let names = Vec::from_iter(self.band.class_names().into_iter().map(|class| class.name));
            let class = Quantity { is_tentative: is_derived, ..class };
            return Ok(if kind == Kind::Class && super::are_ranks(&names) { class.with_role("rank") } else { class });
        }
        let (names, unit) = (self.names(), self.unit()?);
        if let Some(spectral) = self.spectral(&names)? {
            return Ok(spectral.in_unit(unit));
        }
        let mut all = Vec::from_iter(names.iter().map(|name| names::words(name)));
        all.extend(self.height_unit()?.map(|_| vec!["elevation".to_owned()]));
        // A file's name speaks of its contents less surely, and of its cell size as often as of its unit.
        all.push(names::words(self.file_name()).into_iter().filter(|word| word != "m" && word != "km").collect());
        let read = |span| {
            let telling = all.iter().find(|words| names::read(words, None, false, span).is_some());
            names::read(telling.map_or(&[], Vec::as_slice), unit.as_deref(), false, span)
        };
        // What no value could contradict is known without reading any.
        let said = read(None);
        let is_settled = |said: &Quantity| {
            let is_declared = said.evidence == Evidence::Declared && said.kind != Kind::Angle;
            is_declared && !said.has_role("backscatter") && (said.kind != Kind::Measure || said.role.is_some())
        };
        if let Some(said) = said.clone().filter(is_settled) {
            return Ok(said);
        }
        let is_colour = ["red", "green", "blue"].contains(&self.band.color_interpretation().as_str());
        if said.is_none() && is_colour {
            return Ok(Quantity::declared(Kind::Measure, "it is a colour band").in_unit(unit));
        }
        let is_measure = said.as_ref().is_none_or(|said| said.kind == Kind::Measure && !said.has_role("backscatter"));
        let seen = match is_measure && is_plainly_continuous(&Sample::glance(&self.band, self.raster.size())?) {
            true => {
                let seen =
                    Quantity::guessed(Kind::Measure, "most neighbouring cells differ, over a wide range of values");
                return Ok(said.unwrap_or(Quantity { is_tentative: is_derived, ..seen }.in_unit(unit)));
            }
            false => self.sample()?,
        };
        let (said, guess) =
            (read(span_of(&seen, Scaling::of(&self.band))), from_sample(&seen, self.band.scale() != 1.0));
        Ok(match said {
            // "Flood" or "slope" in a file's name may be that of a mask or of classes made from it.
            Some(said)
                if said.evidence == Evidence::Declared || said.kind == Kind::Amount && guess.kind != Kind::Mask =>
            {
                said
            }
            Some(said) if said.kind == Kind::Class || guess.data_kind() != DataKind::Categorical => said,
            _ => Quantity { is_tentative: is_derived, ..guess }.in_unit(unit),
        })
    }

    fn legend(&self) -> Option<&'static str> {
        match () {
            () if !self.band.colors().is_empty() => Some("it has a colour table"),
            () if !self.band.class_names().is_empty() => Some("its values have class names"),
            () => tag(&self.band_tags, "flag_meanings").map(|_| "its values are flags"),
        }
    }

    fn spectral(&self, names: &[String]) -> Result<Option<Quantity>> {
        // "Green space" and "red list" are no bands of an image.
        let is_short = |name: &&String| {
            let is_idle = |word: &String| {
                [
                    "b",
                    "band",
                    "sr",
                    "surface",
                    "reflectance",
                    "nm",
                    "um",
                    "narrow",
                    "near",
                    "infrared",
                    "shortwave",
                    "edge",
                    "a",
                ]
                .contains(&word.as_str())
            };
            names::words(name).iter().all(|word| is_idle(word) || word == "swir" || spectral_role(word).is_some())
        };
        let common = names.iter().filter(is_short).find_map(|name| spectral_role(name));
        let is_numbered = names.iter().any(|name| Product::role_of(Some(Product::Sentinel2), name).is_some());
        if common.is_none() && !is_numbered {
            return Ok(None);
        }
        let bands = (1..=self.raster.band_count().min(COMPARED_BANDS as u32)).map(|index| self.raster.band(index));
        let bands = bands.collect::<Result<Vec<_>>>()?;
        let all = Vec::from_iter(bands.iter().map(|band| band.description().unwrap_or_default()));
        let texts = json!([self.file_name(), Vec::from_iter(self.tags.iter().map(|tag| &tag.value))]).to_string();
        let product = Product::of(&all, &texts);
        let Some(role) = common.or_else(|| names.iter().find_map(|name| Product::role_of(product, name))) else {
            return Ok(None);
        };
        let because = format!("its band is named {:?}", crate::report::clip(&names[0], 40));
        let mut quantity = Quantity::declared(Kind::Measure, because).with_role(role);
        let is_landsat = all.iter().any(|name| name.starts_with("SR_B"));
        let offset = product.or(is_landsat.then_some(Product::Oli)).map(Product::offset);
        if let Some(offset) = offset.filter(|_| self.band.offset() == 0.0) {
            // Some cell of a scene is all but black in red light, and with the offset none can be.
            let is_red = |name: &String| spectral_role(name).or(Product::role_of(product, name)) == Some("red");
            let darkest = all.iter().position(is_red).map_or(&self.band, |place| &bands[place]);
            let is_lifted =
                |sample: Sample| sample.range().is_some_and(|(low, _)| (0.9 * offset..2.0 * offset).contains(&low));
            let size = self.raster.size();
            let may_be = Sample::glance(darkest, size)?.values().all(|value| value == 0.0 || value >= 0.9 * offset);
            if may_be
                && is_lifted(Sample::standard(darkest, size).map(|mut sample| {
                    sample.hide(0.0);
                    sample
                })?)
            {
                quantity.added_offset = Some(offset * self.band.scale());
            }
        }
        Ok(Some(quantity))
    }
}
