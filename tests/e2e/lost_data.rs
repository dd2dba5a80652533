//! Nothing is replaced for good, and no edit goes unseen.

use std::os::unix::fs::FileExt;

use crate::support::*;

fn restore(server: &mut Server, id: &Value) {
    server.call("workspace_manage", &json!({"action": "restore", "uri": id, "overwrite": true})).ok();
}

#[test]
fn whatever_is_overwritten_comes_back_from_the_trash() {
    let space = Space::new();
    space.run("ogr2ogr old.shp sites.geojson");
    space.run("ogr2ogr old.gpkg sites.geojson -nln old");
    space.write("old.png", "a picture");
    space.write("one.geojson", feature_collection(4326, &[square(0.0, 0.0, 1.0)]));
    let mut server = space.serve();
    for (tool, uri, output, companion) in [
        ("raster_convert", "dem.tif", "landcover.tif", "landcover.tif.aux.xml"),
        ("vector_convert", "one.geojson", "old.shp", "old.dbf"),
        ("vector_convert", "one.geojson", "old.gpkg", "old.gpkg"),
        ("render", "dem.tif", "old.png", "old.png"),
    ] {
        let before = [output, companion].map(|name| space.read(name));
        let result = server.justified(tool, &io(uri, output, json!({}))).ok();
        assert!(space.read(output) != before[0] && result["replaced"][0]["uri"] == output, "{result}");
        restore(&mut server, &result["replaced"][0]["trash_id"]);
        assert!([output, companion].map(|name| space.read(name)) == before, "{output}");
    }
}

#[test]
fn the_refusal_says_what_overwriting_would_cost() {
    let space = Space::new();
    space.run("ogr2ogr book.xlsx sites.geojson -nln Sites");
    space.run("ogr2ogr -update book.xlsx sites.geojson -nln Budget");
    space.run("gdal_translate -q -b 1 -b 1 dem.tif cube.nc");
    let mut server = space.serve();
    let mut refusal = |tool: &str, uri: &str, output: &str| {
        server.call(tool, &json!({"uri": uri, "output": output})).fails("output_exists").to_owned()
    };
    assert_contains(&refusal("raster_convert", "dem.tif", "./dem.tif"), "also an input");
    assert_contains(&refusal("vector_convert", "sites.geojson", "book.xlsx"), "2 sheets (Sites, Budget)");
    assert_contains(&refusal("raster_convert", "dem.tif", "cube.nc"), "2 variables (Band1, Band2)");
}

#[test]
fn a_tenant_near_its_quota_can_restore_what_it_deleted() {
    let space = Space::new();
    let token = space.add_tenant("alice");
    space.configure_more("quota = { disk_mib = 3 }");
    let site = space.serve_http(&[]);
    let alice = site.caller(&token);
    assert_eq!(alice.put("/files/a.bin", vec![7; 2 << 20]), 201);
    let id = alice.call("workspace_manage", &json!({"action": "delete", "uri": "a.bin"})).ok()["trash_id"].take();
    alice.call("raster_convert", &io("dem.tif", "copy.tif", json!({}))).ok();
    alice.call("workspace_manage", &json!({"action": "restore", "uri": id})).ok();
    assert_eq!(space.read("a.bin").len(), 2 << 20);
}

#[test]
fn an_edit_of_one_cell_in_a_large_output_is_seen_and_kept() {
    let space = Space::new();
    space.run("gdal_create -outsize 4600 4600 -ot Float32 -burn 1 -co COMPRESS=LZW -a_srs EPSG:32633 -a_ullr 500000 5046000 546000 5000000 flat.tif");
    let mut server = space.serve();
    server.justified("raster_convert", &io("flat.tif", "large.tif", json!({"compression": "none"}))).ok();
    server.provenance("export", json!({"uri": "large.tif", "output": "flow.json"})).ok();
    // Between the pieces that release 0.1 sampled.
    let (file, place) = (std::fs::File::options().write(true).open(space.path("large.tif")).unwrap(), 100_000);
    assert!(file.metadata().unwrap().len() > 80 << 20);
    file.write_all_at(&[0x42; 4], place).unwrap();

    warning(&server.provenance("lineage", json!({"uri": "large.tif"})).ok(), "edited_elsewhere");
    space.geowarrant(&["replay", "flow.json"]).fails("large.tif");
    assert_eq!(space.read("large.tif")[place as usize..][..4], [0x42; 4]);
}

#[test]
fn reading_a_pending_log_is_no_change() {
    let space = Space::new();
    space.run("ogr2ogr sites.gpkg sites.geojson -nln sites");
    let edit = "import os, sqlite3\nc = sqlite3.connect('sites.gpkg')\nc.execute('PRAGMA journal_mode=WAL')\nc.execute('DELETE FROM sites WHERE fid > 1')\nc.commit()\nos._exit(0)";
    succeed(space.python().args(["-c", edit]));
    let before = ["sites.gpkg", "sites.gpkg-wal"].map(|name| space.read(name));
    space.serve().call("vector_convert", &io("sites.gpkg", "out.geojson", json!({}))).ok();
    assert_eq!(ogr_features(&space, "out.geojson").len(), 1);
    assert!(["sites.gpkg", "sites.gpkg-wal"].map(|name| space.read(name)) == before);
}

#[test]
fn a_block_of_zeros_does_not_become_nodata() {
    let space = Space::new();
    Grid::utm(600, 600).nodata(-1.0).write(&space, "dry.tif", |x, y| if (x, y) == (0, 0) { -1f32 } else { 0.0 });
    let mut server = space.serve();
    for (output, options) in
        [("a.tif", json!({"COMPRESS": "NONE"})), ("b.tif", json!({"SPARSE_OK": "TRUE"})), ("c.img", json!({}))]
    {
        let target = json!({"output": output, "overwrite": true, "creation_options": options});
        for (tool, call) in [
            ("raster_calc", json!({"inputs": {"a": {"uri": "dry.tif"}}, "expression": "a * 2"})),
            ("raster_reproject", json!({"uri": "dry.tif", "like": "dry.tif", "resampling": "nearest"})),
        ] {
            server.justified(tool, &with(&call, target.clone())).ok();
            assert_eq!(space.cells(output).hidden(), 1, "{tool} {output}");
        }
    }
}
