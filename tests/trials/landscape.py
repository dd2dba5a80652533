"""Inputs for timing every tool. They differ from the benchmark's in type, layout, CRS and format, so that nothing is tuned to them."""

import json

import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_bounds
from scipy.ndimage import gaussian_filter, zoom

WEST, SOUTH, CELL = 24.0, 61.0, 1 / 3600
YEARS = range(2012, 2024)


def hills(random, rows, columns):
    """From 0 to 1."""
    coarse = gaussian_filter(random.standard_normal((rows // 20 + 1, columns // 20 + 1)), 2)
    fine = zoom(coarse, 20, order=1)[:rows, :columns]
    return (fine - fine.min()) / np.ptp(fine)


def write_raster(path, box, bands, nodata):
    """In strips and LZW, as desktop programs save them."""
    count, rows, columns = bands.shape
    grid = {"crs": "EPSG:4326", "transform": from_bounds(*box, columns, rows), "width": columns, "height": rows}
    with rasterio.open(path, "w", count=count, dtype=bands.dtype, nodata=nodata, compress="lzw", **grid) as raster:
        raster.write(bands)


def write_rasters(folder, random, box, rows, columns):
    heights = 20 + 700 * hills(random, rows, columns)
    dem = (heights + random.normal(0, 1, heights.shape)).astype("int16")
    dem[rows // 3 : rows // 3 + 6, columns // 2 : columns // 2 + 9] = -32768
    write_raster(folder / "dem.tif", box, dem[None], -32768)
    write_raster(folder / "landcover.tif", box, (1 + 6 * hills(random, rows, columns)).astype("uint8")[None], 0)
    scene = np.stack([400 + 3000 * hills(random, rows, columns) for _ in range(4)])
    write_raster(folder / "scene.tif", box, (scene + random.normal(0, 30, scene.shape)).astype("uint16"), 0)
    green = hills(random, rows // 3, columns // 3)[None]
    for year in YEARS:
        ndvi = 0.3 + 0.4 * green + random.normal(0, 0.02, green.shape)
        write_raster(folder / f"ndvi_{year}-07-01.tif", box, ndvi.astype("float32"), np.nan)


def write_layers(folder, random, box, count):
    def places(count):
        return shapely.points(random.uniform(box[:2], box[2:], (count, 2)))

    def cells(count, step):
        whole = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(places(count))))
        return shapely.segmentize(shapely.clip_by_rect(whole, *box), step)

    def save(name, shapes, /, **fields):
        frame = geopandas.GeoDataFrame(fields, geometry=shapes, crs=4326)
        frame[~frame.is_empty].to_file(folder / name)

    few = max(8, count // 100)
    save("stands.shp", cells(count, 0.002), age=random.integers(1, 120, count), volume=random.gamma(4, 40, count))
    save("parishes.geojson", cells(few, 0.005), name=[f"Parish {n}" for n in range(few)])
    save("plots.fgb", places(count // 5), depth=random.gamma(3, 20, count // 5))
    save("trees.fgb", places(4 * count), height=random.gamma(9, 2, 4 * count))
    save(
        "tracks.fgb", shapely.get_parts(shapely.node(shapely.multilinestrings(shapely.boundary(cells(count // 4, 1)))))
    )


def write_landscape(folder, columns, count):
    """Its box. The rasters are three fifths as high as wide, and `count` is the number of stands."""
    folder.mkdir()
    rows, random = columns * 3 // 5, np.random.default_rng(columns)
    box = [WEST, SOUTH, WEST + 2 * CELL * columns, SOUTH + CELL * rows]
    write_rasters(folder, random, box, rows, columns)
    write_layers(folder, random, box, count)
    item = {
        "type": "Feature",
        "stac_version": "1.1.0",
        "id": "scene",
        "bbox": box,
        "geometry": shapely.box(*box).__geo_interface__,
        "properties": {"datetime": "2024-06-01T10:00:00Z"},
        "links": [],
        "assets": {"height": {"href": "./dem.tif", "roles": ["data"]}},
    }
    (folder / "item.json").write_text(json.dumps(item))
    return box
