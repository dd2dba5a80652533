//! CRSs in common use. Names, areas and units come from PROJ.

use geowarrant_kit::prelude::*;

use crate::{choices, filter, listed};

/// Code, coverage and advice.
const COMMON: &[(&str, &str, &str)] = &[
    ("EPSG:4326", "global", "For exchange and GPS positions. Degrees are no unit of length or area."),
    ("EPSG:3857", "global", "For web maps only. At 60 degrees, lengths double and areas quadruple."),
    ("EPSG:6933", "global", "Equal-area, for global grids. Shapes flatten towards the poles."),
    ("EPSG:8857", "global", "Equal-area, for world maps that people look at."),
    ("ESRI:54009", "global", "Equal-area, used by global population grids. Shapes shear near the edge."),
    ("EPSG:4269", "north_america", "Degrees on NAD83, as in census data. It differs from WGS 84 by a metre or two."),
    ("EPSG:5070", "north_america", "Equal-area, for statistics over the contiguous United States."),
    ("EPSG:3338", "north_america", "Equal-area, for Alaska, with the Aleutians in one piece."),
    ("EPSG:3978", "north_america", "Conformal, for maps of all Canada. Areas are not true."),
    ("EPSG:32618", "north_america", "One UTM zone, for local measurement. Pick the zone that holds the data."),
    ("EPSG:4674", "south_america", "Degrees on the continent's present datum."),
    ("EPSG:5880", "south_america", "For maps of all Brazil. Neither areas nor angles are quite true."),
    ("ESRI:102033", "south_america", "Equal-area, for the whole continent, on the older SAD69 datum."),
    ("EPSG:4258", "europe", "Degrees on the datum that moves with the European plate."),
    ("EPSG:3035", "europe", "Equal-area, for statistics across Europe."),
    ("EPSG:25832", "europe", "One UTM zone on ETRS89, for local measurement."),
    (
        "EPSG:27700",
        "europe",
        "Britain's national grid. Without the OSTN15 grid file, the shift from WGS 84 is good to about 2 m.",
    ),
    ("ESRI:102022", "africa", "Equal-area, for the whole continent."),
    ("EPSG:32736", "africa", "One UTM zone south of the equator, for local measurement."),
    ("EPSG:4490", "asia", "Degrees on China's present datum."),
    ("ESRI:102025", "asia", "Equal-area, for Asia north of the tropics."),
    ("EPSG:7755", "asia", "Conformal, for maps of all India. Areas are not true."),
    ("EPSG:3577", "oceania", "Equal-area, for statistics over Australia."),
    ("EPSG:2193", "oceania", "Conformal, for mapping and measurement in New Zealand."),
    (
        "EPSG:3832",
        "oceania",
        "Mercator centred on the Pacific, so the antimeridian does not split the map. Areas are not true.",
    ),
    ("EPSG:3413", "arctic", "Conformal, with true scale at 70 N. The usual CRS of sea ice grids."),
    ("EPSG:6931", "arctic", "Equal-area about the North Pole."),
    ("EPSG:3031", "antarctic", "Conformal, with true scale at 71 S. The usual CRS of Antarctic maps."),
    ("EPSG:6932", "antarctic", "Equal-area about the South Pole."),
];

/// CRSs in common use and what each suits, for `all`, `global` or a continent.
#[input]
pub struct CommonCrs {
    coverage: String,
}

impl Resource for CommonCrs {
    const NAME: &str = "reference_crs";
    const URI_TEMPLATE: &str = "reference://crs/common/{coverage}";
    const REFERENCE: Option<&str> = Some("reference://crs/common/all");
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let wanted = filter(&self.coverage);
        let describe = |(code, coverage, notes): &(&str, &str, &str)| {
            let crs = Crs::parse(code)?;
            let (area, bounds) = crs.area_of_use().map(|area| (area.name, area.bounds.to_array())).unzip();
            Ok(
                json!({"code": code, "name": crs.name(), "coverage": coverage, "area": area, "bounds_wgs84": bounds, "unit": crs.unit().name, "notes": notes}),
            )
        };
        let chosen =
            COMMON.iter().filter(|(_, coverage, _)| wanted.as_deref().is_none_or(|wanted| wanted == *coverage));
        Ok(listed(chosen.map(describe).collect::<Result<Vec<_>>>()?.into_iter()))
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        choices(COMMON.iter().map(|(_, coverage, _)| *coverage))
    }
}
