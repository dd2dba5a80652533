//! `data_kind`, the coarse form of a quantity.

use std::fmt;

use super::{Copied, Kind, Quantity};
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

    /// That of these quantities, if they agree.
    pub fn common(quantities: &[Quantity]) -> Option<Self> {
        let mut kinds = quantities.iter().map(Quantity::data_kind);
        kinds.next().filter(|first| kinds.all(|kind| kind == *first))
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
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

impl Quantity {
    pub fn data_kind(&self) -> DataKind {
        match self.kind {
            Kind::Class | Kind::Mask | Kind::Identifier => DataKind::Categorical,
            Kind::Amount if self.copies.as_ref().is_none_or(|copies| copies.into != Copied::Cells) => DataKind::Count,
            Kind::Angle if self.has_role("direction") => DataKind::Circular,
            _ => DataKind::Continuous,
        }
    }

    /// Itself if it is of that coarse kind, and else the plainest quantity that is.
    #[must_use]
    pub fn within(self, coarse: DataKind) -> Self {
        let own = match coarse {
            _ if self.data_kind() == coarse => self,
            DataKind::Continuous => self.of_kind(Kind::Measure),
            DataKind::Categorical => self.of_kind(Kind::Class),
            DataKind::Count => Self { copies: None, ..self.of_kind(Kind::Amount) },
            DataKind::Circular => self.of_kind(Kind::Angle).with_role("direction"),
        };
        Self { is_tentative: false, ..own }
    }
}
