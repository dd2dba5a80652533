"""The generated half of the gate's test data: seeded, noisy, and with no DATA_KIND tag or colour table.

Unless a function says otherwise, everything lies on one grid of 30 m cells in UTM 33N, at 15 E 46 N.
Run it with a folder to look at the files.
"""

import heapq
import json
import sys
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin

SIZE, CELL, WEST, NORTH = 200, 30, 500_000, 5_100_000
UTM = "EPSG:32633"
# An ellipsoid without a datum, as old shapefiles often have.
BESSEL = "+proj=longlat +ellps=bessel +no_defs"


def field(random, smoothness=1.8):
    """Fractal noise from 0 to 1. Real terrain has a smoothness of about 1.8."""
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(2 * SIZE)] * 2))
    frequency[0, 0] = np.inf
    # Cut from a larger field, because the whole of one wraps round at its edges.
    values = np.fft.ifft2(np.fft.fft2(random.normal(size=frequency.shape)) / frequency**smoothness).real[:SIZE, :SIZE]
    return (values - values.min()) / np.ptp(values)


def noise(random, deviation):
    return random.normal(0, deviation, (SIZE, SIZE))


def patches(random, codes):
    """A classified image: ragged patches, with 2% of the cells misclassified."""
    winner = np.argmax([field(random, 1.3) for _ in codes], axis=0)
    speckle = random.random(winner.shape) < 0.02
    return np.array(codes)[np.where(speckle, random.integers(len(codes), size=winner.shape), winner)]


def parcels(random, count):
    """The number of the nearest of some scattered points."""
    rows, columns = np.indices((SIZE, SIZE), dtype="float32")
    y, x = random.uniform(0, SIZE, (2, count, 1, 1)).astype("float32")
    return np.argmin((rows - y) ** 2 + (columns - x) ** 2, axis=0)


def drained(heights):
    """Priority flood: every cell ends at least a centimetre above a neighbour on the way to the edge."""
    heights = heights.copy()
    seen = np.pad(np.zeros((SIZE - 2, SIZE - 2), bool), 1, constant_values=True)
    queue = sorted((heights[row, column], row, column) for row, column in np.argwhere(seen).tolist())
    while queue:
        height, row, column = heapq.heappop(queue)
        for r in range(max(row - 1, 0), min(row + 2, SIZE)):
            for c in range(max(column - 1, 0), min(column + 2, SIZE)):
                if not seen[r, c]:
                    seen[r, c] = True
                    heights[r, c] = max(heights[r, c], height + 0.01)
                    heapq.heappush(queue, (heights[r, c], r, c))
    return heights


def write(path, values, dtype, *, nodata=None, crs=UTM, cell=CELL, corner=(WEST, NORTH), **of_bands):
    values = np.array(values, ndmin=3)
    if np.issubdtype(dtype, np.integer):
        values = values.round()
    count, height, width = values.shape
    grid = {"crs": crs, "transform": from_origin(*corner, cell, cell), "width": width, "height": height}
    with rasterio.open(path, "w", driver="GTiff", count=count, dtype=dtype, nodata=nodata, **grid) as raster:
        raster.write(values.astype(dtype))
        for name, value in of_bands.items():
            setattr(raster, name, [value] * count)


def terrain(folder, random):
    dem = 600 + 900 * field(random) + noise(random, 1.5)
    write(folder / "dem.tif", dem, "float32")
    write(folder / "dem_drained.tif", drained(dem), "float32")
    write(folder / "dem_mislabelled.tif", dem, "float32", crs="EPSG:4326")
    write(folder / "dem_bessel.tif", dem, "float32", crs=BESSEL, cell=0.0003, corner=(15, 46.05))
    write(folder / "hills.tif", 359 * field(random), "float32")
    write(folder / "plain.tif", 12 + 7 * field(random) + noise(random, 0.2), "int16")
    write(folder / "polder.tif", -6 + 9 * field(random) + noise(random, 0.05), "float32")
    write(folder / "coast.tif", np.maximum(0, 500 * (field(random, 2) - 0.4)), "int16")

    voids = field(random, 1.1)
    voids = np.where(voids > np.quantile(voids, 0.985), -32768, dem)
    write(folder / "dem_voids.tif", voids, "int16")
    write(folder / "dem_voids_declared.tif", voids, "int16", nodata=-32768)
    rows, columns = np.indices(dem.shape) - SIZE / 2
    outside = np.hypot(rows, columns) + 30 * field(random) > 0.55 * SIZE
    write(folder / "dem_cut.tif", np.where(outside, -9999, dem), "float32")
    write(folder / "dem_cut_declared.tif", np.where(outside, -9999, dem), "float32", nodata=-9999)
    write(folder / "dem_cut_zero.tif", np.where(outside, 0, dem), "float32")

    southward, eastward = np.gradient(dem, CELL)
    aspect, slope = np.arctan2(-eastward, southward) % (2 * np.pi), np.arctan(np.hypot(eastward, southward))
    write(folder / "aspect.tif", np.degrees(aspect), "float32")
    write(folder / "exposure.tif", np.floor(np.degrees(aspect)), "int16")
    write(folder / "slope.tif", np.degrees(slope), "float32")
    light = np.cos(slope) + np.sin(slope) * np.cos(np.radians(315) - aspect)
    write(folder / "hillshade.tif", np.clip(180 * light, 0, 255), "uint8")


def classes(folder, random):
    nlcd = [11, 21, 22, 41, 42, 52, 71, 81, 82, 90]
    for year in (2016, 2019, 2021):
        write(folder / f"cover_{year}.tif", patches(random, nlcd), "uint8")
    write(folder / "cover_float.tif", patches(random, range(10, 100, 10)), "float32")
    write(folder / "soils.tif", patches(random, range(1, 7)), "uint8")
    write(folder / "crops.tif", random.choice(random.permutation(250)[:70] + 1, 400)[parcels(random, 400)], "uint8")
    write(folder / "parcels.tif", 1001 + parcels(random, 500), "uint16")
    write(folder / "flooded.tif", field(random, 1.4) > 0.55, "uint8")
    write(folder / "canopy.tif", np.clip(260 * (field(random, 1.3) - 0.4) + noise(random, 4), 0, 100), "uint8")


def measurements(folder, random):
    people = random.poisson(np.exp(11 * field(random, 1.4) - 5.5 + noise(random, 0.7)))
    write(folder / "population.tif", people, "int32", descriptions="Population count", units="people")
    write(folder / "density.tif", people / 0.0009, "float32", descriptions="Population density", units="people/km2")
    for day in (1, 2, 3):
        # A northerly wind, so that the values lie on both sides of 0.
        direction = (100 * (field(random, 2) - 0.5) + noise(random, 4)) % 360
        write(folder / f"wind_{day}.tif", direction, "float32", descriptions="Wind direction", units="degrees")
        write(folder / f"gust_{day}.tif", 3 + 14 * field(random, 2), "float32", descriptions="Wind speed", units="m/s")
    for name, wettest in (("wet", 420), ("dry", 9)):
        write(folder / f"rain_{name}.tif", wettest * field(random, 2) ** 2, "float32", units="mm")
    warmth = 8 * field(random, 2)
    write(folder / "air_july.tif", 19 + warmth + noise(random, 0.3), "float32", units="degC")
    write(folder / "air_january.tif", -5 + warmth + noise(random, 0.3), "float32", units="degC")
    write(folder / "air_august.tif", 291 + warmth + noise(random, 0.3), "float32", units="K")
    ndvi = np.clip(1.2 * field(random, 1.3) - 0.3 + noise(random, 0.03), -1, 1)
    write(folder / "ndvi.tif", ndvi, "float32")
    write(folder / "ndvi_packed.tif", ndvi * 1e4, "int16", scales=1e-4)


def imagery(folder, random):
    ground = field(random, 1.2)
    photo = [np.clip(200 * ground + 60 * field(random) + noise(random, 5), 0, 255) for _ in range(3)]
    write(folder / "photo.tif", photo, "uint8")

    def reflectance():
        return 0.08 + 0.35 * ground + noise(random, 0.008)

    # Sentinel-2 added 1000 to its stored numbers in 2022.
    write(folder / "nir_2021.tif", reflectance() * 1e4, "uint16", scales=1e-4)
    write(folder / "nir_2023.tif", reflectance() * 1e4 + 1000, "uint16", scales=1e-4, offsets=-0.1)
    write(folder / "nir_a.tif", reflectance() * 1e4, "uint16")
    write(folder / "nir_b.tif", reflectance() * 1e4, "uint16")
    write(folder / "nir_c.tif", reflectance(), "float32")

    outline = geopandas.GeoSeries([shapely.box(WEST, NORTH - SIZE * CELL, WEST + SIZE * CELL, NORTH)], crs=UTM)
    outline = outline.to_crs(4326)[0]
    item = {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": "scene",
        "bbox": outline.bounds,
        "geometry": shapely.geometry.mapping(outline),
        "properties": {"datetime": "2021-06-30T10:00:00Z"},
        "assets": {"nir": {"href": "./nir_2021.tif", "type": "image/tiff; application=geotiff", "roles": ["data"]}},
        "links": [],
    }
    (folder / "scene.json").write_text(json.dumps(item))


def vectors(folder, random):
    def save(name, layer):
        layer.to_file(folder / f"{name}.gpkg")

    def scatter(count, x, y, spread, crs):
        points = shapely.points(random.uniform(-spread, spread, (count, 2)) + [x, y])
        return geopandas.GeoDataFrame(geometry=points, crs=crs)

    middle = (WEST + SIZE * CELL / 2, NORTH - SIZE * CELL / 2)
    sites = scatter(300, *middle, 2800, UTM)
    sites["land_use"] = random.choice([11, 21, 41, 42, 81, 82], len(sites))
    sites["bearing"] = random.normal(0, 25, len(sites)).round(1) % 360
    sites["depth"] = random.uniform(2, 358, len(sites)).round(1)
    sites["residents"] = 1 + random.poisson(1.6, len(sites))
    sites["side"] = np.where(sites.geometry.x < middle[0], "west", "east")
    save("sites", sites)
    save("sites_mislabelled", sites.set_crs(4326, allow_override=True))
    degrees = sites.to_crs(4326)
    save("sites_degrees", degrees)
    save("sites_degrees_mislabelled", degrees.set_crs(UTM, allow_override=True))
    save("sites_bessel", degrees.set_crs(BESSEL, allow_override=True))
    save("sites_ed50", degrees.set_crs(4230, allow_override=True))
    save("plots", sites[:40].set_geometry(sites[:40].buffer(4)))
    frame = shapely.box(*sites.total_bounds).buffer(50, join_style="mitre")
    cells = shapely.voronoi_polygons(shapely.multipoints(sites.geometry[:9]), extend_to=frame)
    save("districts", geopandas.GeoDataFrame(geometry=shapely.intersection(shapely.get_parts(cells), frame), crs=UTM))

    for name, longitude, latitude in (("oslo", 10.7, 59.9), ("dakar", -17.4, 14.7), ("kampala", 32.6, 0.3)):
        save(f"{name}_mercator", scatter(30, longitude, latitude, 0.1, 4326).to_crs(3857))
    save("seattle", scatter(30, -122.3, 47.6, 0.1, 4326))
    save("seattle_swapped", scatter(30, 47.6, -122.3, 0.1, 4326))
    save("fiji", scatter(30, 179.4, -16.7, 0.5, 4326))
    save("svalbard", scatter(30, 16, 78.5, 0.5, 4326))
    save("bergen", scatter(30, 5.4, 60.4, 0.1, 4326))
    save("gulf_of_guinea", scatter(30, 3, 3.5, 2, 4326))
    walk = np.cumsum(random.normal(0.001, 0.002, (400, 2)), axis=0) + [10.7, 59.9]
    river = geopandas.GeoDataFrame(geometry=[shapely.linestrings(walk)], crs=4326)
    save("river_degrees", river)
    save("river_mercator", river.to_crs(3857))
    save("river_utm", river.to_crs(25832))


def generate(folder):
    # A generator for each group, so that adding a file to one leaves the others as they were.
    for seed, group in enumerate([terrain, classes, measurements, imagery, vectors]):
        group(folder, np.random.default_rng(seed))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    generate(Path(sys.argv[1]))
