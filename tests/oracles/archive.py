"""Twelve summers of Landsat 5, 7 and 8 and Sentinel-2 over a forest that is cut in two places, each as its makers store it."""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from pyproj import Transformer
from rasterio.transform import from_origin

WEST, NORTH, SIDE, YEARS = 500_010, 5_000_010, 60, range(2008, 2020)
ROLES = ["blue", "green", "red", "nir", "swir1", "swir2"]
FOREST, CUT = np.array([[0.02, 0.04, 0.03, 0.35, 0.15, 0.06], [0.07, 0.10, 0.13, 0.20, 0.30, 0.22]])
KEYS = {
    "landsat-5": [f"SR_B{number}" for number in [1, 2, 3, 4, 5, 7]],
    "landsat-8": [f"SR_B{number}" for number in [2, 3, 4, 5, 6, 7]],
    "sentinel-2a": ["B02", "B03", "B04", "B8A", "B11", "B12"],
}
KEYS["landsat-7"] = KEYS["landsat-5"]


def year_of_loss():
    years = np.zeros((SIDE, SIDE), int)
    years[10:25, 10:30], years[35:50, 30:50] = 2012, 2016
    return years


def reflectance(year):
    is_cut = (year_of_loss() > 0) & (year_of_loss() <= year)
    noise = np.random.default_rng(year).normal(1, 0.02, (6, SIDE, SIDE))
    return np.where(is_cut, CUT[:, None, None], FOREST[:, None, None]) * noise


def make(folder, base):
    folder, items = Path(folder), []
    folder.mkdir(exist_ok=True)
    to_degrees = Transformer.from_crs(32633, 4326, always_xy=True)
    ring = [
        to_degrees.transform(WEST + x * SIDE * 30, NORTH - y * SIDE * 30)
        for x, y in [(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]
    ]
    for year in YEARS:
        platform = (
            "landsat-5"
            if year < 2011
            else "landsat-7"
            if year < 2014
            else "landsat-8"
            if year < 2018
            else "sentinel-2a"
        )
        properties = {"datetime": f"{year}-07-{10 + year % 15}T10:00:00Z", "platform": platform, "eo:cloud_cover": 2}
        cloud = np.zeros((SIDE, SIDE), bool)
        cloud[:6, year % 10 * 6 :][:, :6] = True
        values = np.where(cloud, 0.6, reflectance(year))
        if platform == "sentinel-2a":
            properties["s2:processing_baseline"] = "05.00" if year == 2019 else "02.14"
            bands = dict(zip(KEYS[platform], values * 10_000 + 1000 * (year == 2019), strict=True))
            bands |= {"B08": bands["B8A"] - 300, "SCL": np.where(cloud, 9, 4)}
        else:
            properties |= {"landsat:collection_number": "02", "landsat:correction": "L2SP"}
            bands = dict(zip(KEYS[platform], (values + 0.2) / 2.75e-5, strict=True)) | {
                "QA_PIXEL": np.where(cloud, 22280, 21824)
            }
        assets = {}
        for key, cells in bands.items():
            place = {"crs": 32633, "transform": from_origin(WEST, NORTH, 30, 30), "dtype": "uint16"}
            with rasterio.open(folder / f"{year}_{key}.tif", "w", "COG", SIDE, SIDE, 1, **place) as file:
                file.write(np.round(cells), 1)
            assets[key] = {
                "href": f"{base}/{year}_{key}.tif",
                "type": "image/tiff; application=geotiff",
                "roles": ["data"],
            }
        item = {"type": "Feature", "stac_version": "1.0.0", "id": f"scene-{year}", "collection": "summers", "links": []}
        place = {"bbox": [*np.min(ring, 0), *np.max(ring, 0)], "geometry": {"type": "Polygon", "coordinates": [ring]}}
        items.append({**item, **place, "properties": properties, "assets": assets})
    (folder / "items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    inner = [
        *to_degrees.transform(WEST + 15, NORTH - SIDE * 30 + 15),
        *to_degrees.transform(WEST + SIDE * 30 - 15, NORTH - 15),
    ]
    return {"bbox": inner, "years": year_of_loss().ravel().tolist()}


def errors(stack, cap):
    """How far the stack and its tasselled cap lie from the reflectances, and from Crist's sums of them."""
    weights = [
        [0.2043, 0.4158, 0.5524, 0.5741, 0.3124, 0.2303],
        [-0.1603, -0.2819, -0.4934, 0.7940, -0.0002, -0.1446],
        [0.0315, 0.2021, 0.3102, 0.1594, -0.6806, -0.6109],
    ]
    expected = np.array([reflectance(year) for year in YEARS])
    with rasterio.open(stack) as first, rasterio.open(cap) as second:
        pairs = [(first.read(), expected), (second.read(), np.einsum("cb,ybij->ycij", weights, expected))]
    return [np.nanmax(np.abs(found - own.reshape(found.shape))) for found, own in pairs]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
