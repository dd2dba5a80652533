//! A layer of boundaries, searched in all its text fields.

use geowarrant_kit::ground;
use geowarrant_kit::prelude::*;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::{Candidate, Places};

const MOST_PLACES: usize = 20;

/// What follows a comma must be in the feature's fields too, as its region or country.
pub fn search(path: &str, name: &str) -> Result<Places> {
    let unusable = |error: Error| {
        Error::new(&error.code, format!("The layer that --geocoder names cannot be used. {}", error.message))
    };
    let file = documents::admit(path).map_err(unusable)?;
    let layer = Dataset::new(&file, "vector").layer().and_then(Layer::spatial).map_err(unusable)?;
    let crs = Crs::required(layer.crs()?, &file).map_err(unusable)?;
    let fields =
        Vec::from_iter(layer.fields().into_iter().filter(|field| field.dtype == "text").map(|field| field.name));
    let (whole, parts) =
        (folded(name), Vec::from_iter(name.split(',').map(folded).filter(|part| !part.trim().is_empty())));
    let mut found = Vec::new();
    layer.for_each_batch(|batch| {
        let columns = fields.iter().map(|field| batch.values::<String>(field)).collect::<Result<Vec<_>>>()?;
        for row in 0..columns.first().map_or(0, Vec::len) {
            let texts = Vec::from_iter(columns.iter().map(|column| folded(column[row].as_deref().unwrap_or_default())));
            let has_regions = parts.iter().skip(1).all(|part| texts.iter().any(|text| text.contains(part)));
            let rank = |(index, text): (usize, &String)| {
                let is_whole = *text == whole || (has_regions && *text == parts[0]);
                (is_whole || (has_regions && text.contains(&parts[0])))
                    .then(|| (!is_whole, !fields[index].to_lowercase().contains("name"), index))
            };
            if let Some(rank) = texts
                .iter()
                .enumerate()
                .filter_map(rank)
                .min()
                .filter(|rank| found.iter().filter(|(other, _)| other <= rank).count() < MOST_PLACES)
            {
                let feature = batch.select(&[row as u32])?;
                let attributes = feature.brief_rows(&layer.leading_fields())?.pop();
                let (name, kind) =
                    (clip(columns[rank.2][row].as_deref().unwrap_or_default(), 300), fields[rank.2].clone());
                found.extend(
                    locate(feature.geometries(), &crs)?
                        .map(|(point, bbox)| (rank, Candidate { name, kind, point, bbox: Some(bbox), attributes })),
                );
            }
        }
        Ok(())
    })?;
    found.sort_by_key(|(rank, _)| *rank);
    let has_whole = found.first().is_some_and(|((is_part, ..), _)| !is_part);
    let places =
        found.into_iter().filter(|((is_part, ..), _)| !(has_whole && *is_part)).map(|(_, place)| place).collect();
    Ok(Places { places, attribution: file })
}

/// Its words in lower case and without accents, between spaces.
fn folded(text: &str) -> String {
    let plain: String = text.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect();
    format!(
        " {} ",
        plain.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    )
}

/// A point inside it, and its box.
fn locate(shapes: Geometries, crs: &Crs) -> Result<Option<([f64; 2], [f64; 4])>> {
    if shapes.extent().is_none() {
        return Ok(None);
    }
    let shapes = shapes.moved(crs, &Crs::wgs84()?)?;
    let vertices = Vec::from_iter(shapes.densify(1.0)?.paths(0)?.into_iter().flatten());
    let inside = shapes.derive("point-on-surface", None)?.extent();
    Ok(inside
        .zip(ground::bounds_of_places(&vertices))
        .map(|(inside, bbox)| ([inside.min_x, inside.min_y], bbox.to_array())))
}
