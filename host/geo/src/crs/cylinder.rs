//! Maps that repeat sideways. Data across the antimeridian may run on past their edge.

use geowarrant_protocol::Result;
use serde_json::{Value, json};

use super::{Crs, Transformer};

/// PROJ's names for the projections whose x grows evenly with longitude.
const CYLINDRICAL: &[&str] = &["merc", "webmerc", "eqc", "cea", "mill", "gall", "cc"];
/// EPSG's codes for two parameters of those.
const CENTRAL_MERIDIAN: u32 = 8802;
const FALSE_EASTING: u32 = 8806;

impl Crs {
    /// How far apart two x coordinates of one place are. None where the map does not repeat.
    pub fn period(&self) -> Option<f64> {
        if self.kind == "geographic" {
            return Some((std::f64::consts::TAU / self.unit.1).round());
        }
        let projection = self.proj_string.as_ref()?.split(' ').find_map(|word| word.strip_prefix("+proj="))?;
        let base = CYLINDRICAL.contains(&projection).then(|| self.geographic().ok())??;
        let quarter = base.period()? / 4.0;
        let places = [-1.5, -0.5, 0.5].map(|quarters| [quarters * quarter, 0.0]);
        let points = Transformer::new(&base, self, None).ok()?.transform(&places).ok()?;
        // The edge of the map may lie in one of the two steps.
        points.array_windows().map(|[from, to]| 4.0 * (to[0] - from[0]).abs()).reduce(f64::min)
    }

    /// The same coordinates on a map whose edge lies opposite the middle of `[west, east]`, if that runs past its own.
    pub(crate) fn spanning(self, [west, east]: [f64; 2]) -> Result<Self> {
        let reach = west.abs().max(east.abs()) * self.unit.1;
        let may_overhang = self.kind == "projected" && self.semi_axes.is_some_and(|(major, _)| reach > major);
        let Some(period) = may_overhang.then(|| self.period()).flatten() else { return Ok(self) };
        let (mut whole, middle) = (self.to_json()?, west.midpoint(east));
        let pointer = ["/source_crs/components/0", "/source_crs", "/components/0", ""]
            .into_iter()
            .find(|pointer| whole.pointer(pointer).is_some_and(|part| part["conversion"].is_object()));
        let Some(map) = pointer.and_then(|pointer| whole.pointer_mut(pointer)) else { return Ok(self) };
        let Some(parameters) = map["conversion"]["parameters"].as_array_mut() else { return Ok(self) };
        // In degrees or metres, and where it stands.
        let find = |code: u32| {
            let at = parameters.iter().position(|parameter| parameter["id"]["code"] == code)?;
            let factor = parameters[at]["unit"]["conversion_factor"].as_f64();
            let factor = factor.map_or(1.0, |factor| if code == FALSE_EASTING { factor } else { factor.to_degrees() });
            Some((at, parameters[at]["value"].as_f64()? * factor))
        };
        let (Some((meridian_at, meridian)), Some((easting_at, easting))) =
            (find(CENTRAL_MERIDIAN), find(FALSE_EASTING))
        else {
            return Ok(self);
        };
        let offset = middle - easting / self.unit.1;
        if offset.abs() + (east - west).abs() / 2.0 < period * (0.5 + 1e-9) || offset.abs() < period * 1e-9 {
            return Ok(self);
        }
        let meridian = (meridian + 360.0 * offset / period + 180.0).rem_euclid(360.0) - 180.0;
        for (at, value, unit) in [(meridian_at, meridian, "degree"), (easting_at, middle * self.unit.1, "metre")] {
            (parameters[at]["value"], parameters[at]["unit"]) = (json!(value), json!(unit));
        }
        // PROJ would take a code at its word.
        rename(&mut map["conversion"]);
        rename(map);
        rename(&mut whole);
        Self::parse(&self.registry, &whole.to_string())
    }
}

fn rename(definition: &mut Value) {
    definition.as_object_mut().into_iter().for_each(|members| {
        members.retain(|name, _| !["id", "area", "bbox", "scope", "usages"].contains(&name.as_str()));
        members.entry("name").and_modify(|name| *name = json!("unknown"));
    });
}
