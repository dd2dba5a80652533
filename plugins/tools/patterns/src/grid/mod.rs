//! `vector_grid`.

mod cell_sample;
mod extent;
mod h3;
mod scatter;
mod tiles;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{Added, NewLayer};

use extent::{Extent, ExtentArguments};

const MOST_FEATURES: f64 = 10_000_000.0;

/// Cover an area with squares, hexagons or H3 cells, or scatter seeded random points over it. Sizes are true on the ground.
#[input]
pub struct VectorGrid {
    #[arg(flatten)]
    area: ExtentArguments,
    #[arg(flatten)]
    target: VectorTarget,
    /// What to make. stratified gives count points in each polygon or class of a raster, or with size one in each square.
    shape: Shape,
    /// In unit: a square's side, or a hexagon's width across its flat sides.
    size: Option<f64>,
    /// The unit of size. Default m.
    unit: Option<LengthUnit>,
    /// For h3, its resolution.
    #[arg(range = 0..=15)]
    resolution: Option<u8>,
    /// How many points: in all, or in each stratum.
    #[arg(range = 1..=10_000_000)]
    count: Option<usize>,
    /// For stratified: polygons with the same value in this field are one stratum.
    by: Option<String>,
    /// Which cells to keep: all that overlap the area, those whose centre is in it, or all cut to it. Default overlapping, or for h3 centre.
    keep: Option<Keep>,
    /// The same seed gives the same points.
    #[arg(default)]
    seed: u64,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Square,
    Hexagon,
    H3,
    Random,
    Stratified,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Overlapping,
    Centre,
    Clipped,
}

#[output]
pub struct Gridded {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// The CRS in which squares or hexagons are regular, where the area's own is not true to size.
    laid_out_in: Option<String>,
}

impl Tool for VectorGrid {
    const INDEX_LINE: Option<&str> = Some("(uri or bbox, output, shape): squares, hexagons, H3, random points");
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Gridded;

    fn plan(&self) -> Result<Plan> {
        self.check_arguments().map(|()| Plan::new())
    }

    fn run(&self) -> Result<Gridded> {
        let (extent, mut laid_out_in) = (self.area.read()?, None);
        let metres = self.size.map(|size| self.unit.unwrap_or_default().positive("size", size)).transpose()?;
        call::cite(match self.shape {
            Shape::H3 => {
                "Sahr, K., White, D. and Kimerling, A. J. (2003). Geodesic discrete global grid systems. Cartography and Geographic Information Science 30(2)."
            }
            Shape::Square | Shape::Hexagon => {
                "Snyder, J. P. (1987). Map Projections: A Working Manual. USGS Professional Paper 1395."
            }
            Shape::Random | Shape::Stratified => "Cochran, W. G. (1977). Sampling Techniques. Wiley.",
        });
        let written = match (metres, self.resolution, self.count.unwrap_or(0), &extent.raster) {
            (Some(metres), ..) => {
                let tiling = tiles::Tiling::new(&extent, metres, self.shape)?;
                laid_out_in = tiling.map_name();
                let flat = if self.shape == Shape::Stratified { GeometryType::Point } else { GeometryType::Polygon };
                let layer = self.layer(&[("row", "int32"), ("column", "int32")], flat, &extent.crs)?;
                layer.write(|put| tiling.write(self.keep.unwrap_or(Keep::Overlapping), self.seed, put))?
            }
            (_, Some(resolution), ..) => {
                let layer = self.layer(&[("h3", "text")], GeometryType::Polygon, &Crs::wgs84()?)?;
                layer.write(|put| h3::write(&extent, resolution, self.keep.unwrap_or(Keep::Centre), put))?
            }
            (.., count, Some(channel)) if self.by.is_none() => {
                let fields =
                    if self.shape == Shape::Stratified { &[("stratum", "int64"), ("name", "text")][..] } else { &[] };
                let sample = cell_sample::draw(channel, self.shape == Shape::Stratified, count, self.seed)?;
                self.layer(fields, GeometryType::Point, &extent.crs)?.write(|put| sample.write(channel, put))?
            }
            (.., count, _) => self.scatter(&extent, count)?,
        };
        if written.feature_count == 0 {
            bail!(
                "no_data",
                "No cell has its centre or its point in the area. Make them smaller, or pass keep: overlapping."
            );
        }
        Ok(Gridded { output: OutputRef::new(self.target.output.name(), json!({})), written, laid_out_in })
    }
}

impl VectorGrid {
    fn check_arguments(&self) -> Result<()> {
        let given = [self.size.is_some(), self.resolution.is_some(), self.count.is_some()];
        let (fits, needs) = match self.shape {
            Shape::Square | Shape::Hexagon => {
                (given == [true, false, false] && self.by.is_none(), "size, and may take keep")
            }
            Shape::H3 => (given == [false, true, false] && self.by.is_none(), "resolution, and may take keep"),
            Shape::Random => (given == [false, false, true] && self.by.is_none() && self.keep.is_none(), "count"),
            Shape::Stratified => {
                let fits = given == [false, false, true] || (given == [true, false, false] && self.by.is_none());
                (fits && self.keep.is_none(), "either size, or count and perhaps by")
            }
        };
        if fits {
            Ok(())
        } else {
            Err(err_argument!("The shape {} takes {needs}. Give just those.", spelled(self.shape)))
        }
    }

    /// With an id from 0 before these fields.
    fn layer(&self, fields: &[(&str, &str)], flat: GeometryType, crs: &Crs) -> Result<NewLayer> {
        let code = |(name, dtype): &(&str, &str)| {
            (
                Field::new(*name, dtype),
                (*dtype != "text").then(|| Quantity::derived(Kind::Identifier, "it numbers a grid's features")),
            )
        };
        NewLayer::new(
            &self.target.output,
            &[("id", "int64")].iter().chain(fields).map(code).collect::<Vec<Added>>(),
            Some((flat, crs)),
        )
    }

    fn scatter(&self, extent: &Extent, count: usize) -> Result<Written> {
        let (field, strata) = match self.shape {
            Shape::Stratified => {
                extent.strata(self.by.as_ref()).map(|(dtype, strata)| (Some(("stratum", dtype)), strata))?
            }
            _ => (None, vec![(Value::Null, (0..extent.shapes.type_codes().len() as u32).collect())]),
        };
        check_count(strata.len() as f64 * count as f64)?;
        self.layer(field.as_slice(), GeometryType::Point, &extent.crs)?
            .write(|put| scatter::write(extent, &strata, field.is_some(), count, self.seed, put))
    }
}

fn check_count(count: f64) -> Result<()> {
    if count > MOST_FEATURES {
        bail!(
            "limit_exceeded",
            "That would be about {} features, and a call makes {MOST_FEATURES}. Ask for fewer or larger ones; size is in metres unless you pass unit.",
            rounded(count)
        );
    }
    Ok(())
}
