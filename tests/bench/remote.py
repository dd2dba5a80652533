"""Reading over HTTP: the bytes that a window moves, and a load of 20 scenes beside odc-stac, at 50 ms a request."""

import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median

import numpy as np
import rasterio
from rasterio.transform import from_origin
from rasterio.warp import transform_bounds
from rasterio.windows import Window
from report import REPEATS, row
from servers import geowarrant

WEST, NORTH, DELAY, SCENES, SCENE_SIDE, HUGE_SIDE = 500_000, 5_000_000, 0.05, 20, 4096, 16_384
# Its clock starts after the imports. It prints the time to load, and then the time to scale and save as well.
ODC_STAC = """
import json, os, sys, time, numpy, odc.stac, pystac
from odc.geo.geobox import GeoBox
odc.stac.configure_rio(cloud_defaults=True)
started = time.perf_counter()
items = pystac.ItemCollection.from_file("items.json")
grid = GeoBox.from_bbox(json.loads(sys.argv[1]), 32633, resolution=10)
cube = odc.stac.load(items, ["red", "nir"], geobox=grid, groupby="solar_day", pool=int(sys.argv[2]) or None)
print(time.perf_counter() - started)
with open("theirs.npy", "wb") as file:
    numpy.save(file, numpy.stack([cube.red, cube.nir], 1) * numpy.float32(1e-4))
    os.fsync(file.fileno())
print(time.perf_counter() - started)
"""


class Files(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        time.sleep(DELAY)
        path = self.server.folder / self.path.lstrip("/")
        size, span = path.stat().st_size if path.is_file() else 0, self.headers["Range"]
        first, last = map(int, span.removeprefix("bytes=").split("-")) if span else (0, size)
        last = min(last, size - 1)
        self.send_response((206 if span else 200) if size else 404)
        self.send_header("Content-Length", str(last + 1 - first if size else 0))
        self.send_header("ETag", '"1"')
        self.send_header("Accept-Ranges", "bytes")
        if span and size:
            self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
        self.end_headers()
        if size and self.command == "GET":
            with path.open("rb") as file:
                self.server.sent.append(self.connection.sendfile(file, first, last + 1 - first))

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """A client that is stopped drops its connections."""


def write_cog(path, cells, **options):
    place = {"crs": 32633, "transform": from_origin(WEST, NORTH, 10, 10), "dtype": cells.dtype}
    with rasterio.open(path, "w", "COG", *cells.shape, 1, blocksize=512, **place, **options) as file:
        file.write(cells, 1)


def extent(column, row, side):
    return [WEST + column * 10, NORTH - (row + side) * 10, WEST + (column + side) * 10, NORTH - row * 10]


def window(workspace, site, start_server, url):
    huge = site.folder / "huge.tif"
    write_cog(
        huge, np.random.default_rng(0).random((HUGE_SIDE, HUGE_SIDE), "float32"), compress="none", overviews="none"
    )
    with start_server() as server:
        arguments = {"uri": f"{url}/huge.tif", "geometry": extent(3300, 7000, 512), "output": "window.tif"}
        _, seconds = server.call("raster_query", **arguments)
    with rasterio.open(workspace / "window.tif") as ours, rasterio.open(huge) as whole:
        assert np.array_equal(ours.read(1), whole.read(1, window=Window(3300, 7000, 512, 512)))
    share = sum(site.sent) / huge.stat().st_size
    facts = f"{sum(site.sent) / 1e6:.1f} of {huge.stat().st_size / 1e6:.0f} MB, in {len(site.sent)} requests"
    verdict = "met" if share < 0.01 else "MISSED"
    print(f"| A window across four tiles: {facts} | {seconds:.2f} s | | {share:.2%} | 1%, {verdict} | |")
    huge.unlink()


def write_scenes(workspace, site, url):
    items, bbox = [], transform_bounds(32633, 4326, *extent(0, 0, SCENE_SIDE))
    ring = [bbox[:2], [bbox[2], bbox[1]], bbox[2:], [bbox[0], bbox[3]], bbox[:2]]
    place = {"proj:epsg": 32633, "proj:shape": [SCENE_SIDE] * 2, "proj:transform": [10, 0, WEST, 0, -10, NORTH]}
    extensions = [f"https://stac-extensions.github.io/{name}/v1.1.0/schema.json" for name in ["projection", "raster"]]
    for day in range(1, SCENES + 1):
        assets = {}
        for number, band in enumerate(["red", "nir"]):
            cells = np.random.default_rng([day, number]).integers(1000, 1500, (SCENE_SIDE, SCENE_SIDE), "uint16")
            write_cog(site.folder / f"{day}{band}.tif", cells, compress="deflate", level=1, nodata=0)
            facts = {"type": "image/tiff; application=geotiff; profile=cloud-optimized", "roles": ["data"]}
            bands = [{"nodata": 0, "data_type": "uint16", "scale": 1e-4}]
            assets[band] = {"href": f"{url}/{day}{band}.tif", "raster:bands": bands, **facts}
        item = {"type": "Feature", "stac_version": "1.0.0", "stac_extensions": extensions, "id": str(day), "links": []}
        item |= {"bbox": bbox, "geometry": {"type": "Polygon", "coordinates": [ring]}, "assets": assets}
        items.append({**item, "properties": {"datetime": f"2024-06-{day:02}T10:00:00Z", **place}})
    (workspace / "items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))


def load(workspace, start_server, side, threads):
    def ours():
        (workspace / "stack.tif").unlink(missing_ok=True)
        bbox = transform_bounds(32633, 4326, *extent(700, 900, side))
        with start_server() as server:
            arguments = {"items": "items.json", "assets": ["red", "nir"], "bbox": bbox, "output": "stack.tif"}
            return server.call("stac_load", **arguments)

    def theirs(bounds):
        command = [sys.executable, "-c", ODC_STAC, json.dumps(bounds), str(threads)]
        return map(float, subprocess.run(command, cwd=workspace, check=True, stdout=subprocess.PIPE).stdout.split())

    times = []
    for _ in range(REPEATS):
        result, seconds = ours()
        times.append((seconds, *theirs(result["bounds"])))
    with rasterio.open(workspace / "stack.tif") as stack:
        assert np.allclose(stack.read(), np.load(workspace / "theirs.npy").reshape(-1, *stack.shape))
    peer = f"with {threads} threads" if threads else "as it comes"
    name = f"{SCENES} scenes of {result['width']} x {result['height']}, beside odc-stac {peer}"
    own, in_memory, saved = (median(column) for column in zip(*times, strict=True))
    row(name, own, in_memory, 1)
    row("The same, with the peer scaling and saving too", own, saved)


def remote(workspace, cache):
    site = Site(("127.0.0.1", 0), Files)
    site.folder, site.sent, host = workspace / "served", [], f"127.0.0.1:{site.server_port}"
    site.folder.mkdir()
    threading.Thread(target=site.serve_forever, daemon=True).start()

    def start_server():
        return geowarrant(workspace, cache, "--allow-host", host)

    print("\n| Remote | geowarrant | odc-stac | Ratio | Target | |\n|---|---|---|---|---|---|")
    window(workspace, site, start_server, f"http://{host}")
    write_scenes(workspace, site, f"http://{host}")
    for side, threads in [(200, 0), (200, 24), (1000, 0), (1000, 24)]:
        load(workspace, start_server, side, threads)
    site.shutdown()
