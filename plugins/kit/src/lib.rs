//! What only the bundled plugins share. Unlike the SDK, whose names it passes on, it is free to change.

mod area;
pub mod bands;
mod color;
mod datum;
mod distortion;
mod errors;
pub mod facts;
mod faults;
mod length_unit;
mod moments;
mod ordered;
pub mod period;
mod place;
pub mod quantile;
pub mod raster;

pub mod scaling;
pub mod search;
pub mod sensors;
mod sets;
pub mod space;
mod statistic;
mod survey;
pub mod typing;
pub mod url;
pub mod vector;

pub use area::{StudyArea, fits_degrees, narrowest_union};
pub use color::parse_color;
pub use distortion::Distortion;
pub use geowarrant_common::{could_be_formula, natural_key, nearest};
pub use geowarrant_sdk::*;
pub use length_unit::LengthUnit;
pub use moments::{Moments, correlation};
pub use ordered::Ordered;
pub use period::Period;
pub use place::Place;
pub use sets::Sets;
pub use statistic::Statistic;
pub use survey::Survey;

/// The SDK's, with what most bundled plugins use, and the methods that this crate adds to its types.
pub mod prelude {
    pub use geowarrant_common::plain;
    pub use geowarrant_sdk::prelude::*;

    pub use crate::datum::CrsDatum as _;

    pub use crate::bands::{Bands, LayoutBands as _};
    pub use crate::blocks::{Block, Blocks, Canvas, Extremes, Kernel, Painting};
    pub use crate::errors::ErrorRenamed as _;
    pub use crate::faults::{ChannelSurface as _, PlanFaults as _};
    pub use crate::ground::{Globe, degrees_across, geographic_bounds, wrap_longitude};
    pub use crate::json::{list, text};
    pub use crate::quantile::{median, quantile};
    pub use crate::quantity::{Copied, Fault, Fields, Operation, Span, Unit};
    pub use crate::raster::{
        Affine, Dimension, Dtype, Fill, Footprint, Footprints, Gaps, Grid, HeightUnit, Placement, QualityRule,
        RasterLayout, RasterWriter, Sample, Scaling, Size, Spread, Tile, Values, Warp, Window,
    };
    pub use crate::raster::{AffineOrigin as _, GridPart as _, RasterPlacement as _};
    pub use crate::report::{Nodata, Page, RESULT_BYTES, clip, percent, rounded, spelled};
    pub use crate::vector::methods::*;
    pub use crate::vector::{
        BATCH_SIZE, Batch, Census, Combination, Combined, Drawing, Export, Field, Fit, Geometries, GeometryType, Index,
        Measure, Mover, NOBODY, Pair, Reconciled, Reconciler, Region, Renamed, Repairs, Sink, Tally, WkbType, Written,
        indices_where,
    };
    pub use crate::{
        Date, Distortion, InputBand, InputDataset, LengthUnit, Missing, Ordered, OutputDataset, OutputDocument, Period,
        Place, Scene, Selection, Stack, Statistic, StudyArea, Survey, TableReading, bail, bail_argument, directory,
        documents, err, err_argument, facts, from_json, http, state, warning,
    };
}
