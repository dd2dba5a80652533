"""pygeoapi on loopback. Its arguments are an address and a GeoJSON file."""

import importlib
import json
import os
import sys
from pathlib import Path

address, data = sys.argv[1:]
host, port = address.split(":")
url, words = f"http://{address}", {"title": "Places", "description": "Places", "keywords": ["places"]}
config = {
    "server": {
        "bind": {"host": host, "port": int(port)},
        "url": url,
        "mimetype": "application/json",
        "encoding": "utf-8",
        "languages": ["en-US"],
        "limits": {"default_items": 5, "max_items": 7},
        "map": {"url": url, "attribution": ""},
    },
    "logging": {"level": "ERROR"},
    "metadata": {"identification": {**words, "url": url}},
    "resources": {
        "places": {
            "type": "collection",
            **words,
            "extents": {"spatial": {"bbox": [-180, -90, 180, 90]}},
            "providers": [{"type": "feature", "name": "GeoJSON", "data": data, "id_field": "id"}],
        }
    },
}
for variable, content in [("PYGEOAPI_CONFIG", config), ("PYGEOAPI_OPENAPI", {"openapi": "3.0.2"})]:
    path = Path(data).with_name(f"{variable}.yml")
    path.write_text(json.dumps(content))
    os.environ[variable] = str(path)
importlib.import_module("pygeoapi.flask_app").APP.run(host, int(port))
