"""One everyday call of each tool on a landscape. A later call may read what an earlier one wrote."""

from landscape import YEARS
from watched import reason

SRTM, ASSETS = "USGS/SRTMGL1_003", "projects/my-project/assets"


def raster_calls(at, out, box, middle):
    dem, tif, gpkg = {"uri": at("dem.tif")}, out("out.tif"), out("out.gpkg")
    years = {"uris": [at(f"ndvi_{year}-07-01.tif") for year in YEARS]}
    bands = {name: {"uri": at("scene.tif"), "band": band} for name, band in [("red", 3), ("nir", 4)]}
    criteria = {"low": dem | {"weight": 2, "prefer": "low"}, "green": bands["nir"] | {"weight": 1, "prefer": "high"}}
    return {
        "raster_info": dem,
        "raster_stats": dem | {"percentiles": [5, 95]},
        "raster_query": dem | tif | {"geometry": box[:2] + middle},
        "raster_convert": dem | tif | {"driver": "COG"},
        "raster_reproject": dem | tif | {"dst_crs": "EPSG:3067", "resampling": "bilinear"},
        "raster_terrain": dem | out("slope.tif") | {"product": "slope"},
        "raster_calc": tif | {"inputs": bands, "index": "ndvi"},
        "raster_classify": dem | tif | {"method": "quantile", "classes": 5},
        "raster_contour": dem | gpkg | {"interval": 100},
        "raster_polygonize": gpkg | {"uri": at("landcover.tif")},
        "raster_composite": years | tif | {"method": "median"},
        "raster_stack": years | tif,
        "raster_sample": years | {"points": [middle]},
        "raster_series": years | tif | {"method": "mann_kendall"},
        "raster_focal": dem | tif | {"statistic": "mean", "radius": 200, "unit": "m"},
        "raster_fill": dem | tif | {"max_distance": 300, "unit": "m"},
        "raster_distance": tif | {"sources": at("plots.fgb"), "like": dem["uri"]},
        "raster_viewshed": dem | tif | {"observers": [middle], "observer_height": 30},
        "raster_suitability": tif | {"criteria": criteria},
        "raster_learn": out("clusters.tif") | {"uri": at("scene.tif"), "classes": 5},
        "raster_accuracy": out("out.csv") | {"uri": at("landcover.tif"), "after": at("landcover.tif")},
        "zonal_stats": dem | gpkg | {"zones": at("stands.shp"), "stats": ["mean"]},
        "hydro_flow": dem | {"conditioning": "fill", "outputs": {"accumulation": tif["output"]}, "overwrite": True},
        "hydro_watershed": dem | gpkg | {"conditioning": "fill", "outlets": [middle], "snap_distance": 500},
    }


def vector_calls(at, out, box, middle):
    stands, trees = {"uri": at("stands.shp")}, {"uri": at("trees.fgb")}
    gpkg, like = out("out.gpkg"), out("out.tif") | {"like": at("dem.tif")}
    totals = "SELECT age / 10 AS decade, sum(ST_Area(geometry)) AS area_m2 FROM stands GROUP BY 1"
    return {
        "vector_info": stands,
        "vector_query": stands | gpkg | {"where": "age > 80"},
        "vector_convert": stands | gpkg,
        "vector_reproject": stands | gpkg | {"dst_crs": "EPSG:3067"},
        "vector_clip": stands | gpkg | {"bounds": box[:2] + middle},
        "vector_buffer": stands | gpkg | {"distance": 20, "unit": "m"},
        "vector_simplify": stands | gpkg | {"tolerance": 30, "unit": "m"},
        "vector_edit": stands | gpkg | {"orient": "ccw", "drop_duplicates": "all"},
        "vector_overlay": stands | gpkg | {"operation": "intersection", "other": at("parishes.geojson")},
        "vector_join": stands
        | gpkg
        | {"other": trees["uri"], "predicate": "contains", "aggregates": {"height": ["mean"]}},
        "vector_sql": {"inputs": {"stands": stands}, "sql": totals},
        "vector_rasterize": stands | like | {"field": "age"},
        "vector_grid": gpkg | {"bbox": box, "shape": "hexagon", "size": 300, "unit": "m"},
        "vector_cluster": trees | gpkg | {"method": "dbscan", "distance": 200},
        "points_density": trees | like | {"bandwidth": 400, "unit": "m"},
        "points_interpolate": like | {"uri": at("plots.fgb"), "field": "depth", "method": "idw"},
        "spatial_autocorrelation": stands | {"field": "volume", "statistic": "moran", "neighbours": "queen"},
        "network_route": gpkg
        | {"uri": at("tracks.fgb"), "origins": [middle], "operation": "service_area", "limits": [2000]},
        "crs_info": stands | {"action": "rank", "preserve": "area"},
    }


def other_calls(at, out, box, middle):
    dem, catalog = {"uri": at("dem.tif")}, {"catalog_url": at("item.json")}
    sections = [{"map": {"uri": at("slope.tif")}}, {"chart": dem | {"kind": "histogram"}}]
    justification = reason("resampling", "cubic")
    del justification["domain"]
    return {
        "render": dem | out("out.png") | {"hillshade": True, "layers": [{"uri": at("parishes.geojson")}]},
        "map": out("out.html") | {"action": "view", "map": at("").strip("/")},
        "report": out("out.pdf") | {"title": "Slopes", "sections": sections},
        "provenance": {"action": "methods", "uri": at("slope.tif")},
        "stac_describe": catalog | {"what": "root"},
        "stac_search": catalog | {"bbox": box},
        "stac_load": out("out.tif") | {"items": at("item.json"), "assets": ["height"], "bbox": box},
        "stac_edit": {
            "action": "update",
            "catalog_url": at("stac"),
            "item_id": "dem",
            "fields": {"properties": {"title": "Heights"}},
        },
        "geocode": {"place_name": "Parish 3"},
        "workspace_list": {"folder": at("")},
        "workspace_manage": dem | out("copy.tif") | {"action": "copy"},
        "workspace_write": out("notes.md") | {"text": "# Notes"},
        "help": {"query": "slope of a DEM"},
        "store_justification": {
            "domain": "resampling",
            "prompt_args": {"method": "cubic"},
            "justification": justification,
        },
        "jobs": {"action": "list"},
        "run_code": {"code": "sum(range(1000))"},
    }


def earth_engine_calls(at, out, box, middle):
    """The mock's own time is in theirs."""
    image = {"expression": SRTM, "bbox": box}
    return {
        "ee_search": {"query": "elevation"},
        "ee_describe": {"asset": SRTM},
        "ee_compute": {"expression": SRTM},
        "ee_sample": {"expression": SRTM, "points": [middle]},
        "ee_load": image | out("out.tif"),
        "ee_thumbnail": image | out("out.png"),
        "ee_export": image | {"to": "drive://exports/heights", "scale": 30},
        "ee_tasks": {},
        "ee_manage": {"action": "share", "id": f"{ASSETS}/work/map1", "readers": ["domain:example.org"]},
    }


def preparations(folder):
    layers = [{"uri": f"{folder}/dem.tif"}, {"uri": f"{folder}/parishes.geojson", "label": "name"}]
    catalog = {"action": "create", "catalog_url": f"{folder}/stac", "fields": {"description": "A landscape"}}
    item = layers[0] | {"action": "create", "catalog_url": f"{folder}/stac", "datetime": "2024-06-01"}
    return [
        ("stac_edit", catalog),
        ("stac_edit", item),
        *(("map", layer | {"action": "add", "map": folder}) for layer in layers),
    ]


def calls(folder, box):
    """The arguments, by tool."""

    def at(name):
        return f"{folder}/{name}"

    def out(name):
        return {"output": at(name), "overwrite": True}

    middle = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2]
    families = (raster_calls, vector_calls, other_calls, earth_engine_calls)
    return {tool: arguments for family in families for tool, arguments in family(at, out, box, middle).items()}
