//! Files are read for what they mean: attributes, ids, archives and the formats round the edges.

use crate::support::*;

fn collection(features: &[&str]) -> String {
    let feature = |members: &&str| {
        format!(r#"{{"type": "Feature", {members}, "geometry": {{"type": "Point", "coordinates": [1, 2]}}}}"#)
    };
    format!(
        r#"{{"type": "FeatureCollection", "features": [{}]}}"#,
        Vec::from_iter(features.iter().map(feature)).join(",")
    )
}

fn rows(server: &mut Server, uri: &str) -> Value {
    server.rows(json!({"uri": uri})).into()
}

fn python_in(space: &Space, code: &str) {
    succeed(python().args(["-c", code]).current_dir(space.path("")));
}

#[test]
fn an_alpha_band_that_varies_is_data() {
    let space = Space::new();
    python_in(&space, "import numpy as np, rasterio
for name, last in [('naip.tif', np.indices((8, 8)).sum(0) * 10 + 20), ('masked.tif', np.tri(8) * 255)]:
    with rasterio.open(name, 'w', width=8, height=8, count=4, dtype='uint8', crs=32633, transform=rasterio.Affine(1, 0, 5e5, 0, -1, 5e6)) as file:
        file.write(np.stack([np.full((8, 8), 9)] * 3 + [last]).astype('uint8'))");
    let mut server = space.serve();
    let warp = json!({"dst_crs": "EPSG:32633", "resampling": "average", "resolution": [8]});
    let result = server.justified("raster_reproject", &io("naip.tif", "mean.tif", warp)).ok();
    assert!(codes(&result["warnings"]).contains(&"alpha_is_data"));
    assert_eq!(Cells::read(space.path("mean.tif"), 4).valid(), [90.0]);
    server.justified("raster_convert", &io("naip.tif", "copy.tif", json!({}))).ok();
    assert_eq!(space.gdalinfo("copy.tif")["bands"][3]["colorInterpretation"], "Undefined");
    assert_eq!(server.stats("masked.tif")["valid_count"], 36);
}

#[test]
fn whole_numbers_and_long_decimals_survive_text_grids() {
    let space = Space::new();
    Grid::utm(2, 2).write(&space, "ids.tif", |column, _| [20_000_001u32, 4_000_000_001][column]);
    let mut server = space.serve();
    server.justified("raster_convert", &io("ids.tif", "ids.asc", json!({}))).ok();
    server.justified("raster_convert", &io("ids.asc", "back.tif", json!({}))).ok();
    assert_eq!(space.cells("back.tif").distinct(), [20_000_001.0, 4_000_000_001.0]);
    for (cells, highest) in
        [("1.5 20000001", 20_000_001.0), ("1 3000000000", 3e9), ("0.5 1234.56789012", 1_234.567_890_12)]
    {
        space.write("grid.asc", format!("ncols 2\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n{cells}\n"));
        assert_eq!(server.stats("grid.asc")["max"], highest);
    }
}

#[test]
fn a_text_grid_has_no_word_read_as_zero_and_no_value_too_many() {
    let space = Space::new();
    let mut server = space.serve();
    let grid = |nodata: &str, cells: &str| {
        format!("ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\nNODATA_value {nodata}\n{cells}\n")
    };
    for text in [
        grid("-9999", "1 nan\n2 6"),
        grid("-9999", "1, -9999,\n2, 6"),
        grid("-9999", "1,5 -9999\n1,5 6"),
        grid("-9999", "0.5 1.#QNAN\n2.5 6"),
        grid("NA", "1 NA\n2 6"),
        grid("null", "0 null\n3 6"),
    ] {
        space.write("grid.asc", &text);
        let stats = server.stats("grid.asc");
        assert_eq!((&stats["valid_count"], &stats["mean"]), (&json!(3), &json!(3.0)), "{text}");
    }
    for (text, cause) in [
        (grid("-9999", "1 2\n3 NA"), r#"Row 2, column 2 of grid.asc is "NA""#),
        (grid("-9999", "1 null\n3 4"), "Row 1, column 2"),
        (grid("-9999", "1,200.5 2\n3 4"), "1,200.5"),
        (grid("NA", "0 NA\n3 4"), "cannot be told from its zeros"),
        (grid("-9999", "1 2 9\n3 4 9"), "6 values where its header calls for 4"),
        (grid("-9999", "1 2\n3 4").replace("xllcorner 0", "xllcorner None"), "xllcorner None"),
        ("north: 2\nsouth: 0\neast: 2\nwest: 0\nrows: 2\ncols: 2\n1 *\n3 4\n".to_owned(), r#"is "*""#),
    ] {
        space.write("grid.asc", text);
        assert_contains(server.call("raster_stats", &json!({"uri": "grid.asc"})).fails("unreadable_dataset"), cause);
    }
}

#[test]
fn class_names_come_from_wherever_the_file_keeps_them() {
    let space = Space::new();
    Grid::utm(4, 4).write(&space, "cover.tif", |column, _| [11u8, 42][column % 2]);
    space.write("table.csv", "Value,Count,Name\n11,8,Water\n42,8,Forest\n");
    space.run("ogr2ogr -oo AUTODETECT_TYPE=YES table.dbf table.csv");
    space.run("gdal_translate -q -of netCDF -co FORMAT=NC4 cover.tif cover.nc");
    std::fs::rename(space.path("table.dbf"), space.path("cover.tif.vat.dbf")).unwrap();
    python_in(
        &space,
        "import netCDF4, numpy\nwith netCDF4.Dataset('cover.nc', 'a') as file: file['Band1'].setncatts(dict(flag_values=numpy.uint8([11, 42]), flag_meanings='Water Forest'))",
    );
    let mut server = space.serve();
    server.justified("raster_convert", &io("cover.nc", "copy.tif", json!({}))).ok();
    for uri in ["cover.tif", "cover.nc", "copy.tif"] {
        let info = server.call("raster_info", &json!({"uri": uri})).ok();
        assert_eq!(
            (&info["class_names"], &info["data_kind"]),
            (&json!({"11": "Water", "42": "Forest"}), &json!("categorical")),
            "{uri}"
        );
    }
}

#[test]
fn a_circle_of_arcs_has_the_area_of_a_circle() {
    let space = Space::new();
    space.write(
        "circle.csv",
        "id,wkt\n1,\"CURVEPOLYGON(CIRCULARSTRING(499900 5000000,500100 5000000,499900 5000000))\"\n",
    );
    space.run("ogr2ogr -a_srs EPSG:32633 circle.gpkg circle.csv");
    let query = json!({"inputs": {"c": "circle.gpkg"}, "sql": "SELECT ST_Area(geometry) AS area FROM c"});
    // The map's scale on its central meridian is 0.9996.
    assert_near(
        &space.serve().justified("vector_sql", &query).ok()["rows"][0]["area"],
        std::f64::consts::PI * (100.0 / 0.9996f64).powi(2),
        0.03,
    );
}

#[test]
fn angles_are_read_as_people_write_them() {
    let space = Space::new();
    let mut server = space.serve();
    for (text, more) in [
        ("lat,lat_dir,lon,lon_dir\n33.4,S,70.6,W\n", json!({})),
        ("Latitude,NS,Longitude,EW,wind_dir\n33.4,south,70.6,w,E\n", json!({})),
        ("lat,lon\n\"33°24'00\"\"S\",70° 36′ W\n", json!({})),
        ("lat,lon\nS 33 24,-70:36:00\n", json!({})),
        ("lat,lon\n33.4S,70.6W\n", json!({})),
        ("lat_deg,lat_min,lat_sec,lon_deg,lon_min,lon_sec\n-33,24,0,-70,35,60\n", json!({})),
        ("id,wkt_geom\n1,Point (-70.6 -33.4)\n", json!({})),
        ("from,to\nPOINT(0 0),POINT(-70.6 -33.4)\n", json!({"geometry_field": "to"})),
    ] {
        space.write("t.csv", text);
        server
            .justified("vector_convert", &with(&io("t.csv", "copy.csv", more.clone()), json!({"overwrite": true})))
            .ok();
        for source in [with(&more, json!({"uri": "t.csv"})), json!({"uri": "copy.csv"})] {
            let bounds = &server.call("vector_info", &source).ok()["bounds"];
            assert!(
                bounds[0].as_f64().zip(bounds[1].as_f64()).is_some_and(|(x, y)| (x + 70.6).hypot(y + 33.4) < 1e-9),
                "{text}: {bounds} in {source}"
            );
        }
    }
    space.write("t.csv", "lat_deg,lat_min,lon_deg,lon_min\n-0,30,1,0\n");
    assert_eq!(server.call("vector_info", &json!({"uri": "t.csv"})).ok()["bounds"][1], -0.5);
    space.write("t.csv", "lat,lon\ndegrees_south,degrees_west\n33.4,70.6\n");
    assert_eq!(server.call("vector_info", &json!({"uri": "t.csv"})).ok()["bounds"], Value::Null);
    for text in ["lat,lat_dir,lon,lon_dir\n-33.4,N,70.6,W\n", "lat,lon\n33.4W,70.6S\n", "lat,lon\n33°75'S,70°W\n"] {
        space.write("t.csv", text);
        server.call("vector_info", &json!({"uri": "t.csv"})).fails("invalid_geometry");
    }
    space.write("codes.csv", "code,name\n1,Water\n");
    assert_eq!(server.call("vector_info", &json!({"uri": "codes.csv"})).ok()["warnings"], json!([]));
}

#[test]
fn older_and_open_workbooks_are_tables() {
    let space = Space::new();
    python_in(
        &space,
        "import xlwt\nbook = xlwt.Workbook()\nsheet = book.add_sheet('s')
for row, cells in enumerate([['zip', 'lon', 'lat'], ['01234', 7.5, 51.25]]):
    for column, cell in enumerate(cells): sheet.write(row, column, cell)\nbook.save('t.xls')",
    );
    space.write("t.geojson", collection(&[r#""properties": {"zip": "01234", "lon": 7.5, "lat": 51.25}"#]));
    space.run("ogr2ogr t.ods t.geojson");
    let mut server = space.serve();
    for uri in ["t.xls", "t.ods"] {
        let info = server.call("vector_info", &json!({"uri": uri})).ok();
        assert_eq!(
            (&info["bounds"], &info["layers"][0]["sample_rows"][0]["zip"]),
            (&json!([7.5, 51.25, 7.5, 51.25]), &json!("01234")),
            "{uri}"
        );
    }
}

#[test]
fn geojson_keeps_its_texts_numbers_and_ids() {
    let space = Space::new();
    let first = r#""properties": {"plot": "12-03-04", "ratio": "2:3", "day": "2020-01-02", "long": 123456789012345678901234, "mixed": true}"#;
    let second = r#""properties": {"plot": "12-03-05", "ratio": "1:4", "day": "2020-01-03", "long": 1, "mixed": 2}"#;
    space.write("a.geojson", collection(&[&format!(r#""id": 1001, {first}"#), &format!(r#""id": 1003, {second}"#)]));
    space.write("a.geojsonl", format!("{{\"type\": \"Feature\", \"geometry\": null, {first}}}\n{{\"type\": \"Feature\", \"geometry\": null, {second}}}\n"));
    let mut server = space.serve();
    for uri in ["a.geojson", "a.geojsonl"] {
        let found = &rows(&mut server, uri)[0];
        assert_eq!(
            ["plot", "ratio", "long", "mixed"].map(|name| &found[name]),
            ["12-03-04", "2:3", "123456789012345678901234", "true"],
            "{uri}"
        );
        assert_eq!(found["day"], "2020-01-02");
    }
    space.write("one.geojson", r#"{"type": "Feature", "properties": {"at": "12:30"}, "geometry": null}"#);
    assert_eq!(rows(&mut server, "one.geojson")[0]["at"], "12:30");
    // QGIS 53214 and 51415, and GDAL 669.
    for (members, name, ids) in [
        ([r#""id": 1001, "properties": {}"#, r#""id": 1003, "properties": {}"#], "id", ["1001", "1003"]),
        ([r#""id": 5, "properties": {}"#, r#""id": "k", "properties": null"#], "id", ["5", "k"]),
        ([r#""id": 5, "properties": {}"#, r#""id": 5, "properties": {}"#], "id", ["5", "5"]),
        ([r#""id": 7, "properties": {"n": 1}"#, r#""id": null, "properties": {"n": 2}"#], "id", ["7", ""]),
        (
            [r#""id": "a.1", "properties": {"id": 1}"#, r#""id": "a.2", "properties": {"id": 2}"#],
            "feature_id",
            ["a.1", "a.2"],
        ),
        ([r#""id": 7, "properties": {"id": "x"}"#, r#""id": 9, "properties": {"id": "y"}"#], "feature_id", ["7", "9"]),
    ] {
        space.write("ids.geojson", collection(&members));
        server.justified("vector_convert", &io("ids.geojson", "ids.csv", json!({"overwrite": true}))).ok();
        let written = ogr_rows(&space, "ids.csv");
        assert_eq!(
            [0, 1].map(|row| written[row][name]
                .as_str()
                .map_or(written[row][name].to_string(), str::to_owned)
                .replace("null", "")),
            ids,
            "{members:?}"
        );
    }
}

#[test]
fn geopackage_gml_and_kml_keep_every_attribute() {
    let space = Space::new();
    space.run("ogr2ogr a.gpkg sites.geojson");
    python_in(&space, "import sqlite3\nbase = sqlite3.connect('a.gpkg')
for column in [\"owner varchar(30) DEFAULT 'Ann'\", 'price numeric(9, 2) DEFAULT 2.5', 'big bigint DEFAULT 9007199254740993', \"n INTEGER DEFAULT 'n/a'\", 'r INTEGER DEFAULT 2.7']:
    base.execute(f'ALTER TABLE sites ADD {column}')
for (name,) in base.execute(\"SELECT name FROM sqlite_master WHERE type = 'trigger'\").fetchall(): base.execute(f'DROP TRIGGER {name}')
base.execute('UPDATE sites SET owner = owner, price = price, big = big, n = n, r = r')\nbase.commit()");
    let member = "<gml:featureMember><o:a fid='p.7'><o:at><gml:Point><gml:coordinates>1,2</gml:coordinates></gml:Point></o:at>\
        <o:code>12E3</o:code><o:phone>+4912</o:phone><o:long>12345678901234567890123</o:long><o:count>5</o:count></o:a></gml:featureMember>";
    space.write("a.gml", format!("<?xml version='1.0'?><o:FeatureCollection xmlns:o='urn:o' xmlns:gml=\"http://www.opengis.net/gml\">{member}</o:FeatureCollection>"));
    let data = "<Data name='name'><value>Other</value></Data><Data name='visibility'><value>good</value></Data>";
    let placemark = format!(
        "<Placemark><name>Own</name><ExtendedData>{data}</ExtendedData><Point><coordinates>1,2</coordinates></Point></Placemark>"
    );
    space.write(
        "a.kml",
        format!(
            "<?xml version='1.0'?><kml xmlns=\"http://www.opengis.net/kml/2.2\"><Document>{placemark}</Document></kml>"
        ),
    );
    python_in(&space, "import zipfile\nzipfile.ZipFile('a.kmz', 'w').write('a.kml', 'doc.kml')");
    let schema = "<Schema name='s' id='s'><SimpleField name='n' type='int'/></Schema>";
    let data = "<Data name='größe m'><value>007</value></Data><SchemaData schemaUrl='#s'><SimpleData name='n'>n/a</SimpleData></SchemaData>";
    let placemark = format!(
        "<Placemark><ExtendedData>{data}</ExtendedData><Point><coordinates>1,2</coordinates></Point></Placemark>"
    );
    space.write("b.kml", format!("<kml xmlns=\"http://www.opengis.net/kml/2.2\"><Document>{schema}<Folder>{placemark}</Folder></Document></kml>"));
    let mut server = space.serve();
    // A KML file in the workspace is no business of a raster's.
    server.justified("raster_convert", &io("dem.tif", "copy.tif", json!({}))).ok();
    let kml = json!({"Name": "Own", "name_2": "Other", "visibility_2": "good"});
    for (uri, expected) in [
        ("a.gpkg", json!({"owner": "Ann", "price": 2.5, "big": 9_007_199_254_740_993u64, "n": "n/a", "r": 2.7})),
        (
            "a.gml",
            json!({"code": "12E3", "phone": "+4912", "long": "12345678901234567890123", "count": 5, "fid": "p.7"}),
        ),
        ("a.kml", kml.clone()),
        ("a.kmz", kml),
        ("b.kml", json!({"größe m": "007", "n": "n/a"})),
    ] {
        let found = rows(&mut server, uri);
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, value)| assert_eq!(&found[0][name], value, "{uri}: {}", found[0]));
    }
}

#[test]
fn one_of_several_geometry_columns_must_be_chosen() {
    let space = Space::new();
    space.write("p.csv", "id,_WKTlabel,_WKToutline\n1,POINT(1 1),\"POLYGON((0 0,3 0,3 3,0 0))\"\n");
    space.run("ogr2ogr -a_srs EPSG:32633 p.gml p.csv");
    let mut server = space.serve();
    let info = server.call("vector_info", &json!({"uri": "p.gml"})).ok();
    let outline = &info["layers"][0]["geometry_fields"][1];
    assert_contains(
        server.call("vector_convert", &io("p.gml", "p.gpkg", json!({}))).fails("geometry_required"),
        outline.as_str().unwrap(),
    );
    server.justified("vector_convert", &io("p.gml", "p.gpkg", json!({"geometry_field": outline}))).ok();
    assert_eq!(ogr_features(&space, "p.gpkg")[0]["geometry"]["type"], "Polygon");
}

#[test]
fn archives_list_their_members_and_open_any_of_them() {
    let space = Space::new();
    space.write("t.csv", "lon,lat\n7.5,51\n");
    space.run("ogr2ogr sites.shp sites.geojson");
    python_in(&space, "import glob, gzip, tarfile, zipfile
for name in ['dem.tif', 't.csv', 'sites.geojson']: gzip.open(name + '.gz', 'wb').write(open(name, 'rb').read())
names = ['dem.tif', 'landcover.tif', 'landcover.tif.aux.xml', 't.csv', 'sites.geojson.gz']
with zipfile.ZipFile('all.zip', 'w') as archive, tarfile.open('all.tar.gz', 'w:gz') as tar:
    for name in names + ['sites.shp', 'sites.shx', 'sites.dbf', 'sites.prj']:
        inside = 'data/' + name.replace('sites.s', 'wells.s').replace('sites.d', 'wells.d').replace('sites.p', 'wells.p')
        archive.write(name, inside), tar.add(name, inside)");
    let mut server = space.serve();
    assert_eq!(server.stats("dem.tif.gz"), server.stats("dem.tif"));
    for name in ["t.csv", "sites.geojson"] {
        assert_eq!(rows(&mut server, &format!("{name}.gz")), rows(&mut server, name));
    }
    let classes = server.call("raster_info", &json!({"uri": "landcover.tif"})).ok()["class_names"].take();
    for uri in ["all.zip", "all.tar.gz"] {
        let listed = server.call("raster_info", &json!({"uri": uri})).ok();
        assert_eq!(column(&listed["subdatasets"], "variable"), json!(["data/dem.tif", "data/landcover.tif"]));
        server.call("raster_stats", &json!({"uri": uri})).fails("variable_required");
        assert_eq!(
            server.call("raster_info", &json!({"uri": uri, "variable": "landcover.tif"})).ok()["class_names"],
            classes
        );
        assert_eq!(
            server.call("vector_info", &json!({"uri": uri})).ok()["layer_names"],
            json!(["sites", "wells", "t"])
        );
        assert_eq!(server.rows(json!({"uri": uri, "layer": "t"}))[0]["lon"], 7.5);
        assert_eq!(server.rows(json!({"uri": uri, "layer": "wells"})), server.rows(json!({"uri": "sites.shp"})));
    }
    let whole = space.read("t.csv.gz");
    space.write("cut.csv.gz", &whole[..whole.len() - 6]);
    server.call("vector_info", &json!({"uri": "cut.csv.gz"})).fails("unreadable_dataset");
}

#[test]
fn a_zip_may_have_backslashes_but_no_changed_byte() {
    let space = Space::new();
    python_in(
        &space,
        r"import zipfile
with zipfile.ZipFile('windows.zip', 'w') as archive: archive.writestr('Höhen\\t.csv', 'lon,lat\n7.5,51\n')
open('changed.zip', 'wb').write(open('windows.zip', 'rb').read().replace(b'7.5', b'8.5'))",
    );
    let mut server = space.serve();
    assert_eq!(server.rows(json!({"uri": "windows.zip", "layer": "t"}))[0]["lon"], 7.5);
    server.call("vector_info", &json!({"uri": "changed.zip"})).fails("unreadable_dataset");
}

#[test]
fn what_unpacks_past_the_limit_is_refused_and_a_foreign_format_is_named() {
    let space = Space::new();
    python_in(&space, "import gzip, shutil, zipfile
with zipfile.ZipFile('big.zip', 'w', zipfile.ZIP_DEFLATED, compresslevel=1) as archive: archive.writestr('t.csv', bytes(270 << 20))
shutil.copy('big.zip', 'big.xlsx')\nopen('big.csv.gz', 'wb').write(gzip.compress(bytes(27 << 20), 1) * 10)");
    space.write("cloud.las", "LASF and so on");
    space.write("plan.dwg", "AC1032");
    let mut server = space.serve();
    for uri in ["big.zip", "big.xlsx", "big.csv.gz"] {
        assert_contains(server.call("vector_info", &json!({"uri": uri})).fails("limit_exceeded"), "256 MiB");
    }
    assert_contains(
        server.call("raster_info", &json!({"uri": "cloud.las"})).fails("unsupported_format"),
        "point cloud",
    );
    assert_contains(server.call("vector_info", &json!({"uri": "plan.dwg"})).fails("unsupported_format"), "AutoCAD");
}

#[test]
fn openstreetmap_and_scattered_xyz_are_layers() {
    let space = Space::new();
    let nodes = r#"<node id="1" lat="50" lon="7"><tag k="name" v="Well"/></node><node id="2" lat="51" lon="8"/>"#;
    let way = r#"<way id="9"><nd ref="1"/><nd ref="2"/><tag k="highway" v="path"/></way>"#;
    space.write("map.osm", format!(r#"<?xml version="1.0"?><osm version="0.6">{nodes}{way}</osm>"#));
    space.write("cloud.xyz", "X Y Z\n0.13 0.7 5\n9.1 3.33 6\n4.77 100.2 7.5\n");
    let mut server = space.serve();
    assert_eq!(server.rows(json!({"uri": "map.osm", "layer": "lines"}))[0]["highway"], "path");
    assert_eq!(server.call("vector_info", &json!({"uri": "map.osm", "layer": "points"})).ok()["feature_count"], 1);
    assert_eq!(column(&rows(&mut server, "cloud.xyz"), "z"), json!([5.0, 6.0, 7.5]));
    server.call("raster_info", &json!({"uri": "cloud.xyz"})).fails("wrong_dataset_kind");
}

#[test]
fn vector_info_reports_what_is_checked_first() {
    let space = Space::new();
    let shapes = [
        "POLYGON((0 0,1 0,1 1,0 0))",
        "POLYGON((0 0,1 0,1 1,0 0))",
        "POLYGON((5 5,5 6,6 6,5 5))",
        "POLYGON((0 0,2 2,2 0,0 2,0 0))",
        "POLYGON EMPTY",
        "LINESTRING(179 0,-179 1)",
    ];
    space.write(
        "t.csv",
        shapes.iter().fold("name,fine,wkt\n".to_owned(), |text, shape| format!("{text}CafÃ©,Café,\"{shape}\"\n")),
    );
    let info = space.serve().call("vector_info", &json!({"uri": "t.csv", "src_crs": "EPSG:4326"})).ok();
    let expected = json!({"checked_count": 6, "invalid_count": 1, "empty_count": 1, "duplicate_count": 1, "ring_order": "mixed", "antimeridian_count": 1, "garbled_fields": ["name"]});
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(&info["layers"][0]["checks"][name], value, "{name}"));
}

#[test]
fn a_listing_does_not_parse_a_large_file_unless_its_place_is_asked_for() {
    let space = Space::new();
    space.write("many.geojson", feature_collection(4326, &vec![square(100.0, 10.0, 1.0); 35_000]));
    let mut server = space.serve();
    let entry = server.call("workspace_list", &json!({"glob": "many*"})).ok()["datasets"][0].take();
    assert_eq!((&entry["is_unread"], &entry["feature_count"]), (&json!(true), &Value::Null));
    assert_eq!(
        server.call("workspace_list", &json!({"bounds": [99, 9, 102, 12]})).ok()["datasets"][0]["feature_count"],
        35_000
    );
}

#[test]
fn a_sum_finds_the_cells_past_180_degrees() {
    let space = Space::new();
    Grid::new((360, 10), "EPSG:4326", (0.0, 5.0), 1.0).write(&space, "world.tif", |column, _| column as f32);
    let mut server = space.serve();
    for (bounds, columns) in [([-180, -5, 180, 5], 0..360), ([-178, -5, -173, 5], 182..187)] {
        let warp = json!({"dst_crs": "EPSG:4326", "resampling": "sum", "resolution": [5], "bounds": bounds, "overwrite": true});
        server.justified("raster_reproject", &io("world.tif", "sum.tif", warp)).ok();
        assert_near(&json!(space.cells("sum.tif").valid().iter().sum::<f64>()), 10 * columns.sum::<i32>(), 1e-6);
    }
}

#[test]
fn drivers_that_cannot_be_told_a_type_keep_every_value() {
    let space = Space::new();
    let field = |name: &str, kind: &str| json!({"name": name, "type": format!("esriFieldType{kind}")});
    let attributes =
        json!({"OBJECTID": 7, "geoid": 360610001001000i64, "built": -1500, "area": 2, "code": "007", "extra": "x"});
    let fields = [("OBJECTID", "OID"), ("geoid", "Integer"), ("built", "Date"), ("area", "Double"), ("code", "String")];
    let features = [json!({"attributes": attributes, "geometry": {"x": 1, "y": 2}})];
    let esri = json!({"geometryType": "esriGeometryPoint", "spatialReference": {"wkid": 4326}, "fields": fields.map(|(name, kind)| field(name, kind)), "features": features});
    space.write("esri.json", esri.to_string());
    let place = json!({"type": "Point", "coordinates": [1, 2], "id": 36, "properties": {"id": "a", "score": "2:3", "big": 9007199254740993i64}});
    let topology = json!({"type": "Topology", "arcs": [], "objects": {"places": {"type": "GeometryCollection", "geometries": [place]}}});
    space.write("places.topojson", topology.to_string());
    space.write(
        "marks.gpx",
        r#"<?xml version="1.0"?><gpx version="1.1" creator="t" xmlns="http://www.topografix.com/GPX/1/1" xmlns:ogr="http://osgeo.org/gdal">
        <wpt lat="2" lon="1"><ele>5.5</ele><extensions><ogr:code>12E3</ogr:code><ogr:serial>5000000000</ogr:serial><ogr:n>3</ogr:n></extensions></wpt></gpx>"#,
    );
    space.write(
        "linked.gml",
        r##"<?xml version="1.0"?><c:FeatureCollection xmlns:c="urn:c" xmlns:gml="http://www.opengis.net/gml" xmlns:xlink="http://www.w3.org/1999/xlink">
        <gml:featureMember><c:plot><c:owner xlink:href="#p1"/><c:at><gml:Point><gml:coordinates>1,2</gml:coordinates></gml:Point></c:at></c:plot></gml:featureMember></c:FeatureCollection>"##,
    );
    space.write("own.geojson", collection(&[r#""properties": {"_fid": "mine"}"#]));
    let mut server = space.serve();
    for (source, expected) in [
        (json!({"uri": "esri.json"}), with(&attributes, json!({"built": "1969-12-31T23:59:58.500Z", "area": 2.0}))),
        (
            json!({"uri": "places.topojson"}),
            json!({"feature_id": 36, "id": "a", "score": "2:3", "big": 9007199254740993i64}),
        ),
        (
            json!({"uri": "marks.gpx", "layer": "waypoints"}),
            json!({"ele": 5.5, "ogr_code": "12E3", "ogr_serial": 5000000000i64, "ogr_n": 3}),
        ),
        (json!({"uri": "linked.gml"}), json!({"owner_href": "#p1"})),
        (json!({"uri": "own.geojson"}), json!({"_fid": "mine", "__fid": 0})),
    ] {
        let row = server.call("vector_query", &source).ok()["rows"][0].clone();
        assert_eq!(with(&row, expected), row, "{source}");
        assert_eq!(row["_geometry"]["coordinates"], json!([1.0, 2.0]), "{source}");
    }
}
