//! The points that a call names, as outlets or as sinks, and the cells that they stand for.

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::vector::{Batch, Geometries};
use geowarrant_sdk::{InputVector, TableReading};

use crate::site::Site;

/// A label takes two bytes.
const MOST_OUTLETS: u32 = 10_000;
/// In cells. A point this near a border lies on it.
const ON_BORDER: f64 = 1e-7;

#[input]
pub struct OutletSource {
    /// [x, y] pairs, longitude first, or a file or table of points.
    outlets: Given,
    /// Their CRS. Default: the file's, or for pairs the raster's.
    pub outlets_crs: Option<String>,
    /// The outlets' layer.
    layer: Option<String>,
    #[arg(flatten)]
    table: TableReading,
}

#[input]
#[arg(untagged)]
#[derive(Clone)]
pub enum Given {
    Pairs(Vec<[f64; 2]>),
    File(InputVector),
}

pub struct Outlets {
    /// In columns and rows. None for a feature without geometry, or a place that the raster's CRS cannot show.
    pub positions: Vec<Option<[f64; 2]>>,
    /// Where they came from a file.
    pub features: Option<(Layer, Batch)>,
}

impl Given {
    /// The cell under each.
    pub fn sinks(&self, crs: Option<&String>, site: &Site) -> Result<Vec<usize>> {
        let source = OutletSource {
            outlets: self.clone(),
            outlets_crs: crs.cloned(),
            layer: None,
            table: TableReading::default(),
        };
        let respelled = |error: Error| Error {
            message: error.message.replace("outlet", "sink").replace("Outlet", "Sink"),
            ..error
        };
        let cell = |(number, position): (usize, Option<[f64; 2]>)| {
            position.and_then(|position| site.lattice.cell_at(position)).ok_or_else(|| {
                Error::new(
                    "outside_extent",
                    format!("Sink {number} lies off {}. Correct it, or leave it out.", site.channel.name()),
                )
            })
        };
        (1..).zip(source.read(site, 0.0).map_err(respelled)?.positions).map(cell).collect()
    }
}

impl OutletSource {
    /// Refuses outlets of which none lies on the raster, or within `margin` metres of it.
    pub fn read(&self, site: &Site, margin: f64) -> Result<Outlets> {
        let target = site.channel.crs()?;
        let (points, crs, features) = match &self.outlets {
            Given::Pairs(pairs) => {
                require_count(pairs.len() as u64)?;
                let texts: Vec<_> = pairs.iter().map(|[x, y]| format!("POINT({x:e} {y:e})")).collect();
                (Geometries::parse(&texts)?, self.outlets_crs.as_deref().map(Crs::parse).transpose()?, None)
            }
            Given::File(file) => {
                let (layer, batch) = self.open(file)?;
                if layer.crs()?.is_none() && target.is_some() {
                    return Err(Error::new("missing_crs", format!("{file} has no CRS. State it with outlets_crs.")));
                }
                (batch.geometries(), layer.crs()?, Some((layer, batch)))
            }
        };
        let given = places(&points)?;
        let transformer = match (&crs, &target) {
            (Some(from), Some(to)) => {
                points.warn_of_unknown_shift(from, to)?;
                Some(from.transformer_to(to)?)
            }
            (Some(_), None) => return Err(Crs::missing(site.channel.name())),
            (None, _) => None,
        };
        let period = target.as_ref().and_then(Crs::period);
        let locate = |places: &[Point]| -> Result<Vec<_>> {
            let places =
                transformer.as_ref().map_or(Ok(places.to_vec()), |transformer| transformer.transform(places))?;
            Ok(places.into_iter().map(|place| position(site, period, place)).collect())
        };
        let (positions, lattice) = (locate(&given)?, &site.lattice);
        let reach = site.central_steps().reach(margin);
        let is_near = |at: &[f64; 2]| {
            (0..2).all(|axis| {
                (-reach[axis]..=[lattice.width, lattice.height][axis] as f64 + reach[axis]).contains(&at[axis])
            })
        };
        if positions.iter().flatten().any(is_near) {
            return Ok(Outlets { positions, features });
        }
        let swapped = locate(&given.iter().map(|place| Point::new(place.y, place.x)).collect::<Vec<_>>())?;
        let remedy = match swapped.iter().flatten().any(is_near) {
            true => "With x and y swapped they do: give the longitude or easting first.",
            false => "If they are in another CRS, such as EPSG:4326, state it with outlets_crs.",
        };
        let (name, bounds) = (site.channel.name(), site.channel.grid.bounds().text());
        let label = target.map_or("no CRS".to_owned(), |crs| crs.label());
        Err(Error::new(
            "outside_extent",
            format!("No outlet lies on {name}, which covers {bounds} in {label}. {remedy}"),
        ))
    }

    fn open(&self, file: &InputVector) -> Result<(Layer, Batch)> {
        let dataset = file.dataset().with("layer", self.layer.as_ref()).with("src_crs", self.outlets_crs.as_ref());
        let layer = self.table.applied_to(dataset).layer()?.spatial()?;
        require_count(layer.feature_count()?)?;
        layer.rewind();
        let batch = layer.next_batch(MOST_OUTLETS)?;
        Ok((
            layer,
            batch.ok_or_else(|| Error::new("no_data", format!("{file} has no features. Give at least one outlet.")))?,
        ))
    }
}

fn require_count(count: u64) -> Result<()> {
    match count {
        0 => Err(Error::invalid_argument("There are no outlets. Give at least one.")),
        _ if count > MOST_OUTLETS.into() => Err(Error::new(
            "limit_exceeded",
            format!("There are {count} outlets, and a call takes {MOST_OUTLETS}. Split them."),
        )),
        _ => Ok(()),
    }
}

/// NaN for a missing geometry.
fn places(points: &Geometries) -> Result<Vec<Point>> {
    let place = |(number, paths): (usize, Vec<geowarrant_sdk::vector::Path>)| match paths
        .iter()
        .flat_map(|path| &path.points)
        .collect::<Vec<_>>()[..]
    {
        [] => Ok(Point::new(f64::NAN, f64::NAN)),
        [only] => Ok(*only),
        _ => Err(Error::new(
            "unsupported_geometry",
            format!("Outlet {number} is not a single point. Give one point for each watershed."),
        )),
    };
    (1..).zip(points.outlines()).map(place).collect()
}

fn position(site: &Site, turn: Option<f64>, place: Point) -> Option<[f64; 2]> {
    let grid = site.channel.grid;
    let middle = grid.transform.apply(grid.size.centre()).x;
    let shift = turn.map_or(0.0, |turn| turn * ((middle - place.x) / turn).round());
    let cell = grid.transform.cell_at(Point::new(place.x + shift, place.y));
    cell.is_somewhere()
        .then(|| [cell.x, cell.y].map(|at| if (at - at.round()).abs() < ON_BORDER { at.round() } else { at }))
}
