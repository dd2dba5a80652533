"""Reading over HTTP at 50 ms a request: a window of a large COG, and a load of 20 scenes beside odc-stac."""

import json
from functools import partial

import numpy as np
import rasterio
from floors import floor, part
from harness import served
from programs import flags, fresh, program, script
from rasterio.transform import from_origin
from rasterio.warp import transform_bounds
from rasterio.windows import Window
from records import TENFOLD, TENTH, Figure, Job, Peer, Target
from slow_site import serving

WEST, NORTH, SCENES, SCENE_SIDE, HUGE_SIDE = 500_000, 5_000_000, 20, 4096, 16_384
ODC_STAC = """
import json, os, sys, time, numpy, odc.stac, pystac
from odc.geo.geobox import GeoBox
odc.stac.configure_rio(cloud_defaults=True)
started = time.perf_counter()
items = pystac.ItemCollection.from_file(sys.argv[1])
grid = GeoBox.from_bbox(json.loads(sys.argv[2]), 32633, resolution=10)
cube = odc.stac.load(items, ["red", "nir"], geobox=grid, groupby="solar_day", pool=int(sys.argv[3]) or None)
seconds = time.perf_counter() - started
with open(sys.argv[4], "wb") as file:
    numpy.save(file, numpy.stack([cube.red, cube.nir], 1) * numpy.float32(1e-4))
    os.fsync(file.fileno())
print(json.dumps(dict(seconds=seconds, saved=time.perf_counter() - started)))
"""


def write_cog(path, cells, **options):
    place = {"crs": 32633, "transform": from_origin(WEST, NORTH, 10, 10), "dtype": cells.dtype}
    with rasterio.open(path, "w", "COG", *cells.shape, 1, blocksize=512, **place, **options) as file:
        file.write(cells, 1)


def extent(column, row, side):
    return [WEST + column * 10, NORTH - (row + side) * 10, WEST + (column + side) * 10, NORTH - row * 10]


def fetching(bench, site, tool, **arguments):
    return served(partial(bench.geowarrant, "--allow-host", site.host), tool, **arguments)


def window(bench):
    own, other = bench.workspace / "window.tif", bench.workspace / "their_window.tif"
    column, row, side = map(bench.side, [3300, 7000, 512])

    def ours(scale=1):
        site.sent.clear()
        area = extent(column, row, bench.side(512, scale))
        run = fetching(bench, site, "raster_query", uri=url, geometry=area, output=fresh(own))
        run.result = list(site.sent)
        return run

    def translate():
        options = flags("-co", {"COMPRESS": "DEFLATE", "PREDICTOR": 3, "ZLEVEL": 1, "TILED": "YES"})
        options += ["--config", "GDAL_DISABLE_READDIR_ON_OPEN", "EMPTY_DIR", "-srcwin", column, row, side, side]
        return program("gdal_translate", "-q", *options, f"/vsicurl/{url}", fresh(other))

    def check(*_):
        for output in [own, other]:
            with rasterio.open(output) as cut, rasterio.open(huge) as whole:
                assert np.array_equal(cut.read(1), whole.read(1, window=Window(column, row, side, side)))

    with serving(bench.workspace / "one_file") as site:
        huge, url = site.folder / "huge.tif", f"http://{site.host}/huge.tif"
        shape = [bench.side(HUGE_SIDE)] * 2
        write_cog(huge, np.random.default_rng(0).random(shape, "float32"), compress="none", overviews="none")
        least = partial(floor, bench, [part(huge, window=[column, row, side, side])], [own])
        name, peer = "A 512 x 512 window of a remote COG", Peer("`gdal_translate`", translate)
        for race in bench.race(Job(name, ours, peer, check, Target(), least, TENFOLD)):
            sent = race.ours.result
            yield race
            yield Figure("Fetched for the window", sum(sent) / 1e6, "MB")
            yield Figure("Its share of the file", 100 * sum(sent) / huge.stat().st_size, "%", 1)
            yield Figure("Its requests", len(sent))


def write_scenes(path, site, side, count):
    items, bbox = [], transform_bounds(32633, 4326, *extent(0, 0, side))
    ring = [bbox[:2], [bbox[2], bbox[1]], bbox[2:], [bbox[0], bbox[3]], bbox[:2]]
    place = {"proj:epsg": 32633, "proj:shape": [side] * 2, "proj:transform": [10, 0, WEST, 0, -10, NORTH]}
    extensions = [f"https://stac-extensions.github.io/{name}/v1.1.0/schema.json" for name in ["projection", "raster"]]
    for day in range(1, count + 1):
        assets = {}
        for number, band in enumerate(["red", "nir"]):
            cells = np.random.default_rng([day, number]).integers(1000, 1500, (side, side), "uint16")
            write_cog(site.folder / f"{day}{band}.tif", cells, compress="deflate", level=1, nodata=0)
            facts = {"type": "image/tiff; application=geotiff; profile=cloud-optimized", "roles": ["data"]}
            bands = [{"nodata": 0, "data_type": "uint16", "scale": 1e-4}]
            assets[band] = {"href": f"http://{site.host}/{day}{band}.tif", "raster:bands": bands, **facts}
        item = {"type": "Feature", "stac_version": "1.0.0", "stac_extensions": extensions, "id": str(day), "links": []}
        item |= {"bbox": bbox, "geometry": {"type": "Polygon", "coordinates": [ring]}, "assets": assets}
        items.append({**item, "properties": {"datetime": f"2024-06-{day:02}T10:00:00Z", **place}})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": items}))


def load(bench, site, items, side, growth):
    stack, grid = bench.workspace / "stack.tif", {}

    def ours(scale=1):
        bbox = transform_bounds(32633, 4326, *extent(bench.side(700), bench.side(900), bench.side(side, scale)))
        run = fetching(bench, site, "stac_load", items=items, assets=["red", "nir"], bbox=bbox, output=fresh(stack))
        # The peer, whose turn comes next, is given the same grid.
        grid.update(run.result)
        return run

    def least():
        west, _, _, north = grid["bounds"]
        cells = [round((west - WEST) / 10), round((NORTH - north) / 10), grid["width"], grid["height"]]
        return floor(bench, [part(path, window=cells) for path in site.folder.iterdir()], [stack])

    def job(name, threads):
        other = bench.workspace / f"theirs{threads}.npy"

        def check(*_):
            with rasterio.open(stack) as own:
                assert np.allclose(own.read(), np.load(other).reshape(-1, *own.shape))

        peer = Peer(name, lambda: script(ODC_STAC, items, json.dumps(grid["bounds"]), threads, fresh(other)))
        return Job(f"{SCENES} scenes, {side // 100} km across", ours, peer, check, Target(1.5), least, growth)

    for race in bench.race(job("odc-stac as it comes", 0), job("odc-stac with 24 threads", 24)):
        ratio = race.theirs.result["saved"] / race.ours.seconds
        yield from [race, Figure(f"{race.job}: the ratio to {race.peer}, if it scales and saves too", ratio, "x")]


def scenes(bench):
    items = bench.workspace / "items.json"
    with serving(bench.workspace / "scenes") as site:
        write_scenes(items, site, bench.side(SCENE_SIDE), bench.count(SCENES))
        yield from load(bench, site, items, 200, TENFOLD)
        yield from load(bench, site, items, 1000, TENTH)
