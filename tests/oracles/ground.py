"""What the oracles of the analysis tools share: places as longitudes and latitudes, and pyproj's geodesics between them."""

import json
import sys

import geopandas
import numpy as np
import pyproj
import rasterio

GEOD = pyproj.Geod(ellps="WGS84")


class Raster:
    def __init__(self, path):
        with rasterio.open(path) as file:
            self.bands = file.read(masked=True).astype(float).filled(np.nan)
            self.crs, self.transform = pyproj.CRS(file.crs), file.transform
        self.cells = self.bands[0]
        rows, columns = np.indices(self.cells.shape)
        self.xy = np.stack(self.transform * (columns + 0.5, rows + 0.5), axis=-1)
        self.degrees = in_degrees(self.crs, self.xy)

    def picks(self, count):
        """Some cells, with the corners and edges."""
        random, (height, width) = np.random.default_rng(1), self.cells.shape
        edges = [(0, 0), (height - 1, width - 1), (0, width - 1), (height // 2, 0), (height // 2, width - 1)]
        return edges + list(zip(random.integers(height, size=count), random.integers(width, size=count), strict=True))


def in_degrees(crs, xy):
    moved = pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True).transform(xy[..., 0], xy[..., 1])
    return np.stack(moved, axis=-1)


def geodesics(one, others):
    one, others = np.broadcast_arrays(one, others)
    return GEOD.inv(one[..., 0], one[..., 1], others[..., 0], others[..., 1])[2]


def distances(crs, is_flat):
    """A function of coordinates in the CRS."""
    if is_flat:
        return lambda one, others: np.linalg.norm(others - one, axis=-1)
    return lambda one, others: geodesics(in_degrees(crs, np.asarray(one)), in_degrees(crs, np.asarray(others)))


def points(path, crs=None):
    frame = geopandas.read_file(path)
    frame = frame.to_crs(crs) if crs else frame
    return frame, frame.geometry.get_coordinates().to_numpy()


def worst(ours, theirs, scale=1.0):
    """The largest difference over the scale. Infinite where only one has a value."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    if (np.isnan(ours) != np.isnan(theirs)).any() or np.isnan(theirs).all():
        return 1e99
    return float(np.nanmax(np.abs(ours - theirs) / scale))


def main(checks):
    """The argument is a JSON list of objects, each with the name of a check and its arguments. Prints each one's error."""
    print(json.dumps([checks[asked.pop("check")](**asked) for asked in json.loads(sys.argv[1])]))
