//! Points that a call names by their coordinates, or in a file.

use crate::prelude::*;

/// In cells. A point this near a border lies on it.
const ON_BORDER: f64 = 1e-7;

#[input]
#[arg(untagged)]
#[derive(Clone)]
pub enum Given {
    Pairs(Vec<[f64; 2]>),
    File(InputVector),
}

/// How a call's arguments say to read them.
#[derive(Default)]
pub struct GivenReading<'a> {
    /// What they call one, as `outlet` in `outlets_crs`.
    pub noun: &'a str,
    pub crs: Option<&'a String>,
    pub layer: Option<&'a String>,
    pub table: TableReading,
    pub most: u32,
}

pub struct Spots {
    /// In their own CRS. NaN for a feature without geometry.
    given: Vec<Point>,
    transformer: Option<Transformer>,
    noun: String,
    /// Where they came from a file.
    pub features: Option<(Layer, Batch)>,
}

impl Given {
    /// For work on the dataset `name`, in its CRS. Pairs are in that too, unless the call says otherwise.
    pub fn read(&self, reading: &GivenReading, target: Option<&Crs>, name: &str) -> Result<Spots> {
        let noun = reading.noun;
        let (points, crs, features) = match self {
            Self::Pairs(pairs) => {
                reading.require_count(pairs.len() as u64)?;
                let points = Vec::from_iter(pairs.iter().map(|pair| super::wkb::point(*pair)));
                (Geometries::decode(&points)?, reading.crs.map(|text| Crs::parse(text)).transpose()?, None)
            }
            Self::File(file) => {
                let (layer, batch) = reading.open(file)?;
                if layer.crs()?.is_none() && target.is_some() {
                    bail!("missing_crs", "{file} has no CRS. State it with {noun}s_crs.");
                }
                (batch.geometries(), layer.crs()?, Some((layer, batch)))
            }
        };
        let given = places(&points, noun)?;
        let transformer = match (&crs, target) {
            (Some(from), Some(to)) => {
                points.warn_of_unknown_shift(from, to)?;
                Some(from.transformer_to(to)?)
            }
            (Some(_), None) => return Err(Crs::missing(name)),
            (None, _) => None,
        };
        Ok(Spots { given, transformer, noun: noun.to_owned(), features })
    }
}

impl GivenReading<'_> {
    fn open(&self, file: &InputVector) -> Result<(Layer, Batch)> {
        let dataset = file.dataset().with("layer", self.layer).with("src_crs", self.crs);
        let layer = self.table.applied_to(dataset).layer()?.spatial()?;
        self.require_count(layer.feature_count()?)?;
        let batch = layer.read_all()?;
        Ok((layer, batch))
    }

    fn require_count(&self, count: u64) -> Result<()> {
        let Self { noun, most, .. } = *self;
        match count {
            0 => Err(err_argument!("There are no {noun}s. Give at least one.")),
            _ if count > most.into() => {
                Err(err!("limit_exceeded", "There are {count} {noun}s, and a call takes {most}. Split them."))
            }
            _ => Ok(()),
        }
    }
}

impl Spots {
    /// In the target's CRS. NaN for a feature without geometry, or a place that it cannot show.
    pub fn places(&self) -> Result<Vec<Point>> {
        self.moved(self.given.clone())
    }

    pub fn require_geometries(&self) -> Result<()> {
        if let Some(place) = self.given.iter().position(|own| own.x.is_nan()) {
            bail!(
                "no_data",
                "The {} numbered {}, from 1, has no geometry. Correct it, or leave it out.",
                self.noun,
                place + 1
            );
        }
        Ok(())
    }

    fn moved(&self, places: Vec<Point>) -> Result<Vec<Point>> {
        self.transformer.as_ref().map_or(Ok(places.clone()), |transformer| transformer.transform(&places))
    }

    /// What to do about points that miss their target. `hit` tells whether some others would not.
    pub fn remedy(&self, hit: impl FnOnce(&[Point]) -> Result<bool>) -> Result<String> {
        let swapped = self.moved(self.given.iter().map(|place| Point::new(place.y, place.x)).collect())?;
        Ok(match hit(&swapped)? {
            true => "With x and y swapped they do: give the longitude or easting first.".to_owned(),
            false => format!("If they are in another CRS, such as EPSG:4326, state it with {}s_crs.", self.noun),
        })
    }

    /// In a raster's columns and rows. Fails if none lies on it, or within `reach` columns and rows of it.
    pub fn on_grid(&self, channel: &Channel, reach: [f64; 2]) -> Result<Vec<Option<[f64; 2]>>> {
        let (crs, grid) = (channel.crs()?, channel.grid);
        let (turn, middle) = (crs.as_ref().and_then(Crs::period), grid.transform.apply(grid.size.centre()).x);
        let in_cells = |place: &Point| {
            let shift = turn.map_or(0.0, |turn| turn * ((middle - place.x) / turn).round());
            let cell = grid.transform.cell_at(Point::new(place.x + shift, place.y));
            let settled = |at: f64| if (at - at.round()).abs() < ON_BORDER { at.round() } else { at };
            cell.is_somewhere().then(|| [cell.x, cell.y].map(settled))
        };
        let size = [grid.size.width, grid.size.height].map(f64::from);
        let is_near = |at: [f64; 2]| (0..2).all(|axis| (-reach[axis]..=size[axis] + reach[axis]).contains(&at[axis]));
        let (hit, places) = (|places: &[Point]| Ok(places.iter().filter_map(in_cells).any(is_near)), self.places()?);
        if hit(&places)? {
            return Ok(places.iter().map(in_cells).collect());
        }
        let (name, bounds, remedy) = (channel.name(), grid.bounds().text(), self.remedy(hit)?);
        let label = crs.map_or("no CRS".to_owned(), |crs| crs.label());
        Err(err!("outside_extent", "No {} lies on {name}, which covers {bounds} in {label}. {remedy}", self.noun))
    }

    /// The column and row of the cell that each lies in. Fails if any lies off the raster.
    pub fn cells(&self, channel: &Channel) -> Result<Vec<[u32; 2]>> {
        self.require_geometries()?;
        let size = [channel.grid.size.width, channel.grid.size.height];
        let cell = |(number, at): (usize, Option<[f64; 2]>)| {
            let at = at.filter(|at| (0..2).all(|axis| (0.0..=size[axis].into()).contains(&at[axis])));
            let off = || {
                err!(
                    "outside_extent",
                    "The {} numbered {number}, from 1, lies off {}. Correct it, or leave it out.",
                    self.noun,
                    channel.name()
                )
            };
            at.map(|at| [0, 1].map(|axis| (at[axis] as u32).min(size[axis] - 1))).ok_or_else(off)
        };
        (1..).zip(self.on_grid(channel, [0.0; 2])?).map(cell).collect()
    }

    /// What tells them apart in a result: the values of a field, or else their numbers from 1.
    pub fn labels(&self, field: Option<&String>) -> Result<(Field, Vec<Value>)> {
        match (&self.features, field) {
            (_, None) => Ok((Field::new(&self.noun, "int64"), (1..=self.given.len()).map(Value::from).collect())),
            (Some((layer, batch)), Some(name)) => {
                let field = layer.field(name)?;
                let dtype = if field.dtype.starts_with("int") {
                    "int64"
                } else if field.dtype.starts_with("float") {
                    "float64"
                } else {
                    "text"
                };
                Ok((Field::new(&self.noun, dtype), batch.cells(&field)?))
            }
            (None, Some(_)) => bail_argument!("{0}s_field needs {0}s from a file. Leave it out.", self.noun),
        }
    }
}

/// NaN for a missing geometry.
fn places(points: &Geometries, noun: &str) -> Result<Vec<Point>> {
    let place = |(number, paths): (usize, Vec<super::Path>)| match Vec::from_iter(
        paths.iter().flat_map(|path| &path.points),
    )[..]
    {
        [] => Ok(Point::new(f64::NAN, f64::NAN)),
        [only] => Ok(*only),
        _ => {
            Err(err!("unsupported_geometry", "Feature {number} is not a single point. Give one point for each {noun}."))
        }
    };
    (1..).zip(points.outlines()).map(place).collect()
}
