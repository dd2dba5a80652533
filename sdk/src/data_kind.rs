//! `data_kind`, the coarse form of a quantity.

use std::fmt;

use crate::value;

/// The dataset tag in which outputs record their coarse kind.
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

    pub(crate) fn parse(text: &str) -> Option<Self> {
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
