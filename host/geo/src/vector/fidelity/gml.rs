//! GML without a schema. GDAL guesses its types, and reads codes such as `12E3` and `+4912` as numbers.

use gdal::vector::LayerAccess;
use geowarrant_protocol::Result;
use geowarrant_workspace::CheckedPath;

use super::xml_coordinates::{self, Dialect};
use super::{Found, is_exact_moment, layers};
use crate::ffi;
use crate::open::{self, Kind};
use crate::table;
use crate::vector::field::Field;

const OPTION: &str = "GML_FIELDTYPES";

pub fn mend(found: Found, path: &CheckedPath) -> Result<Found> {
    xml_coordinates::check(path, path, Dialect::Gml)?;
    let typed = layers(&found.dataset);
    let has_schema = found.files.iter().any(|file| ["xsd", "gfs"].contains(&file.extension().as_str()));
    if has_schema || typed.iter().flat_map(|(_, fields)| fields).all(|field| field.dtype == "text") {
        return Ok(found);
    }
    let _ = gdal::config::set_thread_local_config_option(OPTION, "ALWAYS_STRING");
    let opened = open::open(path, Kind::Vector, &[]);
    let _ = gdal::config::clear_thread_local_config_option(OPTION);
    let (as_text, mut misread) = (opened?.dataset, Vec::new());
    for (((name, fields), (_, texts)), mut layer) in typed.into_iter().zip(layers(&as_text)).zip(as_text.layers()) {
        let guessed = |field: Field| {
            Some((
                texts.iter().find(|own| own.name == field.name && own.dtype == "text" && field.dtype != "text")?.index,
                field,
            ))
        };
        let (mut unsure, mut wrong): (Vec<_>, _) = (fields.into_iter().filter_map(guessed).collect(), Vec::new());
        let mut features = layer.features();
        while !unsure.is_empty()
            && let Some(feature) = ffi::listen(|| features.next()).0
        {
            let is_changed =
                |(index, field): &mut (i32, Field)| match (feature.field_as_string(*index as usize), field.dtype) {
                    (Ok(Some(text)), "date" | "time" | "datetime") => !is_exact_moment(&text),
                    (Ok(Some(text)), "bool") => !["true", "false"].contains(&text.as_str()),
                    (Ok(Some(text)), dtype) => {
                        (dtype.starts_with("int") || dtype.starts_with("float")) && !table::is_number(&text)
                    }
                    _ => false,
                };
            wrong.extend(unsure.extract_if(.., is_changed).map(|(_, field)| field.name));
        }
        misread.push((name, wrong));
    }
    found.reopen_with_texts(path, &misread)
}
