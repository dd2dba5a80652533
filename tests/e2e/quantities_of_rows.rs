//! What a field's numbers mean, and what has happened to its rows, in SQL and the other vector tools alike.

use crate::support::*;

const PEOPLE: [i64; 4] = [100, 20_000, 300, 4000];
const CASES: [i64; 4] = [31, 203, 47, 101];

/// Four squares in a row, two zones that part the second, and three wells.
fn space() -> Space {
    let space = Space::new();
    let square = |number: usize| {
        let (west, rate) = (100 * number as i32, 100.0 * CASES[number] as f64 / PEOPLE[number] as f64);
        let fields = json!({"name": format!("s{number}"), "population": PEOPLE[number], "cases": CASES[number],
            "v3": rate, "pop_density": PEOPLE[number] as f64 * 100.5, "code": 41 + 7 * number});
        (rectangle([west, 0, west + 100, 100]), fields)
    };
    space.write("a.geojson", layer_of(32633, &[0, 1, 2, 3].map(square)));
    let zones =
        [(rectangle([0, 0, 150, 100]), json!({"zone": "w"})), (rectangle([150, 0, 400, 100]), json!({"zone": "e"}))];
    space.write("b.geojson", layer_of(32633, &zones));
    let wells = [10, 20, 110].map(|x| (format!("POINT({} 5000050)", 500_000 + x), json!({"well": x})));
    space.write("c.geojson", layer_of(32633, &wells));
    space
}

fn sql(server: &mut Server, uri: &str, sql: &str) -> Reply {
    server.call("vector_sql", &json!({"inputs": {"t": uri, "zones": "b.geojson", "wells": "c.geojson"}, "sql": sql}))
}

fn dissolve(uri: &str, by: Value, aggregates: Value) -> Value {
    io(uri, "o.gpkg", json!({"operation": "dissolve", "by": by, "aggregates": aggregates, "overwrite": true}))
}

#[test]
fn sql_and_a_dissolve_meet_the_same_rules() {
    let space = space();
    let mut server = space.serve();
    for (field, statistic, function, hazard) in [
        ("pop_density", "sum", "SUM", "rate_taken_for_amount"),
        ("v3", "mean", "AVG", "unweighted_mean"),
        ("code", "mean", "AVG", "arithmetic_on_classes"),
    ] {
        let through_a_name = format!("WITH u AS (SELECT {field} AS x FROM t) SELECT {function}(u.x) FROM u");
        assert_eq!(sql(&mut server, "a.geojson", &through_a_name).hazards(), [hazard]);
        assert_eq!(
            server.call("vector_overlay", &dissolve("a.geojson", json!([]), json!({field: [statistic]}))).hazards(),
            [hazard]
        );
    }
    let weighted = sql(&mut server, "a.geojson", "SELECT SUM(v3 * population) / SUM(population) AS r FROM t").ok();
    assert_near(&weighted["rows"][0]["r"], 100.0 * 382.0 / 24_400.0, 1e-9);
}

#[test]
fn dividing_whole_numbers_keeps_the_remainder_unless_it_cuts_off_digits() {
    let space = space();
    let mut server = space.serve();
    let query = "SELECT cases/population, code / 10 AS tens, cases / 5 * 5 AS fives FROM t";
    assert_eq!(
        sql(&mut server, "a.geojson", query).ok()["rows"][0],
        json!({"cases/population": 0.31, "tens": 4, "fives": 30})
    );
    assert_eq!(server.rows(json!({"uri": "a.geojson", "where": "cases / population > 0.1"})).len(), 2);
    for key in ["1", "bin", "cases / 100"] {
        let query = format!("SELECT cases / 100 AS bin FROM t GROUP BY {key}");
        assert_eq!(column(&sql(&mut server, "a.geojson", &query).ok()["rows"], "bin"), json!([0, 1, 2]));
    }
    let others = sql(&mut server, "a.geojson", "SELECT name, cases / 100 AS n FROM t GROUP BY 1").ok();
    assert_eq!(others["rows"][0]["n"], 0.31);
    let durations = "SELECT travel_time / 60 AS n FROM (SELECT 90 AS travel_time FROM t)";
    assert_eq!(sql(&mut server, "a.geojson", durations).ok()["rows"][0]["n"], 1.5);
}

#[test]
fn pieces_remember_that_they_were_not_apportioned_in_any_format() {
    let space = space();
    let mut server = space.serve();
    let cut = json!({"operation": "intersection", "other": "b.geojson"});
    server.call("vector_overlay", &io("a.geojson", "p.gpkg", cut.clone())).ok();
    for copy in ["q.shp", "q.csv", "q.geojson", "q.gpkg"] {
        server.justified("vector_convert", &io("p.gpkg", copy, json!({}))).ok();
        let sum = json!({"inputs": {"t": copy}, "sql": "SELECT SUM(population) FROM t"});
        assert_eq!(server.call("vector_sql", &sum).hazards(), ["repeated_amounts"], "{copy}");
    }
    let by_zone = |uri| dissolve(uri, json!(["zone"]), json!({"population": ["sum"]}));
    assert_eq!(server.call("vector_overlay", &by_zone("p.gpkg")).hazards(), ["repeated_amounts"]);
    let shared = sql(&mut server, "p.gpkg", "SELECT SUM(population * share) AS n FROM t").ok();
    assert_near(&shared["rows"][0]["n"], 24_400.0, 1e-3);

    server
        .justified("vector_overlay", &io("a.geojson", "r.gpkg", with(&cut, json!({"apportion": ["population"]}))))
        .ok();
    server.call("vector_overlay", &by_zone("r.gpkg")).ok();
    server
        .justified(
            "vector_clip",
            &io("a.geojson", "s.gpkg", json!({"bounds": [500_000, 5_000_000, 500_150, 5_000_100]})),
        )
        .ok();
    assert_eq!(sql(&mut server, "s.gpkg", "SELECT SUM(population) FROM t").hazards(), ["repeated_amounts"]);
}

#[test]
fn a_join_that_repeats_rows_is_not_summed() {
    let space = space();
    let mut server = space.serve();
    server.call("vector_join", &io("a.geojson", "j.gpkg", json!({"other": "c.geojson", "predicate": "contains"}))).ok();
    assert_eq!(sql(&mut server, "j.gpkg", "SELECT SUM(population) FROM t").hazards(), ["repeated_amounts"]);
    sql(&mut server, "j.gpkg", "SELECT well, SUM(population) FROM t GROUP BY well").ok();
    sql(&mut server, "j.gpkg", "SELECT SUM(population) FROM (SELECT DISTINCT name, population FROM t)").ok();

    let joined = |sum: &str, ending: &str| {
        format!("SELECT {sum} FROM t JOIN wells w ON ST_Contains(t.geometry, w.geometry) {ending}")
    };
    assert_contains(
        sql(&mut server, "a.geojson", &joined("SUM(population)", "")).fails("repeated_amounts"),
        "t.population",
    );
    let each = sql(&mut server, "a.geojson", &joined("SUM(population)", "GROUP BY well")).ok();
    assert_eq!(column(&each["rows"], "SUM(population)"), json!([100, 100, 20_000]));
    assert_eq!(sql(&mut server, "a.geojson", &joined("SUM(ALL population) AS n", "")).ok()["rows"][0]["n"], 20_200);

    let touching = json!({"other": "a.geojson", "predicate": "intersects", "aggregates": {"population": ["sum"]}});
    assert_eq!(server.call("vector_join", &io("b.geojson", "k.gpkg", touching)).hazards(), ["repeated_amounts"]);
}

#[test]
fn a_total_burnt_into_every_cell_is_no_count_per_cell() {
    let space = space();
    let mut server = space.serve();
    server.call("vector_rasterize", &io("a.geojson", "r.tif", json!({"field": "population", "resolution": 10}))).ok();
    let sum = json!({"uri": "r.tif", "zones": "b.geojson", "stats": ["sum"]});
    assert_eq!(server.call("zonal_stats", &sum).hazards(), ["repeated_amounts"]);
}

#[test]
fn a_guess_about_a_field_can_be_corrected_once() {
    let space = space();
    let mut server = space.serve();
    let refusal = sql(&mut server, "a.geojson", "SELECT SUM(code) FROM t");
    assert_contains(refusal.better()[0], "vector_info with quantities");
    let info =
        server.call("vector_info", &json!({"uri": "a.geojson", "quantities": {"code": {"kind": "amount"}}})).ok();
    let known = &info["quantities"];
    assert_eq!(
        [&known["code"]["evidence"], &known["v3"]["kind"], &known["v3"]["base"]],
        ["stated", "ratio", "population"]
    );
    server.justified("vector_convert", &io("a.geojson", "d.gpkg", json!({}))).ok();
    for uri in ["a.geojson", "d.gpkg"] {
        assert_eq!(sql(&mut server, uri, "SELECT SUM(code) AS n FROM t").ok()["rows"][0]["n"], 206);
    }
}

#[test]
fn people_of_several_years_margins_of_error_and_sizes_on_the_map_are_not_summed() {
    let space = space();
    let mut server = space.serve();
    space.write("d.csv", "name,year,population,moe\na,2010,5,2\nb,2010,7,3\na,2020,6,2\nb,2020,9,4\n");
    assert_eq!(sql(&mut server, "d.csv", "SELECT SUM(population) FROM t").hazards(), ["repeated_amounts"]);
    let by_year = sql(&mut server, "d.csv", "SELECT SUM(population) AS n FROM t GROUP BY year").ok();
    assert_eq!(column(&by_year["rows"], "n"), json!([12, 15]));
    assert_eq!(sql(&mut server, "d.csv", "SELECT SUM(moe) FROM t").hazards(), ["sums_measurements"]);

    space.write("e.geojson", layer_of(3857, &[(rectangle([0, 0, 100, 100]), json!({"Shape_Area": 10_000.0}))]));
    let query = json!({"inputs": {"t": "e.geojson"}, "sql": "SELECT SUM(Shape_Area) FROM t"});
    assert_eq!(server.call("vector_sql", &query).hazards(), ["planar_size"]);
    let hectares = |divisor: u32| format!("SELECT ST_Area(geometry) / {divisor} AS area_ha FROM t");
    assert_eq!(sql(&mut server, "a.geojson", &hectares(1000)).hazards(), ["wrong_conversion"]);
    sql(&mut server, "a.geojson", &hectares(10_000)).ok();
}

#[test]
fn shapes_remember_that_they_were_simplified_and_overlaps_are_not_added_up() {
    let space = space();
    let mut server = space.serve();
    server.justified("vector_buffer", &io("c.geojson", "d.gpkg", json!({"distance": 50, "unit": "m"}))).ok();
    assert_eq!(sql(&mut server, "d.gpkg", "SELECT SUM(ST_Area(geometry)) FROM t").hazards(), ["repeated_amounts"]);
    sql(&mut server, "a.geojson", "SELECT SUM(ST_Area(geometry)) FROM t").ok();
    for (tolerance, output) in [(20, "e.shp"), (1, "f.shp")] {
        server.call("vector_simplify", &io("d.gpkg", output, json!({"tolerance": tolerance, "unit": "m"}))).ok();
    }
    server.call("vector_convert", &io("e.shp", "g.gpkg", json!({}))).ok();
    assert_eq!(sql(&mut server, "g.gpkg", "SELECT ST_Area(geometry) FROM t").hazards(), ["untrue_shapes"]);
    let measure = |uri| io(uri, "h.gpkg", json!({"operation": "measure"}));
    assert_eq!(server.call("vector_overlay", &measure("e.shp")).hazards(), ["untrue_shapes"]);
    server.call("vector_overlay", &measure("f.shp")).ok();
    assert_eq!(sql(&mut server, "h.gpkg", "SELECT SUM(area_m2) FROM t").hazards(), ["repeated_amounts"]);
}

#[test]
fn nothing_is_counted_lost_or_measured_by_accident() {
    let space = space();
    let mut server = space.serve();
    let count = |what: &str| {
        format!(
            "SELECT COUNT({what}) AS n FROM t LEFT JOIN wells ON ST_Contains(t.geometry, wells.geometry) GROUP BY t.name"
        )
    };
    assert_eq!(sql(&mut server, "a.geojson", &count("*")).hazards(), ["counts_unmatched"]);
    assert_eq!(column(&sql(&mut server, "a.geojson", &count("well")).ok()["rows"], "n"), json!([2, 1, 0, 0]));

    space.write("d.csv", "lon,lat,people\n15.001,45.001,3\n15.002,45.002,4\n15.9,45.9,5\n");
    let distance = |east: &str| format!("SELECT sqrt(power({east}, 2) + power(a.lat - b.lat, 2)) FROM t a, t b");
    assert_eq!(sql(&mut server, "d.csv", &distance("a.lon - b.lon")).hazards(), ["distance_in_degrees"]);
    sql(&mut server, "d.csv", &distance("(a.lon - b.lon) * cos(radians(a.lat))")).ok();
    let burn = |merge: &str| io("d.csv", "e.tif", json!({"field": "people", "resolution": 0.1, "merge": merge}));
    assert_eq!(server.call("vector_rasterize", &burn("last")).hazards(), ["counts_not_conserved"]);
    server.call("vector_rasterize", &burn("sum")).ok();
}

#[test]
fn a_key_must_tell_rows_apart_on_one_side() {
    let space = Space::new();
    let mut server = space.serve();
    space.write("a.csv", "county,state\nClay,KS\nClay,NE\n");
    space.write("b.csv", "county,state,acres\nClay,KS,3\nClay,NE,4\n");
    let join = |on: Value| io("a.csv", "c.csv", json!({"other": "b.csv", "on": on}));
    assert_eq!(server.call("vector_join", &join(json!(["county"]))).hazards(), ["keys_ambiguous"]);
    server.call("vector_join", &join(json!(["county", "state"]))).ok();
}

#[test]
fn a_density_knows_the_area_that_it_is_per_and_pieces_that_they_overlap() {
    let space = space();
    let mut server = space.serve();
    let spread = "SELECT population * 100 / ST_Area(geometry) AS v, geometry FROM t";
    server.call("vector_sql", &json!({"inputs": {"t": "a.geojson"}, "sql": spread, "output": "d.gpkg"})).ok();
    for (side, expected) in [(10, vec![]), (20, vec!["rate_taken_for_amount"])] {
        let burn = json!({"field": "v", "resolution": side, "overwrite": true});
        server.call("vector_rasterize", &io("d.gpkg", "e.tif", burn)).ok();
        let sum = json!({"uri": "e.tif", "zones": "b.geojson", "stats": ["sum"]});
        assert_eq!(server.call("zonal_stats", &sum).hazards(), expected);
    }
    server.justified("vector_buffer", &io("c.geojson", "f.gpkg", json!({"distance": 50, "unit": "m"}))).ok();
    server
        .call("vector_overlay", &io("f.gpkg", "g.gpkg", json!({"operation": "intersection", "other": "b.geojson"})))
        .ok();
    assert_eq!(sql(&mut server, "g.gpkg", "SELECT SUM(area_m2) FROM t").hazards(), ["repeated_amounts"]);
    sql(&mut server, "g.gpkg", "SELECT SUM(area_m2) FROM t GROUP BY well").ok();
}
