//! `render`'s charts of tables, thematic maps, panels, furniture and vector files.

use crate::support::*;

const BAR: &str = "#4e79a7";
const WHITE: &str = "#ffffff";

fn chart(kind: &str, more: Value) -> Value {
    with(&json!({"uri": "rows.csv", "kind": kind, "field": "y"}), more)
}

/// Nine squares of 100 m. `a` rises to the east and `b` to the south.
fn nine_squares(space: &Space) {
    let square = |n: i32| {
        let (west, north) = (100 * (n % 3), -100 * (n / 3));
        (
            rectangle([west, north - 100, west + 100, north]),
            json!({"a": n % 3 + 1, "b": 10 * (n / 3), "people": 100 * n}),
        )
    };
    space.write("squares.geojson", layer_of(32633, &Vec::from_iter((0..9).map(square))));
}

#[test]
fn bars_start_at_zero_and_never_hide_a_second_row() {
    let space = Space::new();
    space.write("rows.csv", "name,y,side\nAsh,40,a\nElm,-10,a\nOak,,b\n");
    let mut server = space.serve();
    let bars = server.render(chart("bar", json!({"label": "name"})));
    assert_eq!(
        (&bars.result["steps"], &bars.result["series"][0]["values"]),
        (&json!(["Ash", "Elm", "Oak"]), &json!([40.0, -10.0, null]))
    );
    let row = |place: f64| {
        let [low, high] = [1, 3].map(|edge| bars.result["bounds"][edge].as_f64().unwrap());
        high - (place + 0.25) * (high - low) / 3.0
    };
    let found =
        [(39.0, 0.0), (41.0, 0.0), (1.0, 0.0), (-9.0, 1.0), (1.0, 1.0)].map(|(x, place)| bars.color_at(x, row(place)));
    assert_eq!(found, [BAR, WHITE, BAR, BAR, WHITE]);
    assert_contains(
        server.call("render", &chart("bar", json!({"label": "side"}))).fails("invalid_argument"),
        "several rows",
    );
}

#[test]
fn points_and_lines_lie_at_their_values_and_boxes_are_tukeys() {
    let space = Space::new();
    space.write("rows.csv", "x,y,side\n9,100,a\n1,1,a\n2,2,a\n3,3,a\n5,4,a\n1,60,b\n4,,b\n");
    let mut server = space.serve();
    let line = server.render(chart("line", json!({"versus": "x", "label": "side"})));
    // Halfway from the fourth point to the fifth, which the table lists first.
    assert_ne!(line.color_at(7.0, 52.0), WHITE);
    let scatter = server.render(chart("scatter", json!({"versus": "x"})));
    assert!(scatter.color_at(1.0, 60.0) != WHITE && scatter.color_at(7.1, 53.0) == WHITE);
    assert_contains(warning(&scatter.result, "null_values"), "1 row(s)");
    assert_contains(
        server.call("render", &chart("line", json!({"versus": "x"}))).fails("invalid_argument"),
        "several rows",
    );

    let boxes = server.render(chart("box", json!({"label": "side"}))).result["boxes"].take();
    assert_eq!(
        boxes[0],
        json!({"name": "a", "count": 5, "quartiles": [2.0, 3.0, 4.0], "whiskers": [1.0, 4.0], "outlier_count": 1})
    );
}

#[test]
fn two_fields_give_nine_colours_and_circles_have_the_areas_of_their_values() {
    let space = Space::new();
    nine_squares(&space);
    let mut server = space.serve();
    let map = server.render(json!({"uri": "squares.geojson", "field": "a", "versus": "b"}));
    let middle = |n: usize| [500_050.0 + 100.0 * (n % 3) as f64, 4_999_950.0 - 100.0 * (n / 3) as f64];
    let drawn = Value::from_iter((0..9).map(middle).map(|[x, y]| map.color_at(x, y)));
    let legend = &map.result["legends"][0]["legend"];
    assert_eq!((column(legend, "color"), column(legend, "count")), (drawn, json!(vec![1; 9])));
    assert_eq!(legend[2]["label"], "high A, low B");

    let map = server.render(json!({"uri": "squares.geojson", "size": "people", "color": "red"}));
    let area = |n: usize| {
        let places =
            (-40..40).flat_map(|east| (-40..40).map(move |north| [east, north].map(|step| 0.3 * f64::from(step))));
        let [x, y] = middle(n);
        places.filter(|[east, north]| map.color_at(x + east, y + north)[3..5] < *"80").count() as f64
    };
    assert_eq!(area(0), 0.0);
    assert_near(&json!(area(8) / area(2)), 4.0, 0.5);
}

#[test]
fn panels_of_one_quantity_share_their_colours() {
    let space = Space::new();
    for (name, base) in [("before.tif", 0.0), ("after.tif", 50.0)] {
        labelled(Grid::utm(100, 100).write(&space, name, |column, _| base + column as f32), "rain", "mm");
    }
    let map = space.serve().render(json!({"kind": "panels", "layers": [{"uri": "before.tif"}, {"uri": "after.tif"}]}));
    let [first, second] = [0, 1].map(|place| &map.result["legends"][place]["stretch"][0]);
    assert_eq!((&first["min"], &first["max"]), (&second["min"], &second["max"]));
    assert_near(&json!([first["min"], first["max"]]), json!([2, 147]), 1.5);
}

#[test]
fn legends_name_the_quantity_and_years_get_ordered_colours() {
    let space = Space::new();
    let mut server = space.serve();
    server.justified("raster_terrain", &io("dem.tif", "a.tif", json!({"product": "slope", "unit": "percent"}))).ok();
    server
        .justified(
            "zonal_stats",
            &io("a.tif", "b.gpkg", json!({"zones": "sample://districts.geojson", "stats": ["mean"]})),
        )
        .ok();
    let mut legend = |call: Value| server.render(call).result["legends"][0].take();
    assert_eq!(legend(json!({"uri": "a.tif"}))["title"], "Slope (percent)");
    assert_eq!(legend(json!({"uri": "b.gpkg", "field": "mean"}))["title"], "Mean slope (percent)");

    Grid::utm(80, 10).write(&space, "loss.tif", |column, _| 2010 + column as u16 / 10);
    let colors = column(&legend(json!({"uri": "loss.tif", "data_kind": "categorical"}))["legend"], "color");
    let lightness = |color: &Value| {
        let part = |at: usize| f64::from(u8::from_str_radix(&color.as_str().unwrap()[at..at + 2], 16).unwrap());
        0.3 * part(1) + 0.59 * part(3) + 0.11 * part(5)
    };
    let steps = Vec::from_iter(colors.as_array().unwrap().iter().map(lightness));
    assert!(steps.len() == 8 && (steps.is_sorted() || steps.iter().rev().is_sorted()), "{colors}");
}

#[test]
fn vector_files_keep_text_as_text_with_a_source_line_and_a_locator() {
    let space = Space::new();
    nine_squares(&space);
    space.write("region.geojson", layer_of(32633, &[(rectangle([-9000, -9000, 9000, 9000]), json!({}))]));
    let title = "<b>Plots</b> & (fields)";
    let call = json!({"uri": "squares.geojson", "field": "people", "title": title, "source": "Land registry", "date": "May 2024", "locator": "region.geojson"});
    let mut server = space.serve();
    let [map, _] = ["map.svg", "map.pdf"].map(|output| server.render(with(&call, json!({"output": output}))));
    let script = "import xml.etree.ElementTree as tree; print(*tree.parse('map.svg').getroot().itertext())";
    let (svg, pdf) =
        (succeed(python().args(["-c", script]).current_dir(space.path(""))), space.oracle("pdf_text", &["map.pdf"]));
    for part in [title, "Source: Land registry", "May 2024", "People"] {
        [&svg, pdf["pages"][0]["text"].as_str().unwrap()].iter().for_each(|text| assert_contains(text, part));
    }
    assert_eq!(pdf["pages"][0]["images"], 0);
    let beside = (map.size.0 * 3 / 4..map.size.0).flat_map(|x| (0..map.size.1).map(move |y| (x, y)));
    assert!(beside.into_iter().any(|(x, y)| map.pixel(x, y) == "#dc2626"));
    let elsewhere = with(&call, json!({"locator": "sample://districts.geojson"}));
    assert_contains(server.call("render", &elsewhere).fails("invalid_argument"), "lies outside");
}

#[test]
fn an_outline_shows_on_dark_and_light_ground_and_labels_of_two_layers_part() {
    let space = Space::new();
    nine_squares(&space);
    Grid::utm(30, 30).write(&space, "ground.tif", |column, _| if column < 15 { 0.0f32 } else { 1.0 });
    let mut server = space.serve();
    let map = server.render(json!({"uri": "ground.tif", "data_kind": "continuous", "colormap": "gray", "range": [0, 1], "layers": [{"uri": "squares.geojson"}]}));
    for (x, ground) in [(500_100.0, 0), (500_200.0, 255)] {
        let green =
            |step: i32| u8::from_str_radix(&map.color_at(x + 0.2 * f64::from(step), 4_999_850.0)[3..5], 16).unwrap();
        assert!((-10..10).any(|step| green(step).abs_diff(ground) > 120), "{x}");
    }

    let layers = ["One", "Two"].map(|name| {
        space.write(
            &format!("{name}.geojson"),
            layer_of(32633, &[("POINT(500150 4999850)", json!({"name": format!("{name} town")}))]),
        );
        json!({"uri": format!("{name}.geojson"), "label": "name"})
    });
    server.render(json!({"uri": "ground.tif", "layers": layers, "output": "towns.svg"}));
    let svg = String::from_utf8(space.read("towns.svg")).unwrap();
    let [one, two] =
        ["One town", "Two town"].map(|name| svg.split_once(name).unwrap().0.rsplit_once("<text").unwrap().1);
    assert_ne!(one, two);
}

#[test]
fn charts_leave_out_a_mark_for_missing_values_and_refuse_quartiles_of_directions() {
    let space = Space::new();
    space.write("rows.csv", "y,aspect_deg\n1,350\n2,355\n3,5\n-9999,10\n");
    let mut server = space.serve();
    let boxes = server.render(chart("box", json!({}))).result;
    assert_eq!((&boxes["boxes"][0]["count"], &boxes["boxes"][0]["quartiles"][1]), (&json!(3), &json!(2.0)));
    assert_contains(warning(&boxes, "undeclared_nodata"), "-9999 in 1 row(s)");
    let refusal = server.call("render", &chart("box", json!({"field": "aspect_deg"})));
    assert_contains(refusal.fails("invalid_argument"), "350 and 10");
    space.write("rows.csv", "y\n1\n1.5\n2\n2.5\n3\n3.5\n-9999\n");
    assert_eq!(server.render(chart("histogram", json!({}))).result["histogram"]["edges"][0], 1.0);
}

#[test]
fn long_labels_stay_apart_and_a_script_that_the_font_lacks_is_reported() {
    let space = Space::new();
    let stem = "Broadleaved deciduous woodland on the calcareous soils of the lowlands in the survey of";
    space.write("rows.csv", format!("name,y,town\n{stem} 2020,1,\u{6771}\u{4eac}\n{stem} 2021,2,Oslo\n"));
    let mut server = space.serve();
    server.render(chart("bar", json!({"label": "name", "output": "bars.svg"})));
    let svg = std::fs::read_to_string(space.path("bars.svg")).unwrap();
    assert!(svg.contains("2020</text>") && svg.contains("2021</text>"), "{svg}");
    assert_contains(warning(&server.render(chart("bar", json!({"label": "town"}))).result, "missing_letters"), ".svg");
}

#[test]
fn panels_share_colours_with_their_like_beside_another_quantity() {
    let space = Space::new();
    for (name, base, unit) in [("rain_2020", 0.0, "mm"), ("heat", 900.0, "K"), ("rain_2021", 50.0, "mm")] {
        labelled(
            Grid::utm(100, 100).write(&space, &format!("{name}.tif"), |column, _| base + column as f32),
            name,
            unit,
        );
    }
    let layers = ["rain_2020.tif", "heat.tif", "rain_2021.tif"].map(|uri| json!({"uri": uri}));
    let map = space.serve().render(json!({"kind": "panels", "layers": layers, "output": "panels.svg"}));
    let lowest = [0, 1, 2].map(|place| &map.result["legends"][place]["stretch"][0]["min"]);
    assert_near(&json!(lowest), json!([2, 902, 2]), 1.5);
    let svg = std::fs::read_to_string(space.path("panels.svg")).unwrap();
    ["Rain (mm)", "Rain 2020 (mm)", "Rain 2021 (mm)", "Heat (K)"]
        .iter()
        .for_each(|words| assert_contains(&svg, &format!(">{words}<")));
}

#[test]
fn months_that_are_dated_by_their_last_day_stand_at_their_own_mark() {
    let space = Space::new();
    let mut server = space.serve();
    let drawn = [["01-31", "02-28", "03-31"], ["01-01", "02-01", "03-01"]].map(|days| {
        let rows = days.iter().zip([1, 5, 2]).map(|(day, y)| format!("2021-{day},{y}\n"));
        space.write("rows.csv", format!("date,y\n{}", String::from_iter(rows)));
        server.render(chart("series", json!({"output": "rows.svg", "overwrite": true})));
        let svg = std::fs::read_to_string(space.path("rows.svg")).unwrap();
        svg[svg.find("<path").unwrap()..].to_owned()
    });
    assert_eq!(drawn[0], drawn[1]);
}
