//! Sidecars that place a dataset. Their readers take as much of a number as they understand, and so place it elsewhere.

use geowarrant_protocol::{Result, bail, clip};
use geowarrant_workspace::{CheckedPath, sidecars};

use super::text_grid::is_number;

/// Every CRS states its unit of angle in radians, and both a degree and a grad begin so.
const SIGN: &str = "\",0,01";

/// `files` are the dataset's own.
pub fn check_prj(files: &[CheckedPath]) -> Result<()> {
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

/// `used` are the files that GDAL has read, so one that it ignores does no harm.
pub fn check_world_file(used: &[CheckedPath]) -> Result<()> {
    for file in used.iter().filter(|file| sidecars::is_world_file(file)) {
        let text = file.open().and_then(std::io::read_to_string).unwrap_or_default();
        if let Some(word) =
            text.lines().filter_map(|line| line.split_whitespace().next()).take(6).find(|word| !is_number(word))
        {
            bail!(
                "unreadable_dataset",
                "The world file {file} has {:?}, which is no plain number. Correct it.",
                clip(word, 40)
            );
        }
    }
    Ok(())
}
