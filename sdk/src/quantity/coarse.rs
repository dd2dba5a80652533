//! From a quantity to its `data_kind`, and back.

use super::{Copied, DataKind, Kind, Quantity};

impl DataKind {
    /// That of these quantities, if they agree.
    pub fn common(quantities: &[Quantity]) -> Option<Self> {
        let mut kinds = quantities.iter().map(Quantity::data_kind);
        kinds.next().filter(|first| kinds.all(|kind| kind == *first))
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
