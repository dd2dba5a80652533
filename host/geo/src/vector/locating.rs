//! Finding the columns that hold a table's coordinates.

use std::sync::Arc;

use super::Vector;
use super::angles::Angle;
use super::degrees;
use super::field::Field;
use super::layer::Layer;
use super::places::Places;
use crate::geometry::Geometry;
use crate::table::{Role, role_of};
use geowarrant_common::{GeometryType, WkbType};
use geowarrant_protocol::{Result, Warning, bail, bail_argument};

impl Layer {
    pub(super) fn new(vector: Arc<Vector>, index: usize) -> Result<Self> {
        let mut layer = Self::without_places(vector, index)?;
        let mut notes = layer.sheet().map(|sheet| sheet.notes().to_vec()).unwrap_or_default();
        layer.places = Places::find(&layer, &mut notes)?;
        notes.extend(super::shapefile::unread_crs(layer.path()).filter(|_| matches!(layer.crs(), Ok(None))));
        layer.notes.extend(notes);
        layer.notes.extend(layer.take_warnings());
        match &layer.places {
            Some(Places::Points { .. } | Places::Angles(_)) => layer.geometry_type = Some(GeometryType::Point.into()),
            Some(Places::Text(text)) => {
                layer.geometry_type = Some(WkbType::default());
                layer.fields.retain(|field| field.name != text.name);
            }
            None => {}
        }
        Ok(layer)
    }
}

impl Places {
    /// Columns are found by their names only in CSV files and workbooks; any other table needs them named.
    fn find(layer: &Layer, notes: &mut Vec<Warning>) -> Result<Option<Self>> {
        let source = &layer.vector.source;
        let mut note = |code: &str, message| notes.push(Warning { code: code.to_owned(), message });
        if let Some(name) = source.geometry_field.as_ref().filter(|_| layer.geometry_type.is_none()) {
            if source.x_field.is_some() || source.y_field.is_some() {
                bail_argument!("geometry_field takes the place of x_field and y_field. Leave those out.");
            }
            return Ok(Some(Self::Text(layer.field(name)?.clone())));
        }
        let axes = match (&source.x_field, &source.y_field, layer.geometry_type) {
            (None, None, _) if layer.sheet().is_none() => return Ok(None),
            (None, None, _) => match Self::by_name(layer) {
                Some(Self::Points { axes, .. }) => axes,
                Some(text) => return Ok(Some(text)),
                None if !may_hold_places(layer) => return Ok(None),
                None => {
                    note(
                        "no_coordinates",
                        format!(
                            "No one pair of columns in {} plainly holds coordinates, so it is a table without geometry. If two do, as decimals that grow east and north, pass x_field and y_field; if one holds well-known text, pass geometry_field.",
                            layer.name()
                        ),
                    );
                    return Ok(None);
                }
            },
            (Some(x), Some(y), None) => [layer.field(x)?.clone(), layer.field(y)?.clone()],
            (.., Some(_)) => {
                bail_argument!("{} has geometry of its own. Leave out x_field and y_field.", layer.name());
            }
            _ => bail_argument!("x_field and y_field go together. Give both."),
        };
        let [x, y] = [&axes[0].name, &axes[1].name];
        if let Some(column) = layer.sheet().and_then(|sheet| {
            axes.iter().map(|axis| &sheet.columns[axis.index as usize]).find(|column| column.is_ambiguous)
        }) {
            bail!(
                "ambiguous_number",
                "{} in {} of {} could have decimals or thousands. Pass src_decimal: dot or comma.",
                column.example,
                column.name,
                layer.path()
            );
        }
        let roles = [x, y].map(|name| role_of(name).map(|(role, _)| role));
        if roles == [Some(Role::Latitude), Some(Role::Longitude)] || x == y {
            bail_argument!(
                "x_field is {x} and y_field is {y}, but x is the longitude or easting and y the latitude or northing. Correct them."
            );
        }
        let assumes_wgs84 = source.crs.is_none() && roles == [Some(Role::Longitude), Some(Role::Latitude)];
        if assumes_wgs84 {
            note(
                "crs_assumed",
                format!(
                    "Points were made from {x} and {y}, taken as WGS 84. Pass src_crs if they are on another datum."
                ),
            );
        }
        let blanks = layer.sheet().and_then(|sheet| {
            axes.iter().map(|axis| sheet.row_count - sheet.columns[axis.index as usize].value_count).max()
        });
        if let Some(count @ 1..) = blanks {
            note("without_geometry", format!("At least {count} row(s) lack {x} or {y}, and so have no geometry."));
        }
        let angles = [(0, Role::Longitude), (1, Role::Latitude)]
            .map(|(axis, role)| Angle::of(&axes[axis], role, &layer.fields, layer.sheet()));
        Ok(Some(if angles.iter().all(Angle::is_plain) {
            Self::Points { axes, assumes_wgs84 }
        } else {
            Self::Angles(Box::new(angles))
        }))
    }

    fn by_name(layer: &Layer) -> Option<Self> {
        let columns = &layer.sheet()?.columns;
        // The one column that has the role more plainly than any other.
        let plainest = |role: Role, only_declared: bool| {
            let rank = |field: &Field| {
                let column = &columns[field.index as usize];
                if only_declared {
                    return (column.declared_role == Some(role)).then_some(0);
                }
                let (_, rank) = role_of(&field.name).filter(|(found, _)| *found == role)?;
                let fits = match role {
                    Role::Longitude | Role::Latitude if degrees::hemisphere(&column.example).is_some() => false,
                    Role::Wkt => Geometry::from_wkt(&column.example).is_ok(),
                    // A plain name is enough, so that a bad value in the column is reported.
                    Role::Longitude | Role::Latitude if rank < 100 => true,
                    _ => column.example.trim_start_matches(['-', '+', '−']).starts_with(|c: char| c.is_ascii_digit()),
                };
                fits.then_some(rank)
            };
            let best = layer.fields.iter().filter_map(rank).min()?;
            let mut found = layer.fields.iter().filter(|field| rank(field) == Some(best));
            found.next().filter(|_| found.next().is_none()).cloned()
        };
        let pair = |x, y, declared| {
            Some(Self::Points { axes: [plainest(x, declared)?, plainest(y, declared)?], assumes_wgs84: false })
        };
        let text = |declared| plainest(Role::Wkt, declared).map(Self::Text);
        let (angles, planar) = (pair(Role::Longitude, Role::Latitude, false), pair(Role::X, Role::Y, false));
        let is_projected = layer.vector.source.crs.as_ref().is_some_and(|crs| crs.kind != "geographic");
        let named = if is_projected { planar.or(angles) } else { angles.or(planar) };
        let by_content = || {
            let mut found = layer.fields.iter().filter(|field| holds_wkt(&columns[field.index as usize].example));
            found.next().filter(|_| found.next().is_none()).cloned().map(Self::Text)
        };
        text(true).or_else(|| pair(Role::X, Role::Y, true)).or_else(|| text(false)).or(named).or_else(by_content)
    }
}

fn holds_wkt(example: &str) -> bool {
    example.ends_with(')') && Geometry::from_wkt(example).is_ok()
}

/// Whether a table may be more than a list of codes or figures: a name hints at places, or two columns have many decimals.
fn may_hold_places(layer: &Layer) -> bool {
    const HINTS: &[&str] =
        &["lat", "lon", "lng", "long", "x", "y", "geom", "wkt", "location", "position", "gps", "utm"];
    const STEMS: &[&str] = &["latit", "longit", "coord", "koord", "easting", "northing", "geometr"];
    let columns = layer.sheet().map_or(&[][..], |sheet| &sheet.columns);
    let is_hint = |word: &str| HINTS.contains(&word) || STEMS.iter().any(|stem| word.contains(stem));
    let is_exact = |example: &str| {
        example.rsplit_once(['.', ',']).is_some_and(|(_, decimals)| decimals.len() >= 4) || example.contains('°')
    };
    columns.iter().any(|column| {
        holds_wkt(&column.example) || column.name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(is_hint)
    }) || columns.iter().filter(|column| is_exact(&column.example)).count() >= 2
}
