//! Bad input gets an error with its cause, leaves nothing behind, and the server lives.

use crate::support::*;

#[test]
fn missing_and_foreign_files_are_named() {
    let space = Space::new();
    space.write("empty.tif", "");
    space.write("text.tif", "not a raster at all");
    space.write("broken.zip", "PK");
    space.write("folder/notes.txt", "");
    space.run("ogr2ogr lone.shp sites.geojson");
    ["lone.shx", "lone.dbf"].into_iter().for_each(|name| std::fs::remove_file(space.path(name)).unwrap());
    space.run("mkfifo pipe.tif");
    space.run("gdal_create -outsize 3 3 unplaced.tif");
    Grid::new((3, 3), "", (5.0, 5.0), 1.0).write(&space, "no_crs.tif", |_, _| 1u8);
    let (mut server, before) = (space.serve(), space.visible_files());
    for (uri, code, hint) in [
        ("dem.tiff", "not_found", "nearest name in that folder is dem.tif"),
        ("", "invalid_argument", "not a path"),
        ("a\0b", "invalid_argument", "not a path"),
        ("empty.tif", "unreadable_dataset", "is empty"),
        ("text.tif", "unreadable_dataset", "no format that this server reads"),
        ("broken.zip", "unreadable_dataset", "zip"),
        ("folder", "unreadable_dataset", "is a folder"),
        ("pipe.tif", "unreadable_dataset", "pipe"),
        ("sites.geojson", "wrong_dataset_kind", "vector_info"),
        ("unplaced.tif", "not_georeferenced", "Georeference"),
        ("no_crs.tif", "missing_crs", "src_crs"),
    ] {
        assert_contains(server.call("raster_reproject", &warp(uri, "EPSG:3857", "cubic")).fails(code), hint);
    }
    assert_contains(server.call("vector_info", &json!({"uri": "dem.tif"})).fails("wrong_dataset_kind"), "raster_info");
    assert_contains(server.call("vector_info", &json!({"uri": "lone.shp"})).fails("unreadable_dataset"), "lone.shx");
    assert_contains(server.call("raster_info", &json!({"uri": "dem.tif", "band": 2})).fails("unknown_band"), "1 to 1");
    server.call("raster_stats", &json!({"uri": "dem.tif", "bands": [1, 9]})).fails("unknown_band");
    for output in ["folder", "dem.tif/out.tif", "new/"] {
        server
            .call("raster_reproject", &with(&warp("dem.tif", "EPSG:3857", "cubic"), json!({"output": output})))
            .fails("invalid_argument");
    }
    assert_eq!(space.visible_files(), before);
}

fn truncate(space: &Space, name: &str) {
    let whole = space.read(name);
    space.write(name, &whole[..whole.len() * 2 / 3]);
}

#[test]
fn a_truncated_raster_is_never_read_as_zeros() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(900, 900).write(&space, "big.tif", |x, y| (x * y % 251) as u8);
    server.justified("raster_reproject", &warp("big.tif", "EPSG:4326", "nearest")).ok();
    for (name, options) in [
        ("a.tif", "-co TILED=NO"),
        ("b.tif", "-of COG"),
        ("c.nc", "-co FORMAT=NC"),
        ("d.nc", "-co FORMAT=NC4"),
        ("e.asc", "-q"),
        ("f.png", "-q"),
        ("g.jpg", "-q"),
        ("h.bin", "-of ENVI"),
        ("i.bil", "-of EHdr"),
        ("j.img", "-q"),
    ] {
        space.run(&format!("gdal_translate {options} big.tif {name}"));
        assert_eq!(server.stats(name)["valid_count"], 810_000, "{name}");
        truncate(&space, name);
        let before = space.visible_files();
        assert_contains(server.call("raster_stats", &json!({"uri": name})).fails("unreadable_dataset"), name);
        server
            .justified("raster_reproject", &with(&warp(name, "EPSG:4326", "nearest"), json!({"output": "new.tif"})))
            .fails("unreadable_dataset");
        assert_eq!(space.visible_files(), before);
    }
}

#[test]
fn a_copy_that_meets_damage_blames_its_input() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::utm(1500, 1500).write(&space, "big.tif", |x, y| (x * y % 251) as u8);
    space.run("gdal_translate -a_nodata 255 -co COMPRESS=DEFLATE big.tif cut.tif");
    truncate(&space, "cut.tif");
    let before = space.visible_files();
    // With the kind stated, nothing samples the cells before the copy reads them.
    let reply =
        server.justified("raster_convert", &json!({"uri": "cut.tif", "output": "new.tif", "data_kind": "continuous"}));
    assert_contains(reply.fails("unreadable_dataset"), "cut.tif");
    assert_eq!(space.visible_files(), before);
}

#[test]
fn a_truncated_layer_is_never_read_as_a_shorter_one() {
    let space = Space::new();
    let mut server = space.serve();
    let points: Vec<_> =
        (0..3000).map(|n| json!({"type": "Point", "coordinates": [f64::from(n) / 100.0, 5.0]})).collect();
    space.write("many.geojson", feature_collection(4326, &points));
    for (name, cut) in [
        ("a.shp", "a.shp"),
        ("b.shp", "b.dbf"),
        ("c.shp", "c.shx"),
        ("d.gpkg", "d.gpkg"),
        ("e.fgb", "e.fgb"),
        ("f.geojson", "f.geojson"),
        ("g.gml", "g.gml"),
        ("h.kml", "h.kml"),
    ] {
        space.run(&format!("ogr2ogr {name} many.geojson"));
        truncate(&space, cut);
        assert_contains(server.call("vector_info", &json!({"uri": name})).fails("unreadable_dataset"), name);
        server
            .justified("vector_reproject", &json!({"uri": name, "output": "out.gpkg", "dst_crs": "EPSG:3857"}))
            .fails("unreadable_dataset");
    }
    assert!(!space.path("out.gpkg").exists());
}

#[test]
fn a_job_past_the_limits_is_refused_before_any_work() {
    let space = Space::new();
    space.write("vast.vrt", r#"<VRTDataset rasterXSize="2000000" rasterYSize="2000000"><VRTRasterBand dataType="Byte" band="1"/></VRTDataset>"#);
    let mut server = space.serve();
    assert_contains(server.call("raster_stats", &json!({"uri": "vast.vrt"})).fails("limit_exceeded"), "--max-cells");
    let sampled = server.call("raster_stats", &json!({"uri": "vast.vrt", "sample_size": 1000})).ok();
    assert_eq!(
        (&sampled["sampled"], &sampled["band_stats"][0]["valid_count"]),
        (&json!(true), &json!(4_000_000_000_000u64))
    );

    let arguments = warp("dem.tif", "EPSG:4326", "cubic");
    space.serve_with(&["--max-cells", "19199"]).call("raster_reproject", &arguments).fails("limit_exceeded");
    space.serve_with(&["--max-output-bytes", "76799"]).call("raster_reproject", &arguments).fails("limit_exceeded");
    space
        .serve_with(&["--max-cells", "19200", "--max-output-bytes", "76800"])
        .justified("raster_reproject", &arguments)
        .ok();
}

#[test]
fn absurd_arguments_are_refused_and_crash_nothing() {
    let space = Space::new();
    let (mut server, long) = (space.serve(), "x".repeat(100_000));
    let many = Value::from_iter((0..300).map(|n| (format!("OPTION{n}"), "1")));
    for (tool, arguments, hint) in [
        ("vector_buffer", io("sites.geojson", "a.gpkg", json!({"distance": 1e308, "dissolve": true})), "at most 1e15"),
        ("raster_convert", io("dem.tif", "a.tif", json!({"creation_options": {"ZLEVEL": long}})), "plain word"),
        ("raster_convert", io("dem.tif", "a.tif", json!({"creation_options": many})), "not allowed"),
        ("vector_convert", io("sites.geojson", "a.gpkg", json!({"output_layer": long})), "220 bytes"),
        ("vector_convert", io("sites.geojson", &format!("{}.gpkg", &long[..250]), json!({})), "220 bytes"),
    ] {
        assert_contains(server.justified(tool, &arguments).fails("invalid_argument"), hint);
    }
}

#[test]
fn damage_that_gdal_would_pass_over_is_named() {
    let space = Space::new();
    let mut server = space.serve();
    truncate(&space, "landcover.tif.aux.xml");
    let info = server.call("raster_info", &json!({"uri": "landcover.tif"}));
    assert_contains(info.fails("unreadable_dataset"), "landcover.tif.aux.xml is cut short");

    space.run("ogr2ogr sites.shp sites.geojson");
    truncate(&space, "sites.prj");
    assert_contains(warning(&server.call("render", &json!({"uri": "sites.shp"})).ok(), "unreadable_crs"), "sites.prj");
    space.write("sites.dbf", &space.read("sites.dbf")[..40]);
    assert_contains(server.call("vector_info", &json!({"uri": "sites.shp"})).fails("unreadable_dataset"), "sites.dbf");

    let points = r#"<wpt lat="47" lon="10"><name>Here</name></wpt>"#.repeat(2000);
    space.write("walk.gpx", format!(r#"<?xml version="1.0"?><gpx version="1.1" creator="">{points}"#));
    let inputs = json!({"walk": {"uri": "walk.gpx", "layer": "waypoints"}});
    server.call("vector_sql", &json!({"inputs": inputs, "sql": "SELECT * FROM walk"})).fails("unreadable_dataset");
}

#[test]
fn a_shapefile_whose_sidecar_was_edited_is_not_misread() {
    let space = Space::new();
    space.write("rows.csv", "x,y,rain,people\n1,2,22.25,777\n3,4,1.5,30\n");
    space.run("ogr2ogr a.shp rows.csv -oo AUTODETECT_TYPE=YES -oo X_POSSIBLE_NAMES=x -oo Y_POSSIBLE_NAMES=y -a_srs EPSG:32632");
    let mut server = space.serve();
    let mut edited = |file: &str, from: &[u8], to: &[u8]| {
        let whole = space.read(file);
        let at = whole.windows(from.len()).position(|part| part == from).unwrap();
        space.write(file, [&whole[..at], to, &whole[at + from.len()..]].concat());
        let answer = server.call("vector_query", &json!({"uri": "a.shp"}));
        space.write(file, whole);
        answer
    };
    assert_eq!(edited("a.dbf", b"  777", b"777.0").ok()["rows"][0]["people"], 777);
    for (file, from, to, cause) in [
        ("a.dbf", &b"22.25"[..], &b"22,25"[..], "a.rain"),
        ("a.dbf", b" 777", b"7.75", "\"7.75\""),
        ("a.dbf", b"777", b" NA", "\"NA\""),
        ("a.dbf", &[2, 0, 0, 0, 161], &[1, 0, 0, 0, 161], "2 shapes and its .dbf has 1 rows"),
        ("a.prj", b"0.0174", b"0,0174", "a.prj has decimal commas"),
    ] {
        assert_contains(edited(file, from, to).fails("unreadable_dataset"), cause);
    }
}
