//! The gate reads an expression with the catalog's facts.

use super::*;
use crate::support::*;

#[test]
fn an_expression_is_stopped_where_a_band_that_it_spoils_is_used() {
    let mock = EarthEngine::start();
    let mut server = mock.space.serve();
    let names = format!(
        "area = ee.Geometry.BBox(11, 46, 11.1, 46.1); covers = ee.ImageCollection('{COVER}'); cover = covers.first()\n\
         dem = ee.Image('{DEM}'); scenes = ee.ImageCollection('{LANDSAT}'); scene = ee.Image('{LANDSAT}/LC08_192028_20230601')\n\
         s2 = ee.ImageCollection('COPERNICUS/S2_SR_HARMONIZED').median(); people = ee.ImageCollection('WorldPop/GP/100m/pop').mosaic()\n\
         own = ee.Image('projects/my-project/assets/work/map0'); red = scene.select('SR_B4'); nir = scene.select('SR_B5')\n\
         forest = ee.Classifier.smileRandomForest(9).train(ee.FeatureCollection([]), 'c'); evi = '2.5 * (N - R) / (N + 6 * R + 1)'\n\
         def most(image): return image.reduceRegion('max', area, 30)"
    );
    server.run_code("s", &names).ok();
    for (code, expected) in [
        ("most(covers.mean())", "classes_averaged"),
        (
            "most(covers.map(lambda i: i.rename('c').clip(area)).reduce(ee.Reducer.percentile([10, 90])))",
            "classes_averaged",
        ),
        ("cover.reduceRegion(ee.Reducer.mode().combine(ee.Reducer.stdDev(), '', True), area, 10)", "classes_averaged"),
        ("cover.reduceRegions(area, 'mean', 10)", "classes_averaged"),
        ("most(cover.reduceResolution('mean'))", "classes_averaged"),
        ("most(cover.remap([10, 40, 80], [1, 2, 3]).toByte().focalMedian())", "classes_averaged"),
        ("most(dem.classify(forest).focalMean())", "classes_averaged"),
        ("most(dem.updateMask(scenes.median().select('QA_PIXEL').eq(0)))", "classes_averaged"),
        (
            "most(ee.ImageCollection(ee.List([1, 2]).map(lambda n: covers.mode())).merge(covers).median())",
            "classes_averaged",
        ),
        ("most(s2)", "classes_averaged"),
        ("own.reduceRegion('mode', area, 300)", "classes_averaged"),
        ("most(cover.resample())", "classes_interpolated"),
        ("most(dem.addBands(own).resample('bicubic').select(1))", "classes_interpolated"),
        ("dem.reduceRegion('mean', area)", "no_scale"),
        ("dem.sampleRegions(area, projection='EPSG:32632').size()", "no_scale"),
        (
            "scenes.select('SR_B4').map(lambda i: i.set(i.reduceRegion('mean', area))).aggregate_array('SR_B4')",
            "no_scale",
        ),
        ("dem.reduceRegion('mean', area, 30, bestEffort=True)", "best_effort"),
        ("most(scenes.median().normalizedDifference(['SR_B5', 'SR_B4']))", "unscaled_index"),
        ("most(scene.multiply(0.0000275).normalizedDifference(['SR_B5', 'SR_B4']))", "unscaled_index"),
        ("most(scene.add(-0.2).multiply(0.0000275).select([2, 1]).normalizedDifference())", "unscaled_index"),
        ("most(nir.subtract(red).divide(nir.add(red)))", "unscaled_index"),
        ("most(scene.expression('(b(2) - b(\"SR_B4\")) / (b(2) + i.SR_B4)', {'i': scene}))", "unscaled_index"),
        ("most(s2.expression(evi, {'N': s2.select('B8'), 'R': s2.select('B4')}))", "unscaled_index"),
        ("people.reduceRegion('sum', area, 1000)", "amount_rescaled"),
        ("people.reduceRegion('sum', area, 92.77, 'EPSG:32632')", "amount_rescaled"),
        ("people.multiply(cover.eq(40)).reduceRegion('sum', area, 10)", "amount_rescaled"),
        ("dem.lt(100).multiply(people).multiply(0.5).reduceRegion('sum', area, 30)", "amount_rescaled"),
        ("cover.multiply(dem.gt(0)).reduceRegion('mean', area, 10)", "classes_averaged"),
        ("cover.remap([10, 40, 80], [10, 20, 30]).reduceRegion('mean', area, 10)", "classes_averaged"),
        ("cover.remap([10, 40, 80], [10, 10, 80]).reduceRegion('mean', area, 10)", "classes_averaged"),
        ("most(ee.Terrain.slope(ee.ImageCollection([dem]).mosaic()))", "no_scale"),
        ("most(s2.select('B4').gt(0.3))", "scale_not_applied"),
        ("most(s2.select('B4').unmask(red))", "scale_not_applied"),
        (
            "most(scenes.select(['SR_B4'], ['B4']).merge(ee.ImageCollection([s2.select('B4')])).median())",
            "scale_not_applied",
        ),
        ("most(ee.ImageCollection([red, red.multiply(2.75e-5).add(-0.2)]).mean())", "scale_not_applied"),
        ("most(s2.select('B4').gt(3000))", ""),
        ("most(ee.Terrain.slope(ee.ImageCollection([dem]).mosaic().setDefaultProjection(dem.projection())))", ""),
        ("people.reduceResolution('sum').reproject('EPSG:4326', None, 1000).reduceRegion('sum', area, 1000)", ""),
        ("people.divide(ee.Image.pixelArea()).multiply(cover.eq(40)).reduceRegion('mean', area, 10)", ""),
        (
            "most(scene.multiply(ee.Number(scene.get('M'))).add(ee.Number(scene.get('A'))).normalizedDifference(['SR_B5', 'SR_B4']))",
            "",
        ),
        ("most(covers.mode())", ""),
        ("cover.eq(10).reduceRegion('mean', area, 10)", ""),
        ("cover.remap([10, 40, 80], [0.9, 0.2, 0]).reduceRegion('mean', area, 10)", ""),
        ("cover.reduceRegion('mean', ee.Geometry.Point(11, 46), 10)", ""),
        ("dem.addBands(cover).reduceRegion(ee.Reducer.mean().group(1), area, 30)", ""),
        ("dem.addBands(cover).reduceRegion('mean', area, 30).get('elevation')", ""),
        ("most(dem.classify(forest.setOutputMode('REGRESSION')).focalMean())", ""),
        ("most(scenes.median().select('SR_B.'))", ""),
        ("scenes.median().bandNames()", ""),
        ("most(dem.resample())", ""),
        ("dem.reduceRegion('mean', area, crs=dem.projection(), bestEffort=False)", ""),
        ("most(s2.normalizedDifference(['B8', 'B4']))", ""),
        ("most(s2.expression(evi, {'N': s2.select('B8').divide(10000), 'R': s2.select('B4').divide(10000)}))", ""),
        ("most(scene.multiply(0.0000275).subtract(0.2).normalizedDifference(['SR_B5', 'SR_B4']))", ""),
        ("most(nir.divide(red.expression('b(0) * 2.75e-5 - 0.2')))", ""),
        ("people.reduceRegion('sum', area, 92.77)", ""),
    ] {
        let reply = server.run_code("s", &format!("({code}).getInfo()"));
        let is_stopped = reply.0["isError"] == true && reply.details()["code"] == "justification_required";
        let mut hazards = if is_stopped { reply.hazards() } else { Vec::new() };
        hazards.dedup();
        assert!(
            hazards.join(" ") == expected && (is_stopped || reply.0["isError"] != true),
            "{code}: {}",
            reply.text()
        );
    }
}

#[test]
fn an_accepted_hazard_holds_for_its_band_and_goes_into_provenance_with_the_expression() {
    let mock = EarthEngine::start();
    let mut server = mock.space.serve();
    let expression = |server: &mut Server, id: &str| -> Value {
        serde_json::from_str(
            server.run_code("s", &format!("ee.ImageCollection('{id}').mean().serialize()")).ok()["value"]
                .as_str()
                .unwrap(),
        )
        .unwrap()
    };
    let load = json!({"expression": expression(&mut server, COVER), "bbox": [11, 46, 11.01, 46.01], "output": "mean.tif", "overwrite": true});
    assert_eq!(server.hazards("ee_load", &load), ["classes_averaged"]);
    assert!(mock.asked(":computePixels").is_empty());
    server.justified("ee_load", &load).ok();
    server.call("ee_load", &load).ok();
    let other = with(&load, json!({"expression": expression(&mut server, LANDSAT)}));
    assert_eq!(server.hazards("ee_load", &other), ["classes_averaged"]);

    let file = mock.space.files(".preflight/provenance").swap_remove(0);
    let record: Value = serde_json::from_slice(&mock.space.read(&file)).unwrap();
    assert_eq!((&record["arguments"]["expression"], &record["inputs"]), (&load["expression"], &json!([])));
    assert_eq!(record["decisions"][0]["domain"], "earth_engine");
    assert_contains(&record["citations"].to_string(), "ESA WorldCover");
    server.provenance("export", json!({"uri": "mean.tif", "output": "flow.json"})).ok();
    let cells = mock.space.cells("mean.tif");
    std::fs::remove_file(mock.space.path("mean.tif")).unwrap();
    mock.space.geowarrant(&["replay", "flow.json"]).ok();
    assert_eq!(mock.space.cells("mean.tif").differences_from(&cells), 0);
}

#[test]
fn what_is_brought_home_has_real_values_and_its_total_or_is_stopped() {
    let mock = EarthEngine::start();
    let mut server = mock.space.serve();
    let names = format!(
        "dem = ee.Image('{DEM}'); reds = ee.ImageCollection('{LANDSAT}').select('SR_B4'); red = reds.first()\n\
         people = ee.ImageCollection('WorldPop/GP/100m/pop').mosaic(); box = [11, 46, 11.02, 46.02]"
    );
    server.run_code("s", &names).ok();
    for image in ["red.multiply(dem.gt(0))", "red.unmask(-9999)", "red.add(red).divide(2)", "red.subtract(red)"] {
        for call in [
            "ee_sample(expression=IMAGE, points=[[11, 46]], scale=30)",
            "ee_load(expression=IMAGE, bbox=box, scale=30)",
        ] {
            assert_eq!(server.run_code("s", &call.replace("IMAGE", image)).hazards(), ["scale_not_applied"], "{image}");
        }
    }
    let stack = server.run_code("s", "ee_load(expression=reds.toBands(), bbox=box, dry_run=True)['bands']").ok();
    assert_eq!(column(&stack["value"], "offset"), json!([-0.2, -0.2, -0.2]));

    // 24 x 24 cells of three seconds, with four people in each.
    server.run_code("s", "ee_load(expression=people, bbox=box, output='people.tif')").ok();
    assert_eq!(mock.space.cells("people.tif").0.iter().flatten().sum::<f64>(), 24.0 * 24.0 * 4.0);
    let moved = server.run_code("s", "ee_load(expression=people, bbox=box, crs='EPSG:32632')");
    assert_eq!(moved.hazards(), ["amount_rescaled"]);
}
