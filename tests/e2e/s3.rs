//! `s3://` as input and output, against MinIO. GDAL's own S3 client checks what arrived.

use std::process::Command;

use crate::support::*;

const KEYS: [&str; 2] = ["geowarrant-user", "geowarrant-password"];

fn bucket(space: &Space, password: &str, minio: &Service) {
    let keys = format!("access_key_id = '{}'\nsecret_access_key = '{password}'", KEYS[0]);
    space.configure(format!("[[network.bucket]]\nname = 'results'\nendpoint = '{}'\n{keys}", minio.url()));
}

fn start(space: &Space) -> Service {
    std::fs::create_dir_all(space.outside("s3/results")).unwrap();
    let minio = Service::minio(&space.outside("s3"), KEYS);
    bucket(space, KEYS[1], &minio);
    minio
}

fn by_gdal(minio: &Service, program: &str, flags: &[&str], key: &str) -> String {
    let settings = [
        ("AWS_S3_ENDPOINT", minio.host.as_str()),
        ("AWS_HTTPS", "NO"),
        ("AWS_VIRTUAL_HOSTING", "FALSE"),
        ("no_proxy", "*"),
    ];
    let keys = [("AWS_ACCESS_KEY_ID", KEYS[0]), ("AWS_SECRET_ACCESS_KEY", KEYS[1])];
    succeed(Command::new(program).envs(settings).envs(keys).args(flags).arg(format!("/vsis3/results/{key}")))
}

#[test]
fn an_output_is_uploaded_where_writing_is_allowed_and_reads_back() {
    let space = Space::new();
    let minio = start(&space);
    let (output, before) = ("s3://results/out/land cover+ü.tif", space.visible_files());
    let copy = json!({"uri": "landcover.tif", "output": output});
    assert_contains(space.serve().call("raster_convert", &copy).fails("write_not_allowed"), "--allow-write");
    space
        .serve_with(&["--allow-write", "s3://results", "--read-only"])
        .call("raster_query", &with(&copy, json!({"geometry": [0, 0, 1, 1]})))
        .fails("read_only");

    let mut server = space.serve_with(&["--allow-write", "s3://results/out"]);
    for outside in ["s3://results/outer/a.tif", "s3://results/out/../a.tif"] {
        server.call("raster_convert", &io("dem.tif", outside, json!({}))).fails("write_not_allowed");
    }
    assert_eq!(server.call("raster_convert", &copy).ok()["output"]["uri"], output);
    let checksum = |text: &str| text.lines().find(|line| line.contains("Checksum")).unwrap().to_owned();
    let arrived = || by_gdal(&minio, "gdalinfo", &["-checksum"], &output["s3://results/".len()..]);
    assert_eq!(checksum(&arrived()), checksum(&space.run("gdalinfo -checksum landcover.tif")));
    assert_contains(&arrived(), "Categories");
    assert_eq!(server.stats(output), server.stats("landcover.tif"));
    server.call("raster_convert", &copy).fails("output_exists");
    let replaced = server.call("raster_convert", &io("dem.tif", output, json!({}))).ok()["replaced"][0].take();
    assert!(!arrived().contains("Categories"), "the old sidecar is gone");
    assert_eq!(server.stats(output), server.stats("dem.tif"));

    assert_eq!(space.visible_files(), before);
    let records: String =
        space.files(".preflight/provenance").iter().map(|name| String::from_utf8(space.read(name)).unwrap()).collect();
    assert!(records.contains(output) && KEYS.iter().all(|key| !records.contains(key)));
    server
        .call("stac_edit", &json!({"action": "create", "catalog_url": "stac", "fields": {"description": "Results"}}))
        .ok();
    server
        .call(
            "stac_edit",
            &json!({"action": "create", "catalog_url": "stac", "item_id": "dem", "uri": output, "datetime": "2020"}),
        )
        .ok();
    let item: Value = serde_json::from_slice(&space.read("stac/dem/dem.json")).unwrap();
    assert_eq!(item["assets"]["data"]["href"], output);
    assert_contains(item["properties"]["processing:lineage"].as_str().unwrap(), "raster_convert made");

    // Its endpoint is open to `s3://` alone.
    server.call("raster_info", &json!({"uri": format!("{}/results/a.tif", minio.url())})).fails("host_not_allowed");
    bucket(&space, "a-wrong-password", &minio);
    assert_contains(
        space.serve().call("raster_info", &json!({"uri": output})).fails("remote_denied"),
        "SignatureDoesNotMatch",
    );
    server.call("workspace_manage", &json!({"action": "restore", "uri": replaced["trash_id"]})).ok();
    assert_eq!(server.stats("s3/results/out/land cover+ü.tif"), server.stats("landcover.tif"));
}

#[test]
fn a_shapefile_arrives_whole_and_a_geopackage_keeps_its_other_layers() {
    let space = Space::new();
    let minio = start(&space);
    let mut server = space.serve_with(&["--allow-write", "s3://results"]);
    server.call("vector_convert", &json!({"uri": "sites.geojson", "output": "s3://results/sites.shp"})).ok();
    let arrived = by_gdal(&minio, "ogrinfo", &["-al"], "sites.shp");
    assert!(arrived.contains("Feature Count: 3") && arrived.contains("WGS 84"), "{arrived}");
    let layer =
        |name: &str| json!({"uri": "s3://results/sites.shp", "output": "s3://results/all.gpkg", "output_layer": name});
    server.call("vector_convert", &layer("first")).ok();
    server.call("vector_convert", &layer("second")).ok();
    server.call("vector_convert", &layer("second")).fails("output_exists");
    assert_eq!(by_gdal(&minio, "ogrinfo", &["-al"], "all.gpkg").matches("Feature Count: 3").count(), 2);
}

#[test]
fn a_folder_or_pattern_of_parquet_is_one_table() {
    let space = Space::new();
    let minio = start(&space);
    space.oracle("tables", &["strips"]);
    by_gdal(&minio, "gdal", &["vsi", "sync", "-r", "-j", "4", &format!("{}/", space.path("up").display())], "");
    let mut server = space.serve();
    for (end, count) in [("", 40_000), ("/", 40_000), ("/*/*.parquet", 40_000), ("/strip=[12]/*", 20_000)] {
        let uri = format!("s3://results/the places+ü{end}");
        assert_eq!(server.call("vector_info", &json!({"uri": uri})).ok()["feature_count"], count, "{uri}");
    }
    // The box lies across the first two strips.
    let uri = "s3://results/the places+ü/";
    let query = io(uri, "near.gpkg", json!({"geometry": [9.85, 2.05, 10.05, 2.15]}));
    server.justified("vector_query", &query).ok();
    let rows = ogr_rows(&space, "near.gpkg");
    assert_eq!(
        json!(rows),
        json!([with(&rows[0], json!({"n": 9921, "strip": 0})), with(&rows[1], json!({"n": 10021, "strip": 1}))])
    );
    let record = server.call("provenance", &json!({"action": "lineage", "uri": "near.gpkg"})).ok().to_string();
    assert_contains(&record, uri);
    server.call("vector_info", &json!({"uri": "s3://results/nothing/*"})).fails("not_found");
    assert_contains(
        server.call("vector_info", &json!({"uri": "s3://results/other/"})).fails("unreadable_dataset"),
        "a.tif",
    );
}
