//! A .prj that was written with decimal commas. PROJ reads each number up to its comma, and gives another CRS.

use geowarrant_protocol::{Result, bail};
use geowarrant_workspace::CheckedPath;

/// Every CRS states its unit of angle in radians, and both a degree and a grad begin so.
const SIGN: &str = "\",0,01";

/// `files` are the dataset's own.
pub fn check(files: &[CheckedPath]) -> Result<()> {
    for file in files.iter().filter(|file| file.extension() == "prj") {
        if file.open().and_then(std::io::read_to_string).is_ok_and(|text| text.contains(SIGN)) {
            bail!(
                "unreadable_dataset",
                "{file} has decimal commas, so it would be read as another CRS. Remove that file, and pass src_crs."
            );
        }
    }
    Ok(())
}
