//! NetCDF, Zarr, HDF and GRIB, beside xarray, netCDF4 and ecCodes.

use crate::support::*;

/// What differs from the oracle's case, if anything does.
fn fault(server: &mut Server, case: &Value) -> Option<String> {
    let (mut call, mut rows) = (case["call"].clone(), Vec::new());
    call["limit"] = json!(100);
    loop {
        let reply = server.call("raster_sample", &call);
        if reply.0["isError"] == true {
            return Some(format!("{}: {}", call["uri"], reply.text()));
        }
        let page = reply.ok();
        rows.extend(page["rows"].as_array().unwrap().clone());
        call["offset"] = page["next_offset"].clone();
        if call["offset"].is_null() {
            break;
        }
    }
    let (values, dates) = (case["values"].as_array().unwrap(), case["dates"].as_array());
    let is_wrong = |(index, row): &(usize, &Value)| {
        let is_near =
            row["value"].as_f64().zip(values[*index].as_f64()).map(|(a, b)| (a - b).abs() <= 1e-5 * b.abs().max(1.0));
        !is_near.unwrap_or(row["value"] == values[*index])
            || dates.is_some_and(|dates| row["date"] != dates[index % dates.len()])
    };
    if rows.len() != values.len() {
        return Some(format!("{}: {} rows for {}", call["uri"], rows.len(), values.len()));
    }
    rows.iter()
        .enumerate()
        .find(is_wrong)
        .map(|(index, row)| format!("{}: {row} is not {} of {}", call["uri"], values[index], case["dates"]))
}

#[track_caller]
fn check(server: &mut Server, cases: &Value) {
    let cases = cases.as_array().unwrap();
    let faults = Vec::from_iter(cases.iter().filter_map(|case| fault(server, case)));
    assert!(
        faults.is_empty() && !cases.is_empty(),
        "{} of {}:\n{}",
        faults.len(),
        cases.len(),
        faults[..faults.len().min(30)].join("\n")
    );
}

fn checked(name: &str) -> (Space, Server) {
    let space = Space::new();
    let (cases, mut server) = (space.oracle("cubes", &[name]), space.serve());
    check(&mut server, &cases);
    (space, server)
}

fn composite(uri: &str, method: &str, more: Value) -> Value {
    with(&json!({"uri": uri, "method": method, "output": "out.tif", "overwrite": true}), more)
}

#[test]
fn every_order_direction_unit_packing_and_chunking_gives_the_same_values_at_the_same_places() {
    checked("combinations");
}

#[test]
fn coordinates_place_the_cells() {
    let (space, mut server) = checked("places");
    assert_eq!(server.call("raster_info", &json!({"uri": "subset.nc"})).ok()["bounds"][0], 500_300.0);
    // The copy is the right way up, to GDAL as well.
    server.justified("raster_convert", &io("rotated.nc", "rotated.tif", json!({}))).ok();
    let rotated = space.gdalinfo("rotated.tif");
    assert_eq!(rotated["geoTransform"], json!([-5.5, 1.0, 0.0, 3.5, 0.0, -1.0]));
    let at = json!({"points": [[-5, 3]]});
    let [ours, copied] = ["rotated.nc", "rotated.tif"]
        .map(|uri| server.justified("raster_sample", &with(&at, json!({"uri": uri}))).ok());
    assert_eq!(ours["rows"][0]["value"], copied["rows"][0]["value"]);
    assert_contains(
        server.call("raster_convert", &io("curved.nc", "curved.tif", json!({}))).fails("not_georeferenced"),
        "raster_reproject",
    );
}

#[test]
fn every_kind_of_missing_value_is_hidden_in_every_tool() {
    let (space, mut server) = checked("missing_values");
    for (uri, more, expected) in [
        ("both.nc", json!({}), [1.0, 4.0]),
        ("lai.nc", json!({}), [10.0, 100.0]),
        ("stated.nc", json!({"src_nodata": [-7, -8]}), [1.0, 2.0]),
    ] {
        let call = with(&io(uri, "out.tif", more), json!({"overwrite": true, "src_crs": "EPSG:4326"}));
        let tools = [
            ("raster_convert", json!({})),
            ("raster_query", json!({"geometry": [-0.4, -0.4, 3.4, 1.4]})),
            ("raster_reproject", json!({"dst_crs": "EPSG:4326", "resampling": "nearest"})),
        ];
        for (tool, own) in tools {
            server.justified(tool, &with(&call, own)).ok();
            assert_eq!(space.cells("out.tif").distinct(), expected, "{tool} of {uri}");
        }
    }
    server.justified("raster_convert", &io("modis.nc", "modis.tif", json!({}))).ok();
    assert_eq!(space.gdalinfo("modis.tif")["bands"][0]["scale"], 1e-4);
}

#[test]
fn levels_and_variables_are_never_mixed_unless_asked() {
    let (_space, mut server) = checked("dimensions");
    let info = server.call("raster_info", &json!({"uri": "levels.nc"})).ok();
    assert_eq!(column(&info["subdatasets"], "variable"), json!(["u", "v"]));
    assert_eq!(info["dimensions"][1], json!({"name": "level", "unit": "hPa", "size": 2, "values": [850, 500]}));
    assert_eq!(info["dimensions"][0]["values"][1], "2020-02-29");
    let mean = |more| with(&composite("levels.nc", "mean", more), json!({"variable": "u"}));
    assert_contains(
        server.call("raster_composite", &mean(json!({}))).fails("invalid_argument"),
        r#"select: {"level": 850}"#,
    );
    assert_contains(
        server.call("raster_composite", &mean(json!({"select": {"level": 700}}))).fails("invalid_argument"),
        "850, 500 (hPa)",
    );
    for (select, steps) in
        [(json!({"level": 850}), 3), (json!({"level": [850, 500]}), 6), (json!({"level": 850, "time": "2020-02"}), 2)]
    {
        assert_eq!(server.justified("raster_composite", &mean(json!({"select": select}))).ok()["step_count"], steps);
    }
    // A copy keeps its dimensions.
    server.justified("raster_convert", &io("levels.nc", "levels.tif", json!({"variable": "u"}))).ok();
    let call = json!({"points": [[11, 51]], "select": {"level": 500}});
    let [own, copied] = [json!({"uri": "levels.nc", "variable": "u"}), json!({"uri": "levels.tif"})]
        .map(|source| server.justified("raster_sample", &with(&call, source)).ok());
    assert_eq!(own["rows"], copied["rows"]);
    server.call("raster_composite", &composite("levels.tif", "mean", json!({}))).fails("invalid_argument");
}

#[test]
fn each_grib_message_has_its_own_variable_time_and_grid() {
    let (_space, mut server) = checked("grib");
    let info = server.call("raster_info", &json!({"uri": "t2m-2019-03.grib2"})).ok();
    assert_eq!(
        (&info["unit"], &info["dimensions"][0]["values"]),
        (&json!("K"), &json!(["2019-03-01", "2019-03-02", "2019-03-03"]))
    );
    assert_eq!(
        server.justified("raster_composite", &composite("t2m-2019-03.grib2", "mean", json!({}))).ok()["unit"],
        "K"
    );
    for (uri, remedy) in [("levels.grib2", "variable:"), ("members.grib2", "member")] {
        assert_contains(
            server.call("raster_composite", &composite(uri, "mean", json!({}))).fails("invalid_argument"),
            remedy,
        );
    }
    server.call("raster_stats", &json!({"uri": "grids.grib2"})).fails("variable_required");
}

#[test]
fn uneven_grids_are_summarised_by_zone_and_reprojected() {
    let space = Space::new();
    let (expected, mut server) = (space.oracle("cubes", &["zones"]), space.serve());
    for (uri, facts) in expected.as_object().unwrap() {
        let [west, south, east, north] = [0, 1, 2, 3].map(|edge| facts["box"][edge].as_f64().unwrap());
        let shape = format!("POLYGON(({west} {south},{east} {south},{east} {north},{west} {north},{west} {south}))");
        space.write("zone.geojson", layer_of(4326, &[(shape, json!({}))]));
        let zonal =
            server.justified("zonal_stats", &json!({"uri": uri, "zones": "zone.geojson", "stats": ["mean"]})).ok();
        assert_near(&zonal["rows"][0]["mean"], facts["mean"].clone(), 0.03);
        let warp = json!({"dst_crs": "EPSG:4326", "resampling": "nearest", "resolution": [0.05], "overwrite": true});
        server.justified("raster_reproject", &io(uri, "even.tif", warp)).ok();
        let mut cells = facts["cells"].clone();
        cells["call"]["uri"] = json!("even.tif");
        check(&mut server, &json!([cells]));
        server.call("render", &json!({"uri": uri})).ok();
    }
}

#[test]
fn an_hourly_decade_has_its_statistics_and_its_series_under_any_chunking() {
    let space = Space::new();
    let (expected, mut server) = (space.oracle("cubes", &["hours", "87672"]), space.serve());
    for (uri, methods) in
        [("maps.nc", ["mean", "count"]), ("series.nc", ["mean", "median"]), ("one.nc", ["mean", "max"])]
    {
        for method in methods {
            server.justified("raster_composite", &composite(uri, method, json!({}))).ok();
            for (cell, expected) in space.cells("out.tif").valid().into_iter().zip(expected[method].as_array().unwrap())
            {
                assert_near(expected, cell, 1e-4);
            }
        }
        let series = server.justified("raster_sample", &json!({"uri": uri, "points": [[2, 3]], "offset": 87_671})).ok();
        assert_near(&series["rows"][0]["value"], expected["last"][0].clone(), 1e-4);
        assert_eq!((&series["row_count"], &series["rows"][0]["date"]), (&json!(87_672), &expected["last"][1]));
    }
}

#[test]
fn stations_are_points() {
    let space = Space::new();
    space.oracle("cubes", &["stations"]);
    let mut server = space.serve();
    for uri in ["matrix.nc", "counted.nc", "indexed.nc"] {
        let rows = Value::from(server.rows(json!({"uri": uri})));
        assert_eq!(column(&rows, "rain"), json!([1.5, 2.5, null, 4.5, 5.5, 6.5]), "{uri}");
        assert_eq!(
            (&rows[5]["name"], &rows[5]["time"], &rows[0]["name"]),
            (&json!("007"), &json!("2020-02-29"), &json!("Ås"))
        );
        assert_eq!(
            server.call("vector_info", &json!({"uri": uri})).ok()["bounds_wgs84"],
            json!([10.5, 50.0, 12.5, 52.0])
        );
        assert_contains(server.call("raster_info", &json!({"uri": uri})).fails("wrong_dataset_kind"), "vector_info");
    }
}

#[test]
fn remote_cubes_are_read_and_a_store_only_by_the_chunks_that_are_needed() {
    let (space, elsewhere) = (Space::new(), Space::new());
    let (cases, mock) = (elsewhere.oracle("cubes", &["stores"]), Mock::files(elsewhere.path("")));
    let mut server = space.serve_allowing(&[&mock]);
    for case in cases.as_array().unwrap() {
        let (mut case, name) = (case.clone(), case["call"]["uri"].as_str().unwrap());
        case["call"]["uri"] = json!(mock.url(&format!("/{name}")));
        check(&mut server, &json!([case]));
        mock.take();
        server.justified("raster_sample", &with(&case["call"], json!({"points": [[10, 50]]}))).ok();
        assert_eq!(
            mock.take().iter().filter(|asked| asked.path.contains("/v/")).count(),
            usize::from(name.ends_with("zarr")),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn the_awkward_files_give_what_their_own_libraries_do() {
    let (space, folder) = (Space::new(), real_data().with_file_name("awkward"));
    let mut server = space.serve_with(&["--workspace", ".", "--workspace", folder.to_str().unwrap()]);
    check(&mut server, &space.oracle("cubes", &["awkward", folder.to_str().unwrap()]));
    let uri = |name: &str| folder.join(name).to_str().unwrap().to_owned();

    let modis = json!({"uri": uri("MOD09GA.A2008296.h14v17.006.2015181011753.hdf"), "variable": "sur_refl_b01_1"});
    assert_near(&server.call("raster_stats", &modis).ok()["band_stats"][0]["scaled"]["mean"], 0.834, 1e-3);

    let cadastre = json!({"uri": uri("20170930_OB_530964_UKSH.xml.gz"), "layer": "Parcely"});
    assert_contains(
        server.call("vector_convert", &with(&cadastre, json!({"output": "a.gpkg"}))).fails("geometry_required"),
        "OriginalniHranice",
    );
    server
        .justified(
            "vector_convert",
            &with(&cadastre, json!({"output": "a.gpkg", "geometry_field": "OriginalniHranice"})),
        )
        .ok();
    let areas = ogr_rows(
        &space,
        "-dialect SQLite -sql SELECT/**/sum(ST_Area(geom))/sum(VymeraParcely)AS/**/ratio/**/FROM/**/a a.gpkg",
    );
    assert_near(&areas[0]["ratio"], 1.0, 0.01);

    let countries = ogr_rows(&space, &uri("example.parquet"));
    assert_eq!(column(&server.rows(json!({"uri": uri("example.parquet")})).into(), "name"), column(&countries, "name"));

    let layers = space.oracle("layers", &[&uri("sample.osm.pbf"), &uri("timeseries.nc")]);
    for facts in layers.as_array().unwrap() {
        let info = server.call("vector_info", &facts["source"]).ok();
        assert_eq!(info["feature_count"], facts["count"], "{facts}");
        (0..4)
            .filter(|_| facts["count"] != 0)
            .for_each(|edge| assert_near(&info["bounds"][edge], facts["bounds"][edge].clone(), 1e-5));
        server
            .justified("vector_convert", &with(&facts["source"], json!({"output": "all.gpkg", "overwrite": true})))
            .ok();
        assert_eq!(
            column(&ogr_rows(&space, "all.gpkg"), facts["field"].as_str().unwrap()),
            facts["values"],
            "{}",
            facts["source"]
        );
    }
}
