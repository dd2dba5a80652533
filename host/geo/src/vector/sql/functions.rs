//! The spatial functions. Sizes and distances are in metres on the ground, and a null argument gives null.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use geowarrant_protocol::{Error, Result, bail, nearest};

use rusqlite::Connection;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::{Value as Cell, ValueRef};

use super::hints::{self, REACH};
use super::session::Session;
use super::shapes::spelled;
use crate::crs::{Crs, Transformer};
use crate::geometry::{Fit, Geometries, Geometry, LongEdges, Operand, Predicate, Size, SnapTargets};

type BoundBody = Box<dyn Fn(&Call) -> Result<Cell> + Send>;

type Body = fn(&Call) -> Result<Cell>;

/// Names without `ST_`, how many arguments each may take, and what it does. A further argument of a measure is the
/// `use_spheroid` of other databases.
const FUNCTIONS: &[(&[&str], &[i32], Body)] = &[
    (&["Area"], &[1, 2], |call| Ok(call.size()?.area.into())),
    (&["Length"], &[1, 2], |call| Ok(call.size()?.length.into())),
    (&["Perimeter"], &[1, 2], |call| Ok(call.size()?.perimeter.into())),
    (&["PlanarArea", "Area2D"], &[1], |call| Ok(call.operand(0)?.batch().measures()[0].0.into())),
    (&["PlanarLength", "Length2D"], &[1], |call| call.planar_length(false)),
    (&["PlanarPerimeter", "Perimeter2D"], &[1], |call| call.planar_length(true)),
    (&["Distance"], &[2, 3], |call| Ok(call.distance(f64::INFINITY)?.into())),
    (&["DWithin"], &[3], |call| Ok(call.distance(call.number(2)?)?.is_some().into())),
    (&["Disjoint"], &[2], |call| Ok((!call.operand(0)?.relates(Predicate::Intersects, &*call.operand(1)?)?).into())),
    (&["Buffer"], &[2], |call| {
        Ok(only(call.operand(0)?.buffer(call.number(1)?, call.session.surface()?, &call.session.control)?))
    }),
    (&["Intersection"], &[2], |call| Ok(spelled(call.operand(0)?.intersection(&*call.operand(1)?)?.as_ref()))),
    (&["Difference"], &[2], |call| Ok(spelled(call.operand(0)?.without(&*call.operand(1)?)?.as_ref()))),
    (&["SymDifference"], &[2], |call| {
        let (one, other) = (call.operand(0)?, call.operand(1)?);
        merged([one.without(&other)?, other.without(&one)?].into_iter().collect(), call.session)
    }),
    (&["Union"], &[2], |call| {
        merged(Geometries(vec![call.operand(0)?.valid.clone(), call.operand(1)?.valid.clone()]), call.session)
    }),
    (&["Centroid"], &[1], |call| call.derive("centroid")),
    (&["PointOnSurface"], &[1], |call| call.derive("point-on-surface")),
    (&["ConvexHull"], &[1], |call| call.derive("convex-hull")),
    (&["Envelope"], &[1], |call| call.derive("envelope")),
    (&["Boundary"], &[1], |call| call.derive("boundary")),
    (&["MakeValid"], &[1], |call| Ok(only(call.operand(0)?.batch()))),
    (&["Multi"], &[1], |call| call.edit(|own| Ok(own.to_multi().unwrap_or_else(|| own.clone())))),
    (&["GeometryN"], &[2], |call| {
        let (members, number) = (call.geometry()?.members(), call.number(1)? as usize);
        Ok(number
            .checked_sub(1)
            .and_then(|index| members.get(index))
            .map_or(Cell::Null, |member| spelled(Some(member))))
    }),
    (&["ForcePolygonCCW"], &[1], |call| call.edit(|own| Ok(own.oriented(true)))),
    (&["ForcePolygonCW", "ForceRHR"], &[1], |call| call.edit(|own| Ok(own.oriented(false)))),
    (&["Force2D"], &[1], |call| call.edit(|own| Ok(own.with_axes(false, false)))),
    (&["SnapToGrid", "ReducePrecision"], &[2], |call| {
        let (operand, size) = (call.operand(0)?, call.number(1)?);
        Ok(only(operand.batch().edited(&call.session.control, |own| own.snapped_to_grid(size))?))
    }),
    (&["Snap"], &[3], |call| {
        let targets = SnapTargets::of(&call.operand(1)?.batch());
        call.edit(|own| targets.snap(own, call.number(2)?, false, call.session.surface()?))
    }),
    (&["Segmentize"], &[2], |call| call.edit(|own| own.densified(call.number(1)?, call.session.surface()?))),
    (&["WrapX"], &[3], |call| {
        let (operand, x, shift) = (call.operand(0)?, call.number(1)?, call.number(2)?);
        Ok(only(operand.batch().edited(&call.session.control, |own| own.wrapped(x, shift).map(Some))?))
    }),
    (&["SimplifyPreserveTopology", "Simplify"], &[2], |call| {
        call.edit(|own| own.simplified(call.number(1)?.max(0.0), call.session.surface()?))
    }),
    (&["IsValid"], &[1], |call| Ok(call.geometry()?.fault()?.is_none().into())),
    (&["IsValidReason"], &[1], |call| Ok(call.geometry()?.fault()?.unwrap_or("Valid Geometry".to_owned()).into())),
    (&["IsEmpty"], &[1], |call| Ok(call.geometry()?.bounds().is_none().into())),
    (&["GeometryType"], &[1], |call| Ok(call.geometry()?.type_name().into())),
    (&["NPoints"], &[1], |call| Ok(call.geometry()?.vertex_count().into())),
    (&["NumGeometries"], &[1], |call| Ok((call.geometry()?.members().len() as i64).into())),
    (&["X"], &[1], |call| call.coordinate(0)),
    (&["Y"], &[1], |call| call.coordinate(1)),
    (&["MinX", "XMin"], &[1], |call| call.edge(0)),
    (&["MinY", "YMin"], &[1], |call| call.edge(1)),
    (&["MaxX", "XMax"], &[1], |call| call.edge(2)),
    (&["MaxY", "YMax"], &[1], |call| call.edge(3)),
    (&["AsText"], &[1], |call| Ok(call.geometry()?.wkt().into())),
    (&["AsGeoJSON"], &[1], |call| Ok(call.geometry()?.geojson().into())),
    (&["GeomFromText"], &[1, 2], |call| call.placed(Geometry::from_wkt(&call.text(0))?, 1)),
    (&["Point", "MakePoint"], &[2, 3], |call| call.placed(Geometry::point(call.number(0)?, call.number(1)?), 2)),
];

const FLAGS: FunctionFlags = FunctionFlags::SQLITE_UTF8.union(FunctionFlags::SQLITE_DETERMINISTIC);

/// Gives their names, in lower case.
pub fn register(connection: &Connection, session: &Arc<Session>) -> rusqlite::Result<Vec<String>> {
    let mut names = Vec::from_iter(hints::names());
    let mut add = |name: String, count: i32, body: BoundBody| {
        let session = session.clone();
        names.push(name.to_lowercase());
        connection.create_scalar_function(name.as_str(), count, FLAGS, move |context: &Context| {
            if (0..context.len()).any(|index| context.get_raw(index) == ValueRef::Null) {
                return Ok(Cell::Null);
            }
            body(&Call { session: &session, context }).map_err(|error| session.fail(error))
        })
    };
    for (names, counts, body) in FUNCTIONS {
        for (name, count) in names.iter().flat_map(|name| counts.iter().map(move |count| (name, count))) {
            add(format!("ST_{name}"), *count, Box::new(body))?;
        }
    }
    for (name, predicate) in Predicate::ALL {
        add(
            format!("ST_{name}"),
            2,
            Box::new(move |call| {
                let is_proved = call.session.is_proved(predicate, [0, 1].map(|index| call.context.get_raw(index)));
                Ok((is_proved || call.operand(0)?.relates(predicate, &*call.operand(1)?)?).into())
            }),
        )?;
    }
    add(
        REACH.to_owned(),
        2,
        Box::new(|call| Ok(hints::reach(call.context.get_raw(0).as_blob().unwrap_or_default(), call.number(1)?))),
    )?;
    hints::names()
        .try_for_each(|name| connection.create_scalar_function(name.as_str(), 2, FLAGS, |_: &Context| Ok(true)))?;
    connection.create_aggregate_function("ST_Union", 1, FLAGS, Merging(session.clone()))?;
    Ok(names)
}

/// For a function that there is not.
pub fn advice(unknown: &str) -> String {
    if ["st_transform", "transform", "st_setsrid", "setsrid"].contains(&unknown.to_lowercase().as_str()) {
        return "All inputs are in one CRS already, which the argument crs chooses; measures are in metres in any. ST_Point and ST_GeomFromText take the EPSG code of their coordinates last".to_owned();
    }
    let own = FUNCTIONS.iter().map(|(names, ..)| names[0]).chain(Predicate::ALL.map(|(name, _)| name));
    let all: Vec<String> = own.map(|name| format!("ST_{name}")).collect();
    let is_like = |near: &str| unknown.to_lowercase().starts_with("st_") || near[3..].eq_ignore_ascii_case(unknown);
    let guess = nearest(unknown, all.iter().map(String::as_str))
        .filter(|near| is_like(near))
        .map(|near| format!("Did you mean {near}? "));
    format!("{}There are SQLite's own, and {}", guess.unwrap_or_default(), all.join(", "))
}

struct Call<'a> {
    session: &'a Session,
    context: &'a Context<'a>,
}

impl Call<'_> {
    /// The first argument, as it is.
    fn geometry(&self) -> Result<Geometry> {
        self.session.require_geometry(self.context.get_raw(0))
    }

    fn operand(&self, index: usize) -> Result<Arc<Operand>> {
        self.session.operand(self.context.get_raw(index))
    }

    fn text(&self, index: usize) -> String {
        match self.context.get_raw(index) {
            ValueRef::Integer(whole) => whole.to_string(),
            other => String::from_utf8_lossy(other.as_bytes().unwrap_or_default()).into_owned(),
        }
    }

    fn number(&self, index: usize) -> Result<f64> {
        let number = self.context.get::<f64>(index).ok().or_else(|| self.text(index).trim().parse().ok());
        let misfit = || {
            Error::new(
                "invalid_sql",
                "A spatial function was given a value that is no number. Check the order of its arguments.",
            )
        };
        number.filter(|number| number.is_finite()).ok_or_else(misfit)
    }

    fn size(&self) -> Result<Size> {
        self.operand(0)?.size(self.session.surface()?, self.session.crs.as_ref())
    }

    /// In the CRS's unit: of polygons' rings, or else of lines.
    fn planar_length(&self, of_rings: bool) -> Result<Cell> {
        let members = Geometries::from_iter(
            self.geometry()?
                .members()
                .into_iter()
                .filter(|own| (own.flat_type().dimension() == Some(2)) == of_rings)
                .map(Some),
        );
        Ok(members.measures().iter().fold(0.0, |sum, (_, length)| sum + length).into())
    }

    fn edit(&self, change: impl FnOnce(&Geometry) -> Result<Geometry>) -> Result<Cell> {
        Ok(spelled(Some(&change(&self.geometry()?)?)))
    }

    fn edge(&self, side: usize) -> Result<Cell> {
        Ok(self.geometry()?.bounds().map(|bounds| bounds[side]).into())
    }

    fn coordinate(&self, axis: usize) -> Result<Cell> {
        let geometry = self.geometry()?;
        if geometry.vertex_count() > 1 {
            bail!("invalid_sql", "ST_X and ST_Y take a point. Give them the ST_Centroid of any other shape.");
        }
        self.edge(axis)
    }

    fn derive(&self, shape: &str) -> Result<Cell> {
        Ok(spelled(self.operand(0)?.derive(shape, self.session.surface().ok().map(Arc::as_ref))?.as_ref()))
    }

    fn distance(&self, most: f64) -> Result<Option<f64>> {
        self.operand(0)?.distance(&*self.operand(1)?, most, self.session.surface()?, &self.session.control)
    }

    /// Moves a geometry into the query's CRS, if the argument at `index` names another.
    fn placed(&self, geometry: Geometry, index: usize) -> Result<Cell> {
        if self.context.len() <= index {
            let is_in_degrees = |[west, south, east, north]: [f64; 4]| {
                west.abs().max(east.abs()) <= 360.0 && south.abs().max(north.abs()) <= 90.0
            };
            if self.session.crs.as_ref().is_some_and(|crs| crs.kind == "projected")
                && geometry.bounds().is_some_and(is_in_degrees)
            {
                self.session.has_met_degrees.store(true, Ordering::Relaxed);
            }
            return self.session.among_the_data(&as_given(geometry, self.session.crs.as_ref())?);
        }
        self.session.surface()?;
        let query_crs = self.session.crs.as_ref().ok_or_else(|| Error::internal("a surface has no CRS"))?;
        let (given, control) = (self.text(index), &self.session.control);
        let own = Crs::parse(&query_crs.registry, &if given.contains(':') { given } else { format!("EPSG:{given}") })?;
        let transformer = Transformer::new(&own, query_crs, None)?;
        let (moved, _) = as_given(geometry, Some(&own))?.reproject(&transformer, Fit::Line, control)?;
        let lost = || {
            Error::new(
                "no_transformation",
                "A geometry in the query lies where the query's CRS cannot show it. Give x, the longitude, first.",
            )
        };
        moved.0[0].as_ref().ok_or_else(lost).and_then(|_| self.session.among_the_data(&moved))
    }
}

fn as_given(geometry: Geometry, crs: Option<&Crs>) -> Result<Geometries> {
    let mut shape: Geometries = [Some(geometry)].into_iter().collect();
    crs.map(|crs| shape.read_long_edges(crs, LongEdges::ByRule, LongEdges::ask_for_vertices)).transpose()?;
    Ok(shape)
}

fn only(batch: Geometries) -> Cell {
    spelled(batch.0[0].as_ref())
}

fn merged(all: Geometries, session: &Session) -> Result<Cell> {
    all.union_by(&[(0..all.0.len() as u32).collect()], &session.control).map(only)
}

struct Merging(Arc<Session>);

type Gathered = AssertUnwindSafe<Geometries>;

impl Aggregate<Gathered, Cell> for Merging {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<Gathered> {
        Ok(Gathered::default())
    }

    fn step(&self, context: &mut Context<'_>, gathered: &mut Gathered) -> rusqlite::Result<()> {
        if context.get_raw(0) != ValueRef::Null {
            gathered.0.0.push(self.0.operand(context.get_raw(0)).map_err(|error| self.0.fail(error))?.valid.clone());
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, gathered: Option<Gathered>) -> rusqlite::Result<Cell> {
        let all = gathered.map(|gathered| gathered.0).filter(|all| !all.0.is_empty());
        all.map_or(Ok(Cell::Null), |all| merged(all, &self.0).map_err(|error| self.0.fail(error)))
    }
}
