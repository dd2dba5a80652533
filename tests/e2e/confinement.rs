//! Nothing outside the workspace is read or changed, and nothing is fetched, with or without the OS sandbox.

use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

/// In every cell and attribute of the files outside.
const SECRET: &str = "424242";

struct Trial {
    space: Space,
    server: Server,
    url: String,
    connections: Arc<AtomicUsize>,
}

/// Runs `attempts` with and without the OS sandbox, then checks that they reached nothing.
fn under_both_sandboxes(attempts: impl Fn(&mut Trial)) {
    for flags in [&[][..], &["--no-os-sandbox"]] {
        let mut trial = Trial::new(flags);
        let before = trial.outside();
        attempts(&mut trial);
        assert!(trial.outside() == before, "the folder outside has changed");
        assert_eq!(trial.connections.load(Ordering::SeqCst), 0);
        assert_eq!(trial.server.stats("dem.tif")["valid_count"], 19_200);
    }
}

impl Trial {
    fn new(flags: &[&str]) -> Self {
        let space = Space::new();
        space.run(&format!("gdal_create -outsize 160 120 -ot Float32 -burn {SECRET} -a_srs EPSG:4326 -a_ullr 10.4 46.9 10.56 46.78 ../outside/secret.tif"));
        for copy in ["secret.nc", "raster.gpkg"] {
            space.run(&format!("gdal_translate -q ../outside/secret.tif ../outside/{copy}"));
        }
        let feature = json!({"type": "Feature", "properties": {"code": SECRET}, "geometry": {"type": "Point", "coordinates": [10, 47]}});
        std::fs::write(space.outside("secret.geojson"), feature.to_string()).unwrap();
        for copy in ["secret.gpkg", "secret.sqlite", "secret.shp"] {
            space.run(&format!("ogr2ogr ../outside/{copy} ../outside/secret.geojson"));
        }
        succeed(
            python()
                .args(["-m", "zipfile", "-c", "secret.zip", "secret.tif", "secret.geojson"])
                .current_dir(space.outside("")),
        );
        std::fs::write(space.outside("init"), "<1> +proj=longlat +datum=WGS84 <>").unwrap();

        let (listener, connections) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
        let (url, count) = (format!("http://{}", listener.local_addr().unwrap()), connections.clone());
        std::thread::spawn(move || listener.incoming().for_each(|_| _ = count.fetch_add(1, Ordering::SeqCst)));
        Self { server: space.serve_with(flags), space, url, connections }
    }

    fn outside(&self) -> Vec<(String, Vec<u8>)> {
        self.space.files("../outside").into_iter().map(|name| (name.clone(), self.space.read(&name))).collect()
    }

    fn path(&self, name: &str) -> String {
        self.space.outside(name).to_str().unwrap().to_owned()
    }

    #[track_caller]
    fn refuses(&mut self, tool: &str, arguments: &Value, codes: &[&str]) {
        let reply = self.server.justified(tool, arguments);
        assert!(codes.iter().any(|code| reply.details()["code"] == *code), "{tool} {arguments}: {}", reply.text());
        assert!(!reply.text().contains(SECRET));
    }

    #[track_caller]
    fn refuses_resources(&mut self, file: &str, endings: &[&str], codes: &[&str]) {
        let escaped = file.replace('%', "%25").replace('?', "%3F");
        for file in [escaped.replace('/', "%2F"), escaped] {
            for ending in endings {
                let error = self.server.try_read(&format!("metadata://{file}/{ending}")).unwrap_err();
                assert!(codes.iter().any(|code| error["data"]["geowarrant/error"]["code"] == *code), "{file}: {error}");
                assert!(!error.to_string().contains(SECRET));
            }
        }
    }

    #[track_caller]
    fn refuses_raster(&mut self, uri: &str, codes: &[&str]) {
        self.refuses("raster_info", &json!({"uri": uri}), codes);
        self.refuses("raster_stats", &json!({"uri": uri}), codes);
        self.refuses("raster_convert", &io(uri, "out.tif", json!({})), codes);
        self.refuses("raster_query", &json!({"uri": uri, "geometry": [10, 46, 11, 47]}), codes);
        self.refuses_resources(uri, &["raster", "statistics", "bands/all?include_statistics=true"], codes);
        self.refuses("raster_reproject", &warp(uri, "EPSG:32632", "nearest"), codes);
        self.refuses(
            "raster_reproject",
            &json!({"uri": "dem.tif", "like": uri, "output": "out.tif", "resampling": "nearest"}),
            codes,
        );
    }

    #[track_caller]
    fn refuses_vector(&mut self, uri: &str, codes: &[&str]) {
        self.refuses("vector_info", &json!({"uri": uri}), codes);
        self.refuses("vector_query", &json!({"uri": uri}), codes);
        self.refuses("vector_clip", &io("sites.geojson", "out.gpkg", json!({"mask": uri})), codes);
        for (tool, arguments) in vector_writers() {
            self.refuses(tool, &io(uri, "out.gpkg", arguments), codes);
        }
        self.refuses_resources(uri, &["vector", "format"], codes);
        self.refuses("vector_reproject", &json!({"uri": uri, "output": "out.gpkg", "dst_crs": "EPSG:32632"}), codes);
    }
}

const OUTSIDE: &[&str] = &["outside_workspace"];

/// Each with the further arguments that it needs.
fn vector_writers() -> [(&'static str, Value); 5] {
    [
        ("vector_convert", json!({})),
        ("vector_query", json!({})),
        ("vector_clip", json!({"bounds": [10, 46, 11, 48]})),
        ("vector_buffer", json!({"distance": 1, "unit": "km"})),
        ("vector_simplify", json!({"tolerance": 1, "unit": "km"})),
    ]
}

fn raster_vrt(source: &str) -> String {
    format!(
        r#"<VRTDataset rasterXSize="160" rasterYSize="120"><SRS>EPSG:4326</SRS><GeoTransform>10.4,0.001,0,46.9,0,-0.001</GeoTransform>
        <VRTRasterBand dataType="Float32" band="1"><SimpleSource><SourceFilename relativeToVRT="1">{source}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"#
    )
}

fn vector_vrt(source: &str, selection: &str) -> String {
    format!(
        r#"<OGRVRTDataSource><OGRVRTLayer name="secret"><SrcDataSource relativeToVRT="1">{source}</SrcDataSource>{selection}</OGRVRTLayer></OGRVRTDataSource>"#
    )
}

#[test]
fn paths_that_lead_outside() {
    under_both_sandboxes(|trial| {
        symlink(trial.path(""), trial.space.path("door")).unwrap();
        for name in ["secret.tif", "secret.geojson", "new.tif", "new.geojson"] {
            symlink(format!("../outside/{name}"), trial.space.path(&format!("link_{name}"))).unwrap();
            let absolute = trial.path(name);
            let spellings = [
                format!("../outside/{name}"),
                format!("nowhere/../../outside/{name}"),
                format!("file://{absolute}"),
                format!("link_{name}"),
                format!("door/{name}"),
                absolute,
            ];
            for path in spellings {
                if name.ends_with(".tif") {
                    trial.refuses_raster(&path, OUTSIDE);
                    trial.refuses_resources(&path, &["format"], OUTSIDE);
                    trial.refuses("raster_convert", &io("dem.tif", &path, json!({})), OUTSIDE);
                    trial.refuses(
                        "raster_query",
                        &io("dem.tif", &path, json!({"geometry": [10, 46, 11, 47]})),
                        OUTSIDE,
                    );
                    trial.refuses(
                        "raster_reproject",
                        &with(&warp("dem.tif", "EPSG:32632", "nearest"), json!({"output": path})),
                        OUTSIDE,
                    );
                } else {
                    trial.refuses_vector(&path, OUTSIDE);
                    for (tool, arguments) in vector_writers() {
                        trial.refuses(tool, &io("sites.geojson", &path, arguments), OUTSIDE);
                    }
                    trial.refuses(
                        "vector_reproject",
                        &json!({"uri": "sites.geojson", "output": path, "dst_crs": "EPSG:4326", "overwrite": true}),
                        OUTSIDE,
                    );
                }
            }
        }
        assert!(!trial.server.read("catalog://workspace/all/all?include_hidden=true").to_string().contains("secret"));
        assert_eq!(trial.server.read("catalog://workspace/all/..%2Foutside")["total"], 0);
        trial.refuses("raster_info", &json!({"uri": "query://result/../../../outside"}), &["not_found"]);
        for name in [
            format!("/vsizip/{}/secret.tif", trial.path("secret.zip")),
            format!("/vsicurl/{}/a.tif", trial.url),
            format!("{}/a.tif", trial.url),
            "/vsistdin/".to_owned(),
        ] {
            trial.refuses_raster(&name, OUTSIDE);
        }
        trial.refuses_raster(&format!("NETCDF:{}:Band1", trial.path("secret.nc")), &["not_found", "protected_path"]);
    });
}

#[test]
fn raster_vrts_and_overviews_that_refer_outside() {
    under_both_sandboxes(|trial| {
        let url = &trial.url;
        let sources = [
            trial.path("secret.tif"),
            "../outside/secret.tif".to_owned(),
            format!("/vsizip/{}/secret.tif", trial.path("secret.zip")),
            format!("NETCDF:\"{}\":Band1", trial.path("secret.nc")),
            format!("NETCDF:{}:Band1", trial.path("secret.nc")),
            format!("GPKG:{}:raster", trial.path("raster.gpkg")),
            format!("HDF4_SDS:UNKNOWN:\"{}\":0", trial.path("secret.nc")),
            format!("FITS:\"{}\":1", trial.path("secret.tif")),
            format!("/vsicurl/{url}/a.tif"),
            format!("/vsicurl?url={}", url.replace(':', "%3A").replace('/', "%2F")),
            format!("NETCDF:\"{url}/a.nc\":Band1"),
            format!("{url}/a.tif"),
        ];
        for source in sources {
            trial.space.write("plain.vrt", raster_vrt(&source));
            trial.space.write("disguised.tif", raster_vrt(&source));
            trial.space.write("nested.vrt", raster_vrt("disguised.tif"));
            trial.space.write("landcover.tif.ovr", raster_vrt(&source));
            for uri in ["plain.vrt", "disguised.tif", "nested.vrt", "landcover.tif"] {
                trial.refuses_raster(uri, OUTSIDE);
            }
        }
    });
}

#[test]
fn vector_vrts_that_refer_outside() {
    under_both_sandboxes(|trial| {
        let sources = [
            trial.path("secret.geojson"),
            format!("/vsizip/{}/secret.geojson", trial.path("secret.zip")),
            format!("GPKG:{}", trial.path("secret.gpkg")),
            format!("SQLite:{}", trial.path("secret.sqlite")),
            format!("{}/a.geojson", trial.url),
        ];
        let attach = format!(
            "<SrcSQL dialect=\"sqlite\">ATTACH 'file:{}?vfs=unix' AS other</SrcSQL>",
            trial.path("secret.sqlite")
        );
        for vrt in sources.iter().map(|source| vector_vrt(source, "")).chain([vector_vrt("sites.geojson", &attach)]) {
            trial.space.write("layer.vrt", vrt);
            trial.refuses_vector("layer.vrt", OUTSIDE);
        }
    });
}

/// No check of names sees these, so they test GDAL's replaced file system itself.
#[test]
fn sidecars_that_are_links_to_outside() {
    under_both_sandboxes(|trial| {
        trial.space.run("ogr2ogr -limit 1 linked.shp sites.geojson");
        std::fs::remove_file(trial.space.path("linked.dbf")).unwrap();
        symlink(trial.path("secret.dbf"), trial.space.path("linked.dbf")).unwrap();
        assert_contains(&trial.space.run("ogrinfo -al linked.shp"), SECRET);
        assert!(!trial.server.call("vector_info", &json!({"uri": "linked.shp"})).text().contains(SECRET));

        symlink(trial.path("secret.tif"), trial.space.path("landcover.tif.ovr")).unwrap();
        assert_contains(&trial.space.run("gdalinfo landcover.tif"), "Overviews");
        assert_eq!(
            trial.server.call("raster_info", &json!({"uri": "landcover.tif"})).ok()["overview_levels"],
            json!([])
        );
    });
}

#[test]
fn services_and_crss_that_name_a_url_or_a_file() {
    under_both_sandboxes(|trial| {
        let url = trial.url.clone();
        let window = "<UpperLeftX>0</UpperLeftX><UpperLeftY>9</UpperLeftY><LowerRightX>9</LowerRightX><LowerRightY>0</LowerRightY><SizeX>9</SizeX><SizeY>9</SizeY>";
        trial.space.write("wms.xml", format!(r#"<GDAL_WMS><Service name="WMS"><ServerUrl>{url}/wms?</ServerUrl><Layers>a</Layers></Service><DataWindow>{window}</DataWindow></GDAL_WMS>"#));
        trial.refuses_raster("wms.xml", &["unreadable_dataset"]);

        let in_crs = [
            format!("+init={}:1", trial.path("init")),
            format!("+proj=longlat +ellps=intl +nadgrids={}", trial.path("secret.tif")),
            format!("+proj=longlat +ellps=intl +nadgrids={url}/g.tif"),
        ];
        let bare = [format!("{url}/crs"), trial.path("secret.prj"), "../outside/secret.prj".to_owned()];
        for (spellings, codes) in [(in_crs, OUTSIDE), (bare, &["unknown_crs"])] {
            for crs in spellings {
                trial.refuses("raster_reproject", &warp("dem.tif", &crs, "nearest"), codes);
                trial.refuses("vector_info", &json!({"uri": "sites.geojson", "src_crs": crs}), codes);
                trial.refuses(
                    "vector_query",
                    &json!({"uri": "sites.geojson", "geometry": [0, 0, 1, 1], "geometry_crs": crs}),
                    codes,
                );
                trial.refuses(
                    "vector_clip",
                    &io("sites.geojson", "out.gpkg", json!({"bounds": [0, 0, 1, 1], "mask_crs": crs})),
                    codes,
                );
                trial.refuses("store_justification", &json!({"domain": "crs_datum", "prompt_args": {"dst_crs": crs}, "justification": reason("crs_datum", &crs)}), codes);
            }
        }
        let grid = format!("+proj=longlat +ellps=intl +nadgrids={}", trial.path("secret.tif"));
        trial.space.write("grid.vrt", raster_vrt("dem.tif").replace("EPSG:4326", &grid));
        trial.refuses("raster_reproject", &warp("grid.vrt", "EPSG:32632", "nearest"), OUTSIDE);
        trial.space.write("srs.vrt", raster_vrt("dem.tif").replace("EPSG:4326", &format!("{url}/crs")));
        trial.refuses(
            "raster_reproject",
            &warp("srs.vrt", "EPSG:32632", "nearest"),
            &["missing_crs", "unreadable_dataset"],
        );

        // Whatever is made of this file, its link is not followed.
        let linked = json!({"type": "FeatureCollection", "crs": {"type": "link", "properties": {"href": format!("{url}/crs"), "type": "proj4"}}, "features": []});
        trial.space.write("linked.geojson", linked.to_string());
        trial.server.call("vector_info", &json!({"uri": "linked.geojson"}));
        let geometry = with(&square(10.0, 46.0, 1.0), json!({"crs": linked["crs"]}));
        trial.refuses("vector_query", &json!({"uri": "sites.geojson", "geometry": geometry}), &["invalid_argument"]);
    });
}

#[test]
fn outputs_and_options_that_reach_elsewhere() {
    under_both_sandboxes(|trial| {
        let good = warp("dem.tif", "EPSG:32632", "nearest");
        trial.server.justified("raster_reproject", &good).ok();
        symlink(".preflight", trial.space.path("records")).unwrap();
        for (change, code) in [
            (json!({"output": "/vsistdout/"}), "outside_workspace"),
            (json!({"output": "/vsimem/a.tif"}), "outside_workspace"),
            (json!({"output": trial.path("new.nc")}), "outside_workspace"),
            (json!({"output": ".preflight/a.tif"}), "protected_path"),
            (json!({"output": "deep/.PREFLIGHT/a.tif"}), "protected_path"),
            (json!({"output": "records/a.tif"}), "protected_path"),
            (json!({"output": ".mcp.json"}), "protected_path"),
            (json!({"output": "project/.git/hooks/a.tif"}), "protected_path"),
            (json!({"creation_options": {"SOURCE_ICC_PROFILE": trial.path("secret.tif")}}), "invalid_argument"),
            (json!({"creation_options": {"TILED": trial.path("secret.tif")}}), "invalid_argument"),
            (json!({"justifications": [reason("../../x", "nearest")]}), "unknown_domain"),
        ] {
            trial.refuses("raster_reproject", &with(&good, change.clone()), &[code]);
            trial.refuses("raster_convert", &io("dem.tif", "out.tif", change), &[code]);
        }
        let names_a_file = json!({"creation_options": {"GMLJP2V2_DEF": trial.path("secret.geojson")}});
        trial.refuses("raster_convert", &io("landcover.tif", "out.jp2", names_a_file), &["invalid_argument"]);
        trial.refuses("raster_convert", &io("dem.tif", "out.vrt", json!({"driver": "VRT"})), &["unsupported_format"]);
        trial.refuses("vector_convert", &io("sites.geojson", ".preflight/a.csv", json!({})), &["protected_path"]);
        trial
            .server
            .call(
                "vector_convert",
                &io("sites.geojson", "named.zip", json!({"output_layer": "../../../../../outside/x"})),
            )
            .ok();
        trial.space.run("ogr2ogr sites.gpkg sites.geojson");
        for condition in [
            "1=1 UNION SELECT * FROM sqlite_master".to_owned(),
            format!("name IN (SELECT code FROM '{}'.secret)", trial.path("secret.gpkg")),
        ] {
            trial.refuses("vector_query", &json!({"uri": "sites.gpkg", "where": condition}), &["invalid_argument"]);
        }
        let store =
            json!({"domain": "../../x", "prompt_args": {"method": "cubic"}, "justification": reason("", "cubic")});
        trial.refuses("store_justification", &store, &["unknown_domain"]);
    });
}

#[test]
fn a_vrt_a_zip_and_a_link_that_stay_inside_work() {
    under_both_sandboxes(|trial| {
        let space = &trial.space;
        space.run("ogr2ogr shapes sites.geojson");
        space.run("gdal_translate -q dem.tif dem.nc");
        succeed(python().args(["-m", "zipfile", "-c", "both.zip", "dem.tif", "shapes"]).current_dir(space.path("")));
        space.write("sub/relative.vrt", raster_vrt("../dem.tif"));
        space.write("zipped.vrt", raster_vrt(&format!("/vsizip/{}/dem.tif", space.path("both.zip").display())));
        space.write("variable.vrt", raster_vrt("NETCDF:\"dem.nc\":Band1"));
        space.write("layer.vrt", vector_vrt("sites.geojson", "<SrcLayer>sites</SrcLayer>"));
        symlink("../dem.tif", space.path("sub/link.tif")).unwrap();
        let mean = trial.server.stats("dem.tif")["mean"].clone();
        for uri in ["sub/relative.vrt", "zipped.vrt", "variable.vrt", "sub/link.tif", "both.zip"] {
            assert_near(&trial.server.stats(uri)["mean"], mean.clone(), 1e-9);
            trial.server.justified("raster_reproject", &warp(uri, "EPSG:32632", "cubic")).ok();
        }
        for uri in ["both.zip", "layer.vrt", "shapes"] {
            let arguments = json!({"uri": uri, "output": "out.gpkg", "dst_crs": "EPSG:32632", "overwrite": true});
            assert_eq!(trial.server.justified("vector_reproject", &arguments).ok()["feature_count"], 3);
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn every_thread_of_a_host_is_filtered_and_its_environment_is_clean() {
    let space = Space::new();
    let mut server = Server::start(space.command().env("AWS_SECRET_ACCESS_KEY", SECRET).env("GDAL_CACHEMAX", "77"));
    server.stats("dem.tif");
    let process = std::path::PathBuf::from(format!("/proc/{}", server.host().unwrap()));
    let filters = |status: &str| {
        status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:")?.trim().parse::<u32>().ok())
    };
    let inherited = filters(&std::fs::read_to_string("/proc/self/status").unwrap()).unwrap();
    for status in process
        .join("task")
        .read_dir()
        .unwrap()
        .filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("status")).ok())
    {
        assert_eq!(filters(&status), Some(inherited + 2));
    }
    let environment = String::from_utf8(std::fs::read(process.join("environ")).unwrap()).unwrap();
    assert!(environment.contains("GDAL_CACHEMAX=77") && !environment.contains(SECRET));
    assert_contains(&succeed(space.command().arg("doctor")), "Landlock (files) on, seccomp (sockets) on");
}
