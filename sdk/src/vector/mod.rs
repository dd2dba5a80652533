//! Layers, batches of features, and their geometries.

mod attributes;
mod mapping;
mod shape;

pub use attributes::number;
pub use mapping::Mapped;
pub use shape::Shape;

pub use crate::bindings::geowarrant::plugin::geometry::{
    Fate, Geometries, Index, Measure, Neighbour, Pair, Path, Region, Surroundings,
};
pub use crate::bindings::geowarrant::plugin::vector::{Batch, Field, Layer, Vector, VectorLayout, VectorWriter};
use crate::{Bounds, Dataset, Error, Result, call};

/// Enough features to make a host call cheap, and few enough to keep memory level.
pub const BATCH_SIZE: u32 = 4096;

impl Dataset {
    /// The layer that the settings name, or the only one.
    pub fn layer(&self) -> Result<Layer> {
        Vector::open(self)?.layer(None)
    }
}

impl Layer {
    /// The layer, unless it is a table without geometry.
    pub fn spatial(self) -> Result<Self> {
        let remedy = "If two of its columns hold coordinates, pass x_field and y_field; vector_info lists the columns and any other layers.";
        let refusal =
            Error::new("no_geometry", format!("The layer {} is a table without geometry. {remedy}", self.name()));
        self.geometry_type().map(|_| self).ok_or(refusal)
    }

    /// Gives `visit` every batch from the start, and reports progress through the current step.
    pub fn for_each_batch(&self, mut visit: impl FnMut(Batch) -> Result<()>) -> Result<()> {
        self.rewind();
        let (total, mut done) = (self.feature_count()?.max(1) as f64, 0.0);
        self.rewind();
        while let Some(batch) = self.next_batch(BATCH_SIZE)? {
            done += f64::from(batch.count());
            visit(batch)?;
            call::progress(done / total)?;
        }
        Ok(())
    }
}

impl Geometries {
    /// Round all of them.
    pub fn extent(&self) -> Option<Bounds> {
        self.total_bounds()
    }
}
