//! Arguments and result fields that every tool spells alike.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::bindings::geowarrant::plugin::workspace;
use crate::raster::{Affine, DataKind, Grid, Raster, RasterLayout, Size};
use crate::report::{Nodata, spelled};
use crate::vector::Vector;
use crate::{Result, Setting, Value, input, value};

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
        #[derive(Clone, Deserialize, Serialize)]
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
    /// A raster that the call may write. The tool gains the argument `overwrite`.
    OutputRaster, "output", "raster"
);
file_argument!(
    /// A layer that the call may write. The tool gains the arguments `overwrite` and, if this is its `output`, `output_layer`.
    OutputVector, "output", "vector"
);

file_argument!(
    /// A raster or a layer that the call may write, as its extension says.
    OutputDataset, "output", "any"
);

file_argument!(
    /// A file that the call may write whole, such as a picture or a report.
    OutputDocument, "output", "document"
);

file_argument!(
    /// A raster or a vector file that the call may read.
    InputDataset, "input", "any"
);

impl InputDataset {
    /// Vectors, unless it opens as a raster only. Naming a layer settles it.
    pub fn dataset(&self, layer: Option<&String>) -> Dataset {
        let [raster, vector] = ["raster", "vector"].map(|kind| Dataset::new(&self.0, kind));
        let has_layers = Vector::open(&vector).is_ok_and(|file| !file.layer_names().is_empty());
        if layer.is_none() && !has_layers && Raster::open(&raster).is_ok() {
            raster
        } else {
            vector.with("layer", layer)
        }
    }
}

impl OutputDocument {
    /// The path that `documents::claim` gives for one that the call does not name.
    pub fn claimed(path: &str, overwrite: bool) -> Result<Self> {
        crate::documents::claim(path, overwrite).map(Self)
    }

    /// In lower case, without the dot.
    pub fn extension(&self) -> String {
        self.0.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
    }

    /// The host commits it when `run` succeeds.
    pub fn write(&self, content: &[u8]) -> Result<OutputRef> {
        workspace::write(&self.0, content).map(|()| OutputRef::new(&self.0, crate::json!({})))
    }
}

impl OutputDataset {
    /// If its extension is that of a raster format.
    pub fn raster(&self) -> Option<OutputRaster> {
        let transform = Affine { a: 1.0, b: 0.0, c: 0.0, d: 0.0, e: -1.0, f: 0.0 };
        let layout =
            RasterLayout::new(&self.0, Grid { size: Size { width: 1, height: 1 }, transform }, None, 1, "uint8");
        layout.abilities().is_ok().then(|| OutputRaster(self.0.clone()))
    }

    /// Otherwise.
    pub fn vector(&self) -> Option<OutputVector> {
        self.raster().is_none().then(|| OutputVector(self.0.clone()))
    }
}

impl InputRaster {
    pub fn dataset(&self) -> Dataset {
        Dataset::new(&self.0, "raster")
    }
}

impl OutputVector {
    /// The file as it was written, once its writer has finished.
    pub fn written(&self) -> Dataset {
        Dataset::written(&self.0, "vector")
    }
}

impl OutputRaster {
    /// The file as it was written, once its writer has finished.
    pub fn written(&self) -> Dataset {
        Dataset::written(&self.0, "raster")
    }
}

impl InputVector {
    pub fn dataset(&self) -> Dataset {
        Dataset::new(&self.0, "vector")
    }
}

/// `uri` and the arguments that say how to read it. Flatten it into a tool's arguments.
#[input]
#[non_exhaustive]
pub struct RasterSource {
    /// The raster: a path in the workspace, or a query:// handle.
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
    /// A file, read as it describes itself.
    pub fn new(uri: InputRaster) -> Self {
        Self { uri, variable: None, src_crs: None, src_nodata: None, data_kind: None }
    }

    /// The file with these settings.
    pub fn dataset(&self) -> Dataset {
        self.uri
            .dataset()
            .with("variable", self.variable.as_ref())
            .with("src_crs", self.src_crs.as_ref())
            .with("src_nodata", self.src_nodata.map(|nodata| nodata.0))
            .with("data_kind", self.data_kind)
    }
}

/// One band of a raster.
#[input]
pub struct InputBand {
    pub uri: InputRaster,
    pub band: Option<u32>,
    variable: Option<String>,
    src_crs: Option<String>,
    src_nodata: Option<Nodata>,
}

impl InputBand {
    pub fn dataset(&self) -> Dataset {
        let Self { uri, variable, src_crs, src_nodata, .. } = self;
        RasterSource {
            uri: uri.clone(),
            variable: variable.clone(),
            src_crs: src_crs.clone(),
            src_nodata: *src_nodata,
            data_kind: None,
        }
        .dataset()
    }
}

/// `uri` and the arguments that say how to read it. Flatten it into a tool's arguments.
#[input]
#[non_exhaustive]
pub struct VectorSource {
    /// The vector file or table: a path in the workspace, or a query:// handle.
    pub uri: InputVector,
    /// Which layer of a file that holds several.
    pub layer: Option<String>,
    /// The input's true CRS, where the file has none or a wrong one.
    pub src_crs: Option<String>,
    /// For one that does not describe itself.
    #[arg(flatten)]
    pub table: TableReading,
}

/// What a table or shapefile may not say of itself. Flatten it into a tool's arguments.
#[value]
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct TableReading {
    /// A shapefile's or CSV's true encoding, such as CP1252.
    pub src_encoding: Option<String>,
    /// A table's decimal mark, where that is not plain.
    pub src_decimal: Option<DecimalMark>,
    /// A table's longitude or easting column, where that is not plain.
    pub x_field: Option<String>,
    /// Its latitude or northing column.
    pub y_field: Option<String>,
}

impl TableReading {
    /// The dataset, read this way.
    pub fn applied_to(&self, dataset: Dataset) -> Dataset {
        dataset
            .with("src_encoding", self.src_encoding.as_ref())
            .with("src_decimal", self.src_decimal.map(spelled))
            .with("x_field", self.x_field.as_ref())
            .with("y_field", self.y_field.as_ref())
    }
}

/// What parts a number from its decimals in a table.
#[value]
#[derive(Clone, Copy)]
pub enum DecimalMark {
    Dot,
    Comma,
}

impl VectorSource {
    /// A file, read as it describes itself.
    pub fn new(uri: InputVector) -> Self {
        Self { uri, layer: None, src_crs: None, table: TableReading::default() }
    }

    /// The file with these settings.
    pub fn dataset(&self) -> Dataset {
        self.table
            .applied_to(self.uri.dataset().with("layer", self.layer.as_ref()).with("src_crs", self.src_crs.as_ref()))
    }
}

/// `output`, for a layer. Flatten it into a tool's arguments.
#[input]
#[non_exhaustive]
pub struct VectorTarget {
    /// The file to write; its extension picks the format.
    pub output: OutputVector,
    /// The layer that the host writes.
    pub output_layer: Option<String>,
}

macro_rules! names_dataset {
    ($($argument:ty),*) => {
        $(impl From<&$argument> for Dataset {
            fn from(argument: &$argument) -> Self {
                argument.dataset()
            }
        })*
    };
}

names_dataset!(InputRaster, InputVector, InputBand, RasterSource, VectorSource);

impl From<&Dataset> for Dataset {
    fn from(dataset: &Dataset) -> Self {
        dataset.clone()
    }
}

impl Dataset {
    /// `name` is a file argument's display name, and `kind` is `raster` or `vector`.
    pub fn new(name: &str, kind: &str) -> Self {
        Self { name: name.to_owned(), kind: kind.to_owned(), settings: Vec::new() }
    }

    /// An output that this instance has finished, to read it back.
    pub fn written(name: &str, kind: &str) -> Self {
        Self::new(name, kind).with("staged", Some(true))
    }

    /// With a setting, such as `src_crs`, in place of any of that name. None removes it.
    #[must_use]
    pub fn with(mut self, name: &str, value: Option<impl ToString>) -> Self {
        self.settings.retain(|setting| setting.name != name);
        self.settings.extend(value.map(|value| Setting { name: name.to_owned(), value: value.to_string() }));
        self
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.name == name).map(|setting| setting.value.as_str())
    }

    /// Whether they are the same file, read the same way.
    pub fn is_same(&self, other: &Self) -> bool {
        let pairs = |dataset: &Self| {
            dataset.settings.iter().map(|setting| (setting.name.clone(), setting.value.clone())).collect::<Vec<_>>()
        };
        self.name == other.name && pairs(self) == pairs(other)
    }

    pub fn is_raster(&self) -> bool {
        self.kind == "raster"
    }

    /// Changes with the content and the settings, and not with the name.
    pub fn fingerprint(&self) -> Result<String> {
        workspace::fingerprint(self)
    }

    /// For a result field that the host fills with this input's path.
    pub fn path(&self) -> InputPath {
        InputPath { name: self.name.clone(), form: "path" }
    }
}

/// A result field that the host fills with an input's path, which a plugin does not know.
#[derive(Serialize)]
pub struct InputPath {
    #[serde(rename = "$input")]
    name: String,
    #[serde(rename = "as")]
    form: &'static str,
}

impl InputPath {
    /// Has the host give its `uri`, its `size`, its `workspace`, or its name as `given`, in place of the path.
    #[must_use]
    pub fn shown_as(self, form: &'static str) -> Self {
        Self { form, ..self }
    }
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

/// A result field that the host fills with the size in bytes of an output's main file.
pub struct OutputSize(pub String);

impl Serialize for OutputSize {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        crate::json!({"$output": self.0, "as": "size"}).serialize(serializer)
    }
}

described_as!(OutputSize, {"type": "integer"});

described_as!(OutputRef, {
    "type": "object",
    "properties": {
        "uri": {"type": "string", "description": "Its file:// URI, or for a tenant its URL."},
        "path": {"type": "string", "description": "Its absolute path, or for a tenant its relative one."},
        "size": {"type": "integer", "description": "Bytes in the main file."},
        "checksum": {"type": "null", "description": "Always null; provenance holds the digests."},
        "driver": {"type": "string", "description": "GDAL's name for the format."},
        "layer": {"anyOf": [{"type": "string"}, {"type": "null"}], "description": "The layer written, for vectors."},
        "meta": {"type": "object", "description": "The main facts of the result again."},
    },
    "required": ["uri", "path", "size", "driver", "meta"],
});
