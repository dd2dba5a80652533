"""Earth Engine code as its users write it. Each part runs in one session, and sends one request."""

import datetime

import ee

# %% a median composite
area = ee.Geometry.Rectangle([10.5, 45.5, 11.5, 46.5])
point = ee.Geometry.Point([11.2, 46.1])
landsat = ee.ImageCollection("LANDSAT/LC08/C02/T1_L2").filterDate("2023-06-01", "2023-09-01").filterBounds(area)
landsat.map(lambda i: i.select("SR_B4")).median().getInfo()


# %% scale factors and a cloud mask
def prepare(image):
    clear = image.select("QA_PIXEL").bitwiseAnd(1 << 3).eq(0)
    optical = image.select("SR_B.").multiply(0.0000275).add(-0.2)
    return image.addBands(optical, None, True).updateMask(clear)


scaled = landsat.map(prepare)
scaled.size().getInfo()

# %% an index, and its mean over a region
ndvi = scaled.median().normalizedDifference(["SR_B5", "SR_B4"]).rename("NDVI")
ndvi.reduceRegion(reducer=ee.Reducer.mean(), geometry=area, scale=30, maxPixels=1e9).get("NDVI").getInfo()

# %% an index from a formula
first = scaled.first()
bands = {"N": first.select("SR_B5"), "R": first.select("SR_B4"), "B": first.select("SR_B2")}
first.expression("2.5 * ((N - R) / (N + 6 * R - 7.5 * B + 1))", bands).sample(area, 30, numPixels=5).getInfo()

# %% a formula of the image's own bands
first.expression("b('SR_B5') / b('SR_B4')").reduceRegion("max", area, 30).getInfo()

# %% Sentinel-2 with its scene classes
sentinel = ee.ImageCollection("COPERNICUS/S2_SR_HARMONIZED").filter(ee.Filter.lte("CLOUDY_PIXEL_PERCENTAGE", 20))
sentinel.map(lambda i: i.updateMask(i.select("SCL").neq(9).And(i.select("SCL").neq(3)).Or(0).Not())).mosaic().getInfo()

# %% a medoid composite
optical = scaled.select(["SR_B2", "SR_B4", "SR_B5"], ["blue", "red", "nir"])
middle = optical.median()
distances = optical.map(lambda i: i.subtract(middle).pow(ee.Image.constant(2)).reduce("sum").addBands(i))
distances.reduce(ee.Reducer.min(4)).select([1, 2, 3], ["blue", "red", "nir"]).getInfo()

# %% a greenest-pixel composite
scaled.map(lambda i: i.addBands(i.normalizedDifference(["SR_B5", "SR_B4"]))).qualityMosaic("nd").getInfo()


# %% yearly composites, with a function inside a function
def of_year(year):
    start = ee.Date.fromYMD(year, 6, 1)
    season = optical.filterDate(start, start.advance(3, "month")).map(lambda i: i.set("year", year))
    return season.median().set("system:time_start", start.millis(), "year", year)


yearly = ee.ImageCollection.fromImages(ee.List.sequence(2015, 2023).map(of_year))
yearly.aggregate_array("year").getInfo()

# %% yearly composites from a Python loop
ee.ImageCollection(
    [optical.filter(ee.Filter.calendarRange(y, y, "year")).mean().set({"year": y}) for y in range(2020, 2023)]
).toBands().getInfo()

# %% LandTrendr
settings = {
    "maxSegments": 6,
    "spikeThreshold": 0.9,
    "vertexCountOvershoot": 3,
    "recoveryThreshold": 0.25,
    "pvalThreshold": 0.05,
}
trendr = ee.Algorithms.TemporalSegmentation.LandTrendr(timeSeries=yearly.select("nir"), **settings).select("LandTrendr")
vertices = trendr.arrayMask(trendr.arraySlice(0, 3, 4))
vertices.arraySlice(1, 0, 1).arrayProject([0]).arrayFlatten([["year", "raw", "fit", "vertex"]]).getInfo()

# %% CCDC
ee.Algorithms.TemporalSegmentation.Ccdc(
    collection=optical, breakpointBands=["red", "nir"], dateFormat=1, **{"lambda": 0.002}
).getInfo()


# %% harmonic regression
def with_terms(image):
    turn = ee.Image(image.date().difference(ee.Date("1970-01-01"), "year")).multiply(6.283185307179586).float()
    return ee.Image.cat(1, turn.cos().rename("cos"), turn.sin().rename("sin"), image.select("nir"))


fit = optical.map(with_terms).reduce(ee.Reducer.linearRegression(numX=3, numY=1))
fit.select("coefficients").arrayProject([0]).getInfo()

# %% a linear trend
optical.map(lambda i: i.metadata("system:time_start").divide(1e12).addBands(i.select("red"))).reduce(
    ee.Reducer.linearFit()
).getInfo()

# %% harmonising sensors
optical.map(
    lambda i: (
        i.multiply([0.8474, 0.9047, 0.8462])
        .add(ee.Image.constant([0.0003, 0.0061, 0.0412]))
        .copyProperties(i, ["system:time_start"])
    )
).getInfo()

# %% shadows by temporal outliers
deviation = optical.select("nir").reduce(ee.Reducer.stdDev())
optical.map(
    lambda i: i.updateMask(i.select("nir").subtract(middle.select("nir")).divide(deviation).lt(-1).focalMin(1.5).Not())
).count().getInfo()

# %% tasselled cap
weights = ee.Array([[0.30, 0.47, 0.56], [-0.29, -0.54, 0.73]])
ee.Image(weights).matrixMultiply(middle.toArray().toArray(1)).arrayProject([0]).arrayFlatten(
    [["bright", "green"]]
).getInfo()

# %% a cloud score from an algorithm that is passed as it is
landsat.map(ee.Algorithms.Landsat.simpleCloudScore).first().bandNames().getInfo()

# %% terrain
dem = ee.Image("USGS/SRTMGL1_003")
ee.Terrain.slope(dem).addBands(ee.Terrain.hillshade(dem, azimuth=315)).clip(area).getInfo()

# %% areas of classes
cover = ee.ImageCollection("ESA/WorldCover/v200").first()
ee.Image.pixelArea().addBands(cover).reduceRegion(
    ee.Reducer.sum().group(groupField=1, groupName="class"), area, 10
).getInfo()

# %% a histogram of classes
cover.remap([10, 40, 80], [1, 2, 3], 0).reduceRegion(ee.Reducer.frequencyHistogram(), area, 10).getInfo()

# %% zonal statistics
districts = ee.FeatureCollection("FAO/GAUL/2015/level1").filter(ee.Filter.inList("name", ["Distrikt 1 ß", "x"]))
dem.reduceRegions(districts, ee.Reducer.mean().combine(ee.Reducer.minMax(), "", True), 90).getInfo()

# %% a time series
optical.map(
    lambda i: ee.Feature(None, i.reduceRegion(ee.Reducer.mean(), point.buffer(100), 30)).set(
        "date", i.date().format("YYYY-MM-dd")
    )
).getInfo()

# %% values at a point
optical.getRegion(point, 30).getInfo()

# %% a random forest and its accuracy
samples = middle.addBands(cover).stratifiedSample(100, "Map", area, 30, geometries=True).randomColumn()
forest = ee.Classifier.smileRandomForest(50).train(
    samples.filter(ee.Filter.lt("random", 0.7)), "Map", middle.bandNames()
)
samples.filter(ee.Filter.gte("random", 0.7)).classify(forest).errorMatrix("Map", "classification").accuracy().getInfo()

# %% clusters
middle.cluster(
    ee.Clusterer.wekaKMeans(5).train(middle.sample(region=area, scale=30, numPixels=500))
).focalMode().getInfo()

# %% a join
match = ee.Filter.And(
    ee.Filter.maxDifference(864e5, "system:time_start", None, "system:time_start"),
    ee.Filter.intersects(".geo", None, ".geo"),
)
ee.ImageCollection(ee.Join.saveFirst("pair").apply(landsat, sentinel, match)).map(
    lambda i: i.addBands(ee.Image(i.get("pair")))
).size().getInfo()

# %% linked collections
sentinel.linkCollection(landsat, ["SR_B4"]).limit(3, "system:time_start", False).getInfo()

# %% a running total
ee.List(
    optical.sort("system:time_start").iterate(
        lambda i, sums: ee.List(sums).add(i.add(ee.List(sums).get(-1))), [ee.Image(0)]
    )
).size().getInfo()

# %% lists, dictionaries and conditions
total = ee.List([1, 2, 3]).iterate(lambda n, so_far: ee.Number(so_far).add(n), 0)
ee.Dictionary({"a": total, "b": 2}).map(
    lambda key, value: ee.Algorithms.If(ee.Number(value).gt(2), ee.String(key).cat("!"), None)
).getInfo()

# %% dates
days = ee.DateRange(datetime.datetime(2023, 1, 1, 12), ee.Date("2023-02-01", "Europe/Rome"))
ee.List([landsat.filterDate(days).size(), ee.Date(1e12).getRelative("day", "year"), 2**60 + 1]).getInfo()

# %% filters
wanted = ee.Filter.Or(
    [ee.Filter.neq("a", 1), ee.Filter.gt("b", 2).Not(), ee.Filter.date("2020"), ee.Filter.bounds(districts, 100)]
)
landsat.filter(wanted).filter("CLOUD_COVER < 10").filterMetadata("WRS_ROW", "not_less_than", 28).filter(
    [wanted, wanted]
).size().getInfo()

# %% geometries from coordinates
shapes = [
    ee.Geometry.Point(1, 2),
    ee.Geometry.MultiPoint(1, 2, 3, 4),
    ee.Geometry.LineString([[0, 0], [1, 1]], "EPSG:4326", False),
]
shapes += [
    ee.Geometry.Polygon([[0, 0], [1, 0], [1, 1]]),
    ee.Geometry.BBox(170, -10, -170, 95),
    ee.Geometry.Rectangle(0, 0, 1, 1),
]
ee.List(
    [*shapes, ee.Geometry.Rectangle([0, 0, 9e5, 9e5], "EPSG:32632", False), ee.Geometry.Point(lon=ee.Number(3), lat=4)]
).getInfo()

# %% GeoJSON
line = {"type": "LineString", "coordinates": [[0, 0], [1, 1]], "geodesic": False}
several = {"type": "GeometryCollection", "geometries": [line, {"type": "Point", "coordinates": [1, 2]}]}
features = [{"type": "Feature", "id": "a", "geometry": several, "properties": {"n": [1, {"m": None}]}}]
ee.FeatureCollection({"type": "FeatureCollection", "features": features}).merge(
    ee.FeatureCollection([area, line])
).geometry().area(1).getInfo()

# %% a table's columns
districts.select("name", "size").select(["size"], ["n"], False).map(
    lambda f: f.set("km2", f.area().divide(1e6)).buffer(10)
).reduceColumns("sum", ["km2"]).getInfo()

# %% painting and vectorising
ee.Image().byte().paint(districts, 1, 2).selfMask().clip(districts).reduceToVectors(
    geometry=districts, scale=100, geometryType="polygon"
).first().getInfo()

# %% neighbourhoods
dem.convolve(ee.Kernel.gaussian(3)).reduceNeighborhood(ee.Reducer.stdDev(), ee.Kernel.circle(90, "meters")).gt(
    5
).distance(ee.Kernel.euclidean(5)).getInfo()

# %% projections and resampling
dem.resample("bicubic").reproject("EPSG:32632", None, 10).reduceResolution(ee.Reducer.mean()).reproject(
    ee.Projection("EPSG:3035").atScale(250)
).projection().nominalScale().getInfo()

# %% pictures
ee.Image.rgb(dem, dem.unitScale(0, 3000), 0).blend(ndvi.visualize(min=0, max=1, palette=["white", "green"])).where(
    dem.lt(0), 255
).getInfo()

# %% people, at their own scale
ee.ImageCollection("WorldPop/GP/100m/pop").mosaic().reduceRegion(
    ee.Reducer.sum(), area, 92.77, maxPixels=1e10
).getInfo()

# %% methods as values
for_each = [getattr(dem, name)(2) for name in ["add", "pow"]]
ee.Image([*for_each, ee.Image.subtract(dem, 1)]).aside(lambda image, word: word, "seen").rename("a", "b", "c").select(
    0, "c"
).getInfo()

# %% a long chain
long = dem
for step in range(40):
    long = long.add(step) if step % 20 else long.max(long.multiply(-1))
long.getInfo()
