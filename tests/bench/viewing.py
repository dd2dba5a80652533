"""A thumbnail of the large DEM as a COG, beside reading all of its cells."""

from functools import partial

import numpy as np
from conversions import translate_to_cog
from floors import floor, part
from harness import served
from programs import fresh, script
from rasters import dem
from records import TENTH, Job, Peer, Target

FULL_READ = """
import json, sys, time, numpy, rasterio
started = time.perf_counter()
with rasterio.open(sys.argv[1]) as raster:
    cells = raster.read(1)
    seconds = time.perf_counter() - started
print(json.dumps(dict(seconds=seconds, stretch=numpy.percentile(cells, [2, 98], overwrite_input=True).tolist())))
"""


def viewing(bench):
    def cog(scale=1):
        write = partial(translate_to_cog, dem(bench, scale), creation={"OVERVIEW_RESAMPLING": "AVERAGE"})
        return bench.input(f"cog{scale}.tif", write)

    def load_plugin(server):
        server.call("render", uri="sample://dem.tif", width=16)

    def check(ours, theirs):
        stretch = ours["legends"][0]["stretch"][0]
        assert np.allclose([stretch["min"], stretch["max"]], theirs["stretch"], rtol=0.005), (stretch, theirs)

    def job(name, ratio, **size):
        def draw(scale=1, **more):
            return served(bench.geowarrant, "render", load_plugin, uri=cog(scale), **size, **more)

        def least():
            picture = fresh(bench.workspace / "picture.png")
            read = draw(output=picture).result["legends"][0]["read"]
            return floor(bench, [part(cog(), size=[read["width"], read["height"]])], [picture])

        return Job(name, draw, peer, check, Target(ratio), least, TENTH, runs=7)

    peer = Peer("A full read with rasterio", partial(script, FULL_READ, cog()), runs=3)
    yield from bench.race(job("A thumbnail of 256 pixels", 10, width=256), job("A map with its legend", None))
