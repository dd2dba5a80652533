//! Result fields that the host fills in, since a plugin knows no path.

use serde::Serialize;

use super::described_as;
use crate::{Dataset, Value};

impl Dataset {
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
        "uri": {"type": "string", "description": "Its file:// URI, its handle, or for a tenant its URL."},
        "path": {"type": "string", "description": "Its absolute path, its handle, or for a tenant its relative path."},
        "size": {"type": "integer", "description": "Bytes in the main file."},
        "checksum": {"type": "null", "description": "Always null; provenance holds the digests."},
        "driver": {"type": "string", "description": "GDAL's name for the format."},
        "layer": {"anyOf": [{"type": "string"}, {"type": "null"}], "description": "The layer written, for vectors."},
        "meta": {"type": "object", "description": "The main facts of the result again."},
    },
    "required": ["uri", "path", "size", "driver", "meta"],
});
