"""Writes cubes with xarray, netCDF4, h5py and ecCodes, and says which values lie at which places.

Each case is a call of raster_sample, with the values and dates that it must give, by point and then by step.
"""

import itertools
import json
import sys
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import eccodes
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pyproj
import xarray as xr
from scipy.spatial import KDTree

Case = dict[str, Any]
RANDOM = np.random.default_rng(24)
LON, LAT = {"units": "degrees_east"}, {"units": "degrees_north"}
DAYS = ["2020-02-28", "2020-02-29", "2020-03-01"]
UTM = pyproj.CRS(32633)


def case(uri: str, x: Any, y: Any, values: Any, dates: Any = None, **call: Any) -> Case:
    """`values` has the steps first, if there are any, and then the shape of x and y."""
    x, y = (np.ravel(axis).astype(float) for axis in np.broadcast_arrays(x, y))
    values = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan).reshape(-1, x.size)
    picked = RANDOM.permutation(x.size)[:60]
    expected = [None if np.isnan(value) else value for value in values[:, picked].T.ravel().tolist()]
    points = np.column_stack([x, y])[picked].tolist()
    return {"call": {"uri": uri, "points": points, **call}, "values": expected, "dates": dates}


def of_array(uri: str, array: xr.DataArray, x: str, y: str, **call: Any) -> Case:
    xs, ys = xr.broadcast(array[x], array[y])
    return case(uri, xs, ys, array.transpose(..., *xs.dims), **call)


def grid(lon: Any = range(10, 15), lat: Any = range(50, 54), **attributes: Any) -> xr.DataArray:
    values = RANDOM.uniform(1, 90, (len(lat), len(lon))).round(2)
    coordinates = {"lat": ("lat", np.array(lat), LAT), "lon": ("lon", np.array(lon), LON)}
    return xr.DataArray(values, coordinates, name="v", attrs=attributes)


def saved(name: str, array: xr.DataArray, x: str = "lon", y: str = "lat", **call: Any) -> Case:
    array.to_netcdf(name)
    return of_array(name, array, x, y, **call)


def combinations() -> Iterator[Case]:
    """The format, the sizes and the values are drawn; all else comes in every combination."""
    packings: list[dict[str, Any]] = [
        {"dtype": "float32"},
        {"dtype": "int16", "scale_factor": 0.01, "add_offset": 40.0, "_FillValue": -999},
        {"dtype": "uint8", "scale_factor": -0.5, "add_offset": 100.0, "_FillValue": 255},
    ]
    orders, directions = itertools.permutations("tyx"), itertools.product([1, -1], repeat=2)
    choices = itertools.product(orders, directions, ["degrees", "m", "km"], packings, ["none", "maps", "series"])
    for number, (order, (east, north), unit, packing, chunking) in enumerate(choices):
        sizes = {"t": 3, "y": int(RANDOM.integers(2, 7)), "x": int(RANDOM.integers(2, 7))}
        (west, south), step = ((171.3, -20.1), 2.5) if unit == "degrees" else ((500_315.0, 5_000_015.0), 30.0)
        x, y = (west + step * np.arange(sizes["x"]))[::east], (south + step * np.arange(sizes["y"]))[::north]
        values = RANDOM.uniform(1, 90, list(sizes.values()))
        values[RANDOM.random(values.shape) < 0.1] = np.nan
        divisor, units = (1000 if unit == "km" else 1), [LON, LAT] if unit == "degrees" else [{"units": unit}] * 2
        stored_x = (x + 180) % 360 - 180 if unit == "degrees" else x / divisor
        coordinates = {"t": pd.to_datetime(DAYS), "y": ("y", y / divisor, units[1]), "x": ("x", stored_x, units[0])}
        cube = xr.Dataset({"v": (("t", "y", "x"), values)}, coordinates).transpose(*order)
        if unit != "degrees":
            cube["crs"], cube.v.attrs["grid_mapping"] = ((), 0, UTM.to_cf()), "crs"
        sides = {"none": sizes, "maps": {**sizes, "t": 1}, "series": {"t": 3, "y": 2, "x": 1}}[chunking]
        chunks, version = tuple(sides[name] for name in order), int(RANDOM.choice([0, 2, 3], p=[0.9, 0.05, 0.05]))
        name = f"c{number}.{'zarr' if version else 'nc'}"
        if version:
            cube.to_zarr(name, zarr_format=version, encoding={"v": {**packing, "chunks": chunks}})
        else:
            layout = {} if chunking == "none" else {"chunksizes": chunks, "zlib": True}
            cube.to_netcdf(name, encoding={"v": packing | layout})
        with xr.open_dataset(name) as written:
            off = RANDOM.uniform(-0.45, 0.45, 2) * step
            yield case(name, x + off[0], y[:, None] + off[1], written.v.transpose("t", "y", "x"), DAYS)


def raw(name: str, stored: Any, dtype: str, form: str = "NETCDF4", **attributes: Any) -> Case:
    """Two rows of these stored values, as netCDF4 reads them."""
    with netCDF4.Dataset(name, "w", format=form) as file:
        for axis, size, units in [("lat", 2, LAT), ("lon", len(stored), LON)]:
            file.createDimension(axis, size)
            file.createVariable(axis, "f8", [axis])[:] = np.arange(size)
            file[axis].setncatts(units)
        variable = file.createVariable("v", dtype, ["lat", "lon"], fill_value=attributes.pop("_FillValue", None))
        variable[:] = [stored, stored]
        variable.setncatts(attributes)
    with netCDF4.Dataset(name) as file:
        return case(name, np.arange(len(stored)), [[0], [1]], file["v"][:])


def meaning(found: Case, values: list[float]) -> Case:
    """For what netCDF4 misreads too. The values are by column."""
    by_point = [values[int(x)] for x, _ in found["call"]["points"]]
    return found | {"values": [None if np.isnan(value) else value for value in by_point]}


def missing_values() -> Iterator[Case]:
    short, single, nan = np.int16, np.float32, np.nan
    yield raw("both.nc", [1, -999, -3, 4], "i2", _FillValue=-999, missing_value=short(-3))
    yield raw("list.nc", [1, -1, -3, 4], "f4", missing_value=single([-1, -3]))
    yield raw("default_fill.nc", [1, 9.969209968386869e36, 3], "f4")
    yield raw("lai.nc", [10, 100, 249, 254], "u1", scale_factor=0.1, valid_range=np.uint8([0, 100]))
    yield raw("least.nc", [5, -5, 0], "f8", valid_min=0.0)
    unpacked = raw("unpacked.nc", [-3000, 0, 3900, 4100], "i2", scale_factor=0.01, valid_range=single([-2, 40]))
    yield meaning(unpacked, [nan, 0, 39, nan])
    modis = raw("modis.nc", [7014, -3000], "i2", scale_factor=1e4, valid_range=short([-2000, 10000]))
    yield meaning(modis, [0.7014, nan])
    yield raw("pascals.nc", [1013, 400], "i2", scale_factor=100.0, valid_range=short([500, 1100]))
    stated = raw("stated.nc", [1, -7, -8, 2], "i2")
    yield meaning(stated | {"call": stated["call"] | {"src_nodata": [-7, -8]}}, [1, nan, nan, 2])
    # xarray 2583, 7782 and 9274.
    classic = "NETCDF3_CLASSIC"
    yield raw("signed.nc", [-127, -128, 5], "i1", classic, _Unsigned="false", _FillValue=-128, scale_factor=0.5)
    yield raw("unsigned.nc", [-56, 100, -1], "i1", classic, _Unsigned="true", _FillValue=-1)
    yield raw("unsigned_short.nc", [-2, 7, -1], "i2", classic, _Unsigned="true", _FillValue=-1, scale_factor=0.01)
    zeros = grid().astype("int16").where(lambda array: array > 40, 0)
    zeros.to_zarr("zeros.zarr", zarr_format=3)
    yield of_array("zeros.zarr", zeros, "lon", "lat")


def curved() -> xr.DataArray:
    """A Lambert grid across the antimeridian, known only by its longitudes and latitudes."""
    x, y = np.meshgrid(np.arange(-10, 10) * 5e4, np.arange(-8, 8) * 5e4)
    lon, lat = pyproj.Proj("+proj=lcc +lat_1=50 +lat_2=60 +lat_0=55 +lon_0=178 +datum=WGS84")(x, y, inverse=True)
    coordinates = {"lon": (("j", "i"), lon, LON), "lat": (("j", "i"), lat, LAT)}
    return xr.DataArray(RANDOM.uniform(1, 90, x.shape), coordinates, ("j", "i"), name="v")


def mercator() -> xr.DataArray:
    latitudes = np.degrees(np.arctan(np.sinh(np.linspace(-1.5, 1.5, 400))))
    array = grid(range(20), latitudes)
    return array.copy(data=np.repeat(latitudes[:, None], 20, axis=1))


def on_a_map(name: str, x: Any, y: Any, mapping: dict[str, Any], names: str = "xy", **units: Any) -> xr.DataArray:
    coordinates = {names[1]: (names[1], y, units), names[0]: (names[0], x, units)}
    array = xr.DataArray(RANDOM.uniform(1, 90, (len(y), len(x))), coordinates, name="v")
    if mapping:
        array = array.assign_coords(crs=((), 0, mapping)).assign_attrs(grid_mapping="crs")
    array.to_netcdf(name)
    return array


def in_degrees(name: str, array: xr.DataArray, crs: Any, factor: float = 1) -> Case:
    y, x = (array[axis] * factor for axis in array.dims)
    lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(*np.meshgrid(x, y))
    return case(name, lon, lat, array, geometry_crs="EPSG:4326")


def places() -> Iterator[Case]:
    yield saved("transposed.nc", grid(range(0, 60, 5), range(0, 60, 5)).T)
    yield saved("mercator.nc", mercator())
    yield saved("curved.nc", curved())
    yield saved(
        "gaussian.nc", grid(np.arange(0, 360, 30), np.degrees(np.arcsin(np.polynomial.legendre.leggauss(32)[0])))
    )
    yield saved("across_zero.nc", grid([0, 2, 4, 354, 356, 358]))
    yield saved("one_row.nc", grid(lat=[50.0]))
    x, y = 500_315.0 + 30 * np.arange(5), 5_000_015.0 - 30 * np.arange(4)
    stale = UTM.to_cf() | {"GeoTransform": "500000 30 0 5000300 0 -30"}
    yield of_array("subset.nc", on_a_map("subset.nc", x, y, stale), "x", "y")
    yield of_array("plain.nc", on_a_map("plain.nc", x, y[::-1], {}), "x", "y", src_crs="EPSG:32633")
    pole = {"grid_mapping_name": "rotated_latitude_longitude", "grid_north_pole_latitude": 39.25}
    pole["grid_north_pole_longitude"] = -162.0
    rotated = on_a_map("rotated.nc", np.arange(-5.0, 5), np.arange(-3.0, 4), pole, ["rlon", "rlat"], units="degrees")
    yield in_degrees("rotated.nc", rotated, pyproj.CRS.from_cf(pole))
    lambert = {"grid_mapping_name": "lambert_conformal_conic", "standard_parallel": [25.0, 60.0]}
    lambert |= {"latitude_of_projection_origin": 42.5, "longitude_of_central_meridian": -100.0, "false_easting": 400.0}
    kilometres = on_a_map("km.nc", np.arange(5.0) * 32, np.arange(4.0) * 32, lambert, units="km")
    yield in_degrees("km.nc", kilometres, pyproj.CRS.from_cf(lambert | {"false_easting": 4e5}), 1000)
    disc = pyproj.CRS("+proj=geos +h=35786023 +lon_0=-75 +sweep=x +ellps=GRS80")
    scan = {key: value for key, value in disc.to_cf().items() if key != "crs_wkt"}
    angles = on_a_map("scan.nc", np.arange(5) * 0.01, np.arange(4) * -0.01, scan, units="rad")
    yield in_degrees("scan.nc", angles, disc, 35786023)
    swath = curved()
    with h5py.File("swath.h5", "w") as file:
        file["Data/rain"], file["Geo/Latitude"], file["Geo/Longitude"] = swath.data, swath.lat.data, swath.lon.data
    yield of_array("swath.h5", swath, "lon", "lat")
    lost = curved()
    lost.lon[5], lost.lat[5] = np.nan, np.nan
    lost.to_netcdf("lost_line.nc")
    yield of_array("lost_line.nc", lost[[4, 6]], "lon", "lat")
    offsets = np.arange(-3.5, 4) * 25_000
    lon, lat = pyproj.Proj(3413)(*np.meshgrid(offsets, offsets), inverse=True)
    polar = {"lon": (("j", "i"), lon, LON), "lat": (("j", "i"), lat, LAT)}
    yield saved("polar.nc", xr.DataArray(RANDOM.uniform(1, 90, lon.shape), polar, ("j", "i"), name="v"))
    with zipfile.ZipFile("one.nc.zip", "w") as archive:
        archive.write("transposed.nc")
    yield of_array("one.nc.zip", xr.load_dataarray("transposed.nc"), "lon", "lat")
    # GDAL 4439 and 10135: coordinates in float32, whose steps are not quite equal.
    yield saved(
        "fine.nc", grid(np.float32(4.62 + 0.00078 * np.arange(705)), np.float32(52.16 + 0.00078 * np.arange(9)))
    )
    narrow = on_a_map(
        "narrow.nc", np.float32(541107 + 1.5 * np.arange(900)), np.float32(5438536.75 - 1.5 * np.arange(9)), UTM.to_cf()
    )
    yield of_array("narrow.nc", narrow, "x", "y")
    # GDAL 1440: metres with axis X, which lost 360.
    marked = on_a_map("axis.nc", x, y, {})
    marked.x.attrs["axis"] = "X"
    yield saved("axis.nc", marked, "x", "y")
    # GDAL 6174 and terra 1289: no units on the coordinates, and latitudes that run southwards.
    bare = grid(lat=range(53, 49, -1))
    yield saved("bare.nc", bare.assign_coords(lon=bare.lon.data, lat=bare.lat.data), geometry_crs="EPSG:4326")
    # GDAL 6129: planes of longitudes and latitudes that make a regular grid.
    meshed = grid().rename(lat="j", lon="i")
    lon, lat = xr.broadcast(meshed.i, meshed.j)
    yield saved("meshed.nc", meshed.assign_coords(lon=lon.T, lat=lat.T).drop_vars(["i", "j"]))
    # terra 901: only Esri's definition.
    esri = on_a_map("esri.nc", x, y[::-1], {}).assign_attrs(esri_pe_string=UTM.to_wkt("WKT1_ESRI"))
    esri.to_netcdf("esri.nc")
    yield in_degrees("esri.nc", esri, UTM)
    # GDAL 12190: lines that run northwards.
    lines = grid()
    lines.to_dataframe().reset_index()[["lon", "lat", "v"]].to_csv("lines.xyz", sep=" ", header=False, index=False)
    yield of_array("lines.xyz", lines, "lon", "lat")


def series(name: str, times: Any, **attributes: Any) -> xr.DataArray:
    return xr.concat([grid() for _ in times], xr.DataArray(times, dims=name, name=name, attrs=attributes))


def dimensions() -> Iterator[Case]:
    levels = xr.concat([series("time", pd.to_datetime(DAYS)) for _ in range(2)], pd.Index([850, 500], name="level"))
    levels.level.attrs["units"] = "hPa"
    xr.Dataset({"u": levels.transpose("time", ...), "v": -levels}).to_netcdf("levels.nc")
    for variable, sign in [("u", 1), ("v", -1)]:
        yield of_array(
            "levels.nc",
            sign * levels.sel(level=500),
            "lon",
            "lat",
            dates=DAYS,
            variable=variable,
            select={"level": 500},
        )
    yield of_array("levels.nc", levels.sel(time=DAYS[1]), "lon", "lat", variable="u", select={"time": DAYS[1]})
    yield of_array("levels.nc", levels[1, 0], "lon", "lat", variable="u", band=2)
    # terra 1870: time, easting, northing.
    swiss = series("time", pd.to_datetime(DAYS)).rename(lon="easting", lat="northing")
    swiss = swiss.assign_coords(easting=swiss.easting.data * 100.0, northing=swiss.northing.data * 100.0)
    yield saved("swiss.nc", swiss.transpose("time", "easting", "northing"), "easting", "northing", dates=DAYS)
    # terra 2062: in a group, with its layers last.
    ozone = series("layer", [0, 1, 2]).transpose(..., "layer")
    xr.DataTree.from_dict({"/": ozone.to_dataset().drop_vars("v"), "product": ozone.to_dataset()}).to_netcdf(
        "groups.nc"
    )
    yield of_array("groups.nc", ozone.sel(layer=1), "lon", "lat", variable="product/v", select={"layer": 1})
    # terra 1520: a mask beside a variable whose time has no units.
    gravity = series("time", [52382, 52412])
    xr.Dataset({"mask": grid(), "twsa": gravity}).to_netcdf("gravity.nc")
    yield of_array("gravity.nc", gravity, "lon", "lat", variable="twsa", dates=[None, None])
    # xarray 6589, 1662 and 8957: times that are unsigned, missing or packed.
    since = "seconds since 2020-02-28"
    yield saved("uint_time.nc", series("time", np.uint32([0, 86400, 172800]), units=since), dates=DAYS)
    yield saved("nan_time.nc", series("time", [0, np.nan, 172800], units=since), dates=[DAYS[0], None, DAYS[2]])
    yield saved("packed_time.nc", series("time", np.int32([0, 1, 2]), units=since, scale_factor=86400.0), dates=DAYS)
    steps = pd.to_timedelta([0, 12], "h")
    runs = xr.concat([series("step", steps) for _ in DAYS], pd.Index(pd.to_datetime(DAYS), name="time"))
    runs.assign_coords(valid_time=runs.time + runs.step).to_netcdf("runs.nc")
    noons = [f"{day}T12:00:00" for day in DAYS]
    yield of_array("runs.nc", runs[:, 1], "lon", "lat", dates=noons, select={"step": 12})
    model = series("time", [57, 58, 59], units="days since 2001-01-01", calendar="360_day")
    yield saved("model.nc", model, dates=["2001-02-28", "2001-02-29", "2001-02-30"])


def message(sample: str = "regular_ll_sfc_grib2", **keys: Any) -> int:
    handle = eccodes.codes_grib_new_from_samples(sample)
    has_bitmap = keys.pop("bitmapPresent", False)
    for key, value in keys.items():
        eccodes.codes_set(handle, key, value)
    count = eccodes.codes_get(handle, "numberOfDataPoints")
    if sample.startswith("regular_ll"):
        count = eccodes.codes_get(handle, "Ni") * eccodes.codes_get(handle, "Nj")
    values = RANDOM.uniform(270, 300, count)
    eccodes.codes_set(handle, "bitsPerValue", 16)
    eccodes.codes_set_values(handle, values)
    if has_bitmap:
        values[::7] = 9999
        eccodes.codes_set(handle, "bitmapPresent", 1)
        eccodes.codes_set_values(handle, values)
    return handle


def of_messages(uri: str, handles: list[int], **call: Any) -> Case:
    first = handles[0]
    x, y = (eccodes.codes_get_array(first, key) for key in ["longitudes", "latitudes"])
    values = [np.ma.masked_equal(eccodes.codes_get_values(handle), 9999) for handle in handles]
    valid = [[eccodes.codes_get(handle, key) for key in ["validityDate", "validityTime"]] for handle in handles]
    dates = [pd.Timestamp(f"{day}T{time:04}").isoformat().removesuffix("T00:00:00") for day, time in valid]
    if eccodes.codes_get(first, "scanningMode") & 0x10:
        # ecCodes gives these values in their stored order, and their places as if no row were turned.
        x = x.reshape(eccodes.codes_get(first, "Nj"), -1)
        x[1::2] = x[1::2, ::-1]
    return case(uri, (np.ravel(x) + 180) % 360 - 180, y, np.ma.stack(values), dates, geometry_crs="EPSG:4326", **call)


def written(name: str, *handles: int) -> str:
    Path(name).write_bytes(b"".join(map(eccodes.codes_get_message, handles)))
    return name


def corners(west: float, east: float, first: float, last: float, width: int, height: int) -> dict[str, float]:
    keys = {"Ni": width, "Nj": height, "iDirectionIncrementInDegrees": 2, "jDirectionIncrementInDegrees": 2}
    ends = {"longitudeOfFirst": west, "longitudeOfLast": east, "latitudeOfFirst": first, "latitudeOfLast": last}
    return keys | {f"{key}GridPointInDegrees": value for key, value in ends.items()}


def grib() -> Iterator[Case]:
    for edition in [1, 2]:
        surface, aloft = f"regular_ll_sfc_grib{edition}", f"regular_ll_pl_grib{edition}"
        steps = [message(surface, shortName="2t", dataDate=20190301, dataTime=0, step=hours) for hours in [0, 24, 48]]
        yield of_messages(written(f"t2m-2019-03.grib{edition}", *steps), steps)
        other = message(surface, shortName="sp", **corners(10, 16, 50, 46, 4, 3))
        yield of_messages(written(f"grids.grib{edition}", *steps, other), [other], variable=["SP", "PRES"][edition - 1])
        levels = [message(aloft, shortName=name, level=level) for name in "tu" for level in [850, 500]]
        name = written(f"levels.grib{edition}", *levels)
        yield of_messages(name, [levels[1]], variable=["T", "TMP"][edition - 1], select={"level": 500})
        yield of_messages(name, [levels[2]], band=3)
        variants = {
            "westwards": {"iScansNegatively": 1, **corners(16, 10, 50, 46, 4, 3)},
            "northwards": {"jScansPositively": 1, **corners(10, 16, 46, 50, 4, 3)},
            "columns": {"jPointsAreConsecutive": 1, **corners(10, 16, 50, 46, 4, 3)},
            "bitmap": {"bitmapPresent": 1},
            "world": corners(0, 358, 90, -90, 180, 91),
            # GDAL 511: the first longitude exceeds the last.
            "meridian": corners(356, 4, 50, 46, 5, 3),
        }
        handles = {key: message(surface, **keys) for key, keys in variants.items()}
        handles["gaussian"] = message(f"regular_gg_sfc_grib{edition}")
        handles["reduced"] = message(f"reduced_gg_pl_32_grib{edition}", bitmapPresent=1)
        handles["rotated"] = message(
            f"rotated_ll_sfc_grib{edition}", latitudeOfSouthernPoleInDegrees=-40, longitudeOfSouthernPoleInDegrees=10
        )
        for key, handle in handles.items():
            yield of_messages(written(f"{key}.grib{edition}", handle), [handle])
    for edition, west, north in itertools.product([1, 2], [0, 1], [0, 1]):
        grid = {"DxInMetres": 50_000, "DyInMetres": 50_000, "iScansNegatively": west, "jScansPositively": north}
        handle = message(f"polar_stereographic_sfc_grib{edition}", **grid)
        found = of_messages(written(f"polar{west}{north}.grib{edition}", handle), [handle])
        # Whichever way the rest is scanned, the first value lies at the first point.
        first = [eccodes.codes_get(handle, f"{axis}OfFirstGridPointInDegrees") for axis in ["longitude", "latitude"]]
        yield found | {"call": found["call"] | {"points": [first]}, "values": [eccodes.codes_get_values(handle)[0]]}
    gases = [message(productDefinitionTemplateNumber=40, constituentType=kind) for kind in [0, 5]]
    yield of_messages(written("gases.grib2", *gases), gases[1:], variable="TMP_2")
    members = [message(productDefinitionTemplateNumber=1, perturbationNumber=number) for number in [1, 2]]
    yield of_messages(written("members.grib2", *members), members[1:], select={"member": 2})
    # GDAL 3004: two fields in one message.
    winds = [message("regular_ll_pl_grib2", shortName=name) for name in "uv"]
    u, v = map(eccodes.codes_get_message, winds)
    body = u[16:-4] + v[eccodes.codes_get(winds[1], "offsetSection4") :]
    Path("winds.grib2").write_bytes(u[:8] + (16 + len(body)).to_bytes(8, "big") + body)
    yield of_messages("winds.grib2", winds[1:], variable="VGRD")


def awkward(folder: Path) -> Iterator[Case]:
    def opened(name: str) -> tuple[str, xr.Dataset]:
        return str(folder / name), xr.open_dataset(folder / name)

    uri, file = opened("3B42_Daily.19991231.7.test.nc")
    yield of_array(uri, file.precipitation, "lon", "lat")
    uri, file = opened("sub.nc")
    dates = [time.isoformat() for time in file.indexes["time"]]
    level = int(file.level[1])
    yield of_array(
        uri, file.v.sel(level=level), "longitude", "latitude", dates=dates, variable="v", select={"level": level}
    )
    uri, file = opened("test_stageiv_xyt.nc")
    yield of_array(uri, next(iter(file.data_vars.values()))[:5], "lon", "lat", bands=[1, 2, 3, 4, 5])
    uri, file = opened("dataset_2d.nc")
    yield of_array(uri, file.dataset.where((file.dataset >= 1) & (file.dataset <= 1000)), "x", "y")
    for name in ["EURO-CORDEX_81_DOMAIN000_mask_int.nc", "sic_daily_sample.zarr"]:
        zipfile.ZipFile(folder / f"{name}.zip").extractall("unpacked")
        with xr.open_dataset(f"unpacked/{name}") as file:
            variable = max(
                (key for key in file.data_vars if file[key].ndim > 1), key=lambda key: (file[key].ndim, str(key))
            )
            x, y = ("longitude", "latitude") if "zarr" in name else ("jx", "iy")
            array = file[variable]
            yield of_array(str(folder / f"{name}.zip"), array, x, y, variable=variable)
    for name, variable in [
        ("alternate-scanning", None),
        ("reduced_gg", None),
        ("ds.waveh.5", None),
        ("cams-egg4-monthly", "2T"),
    ]:
        with (folder / f"{name}.grib").open("rb") as stream:
            handles = list(iter(lambda: eccodes.codes_grib_new_from_file(stream), None))
        yield of_messages(str(folder / f"{name}.grib"), handles[::2] if variable else handles, variable=variable)


def stations() -> dict[str, Any]:
    """Three stations, as a matrix and as both kinds of ragged array. Each has the same rows."""
    places = {"lon": ("station", [10.5, 11.5, 12.5], LON), "lat": ("station", [50.0, 51.0, 52.0], LAT)}
    coordinates = places | {"name": ("station", ["Ås", "Bø", "007"])}
    rain, times = np.array([[1.5, 2.5], [np.nan, 4.5], [5.5, 6.5]]), pd.to_datetime(DAYS[:2])
    xr.Dataset({"rain": (("station", "time"), rain)}, coordinates | {"time": times}).to_netcdf("matrix.nc")
    observed = {"rain": ("obs", rain.ravel()), "time": ("obs", np.tile(times, 3))}
    counted = {"row_size": ("station", [2, 2, 2], {"sample_dimension": "obs"})}
    indexed = {"index": ("obs", [0, 0, 1, 1, 2, 2], {"instance_dimension": "station"})}
    for name, ragged in [("counted.nc", counted), ("indexed.nc", indexed)]:
        xr.Dataset(observed | ragged, coordinates).to_netcdf(name)
    return {}


def stores() -> Iterator[Case]:
    array = series("time", pd.to_datetime(DAYS))
    for version in [2, 3]:
        array.to_zarr(f"v{version}.zarr", zarr_format=version, consolidated=True, encoding={"v": {"chunks": (3, 2, 2)}})
        yield of_array(f"v{version}.zarr", array, "lon", "lat", dates=DAYS)
    yield saved("whole.nc", array, dates=DAYS)
    handle = message()
    yield of_messages(written("whole.grib2", handle), [handle])


def hours(count: int) -> dict[str, Any]:
    """Under three chunkings."""
    values = RANDOM.normal(280, 10, (count, 5, 6)).astype("float32")
    values[::11, 0, 0] = np.nan
    array = xr.DataArray(
        values,
        {"time": pd.date_range("2011", periods=count, freq="h"), **grid(range(6), range(5)).coords},
        ("time", "lat", "lon"),
        name="v",
    )
    for name, chunks in [("maps", (24, 5, 6)), ("series", (count, 2, 2)), ("one", values.shape)]:
        array.to_netcdf(f"{name}.nc", encoding={"v": {"chunksizes": chunks, "zlib": True, "complevel": 1}})
    upright = array[:, ::-1].astype(float)
    statistics = {
        name: getattr(upright, name)("time").data.ravel().tolist() for name in ["mean", "median", "max", "count"]
    }
    return statistics | {"last": [float(values[-1, 3, 2]), array.indexes["time"][-1].isoformat()]}


def zones() -> dict[str, Any]:
    """Means by ground area over a box, from a lattice of points that each take their nearest centre."""
    found = {}
    for name, array, box in [
        ("mercator.nc", mercator(), [2.2, 10.3, 7.7, 60.1]),
        ("curved.nc", curved(), [175.1, 53.2, 182.3, 56.4]),
    ]:
        array.to_netcdf(name)
        lon, lat = np.meshgrid(*(np.linspace(low, high, 1401)[1::2] for low, high in [box[::2], box[1::2]]))
        centres = xr.broadcast(array.lon, array.lat)
        plane = (
            pyproj.Proj("+proj=lcc +lat_1=50 +lat_2=60 +lon_0=178 +datum=WGS84")
            if "curved" in name
            else lambda x, y: (x, y)
        )
        tree = KDTree(np.column_stack(plane(*(axis.transpose(*array.dims).data.ravel() for axis in centres))))
        values = array.data.ravel()[tree.query(np.column_stack(plane(lon.ravel(), lat.ravel())))[1]]
        sine = np.sin(np.radians(lat.ravel()))
        weights = np.sqrt(1 - sine**2) / (1 - 0.00669438 * sine**2) ** 2
        found[name] = {
            "box": box,
            "mean": np.average(values, weights=weights),
            "cells": of_array(name, array, "lon", "lat"),
        }
    return found


def main(name: str, *arguments: str) -> None:
    warnings.simplefilter("ignore")
    if name == "awkward":
        result: Any = list(awkward(Path(arguments[0])))
    else:
        result = globals()[name](*map(int, arguments))
    print(json.dumps(result if isinstance(result, dict | list) else list(result)))


if __name__ == "__main__":
    main(*sys.argv[1:])
