//! `raster_reproject` and `vector_reproject`.

mod raster;
mod vector;

use geowarrant_sdk::prelude::*;

plugin! { name: "reproject", tools: [raster::RasterReproject, vector::VectorReproject] }

/// Heights are carried over as they are, so a target that says otherwise would mislabel them.
fn check_heights(source: &Crs, target: &Crs) -> Result<()> {
    match (source.vertical_name(), target.vertical_name()) {
        (Some(from), Some(to)) if from != to => {
            return Err(Error::invalid_argument(format!(
                "The heights are in {from} and dst_crs asks for {to}, but heights are not converted. Give only the horizontal CRS."
            )));
        }
        (Some(from), None) => call::warn(
            "vertical_crs_dropped",
            format!("Heights are unchanged and still in {from}, which the output's CRS does not record."),
        ),
        (None, Some(to)) => call::warn(
            "vertical_crs_assumed",
            format!("The source has no vertical CRS. Its heights are unchanged, and now labelled {to}."),
        ),
        _ => {}
    }
    Ok(())
}
