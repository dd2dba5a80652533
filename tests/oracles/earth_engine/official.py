"""Runs Python with Google's own client, signed in at the mock whose folder is given.

Usage: official.py FOLDER FILE, or official.py FOLDER --calls, which prints a call of every algorithm,
or official.py FOLDER --compare FILE, which prints those of FILE's calls that Google's client serialises otherwise.
"""

import json
import keyword
import runpy
import sys
from pathlib import Path

import ee
from evaluation import SIGNATURES, inlined
from google.oauth2 import service_account

EXAMPLES = {
    "Image": "ee.Image(1)",
    "ImageCollection": "ee.ImageCollection('a')",
    "FeatureCollection": "ee.FeatureCollection('b')",
    "Feature": "ee.Feature(None)",
    "Element": "ee.Feature(None, {'a': 1})",
    "Geometry": "ee.Geometry.Point(1, 2)",
    "String": "'EPSG:4326'",
    "Projection": "'EPSG:3857'",
    "Boolean": "True",
    "List": "[1, 2]",
    "Array": "[[1, 2]]",
    "Dictionary": "{'a': 2.5}",
    "Date": "'2020-01-01'",
    "DateRange": "ee.DateRange(1, 2)",
    "Reducer": "ee.Reducer.mean()",
    "Kernel": "ee.Kernel.square(1)",
    "Filter": "ee.Filter.eq('a', 1)",
    "Join": "ee.Join.simple()",
    "Classifier": "ee.Classifier.smileCart()",
    "Clusterer": "ee.Clusterer.wekaKMeans(2)",
    "Model": "ee.Model(ee.List([1]).get(0))",
    "PixelType": "ee.PixelType.int8()",
    "ConfusionMatrix": "ee.ConfusionMatrix([[1]])",
    "Blob": "ee.Blob('gs://a/b')",
}


def example(argument, name):
    kind = argument["type"].split("<")[0]
    if kind == "Algorithm":
        return "lambda one: one" if name in ["List.map", "Collection.map"] else "lambda one, other: [other, one]"
    return EXAMPLES.get("Geometry" if argument["argumentName"] == "geometry" else kind, "3")


def spellings(name, signature):
    """As users write it: with the arguments that it needs, and with all of them by name."""
    owner, _, method = name.rpartition(".")
    method = method.title() if keyword.iskeyword(method) else method
    owner, method = {
        "reduce": ("ImageCollection", method),
        "AggregateFeatureCollection": ("Collection", f"aggregate_{method}"),
    }.get(owner, (owner, method))
    arguments = [
        (one["argumentName"], example(one, name), one.get("optional")) for one in signature.get("arguments", [])
    ]
    if isinstance(getattr(ee, owner, None), type):
        first = signature["arguments"][0]["type"].split("<")[0] if arguments else None
        is_method = ee.ee_types.isSubtype(first, owner) and first != "Object"
        receiver = (
            EXAMPLES["FeatureCollection"]
            if owner == "Collection"
            else EXAMPLES["Element"]
            if owner == "Element"
            else None
        )
        receiver = receiver or f"ee.{owner}({EXAMPLES.get(owner, 3)})"
        function = f"{receiver}.{method}" if is_method else f"ee.{owner}.{method}"
        arguments = arguments[is_method:]
    else:
        function = (
            f"ee.{name}"
            if isinstance(getattr(ee, name, None), type) and name not in ["Terrain", "Collection"]
            else f"ee.Algorithms.{name}"
        )
    needed = max((place + 1 for place, (*_, is_optional) in enumerate(arguments) if not is_optional), default=0)
    given = [value for _, value, _ in arguments[:needed]]
    named = "**{" + ", ".join(f"'{key}': {value}" for key, value, _ in arguments[needed:]) + "}"
    yield f"{function}({', '.join(given)})"
    if len(arguments) > needed:
        yield f"{function}({', '.join([*given, named])})"
        yield f"{function}({', '.join(value for _, value, _ in arguments)})"
    if not any("lambda" in value for value in given):
        yield f"ee.call('{name}', {', '.join(example(one, name) for one in signature.get('arguments', []))})"


def serialised(call):
    try:
        return inlined(json.loads(eval(call).serialize()))
    except Exception:  # noqa: BLE001, since the client refuses a call in many ways.
        return None


def main(folder, task, file=None):
    # It would otherwise ask Google which assets are deprecated.
    ee.deprecation._FetchDataCatalogStac = dict
    key = json.loads((Path(folder) / "key.json").read_text())
    credentials = service_account.Credentials.from_service_account_info(key, scopes=ee.oauth.SCOPES)
    ee.Initialize(credentials, url=key["token_uri"].removesuffix("/token"), project="my-project")
    if task == "--calls":
        calls = {
            name: [call for call in spellings(name, signature) if serialised(call)]
            for name, signature in SIGNATURES.items()
        }
        print(json.dumps(calls))
    elif task == "--compare":
        ours = json.loads(Path(file).read_text())
        differ = [
            [call, own]
            for call, own in ours.items()
            if not own.startswith("{") or inlined(json.loads(own)) != serialised(call)
        ]
        print(json.dumps(differ))
    else:
        runpy.run_path(task, {"ee": ee})


main(*sys.argv[1:])
