"""Zonal statistics by exactextract, and by rasterio with NumPy, which share no code with the server.

Usage: zones.py coverage RASTER ZONES WEIGHTS | center RASTER ZONES | all_touched RASTER ZONES. Prints JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from exactextract import exact_extract
from rasterio.features import geometry_mask


def by_coverage(raster, features, weights):
    names = ["count", "sum", "mean", "min", "max", "stdev", "weighted_mean", "weighted_sum"]
    with rasterio.open(raster) as values, rasterio.open(weights) as others:
        return [feature["properties"] for feature in exact_extract(values, features, names, weights=others)]


def by_whole_cells(raster, features, all_touched):
    with rasterio.open(raster) as source:
        cells, transform = source.read(1, masked=True).astype("float64"), source.transform
    for feature in features:
        inside = geometry_mask([feature["geometry"]], cells.shape, transform, all_touched, invert=True)
        values = cells[inside].compressed()
        median, p10 = np.percentile(values, [50, 10])
        yield {"count": len(values), "mean": values.mean(), "std": values.std(), "median": median, "p10": p10}


def main(rule, raster, zones, weights=None):
    features = json.loads(Path(zones).read_text())["features"]
    if rule == "coverage":
        return by_coverage(raster, features, weights)
    return list(by_whole_cells(raster, features, rule == "all_touched"))


print(json.dumps(main(*sys.argv[1:])))
