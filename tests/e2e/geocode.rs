//! `geocode`, by a service and by a layer.

use std::time::Duration;

use crate::support::*;

fn geocode(server: &mut Server, name: &str) -> Reply {
    server.call("geocode", &json!({"place_name": name}))
}

#[test]
fn a_service_is_asked_once_for_each_name_and_once_a_second() {
    let space = Space::new();
    let mock = Mock::start(|asked| match asked.query["q"].as_str() {
        "Nowhere" => Said::json(json!([])),
        "Blocked" => Said::text(403, "<html>"),
        name => Said::json(
            json!([{"display_name": name, "lat": "46.5", "lon": "11.3", "boundingbox": ["46.4", "46.6", "11.2", "11.4"], "type": "city", "licence": "Data © the mock"}]),
        ),
    });
    geocode(&mut space.serve_allowing(&[&mock]), "Bozen").fails("unknown_tool");
    let flags = ["--geocoder", &mock.url("/")];
    let mut server = space.serve_with(&flags);
    let names = ["Bozen", "A&limit=9 #ü", "Nowhere"];
    let ids = names.map(|name| server.begin("geocode", &json!({"place_name": name})));
    let [city, odd, nowhere] = ids.map(|id| server.reply(id).ok());
    assert_eq!(
        city["places"],
        json!([{"name": "Bozen", "kind": "city", "point": [11.3, 46.5], "bbox": [11.2, 46.4, 11.4, 46.6]}])
    );
    assert_eq!([&city["attribution"], &odd["places"][0]["name"]], ["Data © the mock", names[1]]);
    warning(&nowhere, "no_places");
    let asked = mock.take();
    assert!(asked.len() == 3 && asked.windows(2).all(|pair| pair[1].at - pair[0].at >= Duration::from_secs(1)));
    assert!(asked[0].headers["user-agent"].starts_with("geowarrant/"));
    assert_eq!((geocode(&mut space.serve_with(&flags), " bozen ").ok(), mock.take().len()), (city, 0));
    geocode(&mut server, "Blocked").fails("remote_failed");
}

#[test]
fn a_layer_is_searched_without_regard_to_case_or_accents() {
    let space = Space::new();
    let place = |west: f64, name: &str, state: &str| {
        (format!("POLYGON(({west} 40,{west}.5 40,{west} 41,{west} 40))"), json!({"name": name, "state": state}))
    };
    space.write(
        "places.geojson",
        layer_of(
            4326,
            &[
                place(0.0, "Springfield", "Ohio"),
                place(2.0, "Springfield", "Illinois"),
                place(4.0, "São Tomé", ""),
                place(6.0, "West Springfield", "Ohio"),
            ],
        ),
    );
    let mut server = space.serve_with(&["--geocoder", "places.geojson"]);
    let mut boxes = |name| {
        geocode(&mut server, name).ok()["places"]
            .as_array()
            .unwrap()
            .iter()
            .map(|place| place["bbox"][0].as_f64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [boxes("springfield"), boxes("Springfield, illinois"), boxes("SAO TOME"), boxes("West"), boxes("Spring")],
        [&[0.0, 2.0][..], &[2.0], &[4.0], &[6.0], &[]]
    );
    warning(&geocode(&mut server, "Springfield").ok(), "ambiguous_place");
    assert_contains(
        geocode(&mut space.serve_with(&["--geocoder", "absent.gpkg"]), "a").fails("not_found"),
        "--geocoder",
    );
}

#[test]
#[ignore = "needs GEOWARRANT_TEST_DATA"]
fn a_real_country_across_the_antimeridian_has_a_narrow_box() {
    let flags = ["--workspace", ".", "--workspace", &real(""), "--geocoder", &real("vector/countries.fgb")];
    let space = Space::new();
    let bbox = geocode(&mut space.serve_with(&flags), "fiji").ok()["places"][0]["bbox"].take();
    assert_near(&bbox, [177.3, -18.3, -179.8, -16.0], 0.2);
}
