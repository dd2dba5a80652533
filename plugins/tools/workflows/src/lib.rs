//! Prompts that lay out whole analyses. Each call stands on a line of its own: four spaces, the tool, and its arguments.

#![expect(dead_code, reason = "the fields are the prompts' arguments, which the host fills in")]

use geowarrant_kit::Workflow;
use geowarrant_kit::prelude::*;

plugin! { name: "workflows", workflows: [Terrain, Watershed, WaterBodies, BuiltUpAreas, Change] }

macro_rules! with_advice {
    ($steps:literal) => {
        concat!(
            $steps,
            "

Read each result before the next call, and change a number where the data calls for it. Where a call is refused until you justify it, \
answer from what its findings say. Pass every warning on to the user."
        )
    };
}

/// Analyse terrain: slope and its classes, aspect, shaded relief and contours from a DEM.
#[input]
struct Terrain {
    /// The elevation raster.
    dem: String,
    /// Between contours, in the heights' unit.
    #[arg(default = "50")]
    interval: String,
    /// The folder for the outputs.
    #[arg(default = "results")]
    folder: String,
}

impl Workflow for Terrain {
    const NAME: &str = "analyse_terrain";
    const TOOLS: &[&str] = &["raster_stats", "raster_terrain", "raster_classify", "raster_contour"];
    const PROMPT: &str = with_advice!(
        r#"Describe the terrain of "{dem}".

1. Check that the heights are plausible, and whether they are in metres or feet. For feet, add z_unit to the terrain calls.
    raster_stats {"uri": "{dem}"}
2. Derive slope, aspect and shaded relief. Do not reproject first: cell sizes are measured on the ground, and resampling would smooth the slopes.
    raster_terrain {"uri": "{dem}", "product": "slope", "output": "{folder}/slope.tif"}
    raster_terrain {"uri": "{dem}", "product": "aspect", "north": "true", "output": "{folder}/aspect.tif"}
    raster_terrain {"uri": "{dem}", "product": "hillshade", "output": "{folder}/hillshade.tif"}
3. Sort the slopes into classes. Use the breaks of the user's own standard if there is one.
    raster_classify {"uri": "{folder}/slope.tif", "method": "breaks", "breaks": [2, 5, 15, 30], "names": ["level", "gentle", "moderate", "steep", "very steep"], "output": "{folder}/slope_classes.tif"}
4. Trace contours. Aim for 10 to 50 levels.
    raster_contour {"uri": "{dem}", "interval": "{interval}", "output": "{folder}/contours.gpkg"}

Report the relief, the area of each slope class and the cell size, since coarser cells give gentler slopes. Average aspect only with circular_mean."#
    );
}

/// Analyse the watershed above a point: its outline, area, relief, slopes and streams, from a raw DEM.
#[input]
struct Watershed {
    /// The elevation raster, which must cover the whole basin.
    dem: String,
    /// The outlet's longitude or easting.
    x: String,
    /// Its latitude or northing.
    y: String,
    /// The CRS of x and y.
    #[arg(default = "EPSG:4326")]
    crs: String,
    /// How many metres the outlet may move to its stream; about three cells.
    #[arg(default = "100")]
    snap_distance: String,
    /// The folder for the outputs.
    #[arg(default = "results")]
    folder: String,
}

impl Workflow for Watershed {
    const NAME: &str = "analyse_watershed";
    const TOOLS: &[&str] = &["raster_stats", "hydro_flow", "hydro_watershed", "raster_terrain", "zonal_stats"];
    const PROMPT: &str = with_advice!(
        r#"Describe the watershed above "{x}", "{y}" on "{dem}".

1. Inspect the DEM. Its heights should be plausible, and the sea and any voids should be nodata. For feet, add z_unit to the calls that take it.
    raster_stats {"uri": "{dem}"}
2. Condition it and route the flow. Do not reproject first. Breach unless the user's standard says fill, and see how much it changed.
    hydro_flow {"uri": "{dem}", "conditioning": "breach", "outputs": {"direction": "{folder}/direction.tif", "area": "{folder}/upstream_area.tif", "streams": "{folder}/streams.gpkg"}}
3. Delineate. If the outlet is said to be off its stream or near a confluence, settle which stream is meant before going on.
    hydro_watershed {"uri": "{folder}/direction.tif", "uri_kind": "direction", "dem": {"uri": "{dem}"}, "outlets": [["{x}", "{y}"]], "outlets_crs": "{crs}", "snap_distance": "{snap_distance}", "output": "{folder}/watershed.gpkg"}
4. Summarise its heights and slopes, from the DEM as it was.
    zonal_stats {"uri": "{dem}", "zones": "{folder}/watershed.gpkg", "stats": ["mean", "median"], "area_weighted": true}
    raster_terrain {"uri": "{dem}", "product": "slope", "output": "{folder}/slope.tif"}
    zonal_stats {"uri": "{folder}/slope.tif", "zones": "{folder}/watershed.gpkg", "stats": ["mean", "median"], "area_weighted": true}

Report the area, relief, longest flow path and mean slope, how far the outlet moved, the conditioning and the cell size. Compare the area with a gauge's published one if there is any. A truncated watershed's area is a lower limit."#
    );
}

/// Map open water from a multispectral scene, and measure its area.
#[input]
struct WaterBodies {
    /// The raster with the green band.
    green: String,
    /// The raster with the shortwave infrared band near 1.6 µm; near infrared will do.
    swir1: String,
    /// Which band of green.
    #[arg(default = "1")]
    green_band: String,
    /// Which band of swir1.
    #[arg(default = "1")]
    swir1_band: String,
    /// The folder for the outputs.
    #[arg(default = "results")]
    folder: String,
}

impl Workflow for WaterBodies {
    const NAME: &str = "map_water_bodies";
    const TOOLS: &[&str] = &["raster_calc", "raster_stats", "raster_classify", "raster_contour"];
    const PROMPT: &str = with_advice!(
        r##"Map the open water in the scene of "{green}".

1. Compute the modified normalised difference water index (Xu 2006). If the grids differ, the refusal gives the call that aligns them.
    raster_calc {"index": "mndwi", "inputs": {"green": {"uri": "{green}", "band": "{green_band}"}, "swir1": {"uri": "{swir1}", "band": "{swir1_band}"}}, "output": "{folder}/mndwi.tif"}
2. Look for two peaks in its histogram. With one, there is little water or little land.
    raster_stats {"uri": "{folder}/mndwi.tif", "include_histogram": true, "histogram_bins": 20}
3. Split it at 0, the published threshold, or at the dip between the peaks. The sieve drops specks.
    raster_classify {"uri": "{folder}/mndwi.tif", "method": "breaks", "breaks": [0], "names": ["land", "water"], "colors": ["#e8e2d0", "#2b6cb0"], "sieve": 5, "output": "{folder}/water.tif"}
4. Trace the shore at the same level, which places it within a cell.
    raster_contour {"uri": "{folder}/mndwi.tif", "levels": [0], "output": "{folder}/shoreline.gpkg"}

Report the water's area, the threshold and the date. Snow, cloud and deep shadow pass for water, and channels narrower than a cell are missed."##
    );
}

/// Map built-up land from a multispectral scene, and measure its area.
#[input]
struct BuiltUpAreas {
    /// A raster with green, red, near infrared and shortwave infrared bands.
    image: String,
    /// Its green band.
    green_band: String,
    /// Its red band.
    red_band: String,
    /// Its near infrared band.
    nir_band: String,
    /// Its shortwave infrared band near 1.6 µm.
    swir1_band: String,
    /// The folder for the outputs.
    #[arg(default = "results")]
    folder: String,
}

impl Workflow for BuiltUpAreas {
    const NAME: &str = "map_built_up_areas";
    const TOOLS: &[&str] = &["raster_calc", "raster_classify"];
    const PROMPT: &str = with_advice!(
        r##"Map the built-up land in "{image}".

1. Compute the indices for built-up land (Zha et al. 2003), vegetation and water.
    raster_calc {"index": "ndbi", "inputs": {"swir1": {"uri": "{image}", "band": "{swir1_band}"}, "nir": {"uri": "{image}", "band": "{nir_band}"}}, "output": "{folder}/ndbi.tif"}
    raster_calc {"index": "ndvi", "inputs": {"nir": {"uri": "{image}", "band": "{nir_band}"}, "red": {"uri": "{image}", "band": "{red_band}"}}, "output": "{folder}/ndvi.tif"}
    raster_calc {"index": "mndwi", "inputs": {"green": {"uri": "{image}", "band": "{green_band}"}, "swir1": {"uri": "{image}", "band": "{swir1_band}"}}, "output": "{folder}/wetness.tif"}
2. Take what looks built, and is neither green nor water.
    raster_calc {"expression": "built > 0 and green < 0.2 and wet < 0", "inputs": {"built": {"uri": "{folder}/ndbi.tif"}, "green": {"uri": "{folder}/ndvi.tif"}, "wet": {"uri": "{folder}/wetness.tif"}}, "output": "{folder}/built_test.tif"}
3. Name the classes, drop specks, and measure.
    raster_classify {"uri": "{folder}/built_test.tif", "method": "remap", "remap": {"0": 0, "1": 1}, "names": ["other", "built-up"], "colors": ["#e8e2d0", "#b03a2e"], "sieve": 5, "output": "{folder}/built_up.tif"}

Report the area and the three thresholds. Bare soil, sand and harvested fields look built-up too, so check some known places with raster_sample, and call the area an upper limit."##
    );
}

/// Find where vegetation was lost. From a STAC catalog: the year of each loss, and its area with an interval. Or between two scenes.
#[input]
struct Change {
    /// A STAC API or catalog.
    catalog_url: Option<String>,
    /// Its collection of surface reflectance, such as landsat-c2-l2.
    collection: Option<String>,
    /// The area: west, south, east, north in WGS 84.
    bbox: Option<String>,
    /// The years, nine or more, as 2000/2024.
    datetime: Option<String>,
    /// In place of those four, the earlier of two scenes.
    before: Option<String>,
    /// The later scene, with the same bands.
    after: Option<String>,
    /// Their red band.
    red_band: Option<String>,
    /// Their near infrared band.
    nir_band: Option<String>,
    /// The folder for the outputs.
    #[arg(default = "results")]
    folder: String,
}

impl Workflow for Change {
    const NAME: &str = "detect_change";
    const TOOLS: &[&str] = &["raster_calc", "raster_stats", "raster_classify"];
    const PROMPT: &str = concat!(
        with_advice!(
            r##"Find when and where vegetation was lost in [{bbox}] over {datetime}.

1. Find the scenes. Each year should be seen in the same season: if there are many, narrow the search with query or by cloud cover.
    stac_search {"catalog_url": "{catalog_url}", "collections": ["{collection}"], "bbox": [{bbox}], "datetime": "{datetime}", "limit": 200, "output": "{folder}/scenes.json"}
2. Load them with clouds hidden, and compute the normalised burn ratio of each date.
    stac_load {"items": "{folder}/scenes.json", "assets": ["nir", "swir2"], "bbox": [{bbox}], "cloud_mask": true, "output": "{folder}/stack.tif"}
    raster_calc {"index": "nbr", "inputs": {"nir": {"uri": "{folder}/stack.tif"}, "swir2": {"uri": "{folder}/stack.tif"}}, "bands": "all", "output": "{folder}/nbr.tif"}
3. Date each cell's greatest loss with LandTrendr, and look at the map. To check one place, render its series with fit: landtrendr.
    raster_series {"uri": "{folder}/nbr.tif", "method": "landtrendr", "output": "{folder}/loss.tif"}
    render {"uri": "{folder}/loss.tif", "band": 1, "title": "Year of loss", "output": "{folder}/year_of_loss.png"}
4. Split the land into loss and no loss, and draw a random sample of each.
    raster_classify {"uri": "{folder}/loss.tif", "band": 2, "method": "breaks", "breaks": [0.1], "names": ["no loss", "loss"], "colors": ["#f5f5f5", "#8c510a"], "output": "{folder}/loss_map.tif"}
    raster_accuracy {"uri": "{folder}/loss_map.tif", "sample": 50, "output": "{folder}/sample.geojson"}
5. Have each point's reference field set to loss or no loss, from imagery or a visit and not from the map. Ask the user if you cannot. Then estimate the area.
    raster_accuracy {"uri": "{folder}/loss_map.tif", "reference": "{folder}/sample.geojson", "field": "reference"}

Report the map, and the estimated area of loss with its 95% interval. The mapped area alone is biased by the map's errors."##
        ),
        "\n{or}\n",
        with_advice!(
            r##"Find the change from "{before}" to "{after}". They should be of the same season and processing level, and free of cloud.

1. Compute NDVI for each, and compare the scales and offsets that the two results report.
    raster_calc {"index": "ndvi", "inputs": {"nir": {"uri": "{before}", "band": "{nir_band}"}, "red": {"uri": "{before}", "band": "{red_band}"}}, "output": "{folder}/ndvi_before.tif"}
    raster_calc {"index": "ndvi", "inputs": {"nir": {"uri": "{after}", "band": "{nir_band}"}, "red": {"uri": "{after}", "band": "{red_band}"}}, "output": "{folder}/ndvi_after.tif"}
2. Subtract. If the grids differ, the refusal gives the call that aligns them.
    raster_calc {"expression": "after - before", "inputs": {"after": {"uri": "{folder}/ndvi_after.tif"}, "before": {"uri": "{folder}/ndvi_before.tif"}}, "data_kind": "continuous", "output": "{folder}/ndvi_change.tif"}
3. Most land does not change, so the median should be near 0. If it is not, the scenes differ in season or calibration: move both breaks by it.
    raster_stats {"uri": "{folder}/ndvi_change.tif"}
4. Split it into loss, no change and gain. Keep the breaks wider than the noise of unchanged land.
    raster_classify {"uri": "{folder}/ndvi_change.tif", "method": "breaks", "breaks": [-0.2, 0.2], "names": ["loss", "no change", "gain"], "colors": ["#8c510a", "#f5f5f5", "#01665e"], "sieve": 5, "output": "{folder}/change.tif"}

Report the area of each class, both dates and the breaks. Thin lines of change along edges mean that the scenes are misaligned."##
        )
    );
}
