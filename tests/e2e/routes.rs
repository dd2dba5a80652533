//! `network_route`.

use crate::support::*;

const TOOL: &str = "network_route";

fn in_metres(lines: &[(&[[i32; 2]], Value)]) -> String {
    let text = |path: &[[i32; 2]]| {
        Vec::from_iter(path.iter().map(|[x, y]| format!("{} {}", 500_000 + x, 5_000_000 + y))).join(",")
    };
    layer_of(
        32633,
        &Vec::from_iter(lines.iter().map(|(path, fields)| (format!("LINESTRING({})", text(path)), fields.clone()))),
    )
}

fn trip([from, to]: [[i32; 2]; 2], more: Value) -> Value {
    let [from, to] = [from, to].map(|[x, y]| [[500_000 + x, 5_000_000 + y]]);
    with(&json!({"uri": "a.geojson", "origins": from, "destinations": to}), more)
}

#[test]
fn times_and_service_areas_equal_networkxs_in_any_crs() {
    let (space, mut checks) = (Space::new(), Vec::new());
    let mut server = space.serve();
    for setting in SETTINGS {
        // Streets of two blocks each. At the seam they end on both sides of the antimeridian.
        let street = |n: usize| {
            let (across, along) = ((n / 2 % 11 * 10) as f64, (n / 22 * 10) as f64);
            let cells = [0.0, 5.0, 10.0]
                .map(|step| if n.is_multiple_of(2) { [across, along + step] } else { [along + step, across] });
            let mut text = setting.path(&cells);
            if setting.name == "seam" && cells[0][0] == 50.0 && cells[2][0] > 50.0 {
                text = format!("-180{}", &text[text.find(' ').unwrap()..]);
            }
            let oneway = ["no", "no", "no", "yes", "-1"][(5.0 * noise(n, 1)) as usize];
            (format!("LINESTRING({text})"), json!({"kmh": 20 + (60.0 * noise(n, 0)) as u32, "oneway": oneway}))
        };
        let source = setting.write_layer(&space, "streets.geojson", &Vec::from_iter((0..220).map(street)));
        let [origins, destinations] = [[[10.0, 10.0], [70.0, 35.0]], [[90.0, 80.0], [25.0, 60.0]]]
            .map(|cells| cells.map(|[column, row]| setting.place(column, row)));
        let usual = json!({"uri": source, "origins": origins, "by": "time", "speed_field": "kmh"});
        for (output, limit) in [(setting.file("paths.gpkg"), None), (setting.file("areas.gpkg"), Some(1.5))] {
            let more = limit.map_or(json!({"destinations": destinations}), |limit| json!({"limits": [limit]}));
            let result = server.call(TOOL, &with(&with(&usual, more), json!({"output": output}))).ok();
            let told = json!({"rows": result["rows"]});
            checks.push((json!({"check": "routes", "source": source, "origins": origins, "destinations": destinations, "result": told, "output": output, "limit": limit}), 1e-5));
        }
    }
    assert_agrees(&space, "patterns", &checks);
}

#[test]
fn places_join_a_line_anywhere_and_crossings_are_bridges() {
    let space = Space::new();
    let lines: [(&[[i32; 2]], Value); 4] = [
        (&[[0, 0], [1000, 0]], json!({"oneway": "yes"})),
        (&[[400, 0], [400, 300]], json!({"oneway": "no"})),
        (&[[700, -50], [700, 50]], json!({"oneway": null})),
        (&[[1002, 0], [1100, 0]], json!({"oneway": null})),
    ];
    space.write("a.geojson", in_metres(&lines));
    let mut server = space.serve();
    let mut metres = |ends, more| {
        server.justified(TOOL, &trip(ends, more)).ok()["rows"][0]["length_m"].as_f64().map(|own| (own * 0.9996).round())
    };
    assert_eq!(metres([[100, 9], [395, 250]], json!({})), Some(550.0));
    assert_eq!(
        [json!({}), json!({"oneway_field": "none"})].map(|more| metres([[300, 0], [100, 0]], more)),
        [None, Some(200.0)]
    );
    assert_eq!(metres([[100, 0], [700, 45]], json!({})), None);
    assert_eq!(
        [json!({}), json!({"tolerance": 3})].map(|more| metres([[900, 0], [1052, 0]], more)),
        [None, Some(150.0)]
    );
    let mut hazards = |ends, more| server.hazards(TOOL, &trip(ends, with(&json!({"speed": 5}), more))).join(" ");
    assert_eq!(hazards([[100, 0], [400, 100]], json!({})), "");
    assert_eq!(hazards([[100, 0], [700, 45]], json!({"largest_piece": true})), "");
    assert_eq!(hazards([[100, 0], [400, 2000]], json!({})), "far_from_network");
    assert_eq!(
        Space::new().serve().call(TOOL, &trip([[0, 0]; 2], json!({"uri": "sites.geojson"}))).details()["code"],
        "no_data"
    );
    server.call(TOOL, &trip([[100, 0], [400, 100]], json!({"by": "time"}))).fails("invalid_argument");
    server.call(TOOL, &trip([[0, 0]; 2], json!({"origins": [[15.0, 45.15]]}))).fails("outside_extent");
}

#[test]
fn a_street_in_two_rows_is_one_street() {
    let space = Space::new();
    let lines: [(&[[i32; 2]], Value); 3] = [
        (&[[0, 0], [600, 0], [1000, 0]], json!({"oneway": "yes"})),
        (&[[1000, 0], [600, 0], [0, 0]], json!({"oneway": "yes"})),
        (&[[200, 0], [200, 300]], json!({"oneway": "no"})),
    ];
    space.write("a.geojson", in_metres(&lines));
    let mut server = space.serve();
    let mut metres =
        |asked: Value| (server.justified(TOOL, &asked).ok()["rows"][0]["length_m"].as_f64().unwrap() * 0.9996).round();
    for (ends, expected) in [
        ([[700, 5], [500, 0]], 200.0),
        ([[300, 0], [500, 0]], 200.0),
        ([[200, 100], [100, 0]], 200.0),
        ([[200, 100], [300, 0]], 200.0),
    ] {
        assert_eq!(metres(trip(ends, json!({}))), expected, "{ends:?}");
    }
    let mut area = trip([[700, 0]; 2], json!({}));
    area.as_object_mut().unwrap().remove("destinations");
    assert_eq!([200, 5000].map(|limit| metres(with(&area, json!({"limits": [limit]})))), [400.0, 1300.0]);
}

#[test]
fn tags_are_read_in_the_forms_that_exports_give_them() {
    let space = Space::new();
    let mut server = space.serve();
    let mut ask = |tags: Value| {
        space.write("a.geojson", in_metres(&[(&[[0, 0], [1000, 0]], tags)]));
        server.call(TOOL, &trip([[0, 0], [1000, 0]], json!({"by": "time"})))
    };
    let limits = [
        ("10 knots", 18.52),
        ("walk", 5.0),
        ("DE:zone30", 30.0),
        ("GB:zone20", 32.186_88),
        ("FR:urban", 50.0),
        ("['30 mph', '25 mph']", 40.2336),
        ("7,5", 7.5),
        ("70;50", 50.0),
        ("signals", 60.0),
    ];
    let cases = limits.map(|(limit, speed)| (json!({"highway": "primary", "maxspeed": limit}), speed));
    let classes =
        ["['residential', 'tertiary']", "tertiary;residential"].map(|class| (json!({"highway": class}), 30.0));
    for (tags, speed) in cases.into_iter().chain(classes) {
        assert_near(&ask(tags).ok()["rows"][0]["minutes"], 60.0 / speed / 0.9996, 1e-3);
    }
    ask(json!({"highway": "I-95"})).fails("invalid_argument");
    let mut lines: Vec<(&[[i32; 2]], Value)> = vec![(&[[0, 0], [1000, 0]], json!({"highway": "primary"})); 30];
    lines[0].1 = json!({"highway": "primery"});
    space.write("a.geojson", in_metres(&lines));
    server.call(TOOL, &trip([[0, 0], [1000, 0]], json!({}))).fails("invalid_argument");
    assert_eq!(server.call(TOOL, &trip([[0, 0], [1000, 0]], json!({"mode": "drive"}))).ok()["line_count"], 29);
}

#[test]
fn a_network_in_pieces_is_a_hazard() {
    let space = Space::new();
    space.write("a.geojson", in_metres(&[(&[[0, 0], [1000, 0]], json!({})), (&[[500, -400], [500, 400]], json!({}))]));
    assert_eq!(space.serve().hazards(TOOL, &trip([[0, 0], [500, 400]], json!({}))), ["network_in_pieces"]);
}

#[test]
fn openstreetmaps_tags_decide_who_may_go_where_and_how_fast() {
    let space = Space::new();
    let nodes = [(0.0, 0.0), (0.01, 0.0), (0.01, 0.01), (0.0, 0.01)]
        .into_iter()
        .zip(1..)
        .map(|((lon, lat), id)| format!("<node id='{id}' lon='{lon}' lat='{lat}'/>"));
    let ways = [
        ("1 2", "highway=primary oneway=yes maxspeed=30_mph"),
        ("2 3 4", "highway=residential"),
        ("4 1", "highway=footway"),
        ("1 3", "highway=service access=private"),
        ("2 4", "waterway=river"),
    ];
    let ways = ways.into_iter().zip(1..).map(|((nodes, tags), id)| {
        let tags = tags.split(' ').map(|tag| format!("<tag k='{}'/>", tag.replace('=', "' v='").replace('_', " ")));
        format!(
            "<way id='{id}'>{}</way>",
            String::from_iter(nodes.split(' ').map(|node| format!("<nd ref='{node}'/>")).chain(tags))
        )
    });
    space.write(
        "town.osm",
        format!("<?xml version='1.0'?>\n<osm version='0.6'>{}</osm>", String::from_iter(nodes.chain(ways))),
    );
    let mut server = space.serve();
    let mut minutes = |mode: &str, [from, to]: [[f64; 2]; 2]| {
        let asked = json!({"uri": "town.osm", "origins": [from], "destinations": [to], "by": "time", "mode": mode});
        server.call(TOOL, &asked).ok()["rows"][0]["minutes"].take()
    };
    // A hundredth of a degree is 1,113.19 m along the equator, and 1,105.74 m across it.
    assert_near(
        &minutes("drive", [[0.0, 0.0], [0.0, 0.01]]),
        60.0 * (1.113_19 / 48.280_32 + (1.105_74 + 1.113_19) / 30.0),
        1e-3,
    );
    assert_eq!(minutes("drive", [[0.0, 0.01], [0.0, 0.0]]), Value::Null);
    assert_near(&minutes("walk", [[0.01, 0.0], [0.0, 0.005]]), 60.0 * (1.113_19 + 1.105_74 / 2.0) / 5.0, 1e-3);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn real_borders_make_a_network() {
    let space = Space::new();
    space.write(
        "borders.sql",
        "SELECT ST_Union(ST_Boundary(geometry)), 50 AS kmh, 'no' AS oneway FROM nc_counties_nad27",
    );
    space.run(&format!(
        "ogr2ogr -explodecollections -a_srs EPSG:4326 -dialect sqlite -sql @borders.sql borders.gpkg {}",
        real("vector/nc_counties_nad27.shp")
    ));
    let lines = ogr_features(&space, "borders.gpkg");
    let [origins, destinations] =
        [[0, 90], [200, 400]].map(|some| some.map(|line| lines[line]["geometry"]["coordinates"][0].clone()));
    let asked = json!({"uri": "borders.gpkg", "origins": origins, "destinations": destinations, "by": "time", "speed_field": "kmh", "output": "paths.gpkg"});
    let result = space.serve().justified(TOOL, &asked).ok();
    let check = json!({"check": "routes", "source": "borders.gpkg", "origins": origins, "destinations": destinations, "result": result, "output": "paths.gpkg"});
    assert_agrees(&space, "patterns", &[(check, 1e-4)]);
}
