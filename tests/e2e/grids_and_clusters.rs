//! `vector_grid` and `vector_cluster`.

use crate::support::*;

const GRID: &str = "vector_grid";
const CLUSTER: &str = "vector_cluster";

/// Two triangles that meet at column 50, which at the seam is the antimeridian.
fn write_area(space: &Space, setting: Setting) -> String {
    let triangle = |edge: f64, tip: f64| {
        format!("POLYGON(({}))", setting.path(&[[edge, 5.0], [edge, 75.0], [tip, 30.0], [edge, 5.0]]))
    };
    setting.write_layer(
        space,
        "area.geojson",
        &[(triangle(50.0, 3.0), json!({"side": "west"})), (triangle(50.000_01, 97.0), json!({"side": "east"}))],
    )
}

#[test]
fn cells_cover_the_area_once_at_their_true_size() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    for setting in SETTINGS {
        let area = write_area(&space, setting);
        for (shape, square_metres) in [("square", 90_000.0), ("hexagon", 90_000.0 * 0.75f64.sqrt())] {
            let output = setting.file(&format!("{shape}.gpkg"));
            server.call(GRID, &io(&area, &output, json!({"shape": shape, "size": 300}))).ok();
            checks.push((
                json!({"check": "tiles", "output": output, "area": area, "square_metres": square_metres}),
                1e-3,
            ));
        }
        server.call(GRID, &io(&area, &setting.file("h3.gpkg"), json!({"shape": "h3", "resolution": 9}))).ok();
        checks.push((
            json!({"check": "h3_cells", "output": setting.file("h3.gpkg"), "area": area, "resolution": 9}),
            0.0,
        ));
    }
    assert_agrees(&space, "patterns", &checks);
    let mut count = |more: Value| {
        server.call(GRID, &with(&json!({"output": "out.gpkg", "overwrite": true}), more)).ok()["feature_count"].clone()
    };
    assert_eq!(
        count(
            json!({"bbox": [500_000, 5_000_000, 501_000, 5_000_500], "crs": "EPSG:32633", "shape": "square", "size": 100})
        ),
        50
    );
    assert_eq!(count(json!({"bbox": [-180, -90, 180, 90], "shape": "h3", "resolution": 1})), 842);
    let tiny = json!({"bbox": [0, 0, 10, 10], "shape": "square", "size": 0.1, "output": "tiny.gpkg"});
    server.call(GRID, &tiny).fails("limit_exceeded");
}

#[test]
fn random_points_are_seeded_and_even_over_the_ground() {
    let space = Space::new();
    let mut server = space.serve();
    let mut draw = |more: Value| {
        server.call(GRID, &with(&json!({"output": "out.geojson", "overwrite": true, "shape": "random"}), more)).ok();
        ogr_features(&space, "out.geojson")
    };
    let band = json!({"bbox": [170, 0, -170, 90], "count": 4000});
    let points = draw(band.clone());
    // Half of a hemisphere lies below 30 degrees.
    let low = points.iter().filter(|point| point["geometry"]["coordinates"][1].as_f64().unwrap() < 30.0).count();
    assert!((1880..2120).contains(&low) && points.len() == 4000, "{low}");
    assert!(
        points
            .iter()
            .all(|point| (170.0..=180.0).contains(&point["geometry"]["coordinates"][0].as_f64().unwrap().abs()))
    );
    assert!(points == draw(band.clone()) && points != draw(with(&band, json!({"seed": 1}))));
    for setting in SETTINGS {
        let points = draw(json!({"uri": write_area(&space, setting), "shape": "stratified", "count": 7, "by": "side"}));
        assert_eq!(
            Value::from_iter(points.iter().map(|point| point["properties"]["stratum"].clone())),
            json!([["west"; 7], ["east"; 7]].concat())
        );
    }
    assert_eq!(draw(json!({"bbox": [500_000, 5_000_000, 501_000, 5_000_500], "crs": "EPSG:32633", "shape": "stratified", "size": 100})).len(), 50);
    let sample = draw(json!({"uri": "landcover.tif", "shape": "stratified", "count": 3}));
    let places = Value::from_iter(sample.iter().map(|point| point["geometry"]["coordinates"].clone()));
    let found = server.justified("raster_sample", &json!({"uri": "landcover.tif", "points": places})).ok();
    assert_eq!(
        column(&found["rows"], "class"),
        Value::from_iter(sample.iter().map(|point| point["properties"]["name"].clone()))
    );
    assert_eq!(sample.len(), 3 * space.cells("landcover.tif").distinct().len());
}

#[test]
fn clusters_equal_scikit_learns_in_any_crs() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    for setting in SETTINGS {
        let (source, [dense, means]) =
            (setting.write_points(&space, 400), ["dbscan.gpkg", "kmeans.gpkg"].map(|ending| setting.file(ending)));
        server.call(CLUSTER, &io(&source, &dense, json!({"method": "dbscan", "distance": 180, "min_points": 4}))).ok();
        checks.push((
            json!({"check": "dbscan", "output": dense, "metres": 180, "least": 4, "is_flat": setting.is_flat()}),
            0.0,
        ));
        let result = server.call(CLUSTER, &io(&source, &means, json!({"method": "kmeans", "k": 6}))).ok();
        checks.push((json!({"check": "kmeans", "output": means, "k": 6, "inertia": result["inertia"]}), 0.02));
    }
    assert_agrees(&space, "patterns", &checks);
    let mut hazards = |distance: f64| {
        server.hazards(CLUSTER, &io("north_400.geojson", "out.gpkg", json!({"method": "dbscan", "distance": distance})))
    };
    assert_eq!([0.01, 50_000.0].map(&mut hazards), [["no_neighbours"], ["radius_beyond_data"]]);
}

#[test]
fn shapes_that_touch_are_one_group_also_across_the_antimeridian() {
    let space = Space::new();
    let boxes = [[179.0, 180.0], [10.0, 11.0], [-180.0, -179.0], [11.0, 12.0], [12.001, 13.0]];
    let shapes = boxes.map(|[west, east]| format!("POLYGON(({west} 0,{east} 0,{east} 1,{west} 1,{west} 0))"));
    space.write(
        "a.geojson",
        layer_of(4326, &Vec::from_iter(shapes.into_iter().chain([String::new()]).map(|shape| (shape, json!({}))))),
    );
    let mut server = space.serve();
    for (more, expected) in
        [(json!({}), json!([0, 1, 0, 1, 2, null])), (json!({"distance": 200}), json!([0, 1, 0, 1, 1, null]))]
    {
        server.call(CLUSTER, &io("a.geojson", "out.gpkg", with(&json!({"method": "touching"}), more))).ok();
        assert_eq!(column(&ogr_rows(&space, "out.gpkg"), "cluster"), expected);
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_layers_get_the_same_cells_and_clusters() {
    let (space, land) = (Space::new(), real("vector/sao_miguel_concelhos.gpkg"));
    let mut server = space.serve_real_data();
    server.call(GRID, &io(&land, "hexagons.gpkg", json!({"shape": "hexagon", "size": 2, "unit": "km"}))).ok();
    server.call(GRID, &io(&land, "h3.gpkg", json!({"shape": "h3", "resolution": 7}))).ok();
    server
        .justified(
            "vector_overlay",
            &io(&real("vector/olinda_tracts.shp"), "tracts.gpkg", json!({"operation": "centroid"})),
        )
        .ok();
    server.call(CLUSTER, &io("tracts.gpkg", "dense.gpkg", json!({"method": "dbscan", "distance": 250}))).ok();
    let checks = [
        (
            json!({"check": "tiles", "output": "hexagons.gpkg", "area": land, "square_metres": 4e6 * 0.75f64.sqrt()}),
            1e-3,
        ),
        (json!({"check": "h3_cells", "output": "h3.gpkg", "area": land, "resolution": 7}), 0.0),
        (json!({"check": "dbscan", "output": "dense.gpkg", "metres": 250, "least": 5}), 0.0),
    ];
    assert_agrees(&space, "patterns", &checks);
}
