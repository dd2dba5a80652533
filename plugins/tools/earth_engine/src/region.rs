//! The part of the Earth that a call is about.

use geowarrant_expression::{Arguments, Given, Object};
use geowarrant_kit::prelude::*;

use crate::computation::{Computation, is_serialised};

/// Flatten it into a tool's arguments.
#[input]
pub struct Where {
    /// [west, south, east, north] in WGS 84.
    pub bbox: Option<Vec<f64>>,
    /// The area as GeoJSON or an Earth Engine geometry, in place of bbox.
    pub geometry: Option<Place>,
    /// The area as a vector file, in place of bbox.
    pub boundary: Option<InputVector>,
    /// Which layer of boundary.
    pub layer: Option<String>,
}

pub struct Region {
    pub geometry: Object,
    /// Where it is known here.
    area: Option<StudyArea>,
}

impl Where {
    pub fn region(&self, computation: &mut Computation) -> Result<Option<Region>> {
        if usize::from(self.bbox.is_some())
            + usize::from(self.geometry.is_some())
            + usize::from(self.boundary.is_some())
            > 1
        {
            bail_argument!("Pass only one of bbox, geometry and boundary.");
        } else if let Some(Place(expression)) = self.geometry.as_ref().filter(|place| is_serialised(&place.0)) {
            let object = computation.object_of(expression)?;
            return Region::of(computation, object).map(Some);
        }
        let area = match &self.boundary {
            Some(file) => Some(StudyArea::of_layer(&file.dataset().with("layer", self.layer.as_ref()))?),
            None => StudyArea::of(self.bbox.as_ref(), self.geometry.as_ref())?,
        };
        let Some(area) = area else { return Ok(None) };
        let geometry = match area.shapes.extent().filter(|extent| area.is_box && extent.width() * extent.height() > 0.0)
        {
            Some(extent) => computation.client.static_method(
                "Geometry",
                "BBox",
                Arguments::of(extent.to_array().map(|edge| json!(edge).into())),
            )?,
            // Overlapping parts would otherwise cancel out.
            None => computation.client.make("Geometry", geojson_of(&area.shapes.union()?).swap_remove(0).into())?,
        };
        Ok(Some(Region { geometry, area: Some(area) }))
    }
}

impl Region {
    /// Of a geometry, or of whatever has one.
    pub fn of(computation: &mut Computation, object: Object) -> Result<Self> {
        let geometry = match object.class.as_str() {
            "Geometry" => object,
            "Image" | "Feature" | "ImageCollection" | "FeatureCollection" => {
                computation.client.method(object, "geometry", Arguments::default())?
            }
            other => bail_argument!("geometry is of the type {other}, which has no place."),
        };
        Ok(Self { geometry, area: None })
    }

    pub fn is_box(&self) -> bool {
        self.area.as_ref().is_some_and(|area| area.is_box)
    }

    /// In WGS 84, and in one piece across the antimeridian. Of a computed geometry, its box.
    pub fn shapes(&self, computation: &mut Computation) -> Result<Geometries> {
        if let Some(area) = &self.area {
            return Geometries::join(&[&area.shapes]);
        }
        let bounds = computation
            .client
            .apply("Geometry.bounds", [("geometry", self.geometry.clone().into()), ("maxError", json!(1).into())])?;
        let outline = Place(computation.value_of(bounds.into())?);
        let empty = |_| err!("no_data", "The region is empty. Check the filters that it comes from.");
        let mut bbox = outline.bounds(None).map_err(empty)?.to_array();
        // Its ring runs east along its southern edge, even across the antimeridian.
        let corner =
            |index: usize| [0, 1].map(|axis| outline.0["coordinates"][0][index][axis].as_f64().unwrap_or(f64::NAN));
        if corner(0)[0] > corner(1)[0] && corner(0)[1] < corner(2)[1] {
            bbox.swap(0, 2);
        }
        Ok(StudyArea::of(Some(&bbox.to_vec()), None)?.expect("a box was given").shapes)
    }

    /// Outside a polygon, cells are masked.
    pub fn cut(&self, computation: &mut Computation, image: Object) -> Result<Object> {
        if self.is_box() {
            Ok(image)
        } else {
            computation.client.apply("Image.clip", [("input", image.into()), ("geometry", self.given())])
        }
    }

    pub fn given(&self) -> Given {
        self.geometry.clone().into()
    }
}

/// Of each, the parts of its highest dimension. Edges are straight in longitude and latitude, as in the file.
pub fn geojson_of(shapes: &Geometries) -> Vec<Value> {
    let one = |paths: Vec<geowarrant_kit::vector::Path>| {
        let (mut polygons, mut lines, mut points) = (Vec::<Vec<Value>>::new(), Vec::new(), Vec::new());
        for path in paths {
            let mut places = Value::from_iter(path.points.iter().map(|point| json!([point.x, point.y])));
            match (path.fill, polygons.last_mut()) {
                (1, _) => polygons.push(vec![places]),
                (-1, Some(polygon)) => polygon.push(places),
                _ if path.points.len() == 1 => points.push(places[0].take()),
                _ => lines.push(places),
            }
        }
        match &points[..] {
            _ if !polygons.is_empty() => {
                json!({"type": "MultiPolygon", "coordinates": polygons, "geodesic": false, "evenOdd": true})
            }
            _ if !lines.is_empty() => json!({"type": "MultiLineString", "coordinates": lines, "geodesic": false}),
            [point] => json!({"type": "Point", "coordinates": point}),
            _ => json!({"type": "MultiPoint", "coordinates": points}),
        }
    };
    shapes.outlines().into_iter().map(one).collect()
}
