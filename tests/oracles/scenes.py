"""Scenes laid out like Sentinel-2's, what NumPy makes of them, and what pystac and pystac-client say."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pystac
import pystac_client
import rasterio
from pyproj import Transformer
from rasterio.transform import from_origin

WEST, NORTH, SIDE, DAYS = 500_000, 5_000_000, 1024, [3, 8, 13, 18, 23]
TO_DEGREES = Transformer.from_crs(32633, 4326, always_xy=True)
# Columns and rows.
FARM = (slice(330, 470), slice(300, 420))


def stored(day):
    """From the third scene on, the numbers carry an offset of 1000. 0 is nodata."""
    random, offset = np.random.default_rng(day), 1000 * (day > 10)
    red = random.integers(300, 1500, (SIDE, SIDE)) + offset
    nir = random.integers(2000, 5000, (SIDE, SIDE)) + offset
    scl = random.choice([4, 5, 3, 9], (SIDE // 16, SIDE // 16), p=[0.5, 0.2, 0.1, 0.2]).repeat(8, 0).repeat(8, 1)
    red[300 + day : 310 + day] = 0
    return {"B04": red.astype("uint16"), "B08": nir.astype("uint16"), "SCL": scl.astype("uint8")}


def make(folder, base):
    folder, items = Path(folder), []
    folder.mkdir(exist_ok=True)
    corners = [(0, 0), (0, -1), (1, -1), (1, 0), (0, 0)]
    ring = [TO_DEGREES.transform(WEST + x * SIDE * 10, NORTH + y * SIDE * 10) for x, y in corners]
    bbox = [*np.min(ring, 0), *np.max(ring, 0)]
    for day in DAYS:
        assets = {}
        for (key, cells), common in zip(stored(day).items(), ["red", "nir", None], strict=True):
            side, name = len(cells), f"{day}_{key}.tif"
            place = {"crs": 32633, "transform": from_origin(WEST, NORTH, SIDE * 10 / side, SIDE * 10 / side)}
            with rasterio.open(
                folder / name, "w", "COG", side, side, 1, dtype=cells.dtype, blocksize=128, compress="deflate", **place
            ) as file:
                file.write(cells, 1)
            assets[key] = {"href": f"{base}/{name}", "type": "image/tiff; application=geotiff", "roles": ["data"]}
            if common:
                assets[key]["eo:bands"] = [{"name": key, "common_name": common}]
            if common and day > 15:
                assets[key]["raster:bands"] = [{"nodata": 0, "data_type": "uint16", "scale": 1e-4, "offset": -0.1}]
        properties = {"datetime": f"2024-06-{day:02}T10:00:00Z", "eo:cloud_cover": day}
        properties["s2:processing_baseline"] = "05.10" if day > 10 else "03.00"
        item = {"type": "Feature", "stac_version": "1.0.0", "id": f"scene-{day}", "collection": "scenes", "links": []}
        geometry = {"type": "Polygon", "coordinates": [ring]}
        items.append({**item, "bbox": bbox, "geometry": geometry, "properties": properties, "assets": assets})
    (folder / "items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    (folder / "collection.json").write_text(json.dumps(collection("scenes")))
    return {
        "bbox": [*TO_DEGREES.transform(WEST + 3000, NORTH - 4500), *TO_DEGREES.transform(WEST + 5000, NORTH - 2700)]
    }


def collection(name):
    extent = {"spatial": {"bbox": [[-180, -90, 180, 90]]}, "temporal": {"interval": [[None, None]]}}
    facts = {"type": "Collection", "stac_version": "1.0.0", "description": "For tests", "license": "MIT", "links": []}
    return {**facts, "id": name, "extent": extent}


def reflectance(day, key):
    cells = stored(day)
    hidden = np.isin(cells["SCL"], [3, 9]).repeat(2, 0).repeat(2, 1) | (cells[key] == 0)
    return np.where(hidden, np.nan, (cells[key].astype(float) - 1000 * (day > 10)) / 10_000)


def ndvi(path):
    """The farm's mean, and how far the raster at `path` is from the median composite's NDVI."""
    with warnings.catch_warnings(action="ignore"):
        red, nir = (np.nanmedian([reflectance(day, key) for day in DAYS], 0) for key in ["B04", "B08"])
    expected = (nir - red) / (nir + red)
    with rasterio.open(path) as file:
        column, row = round((file.bounds.left - WEST) / 10), round((NORTH - file.bounds.top) / 10)
        found, part = file.read(1), expected[row : row + file.height, column : column + file.width]
    assert np.array_equal(np.isnan(found), np.isnan(part))
    series = [reflectance(day, "B08")[350, 400] for day in DAYS]
    return {
        "mean": np.nanmean(expected[FARM[::-1]]),
        "error": np.nanmax(np.abs(found - part)),
        "series": [None if np.isnan(value) else value for value in series],
    }


def search(url, searches):
    client = pystac_client.Client.open(url)
    return [[item["id"] for item in client.search(**one).items_as_dicts()] for one in json.loads(searches)]


def validate(path):
    """By the core schemas that pystac carries. Those of the extensions would have to be fetched."""
    root, items = pystac.Catalog.from_file(path), []
    for holder, _, held in root.walk():
        for one in [holder, *held]:
            own = json.loads(Path(one.self_href).read_text())
            pystac.validation.validate_dict(own, extensions=[])
            if isinstance(one, pystac.Item):
                asset = one.assets.get("data")
                read = {"id": one.id, "collection": one.get_collection() and one.get_collection().id}
                if asset:
                    read |= {"file": asset.get_absolute_href(), "checksum": asset.ext.file.checksum}
                    read |= {"epsg": one.ext.proj.epsg, "shape": one.ext.proj.shape}
                items.append(read)
    return items


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
