"""Beside Google's client, against the tests' mock. It keeps its tiles, so only the clients' own work is timed."""

import contextlib
import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import numpy as np
import rasterio
from harness import repeated, served, started
from records import Job, Peer, Run, Target
from servers import BINARY, ROOT, Server

CHAIN = """
def prepare(scene):
    bands = scene.select("SR_B.").multiply(0.0000275).add(-0.2)
    return bands.normalizedDifference(["SR_B5", "SR_B4"]).updateMask(scene.select("QA_PIXEL").bitwiseAnd(8).eq(0))
scenes = ee.ImageCollection("LANDSAT/LC08/C02/T1_L2").filterBounds(ee.Geometry.Point(11, 46))
years = [scenes.filterDate(f"{year}-06-01", f"{year}-09-01").map(prepare).median() for year in range(2025 - YEARS, 2025)]
count = ee.ImageCollection(years).size().getInfo()
count
"""
DEM, TILE = "USGS/SRTMGL1_003", 1792


@contextlib.contextmanager
def mock(folder):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        address = spare.getsockname()
    (folder / "faults.json").write_text('{"keeps_tiles": true}')
    script = ROOT / "tests/oracles/earth_engine/mock.py"
    with subprocess.Popen([sys.executable, script, f"{address[0]}:{address[1]}", folder]) as process:
        try:
            while process.poll() is None and socket.socket().connect_ex(address):
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


def official_client(folder):
    import ee
    from google.oauth2.service_account import Credentials

    # It would otherwise ask Google which assets are deprecated.
    ee.deprecation._FetchDataCatalogStac = dict
    key = json.loads((folder / "key.json").read_text())
    credentials = Credentials.from_service_account_info(key, scopes=ee.oauth.SCOPES)
    ee.Initialize(credentials, url=key["token_uri"].removesuffix("/token"), project="my-project")
    return ee


def earth_engine(bench):
    folder, side = bench.scratch / "earth_engine", bench.side(7200)
    folder.mkdir(exist_ok=True)
    command = [BINARY, "serve", "--config", folder / "geowarrant.toml"]
    start = partial(Server, command, bench.workspace, GEOWARRANT_CACHE_DIR=str(bench.cache))

    def our_chain(years):
        with start() as server:
            code = CHAIN.replace("YEARS", str(years))
            server.call("run_code", code=code)
            return repeated(server, "run_code", [{"code": code}] * 15)

    def their_chain(years):
        def once():
            began = time.perf_counter()
            exec(CHAIN.replace("YEARS", str(years)), names)  # noqa: S102
            return time.perf_counter() - began

        names = {"ee": ee}
        return Run(median(once() for _ in range(15)), result=names["count"])

    def same_count(ours, theirs):
        assert {result["value"] for result in ours} == {theirs}

    def their_load():
        def fetch(corner):
            width, height = (min(TILE, side - start) for start in corner)
            a, _, c, _, e, f = (transform * rasterio.Affine.translation(*corner))[:6]
            affine = {"scaleX": a, "scaleY": e, "translateX": c, "translateY": f}
            grid = {"dimensions": {"width": width, "height": height}, "affineTransform": affine, "crsCode": "EPSG:4326"}
            with rasterio.MemoryFile(
                ee.data.computePixels({"expression": image, "fileFormat": "GEO_TIFF", "grid": grid})
            ) as file:
                return file.open().read(), rasterio.windows.Window(*corner, width, height)

        began, output = time.perf_counter(), bench.workspace / "theirs.tif"
        image, transform = (
            ee.Image(DEM).unmask(-(2**31), False).toInt32(),
            rasterio.Affine(1 / 3600, 0, 10, 0, -1 / 3600, 47),
        )
        corners = [(column, row) for row in range(0, side, TILE) for column in range(0, side, TILE)]
        options = {"tiled": True, "compress": "deflate", "zlevel": 1, "predictor": 2, "num_threads": "all_cpus"}
        with (
            ThreadPoolExecutor(8) as pool,
            rasterio.open(output, "w", "GTiff", side, side, 1, "EPSG:4326", transform, "int32", **options) as file,
        ):
            for cells, window in pool.map(fetch, corners):
                file.write(cells, window=window)
        return Run(time.perf_counter() - began, result=output)

    def same_cells(ours, theirs):
        with rasterio.open(ours["output"]["path"]) as one, rasterio.open(theirs) as other:
            assert np.abs(one.read() - other.read()).max() <= 1

    def more_tools(ours, theirs):
        assert "ee_load" in ours - theirs

    with mock(folder):
        ee = official_client(folder)
        load = {
            "expression": DEM,
            "bbox": [10, 47 - side / 3600, 10 + side / 3600, 47],
            "output": "ours.tif",
            "overwrite": True,
        }
        our_load = partial(
            served, start, "ee_load", lambda server: server.call("ee_load", **load, dry_run=True), **load
        )
        our_load(), their_load()
        chains = [
            Job(
                f"{years} yearly composite(s), built and sent",
                partial(our_chain, years),
                Peer("earthengine-api", partial(their_chain, years)),
                same_count,
                Target(2),
                runs=1,
            )
            for years in (1, 40)
        ]
        yield from bench.race(
            Job(
                "Start with [earth_engine]",
                partial(started, start),
                Peer("A start without it", partial(started, bench.geowarrant)),
                more_tools,
                runs=41,
            ),
            *chains,
            Job(
                f"Load {side} x {side} cells",
                our_load,
                Peer("earthengine-api, 8 threads, and rasterio", their_load),
                same_cells,
                Target(2),
            ),
        )
