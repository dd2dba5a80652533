"""What the mock holds: invented values under real ids, with the catalog's entries in the catalog's form."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
from shapely import box

NO_GRID = ("EPSG:4326", [1, 0, 0, 0, 1, 0])
UTM = ("EPSG:32632", [30, 0, 600015, 0, -30, 5200005])
UINT8, UINT16, INT16, DOUBLE = ("int", 0, 255), ("int", 0, 65535), ("int", -32768, 32767), ("double",)
DEM, COVER, LANDSAT = "USGS/SRTMGL1_003", "ESA/WorldCover/v200", "LANDSAT/LC08/C02/T1_L2"
SENTINEL, PEOPLE, DISTRICTS = "COPERNICUS/S2_SR_HARMONIZED", "WorldPop/GP/100m/pop", "FAO/GAUL/2015/level1"


@dataclass
class Band:
    values: object  # A masked array, of arrays of longitudes and latitudes.
    kind: tuple = DOUBLE
    grid: tuple = NO_GRID


@dataclass
class Image:
    bands: dict
    properties: dict = field(default_factory=dict)
    footprint: object = None


@dataclass
class Feature:
    footprint: object
    properties: dict


def degrees(side):
    return ("EPSG:4326", [side, 0, -180, 0, -side, 84])


def level(value, kind=DOUBLE, grid=NO_GRID):
    return Band(lambda x, y: np.ma.masked_array(np.full(x.shape, float(value))), kind, grid)


def scene(index, day, red):
    time = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() * 1000
    bands = {f"SR_B{number}": level(value, UINT16, UTM) for number, value in [(2, 8000), (4, red), (5, 20000)]}
    properties = {"system:index": index, "system:time_start": time, "CLOUD_COVER": 5}
    return Image({**bands, "QA_PIXEL": level(21824, UINT16, UTM)}, properties, box(10, 45, 12, 47))


def heights(x, y):
    """0 at 11 degrees east, with none west of 10."""
    return np.ma.masked_where(x < 10, np.round(1000 * (x - 11) + 2000 * (y - 46)))


def cover(x, y):
    return np.ma.masked_array(np.where(x < 11, 10.0, np.where(y < 46, 80.0, 40.0)))


ASSETS = {
    DEM: Image({"elevation": Band(heights, INT16, degrees(1 / 3600))}),
    COVER: [
        Image(
            {"Map": Band(cover, UINT8, degrees(1 / 12000))},
            {"system:index": "2021", "system:time_start": 1609459200000},
        )
    ],
    LANDSAT: [
        scene("c", "2023-08-01T10:00", 12000),
        scene("a", "2023-06-01T10:00", 10000),
        scene("b", "2023-07-01T10:00", 11000),
    ],
    SENTINEL: [],
    PEOPLE: [Image({"population": level(4, ("float",), degrees(1 / 1200))}, {"system:index": "ITA"})],
    DISTRICTS: [
        Feature(
            box(n / 10 + 10, 46, n / 10 + 10.1, 46.1),
            {"system:index": str(n), "name": f"Distrikt {n} ß", "size": n if n < 20 else n + 0.5},
        )
        for n in range(25)
    ],
}


def reflectance(name, words, wavelength, scale, offset=None):
    band = {"name": name, "description": words, "center_wavelength": wavelength, "gee:scale": scale}
    return band | ({"gee:offset": offset} if offset else {})


def classes(name, legend):
    return {"name": name, "gee:classes": [{"value": v, "description": d, "color": c} for v, d, c in legend]}


def entry(title, kind, keywords, gsd, bands):
    return {
        "title": title,
        "gee:type": kind,
        "description": f"An invented stand-in\nfor {title}.",
        "keywords": keywords.split(),
        "license": "CC-BY-4.0",
        "sci:citation": f"A. Maker (2020). {title}.",
        "providers": [{"name": "A maker", "roles": ["producer"]}, {"name": "Google", "roles": ["host"]}],
        "extent": {"temporal": {"interval": [["2013-03-18T15:58:14Z", None]]}},
        "summaries": {"gsd": [gsd], "eo:bands": bands},
    }


FLAGS = {
    "bitmask_parts": [{"description": "Fill", "bit_count": 1}, {"description": "Cloud", "first_bit": 3, "bit_count": 1}]
}
OLI = [("SR_B2", "Band 2 (blue)", 0.482), ("SR_B4", "Band 4 (red)", 0.655), ("SR_B5", "Band 5 (near infrared)", 0.865)]
MSI = [("B2", "Blue", 0.497), ("B3", "Green", 0.56), ("B4", "Red", 0.665), ("B8", "NIR", 0.835)]
LEGEND = [(10, "Tree cover", "006400"), (40, "Cropland", "f096ff"), (80, "Permanent water bodies", "0064c8")]
CATALOG = {
    DEM: entry(
        "NASA SRTM Digital Elevation 30m", "image", "dem elevation srtm", 30, [{"name": "elevation", "gee:units": "m"}]
    ),
    COVER: entry("ESA WorldCover 10m v200", "image_collection", "landcover landuse", 10, [classes("Map", LEGEND)]),
    LANDSAT: entry(
        "USGS Landsat 8 Level 2, Collection 2, Tier 1",
        "image_collection",
        "landsat reflectance",
        30,
        [*(reflectance(*band, 2.75e-05, -0.2) for band in OLI), {"name": "QA_PIXEL", "gee:bitmask": FLAGS}],
    ),
    SENTINEL: entry(
        "Harmonized Sentinel-2 MSI, Level-2A",
        "image_collection",
        "sentinel reflectance",
        10,
        [
            *(reflectance(*band, 0.0001) for band in MSI),
            classes("SCL", [(3, "Shadow", None), (4, "Plants", None), (9, "Cloud", None)]),
        ],
    ),
    PEOPLE: entry(
        "WorldPop Global Project Population Data", "image_collection", "population", 92.77, [{"name": "population"}]
    ),
    DISTRICTS: entry("FAO GAUL: First-Level Administrative Units", "table", "borders", None, []),
    "LANDSAT/LC08/C01/T1_SR": entry("USGS Landsat 8 Surface Reflectance", "image_collection", "landsat", 30, [])
    | {"deprecated": True},
}
COMMUNITY = [
    {
        "id": "projects/sat-io/open-datasets/GLC-FCS30D",
        "title": "Global land cover change",
        "type": "image_collection",
        "tags": "landcover",
        "provider": "A lab",
    },
    {
        "id": "projects/sat-io/open-datasets/peat",
        "title": "Global peatland map",
        "type": "image",
        "tags": "peat, soil",
        "provider": "A lab",
    },
]
