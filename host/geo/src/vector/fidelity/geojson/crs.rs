//! GeoJSON's `crs` member. GDAL takes WGS 84 where it cannot read that, and where it stands in a geometry, as PostGIS writes it.

use gdal::vector::LayerAccess;
use geowarrant_protocol::{Warning, clip};
use geowarrant_workspace::CheckedPath;
use serde_json::Value;

use crate::Context;
use crate::crs::Crs;
use crate::vector::fidelity::Found;

const WGS_84: &[&str] = &["EPSG:4326", "EPSG:4979", "OGC:CRS84", "OGC:CRS84h"];

/// What a `crs` member names, in each of the forms that people write.
pub fn name(member: &Value) -> String {
    let properties = &member["properties"];
    match [member, &member["name"], &properties["name"], &properties["urn"]].into_iter().find_map(Value::as_str) {
        Some(name) => name.to_owned(),
        None if member["type"] == "EPSG" => format!("EPSG:{}", properties["code"]).replace('"', ""),
        None => member.to_string(),
    }
}

/// Gives the layer the CRS that the file names, or none if it names several or an unknown one.
pub fn settle_crs(mut found: Found, path: &CheckedPath, context: &Context) -> Found {
    let names = std::mem::take(&mut found.crs_names);
    if names.is_empty() {
        return found;
    }
    let code = found.dataset.layer(0).ok().and_then(|layer| layer.spatial_ref()?.authority().ok());
    let is_default = code.is_some_and(|code| WGS_84.contains(&code.as_str()));
    if names.len() == 1 && !is_default {
        return found;
    }
    let named = Vec::from_iter(names.iter().map(|name| Crs::parse(&context.registry, name).ok()));
    if named.iter().all(|crs| crs.as_ref().and_then(|crs| crs.id.as_deref()).is_some_and(|id| WGS_84.contains(&id))) {
        return found;
    }
    let crs = named[0].clone().filter(|_| named.iter().all(|crs| *crs == named[0]));
    let listed = clip(&Vec::from_iter(names).join(" and "), 200);
    let message = format!(
        "{path} names {listed}, which is not one known CRS, so it has none. Pass src_crs if all its features share one."
    );
    found.notes.extend(crs.is_none().then(|| Warning { code: "unreadable_crs".to_owned(), message }));
    Found { crs: Some(crs), ..found }
}
