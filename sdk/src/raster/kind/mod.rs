//! What a band's values are, which decides what may be done with them.

mod sampled;

use std::fmt;

use super::{Band, Raster, Sample};
use crate::{Dataset, Result, value};
use sampled::{Labels, from_sample, is_plainly_continuous};

/// The dataset tag in which outputs record their kind.
pub const DATA_KIND_TAG: &str = "DATA_KIND";

/// What a band's values are.
#[value]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum DataKind {
    Continuous,
    Categorical,
    Count,
    Circular,
}

impl DataKind {
    const ALL: [Self; 4] = [Self::Continuous, Self::Categorical, Self::Count, Self::Circular];

    /// How overviews are made for data of this kind, or of several. Only measurements and amounts can be averaged.
    pub fn overview_method(kind: Option<Self>) -> &'static str {
        if matches!(kind, Some(Self::Continuous | Self::Count)) { "average" } else { "nearest" }
    }

    fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.to_string().eq_ignore_ascii_case(text))
    }
}

impl fmt::Display for DataKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Continuous => "continuous",
            Self::Categorical => "categorical",
            Self::Count => "count",
            Self::Circular => "circular",
        })
    }
}

/// A kind, and how it is known.
#[non_exhaustive]
pub struct Inference {
    pub kind: DataKind,
    /// Completes "It is categorical, because ...".
    pub because: String,
}

fn inferred(kind: DataKind, because: impl Into<String>) -> Inference {
    Inference { kind, because: because.into() }
}

impl Raster {
    /// What the caller stated, or else what the file says, or else what a sample shows.
    pub fn data_kind(&self, dataset: &Dataset, index: u32) -> Result<Inference> {
        let band = self.band(index)?;
        if band.color_interpretation() == "alpha" {
            return Ok(inferred(DataKind::Continuous, "it is an alpha band"));
        }
        if let Some(stated) = dataset.setting("data_kind").and_then(DataKind::parse) {
            return Ok(inferred(stated, "the call says so"));
        }
        if let Some(declared) = self.declared_kind(&band) {
            return Ok(declared);
        }
        let file_name = dataset.name.rsplit('/').next().unwrap_or_default();
        let labels = Labels::new([
            Some(file_name.to_owned()),
            dataset.setting("variable").map(str::to_owned),
            band.description(),
            band.unit(),
        ]);
        if labels.count.is_none() && is_plainly_continuous(&Sample::glance(&band, self.size())?) {
            return Ok(inferred(DataKind::Continuous, "most neighbouring cells differ, over a wide range of values"));
        }
        Ok(from_sample(Sample::standard(&band, self.size())?, &Labels { is_scaled: band.scale() != 1.0, ..labels }))
    }

    /// The kind of these bands, alpha aside, if they agree. A dataset has one tag for it.
    pub fn common_kind(&self, dataset: &Dataset, bands: &[u32]) -> Result<Option<DataKind>> {
        const MAX_COMPARED_BANDS: usize = 16;
        let data_bands = self.data_bands()?;
        let compared = bands.iter().filter(|index| data_bands.contains(index)).take(MAX_COMPARED_BANDS);
        let kinds = compared.map(|index| Ok(self.data_kind(dataset, *index)?.kind)).collect::<Result<Vec<_>>>()?;
        Ok(kinds.first().copied().filter(|first| kinds.iter().all(|kind| kind == first)))
    }

    pub(super) fn declared_kind(&self, band: &Band) -> Option<Inference> {
        let tagged =
            self.tags().into_iter().find(|tag| tag.name == DATA_KIND_TAG).and_then(|tag| DataKind::parse(&tag.value));
        let (kind, because) = match () {
            () if tagged.is_some() => (tagged?, "the file is tagged so"),
            () if !band.colors().is_empty() => (DataKind::Categorical, "it has a colour table"),
            () if !band.class_names().is_empty() => (DataKind::Categorical, "its values have class names"),
            () if band.tags().iter().any(|tag| tag.name == "flag_meanings") => {
                (DataKind::Categorical, "its values are flags")
            }
            () if ["red", "green", "blue"].contains(&band.color_interpretation().as_str()) => {
                (DataKind::Continuous, "it is a colour band")
            }
            () if band.dtype().starts_with("complex") => (DataKind::Continuous, "it holds complex numbers"),
            () => return None,
        };
        Some(inferred(kind, because))
    }
}
