"""Earth Engine, its catalogs and its token service on loopback, for Google's client and for geowarrant alike.

Usage: mock.py HOST:PORT FOLDER. It writes credentials and geowarrant.toml there, and a line of log.jsonl for each request.
faults.json in that folder says how to misbehave, and is read for each request.
"""

import io
import json
import secrets
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jwt
import numpy as np
import PIL.Image
import pyproj
import rasterio
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from datasets import ASSETS, CATALOG, COMMUNITY, Feature, Image
from evaluation import ALGORITHMS, SHIPPED, Refusal, described, evaluate, inlined

HOST, FOLDER = sys.argv[1], Path(sys.argv[2])
URL, PROJECT, PAGE = f"http://{HOST}", "projects/my-project", 10
KEY = rsa.generate_private_key(65537, 2048)
DTYPES = {
    ("int", 0, 255): "uint8",
    ("int", 0, 65535): "uint16",
    ("int", -32768, 32767): "int16",
    ("float",): "float32",
    ("double",): "float64",
}
lock, tiles = threading.Lock(), {}
tokens, failures, operations, policies = {"token-given-by-hand": [float("inf"), 0]}, {}, {}, {}


def kind_of(value):
    return (
        "IMAGE"
        if isinstance(value, Image)
        else "TABLE"
        if value and isinstance(value[0], Feature)
        else "IMAGE_COLLECTION"
    )


assets = {f"projects/earthengine-public/assets/{name}": {"type": kind_of(value)} for name, value in ASSETS.items()}
assets |= {f"{PROJECT}/assets/{name}": {"type": "FOLDER"} for name in ["work", "open"]}
assets |= {f"{PROJECT}/assets/work/map{n}": {"type": "IMAGE", "properties": {"title": f"map{n}"}} for n in range(12)}
assets[f"{PROJECT}/assets/work/map0"] |= {
    "bands": [
        {
            "id": "cover",
            "pyramidingPolicy": "MEAN",
            "grid": {"crsCode": "EPSG:32632", "affineTransform": {"scaleX": 30}},
        }
    ],
    "properties": {"cover_class_values": "1,2,3", "cover_class_names": "Forest,Grass,Water"},
}
policies[f"{PROJECT}/assets/open"] = {"bindings": [{"role": "roles/viewer", "members": ["allUsers"]}]}


def write_credentials():
    pem = KEY.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    account = {
        "type": "service_account",
        "client_email": "robot@my-project.iam.gserviceaccount.com",
        "private_key": pem.decode(),
        "private_key_id": "k1",
    }
    user = {"refresh_token": "refresh-0123456789", "client_id": "client", "client_secret": "secret-0123456789"}
    for name, content in [("key.json", account), ("user.json", user)]:
        (FOLDER / name).write_text(json.dumps(content | {"token_uri": f"{URL}/token"}))
    (FOLDER / "geowarrant.toml").write_text(
        f'[earth_engine]\nproject = "my-project"\nendpoint = "{URL}"\ncredentials = "key.json"\n'
    )


def mint(form, faults):
    if "assertion" in form:
        claims = jwt.decode(
            form["assertion"], KEY.public_key(), ["RS256"], audience="https://oauth2.googleapis.com/token"
        )
        form["assertion"] = {"iss": claims["iss"], "scope": claims["scope"], "seconds": claims["exp"] - claims["iat"]}
    elif (form["refresh_token"], form["client_secret"]) != ("refresh-0123456789", "secret-0123456789"):
        raise Refusal({"error": "invalid_grant", "error_description": f"Bad token {form['refresh_token']}"})
    token, seconds = f"ya29.{secrets.token_hex(12)}", faults.get("token_seconds", 3600)
    tokens[token] = [time.time() + seconds, 0]
    return {"access_token": token, "expires_in": seconds, "token_type": "Bearer"}


def catalog(path):
    def links(paths):
        return {
            "links": [
                {"rel": "child", "href": f"https://storage.googleapis.com/earthengine-stac/catalog/{one}"}
                for one in paths
            ]
        }

    files = {
        f"{name.split('/')[0]}/{name.replace('/', '_')}.json": entry | {"id": name} for name, entry in CATALOG.items()
    }
    folders = sorted({file.split("/")[0] for file in files})
    files |= {
        f"{folder}/catalog.json": links([file for file in files if file.startswith(folder + "/")]) for folder in folders
    }
    files["catalog.json"] = links([f"{folder}/catalog.json" for folder in [*folders, "GONE"]])
    return found(files, path)


def found(things, name):
    if name not in things:
        raise Refusal(f"Asset '{name}' not found.", 404)
    return things[name]


def page(key, items, token):
    start = int(token or 0)
    more = {"nextPageToken": str(start + PAGE)} if start + PAGE < len(items) else {}
    return ({key: items[start : start + PAGE]} if items else {}) | more


def pixels(body, faults):
    """Masked cells are 0, and the file does not say which they are."""
    image, grid = evaluate(body["expression"]), body["grid"]
    width, height, affine = grid["dimensions"]["width"], grid["dimensions"]["height"], grid["affineTransform"]
    dtype = np.result_type(*(DTYPES.get(band.kind, "int32") for band in image.bands.values()))
    size = width * height * len(image.bands) * (dtype.itemsize + 1)
    if size > 48 << 20 or max(width, height) > 32768 or len(image.bands) > 1024:
        raise Refusal(f"Total request size ({size} bytes) must be less than or equal to 50331648 bytes.")
    if width * height > faults.get("most_cells", float("inf")):
        raise Refusal("User memory limit exceeded.")
    transform = rasterio.Affine(affine["scaleX"], 0, affine["translateX"], 0, affine["scaleY"], affine["translateY"])
    crs = grid.get("crsCode") or grid["crsWkt"]
    x, y = transform * np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)
    if crs != "EPSG:4326":
        x, y = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    cells = np.stack([band.values(x, y).filled(0) for band in image.bands.values()]).astype(dtype)
    transform *= rasterio.Affine.translation(faults.get("shift", 0), 0)
    with rasterio.MemoryFile() as file:
        with file.open(
            "GTiff", width, height, len(cells), crs, transform, dtype, tiled=True, compress="deflate"
        ) as tile:
            tile.write(cells)
        return file.read()


def export(body):
    """A task whose description says so fails, or ends at once."""
    name = f"{PROJECT}/operations/{body['requestId']}"
    if name not in operations:
        state = next((state for state in ["FAILED", "SUCCEEDED"] if state.lower() in body["description"]), "RUNNING")
        operation = {
            "name": name,
            "metadata": {
                "state": state,
                "description": body["description"],
                "type": "EXPORT_IMAGE",
                "createTime": "2024-01-01T00:00:00Z",
            },
        }
        operations[name] = operation | (
            {"done": True, "error": {"code": 3, "message": "Out of memory."}} if state == "FAILED" else {}
        )
        if state == "SUCCEEDED" and "assetExportOptions" in body:
            assets[body["assetExportOptions"]["earthEngineDestination"]["name"]] = {"type": "IMAGE"}
    return operations[name]


def children(parent):
    return [
        {"name": name, "id": name, "type": asset["type"]}
        for name, asset in assets.items()
        if name.rpartition("/")[0] == parent
    ]


def place(name, asset, overwrite=False):
    if name in assets and not overwrite:
        raise Refusal(f"Cannot overwrite asset '{name}'.")
    if not name.rpartition("/")[0].endswith("/assets"):
        found(assets, name.rpartition("/")[0])
    assets[name] = asset
    return asset


def serve(method, name, verb, query, body, faults):
    match method, name.removeprefix(PROJECT + "/"), verb:
        case "GET", "algorithms", "":
            return ALGORITHMS
        case "POST", "value", "compute":
            try:
                return {"result": described(evaluate(body["expression"]))}
            except NotImplementedError:
                return {"result": "not computed"}
        case "POST", "table", "computeFeatures":
            return {"type": "FeatureCollection"} | page(
                "features", described(evaluate(body["expression"])), body.get("pageToken")
            )
        case "POST", "image", "computePixels":
            key = json.dumps(body)
            if key not in tiles or not faults.get("keeps_tiles"):
                tiles[key] = pixels(body, faults)
            return tiles[key]
        case "POST", "thumbnails" | "videoThumbnails", "":
            return {"name": f"{name}/abc"}
        case "GET", _, "getPixels":
            picture = io.BytesIO()
            PIL.Image.new("RGB", (8, 6), "green").save(picture, "GIF" if "video" in name else "PNG")
            return picture.getvalue()
        case "POST", "image" | "table", "export":
            return export(body)
        case "GET", "operations", "":
            return page("operations", list(reversed(operations.values())), query.get("pageToken"))
        case "POST", _, "cancel":
            found(operations, name)["metadata"]["state"] = "CANCELLED"
            return {}
        case "GET", _, "listAssets":
            return page("assets", children(name if "/assets/" in name else name + "/assets"), query.get("pageToken"))
        case "GET", _, "":
            return found(assets | operations, name) | {"name": name}
        case "POST", "assets", "":
            return place(f"{name}/{query['assetId']}", body)
        case "POST", _, "copy":
            return place(body["destinationName"], found(assets, name), body["overwrite"])
        case "POST", _, "move":
            place(body["destinationName"], found(assets, name))
            return assets.pop(name)
        case "DELETE", _, "" if not children(name):
            return found(assets, name) and assets.pop(name) and {}
        case "POST", _, "getIamPolicy":
            return found(assets, name) and policies.get(
                name, {"etag": "BwX=", "bindings": [{"role": "roles/owner", "members": ["user:owner@example.org"]}]}
            )
        case "POST", _, "setIamPolicy":
            policies[name] = body["policy"]
            return body["policy"]
    raise Refusal(f"{method} {name}:{verb} cannot be done.")


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def answer(self, path, query, body, faults):
        if path == "$discovery/rest":
            document = (SHIPPED / "cloud_api_discovery_document.json").read_text()
            return json.loads(document.replace("v1alpha", "v1").replace("https://earthengine.googleapis.com", URL))
        if path == "token":
            return mint(body, faults)
        if path.startswith("catalog/"):
            return catalog(path.removeprefix("catalog/"))
        if path == "community_datasets.json":
            return COMMUNITY
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        state = tokens.get(token, [0, 0])
        state[1] += 1
        if state[0] < time.time() or state[1] > faults.get("token_uses", float("inf")):
            raise Refusal(f"The token {token} has expired.", 401)
        if path.startswith("storage/v1/b/"):
            return {
                "items": [
                    {"name": name}
                    for name in ["maps/taken.tif", "maps/taken_too.tif"]
                    if name.startswith(query["prefix"])
                ]
            }
        if self.headers["X-Goog-User-Project"] != PROJECT.split("/")[1] and not faults.get("any_project"):
            raise Refusal("The project is not named.", 403)
        if "expression" in body:
            body["expression"] = inlined(body["expression"])
        name, _, verb = path.removeprefix("v1/").partition(":")
        return serve(self.command, name, verb, query, body, faults)

    def handle_request(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path, query = url.path[1:], dict(parse_qsl(url.query))
        body = dict(parse_qsl(sent)) if path == "token" else json.loads(sent or "{}")
        faults = json.loads((FOLDER / "faults.json").read_text()) if (FOLDER / "faults.json").exists() else {}
        # Each is [the path's ending, a status, how often, whether the work is done all the same].
        with lock:
            due = [
                rule
                for rule in faults.get("fail", [])
                if path.endswith(rule[0]) and failures.get(str(rule), 0) < rule[2]
            ]
            failures.update({str(rule): failures.get(str(rule), 0) + 1 for rule in due[:1]})
        try:
            status, answer = 200, None if due and not due[0][3] else self.answer(path, query, body, faults)
            if due:
                raise Refusal(f"A fault, for {self.headers.get('Authorization')}.", due[0][1])
        except Refusal as refusal:
            status, [said] = refusal.status, refusal.args
            answer = said if isinstance(said, dict) else {"error": {"code": status, "message": said}}
        with lock, open(FOLDER / "log.jsonl", "a") as log:
            headers = {"token": self.headers.get("Authorization"), "project": self.headers.get("X-Goog-User-Project")}
            print(
                json.dumps(
                    {"method": self.command, "path": path, "query": query, "body": body, "status": status, **headers}
                ),
                file=log,
            )
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if faults.get("is_restricted"):
            self.send_header("x-earth-engine-quota-status", "parallelism_restricted=true")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = handle_request

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


write_credentials()
Server((HOST.split(":")[0], int(HOST.split(":")[1])), Handler).serve_forever()
