//! Coordinates in KML, GPX and GML. GDAL reads a word among them as 0, and `10,5` as 10 or as two numbers, and says nothing.

use std::io::BufReader;

use geowarrant_protocol::{Result, Warning, bail, clip};
use geowarrant_workspace::CheckedPath;
use quick_xml::events::{BytesStart, Event};

use crate::table;
use crate::vector::INCOMPLETE;

/// Elsewhere, an element called `pos` or `coordinates` is an attribute.
const SHAPES: &[&str] =
    &["Point", "LineString", "LinearRing", "LineStringSegment", "Arc", "ArcString", "Circle", "Track"];
const GPX_POINTS: &[&str] = &["wpt", "rtept", "trkpt"];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Kml,
    Gpx,
    Gml,
}

/// How an element lists its numbers.
#[derive(Clone, Copy)]
enum Listing {
    /// Commas within a position, and spaces between positions.
    Tuples,
    Spaced,
}

/// `source` is the XML itself, and `path` the file that the user knows. XML that is not well formed is left to GDAL.
pub fn check(source: &CheckedPath, path: &CheckedPath, dialect: Dialect) -> Result<Option<Warning>> {
    // Digits and tags are the same in every encoding that has no byte-order mark.
    let Ok(text) = table::decode(source, None) else { return Ok(None) };
    let mut reader = quick_xml::Reader::from_reader(BufReader::with_capacity(1 << 16, text));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut is_in_shape, mut listing, mut numbers, mut unplaced) =
        (Vec::new(), false, None, String::new(), 0);
    let mut slots = Slots::default();
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        if dialect == Dialect::Kml && event.as_ref().is_ok_and(|event| slots.is_taken_twice(event)) {
            bail!(
                "invalid_geometry",
                "Placemark {} of {path} has several geometries or outer rings side by side, and only the last would be read. Put them in a MultiGeometry, each ring in a Polygon of its own.",
                slots.placemarks
            );
        }
        let fault = match event {
            Ok(Event::Start(tag)) if dialect == Dialect::Gpx && GPX_POINTS.contains(&tag.local_name().as_ref()) => {
                is_in_shape = true;
                let [x, y] = ["lon", "lat"].map(|name| attribute(&tag, name).unwrap_or_default());
                // A line is whole without a point that had no fix, but a waypoint is a row of its own.
                let is_blank = x.is_empty() && y.is_empty() && tag.local_name().as_ref() != "wpt";
                unplaced += u64::from(is_blank);
                let is_sound = is_blank || (dialect.is_number(&x) && dialect.is_number(&y));
                (!is_sound).then(|| format!("lat={y} lon={x}"))
            }
            Ok(Event::Start(tag)) => {
                is_in_shape |= SHAPES.contains(&tag.local_name().as_ref());
                listing = dialect.listing(&tag).filter(|_| is_in_shape);
                numbers.clear();
                continue;
            }
            Ok(event @ (Event::Text(_) | Event::CData(_))) if listing.is_some() => {
                numbers += &event;
                continue;
            }
            // Such as &#10; between two positions.
            Ok(Event::GeneralRef(reference)) if listing.is_some() => {
                numbers.extend(reference.resolve_char_ref().ok().flatten());
                continue;
            }
            Ok(Event::End(tag)) => {
                is_in_shape &= !SHAPES.iter().chain(GPX_POINTS).any(|name| *name == tag.local_name().as_ref());
                listing.take().and_then(|listing| dialect.misread(&numbers, listing))
            }
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => continue,
        };
        if let Some(fault) = fault {
            bail!(
                "invalid_geometry",
                "{path} has {:?} among its coordinates, which would be misread. {}, each a plain number with a decimal point.",
                clip(&fault, 60),
                dialect.remedy()
            );
        }
    }
    if slots.links > 0 {
        let message = format!(
            "{path} has {} NetworkLink(s), and what they lead to was not read. Open those files by themselves.",
            slots.links
        );
        return Ok(Some(Warning { code: INCOMPLETE.to_owned(), message }));
    }
    let message = format!("{unplaced} point(s) of {path} have no lat and lon, and were left out.");
    Ok((unplaced > 0).then(|| Warning { code: "rows_skipped".to_owned(), message }))
}

/// A KML placemark has room for one geometry, and a polygon for one outer ring.
#[derive(Default)]
struct Slots {
    placemarks: u64,
    links: u64,
    /// For each open element: what it has room for once, and whether it has that.
    open: Vec<(&'static [&'static str], bool)>,
}

impl Slots {
    fn is_taken_twice(&mut self, event: &Event) -> bool {
        let Event::Start(tag) = event else {
            self.open.pop_if(|_| matches!(event, Event::End(_)));
            return false;
        };
        let name = tag.local_name().into_inner();
        let slot = self.open.last_mut().filter(|(single, _)| single.contains(&name));
        let was_taken = slot.is_some_and(|(_, is_taken)| std::mem::replace(is_taken, true));
        self.placemarks += u64::from(name == "Placemark");
        self.links += u64::from(name == "NetworkLink");
        let single: &[&str] = match name {
            "Placemark" => &["Point", "LineString", "LinearRing", "Polygon", "MultiGeometry", "Track", "MultiTrack"],
            "Polygon" => &["outerBoundaryIs"],
            "outerBoundaryIs" => &["LinearRing"],
            _ => &[],
        };
        self.open.push((single, false));
        was_taken
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    Some(tag.try_get_attribute(name).ok()??.value.trim().to_owned())
}

impl Dialect {
    fn listing(self, tag: &BytesStart) -> Option<Listing> {
        // GML 2 lets a file choose its own separators, and GDAL follows them.
        let has_usual = |(name, usual): (&str, &str)| attribute(tag, name).is_none_or(|own| own == usual);
        match (self, tag.local_name().as_ref()) {
            (Self::Kml, "coordinates") => Some(Listing::Tuples),
            (Self::Gml, "coordinates") => {
                [("decimal", "."), ("cs", ","), ("ts", "")].into_iter().all(has_usual).then_some(Listing::Tuples)
            }
            (Self::Kml, "coord") | (Self::Gml, "pos" | "posList") | (Self::Gpx, "ele") => Some(Listing::Spaced),
            _ => None,
        }
    }

    /// Only GML's reader takes NaN for 0. From the others it reaches the check that every vertex gets.
    fn is_number(self, word: &str) -> bool {
        word.parse::<f64>().is_ok_and(|number| number.is_finite() || self != Self::Gml)
    }

    /// The first position that would not be read as it was meant.
    fn misread(self, numbers: &str, listing: Listing) -> Option<String> {
        let mut words = numbers.split_ascii_whitespace().peekable();
        let mut position = String::new();
        // Beside a decimal point, a comma is no decimal mark.
        let is_lenient = self == Self::Gml && numbers.contains('.');
        while let Some(word) = words.next() {
            position += word;
            let goes_on = words.peek().is_some_and(|next| word.ends_with(',') || next.starts_with(','));
            if goes_on {
                continue;
            }
            let parts = position.trim_end_matches(',').split_terminator(',');
            let fits = match (listing, parts.clone().count()) {
                (_, 0) | (Listing::Spaced, 1) | (Listing::Tuples, 2 | 3) => true,
                _ => is_lenient,
            };
            if !fits || !parts.into_iter().all(|part| self.is_number(part)) {
                return Some(position);
            }
            position.clear();
        }
        None
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Kml => "Write lon,lat or lon,lat,height with a space between positions",
            Self::Gpx => "Give every point its lat and lon, and an ele if it has one",
            Self::Gml => "Give every position two or three coordinates",
        }
    }
}
