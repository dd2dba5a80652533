//! URLs as inputs of the ordinary tools.

use crate::support::*;

/// 2048 x 2048 floats of noise, in tiles of 128.
fn write_cog(space: &Space, seed: usize) -> usize {
    Grid::utm(2048, 2048).write(space, "plain.tif", |column, row| noise(column + seed, row) as f32);
    space.run("gdal_translate -q -of COG -co BLOCKSIZE=128 -co COMPRESS=NONE plain.tif big.tif");
    space.read("big.tif").len()
}

fn window(space: &Space, uri: &str) -> Value {
    let place = &space.gdalinfo("big.tif")["geoTransform"];
    let [west, side, north] = [0, 1, 3].map(|index| place[index].as_f64().unwrap());
    json!({"uri": uri, "geometry": [west + 300.0 * side, north - 500.0 * side, west + 500.0 * side, north - 300.0 * side], "output": "cut.tif", "overwrite": true})
}

#[test]
fn a_window_fetches_its_own_blocks_once() {
    let space = Space::new();
    let (size, mock) = (write_cog(&space, 0), Mock::files(space.path("")));
    let mut server = space.serve_allowing(&[&mock]);
    let arguments = window(&space, &mock.url("/big.tif"));
    server.call("raster_query", &arguments).ok();
    space.run("gdal_translate -q -srcwin 300 300 200 200 big.tif expected.tif");
    assert_eq!(space.cells("cut.tif").differences_from(&space.cells("expected.tif")), 0);
    let asked = Vec::from_iter(mock.take().into_iter().filter(|asked| asked.path == "/big.tif"));
    // The header, and two rows of two blocks of 64 KiB.
    assert!(
        asked.iter().map(|asked| asked.bytes).sum::<usize>() < size / 40 && asked.len() == 3,
        "{:?}",
        Vec::from_iter(asked.iter().map(|asked| &asked.headers["range"]))
    );

    server.call("raster_query", &arguments).ok();
    assert_eq!(mock.take_bytes(), 32 << 10, "only the header is asked for again");
    let before = server.stats(&mock.url("/big.tif"));
    assert_eq!(before, server.stats("big.tif"));
    write_cog(&space, 1);
    let after = server.stats(&mock.url("/big.tif"));
    assert!(after == server.stats("big.tif") && after != before, "a new version is not mixed with the old");
}

#[test]
fn a_server_that_ignores_ranges_gives_the_same_cells_within_the_limit() {
    let space = Space::new();
    let (size, folder) = (write_cog(&space, 0), space.path(""));
    let mock = Mock::start(move |asked| {
        let mut asked = asked.clone();
        asked.headers.remove("range");
        Said::file(&folder, &asked)
    });
    let (mut server, arguments) = (space.serve_allowing(&[&mock]), window(&space, &mock.url("/big.tif")));
    assert_contains(warning(&server.call("raster_query", &arguments).ok(), "ranges_ignored"), &size.to_string());
    space.run("gdal_translate -q -srcwin 300 300 200 200 big.tif expected.tif");
    assert_eq!((space.cells("cut.tif").differences_from(&space.cells("expected.tif")), mock.take_bytes()), (0, size));
    server.call("raster_query", &arguments).ok();
    assert_eq!(mock.take_bytes(), 0, "the copy is kept while its ETag holds");

    space.configure("[network]\nmax_download_mib = 1");
    assert_contains(
        space.serve_allowing(&[&mock]).call("raster_query", &arguments).fails("limit_exceeded"),
        "max_download_mib",
    );
}

#[test]
fn a_read_that_fails_or_changes_midway_writes_nothing() {
    let space = Space::new();
    let (_, folder) = (write_cog(&space, 0), space.path(""));
    let mock = Mock::start(move |asked| {
        let (fault, name) = asked.path[1..].split_once('/').unwrap();
        let mut said = Said::file(&folder, &Asked { path: name.to_owned(), ..asked.clone() });
        match fault {
            _ if asked.headers["range"].starts_with("bytes=0-") => {}
            "gone" => said = Said::text(404, ""),
            "changed" => said.headers.last_mut().unwrap().1 = "\"other\"".to_owned(),
            _ => said.body.truncate(1000),
        }
        said
    });
    let (mut server, before) = (space.serve_allowing(&[&mock]), space.visible_files());
    for (fault, code) in [("gone", "not_found"), ("changed", "input_changed"), ("short", "remote_failed")] {
        let uri = mock.url(&format!("/{fault}/big.tif"));
        server.justified("raster_convert", &io(&uri, "out.tif", json!({}))).fails(code);
        server.call("raster_stats", &json!({"uri": uri})).fails(code);
    }
    assert_eq!(space.visible_files(), before);
}

#[test]
fn every_kind_of_file_reads_as_it_does_from_disk() {
    let space = Space::new();
    for line in [
        "ogr2ogr my%sites.shp sites.geojson -t_srs EPSG:32632",
        "ogr2ogr sites.gpkg sites.geojson",
        "gdal_translate -q dem.tif dem.nc",
    ] {
        space.run(line);
    }
    let points = Vec::from_iter(
        (0..3000).map(|index| json!({"type": "Point", "coordinates": [noise(index, 0), noise(index, 1)]})),
    );
    space.write("many.geojson", feature_collection(4326, &points));
    space.run("ogr2ogr many.fgb many.geojson");
    space.run(
        "gdal_translate -q -outsize 800% 800% -r cubic -ot UInt16 -co REVERSIBLE=YES -co QUALITY=100 dem.tif dem.jp2",
    );
    space.write("table.csv", "name;lon;lat\nÅs;10,5;46,5\n");
    let mock = Mock::files(space.path(""));
    let (mut server, url) =
        (space.serve_allowing(&[&mock]), |name: &str| mock.url(&format!("/{}", name.replace('%', "%25"))));
    for name in ["my%sites.shp", "sites.gpkg", "sites.geojson", "many.fgb", "table.csv"] {
        assert_eq!(
            server.rows(json!({"uri": url(name), "geometry": [-180, -90, 180, 90], "geometry_crs": "EPSG:4326"})),
            server.rows(json!({"uri": name, "geometry": [-180, -90, 180, 90], "geometry_crs": "EPSG:4326"})),
            "{name}"
        );
    }
    // The land cover's class names lie in a sidecar.
    for name in ["dem.nc", "dem.jp2", "landcover.tif"] {
        assert_eq!(server.stats(&url(name)), server.stats(name), "{name}");
    }
    let refusal = server.call("raster_reproject", &warp(&url("landcover.tif"), "EPSG:3857", "cubic"));
    assert_contains(refusal.finding("interpolates_classes")["message"].as_str().unwrap(), &url("landcover.tif"));
    let slope = |uri: &str, output| io(uri, output, json!({"product": "slope"}));
    server.justified("raster_terrain", &slope(&url("dem.tif"), "far.tif")).ok();
    server.justified("raster_terrain", &slope("dem.tif", "near.tif")).ok();
    assert_eq!(space.cells("far.tif").differences_from(&space.cells("near.tif")), 0);
}

#[test]
fn a_sidecar_that_cannot_be_had_is_not_taken_for_absent() {
    let (space, elsewhere) = (Space::new(), Mock::start(|_| Said::text(200, "")));
    let (folder, moved) = (space.path(""), elsewhere.url("/landcover.tif.aux.xml"));
    let mock = Mock::start(move |asked| match asked.path.as_str() {
        "/landcover.tif.aux.xml" => Said::redirect(&moved),
        "/dem.tif.aux.xml" => Said::text(400, "no such key"),
        _ => Said::file(&folder, asked),
    });
    let mut server = space.serve_allowing(&[&mock]);
    server.call("raster_info", &json!({"uri": mock.url("/landcover.tif")})).fails("host_not_allowed");
    server.call("raster_info", &json!({"uri": mock.url("/dem.tif")})).ok();
    assert!(elsewhere.take().is_empty());
}

#[test]
fn what_is_not_a_dataset_is_named() {
    let space = Space::new();
    space.write("login.tif", "<!DOCTYPE html><html>Sign in</html>");
    space.write("empty.tif", "");
    space.run("gdal_translate -q -of VRT dem.tif local.vrt");
    space.write("local.vrt", String::from_utf8(space.read("local.vrt")).unwrap().replace("relativeToVRT=\"1\"", ""));
    let mock = Mock::files(space.path(""));
    let mut server = space.serve_allowing(&[&mock]);
    for (name, code, cause) in [
        ("login.tif", "unreadable_dataset", "web page"),
        ("empty.tif", "unreadable_dataset", "is empty"),
        ("local.vrt", "outside_workspace", "refers to dem.tif"),
    ] {
        assert_contains(server.call("raster_info", &json!({"uri": mock.url(&format!("/{name}"))})).fails(code), cause);
    }
    assert_contains(
        server.call("raster_convert", &io("dem.tif", &mock.url("/out.tif"), json!({}))).fails("invalid_argument"),
        "s3://",
    );
}

#[test]
fn urls_that_differ_only_in_their_query_are_two_files() {
    let space = Space::new();
    [1.0f32, 5.0]
        .into_iter()
        .for_each(|value| drop(Grid::utm(4, 4).write(&space, &format!("{value}.tif"), |_, _| value)));
    let folder = space.path("");
    let mock = Mock::start(move |asked| {
        Said::file(&folder, &Asked { path: format!("{}.tif", asked.query["id"]), ..asked.clone() })
    });
    let inputs = json!({"a": {"uri": mock.url("/get.tif?id=5")}, "b": {"uri": mock.url("/get.tif?id=1")}});
    let result = space
        .serve_allowing(&[&mock])
        .justified("raster_calc", &json!({"inputs": inputs, "expression": "a - b", "output": "out.tif"}))
        .ok();
    assert_eq!((&result["min"], &result["max"]), (&json!(4.0), &json!(4.0)));
}
