"""Distances, windows, viewsheds, overlays and surfaces from points, beside the fastest peer of each, from files to a file."""

from functools import partial

import geopandas
import numpy as np
import rasterio
import shapely
from harness import served
from programs import THREADS, flags, fresh, program, script
from rasters import dem, write_hills
from records import TENFOLD, Figure, Job, Peer, Target

# Each job has a size that takes its fastest peer over a second.
SIDE = 8192
OPTIONS = {"COMPRESS": "DEFLATE", "TILED": "YES", "ZLEVEL": "1", "PREDICTOR": "3"}
# The peer's code is compiled before its clock starts.
CONVOLVE = "from xrspatial.convolution import convolve_2d; convolve_2d(*np.ones((2, 3, 3), 'float32'))"
TIMED = """
import json, sys, time, numpy as np, rasterio, pyogrio.raw, shapely
{imports}
*inputs, output = sys.argv[1:]
started = time.perf_counter()
read = lambda path: rasterio.open(path, num_threads="all_cpus").read(1)
profile = rasterio.open(inputs[0]).profile
if inputs[-1].endswith("gpkg"):
    _, _, wkb, (z,) = pyogrio.raw.read(inputs[-1])
    xy, shape = shapely.get_coordinates(shapely.from_wkb(wkb)), (profile["height"], profile["width"])
    xs, ys = profile["transform"].c + 5 + 10.0 * np.arange(shape[1]), profile["transform"].f - 5 - 10.0 * np.arange(shape[0])
{work}
cells = np.array(cells, "float32", ndmin=3)
profile.update(dtype="float32", count=len(cells), nodata=None, predictor=3, zlevel=1, num_threads="all_cpus")
with rasterio.open(output, "w", **profile) as file:
    file.write(cells)
print(json.dumps(dict(seconds=time.perf_counter() - started)))
"""


def python(name, imports, work):
    return name, lambda inputs, output: script(TIMED.format(imports=imports, work=work), *inputs, output)


def gdal(verb, *options):
    creation = flags("--co", OPTIONS | THREADS)
    return f"`gdal raster {verb}`", lambda inputs, output: program(
        "gdal", "raster", verb, "-q", *options, *creation, *inputs, output
    )


def race(bench, name, tool, files, arguments, peers, tolerance, *, reason=None, grows=True):
    """`files` gives the inputs at a scale, and `arguments` our call's for those. Cells must agree on average, as a share of their mean."""
    own = bench.workspace / "ours.tif"

    def ours(scale=1):
        return served(bench.geowarrant, tool, reason, output=fresh(own), **arguments(*map(str, files(scale))))

    def job(number, peer, run):
        other = bench.workspace / f"theirs{number}.tif"

        def check(*_):
            with rasterio.open(own) as first, rasterio.open(other) as second:
                ours, theirs = first.read(masked=True), np.ma.masked_invalid(second.read(masked=True))
            assert np.abs(ours.astype(float) - theirs).mean() <= tolerance * np.abs(theirs).mean(), (name, peer)

        target = Target(2, memory_growth=2 if grows else None)
        return Job(
            name,
            ours,
            Peer(peer, lambda: run(files(1), fresh(other)), 1),
            check,
            target,
            growth=TENFOLD if grows else None,
        )

    return bench.race(*(job(number, *peer) for number, peer in enumerate(peers)))


def derived(bench, name, cells_of, full, scale, **layout):
    side = bench.side(full, scale)
    write = partial(write_hills, side=side, bands_of=lambda hills, noise: [cells_of(hills, noise)], count=1, **layout)
    return [bench.input(f"{name}{side}.tif", write)]


def distance(bench):
    lines = partial(derived, bench, "contours", lambda hills, _: hills % 400 < 2, SIDE, dtype="uint8")
    edt = python(
        "SciPy", "from scipy import ndimage", "cells = ndimage.distance_transform_edt(read(inputs[0]) == 0, 10)"
    )
    peers = [gdal("proximity", "--distance-units", "geo"), edt]
    yield from race(bench, "Distance to contours", "raster_distance", lines, lambda uri: {"sources": uri}, peers, 2e-3)

    def with_costs(scale):
        return [
            *derived(bench, "contours", lambda hills, _: hills % 400 < 2, SIDE // 4, scale, dtype="uint8"),
            dem(bench, scale, SIDE // 4),
        ]

    work = "cells = MCP_Geometric(read(inputs[1]), sampling=(10, 10)).find_costs(np.argwhere(read(inputs[0])))[0]"
    peer = python("scikit-image", "from skimage.graph import MCP_Geometric", work)
    yield from race(
        bench,
        "Least cost",
        "raster_distance",
        with_costs,
        lambda uri, cost: {"sources": uri, "cost": {"uri": cost}},
        [peer],
        1e-3,
    )


def focal(bench):
    people = partial(
        derived, bench, "people", lambda hills, noise: np.abs(noise()) * hills / 500, SIDE, dtype="float32"
    )
    disc, times = "disc = (np.hypot(*np.ogrid[-{0}:{0} + 1, -{0}:{0} + 1]) <= {0}).astype('float32')\n", {}

    def call(statistic, cells):
        return lambda uri: {"uri": uri, "statistic": statistic, "radius": 10 * cells}

    for cells in [5, 50, 200]:
        work = (
            disc.format(cells) + "with fft.set_workers(-1): cells = signal.fftconvolve(read(inputs[0]), disc, 'same')"
        )
        peer = python("SciPy's FFT, in float32", "from scipy import fft, signal", work)
        peers = [
            peer,
            python("xarray-spatial", CONVOLVE, disc.format(cells) + "cells = convolve_2d(read(inputs[0]), disc)"),
        ]
        found = race(
            bench,
            f"Sum within {cells} cells",
            "raster_focal",
            people,
            call("sum", cells),
            peers[: 2 if cells == 5 else 1],
            1e-5,
            grows=cells == 50,
        )
        if found:
            times[cells] = found[0].ours.seconds
        yield from found
    if times:
        yield Figure("A sum's time at 200 cells, over that at 5", times[200] / times[5], "x")
    blur = python("SciPy", "from scipy import ndimage", "cells = ndimage.gaussian_filter(read(inputs[0]), 10)")
    yield from race(
        bench, "Gaussian of 10 cells", "raster_focal", people, call("gaussian", 10), [blur], 2e-3, grows=False
    )
    middle = python(
        "SciPy",
        "from scipy import ndimage",
        disc.format(3) + "cells = ndimage.median_filter(read(inputs[0]), footprint=disc)",
    )
    yield from race(
        bench,
        "Median within 3 cells",
        "raster_focal",
        lambda scale: [dem(bench, scale, SIDE // 4)],
        call("median", 3),
        [middle],
        1e-4,
        grows=False,
    )

    voids = partial(
        derived,
        bench,
        "voids",
        lambda hills, noise: np.where(hills % 97 < 6, -9999, hills + noise()),
        SIDE,
        dtype="float32",
        nodata=-9999,
    )
    yield from race(
        bench,
        "Fill voids",
        "raster_fill",
        voids,
        lambda uri: {"uri": uri, "max_distance": 1000},
        [gdal("fill-nodata")],
        1e-6,
    )


def siting(bench):
    x, y = 460_005 + 5 * bench.side(SIDE), 5_199_995 - 5 * bench.side(SIDE)

    def view(inputs, output):
        return program(
            "gdal_viewshed",
            "-q",
            "-vv",
            1,
            "-ox",
            x,
            "-oy",
            y,
            "-oz",
            300,
            *flags("-co", OPTIONS | THREADS | {"PREDICTOR": "1"}),
            *inputs,
            output,
        )

    def look(uri):
        return {"uri": uri, "observers": [[x, y]], "observer_height": 300}

    yield from race(
        bench,
        "A viewshed",
        "raster_viewshed",
        lambda scale: [dem(bench, scale, SIDE)],
        look,
        [("`gdal_viewshed`", view)],
        1e-3,
    )

    def three(scale):
        return [
            dem(bench, scale, SIDE),
            *derived(bench, "people", lambda hills, noise: np.abs(noise()) * hills / 500, SIDE, scale, dtype="float32"),
            *derived(bench, "tops", lambda hills, _: hills > 2050, SIDE, scale, dtype="uint8"),
        ]

    def overlay(heights, people, tops):
        criteria = {
            "a": {"uri": heights, "weight": 3, "best": 1000, "worst": 2000},
            "b": {"uri": people, "weight": 1, "worst": 0, "best": 5},
        }
        return {"criteria": criteria, "constraints": [{"uri": tops, "exclude": True}]}

    def reason(server):
        server.justify("weighting", "justify_weighting", weights='{"a": 3, "b": 1}')

    work = "a, b, c = map(read, inputs)\ncells = (0.75 * ((2000 - a) / 1000).clip(0, 1) + 0.25 * (b / 5).clip(0, 1)) * (c == 0)"
    yield from race(
        bench,
        "A weighted overlay",
        "raster_suitability",
        three,
        overlay,
        [python("NumPy", "", work)],
        1e-6,
        reason=reason,
    )


def scattered(bench, count, full, scale):
    """An empty raster, and points with a smooth value over it."""
    side, count = bench.side(full, scale), max(bench.count(count), 50)

    def write(path):
        random = np.random.default_rng(6)
        x, y = random.uniform(0, 10 * side, (2, count))
        z = 50 + 20 * np.sin(x / side) * np.cos(y / side / 2) + random.normal(0, 1, count)
        geopandas.GeoDataFrame({"z": z}, geometry=shapely.points(460_000 + x, 5_200_000 - y), crs=32633).to_file(path)

    return [
        *derived(bench, "empty", lambda hills, _: 0 * hills, full, scale, dtype="uint8"),
        bench.input(f"scattered{count}_{side}.gpkg", write),
    ]


def from_points(bench):
    work = """
counts = np.histogram2d(-xy[:, 1], xy[:, 0], shape, [[-ys[0] - 5, -ys[-1] + 5], [xs[0] - 5, xs[-1] + 5]])[0].astype("float32")
bell = signal.windows.gaussian(201, 20).astype("float32")
with fft.set_workers(-1): cells = signal.fftconvolve(counts, np.outer(bell, bell) / bell.sum() ** 2 * 1e4, "same")
"""
    peer = python("SciPy's FFT of binned points", "from scipy import fft, signal", work)
    yield from race(
        bench,
        "Density of a million points",
        "points_density",
        partial(scattered, bench, 1_000_000, SIDE),
        lambda like, uri: {"uri": uri, "like": like, "bandwidth": 200},
        [peer],
        5e-3,
    )

    def estimate(name, count, side, how, peer, tolerance, grows=False):
        def reason(server):
            server.justify("interpolation", "justify_interpolation", method=how["method"])

        files = partial(scattered, bench, count, side)
        return race(
            bench,
            name,
            "points_interpolate",
            files,
            lambda like, uri: {"uri": uri, "like": like, "field": "z", **how},
            [peer],
            tolerance,
            reason=reason,
            grows=grows,
        )

    work = """
far, near = cKDTree(xy).query(np.stack(np.meshgrid(xs, ys), axis=-1), 12, workers=-1)
weights = 1 / (far * far)
cells = (z[near] * weights).sum(axis=-1) / weights.sum(axis=-1)
"""
    yield from estimate(
        "IDW of 10,000 points",
        10_000,
        SIDE // 4,
        {"method": "idw", "neighbours": 12},
        python("SciPy", "from scipy.spatial import cKDTree", work),
        1e-6,
        grows=True,
    )
    peer = python("SciPy", "from scipy.interpolate import griddata", "cells = griddata(xy, z, (xs[None], ys[:, None]))")
    yield from estimate("Triangles of 100,000 points", 100_000, SIDE // 2, {"method": "linear"}, peer, 1e-5)
    model = {"model": "spherical", "sill": 100, "range": 3000, "nugget": 1}
    work = (
        "cells = OrdinaryKriging(*xy.T, z, 'spherical', dict(sill=100, range=3000, nugget=1)).execute('grid', xs, ys)"
    )
    yield from estimate(
        "Kriging of 300 points",
        300,
        512,
        {"method": "kriging", "variogram": model},
        python("PyKrige", "from pykrige import OrdinaryKriging", work),
        1e-5,
    )
