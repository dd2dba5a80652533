//! Write geowarrant tools and reflection domains.
//!
//! A tool is an [`input`] struct of arguments that implements [`Tool`]; a domain is a [`choice`] struct that implements
//! [`Domain`]. A [`Resource`] is a struct of the variables in a URI. [`plugin!`] exports them from a `cdylib` crate, which
//! `geowarrant plugin new` writes and `geowarrant plugin build` builds.

#![cfg_attr(not(target_arch = "wasm32"), allow(dead_code, reason = "natively, no export is reached"))]

extern crate self as geowarrant_sdk;

mod arguments;
pub mod blocks;
pub mod call;
mod crs;
mod data_kind;
mod date;
mod domain;
mod error;
#[cfg(target_arch = "wasm32")]
mod exports;
mod findings;
pub mod ground;
pub mod json;
#[cfg(not(target_arch = "wasm32"))]
mod manifest;
mod plugin;
pub mod quantity;
pub mod ranks;
pub mod raster;
pub mod report;
mod resource;
mod schema;
mod stack;
mod tool;
pub mod vector;
mod workflow;

pub use arguments::{
    Dataset, DecimalMark, InputBand, InputDataset, InputPath, InputRaster, InputVector, LongEdges, Missing,
    OutputDataset, OutputDocument, OutputRaster, OutputRef, OutputSize, OutputVector, RasterSource, Selection,
    TableReading, VectorSource, VectorTarget,
};
pub use bindings::geowarrant::plugin::crs::{
    Area, Crs, Ellipsoid, Entry as CrsEntry, Geodesic, MissingOperation, Operation, Transformer, Unit,
    entries as crs_entries,
};
pub use bindings::geowarrant::plugin::types::{Bounds, Error, Point, Setting};
pub use bindings::geowarrant::plugin::{
    catalog, directory, documents, filing, handles, http, jobs, justifications, provenance, sql, state, tools,
};
pub use date::Date;
pub use domain::{Asks, Case, Choice, Domain, Justification, Review};
pub use error::{Result, from_json};
pub use findings::{Finding, Findings};
pub use geowarrant_sdk_macros::{choice, input, message, output, value};
pub use resource::Resource;
pub use serde_json::{Value, json};
pub use stack::{DATED_STACK_TAG, Scene, Stack};
pub use tool::{Plan, Tool};
pub use workflow::Workflow;

/// Everything that most plugins need.
pub mod prelude {
    pub use crate::blocks::{Cell, Produced, RasterTarget, Summaries};
    pub use crate::quantity::{Kind, Quantity};
    pub use crate::raster::{Band, Channel, DataKind, Raster};
    pub use crate::vector::{Layer, Mapped, Shape, Vector};
    pub use crate::{
        Asks, Bounds, Case, Choice, Crs, Dataset, Domain, Error, Findings, InputPath, InputRaster, InputVector,
        OutputRaster, OutputRef, OutputVector, Plan, Point, RasterSource, Resource, Result, Review, Tool, Transformer,
        Value, VectorSource, VectorTarget, call, choice, input, json, message, output, plugin, report, value,
    };
}

#[doc(hidden)]
#[allow(clippy::undocumented_unsafe_blocks, clippy::too_many_arguments, reason = "generated")]
pub mod bindings;

/// What the macros expand to.
#[doc(hidden)]
pub mod private {
    pub use {schemars, serde};

    #[cfg(target_arch = "wasm32")]
    pub use crate::exports::{DomainEntry, ResourceEntry, ToolEntry, WorkflowEntry};
    #[cfg(not(target_arch = "wasm32"))]
    pub use crate::manifest::{DomainEntry, ResourceEntry, ToolEntry, WorkflowEntry, check_manifest};
    pub use crate::plugin::{Contents, Exports, Plugin};
    pub use crate::schema::{Named, is_empty};
}
