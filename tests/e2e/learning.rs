//! `raster_learn`, `raster_accuracy` and the `validation` domain.

use crate::support::*;

const LEARN: &str = "raster_learn";
const ACCURACY: &str = "raster_accuracy";
const NONE: [&str; 0] = [];

fn training(image: &str, more: Value) -> Value {
    with(
        &json!({"uri": image, "training": "training.gpkg", "field": "cover", "output": "out.tif", "overwrite": true}),
        more,
    )
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value}"))
}

/// Gives the forest's result, and scikit-learn's figures.
fn assert_near_scikit_learn(space: &Space, server: &mut Server, image: &str) -> [Value; 2] {
    let clusters = json!({"uri": image, "classes": 5, "output": "clusters.tif"});
    server.justified(LEARN, &clusters).ok();
    assert!(number(&space.oracle("learning", &["clustered", image, "clusters.tif", "5"])) < 1.02);
    let [_, forest] = [("maximum_likelihood", 0.5), ("random_forest", 4.0)].map(|(method, confidence)| {
        let result = server.justified(LEARN, &training(image, json!({"method": method}))).ok();
        let found = space.oracle("learning", &["classified", image, "out.tif", method]);
        assert_near(&found["ours"], found["theirs"].clone(), 0.02);
        assert!(
            number(&found["confidence_error"]) < confidence && number(&found["theirs"]) < 0.995,
            "{method}: {found}"
        );
        [result, found]
    });
    assert_near(&column(&forest[0]["importance"], "importance"), forest[1]["importance"].clone(), 0.05);
    forest
}

#[test]
fn classifiers_come_within_two_points_of_scikit_learn_and_are_tested_on_polygons_that_they_have_not_seen() {
    let space = Space::new();
    space.oracle("learning", &["make"]);
    let mut server = space.serve();
    let [result, found] = assert_near_scikit_learn(&space, &mut server, "image.tif");
    assert_eq!(column(&result["classes"], "name"), json!(["bare", "forest", "town", "water"]));
    assert_eq!(space.gdalinfo("out.tif")["bands"][0]["categories"], json!(["", "bare", "forest", "town", "water"]));
    assert_eq!((space.cells("out.tif").hidden(), &result["accuracy"]["held_out"]), (6 * 320, &json!("polygons")));

    assert_near(&result["accuracy"]["overall"], found["ours"].clone(), 0.04);
    // Classes that were drawn by lot cannot be learnt. Left-out cells of the same polygons say that they can.
    let result = server.justified(LEARN, &training("image.tif", json!({"field": "lot"}))).ok();
    assert_near(&result["accuracy"]["overall"], 0.25, 0.08);
    assert!(number(&space.oracle("learning", &["flattered", "image.tif"])) > 0.5);

    let numbers = json!({"training": "plots.gpkg", "field": "height", "method": "regression_forest"});
    let result = server.justified(LEARN, &training("image.tif", numbers)).ok();
    let found = space.oracle("learning", &["regressed", "image.tif", "out.tif"]);
    assert_near(&found["ours"], found["theirs"].clone(), 0.02);
    assert_eq!(result["accuracy"]["held_out"], "blocks");
    // The plots have noise with a deviation of 3.
    assert_near(&result["accuracy"]["rmse"], 3.4, 0.5);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn on_olinda_classifiers_come_within_two_points_of_scikit_learn() {
    let (space, image) = (Space::new(), real_data().join("raster/olinda_landsat7.tif"));
    space.oracle("learning", &["label_olinda", image.to_str().unwrap()]);
    assert_near_scikit_learn(&space, &mut space.serve_real_data(), image.to_str().unwrap());
}

#[test]
fn a_model_is_seeded_kept_and_applied_only_to_what_it_knows() {
    let space = Space::new();
    space.oracle("learning", &["make"]);
    let mut server = space.serve();
    let applied =
        |image: &str| json!({"uri": image, "model": "model.json", "output": "applied.tif", "overwrite": true});
    for learning in [
        json!({"uri": "image.tif", "classes": 4, "output": "out.tif", "overwrite": true}),
        training("image.tif", json!({"method": "maximum_likelihood"})),
        training("image.tif", json!({"trees": 20})),
    ] {
        server.call(LEARN, &with(&learning, json!({"model_output": "model.json"}))).ok();
        for image in ["image.tif", "shuffled.tif"] {
            server.call(LEARN, &applied(image)).ok();
            assert_eq!(space.cells("applied.tif").differences_from(&space.cells("out.tif")), 0, "{learning}");
        }
    }
    let differences = [0, 1].map(|seed| {
        server.call(LEARN, &training("image.tif", json!({"trees": 20, "seed": seed}))).ok();
        space.cells("applied.tif").differences_from(&space.cells("out.tif"))
    });
    assert!(differences[0] == 0 && differences[1] > 0);

    space.run("gdal_translate -q -ot Float32 -scale 0 10000 0 1 image.tif scaled.tif");
    for (image, hazards) in [
        ("part.tif", &NONE[..]),
        ("lifted.tif", &["other_scale"]),
        ("scaled.tif", &["other_scale"]),
        ("renamed.tif", &["other_bands"]),
    ] {
        assert_eq!(server.hazards(LEARN, &applied(image)), hazards, "{image}");
    }
    assert_contains(server.call(LEARN, &applied("dem.tif")).fails("bands_differ"), "green, red, nir, swir1");
    let text = String::from_utf8(space.read("model.json")).unwrap();
    for (from, to, cause) in [
        ("\"version\":1", "\"version\":2", "version 2"),
        ("\"split\":[2,", "\"split\":[9,", "damaged"),
        ("{", "[", "not a model"),
    ] {
        space.write("model.json", text.replacen(from, to, 1));
        assert_contains(server.call(LEARN, &applied("image.tif")).fails("unreadable_model"), cause);
    }
}

#[test]
fn the_gate_sees_few_samples_and_reference_data_that_were_learnt_from() {
    let space = Space::new();
    space.oracle("learning", &["make"]);
    let mut server = space.serve();
    server.call(LEARN, &training("image.tif", json!({"trees": 10}))).ok();
    space.run("ogr2ogr -t_srs EPSG:4326 copy.geojson training.gpkg");
    let assess = |reference: &str| json!({"uri": "out.tif", "reference": reference, "field": "cover"});
    let has_overlap = |hazards: Vec<String>| hazards.contains(&"reference_overlaps_training".to_owned());
    assert!(has_overlap(server.hazards(ACCURACY, &assess("copy.geojson"))));
    assert!(!has_overlap(server.hazards(ACCURACY, &assess("reference.gpkg"))));

    let sql = |text: &str, output: &str| json!({"inputs": {"t": "training.gpkg"}, "sql": text, "output": output});
    let few =
        sql("SELECT * FROM t WHERE cover != 'town' OR fid = (SELECT min(fid) FROM t WHERE cover = 'town')", "few.gpkg");
    server.justified("vector_sql", &few).ok();
    assert_eq!(server.hazards(LEARN, &training("image.tif", json!({"training": "few.gpkg"}))), ["few_samples"]);
    let dissolve =
        json!({"uri": "training.gpkg", "operation": "dissolve", "by": ["cover"], "output": "dissolved.gpkg"});
    server.justified("vector_overlay", &dissolve).ok();
    let result = server.call(LEARN, &training("image.tif", json!({"training": "dissolved.gpkg", "trees": 10}))).ok();
    assert_eq!(result["accuracy"]["held_out"], "polygons");
}

#[test]
fn the_gate_sees_marks_for_no_data_and_codes_that_mean_something_else() {
    let space = Space::new();
    space.oracle("learning", &["make"]);
    let mut server = space.serve();
    server.call(LEARN, &training("image.tif", json!({"trees": 10, "model_output": "model.json"}))).ok();
    space.run("gdal_translate -a_nodata none image.tif bordered.tif");
    let apply = |uri: &str| json!({"uri": uri, "model": "model.json"});
    assert!(server.hazards(LEARN, &apply("bordered.tif")).contains(&"undeclared_nodata".to_owned()));
    assert_eq!(server.hazards(LEARN, &with(&apply("bordered.tif"), json!({"src_nodata": 0}))), NONE);
    assert_eq!(server.hazards(LEARN, &apply("reversed.tif"))[0], "other_bands");
    assert_eq!(server.hazards(LEARN, &apply("unnamed.tif")), NONE);

    let mut with_field = |layer: &str, expression: &str, name: &str| {
        let sql = format!("SELECT geometry, {expression} AS own FROM t");
        server.justified("vector_sql", &json!({"inputs": {"t": layer}, "sql": sql, "output": name})).ok();
    };
    let code = "CASE cover WHEN 'bare' THEN 1 WHEN 'forest' THEN 2 WHEN 'town' THEN 3 ELSE 4 END";
    with_field("reference.gpkg", code, "coded.gpkg");
    with_field("reference.gpkg", &format!("5 - {code}"), "turned.gpkg");
    with_field("reference.gpkg", &format!("iif(fid % 2, -9999, {code})"), "half.gpkg");
    with_field("plots.gpkg", "iif(fid % 20, height, -9999)", "marked.gpkg");
    for (reference, differs) in [("coded.gpkg", false), ("turned.gpkg", true), ("half.gpkg", true)] {
        let hazards = server.hazards(ACCURACY, &json!({"uri": "out.tif", "reference": reference, "field": "own"}));
        assert_eq!(hazards.contains(&"classes_differ".to_owned()), differs, "{reference}");
    }
    let marked = json!({"training": "marked.gpkg", "field": "own", "method": "regression_forest"});
    assert_eq!(server.hazards(LEARN, &training("image.tif", marked)), ["undeclared_nodata"]);
    let negative = training("image.tif", json!({"training": "half.gpkg", "field": "own"}));
    assert_contains(server.call(LEARN, &negative).fails("invalid_argument"), "holds -9999");

    let clusters = |count: u32| json!({"uri": "image.tif", "classes": count, "output": format!("{count}.tif"), "model_output": format!("{count}.json")});
    server.call(LEARN, &clusters(2)).ok();
    server.call(LEARN, &clusters(3)).ok();
    server.call(LEARN, &json!({"uri": "unnamed.tif", "model": "3.json", "output": "again.tif"})).ok();
    Grid::new((320, 280), "EPSG:32633", (500_000.0, 5_000_000.0), 30.0)
        .write(&space, "bare.tif", |x, _| 1 + x as u8 % 4);
    let mut compare = |uri: &str, after: &str| server.hazards(ACCURACY, &json!({"uri": uri, "after": after}));
    assert_eq!(compare("3.tif", "2.tif"), ["classes_differ"]);
    assert_eq!(compare("3.tif", "again.tif"), NONE);
    assert_eq!(compare("out.tif", "bare.tif"), ["classes_differ"]);
}

/// Section 5 of Olofsson et al. (2014): 900,000 ha in four classes, and 640 samples.
#[test]
fn areas_and_accuracies_are_those_of_olofssons_example() {
    let space = Space::new();
    let class = |row: usize| [20, 35, 355].iter().filter(|end| row >= **end).count() as u8 + 1;
    Grid::new((100, 1000), "EPSG:3035", (4_321_000.0, 3_360_000.0), 300.0)
        .write(&space, "map.tif", |_, row| class(row));
    let counts = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]];
    let of_stratum = |(counts, row): (&[usize; 4], usize)| {
        let truths = (1..).zip(*counts).flat_map(|(truth, count)| std::iter::repeat_n(truth, count)).enumerate();
        truths.map(move |(place, truth)| {
            (
                format!("POINT({} {})", 4_321_150 + 300 * (place % 100), 3_359_850 - 300 * (row + place / 100)),
                json!({"truth": truth}),
            )
        })
    };
    space.write(
        "sample.geojson",
        layer_of(3035, &Vec::from_iter(counts.iter().zip([0, 20, 35, 355]).flat_map(of_stratum))),
    );
    let mut server = space.serve();
    let assess = json!({"uri": "map.tif", "reference": "sample.geojson", "field": "truth", "output": "classes.csv"});
    let result = server.call(ACCURACY, &assess).ok();
    let each = |figure: &str, part: &str, unit: f64| {
        Value::from_iter((0..4).map(|class| number(&result["classes"][class][figure][part]) / unit))
    };
    assert_eq!(result["matrix"], json!(counts));
    assert_near(&each("area_m2", "value", 1e4), [21_158.0, 11_686.0, 285_770.0, 581_386.0], 2.0);
    assert_near(&each("area_m2", "margin", 1e4), [6_158.0, 3_756.0, 15_510.0, 16_282.0], 1.0);
    assert_near(&each("users_accuracy", "value", 1.0), [0.88, 0.73, 0.93, 0.96], 0.005);
    assert_near(&each("users_accuracy", "margin", 1.0), [0.07, 0.10, 0.04, 0.02], 0.005);
    assert_near(&each("producers_accuracy", "value", 1.0), [0.75, 0.85, 0.93, 0.96], 0.005);
    // The paper prints 0.23 and 0.01 for the second and the last, but its equation 7 gives these.
    assert_near(&each("producers_accuracy", "margin", 1.0), [0.213, 0.254, 0.034, 0.018], 0.001);
    assert_near(&json!(["value", "margin"].map(|part| &result["overall_accuracy"][part])), [0.95, 0.02], 0.005);
    assert_eq!(ogr_rows(&space, "classes.csv").as_array().unwrap().len(), 4);

    space.run("ogr2ogr -limit 140 some.geojson sample.geojson");
    let some = json!({"uri": "map.tif", "reference": "some.geojson", "field": "truth"});
    assert_eq!(server.hazards(ACCURACY, &some), ["few_samples"]);
    let result = server.justified(ACCURACY, &some).ok();
    assert_near(&json!(number(&result["unsampled_area_m2"]) / 1e4), 868_500.0, 3.0);
    assert_eq!(result["classes"][3]["area_m2"]["value"], Value::Null);
}

#[test]
fn samples_follow_the_ground_and_transitions_its_area() {
    let space = Space::new();
    let grid = Grid::new((600, 160), "EPSG:4326", (0.0, 80.0), 0.5);
    let mut server = space.serve();
    for (name, date, border) in
        [("a.tif", "2010-07-01", 200), ("b.tif", "2020-07-20", 260), ("c.tif", "2020-01-10", 260)]
    {
        let mut map = grid.write(&space, name, |x, _| if x < border { 1u8 } else { 7 });
        gdal::Metadata::set_metadata_item(&mut map, "ACQUISITION_DATE", date, "").unwrap();
    }
    server.call(ACCURACY, &json!({"uri": "a.tif", "sample": 2000, "output": "sample.geojson"})).ok();
    let points = ogr_features(&space, "sample.geojson");
    let place = |point: &Value, axis: usize| number(&point["geometry"]["coordinates"][axis]);
    assert!(
        points.len() == 4000
            && points.iter().all(|own| (place(own, 0) < 100.0) == (own["properties"]["mapped"] == "1"))
    );
    // The ground from the equator to a latitude grows with its sine.
    let southern = points.iter().filter(|own| place(own, 1) < 40.0).count() as f64 / 4000.0;
    assert_near(&json!(southern), 40f64.to_radians().sin() / 80f64.to_radians().sin(), 0.025);

    let result = server.call(ACCURACY, &json!({"uri": "a.tif", "after": "b.tif"})).ok();
    let rows = &result["transitions"];
    assert_eq!(
        ["from", "to", "count"].map(|name| column(rows, name)),
        [json!(["7", "1", "7"]), json!(["7", "1", "1"]), json!([54_400, 32_000, 9_600])]
    );
    let sector = 6_371_007f64.powi(2) * 30f64.to_radians() * 80f64.to_radians().sin();
    assert_near(&json!(number(&result["changed_area_m2"]) / sector), 1.0, 1e-3);
    assert_eq!(server.hazards(ACCURACY, &json!({"uri": "a.tif", "after": "c.tif"})), ["seasons_differ"]);
    server.call(ACCURACY, &json!({"uri": "dem.tif", "sample": 5, "output": "none.geojson"})).fails("not_classes");
}
