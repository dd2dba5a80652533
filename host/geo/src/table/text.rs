//! Delimited text: its encoding and its delimiter.

use std::collections::HashMap;
use std::io::{self, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use geowarrant_protocol::{Error, Result, clip, err, err_argument};
use geowarrant_workspace::CheckedPath;

use super::block::Block;
use super::{Blocks, Origin, malformed, quotes};

/// A comma comes last, since it also stands in numbers and sentences.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];
const MOST_ROW_BYTES: usize = 1 << 30;
const OPENING_BYTES: u64 = 256 << 10;

fn encoding_named(label: &str) -> Option<&'static Encoding> {
    let label = label.to_lowercase().replace('_', "-").replace("latin-", "latin");
    Encoding::for_label_no_replacement(label.trim_end_matches("-sig").trim_end_matches("-bom").as_bytes())
}

pub(super) fn read(path: &CheckedPath, stated: Option<&str>) -> Result<Origin> {
    let failed = |cause| Error::io(&format!("read {path}"), &cause);
    let unknown = |label| {
        err_argument!("src_encoding {:?} is unknown. Use a name such as UTF-8, CP1252 or UTF-16.", clip(label, 40))
    };
    let encoding = stated.map(|label| encoding_named(label).ok_or_else(|| unknown(label))).transpose()?;
    let mut opening = Vec::new();
    decode(path, encoding).and_then(|text| text.take(OPENING_BYTES).read_to_end(&mut opening)).map_err(failed)?;
    if opening.contains(&0) {
        return Err(malformed(
            path,
            "it is not text in UTF-8. If it is UTF-16, pass that as src_encoding; if it is a workbook, give it the extension .xlsx",
        ));
    }
    // Excel's own way to say it.
    let announced = match opening.strip_prefix(b"\"").unwrap_or(&opening) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, b'\r' | b'\n' | b'"', ..] => Some(*delimiter),
        _ => None,
    };
    let delimiter = announced.unwrap_or_else(|| likeliest_delimiter(&opening));

    let unclosed = decode(path, encoding)
        .and_then(|text| quotes::first_unclosed(io::BufReader::with_capacity(1 << 17, text), delimiter));
    if let Some(line) = unclosed.map_err(failed)? {
        return Err(malformed(
            path,
            &format!("line {line} opens a quote that swallows the rows after it. Close the quote"),
        ));
    }

    let file = path.clone();
    let blocks = move || {
        let text = decode(&file, encoding).map_err(|cause| Error::io(&format!("read {file}"), &cause))?;
        let (file, mut reader, mut record) =
            (file.clone(), parser(delimiter).from_reader(text), csv::StringRecord::new());
        let mut is_announcement = announced.is_some();
        let mut next = move || {
            let mut block = Block::default();
            while !block.is_full()
                && reader
                    .read_record(&mut record)
                    .map_err(|cause| malformed(&file, &format!("{cause}. Copy or export it again")))?
            {
                // The decoder puts this in place of what it cannot read.
                if !record.as_slice().is_ascii() && record.as_slice().contains(char::REPLACEMENT_CHARACTER) {
                    return Err(err!(
                        "unknown_encoding",
                        "Line {} of {file} is not {}: {:?}. Pass its true encoding as src_encoding, such as CP1252 for a file from Excel in Western Europe or the Americas, or save it as UTF-8.",
                        record.position().map_or(0, csv::Position::line),
                        encoding.map_or("UTF-8", Encoding::name),
                        clip(&Vec::from_iter(&record).join(","), 80)
                    ));
                } else if record.as_slice().len() > MOST_ROW_BYTES {
                    return Err(malformed(
                        &file,
                        &format!("a row has more than {} MiB. Save it as a .gpkg", MOST_ROW_BYTES >> 20),
                    ));
                } else if !std::mem::take(&mut is_announcement) {
                    block.push_fields(&record);
                }
            }
            Ok(Some(block).filter(|block| block.rows().len() > 0))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())) as Blocks)
    };
    Ok(Origin {
        name: path.stem(),
        blocks: Box::new(blocks),
        delimiter: Some(delimiter),
        declared: declared_types(path),
        notes: Vec::new(),
    })
}

fn parser(delimiter: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(1 << 17);
    builder
}

/// A byte-order mark overrides `encoding`.
pub fn decode(path: &CheckedPath, encoding: Option<&'static Encoding>) -> io::Result<impl Read + use<>> {
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(encoding.or(Some(encoding_rs::UTF_8)))
        .bom_override(true)
        .strip_bom(true)
        .build(path.open()?))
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
