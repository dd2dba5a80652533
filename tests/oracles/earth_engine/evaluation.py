"""Checks an expression against the signatures that Google's client ships, and computes the algorithms that the tests need."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import shapely
from datasets import ASSETS, DOUBLE, INT16, NO_GRID, UINT8, UINT16, Band, Feature, Image, level

SHIPPED = Path(find_spec("ee").origin).with_name("tests")
ALGORITHMS = json.loads((SHIPPED / "algorithms.json").read_text())
SIGNATURES = {one["name"].removeprefix("algorithms/"): one for one in ALGORITHMS["algorithms"]}
CASTS = {
    "toUint8": UINT8,
    "toUint16": UINT16,
    "toInt16": INT16,
    "toInt32": ("int", -(2**31), 2**31 - 1),
    "toFloat": ("float",),
    "toDouble": DOUBLE,
}
OPERATORS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.ma.divide,
    "gt": np.greater,
    "eq": np.equal,
}
REDUCERS = {"mean": np.ma.mean, "median": np.ma.median, "sum": np.ma.sum, "first": lambda cells: cells[0]}
REDUCERS["mode"] = lambda cells: np.bincount(cells.compressed().astype(int)).argmax() - 1e-12


class Refusal(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def inlined(expression):
    """As one tree, which is the same however the values were shared out. Each call is checked."""

    def members(values):
        return {name: tree(value) for name, value in values.items()}

    def tree(node):
        [(kind, content)] = node.items()
        match kind:
            case "valueReference":
                return tree(expression["values"][content])
            case "constantValue" if isinstance(content, dict):
                return {"dictionary": {key: tree({kind: value}) for key, value in content.items()}}
            case "constantValue":
                return [tree({kind: item}) for item in content] if isinstance(content, list) else content
            case "arrayValue":
                return [tree(item) for item in content["values"]]
            case "dictionaryValue":
                return {"dictionary": members(content["values"])}
            case "functionDefinitionValue":
                return {"function": content["argumentNames"], "body": tree({"valueReference": content["body"]})}
            case "functionInvocationValue" if "functionReference" in content:
                return {
                    "call": tree({"valueReference": content["functionReference"]}),
                    "with": members(content["arguments"]),
                }
            case "functionInvocationValue":
                check(content["functionName"], content["arguments"])
                return {"call": content["functionName"], "with": members(content["arguments"])}
        return node

    return tree({"valueReference": expression["result"]})


def check(name, arguments):
    if name not in SIGNATURES:
        raise Refusal(f"Unknown algorithm: {name}")
    listed = SIGNATURES[name].get("arguments", [])
    required = {one["argumentName"] for one in listed if not one.get("optional")}
    if not required <= set(arguments) <= {one["argumentName"] for one in listed}:
        raise Refusal(f"{name}: wrong arguments {sorted(arguments)}")


def evaluate(tree, scope=None):
    match tree:
        case list():
            return [evaluate(item, scope) for item in tree]
        case {"dictionary": members}:
            return {key: evaluate(value, scope) for key, value in members.items()}
        case {"argumentReference": name}:
            return scope[name]
        case {"function": names, "body": body}:
            return lambda *given: evaluate(body, (scope or {}) | dict(zip(names, given, strict=True)))
        case {"call": str(name), "with": arguments}:
            names = [one["argumentName"] for one in SIGNATURES[name].get("arguments", [])]
            return compute(name, *(evaluate(arguments.get(name), scope) for name in names))
        case dict():
            raise NotImplementedError
    return tree


def compute(name, first=None, second=None, third=None, *more):
    owner, _, method = name.rpartition(".")
    match name:
        case "Image.load" | "ImageCollection.load" | "Collection.loadTable":
            if not ASSETS.get(first):
                raise NotImplementedError
            return ASSETS[first]
        case "Collection" | "ImageCollection.fromImages":
            return first
        case "Feature":
            return Feature(first, second or {})
        case "ErrorMargin" | "Projection":
            return first
        case "GeometryConstructors.Point" | "GeometryConstructors.Polygon" | "GeometryConstructors.MultiPolygon":
            return shapely.geometry.shape({"type": method, "coordinates": first})
        case "Image.geometry" | "Feature.geometry":
            return first.footprint or shapely.box(-180, -90, 180, 90)
        case "Collection.geometry":
            return shapely.union_all([one.footprint for one in first])
        case "Geometry.bounds":
            west, south, east, north = first.bounds
            return shapely.Polygon([(west, south), (east, south), (east, north), (west, north)])
        case "DateRange":
            return [datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() * 1000 for day in (first, second)]
        case "Filter.dateRangeContains":
            return lambda one: more[0][0] <= one.properties[third] < more[0][1]
        case "Filter.intersects":
            return lambda one: one.footprint is None or one.footprint.intersects(second.footprint)
        case "Filter.lessThan":
            return lambda one: one.properties[first] < second
        case "Collection.filter":
            return list(filter(second, first))
        case "Collection.map" | "List.map":
            return list(map(second, first))
        case "Collection.limit":
            return (sorted(first, key=lambda one: one.properties[third]) if third else first)[:second]
        case "Collection.first":
            return first[0] if first else None
        case "Collection.size":
            return len(first)
        case "Collection.flatten":
            return [one for inner in first for one in inner]
        case "Element.get":
            return first.properties.get(second)
        case "Element.copyProperties" | "Image.copyProperties":
            return replace(first, properties=first.properties | {key: second.properties[key] for key in third})
        case "Dictionary.get":
            return first[second]
        case "Number.multiply":
            return first * second
        case "ObjectType":
            return "FeatureCollection" if isinstance(first, list) else type(first).__name__
        case "ImageCollection.toBands":
            return Image(
                {f"{one.properties['system:index']}_{key}": band for one in first for key, band in one.bands.items()}
            )
        case "ImageCollection.mosaic":
            return Image({key: replace(band, grid=NO_GRID) for key, band in first[-1].bands.items()})
    match owner:
        case "AggregateFeatureCollection":
            values = [one.properties[second] for one in first if second in one.properties]
            return values if method == "array" else {"min": min, "max": max}[method](values, default=None)
        case "Reducer" if method in REDUCERS:
            return REDUCERS[method]
        case "reduce" if method in REDUCERS:

            def over_time(key):
                return Band(
                    lambda x, y: REDUCERS[method](np.ma.stack([one.bands[key].values(x, y) for one in first]), axis=0)
                )

            return Image({key: over_time(key) for key in (first[0].bands if first else [])})
        case "Image":
            return of_image(method, first, second, third, *more)
    raise NotImplementedError


def changed(image, change, kind=None, keeps_properties=True):
    def band(own):
        return Band(lambda x, y: change(own.values(x, y), x, y), kind or own.kind, own.grid)

    properties = image.properties if keeps_properties else {"system:index": image.properties.get("system:index")}
    return Image({key: band(own) for key, own in image.bands.items()}, properties, image.footprint)


def only(image):
    return next(iter(image.bands.values())).values


def of_image(method, image, second, third, *more):
    match method:
        case "constant":
            return Image({"constant": level(image, ("int", image, image) if isinstance(image, int) else DOUBLE)})
        case "pixelLonLat":
            return Image(
                {"longitude": Band(lambda x, y: np.ma.array(x)), "latitude": Band(lambda x, y: np.ma.array(y))}
            )
        case "select":
            keys = [key for pattern in second for key in image.bands if re.fullmatch(pattern, key)]
            if not keys:
                raise Refusal(f"Image.select: Band pattern '{second[0]}' did not match any bands.")
            return replace(image, bands={name: image.bands[key] for name, key in zip(third or keys, keys, strict=True)})
        case "rename":
            return replace(image, bands=dict(zip(second, image.bands.values(), strict=True)))
        case "addBands":
            return replace(image, bands=image.bands | second.bands)
        case "normalizedDifference":
            a, b = (image.bands[key] for key in second)
            return Image(
                {
                    "nd": Band(
                        lambda x, y: (a.values(x, y) - b.values(x, y)) / (a.values(x, y) + b.values(x, y)),
                        ("float",),
                        a.grid,
                    )
                }
            )
        case "updateMask":
            return changed(image, lambda own, x, y: np.ma.masked_where(only(second)(x, y).filled(0) == 0, own))
        case "unmask":
            return changed(image, lambda own, x, y: np.ma.where(np.ma.getmaskarray(own), only(second)(x, y), own))
        case "clip":
            return replace(
                changed(image, lambda own, x, y: np.ma.masked_where(~shapely.contains_xy(second, x, y), own)),
                footprint=second,
            )
        case "reduceRegion":
            west, south, east, north = third.bounds
            x, y = np.meshgrid(
                *(low + (np.arange(40) + 0.5) / 40 * (high - low) for low, high in [(west, east), (south, north)])
            )
            inside = shapely.intersects_xy(third, x, y)
            cells = {key: band.values(x[inside], y[inside]) for key, band in sorted(image.bands.items())}
            return {key: float(second(own)) if own.count() else None for key, own in cells.items()}
        case _ if method in CASTS:
            return changed(image, lambda own, x, y: own, CASTS[method])
        case _ if method in OPERATORS:
            return changed(image, lambda own, x, y: OPERATORS[method](own, only(second)(x, y)) * 1.0, DOUBLE, False)
    raise NotImplementedError


def described(value):
    """As getInfo gives it."""
    match value:
        case list():
            return [described(item) for item in value]
        case Image():

            def band(key, own):
                kind = dict(zip(["precision", "min", "max"], own.kind, strict=False))
                return {
                    "id": key,
                    "data_type": {"type": "PixelType", **kind},
                    "crs": own.grid[0],
                    "crs_transform": own.grid[1],
                }

            return {
                "type": "Image",
                "bands": [band(*item) for item in value.bands.items()],
                "properties": value.properties,
            }
        case Feature():
            properties = {key: own for key, own in value.properties.items() if key != "system:index"}
            return {
                "type": "Feature",
                "id": value.properties.get("system:index"),
                "geometry": described(value.footprint),
                "properties": properties,
            }
        case shapely.Geometry():
            return shapely.geometry.mapping(value)
    return value
