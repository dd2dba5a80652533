//! Terms that the tools and their messages use.

use geowarrant_kit::prelude::*;

use crate::{choices, filter, listed, plain, rows};

/// Term, category, definition and example.
const TERMS: &str = "\
CRS | coordinates | A coordinate reference system: what a pair of numbers means as a place on the Earth. | EPSG:32633 counts metres in UTM zone 33N.
EPSG code | coordinates | A CRS's number in the public registry that most software shares. | EPSG:4326 is longitude and latitude on WGS 84.
Datum | coordinates | How an ellipsoid is tied to the Earth. One place has different coordinates on different datums. | NAD27 and WGS 84 differ by tens of metres.
Projection | coordinates | A way to flatten the ellipsoid. It can keep areas or angles true, never both. | Albers keeps areas; Mercator keeps angles.
Bounds | coordinates | The smallest upright rectangle round some data, as [minx, miny, maxx, maxy]. | [10, 50, 11, 51] is one degree square.
Antimeridian | coordinates | The meridian at 180 degrees, where most world maps are cut open. | Fiji lies on both sides of it.
Raster | raster | A grid of cells, each holding one value for each band. | An elevation model, or a satellite scene.
Band | raster | One layer of values in a raster. | Red, green and blue are three bands.
Resolution | raster | The size of a cell, in the unit of the CRS. | Sentinel-2's visible bands have cells of 10 m.
Geotransform | raster | Six numbers that turn a column and a row into coordinates. | [10, 0, 500000, 0, -10, 5000000] for 10 m cells.
NoData | raster | A value that marks a cell as missing. Undeclared, it is computed with like any other. | -9999 in an elevation model.
Resampling | raster | Working out a raster's values on another grid. | nearest for classes, bilinear for heights.
Overview | raster | A coarser copy stored with a raster, so that a zoomed-out view reads little. | Factors 2, 4 and 8 add about a third to the size.
COG | raster | A Cloud Optimized GeoTIFF: tiled, with overviews, and ordered so that a part can be fetched alone. | raster_convert with driver COG.
Vector | vector | Features, each a point, line or polygon with a row of attributes. | Parcels with their owners.
Buffer | vector | All that lies within a distance of a feature. | The land within 100 m of a river.
Coverage | vector | Polygons that fit together without gaps or overlaps, each border shared by two. | The counties of a state.
Valid geometry | vector | A shape whose inside is beyond doubt: rings are closed, and do not cross. | A bow-tie is invalid, and its area comes out as 0.";

/// Definitions, for `all` or for the terms that contain a word.
#[input]
pub struct Glossary {
    term: String,
}

impl Resource for Glossary {
    const NAME: &str = "reference_glossary";
    const URI_TEMPLATE: &str = "reference://glossary/geospatial/{term}";
    const REFERENCE: Option<&str> = Some("reference://glossary/geospatial/all");
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let chosen = rows(TERMS)
            .filter(|[term, ..]: &[_; 4]| filter(&self.term).is_none_or(|wanted| plain(term).contains(&wanted)));
        Ok(listed(chosen.map(|[term, category, definition, example]| json!({"term": term, "definition": definition, "category": category, "example": example}))))
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        choices(rows::<4>(TERMS).map(|[term, ..]| term))
    }
}
