//! The commands other than `serve`.

use crate::support::*;

#[test]
fn call_goes_through_the_gate_and_exits_by_the_outcome() {
    let space = Space::new();
    let reproject = ["call", "vector_reproject", "uri=sites.geojson", "output=out/sites.gpkg", "dst_crs=EPSG:32632"];
    let refused = space.command().args(reproject).output().unwrap();
    assert_eq!((refused.status.code(), refused.stdout.len()), (Some(1), 0));
    assert_contains(&String::from_utf8_lossy(&refused.stderr), "error (justification_required)");

    let as_json = space.command().args(reproject).arg("--json").output().unwrap();
    assert_eq!(as_json.status.code(), Some(1));
    assert_eq!(
        serde_json::from_slice::<Value>(&as_json.stdout).unwrap()["error"]["decisions"][0]["method"],
        "EPSG:32632"
    );

    let answer = json!({"justifications": [reason("crs_datum", "EPSG:32632")]}).to_string();
    let result: Value =
        serde_json::from_str(&succeed(space.command().args(reproject).args(["--json", "--args", &answer]))).unwrap();
    assert_eq!(result["feature_count"], 3);
    assert_eq!(ogr_features(&space, "out/sites.gpkg").len(), 3);
}

#[test]
fn call_prints_readable_text_and_takes_nested_keys() {
    let text =
        succeed(Space::new().command().args(["call", "raster_stats", "uri=landcover.tif", "params.percentiles=[0]"]));
    assert_contains(&text, "total_pixels: 19200\n");
    assert_contains(&text, "\n    percentiles:\n      0: 1.0\n");
    assert_contains(&text, "name: Forest");
}

#[test]
fn the_tool_reference_is_current() {
    let generated = succeed(Space::new().command().args(["tools", "--markdown", "--config", &every_tool()]));
    assert!(
        generated == std::fs::read_to_string(repository().join("docs/tools.md")).unwrap(),
        "docs/tools.md is out of date; run ./x generate"
    );
}

#[test]
fn tools_and_version_print() {
    let space = Space::new();
    assert_eq!(succeed(space.command().arg("tools")).lines().count(), 58);
    assert_eq!(succeed(space.command().arg("--version")), format!("geowarrant {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn doctor_says_when_the_sandbox_is_off() {
    let space = Space::new();
    let report = succeed(space.command().args(["doctor", "--no-os-sandbox"]));
    assert_contains(&report, "Landlock (files) OFF");
    assert_contains(&report, "weaker");
    assert_contains(&report, &format!("GDAL {}", gdal::version::VersionInfo::release_name()));
    assert!(!report.contains("HDF5") && !report.contains("WMS"));
}

#[test]
fn the_demo_ends_with_a_client_configuration() {
    let text = succeed(Space::new().command().arg("demo"));
    assert_contains(&text, "HAZARD interpolates_classes");
    let configuration: Value = serde_json::from_str(&text[text.rfind("\n{").unwrap()..]).unwrap();
    assert_eq!(configuration["mcpServers"]["geowarrant"]["args"][0], "serve");
}

#[test]
fn workspaces_come_from_flags_then_the_environment_then_the_current_folder() {
    let space = Space::new();
    let info = ["call", "raster_info", "uri=dem.tif"];
    assert_contains(
        &succeed(space.command().current_dir("/").env("GDAL_MCP_WORKSPACES", space.path("")).args(info)),
        "width: 160",
    );
    for (folder, flags, hint) in
        [("/", &[][..], "--workspace"), (".", &["--workspace", "missing"], "missing is not a folder")]
    {
        let output = space.command().current_dir(space.path(folder)).args(info).args(flags).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_contains(&String::from_utf8_lossy(&output.stderr), hint);
    }
}
