//! `geowarrant doctor --earth-engine`: each kind of read once, with answers that are known beforehand.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use geowarrant_front::supervisor::Supervisor;
use geowarrant_protocol::{Error, Request, Result, bail, clip};
use serde_json::{Value, json};

use super::call::with_progress_bar;
use super::print;

const DEM: &str = "USGS/SRTMGL1_003";

struct Check {
    name: &'static str,
    tool: &'static str,
    arguments: Value,
    holds: fn(&Value) -> bool,
}

fn code(name: &'static str, code: &str, holds: fn(&Value) -> bool) -> Check {
    Check { name, tool: "run_code", arguments: json!({"code": code}), holds }
}

fn checks() -> [Check; 7] {
    let describe = |name, arguments, holds| Check { name, tool: "ee_describe", arguments, holds };
    [
        describe("signatures", json!({"algorithm": "Image.add"}), |said| said["algorithms"][0]["name"] == "Image.add"),
        code("computing", "ee.List([1, 2]).map(lambda n: ee.Number(n).multiply(21)).getInfo()", |said| {
            said["value"] == json!([21, 42])
        }),
        describe("catalog", json!({"asset": DEM}), |said| {
            said["bands"][0]["name"] == "elevation" && said["about"].is_object()
        }),
        code(
            "features",
            "ee_sample(expression=ee.Image(7), points=[[11, 46]], scale=30)['rows'][0]['constant']",
            |said| said["value"] == 7.0,
        ),
        // Half of the box is masked, and the rest is 0, which must not pass for the mask.
        code(
            "pixels",
            "half = ee.Image(0).updateMask(ee.Image.pixelLonLat().select('longitude').gt(11))\n\
             ee_load(expression=half, bbox=[10.9, 46, 11.1, 46.1], crs='EPSG:4326', scale=500)['valid_share']",
            |said| said["value"].as_f64().is_some_and(|share| (share - 0.5).abs() < 0.05),
        ),
        describe("assets", json!({"limit": 1}), |said| said["kind"] == "FOLDER"),
        Check {
            name: "tasks",
            tool: "ee_tasks",
            arguments: json!({"limit": 1}),
            holds: |said| said["tasks"].is_array(),
        },
    ]
}

pub async fn check(supervisor: &Arc<Supervisor>, config: &Path) -> Result<ExitCode> {
    let Some(project) = &supervisor.settings.network_access.earth_engine else {
        bail!(
            "invalid_configuration",
            "{} has no [earth_engine] section that serves everyone. Add one, with project and credentials.",
            config.display()
        );
    };
    print(format!("{:<12}{project}", "project"));
    let mut is_healthy = true;
    for (index, Check { name, tool, arguments, holds }) in checks().into_iter().enumerate() {
        let request = Request::Call {
            tool: tool.to_owned(),
            arguments: serde_json::from_value(arguments).map_err(Error::internal)?,
        };
        let fault = match with_progress_bar(supervisor, request).await.map(Value::from) {
            Ok(said) => {
                (!holds(&said)).then(|| format!("the answer is not the expected one: {}", clip(&said.to_string(), 400)))
            }
            Err(error) => Some(error.message),
        };
        print(format!("{name:<12}{}", fault.as_ref().map_or("ok".to_owned(), |fault| format!("FAILED: {fault}"))));
        is_healthy &= fault.is_none();
        // The others all need the token and the signatures.
        if index == 0 && !is_healthy {
            break;
        }
    }
    Ok(if is_healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
