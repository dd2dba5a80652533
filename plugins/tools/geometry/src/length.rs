//! A distance or tolerance, on the ground or in the CRS's own unit.

use geowarrant_kit::prelude::*;

pub struct Length {
    /// In metres if there is a `ground`, and otherwise in the CRS's unit.
    pub amount: f64,
    pub ground: Option<Crs>,
    /// What the caller's number is in.
    pub unit_name: String,
    given: f64,
    is_stated: bool,
}

impl Length {
    pub fn new(given: f64, unit: Option<LengthUnit>, layer: &Layer, source: &VectorSource) -> Result<Self> {
        let Some(unit) = unit else {
            let unit_name = layer.crs()?.map_or("unknown".to_owned(), |crs| crs.unit().name);
            if unit_name != "metre" {
                warning!(
                    "distance_in_crs_units",
                    "No unit was given, so {given} is in the unit of the coordinates ({unit_name}). Pass unit for a distance on the ground."
                );
            }
            return Ok(Self { amount: given, ground: None, unit_name, given, is_stated: false });
        };
        let metres = unit.metres();
        let crs = Crs::required(layer.crs()?, source.uri.name())?;
        // A local CRS is taken as flat.
        let (amount, ground) = if crs.kind() == "local" {
            (given * metres / crs.unit().factor, None)
        } else {
            (given * metres, Some(crs))
        };
        Ok(Self { amount, ground, unit_name: report::spelled(unit), given, is_stated: true })
    }

    pub fn plan(&self, source: &VectorSource) -> Plan {
        Plan::new()
            .decide("distance", json!({"unit": self.unit_name, "distance": self.given}), source)
            .with_all(facts::Distance { on_the_ground: self.is_stated })
    }
}
