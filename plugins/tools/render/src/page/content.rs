//! A map's layers as the page's script reads them: JSON, deflated, in Base64. `web/content.d.ts` describes it.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;
use geowarrant_methods::trail::Trail;
use geowarrant_methods::{Credits, Methods};

use super::part::{Part, deflated};
use super::stored::Stored;
use super::{raster, vector};
use crate::layers::{Legend, Source, extent_of, roomy};
use crate::view::{Space, View, WEB_MERCATOR};

const MERCATOR_LATITUDE: f64 = 85.06;
const MOST_STEPS: u32 = 30;
/// Each a share of the usual detail.
const DETAILS: [f64; 5] = [1.0, 0.25, 0.06, 0.015, 0.004];

pub struct Content {
    pub packed: String,
    pub legends: Vec<Legend>,
    /// The attributes that it holds, by the layer's name.
    pub fields: BTreeMap<String, Value>,
}

impl Content {
    /// Each layer gives up detail until it fits in its share of `room` bytes.
    pub fn of(map: &Stored, handle: &str, room: usize) -> Result<Self> {
        let (sources, mut notes) = open(map)?;
        let space = space_for(map, &sources)?;
        let is_mercator = space.crs.as_ref().is_some_and(|crs| crs.text() == WEB_MERCATOR);
        let basemap = map.basemap()?;
        if basemap.is_some() && !is_mercator {
            call::warn("basemap_left_out", "A base map fits only Web Mercator, and this map is drawn in another CRS.");
        }
        if basemap.as_ref().is_some_and(|basemap| basemap.needs_referrer) && is_mercator {
            let remedy = "Serve its folder, as with python -m http.server, or give basemap another tile URL";
            warning!(
                "basemap_needs_server",
                "OpenStreetMap refuses its tiles to a page opened from disk, which then shows none. {remedy}."
            );
        }
        let (whole, mut shown) = (extent_of(&sources, &space)?, Vec::new());
        for source in &sources {
            let middle = |bounds: &Bounds| bounds.min_x.midpoint(bounds.max_x);
            match source.extent(&space)?.map(|own| roomy(own, &space)) {
                Some(own) => shown.push((source, own.shifted(space.near(middle(&own), middle(&whole)) - middle(&own)))),
                None => notes
                    .push(left_out(&source.spec().name(), "It is empty, or lies where the map's CRS shows nothing.")),
            }
        }
        // The small ones first, which leave more of their share to the large.
        let mut order = Vec::from_iter(shown.iter().enumerate());
        order
            .sort_by_key(|(_, (source, _))| if let Source::Raster(layer) = source { layer.whole().cells() } else { 0 });
        let (mut left, mut layers) = (room - room / 50, BTreeMap::new());
        for (done, (place, (source, bounds))) in order.into_iter().enumerate() {
            call::begin_step(&format!("Packing {}", source.dataset().name), (done + 1) as f64 / shown.len() as f64);
            let view =
                View { space: space.clone(), bounds: *bounds, width: 1.0, height: bounds.height() / bounds.width() };
            let layer = Packed::within(source, &view, place, left / (shown.len() - done), room)?;
            left = left.checked_sub(layer.bytes).ok_or_else(|| {
                err!(
                    "limit_exceeded",
                    "The map's layers take more than {} MiB. Clip them, or drop fields with vector_query.",
                    room >> 20
                )
            })?;
            layers.insert(place, layer);
        }
        let head = json!({
            "title": map.title.as_deref().or(Some(handle).filter(|handle| *handle != "main")).unwrap_or("Map"),
            "crs": space.crs.as_ref().map(|crs| crs.label()),
            "isMercator": is_mercator,
            "period": space.period,
            "metresPerUnit": space.crs.as_ref().filter(|crs| !crs.is_geographic()).map(|crs| crs.metres_per_unit()),
            "basemap": basemap.as_ref().filter(|_| is_mercator),
            "bounds": whole.to_array(),
            "notes": notes,
        });
        let (mut text, mut legends, mut fields) = (format!("[{head}"), Vec::new(), BTreeMap::new());
        for layer in layers.into_values() {
            text.extend([",", &layer.text]);
            fields.extend(layer.fields.map(|names| (layer.legend.name.clone(), names)));
            legends.push(layer.legend);
        }
        text.push(']');
        Ok(Self { packed: deflated(text.as_bytes()), legends, fields })
    }
}

/// One layer as JSON.
struct Packed {
    text: String,
    /// What it will take in the page.
    bytes: usize,
    legend: Legend,
    fields: Option<Value>,
}

impl Packed {
    /// In the most detail that fits in `share` bytes, or else in the least. `place` counts the layers beneath.
    fn within(source: &Source, view: &View, place: usize, share: usize, room: usize) -> Result<Self> {
        let methods = methods(source)?;
        let mut level = DETAILS.iter().position(|detail| detail * 8e6 <= room as f64).unwrap_or(DETAILS.len() - 1);
        loop {
            let Part { mut data, legend, note } = match source {
                Source::Raster(layer) => raster::part(layer, view, DETAILS[level])?,
                Source::Vector(layer) => vector::part(layer, view, DETAILS[level], place)?,
            };
            (data["legend"], data["note"], data["methods"]) = (json!(legend), json!(note), methods.clone());
            data["bounds"] = json!(view.bounds.to_array());
            let text = data.to_string();
            // A raster's cells are deflated already.
            let bytes = if matches!(source, Source::Raster(_)) {
                text.len() + text.len() / 50
            } else {
                deflated(text.as_bytes()).len()
            };
            level += 1;
            if bytes <= share || level == DETAILS.len() {
                note.iter().for_each(|note| warning!("layer_reduced", "{}: {note}", legend.name));
                return Ok(Self { text, bytes, legend, fields: data.get("fields").cloned() });
            }
        }
    }
}

fn left_out(name: &str, cause: &str) -> String {
    let note = format!("{name} is left out. {cause}");
    call::warn("layer_not_visible", &note);
    note
}

/// A layer whose file has gone does not take the others with it.
fn open(map: &Stored) -> Result<(Vec<Source>, Vec<String>)> {
    let (mut sources, mut notes) = (Vec::new(), Vec::new());
    for spec in &map.layers {
        match documents::admit(spec.uri()?.name()).and_then(|name| Source::open(&spec.with(json!({"uri": name}))?)) {
            Ok(source) => sources.push(source),
            Err(error) if map.layers.len() == 1 => return Err(error),
            Err(error) => notes.push(left_out(&spec.name(), &error.message)),
        }
    }
    if sources.is_empty() {
        return Err(Error::new(
            "nothing_to_draw",
            format!("The map has no layer to show. Add one. {}", notes.join(" ")).trim(),
        ));
    }
    Ok((sources, notes))
}

/// Web Mercator, unless the first layer is not on the Earth or is made for a pole.
fn space_for(map: &Stored, sources: &[Source]) -> Result<Space> {
    let first = &sources[0];
    let degrees = first.extent(&Space::named("EPSG:4326")?).ok().flatten();
    let is_polar = |own: Bounds| own.max_y.max(-own.min_y) > MERCATOR_LATITUDE && own.height() < 90.0;
    match &map.crs {
        Some(crs) => Space::named(crs),
        None if degrees.is_none_or(is_polar) => Ok(first.space().clone()),
        None => Space::named(WEB_MERCATOR),
    }
}

fn methods(source: &Source) -> Result<Value> {
    let dataset = source.dataset();
    let mut trail =
        Trail::of_inputs(&[(dataset.name.clone(), dataset.setting("layer").map(str::to_owned))], MOST_STEPS)?;
    trail.steps.iter_mut().for_each(|step| step.withhold_values());
    let methods = Methods { appendix: Vec::new(), ..Methods::of(&trail, &Credits::new())? };
    Ok(json!({"hasHazards": methods.has_hazards, "blocks": methods.blocks()}))
}
