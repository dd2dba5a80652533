//! GeoTIFF compression methods.

use geowarrant_kit::prelude::*;

use crate::{choices, filter, listed, rows};

/// Name, whether it is lossless, what it does and what it suits.
const METHODS: &str = "\
deflate | lossless | The method of zip files. With a predictor it packs smooth surfaces well. | Any data, and any reader
zstd | lossless | About as small as deflate, and much faster. Old software cannot read it. | Large rasters read by current software
lzw | lossless | Read by nearly everything, but it can make noisy or floating-point data larger. | Classes, and old software
packbits | lossless | Shortens only runs of equal bytes. | Masks with large uniform areas
none | lossless | Cells as they are. | Scratch files that are read many times
jpeg | lossy | Changes every cell a little, most of all along edges. 8 bits only. | Photographs to look at
webp | lossy | Smaller than JPEG, and keeps an alpha band. Three or four 8-bit bands only. | Colour imagery for the web";

/// The main values of raster_convert's `compression`. `lossless` or `lossy` narrows them; any other word gives all.
#[input]
pub struct Compression {
    kind: String,
}

impl Resource for Compression {
    const NAME: &str = "reference_compression";
    const URI_TEMPLATE: &str = "reference://compression/available/{kind}";
    const REFERENCE: Option<&str> = Some("reference://compression/available/all");
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let wanted = filter(&self.kind).filter(|kind| ["lossless", "lossy"].contains(&kind.as_str()));
        let chosen = rows::<4>(METHODS).filter(|[_, kind, ..]| wanted.as_ref().is_none_or(|wanted| wanted == kind));
        Ok(listed(chosen.map(|[name, kind, description, best_for]| json!({"name": name, "description": description, "best_for": best_for, "lossless": kind == "lossless"}))))
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        choices(["lossless", "lossy"])
    }
}
