//! An image's bands as the service describes them, and one data type for them all with room for a nodata value.

use geowarrant_expression::{Arguments, Object};
use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::integer_range;

use crate::computation::Computation;

/// Each with the algorithm that casts to it, and its bytes.
const INTEGER_TYPES: &[(&str, &str, u32)] =
    &[("uint8", "toUint8", 1), ("uint16", "toUint16", 2), ("int16", "toInt16", 2), ("int32", "toInt32", 4)];
/// A float holds every integer up to this.
const EXACT_IN_FLOAT32: f64 = (1 << 24) as f64;

pub struct Pixels {
    pub dtype: &'static str,
    cast: &'static str,
    pub bytes: u32,
    /// What masked cells are sent as. The service sends them as 0 otherwise.
    pub fill: f64,
}

impl Pixels {
    /// `bands` are those of the image's description.
    pub fn of(bands: &[Value]) -> Result<Self> {
        if bands.is_empty() {
            bail!(
                "no_data",
                "The image has no bands, as happens when a collection is empty. Check its dates, place and filters."
            );
        } else if let Some(band) = bands.iter().find(|band| band["data_type"]["dimensions"].as_u64() > Some(0)) {
            bail_argument!(
                "The band {} holds arrays. Make plain bands of it first, with arrayFlatten or arrayGet.",
                text(&band["id"])
            );
        }
        let of_kind = |precision: &'static str| {
            bands.iter().map(|band| &band["data_type"]).filter(move |kind| kind["precision"] == precision)
        };
        let ends =
            |name: &'static str, unknown: f64| of_kind("int").map(move |kind| kind[name].as_f64().unwrap_or(unknown));
        let (low, high) = (ends("min", f64::MIN).fold(0.0, f64::min), ends("max", f64::MAX).fold(0.0, f64::max));
        let with_room = |&(dtype, cast, bytes): &(&'static str, &'static str, u32)| {
            let (least, most) = integer_range(dtype).filter(|(least, most)| *least <= low && high <= *most)?;
            let fill = if least < 0.0 && least < low { least } else { Some(most).filter(|most| *most > high)? };
            Some(Self { dtype, cast, bytes, fill })
        };
        let (integers, floats) = (of_kind("int").count(), of_kind("float").count());
        let float = |dtype, cast, bytes| Self { dtype, cast, bytes, fill: f32::MIN.into() };
        Ok(match INTEGER_TYPES.iter().filter(|_| integers == bands.len()).find_map(with_room) {
            Some(pixels) => pixels,
            None if integers + floats == bands.len() && low.abs().max(high) <= EXACT_IN_FLOAT32 => {
                float("float32", "toFloat", 4)
            }
            None => float("float64", "toDouble", 8),
        })
    }

    pub fn is_float(&self) -> bool {
        self.dtype.starts_with("float")
    }

    /// The image in this type, with the fill value wherever it is masked or has ended.
    pub fn filled(&self, computation: &mut Computation, image: Object) -> Result<Object> {
        let fill = if self.is_float() { json!(self.fill) } else { json!(self.fill as i64) };
        let whole = computation.client.method(image, "unmask", Arguments::of([fill.into(), json!(false).into()]))?;
        computation.client.method(whole, self.cast, Arguments::default())
    }
}
