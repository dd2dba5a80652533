"""Inputs of the blind set: mixed jobs, mostly on one 6 km site in UTM 33N."""

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from pyproj import Transformer
from rasterio.transform import from_origin

X0, Y0, Y1 = 500000.0, 5600000.0, 5606000.0
UTM = "EPSG:32633"


def field(rng, n=200, scale=12):
    """A smooth random field with mean 0 and deviation 1."""
    k = np.fft.fftfreq(n)
    kernel = np.exp(-(k[:, None] ** 2 + k[None, :] ** 2) * (np.pi * scale) ** 2)
    z = np.fft.ifft2(np.fft.fft2(rng.normal(size=(n, n))) * kernel).real
    return (z - z.mean()) / z.std()


def raster(
    path,
    data,
    dtype="float32",
    cell=30,
    crs=UTM,
    origin=(X0, Y1),
    nodata=None,
    names=None,
    unit=None,
    scale=None,
    tags=None,
):
    data = np.asarray(data)
    data = data[None] if data.ndim == 2 else data
    if np.dtype(dtype).kind in "iu":
        data = np.round(data)
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        count=len(data),
        height=data.shape[1],
        width=data.shape[2],
        dtype=dtype,
        crs=crs,
        transform=from_origin(*origin, cell, cell),
        nodata=nodata,
        compress="deflate",
    ) as out:
        out.write(data.astype(dtype))
        if names:
            out.descriptions = names
        if unit:
            out.units = [unit] * len(data)
        if scale:
            out.scales, out.offsets = [scale[0]], [scale[1]]
        if tags:
            out.update_tags(**tags)


def vector(path, shapes, fields, crs=UTM):
    path.unlink(missing_ok=True)
    columns = [np.asarray(v) for v in fields.values()]
    columns = [c.astype(object) if c.dtype.kind == "U" else c for c in columns]
    pyogrio.raw.write(
        str(path),
        shapely.to_wkb(np.array(shapes, dtype=object)),
        columns,
        list(fields),
        driver="GPKG",
        geometry_type=shapes[0].geom_type,
        crs=crs,
    )


def terrain(folder, rng):
    row, col = np.mgrid[:200, :200]
    dem = 210 + 0.7 * (199 - row) + 1.9 * abs(col - 100) + field(rng, scale=7) * np.minimum(abs(col - 100) / 6, 5)
    raster(folder / "a.tif", dem, nodata=-9999, unit="m")
    canopy = np.clip(8 + 8 * field(rng, scale=5), 0, None)
    raster(folder / "b.tif", (dem + canopy) / 0.3048, nodata=-9999, unit="ft")
    raster(folder / "i.tif", np.where(field(rng, scale=6) > 2.2, -9999, dem), "int16")
    change = 0.3 * field(rng)
    raster(folder / "u1.tif", dem, crs="EPSG:32633+3855", nodata=-9999)
    raster(
        folder / "u2.tif",
        dem + change + 44.6,
        nodata=-9999,
        names=["ellipsoidal height"],
        unit="m",
        tags={"VERTICAL_DATUM": "WGS 84 ellipsoid"},
    )
    raster(folder / "u3.tif", dem + change, crs="EPSG:32633+3855", nodata=-9999)
    coast = (col - 90) * 0.3 + field(rng)
    shore = {"origin": (400000, 6050000), "cell": 10, "nodata": -9999, "unit": "m"}
    raster(folder / "v1.tif", np.where(coast >= 0, coast, -9999), names=["elevation"], **shore)
    raster(folder / "v2.tif", np.where(coast < 0, -coast, -9999), names=["depth"], tags={"positive": "down"}, **shore)


def surfaces(folder, rng):
    row, col = np.mgrid[:200, :200]
    codes = np.array([11, 90, 41, 42, 81, 82, 21, 23])
    cover = codes[np.digitize(field(rng, scale=6), [-1.7, -1.3, -0.6, -0.1, 0.4, 1.0, 1.5])]
    raster(folder / "c.tif", cover, "uint8", nodata=0)
    raster(folder / "d.tif", np.where((field(rng, scale=5) > 1.2) & (cover != 11), 23, cover), "uint8", nodata=0)
    raster(folder / "o.tif", cover, "uint8", nodata=0, crs="EPSG:3857", origin=(1190000, 8400000))
    people = np.exp(2 + field(rng, 60, 5))
    raster(folder / "e.tif", people, cell=100, nodata=-99999, names=["population"])
    raster(folder / "f.tif", people * 100, cell=100, nodata=-99999, names=["population density"], unit="people/km2")
    raster(folder / "g.tif", 78 - 14 * np.log10(1 + abs(row - 70)) + field(rng), names=["Lden"], unit="dB")
    raster(folder / "h.tif", 75 - 13 * np.log10(1 + abs(col - 130)) + field(rng), names=["Lden"], unit="dB")
    for n, mean in enumerate([345, 12, 355], 1):
        raster(
            folder / f"w{n}.tif",
            (mean + 12 * field(rng, 60, 8)) % 360,
            cell=100,
            names=["wind direction"],
            unit="degrees",
        )


def imagery(folder, rng):
    green = 1 / (1 + np.exp(-field(rng)))
    red, nir = 0.13 - 0.11 * green, 0.2 + 0.25 * green
    raster(
        folder / "j.tif",
        (np.array([red, nir]) + 0.2) / 0.0000275,
        "uint16",
        nodata=0,
        names=["SR_B4", "SR_B5"],
        tags={"LANDSAT_PRODUCT_ID": "LC08_L2SP_191025_20220719_20220726_02_T1"},
    )
    raster(
        folder / "k.tif",
        (306 + 3.5 * field(rng) - 149) / 0.00341802,
        "uint16",
        nodata=0,
        names=["ST_B10"],
        unit="K",
        scale=(0.00341802, 149.0),
    )
    for n in (1, 2, 3):
        cloud = field(rng) > 0.7
        pair = np.array([red, nir]) + rng.normal(0, 0.003, (2, 200, 200))
        pair = np.where(cloud, 0.6 + rng.normal(0, 0.03, (2, 200, 200)), pair)
        scl = np.where(cloud, 9, np.where(green > 0.4, 4, 5))
        raster(folder / f"s{n}.tif", [*(pair * 10000), scl], "uint16", cell=20, nodata=0, names=["B04", "B08", "SCL"])
        raster(folder / f"r{n}.tif", pair, nodata=-9999, names=["red", "nir"])
        raster(folder / f"q{n}.tif", np.where(cloud, 22280, 21824), "uint16", names=["QA_PIXEL"])
    for n in range(1, 7):
        raster(folder / f"n{n}.tif", 0.38 + 0.45 * green - 0.04 * n + 0.015 * field(rng), nodata=-9999, names=["NDVI"])


def layers(folder, rng):
    tracts = [
        shapely.box(X0 + c * 1000, Y0 + r * 1000, X0 + c * 1000 + 1000, Y0 + r * 1000 + 1000)
        for r in range(6)
        for c in range(6)
    ]
    ids = [f"T{n:03}" for n in range(36)]
    people = rng.integers(400, 5200, 36)
    vector(
        folder / "layer1.gpkg",
        tracts,
        {
            "tract_id": ids,
            "district": [["South", "Centre", "North"][n // 12] for n in range(36)],
            "population": people,
            "households": (people / rng.uniform(2, 2.8, 36)).astype(int),
            "median_income": rng.integers(24000, 78000, 36),
        },
    )
    lines = ["tract_id,year,residents"]
    lines += [
        f"{t},{y},{int(p * (1 + 0.01 * (y - 2021)))}"
        for t, p in zip(ids, people, strict=True)
        for y in (2019, 2020, 2021)
    ]
    (folder / "t1.csv").write_text("\n".join(lines) + "\n")
    river = shapely.LineString([(503000 + 500 * np.sin(t / 700), Y0 + t) for t in range(0, 6001, 100)])
    vector(
        folder / "layer2.gpkg",
        [river.buffer(420).intersection(shapely.box(X0, Y0, X0 + 6000, Y1))],
        {"zone": ["Flood zone 3"]},
    )
    xy = np.clip(rng.normal(3000, 900, (40, 2)), 900, 5100) + [X0, Y0]
    vector(
        folder / "layer3.gpkg",
        list(shapely.points(xy)),
        {"name": [f"School {n}" for n in range(40)], "pupils": rng.integers(90, 900, 40)},
    )
    roads = [
        shapely.LineString([(X0 + t, Y0 + 400 + 470 * n + 90 * np.sin(t / 500 + n)) for t in range(0, 6001, 200)])
        for n in range(12)
    ]
    vector(
        folder / "layer4.gpkg",
        roads,
        {"road_no": [f"B{n + 10}" for n in range(12)], "length_m": [round(r.length, 1) for r in roads]},
    )
    ponds = [
        shapely.Point(p).buffer(r, quad_segs=12)
        for p, r in zip(
            [(X0 + 300 + 600 * (n % 10), Y0 + 500 + 900 * (n // 10)) for n in range(60)],
            rng.uniform(15, 40, 60),
            strict=True,
        )
    ]
    vector(folder / "layer5.gpkg", ponds, {"pond_id": np.arange(1, 61)})
    xy = rng.uniform(50, 5950, (150, 2)) + [X0, Y0]
    nitrate = np.round(np.exp(rng.normal(3, 0.5, 150)), 1)
    nitrate[rng.choice(150, 9, replace=False)] = -999
    vector(folder / "layer6.gpkg", list(shapely.points(xy)), {"well_id": np.arange(150), "nitrate_mg_l": nitrate})
    vector(folder / "layer7.gpkg", [shapely.Point(1193000, 8397000)], {"name": ["Turbine 1"]}, "EPSG:3857")
    sites = [
        shapely.Point(X0 + x, Y0 + y).buffer(r)
        for x, y, r in [(2000, 2000, 1400), (2200, 2100, 1200), (1800, 2300, 700), (4500, 4400, 900), (4400, 4500, 800)]
    ]
    vector(folder / "layer8.gpkg", sites, {"designation": ["SPA", "SAC", "Nature reserve", "SPA", "SAC"]})
    lon, lat = Transformer.from_crs(UTM, 4326, always_xy=True).transform(*xy[:20].T)
    lines = ["site,lat,lon"] + [f"S{n},{b:.6f},{a:.6f}" for n, (a, b) in enumerate(zip(lon, lat, strict=True))]
    (folder / "t2.csv").write_text("\n".join(lines) + "\n")
    vector(folder / "layer9.gpkg", [shapely.box(X0 + 600, Y0 + 600, X0 + 5400, Y0 + 5400)], {"name": ["Study area"]})


def make(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for seed, part in enumerate([terrain, surfaces, imagery, layers], 40):
        part(folder, np.random.default_rng(seed))
