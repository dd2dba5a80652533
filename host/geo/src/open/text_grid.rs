//! Grids in text, whose reader in GDAL passes over a missing end and keeps only the digits of a float32.

use std::io::{self, BufRead, BufReader};

use gdal::Dataset;
use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;

use super::damaged;

const HEADER_KEYS: &[&str] = &[
    "ncols", "nrows", "xll", "yll", "cellsize", "dx", "dy", "nodata", "north", "south", "east", "west", "rows", "cols",
    "null:", "type",
];

/// Gives the option to open it with, if the type that GDAL chose would change a value.
pub fn check(path: &CheckedPath, dataset: &Dataset) -> Result<Option<String>> {
    if !["AAIGrid", "GRASSASCIIGrid"].contains(&dataset.driver().short_name().as_str()) {
        return Ok(None);
    }
    let ((width, height), dtype) = (dataset.raster_size(), dataset.rasterband(1).map(|band| band.band_type()));
    let survives = |word: &str| match (&dtype, word.parse::<f64>()) {
        (Ok(dtype), Ok(value)) if dtype.is_integer() => f64::from(value as i32) == value,
        (Ok(dtype), Ok(value)) if dtype.bytes() == 4 && value.abs() < 1e30 => {
            // Any other real is taken to have been a float32 if none of its digits says otherwise.
            let digits = word
                .split(['e', 'E'])
                .next()
                .unwrap_or_default()
                .trim_matches(['-', '+', '0', '.'])
                .replace('.', "")
                .len();
            let single = value as f32;
            f64::from(single) == value
                || (value.fract() != 0.0 && format!("{single:.*e}", digits.max(1) - 1).parse() == Ok(value))
        }
        _ => true,
    };
    match path.open().and_then(|file| survey(BufReader::new(file), survives)) {
        // Asked for a row past the end, GDAL retries every row before it, recursively.
        Ok((cells, _)) if cells < width * height => {
            Err(damaged(path, &format!("it has {cells} values where its header calls for {}", width * height)))
        }
        Ok((_, false)) => Ok(Some("DATATYPE=Float64".to_owned())),
        _ => Ok(None),
    }
}

/// How many words follow the header, and whether all the long ones survive.
fn survey(mut file: impl BufRead, survives: impl Fn(&str) -> bool) -> io::Result<(usize, bool)> {
    const SAFE_LENGTH: usize = 7;
    let (mut line, mut cells, mut is_exact) = (Vec::new(), 0, true);
    while file.read_until(b'\n', &mut line)? > 0 {
        for part in line.split(|byte| *byte == b'\r') {
            let is_key = |key: &&str| {
                part.trim_ascii_start().get(..key.len()).is_some_and(|start| start.eq_ignore_ascii_case(key.as_bytes()))
            };
            if cells == 0 && HEADER_KEYS.iter().any(is_key) {
                continue;
            }
            for word in part.split(|byte| *byte <= b' ').filter(|word| !word.is_empty()) {
                cells += 1;
                is_exact = is_exact && (word.len() <= SAFE_LENGTH || str::from_utf8(word).is_ok_and(&survives));
            }
        }
        line.clear();
    }
    Ok((cells, is_exact))
}
