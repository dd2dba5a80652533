//! Layers large enough to be read in many chunks, streamed through SQL, and indexed over several levels.

use crate::support::*;

const SIDE: usize = 300;

/// A point in the middle of each metre of a square, and zones of ten by ten.
fn lay_out(space: &Space) {
    let point = |n: usize| format!("{n},{},{}.5,{}.5\n", n % 7, 500_000 + n % SIDE, 5_000_000 + n / SIDE);
    space.write("points.csv", "n,people,x,y\n".to_owned() + &String::from_iter((0..SIDE * SIDE).map(point)));
    space.run("ogr2ogr -a_srs EPSG:32633 -oo AUTODETECT_TYPE=YES -oo X_POSSIBLE_NAMES=x -oo Y_POSSIBLE_NAMES=y points.gpkg points.csv");
    let zone = |n: usize| {
        let (x, y) = ((n % 30 * 10) as f64, (n / 30 * 10) as f64);
        (rectangle([x, y, x + 10.0, y + 10.0]), json!({"zone": n}))
    };
    space.write("zones.geojson", layer_of(32633, &Vec::from_iter((0..900).map(zone))));
}

#[test]
fn sql_gives_one_answer_whichever_table_passes_by() {
    let space = Space::new();
    lay_out(&space);
    let mut sums = vec![0; 900];
    (0..SIDE * SIDE).for_each(|n| sums[n / SIDE / 10 * 30 + n % SIDE / 10] += n % 7);
    let mut server = space.serve();
    let mut ask = |points: Value, sql: &str| {
        let query = json!({"inputs": {"z": "zones.geojson", "p": points}, "sql": sql, "limit": 900});
        column(&server.justified("vector_sql", &query).ok()["rows"], "v")
    };
    for from in [
        "z JOIN p ON ST_Contains(z.geometry, p.geometry)",
        "p JOIN z ON ST_Within(p.geometry, z.geometry)",
        "z LEFT JOIN p ON ST_Intersects(p.geometry, z.geometry)",
    ] {
        let sql = format!("SELECT sum(people) AS v FROM {from} GROUP BY zone ORDER BY zone");
        assert_eq!(ask("points.gpkg".into(), &sql), json!(sums), "{from}");
    }
    let total = SIDE * SIDE;
    for (sql, expected) in [
        ("SELECT count(*) AS v FROM z JOIN p ON ST_Within(z.geometry, p.geometry)", 0),
        ("SELECT count(*) AS v FROM p a JOIN p b ON a.n = b.n + 1", total - 1),
        ("SELECT count(*) AS v FROM p a JOIN p b ON a.geometry = b.geometry", total),
        ("SELECT count(*) AS v FROM p WHERE n < 70000 OR n = (SELECT max(n) FROM p)", 70_001),
        (
            "SELECT count(DISTINCT geometry) AS v FROM (SELECT geometry FROM p UNION ALL SELECT geometry FROM z UNION ALL SELECT geometry FROM z)",
            total + 900,
        ),
    ] {
        assert_eq!(ask(json!({"uri": "points.csv", "src_crs": "EPSG:32633"}), sql), json!([expected]), "{sql}");
    }
}

#[test]
fn a_geopackage_of_ours_has_a_sound_index_and_stays_editable() {
    let space = Space::new();
    lay_out(&space);
    space.serve().call("vector_convert", &io("points.gpkg", "copy.gpkg", json!({}))).ok();
    let check = "import sqlite3; print(*sqlite3.connect('copy.gpkg').execute(\"SELECT rtreecheck('rtree_copy_geom'), count(*) FROM rtree_copy_geom\").fetchone())";
    let checked = || succeed(python().args(["-c", check]).current_dir(space.path("")));
    assert_eq!(checked().trim(), format!("ok {}", SIDE * SIDE));
    space.run("ogr2ogr -spat 500010 5000020 500013 5000022 part.geojson copy.gpkg");
    assert_eq!(ogr_rows(&space, "part.geojson").as_array().unwrap().len(), 3 * 2);
    space.run("ogr2ogr -append -nln copy copy.gpkg part.geojson");
    assert_eq!(checked().trim(), format!("ok {}", SIDE * SIDE + 6));
    assert_contains(&space.run("ogrinfo -so copy.gpkg copy"), &format!("Feature Count: {}", SIDE * SIDE + 6));
}

#[test]
fn damage_far_into_a_geopackage_stops_the_call() {
    let space = Space::new();
    lay_out(&space);
    for (name, blob) in [("header", "x'00010203'"), ("body", "substr(geom, 1, 20)"), ("gap", "x'00', fid = 999999")] {
        let script = format!(
            "import shutil, sqlite3\nfile = sqlite3.connect(shutil.copy('points.gpkg', '{name}.gpkg'))
for (name,) in file.execute(\"SELECT name FROM sqlite_master WHERE type = 'trigger'\").fetchall(): file.execute(f'DROP TRIGGER {{name}}')
file.execute(\"UPDATE points SET geom = {blob} WHERE fid = 60000\"); file.commit()"
        );
        succeed(python().args(["-c", &script]).current_dir(space.path("")));
        space
            .serve()
            .call("vector_convert", &io(&format!("{name}.gpkg"), "a.parquet", json!({})))
            .fails("unreadable_dataset");
    }
}
