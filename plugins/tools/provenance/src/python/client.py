"""Exported by geowarrant. It needs the `mcp` package, and `geowarrant` on the PATH or in $GEOWARRANT.

The workspace is $GEOWARRANT_WORKSPACE, or else the current folder. Files that exist are replaced only
if the call says so, or with GEOWARRANT_OVERWRITE=1.
"""

import atexit
import builtins
import json
import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

Json = dict[str, Any]


class ToolError(RuntimeError):
    def __init__(self, details: Json) -> None:
        super().__init__(f"{details['code']}: {details['message']}")
        self.details, self.code, self.message = details, details["code"], details["message"]
        self.decisions: list[Json] = details.get("decisions", [])


class _Server:
    def __init__(self, reasons: list[Json]) -> None:
        self.reasons = reasons
        self.called: list[tuple[str, ...]] = []
        arguments = ["serve", "--workspace", os.environ.get("GEOWARRANT_WORKSPACE", ".")]
        command = os.environ.get("GEOWARRANT", "geowarrant")
        server = StdioServerParameters(command=command, args=arguments, env=dict(os.environ))
        # On a thread of its own, since a notebook already runs an event loop.
        resources = ExitStack()
        self.portal = resources.enter_context(start_blocking_portal())
        self.client = resources.enter_context(self.portal.wrap_async_context_manager(Client(server)))
        atexit.register(resources.close)

    def send(self, name: str, arguments: Json) -> Json:
        result = self.portal.call(self.client.call_tool, name, arguments)
        if result.is_error:
            text = "".join(getattr(block, "text", "") for block in result.content)
            raise ToolError({**(result.meta or {})["geowarrant/error"], "message": text})
        return dict(result.structured_content or {})

    def call(self, name: str, arguments: Json) -> Json:
        if os.environ.get("GEOWARRANT_OVERWRITE") == "1" and _signature(name, arguments)[1:]:
            arguments = {**arguments, "overwrite": True}
        try:
            result = self.send(name, arguments)
        except ToolError as refusal:
            answers = [answer for decision in refusal.decisions if (answer := self.reason_for(decision))]
            if refusal.code != "justification_required" or not answers:
                raise
            given = arguments.get("justifications", [])
            result = self.send(name, {**arguments, "justifications": answers + given})
        self.called.append(_signature(name, arguments))
        return result

    def reason_for(self, decision: Json) -> Json | None:
        """A hazard stays accepted only for the very decision that it was accepted for."""
        offer = {"decision_id": decision["id"], "remember": False}
        for reason in self.reasons:
            if reason["decision_id"] == decision["id"]:
                return {**reason["justification"], **offer}
        for reason in self.reasons:
            if (reason["justification"]["domain"], reason["method"]) == (decision["domain"], decision["method"]):
                return {**reason["justification"], **offer, "acknowledged": []}
        return None


def _signature(name: str, arguments: Json) -> tuple[str, ...]:
    outputs = [arguments.get("output"), *dict(arguments.get("outputs") or {}).values(), arguments.get("output_layer")]
    return (name, *sorted(os.path.basename(output) for output in outputs if output))


_server: _Server


def connect(reasons: list[Json]) -> None:
    global _server
    _server = _Server(reasons)


def call_tool(name: str, /, **arguments: Any) -> Json:
    layers = [arguments, *arguments.get("layers", [])] if name in ("render", "map") else []
    if layers := [layer for layer in layers if _is_expression(layer.get("uri"))]:
        _load_layers(name == "map", arguments, layers)
    given = {key: json.loads(value.serialize()) if _is_expression(value) else value for key, value in arguments.items()}
    return _server.call(name, given)


def _is_expression(value: Any) -> bool:
    """An object of Earth Engine's own client."""
    return hasattr(value, "encode_cloud_value")


def _load_layers(is_page: bool, arguments: Json, layers: list[Json]) -> None:
    bounds = arguments.pop("bounds", None) if is_page else arguments.get("bounds")
    if bounds and not is_page:
        arguments.setdefault("geometry_crs", "EPSG:4326")
    area = {"bbox": bounds, "max_side": 2048 if is_page else arguments.get("width", 1000)}
    area["justifications"] = arguments.pop("justifications", [])
    for layer in layers:
        loaded = call_tool("ee_load", expression=layer["uri"], **area)
        layer.update(uri=loaded["output"]["uri"], name=layer.get("name") or loaded["title"])


def tool(name: str) -> Callable[..., Any]:
    """`map` is also Python's own, which takes no keywords."""

    def call(*given: Any, **arguments: Any) -> Any:
        return getattr(builtins, name)(*given) if given else call_tool(name, **arguments)

    return call


def begin_part() -> None:
    _server.called.clear()


def unless_made(name: str, /, **arguments: Any) -> None:
    """For each call that code made before it failed. The earliest are those that its whole statements have just made."""
    if _signature(name, arguments) not in _server.called:
        call_tool(name, **arguments)
    _server.called.remove(_signature(name, arguments))


def handles_of(result: Any) -> list[str]:
    """The URIs under which a call's results are kept."""
    members = list(result.values()) if isinstance(result, dict) else []
    if members and str(result.get("uri")).startswith("query://result/"):
        return [result["uri"]]
    return [found for member in members for found in handles_of(member)]
