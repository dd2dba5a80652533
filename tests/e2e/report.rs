//! `report`, as PDFium and Chromium read it.

use crate::support::browser::{browser, seen};
use crate::support::*;

const MARKUP: &str = "</style><script>alert(1)</script><u>&amp; (São) \\ **x**";

fn pages(space: &Space, name: &str) -> (Vec<Value>, String) {
    let pages = space.oracle("pdf_text", &[name])["pages"].as_array().unwrap().clone();
    let text = Vec::from_iter(pages.iter().map(|page| page["text"].as_str().unwrap())).join(" ");
    (pages, text)
}

fn table(uri: &str, more: Value) -> Value {
    json!({"title": "Rows", "output": "rows.pdf", "overwrite": true, "sections": [{"table": with(&json!({"uri": uri}), more)}]})
}

/// Slopes by district, from a DEM that was warped carelessly. The expression is longer than a line.
fn study(server: &mut Server) -> (Value, String) {
    let expression = format!("a{}", " + 0 * a".repeat(40));
    server.justified("raster_reproject", &warp("dem.tif", "EPSG:32632", "nearest")).ok();
    server.justified("raster_terrain", &io("out.tif", "steep.tif", json!({"product": "slope"}))).ok();
    let calc = json!({"inputs": {"a": {"uri": "steep.tif"}}, "expression": expression, "output": "slope.tif"});
    server.justified("raster_calc", &calc).ok();
    let zones = json!({"zones": "sample://districts.geojson", "stats": ["mean"]});
    server.justified("zonal_stats", &io("steep.tif", "means.csv", zones)).ok();
    let sections = json!([
        {"heading": MARKUP, "text": format!("{MARKUP}\n- First\n- Second")},
        {"map": {"uri": "slope.tif", "layers": [{"uri": "sites.geojson", "label": "name", "name": MARKUP}]}, "caption": "Steep ground"},
        {"chart": {"uri": "means.csv", "field": "mean", "label": "name"}},
        {"table": {"uri": "means.csv", "fields": ["name", "mean"], "decimals": {"mean": 2}}, "caption": MARKUP},
    ]);
    let sources =
        json!({"dem.tif": {"title": "Valley heights", "licence": "CC0", "citation": "Survey Office (2020). Heights."}});
    (json!({"title": MARKUP, "author": "The surveyor", "sections": sections, "sources": sources}), expression)
}

fn check_words(text: &str, expression: &str) {
    for part in [
        "Figure 1. Steep ground",
        "Figure 2. Mean slope (",
        "Valley heights (dem.tif) [1]",
        "Licence: CC0.",
        "dem.tif was resampled by nearest neighbour into EPSG:32632",
        "Accepted hazards",
        "The survey was made that way",
        "Survey Office (2020). Heights.",
        "Horn, B. K. P. (1981)",
        expression,
    ] {
        assert_contains(text, part);
    }
    let (methods, appendix) = text.split_once("Appendix").unwrap();
    assert!(!methods.contains("sha256") && !methods.contains("{\"") && appendix.contains("sha256"), "{text}");
}

#[test]
fn a_pdf_has_its_figures_tables_and_methods_as_text_within_the_margins() {
    let space = Space::new();
    let mut server = space.serve();
    let (call, expression) = study(&mut server);
    let result = server.call("report", &with(&call, json!({"output": "study.pdf", "paper": "letter"}))).ok();
    let (pages, text) = pages(&space, "study.pdf");
    assert_eq!((&result["page_count"], &result["step_count"]), (&json!(pages.len()), &json!(4)));
    check_words(&text, &expression);
    assert!(text.matches(MARKUP).count() >= 3, "{text}");
    for row in ogr_rows(&space, "means.csv").as_array().unwrap() {
        let mean: f64 =
            row["mean"].as_str().map_or_else(|| row["mean"].as_f64().unwrap(), |text| text.parse().unwrap());
        assert_contains(&text, &format!("{} {mean:.2}", row["name"].as_str().unwrap()));
    }
    for page in &pages {
        let [left, _, right, top] = [0, 1, 2, 3].map(|edge| page["reach"][edge].as_f64().unwrap());
        assert!(page["size"] == json!([612.0, 792.0]) && left > 54.0 && right < 562.0 && top < 740.0, "{page}");
    }
    // Only the raster is made of pixels.
    assert_eq!(numbers(&json!(pages), "images").iter().sum::<f64>(), 1.0);
}

#[test]
fn a_page_holds_everything_asks_for_nothing_and_keeps_text_as_text() {
    let space = Space::new();
    let mut server = space.serve();
    let (call, expression) = study(&mut server);
    server.call("report", &with(&call, json!({"output": "study.html"}))).ok();
    let steps =
        json!([["texts", "h1, h2 >> nth=1"], ["count", "script, u"], ["count", "figure > svg"], ["texts", "body"]]);
    let page = seen(browser(&steps).arg(space.path("study.html")));
    assert_eq!(page["requests"], json!([]));
    assert_eq!(page["steps"].as_array().unwrap()[..3], [json!([MARKUP]), json!(0), json!(2)]);
    check_words(page["steps"][3][0].as_str().unwrap(), &expression);
}

#[test]
fn a_long_table_keeps_every_row_and_repeats_its_headings() {
    let space = Space::new();
    let rows =
        |count: usize| format!("code,area_ha\n{}", String::from_iter((0..count).map(|n| format!("0{n},{n}.25\n"))));
    space.write("long.csv", rows(150));
    space.write("longer.csv", rows(2001));
    let mut server = space.serve();
    server.call("report", &table("long.csv", json!({"decimals": {"area_ha": 2}}))).ok();
    let (all, text) = pages(&space, "rows.pdf");
    (0..150).for_each(|n| assert_contains(&text, &format!(" 0{n} {n}.25")));
    assert!(all[..3].iter().all(|page| page["text"].as_str().unwrap().contains("Code Area (ha)")));

    assert_contains(server.call("report", &table("longer.csv", json!({}))).fails("limit_exceeded"), "2001 rows");
    server.call("report", &table("longer.csv", json!({"limit": 5}))).ok();
    assert_contains(&pages(&space, "rows.pdf").1, "(The first 5 of 2001 rows.)");
}

#[test]
fn a_mistake_names_its_section_and_leaves_no_file() {
    let space = Space::new();
    let (mut server, before) = (space.serve(), space.visible_files());
    let text = json!({"text": "Fine."});
    for (section, code, cause) in [
        (json!({"map": {"uri": "gone.tif"}}), "not_found", "gone.tif"),
        (json!({"map": {"uri": "dem.tif"}, "table": {"uri": "sites.geojson"}}), "invalid_argument", "Section 2: "),
        (json!({"caption": "Of nothing"}), "invalid_argument", "Section 2: It shows nothing"),
        (json!({"chart": {"uri": "dem.tif", "field": "x"}}), "invalid_argument", "Section 2: "),
        (json!({"table": {"uri": "sites.geojson", "headings": {"nome": "Name"}}}), "invalid_argument", "nome"),
    ] {
        let call = json!({"title": "Study", "output": "study.pdf", "sections": [text, section]});
        assert_contains(server.call("report", &call).fails(code), cause);
    }
    let call = json!({"title": "Study", "output": "study.pdf", "sections": [{"map": {"uri": "dem.tif"}}]});
    server.call("report", &with(&call, json!({"output": "study.docx"}))).fails("unsupported_format");
    let stray = with(&call, json!({"sources": {"other.tif": {"title": "Other"}}}));
    assert_contains(server.call("report", &stray).fails("invalid_argument"), "It began with dem.tif");
    assert_eq!(space.visible_files(), before);
}

#[test]
fn a_query_stands_whole_and_its_values_only_when_asked() {
    let space = Space::new();
    let mut server = space.serve();
    let sql = "SELECT name FROM t WHERE name <> 'Jane Roe'";
    server
        .justified("vector_sql", &json!({"inputs": {"t": {"uri": "sites.geojson"}}, "sql": sql, "output": "kept.csv"}))
        .ok();
    server.call("report", &table("kept.csv", json!({}))).ok();
    let text = pages(&space, "rows.pdf").1;
    assert!(text.contains("SELECT name FROM t WHERE name <> ") && !text.contains("Jane"), "{text}");
    server.call("report", &with(&table("kept.csv", json!({})), json!({"query_values": true}))).ok();
    assert_contains(&pages(&space, "rows.pdf").1, sql);
}

#[test]
fn every_bundled_tool_that_writes_has_a_sentence() {
    let sentences = std::fs::read_to_string(repository().join("plugins/methods/sentences.txt")).unwrap();
    // They keep no record of their own.
    let others = ["ee_export", "ee_manage", "jobs", "run_code", "stac_edit", "store_justification"];
    let listed = Space::new().geowarrant(&["tools", "--json", "--config", &every_tool(), "--toolsets", "all"]).ok();
    for tool in serde_json::from_str::<Vec<Value>>(&listed).unwrap() {
        let name = tool["name"].as_str().unwrap();
        let is_told = sentences.contains(&format!("\n{name} | "));
        assert!(is_told || tool["annotations"]["readOnlyHint"] == true || others.contains(&name), "{name}");
    }
}

#[test]
fn methods_hold_no_cell_that_a_warning_quoted_or_a_call_typed_in() {
    let space = Space::new();
    let mut server = space.serve();
    let text = "lon,lat,dose\n9,45,1\n9,46,2\n9,47,3\n9,48,4\n9,49,ask Jane Roe\n";
    server.call("workspace_write", &json!({"output": "typed.csv", "text": text})).ok();
    let edit = json!({"add_fields": {"owner": "John Doe"}});
    let edited = server.justified("vector_edit", &io("typed.csv", "edited.gpkg", edit)).ok();
    assert_contains(&edited["warnings"].to_string(), "Jane Roe");
    let call = table("edited.gpkg", json!({"fields": ["lon"]}));
    server.call("report", &call).ok();
    let text = pages(&space, "rows.pdf").1;
    assert!(text.contains("holds mostly numbers") && !text.contains("Jane") && !text.contains("John"), "{text}");
    server.call("report", &with(&call, json!({"query_values": true}))).ok();
    assert_contains(&pages(&space, "rows.pdf").1, "John Doe");
}

#[test]
fn a_table_prints_typed_numbers_whole_and_parts_none_however_wide() {
    let space = Space::new();
    space.write("typed.csv", "site,east,depth,postcode\nA,10.42,4.49,10115\nB,-170.5,1234.5,20095\n");
    let names = Vec::from_iter((0..12).map(|n| format!("measurement{n}"))).join(",");
    space.write("wide.csv", format!("{names}\n{}\n", ["1234.56789"; 12].join(",")));
    let mut server = space.serve();
    server.call("report", &table("typed.csv", json!({}))).ok();
    assert_contains(&pages(&space, "rows.pdf").1, "A 10.42 4.49 10115 B −170.50 1234.50 20095");
    server.call("report", &table("wide.csv", json!({}))).ok();
    let text = pages(&space, "rows.pdf").1;
    assert_eq!((text.matches("1234.56789").count(), text.matches("Measurement").count()), (12, 12), "{text}");
}

#[test]
fn a_figure_takes_a_glob_and_headings_name_classes_and_units() {
    let space = Space::new();
    for year in [2001, 2002] {
        labelled(Grid::utm(9, 9).write(&space, &format!("t_{year}.tif"), |x, y| (x * y) as f32 / 7.0), "heat", "degC");
    }
    space.write("areas.csv", "area_4_Forest,frac_4_Forest\n120.5,0.25\n");
    let mut server = space.serve();
    server.justified("raster_composite", &json!({"uris": ["t_*.tif"], "method": "mean", "output": "mean.tif"})).ok();
    let sections = json!([
        {"chart": {"kind": "series", "uris": ["t_*.tif"]}}, {"map": {"uri": "mean.tif"}}, {"table": {"uri": "areas.csv"}},
    ]);
    server.call("report", &json!({"title": "Heat", "output": "heat.pdf", "sections": sections})).ok();
    let (_, text) = pages(&space, "heat.pdf");
    ["(°C)", "Share of Forest", "t_2002.tif"].iter().for_each(|words| assert_contains(&text, words));
    assert!(!text.contains("withheld") && !text.contains("Area 4"), "{text}");
}
