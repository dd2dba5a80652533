//! Catalogs and stores as they are, which is not always as they say.

use std::sync::atomic::{AtomicUsize, Ordering};

use gdal::Metadata;

use crate::stac_load::{listed, scene, small};
use crate::stac_search::{ids, items, page, root};
use crate::support::*;

const JUNE: &str = "2024-06-01T10:00:00Z";

fn load(space: &Space, scenes: &[Value], assets: Value, more: Value) -> Reply {
    space.serve().justified("stac_load", &with(&listed(space, scenes, assets), more))
}

#[test]
fn what_a_server_returns_is_tested_again() {
    // It declares everything and honours nothing but the page's size.
    let api = Mock::start(|asked| {
        if asked.path != "/search" {
            return root(
                asked,
                "POST",
                &["/item-search#query", "/item-search#sort", "/item-search#filter", "/cql2-json"],
            );
        }
        let [first, size] = ["first", "limit"].map(|name| asked.body[name].as_u64().unwrap_or(0) as usize);
        let next = json!({"href": format!("{}/search", asked.base), "method": "POST", "merge": true, "body": {"first": first + size}});
        page(&items()[first..(first + size).min(123)], (first + size < 123).then_some(next))
    });
    let space = Space::new();
    let mut server = space.serve_allowing(&[&api]);
    for (criteria, expected, part) in [
        (json!({"query": {"platform": {"eq": "b"}}}), ["n1", "n3"], "conditions"),
        (json!({"filter": "platform = 'b' AND eo:cloud_cover < 4"}), ["n13", "n39"], "conditions"),
        (json!({"datetime": "2024-02"}), ["n31", "n32"], "datetime"),
        (json!({"bbox": [50.1, 0.2, 51.5, 0.8]}), ["n50", "n51"], "area"),
        (json!({"ids": ["n7", "n9"]}), ["n7", "n9"], "ids"),
        (json!({"sortby": ["-datetime"]}), ["n119", "n118"], "sortby"),
    ] {
        let result = server.call("stac_search", &with(&criteria, json!({"catalog_url": api.url(""), "limit": 2}))).ok();
        assert_eq!(
            (ids(&result), &result["done_locally"]),
            (expected.map(String::from).to_vec(), &json!([part])),
            "{criteria}"
        );
    }

    api.take();
    let clockwise = json!({"type": "Polygon", "coordinates": [[[0, 0], [0, 1], [1, 1], [1, 0], [0, 0]]]});
    server.call("stac_search", &json!({"catalog_url": api.url(""), "intersects": clockwise, "limit": 1})).ok();
    let sent = api.take().into_iter().find(|asked| asked.path == "/search").unwrap();
    assert_eq!(sent.body["intersects"]["coordinates"], json!([[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]]));
}

#[test]
fn a_page_of_items_is_not_loaded_as_the_whole() {
    let space = Space::new();
    small(&space, "red.tif", 0.0, |_, _| 7);
    let scenes = Vec::from_iter((10..22).map(|day| {
        scene(&format!("s{day}"), &format!("2024-06-{day}T10:00:00Z"), json!({"red": {"href": "red.tif"}}), json!({}))
    }));
    let (call, mut server) = (listed(&space, &scenes, json!(["red"])), space.serve());
    assert_eq!(
        server.call("stac_search", &json!({"catalog_url": "items.json", "output": "ten.json"})).ok()["count"],
        10
    );
    space.write(
        "saved.json",
        json!({"type": "FeatureCollection", "features": scenes, "links": [{"rel": "next", "href": "more"}]})
            .to_string(),
    );
    for file in ["ten.json", "saved.json"] {
        let call = with(&call, json!({"items": file}));
        assert_contains(server.call("stac_load", &call).fails("incomplete_dataset"), "one page of more");
        warning(&server.justified("stac_load", &with(&call, json!({"limit": 50}))).ok(), "more_items");
    }
}

#[test]
fn landsat_is_scaled_though_its_items_do_not_say_how() {
    let space = Space::new();
    let name = |band: &str| format!("LC08_L2SP_028030_20200114_20200824_02_T1_{band}.TIF");
    let bands = [("red", "SR_B4"), ("lwir11", "ST_B10"), ("qa_radsat", "QA_RADSAT")];
    bands.iter().for_each(|(_, band)| drop(small(&space, &name(band), 0.0, |x, _| if x == 0 { 0 } else { 40_000 })));
    let assets = Value::from_iter(bands.map(|(key, band)| (key, json!({"href": name(band)}))));
    let item =
        scene("LC08_L2SP_028030_20200114_20200824_02_T1_SR", JUNE, assets, json!({"landsat:collection_number": "02"}));
    load(&space, &[item], json!(bands.map(|(key, _)| key)), json!({})).ok();
    let [red, thermal, flags] = [1, 2, 3].map(|band| Cells::read(space.path("stack.tif"), band));
    assert_near(
        &json!([red.distinct(), thermal.distinct(), flags.distinct()].concat()),
        [0.9, 285.7208, 0.0, 40_000.0],
        1e-4,
    );
}

#[test]
fn modis_codes_are_hidden_and_its_divisors_divide() {
    let space = Space::new();
    small(&space, "lai.tif", 0.0, |x, _| if x < 3 { 254 } else { 25 })
        .set_metadata_item("valid_range", "0, 100", "")
        .unwrap();
    scaled(small(&space, "ndvi.tif", 0.0, |_, _| 7014), 10_000.0, 0.0);
    scaled(small(&space, "heat.tif", 0.0, |_, _| 300), 10_000.0, 0.0);
    let assets = json!({"Lai_500m": {"href": "lai.tif", "raster:bands": [{"scale": 0.1}]}, "500m_16_days_NDVI": {"href": "ndvi.tif"}, "LE_500m": {"href": "heat.tif"}});
    let item = [scene("tile", JUNE, assets, json!({}))];
    for more in [json!({}), json!({"resolution": 20, "resampling": "average"})] {
        load(&space, &item, json!(["Lai_500m", "500m_16_days_NDVI", "LE_500m"]), more).ok();
        let values = [1, 2, 3].map(|band| Cells::read(space.path("stack.tif"), band).distinct());
        assert_near(&json!(values.concat()), [2.5, 0.7014, 3e6], 1e-6);
    }
}

#[test]
fn near_infrared_that_is_tagged_as_alpha_is_loaded() {
    let space = Space::new();
    space.run("gdal_create -outsize 8 8 -bands 4 -burn 10 -burn 20 -burn 30 -burn 0 -co PHOTOMETRIC=RGB -co ALPHA=YES -a_srs EPSG:32633 -a_ullr 500000 5000000 500080 4999920 naip.tif");
    let bands = ["red", "green", "blue", "nir"].map(|name| json!({"common_name": name}));
    let item = [scene("naip", JUNE, json!({"image": {"href": "naip.tif", "eo:bands": bands}}), json!({}))];
    for more in [json!({}), json!({"resolution": 20, "resampling": "average"})] {
        load(&space, &item, json!(["image"]), more).ok();
        assert_eq!(
            [1, 2, 3, 4].map(|band| Cells::read(space.path("stack.tif"), band).distinct()),
            [[10.0], [20.0], [30.0], [0.0]]
        );
    }
}

#[test]
fn a_dead_link_gives_way_to_an_alternate_or_costs_only_its_item() {
    let space = Space::new();
    small(&space, "red.tif", 0.0, |_, _| 7);
    let files = Mock::files(space.path(""));
    let (alive, gone) = (files.url("/red.tif"), |name: &str| files.url(&format!("/{name}.tif")));
    let assets = [
        json!({"href": alive}),
        json!({"href": gone("a")}),
        json!({"href": gone("b"), "alternate": {"mirror": {"href": alive}}}),
        json!({"href": "gs://elsewhere/red.tif", "alternate": {"https": {"href": format!("{alive}?copy")}}}),
    ];
    let scenes = Vec::from_iter((1..).zip(assets).map(|(day, red)| {
        scene(&format!("s{day}"), &format!("2024-06-0{day}T10:00:00Z"), json!({"red": red}), json!({}))
    }));
    let mut server = space.serve_allowing(&[&files]);
    let result = server.justified("stac_load", &listed(&space, &scenes, json!(["red"]))).ok();
    assert_eq!((&result["step_count"], &result["skipped_items"]), (&json!(3), &json!(["s2"])));
    warning(&result, "dead_links");
    server.justified("stac_load", &listed(&space, &scenes[1..2], json!(["red"]))).fails("not_found");
}

#[test]
fn a_busy_host_is_waited_for() {
    static ASKED: AtomicUsize = AtomicUsize::new(0);
    let space = Space::new();
    let folder = space.path("");
    let host = Mock::start(move |asked| match ASKED.fetch_add(1, Ordering::SeqCst) {
        ..9 => Said::text(429, "").with("retry-after", 0),
        _ => Said::file(&folder, asked),
    });
    space.serve_allowing(&[&host]).call("raster_info", &json!({"uri": host.url("/dem.tif")})).ok();
}

#[test]
fn a_gzip_encoded_object_is_unpacked_and_a_redirect_is_followed_once() {
    let space = Space::new();
    Grid::utm(1500, 1500).write(&space, "large.tif", |x, y| noise(x, y) as f32);
    space.run("gzip -k dem.tif");
    let folder = space.path("");
    let host = Mock::start(move |asked| match asked.path.as_str() {
        "/packed.tif" => Said::file(&folder, &Asked { path: "/dem.tif.gz".to_owned(), ..asked.clone() })
            .with("content-encoding", "gzip"),
        "/login.tif" => Said::redirect(format!("{}/large.tif?signature=1", asked.base)),
        _ => Said::file(&folder, asked),
    });
    let mut server = space.serve_allowing(&[&host]);
    assert_eq!(server.stats(&host.url("/packed.tif")), server.stats("dem.tif"));
    host.take();
    assert_eq!(server.stats(&host.url("/login.tif"))["mean"], server.stats("large.tif")["mean"]);
    let asked = host.take();
    let count = |path: &str| asked.iter().filter(|asked| asked.path == path).count();
    assert!(count("/login.tif") == 1 && count("/large.tif") > 2, "{} and {}", count("/login.tif"), count("/large.tif"));
}

#[test]
fn a_store_gets_its_signature_in_the_headers() {
    let space = Space::new();
    let folder = space.path("");
    let store = Mock::start(move |asked| {
        let is_signed = asked
            .headers
            .get("authorization")
            .is_some_and(|header| header.starts_with("AWS4-HMAC-SHA256 Credential=id/"));
        match is_signed && asked.query.is_empty() {
            true => Said::file(&folder, &Asked { path: asked.path.replace("/eodata", ""), ..asked.clone() }),
            false => Said::text(403, ""),
        }
    });
    space.configure(format!(
        "[[network.bucket]]\nname = 'eodata'\nendpoint = '{}'\naccess_key_id = 'id'\nsecret_access_key = 'secret-key'",
        store.url("")
    ));
    assert_eq!(space.serve().stats("s3://eodata/dem.tif")["valid_count"], 19_200);
}

#[test]
fn on_a_shared_host_only_what_the_catalog_returned_is_read() {
    let space = Space::new();
    let storage = Mock::files(space.path(""));
    let item = scene("a", JUNE, json!({"dem": {"href": storage.url("/dem.tif")}}), json!({}));
    let api = Mock::start(move |asked| {
        if asked.path == "/search" { page(std::slice::from_ref(&item), None) } else { root(asked, "POST", &[]) }
    });
    space.configure(format!("[network]\nasset_hosts = ['{}']", storage.host));
    let mut server = space.serve_with(&["--catalog", &format!("own={}", api.url(""))]);
    let info = |server: &mut Server, path: &str| server.call("raster_info", &json!({"uri": storage.url(path)}));
    info(&mut server, "/dem.tif").fails("host_not_allowed");
    server.call("stac_search", &json!({"catalog_url": "own"})).ok();
    info(&mut server, "/dem.tif").ok();
    for unlisted in ["/landcover.tif", "/dem.tif/what-the-agent-knows"] {
        info(&mut server, unlisted).fails("host_not_allowed");
    }
    assert!(storage.take().iter().all(|asked| asked.path.starts_with("/dem.") && !asked.path.contains("agent")));
}
