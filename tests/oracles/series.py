"""Dated stacks with known histories, and what pymannkendall, NumPy and pyxccd make of them."""

import json
import sys
import warnings
from datetime import date, timedelta

import numpy as np
import pymannkendall
import rasterio
from rasterio.transform import from_origin

ROLES = ["green", "red", "nir", "swir1", "swir2"]


def write(path, dates, cells, names=("value",)):
    """`cells` is by date, band, row and column."""
    *_, height, width = cells.shape
    place = {"crs": 32633, "transform": from_origin(500_000, 5_000_000, 30, 30), "nodata": np.nan, "interleave": "band"}
    with rasterio.open(path, "w", "GTiff", width, height, len(dates) * len(names), dtype="float32", **place) as file:
        file.write(cells.reshape(-1, height, width))
        file.descriptions = [f"{name} {day}" for day in dates for name in names]
        file.update_tags(DATED_STACK="1")


def read(path):
    """Each cell's bands, and their names."""
    with rasterio.open(path) as file:
        return file.read().reshape(file.count, -1).T.astype(float), list(file.descriptions)


def dates_of(names):
    return sorted({date.fromisoformat(name.split()[-1]) for name in names})


def in_years(dates):
    def length(year):
        return (date(year + 1, 1, 1) - date(year, 1, 1)).days

    return np.array([day.year + (day - date(day.year, 1, 1)).days / length(day.year) for day in dates])


def clouded(cells, share, random):
    return np.where(random.random((len(cells), 1, *cells.shape[2:])) < share, np.nan, cells)


def seasonal(times, random, shape):
    cycle = random.uniform(0.1, 0.3, shape) * np.cos(2 * np.pi * (times - random.random(shape)))
    return 0.4 + cycle + random.normal(0, 0.004, shape) * (times - times.mean())


def make():
    random, shape = np.random.default_rng(1), (1, 1, 9, 11)
    years = np.arange(25.0).reshape(-1, 1, 1, 1)
    ties = np.round(20 + random.normal(0, 0.2, shape) * years + random.normal(0, 2, (25, *shape[1:])))
    write("yearly.tif", [date(1996 + year, 7, 1) for year in range(25)], clouded(ties, 0.15, random))
    months = [date(2010 + month // 12, month % 12 + 1, 1) for month in range(96)]
    uneven = sorted(date(2015, 1, 1) + timedelta(int(day)) for day in random.choice(1800, 70, replace=False))
    for path, dates in [("monthly.tif", months), ("uneven.tif", uneven)]:
        values = seasonal(in_years(dates).reshape(-1, 1, 1, 1), random, shape)
        write(path, dates, clouded(values + random.normal(0, 0.03, values.shape), 0.2, random))
    return {}


def worst(found, expected):
    assert np.array_equal(np.isnan(found), np.isnan(expected))
    return float(np.nanmax(np.abs(found - expected) / np.maximum(np.abs(expected), 1)))


def mann_kendall(source, output, is_seasonal=""):
    test = pymannkendall.seasonal_test if is_seasonal else pymannkendall.original_test
    found = [test(series) for series in read(source)[0]]
    return worst(read(output)[0][:, :3], np.array([[own.slope, own.Tau, own.p] for own in found]))


def harmonic(source, output, cycles):
    (cells, names), expected = read(source), []
    times = in_years(dates_of(names))
    waves = [wave(2 * np.pi * cycle * times) for cycle in range(1, int(cycles) + 1) for wave in [np.cos, np.sin]]
    terms = np.transpose([np.ones_like(times), times - (times[0] + times[-1]) / 2, *waves])
    for series in cells:
        known = ~np.isnan(series)
        (mean, trend, *waves), (squares,), *_ = np.linalg.lstsq(terms[known], series[known])
        polar = [[np.hypot(*pair), np.degrees(np.arctan2(*pair[::-1])) % 360] for pair in np.reshape(waves, (-1, 2))]
        expected.append([*polar[0], trend, np.sqrt(squares / known.sum()), mean, *np.ravel(polar[1:])])
    return worst(read(output)[0], np.array(expected))


def anomaly(source, output, standardizes=""):
    cells = read(source)[0].reshape(-1, 8, 12)
    with warnings.catch_warnings(action="ignore"):
        baseline = cells[:, 1:7]
        spread = np.nanstd(baseline, 1, ddof=1, keepdims=True) if standardizes else 1
        return worst(read(output)[0], ((cells - np.nanmean(baseline, 1, keepdims=True)) / spread).reshape(-1, 96))


def gap_fill(source, output, most_days):
    (cells, names), expected = read(source), []
    days = np.array([day.toordinal() for day in dates_of(names)])
    for series in cells:
        known = ~np.isnan(series)
        filled = np.interp(days, days[known], series[known], np.nan, np.nan)
        gaps = np.diff(days[known], prepend=0, append=0)[np.searchsorted(days[known], days)]
        expected.append(np.where(known | (gaps <= int(most_days)), filled, np.nan))
    return worst(read(output)[0], np.array(expected))


def burnt(random, shape, years=35):
    """A burn ratio with noise and gaps, and each cell's year of loss, or 0. Losses differ in size and in their recovery."""
    since = np.arange(years).reshape(-1, 1, 1, 1) - (when := random.integers(3, years - 2, shape))
    has_loss = random.random(shape) < 0.7
    left = np.clip(1 - since / random.uniform(6, 40, shape), 0, 1) * (since >= 0) * has_loss
    values = random.uniform(0.6, 0.8, shape) - random.uniform(0.3, 0.7, shape) * left
    values = values + random.normal(0, 0.03, values.shape)
    return np.where((random.random(values.shape) < 0.08) & (since != 0), np.nan, values), (1990 + when) * has_loss


def make_losses():
    values, planted = burnt(np.random.default_rng(2), (40, 50))
    write("losses.tif", [date(1990 + year, 8, 1) for year in range(len(values))], values, ["nbr"])
    return planted.ravel().tolist()


def cleared(random, shape, count=230):
    """Ten years of five bands as Landsat stores them, with up to two changes of any size, and a few clouds that were missed."""
    dates = [date(2012, 1, 5) + timedelta(16 * step) for step in range(count)]
    times = in_years(dates).reshape(-1, 1, 1, 1)
    level, swing = np.reshape([[600, 450, 3000, 1500, 700], [80, -120, 700, -150, -100]], (2, 5, 1, 1))
    values = level + swing * np.cos(2 * np.pi * (times - 0.55)) + random.normal(0, 1, (count, 5, *shape)) * level * 0.05
    for _ in range(2):
        size = random.uniform(0.1, 1.2, shape) * (random.random(shape) < 0.6)
        values += (
            (times > random.uniform(2013, 2021.5, shape)) * size * np.reshape([300, 500, -900, 900, 800], (5, 1, 1))
        )
    values += (random.random((count, 1, *shape)) < 0.015) * 2500
    return dates, clouded(np.round(values), 0.3, random)


def make_breaks():
    write("breaks.tif", *cleared(np.random.default_rng(3), (15, 20)), ROLES)
    return {}


def cold(days, values, tmask):
    """pyxccd's confirmed breaks, each as its day and its size in each band."""
    from pyxccd import cold_detect_flex

    known = ~np.isnan(values).any(axis=1)
    stack, clear = values[known].astype("int64"), np.zeros(known.sum(), "int64")
    found = cold_detect_flex(days[known], stack, clear, 20.0, tmask_b1_index=tmask[0], tmask_b2_index=tmask[1])
    return [(own["t_break"], own["magnitude"][: values.shape[1]]) for own in found if own["change_prob"] == 100]


def ccdc(source, output):
    (cells, names), (found, labels) = read(source), read(output)
    dates = dates_of(names)
    days, times = np.array([day.toordinal() for day in dates]), in_years(dates)
    counts, errors = {"ours": 0, "theirs": 0, "same": 0}, []
    for series, own in zip(cells, found, strict=True):
        values = series.reshape(len(dates), -1)
        theirs = dict(cold(days, values, [1, 4] if values.shape[1] == 5 else [1, 1]))
        pairs = own[labels.index("date1") :][: 2 * int(np.nan_to_num(own[0]))].reshape(-1, 2)
        ours = {days[np.abs(times - time).argmin()]: size for time, size in pairs}
        errors += [abs(abs(ours[day]) / np.linalg.norm(theirs[day]) - 1) for day in ours.keys() & theirs.keys()]
        counts = {"ours": counts["ours"] + len(ours), "theirs": counts["theirs"] + len(theirs), "same": len(errors)}
    return counts | {"size_error": float(np.median(errors))}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
