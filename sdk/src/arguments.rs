//! Arguments and result fields that every tool spells alike.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::bindings::geowarrant::plugin::workspace;
use crate::raster::DataKind;
use crate::report::Nodata;
use crate::{Result, Setting, Value, input};

pub use crate::bindings::geowarrant::plugin::types::Dataset;

/// Marks a schema node as a file argument, until the manifest lists it under `paths`.
pub(crate) const PATH_MARK: &str = "x-geowarrant-path";

macro_rules! described_as {
    ($name:ident, $schema:tt) => {
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}
pub(crate) use described_as;

macro_rules! file_argument {
    ($(#[$doc:meta])* $name:ident, $role:literal, $kind:literal) => {
        $(#[$doc])*
        #[derive(Clone, Deserialize)]
        pub struct $name(String);

        impl $name {
            /// The display name, which is all that a plugin knows of the path.
            pub fn name(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        described_as!($name, {"type": "string", PATH_MARK: {"role": $role, "kind": $kind}});
    };
}

file_argument!(
    /// A raster that the call may read.
    InputRaster, "input", "raster"
);
file_argument!(
    /// A vector file that the call may read.
    InputVector, "input", "vector"
);
file_argument!(
    /// A raster that the call may write. The host also reads the tool's `overwrite` argument.
    OutputRaster, "output", "raster"
);
file_argument!(
    /// A layer that the call may write. The host also reads the tool's `overwrite` and `output_layer` arguments.
    OutputVector, "output", "vector"
);

impl InputRaster {
    pub fn dataset(&self) -> Dataset {
        Dataset { name: self.0.clone(), kind: "raster".to_owned(), settings: Vec::new() }
    }
}

impl OutputRaster {
    /// The file as it was written, once its writer has finished.
    pub fn written(&self) -> Dataset {
        InputRaster(self.0.clone()).dataset().with("staged", Some(true))
    }
}

impl InputVector {
    pub fn dataset(&self) -> Dataset {
        Dataset { name: self.0.clone(), kind: "vector".to_owned(), settings: Vec::new() }
    }
}

/// `uri` and the arguments that say how to read it. Flatten it into a tool's arguments.
#[input]
pub struct RasterSource {
    /// The raster: a path in the workspace, or a file:// URI.
    pub uri: InputRaster,
    /// Which raster of a file that holds several, as NetCDF does.
    pub variable: Option<String>,
    /// The input's true CRS, where the file has none or a wrong one.
    pub src_crs: Option<String>,
    /// The input's true nodata value, in place of any that the file declares.
    pub src_nodata: Option<Nodata>,
    /// What the values are; count means an amount per cell, circular an angle. Inferred if left out.
    pub data_kind: Option<DataKind>,
}

impl RasterSource {
    pub fn dataset(&self) -> Dataset {
        self.uri
            .dataset()
            .with("variable", self.variable.as_ref())
            .with("src_crs", self.src_crs.as_ref())
            .with("src_nodata", self.src_nodata.map(|nodata| nodata.0))
            .with("data_kind", self.data_kind)
    }
}

/// `uri` and the arguments that say how to read it. Flatten it into a tool's arguments.
#[input]
pub struct VectorSource {
    /// The vector file: a path in the workspace, or a file:// URI.
    pub uri: InputVector,
    /// Which layer of a file that holds several.
    pub layer: Option<String>,
    /// The input's true CRS, where the file has none or a wrong one.
    pub src_crs: Option<String>,
    /// A shapefile's text encoding, such as CP1252, where it declares none or a wrong one.
    pub src_encoding: Option<String>,
}

impl VectorSource {
    pub fn dataset(&self) -> Dataset {
        self.uri
            .dataset()
            .with("layer", self.layer.as_ref())
            .with("src_crs", self.src_crs.as_ref())
            .with("src_encoding", self.src_encoding.as_ref())
    }
}

impl Dataset {
    #[must_use]
    pub fn with(mut self, name: &str, value: Option<impl ToString>) -> Self {
        self.settings.retain(|setting| setting.name != name);
        self.settings.extend(value.map(|value| Setting { name: name.to_owned(), value: value.to_string() }));
        self
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.name == name).map(|setting| setting.value.as_str())
    }

    pub fn is_raster(&self) -> bool {
        self.kind == "raster"
    }

    /// Changes with the content and the settings, and not with the name. Needs the `workspace` capability.
    pub fn fingerprint(&self) -> Result<String> {
        workspace::fingerprint(self)
    }

    /// For a result field that the host fills with this input's path.
    pub fn path(&self) -> InputPath {
        InputPath { name: self.name.clone() }
    }
}

#[derive(Serialize)]
pub struct InputPath {
    #[serde(rename = "$input")]
    name: String,
}

described_as!(InputPath, {"type": "string"});

/// A result field that the host fills with an output's URI, path, size and format.
#[derive(Serialize)]
pub struct OutputRef {
    #[serde(rename = "$output")]
    name: String,
    meta: Value,
}

impl OutputRef {
    /// `meta` is an object of whatever else the tool has to say.
    pub fn new(output: &str, meta: Value) -> Self {
        Self { name: output.to_owned(), meta }
    }
}

described_as!(OutputRef, {
    "type": "object",
    "properties": {
        "uri": {"type": "string", "description": "Its file:// URI."},
        "path": {"type": "string", "description": "Its absolute path."},
        "size": {"type": "integer", "description": "Bytes in the main file."},
        "checksum": {"type": "null", "description": "Always null; provenance holds the digests."},
        "driver": {"type": "string", "description": "GDAL's name for the format."},
        "layer": {"anyOf": [{"type": "string"}, {"type": "null"}], "description": "The layer written, for vectors."},
        "meta": {"type": "object", "description": "The main facts of the result again."},
    },
    "required": ["uri", "path", "size", "driver", "meta"],
});
