//! Heights are converted, or left as they are under a CRS that does not claim otherwise. They are never relabelled.

use geowarrant_kit::prelude::*;

/// What the data says of its heights.
#[derive(Clone, Copy, PartialEq)]
pub enum Stated {
    /// There are none, so any label is harmless.
    Absent,
    /// Its CRS says what they are, if it has heights at all.
    ByCrs,
    /// Only its format does. GeoJSON's are ellipsoidal by the standard, and as often above the sea.
    ByFormat,
}

/// The CRS to write in, and whether heights are converted on the way. `points` are spread over the data.
pub fn settle(source: &Crs, target: Crs, stated: Stated, points: &[Point]) -> Result<(Crs, bool)> {
    let unlabelled = |cause: String| {
        let horizontal = target.horizontal()?;
        warning!(
            "heights_unchanged",
            "Heights are unchanged, so the output is in {} alone. {cause}",
            horizontal.label()
        );
        Ok((horizontal, false))
    };
    match (source.height_reference(), target.height_reference()) {
        _ if stated == Stated::Absent => Ok((target, false)),
        (Some(from), None) if stated == Stated::ByCrs => {
            warning!(
                "vertical_crs_dropped",
                "Heights are unchanged and still in {from}, which the output's CRS does not record."
            );
            Ok((target, false))
        }
        (None, Some(to)) => unlabelled(format!(
            "The source does not say what they are measured from. If that is {to}, or to convert them, state its vertical CRS in src_crs, as in EPSG:4326+5773."
        )),
        (Some(from), Some(to)) if from != to => {
            let shifts = source.transformer_to(&target)?.height_shifts(points)?;
            let Some((point, _)) = points.iter().zip(shifts).find(|(_, shift)| shift.is_nan()) else {
                return Ok((target, true));
            };
            let refusal = source.heights_not_convertible(&target, *point)?;
            if stated == Stated::ByFormat { unlabelled(refusal.message) } else { Err(refusal) }
        }
        _ => Ok((target, false)),
    }
}
