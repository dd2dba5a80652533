"""Prints how many polygons GDAL, through rasterio, traces in a raster. Usage: patches.py FILE CONNECTIVITY."""

import sys

import rasterio.features

with rasterio.open(sys.argv[1]) as source:
    print(len(list(rasterio.features.shapes(source.read(1), source.read_masks(1), int(sys.argv[2])))))
