//! Feature services as inputs: pygeoapi, and mocks of ArcGIS and WFS 2 after their specifications.

use crate::support::*;

/// Place `n` lies at longitude `n` and latitude `50 + n / 10`.
const COUNT: usize = 25;
const PAGE: usize = 10;

fn place(n: usize) -> (f64, f64, &'static str) {
    (n as f64, 50.0 + n as f64 / 10.0, ["even", "o'dd"][n % 2])
}

/// Every tool sees the whole layer, and a query sees just its part.
fn check(server: &mut Server, uri: &str) {
    let sum = json!({"inputs": {"t": uri}, "sql": "SELECT count(*) AS n, max(ST_Y(geometry)) AS north FROM t"});
    assert_eq!(server.justified("vector_sql", &sum).ok()["rows"], json!([{"n": COUNT, "north": 52.4}]));
    for (condition, expected) in
        [("n > 99", json!([])), ("n >= 5 AND kind = 'o''dd' AND n % 3 != 0", json!([5, 7, 11]))]
    {
        let query = json!({"uri": uri, "geometry": [2.5, 50, 12.5, 60], "where": condition});
        assert_eq!(column(&server.justified("vector_query", &query).ok()["rows"], "n"), expected);
    }
}

#[test]
fn ogc_api_features_is_paged_to_its_end() {
    let space = Space::new();
    let feature = |n| json!({"type": "Feature", "id": n, "properties": {"n": n, "kind": place(n).2}, "geometry": {"type": "Point", "coordinates": [place(n).0, place(n).1]}});
    space.write(
        "served.geojson",
        json!({"type": "FeatureCollection", "features": Value::from_iter((0..COUNT).map(feature))}).to_string(),
    );
    let service = Service::pygeoapi(&space.path("served.geojson"));
    let mut server = space.serve_with(&["--allow-host", &service.host]);
    for path in ["/collections/places", "/collections/places/items?f=json&limit=3"] {
        check(&mut server, &format!("{}{path}", service.url()));
    }
    let uri = format!("{}/collections/places", service.url());
    let clipped = server.justified("vector_clip", &io(&uri, "a.gpkg", json!({"bounds": [2.5, 50, 12.5, 60]}))).ok();
    assert_eq!((&clipped["input_count"], &clipped["feature_count"]), (&json!(10), &json!(10)));
    space.serve().call("vector_info", &json!({"uri": uri})).fails("outside_workspace");
}

/// The places between two longitudes.
fn between(west: f64, east: f64) -> Vec<usize> {
    (0..COUNT).filter(|n| (west..=east).contains(&place(*n).0)).collect()
}

/// It tests the box, and lets everything pass the condition.
fn arcgis(pages: bool, heeds_offset: bool) -> Mock {
    Mock::start(move |asked| {
        let given = |name: &str| asked.query.get(name).map(String::as_str);
        let fields = [("OBJECTID", "OID"), ("n", "Integer"), ("kind", "String")]
            .map(|(name, kind)| json!({"name": name, "type": format!("esriFieldType{kind}")}));
        let reference = json!({"wkid": 4326});
        if given("token") != Some("secret") {
            return Said::json(json!({"error": {"code": 499, "message": "Token Required"}}));
        } else if asked.path.ends_with("FeatureServer") {
            return Said::json(json!({"layers": [{"id": 0, "name": "Places"}, {"id": 1, "name": "Roads"}]}));
        } else if !asked.path.ends_with("/query") {
            let abilities = json!({"supportsPagination": pages});
            return Said::json(
                json!({"geometryType": "esriGeometryPoint", "fields": fields, "maxRecordCount": PAGE, "extent": {"spatialReference": reference}, "advancedQueryCapabilities": abilities}),
            );
        }
        let list = |name: &str| {
            given(name).map(|text| Vec::from_iter(text.split(',').map(|item| item.parse::<f64>().unwrap())))
        };
        let mut found = list("geometry").map_or(between(-180.0, 180.0), |bounds| between(bounds[0], bounds[2]));
        found.retain(|n| list("objectIds").is_none_or(|ids| ids.contains(&(*n as f64 + 1.0))));
        let first = list("resultOffset").filter(|_| heeds_offset).map_or(0, |offset| offset[0] as usize);
        let feature = |n: &usize| json!({"attributes": {"OBJECTID": n + 1, "n": n, "kind": place(*n).2}, "geometry": {"x": place(*n).0, "y": place(*n).1}});
        Said::json(match (given("returnCountOnly"), given("returnIdsOnly")) {
            (Some(_), _) => json!({"count": found.len()}),
            (_, Some(_)) => json!({"objectIds": Value::from_iter(found.iter().map(|n| n + 1))}),
            _ => {
                json!({"spatialReference": reference, "fields": fields, "features": Value::from_iter(found.iter().skip(first).take(PAGE).map(feature)), "exceededTransferLimit": first + PAGE < found.len()})
            }
        })
    })
}

#[test]
fn an_arcgis_layer_is_paged_by_offsets_or_by_ids() {
    let space = Space::new();
    let [paging, old, stuck] = [arcgis(true, true), arcgis(false, false), arcgis(true, false)];
    let (mut server, path) =
        (space.serve_allowing(&[&paging, &old, &stuck]), "/rest/services/Places/FeatureServer/0?token=secret");
    for site in [&paging, &old] {
        check(&mut server, &site.url(path));
        let last = site.take().pop().unwrap().query;
        assert_eq!((&*last["where"], &*last["inSR"]), ("n >= 5 AND kind = 'o''dd'", "4326"));
    }
    let mut fails =
        |url: String, code| server.call("vector_convert", &io(&url, "a.gpkg", json!({}))).fails(code).to_owned();
    let short = fails(stuck.url(path), "incomplete_dataset");
    assert!(short.contains("counts 25 features and gave 10") && !short.contains("secret"), "{short}");
    assert_contains(&fails(paging.url(&path.replace("/0", "")), "layer_required"), "/1 for \"Roads\"");
    fails(paging.url(&path.replace("secret", "stale")), "remote_denied");
}

/// `lost` features are counted and never given.
fn wfs(lost: usize) -> Mock {
    Mock::start(move |asked| {
        let given = |name: &str| {
            asked.query.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
        };
        let spaces =
            r#"xmlns:wfs="http://www.opengis.net/wfs/2.0" xmlns:gml="http://www.opengis.net/gml/3.2" xmlns:a="urn:a""#;
        let corner = |name: &str| {
            given("filter")?.split(&format!("<gml:{name}Corner>")).nth(1)?.split(['<', ' ']).nth(1)?.parse().ok()
        };
        let found = between(corner("lower").unwrap_or(-180.0), corner("upper").unwrap_or(180.0));
        let member = |n: &usize| {
            let (x, y, kind) = place(*n);
            let point =
                format!(r#"<gml:Point srsName="urn:ogc:def:crs:EPSG::4326"><gml:pos>{y} {x}</gml:pos></gml:Point>"#);
            format!(
                r#"<wfs:member><a:places gml:id="places.{n}"><a:n>{n}</a:n><a:kind>{kind}</a:kind><a:at>{point}</a:at></a:places></wfs:member>"#
            )
        };
        let page = Vec::from_iter(
            found.iter().skip(given("startIndex").map_or(0, |first| first.parse().unwrap())).take(PAGE).map(member),
        );
        Said::text(200, match given("request").unwrap() {
            "GetCapabilities" => format!("<wfs:WFS_Capabilities {spaces}><wfs:FeatureTypeList><wfs:FeatureType><wfs:Name>a:places</wfs:Name><wfs:DefaultCRS>urn:ogc:def:crs:EPSG::4326</wfs:DefaultCRS></wfs:FeatureType></wfs:FeatureTypeList></wfs:WFS_Capabilities>"),
            "DescribeFeatureType" => r#"<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="n" type="int"/><element name="kind" type="string"/></schema>"#.to_owned(),
            _ => format!(r#"<wfs:FeatureCollection {spaces} numberMatched="{}" numberReturned="{}">{}</wfs:FeatureCollection>"#, found.len() + lost, page.len(), page.concat()),
        })
    })
}

#[test]
fn a_wfs_is_paged_and_asked_with_latitude_first() {
    let space = Space::new();
    let [whole, short, vast] = [wfs(0), wfs(1), wfs(1_000_000)];
    let mut server = space.serve_allowing(&[&whole, &short, &vast]);
    for path in ["/ows?SERVICE=WFS&REQUEST=GetCapabilities", "/ows?service=wfs&typeName=a:places"] {
        check(&mut server, &whole.url(path));
        let filter = whole.take().pop().unwrap().query["filter"].clone();
        assert_contains(
            &filter,
            "<fes:ValueReference>n</fes:ValueReference><fes:Literal>5</fes:Literal></fes:PropertyIsGreaterThanOrEqualTo>",
        );
        assert_contains(&filter, "<gml:lowerCorner>49.89");
    }
    let reply = server.call("vector_info", &json!({"uri": short.url("/ows?service=WFS")}));
    assert_contains(reply.fails("incomplete_dataset"), "counts 26 features and gave 25");
    server.call("vector_info", &json!({"uri": vast.url("/ows?service=WFS")})).fails("limit_exceeded");
}
