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
    let mut room = vec![0; zlib_rs::compress_bound(bytes.len())];
    let (packed, outcome) = zlib_rs::compress_slice(&mut room, bytes, zlib_rs::DeflateConfig::new(2));
    assert_eq!(outcome, zlib_rs::ReturnCode::Ok, "there is room for any outcome");
    BASE64_STANDARD.encode(packed)
}
