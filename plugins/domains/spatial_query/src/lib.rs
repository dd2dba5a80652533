//! The `spatial_query` domain: is this geometry where the caller thinks it is?

use geowarrant_kit::fits_degrees;
use geowarrant_kit::prelude::*;

plugin! { name: "spatial_query", domains: [SpatialQuery] }

/// In projected data this many metres wide, a shape within a few hundred metres of the origin is hardly ever meant.
const WIDE_DATA: f64 = 100_000.0;

/// Reason about where a query looks before running it.
#[choice]
struct SpatialQuery {
    /// [minx, miny, maxx, maxy] or a GeoJSON geometry, as JSON.
    geometry: Value,
    /// What the selection is for.
    purpose: Option<String>,
}

impl Domain for SpatialQuery {
    const ASKS: Asks = Asks::OnHazard;
    const PROMPT_NAME: &str = "justify_query_extent";
    const PROMPT: &str = "You are about to select data within {geometry}. Purpose: {purpose}.

- Which CRS are those numbers in? Unless geometry_crs says otherwise, they are read in the data's own.
- Does x come first? That is longitude or easting, even where a CRS officially puts latitude first.
- Does the work need data beyond this edge, as a watershed, a buffer or a slope does?
- Is a box enough, or would it take in land that the real outline leaves out?

For choice.method, say \"extent\" and how you came by it.";
    const GDAL_MCP_PROMPTS: &[&str] = &["a79e2c571f441bf2"];

    fn canonicalise(&self) -> Result<Choice> {
        let bounds = self.place()?.bounds(Some(360.0))?.to_array();
        let names = [
            "bbox",
            "box",
            "bounds",
            "window",
            "rectangle",
            "polygon",
            "geometry",
            "point",
            "line",
            "area",
            "aoi",
            "region",
            "query",
        ];
        let numbers = bounds.map(|edge| edge.to_string()).join(" ");
        Ok(Choice::new(json!({"bounds": bounds}), "extent")
            .also_called(names)
            .also_called([numbers, format!("{bounds:?}")]))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let facts: facts::SpatialQuery = case.facts()?;
        let stated = facts.geometry_crs.as_deref().map(Crs::parse).transpose()?;
        let argument = &facts.crs_argument.unwrap_or("geometry_crs".to_owned());
        let mut findings = Findings::new();
        for dataset in &case.datasets {
            if let Some(data) = Data::of(dataset)? {
                let turn = stated.as_ref().map_or(data.turn, Crs::turn_of_longitude);
                let (place, stated) = (self.place()?, stated.as_ref());
                let (bounds, wraps) = (place.bounds(turn)?, place.bounds(None).is_err());
                Check { dataset, data, stated, argument, bounds, wraps, turn }.run(&mut findings)?;
            }
        }
        Ok(findings)
    }
}

impl SpatialQuery {
    /// A prompt's arguments are texts.
    fn place(&self) -> Result<Place> {
        Ok(Place(self.geometry.as_str().map_or(Ok(self.geometry.clone()), str::parse)?))
    }
}

struct Data {
    extent: Bounds,
    crs: Option<Crs>,
    turn: Option<f64>,
}

impl Data {
    /// None for a dataset that lies nowhere.
    fn of(dataset: &Dataset) -> Result<Option<Self>> {
        let (extent, crs, turn) = if dataset.is_raster() {
            let raster = dataset.raster()?;
            (raster.extent()?, raster.crs()?, raster.turn_of_longitude()?)
        } else {
            let layer = dataset.layer()?;
            (layer.extent()?, layer.crs()?, layer.crs()?.and_then(|crs| crs.turn_of_longitude()))
        };
        Ok(extent.map(|extent| Self { extent, crs, turn }))
    }

    /// Whether a rectangle in `crs`, or else in the data's own, reaches the data. Each is tried on the other's map, since one may not fit.
    fn is_met_by(&self, bounds: &Bounds, crs: Option<&Crs>) -> bool {
        let meet = |a: &Bounds, b: &Bounds, turn: Option<f64>| {
            [0.0, 1.0, -1.0].iter().any(|turns| a.shifted(turns * turn.unwrap_or(0.0)).meets(b))
        };
        let Some((crs, own)) = crs.zip(self.crs.as_ref()) else { return meet(bounds, &self.extent, self.turn) };
        let moved = |bounds: &Bounds, from: &Crs, to: &Crs| {
            Bounds::of(from.transformer_to(to).ok()?.transform(&bounds.lattice(16)).ok()?)
        };
        if crs.is_geographic() {
            moved(&self.extent, own, crs).is_some_and(|data| meet(bounds, &data, crs.turn_of_longitude()))
        } else {
            moved(bounds, crs, own).is_some_and(|bounds| meet(&bounds, &self.extent, own.period()))
        }
    }
}

struct Check<'a> {
    dataset: &'a Dataset,
    data: Data,
    stated: Option<&'a Crs>,
    argument: &'a str,
    bounds: Bounds,
    /// It is a box whose west exceeds its east.
    wraps: bool,
    /// In the CRS that the geometry is read in.
    turn: Option<f64>,
}

impl Check<'_> {
    fn run(&self, findings: &mut Findings) -> Result<()> {
        let Self { data, bounds, argument, .. } = self;
        let swapped = Bounds::new(bounds.min_y, bounds.min_x, bounds.max_y, bounds.max_x);
        let (meets, wgs84) = (data.is_met_by(bounds, self.stated), Crs::wgs84()?);
        let read_in = self.stated.or(data.crs.as_ref());
        let past_a_pole = self.turn.is_some() && !fits_degrees(bounds) && fits_degrees(&swapped);
        let is_wide = read_in.is_some_and(|crs| data.extent.width() * crs.metres_per_unit() > WIDE_DATA);
        let may_be_degrees = self.turn.is_none()
            && read_in.is_some_and(|crs| crs.kind() == "projected")
            && (!meets || (is_wide && self.stated.is_none()));
        let in_degrees = [*bounds, swapped]
            .into_iter()
            .find(|bounds| may_be_degrees && fits_degrees(bounds) && data.is_met_by(bounds, Some(&wgs84)));

        let facts =
            format!("The geometry covers {}, and {} covers {}", bounds.text(), self.dataset.name, data.extent.text());
        let unit = read_in.map_or("degree".to_owned(), |crs| crs.unit().name);
        let (code, message) = if let Some(degrees) = in_degrees {
            let order = if degrees.to_array() == bounds.to_array() {
                String::new()
            } else {
                format!(", and longitude first: {}", degrees.text())
            };
            findings.better(format!("{argument}: EPSG:4326{order}"), "as degrees it lies on the data");
            ("extent_in_other_crs", format!("{facts}. It is read in the unit {unit}, but looks like degrees."))
        } else if (!meets || past_a_pole) && data.is_met_by(&swapped, self.stated) {
            findings.better(swapped.text(), "x first, then y");
            ("axes_swapped", format!("{facts}. With x and y exchanged it would lie on the data."))
        } else if let Some(meant) = self.unwrapped() {
            findings.better(meant.text(), "west first, then east");
            ("axes_swapped", format!("{facts}. Its west exceeds its east, so it goes the long way round the world."))
        } else if self.turn.is_some() && bounds.to_array().iter().any(|edge| edge.abs() > 1000.0) && !meets {
            findings.better(format!("{argument}: the CRS that those numbers are in"), "it is then moved onto the data");
            ("extent_in_other_crs", format!("{facts}. It is read in the unit {unit}, but is far too large for that."))
        } else if !meets && self.stated.is_none() && self.fits_web_mercator()? {
            findings.better(format!("{argument}: EPSG:3857"), "in Web Mercator it lies on the data");
            ("extent_in_other_crs", format!("{facts}. It misses the data, but looks like a web map's coordinates."))
        } else {
            findings
                .note(if meets { "extent" } else { "outside_extent" }, format!("{facts}."))
                .with_all(self.evidence());
            return Ok(());
        };
        findings.hazard(code, message).with_all(self.evidence()).about(self.dataset);
        Ok(())
    }

    fn fits_web_mercator(&self) -> Result<bool> {
        let is_projected = self.data.crs.as_ref().is_some_and(|crs| crs.kind() == "projected");
        Ok(is_projected && self.data.is_met_by(&self.bounds, Some(&Crs::parse("EPSG:3857")?)))
    }

    /// The gap in a box that goes most of the way round, if regional data lies there.
    fn unwrapped(&self) -> Option<Bounds> {
        let (Self { bounds, data, .. }, turn) = (self, self.turn.filter(|_| self.wraps)?);
        let gap = Bounds { min_x: bounds.max_x - turn, max_x: bounds.min_x, ..*bounds };
        let is_regional = data.turn.is_none_or(|own| data.extent.width() < own / 2.0);
        (gap.width() < turn / 2.0 && is_regional && data.is_met_by(&gap, self.stated)).then_some(gap)
    }

    fn evidence(&self) -> Value {
        json!({"geometry_bounds": self.bounds.to_array(), "data_bounds": self.data.extent.to_array()})
    }
}
