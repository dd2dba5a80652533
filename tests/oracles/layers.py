"""What pyogrio, or for stations xarray, finds in each layer of some files."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import pyogrio
import xarray as xr


def facts(path: str) -> Iterator[dict[str, Any]]:
    if path.endswith(".nc"):
        rows = xr.open_dataset(path).to_dataframe(["station", "time"])
        bounds = [float(edge) for edge in [rows.lon.min(), rows.lat.min(), rows.lon.max(), rows.lat.max()]]
        yield {"source": {"uri": path}, "count": len(rows), "bounds": bounds, "field": "pr", "values": rows.pr.tolist()}
    else:
        for layer, _ in pyogrio.list_layers(path):
            yield described(
                {"uri": path, "layer": layer},
                pyogrio.read_dataframe(path, layer=layer, use_custom_indexing=False),
                "osm_id",
            )


def described(source: dict[str, str], rows: Any, field: str) -> dict[str, Any]:
    values = [value if isinstance(value, str) else None for value in rows[field]]
    bounds = rows.total_bounds.tolist() if len(rows) else []
    return {"source": source, "count": len(rows), "bounds": bounds, "field": field, "values": values}


print(json.dumps([one for path in sys.argv[1:] for one in facts(path)]))
