//! A longitude or latitude that is spread over several columns.

use super::degrees::{combine, hemisphere, parse};
use super::field::Field;
use crate::columns::Scalar;
use crate::table::{Role, Sheet};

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
    pub fn of(degrees: &Field, role: Role, fields: &[Field], sheet: Option<&Sheet>) -> Self {
        let words = |field: &Field| {
            Vec::from_iter(field.name.to_lowercase().split(|c: char| !c.is_alphabetic()).map(str::to_owned))
        };
        let has = |field: &Field, wanted: &[&str]| words(field).iter().any(|word| wanted.contains(&word.as_str()));
        let (stems, pair): (&[&str], _) =
            if role == Role::Latitude { (&["lat"], "ns") } else { (&["lon", "lng"], "ew") };
        let is_akin = |field: &&Field| {
            field.name != degrees.name && stems.iter().any(|stem| field.name.to_lowercase().contains(stem))
        };
        let part = |names: &[&str]| fields.iter().filter(is_akin).find(|field| has(field, names)).cloned();
        // Beside a plain latitude, lat_min is more likely the edge of a box.
        let minutes =
            part(&["min", "mins", "minutes", "m"]).filter(|_| has(degrees, &["deg", "degree", "degrees", "d"]));
        let seconds = minutes.as_ref().and_then(|_| part(&["sec", "secs", "seconds", "s"]));
        let holds_sides = |field: &&Field| {
            let example = sheet.map(|sheet| &sheet.columns[field.index as usize].example);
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
            hemisphere: fields.iter().find(holds_sides).filter(|_| is_angle).cloned(),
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
