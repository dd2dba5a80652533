//! One layer as the page's script reads it.

use crate::layers::Legend;
use base64::prelude::{BASE64_STANDARD, Engine};
use geowarrant_kit::prelude::*;

/// One layer, with the share of the usual detail that was asked for.
pub struct Part {
    pub data: Value,
    pub legend: Legend,
    /// What the person should know of how it was reduced.
    pub note: Option<String>,
}

pub fn deflated(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 3))
}
