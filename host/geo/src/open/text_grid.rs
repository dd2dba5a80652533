//! Grids in text, whose reader in GDAL takes a word for 0, does not count the values, and keeps only the digits of a float32.

use std::io::{self, BufRead, BufReader};

use gdal::Dataset;
use geowarrant_protocol::{Result, bail, clip};
use geowarrant_workspace::CheckedPath;

use super::damaged;

const PLACING_KEYS: &[&str] =
    &["ncols", "nrows", "xll", "yll", "cellsize", "dx", "dy", "north", "south", "east", "west", "rows", "cols"];

/// Gives the option to open it with, if the type that GDAL chose would change a value.
pub fn check(path: &CheckedPath, dataset: &Dataset) -> Result<Option<String>> {
    if !["AAIGrid", "GRASSASCIIGrid"].contains(&dataset.driver().short_name().as_str()) {
        return Ok(None);
    }
    let ((width, height), dtype) = (dataset.raster_size(), dataset.rasterband(1).map(|band| band.band_type()));
    let survives = |word: &str| match (&dtype, number(word)) {
        (Ok(dtype), Some(value)) if dtype.is_integer() => f64::from(value as i32) == value,
        (Ok(dtype), Some(value)) if dtype.bytes() == 4 && value.abs() < 1e30 => {
            // Any other real is taken to have been a float32 if none of its digits says otherwise.
            let digits = word
                .split(['e', 'E'])
                .next()
                .unwrap_or_default()
                .trim_matches(['-', '+', '0', '.', ','])
                .replace(['.', ','], "")
                .len();
            let single = value as f32;
            f64::from(single) == value
                || (value.fract() != 0.0 && format!("{single:.*e}", digits.max(1) - 1).parse() == Ok(value))
        }
        _ => true,
    };
    let Ok(survey) = path.open().and_then(|file| Survey::of(BufReader::new(file), survives)) else { return Ok(None) };
    let Survey { cells, nodata, .. } = &survey;
    if let Some(line) = &survey.bad_header {
        bail!("unreadable_dataset", "The header of {path} has {line:?}, which is no plain number. Correct it.");
    } else if let Some((cell, word)) = &survey.bad_cell {
        let (row, column) = (cell / width + 1, cell % width + 1);
        bail!(
            "unreadable_dataset",
            "Row {row}, column {column} of {path} is {word:?}, which is no plain number. For a missing value, write the header's nodata value."
        );
    } else if survey.has_zero && !nodata.is_empty() && !is_number(nodata) && nodata != "null" {
        bail!(
            "unreadable_dataset",
            "{path} marks missing values with {nodata:?}, which cannot be told from its zeros. Replace that with a number such as -9999, in the header too."
        );
    } else if *cells != width * height {
        // Asked for a row past the end, GDAL retries every row before it, recursively. One value too many in each row shears the grid.
        return Err(damaged(path, &format!("it has {cells} values where its header calls for {}", width * height)));
    }
    Ok(survey.needs_float64.then(|| "DATATYPE=Float64".to_owned()))
}

/// As GDAL reads them: with either decimal mark, and with the spellings of NaN on Windows.
fn number(word: &str) -> Option<f64> {
    match word.trim_end_matches(',') {
        "1.#QNAN" | "-1.#QNAN" | "-1.#IND" => Some(f64::NAN),
        word => word.parse().or_else(|_| word.replacen(',', ".", 1).parse()).ok(),
    }
}

pub(super) fn is_number(word: &str) -> bool {
    number(word).is_some()
}

#[derive(Default)]
struct Survey {
    /// How many words follow the header.
    cells: usize,
    /// As the header spells it.
    nodata: String,
    has_zero: bool,
    needs_float64: bool,
    bad_header: Option<String>,
    bad_cell: Option<(usize, String)>,
}

impl Survey {
    fn of(mut file: impl BufRead, survives: impl Fn(&str) -> bool) -> io::Result<Self> {
        let (mut bytes, mut survey) = (Vec::new(), Self::default());
        while file.read_until(b'\n', &mut bytes)? > 0 {
            for line in String::from_utf8_lossy(&bytes).split('\r') {
                if survey.cells > 0 || !survey.add_header(line.trim()) {
                    let words = line.split(|letter| letter <= ' ').filter(|word| !word.is_empty());
                    words.for_each(|word| survey.add_cell(word, &survives));
                }
            }
            bytes.clear();
        }
        Ok(survey)
    }

    /// Whether the line is one of the header's.
    fn add_header(&mut self, line: &str) -> bool {
        let is_among = |keys: &[&str]| {
            keys.iter().any(|key| line.get(..key.len()).is_some_and(|start| start.eq_ignore_ascii_case(key)))
        };
        let value = line.split_once([' ', '\t', ':']).and_then(|(_, rest)| rest.split_whitespace().next());
        if is_among(&["nodata", "null:"]) {
            self.nodata = value.unwrap_or_default().to_owned();
        } else if !is_among(PLACING_KEYS) {
            return is_among(&["type", "byteorder", "proj", "zone"]);
        } else if !value.is_some_and(is_number) {
            self.bad_header = Some(clip(line, 60));
        }
        true
    }

    fn add_cell(&mut self, word: &str, survives: impl Fn(&str) -> bool) {
        const SAFE_LENGTH: usize = 7;
        match number(word) {
            Some(value) => {
                self.has_zero |= value == 0.0;
                self.needs_float64 =
                    self.needs_float64 || ((word.len() > SAFE_LENGTH || !value.is_finite()) && !survives(word));
            }
            None if word == self.nodata || self.bad_cell.is_some() => {}
            None => self.bad_cell = Some((self.cells, clip(word, 40))),
        }
        self.cells += 1;
    }
}
