//! What a professional looks for first in a layer.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hasher};

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::Path;

/// Checking stops after the batch that reaches any of these.
const MOST_FEATURES: u64 = 100_000;
const MOST_VERTICES: usize = 1_000_000;
const MOST_TEXTS: usize = 100_000;
/// What Windows-1252 shows for the bytes that continue a letter in UTF-8, beside Latin-1's own.
const CONTINUATIONS: &str = "€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ";

#[output]
#[derive(Default)]
pub struct Checks {
    /// How many features were checked, from the first on. In a large layer that is not all.
    checked_count: u64,
    /// Shapes that cross themselves or are otherwise not valid.
    invalid_count: u64,
    /// What is wrong with the first of them.
    #[field(omit_if_empty)]
    invalid_example: Option<String>,
    /// Shapes without a vertex.
    empty_count: u64,
    /// Shapes with the very vertices of an earlier one.
    duplicate_count: u64,
    /// How the polygons' outer rings run: clockwise, counterclockwise or mixed.
    #[field(omit_if_empty)]
    ring_order: Option<String>,
    /// Shapes with an edge that spans over 180 degrees of longitude.
    antimeridian_count: u64,
    /// Fields with letters that are broken, or were read in the wrong encoding before.
    garbled_fields: BTreeSet<String>,
}

#[derive(Default)]
pub struct Checker {
    checks: Checks,
    is_in_degrees: bool,
    shapes: HashSet<u64>,
    vertices: usize,
    texts: usize,
    /// Whether any outer ring runs clockwise, and the other way.
    turns: [bool; 2],
}

impl Checker {
    pub fn new(layer: &Layer) -> Result<Self> {
        Ok(Self {
            is_in_degrees: layer.crs()?.and_then(|crs| crs.turn_of_longitude()) == Some(360.0),
            ..Self::default()
        })
    }

    pub fn add(&mut self, layer: &Layer, batch: &Batch) -> Result<()> {
        if self.checks.checked_count >= MOST_FEATURES || self.vertices >= MOST_VERTICES {
            return Ok(());
        }
        let geometries = batch.geometries();
        for ((paths, fault), kind) in geometries.outlines().iter().zip(geometries.faults()?).zip(geometries.wkb_types())
        {
            self.checks.checked_count += 1;
            self.checks.invalid_count += u64::from(fault.is_some());
            self.checks.invalid_example = self.checks.invalid_example.take().or(fault);
            match paths.iter().all(|path| path.points.is_empty()) {
                true => self.checks.empty_count += u64::from(kind.flat != GeometryType::Unknown),
                false => self.add_shape(paths),
            }
        }
        let fields = if self.texts < MOST_TEXTS { layer.fields() } else { Vec::new() };
        for field in fields.into_iter().filter(|field| field.dtype == "text") {
            // The host refuses a column that is not UTF-8.
            let texts =
                batch.column(&field.name).ok().and_then(|column| from_json::<Vec<Option<String>>>(&column).ok());
            self.texts += texts.as_ref().map_or(0, Vec::len);
            self.checks.garbled_fields.extend(
                texts.is_none_or(|texts| texts.iter().flatten().any(|text| is_garbled(text))).then_some(field.name),
            );
        }
        Ok(())
    }

    fn add_shape(&mut self, paths: &[Path]) {
        let (mut hasher, mut leaps) = (DefaultHasher::new(), false);
        for Path { points, fill } in paths {
            self.vertices += points.len();
            points.iter().for_each(|point| {
                hasher.write_u128(u128::from(point.x.to_bits()) << 64 | u128::from(point.y.to_bits()))
            });
            // An edge from one side of the map to the other, as along a pole, crosses nothing.
            leaps |= points.windows(2).any(|ends| (180.0f64.next_up()..360.0).contains(&(ends[1].x - ends[0].x).abs()));
            let twice_the_area = || {
                points
                    .windows(2)
                    .map(|ends| (ends[0].x - ends[1].x) * (ends[0].y + ends[1].y - 2.0 * points[0].y))
                    .sum::<f64>()
            };
            if let Some(area) = (*fill > 0).then(twice_the_area).filter(|area| *area != 0.0) {
                self.turns[usize::from(area > 0.0)] = true;
            }
        }
        self.checks.antimeridian_count += u64::from(leaps && self.is_in_degrees);
        self.checks.duplicate_count += u64::from(!self.shapes.insert(hasher.finish()));
    }

    pub fn finish(self, name: &str) -> Checks {
        let order = match self.turns {
            [true, true] => Some("mixed"),
            [true, false] => Some("clockwise"),
            [false, turns] => turns.then_some("counterclockwise"),
        };
        if !self.checks.garbled_fields.is_empty() {
            let fields =
                report::clip(&Vec::from_iter(self.checks.garbled_fields.iter().map(String::as_str)).join(", "), 200);
            warning!(
                "unknown_encoding",
                "Text in {fields} of {name} looks garbled. For a shapefile or a CSV file, pass its true encoding as src_encoding."
            );
        }
        Checks { ring_order: order.map(str::to_owned), ..self.checks }
    }
}

/// As `Ã©` is for `é`.
fn is_garbled(text: &str) -> bool {
    let continues = |letter: char| ('\u{80}'..='\u{bf}').contains(&letter) || CONTINUATIONS.contains(letter);
    let is_split = |(first, second): (char, char)| {
        ("ÂÃÄÅÐÑ".contains(first) && continues(second)) || (first, second) == ('â', '€')
    };
    !text.is_ascii()
        && (text.contains(char::REPLACEMENT_CHARACTER) || text.chars().zip(text.chars().skip(1)).any(is_split))
}
