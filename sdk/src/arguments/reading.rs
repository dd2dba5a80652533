//! The values of the arguments that say how to read a raster.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::report::Nodata;
use crate::{Value, described_as};

/// One nodata value, or several.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "nodata must be a number, \"nan\" or a list of numbers")]
pub enum Missing {
    One(Nodata),
    Several(Vec<Nodata>),
}

described_as!(Missing, {"anyOf": [{"type": "number"}, {"type": "string", "enum": ["nan", "inf", "-inf"]}, {"type": "array", "items": {"type": "number"}}]});

/// As the setting `src_nodata`.
impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(value) => value.0.fmt(f),
            Self::Several(values) => {
                f.write_str(&Vec::from_iter(values.iter().map(|value| value.0.to_string())).join(","))
            }
        }
    }
}

/// For some of a cube's dimensions, a value or a list of them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Selection(pub serde_json::Map<String, Value>);

described_as!(Selection, {"type": "object"});

/// As the setting `select`.
impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::from(self.0.clone()).fmt(f)
    }
}
