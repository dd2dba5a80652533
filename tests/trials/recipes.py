"""A sound use of every tool and action, on whatever file it is given.

A recipe is a list of calls, of which the last is on trial and the others prepare for it.
"""

from watched import reason

WGS84 = "EPSG:4326"
DATES = ["2024-06-01", "2025-06-01"]
ITEM = {"catalog_url": "stac", "asset_href": "./data", "datetime": DATES[0]}
# Each value of these arguments is another action, and needs a recipe.
ACTIONS = ("action", "operation", "product", "what", "kind")
# Stands for the job that an earlier call of the recipe started.
JOB = "<job_id>"
# An id that nothing has, so its recipe fails.
UNKNOWN = "0" * 64


def call(tool, /, *parts, **arguments):
    return [(tool, {key: value for part in (*parts, arguments) for key, value in part.items()})]


def raster_recipes(s):
    source, tif, gpkg = s.source, {"output": "out.tif"}, {"output": "out.gpkg"}
    low, middle, high = s.values
    stack = {"uris": [s.uri, s.uri], "dates": DATES, "band": 1, **s.part}
    region, points = {"geometry": s.box, "geometry_crs": WGS84}, {"points": [s.centre], "geometry_crs": WGS84}
    yield call("raster_info", source)
    yield call("raster_stats", source, include_histogram=True, histogram_bins=8, percentiles=[50])
    yield call("raster_stats", source, sample_size=1000)
    yield call("raster_query", source, region, tif)
    yield call("raster_convert", source, tif, blockxsize=64, blockysize=64, overviews=[2])
    yield call("raster_convert", source, output="out.png", bands=[1], dtype="uint8", rescale=[low, high + 1])
    yield call("raster_reproject", source, tif, dst_crs="EPSG:3857", resampling="bilinear")
    yield call("raster_reproject", source, tif, dst_crs=WGS84, resampling="average", bounds=s.box, width=50)
    yield call("raster_reproject", tif, uri=s.grid, like=s.uri, resampling="nearest")
    yield call("raster_calc", tif, inputs={"a": source}, expression="a * 2")
    yield call("raster_classify", source, tif, method="quantile", classes=3, sieve=2)
    yield call("raster_classify", source, tif, method="breaks", breaks=[middle])
    yield call("raster_classify", source, tif, method="remap", remap={"0..9": 1, "*": 0})
    yield call("raster_composite", stack, tif, method="percentile", percentile=50)
    yield call("raster_composite", stack, tif, method="last", masks=stack["uris"], mask_band=1, mask_values=[low])
    yield call("raster_composite", stack, tif, method="date_of_max", group_by="year", resampling="nearest")
    yield call("raster_stack", stack, tif)
    yield call("raster_contour", source, gpkg, kind="lines", interval=high - low + 1, base=(middle + high) / 2)
    yield call("raster_contour", source, gpkg, kind="bands", levels=[(middle + high) / 2, high + 1])
    yield call("raster_polygonize", source, gpkg, values=[high])
    yield call("raster_sample", source, points)
    yield call("raster_sample", stack, region, stats=["mean"], rule="coverage", area_weighted=True, output="out.csv")
    for product in ("slope", "aspect", "curvature", "tpi", "tri", "roughness"):
        yield call("raster_terrain", source, tif, product=product)
    yield call("raster_terrain", source, tif, product="hillshade", azimuth=300, altitude=40, z_factor=2)
    yield call("zonal_stats", source, gpkg, zones=s.zones)
    products = {"accumulation": "out.tif", "streams": "out.gpkg"}
    yield call("hydro_flow", source, conditioning="fill", outputs=products)
    outlet = {"outlets": [s.centre], "outlets_crs": WGS84, "snap_distance": 100}
    breach = {"conditioning": "breach", "max_breach_length": 200, "max_breach_depth": 5}
    yield call("hydro_watershed", source, gpkg, outlet, breach)
    small = {"width": 420, "height": 400}
    yield call("render", source, small, kind="map", output="out.png")
    yield call("render", source, small, kind="histogram")
    yield call("render", stack, small, points, kind="series")
    yield call("render", stack, small, kind="animation", output="out.gif")
    yield call("render", small, kind="panels", layers=[source, source], output="out.svg")
    sections = [{"heading": "Heights", "text": "As surveyed."}, {"map": source | small, "caption": "The area"}]
    yield call("report", title="Trial", sections=sections, output="out.pdf", paper="letter")
    yield call("stac_load", tif, items=s.item, assets=["red"], bbox=s.box)


def vector_recipes(s):
    source, gpkg = s.source, {"output": "out.gpkg"}
    layer = {key: value for key, value in s.part.items() if key == "layer"}
    other = {"other": s.uri, **{f"other_{key}": name for key, name in layer.items()}}
    yield call("vector_info", source)
    yield call("vector_query", source, geometry=s.box, geometry_crs=WGS84)
    yield call("vector_convert", source, gpkg)
    yield call("vector_convert", source, output="out.shp", encoding="UTF-8")
    yield call("vector_reproject", source, gpkg, dst_crs="EPSG:6933")
    yield call("vector_buffer", source, gpkg, distance=10, unit="m", resolution=2)
    yield call("vector_simplify", source, gpkg, tolerance=100, unit="m")
    yield call("vector_simplify", source, gpkg, tolerance=0.01, coverage=True)
    yield call("vector_clip", source, gpkg, bounds=s.box, mask_crs=WGS84)
    yield call("vector_clip", gpkg, uri=s.zones, mask=s.uri, **{f"mask_{key}": name for key, name in layer.items()})
    yield call("vector_join", source, gpkg, other=s.zones, predicate="intersects", aggregates={"people": ["sum"]})
    yield call("vector_join", other, gpkg, uri=s.zones, predicate="nearest", distance=50, unit="km")
    yield call("vector_join", other, gpkg, uri=s.zones, on=["key"], other_on=[s.field], loose_keys=True)
    for operation in ("intersection", "union", "difference", "symmetric_difference", "identity"):
        yield call("vector_overlay", source, gpkg, operation=operation, other=s.zones)
    yield call("vector_overlay", source, gpkg, operation="dissolve", by=[s.field], aggregates={s.field: ["count"]})
    for operation in ("repair", "explode", "centroid", "point_on_surface", "convex_hull", "measure"):
        yield call("vector_overlay", source, gpkg, operation=operation)
    centres = call("vector_overlay", source, operation="point_on_surface", output="points.gpkg")
    yield centres + call("vector_overlay", gpkg, uri="points.gpkg", operation="voronoi")
    yield call("vector_edit", source, gpkg, force="single", orient="ccw", drop_duplicates="all", merge=[source])
    yield call("vector_edit", source, gpkg, snap_to=s.zones, snap_distance=5, densify=50_000)
    yield call("vector_convert", source, output="out.parquet")
    yield call("vector_rasterize", source, output="out.tif", like=s.grid)
    yield call("vector_sql", gpkg, inputs={"t": source}, sql="SELECT *, ST_Area(geometry) * ? a FROM t", params=[1])
    yield call("zonal_stats", layer, uri=s.grid, zones=s.uri, stats=["mean"])
    yield call("render", source, kind="map", field=s.field, label=s.field, width=420, height=400)
    yield call("render", source, field=s.field, versus=s.field, size=s.field, locator=s.zones, output="out.pdf")
    yield call("render", source, kind="scatter", field=s.field, versus=s.field)
    yield call("render", source, kind="box", field=s.field)
    ranks = f'SELECT row_number() OVER () n, "{s.field}" v FROM t LIMIT 10'
    ranked = call("vector_sql", inputs={"t": source}, sql=ranks, output="ranks.csv")
    yield ranked + call("render", uri="ranks.csv", kind="bar", field="v", label="n")
    yield ranked + call("render", uri="ranks.csv", kind="line", field="v", versus="n")
    table = {"uri": s.uri, **layer, "fields": [s.field], "limit": 20}
    yield call("report", title="Trial", sections=[{"table": table}], output="out.html")


def surface_recipes(s):
    source, tif = s.source, {"output": "out.tif"}
    plain = {key: value for key, value in s.part.items() if key == "src_crs"}
    for statistic in ("sum", "median", "gaussian"):
        yield call("raster_focal", source, tif, statistic=statistic, radius=2, unit="cells")
    yield call("raster_fill", source, tif, max_distance=3, unit="cells")
    observer = {"observers": [s.centre], "observers_crs": WGS84, "observer_height": 10, "target_height": 1}
    yield call(
        "raster_viewshed", source, tif, observer, max_distance=50, unit="km", refraction=0.13, data_kind="continuous"
    )
    yield call("raster_suitability", tif, criteria={"a": source | {"weight": 1, "prefer": "high"}}, perturbation=0.2)
    yield call("raster_distance", plain, tif, sources=s.uri, values=s.values[2:], nearest=True, max_distance=1e5)
    yield call("raster_distance", tif, sources=s.zones, cost=source)


def imagery_recipes(s):
    source, tif = s.source, {"output": "out.tif"}
    years = {"uris": [s.uri] * 9, "dates": [f"{year}-07-01" for year in range(2015, 2024)], "band": 1, **s.part}
    for method in ("mann_kendall", "landtrendr", "anomaly", "gap_fill"):
        yield call("raster_series", years, tif, method=method)
    seasons = {"uris": [s.uri] * 30, "dates": [f"{2015 + step // 6}-{step % 6 * 2 + 1:02}-01" for step in range(30)]}
    for method in ("harmonic", "ccdc"):
        yield call("raster_series", years, seasons, tif, method=method)
    clusters = call("raster_learn", source, bands=[1], classes=2, output="classes.tif", model_output="model.json")
    points = call("raster_accuracy", uri="classes.tif", sample=30, output="points.gpkg")
    yield clusters
    yield clusters + call("raster_learn", source, tif, bands=[1], model="model.json")
    yield clusters + points
    yield clusters + points + call("raster_accuracy", uri="classes.tif", reference="points.gpkg", field="mapped")
    yield clusters + call("raster_accuracy", uri="classes.tif", after="classes.tif", output="out.csv")
    for method, field in [
        ("random_forest", "mapped"),
        ("maximum_likelihood", "mapped"),
        ("regression_forest", "sample"),
    ]:
        labels = {"training": "points.gpkg", "field": field, "method": method}
        yield clusters + points + call("raster_learn", source, tif, labels, bands=[1])


def pattern_recipes(s):
    source, tif, gpkg = s.source, {"output": "out.tif", "like": s.grid}, {"output": "out.gpkg"}
    part = {key: value for key, value in s.part.items() if key in ("layer", "src_crs")}
    places = call("vector_overlay", source, operation="point_on_surface", output="points.gpkg")
    yield call("raster_distance", part, tif, sources=s.uri)
    yield places + call("points_density", tif, uri="points.gpkg", bandwidth=30, unit="km")
    for method in ({"method": "idw", "power": 2, "neighbours": 5}, {"method": "linear"}, {"method": "kriging"}):
        yield places + call("points_interpolate", tif, method, uri="points.gpkg", field=s.field)
    yield call("vector_grid", gpkg, bbox=s.box, shape="h3", resolution=2)
    yield call("vector_grid", part, gpkg, uri=s.uri, shape="hexagon", size=100, unit="km", keep="clipped")
    yield call("vector_grid", part, gpkg, uri=s.uri, shape="stratified", count=3, seed=1)
    for method in ({"method": "dbscan", "distance": 5e4, "min_points": 3}, {"method": "kmeans", "k": 3, "seed": 1}):
        yield places + call("vector_cluster", gpkg, method, uri="points.gpkg")
    yield call("vector_cluster", source, gpkg, method="touching")
    tested = {"field": s.field, "permutations": 99, "alpha": 0.1}
    yield call("spatial_autocorrelation", source, tested, statistic="moran", neighbours="queen")
    yield call("spatial_autocorrelation", source, gpkg, tested, statistic="gi_star", neighbours="nearest", k=4)
    yield call(
        "spatial_autocorrelation", source, gpkg, tested, statistic="local_moran", neighbours="distance", distance=6e4
    )
    roads = call(
        "vector_sql", inputs={"t": source}, sql="SELECT ST_Boundary(geometry) geometry FROM t", output="roads.gpkg"
    )
    start = {"uri": "roads.gpkg", "origins": [s.centre], "origins_crs": WGS84, "speed": 50, "tolerance": 1}
    for operation in ("path", "matrix"):
        yield roads + call(
            "network_route", start, gpkg, operation=operation, destinations=[s.box[:2]], destinations_crs=WGS84
        )
    yield roads + call("network_route", start, gpkg, operation="service_area", by="time", limits=[30], buffer=500)


def stac_recipes(s):
    catalog, ids = {"catalog_url": s.uri}, {"collection_id": "none", "item_id": "none", **s.stac}
    yield call("stac_search", catalog, output="out.json")
    yield call("stac_describe", catalog, what="collections", limit=5, query="landsat")
    yield call("stac_describe", catalog, what="aggregations", bbox=[-180, -90, 180, 90], datetime="2000/2030")
    for what in ("root", "conformance", "queryables"):
        yield call("stac_describe", catalog, what=what)
    for what in ("collection", "assets"):
        yield call("stac_describe", catalog, what=what, collection_id=ids["collection_id"])
    yield call("stac_describe", catalog, ids, what="item")
    yield call("stac_load", items=s.uri, assets=["red"], dry_run=True)


def dataset_recipes(s):
    """For rasters and layers alike."""
    source, name = s.source, s.uri.rpartition("/")[2]
    part = {key: value for key, value in s.part.items() if key != "src_crs"}
    yield call("crs_info", part, action="rank", uri=s.uri, preserve="area")
    add = call("map", action="clear") + call("map", source, action="add")
    yield add
    yield add + call("map", action="view", basemap="none", output="out.html")
    # Only ever a copy is moved or deleted.
    copy = call("workspace_manage", action="copy", uri=s.uri, output=name)
    delete = call("workspace_manage", action="delete", uri=name)
    yield copy
    yield copy + call("workspace_manage", action="move", uri=name, output="moved_" + name)
    yield copy + delete
    yield copy + delete + call("workspace_manage", action="restore", uri=name)
    yield call("workspace_list", folder=s.uri.rpartition("/")[0], glob=name, summary=True)
    yield call("provenance", action="lineage", uri=s.uri)
    catalog = call("stac_edit", action="create", catalog_url="stac", fields={"description": "Trials"})
    yield catalog + call("stac_edit", part, ITEM, action="create", uri=s.uri)
    info = "raster_info" if s.kind == "raster" else "vector_info"
    yield call("run_code", code=f"{info}(**{source!r})['bounds']")
    yield call("jobs", action="batch", tool=info, inputs=[s.uri], arguments=source | {"uri": "{uri}"})


def other_recipes(s):
    """Those that read no file, or only one that a tool wrote. `s` is a good raster."""
    line = [[10, 45], [11, 46]]
    yield call("crs_info", action="describe", crs=WGS84)
    yield call("crs_info", action="search", query="utm 32", limit=3, offset=1)
    yield call("crs_info", action="transform", points=line, dst_crs="EPSG:32632")
    yield call("crs_info", action="distance", points=line)
    yield call("crs_info", action="rank", bounds=s.box, preserve="shape", candidates=["EPSG:3857"])
    yield call("render", kind="distortion", crs="EPSG:3857", bounds=s.box, geometry_crs=WGS84, preserve="area")
    yield call("geocode", place_name="Peru")
    yield call("help")
    yield call("help", prompt="justify_crs_selection", arguments={"dst_crs": WGS84})
    yield call("help", topic="limits", offset=0)
    for kind in ("raster", "vector", "table", "other"):
        yield call("workspace_list", folder=str(s.around), kind=kind)
    yield call("workspace_list", folder=str(s.around), bounds=s.box, geometry_crs=WGS84)
    yield call("workspace_manage", action="create_folder", uri="folder")
    yield call("workspace_write", output="out.md", text="# Notes")
    yield call("workspace_write", output="out.json", json={"area": 1.5})
    yield call("workspace_write", output="out.csv", rows=[{"name": "a", "area": 1.5}])
    add = call("map", action="add", uri=s.uri, name="heights")
    yield call("map", action="clear")
    yield call("map", action="list")
    yield call("map", action="clear") + add + call("map", action="remove", name="heights")
    justification = reason("resampling", "cubic")
    del justification["domain"]
    yield call("store_justification", domain="resampling", prompt_args={"method": "cubic"}, justification=justification)
    made = call("raster_terrain", uri=s.uri, product="slope", output="slope.tif")
    export = call("provenance", action="export", uri="slope.tif", output="flow.json", format="workflow")
    yield made + call("provenance", action="lineage", uri="slope.tif", limit=5, offset=0)
    yield made + call("provenance", action="methods", uri="slope.tif")
    yield made + export
    yield made + export + call("provenance", action="replay", workflow="flow.json", set={"slope.tif": "again.tif"})
    yield call("provenance", action="justifications", query="survey", limit=5, offset=0)
    yield call("provenance", action="forget", key=UNKNOWN)
    batch = call("jobs", action="batch", tool="raster_info", inputs=[s.uri])
    yield call("jobs", action="list", offset=0)
    yield batch + call("jobs", action="status", job_id=JOB, wait=1, offset=0)
    for action in ("result", "cancel", "resume"):
        yield batch + call("jobs", action=action, job_id=JOB)
    catalog = call("stac_edit", action="create", catalog_url="stac", fields={"description": "Trials"})
    item = call("stac_edit", ITEM, action="create", uri=s.uri, item_id="dem")
    yield catalog + item + call("stac_edit", action="update", catalog_url="stac", item_id="dem", fields={"title": "A"})
    yield catalog + item + call("stac_edit", action="delete", catalog_url="stac", item_id="dem", recursive=True)


def earth_engine_recipes():
    """Against the tests' mock."""
    srtm, assets = "USGS/SRTMGL1_003", "projects/my-project/assets"
    image = {"expression": srtm, "bbox": [11, 46, 11.02, 46.02]}
    yield call("ee_search", query="elevation")
    yield call("ee_describe", asset=srtm)
    yield call("ee_compute", expression=srtm)
    yield call("ee_sample", expression=srtm, points=[[11, 46]])
    yield call("ee_load", image, output="out.tif")
    yield call("ee_thumbnail", image, output="out.png")
    yield call("ee_export", image, to="drive://exports/heights", scale=30)
    yield call("ee_tasks")
    for action in ("create_folder", "create_collection"):
        yield call("ee_manage", action=action, id=f"{assets}/{action}")
    for number, action in enumerate(("copy", "move"), 1):
        yield call("ee_manage", action=action, id=f"{assets}/work/map{number}", to=f"{assets}/{action}", overwrite=True)
    yield call("ee_manage", action="delete", id=f"{assets}/work/map3")
    yield call("ee_manage", action="share", id=f"{assets}/work/map4", readers=["domain:example.org"])
    yield call("ee_manage", action="cancel", id=UNKNOWN)


def further_recipes(raster, layer):
    """They bring into play the arguments that mean nothing without another, for the edge values to act on."""
    tif, gpkg, dem = {"output": "out.tif"}, {"output": "out.gpkg"}, raster.source
    burn = {"uri": raster.zones, "depth": 2}
    products = {name: f"{name}.tif" for name in ("conditioned", "direction", "area", "twi", "hand")}
    breach = {"conditioning": "breach", "max_breach_length": 200, "max_breach_depth": 5}
    yield call("hydro_flow", dem, breach, outputs=products, stream_area=5e4)
    yield call("raster_reproject", dem, tif, dst_crs="EPSG:32718", resampling="sum", resolution=[60, 60])
    yield call("raster_convert", dem, tif, driver="COG", blockxsize=128, blockysize=128, overviews=[2], nodata=-1)
    for method in ("equal_interval", "jenks", "otsu"):
        yield call("raster_classify", dem, tif, method=method, classes=2)
    yield call("raster_polygonize", dem, gpkg, connectivity=8)
    yield call("hydro_watershed", dem, tif, conditioning="fill", burn=burn, outlets=[raster.centre], outlets_crs=WGS84)
    yield call("vector_buffer", layer.source, gpkg, distance=0.01, resolution=2, dissolve=True)
    yield call("vector_simplify", layer.source, gpkg, tolerance=100, unit="m", method="visvalingam")
    yield call("vector_join", layer.source, gpkg, other=layer.zones, predicate="within_distance", distance=1000)
    yield call("vector_rasterize", layer.source, tif, resolution=0.1, value=3, fill=0, dtype="uint8", nodata=255)
    yield call("render", dem, range=[200, 1000], hillshade=True, opacity=0.5, bounds=raster.box, geometry_crs=WGS84)
    yield call("render", layer.source, field=layer.field, breaks=[0.1, 0.2], bounds=layer.box, width=420, height=400)
    load = {"items": raster.item, "assets": ["red"], "bbox": raster.box}
    yield call("stac_load", load, tif, resolution=60, mask_asset="red", mask_values=[300], value_scale=2)


def file_recipes(subject):
    of_rasters = (raster_recipes, surface_recipes, imagery_recipes)
    for family in (*of_rasters, vector_recipes, pattern_recipes, stac_recipes, dataset_recipes):
        yield from family(subject)


def edge_recipes(raster, layer, catalog):
    yield from raster_recipes(raster)
    yield from surface_recipes(raster)
    yield from imagery_recipes(raster)
    yield from vector_recipes(layer)
    yield from pattern_recipes(layer)
    yield from stac_recipes(catalog)
    yield from dataset_recipes(raster)
    yield from other_recipes(raster)
    yield from earth_engine_recipes()
    yield from further_recipes(raster, layer)


def uncovered(schemas, recipes):
    """The tools and actions that no recipe tries."""
    tried = [recipe[-1] for recipe in recipes]
    for tool, schema in schemas.items():
        calls = [arguments for name, arguments in tried if name == tool]
        if not calls:
            yield tool
        for key in ACTIONS:
            for value in schema.get("properties", {}).get(key, {}).get("enum", []):
                if all(arguments.get(key) != value for arguments in calls):
                    yield f"{tool} {key}={value}"
