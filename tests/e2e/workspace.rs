//! `workspace_list` and `workspace_manage`.

use crate::support::*;

fn found(server: &mut Server, arguments: Value) -> Value {
    column(&server.call("workspace_list", &arguments).ok()["datasets"], "uri")
}

fn manage(server: &mut Server, action: &str, uri: &str, more: Value) -> Reply {
    server.call("workspace_manage", &with(&json!({"action": action, "uri": uri}), more))
}

#[test]
fn datasets_are_found_by_words_kind_crs_place_and_name() {
    let space = Space::new();
    space.write("plots/squares.geojson", squares());
    space.run("ogr2ogr plots/squares.shp plots/squares.geojson");
    Grid::new((4, 2), "EPSG:4326", (178.0, -16.0), 1.0).write(&space, "fiji.tif", |_, _| 1u8);
    for (name, content) in [("prices.csv", "id,price\n1,2\n"), ("notes.json", "{}"), ("broken.tif", "II*")] {
        space.write(name, content);
    }
    let mut server = space.serve();
    for (arguments, expected) in [
        (json!({"query": "elevation"}), json!(["dem.tif"])),
        (json!({"query": "shapefile of squares"}), json!(["plots/squares.shp", "plots/squares.geojson"])),
        (json!({"kind": "table"}), json!(["prices.csv"])),
        (json!({"kind": "other"}), json!(["notes.json"])),
        (json!({"crs": "urn:ogc:def:crs:EPSG::32633", "glob": "*.SHP"}), json!(["plots/squares.shp"])),
        (json!({"bounds": [-179.5, -17, -179, -16.5]}), json!(["fiji.tif"])),
        (
            json!({"bounds": [500_000, 5_000_000, 500_100, 5_000_100], "geometry_crs": "EPSG:32633", "folder": "plots", "offset": 1}),
            json!(["plots/squares.shp"]),
        ),
        (json!({"glob": "**/*.geojson", "folder": "."}), json!(["plots/squares.geojson", "sites.geojson"])),
    ] {
        assert_eq!(found(&mut server, arguments.clone()), expected, "{arguments}");
    }
    let page = server.call("workspace_list", &json!({"limit": 2})).ok();
    assert_eq!(
        (&page["total"], &page["next_offset"], &page["datasets"][1]["shape"]),
        (&json!(8), &json!(2), &json!([160, 120, 1]))
    );
    assert!(page["datasets"][0]["error"].is_string());
    assert_contains(
        server
            .call("workspace_list", &json!({"bounds": [500_000, 5_000_000, 500_100, 5_000_100]}))
            .fails("invalid_argument"),
        "geometry_crs",
    );

    // What is remembered of a dataset goes with any of its files.
    std::fs::remove_file(space.path("plots/squares.prj")).unwrap();
    assert_eq!(found(&mut server, json!({"crs": "EPSG:32633"})), json!(["plots/squares.geojson"]));
}

#[test]
fn a_folder_of_scenes_is_summed_up() {
    let space = Space::new();
    space.write("scenes/notes.txt", "");
    for month in 1..=3 {
        Grid::utm(10, 10).write(&space, &format!("scenes/s_20240{month}15.tif"), |_, _| 1u16);
    }
    let (mut server, arguments) = (space.serve(), json!({"folder": "scenes", "summary": true}));
    let summary = server.call("workspace_list", &arguments).ok()["summary"].take();
    assert_eq!(
        (&summary["dates"], &summary["same_grid"]),
        (&json!({"first": "2024-01-15", "last": "2024-03-15", "distinct": 3, "undated": 0}), &json!(true))
    );
    Grid::new((10, 10), "EPSG:32634", (500_000.0, 5_000_000.0), 10.0).write(&space, "scenes/odd.tif", |_, _| 1u16);
    let summary = server.call("workspace_list", &arguments).ok()["summary"].take();
    assert_eq!(
        (&summary["groups"]["crs"][1], &summary["same_grid"]),
        (&json!({"value": ["EPSG:32634"], "count": 1, "example": "scenes/odd.tif"}), &json!(false))
    );
    assert_near(&summary["bounds_wgs84"], json!([15.0, 45.1526, 21.0013, 45.1535]), 1e-3);
}

#[test]
fn a_dataset_moves_whole_and_comes_back_from_the_trash() {
    let space = Space::new();
    space.run("ogr2ogr sites.shp sites.geojson");
    let (mut server, shapes) = (space.serve(), space.read("sites.shp"));
    manage(&mut server, "create_folder", "a/b", json!({})).ok();
    manage(&mut server, "copy", "landcover.tif", json!({"output": "a"})).ok();
    manage(&mut server, "move", "sites.shp", json!({"output": "a/b/points.shp"})).ok();
    let moved = [
        "a/b/points.dbf",
        "a/b/points.prj",
        "a/b/points.shp",
        "a/b/points.shx",
        "a/landcover.tif",
        "a/landcover.tif.aux.xml",
    ];
    assert_eq!(
        space.visible_files(),
        [&moved[..], &["dem.tif", "landcover.tif", "landcover.tif.aux.xml", "sites.geojson"]].concat()
    );

    let id = manage(&mut server, "delete", "a/b/points.shp", json!({})).ok()["trash_id"].take();
    manage(&mut server, "delete", "a/b", json!({})).ok();
    let mut server = space.serve();
    assert_eq!(
        column(&server.call("workspace_manage", &json!({"action": "restore"})).ok()["trash"], "trash_id"),
        json!([id])
    );
    manage(&mut server, "restore", id.as_str().unwrap(), json!({})).ok();
    assert_eq!((space.files("a"), space.read("a/b/points.shp")), (moved.map(String::from).to_vec(), shapes));

    manage(&mut server, "copy", "dem.tif", json!({"output": "landcover.tif"})).fails("output_exists");
    manage(&mut server, "copy", "dem.tif", json!({"output": "landcover.tif", "overwrite": true})).ok();
    assert!(!space.path("landcover.tif.aux.xml").exists());
    manage(&mut server, "restore", "landcover.tif", json!({})).fails("output_exists");
    manage(&mut server, "restore", "landcover.tif", json!({"overwrite": true})).ok();
    assert_eq!(space.read("landcover.tif"), space.read("a/landcover.tif"));
}

#[test]
fn what_would_break_or_lose_something_is_refused() {
    let space = Space::new();
    space.write("folder/kept.txt", "kept");
    space.run("gdalbuildvrt -q view.vrt dem.tif");
    std::fs::write(space.outside("secret.tif"), "secret").unwrap();
    let (mut server, before) = (space.serve(), space.visible_files());
    for (action, uri, output, code) in [
        ("delete", "folder", None, "folder_not_empty"),
        ("delete", "landcover.tif.aux.xml", None, "invalid_argument"),
        ("delete", "../outside/secret.tif", None, "outside_workspace"),
        ("delete", "gone.tif", None, "not_found"),
        ("move", "folder", Some("other"), "is_folder"),
        ("move", "dem.tif", Some("dem.png"), "invalid_argument"),
        ("move", "dem.tif", Some("./dem.tif"), "invalid_argument"),
        ("move", "dem.tif", Some(".preflight/dem.tif"), "protected_path"),
        ("move", "dem.tif", Some("../outside/dem.tif"), "outside_workspace"),
        ("move", "view.vrt", Some("folder"), "invalid_argument"),
    ] {
        manage(&mut server, action, uri, json!({"output": output, "overwrite": true})).fails(code);
    }
    assert_eq!(space.visible_files(), before);
    assert_contains(warning(&manage(&mut server, "delete", "dem.tif", json!({})).ok(), "still_referenced"), "view.vrt");
}

#[test]
fn the_trash_is_bounded_and_says_what_it_drops() {
    let space = Space::new();
    let mut server = space.serve();
    let mut delete = |number: u32| {
        space.write(&format!("{number}.txt"), "x");
        manage(&mut server, "delete", &format!("{number}.txt"), json!({})).ok()
    };
    assert!((0..200).all(|number| delete(number)["warnings"] == json!([])));
    assert_contains(warning(&delete(200), "trash_purged"), ": 0.txt.");
    manage(&mut server, "restore", "0.txt", json!({})).fails("not_found");
    manage(&mut server, "restore", "1.txt", json!({})).ok();
}
