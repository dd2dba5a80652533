//! The cheapest path from each destination back to its source.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::Area;
use geowarrant_kit::vector::{Given, GivenReading, NewLayer, length_column, wkb};

use super::cost::{SIDE, SOURCE, Surface, WAYS};

const MOST_DESTINATIONS: u32 = 10_000;

#[input]
pub struct Destinations {
    /// With cost, where paths end: [x, y] pairs, longitude first, or a file of points.
    destinations: Option<Given>,
    /// The CRS of destinations. Default: the file's, or for pairs that of cost.
    destinations_crs: Option<String>,
    /// The destinations' layer.
    destinations_layer: Option<String>,
    /// The file to write the paths to.
    paths: Option<OutputVector>,
}

#[output]
pub struct Traced {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// How many destinations no path reaches. They have no geometry.
    unreached_count: usize,
}

pub struct Paths {
    ends: Vec<[u32; 2]>,
    layer: NewLayer,
    name: String,
}

impl Destinations {
    pub fn prepare(&self, cost: Option<&Channel>) -> Result<Option<Paths>> {
        let (given, output, cost) = match (&self.destinations, &self.paths, cost) {
            (None, None, _) => return Ok(None),
            (Some(given), Some(output), Some(cost)) => (given, output, cost),
            _ => bail_argument!("Paths need all of cost, destinations and paths."),
        };
        let (crs, layer, own) = (
            self.destinations_crs.as_ref(),
            self.destinations_layer.as_ref(),
            Crs::required(cost.crs()?, cost.name())?,
        );
        let reading = GivenReading { noun: "destination", crs, layer, most: MOST_DESTINATIONS, ..Default::default() };
        let ends = given.read(&reading, Some(&own), cost.name())?.cells(cost)?;

        let fields =
            [(Field::new("destination", "int64"), None), (Field::new("cost", "float64"), None), length_column()];
        Ok(Some(Paths {
            ends,
            layer: NewLayer::new(output, &fields, Some((GeometryType::LineString, &own)))?,
            name: output.name().to_owned(),
        }))
    }
}

impl Paths {
    pub fn trace(self, surface: &Surface) -> Result<Traced> {
        let (mut unreached_count, grid) = (0, &surface.grid);
        let written = self.layer.write(|put| {
            unreached_count = 0;
            for (number, [column, row]) in (1..).zip(&self.ends) {
                let total = surface.totals.read(Window { column: *column, row: *row, width: 1, height: 1 })?[0];
                if !total.is_finite() {
                    unreached_count += 1;
                    put(&[vec![json!(number), Value::Null, Value::Null]], None)?;
                    continue;
                }
                let cells = Vec::from_iter(
                    walk(surface, [*column, *row].map(i64::from))?
                        .into_iter()
                        .rev()
                        .map(|cell| cell.map(|at| at as f64)),
                );
                let length: f64 = grid
                    .positions(cells.iter().copied())?
                    .array_windows()
                    .map(|[from, to]| grid.ground.distance(*from, *to))
                    .sum();
                let line = wkb::line(cells.iter().map(|cell| grid.place(*cell)).map(|Point { x, y }| [x, y]));
                put(&[vec![json!(number), json!(total), json!(length)]], Some(Geometries::decode(&[line])?))?;
            }
            Ok(())
        })?;
        if unreached_count > 0 {
            warning!(
                "unreached",
                "No path reaches {unreached_count} destination(s), for barriers or max_distance. Their rows are null."
            );
        }
        Ok(Traced { output: OutputRef::new(&self.name, json!({})), written, unreached_count })
    }
}

/// At least two cells. Round the globe, its columns count on past the raster's edge.
fn walk(surface: &Surface, end: [i64; 2]) -> Result<Vec<[i64; 2]>> {
    let (mut cells, mut tile, mut backs) = (vec![end], Area { column: 0, row: 0, width: 0, height: 0 }, Vec::new());
    loop {
        let [column, row] = cells[cells.len() - 1];
        if !tile.columns().contains(&column) || !tile.rows().contains(&row) {
            tile = Area { column, row, width: 1, height: 1 }.grown([SIDE as usize / 4; 2]);
            backs = surface.grid.read(surface.backs, tile, SOURCE)?;
        }
        let Some([x, y]) = WAYS.get(backs[tile.index(column, row)] as usize) else { break };
        cells.push([column + x, row + y]);
    }
    cells.resize(cells.len().max(2), end);
    Ok(cells)
}
