"""Inputs that are large in one respect and cheap to make. Each is written in the current folder and gives its name."""

import gzip
import itertools
import json
import os
import struct
import zipfile
from pathlib import Path

import netCDF4
import numpy as np
import openpyxl
import pyogrio.raw
import rasterio
import shapely

WEST, NORTH, CELL = 500_000, 5_000_000, 10
CRS = "EPSG:32632"
INSIDE = [WEST + 55, NORTH - 55]


def write(name, text):
    Path(name).write_text(text)
    return name


def sparse(name, size, start=b""):
    Path(name).write_bytes(start)
    os.truncate(name, size)
    return name


def raster(cells, name="cells.tif"):
    transform = rasterio.Affine(CELL, 0, WEST, 0, -CELL, NORTH)
    count, height, width = cells.shape
    with rasterio.open(name, "w", "GTiff", width, height, count, CRS, transform, cells.dtype) as file:
        file.write(cells)
    return name


def ramp(side=20, bands=1, dtype="float32"):
    """No two cells are equal."""
    return raster(np.arange(bands * side * side, dtype=dtype).reshape(bands, side, side))


def noise(side):
    return raster(np.random.default_rng(1).random((1, side, side), dtype="float32"), "noise.tif")


def vrt(side, bands=1, source=None, name="blank.vrt", padding=""):
    inner = f'<SimpleSource><SourceFilename relativeToVRT="1">{source}</SourceFilename></SimpleSource>'
    band = f'<VRTRasterBand dataType="Float32">{inner if source else ""}</VRTRasterBand>'
    place = f"<SRS>{CRS}</SRS><GeoTransform>{WEST},{CELL},0,{NORTH},0,-{CELL}</GeoTransform>"
    size = f'rasterXSize="{side}" rasterYSize="{side}"'
    return write(name, f"<VRTDataset {size}>{place}{band * bands}{padding}</VRTDataset>")


def nested_vrt(depth):
    source = ramp()
    for level in range(depth):
        source = vrt(20, source=source, name=f"level{level}.vrt")
    return source


def cube(planes):
    with netCDF4.Dataset("cube.nc", "w") as file:
        for name, units, count in [
            ("time", "hours since 1900-01-01", planes),
            ("lat", "degrees_north", 2),
            ("lon", "degrees_east", 2),
        ]:
            file.createDimension(name, count)
            axis = file.createVariable(name, "f8", name)
            axis.units, axis[:] = units, np.arange(count)
        file.createVariable("v", "f4", ("time", "lat", "lon"), zlib=True)
    return "cube.nc"


def swath(side):
    """Nothing is written to its variables."""
    with netCDF4.Dataset("swath.nc", "w") as file:
        plane = [file.createDimension(name, side) for name in "yx"]
        for name, units in [("lat", "degrees_north"), ("lon", "degrees_east")]:
            file.createVariable(name, "f4", plane, zlib=True).units = units
        file.createVariable("v", "f4", plane, zlib=True).coordinates = "lat lon"
    return "swath.nc"


def gzipped_table(size):
    Path("table.csv.gz").write_bytes(gzip.compress(b"v\n" + b"1\n" * (size // 2), 1))
    return "table.csv.gz"


def archive(count):
    with zipfile.ZipFile("many.zip", "w") as file:
        for number in range(count):
            file.writestr(f"{number}.csv", "")
    return "many.zip"


def table(header, rows, name="table.csv"):
    with open(name, "w") as file:
        file.writelines(f"{row}\n" for row in itertools.chain([header], rows))
    return name


def wide_table(columns):
    names = ",".join(f"c{number}" for number in range(columns))
    return table(names, [",".join("1" * columns)] * 3)


def layer(shapes, name="layer.fgb", **fields):
    kind = {"geometry_type": shapes[0].geom_type, "crs": CRS}
    pyogrio.raw.write(name, shapely.to_wkb(shapes), list(fields.values()), list(fields), **kind)
    return name


def points(count, name="points.shp"):
    """All at one place. The count is met by repeating records, which a library would take minutes to write."""
    layer([shapely.Point(INSIDE)], name, v=np.ones(1, "int16"))
    main, index, attributes = (Path(name).with_suffix(suffix) for suffix in (".shp", ".shx", ".dbf"))
    head, record = main.read_bytes()[:100], main.read_bytes()[100:]
    offsets = np.full((count, 2), 10, ">i4")
    offsets[:, 0] = 50 + 14 * np.arange(count)
    for path, body in ((main, record * count), (index, offsets.tobytes())):
        path.write_bytes(head[:24] + struct.pack(">i", 50 + len(body) // 2) + head[28:] + body)
    dbf = attributes.read_bytes()
    start, length = struct.unpack_from("<HH", dbf, 8)
    attributes.write_bytes(dbf[:4] + struct.pack("<I", count) + dbf[8:start] + dbf[start : start + length] * count)
    return name


def scattered(count):
    random = np.random.default_rng(1)
    return layer(shapely.points(INSIDE + 100 * random.random((count, 2))), v=random.random(count))


def square(cells):
    return layer([shapely.box(WEST, NORTH - cells * CELL, WEST + cells * CELL, NORTH)], "square.fgb")


def circle(vertices):
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    return layer([shapely.Polygon(INSIDE + 50_000 * np.c_[np.cos(angles), np.sin(angles)])], "circle.fgb")


def repeated(source, times, as_layers=False):
    inner = f'<SrcDataSource relativeToVRT="1">{source}</SrcDataSource><SrcLayer>{Path(source).stem}</SrcLayer>'
    layers = "".join(f'<OGRVRTLayer name="l{number}">{inner}</OGRVRTLayer>' for number in range(times))
    body = layers if as_layers else f'<OGRVRTUnionLayer name="all">{layers}</OGRVRTUnionLayer>'
    return write("repeated.vrt", f"<OGRVRTDataSource>{body}</OGRVRTDataSource>")


def workbook(rows, columns):
    """Only the last cell of each row is filled, and the blanks before it count."""
    book = openpyxl.Workbook()
    for row in range(1, rows + 1):
        book.active.cell(row, columns, 1)
    book.save("book.xlsx")
    return "book.xlsx"


def links(source, count):
    """Names for one file, in folders of a size that any file system takes."""
    for number in range(count):
        folder = Path(f"many/{number // 50_000}")
        if number % 50_000 == 0:
            folder.mkdir(parents=True)
            # A file takes only so many links.
            original = folder / f"first{Path(source).suffix}"
            original.write_bytes(Path(source).read_bytes())
        else:
            os.link(original, f"{folder}/{number}{original.suffix}")


def items(count, assets):
    """`assets` gives the links of the item with a number."""

    def item(number):
        return {
            "type": "Feature",
            "stac_version": "1.1.0",
            "id": f"scene{number}",
            "geometry": shapely.geometry.mapping(shapely.box(8, 45, 10, 46)),
            "bbox": [8, 45, 10, 46],
            "properties": {"datetime": "2024-06-01T10:00:00Z"},
            "links": [],
            "assets": {key: {"href": href} for key, href in assets(number).items()},
        }

    return write("items.json", json.dumps({"type": "FeatureCollection", "features": list(map(item, range(count)))}))


def catalog(description="Trials", **more):
    return {"type": "Catalog", "stac_version": "1.1.0", "id": "c", "description": description, "links": [], **more}


def component(section, size):
    """An empty WebAssembly component with one custom section."""
    body = bytes([len(section)]) + section.encode() + b" " * size
    length = bytes((len(body) >> shift) & 0x7F | (0x80 if shift < 21 else 0) for shift in (0, 7, 14, 21))
    Path("plugin.wasm").write_bytes(b"\0asm\x0d\0\1\0\0" + length + body)
    return "plugin.wasm"
