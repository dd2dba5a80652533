//! CRSs in order of the distortion that is measured over some data.

use geowarrant_kit::ground::middle;
use geowarrant_kit::prelude::*;
use geowarrant_kit::{CrsEntry, crs_entries};

/// Each takes some hundredths of a second to measure.
const REGISTERED_TRIED: usize = 24;
const MARGIN_DEGREES: f64 = 0.2;
/// Errors are told apart to this share, which is what finite differences leave of an exact zero.
const PRECISION: f64 = 1e-5;
/// An error this much above the least is worth a CRS with a code, which other people know.
const WORTH_A_CODE: f64 = 0.001;
/// What the `crs_datum` domain accepts of a claim to preserve a property.
const TOLERANCE: f64 = 0.02;

#[value]
#[derive(Clone, Copy)]
pub enum Property {
    Area,
    Distance,
    Shape,
}

#[output]
pub struct Ranking {
    /// The one to use: the best with a code, unless that is 0.1% worse than the best of all.
    recommended: String,
    /// The least error first. Ties go to one that keeps distances too, then to one with a code, then to the one that is meant for the place.
    candidates: Vec<Candidate>,
    /// The same figures for the file's own CRS.
    current: Option<Candidate>,
    /// West, south, east and north of what was measured, in degrees.
    bounds_wgs84: [f64; 4],
}

#[output]
struct Candidate {
    /// The CRS, as dst_crs takes it.
    crs: String,
    /// Its name.
    name: String,
    /// The unit of its coordinates.
    unit: String,
    /// The largest error in what is to be preserved, as a share: 0.01 is 1%.
    max_error: f64,
    /// The largest in areas.
    max_area_error: f64,
    /// The largest in short distances.
    max_distance_error: f64,
    /// The most that a circle is longer than wide.
    max_shape_error: f64,
    #[field(skip)]
    has_code: bool,
    #[field(skip)]
    is_callers: bool,
    /// How ill its area of use fits: whether some data lies outside, then its size in degrees.
    #[field(skip)]
    misfit: (bool, f64),
}

pub fn rank(survey: &Survey, property: Property, own: &[String], has_current: bool, count: usize) -> Result<Ranking> {
    let nowhere = || {
        Error::new(
            "no_data",
            "Nothing there lies on the Earth, so no distortion can be measured. Check the CRS, and pass the true one as crs.",
        )
    };
    let (extent, usual) = survey.extent().zip(survey.usual_crss()?).ok_or_else(nowhere)?;
    let mut candidates = Vec::<Candidate>::new();
    for text in own {
        match measure(survey, &Crs::parse(text)?, None, property)? {
            Some(candidate) => candidates.push(Candidate { is_callers: true, ..candidate }),
            None => warning!(
                "outside_area_of_use",
                "{} cannot show all of the data, and is not ranked.",
                report::clip(text, 100)
            ),
        }
    }
    let ours =
        tailored(&extent).into_iter().chain(usual.into_iter().chain(registered(survey)?).map(|text| (text, None)));
    for (text, name) in ours {
        let crs = Crs::parse(&text)?;
        if candidates.iter().all(|known| known.crs != crs.short_text()) && (name.is_some() || crs.id().is_some()) {
            candidates.extend(measure(survey, &crs, name, property).unwrap_or_default());
        }
    }
    let order = |one: &Candidate| {
        (
            one.max_error,
            one.max_distance_error > TOLERANCE,
            !one.has_code && one.max_distance_error <= TOLERANCE,
            one.misfit.0 && one.has_code,
            if one.max_distance_error <= TOLERANCE { one.misfit.1 } else { 0.0 },
            one.max_distance_error,
        )
    };
    candidates.sort_by(|a, b| order(a).partial_cmp(&order(b)).unwrap_or(std::cmp::Ordering::Equal));
    let best = candidates.first().ok_or_else(nowhere)?;
    let is_as_good = |one: &&Candidate| {
        one.has_code
            && one.max_error <= best.max_error + WORTH_A_CODE
            && one.max_distance_error <= TOLERANCE.max(2.0 * best.max_distance_error)
    };
    let recommended = candidates.iter().filter(is_as_good).min_by_key(|one| one.misfit.0).unwrap_or(best).crs.clone();
    if best.max_error > TOLERANCE {
        let remedy =
            "vector_overlay's measure, vector_join and vector_buffer with unit work on the ellipsoid, in any CRS";
        warning!(
            "no_crs_suits",
            "Over so wide an area the best of them is off by {}. {remedy}.",
            percent(best.max_error)
        );
    }
    let mut place = 0..;
    candidates.retain(|one| place.next() < Some(count.min(30)) || one.is_callers || one.crs == recommended);
    let current = if has_current { measure(survey, &survey.crs, None, property)? } else { None };
    Ok(Ranking { recommended, candidates, current, bounds_wgs84: extent.to_array() })
}

/// None unless it can show all of the data.
fn measure(survey: &Survey, crs: &Crs, name: Option<&str>, property: Property) -> Result<Option<Candidate>> {
    let shows_all = survey.crs.transformer_to(crs)?.transform(&survey.native())?.iter().all(Point::is_somewhere);
    let Some(found) = Distortion::measure(survey, crs)?.filter(|_| shows_all) else { return Ok(None) };
    let errors = [found.area_error(), found.distance_error(), found.shape_error]
        .map(|error| (error / PRECISION).round() / PRECISION.recip().round());
    Ok(Some(Candidate {
        crs: crs.short_text(),
        name: name.map_or_else(|| crs.label(), |name| format!("{name}, fitted to the data")),
        unit: crs.unit().name,
        max_error: errors[property as usize],
        max_area_error: errors[0],
        max_distance_error: errors[1],
        max_shape_error: errors[2],
        has_code: crs.id().is_some(),
        is_callers: false,
        misfit: crs.area_of_use().map_or((true, f64::MAX), |area| {
            (!survey.lies_within(&area.bounds, 0.0), (degrees_across(&area.bounds) * area.bounds.height()).sqrt())
        }),
    }))
}

/// Centred on the data, with standard parallels a sixth of the way in (Snyder 1987, chapter 14).
fn tailored(extent: &Bounds) -> Vec<(String, Option<&'static str>)> {
    let (Point { x, y }, width, sixth) = (middle(extent), degrees_across(extent), extent.height() / 6.0);
    let y = if width > 300.0 && extent.min_y * extent.max_y > 0.0 { 90f64.copysign(y) } else { y };
    let (centre, parallels) = (
        format!("+lat_0={y:.2} +lon_0={x:.2}"),
        format!("+lat_1={:.2} +lat_2={:.2}", extent.min_y + sixth, extent.max_y - sixth),
    );
    let (is_regional, is_conic) = (width <= 180.0 || y.abs() == 90.0, width <= 180.0 && (5.0..85.0).contains(&y.abs()));
    let all = [
        ("laea", "Lambert azimuthal equal-area", is_regional, ""),
        ("aeqd", "Azimuthal equidistant", is_regional, ""),
        ("stere", "Stereographic", is_regional, ""),
        ("tmerc", "Transverse Mercator", width <= 30.0, ""),
        ("aea", "Albers equal-area conic", is_conic, &parallels),
        ("eqdc", "Equidistant conic", is_conic, &parallels),
        ("lcc", "Lambert conformal conic", is_conic, &parallels),
    ];
    all.into_iter()
        .filter(|(_, _, suits, _)| *suits)
        .map(|(code, name, _, more)| (format!("+proj={code} {centre} {more} +datum=WGS84"), Some(name)))
        .collect()
}

/// EPSG's projections that are meant for the place, the most local first. Each is taken once, on the data's own datum or a modern one.
fn registered(survey: &Survey) -> Result<Vec<String>> {
    let own_datum = survey.crs.geographic()?.name();
    let suits = |entry: &CrsEntry| {
        let holds = entry.area.as_ref().is_some_and(|area| survey.lies_within(&area.bounds, MARGIN_DEGREES));
        entry.id.starts_with("EPSG") && entry.projection.is_some() && !entry.name.contains(" + ") && holds
    };
    let parts = |entry: &CrsEntry| {
        entry
            .name
            .split_once(" / ")
            .map(|(datum, map)| (datum.to_owned(), map.to_owned()))
            .unwrap_or((String::new(), entry.name.clone()))
    };
    let size = |entry: &CrsEntry| {
        entry.area.as_ref().map_or(0, |area| (degrees_across(&area.bounds) * area.bounds.height()).sqrt() as u32)
    };
    let mut entries: Vec<_> = crs_entries().into_iter().filter(suits).collect();
    entries.sort_by_key(|entry| {
        (parts(entry).0 != own_datum, parts(entry).0 != "WGS 84", entry.name.contains("ft"), parts(entry).0.len())
    });
    let (mut chosen, mut maps) = (Vec::new(), Vec::new());
    for entry in entries {
        let (datum, map) = parts(&entry);
        let map = map.split(" (ft").next().unwrap_or_default().to_owned();
        if !maps.contains(&map) && (datum == own_datum || Crs::parse(&entry.id).is_ok_and(|crs| crs.is_modern())) {
            maps.push(map);
            chosen.push(entry);
        }
    }
    chosen.sort_by_key(size);
    Ok(chosen.into_iter().take(REGISTERED_TRIED).map(|entry| entry.id).chain(["EPSG:8857".to_owned()]).collect())
}
