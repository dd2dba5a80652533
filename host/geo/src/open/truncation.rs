//! Formats whose libraries read zeros past the end of a truncated file, never return from it, or pass over it.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use gdal::{Dataset, Metadata};
use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;

use super::damaged;

/// `files` are the dataset's own.
pub fn check(path: &CheckedPath, files: &[CheckedPath], dataset: &Dataset) -> Result<()> {
    if let Some(sidecar) = files.iter().find(|file| *file != path && is_cut_sidecar(file).unwrap_or(false)) {
        return Err(damaged(path, &format!("its sidecar {} is cut short", sidecar.file_name())));
    }
    let needed = match dataset.driver().short_name().as_str() {
        "netCDF" => path.open().and_then(|file| classic_netcdf_size(BufReader::new(file))).ok(),
        "ENVI" => envi_size(dataset),

        _ => None,
    };
    match (needed, path.metadata()) {
        (Some(needed), Ok(found)) if found.len() < needed => {
            Err(damaged(path, &format!("it has {} bytes where its header calls for {needed}", found.len())))
        }
        _ => Ok(()),
    }
}

/// GDAL goes on without these, and so without attributes, or the CRS, nodata and classes that they may hold.
fn is_cut_sidecar(sidecar: &CheckedPath) -> io::Result<bool> {
    let (name, mut bytes) = (sidecar.file_name().to_lowercase(), Vec::new());
    if name.ends_with(".dbf") {
        let file = sidecar.open()?;
        (&file).take(32).read_to_end(&mut bytes)?;
        return Ok(bytes.len() < 32 || file.metadata()?.len() < u16::from_le_bytes([bytes[8], bytes[9]]).into());
    } else if name.ends_with(".aux.xml") {
        let mut file = sidecar.open()?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4096)))?;
        file.read_to_end(&mut bytes)?;
        let end = String::from_utf8_lossy(&bytes).replace(char::is_whitespace, "");
        return Ok(!end.is_empty() && !["</PAMDataset>", "<PAMDataset/>"].iter().any(|close| end.contains(close)));
    }
    Ok(false)
}

fn envi_size(dataset: &Dataset) -> Option<u64> {
    let number = |key| dataset.metadata_item(key, "ENVI").and_then(|text| text.parse::<u64>().ok()).unwrap_or(0);
    let (width, height) = dataset.raster_size();
    let cell = u64::from(dataset.rasterband(1).ok()?.band_type().bytes());
    let data =
        [width, height, dataset.raster_count()].iter().fold(cell, |size, factor| size.saturating_mul(*factor as u64));
    (number("file_compression") == 0).then_some(data.saturating_add(number("header_offset")))
}

/// Where the last variable ends, by the header of a CDF-1 or CDF-2 file (NetCDF Classic Format Specification).
fn classic_netcdf_size(file: impl Read) -> io::Result<u64> {
    const STREAMING: u64 = 0xffff_ffff;
    let mut header = Header(file);
    let wide_offsets = match header.word()? {
        0x4344_4601 => false,
        0x4344_4602 => true,
        _ => return Ok(0),
    };
    let records = Some(header.word()?).filter(|count| *count != STREAMING).unwrap_or(0);
    let dimensions = header.list(|header| header.name().and_then(|()| header.word()))?;
    header.attributes()?;
    let variables = header.list(|header| {
        header.name()?;
        let shape = (0..header.word()?).map(|_| Ok(dimensions.get(header.word()? as usize).copied().unwrap_or(1)));
        let shape = shape.collect::<io::Result<Vec<u64>>>()?;
        header.attributes()?;
        let size = shape.iter().fold(header.type_size()?, |size, length| size.saturating_mul(*length.max(&1)));
        let _padded_size = header.word()?;
        let begin = if wide_offsets { header.word()? << 32 | header.word()? } else { header.word()? };
        Ok((shape.first() == Some(&0), begin, size))
    })?;

    let record_parts: Vec<u64> =
        variables.iter().filter(|(per_record, ..)| *per_record).map(|(.., size)| *size).collect();
    let record_size = match record_parts[..] {
        [unpadded] => unpadded,
        _ => record_parts.iter().fold(0u64, |sum, size| sum.saturating_add(size.saturating_add(3) & !3)),
    };
    let end = |&(per_record, begin, size): &(bool, u64, u64)| match (per_record, records) {
        (false, _) => begin.saturating_add(size),
        (true, 0) => 0,
        (true, _) => record_size.saturating_mul(records - 1).saturating_add(begin).saturating_add(size),
    };
    Ok(variables.iter().map(end).max().unwrap_or(0))
}

struct Header<R>(R);

impl<R: Read> Header<R> {
    fn word(&mut self) -> io::Result<u64> {
        let mut bytes = [0; 4];
        self.0.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes).into())
    }

    fn skip_padded(&mut self, bytes: u64) -> io::Result<()> {
        io::copy(&mut self.0.by_ref().take(bytes.next_multiple_of(4)), &mut io::sink()).map(drop)
    }

    fn name(&mut self) -> io::Result<()> {
        let length = self.word()?;
        self.skip_padded(length)
    }

    fn type_size(&mut self) -> io::Result<u64> {
        Ok(match self.word()? {
            3 => 2,
            4 | 5 => 4,
            6 => 8,
            _ => 1,
        })
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> io::Result<T>) -> io::Result<Vec<T>> {
        let _tag = self.word()?;
        (0..self.word()?).map(|_| item(self)).collect()
    }

    fn attributes(&mut self) -> io::Result<()> {
        let skipped = self.list(|header| {
            header.name()?;
            let bytes = header.type_size()? * header.word()?;
            header.skip_padded(bytes)
        });
        skipped.map(drop)
    }
}
