//! Prompts on how to search well.

#![expect(dead_code, reason = "the fields are the prompts' arguments, which the host fills in")]

use geowarrant_kit::Workflow;
use geowarrant_kit::prelude::*;

/// From a question to a file: finding imagery in a STAC catalog, learning its cost, and loading it.
#[input]
pub struct SearchMethodology {
    /// What the imagery is for.
    #[arg(default = "the user's question")]
    goal: String,
}

impl Workflow for SearchMethodology {
    const NAME: &str = "stac_search_methodology";
    const TOOLS: &[&str] = &["stac_describe", "stac_search", "stac_load"];
    const PROMPT: &str = "Find and load imagery for {goal}.

1. Choose a collection with stac_describe and a query, and read its assets for band names, cell sizes and scaling.
2. Fix the area in WGS 84, longitude first, and keep it small. Fix the season.
3. Count with stac_describe's aggregations before you list. If there is nothing, widen one thing at a time.
4. Search with stac_search and an output. eo:cloud_cover is of the whole scene, so filter loosely and mask by cell. A cursor means that there are more.
5. Call stac_load with dry_run, and tell the user the cost if it is large.
6. Load with cloud_mask. Check the scaling that the result reports, since an offset does not cancel in an index, and each date's valid_fraction.
7. Reduce the stack with raster_composite, or follow a place through it with raster_sample. Publish with stac_edit.

Report the collection, the dates, how many scenes went in and how much was masked. Pass on every warning.";
}

/// Reason about which dates to search.
#[input]
pub struct TemporalFilter {
    /// What the imagery is for.
    #[arg(default = "the user's question")]
    goal: String,
}

impl Workflow for TemporalFilter {
    const NAME: &str = "choose_temporal_filter";
    const TOOLS: &[&str] = &["stac_search"];
    const PROMPT: &str = "Choose the datetime of a search for {goal}.

- One moment, a season or a change? For an event take the nearest clear scenes either side. For a change compare the same weeks of each year, or the seasons will pass for it.
- Whose summer? South of the equator it is December to February, and in the tropics the rains matter more.
- Is the window long enough to see each cell clear three times or more, and short enough that the ground stays the same? Sentinel-2 returns about every 5 days, and each Landsat every 16.
- Does the collection cover those dates? Yearly products are often dated by a range, or on 1 January.

2024-06 means that whole month, 2024-06-01/2024-08-31 takes in both days, and .. leaves an end open. All are in UTC. State the interval and why.";
}

/// Reason about which STAC collection suits a question.
#[input]
pub struct CollectionChoice {
    /// What the imagery is for.
    #[arg(default = "the user's question")]
    goal: String,
}

impl Workflow for CollectionChoice {
    const NAME: &str = "choose_stac_collection";
    const TOOLS: &[&str] = &["stac_describe"];
    const PROMPT: &str = "Choose a STAC collection for {goal}. Rank the candidates with stac_describe, and read the extent and assets of each.

- Is the smallest thing of interest several cells across?
- Does it have the bands? Vegetation needs red and near infrared, burns and moisture shortwave infrared, and temperature a thermal band. Under lasting cloud, only radar sees the ground.
- Is it surface reflectance (level 2)? Top-of-atmosphere values do not compare between dates, and a visual asset is only a picture.
- Does it cover the place and the years? Sentinel-2 starts in 2015, and 30 m Landsat in 1982. Sensors' bands differ, so do not mix collections in one series.
- Does it have a cloud mask, and a licence that allows the use?

Name the collection, one that you passed over, and why.";
}
