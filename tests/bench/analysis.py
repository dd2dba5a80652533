"""Slope, NDVI and zonal statistics beside gdaldem, gdal_calc.py and exactextract, and at ten times the cells."""

import json
import subprocess
import sys
import time
from statistics import median

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from rasters import SIDE, write_dem, write_scene
from report import REPEATS, duration
from servers import geowarrant, peak_mib
from vectors import write_polygons

LARGE_SIDE = round(SIDE * 10**0.5)
OPTIONS = {"COMPRESS": "DEFLATE", "TILED": "YES", "PREDICTOR": "1", "ZLEVEL": "6", "BIGTIFF": "IF_SAFER"}
STATS = ["count", "mean", "min", "max", "stdev"]
MEMORY_LIMIT, GROWTH_LIMIT = 400, 12
EXACTEXTRACT = f"""
import json, sys
from exactextract import exact_extract
import geopandas
zones = geopandas.read_file(sys.argv[2])
json.dump([zone["properties"] for zone in exact_extract(sys.argv[1], zones, {STATS})], open(sys.argv[3], "w"))
"""


def flags(name, options):
    return [word for option, value in options.items() for word in [name, f"{option}={value}"]]


def program(*command):
    """Seconds, and the peak in MiB."""
    started, process, peak = time.perf_counter(), subprocess.Popen(command), 0
    # The figure that wait4 gives would include this process's own memory, from before the exec.
    while process.poll() is None:
        peak = max(peak, peak_mib(process.pid))
        time.sleep(0.005)
    assert process.returncode == 0, command
    return time.perf_counter() - started, peak


def served(workspace, cache, tool, arguments):
    with geowarrant(workspace, cache) as server:
        server.justify("aggregation", "justify_aggregation_strategy", statistic=", ".join(STATS))
        return server.call(tool, **arguments, overwrite=True)[1], server.peak_mib()


def recode(path):
    """Decoding one raster and encoding the very cells of the output, on all cores."""
    options = flags("-co", {**OPTIONS, "NUM_THREADS": "ALL_CPUS"})
    return program("gdal_translate", "-q", "-oo", "NUM_THREADS=ALL_CPUS", *options, path, path.with_name("floor.tif"))


def compare(name, target, ours, theirs, floor, check, enlarge):
    """The three take turns, so that a slow minute of the machine falls on each alike."""
    runs = list(zip(*([job() for job in [ours, theirs, floor]] for _ in range(REPEATS)), strict=True))
    (own, peer, least), peaks = (
        [median(run[0] for run in job) for job in runs],
        [max(run[1] for run in job) for job in runs],
    )
    check()
    large, large_peak = enlarge()
    is_met = peer / own >= target and large / own <= GROWTH_LIMIT and max(peaks[0], large_peak) < MEMORY_LIMIT
    cells = [name, duration(own), duration(peer), f"{peer / own:.3g}x", f"{target}x, {'met' if is_met else 'MISSED'}"]
    cells += [duration(least), f"{peaks[0]:.0f} / {peaks[1]:.0f}", f"{large / own:.3g}x the time, {large_peak:.0f} MiB"]
    print(f"| {' | '.join(cells)} |", flush=True)


def differ_by(first, second):
    """The most, away from the edge."""
    with rasterio.open(first) as ours, rasterio.open(second) as theirs:
        assert ours.compression == theirs.compression and ours.block_shapes == theirs.block_shapes
        return np.abs(ours.read(1) - theirs.read(1))[1:-1, 1:-1].max()


def large_dem(workspace):
    if not (workspace / "large.tif").exists():
        write_dem(workspace / "large.tif", LARGE_SIDE)
    return "large.tif"


def slope(workspace, cache):
    ours, theirs = workspace / "ours.tif", workspace / "theirs.tif"

    def serve(uri):
        arguments = {"uri": uri, "output": ours.name, "product": "slope", "creation_options": OPTIONS}
        return served(workspace, cache, "raster_terrain", arguments)

    def check():
        # gdaldem ignores UTM's scale of 0.9996, and sums heights in float32.
        assert differ_by(ours, theirs) < 0.02

    def gdaldem():
        return program("gdaldem", "slope", "-q", *flags("-co", OPTIONS), workspace / "dem.tif", theirs)

    def enlarge():
        return serve(large_dem(workspace))

    compare("Slope, beside `gdaldem`", 1.5, lambda: serve("dem.tif"), gdaldem, lambda: recode(ours), check, enlarge)


def ndvi(workspace, cache):
    ours, theirs, scene = workspace / "ours.tif", workspace / "theirs.tif", workspace / "scene.tif"
    write_scene(scene, SIDE)

    def serve():
        inputs = {"red": {"uri": scene.name, "band": 1}, "nir": {"uri": scene.name, "band": 2}}
        arguments = {"inputs": inputs, "index": "ndvi", "output": ours.name, "creation_options": OPTIONS}
        return served(workspace, cache, "raster_calc", arguments)

    def gdal_calc():
        inputs = ["-A", scene, "--A_band=1", "-B", scene, "--B_band=2"]
        formula = ["--calc=(B.astype(float32) - A) / (B.astype(float32) + A)", "--type=Float32"]
        return program(
            "gdal_calc.py", "--quiet", "--overwrite", *inputs, *formula, *flags("--co", OPTIONS), f"--outfile={theirs}"
        )

    def check():
        assert differ_by(ours, theirs) < 1e-6

    def enlarge():
        write_scene(scene, LARGE_SIDE)
        return serve()

    compare("NDVI, beside `gdal_calc.py`", 1.8, serve, gdal_calc, lambda: recode(ours), check, enlarge)
    scene.unlink()


def write_zones(path, raster):
    """10,000 Voronoi cells that cover the raster."""
    with rasterio.open(raster) as source:
        west, south, east, north = source.bounds
    seeds = shapely.multipoints(np.random.default_rng(1).uniform([west, south], [east, north], (10_000, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(seeds))
    path.unlink(missing_ok=True)
    write_polygons(path, shapely.intersection(cells, shapely.box(west, south, east, north)))


def zonal(workspace, cache):
    dem, zones, theirs = workspace / "dem.tif", workspace / "zones.gpkg", workspace / "theirs.json"
    write_zones(zones, dem)

    def serve(uri):
        return served(
            workspace, cache, "zonal_stats", {"uri": uri, "zones": zones.name, "stats": STATS, "output": "zonal.gpkg"}
        )

    def check():
        about, _, _, columns = pyogrio.raw.read(workspace / "zonal.gpkg")
        ours, expected = dict(zip(about["fields"], columns, strict=True)), json.loads(theirs.read_text())
        for name in STATS:
            # It keeps its shares as float32, and so takes or leaves some slivers at the extremes.
            assert np.isclose(ours[name], [zone[name] for zone in expected], rtol=1e-5).mean() > 0.999, name

    def exactextract():
        return program(sys.executable, "-c", EXACTEXTRACT, dem, zones, theirs)

    def decode():
        return program("gdal_translate", "-q", "-oo", "NUM_THREADS=ALL_CPUS", "-of", "MEM", dem, "memory")

    def enlarge():
        write_zones(zones, workspace / large_dem(workspace))
        return serve("large.tif")

    compare("10,000 zones, beside exactextract", 3, lambda: serve("dem.tif"), exactextract, decode, check, enlarge)


def analysis(workspace, cache):
    print("\n| Job | geowarrant | Peer | Ratio | Target | Floor | Peak MiB, ours / theirs | At ten times the cells |")
    print("|---" * 8 + "|")
    for job in [slope, zonal, ndvi]:
        job(workspace, cache)
