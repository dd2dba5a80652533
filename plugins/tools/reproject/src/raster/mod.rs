//! `raster_reproject`.

mod audit;
mod footprint;
mod grid;
mod margin;

use std::collections::BTreeMap;

use geowarrant_kit::ground::stretches;
use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::Support;

use crate::heights::{self, Stated};
use grid::GridOptions;
use margin::Margin;

/// Reproject or resample a raster into a new file. Cells outside the source become nodata, and colour table, class names, scale, offset,
/// units and band names are kept. The first use of a CRS or resampling method is refused with measurements, until it is justified.
#[input]
pub struct RasterReproject {
    #[arg(flatten)]
    source: RasterSource,
    /// The file to write; its extension picks the format, which must be lossless.
    output: OutputRaster,
    /// The target CRS, as EPSG:32633, a name, WKT or PROJ. Required without like.
    dst_crs: Option<String>,
    /// nearest or mode for classes; bilinear, cubic or average for measurements; sum for counts.
    resampling: Resampling,
    #[arg(flatten)]
    grid: GridOptions,
    /// The output's nodata value. Default: the source's, or else one that no cell uses.
    nodata: Option<Nodata>,
    /// GDAL's format name, as COG. Default: by extension.
    driver: Option<String>,
    /// A GeoTIFF's compression. Default deflate.
    compression: Option<Compression>,
    /// Further GDAL creation options, such as {"TILED": "NO"}.
    #[arg(default)]
    creation_options: BTreeMap<String, String>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Resampling {
    Nearest,
    Bilinear,
    Cubic,
    CubicSpline,
    Lanczos,
    Average,
    Rms,
    Mode,
    Max,
    Min,
    Med,
    Q1,
    Q3,
    Sum,
}

#[value]
#[derive(Clone, Copy)]
enum Compression {
    Deflate,
    Lzw,
    Zstd,
    Lzma,
    Packbits,
    None,
}

#[output]
pub struct Reprojected {
    /// The file written.
    output: OutputRef,
    /// The authority's code, or else WKT.
    src_crs: String,
    /// The output's CRS.
    dst_crs: String,
    /// The method used.
    resampling: Resampling,
    /// [a, b, c, d, e, f] with x = a·column + b·row + c and y = d·column + e·row + f.
    transform: [f64; 6],
    /// The number of columns.
    width: u32,
    /// The number of rows.
    height: u32,
    /// [minx, miny, maxx, maxy] in dst_crs.
    bounds: [f64; 4],
    /// A cell's width and height in the unit of dst_crs.
    resolution: [f64; 2],
    /// The source's type, except that integers become float64 in a sum, and float32 as converted heights or a mask's average.
    dtype: String,
    /// Null where an alpha or mask band marks the empty cells instead.
    nodata: Option<Nodata>,
    /// What the output is tagged as; null if its bands differ.
    data_kind: Option<DataKind>,
    /// What of the source lies outside the grid of like; null if nothing does.
    cropped: Option<audit::Cropped>,
}

/// What `plan` and `run` both work out.
struct Job {
    raster: Raster,
    source_crs: Crs,
    target_crs: Crs,
    grid: Grid,
    dtype: String,
    layout: RasterLayout,
    margin: Margin,
    converts_heights: bool,
    /// Those of the source's bands.
    quantities: Vec<Quantity>,
}

impl Tool for RasterReproject {
    const DOMAINS: &[&str] = &["crs_datum", "resampling"];
    const PURE: bool = true;
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Reprojected;

    fn plan(&self) -> Result<Plan> {
        let (dataset, job) = (self.source.dataset(), self.prepare()?);
        let growth = cell_growth(&job.raster, &job.raster.placement(&dataset.name)?, &job.target_crs, &job.grid)?;
        let plan = Plan::new().decide(
            "crs_datum",
            json!({"dst_crs": self.dst_crs.clone().unwrap_or_else(|| job.target_crs.text())}),
            &dataset,
        );
        Ok(plan.decide("resampling", json!({"method": self.resampling}), &dataset).with_all(growth))
    }

    fn run(&self) -> Result<Reprojected> {
        let Job { raster, source_crs, target_crs, grid, dtype, layout, margin, converts_heights, quantities } =
            self.prepare()?;
        let placement = raster.placement(self.source.uri.name())?;
        let growth = cell_growth(&raster, &placement, &target_crs, &grid)?.cell_side_ratio;
        let is_moved = !keeps_cells(&placement, &target_crs, &grid)?;
        let resampled = |quantity: Quantity| {
            let mut made = match self.resampling {
                Resampling::Sum if quantity.kind != Kind::Amount => quantity.after(Operation::Total),
                Resampling::Average if quantity.kind == Kind::Mask => quantity.after(Operation::MeanByArea),
                _ => quantity,
            };
            let support = growth
                .filter(|_| is_moved)
                .map(|growth| Support::after(made.support.as_ref(), growth, &spelled(self.resampling)));
            made.support = support.or(made.support);
            made.unit = target_crs.height_unit().filter(|_| converts_heights).map(|unit| unit.name).or(made.unit);
            made
        };
        let data_kind =
            layout.set_quantities(&Vec::from_iter(quantities.into_iter().map(resampled)), raster.band_count());
        layout.set_overviews(&[], DataKind::overview_method(data_kind));
        let nodata = margin.apply(&raster, &layout)?;
        audit::check_control_points(&raster, &placement)?;
        let cropped =
            self.grid.like.as_ref().map_or(Ok(None), |_| audit::cropped(&raster, &placement, &target_crs, &grid))?;
        audit::check_wide_integers(&raster)?;

        let (writer, warp) = (layout.create()?, Warp::new(&raster));
        warp.set_resampling(&report::spelled(self.resampling));
        if footprint::has_ghosts(&grid, &target_crs)? {
            warp.check_round_trip();
        }
        if converts_heights {
            warp.convert_heights();
        }
        call::begin_step("Reprojecting", 0.92);
        warp.run(&writer)?;
        call::begin_step("Finishing the file", 0.96);
        writer.finish()?;
        if self.resampling == Resampling::Sum {
            audit::compare_totals(&raster, &self.output.written().raster()?)?;
        }

        let (src_crs, dst_crs) = (source_crs.text(), target_crs.text());
        Ok(Reprojected {
            output: OutputRef::new(
                self.output.name(),
                json!({"src_crs": src_crs, "dst_crs": dst_crs, "resampling": self.resampling}),
            ),
            src_crs,
            dst_crs,
            resampling: self.resampling,
            transform: grid.transform.to_array(),
            width: grid.size.width,
            height: grid.size.height,
            bounds: grid.bounds().to_array(),
            resolution: grid.transform.resolution(),
            dtype,
            nodata: nodata.map(Nodata),
            data_kind,
            cropped,
        })
    }
}

impl RasterReproject {
    fn prepare(&self) -> Result<Job> {
        let dataset = self.source.dataset();
        let mut raster = dataset.raster()?;
        if let Some(with_nan_declared) = margin::declare_nan(&raster, &dataset)? {
            raster = with_nan_declared;
        }
        let placement = raster.placement(&dataset.name)?;
        let (target_crs, grid) =
            self.grid.resolve(&raster, &placement, self.dst_crs.as_deref(), self.resampling == Resampling::Sum)?;
        let (target_crs, converts_heights) = self.settle_heights(&raster, &placement, target_crs)?;
        let quantities = raster.quantities(&dataset, &raster.data_bands()?)?;
        let are_masks = quantities.iter().all(|quantity| quantity.kind == Kind::Mask);
        let gives_cover = are_masks && self.resampling == Resampling::Average;
        let dtype = match self.output_dtype(&raster)? {
            whole if (converts_heights || gives_cover) && whole.contains("int") => "float32".to_owned(),
            dtype => dtype,
        };
        let layout = RasterLayout::new(self.output.name(), grid, Some(&target_crs), raster.band_count(), &dtype);
        // A mask's colours and class names are not those of its cover or its count.
        if !(gives_cover || are_masks && self.resampling == Resampling::Sum) {
            layout.describe_like(&raster);
        }
        if let Some(unit) = target_crs.height_unit().filter(|_| converts_heights) {
            layout.set_label(1, &raster.band(1)?.description().unwrap_or_default(), &unit.name);
        }
        self.driver.iter().for_each(|driver| layout.set_driver(driver));
        self.compression.iter().for_each(|compression| layout.set_option("COMPRESS", &report::spelled(compression)));
        self.creation_options.iter().for_each(|(name, value)| layout.set_option(name, value));
        let margin =
            Margin::choose(&raster, self.nodata.map(|nodata| nodata.0), &dtype, self.resampling == Resampling::Sum)?;
        margin.known_nodata().into_iter().for_each(|nodata| layout.set_nodata(nodata));
        layout.check()?;
        Ok(Job {
            source_crs: placement.crs,
            raster,
            target_crs,
            grid,
            dtype,
            layout,
            margin,
            converts_heights,
            quantities,
        })
    }

    /// The values of a raster with a vertical CRS are its heights.
    fn settle_heights(&self, raster: &Raster, placement: &Placement, target: Crs) -> Result<(Crs, bool)> {
        let source = &placement.crs;
        if source.height_reference().is_none() && target.height_reference().is_none() {
            return Ok((target, false));
        }
        let band = raster.band(1)?;
        let may_be_heights = raster.band_count() == 1 && band.dtype() != "uint8";
        // A model lends its grid, and what its own values are says nothing of these.
        if !may_be_heights || (self.dst_crs.is_none() && source.height_reference().is_none()) {
            return Ok((
                if source.height_reference() == target.height_reference() || self.dst_crs.is_some() {
                    target
                } else {
                    target.horizontal()?
                },
                false,
            ));
        }
        let mut points = placement.locate(&raster.size().rectangle().lattice(8), source)?;
        points.retain(Point::is_somewhere);
        let (target, converts) = heights::settle(source, target, Stated::ByCrs, &points)?;
        let declared = band.unit().filter(|_| converts && self.source.src_crs.is_none());
        if let Some((name, own)) = declared.zip(source.height_unit())
            && HeightUnit::named(&name).is_some_and(|unit| (unit.metres() / own.factor - 1.0).abs() > 1e-3)
        {
            let cause =
                format!("The band says that its heights are in {name}, and its CRS that they are in {}", own.name);
            bail!("heights_differ", "{cause}. State the true CRS with src_crs.");
        }
        if converts
            && (band.scale() != 1.0
                || band.offset() != 0.0
                || matches!(self.resampling, Resampling::Sum | Resampling::Rms))
        {
            bail_argument!(
                "Heights cannot be converted under a scale or offset, or with sum or rms. Apply the scale with raster_calc first, or use bilinear."
            );
        }
        Ok((target, converts))
    }

    fn output_dtype(&self, raster: &Raster) -> Result<String> {
        let bands: Vec<u32> = (1..=raster.band_count()).collect();
        let dtype = raster.common_dtype(&bands, self.source.uri.name())?;
        if matches!(self.resampling, Resampling::Sum | Resampling::Rms)
            && bands.iter().any(|index| raster.band(*index).is_ok_and(|band| band.offset() != 0.0))
        {
            bail_argument!(
                "sum and rms of stored values are wrong where a band has an offset. Apply the offset first, or use average."
            );
        }
        // Shares of a count are fractions, and their sum may not fit the source's type.
        Ok(if self.resampling == Resampling::Sum && dtype.contains("int") { "float64".to_owned() } else { dtype })
    }
}

/// For the resampling domain: how many source cells one output cell spans, along its longer side and by area.
fn cell_growth(raster: &Raster, placement: &Placement, target: &Crs, grid: &Grid) -> Result<facts::Resampling> {
    let steps = |cell: Point| [cell, Point::new(cell.x + 1.0, cell.y), Point::new(cell.x, cell.y + 1.0)];
    let cells: Vec<_> = raster.size().rectangle().lattice(8).into_iter().flat_map(steps).collect();
    let (mut sides, mut areas) = (Vec::new(), Vec::new());
    for places in
        placement.locate(&cells, target)?.chunks_exact(3).filter(|places| places.iter().all(Point::is_somewhere))
    {
        let in_output_cells = |to: Point| grid.transform.cells_in(Point::new(to.x - places[0].x, to.y - places[0].y));
        let (most, least) = stretches(in_output_cells(places[1]), in_output_cells(places[2]));
        sides.push(1.0 / least);
        areas.push(1.0 / (most * least));
    }
    // Medians, which a pole or a map's edge cannot sway.
    Ok(facts::Resampling { cell_side_ratio: median(&mut sides), cell_area_ratio: median(&mut areas) })
}

/// Whether the output's cells are the source's own, so that no value moves.
fn keeps_cells(placement: &Placement, target: &Crs, grid: &Grid) -> Result<bool> {
    let cells = [(0.0, 0.0), (16.0, 0.0), (0.0, 16.0)].map(|(column, row)| Point::new(column, row));
    let moved =
        Vec::from_iter(placement.locate(&cells, target)?.into_iter().map(|place| grid.transform.cell_at(place)));
    let origin = Point::new(moved[0].x.round(), moved[0].y.round());
    let is_same = |(cell, moved): (&Point, &Point)| {
        ((moved.x - origin.x).abs() - cell.x).hypot((moved.y - origin.y).abs() - cell.y) < 0.01
    };
    Ok(cells.iter().zip(&moved).all(is_same))
}
