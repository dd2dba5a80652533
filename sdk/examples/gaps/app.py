"""A domain in Python: statistics of a raster that is mostly nodata must say what area they stand for."""

import json

from wit_world import exports
from wit_world.exports.domain import Assessment, CanonicalChoice, Finding
from wit_world.imports import workspace
from wit_world.imports.raster import Raster
from wit_world.imports.types import Dataset, Window

SAMPLED_ROWS = 64
SAMPLED_COLUMNS = 65_536
MOST_MISSING = 0.5


def missing_share(dataset: Dataset, band_number: int) -> float:
    """Over evenly spread rows. A tile comes with its mask, so no nodata value is needed."""
    with Raster.open(dataset) as raster, raster.band(band_number) as band:
        size = raster.size()
        width = min(size.width, SAMPLED_COLUMNS)
        rows = range(0, size.height, max(1, size.height // SAMPLED_ROWS))
        masks = (band.read(Window(0, row, width, 1)).valid for row in rows)
        return sum(mask.count(0) for mask in masks if mask) / (width * len(rows))


class Domain(exports.Domain):
    def canonicalise(self, domain: str, choice: str) -> CanonicalChoice:
        return CanonicalChoice(value="{}", method="statistics", aliases=[])

    def assess(self, domain: str, choice: str, context: str, datasets: list[Dataset]) -> Assessment:
        dataset = datasets[0]
        share = missing_share(dataset, json.loads(context).get("bands", [1])[0])
        finding = Finding(
            code="mostly_nodata" if share > MOST_MISSING else "nodata_share",
            severity="hazard" if share > MOST_MISSING else "note",
            message=f"{share:.0%} of {dataset.name} is nodata.",
            evidence=json.dumps({"share": share}),
            scope=workspace.fingerprint(dataset),
        )
        return Assessment(self.canonicalise(domain, choice), [finding], better=[])

    def review(self, domain: str, assessment: Assessment, justification: str) -> list[str]:
        area = (json.loads(justification).get("details") or {}).get("stands_for", "")
        is_given = isinstance(area, str) and area.strip() and not area.startswith("<")
        return [] if is_given else ["Say in details.stands_for what area the figures describe."]
