//! Write geowarrant tools and reflection domains.
//!
//! A tool is a struct of arguments that implements [`Tool`]; a domain is a struct holding a choice that implements [`Domain`].
//! A [`Resource`] is a struct of the variables in a URI.
//! [`plugin!`] exports them from a `cdylib` crate built for `wasm32-wasip2`.

extern crate self as geowarrant_sdk;

mod arguments;
pub mod blocks;
pub mod call;
mod crs;
mod date;
mod domain;
mod error;
pub mod ground;
#[cfg(not(target_arch = "wasm32"))]
mod manifest;
mod place;
mod plugin;
pub mod ranks;
pub mod raster;
pub mod report;
mod resource;
mod stack;
mod statistic;
mod survey;
mod tool;
pub mod vector;
mod workflow;

pub use arguments::{
    Dataset, DecimalMark, InputBand, InputPath, InputRaster, InputVector, OutputDataset, OutputRaster, OutputRef,
    OutputSize, OutputVector, RasterSource, VectorSource, VectorTarget, nested,
};
pub use bindings::geowarrant::plugin::crs::{Area, Crs, Ellipsoid, Operation, Transformer, Unit};
pub use bindings::geowarrant::plugin::types::{Bounds, Error, Point, Setting};
pub use bindings::geowarrant::plugin::{catalog, handles, justifications};
pub use date::Date;
pub use domain::{Asks, Case, Choice, Domain, Finding, Findings, Justification, Review, Watch};
pub use error::Result;
pub use geowarrant_sdk_macros::{input, message, output, value};
pub use place::Place;
pub use resource::Resource;
pub use serde_json::{Value, json};
pub use stack::{Scene, Stack};
pub use statistic::Statistic;
pub use survey::Survey;
pub use tool::{Plan, Tool};
pub use workflow::Workflow;

/// Everything that most plugins need.
pub mod prelude {
    pub use crate::blocks::{Cell, Produced, RasterTarget};
    pub use crate::raster::{Band, Channel, DataKind, Raster};
    pub use crate::vector::{Layer, Vector};
    pub use crate::{
        Asks, Bounds, Case, Choice, Crs, Dataset, Domain, Error, Findings, InputPath, InputRaster, OutputRaster,
        OutputRef, OutputVector, Plan, Point, RasterSource, Resource, Result, Review, Tool, Transformer, Value,
        VectorSource, VectorTarget, call, input, json, message, output, plugin, report, value,
    };
}

#[doc(hidden)]
#[allow(clippy::undocumented_unsafe_blocks, clippy::too_many_arguments, reason = "generated")]
pub mod bindings {
    wit_bindgen::generate!({ path: "../wit", world: "plugin", pub_export_macro: true });
}

/// What the macros expand to.
#[doc(hidden)]
pub mod private {
    pub use {schemars, serde};

    #[cfg(not(target_arch = "wasm32"))]
    pub use crate::manifest::check_manifest;
    pub use crate::plugin::{Contents, DomainEntry, Exports, Plugin, ResourceEntry, ToolEntry, WorkflowEntry};
}
