//! What must hold for any layers. Each case is drawn from its seed.

use gdal::vector::Geometry;

use crate::support::*;

const SEEDS: std::ops::Range<usize> = 0..6;

/// Shapes with corners on a coarse lattice, so that many touch, share edges or cross themselves.
fn shapes(seed: usize, count: usize, kinds: &[&str], place: impl Fn(f64, f64) -> String) -> Vec<String> {
    let shape = |row: usize| {
        let step = |part: usize, reach: f64| (noise(row * 64 + part, seed) * reach).floor();
        let corner = |index: usize| place(step(0, 12.0) + step(2 + index, 6.0), step(1, 12.0) + step(20 + index, 6.0));
        match kinds[row % kinds.len()] {
            "point" => format!("POINT({})", corner(0)),
            "line" => format!("LINESTRING({})", [0, 1, 2].map(corner).join(",")),
            "triangle" => format!("POLYGON(({}))", [0, 1, 2, 0].map(corner).join(",")),
            _ => format!("POLYGON(({}))", [0, 1, 2, 3, 4, 0].map(corner).join(",")),
        }
    };
    (0..count).map(shape).collect()
}

/// By turns a town in UTM, a province in Web Mercator, and a country in degrees.
fn map_for(seed: usize) -> (u32, impl Fn(f64, f64) -> String + Copy) {
    let (epsg, [x, y], step) =
        [(32633, [5e5, 5e6], 50.0), (3857, [1e6, 8e6], 4000.0), (4326, [10.0, 55.0], 0.5)][seed % 3];
    (epsg, move |column: f64, row: f64| format!("{} {}", x + column * step, y + row * step))
}

fn write(space: &Space, name: &str, epsg: u32, shapes: &[String]) {
    let feature =
        |(row, shape): (usize, &String)| (shape.clone(), json!({name: row, format!("{name}_people"): 100 + row}));
    space.write(&format!("{name}.geojson"), layer_of(epsg, &Vec::from_iter(shapes.iter().enumerate().map(feature))));
}

fn run(server: &mut Server, space: &Space, tool: &str, more: Value) -> Value {
    server.justified(tool, &with(&io("a.geojson", "out.geojson", json!({})), more)).ok();
    column(&serde_json::from_slice::<Value>(&space.read("out.geojson")).unwrap()["features"], "properties")
}

fn sums(rows: &[&Value], key: &str, field: &str, count: usize) -> Vec<f64> {
    let mut sums = vec![0.0; count];
    for row in rows.iter().flat_map(|rows| rows.as_array().unwrap()) {
        row[key].as_u64().into_iter().for_each(|owner| sums[owner as usize] += row[field].as_f64().unwrap_or(0.0));
    }
    sums
}

#[test]
fn intersection_and_difference_make_the_whole_and_apportioned_totals_are_conserved() {
    let space = Space::new();
    let mut server = space.serve();
    for seed in SEEDS {
        let (epsg, place) = map_for(seed);
        write(&space, "a", epsg, &shapes(seed, 25, &["polygon"], place));
        write(&space, "b", epsg, &shapes(seed + 100, 12, &["polygon", "triangle"], place));
        let mut overlay = |more| run(&mut server, &space, "vector_overlay", more);
        overlay(json!({"operation": "dissolve", "uri": "b.geojson", "aggregates": {"b_people": "sum"}}));
        space.write("merged.geojson", space.read("out.geojson"));
        let whole = overlay(json!({"operation": "measure", "edges": "straight"}));
        let [inside, outside] =
            [("intersection", "merged.geojson"), ("difference", "b.geojson")].map(|(operation, other)| {
                overlay(json!({"operation": operation, "other": other, "apportion": "a_people"}))
            });
        let (areas, people) = (numbers(&whole, "area_m2"), Vec::from_iter(100..125));
        assert_near(
            &json!(sums(&[&inside, &outside], "a", "area_m2", 25)),
            areas.clone(),
            1e-6 * areas.iter().copied().fold(0.0, f64::max),
        );
        assert_near(&json!(sums(&[&inside, &outside], "a", "a_people", 25)), people.clone(), 1e-3);
        let pieces = overlay(json!({"operation": "identity", "other": "merged.geojson", "apportion": "a_people"}));
        assert_near(&json!(sums(&[&pieces], "a", "a_people", 25)), people, 1e-9);
    }
}

#[test]
fn the_indexed_join_equals_the_naive_one_as_a_tool_and_in_sql() {
    let space = Space::new();
    let mut server = space.serve();
    for seed in SEEDS {
        let valid = |seed, count| {
            let all = shapes(seed, count, &["triangle", "point", "line", "polygon"], map_for(0).1);
            gdal::config::set_error_handler(|_, _, _| ());
            let is_valid = |text: &String| Geometry::from_wkt(text).unwrap().is_valid();
            Vec::from_iter(all.into_iter().filter(is_valid))
        };
        let layers = [valid(seed, 70), valid(seed + 100, 30 + 15 * seed)];
        write(&space, "a", 32633, &layers[0]);
        write(&space, "b", 32633, &layers[1]);
        let [own, others] =
            layers.map(|texts| Vec::from_iter(texts.iter().map(|text| Geometry::from_wkt(text).unwrap())));
        type Test = fn(&Geometry, &Geometry) -> bool;
        // SAFETY: both geometries are live. No distance on this lattice is within the scale's 0.04% of 110 m.
        let near: Test = |a, b| unsafe { gdal_sys::OGR_G_Distance(a.c_geometry(), b.c_geometry()) } / 0.9996 <= 110.0;
        let tests: [(&str, Test); 5] = [
            ("intersects", Geometry::intersects),
            ("within", Geometry::within),
            ("contains", Geometry::contains),
            ("touches", Geometry::touches),
            ("within_distance", near),
        ];
        for (predicate, test) in tests {
            let every_pair = (0..own.len()).flat_map(|a| (0..others.len()).map(move |b| (a, b)));
            let naive = Vec::from_iter(every_pair.filter(|(a, b)| test(&own[*a], &others[*b])));
            let expected: Value = naive.iter().map(|(a, b)| json!([a, b])).collect();
            let pairs = |rows: &Value| {
                rows.as_array().unwrap().iter().map(|row| json!([row["a"], row["b"]])).collect::<Value>()
            };
            let distance = (predicate == "within_distance").then_some(110);
            let call = json!({"other": "b.geojson", "predicate": predicate, "distance": distance});
            assert_eq!(
                pairs(&run(&mut server, &space, "vector_join", with(&call, json!({"how": "inner"})))),
                expected,
                "{predicate} {seed}"
            );
            let counts: Value = (0..own.len()).map(|place| naive.iter().filter(|(a, _)| *a == place).count()).collect();
            assert_eq!(
                column(&run(&mut server, &space, "vector_join", with(&call, json!({"aggregates": {}}))), "count"),
                counts
            );

            let test = distance.map_or(format!("ST_{predicate}(a.geometry, b.geometry)"), |_| {
                "ST_DWithin(a.geometry, b.geometry, 110)".to_owned()
            });
            let sql = format!(
                "SELECT json_group_array(json_array(a, b)) AS pairs FROM (SELECT a, b FROM a JOIN b ON {test} ORDER BY 1, 2)"
            );
            let inputs = json!({"a": {"uri": "a.geojson"}, "b": {"uri": "b.geojson"}});
            server
                .call("vector_sql", &json!({"inputs": inputs, "sql": sql, "output": "pairs.csv", "overwrite": true}))
                .ok();
            assert_contains(&String::from_utf8(space.read("pairs.csv")).unwrap(), &expected.to_string());
        }
    }
}

#[test]
fn polygonize_and_rasterize_keep_every_cell_in_either_order() {
    let space = Space::new();
    let mut server = space.serve();
    for seed in SEEDS {
        let (epsg, place) = map_for(seed);
        write(&space, "a", epsg, &shapes(seed, 30, &["polygon", "line", "point"], place));
        let more = json!({"field": "a", "resolution": ([17.0, 1300.0, 0.17][seed % 3]), "all_touched": seed % 2 == 0});
        server.call("vector_rasterize", &io("a.geojson", "burnt.tif", more)).ok();
        let turned = [5e5, 8.0, [0.0, 6.0][seed % 2], 5e6, [0.0, 6.0][seed % 2], [8.0, -8.0][seed % 2]];
        Grid { transform: turned, ..Grid::utm(31, 23) }
            .nodata(0.0)
            .write(&space, "noise.tif", |x, y| (noise(x + 99 * seed, y) * 3.5) as u8);
        for (raster, connectivity) in [("burnt.tif", 4), ("noise.tif", 4), ("noise.tif", 8)] {
            let traced = server
                .call("raster_polygonize", &io(raster, "traced.gpkg", json!({"connectivity": connectivity})))
                .ok();
            assert_eq!(traced["cell_count"], space.cells(raster).valid().len());
            let again = server
                .call("vector_rasterize", &io("traced.gpkg", "again.tif", json!({"like": raster, "field": "value"})))
                .ok();
            assert_eq!(
                (space.cells("again.tif").differences_from(&space.cells(raster)), &again["warnings"]),
                (0, &json!([])),
                "{raster} {seed}"
            );
        }
    }
}
