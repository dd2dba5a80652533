//! What a DEM's heights are in.

use crate::prelude::*;

/// What heights are in.
#[value]
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum HeightUnit {
    M,
    Dm,
    Cm,
    Mm,
    Km,
    Ft,
    UsFt,
}

impl HeightUnit {
    pub fn metres(self) -> f64 {
        match self {
            Self::M => 1.0,
            Self::Dm => 0.1,
            Self::Cm => 0.01,
            Self::Mm => 0.001,
            Self::Km => 1000.0,
            Self::Ft => crate::LengthUnit::Ft.metres(),
            Self::UsFt => 1200.0 / 3937.0,
        }
    }

    /// The band's unit, or else that of a vertical CRS, or else that of the map.
    pub fn of(dem: &Channel) -> Result<Self> {
        let quantity = dem.raster.quantity(&dem.dataset, dem.index)?;
        let known = quantity.unit.filter(|_| quantity.evidence != crate::quantity::Evidence::Guessed);
        let (declared, crs) = (known.or(dem.band()?.unit()), dem.raster.crs()?);
        if let Some(unit) = declared.as_deref().and_then(Self::named) {
            return Ok(unit);
        }
        if let Some(name) = crs.as_ref().and_then(Crs::vertical_name) {
            // EPSG names every height that is not in metres by its unit.
            return Ok(name.rsplit_once('(').and_then(|(_, unit)| Self::named(unit)).unwrap_or(Self::M));
        }
        let of_map = crs.filter(|crs| !crs.is_geographic()).and_then(|crs| Self::named(&crs.unit().name));
        let unit = of_map.filter(|unit| matches!(unit, Self::Ft | Self::UsFt)).unwrap_or(Self::M);
        let because = match (declared, unit) {
            (Some(name), _) => format!("gives its unit as {:?}, which is no length", report::clip(&name, 40)),
            (None, Self::M) => return Ok(unit),
            (None, _) => "does not say what its heights are in, and its map is in feet".to_owned(),
        };
        warning!(
            "z_unit_assumed",
            "{} {because}, so {} was assumed. Pass z_unit if that is wrong.",
            dem.name(),
            json!(unit)
        );
        Ok(unit)
    }

    /// The fault of taking heights to be in this unit, where the file, its name or the tool that wrote it says another.
    pub fn contradicts(self, heights: &Quantity) -> Option<Fault> {
        let known = heights.unit.as_deref().and_then(Self::named)?;
        let fault = heights.fault("wrong_conversion", &format!("But z_unit is {}.", spelled(self)));
        ((known.metres() / self.metres() - 1.0).abs() > 1e-3)
            .then(|| fault.better("leave z_unit out", "takes that unit"))
    }

    /// The length that a unit's name speaks of, if any.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace("meter", "metre");
        let words: Vec<_> = name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        words.iter().find_map(|word| {
            match word.strip_suffix("s").filter(|stem| stem.ends_with("metre")).unwrap_or(word) {
                "m" | "metre" | "masl" | "gpm" => Some(Self::M),
                "dm" | "decimetre" => Some(Self::Dm),
                "cm" | "centimetre" => Some(Self::Cm),
                "mm" | "millimetre" => Some(Self::Mm),
                "km" | "kilometre" => Some(Self::Km),
                "ftus" => Some(Self::UsFt),
                "ft" | "foot" | "feet" => Some(if words.contains(&"us") { Self::UsFt } else { Self::Ft }),
                _ => None,
            }
        })
    }
}
