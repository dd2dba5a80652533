//! A map's layers as the page's script reads them: JSON, deflated, in Base64. `web/content.d.ts` describes it.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use geowarrant_kit::prelude::*;
use geowarrant_kit::provenance;

use super::stored::Stored;
use super::{raster, vector};
use crate::layers::{Legend, Source, extent_of, roomy};
use crate::view::{Space, View, WEB_MERCATOR};

const MERCATOR_LATITUDE: f64 = 85.06;
const MOST_STEPS: usize = 30;

pub struct Content {
    pub packed: String,
    pub legends: Vec<Legend>,
    /// The attributes that it holds, by the layer's name.
    pub fields: BTreeMap<String, Value>,
}

/// One layer, with the share of the usual detail that was asked for.
pub struct Part {
    pub data: Value,
    pub legend: Legend,
    /// What the person should know of how it was reduced.
    pub note: Option<String>,
}

impl Content {
    /// Detail is given up until it fits in `room` bytes.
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
                Some(own) => shown.push((
                    source,
                    own.shifted(space.near(middle(&own), middle(&whole)) - middle(&own)),
                    methods(source)?,
                )),
                None => notes
                    .push(left_out(&source.spec().name(), "It is empty, or lies where the map's CRS shows nothing.")),
            }
        }
        for detail in [1.0, 0.25, 0.06, 0.015, 0.004].into_iter().filter(|detail| detail * 8e6 <= room as f64) {
            let (mut layers, mut legends) = (Vec::new(), Vec::new());
            for (place, (source, bounds, methods)) in shown.iter().enumerate() {
                call::begin_step(
                    &format!("Packing {}", source.dataset().name),
                    (place + 1) as f64 / shown.len() as f64,
                );
                let view = View {
                    space: space.clone(),
                    bounds: *bounds,
                    width: 1.0,
                    height: bounds.height() / bounds.width(),
                };
                let Part { mut data, legend, note } = match source {
                    Source::Raster(layer) => raster::part(layer, &view, detail)?,
                    Source::Vector(layer) => vector::part(layer, &view, detail, place)?,
                };
                (data["legend"], data["note"], data["methods"]) = (json!(legend), json!(note), methods.clone());
                (data["bounds"], data["source"]) =
                    (json!(bounds.to_array()), json!(source.dataset().name.split('?').next()));
                layers.push(data);
                legends.push(legend);
            }
            let content = json!({
                "title": map.title.as_deref().or(Some(handle).filter(|handle| *handle != "main")).unwrap_or("Map"),
                "crs": space.crs.as_ref().map(|crs| crs.label()),
                "isMercator": is_mercator,
                "metresPerUnit": space.crs.as_ref().filter(|crs| !crs.is_geographic()).map(|crs| crs.metres_per_unit()),
                "basemap": basemap.as_ref().filter(|_| is_mercator),
                "bounds": whole.to_array(),
                "notes": notes,
                "layers": layers,
            });
            let packed = deflated(content.to_string().as_bytes());
            if packed.len() <= room {
                for note in
                    layers.iter().filter_map(|layer| Some((layer["legend"]["name"].as_str()?, layer["note"].as_str()?)))
                {
                    warning!("layer_reduced", "{}: {}", note.0, note.1);
                }
                let carried = shown.iter().zip(&layers).filter(|(_, data)| data["fields"].is_array());
                let fields =
                    carried.map(|((source, ..), data)| (source.spec().name(), data["fields"].clone())).collect();
                return Ok(Self { packed, legends, fields });
            }
        }
        Err(err!(
            "limit_exceeded",
            "The map's layers take more than {} MiB. Clip them, or drop fields with vector_query.",
            room >> 20
        ))
    }
}

pub fn deflated(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 3))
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

/// The calls that made it, the first first, each with its choices and their reasons.
fn methods(source: &Source) -> Result<Value> {
    let step = |record: &String| {
        let record: Value = from_json(record)?;
        let choice = |decision: &Value| {
            let (reason, findings) =
                (&decision["answer"]["justification"], decision["findings"].as_array().into_iter().flatten());
            let hazards =
                Vec::from_iter(findings.filter(|found| found["severity"] == "hazard").map(|found| &found["message"]));
            let (rationale, tradeoffs) = (&reason["choice"]["rationale"], &reason["choice"]["tradeoffs"]);
            json!({"domain": decision["domain"], "method": decision["method"], "intent": reason["intent"], "rationale": rationale, "tradeoffs": tradeoffs, "hazards": hazards})
        };
        let choices: Value = record["decisions"].as_array().into_iter().flatten().map(choice).collect();
        Ok(json!({"tool": record["tool"], "output": record["output"]["name"], "choices": choices}))
    };
    let dataset = source.dataset();
    let lineage = provenance::trace(&dataset.name, dataset.setting("layer"), MOST_STEPS as u32)?;
    lineage.steps.iter().filter(|_| !lineage.is_edited).map(step).collect()
}
