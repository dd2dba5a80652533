//! Shapes as little-endian well-known binary, which `Geometries::decode` takes.

use super::GeometryType;

type Place = [f64; 2];

pub fn point(place: Place) -> Vec<u8> {
    [&[1][..], &GeometryType::Point.code().to_le_bytes(), place.map(f64::to_le_bytes).as_flattened()].concat()
}

pub fn line(path: impl ExactSizeIterator<Item = Place>) -> Vec<u8> {
    let mut wkb = header(GeometryType::LineString, path.len());
    extend(&mut wkb, path);
    wkb
}

/// Closed rings, the shell first.
pub fn polygon(rings: impl ExactSizeIterator<Item = impl ExactSizeIterator<Item = Place>>) -> Vec<u8> {
    let mut wkb = header(GeometryType::Polygon, rings.len());
    for ring in rings {
        wkb.extend((ring.len() as u32).to_le_bytes());
        extend(&mut wkb, ring);
    }
    wkb
}

/// Of encoded parts.
pub fn multi(flat: GeometryType, parts: impl ExactSizeIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut wkb = header(flat, parts.len());
    parts.for_each(|part| wkb.extend(part));
    wkb
}

fn extend(wkb: &mut Vec<u8>, path: impl ExactSizeIterator<Item = Place>) {
    wkb.reserve(16 * path.len());
    path.for_each(|place| wkb.extend_from_slice(place.map(f64::to_le_bytes).as_flattened()));
}

/// With the count of points, rings or parts.
fn header(flat: GeometryType, count: usize) -> Vec<u8> {
    [&[1][..], &flat.code().to_le_bytes(), &(count as u32).to_le_bytes()].concat()
}
