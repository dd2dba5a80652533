//! `run_code`: Python, its sessions, and its sandbox.

use crate::support::*;

#[test]
fn code_calls_tools_and_gives_its_output_value_variables_and_pictures() {
    let space = Space::new();
    Grid::utm(4, 2).write(&space, "ramp.tif", |column, row| (column + 4 * row) as f32);
    let code = "
stats = raster_stats(uri='ramp.tif')['band_stats'][0]
print('mean', stats['mean'])
raster_calc(inputs={'a': {'uri': 'ramp.tif'}}, expression=f\"a - {stats['mean']}\", output='centred.tif')
call_tool('render', uri='centred.tif', width=64)
type = list(map(abs, [-1, 2]))
{'range': (stats['min'], stats['max']), 1: {2}, 'big': 2 ** 70, 'nan': float('nan'), 'own': type}";
    let reply = space.serve().call("run_code", &json!({"code": code}));
    assert_eq!(reply.0["content"][1]["mimeType"], "image/png");
    let ran = reply.ok();
    assert_eq!(
        (&ran["stdout"], &ran["call_count"], &ran["outputs"]),
        (&json!("mean 3.5\n"), &json!(3), &json!(["centred.tif"]))
    );
    assert_eq!(
        ran["value"],
        json!({"range": [0.0, 7.0], "1": [2], "big": "1180591620717411303424", "nan": "nan", "own": [1, 2]})
    );
    assert_eq!(ran["variables"], json!({"stats": "dict", "type": "list"}));
    assert_eq!(space.run("gdallocationinfo -valonly centred.tif 3 1").trim(), "3.5");
}

#[test]
fn variables_outlast_calls_and_a_restart_until_a_reset() {
    let space = Space::new();
    let first = space.serve().call("run_code", &json!({"code": "seen = [1]\ndef twice(x):\n    return 2 * x"})).ok();
    let (session, mut server) = (first["session"].as_str().unwrap(), space.serve());
    assert_eq!(server.run_code(session, "seen.append(twice(21))\nseen").ok()["value"], json!([1, 42]));
    assert_contains(server.run_code("another", "seen").fails("code_failed"), "NameError");
    let reset = server.call("run_code", &json!({"code": "n = 1", "session": session, "reset": true})).ok();
    assert_eq!(reset["variables"], json!({"n": "int"}));
    server.run_code(session, "seen").fails("code_failed");
    server.run_code("s-0123456789abcdef", "1").fails("not_found");
    server.run_code("../up", "1").fails("invalid_argument");
}

#[test]
fn an_error_gives_its_lines_and_keeps_what_ran_before_it() {
    let space = Space::new();
    let mut server = space.serve();
    let reply = server.run_code("s", "a = 1\nprint('so far')\ndef f(x):\n    return a / x\nb = f(0)\nc = 3");
    let parts =
        ["line 5, in <module>\n    b = f(0)", "line 4, in f", "ZeroDivisionError", "go on from line 5", "so far"];
    parts.iter().for_each(|part| assert_contains(reply.fails("code_failed"), part));
    assert_eq!(server.run_code("s", "a").ok()["variables"], json!({"a": "int", "f": "function"}));
    for missing in ["def f(:", "del a", "class B(A): pass", "def g():\n    yield 1", "match a:\n    case 1: pass"] {
        assert_contains(server.run_code("s", &format!("a = 2\n{missing}")).fails("code_failed"), "Nothing ran");
    }
    for module in ["numpy", "random", "statistics", "csv"] {
        assert_contains(server.run_code("s", &format!("import {module}")).fails("code_failed"), "The modules are");
    }
    let modules = "import math, json, re, datetime, itertools, functools, collections, dataclasses, base64, typing\na";
    assert_eq!(server.run_code("s", modules).ok()["value"], 1);
    assert_contains(server.run_code("s", "raster_info('dem.tif')").fails("code_failed"), "keywords only");
    assert_contains(server.run_code("s", "raster_info(url='dem.tif')").fails("invalid_argument"), "Did you mean uri");
}

#[test]
fn a_refusal_is_an_exception_that_carries_the_decisions() {
    let space = Space::new();
    let mut server = space.serve();
    let call = "raster_reproject(uri='landcover.tif', output='out.tif', dst_crs='EPSG:32632', resampling='cubic')";
    let refused = server.run_code("s", call);
    assert_contains(refused.fails("justification_required"), "ToolError");
    assert_eq!(
        (refused.open_domains(), refused.hazards()),
        (vec!["crs_datum", "resampling"], vec!["interpolates_classes"])
    );
    let caught = format!(
        "try:\n    {call}\nexcept ToolError as e:\n    seen = e.code, [d['method'] for d in e.decisions]\nseen"
    );
    assert_eq!(server.run_code("s", &caught).ok()["value"], json!(["justification_required", ["EPSG:32632", "cubic"]]));
    assert!(!space.path("out.tif").exists());
    server.run_code("s", &format!("import json\nraster_reproject(**{})", in_python(&reckless_warp()))).ok();
    assert!(space.path("out.tif").exists());
}

#[test]
fn code_reaches_nothing_and_the_session_goes_on() {
    let space = Space::new();
    std::fs::copy(space.path("dem.tif"), space.outside("secret.tif")).unwrap();
    let (before, mut server) = (space.visible_files(), space.serve());
    let elsewhere = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    elsewhere.set_nonblocking(true).unwrap();
    let fetch = format!("raster_info(uri='http://{}/dem.tif')", elsewhere.local_addr().unwrap());
    let forged =
        "raster_reproject(uri='dem.tif', output='o.tif', dst_crs='EPSG:32632', resampling='cubic', justifications=[])";
    server.run_code("s", "kept = 7").ok();
    for (code, error, says) in [
        ("open('sites.geojson').read()", "code_failed", "PermissionError"),
        ("open('new.txt', 'w').write('x')", "code_failed", "PermissionError"),
        ("from pathlib import Path\nPath('dem.tif').read_bytes()", "code_failed", "PermissionError"),
        ("import os\nos.environ['PATH']", "code_failed", "PermissionError"),
        ("import os\nos.getenv('PATH')", "code_failed", "PermissionError"),
        ("import socket", "code_failed", "ModuleNotFoundError"),
        ("import urllib.request", "code_failed", "ModuleNotFoundError"),
        (&fetch, "outside_workspace", "--allow-host"),
        ("raster_info(uri='../outside/secret.tif')", "outside_workspace", "outside"),
        ("kept = 8\nx = []\nwhile True:\n    x.append('x' * 10 ** 6 + str(len(x)))", "limit_exceeded", "MemoryError"),
        ("'x' * 2 * 10 ** 9", "limit_exceeded", "MemoryError"),
        ("def f():\n    return f()\nf()", "code_failed", "RecursionError"),
        (forged, "justification_required", "crs_datum"),
        ("raster_convert(uri='dem.tif', output='.preflight/justifications/x.tif')", "protected_path", ".preflight"),
        ("c = '1'\nfor _ in range(5):\n    c = f'run_code(code={c!r})'\nrun_code(code=c)", "limit_exceeded", "deep"),
        ("while True:\n    help(tool='help')", "code_failed", "1000 tools"),
    ] {
        assert_contains(server.run_code("s", code).fails(error), says);
        assert_eq!(server.run_code("s", "kept").ok()["value"], 7, "after {code}");
    }
    let stubborn = "kept = 8\nwhile True:\n    try:\n        while True: pass\n    except BaseException: pass";
    for endless in ["while True: pass", "while True: print('x' * 1000)", stubborn] {
        server.call("run_code", &json!({"code": endless, "session": "s", "timeout": 0.3})).fails("deadline_exceeded");
        assert_eq!(server.run_code("s", "kept").ok()["value"], 7);
    }
    assert_eq!((space.visible_files(), elsewhere.accept().is_ok()), (before, false));
}

#[test]
fn code_has_only_the_tools_and_rights_of_its_client() {
    let space = Space::new();
    let mut server = space.serve_with(&["--read-only", "--toolsets", "raster,code"]);
    assert_eq!(server.run_code("s", "raster_info(uri='dem.tif')['count']").ok()["value"], 1);
    assert_contains(server.run_code("s", "vector_info(uri='sites.geojson')").fails("code_failed"), "NameError");
    server.run_code("s", "call_tool('raster_convert', uri='dem.tif', output='o.tif')").fails("unknown_tool");
    server
        .run_code("s", "raster_query(uri='dem.tif', geometry=[10.4, 46.89, 10.41, 46.9], output='o.tif')")
        .fails("read_only");
    assert!(!space.path(".preflight").exists() && !space.path("o.tif").exists());
}

#[test]
fn a_timeout_stops_the_tool_that_is_running() {
    let space = Space::new();
    let mut server = space.serve();
    let warp = server.answer("raster_reproject", &endless_warp()).ok().unwrap();
    let code = format!("import json\nraster_reproject(**{})", in_python(&warp));
    server.call("run_code", &json!({"code": code, "timeout": 1})).fails("deadline_exceeded");
    assert!(!space.path("huge.tif").exists());
}

#[test]
fn long_output_keeps_both_ends_and_fits_the_reply() {
    let ran =
        Space::new().serve().run_code("s", "for n in range(100000):\n    print(n, '\\x01é')\nlist(range(100000))").ok();
    let stdout = ran["stdout"].as_str().unwrap();
    assert!(
        stdout.starts_with("0 \u{1}é\n1 ") && stdout.ends_with("99999 \u{1}é\n") && stdout.contains("bytes left out")
    );
    assert!(ran["value"].as_str().unwrap().starts_with("[0,1,2,"));
    warning(&ran, "truncated");
}

#[test]
fn a_snapshot_of_another_interpreter_is_reported_and_the_history_is_kept() {
    let space = Space::new();
    let mut server = space.serve();
    server.run_code("s", "x = 1").ok();
    for file in space.files(".preflight/saved/code") {
        space.write(&file, String::from_utf8(space.read(&file)).unwrap().replace("monty 0.", "monty 9."));
    }
    assert_contains(server.run_code("s", "x").fails("snapshot_unreadable"), "monty 9.");
    server.call("run_code", &json!({"code": "y = 2", "session": "s", "reset": true})).ok();
    assert_eq!(column(&server.read("session://s")["cells"], "code"), json!(["x = 1", "y = 2"]));
}
