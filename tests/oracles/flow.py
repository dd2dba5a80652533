"""Filling and drainage by pyflwdir, GEOS and PROJ, which share no code with the server.

Usage: flow.py filled DEM OURS [DEM OURS]... | network FOLDER | outlines LABELS POLYGONS | areas POLYGONS. Prints JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
import shapely
from pyproj import Geod
from rasterio.features import shapes


def read(path):
    with rasterio.open(path) as source:
        return source.read(1, masked=True).astype("float64").filled(np.nan)


def differences(ours, theirs, tolerance=0):
    return int((~np.isclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True)).sum())


def filled(*paths):
    from pyflwdir.dem import fill_depressions

    for dem, ours in zip(map(read, paths[::2]), map(read, paths[1::2]), strict=True):
        theirs = fill_depressions(dem, nodata=np.nan)[0].astype("float32")
        yield {"differences": differences(ours, theirs), "raised": int((theirs > dem).sum())}


def network(folder):
    """Everything that follows from our directions, worked out again."""
    import pyflwdir

    ours = {
        name: read(f"{folder}/{name}.tif") for name in ["conditioned", "direction", "accumulation", "streams", "hand"]
    }
    flow = pyflwdir.from_array(np.nan_to_num(ours["direction"], nan=247).astype("uint8"), ftype="d8")
    counts, is_stream = flow.upstream_area("cell"), ours["streams"] > 0
    has_hand, is_valid = ~np.isnan(ours["hand"]), ~np.isnan(ours["direction"])
    hand = flow.hand(is_stream, np.nan_to_num(ours["conditioned"]))
    yield {
        "is_valid": bool(flow.isvalid),
        "accumulation": differences(ours["accumulation"][is_valid], counts[is_valid]),
        "strahler": differences(ours["streams"][is_stream], flow.stream_order(mask=is_stream)[is_stream]),
        "hand": differences(ours["hand"][has_hand], hand[has_hand], 1e-3),
    }


def outlines(labels, polygons):
    with rasterio.open(labels) as source:
        patches = [
            (shapely.geometry.shape(shape), value)
            for shape, value in shapes(source.read(1), transform=source.transform)
        ]
    for feature in json.loads(Path(polygons).read_text())["features"]:
        ours = shapely.geometry.shape(feature["geometry"])
        theirs = shapely.union_all([patch for patch, value in patches if value == feature["properties"]["outlet"]])
        yield {"is_valid": ours.is_valid, "mismatch": ours.symmetric_difference(theirs).area / theirs.area}


def areas(polygons):
    for feature in json.loads(Path(polygons).read_text())["features"]:
        shape = shapely.segmentize(shapely.geometry.shape(feature["geometry"]), 1e-3)
        yield Geod(ellps="WGS84").geometry_area_perimeter(shape)[0]


jobs = {job.__name__: job for job in [filled, network, outlines, areas]}
print(json.dumps(list(jobs[sys.argv[1]](*sys.argv[2:]))))
