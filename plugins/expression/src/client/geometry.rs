//! `ee.Geometry`, from GeoJSON or from coordinates.

use geowarrant_kit::prelude::*;

use super::constructors::unfit;
use super::{Arguments, Client, Given, Object};

/// With how deep each nests its numbers.
pub const SHAPES: &[(&str, usize)] = &[
    ("Point", 1),
    ("MultiPoint", 2),
    ("LineString", 2),
    ("LinearRing", 2),
    ("Rectangle", 2),
    ("MultiLineString", 3),
    ("Polygon", 3),
    ("MultiPolygon", 4),
];

impl Client {
    pub(super) fn geometry(&mut self, arguments: Arguments) -> Result<Object> {
        let [source, crs, geodesic, even_odd] =
            arguments.named("Geometry", ["geo_json", "proj", "geodesic", "evenOdd"])?;
        if let Some(object) = source.object() {
            return match [crs, geodesic, even_odd].iter().all(Given::is_none) {
                true => Ok(object.cast("Geometry")),
                false => {
                    Err(err_argument!("proj, geodesic and evenOdd go with coordinates. For a geometry, use transform."))
                }
            };
        }
        let geojson = source.json();
        let (kind, coordinates) = (text(&geojson["type"]), &geojson["coordinates"]);
        let fits = |(name, depth): &(&str, usize)| {
            *name == kind
                && (nesting(coordinates) == Some(*depth) || (kind.starts_with("Multi") && *coordinates == json!([])))
        };
        let (name, content) = match geojson["geometries"].as_array().filter(|_| kind == "GeometryCollection") {
            Some(members) => {
                let members =
                    members.iter().map(|member| self.make("Geometry", member.clone().into()).map(Given::from));
                ("MultiGeometry", ("geometries", Given::list(members.collect::<Result<_>>()?)))
            }
            None if SHAPES.iter().any(fits) => (kind, ("coordinates", coordinates.clone().into())),
            None => return Err(unfit("Geometry", &source)),
        };
        let options = [
            ("crs", crs.or(geojson["crs"]["properties"]["name"].clone())),
            ("geodesic", geodesic.or(geojson["geodesic"].clone())),
            ("evenOdd", even_odd.or(geojson["evenOdd"].clone())),
        ];
        self.constructed(name, [content].into_iter().chain(options))
    }

    fn constructed<'a>(&mut self, name: &str, arguments: impl IntoIterator<Item = (&'a str, Given)>) -> Result<Object> {
        let given =
            arguments.into_iter().filter(|(_, given)| !given.is_none()).map(|(name, given)| (name.to_owned(), given));
        self.call(
            &format!("GeometryConstructors.{name}"),
            Arguments { positional: Vec::new(), keywords: given.collect() },
        )
    }

    /// As `ee.Geometry.Polygon`.
    pub(super) fn shape(&mut self, name: &str, depth: usize, mut arguments: Arguments) -> Result<Object> {
        for coordinate in ["lon", "lat", "xlo", "ylo", "xhi", "yhi"] {
            arguments
                .positional
                .extend(arguments.keywords.extract_if(.., |(name, _)| name == coordinate).map(|(_, given)| given));
        }
        if !arguments.positional.is_empty() && arguments.positional.iter().all(|given| given.class() == "Number") {
            arguments.positional = vec![Given::list(arguments.positional)];
        }
        let [coordinates, crs, geodesic, max_error, even_odd] = match name {
            "Rectangle" => {
                let [coordinates, crs, geodesic, even_odd] =
                    arguments.named(name, ["coords", "proj", "geodesic", "evenOdd"])?;
                [coordinates, crs, geodesic, Given::NONE, even_odd]
            }
            _ => arguments.named(name, ["coords", "proj", "geodesic", "maxError", "evenOdd"])?,
        };
        if !matches!(coordinates, Given::Json(_)) || ![&crs, &geodesic, &max_error].iter().all(|given| given.is_none())
        {
            let all = [
                ("coordinates", coordinates),
                ("crs", crs),
                ("geodesic", geodesic),
                ("maxError", max_error),
                ("evenOdd", even_odd),
            ];
            return self.constructed(name, all);
        }
        let nested =
            nested(coordinates.json(), depth).ok_or_else(|| unfit(&format!("Geometry.{name}"), &coordinates))?;
        let even_odd =
            if depth >= 3 && name != "MultiLineString" || name == "Rectangle" { even_odd.or(true) } else { even_odd };
        let (name, nested) = match (name, list(&nested)) {
            ("Rectangle", [low, high]) => ("Polygon", json!([ring([&low[0], &low[1], &high[0], &high[1]])])),
            ("Point", [_, _]) => (name, nested),
            ("Rectangle" | "Point", _) => return Err(unfit(&format!("Geometry.{name}"), &coordinates)),
            _ => (name, nested),
        };
        self.constructed(name, [("coordinates", nested.into()), ("evenOdd", even_odd)])
    }

    /// Its edges are parallels and meridians.
    pub(super) fn bounding_box(&mut self, arguments: Arguments) -> Result<Object> {
        let names = ["west", "south", "east", "north"];
        let edges = arguments.named("BBox", names)?;
        let [Some(west), Some(south), Some(east), Some(north)] = edges.each_ref().map(|edge| edge.json().as_f64())
        else {
            return self.constructed("BBox", names.into_iter().zip(edges));
        };
        if south > 90.0 || north < -90.0 {
            bail_argument!("BBox takes west, south, east and north in degrees, and its latitudes lie off the Earth.");
        }
        let wrapped = |longitude: f64| {
            Some(longitude.rem_euclid(360.0)).map_or(0.0, |turned| if turned > 180.0 { turned - 360.0 } else { turned })
        };
        let [west, east] = if east - west >= 360.0 { [-180.0, 180.0] } else { [west, east].map(wrapped) };
        let edges =
            [west, south.max(-90.0), if east < west { east + 360.0 } else { east }, north.min(90.0)].map(Value::from);
        self.constructed(
            "Polygon",
            [("coordinates", json!([ring(edges.each_ref())]).into()), ("geodesic", json!(false).into())],
        )
    }
}

fn ring([west, south, east, north]: [&Value; 4]) -> Value {
    json!([[west, north], [west, south], [east, south], [east, north]])
}

/// How deep lists lie round pairs of numbers. None unless it is the same throughout.
fn nesting(coordinates: &Value) -> Option<usize> {
    let items = coordinates.as_array()?;
    if items.iter().all(Value::is_number) {
        return items.len().is_multiple_of(2).then_some(1);
    }
    let first = nesting(&items[0])?;
    items[1..].iter().all(|item| nesting(item) == Some(first)).then_some(first + 1)
}

/// A flat list is paired off, and too few lists are wrapped in more.
fn nested(coordinates: &Value, depth: usize) -> Option<Value> {
    let (mut coordinates, mut own) = (coordinates.clone(), nesting(coordinates)?);
    match list(&coordinates).len() {
        0 => return Some(coordinates),
        3.. if own == 1 => (coordinates, own) = (list(&coordinates).chunks(2).map(|pair| json!(pair)).collect(), 2),
        _ => {}
    }
    (own <= depth).then(|| (own..depth).fold(coordinates, |inner, _| Value::Array(vec![inner])))
}
