//! `raster_query`.

mod cut;
mod summary;

use geowarrant_kit::handles;
use geowarrant_kit::prelude::*;

use crate::record::{Record, echo};
use crate::{DEFAULT_ROWS, ROW_BYTES};
use cut::Cut;
use summary::{BandSummary, Summariser};

const SUMMARY_BYTES: usize = 5000;
/// Each takes one of a plugin's thousand handles.
const MAX_BANDS: usize = 800;

/// Cut the cells under a box, polygon, line or point out of a raster, without resampling. Returns a summary, the first cells,
/// and a query:// handle for other tools. Cells outside a polygon become nodata.
#[input]
pub struct RasterQuery {
    #[arg(flatten)]
    source: RasterSource,
    /// Where to select: [minx, miny, maxx, maxy] or GeoJSON.
    geometry: Place,
    /// The CRS of geometry. Default: the raster's.
    geometry_crs: Option<String>,
    /// Take every cell that a polygon touches, not only those whose centres it covers.
    #[arg(default)]
    all_touched: bool,
    /// Which bands, in order. Default: all.
    #[arg(length = 1.., each = 1..)]
    bands: Option<Vec<u32>>,
    #[arg(flatten)]
    page: Page,
    /// A file to keep the cells in.
    output: Option<OutputRaster>,
    /// What the selection is for.
    purpose: Option<String>,
}

#[output]
pub struct Extract {
    #[field(flatten)]
    record: Record,
    /// Columns of the window round the selected cells.
    width: u32,
    /// The number of rows selected.
    height: u32,
    /// Its [minx, miny, maxx, maxy] in the raster's CRS.
    bounds: [f64; 4],
    /// [a, b, c, d, e, f] with x = a·column + b·row + c and y = d·column + e·row + f.
    transform: [f64; 6],
    /// The authority's code, or else WKT.
    crs: Option<String>,
    /// How many cells of it the geometry selects.
    cell_count: u64,
    /// Inferred, unless stated or tagged; null if the bands differ.
    data_kind: Option<DataKind>,
    /// Statistics of the selection, for each band.
    summary: Vec<BandSummary>,
    /// Cells that hold data, from the top: `x` and `y` of the centre, stored `values` by band, and `scaled` ones where those differ.
    rows: Vec<Value>,
    /// The offset of the next page; null after the last.
    next_offset: Option<u64>,
}

/// What one pass over the cells gathers.
struct Gathering {
    summarisers: Vec<Summariser>,
    selected: u64,
    with_data: u64,
    rows: Vec<Value>,
}

impl Tool for RasterQuery {
    const DOMAINS: &[&str] = &["spatial_query"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Extract;

    fn plan(&self) -> Result<Plan> {
        let (raster, bands, grid) = self.open()?;
        self.geometry
            .geometries(self.place_crs(&raster)?.map_or(raster.turn_of_longitude()?, |crs| crs.turn_of_longitude()))?;
        if let Some(output) = &self.output {
            let layout = self.layout(output.name(), &raster, &bands)?;
            layout.set_grid(Grid { size: Size { width: 1, height: 1 }, ..grid });
            layout.check()?;
        }
        self.geometry.plan(self.geometry_crs.as_deref(), self.purpose.as_deref(), &self.source.dataset())
    }

    fn run(&self) -> Result<Extract> {
        let (dataset, (raster, bands, grid)) = (self.source.dataset(), self.open()?);
        let (mut cut, mut gaps) = (self.cut(&raster, grid)?, Gaps::new(&raster, &bands)?);
        // A sample of the whole of a remote file would move more bytes than the query does.
        let nearby = raster
            .band(bands[0])?
            .is_remote()
            .then(|| dataset.within(cut.surroundings(grid.size)).raster())
            .transpose()?;
        let sampled = nearby.as_ref().unwrap_or(&raster);
        let quantities = sampled.quantities(&dataset, &bands)?;
        let data_kind = DataKind::common(&quantities);
        let data_bands = gaps.data_bands(&bands);
        call::begin_step("Reading cells", 0.4);
        let mut found = self.gather(&raster, data_bands, &cut, data_kind)?;
        if found.selected == 0 && !cut.all_touched {
            call::warn(
                "smaller_than_cells",
                "The geometry covers no cell's centre, so the cells that it touches were taken.",
            );
            cut.all_touched = true;
            found = self.gather(&raster, data_bands, &cut, data_kind)?;
        }

        let spread = Spread::joined(&found.summarisers.iter().map(|band| band.spread).collect::<Vec<_>>());
        let first = raster.band(bands[0])?;
        gaps.choose(&raster, &bands, &first.dtype(), spread.has_hidden, |value| {
            !spread.spans(value) || first.nodata() == Some(value)
        })?;
        warn_of_fill(sampled, &sampled.band(bands[0])?, &found.summarisers[0].spread, data_kind)?;
        let (handle, output) = (handles::reserve("raster")?, self.output.as_ref().map(OutputRaster::name));
        call::begin_step("Writing cells", 1.0);
        let mut writers = Vec::new();
        for name in std::iter::once(handle.output.as_str()).chain(output) {
            let layout = self.layout(name, &raster, &bands)?;
            layout.set_grid(cut.grid);
            layout.set_overviews(&[], DataKind::overview_method(data_kind));
            layout.set_quantities(&quantities, bands.len() as u32);
            gaps.lay_out(&layout);
            writers.push(layout.create()?);
        }
        cut.for_each_strip(&raster, &bands, |strip, planes, _| {
            writers.iter().try_for_each(|writer| gaps.write(writer, strip, planes.clone()))
        })?;
        writers.iter().try_for_each(|writer| writer.finish())?;

        let mut summary: Vec<_> = found.summarisers.iter().map(|band| band.finish(found.selected)).collect();
        if report::fit(&mut summary, &mut SUMMARY_BYTES.clone()) > 0 {
            warning!(
                "truncated",
                "summary covers {} of {} bands. Use raster_stats on the handle for the rest.",
                summary.len(),
                data_bands.len()
            );
        }
        let (size, filters) = (cut.grid.size, json!({"bands": self.bands, "purpose": echo(&self.purpose)}));
        Ok(Extract {
            record: Record::new(
                handle,
                &dataset,
                output,
                self.geometry.brief()?,
                filters,
                json!({"pixel_count": size.cells()}),
            ),
            width: size.width,
            height: size.height,
            bounds: cut.grid.bounds().to_array(),
            transform: cut.grid.transform.to_array(),
            crs: raster.crs()?.map(|crs| crs.text()),
            cell_count: found.selected,
            data_kind,
            summary,
            next_offset: self.page.finish(&mut found.rows, found.with_data, ROW_BYTES),
            rows: found.rows,
        })
    }
}

impl RasterQuery {
    fn open(&self) -> Result<(Raster, Vec<u32>, Grid)> {
        let (raster, name) = (self.source.dataset().raster()?, &self.source.uri);
        let unplaced = || {
            err!(
                "not_georeferenced",
                "{name} has no geotransform. If it has control points, use raster_reproject first."
            )
        };
        let (grid, bands) = (
            raster.grid().ok_or_else(unplaced)?,
            self.bands.clone().unwrap_or_else(|| (1..=raster.band_count()).collect()),
        );
        if bands.len() > MAX_BANDS {
            bail!("limit_exceeded", "A query reads at most {MAX_BANDS} bands. Choose some with bands.");
        }
        raster.common_dtype(&bands, name.name())?;
        Ok((raster, bands, grid))
    }

    fn layout(&self, output: &str, raster: &Raster, bands: &[u32]) -> Result<RasterLayout> {
        RasterLayout::like(output, raster, bands, &raster.band(bands[0])?.dtype())
    }

    /// The CRS that the geometry must be moved from, if any.
    fn place_crs(&self, raster: &Raster) -> Result<Option<Crs>> {
        let Some(stated) = self.geometry_crs.as_deref().map(Crs::parse).transpose()? else { return Ok(None) };
        match raster.crs()? {
            Some(_) => Ok(Some(stated)),
            None if raster.turn_of_longitude()?.is_some()
                && raster.turn_of_longitude()? == stated.turn_of_longitude() =>
            {
                Ok(None)
            }
            None => Err(Crs::missing(self.source.uri.name())),
        }
    }

    fn cut(&self, raster: &Raster, grid: Grid) -> Result<Cut> {
        let (own_crs, turn, extent) = (self.place_crs(raster)?, raster.turn_of_longitude()?, grid.bounds());
        let own_turn = own_crs.as_ref().map_or(turn, Crs::turn_of_longitude);
        let mut shapes = self.geometry.geometries(own_turn)?.made_valid("The geometry")?;
        let moved = own_crs.zip(raster.crs()?).filter(|(own, crs)| own.text() != crs.text());
        if let Some((own, crs)) = &moved {
            shapes = shapes.brought_into(own, crs, |_| Ok(Some(extent)))?;
        }
        let is_box = self.geometry.is_box();
        if let Some(cut) =
            Cut::new(grid, &shapes, raster.period()?, is_box && moved.is_none(), self.all_touched || is_box)?
        {
            return Ok(cut);
        }
        let in_degrees =
            raster.placement("").and_then(|placed| placed.wgs84_bounds()).ok().flatten().filter(|_| turn.is_none());
        Err(err!(
            "outside_extent",
            "The geometry, which covers {}, misses {}, which covers {}{}. Move it, or pass geometry_crs if it is in another CRS.",
            self.geometry.bounds(own_turn)?.text(),
            self.source.uri,
            extent.text(),
            in_degrees.map_or(String::new(), |bounds| format!(" in its own CRS and {} in WGS 84", bounds.text()))
        ))
    }

    fn gather(&self, raster: &Raster, bands: &[u32], cut: &Cut, kind: Option<DataKind>) -> Result<Gathering> {
        let summarisers = bands.iter().map(|index| Summariser::new(raster, *index, kind)).collect::<Result<_>>()?;
        let (mut found, page) =
            (Gathering { summarisers, selected: 0, with_data: 0, rows: Vec::new() }, self.page.rows(DEFAULT_ROWS));
        let footprints = self.source.dataset().channel(Some(bands[0])).and_then(|mut channel| {
            channel.grid = cut.grid;
            channel.footprints()
        });
        let Size { width, height } = cut.grid.size;
        let uneven = footprints.ok().filter(|all| kind != Some(DataKind::Count) && all.are_uneven(0..width, 0..height));
        cut.for_each_strip(raster, bands, |strip, planes, inside| {
            let areas = uneven.as_ref().map(|footprints| {
                let mut areas = Vec::new();
                for row in strip.row..strip.row + strip.height {
                    footprints
                        .for_each(row, strip.column..strip.column + strip.width, |cell| areas.push(cell.area.max(0.0)));
                }
                areas
            });
            found.selected += inside;
            found
                .summarisers
                .iter_mut()
                .zip(&planes)
                .for_each(|(summariser, plane)| summariser.add(plane, areas.as_deref()));
            for cell in (0..planes[0].len()).filter(|cell| planes.iter().any(|plane| plane[*cell].is_finite())) {
                if page.contains(&found.with_data) {
                    found.rows.push(row(cut.grid, strip, cell, &planes, &found.summarisers));
                }
                found.with_data += 1;
            }
            Ok(())
        })?;
        Ok(found)
    }
}

fn row(grid: Grid, strip: Window, cell: usize, planes: &[Vec<f64>], bands: &[Summariser]) -> Value {
    let (column, row) = (strip.column + cell as u32 % strip.width, strip.row + cell as u32 / strip.width);
    let centre = grid.transform.apply(Point::new(f64::from(column) + 0.5, f64::from(row) + 0.5));
    let mut row =
        json!({"x": centre.x, "y": centre.y, "values": planes.iter().map(|plane| plane[cell]).collect::<Value>()});
    if bands.iter().any(|band| band.scaling().is_some()) {
        let scaled = |(plane, band): (&Vec<f64>, &Summariser)| {
            band.scaling().map_or(plane[cell], |(scale, offset)| plane[cell] * scale + offset)
        };
        row["scaled"] = planes.iter().zip(bands).map(scaled).collect();
    }
    row
}

/// A fill value that the file does not declare would be in every figure.
fn warn_of_fill(raster: &Raster, band: &Band, spread: &Spread, kind: Option<DataKind>) -> Result<()> {
    let suspects = spread
        .range
        .map(<[f64; 2]>::from)
        .filter(|ends| kind != Some(DataKind::Categorical) && ends.iter().any(|end| Fill::is_usual(*end)));
    if let Some(ends) = suspects
        && let Some(fill) = Fill::among(&Sample::standard(band, raster.size())?, ends)
    {
        call::warn("undeclared_nodata", fill.describe());
    }
    Ok(())
}
