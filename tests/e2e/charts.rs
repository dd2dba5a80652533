//! `render`'s histograms and series.

use crate::support::*;

const BAR: &str = "#4e79a7";

#[test]
fn a_histogram_counts_every_valid_cell_and_draws_what_it_counted() {
    let space = Space::new();
    Grid::utm(100, 10)
        .nodata(-1.0)
        .write(&space, "steps.tif", |column, row| if row == 0 { -1.0 } else { (column / 10).min(7) as f32 + 0.25 });
    let mut server = space.serve();
    let chart = server.render(json!({"uri": "steps.tif", "kind": "histogram"}));
    let histogram = &chart.result["histogram"];
    let edges = Vec::from_iter(histogram["edges"].as_array().unwrap().iter().map(|edge| edge.as_f64().unwrap()));
    for (bin, count) in edges.windows(2).zip(histogram["counts"][0].as_array().unwrap()) {
        let inside = |level: u32| (bin[0]..bin[1]).contains(&(f64::from(level) + 0.25));
        assert_eq!(
            count,
            (0..8).filter(|level| inside(*level)).map(|level| if level == 7 { 270 } else { 90 }).sum::<u32>()
        );
    }
    assert_eq!(
        [chart.color_at(7.25, 260.0), chart.color_at(3.25, 80.0), chart.color_at(3.25, 110.0)],
        [BAR, BAR, "#ffffff"]
    );
    let part = server.render(json!({"uri": "steps.tif", "kind": "histogram", "range": [1, 3], "bounds": [500_000, 4_999_900, 500_500, 5_000_000]}));
    assert_eq!(part.result["histogram"]["outside"], json!([[90, 180]]));

    let classes =
        server.render(json!({"uri": "landcover.tif", "kind": "histogram"})).result["legends"][0]["legend"].take();
    let cells = space.cells("landcover.tif").valid();
    assert_eq!(
        column(&classes, "count"),
        (1..=6).map(|code| cells.iter().filter(|cell| **cell == f64::from(code)).count()).collect::<Value>()
    );
}

#[test]
fn a_series_reads_points_and_weighs_areas_by_the_ground() {
    let space = Space::new();
    // Two cells, from 0 to 30 and from 30 to 60 degrees north.
    let grid = Grid::new((1, 2), "EPSG:4326", (0.0, 60.0), 30.0).nodata(-1.0);
    for (name, north, south) in [("t_2020-03-01.tif", 5.5, -1.0), ("t_2020-01-01.tif", 10.5f32, 0.5)] {
        grid.write(&space, name, |_, row| if row == 0 { north } else { south });
    }
    let (mut server, stack) =
        (space.serve(), json!({"kind": "series", "uris": ["t_2020-03-01.tif", "t_2020-01-01.tif"]}));
    let points = server.render(with(&stack, json!({"points": [[10, 50], [10, 10], [100, 10]]}))).result;
    assert_eq!(points["steps"], json!(["2020-01-01", "2020-03-01"]));
    assert_eq!(column(&points["series"], "values"), json!([[10.5, 5.5], [0.5, null], [null, null]]));
    assert_contains(warning(&points, "outside_extent"), "100, 10");
    let share = 1.0 - 30f64.to_radians().sin() / 60f64.to_radians().sin();
    assert_near(&server.render(stack.clone()).result["series"][0]["values"], json!([0.5 + 10.0 * share, 5.5]), 0.03);
    assert_contains(
        server.call("render", &with(&stack, json!({"data_kind": "categorical"}))).fails("invalid_argument"),
        "mean says nothing",
    );
}

#[test]
fn a_series_from_a_table_is_in_order_of_date_and_never_guesses() {
    let space = Space::new();
    space.write("flow.csv", "date;gauge;flow\n2024-03-01;A;2,5\n2024-01-01;A;1,25\n2024-01-01;B;7,75\n2024-03-01;B;\n");
    space.write("unclear.csv", "date,flow\n03/04/2024,1\n04/03/2024,2\n");
    let (mut server, chart) = (space.serve(), json!({"uri": "flow.csv", "kind": "series", "field": "flow"}));
    let result = server.render(with(&chart, json!({"label": "gauge"}))).result;
    assert_eq!(
        (column(&result["series"], "name"), column(&result["series"], "values")),
        (json!(["A", "B"]), json!([[1.25, 2.5], [7.75, null]]))
    );
    assert_contains(server.call("render", &chart).fails("invalid_argument"), "several rows for 2024-01-01");
    assert_contains(
        server.call("render", &with(&chart, json!({"uri": "unclear.csv"}))).fails("invalid_argument"),
        "year first",
    );
}

#[test]
fn a_series_names_what_is_odd_in_its_table() {
    let space = Space::new();
    space.write("typed.csv", "date,gauge,flow\n2024-01-01,Aare,1\n2024-02-01,AARE.,2\n");
    space.write("forms.csv", "date,gauge,flow\n2024-01-01,Z\u{fc}rich,1\n2024-02-01,Zu\u{308}rich,2\n");
    space.write("dirty.csv", "date,gauge,flow\n2024-01-01,A,-1.5\n2024-02-01,A,about 2\n2024-03-01,A,3\n");
    space.write("bare.csv", "date,gauge,flow\n");
    let mut server = space.serve();
    let chart = |uri| json!({"uri": uri, "kind": "series", "field": "flow", "label": "gauge"});
    for table in ["typed.csv", "forms.csv"] {
        assert_contains(&server.render(chart(table)).result["warnings"].to_string(), "similar_labels");
    }
    assert_contains(server.call("render", &chart("dirty.csv")).fails("invalid_argument"), "about 2");
    assert_contains(server.call("render", &chart("bare.csv")).fails("invalid_argument"), "no rows");
}
