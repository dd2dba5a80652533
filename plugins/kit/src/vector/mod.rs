//! The SDK's vectors, and what the bundled tools do with them.

mod combined;
mod copies;
mod drawing;
mod export;
mod given;
mod mover;
mod reconciler;
mod region;
mod repairs;
mod results;
mod soundness;
mod tally;
pub mod wkb;

pub use combined::{Combination, Combined, NOBODY, Renamed};
pub use drawing::Drawing;
pub use export::{Export, Sink, Written};
pub use geowarrant_common::{GeometryType, WkbType};
pub use geowarrant_sdk::vector::*;
pub use given::{Given, GivenReading, Spots};
pub use mover::{Fit, Mover};
pub use reconciler::{Reconciled, Reconciler};
pub use repairs::Repairs;
pub use results::{Added, Annotated, NewLayer, Put, length_column};
pub use soundness::Extent;
pub use tally::{Census, Tally};

use easy_ext::ext;

use crate::{Bounds, Result};

pub(crate) mod methods {
    pub use super::combined::LayerColumns as _;
    pub use super::copies::LayerCopies as _;
    pub use super::mover::GeometriesShift as _;
    pub use super::region::GeometriesRegion as _;
    pub use super::soundness::LayerSoundness as _;
    pub use super::{GeometriesTypes as _, LayerTypes as _};
}

#[ext(LayerTypes)]
pub impl Layer {
    /// What it declares. None for a table without geometry.
    fn wkb_type(&self) -> Option<WkbType> {
        self.geometry_type().map(WkbType::from_code)
    }

    /// Likewise, without Z and M.
    fn flat_type(&self) -> Option<GeometryType> {
        self.wkb_type().map(|declared| declared.flat)
    }

    /// The dimensions of its geometries, from 0 for points, the lowest first. Where it declares none, its first features tell.
    fn dimensions(&self) -> Result<Vec<u32>> {
        let parts = match self.flat_type().and_then(GeometryType::dimension) {
            Some(declared) => return Ok(vec![declared]),
            None => self.next_batch(BATCH_SIZE)?.map(|batch| batch.geometries().explode()).transpose()?,
        };
        self.rewind();
        let found =
            Vec::from_iter(parts.iter().flat_map(|(parts, _)| parts.flat_types()).filter_map(GeometryType::dimension));
        Ok((0..3).filter(|dimension| found.contains(dimension)).collect())
    }

    /// The extent in its header or, if it must be exact, that of its features.
    fn extent_if(&self, is_exact: bool) -> Result<Option<Bounds>> {
        let mut census = Census::default();
        if !is_exact {
            return self.extent();
        }
        self.for_each_batch(|batch| {
            census.add(&batch.geometries());
            Ok(())
        })?;
        Ok(census.bounds)
    }
}

#[ext(GeometriesTypes)]
pub impl Geometries {
    /// `Unknown` for one that is missing.
    fn wkb_types(&self) -> Vec<WkbType> {
        self.type_codes().into_iter().map(WkbType::from_code).collect()
    }

    /// Likewise, without Z and M.
    fn flat_types(&self) -> Vec<GeometryType> {
        self.type_codes().into_iter().map(|code| WkbType::from_code(code).flat).collect()
    }

    /// For each, whether there is a geometry.
    fn present(&self) -> Vec<bool> {
        self.flat_types().into_iter().map(|flat| flat != GeometryType::Unknown).collect()
    }

    /// A batch of one missing geometry.
    fn missing() -> Result<Geometries> {
        Self::join(&[])?.union()
    }

    /// With the empty ones missing, so that their type does not count.
    fn without_empty(&self) -> Result<Geometries> {
        let bounds = self.bounds();
        let places: Vec<u32> =
            (0..).zip(&bounds).map(|(place, own)| own.map_or(bounds.len() as u32, |_| place)).collect();
        Self::join(&[self, &Self::missing()?])?.select(&places)
    }
}

/// The indices of the items that pass a test.
pub fn indices_where<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> bool) -> Vec<u32> {
    (0..).zip(items).filter_map(|(index, item)| test(item).then_some(index)).collect()
}
