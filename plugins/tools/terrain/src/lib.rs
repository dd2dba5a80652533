//! `raster_terrain`.

mod references;
mod surface;

use geowarrant_kit::prelude::*;

use surface::{Light, Surface};

plugin! { name: "terrain", tools: [RasterTerrain] }

/// In degrees. A UTM zone stays within it, short of the Arctic.
const NOTABLE_CONVERGENCE: f64 = 5.0;

/// Derive slope, aspect, hillshade, curvature, tpi, tri or roughness from a DEM. Cell sizes are measured on the ground,
/// so any CRS will do: do not reproject first.
#[input]
struct RasterTerrain {
    #[arg(flatten)]
    source: RasterSource,
    /// The band to read. Default 1.
    band: Option<u32>,
    #[arg(flatten)]
    target: RasterTarget,
    /// What to derive. tpi is the height above the neighbours, and tri the ruggedness.
    product: Product,
    /// The unit of slope. Default degrees.
    unit: Option<SlopeUnit>,
    /// The unit of the heights. Default: the file's, or else the CRS's, or metres.
    z_unit: Option<HeightUnit>,
    /// What aspect and azimuth count from. Default: grid, if near true.
    north: Option<North>,
    /// The direction of the hillshade's sun, in degrees. Default 315.
    azimuth: Option<f64>,
    /// The sun's height above the horizon, in degrees. Default 45.
    #[arg(range = 0..=90)]
    altitude: Option<f64>,
    /// Exaggerates a hillshade.
    #[arg(range = 0..)]
    z_factor: Option<f64>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Product {
    Slope,
    Aspect,
    Hillshade,
    Curvature,
    Tpi,
    Tri,
    Roughness,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum SlopeUnit {
    Degrees,
    Percent,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum North {
    Grid,
    True,
}

#[output]
struct Derived {
    #[field(flatten)]
    produced: Produced,
    /// What was derived.
    product: Product,
    /// Of the output's values; null for a hillshade.
    unit: Option<String>,
    /// What the heights were taken to be in.
    z_unit: HeightUnit,
    /// What aspect or the sun's azimuth count from.
    north: Option<North>,
}

impl Tool for RasterTerrain {
    const INDEX_LINE: Option<&str> =
        Some("(uri, product, unit): slope, aspect, hillshade, curvature, tpi, tri, roughness");
    const DOMAINS: &[&str] = &["quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Derived;

    fn plan(&self) -> Result<Plan> {
        self.check_arguments()?;
        let dem = self.source.channel(self.band)?;
        dem.require_surface("not_elevation", "it holds no heights. Give a DEM")?;
        let quantity = dem.surface()?;
        let fault = match self.product {
            Product::Slope => quantity.check(Operation::Slope),
            // Coarse cells make a picture or a direction general, and not wrong.
            Product::Aspect | Product::Hillshade => {
                quantity.check(Operation::Slope).filter(|fault| fault.code != "smoothed_surface")
            }
            Product::Curvature => quantity.check(Operation::Slope).or(quantity.check(Operation::Texture)),
            Product::Tpi | Product::Tri | Product::Roughness => quantity.check(Operation::Texture),
        };
        let fault = fault.or_else(|| self.z_unit?.contradicts(&quantity));
        Ok(Plan::new().unless(&spelled(self.product), fault, [dem.dataset]))
    }

    fn run(&self) -> Result<Derived> {
        let (dem, product) = (self.source.channel(self.band)?.into_heights()?, self.product);
        let needs_ground = !matches!(product, Product::Tpi | Product::Tri | Product::Roughness);
        let footprints = needs_ground.then(|| dem.footprints()).transpose()?;
        let z_unit = self.z_unit.map_or_else(|| HeightUnit::of(&dem), Ok)?;
        let is_turned = footprints.as_ref().is_some_and(|footprints| footprints.convergence() > NOTABLE_CONVERGENCE);
        // A hillshade is lit for the reader of the map.
        let usual_north = if is_turned && product == Product::Aspect { North::True } else { North::Grid };
        let north = matches!(product, Product::Aspect | Product::Hillshade).then(|| self.north.unwrap_or(usual_north));
        let unit = self.output_unit(z_unit);
        let canvas = self.canvas(&dem, unit.as_deref())?;

        product.reference().into_iter().for_each(call::cite);
        dem.require_no_fill(|_| false)?;
        match dem.quantity()?.support.map(|support| support.cells_across) {
            Some(across @ 1.5..) => warning!(
                "refined_surface",
                "The DEM was measured on cells {} times as wide, and has no more detail than those.",
                rounded(across)
            ),
            Some(across @ ..0.6) => warning!(
                "smoothed_surface",
                "The DEM was made {} times coarser, so slopes are gentler than on the original.",
                rounded(across.recip())
            ),
            _ => {}
        }
        if footprints.as_ref().is_some_and(|footprints| footprints.has_gaps()) {
            call::warn(
                "off_the_earth",
                "Part of the grid lies off the Earth. Cells at that edge have no size, and are nodata.",
            );
        }
        let surface = Surface {
            product,
            in_percent: self.unit == Some(SlopeUnit::Percent),
            metres_per_height: z_unit.metres() * self.z_factor.unwrap_or(1.0),
            from_true_north: north == Some(North::True),
            light: Light::new(self.azimuth.unwrap_or(315.0), self.altitude.unwrap_or(45.0)),
            footprints,
        };
        call::begin_step("Computing", 0.98);
        Ok(Derived { produced: dem.blocks().halo(1).paint(&surface, &canvas, drop)?, product, unit, z_unit, north })
    }
}

impl RasterTerrain {
    /// An argument that is ignored would leave the caller believing in it.
    fn check_arguments(&self) -> Result<()> {
        let has_sun = self.azimuth.is_some() || self.altitude.is_some() || self.z_factor.is_some();
        match self.product {
            product if has_sun && product != Product::Hillshade => Err(Error::invalid_argument(
                "azimuth, altitude and z_factor are for a hillshade. Leave them out; for heights in feet pass z_unit.",
            )),
            product if self.unit == Some(SlopeUnit::Percent) && product != Product::Slope => {
                Err(Error::invalid_argument("unit is for slope. Leave it out."))
            }
            _ => Ok(()),
        }
    }

    fn output_unit(&self, z_unit: HeightUnit) -> Option<String> {
        let name = match self.product {
            Product::Slope if self.unit == Some(SlopeUnit::Percent) => "percent",
            Product::Slope | Product::Aspect => "degrees",
            Product::Hillshade => return None,
            Product::Curvature => "1/100 m",
            Product::Tpi | Product::Tri | Product::Roughness => return json!(z_unit).as_str().map(str::to_owned),
        };
        Some(name.to_owned())
    }

    fn canvas(&self, dem: &Channel, unit: Option<&str>) -> Result<Canvas> {
        let canvas = match self.product {
            Product::Hillshade => self.target.canvas(dem, "uint8")?.with_nodata(Some(0.0)),
            _ => self.target.canvas(dem, "float32")?,
        };
        canvas.layout.set_label(1, &report::spelled(self.product), unit.unwrap_or_default());
        let (kind, role) = match self.product {
            Product::Slope if self.unit == Some(SlopeUnit::Percent) => (Kind::Measure, "slope"),
            Product::Slope => (Kind::Angle, "slope"),
            Product::Aspect => (Kind::Angle, "direction"),
            Product::Hillshade => (Kind::Measure, "hillshade"),
            Product::Curvature => (Kind::Measure, "curvature"),
            Product::Tpi | Product::Tri | Product::Roughness => (Kind::Measure, "ruggedness"),
        };
        Ok(canvas.holding([Quantity::derived(kind, format!("it is a DEM's {}", spelled(self.product)))
            .in_unit(unit)
            .with_role(role)]))
    }
}
