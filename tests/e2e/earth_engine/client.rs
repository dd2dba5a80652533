//! What we send equals what `earthengine-api` sends.

use super::*;
use crate::support::*;

#[test]
fn chains_send_what_googles_client_sends_and_so_does_their_export() {
    let mock = EarthEngine::start();
    let (mut server, file) = (mock.space.serve(), EarthEngine::script("chains"));
    let code = std::fs::read_to_string(&file).unwrap();
    let parts = Vec::from_iter(code.split("# %%"));
    // The gate asks once a day for the grid of a dataset of counts.
    server.call("ee_compute", &json!({"expression": "WorldPop/GP/100m/pop"})).ok();
    assert_eq!(mock.asked("value:compute").len(), 2);
    for part in &parts {
        server.run_code("chains", &format!("#\n{}", part.split_once('\n').unwrap().1)).ok();
    }
    let bodies = || Vec::from_iter(mock.asked("value:compute").into_iter().map(|mut request| request["body"].take()));
    let ours = bodies();
    mock.official(&[file.to_str().unwrap()]);
    let theirs = bodies();
    assert!(ours.len() > 40 && ours.len() == theirs.len(), "{} and {}", ours.len(), theirs.len());
    for ((own, other), part) in ours.iter().zip(&theirs).zip(&parts[1..]) {
        assert!(own == other, "{part}\n{own}\n{other}");
    }

    server.run_code("chains", "ee_load(expression=dem.add(1), bbox=[11, 46, 11.01, 46.01], output='a.tif')\nrender(uri=dem, bounds=[11, 46, 11.1, 46.1], output='a.png')").ok();
    server.provenance("export", json!({"session": "chains", "output": "script.py"})).ok();
    let picture = mock.space.read("a.png");
    ["a.tif", "a.png"].iter().for_each(|name| std::fs::remove_file(mock.space.path(name)).unwrap());
    bodies();
    mock.official(&["script.py"]);
    assert_eq!(bodies()[..theirs.len()], theirs);
    assert!(mock.space.read("a.png") == picture && mock.space.cells("a.tif").valid().len() == 36 * 36);
}

#[test]
fn every_algorithm_is_called_as_googles_client_calls_it() {
    let mock = EarthEngine::start();
    let calls: serde_json::Map<String, Value> = serde_json::from_str(&mock.official(&["--calls"])).unwrap();
    let uncalled = Vec::from_iter(calls.iter().filter(|(_, calls)| **calls == json!([])).map(|(name, _)| name));
    assert!(calls.len() == 991 && uncalled.is_empty(), "{uncalled:?}");
    let mut server = mock.space.serve();
    server.run_code("all", "made = {}\ndef note(call, build):\n try:\n  made[call] = build().serialize()\n except Exception as error:\n  made[call] = str(error)").ok();
    let calls = Vec::from_iter(calls.values().flat_map(|calls| calls.as_array().unwrap()));
    for some in calls.chunks(200) {
        server
            .run_code(
                "all",
                &String::from_iter(
                    some.iter().map(|call| format!("note({call}, lambda: {})\n", call.as_str().unwrap())),
                ),
            )
            .ok();
    }
    server.run_code("all", "workspace_write(output='made.json', json=made)").ok();
    assert_eq!(mock.official(&["--compare", "made.json"]).trim(), "[]");
}

#[test]
fn every_route_is_asked_as_googles_client_asks_it() {
    let (bbox, own) = (json!([11, 46, 11.5, 46.5]), "projects/my-project/assets");
    let preamble = format!(
        "dem = ee.Image('{DEM}'); own = '{own}/'; area = ee.Geometry.BBox(11, 46, 11.5, 46.5); table = ee.FeatureCollection('{DISTRICTS}')\n\
         filled = dem.unmask(-2**31, False).toInt32(); image = dict(region=area, scale=30, maxPixels=1e10); Export = ee.batch.Export\n\
         files = dict(image, formatOptions={{'cloudOptimized': True, 'noData': -2**31}})\n\
         def start(task, id=None):\n    task.id = task._request_id = id\n    task.start()\n"
    );
    let export = |to: &str, more| ("ee_export", with(&json!({"expression": DEM, "bbox": bbox, "to": to}), more));
    let manage = |action: &str, id: &str, more| ("ee_manage", with(&json!({"action": action, "id": id}), more));
    let grid = "{'dimensions': {'width': 2, 'height': 2}, 'affineTransform': {'scaleX': 0.5, 'scaleY': -0.5, 'translateX': 11, 'translateY': 47}, 'crsCode': 'EPSG:4326'}";
    let pixels = format!("ee.data.computePixels({{'expression': filled, 'fileFormat': 'GEO_TIFF', 'grid': {grid}}})");
    let fetch = "import urllib.request as u; u.urlopen(u.Request(url, headers={'Authorization': 'Bearer token-given-by-hand', 'X-Goog-User-Project': 'my-project'}))";
    let thumbnail = format!(
        "url = dem.getThumbURL({{'crs': 'EPSG:3857', 'region': area, 'dimensions': 768, 'min': 0, 'max': 9, 'palette': ['red', 'blue'], 'format': 'png'}}); {fetch}"
    );
    let film = format!(
        "url = ee.ImageCollection('{LANDSAT}').filterBounds(area).getVideoThumbURL({{'crs': 'EPSG:3857', 'region': area, 'dimensions': 768, 'max': 9, 'framesPerSecond': 2}}); {fetch}"
    );
    let share = "policy = ee.data.getIamPolicy(own + 'work/map4'); policy['bindings'].append({'role': 'roles/viewer', 'members': ['user:a@example.org', 'allUsers']}); ee.data.setIamPolicy(own + 'work/map4', policy)";
    let cases = [
        (("ee_describe", json!({"asset": DEM})), "ee.data.getAsset('USGS/SRTMGL1_003')"),
        (("ee_describe", json!({})), "ee.data.listAssets(own[:-1])"),
        (("ee_describe", json!({"asset": format!("{own}/work")})), "ee.data.listAssets(own + 'work')"),
        (("ee_compute", json!({"expression": DEM})), "dem.getInfo()"),
        (
            ("ee_load", json!({"expression": DISTRICTS})),
            "ee.data.computeFeatures({'expression': table, 'fileFormat': 'PANDAS_DATAFRAME'})",
        ),
        (("ee_load", json!({"expression": DEM, "bbox": [11, 46, 12, 47], "scale": 55659.74539663679})), &pixels),
        (
            ("ee_thumbnail", json!({"expression": DEM, "bbox": bbox, "min": 0, "max": 9, "palette": ["red", "blue"]})),
            &thumbnail,
        ),
        (("ee_thumbnail", json!({"expression": LANDSAT, "bbox": bbox, "max": 9})), &film),
        (
            export("work/a", json!({"crs": "EPSG:32632"})),
            "start(Export.image.toAsset(dem, 'a', own + 'work/a', {'.default': 'mean'}, crs='EPSG:32632', **image))",
        ),
        (export("drive://maps/b.tif", json!({})), "start(Export.image.toDrive(filled, 'b', 'maps', **files))"),
        (
            export("gs://bucket/maps/c", json!({})),
            "start(Export.image.toCloudStorage(filled, 'c', 'bucket', 'maps/c', **dict(files, formatOptions={'cloudOptimized': True, 'noData': -2**31})))",
        ),
        (
            ("ee_export", json!({"expression": DISTRICTS, "to": "drive://d.geojson"})),
            "start(Export.table.toDrive(table, 'd', fileFormat='GeoJSON'))",
        ),
        (
            ("ee_export", json!({"expression": DISTRICTS, "to": "work/e", "overwrite": true})),
            "start(Export.table.toAsset(table, 'e', own + 'work/e', overwrite=True), 'TASK')",
        ),
        (("ee_tasks", json!({})), "ee.data.listOperations()"),
        (manage("create_folder", "new", json!({})), "ee.data.createFolder(own + 'new')"),
        (
            manage("create_collection", "new/series", json!({})),
            "ee.data.createAsset({'type': 'IMAGE_COLLECTION'}, own + 'new/series')",
        ),
        (
            manage("copy", "work/map1", json!({"to": "new/one"})),
            "ee.data.copyAsset(own + 'work/map1', own + 'new/one')",
        ),
        (
            manage("move", "work/map2", json!({"to": "new/two"})),
            "ee.data.renameAsset(own + 'work/map2', own + 'new/two')",
        ),
        (manage("delete", "work/map3", json!({})), "ee.data.deleteAsset(own + 'work/map3')"),
        (manage("share", "work/map4", json!({"readers": ["a@example.org"], "public": true})), share),
        (
            manage("cancel", "TASK", json!({})),
            "name = 'projects/my-project/operations/TASK'; ee.data.getOperation(name); ee.data.cancelOperation(name)",
        ),
    ];
    let [ours, theirs] = [EarthEngine::start(), EarthEngine::start()];
    ours.space.write("task.py", format!("{preamble}start(Export.table.toDrive(table, 'd'), 'TASK')"));
    ours.official(&["task.py"]);
    ours.asked("");
    let mut server = ours.serve_writable();
    cases.iter().for_each(|((tool, arguments), _)| drop(server.call(tool, arguments).ok()));
    theirs.space.write("routes.py", preamble + &Vec::from_iter(cases.iter().map(|(_, code)| *code)).join("\n"));
    theirs.official(&["routes.py"]);

    // Without what changes no answer, or is made up for each request.
    let essence = |mut request: Value| {
        for part in ["query", "body"] {
            let is_idle = |name: &str, value: &Value| {
                ["alt", "prettyPrint", "requestId"].contains(&name) || value.is_null() || *value == json!([])
            };
            request[part].as_object_mut().unwrap().retain(|name, value| !is_idle(name, value));
        }
        json!([
            request["method"],
            request["path"],
            request["query"],
            request["body"],
            request["project"],
            request["status"]
        ])
    };
    let sent = Vec::from_iter(ours.asked("").into_iter().map(essence));
    let wanted =
        Vec::from_iter(theirs.asked("").into_iter().map(essence).filter(|request| request[1] != "$discovery/rest"));
    assert!(wanted.len() > cases.len() + 6);
    for request in &wanted {
        assert!(
            sent.contains(request),
            "{request}\n{}",
            json!(Vec::from_iter(sent.iter().filter(|own| own[1] == request[1])))
        );
    }
}

#[test]
fn a_mistake_is_named_before_anything_is_computed() {
    let mock = EarthEngine::start();
    let mut server = mock.space.serve();
    let image = format!("image = ee.Image('{DEM}'); images = ee.ImageCollection('{LANDSAT}')");
    assert_eq!(server.run_code("s", &image).ok()["variables"], json!({"image": "Image", "images": "ImageCollection"}));
    for (code, said) in [
        ("image.normalisedDifference()", "The nearest name is normalizedDifference"),
        ("ee.Imag(1)", "The nearest name is Image"),
        ("image.reduceRegion(ee.Reducer.mean(), scael=30)", "has no argument \"scael\""),
        ("image.reduceRegion(scale=30)", "needs the argument reducer"),
        ("image.reduceRegion(ee.Reducer.mean, scale=30)", "Call it, as in ee.Reducer.mean()"),
        ("image.reduceRegion('mean', scale='30')", "ee.Number cannot be made of \"30\""),
        ("image.add(images)", "first(), median() or mosaic() makes one"),
        ("image.reduce(ee.Kernel.square(1))", "needs the type Reducer"),
        ("images.clip([1, 2])", "map(lambda image: image.clip(...))"),
        ("image.get('a').add(1)", "Say what it is first"),
        ("image.map(lambda i: i)", "There is no ee.Image.map"),
        ("images.map(lambda i: None)", "must return a value"),
        ("images.map(lambda i: i.set('n', i.bandNames().getInfo()))", "cannot call getInfo"),
        ("ee.Geometry.Polygon([[1, 2, 3]])", "cannot be made of"),
        ("image.add(float('nan'))", "finite numbers"),
        ("ee.batch.Export.image.toDrive(image)", "ee_export("),
        ("image.getThumbURL({})", "ee_thumbnail("),
    ] {
        assert_contains(server.run_code("s", code).text(), said);
    }
    let wrong = json!({"result": "0", "values": {"0": {"functionInvocationValue": {"functionName": "Image.laod", "arguments": {}}}}});
    assert_contains(server.call("ee_load", &json!({"expression": wrong})).fails("invalid_argument"), "Image.load");
    assert_eq!(mock.asked(":compute"), [Value::Null; 0]);

    // Objects outlast the server, and what no variable names is not kept.
    server.run_code("s", "for n in range(3000): image.add(n)").ok();
    let saved = mock.space.files(".preflight/saved/code").into_iter().map(|name| mock.space.read(&name).len()).max();
    assert!(saved < Some(20_000), "{saved:?}");
    let code = "import ee as e, json\ntry:\n e.Number('a')\nexcept ee.EEException:\n pass\n\
                [images.size().getInfo(), isinstance(image, e.Image), image == image.add(1), len(ee.List([None] * 9000).getInfo())]";
    assert_eq!(mock.space.serve().run_code("s", code).ok()["value"], json!([3, true, false, 9000]));
}

#[test]
fn a_class_of_ones_own_keeps_its_map_method_and_a_plain_server_has_no_earth_engine() {
    let space = Space::new();
    let mut server = space.serve();
    let code = "class Box:\n def map(self, f):\n  return f(20)\n(Box()\n .map(lambda n: n + 1))";
    assert_eq!(server.run_code("s", code).ok()["value"], 21);
    assert_contains(server.run_code("s", "import ee").fails("code_failed"), "[earth_engine]");
    assert_contains(server.call("ee_search", &json!({"query": "a"})).text(), "no [earth_engine] section");
}
