//! The grid that an image is computed on.

use crate::catalog::metres_per_unit;
use geowarrant_kit::ground::middle;
use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::covering;

/// A UTM zone and its two halves of neighbours.
const WIDEST_IN_UTM: f64 = 12.0;

pub struct Frame {
    pub crs: Crs,
    /// As the service takes it.
    spelling: (&'static str, String),
    pub grid: Grid,
    /// A cell's side in metres.
    pub scale: f64,
}

pub struct Wishes<'a> {
    pub crs: Option<&'a str>,
    pub scale: Option<f64>,
    pub max_side: Option<u32>,
    /// The catalog's cell size, in metres.
    pub listed_scale: Option<f64>,
}

/// A band's own grid.
struct Native {
    /// None where only Earth Engine knows its CRS.
    code: Option<String>,
    lattice: Affine,
    scale: f64,
}

impl Native {
    fn of((code, [a, b, c, d, e, f]): (String, [f64; 6])) -> Option<Self> {
        let crs = Some(code).filter(|code| code.starts_with("EPSG:")).and_then(|code| Crs::parse(&code).ok());
        let scale = a.hypot(d) * crs.as_ref().map_or(1.0, metres_per_unit);
        Some(Self { code: crs.map(|crs| crs.text()), lattice: Affine { a, b, c, d, e, f }, scale })
            .filter(|_| scale > 0.0)
    }
}

/// The key and value by which a request names a CRS.
pub fn spelling(given: &str, crs: &Crs) -> Result<(&'static str, String)> {
    match crs.id().filter(|id| id.starts_with("EPSG:")) {
        Some(code) => Ok(("crsCode", code)),
        None if ["PROJCS[", "GEOGCS["].iter().any(|start| given.trim_start().starts_with(start)) => {
            Ok(("crsWkt", given.to_owned()))
        }
        None => Err(err!(
            "unknown_crs",
            "Earth Engine takes an EPSG code or WKT 1, and {} is neither. Load in another CRS, and use raster_reproject.",
            crs.label()
        )),
    }
}

impl Frame {
    /// `grids` are the bands' own, and `area` is in WGS 84.
    pub fn choose(grids: Vec<(String, [f64; 6])>, area: &Geometries, wishes: &Wishes) -> Result<Self> {
        let native = grids.into_iter().filter_map(Native::of).min_by(|a, b| a.scale.total_cmp(&b.scale));
        let degrees = area.extent().ok_or_else(|| err_argument!("The area has no geometry. Give one that has."))?;
        let name = wishes
            .crs
            .map(str::to_owned)
            .or(native.as_ref().and_then(|native| native.code.clone()))
            .unwrap_or_else(|| usual_crs(&degrees));
        let crs = Crs::parse(&name)?;
        let extent = if crs.text() == "EPSG:4326" {
            Some(degrees)
        } else {
            area.densify(0.1)?.moved(&Crs::wgs84()?, &crs)?.extent()
        };
        let extent = extent.ok_or_else(|| {
            err!(
                "no_transformation",
                "The area cannot be placed in {}. Pass a smaller one, or another crs.",
                crs.label()
            )
        })?;

        let least = wishes
            .max_side
            .map(|side| extent.width().max(extent.height()) * metres_per_unit(&crs) / f64::from(side - 1));
        let own = wishes.scale.or(native.as_ref().map(|native| native.scale)).or(wishes.listed_scale);
        let scale = own.into_iter().chain(least).reduce(f64::max).filter(|scale| *scale > 0.0).ok_or_else(|| {
            err_argument!("The image is computed, and has no cell size of its own. Pass scale, in metres.")
        })?;
        let is_own = |native: &Native| {
            let is_upright = matches!(native.lattice.to_array(), [a, 0.0, _, 0.0, e, _] if a > 0.0 && e < 0.0);
            // The catalog rounds its cell sizes.
            is_upright && native.code == crs.id() && (native.scale / scale - 1.0).abs() < 1e-3
        };
        // Without the noise of the division.
        let side = format!("{:.11e}", scale / metres_per_unit(&crs)).parse().unwrap_or(f64::NAN);
        let lattice = native
            .filter(is_own)
            .map_or(Affine { a: side, b: 0.0, c: 0.0, d: 0.0, e: -side, f: 0.0 }, |native| native.lattice);
        Ok(Self {
            spelling: spelling(&name, &crs)?,
            grid: covering(&extent, lattice)?,
            scale: lattice.a * metres_per_unit(&crs),
            crs,
        })
    }

    /// A window of it, as a request's `grid`.
    pub fn part(&self, window: Window) -> Value {
        let Affine { a, c, e, f, .. } = self.grid.part(window).transform;
        json!({
            "dimensions": {"width": window.width, "height": window.height},
            "affineTransform": {"scaleX": a, "scaleY": e, "translateX": c, "translateY": f},
            self.spelling.0: self.spelling.1,
        })
    }
}

/// Square cells on the ground where one UTM zone will do.
fn usual_crs(area: &Bounds) -> String {
    let Point { x, y } = middle(area);
    match area.width() <= WIDEST_IN_UTM && area.min_y >= -80.0 && area.max_y <= 84.0 {
        true => {
            format!("EPSG:{}", if y < 0.0 { 32701 } else { 32601 } + ((wrap_longitude(x) + 180.0) / 6.0) as u32 % 60)
        }
        false => "EPSG:4326".to_owned(),
    }
}
