//! The points that a call names, as outlets or as sinks, and the cells that they stand for.

use geowarrant_kit::prelude::*;

use crate::site::Site;

/// A label takes two bytes.
const MOST_OUTLETS: u32 = 10_000;
/// In cells. A point this near a border lies on it.
const ON_BORDER: f64 = 1e-7;

#[input]
pub struct OutletSource {
    /// The outlets: [x, y] pairs, longitude first, or a file or table of points.
    outlets: Given,
    /// The CRS of outlets. Default: the file's, or for pairs the raster's.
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
        let cell = |(number, position): (usize, Option<[f64; 2]>)| {
            position.and_then(|position| site.lattice.cell_at(position)).ok_or_else(|| {
                err!("outside_extent", "Sink {number} lies off {}. Correct it, or leave it out.", site.channel.name())
            })
        };
        (1..).zip(source.locate(site, 0.0, "sink")?.positions).map(cell).collect()
    }
}

impl OutletSource {
    /// Refuses outlets of which none lies on the raster, or within `margin` metres of it.
    pub fn read(&self, site: &Site, margin: f64) -> Result<Outlets> {
        self.locate(site, margin, "outlet")
    }

    /// `noun` is what the call's arguments call one of them.
    fn locate(&self, site: &Site, margin: f64, noun: &str) -> Result<Outlets> {
        let target = site.channel.crs()?;
        let (points, crs, features) = match &self.outlets {
            Given::Pairs(pairs) => {
                require_count(pairs.len() as u64, noun)?;
                let texts: Vec<_> = pairs.iter().map(|[x, y]| format!("POINT({x:e} {y:e})")).collect();
                (Geometries::parse(&texts)?, self.outlets_crs.as_deref().map(Crs::parse).transpose()?, None)
            }
            Given::File(file) => {
                let (layer, batch) = self.open(file, noun)?;
                if layer.crs()?.is_none() && target.is_some() {
                    bail!("missing_crs", "{file} has no CRS. State it with {noun}s_crs.");
                }
                (batch.geometries(), layer.crs()?, Some((layer, batch)))
            }
        };
        let given = places(&points, noun)?;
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
            false => &format!("If they are in another CRS, such as EPSG:4326, state it with {noun}s_crs."),
        };
        let (name, bounds) = (site.channel.name(), site.channel.grid.bounds().text());
        let label = target.map_or("no CRS".to_owned(), |crs| crs.label());
        Err(err!("outside_extent", "No {noun} lies on {name}, which covers {bounds} in {label}. {remedy}"))
    }

    fn open(&self, file: &InputVector, noun: &str) -> Result<(Layer, Batch)> {
        let dataset = file.dataset().with("layer", self.layer.as_ref()).with("src_crs", self.outlets_crs.as_ref());
        let layer = self.table.applied_to(dataset).layer()?.spatial()?;
        require_count(layer.feature_count()?, noun)?;
        layer.rewind();
        let batch = layer.next_batch(MOST_OUTLETS)?;
        Ok((layer, batch.ok_or_else(|| err!("no_data", "{file} has no features. Give at least one {noun}."))?))
    }
}

fn require_count(count: u64, noun: &str) -> Result<()> {
    match count {
        0 => Err(err_argument!("There are no {noun}s. Give at least one.")),
        _ if count > MOST_OUTLETS.into() => {
            Err(err!("limit_exceeded", "There are {count} {noun}s, and a call takes {MOST_OUTLETS}. Split them."))
        }
        _ => Ok(()),
    }
}

/// NaN for a missing geometry.
fn places(points: &Geometries, noun: &str) -> Result<Vec<Point>> {
    let place = |(number, paths): (usize, Vec<geowarrant_kit::vector::Path>)| match paths
        .iter()
        .flat_map(|path| &path.points)
        .collect::<Vec<_>>()[..]
    {
        [] => Ok(Point::new(f64::NAN, f64::NAN)),
        [only] => Ok(*only),
        _ => {
            Err(err!("unsupported_geometry", "Feature {number} is not a single point. Give one point for each {noun}."))
        }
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
