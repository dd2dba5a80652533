"""Values at the edges of what an argument's schema allows, and just beyond."""

import json

INTEGERS = [0, -1, 1, 65_536, 2**31 - 1, 2**31, 2**32 - 1, 2**53, 2**64 - 1, 2**64]
NUMBERS = [0, -1, 1e-300, 1e-9, 1e308, -1e308, 2**31, 2**53, 2**64]
TEXTS = ["", " ", "x" * 100_000, "é" * 300, "a\0b", "'\"%s{\n"]
BOXES = [
    [0, 0, 0, 0],
    [0, 0, 1e-300, 1e-300],
    [-1e308, -1e308, 1e308, 1e308],
    [-(2**31), -(2**31), 2**31, 2**31],
    [-180, -90, 180, 90],
    [170, -100, -170, 100],
]
SHAPES = [
    {"type": "Polygon", "coordinates": []},
    {"type": "Polygon", "coordinates": [[[0, 0], [0, 0]]]},
    {"type": "Polygon", "coordinates": [[[-1e308, -1e308], [1e308, -1e308], [0, 1e308], [-1e308, -1e308]]]},
    {"type": "LineString", "coordinates": [[-1e308, 0], [1e308, 0]]},
    {"type": "Point", "coordinates": [1e308, 1e308]},
    {"type": "GeometryCollection", "geometries": []},
    {"type": "Feature", "geometry": None},
]
BOX_NAMES = ("bounds", "bbox", "geometry", "intersects")
LONG_LIST = 1000


def edges(schema, name, good=None):
    """`good` is the recipe's own value, of which one part is changed at a time."""
    for option in schema.get("anyOf", schema.get("oneOf", [])):
        yield from edges(option, name, good)
    kind = schema.get("type")
    if "enum" in schema:
        # Another action would do something else to the recipe's files, such as move one that was to be copied.
        yield from [""] if name == "action" else [*schema["enum"], ""]
    elif kind == "boolean":
        yield from (True, False)
    elif kind == "integer":
        yield from INTEGERS
    elif kind == "number":
        yield from NUMBERS
    elif kind == "string":
        yield from TEXTS
        # Otherwise an output is refused for its extension before anything else is looked at.
        if isinstance(good, str) and good.startswith("out."):
            yield from (stem + good[3:] for stem in ("", "x" * 250, "x" * 5000, "a\0b", "'\"%s{", "a/" * 100 + "b"))
    elif kind == "array":
        yield from list_edges(schema.get("items", {}), name, good if isinstance(good, list) else None)
    elif kind == "object":
        yield from object_edges(schema, name, good if isinstance(good, dict) else {})
    elif "anyOf" not in schema and "oneOf" not in schema:
        yield from [0, 1e308, 2**64, [], {}, [[]], *TEXTS]


def list_edges(items, name, good):
    yield []
    if name in BOX_NAMES:
        yield from BOXES
        if good:
            yield from (good[2:] + good[:2], good[:2] * 2, good[:3], [*good[:2], 1e308, 1e308])
        return
    if good:
        yield from (good[::-1], good[:1] * LONG_LIST)
    for value in edges(items, "", good[0] if good else None):
        yield [value, *(good or [])[1:]]
        # Many lists of numbers are pairs, which must rise.
        if items.get("type") == "number":
            yield sorted([value, -value]) if value else [0, 0]


def object_edges(schema, name, good):
    yield {}
    if name in BOX_NAMES:
        yield from SHAPES
    elif properties := schema.get("properties"):
        for key, inner in properties.items():
            yield from ({**good, key: value} for value in edges(inner, key, good.get(key)))
    else:
        key, value = next(iter(good.items()), ("a", "1"))
        inner = schema.get("additionalProperties")
        yield from ({text: value} for text in TEXTS)
        yield from ({**good, key: edge} for edge in edges(inner if isinstance(inner, dict) else {}, key, value))


def variations(schema, calls):
    """Pairs of an index into one tool's sound `calls`, and one argument changed.

    An argument is varied in the first call that gives it, or else in the first of all. Numbers take other paths in
    each action, so they are varied in every call that gives them.
    """
    for name, inner in schema.get("properties", {}).items():
        givers = [index for index, arguments in enumerate(calls) if name in arguments] or [0]
        numeric = not isinstance(calls[givers[0]].get(name, ""), str | dict)
        for index in givers if numeric else givers[:1]:
            distinct = {json.dumps(value): value for value in edges(inner, name, calls[index].get(name))}
            yield from ((index, {name: value}) for value in distinct.values())
