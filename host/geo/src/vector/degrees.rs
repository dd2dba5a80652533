//! Longitudes and latitudes as people write them, with hemispheres, minutes and seconds.

use crate::table::Role;

/// Its axis and its sign.
pub fn hemisphere(text: &str) -> Option<(Role, f64)> {
    Some(match text.trim().to_lowercase().as_str() {
        "n" | "north" => (Role::Latitude, 1.0),
        "s" | "south" => (Role::Latitude, -1.0),
        "e" | "east" => (Role::Longitude, 1.0),
        "w" | "west" => (Role::Longitude, -1.0),
        _ => return None,
    })
}

/// A decimal, or such as `33°24'12.5"S`, `S 33 24.2` and `-33:24:12`.
/// One odd cell makes a column text, and then its good cells are read here so that the odd one is the one named.
pub fn parse(text: &str, role: Role) -> Option<f64> {
    let text = text.trim().replace('−', "-");
    if let Ok(number) = text.parse::<f64>() {
        return number.is_finite().then_some(number);
    }
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let (body, letters) = match (text.trim_start_matches(is_letter), text.trim_end_matches(is_letter)) {
        (rest, _) if rest.len() < text.len() => (rest, &text[..text.len() - rest.len()]),
        (_, rest) => (rest, &text[rest.len()..]),
    };
    let side = if letters.is_empty() { None } else { Some(hemisphere(letters).filter(|(own, _)| *own == role)?.1) };
    let could_be_thousands = body
        .split_once(',')
        .is_some_and(|(whole, rest)| rest.len() == 3 && whole.parse::<f64>().is_ok_and(|whole| whole.abs() > 180.0));
    let parts =
        body.split(['°', 'º', '˚', 'd', '\'', '"', '′', '″', '’', '”', '´', ':', ' ']).filter(|part| !part.is_empty());
    let parts = parts.map(|part| part.replace(',', ".").parse().ok()).collect::<Option<Vec<f64>>>()?;
    combine(&parts, side).filter(|_| !could_be_thousands)
}

/// Degrees, then perhaps minutes and seconds. None where they contradict each other or the hemisphere.
pub fn combine(parts: &[f64], side: Option<f64>) -> Option<f64> {
    let (first, rest) = parts.split_first().filter(|_| parts.len() <= 3)?;
    let is_negative =
        parts.iter().find(|part| **part != 0.0).is_some_and(|part| *part < 0.0) || first.is_sign_negative();
    let is_sound = first.is_finite()
        && rest.iter().all(|part| part.abs() <= 60.0)
        && parts.windows(2).all(|pair| pair[0].fract() == 0.0 || pair[1] == 0.0);
    let size: f64 = parts.iter().zip([1.0, 60.0, 3600.0]).map(|(part, divisor)| part.abs() / divisor).sum();
    (is_sound && !(is_negative && side == Some(1.0)))
        .then_some(size * if is_negative { -1.0 } else { side.unwrap_or(1.0) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_angle_that_overflows_is_none() {
        assert_eq!([":5e555", "5e555°", "5e1°"].map(|text| parse(text, Role::Latitude)), [None, None, Some(50.0)]);
    }
}
