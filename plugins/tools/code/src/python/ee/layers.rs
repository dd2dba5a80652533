//! An Earth Engine object as a layer of `render` or `map`. It is loaded first, no finer than it can be shown.

use geowarrant_kit::handles;
use geowarrant_kit::prelude::*;
use monty_types::MontyException;

use super::raised;

pub const LOAD_TOOL: &str = "ee_load";
/// In cells.
const PICTURE_SIDE: u64 = 1000;
const PAGE_SIDE: u64 = 2048;
/// A map keeps its layers from call to call.
const PAGE_SECONDS: u64 = 24 * 3600;

/// Puts the handle that `load` gives, for the arguments of `LOAD_TOOL`, in place of each expression.
pub fn load_all(
    tool: &str,
    arguments: &mut Value,
    mut load: impl FnMut(Value) -> Result<Value, MontyException>,
) -> Result<(), MontyException> {
    let is_expression = |layer: &Value| layer["uri"]["values"].is_object();
    let (is_page, has_first) = (tool == "map", is_expression(arguments));
    if !(is_page || tool == "render") || !(has_first || list(&arguments["layers"]).iter().any(is_expression)) {
        return Ok(());
    }
    if arguments["geometry_crs"].is_null() && arguments["bounds"].is_array() && !is_page {
        if !has_first && arguments.get("uri").is_some() {
            return Err(raised(err_argument!(
                "With an Earth Engine layer, bounds are longitudes and latitudes. Pass geometry_crs=\"EPSG:4326\"."
            )));
        }
        arguments["geometry_crs"] = "EPSG:4326".into();
    }
    let mut area =
        json!({"max_side": if is_page { PAGE_SIDE } else { arguments["width"].as_u64().unwrap_or(PICTURE_SIDE) }});
    // These are for the load alone.
    let members = arguments.as_object_mut().expect("keywords");
    area["justifications"] = members.shift_remove("justifications").unwrap_or_default();
    area["bbox"] =
        if is_page { members.shift_remove("bounds") } else { members.get("bounds").cloned() }.unwrap_or_default();
    let mut replace = |layer: &mut Value| -> Result<(), MontyException> {
        let mut request = area.clone();
        request["expression"] = layer["uri"].take();
        let loaded = load(request)?;
        layer["uri"] = loaded["output"]["uri"].clone();
        if layer["name"].is_null() {
            layer["name"] = loaded["title"].clone();
        }
        let id = text(&layer["uri"]).rsplit('/').next().unwrap_or_default().to_owned();
        if is_page {
            handles::hold(&id, std::slice::from_ref(&id), PAGE_SECONDS).map_err(raised)?;
        }
        Ok(())
    };
    if has_first {
        replace(arguments)?;
    }
    arguments
        .get_mut("layers")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter(|layer| is_expression(layer))
        .try_for_each(replace)
}
