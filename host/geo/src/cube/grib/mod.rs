//! GRIB: each message has its own variable, unit, level, valid time and grid.

mod message;
mod rows;

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex};

use gdal::Dataset;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, err};
use geowarrant_workspace::{CheckedPath, sidecars};
use quick_cache::unsync::Cache;

use super::calendar::TimeUnit;
use super::chunks::{ByBytes, KEPT_BYTES};
use super::{Cell, Coding, Contents, Cube, Dimension, Field, Place, Store, Tags, note};
use crate::cells::{Dtype, Values, Variable, Window, find_variable};
use crate::crs::{Crs, Registry};
use crate::ffi;
use crate::open::{self, Kind, Source};
use message::Message;
use rows::Rows;

/// Well within what GDAL opens as the bands of one file.
const STUBS_AT_ONCE: usize = 4096;
/// The sphere of the models that use reduced grids.
const SPHERE: &str = "+proj=longlat +R=6371229 +no_defs";
const VARIABLE_TAG: &str = "GRIB_VARIABLE";

/// Lets `read` at bytes that GDAL has opened as a file.
fn opened<T>(bytes: &[u8], path: &CheckedPath, read: impl FnOnce(&Dataset) -> Option<T>) -> Result<T> {
    let failed = |cause| Error::io("make a temporary file", &cause);
    let mut copy = tempfile::Builder::new().suffix(".grib").tempfile().map_err(failed)?;
    copy.write_all(bytes).map_err(failed)?;
    let unread = |cause: String| {
        err!(
            "unsupported_format",
            "{path} has a GRIB message that GDAL cannot decode: {cause}. If it is spectral or on an unusual grid, bring it to a regular one with CDO or ecCodes."
        )
    };
    let name = copy.path().to_string_lossy();
    let dataset =
        open::open_named(&name, Kind::Raster, &[]).map_err(|said| unread(said.cause().replace(&*name, "it")))?;
    match ffi::listen(|| read(&dataset)) {
        (Some(value), said) if said.failures.is_empty() => Ok(value),
        (_, said) => Err(unread(said.cause())),
    }
}

/// Each message's names, unit, level and times, from GDAL's tables.
fn fields(messages: &[Message], path: &CheckedPath) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for some in messages.chunks(STUBS_AT_ONCE) {
        let describe = |(band, message): (gdal::raster::RasterBand, &Message)| {
            let mut tags = Tags(ffi::metadata(&band, ""));
            tags.or_insert("GRIB_MEMBER", message.member().map(|number| number.to_string()));
            let unit = tags
                .get("GRIB_UNIT")
                .map(|unit| unit.trim_matches(['[', ']']).to_owned())
                .filter(|unit| !["", "-"].contains(&unit.as_str()));
            let title = tags
                .get("GRIB_COMMENT")
                .and_then(|comment| comment.split(" [").next())
                .filter(|title| *title != "undefined");
            let description = title.or(tags.get("GRIB_ELEMENT")).map(str::to_owned);
            Field { dtype: Dtype::FLOAT64, unit, description, coding: Coding::plain(), tags }
        };
        let read = |dataset: &Dataset| {
            (dataset.raster_count() == some.len())
                .then(|| Vec::from_iter(dataset.rasterbands().flatten().zip(some).map(describe)))
        };
        fields.extend(opened(&Vec::from_iter(some.iter().flat_map(Message::stub)), path, read)?);
    }
    Ok(fields)
}

/// The value and the kind of a message's level.
fn level(tags: &Tags) -> (&str, &str) {
    tags.get("GRIB_SHORT_NAME").and_then(|name| name.rsplit_once('-')).unwrap_or_default()
}

/// Gives each field its variable: the element's name, with the kind of level where that differs, and a number where more does.
fn name_variables(messages: &[Message], fields: &mut [Field]) {
    let element = |field: &Field| {
        field.tags.get("GRIB_ELEMENT").unwrap_or("unknown").split(" of ").next().unwrap_or_default().replace(' ', "_")
    };
    let identity = |message: &Message, field: &Field| {
        // GDAL has one name for all the parameters that its tables lack.
        let parameter = if message.edition == 1 { [3, 8] } else { [9, 10] }.map(|at| message.product.get(at).copied());
        (element(field), level(&field.tags).1.to_owned(), parameter, message.processing(), message.grid.clone())
    };
    let all = Vec::from_iter(messages.iter().zip(&*fields).map(|(message, field)| identity(message, field)));
    let mut names = HashMap::new();
    for (own, field) in all.iter().zip(fields) {
        if !names.contains_key(own) {
            let stem = if all.iter().any(|other| other.0 == own.0 && other.1 != own.1) {
                format!("{}_{}", own.0, own.1)
            } else {
                own.0.clone()
            };
            let mut candidates = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
            names.insert(own, candidates.find(|name| names.values().all(|taken| taken != name)).unwrap_or_default());
        }
        field.tags.or_insert(VARIABLE_TAG, names.get(own).cloned());
    }
}

/// What tells messages apart, from their tags, which a GeoTIFF that was made from them has too.
pub fn dimensions(bands: &[&Tags]) -> Vec<Dimension> {
    let unix = TimeUnit::parse("seconds since 1970-01-01", None);
    let of = |name: &str, unit: Option<&str>, label: &dyn Fn(&Tags) -> Option<String>| {
        Dimension::of_bands(name, unit, bands.iter().map(|tags| label(tags).unwrap_or_default()))
    };
    let date = |tags: &Tags, name: &str| unix.as_ref()?.label(tags.get(name)?.split(' ').next()?.parse().ok()?);
    let unit = |tags: &Tags| match level(tags).1 {
        "ISBL" => Some("hPa"),
        "HTGL" | "GPML" => Some("m"),
        _ => None,
    };
    let height = |tags: &Tags| match (level(tags), tags.get("GRIB_DISCIPLINE")) {
        // Edition 2 counts in pascals, and edition 1 in hectopascals, as forecasters do.
        ((pascals, "ISBL"), Some(_)) if let Ok(pascals) = pascals.parse::<f64>() => Some((pascals / 100.0).to_string()),
        ((value, _), _) => Some(value.to_owned()),
    };
    let mut dimensions = vec![
        of("variable", None, &|tags| tags.get(VARIABLE_TAG).or(tags.get("GRIB_ELEMENT")).map(str::to_owned)),
        of("time", None, &|tags| date(tags, "GRIB_VALID_TIME")),
        of(
            "level",
            bands.first().and_then(|first| unit(first).filter(|own| bands.iter().all(|tags| unit(tags) == Some(own)))),
            &height,
        ),
    ];
    dimensions.extend(
        Some(of("member", None, &|tags| tags.get("GRIB_MEMBER").map(str::to_owned)))
            .filter(|member| member.values != [""]),
    );
    // Forecasts from several runs hold for the same time, and whatever else repeats must not pass for a series either.
    let repeats = |dimensions: &[Dimension]| {
        let mut counts = HashMap::new();
        let place = |band: usize| Vec::from_iter(dimensions.iter().map(|dimension| dimension.indices[band]));
        let numbers = (0..bands.len())
            .map(|band| counts.entry(place(band)).and_modify(|count| *count += 1).or_insert(1u32).to_string());
        Some(Dimension::of_bands("repeat", None, numbers)).filter(|repeat| repeat.values.len() > 1)
    };
    if repeats(&dimensions).is_some() {
        dimensions.extend(
            Some(of("reference_time", None, &|tags| date(tags, "GRIB_REF_TIME"))).filter(|runs| runs.values.len() > 1),
        );
        dimensions.extend(repeats(&dimensions));
    }
    dimensions
}

struct Messages {
    path: CheckedPath,
    file: File,
    messages: Vec<Message>,
    fields: Vec<Field>,
    size: [u32; 2],
    rows: Option<Rows>,
    kept: Mutex<Cache<u32, Arc<Values>, ByBytes>>,
}

impl Messages {
    fn decode(&self, message: &Message) -> Result<Vec<f64>> {
        let damaged = |cause: std::io::Error| open::damaged(&self.path, &cause.to_string());
        let read = |dataset: &Dataset| {
            let band = dataset.rasterband(1).ok()?;
            let (mut cells, nodata) = (band.read_band_as::<f64>().ok()?.into_shape_and_vec().1, band.no_data_value());
            cells.iter_mut().filter(|cell| Some(**cell) == nodata).for_each(|cell| *cell = f64::NAN);
            Some(cells)
        };
        let count = self.rows.as_ref().map(Rows::count);
        let stored = match count.filter(|_| message.edition == 1) {
            Some(count) => message.unpack(&self.file, count).map_err(damaged)?,
            None => {
                opened(&message.whole(&self.file, count.map(|count| count as u32)).map_err(damaged)?, &self.path, read)?
            }
        };
        Ok(match &self.rows {
            Some(rows) => rows.arrange(&stored),
            None => stored,
        })
    }
}

impl Store for Messages {
    fn field(&self, band: u32) -> &Field {
        &self.fields[band as usize]
    }

    fn chunk(&self) -> [u32; 3] {
        [self.size[0], self.size[1], 1]
    }

    fn read(&self, bands: &[u32], window: Window) -> Result<Vec<Values>> {
        let one = |band: &u32| {
            let known = self.kept.locked().get(band).cloned();
            let plane = known.map_or_else(
                || self.decode(&self.messages[*band as usize]).map(|cells| Arc::new(Values::Double(cells))),
                Ok,
            )?;
            self.kept.locked().insert(*band, plane.clone());
            Ok(super::cut_out(f64::within(&plane), self.size[0], window))
        };
        bands.iter().map(one).collect()
    }
}

pub fn open(source: &Source, registry: &Arc<Registry>) -> Result<Contents> {
    let path = &source.path;
    let file = path.open().map_err(|cause| Error::io(&format!("read {path}"), &cause))?;
    let damaged = |cause: std::io::Error| open::damaged(path, &cause.to_string());
    let messages = message::index(&file).map_err(damaged)?;
    let mut fields = fields(&messages, path)?;
    name_variables(&messages, &mut fields);
    let name = |band: usize| fields[band].tags.get(VARIABLE_TAG).unwrap_or_default();
    let mut variables: Vec<Variable> = Vec::new();
    for (band, field) in fields.iter().enumerate() {
        if variables.iter().all(|known| known.name != name(band)) {
            let count = (0..fields.len()).filter(|other| name(*other) == name(band)).count();
            let statistic = messages[band].statistic().map(|word| format!(", {word} over time,")).unwrap_or_default();
            let (title, kind) = (field.tags.get("GRIB_COMMENT").unwrap_or_default(), level(&field.tags).1);
            variables.push(Variable::new(
                name(band).to_owned(),
                format!("{title}{statistic} on {kind} levels, in {count} message(s)"),
            ));
        }
    }
    let chosen = source.variable.as_ref().map(|wanted| find_variable(path, &variables, wanted)).transpose()?;
    let bands = Vec::from_iter(
        (0..fields.len()).filter(|band| chosen.is_none_or(|chosen| variables[chosen].name == name(*band))),
    );
    let dimensions = dimensions(&Vec::from_iter(bands.iter().map(|band| &fields[*band].tags)));
    let variables = if variables.len() > 1 { variables } else { Vec::new() };
    let mut contents = Contents {
        driver: "GRIB".to_owned(),
        variables,
        dimensions,
        files: sidecars::existing(path),
        ..Contents::default()
    };
    let first = bands.first().map(|band| &messages[*band]);
    let Some(first) = first.filter(|first| bands.iter().all(|band| messages[*band].grid == first.grid)) else {
        return Ok(contents);
    };
    let rows = Rows::of(first);
    let place = |dataset: &Dataset| {
        // SAFETY: the dataset is open, and returns null or a reference that it keeps alive.
        let crs = unsafe { Crs::from_handle(registry, gdal_sys::GDALGetSpatialRef(dataset.c_dataset())) };
        Some((<[usize; 2]>::from(dataset.raster_size()), dataset.geo_transform().ok()?, crs.ok()?))
    };
    let (size, transform, crs) = match &rows {
        Some(rows @ Rows { on_a_map: Some(scanning), .. }) => {
            let (_, transform, crs) =
                opened(&first.patched(&file, *scanning, rows::NORTHWARDS).map_err(damaged)?, path, place)?;
            (rows.size(), rows.moved(transform), crs)
        }
        Some(rows) => {
            let remedy = "Bring it to a regular grid, as cdo -setgridtype,regular does";
            let transform = rows.transform().ok_or_else(|| {
                err!(
                    "unsupported_format",
                    "{path} holds only a part of a reduced grid, or one line of points. {remedy}."
                )
            })?;
            let message = format!(
                "{path} is on a reduced grid, whose rows get shorter towards the poles. Each is spread over {} columns, with the nearest point in each cell.",
                rows.size()[0]
            );
            contents.notes.extend(rows.is_reduced.then(|| note("grid_expanded", message)));
            (rows.size(), transform, Some(Crs::parse(registry, SPHERE)?))
        }
        None => opened(&first.whole(&file, None).map_err(damaged)?, path, place)?,
    };
    let kept = Mutex::new(Cache::with_weighter(KEPT_BYTES.max(10 * size[0] * size[1]) as u64, ByBytes));
    let size = size.map(|count| count as u32);
    let store = Box::new(Messages { path: path.clone(), file, messages, fields, size, rows, kept });
    let bands = bands.into_iter().map(|band| band as u32).collect();
    Ok(Contents {
        cube: Some(Cube { size, place: Place::Even(transform), crs, tags: Tags::default(), bands, store }),
        ..contents
    })
}
