//! `stac_search`, against rustac, static catalogs, and mocks that page in every way.

use crate::support::*;

pub fn item(id: &str, [west, south, east, north]: [f64; 4], properties: Value) -> Value {
    let ring =
        |west: f64, east: f64| json!([[[west, south], [east, south], [east, north], [west, north], [west, south]]]);
    let geometry = match west > east {
        true => json!({"type": "MultiPolygon", "coordinates": [ring(west, 180.0), ring(-180.0, east)]}),
        false => json!({"type": "Polygon", "coordinates": ring(west, east)}),
    };
    json!({"type": "Feature", "stac_version": "1.0.0", "id": id, "collection": "scenes", "bbox": [west, south, east, north], "geometry": geometry,
        "properties": properties, "assets": {"red": {"href": "./red.tif"}}, "links": []})
}

/// Item `n` is `n` days into 2024 and `n` degrees east. Three more lie round the antimeridian.
pub fn items() -> Vec<Value> {
    let numbered = (0..120).map(|n| {
        let day = chrono::NaiveDate::from_yo_opt(2024, n + 1).unwrap();
        let properties = json!({"datetime": format!("{day}T10:00:00Z"), "eo:cloud_cover": n * 37 % 120, "platform": if n % 2 == 0 { "a" } else { "b" }});
        item(&format!("n{n}"), [f64::from(n), 0.0, f64::from(n) + 0.9, 1.0], properties)
    });
    let far = [
        ("west", [178.0, 0.0, 179.0, 1.0]),
        ("across", [179.5, 0.0, -179.5, 1.0]),
        ("east", [-179.0, 0.0, -178.0, 1.0]),
    ];
    numbered.chain(far.map(|(id, bbox)| item(id, bbox, json!({"datetime": "2023-01-01T00:00:00Z"})))).collect()
}

pub fn collection(id: &str, title: &str) -> Value {
    let extent = json!({"spatial": {"bbox": [[-180, -90, 180, 90]]}, "temporal": {"interval": [[null, null]]}});
    json!({"type": "Collection", "stac_version": "1.0.0", "id": id, "title": title, "description": "For tests", "license": "MIT", "extent": extent, "links": []})
}

pub fn rustac(space: &Space) -> Service {
    space.write("collection.json", collection("scenes", "Scenes").to_string());
    space.write("items.json", json!({"type": "FeatureCollection", "features": items()}).to_string());
    Service::rustac([&space.path("collection.json"), &space.path("items.json")])
}

/// An API's root, with classes by their ends.
pub fn root(asked: &Asked, method: &str, classes: &[&str]) -> Said {
    let classes = Value::from_iter(
        ["/item-search"].iter().chain(classes).map(|class| format!("https://api.stacspec.org/v1.0.0-rc.2{class}")),
    );
    Said::json(
        json!({"id": "mock", "conformsTo": classes, "links": [{"rel": "search", "method": method, "href": format!("{}/search", asked.base)}]}),
    )
}

pub fn page(items: &[Value], next: Option<Value>) -> Said {
    Said::json(
        json!({"type": "FeatureCollection", "features": items, "links": Value::from_iter(next.map(|link| with(&link, json!({"rel": "next"}))))}),
    )
}

pub fn ids(result: &Value) -> Vec<String> {
    result["items"].as_array().unwrap().iter().map(|item| item["id"].as_str().unwrap().to_owned()).collect()
}

/// Every id, by as many calls as the cursors lead to.
#[track_caller]
fn all_ids(server: &mut Server, arguments: &Value) -> Vec<String> {
    let (mut result, mut all) = (server.call("stac_search", arguments).ok(), Vec::new());
    loop {
        all.extend(ids(&result));
        if result["cursor"].is_null() {
            return all;
        }
        result = server.call("stac_search", &json!({"cursor": result["cursor"], "limit": arguments["limit"]})).ok();
    }
}

fn numbered(numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers.into_iter().map(|n| format!("n{n}")).collect()
}

#[test]
fn a_search_gives_the_items_that_pystac_client_gets_from_rustac() {
    let space = Space::new();
    let api = rustac(&space);
    let triangle = json!({"type": "Polygon", "coordinates": [[[3.5, 0.5], [30, 20], [9.5, 0.5], [3.5, 0.5]]]});
    let searches = json!([
        {"collections": ["scenes"]},
        {"bbox": [10.5, 0.2, 40.5, 0.4]},
        {"intersects": triangle},
        {"datetime": "2024-02"},
        {"datetime": "2024-03-10/2024-03-12", "bbox": [0, 0, 70.5, 1]},
        {"datetime": "2024-04-20/.."},
        {"datetime": "../2024-01-02"},
        {"ids": ["n7", "east", "absent"]},
        {"bbox": [179.6, 0, 179.9, 1]},
    ]);
    let expected = space.oracle("scenes", &["search", &api.url(), &searches.to_string()]);
    let mut server = space.serve_with(&["--catalog", &format!("own={}", api.url())]);
    for (search, expected) in searches.as_array().unwrap().iter().zip(expected.as_array().unwrap()) {
        assert!(!expected[0].is_null(), "{search}");
        for (catalog, limit) in [("own", 1000), ("own", 7), ("items.json", 13)] {
            assert_eq!(
                &json!(all_ids(&mut server, &with(search, json!({"catalog_url": catalog, "limit": limit})))),
                expected,
                "{search} in {catalog}"
            );
        }
    }
}

#[test]
fn what_rustac_lacks_is_done_here_or_refused() {
    let space = Space::new();
    let api = rustac(&space);
    let mut server = space.serve_with(&["--catalog", &format!("own={}", api.url())]);
    let clear = || (0..120).filter(|n| n * 37 % 120 < 10);
    for condition in [
        json!({"query": {"eo:cloud_cover": {"lt": 10}}}),
        json!({"query": "{\"eo:cloud_cover\": {\"lte\": 9}}"}),
        json!({"query": ["eo:cloud_cover<10"]}),
        json!({"filter": "eo:cloud_cover BETWEEN 0 AND 9"}),
        json!({"filter": {"op": "<", "args": [{"property": "eo:cloud_cover"}, 10]}}),
    ] {
        assert_eq!(all_ids(&mut server, &with(&condition, json!({"limit": 4}))), numbered(clear()), "{condition}");
    }
    let mut by_cover = Vec::from_iter((0..120).filter(|n| n % 2 == 1));
    by_cover.sort_by_key(|n| std::cmp::Reverse(n * 37 % 120));
    let sorted = json!({"filter": "platform = 'b'", "sortby": "-eo:cloud_cover", "limit": 25});
    assert_eq!(all_ids(&mut server, &sorted), numbered(by_cover));
    assert_eq!(server.call("stac_search", &sorted).ok()["done_locally"], json!(["conditions", "sortby"]));
    assert_eq!(all_ids(&mut server, &json!({"bbox": [178.5, 0, -178.5, 1], "limit": 1})), ["west", "across", "east"]);

    let all_but_a_gap = all_ids(&mut server, &json!({"bbox": [117.95, 0, 1.5, 1], "limit": 100}));
    assert_eq!(all_but_a_gap, ["n118", "n119", "west", "across", "n0", "n1", "east"]);
    let by_its_url =
        json!({"catalog_url": format!("{}/collections/scenes", api.url()), "datetime": "2024-04-28/..", "limit": 1});
    assert_eq!(server.call("stac_search", &by_its_url).ok()["done_locally"], json!([]));
    assert_eq!(all_ids(&mut server, &by_its_url), ["n118", "n119"]);

    assert_contains(
        warning(&server.call("stac_search", &json!({"query": {"cloud_cover": {"lt": 10}}})).ok(), "unknown_property"),
        "eo:cloud_cover",
    );
    warning(&server.call("stac_search", &json!({"datetime": "1999"})).ok(), "no_items");
    assert_contains(
        server.call("stac_search", &json!({"collections": ["scene"]})).fails("not_found"),
        "nearest are: scenes",
    );
    server.call("stac_search", &json!({"filter": "S_INTERSECTS(geometry, POINT(0 0))"})).fails("unsupported_filter");
    for bad in [
        json!({"bbox": [45, 120, 46, 121]}),
        json!({"bbox": [0, 0, 1]}),
        json!({"datetime": "last summer"}),
        json!({"filter": "platform == "}),
    ] {
        server.call("stac_search", &bad).fails("invalid_argument");
    }
    let cursor = server.call("stac_search", &json!({"datetime": "2024"})).ok()["cursor"].take();
    assert_contains(
        server.call("stac_search", &json!({"cursor": cursor, "datetime": "2023"})).fails("invalid_argument"),
        "another datetime",
    );
    server.call("stac_search", &json!({"cursor": "c0"})).fails("not_found");
    assert_eq!(server.read("history://recent-searches")["searches"][0]["arguments"]["datetime"], "2024");
}

/// Five a page, whatever is asked.
fn paged_api(all: Vec<Value>, kind: &'static str) -> Mock {
    Mock::start(move |asked| {
        if asked.path == "/" {
            return root(asked, if kind == "get" { "GET" } else { "POST" }, &[]);
        }
        let place = asked.query.get("from").or(asked.headers.get("x-from")).map(|from| from.parse().unwrap());
        let from = place.or(asked.body["from"].as_u64()).unwrap_or(0) as usize;
        if ["merge", "header"].contains(&kind) && asked.body["datetime"].is_null() {
            return Said::text(400, "the first request's body was lost");
        }
        let (href, to) = (format!("{}/search", asked.base), from + 5);
        let next = match kind {
            "get" => json!({"href": format!("search?from={to}")}),
            "post" => json!({"href": href, "method": "POST", "body": {"from": to}}),
            "merge" => json!({"href": href, "method": "POST", "merge": true, "body": {"from": to}}),
            "header" => json!({"href": href, "method": "POST", "merge": true, "headers": {"X-From": to.to_string()}}),
            "overlap" => json!({"href": format!("{href}?from={}", to - 2)}),
            "itself" => json!({"href": href, "method": "POST", "body": asked.body}),
            _ => json!({"href": format!("{href}?token={}", asked.number)}),
        };
        page(&all[from..to.min(all.len())], Some(next).filter(|_| to < all.len()))
    })
}

fn check_paging(all: &[Value]) {
    let (space, expected) = (Space::new(), Vec::from_iter(all.iter().map(|item| item["id"].as_str().unwrap())));
    let mocks =
        ["get", "post", "merge", "header", "overlap", "itself", "treadmill"].map(|kind| paged_api(all.to_vec(), kind));
    let mut server = space.serve_allowing(&mocks.each_ref());
    let search = |mock: &Mock| json!({"catalog_url": mock.url("/"), "datetime": "2000/2030", "limit": 7});
    for mock in &mocks[..5] {
        let first = server.call("stac_search", &search(mock)).ok();
        assert!(
            ids(&first) == expected[..7] && first["cursor"].is_string() && first["warnings"] == json!([]),
            "{first}"
        );
        assert_eq!(all_ids(&mut server, &search(mock)), expected);
    }
    for mock in &mocks[5..] {
        let result = server.call("stac_search", &search(mock)).ok();
        assert!(ids(&result) == expected[..5] && result["cursor"].is_null() && result["matched"].is_null(), "{result}");
        warning(&result, "search_incomplete");
        assert!(mock.take().len() <= 3);
    }
}

#[test]
fn every_kind_of_next_link_is_followed_and_a_loop_is_noticed() {
    check_paging(&items()[..18]);
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn a_real_search_result_served_five_a_page_gives_seven_and_a_cursor() {
    let result: Value =
        serde_json::from_slice(&std::fs::read(real("stac/sentinel2_search_result.json")).unwrap()).unwrap();
    check_paging(result["features"].as_array().unwrap());
}

#[test]
fn what_a_server_declares_is_sent_to_it() {
    let space = Space::new();
    let api = |method: &'static str, classes: &'static [&'static str]| {
        Mock::start(
            move |asked| if asked.path == "/" { root(asked, method, classes) } else { page(&items()[..1], None) },
        )
    };
    let posting = api("POST", &["/item-search#query", "/item-search#sort", "/item-search#filter", "/cql2-json"]);
    let getting = api("GET", &["/item-search#sort", "/item-search#filter", "/cql2-text", "/basic-spatial-functions"]);
    let mut server = space.serve_allowing(&[&posting, &getting]);
    let mut sent = |mock: &Mock, more: Value| {
        let result = server
            .call("stac_search", &with(&more, json!({"catalog_url": mock.url("/"), "sortby": ["-datetime"]})))
            .ok();
        (mock.take().pop().unwrap(), result["done_locally"].clone())
    };
    let (asked, local) = sent(
        &posting,
        json!({"query": ["eo:cloud_cover<5"], "filter": "platform = 'it''s'", "datetime": "2024-06-01"}),
    );
    let expected = json!({
        "query": {"eo:cloud_cover": {"lt": 5}}, "filter": {"op": "=", "args": [{"property": "platform"}, "it's"]}, "filter-lang": "cql2-json",
        "datetime": "2024-06-01T00:00:00Z/2024-06-01T23:59:59.999Z", "sortby": [{"field": "properties.datetime", "direction": "desc"}], "limit": 11,
    });
    // The mock gives an item of January all the same.
    assert_eq!((asked.body, local), (expected, json!(["datetime"])));
    let (asked, local) = sent(&posting, json!({"filter": "platform LIKE 'a%'"}));
    assert_eq!((&asked.body["filter"], local), (&Value::Null, json!(["conditions"])));
    let filter = "platform = 'a&b=c#' AND S_INTERSECTS(geometry, POINT(0 0))";
    let (asked, _) = sent(&getting, json!({"filter": filter, "bbox": [0, 0, 1.5, 1], "ids": ["n0", "n1"]}));
    let query = ["filter", "filter-lang", "bbox", "ids", "sortby"].map(|name| asked.query[name].as_str());
    assert_eq!(query, [filter, "cql2-text", "0.0,0.0,1.5,1.0", "n0,n1", "-properties.datetime"]);
}

#[test]
fn a_static_catalog_is_searched_alike_on_disk_and_on_a_server() {
    let space = Space::new();
    let link = |relation: &str, href: String| json!({"rel": relation, "href": href});
    let links = (0..50)
        .map(|n| link("item", format!("./n{n}/n{n}.json")))
        .chain([link("item", "./gone.json".into()), link("child", "../catalog.json".into())]);
    space.write(
        "tree/catalog.json",
        format!(
            "\u{feff}{}",
            json!({"type": "Catalog", "id": "tree", "links": [link("child", "scenes/collection.json".into())]})
        ),
    );
    space.write(
        "tree/scenes/collection.json",
        with(&collection("scenes", "Scenes"), json!({"links": Value::from_iter(links)})).to_string(),
    );
    items()
        .iter()
        .take(50)
        .enumerate()
        .for_each(|(n, item)| space.write(&format!("tree/scenes/n{n}/n{n}.json"), item.to_string()));
    let mock = Mock::files(space.path(""));
    let mut server = space.serve_allowing(&[&mock]);
    for (catalog, red) in [
        ("tree".to_owned(), "../tree/scenes/n31/red.tif".to_owned()),
        (mock.url("/tree/catalog.json"), mock.url("/tree/scenes/n31/red.tif")),
    ] {
        let search = json!({"catalog_url": catalog, "collections": "scenes", "datetime": "2024-02", "bbox": [0, 0, 44.5, 1], "limit": 6});
        assert_eq!(all_ids(&mut server, &search), numbered(31..45));
        let result = server
            .call("stac_search", &with(&search, json!({"limit": 100, "output": "found/items.json", "overwrite": true})))
            .ok();
        assert_contains(warning(&result, "broken_link"), "gone.json");
        let written: Value = serde_json::from_slice(&space.read("found/items.json")).unwrap();
        assert_eq!((&written["features"][0]["assets"]["red"]["href"], &result["matched"]), (&json!(red), &json!(14)));
    }
    assert_eq!(ogr_features(&space, "found/items.json").len(), 14);
    for (catalog, code) in [
        ("sites.geojson", "not_stac"),
        ("dem.tif", "unreadable_dataset"),
        ("earth-search", "host_not_allowed"),
        ("../outside", "outside_workspace"),
    ] {
        server.call("stac_search", &json!({"catalog_url": catalog})).fails(code);
    }
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn a_real_static_catalog_is_searched_and_its_assets_are_described() {
    let space = Space::new();
    let mut server = space.serve_real_data();
    let search = json!({"catalog_url": real("stac/landsat_catalog"), "datetime": "2018-06", "sortby": "id"});
    assert_eq!(all_ids(&mut server, &search), ["LC80140332018166LGN00", "LC80300332018166LGN00"]);
    assert_eq!(all_ids(&mut server, &with(&search, json!({"bbox": [-76, 38, -74, 39]}))), ["LC80140332018166LGN00"]);
    let assets = server
        .call("stac_describe", &json!({"catalog_url": real("stac/sentinel2_item_scale_offset.json"), "what": "assets"}))
        .ok();
    let red = &assets["assets"].as_array().unwrap().iter().find(|asset| asset["key"] == "red").unwrap()["bands"][0];
    assert_eq!(
        [&red["common_name"], &red["data_type"], &red["scale"]],
        [&json!("red"), &json!("uint16"), &json!(0.0001)]
    );
    let described = server
        .call(
            "stac_describe",
            &json!({"catalog_url": real("stac/sentinel2_collection.json"), "collection_id": "sentinel-2-l2a"}),
        )
        .ok();
    assert_eq!(described["collection"]["item_assets"][0], "AOT");
}
