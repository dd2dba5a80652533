//! Arguments and result fields that every tool spells alike.

mod dataset;
mod files;
mod reading;
mod results;
mod sources;

pub use files::{InputDataset, InputRaster, InputVector, OutputDataset, OutputDocument, OutputRaster, OutputVector};
pub use reading::{Missing, Selection};
pub use results::{InputPath, OutputRef, OutputSize};
pub use sources::{DecimalMark, InputBand, LongEdges, RasterSource, TableReading, VectorSource, VectorTarget};

pub use crate::bindings::geowarrant::plugin::types::Dataset;

/// Marks a schema node as a file argument, until the manifest lists it under `paths`.
pub(crate) const PATH_MARK: &str = "x-geowarrant-path";

#[doc(hidden)]
#[macro_export]
macro_rules! described_as {
    ($name:ident, $schema:tt) => {
        impl $crate::private::schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut $crate::private::schemars::SchemaGenerator) -> $crate::private::schemars::Schema {
                $crate::private::schemars::json_schema!($schema)
            }
        }
    };
}
use crate::described_as;
