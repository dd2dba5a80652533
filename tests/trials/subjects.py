"""The real files as the sweep meets them: whole or truncated, with small companions that lie over them."""

import json
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_bounds

SIDECARS = (".shx", ".dbf", ".prj", ".cpg", ".xml")
FEW_BYTES = 300
REMOTE_LINK = re.compile(r'("href":\s*)"\w+://[^"]*"')


@dataclass
class Subject:
    """What a user would learn of the whole file before calling other tools on it."""

    name: str
    uri: str
    kind: str
    part: dict  # The variable or layer, and a CRS where the file has none.
    box: list  # The middle of the extent, in WGS 84.
    values: list  # Its lowest, middle and highest.
    field: str
    stac: dict
    around: Path  # The companions' folder.

    @property
    def source(self):
        return {"uri": self.uri, **self.part}

    @property
    def centre(self):
        return [(self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2]

    @property
    def polygon(self):
        west, south, east, north = self.box
        ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
        return {"type": "Polygon", "coordinates": [ring]}

    @property
    def zones(self):
        return str(self.around / "zones.geojson")

    @property
    def grid(self):
        return str(self.around / "grid.tif")

    @property
    def item(self):
        return str(self.around / "item.json")

    def write_companions(self):
        self.around.mkdir(parents=True)
        feature = {"type": "Feature", "geometry": self.polygon, "properties": {"key": 1, "people": 120}}
        Path(self.zones).write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
        profile = {"count": 1, "dtype": "float32", "crs": "EPSG:4326", "transform": from_bounds(*self.box, 40, 40)}
        with rasterio.open(self.grid, "w", width=40, height=40, **profile) as grid:
            grid.write(np.hypot(*np.mgrid[:40, :40]), 1)
        item = {
            **feature,
            "stac_version": "1.1.0",
            "id": "scene",
            "bbox": self.box,
            "properties": {"datetime": "2024-06-01T10:00:00Z"},
            "links": [],
            "assets": {"red": {"href": self.uri, "roles": ["data"]}},
        }
        Path(self.item).write_text(json.dumps(item))
        return self


def localized(data, folder, asset):
    """A copy of the STAC files in which every remote link leads to a local raster, so that no call names a host."""
    for path in (data / "stac").rglob("*.json"):
        copy = folder / path.relative_to(data)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(REMOTE_LINK.sub(lambda link: link[1] + json.dumps(str(asset)), path.read_text()))
    return folder


def middle(bounds):
    west, south, east, north = bounds or [10, 45, 11, 46]
    east = 180 if east < west else east
    across, down = (east - west) / 4, (north - south) / 4
    return [west + across, south + down, east - across, north - down]


def learn(server, name, path, around):
    uri, part, kind, values, field, stac = str(path), {}, "other", [0, 1, 2], "key", {}
    about = server.once("raster_info", {"uri": uri}).result
    if about:
        kind = "raster"
        if about["subdatasets"]:
            part["variable"] = about["subdatasets"][0]["variable"]
        if not about["crs"] and path.suffix in (".nc", ".asc"):
            part["src_crs"] = "EPSG:4326"
        about = server.once("raster_info", {"uri": uri, **part}).result
        band = server.once("raster_stats", {"uri": uri, **part, "bands": [1]}).result["band_stats"][0]
        band = {**band, **(band.get("scaled") or {})}
        if band["min"] is not None:
            values = [band["min"], band["median"], band["max"]]
    elif name.startswith("stac/"):
        kind = "stac"
        found = server.once("stac_search", {"catalog_url": uri, "limit": 1}).result.get("items")
        stac = {"collection_id": found[0].get("collection") or "none", "item_id": found[0]["id"]} if found else {}
    elif about := server.once("vector_info", {"uri": uri}).result:
        kind = "vector"
        if about["layer_count"] > 1:
            layers = [server.once("vector_info", {"uri": uri, "layer": one}).result for one in about["layer_names"]]
            about = max(layers, key=lambda layer: (bool(layer["bounds"]), layer["feature_count"]))
            part["layer"] = about["layer"]
        if columns := about["layers"][0].get("geometry_fields"):
            part["geometry_field"] = columns[-1]
        field = about["fields"][0][0]
    box = middle(about.get("bounds_wgs84"))
    return Subject(name, uri, kind, part, box, values, field, stac, around).write_companions()


def copy_dataset(path, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for part in path.parent.glob(path.stem + ".*"):
        shutil.copyfile(part, folder / part.name)


def truncations(whole, folder):
    """Copies of a dataset, each with one of its files cut short. A copy lasts until the next is asked for."""
    path = Path(whole.uri)
    if path.suffix in SIDECARS:
        return
    for part in sorted(path.parent.glob(path.stem + ".*")):
        content = part.read_bytes()
        half = len(content) // 2
        # A GRIB file that ends between two messages is a whole file.
        half += FEW_BYTES if content.startswith(b"GRIB", half) else 0
        for length in sorted({half, FEW_BYTES if len(content) > FEW_BYTES else half}):
            here = folder / f"{whole.around.name}{part.suffix}-{length}"
            copy_dataset(path, here)
            (here / part.name).write_bytes(content[:length])
            name = f"{whole.name} with {part.name} cut to {length} bytes"
            yield replace(whole, name=name, uri=str(here / path.name), around=here / "around").write_companions()
            shutil.rmtree(here)
