"""Images with known classes, and what scikit-learn makes of them."""

import json
import sys

import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

NAMES = np.array(["bare", "forest", "town", "water"])
ROLES = ["green", "red", "nir", "swir1"]
SIDE = 4


def read(path):
    with rasterio.open(path) as file:
        return file.read().astype(float), file.transform, file.crs


def write(path, cells, names):
    place = {"crs": 32633, "transform": from_origin(500_000, 5_000_000, 30, 30), "dtype": "uint16", "nodata": 0}
    with rasterio.open(path, "w", "GTiff", *cells.shape[:0:-1], len(cells), **place) as file:
        file.write(cells)
        file.descriptions = names


def patches(classes, transform, crs, count, random):
    """Squares of one class each, as an analyst would draw them. Half are for training."""
    blocks = classes[: len(classes) // SIDE * SIDE, : classes.shape[1] // SIDE * SIDE]
    blocks = blocks.reshape(len(blocks) // SIDE, SIDE, -1, SIDE)[::2, :, ::2]
    votes = np.array([(blocks == code).mean(axis=(1, 3)) for code in range(len(NAMES))])
    places = [random.permutation(np.argwhere(own >= 0.7))[: 2 * count] * 2 * SIDE for own in votes]
    rows, columns = np.concatenate(places).T
    boxes = shapely.box(*transform * (columns, rows + SIDE), *transform * (columns + SIDE, rows))
    cover = np.repeat(NAMES, [len(own) for own in places])
    frame = geopandas.GeoDataFrame({"cover": cover, "row": rows, "column": columns}, geometry=boxes, crs=crs)
    frame["lot"] = random.permutation(frame.cover)
    frame[::2].to_file("training.gpkg")
    frame[1::2].to_file("reference.gpkg")


def make():
    """The classes overlap, and each place has a tint of its own, so that neighbours are more alike than others of their class."""
    random, shape = np.random.default_rng(1), (280, 320)

    def smooth(count, width):
        fields = ndimage.gaussian_filter(random.normal(size=(count, *shape)), (0, width, width))
        return fields / fields.std()

    classes = smooth(4, 9).argmax(0)
    means = np.array([[1300, 1500, 2200, 2600], [800, 700, 3000, 1700], [1250, 1350, 2100, 2200], [800, 700, 800, 600]])
    cells = (means[classes].transpose(2, 0, 1) + 130 * smooth(4, 4) + random.normal(0, 60, (4, *shape))).clip(1)
    cells[:, :6] = 0
    write("image.tif", cells, ROLES)
    write("shuffled.tif", cells[::-1], ROLES[::-1])
    write("lifted.tif", cells + 1000 * (cells > 0), ROLES)
    write("renamed.tif", cells, ["blue", *ROLES[1:]])
    write("unnamed.tif", cells, [""] * 4)
    write("reversed.tif", cells[::-1], [""] * 4)
    write("part.tif", cells[:, 100:200, 100:220], ROLES)
    classes[:8] = -1
    patches(classes, *read("image.tif")[1:], 25, random)
    rows, columns = random.integers(8, shape[0], 800), random.integers(0, shape[1], 800)
    points = shapely.points(*read("image.tif")[1] * (columns + 0.5, rows + 0.5))
    height = biomass(cells)[rows, columns] + random.normal(0, 3, 800)
    geopandas.GeoDataFrame({"height": height, "row": rows, "column": columns}, geometry=points, crs=32633).to_file(
        "plots.gpkg"
    )
    return {}


def biomass(cells):
    return 60 * np.clip((cells[2] - cells[1]) / (cells[2] + cells[1] + 1), 0, 1) + cells[3] / 200


def label_olinda(path):
    """Model-labelled, by thresholds on smoothed indices, so that single cells are often in doubt."""
    cells, transform, crs = read(path)
    _, green, red, nir, swir1, _ = ndimage.uniform_filter(cells, (0, 5, 5))
    classes = np.select([green > 1.5 * nir, nir > 1.35 * red, swir1 > 112], [3, 1, 0], 2)
    patches(classes, transform, crs, 40, np.random.default_rng(2))
    return {}


def samples(cells, path):
    frame = geopandas.read_file(path)
    squares = [
        cells[:, row : row + SIDE, column : column + SIDE] for row, column in zip(frame.row, frame.column, strict=True)
    ]
    values = np.concatenate([square.reshape(len(cells), -1).T for square in squares])
    return values, np.repeat(np.searchsorted(NAMES, frame.cover) + 1, SIDE * SIDE)


def classified(image, output, method):
    """Both sides' accuracy on the reference squares, and scikit-learn's on random cells of the training squares."""
    cells, forest = read(image)[0], RandomForestClassifier(random_state=0)
    model = forest if method == "random_forest" else QuadraticDiscriminantAnalysis(priors=[0.25] * 4)
    model.fit(*samples(cells, "training.gpkg"))
    (values, truth), found = samples(cells, "reference.gpkg"), samples(read(output)[0], "reference.gpkg")[0]
    return {
        "ours": (found[:, 0] == truth).mean(),
        "theirs": model.score(values, truth),
        "confidence_error": np.abs(found[:, 1] - 100 * model.predict_proba(values).max(1)).mean(),
        "importance": list(getattr(model, "feature_importances_", [])),
    }


def flattered(image):
    """The out-of-bag accuracy for classes that were drawn by lot."""
    values, lots = samples(read(image)[0], "training.gpkg")[0], geopandas.read_file("training.gpkg").lot
    return RandomForestClassifier(random_state=0, oob_score=True).fit(values, lots.repeat(SIDE * SIDE)).oob_score_


def regressed(image, output):
    cells, plots = read(image)[0], geopandas.read_file("plots.gpkg")
    model = RandomForestRegressor(random_state=0).fit(cells[:, plots.row, plots.column].T, plots.height)
    theirs, truth = model.predict(cells[:, 8::4].reshape(len(cells), -1).T), biomass(cells)[8::4].ravel()
    ours = read(output)[0][0, 8::4].ravel()
    return {name: 1 - np.mean((own - truth) ** 2) / truth.var() for name, own in [("ours", ours), ("theirs", theirs)]}


def clustered(image, output, count):
    """Our sum of squares over scikit-learn's."""
    cells = read(image)[0]
    values, labels = cells.reshape(len(cells), -1).T, read(output)[0][0].ravel()
    values, labels = values[labels != 255], labels[labels != 255]
    ours = sum(((own := values[labels == code]) - own.mean(0)).var(0).sum() * len(own) for code in set(labels))
    return ours / KMeans(int(count), n_init=5, random_state=0).fit(values).inertia_


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
