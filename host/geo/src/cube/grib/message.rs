//! The messages of a GRIB file, found by their sections and handed to GDAL one at a time (WMO Manual on Codes, FM 92).

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// How far a bulletin's header or padding may reach before a message.
const MOST_PADDING: u64 = 1 << 16;
/// Of the sections that are kept in memory.
const MOST_HEADER_BYTES: u64 = 1 << 20;

/// One field. A message of edition 2 may hold several.
#[derive(Clone, Default)]
pub struct Message {
    pub edition: u8,
    discipline: u8,
    /// Section 1 of edition 2.
    identification: Vec<u8>,
    pub product: Vec<u8>,
    pub grid: Arc<[u8]>,
    /// Edition 2: the local section, the packing, the bitmap and the data. Edition 1: the whole message, nothing, the bitmap and the data.
    parts: [Range<u64>; 4],
}

pub fn unsigned(bytes: &[u8], span: Range<usize>) -> Option<u64> {
    Some(bytes.get(span)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
}

/// The first bit is the sign.
pub fn signed(bytes: &[u8], span: Range<usize>) -> Option<f64> {
    let (sign, number) = (1 << (8 * span.len() - 1), unsigned(bytes, span)?);
    Some(if number & sign == 0 { number as f64 } else { -((number - sign) as f64) })
}

fn read(file: &File, span: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; span.end.saturating_sub(span.start) as usize];
    file.read_exact_at(&mut bytes, span.start).map(|()| bytes)
}

fn malformed() -> io::Error {
    io::Error::other("a message is cut short, or its sections do not add up")
}

pub fn index(file: &File) -> io::Result<Vec<Message>> {
    let (size, mut at, mut messages) = (file.metadata()?.len(), 0, Vec::<Message>::new());
    loop {
        let search = |reach: u64| io::Result::Ok(crate::open::grib_start(&read(file, at..size.min(at + reach))?));
        let Some(skipped) = search(256)?.map_or_else(|| search(MOST_PADDING), |found| Ok(Some(found)))? else {
            return if size - at > MOST_PADDING { Err(malformed()) } else { Ok(messages) };
        };
        let (start, known) = (at + skipped as u64, messages.len());
        let head = read(file, start..start + 16).map_err(|_| malformed())?;
        at = if head[7] == 1 {
            first_edition(file, start, &head, &mut messages)
        } else {
            second_edition(file, start, &head, &mut messages)
        }
        .ok_or_else(malformed)?;
        if at > size || read(file, at - 4..at)? != b"7777" || messages.len() == known {
            return Err(malformed());
        }
        // One copy serves all that lie on a grid.
        if let [.., before, last] = &mut messages[..]
            && before.grid == last.grid
        {
            last.grid = before.grid.clone();
        }
    }
}

fn header(file: &File, span: Range<u64>) -> Option<Vec<u8>> {
    Some(span).filter(|span| span.end - span.start <= MOST_HEADER_BYTES).and_then(|span| read(file, span).ok())
}

/// Gives where the message ends.
fn first_edition(file: &File, start: u64, head: &[u8], messages: &mut Vec<Message>) -> Option<u64> {
    let section = |at: u64, is_there: bool| {
        if is_there { Some(at..at + unsigned(&read(file, at..at + 3).ok()?, 0..3)?) } else { Some(at..at) }
    };
    let product = header(file, section(start + 8, true)?).filter(|product| product.len() >= 28)?;
    let grid = section(start + 8 + product.len() as u64, product[7] & 0x80 != 0)?;
    let bitmap = section(grid.end, product[7] & 0x40 != 0)?;
    let (data, stated) = (section(bitmap.end, true)?, unsigned(head, 4..7)?);
    // ECMWF counts a message of over 8 MiB in units of 120 bytes, and puts what is left over in place of the data's length.
    let is_large = stated & 0x80_0000 != 0 && data.end - data.start < 120;
    let end =
        start + if is_large { ((stated & 0x7f_ffff) * 120 + 4).checked_sub(data.end - data.start)? } else { stated };
    let parts = [start..end, 0..0, bitmap, data.start..end.checked_sub(4).filter(|last| *last > data.start)?];
    messages.push(Message { edition: 1, product, grid: header(file, grid)?.into(), parts, ..Message::default() });
    Some(end)
}

fn second_edition(file: &File, start: u64, head: &[u8], messages: &mut Vec<Message>) -> Option<u64> {
    const EARLIER_BITMAP: u8 = 254;
    let (end, mut at, mut defined) = (start.checked_add(unsigned(head, 8..16)?)?, start + 16, 0..0);
    let mut message = Message { edition: 2, discipline: head[6], ..Message::default() };
    while at + 4 < end {
        let opening = read(file, at..at + 6).ok()?;
        let span = Some(at..at + unsigned(&opening, 0..4)?).filter(|span| span.end >= at + 5 && span.end <= end)?;
        at = span.end;
        match (opening[4], opening[5]) {
            (1, _) => message.identification = header(file, span)?,
            (2, _) => message.parts[0] = span,
            (3, _) => message.grid = header(file, span)?.into(),
            (4, _) => message.product = header(file, span)?,
            (5, _) => message.parts[1] = span,
            (6, EARLIER_BITMAP) => message.parts[2] = defined.clone(),
            (6, 0) => (defined, message.parts[2]) = (span.clone(), span),
            (6, _) => message.parts[2] = span,
            (7, _) => {
                message.parts[3] = span;
                messages.push(message.clone());
            }
            _ => return None,
        }
    }
    Some(end)
}

/// Section 3 for one row of points, in which GDAL leaves the values as they are stored.
fn one_row(count: u32) -> Vec<u8> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_be_bytes()));
    let (sphere, northwards) = ([&[0, 0, 0, 0, 6][..], &[0; 15]].concat(), vec![0x40]);
    [
        words(&[72]),
        vec![3, 0],
        words(&[count]),
        sphere,
        words(&[count, 1, 0, u32::MAX, 0, 0]),
        vec![48],
        words(&[0, count - 1, 1, 1]),
        northwards,
    ]
    .concat()
}

impl Message {
    fn framed(&self, sections: &[&[u8]]) -> Vec<u8> {
        let body = sections.concat();
        let head = match self.edition {
            1 => [&(body.len() as u32 + 12).to_be_bytes()[1..], &[1]].concat(),
            _ => [&[0, 0, self.discipline, 2][..], &(body.len() as u64 + 20).to_be_bytes()].concat(),
        };
        [b"GRIB", &head[..], &body, b"7777"].concat()
    }

    /// The same product on four cells, from which GDAL can name it without decoding anything.
    pub fn stub(&self) -> Vec<u8> {
        if self.edition == 2 {
            let packing = [0, 0, 0, 21, 5, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 8, 0];
            return self.framed(&[
                &self.identification,
                &one_row(4),
                &self.product,
                &packing,
                &[0, 0, 0, 6, 6, 255],
                &[0, 0, 0, 9, 7, 0, 0, 0, 0],
            ]);
        }
        let mut product = self.product.clone();
        product[7] = 0x80;
        let grid =
            [0, 0, 32, 0, 255, 0, 0, 2, 0, 2, 0, 0, 0, 0, 0, 0, 0x80, 0, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0x40, 0, 0, 0, 0];
        self.framed(&[&product, &grid, &[0, 0, 16, 8, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0]])
    }

    /// As a file of its own. With `in_a_row`, an edition 2 message has that many points in one row in place of its grid.
    pub fn whole(&self, file: &File, in_a_row: Option<u32>) -> io::Result<Vec<u8>> {
        if self.edition == 1 {
            return read(file, self.parts[0].clone());
        }
        let [local, packing, bitmap, data] = self.parts.clone().map(|span| read(file, span));
        let grid = in_a_row.map_or_else(|| self.grid.to_vec(), one_row);
        Ok(self.framed(&[&self.identification, &local?, &grid, &self.product, &packing?, &bitmap?, &data?]))
    }

    /// As `whole`, with another byte at one place of its grid's section.
    pub fn patched(&self, file: &File, place: usize, byte: u8) -> io::Result<Vec<u8>> {
        let mut bytes = self.whole(file, None)?;
        let before = if self.edition == 1 {
            8 + self.product.len()
        } else {
            16 + self.identification.len() + self.parts[0].clone().count()
        };
        *bytes.get_mut(before + place).ok_or_else(malformed)? = byte;
        Ok(bytes)
    }

    /// In words, where it is no value at an instant.
    pub fn statistic(&self) -> Option<&'static str> {
        match (self.edition, self.processing()?) {
            (1, 3) | (2, 0) => Some("mean"),
            (1, 4) | (2, 1) => Some("total"),
            (2, 2) => Some("maximum"),
            (2, 3) => Some("minimum"),
            _ => None,
        }
    }

    /// The values of an edition 1 message in their stored order, with NaN for the missing. GDAL cannot be handed these in one row.
    pub fn unpack(&self, file: &File, count: usize) -> io::Result<Vec<f64>> {
        let (bitmap, data) = (read(file, self.parts[2].clone())?, read(file, self.parts[3].clone())?);
        let (Some(&flags), Some(&bits @ ..=32)) = (data.get(3), data.get(10)) else { return Err(malformed()) };
        if flags & 0xd0 != 0 {
            return Err(io::Error::other(
                "on such a grid only simple packing is read; grib_set -r -s packingType=grid_simple gives that",
            ));
        }
        let number = |bytes: &[u8], span| signed(bytes, span).ok_or_else(malformed);
        let (binary, decimal) = (number(&data, 4..6)?.exp2(), 10f64.powf(number(&self.product, 26..28)?));
        // The reference value is an IBM float.
        let mantissa = f64::from(u32::from_be_bytes([0, data[7], data[8], data[9]]))
            * if data[6] & 0x80 == 0 { 1.0 } else { -1.0 };
        let (reference, bits, mut position) =
            (mantissa * 16f64.powi(i32::from(data[6] & 0x7f) - 70), usize::from(bits), 88);
        let value = |index: usize| {
            if !bitmap.is_empty() && bitmap.get(6 + index / 8)? & (0x80 >> (index % 8)) == 0 {
                return Some(f64::NAN);
            }
            let (first, end) = (position / 8, (position + bits).div_ceil(8));
            position += bits;
            let packed = (unsigned(&data, first..end)? >> (8 * end - position)) & ((1 << bits) - 1);
            Some((reference + packed as f64 * binary) / decimal)
        };
        (0..count).map(value).collect::<Option<_>>().ok_or_else(malformed)
    }

    /// Its number in an ensemble.
    pub fn member(&self) -> Option<u64> {
        const ECMWF: u8 = 98;
        const NCEP: u8 = 7;
        let product = &self.product[..];
        match (self.edition, product) {
            (2, _) if matches!(unsigned(product, 7..9)?, 41 | 43) => unsigned(product, 37..38),
            (2, _) => matches!(unsigned(product, 7..9)?, 1 | 11 | 60 | 61).then(|| unsigned(product, 35..36))?,
            (_, [_, _, _, _, ECMWF, ..]) if matches!(product.get(40)?, 15 | 16) => unsigned(product, 49..51),
            (_, [_, _, _, _, ECMWF, ..]) => {
                unsigned(product, 49..50).filter(|number| *number > 0 || matches!(product[42], 10 | 11))
            }
            (_, [_, _, _, _, NCEP, ..]) if product.get(40) == Some(&1) => unsigned(product, 41..43),
            _ => None,
        }
    }

    /// What tells a mean, an extreme or a total over time, or one derived from an ensemble, from a value at an instant.
    pub fn processing(&self) -> Option<u64> {
        let byte = |at: usize| unsigned(&self.product, at..at + 1);
        match (self.edition, unsigned(&self.product, 7..9)?) {
            (1, _) => byte(20).filter(|indicator| ![0, 1, 10].contains(indicator)),
            (_, 0 | 1) => None,
            (_, 8) => byte(46),
            (_, 11) => byte(49),
            // The chemical or the aerosol, and its sizes.
            (_, 40..=43 | 57 | 58) => unsigned(&self.product, 7..13),
            (_, 44..=49) => unsigned(&self.product, 11..24),
            (_, template) => Some(template << 8 | byte(34).unwrap_or(0)),
        }
    }
}
