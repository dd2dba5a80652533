"""The other side of the races on imagery. Each peer has all cores, and goes from files to a file."""

import importlib
import importlib.util
import json
import multiprocessing
import os
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import geopandas
import numpy as np
import pyxccd  # noqa: F401 - loaded before the clock starts
import rasterio
from rasterio.features import rasterize
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier

sys.path.append(str(Path(__file__).parents[1] / "oracles"))
from series import cold, dates_of

CORES = os.cpu_count()


def cdts():
    """Only its compiled core, since the package imports PyTorch."""
    sys.modules["cdts"] = importlib.util.module_from_spec(importlib.util.find_spec("cdts"))
    return importlib.import_module("cdts._core")


def in_parts(work, cells, size=16_384):
    """`cells` is by band and cell, as is what `work` gives."""
    with ThreadPoolExecutor(CORES) as pool:
        return np.hstack(list(pool.map(lambda at: work(cells[:, at : at + size]), range(0, cells.shape[1], size))))


def in_months(names):
    return np.array([12 * day.year + day.month - 1 for day in dates_of(names)])


def mann_kendall(cells, names):
    core = cdts().mannkendall
    found = core.fit_mann_kendall_batch(np.ascontiguousarray(cells.T), 0, 0.05, -1, 1, 3, CORES)
    return np.vstack([found[[7, 4, 2]], np.isfinite(cells).sum(0)])


def harmonic(cells, names):
    times = in_months(names) / 12
    turns = 2 * np.pi * times
    terms = np.array([np.ones_like(times), times - (times[0] + times[-1]) / 2, np.cos(turns), np.sin(turns)])
    products = (terms[:, None] * terms).reshape(16, -1)

    def fit(part):
        known = np.isfinite(part)
        values = np.where(known, part, 0).astype(float)
        moments = terms @ values
        found = np.linalg.solve((products @ known).T.reshape(-1, 4, 4), moments.T[..., None])[..., 0].T
        residual = np.sqrt((np.einsum("ij,ij->j", values, values) - (found * moments).sum(0)) / known.sum(0))
        return [np.hypot(*found[2:]), np.degrees(np.arctan2(found[3], found[2])) % 360, found[1], residual, found[0]]

    return in_parts(fit, cells, 2048)


def anomaly(cells, names):
    def subtract(part):
        years = part.reshape(-1, 12, part.shape[1])
        return (years - np.nanmean(years, 0)).reshape(part.shape)

    return in_parts(subtract, cells)


def gap_fill(cells, names):
    months = in_months(names).astype("float32")
    steps = np.arange(len(months), dtype="int16")[:, None]

    def fill(part):
        known = np.isfinite(part)
        before = np.maximum.accumulate(np.where(known, steps, 0))
        after = np.minimum.accumulate(np.where(known, steps, len(months) - 1)[::-1])[::-1]
        first, last = np.take_along_axis(part, before, 0), np.take_along_axis(part, after, 0)
        return first + (last - first) * (months[:, None] - months[before]) / np.maximum(
            months[after] - months[before], 1
        )

    return in_parts(fill, cells, 2048)


def landtrendr(cells, names):
    """The year after the vertex at which the greatest fall begins, its size and length, and the fitted years."""
    core, years = cdts().landtrendr, np.array([day.year for day in dates_of(names)], "int32")
    settings = core.LandTrendrParams()
    settings.best_model_proportion, settings.modifier = 0.75, -1.0
    values = np.ascontiguousarray(cells.T[None], float)
    vertices, counts, _ = core.fit_trajectory_batch(values, years, settings, -9999.0, CORES)
    lengths, rises = np.diff(vertices, axis=1).transpose(2, 0, 1) * (np.arange(1, 7) < counts[:, None])
    greatest, each = rises.argmin(1), np.arange(len(rises))
    size, year = -rises[each, greatest], vertices[each, greatest, 0] + 1
    starts, spans = vertices[:, :-1, 0].astype("float32"), np.maximum(lengths, 1).astype("float32")
    fitted = [vertices[:, 0, 1] + (rises * np.clip((own - starts) / spans, 0, 1)).sum(1) for own in years]
    return [np.where(size >= 0.15, year, np.nan), size, lengths[each, greatest], *fitted]


def breaks_of(days, values):
    return len(cold(days, values.reshape(len(days), -1).astype(float), [1, 4]))


def ccdc(cells, names):
    days = np.array([day.toordinal() for day in dates_of(names)])
    with multiprocessing.Pool(CORES) as pool:
        return [pool.starmap(breaks_of, [(days, values) for values in cells.T], 32)]


def ccdc_of_cdts(cells, names):
    core, days = cdts().ccdc, np.array([day.toordinal() for day in dates_of(names)], "int32")
    settings = core.CCDCParams()
    settings.detection_bands, settings.tmask_bands, settings.thermal_band = [0, 1, 2, 3, 4], [0, 3], -1
    values = np.ascontiguousarray(cells.reshape(len(days), 5, 1, -1).transpose(2, 3, 1, 0), float)
    clouds = np.where(np.isnan(values[:, :, 0]), 4, 0).astype("int32")
    segments, _ = core.fit_ccdc_batch(values, clouds, days, settings, 6, False, CORES)
    return [(segments[..., 0] > 0).sum(1)]


def classified(model, cells, raster, training):
    frame = geopandas.read_file(training)
    labels = rasterize(zip(frame.geometry, frame.cover, strict=True), raster.shape, transform=raster.transform).ravel()
    model.fit(cells[:, labels > 0].T, labels[labels > 0])
    model.n_jobs = 1

    def predict(part):
        shares = model.predict_proba(part.T.astype("float32"))
        return np.array([shares.argmax(1) + 1, np.round(100 * shares.max(1))], "uint8")

    return in_parts(predict, cells, 65_536)


def random_forest(*given):
    return classified(RandomForestClassifier(n_jobs=-1, random_state=0), *given)


def maximum_likelihood(*given):
    return classified(QuadraticDiscriminantAnalysis(priors=[0.2] * 5), *given)


def kmeans(cells, *_):
    sample = cells[:, np.random.default_rng(0).integers(0, cells.shape[1], 20_000)]
    model = KMeans(5, n_init=6, random_state=0).fit(sample.T.astype("float32"))
    centres = model.cluster_centers_[model.cluster_centers_.sum(1).argsort()]

    def predict(part):
        values = part.astype("float32")
        squares = np.einsum("ij,ij->j", values, values) - 2 * centres @ values + (centres**2).sum(1)[:, None]
        nearest, second = squares[0], np.inf
        for own in squares[1:]:
            nearest, second = np.minimum(nearest, own), np.minimum(second, np.maximum(nearest, own))
        return np.array([squares.argmin(0) + 1, 100.5 - 100 * np.sqrt(nearest / second)], "uint8")

    return in_parts(predict, cells)


def transitions(before, after):
    with rasterio.open(before, num_threads="all_cpus") as first, rasterio.open(after, num_threads="all_cpus") as last:
        cells = np.array([first.read(1).ravel(), last.read(1).ravel()])
    counts = in_parts(lambda part: np.bincount(part[0] * 8 + part[1], minlength=64)[:, None], cells, 262_144)
    return counts.sum(1).tolist()


def mapped(name, source, output, *training):
    with rasterio.open(source, num_threads="all_cpus") as raster:
        cells, profile = raster.read().reshape(raster.count, -1), raster.profile
        found = globals()[name](cells, *([raster, *training] if training else [raster.descriptions]))
    found = np.asarray(found, "uint8" if training else "float32").reshape(-1, profile["height"], profile["width"])
    profile.update(dtype=found.dtype, count=len(found), zlevel=1, num_threads="all_cpus", interleave="band")
    with rasterio.open(output, "w", **profile) as target:
        target.write(found)


def timed(name, *files):
    warnings.simplefilter("ignore")
    cdts()
    started = time.perf_counter()
    found = transitions(*files) if name == "transitions" else mapped(name, *files)
    print(json.dumps({"seconds": time.perf_counter() - started, "found": found}))
