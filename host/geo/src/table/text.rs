//! Delimited text: its encoding and its delimiter.

use std::collections::HashMap;
use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use geowarrant_protocol::{Error, Result, Warning, bail, clip, err_argument};
use geowarrant_workspace::CheckedPath;

use super::cell::Cell;
use super::{Origin, Records, malformed, quotes};

/// A comma comes last, since it also stands in numbers and sentences.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];
const OPENING_BYTES: u64 = 256 << 10;

fn encoding_named(label: &str) -> Option<&'static Encoding> {
    let label = label.to_lowercase().replace('_', "-").replace("latin-", "latin");
    Encoding::for_label_no_replacement(label.trim_end_matches("-sig").trim_end_matches("-bom").as_bytes())
}

pub(super) fn read(path: &CheckedPath, stated: Option<&str>) -> Result<Origin> {
    let failed = |cause| Error::io(&format!("read {path}"), &cause);
    let mut notes = Vec::new();
    let encoding = choose_encoding(path, stated, &mut notes)?;
    let mut opening = Vec::new();
    decode(path, encoding).and_then(|text| text.take(OPENING_BYTES).read_to_end(&mut opening)).map_err(failed)?;
    if opening.contains(&0) {
        return Err(malformed(path, "it is not text. If it is a workbook, give it the extension .xlsx"));
    }
    // Excel's own way to say it.
    let announced = match opening.strip_prefix(b"\"").unwrap_or(&opening) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, b'\r' | b'\n' | b'"', ..] => Some(*delimiter),
        _ => None,
    };
    let delimiter = announced.unwrap_or_else(|| likeliest_delimiter(&opening));

    let unclosed = decode(path, encoding).and_then(|text| quotes::first_unclosed(io::BufReader::new(text), delimiter));
    if let Some(line) = unclosed.map_err(failed)? {
        return Err(malformed(
            path,
            &format!("line {line} opens a quote that swallows the rows after it. Close the quote"),
        ));
    }

    let file = path.clone();
    let records = move || {
        let text = decode(&file, encoding).map_err(|cause| Error::io(&format!("read {file}"), &cause))?;
        let file = file.clone();
        let convert = move |record: csv::Result<csv::StringRecord>| match record {
            Ok(record) => Ok(record.iter().map(Cell::of).collect()),
            Err(cause) => Err(malformed(&file, &format!("{cause}. Copy or export it again"))),
        };
        Ok(Box::new(parser(delimiter).from_reader(text).into_records().skip(announced.iter().count()).map(convert))
            as Records)
    };
    Ok(Origin {
        name: path.stem(),
        records: Box::new(records),
        delimiter: Some(delimiter),
        declared: declared_types(path),
        notes,
    })
}

fn parser(delimiter: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

/// A byte-order mark overrides `encoding`.
fn decode(path: &CheckedPath, encoding: &'static Encoding) -> io::Result<impl Read + use<>> {
    Ok(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).strip_bom(true).build(path.open()?))
}

fn choose_encoding(path: &CheckedPath, stated: Option<&str>, notes: &mut Vec<Warning>) -> Result<&'static Encoding> {
    let failed = |cause| Error::io(&format!("read {path}"), &cause);
    let unknown = |label| {
        err_argument!("src_encoding {:?} is unknown. Use a name such as UTF-8, CP1252 or UTF-16.", clip(label, 40))
    };
    let mut start = Vec::new();
    path.open().and_then(|file| file.take(4).read_to_end(&mut start)).map_err(failed)?;
    let by_start = Encoding::for_bom(&start).map(|(encoding, _)| encoding).or(match start[..] {
        [1..=255, 0, 1..=255, 0] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255] => Some(UTF_16BE),
        _ => None,
    });
    let known = by_start.or(stated.map(|label| encoding_named(label).ok_or_else(|| unknown(label))).transpose()?);
    let expected = known.unwrap_or(UTF_8);
    let Some(has_other_letters) = first_fault(path, expected).map_err(failed)? else { return Ok(expected) };
    if known.is_some() || has_other_letters {
        bail!(
            "unknown_encoding",
            "Some of {path} is not {}. Pass its true encoding as src_encoding, or save it again as UTF-8.",
            expected.name()
        );
    }
    notes.push(Warning {
        code: "encoding_assumed".to_owned(),
        message: format!(
            "{path} is not UTF-8, and was read as Windows-1252. If accented letters look wrong, pass src_encoding."
        ),
    });
    Ok(WINDOWS_1252)
}

/// None if the whole file is in this encoding. Otherwise, whether letters beyond ASCII came out well before the fault.
fn first_fault(path: &CheckedPath, encoding: &'static Encoding) -> io::Result<Option<bool>> {
    let (mut file, mut decoder) = (path.open()?, encoding.new_decoder_with_bom_removal());
    let (mut bytes, mut text, mut other_bytes) = (vec![0; 1 << 16], vec![0; 4 << 16], 0);
    loop {
        let count = file.read(&mut bytes)?;
        let (outcome, _, written) = decoder.decode_to_utf8_without_replacement(&bytes[..count], &mut text, count == 0);
        other_bytes += text[..written].iter().filter(|byte| !byte.is_ascii()).count();
        match outcome {
            // One such letter can be chance.
            encoding_rs::DecoderResult::Malformed(..) => return Ok(Some(other_bytes > 3)),
            _ if count == 0 => return Ok(None),
            _ => {}
        }
    }
}

/// The one that splits most rows into one number of fields.
fn likeliest_delimiter(opening: &[u8]) -> u8 {
    let agreeing_rows = |delimiter: u8| {
        let mut counts = HashMap::new();
        for record in parser(delimiter)
            .from_reader(opening)
            .into_byte_records()
            .take(200)
            .flatten()
            .filter(|record| record.len() > 1)
        {
            *counts.entry(record.len()).or_insert(0) += 1;
        }
        // A delimiter is in the header and the data alike, while a stray one is in few rows.
        counts.values().max().map(|most| most + counts.values().sum::<usize>())
    };
    let rows = parser(b',').from_reader(opening).into_byte_records().take(200).count();
    let scores = DELIMITERS.into_iter().rev().filter_map(|delimiter| Some((delimiter, agreeing_rows(delimiter)?)));
    scores
        .filter(|(_, score)| *score * 4 > rows)
        .max_by_key(|(_, score)| *score)
        .map_or(b',', |(delimiter, _)| delimiter)
}

/// GDAL and QGIS keep a CSV file's column types in a sidecar.
fn declared_types(path: &CheckedPath) -> Vec<String> {
    let sidecar =
        ["csvt", "CSVT"].iter().find_map(|extension| path.sibling(&format!("{}.{extension}", path.stem())).open().ok());
    let types = sidecar
        .filter(|_| path.extension() == "csv")
        .and_then(|file| parser(b',').from_reader(file.take(OPENING_BYTES)).into_records().next()?.ok());
    types.iter().flatten().map(|name| name.trim().to_lowercase()).collect()
}
