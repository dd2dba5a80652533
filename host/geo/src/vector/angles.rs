//! Longitudes and latitudes as people write them: with hemispheres, minutes and seconds, in one column or in several.

use super::field::Field;
use super::layer::Layer;
use crate::columns::Scalar;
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
fn combine(parts: &[f64], side: Option<f64>) -> Option<f64> {
    let (first, rest) = parts.split_first().filter(|_| parts.len() <= 3)?;
    let is_negative =
        parts.iter().find(|part| **part != 0.0).is_some_and(|part| *part < 0.0) || first.is_sign_negative();
    let is_sound = rest.iter().all(|part| part.abs() <= 60.0)
        && parts.windows(2).all(|pair| pair[0].fract() == 0.0 || pair[1] == 0.0);
    let size: f64 = parts.iter().zip([1.0, 60.0, 3600.0]).map(|(part, divisor)| part.abs() / divisor).sum();
    (is_sound && !(is_negative && side == Some(1.0)))
        .then_some(size * if is_negative { -1.0 } else { side.unwrap_or(1.0) })
}

#[derive(Clone)]
pub struct Angle {
    role: Role,
    /// The degrees, then perhaps the minutes and the seconds.
    parts: Vec<Field>,
    hemisphere: Option<Field>,
    /// What the column's own name says, as `Longitude (W)` does.
    named_side: Option<f64>,
}

impl Angle {
    /// With the columns that go with one of degrees.
    pub fn of(degrees: &Field, role: Role, layer: &Layer) -> Self {
        let words = |field: &Field| {
            Vec::from_iter(field.name.to_lowercase().split(|c: char| !c.is_alphabetic()).map(str::to_owned))
        };
        let has = |field: &Field, wanted: &[&str]| words(field).iter().any(|word| wanted.contains(&word.as_str()));
        let (stems, pair): (&[&str], _) =
            if role == Role::Latitude { (&["lat"], "ns") } else { (&["lon", "lng"], "ew") };
        let is_akin = |field: &&Field| {
            field.name != degrees.name && stems.iter().any(|stem| field.name.to_lowercase().contains(stem))
        };
        let part = |names: &[&str]| layer.fields.iter().filter(is_akin).find(|field| has(field, names)).cloned();
        // Beside a plain latitude, lat_min is more likely the edge of a box.
        let minutes =
            part(&["min", "mins", "minutes", "m"]).filter(|_| has(degrees, &["deg", "degree", "degrees", "d"]));
        let seconds = minutes.as_ref().and_then(|_| part(&["sec", "secs", "seconds", "s"]));
        let holds_sides = |field: &&Field| {
            let example = layer.sheet().map(|sheet| &sheet.columns[field.index as usize].example);
            let is_named = is_akin(field) || words(field).concat() == pair || words(field).concat().contains("hemi");
            is_named && example.and_then(|example| hemisphere(example)).is_some_and(|(own, _)| own == role)
        };
        let named_side = words(degrees)
            .iter()
            .filter_map(|word| hemisphere(word))
            .find(|own| *own == (role, -1.0))
            .map(|(_, side)| side);
        let is_angle = stems.iter().any(|stem| degrees.name.to_lowercase().contains(stem));
        Self {
            role,
            parts: [Some(degrees.clone()), minutes, seconds].into_iter().flatten().collect(),
            hemisphere: layer.fields.iter().find(holds_sides).filter(|_| is_angle).cloned(),
            named_side: named_side.filter(|_| is_angle),
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.parts.iter().chain(&self.hemisphere)
    }

    pub fn is_plain(&self) -> bool {
        self.parts.len() == 1 && self.hemisphere.is_none() && self.named_side.is_none()
    }

    /// None where the degrees are blank. A fault comes with its column, and completes "... is 12, ...".
    pub fn read<'a>(&self, cell: &dyn Fn(&Field) -> Scalar<'a>) -> Result<Option<f64>, (&Field, &'static str)> {
        if cell(&self.parts[0]) == Scalar::Null {
            return Ok(None);
        }
        let number = |field| match cell(field) {
            Scalar::Null => Ok(0.0),
            Scalar::Text(text) => parse(&text, self.role).ok_or((field, "which is no number. Correct that cell")),
            other => Ok(other.as_real().unwrap_or(f64::NAN)),
        };
        let side = |field| {
            let found = hemisphere(&cell(field).into_text().unwrap_or_default()).filter(|(role, _)| *role == self.role);
            found.map(|(_, side)| side).ok_or((field, "which is no hemisphere of that axis. Correct that cell"))
        };
        let (parts, side) = (
            self.parts.iter().map(number).collect::<Result<Vec<_>, _>>()?,
            self.hemisphere.as_ref().map(side).transpose()?,
        );
        let limit = if self.role == Role::Latitude { 90.0 } else { 360.0 };
        let angle = combine(&parts, side.or(self.named_side)).filter(|angle| angle.abs() <= limit);
        angle
            .map(Some)
            .ok_or((&self.parts[0], "which with its minutes, seconds and hemisphere makes no angle. Correct that row"))
    }
}
