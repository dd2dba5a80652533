//! CSV files and workbooks as people save them.

use crate::support::*;

const CLEAN: &str = "name,zip,area,lon,lat\nZürich,08001,87.88,8.5417,47.3769\nGenève,01201,15.93,6.1432,46.2044\n";

fn clean_rows() -> Vec<Value> {
    vec![json!(["Zürich", "08001", 87.88, [8.5417, 47.3769]]), json!(["Genève", "01201", 15.93, [6.1432, 46.2044]])]
}

fn rows(server: &mut Server, source: Value) -> Vec<Value> {
    server
        .rows(source)
        .iter()
        .map(|row| json!([row["name"], row["zip"], row["area"], row["_geometry"]["coordinates"]]))
        .collect()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn ordinary_ways_of_saving_a_csv_give_the_clean_files_rows() {
    let space = Space::new();
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let variants: Vec<Vec<u8>> = vec![
        CLEAN.into(),
        european.clone().into(),
        format!("sep=;\r\n{}", european.replace('\n', "\r\n")).into(),
        format!("\u{feff}{CLEAN}").into(),
        utf16(&format!("\u{feff}{}", CLEAN.replace(',', "\t")), u16::to_le_bytes),
        utf16(&format!("\u{feff}{CLEAN}"), u16::to_be_bytes),
        european.replace(';', "|").into(),
        format!("Swiss cities, by area\nExported 2024\n\n{CLEAN}").into(),
        format!("Swiss cities;;;;\n;;;;\n{european};;;;\nSource: the cantons;;;;\n").into(),
        format!("{CLEAN}Total,,103.81,,\n").into(),
        CLEAN.replace('\n', "\n\n,,,,\n").into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.replace("\nZür", "\n,,km2,deg,deg\nZür").into(),
        CLEAN.replace("\nZür", "\n,-,km2,-,-\nZür").into(),
        CLEAN.replace(',', ", ").into(),
        CLEAN.replace("lon,lat", "LONGITUDE,Lat").into(),
        CLEAN.replace("lon,lat", "lng,Latitude (°N)").into(),
        CLEAN.replace("lon,lat", "stop_lon,stop_lat").into(),
        CLEAN.replace("08001", "=\"08001\"").into(),
        CLEAN.replace("\nGen", "\nname,zip,area,lon,lat\nGen").into(),
    ];
    let mut server = space.serve();
    for (number, bytes) in variants.iter().enumerate() {
        let name = format!("Mes données/Villes {number}.CSV");
        space.write(&name, bytes);
        assert_eq!(rows(&mut server, json!({"uri": name})), clean_rows(), "{}", String::from_utf8_lossy(bytes));
    }
    let mut warnings =
        |number| server.call("vector_info", &json!({"uri": format!("Mes données/Villes {number}.CSV")})).ok();
    assert_eq!(codes(&warnings(0)["warnings"]), ["crs_assumed"]);

    assert_contains(warning(&warnings(7), "rows_skipped"), "Swiss cities");
    assert_contains(warning(&warnings(9), "rows_skipped"), "Total");
    // Nothing in these says what they are, so nothing is guessed.
    let latin = european.chars().map(|letter| letter as u8).collect();
    for (bytes, encoding, code) in
        [(latin, "CP1252", "unknown_encoding"), (utf16(CLEAN, u16::to_be_bytes), "UTF-16BE", "unreadable_dataset")]
    {
        space.write("old.csv", bytes);
        assert_contains(server.call("vector_info", &json!({"uri": "old.csv"})).fails(code), "src_encoding");
        assert_eq!(rows(&mut server, json!({"uri": "old.csv", "src_encoding": encoding})), clean_rows());
    }
}

#[test]
fn a_workbook_gives_the_same_rows_with_its_own_types() {
    let space = Space::new();
    let code = |value: u32| json!({"value": value, "format": "00000"});
    let sheets = json!({
        "Cities": [
            [null, "Swiss cities"], [], [null, "name", "zip", "area", "Lat", "LNG", "founded"],
            [null, "Zürich", code(8001), 87.88, 47.3769, 8.5417, {"date": "1934-01-01"}], [],
            [null, "Genève", "01201", "15,93", "46,2044", 6.1432, null],
        ],
        "Empty": [],
    });
    space.oracle("workbook", &["write", "cities.XLSX", &sheets.to_string()]);
    let mut server = space.serve();
    assert_eq!(rows(&mut server, json!({"uri": "cities.XLSX"})), clean_rows());
    let info = server.call("vector_info", &json!({"uri": "cities.XLSX"})).ok();
    assert_eq!((&info["layer"], &info["fields"][5]), (&json!("Cities"), &json!(["founded", "datetime64[D]"])));
    let with_notes = json!({"Read me": [["Collected in 2024"]], "Cities": sheets["Cities"]});
    space.oracle("workbook", &["write", "two.xlsx", &with_notes.to_string()]);
    assert_eq!(rows(&mut server, json!({"uri": "two.xlsx"})), clean_rows());
    assert_contains(
        warning(&server.call("vector_convert", &io("two.xlsx", "out.fgb", json!({}))).ok(), "layer_chosen"),
        "Cities",
    );
    space.write("broken.xlsx", &space.read("cities.XLSX")[..500]);
    assert_contains(
        server.call("vector_info", &json!({"uri": "broken.xlsx"})).fails("unreadable_dataset"),
        "Save it again",
    );
}

#[test]
fn a_table_is_points_to_every_vector_tool() {
    let space = Space::new();
    space.write("plain.csv", CLEAN);
    space.write("odd.csv", "name,E,N\na,500000,5000000\nb,500100,5000100\n");
    let mut server = space.serve();
    for source in [
        json!({"uri": "plain.csv"}),
        json!({"uri": "odd.csv", "x_field": "E", "y_field": "n", "src_crs": "EPSG:32632"}),
    ] {
        for (tool, more) in [
            ("vector_convert", json!({})),
            ("vector_query", json!({"geometry": [0, 40, 10, 50], "geometry_crs": "EPSG:4326"})),
            ("vector_reproject", json!({"dst_crs": "EPSG:3035"})),
            ("vector_clip", json!({"bounds": [0, 40, 10, 50], "mask_crs": "EPSG:4326"})),
            ("vector_buffer", json!({"distance": 1, "unit": "km"})),
            ("vector_simplify", json!({"tolerance": 1, "unit": "m"})),
        ] {
            server.justified(tool, &with(&io("", "out.gpkg", more), source.clone())).ok();
            assert_eq!(
                ogr_features(&space, "out.gpkg").iter().filter(|feature| feature["geometry"].is_object()).count(),
                2,
                "{tool}"
            );
        }
    }
    // The old coordinates must not pass for the new ones.
    server
        .justified(
            "vector_reproject",
            &io(
                "odd.csv",
                "out.csv",
                json!({"x_field": "E", "y_field": "N", "src_crs": "EPSG:32633", "dst_crs": "EPSG:4326"}),
            ),
        )
        .ok();
    assert!(space.read("out.csv").starts_with(b"longitude,latitude,name\n1"));
    assert_near(&server.rows(json!({"uri": "out.csv"}))[0]["_geometry"]["coordinates"], [15.0, 45.153_477], 1e-6);
}

#[test]
fn what_cannot_be_known_is_refused_with_the_argument_that_settles_it() {
    let space = Space::new();
    let mut server = space.serve();
    let buffer = io("t.csv", "out.gpkg", json!({"distance": 1, "unit": "m"}));
    for (text, code, part) in [
        ("name,x,y\na,500000,5000000\n", "missing_crs", "src_crs"),
        ("a_lon,a_lat,b_lon,b_lat\n1,2,3,4\n", "no_geometry", "x_field"),
        ("name;x;y\na;500.000;501.000\n", "ambiguous_number", "src_decimal"),
        ("lon,lat\n500000,5000000\n", "invalid_geometry", "src_crs"),
        ("lon,lat\n8.5,47.1\n8°72'E,47.2\n", "invalid_geometry", "data row 2"),
        ("name,lon,lat\nBern,7.4,46.9\nBiel, Bienne,7.2,47.1\n", "unreadable_dataset", "data row 2"),
        ("name,lon,lat\n\"Bern,7.4,46.9\nBiel,7.2,47.1\n", "unreadable_dataset", "Close the quote"),
        ("lon,lat,note\n1,2,\"big one\n5,6,b\n", "unreadable_dataset", "line 2"),
        ("name,lon,lat\n\"a,1,2\n\"c\",5,6\n", "unreadable_dataset", "line 2"),
        ("site,kind,value\nA,oak,1,more\nB,ash,2,more\n", "unreadable_dataset", "4 fields"),
        ("Longitude (deg W),Latitude (deg N)\n122.3,47.6\n", "no_geometry", "x_field"),
        ("lat_deg,lat_min,lon_deg,lon_min\n47.5,36.5,10,45.2\n", "invalid_geometry", "data row 1"),
        ("Bern,7.4,46.9\nBiel,7.2,47.1\n", "unreadable_dataset", "header"),
        ("\n\n", "unreadable_dataset", "empty"),
    ] {
        space.write("t.csv", text);
        assert_contains(server.call("vector_buffer", &buffer).fails(code), part);
    }
    space.write("t.csv", "name;x;y\na;500.000;501.000\n");
    for (mark, x) in [("dot", 500.0), ("comma", 500_000.0)] {
        assert_eq!(server.rows(json!({"uri": "t.csv", "src_decimal": mark}))[0]["_geometry"]["coordinates"][0], x);
    }
    space.write("t.csv", b"name,lon,lat\n\xcc\xee\xf1\xea\xe2\xe0,37.6,55.8\n");
    assert_eq!(server.rows(json!({"uri": "t.csv", "src_encoding": "CP1251"}))[0]["name"], "Москва");
    server.call("vector_info", &json!({"uri": "t.csv", "src_encoding": "UTF-8"})).fails("unknown_encoding");
    server
        .call("vector_info", &json!({"uri": "t.csv", "src_encoding": "CP1251", "x_field": "lat", "y_field": "lon"}))
        .fails("invalid_argument");
}

#[test]
fn a_columns_type_comes_from_all_of_its_cells() {
    let space = Space::new();
    let rows: String = (0..3000).map(|row| format!("{row},{row},{row},NA,01/02/2024\n")).collect();
    space.write("late.csv", format!("real,code,gap,country,day\n{rows}0.5,007,n/a,FR,03/04/2024\n"));
    let info = space.serve().call("vector_info", &json!({"uri": "late.csv"})).ok();
    assert_eq!(
        info["fields"],
        json!([["real", "float64"], ["code", "object"], ["gap", "int32"], ["country", "object"], ["day", "object"]])
    );
    assert_eq!(info["layers"][0]["sample_rows"][0]["country"], "NA");
    assert_contains(warning(&info, "missing_values"), "gap");
}

#[test]
fn rows_that_only_look_like_headers_or_totals_are_kept() {
    let space = Space::new();
    let mut server = space.serve();
    for text in [
        "id,from,to\n1,A,B\n2,X,Y\n3,C,D\n",
        "brand,lon,lat,note\nAral,1,2,a\nEsso,2,3,b\nTotal,3,4,\n",
        "lon,lat\n1,2\nNA,NA\n10.5,\n",
    ] {
        space.write("t.csv", text);
        assert_eq!(server.rows(json!({"uri": "t.csv"})).len(), 3, "{text}");
    }
    assert_contains(
        warning(&server.call("vector_convert", &io("t.csv", "out.csv", json!({}))).ok(), "without_geometry"),
        "2 row(s)",
    );
    assert_eq!(space.read("out.csv"), b"lon,lat\n1.0,2.0\n,\n10.5,\n");
    space.oracle("workbook", &["write", "sums.xlsx", r#"{"s": [["a", "twice"], [1, "=2*A2"], [2, "=2*A3"]]}"#]);
    let described = server.call("vector_info", &json!({"uri": "sums.xlsx"})).ok();
    assert_contains(warning(&described, "formulas_not_computed"), "2 formula(s)");
    space.oracle("workbook", &["write", "t.xlsx", r#"{"s": [["version", "n"], ["1.10", "2.5"], ["1.1", 3]]}"#]);
    assert_eq!(
        server.rows(json!({"uri": "t.xlsx"}))[0],
        json!({"version": "1.10", "n": 2.5, "_fid": 1, "_geometry": null})
    );
}

#[test]
fn a_total_that_adds_up_the_coordinates_is_no_place() {
    let space = Space::new();
    space.write("summed.csv", "name,lon,lat\nA,1.5,2\nB,2,3.25\nTotal,3.5,5.25\n");
    let result = space.serve().call("vector_query", &json!({"uri": "summed.csv"})).ok();
    assert_eq!(result["feature_count"], 2);
    assert_contains(warning(&result, "rows_skipped"), "Total");
}

#[test]
fn a_label_that_is_merged_over_rows_holds_for_each() {
    let space = Space::new();
    let code = "import openpyxl
book = openpyxl.Workbook()
for row in [['region', 'budget', 'rain'], [None, None, 'mm'], ['North', 90, 1], [None, None, 2], [None, 5, 4], ['South', 7, 8]]:
    book.active.append(row)
for cells in ['A1:A2', 'B1:B2', 'A3:A4', 'B3:B4']:
    book.active.merge_cells(cells)
book.save('a.xlsx')";
    succeed(python().args(["-c", code]).current_dir(space.path("")));
    let sql = "SELECT region, sum(budget) AS budget, sum(rain) AS rain FROM t GROUP BY region ORDER BY region";
    let result = space.serve().justified("vector_sql", &json!({"inputs": {"t": {"uri": "a.xlsx"}}, "sql": sql})).ok();
    let sums = ["region", "budget", "rain"].map(|name| column(&result["rows"], name));
    assert_eq!(sums, [json!([null, "North", "South"]), json!([5, 90, 7]), json!([4, 3, 8])]);
    assert_contains(warning(&result, "merged_cells"), "1 number(s)");
}
