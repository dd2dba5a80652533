//! Asking, reviewing and remembering.

use crate::support::*;

const TOOL: &str = "raster_reproject";

fn cubic_dem() -> Value {
    warp("dem.tif", "EPSG:32632", "cubic")
}

fn answering(arguments: &Value, answers: &[Value]) -> Value {
    with(arguments, json!({"justifications": answers}))
}

fn stored(space: &Space) -> Vec<String> {
    space.files(".preflight/justifications")
}

#[test]
fn a_refusal_lists_every_decision_and_its_form_works_once_filled_in() {
    let space = Space::new();
    let (mut server, before) = (space.serve(), space.visible_files());
    let refusal = server.call(TOOL, &cubic_dem());
    let text = refusal.fails("justification_required");
    assert_eq!(refusal.open_domains(), ["crs_datum", "resampling"]);
    let second = &refusal.decisions()[1];
    assert_eq!(
        (&second["prompt_name"], &second["prompt_args"]),
        (&json!("justify_resampling_method"), &json!({"method": "cubic"}))
    );
    assert_contains(text, refusal.finding("distortion")["message"].as_str().unwrap());
    assert_eq!(space.visible_files(), before);

    let form = text[text.find("{\"justifications\"").unwrap()..]
        .replace("<low|medium|high>", "low")
        .replace("<area|distance|shape|none>", "area");
    let unfilled = with(&cubic_dem(), serde_json::from_str(&form).unwrap());
    assert_contains(server.call(TOOL, &unfilled).fails("justification_rejected"), "placeholder");
    let filled = with(&cubic_dem(), serde_json::from_str(&form.replace(['<', '>'], "")).unwrap());
    assert_eq!(server.call(TOOL, &filled).ok()["justifications"][1]["reused"], false);
}

#[test]
fn a_reason_serves_every_tool_and_outlives_the_server() {
    let space = Space::new();
    let first = space
        .serve()
        .call(TOOL, &answering(&cubic_dem(), &[reason("crs_datum", "UTM zone 32N"), reason("resampling", "Bicubic")]))
        .ok();
    let again = space
        .serve()
        .call("vector_reproject", &json!({"uri": "sites.geojson", "output": "out.shp", "dst_crs": "EPSG:32632"}))
        .ok();
    let (made, reused) = (&first["justifications"][0], &again["justifications"][0]);
    assert_eq!((&reused["reused"], &reused["first_dataset"]), (&json!(true), &json!("dem.tif")));
    assert_eq!((&reused["key"], &reused["created_at"]), (&made["key"], &made["created_at"]));
}

#[test]
fn the_key_and_the_file_are_as_documented() {
    let space = Space::new();
    space.serve().justified(TOOL, &cubic_dem()).ok();
    // printf '{"choice":{"method":"cubic"},"domain":"resampling","hazards":[],"revision":1}' | sha256sum
    let name = ".preflight/justifications/resampling/sha256:e28a7c38ee5c08baf85ca9e71678f5fb590bab782e8c274447e946042ad7fce6.json";
    let record: Value = serde_json::from_slice(&space.read(name)).unwrap();
    assert_eq!((&record["version"], &record["decision"]["choice"]), (&json!(1), &json!({"method": "cubic"})));
    assert_eq!(codes(&record["decision"]["findings"]), ["data_kind"]);
    assert_eq!(record["justification"]["intent"], reason("", "")["intent"]);
}

#[test]
fn case_14_every_spelling_of_a_crs_has_one_key() {
    let space = Space::new();
    let mut server = space.serve();
    let mut spellings = [
        "EPSG:3857",
        "epsg:3857",
        " 3857",
        "urn:ogc:def:crs:EPSG::3857",
        "http://www.opengis.net/def/crs/EPSG/0/3857",
        "WGS 84 / Pseudo-Mercator",
    ]
    .map(String::from)
    .to_vec();
    spellings.extend(
        ["wkt1", "wkt2", "wkt_esri", "projjson", "proj4"]
            .map(|form| space.run(&format!("gdalsrsinfo -o {form} EPSG:3857"))),
    );
    let mut id = |spelling: &str| server.call(TOOL, &warp("dem.tif", spelling, "cubic")).decisions()[0]["id"].clone();
    let expected = id("EPSG:3857");
    for spelling in &spellings {
        assert_eq!(id(spelling), expected, "{spelling}");
    }
    // A definition is not taken at its word.
    let utm = space.run("gdalsrsinfo -o wkt2 EPSG:32632");
    assert_eq!(id(&utm), id("EPSG:32632"));
    assert_ne!(id(&utm.replace("origin\",9,", "origin\",10,")), id("EPSG:32632"));
    assert_eq!([id("OGC:CRS84"), id("+proj=longlat +datum=WGS84")], [id("EPSG:4326"), id("wgs84")]);
    assert_eq!(id("+proj=utm +zone=32 +datum=WGS84"), id("EPSG:32632"));
    for unknown in ["EPSG:999999", "banana", "foo", " "] {
        server.call(TOOL, &warp("dem.tif", unknown, "cubic")).fails("unknown_crs");
    }
}

#[test]
fn case_13_empty_reasons_and_other_methods_are_rejected_and_not_stored() {
    let space = Space::new();
    let mut server = space.serve();
    let choice = |method, rationale| json!({"choice": {"method": method, "rationale": rationale, "tradeoffs": "None"}});
    for (change, objection) in [
        (json!({"intent": ""}), "intent is empty"),
        (json!({"intent": " TODO "}), "intent is empty"),
        (choice("cubic", "n/a"), "choice.rationale is empty"),
        (choice("cubic", "xxxx"), "choice.rationale is empty"),
        (choice("banana", "It is smooth"), "choice.method is \"banana\""),
        (choice("cubic_spline", "It is smooth"), "names cubic_spline"),
    ] {
        let refusal = server.call(TOOL, &answering(&cubic_dem(), &[with(&reason("resampling", "cubic"), change)]));
        assert_contains(refusal.fails("justification_rejected"), objection);
    }
    let other_crs = answering(&warp("dem.tif", "EPSG:4326", "cubic"), &[reason("crs_datum", "WGS 84 / UTM zone 32N")]);
    assert_contains(server.call(TOOL, &other_crs).fails("justification_rejected"), "names EPSG:32632");
    assert_eq!(stored(&space), [""; 0]);
}

#[test]
fn a_good_answer_is_kept_while_another_is_still_open() {
    let space = Space::new();
    let mut server = space.serve();
    let partial = server.call(TOOL, &answering(&cubic_dem(), &[reason("resampling", "cubic")]));
    assert_eq!(partial.open_domains(), ["crs_datum"]);
    server.call(TOOL, &answering(&cubic_dem(), &[reason("crs_datum", "EPSG:32632")])).ok();
}

#[test]
fn a_hazard_is_acknowledged_for_one_content_only() {
    let space = Space::new();
    let mut server = space.serve();
    server.justified(TOOL, &cubic_dem()).ok();
    let classes = warp("landcover.tif", "EPSG:32632", "cubic");
    assert_eq!(server.call(TOOL, &classes).hazards(), ["interpolates_classes"]);
    let unacknowledged = server.call(TOOL, &answering(&classes, &[reason("resampling", "cubic")]));
    assert_contains(unacknowledged.fails("justification_rejected"), "interpolates_classes is not acknowledged");
    assert_eq!(
        server.justified(TOOL, &classes).ok()["justifications"][1]["acknowledged"],
        json!(["interpolates_classes"])
    );

    for suffix in ["", ".aux.xml"] {
        space.write(&format!("renamed.tif{suffix}"), space.read(&format!("landcover.tif{suffix}")));
    }
    server.call(TOOL, &warp("renamed.tif", "EPSG:32632", "cubic")).ok();
    space.run("gdal_translate -q -srcwin 0 0 100 100 renamed.tif landcover.tif");
    server.call(TOOL, &classes).fails("justification_required");
}

#[test]
fn a_remembered_assessment_follows_the_file_and_its_sidecars() {
    let space = Space::new();
    let mut server = space.serve();
    let hazards = |server: &mut Server| {
        // Only files that have been still for a moment are remembered.
        std::thread::sleep(std::time::Duration::from_millis(120));
        let kind = server.call("raster_info", &json!({"uri": "dem.tif"})).ok()["data_kind"].clone();
        (kind, server.call(TOOL, &cubic_dem()).hazards().len())
    };
    assert_eq!([hazards(&mut server), hazards(&mut server)], [(json!("continuous"), 0), (json!("continuous"), 0)]);
    let tagged = |kind| format!(r#"<PAMDataset><Metadata><MDI key="DATA_KIND">{kind}</MDI></Metadata></PAMDataset>"#);
    space.write("dem.tif.aux.xml", tagged("categorical"));
    assert_eq!(hazards(&mut server), (json!("categorical"), 1));
    space.write("dem.tif.aux.xml", tagged("continuous") + " ");
    assert_eq!(hazards(&mut server), (json!("continuous"), 0));
}

#[test]
fn a_claim_to_preserve_area_is_checked_each_time() {
    let space = Space::new();
    let mut server = space.serve();
    Grid::new((20, 20), "EPSG:4326", (10.0, 1.0), 0.05).write(&space, "equator.tif", |x, y| (x + y) as f32);
    let answers = [with(&reason("crs_datum", "EPSG:3857"), json!({"preserve": "area"})), reason("resampling", "cubic")];
    let (alps, equator) = (warp("dem.tif", "EPSG:3857", "cubic"), warp("equator.tif", "EPSG:3857", "cubic"));
    assert_contains(
        server.call(TOOL, &answering(&alps, &answers)).fails("justification_rejected"),
        "gets area wrong by up to 114%",
    );
    server.call(TOOL, &answering(&equator, &answers)).ok();
    assert_contains(server.call(TOOL, &alps).fails("justification_required"), "your earlier reason does not hold here");
    server.call(TOOL, &equator).ok();
}

#[test]
fn a_damaged_record_is_a_miss_and_is_set_aside() {
    let space = Space::new();
    let mut server = space.serve();
    server.justified(TOOL, &cubic_dem()).ok();
    let record = stored(&space).remove(0);
    space.write(&record, &space.read(&record)[..50]);
    assert_eq!(server.call(TOOL, &cubic_dem()).open_domains(), ["crs_datum"]);
    assert_eq!(stored(&space)[0], record.replace(".json", ".damaged"));
    server.justified(TOOL, &cubic_dem()).ok();
}

fn store(domain: &str, prompt: &str, prompt_args: Value, method: &str) -> Value {
    let justification = with(&reason(domain, method), json!({"extra": "gdal-mcp drops unknown keys"}));
    json!({"tool_name": TOOL, "domain": domain, "prompt_name": prompt, "prompt_args": prompt_args, "justification": justification})
}

#[test]
fn gdal_mcps_way_opens_the_gate_but_covers_no_hazard() {
    let space = Space::new();
    let mut server = space.serve();
    let result = server
        .call(
            "store_justification",
            &store("crs_datum", "justify_crs_selection", json!({"dst_crs": "epsg:32632"}), "EPSG:32632"),
        )
        .ok();
    assert_eq!((&result["status"], &result["prompt_name"]), (&json!("stored"), &json!("justify_crs_selection")));
    let mut cubic = store("resampling", "justify_resampling_method", json!({"method": "CUBIC"}), "cubic");
    cubic["justification"]["acknowledged"] = json!(["interpolates_classes"]);
    server.call("store_justification", &cubic).ok();
    assert_eq!(server.call(TOOL, &cubic_dem()).ok()["justifications"][0]["key"], result["cache_key"]);

    let classes = warp("landcover.tif", "EPSG:32632", "cubic");
    cubic["decision_id"] = server.call(TOOL, &classes).decisions()[0]["id"].clone();
    space.serve().call("store_justification", &cubic).ok();
    server.call(TOOL, &classes).ok();
}

#[test]
fn store_justification_reviews_too() {
    let space = Space::new();
    let mut server = space.serve();
    let good = store("resampling", "justify_resampling_method", json!({"method": "cubic"}), "cubic");
    for (change, code) in [
        (json!({"justification": reason("resampling", "banana")}), "justification_rejected"),
        (json!({"justification": with(&good["justification"], json!({"intent": ""}))}), "justification_rejected"),
        (
            json!({"justification": with(&good["justification"], json!({"confidence": "total"}))}),
            "justification_rejected",
        ),
        (json!({"justification": {"intent": "Smooth it"}}), "justification_rejected"),
        (json!({"prompt_name": "justify_crs_selection"}), "invalid_argument"),
        (json!({"prompt_args": {}}), "invalid_argument"),
        (json!({"decision_id": "0123456789ab"}), "unknown_decision"),
        (json!({"decision_id": "../lock"}), "unknown_decision"),
    ] {
        server.call("store_justification", &with(&good, change)).fails(code);
    }
    assert_eq!(stored(&space), [""; 0]);
}

#[test]
fn every_harmful_choice_of_the_table_is_caught_and_hardly_a_sound_one() {
    let report = Ran::of(Space::new().python().arg(repository().join("tests/gate/run.py"))).ok();
    assert_contains(&report, "hydrology");
}
