//! Edges keep their course between CRSs, and one that spans over 180 degrees is read alike by every tool.

use gdal::vector::{Geometry, LayerAccess};

use crate::support::*;

fn write(space: &Space, name: &str, epsg: u32, shapes: &[&str]) {
    space
        .write(name, layer_of(epsg, &Vec::from_iter((0..).zip(shapes).map(|(row, text)| (text, json!({"row": row}))))));
}

fn wkt_box([west, south, east, north]: [f64; 4]) -> String {
    format!("POLYGON(({west} {south},{east} {south},{east} {north},{west} {north},{west} {south}))")
}

/// As GDAL reads them.
fn shapes(space: &Space, name: &str) -> Vec<Geometry> {
    let dataset = gdal::Dataset::open(space.path(name)).unwrap();
    dataset.layer(0).unwrap().features().map(|feature| feature.geometry().unwrap().clone()).collect()
}

fn vertex_count(shape: &Geometry) -> usize {
    shape.wkt().unwrap().split(',').count()
}

fn moved(server: &mut Server, space: &Space, uri: &str, crs: &str, more: Value) -> Vec<Geometry> {
    server.justified("vector_reproject", &io(uri, "out.gpkg", with(&more, json!({"dst_crs": crs})))).ok();
    shapes(space, "out.gpkg")
}

fn sql(server: &mut Server, uri: &str, sql: &str, crs: Option<&str>) -> Reply {
    server.justified("vector_sql", &json!({"inputs": {"t": {"uri": uri}}, "sql": sql, "crs": crs}))
}

#[test]
fn boxes_keep_their_parallels_round_a_pole() {
    let space = Space::new();
    let mut server = space.serve();
    // By pyproj and Shapely, with a vertex at each hundredth of a degree.
    for (edges, crs, area) in
        [([-180.0, 66.5, 180.0, 90.0], "EPSG:6931", 21.32e12), ([-60.0, 60.0, 60.0, 80.0], "EPSG:3413", 10.33e12)]
    {
        write(&space, "box.geojson", 4326, &[&wkt_box(edges)]);
        let shape = moved(&mut server, &space, "box.geojson", crs, json!({})).remove(0);
        assert!(shape.is_valid(), "{crs}");
        assert_near(&json!(shape.area() / area), 1.0, 1e-3);
    }
    let bare = moved(&mut server, &space, "box.geojson", "EPSG:3413", json!({"densify": false})).remove(0);
    assert_eq!(vertex_count(&bare), 5);
    assert_near(&json!(bare.area()), 4.27e12, 1e10);
}

#[test]
fn neighbours_still_share_their_border_and_short_edges_gain_no_vertex() {
    let space = Space::new();
    let [south, north, small] =
        [[0.0, 40.0, 30.0, 50.0], [0.0, 50.0, 30.0, 60.0], [15.0, 30.0, 15.01, 30.01]].map(wkt_box);
    write(&space, "boxes.geojson", 4326, &[&south, &north, &small]);
    let mut server = space.serve();
    let out = moved(&mut server, &space, "boxes.geojson", "EPSG:3035", json!({}));
    let both = out[0].union(&out[1]).unwrap();
    assert!(vertex_count(&out[0]) > 20 && out[0].intersection(&out[1]).unwrap().area() == 0.0);
    assert_eq!((both.geometry_name(), both.geometry_count(), vertex_count(&out[2])), ("POLYGON".to_owned(), 1, 5));
    let query = "SELECT ST_AsText(geometry) AS shape FROM t WHERE row = 2";
    let in_sql = sql(&mut server, "boxes.geojson", query, Some("EPSG:32633")).ok();
    assert_eq!(in_sql["rows"][0]["shape"].as_str().unwrap().split(',').count(), 5);
}

#[test]
fn a_hop_over_the_antimeridian_is_read_the_short_way_by_every_tool() {
    let space = Space::new();
    write(&space, "line.geojson", 4326, &["LINESTRING(179 -17,-179 -17)"]);
    write(&space, "box.geojson", 4326, &[&wkt_box([178.0, -18.0, -178.0, -16.0])]);
    write(&space, "points.geojson", 4326, &["POINT(179 -17)", "POINT(30 -17)"]);
    let mut server = space.serve();
    // By pyproj.
    let length = sql(&mut server, "line.geojson", "SELECT ST_Length(geometry) AS m FROM t", Some("EPSG:3460")).ok();
    assert_near(&length["rows"][0]["m"], 212_971, 10.0);

    let join = json!({"other": "box.geojson", "predicate": "within", "how": "inner"});
    server.justified("vector_join", &io("points.geojson", "joined.gpkg", join)).ok();
    server.justified("vector_clip", &io("points.geojson", "clipped.gpkg", json!({"mask": "box.geojson"}))).ok();
    for output in ["joined.gpkg", "clipped.gpkg"] {
        assert_eq!(column(&ogr_rows(&space, output), "row"), json!([0]), "{output}");
    }
    let uncut =
        json!({"type": "Polygon", "coordinates": [[[178, -18], [-178, -18], [-178, -16], [178, -16], [178, -18]]]});
    let found = server.justified("vector_query", &json!({"uri": "points.geojson", "geometry": uncut})).ok();
    assert_eq!(column(&found["rows"], "row"), json!([0]));

    Grid::new((360, 180), "EPSG:4326", (-180.0, 90.0), 1.0).write(&space, "world.tif", |_, _| 1f32);
    let zonal =
        server.justified("zonal_stats", &json!({"uri": "world.tif", "zones": "box.geojson", "stats": ["count"]})).ok();
    assert_eq!(zonal["rows"][0]["count"], 8);
    // The same box away from the antimeridian is as large, and the cut is no part of its outline.
    write(&space, "twin.geojson", 4326, &[&wkt_box([8.0, -18.0, 12.0, -16.0])]);
    let [cut, twin] = ["box.geojson", "twin.geojson"].map(|uri| {
        server.justified("vector_overlay", &io(uri, "sizes.gpkg", json!({"operation": "measure"}))).ok();
        ogr_rows(&space, "sizes.gpkg")[0].take()
    });
    for size in ["area_m2", "perimeter_m"] {
        assert_near(&json!(cut[size].as_f64().unwrap() / twin[size].as_f64().unwrap()), 1.0, 1e-9);
    }
}

#[test]
fn where_both_readings_are_plausible_the_call_asks() {
    let space = Space::new();
    write(&space, "wide.geojson", 4326, &[&wkt_box([-120.0, -10.0, 120.0, 10.0])]);
    write(&space, "world.geojson", 4326, &[&wkt_box([-180.0, -60.0, 180.0, 60.0])]);
    let mut server = space.serve();
    let call = io("wide.geojson", "out.gpkg", json!({"dst_crs": "EPSG:4087"}));
    assert_contains(server.justified("vector_reproject", &call).fails("ambiguous_edge"), "long_edges: short or drawn");
    sql(&mut server, "wide.geojson", "SELECT ST_Area(geometry) FROM t", None).fails("ambiguous_edge");
    let degree = 6_378_137f64.to_radians();
    for (uri, reading, degrees) in [
        ("wide.geojson", Some("short"), 120.0 * 20.0),
        ("wide.geojson", Some("drawn"), 240.0 * 20.0),
        ("world.geojson", None, 360.0 * 120.0),
    ] {
        let shape = moved(&mut server, &space, uri, "+proj=eqc +R=6378137", json!({"long_edges": reading})).remove(0);
        assert_near(&json!(shape.area() / degree.powi(2) / degrees), 1.0, 1e-6);
    }
}

#[test]
fn degrees_in_a_projected_query_stop_it() {
    let space = Space::new();
    space.write("squares.geojson", squares());
    let mut server = space.serve();
    let count = |point: &str| format!("SELECT count(*) AS n FROM t WHERE ST_Intersects(geometry, ST_Point({point}))");
    assert_contains(sql(&mut server, "squares.geojson", &count("15.001, 45.154"), None).fails("like_degrees"), "4326");
    assert_eq!(sql(&mut server, "squares.geojson", &count("15.001, 45.154, 4326"), None).ok()["rows"][0]["n"], 1);
}

#[test]
fn data_that_runs_past_the_edge_of_a_mercator_map_is_found_there() {
    let space = Space::new();
    // From 178 degrees east to 178 west, in cells of a tenth of a degree.
    let degree = 6_378_137f64.to_radians();
    Grid::new((40, 10), "EPSG:3857", (178.0 * degree, degree), degree / 10.0).write(&space, "m.tif", |x, _| x as f32);
    write(&space, "zone.geojson", 4326, &[&wkt_box([-179.0, -1.0, -177.0, 2.0])]);
    write(&space, "strip.geojson", 3857, &[&wkt_box([178.0 * degree, 0.0, 182.0 * degree, 1e4])]);
    let mut server = space.serve();
    server.justified("raster_reproject", &warp("m.tif", "EPSG:32660", "nearest")).ok();
    assert_eq!(space.cells("out.tif").distinct().len(), 40);
    let query = json!({"uri": "m.tif", "geometry": [177, -1, -177, 2], "geometry_crs": "EPSG:4326"});
    assert_eq!(server.justified("raster_query", &query).ok()["cell_count"], 400);
    let sample = json!({"uri": "m.tif", "points": [[-179.45, 0.5]], "geometry_crs": "EPSG:4326"});
    assert_eq!(server.justified("raster_sample", &sample).ok()["rows"][0]["value"], 25.0);
    let burn = io("zone.geojson", "zone.tif", json!({"like": "m.tif"}));
    assert_eq!(server.justified("vector_rasterize", &burn).ok()["marked_count"], 100);
    server.justified("vector_clip", &io("strip.geojson", "out.gpkg", json!({"mask": "zone.geojson"}))).ok();
    assert_near(&json!(shapes(&space, "out.gpkg")[0].area()), degree * 1e4, 10.0);
}

#[test]
fn sql_takes_hulls_across_the_antimeridian_and_counts_longitudes_as_its_data_does() {
    let space = Space::new();
    write(&space, "box.geojson", 4326, &[&wkt_box([178.0, -18.0, -178.0, -16.0])]);
    let query = "SELECT ST_Area(ST_ConvexHull(geometry)) / ST_Area(geometry) AS hull, ST_Area(ST_Envelope(geometry)) / ST_Area(geometry) AS frame,
        ST_Intersects(ST_Point(181, -17), geometry) AS holds FROM t";
    let row = sql(&mut space.serve(), "box.geojson", query, None).ok()["rows"][0].take();
    assert_near(&json!([row["hull"], row["frame"], row["holds"]]), [1, 1, 1], 1e-3);
}
