"""Slope, NDVI and zonal statistics, beside gdaldem, gdal_calc.py and exactextract."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyogrio.raw
import rasterio
from floors import floor
from harness import served
from layers import ZONES, voronoi, write_polygons
from programs import THREADS, flags, fresh, program, script
from rasters import SIDE, dem, write_scene
from records import TENFOLD, Job, Peer, Target

LEVEL = 6
OPTIONS = {"COMPRESS": "DEFLATE", "TILED": "YES", "PREDICTOR": "1", "ZLEVEL": str(LEVEL), "BIGTIFF": "IF_SAFER"}
STATS = ["count", "mean", "min", "max", "stdev"]
LIMITS = Target(mib=400, time_growth=12, memory_growth=1.25)
EXACTEXTRACT = f"""
import json, sys, time, geopandas, pyogrio, rasterio
from exactextract import exact_extract
started = time.perf_counter()
found = exact_extract(sys.argv[1], geopandas.read_file(sys.argv[2]), {STATS}, strategy=sys.argv[3])
zones = [zone["properties"] for zone in found]
print(json.dumps(dict(seconds=time.perf_counter() - started, zones=zones)))
"""


def compare(bench, name, tool, source_at, arguments_for, peer_name, command, ratio, tolerance):
    """`command` takes the peer's input, output and creation options."""
    source, own = source_at(1), bench.workspace / "ours.tif"

    def ours(scale=1):
        arguments = arguments_for(str(source_at(scale)))
        return served(bench.geowarrant, tool, **arguments, output=fresh(own), creation_options=OPTIONS)

    def job(peer_name, other, options, target, runs=None):
        def check(*_):
            with rasterio.open(own) as first, rasterio.open(other) as second:
                assert first.compression == second.compression and first.block_shapes == second.block_shapes
                # gdaldem leaves the edge empty.
                assert np.abs(first.read(1) - second.read(1))[1:-1, 1:-1].max() < tolerance

        peer = Peer(peer_name, lambda: program(*command(source, fresh(other), options)), runs)
        return Job(name, ours, peer, check, target, partial(floor, bench, [source], [own], LEVEL), TENFOLD)

    return bench.race(
        job(peer_name, bench.workspace / "theirs.tif", OPTIONS, replace(LIMITS, ratio=ratio)),
        # geowarrant compresses on all cores unasked, and they can be asked to.
        job(f"{peer_name} with threads", bench.workspace / "threaded.tif", OPTIONS | THREADS, Target(), runs=1),
    )


def slope(bench):
    def arguments(uri):
        return {"uri": uri, "product": "slope"}

    def gdaldem(source, output, options):
        return ["gdaldem", "slope", "-q", *flags("-co", options), source, output]

    # gdaldem ignores UTM's scale of 0.9996, and sums heights in float32.
    yield from compare(
        bench, "Slope", "raster_terrain", partial(dem, bench), arguments, "`gdaldem`", gdaldem, 1.5, 0.02
    )


def ndvi(bench):
    def scene(scale):
        """Not among the shared inputs, so that its room is freed."""
        path = bench.workspace / f"scene{scale}.tif"
        if not path.exists():
            write_scene(path, bench.side(SIDE, scale))
        return path

    def arguments(uri):
        return {"inputs": {"red": {"uri": uri, "band": 1}, "nir": {"uri": uri, "band": 2}}, "index": "ndvi"}

    def gdal_calc(source, output, options):
        inputs = ["-A", source, "--A_band=1", "-B", source, "--B_band=2"]
        formula = ["--calc=(B.astype(float32) - A) / (B.astype(float32) + A)", "--type=Float32"]
        return ["gdal_calc.py", "--quiet", *inputs, *formula, *flags("--co", options), f"--outfile={output}"]

    yield from compare(bench, "NDVI", "raster_calc", scene, arguments, "`gdal_calc.py`", gdal_calc, 1.8, 1e-6)


def zonal(bench):
    output = bench.workspace / "zonal.gpkg"

    def zones(scale=1):
        """As many at every scale, covering the raster."""

        def write(path):
            with rasterio.open(dem(bench, scale)) as raster:
                write_polygons(path, voronoi(np.random.default_rng(1), bench.count(ZONES), raster.bounds))

        return bench.input(f"cover{scale}.gpkg", write)

    def justify(server):
        server.justify("aggregation", "justify_aggregation_strategy", statistic=", ".join(STATS))

    def ours(scale=1):
        files = {"uri": dem(bench, scale), "zones": zones(scale), "output": fresh(output)}
        return served(bench.geowarrant, "zonal_stats", justify, **files, stats=STATS)

    def check(_, theirs):
        about, _, _, columns = pyogrio.raw.read(output)
        own = dict(zip(about["fields"], columns, strict=True))
        for name in STATS:
            # It keeps its shares as float32, and so takes or leaves some slivers at the extremes.
            assert np.isclose(own[name], [zone[name] for zone in theirs["zones"]], rtol=1e-5).mean() > 0.999, name

    def job(strategy, runs=None):
        inputs = [dem(bench), zones()]
        peer = Peer(f"exactextract, {strategy}", partial(script, EXACTEXTRACT, *inputs, strategy), runs)
        least = partial(floor, bench, inputs, [output])
        return Job("10,000 zones", ours, peer, check, replace(LIMITS, ratio=3), least, TENFOLD)

    # The first is its default, and the second can be faster.
    yield from bench.race(job("feature-sequential"), job("raster-sequential", runs=1))
