//! Which stored values are missing, and how the others are unpacked (CF conventions, sections 2.5.1 and 8.1).

use super::Tags;
use crate::cells::Dtype;

#[derive(Clone, Default)]
pub struct Coding {
    /// The first is the band's nodata value.
    pub missing: Vec<f64>,
    /// Of the stored values, where it leaves out any that the type can hold.
    pub range: Option<[f64; 2]>,
    pub scale: f64,
    pub offset: f64,
    /// The file's `scale_factor` is what the values were multiplied by.
    pub is_divisor: bool,
}

impl Coding {
    /// `fill` is the format's own nodata value.
    pub fn declared(attributes: &Tags, dtype: Dtype, fill: Option<f64>, is_hdf4: bool) -> Self {
        let (scale, offset) =
            (attributes.number("scale_factor").unwrap_or(1.0), attributes.number("add_offset").unwrap_or(0.0));
        let span = 2f64.powi(8 * dtype.bytes as i32);
        let is_reinterpreted = attributes.get("_Unsigned").is_some() && !dtype.is_float();
        let meant = |value: f64| {
            [value, value + span, value - span]
                .into_iter()
                .find(|own| is_reinterpreted && dtype.can_hold(*own))
                .unwrap_or(value)
        };
        let declared = ["_FillValue", "missing_value"].into_iter().flat_map(|name| attributes.numbers(name));
        let mut missing = Vec::new();
        for value in fill
            .into_iter()
            .chain(declared)
            .map(meant)
            .filter(|value| dtype.can_hold(*value))
            .map(|value| dtype.nearest(value))
        {
            missing.extend(missing.iter().all(|known: &f64| known.total_cmp(&value).is_ne()).then_some(value));
        }
        let range = valid_range(attributes, dtype, [scale, offset], meant);
        // MODIS land products give 10000 for a reflectance that is stored in ten-thousandths.
        let is_divisor = range.is_some_and(|[_, high]| {
            let spans_one_unit = scale >= 1000.0 && (scale / 2.0..=scale * 10.0).contains(&high);
            !dtype.is_float()
                && offset == 0.0
                && scale >= 10.0
                && scale.log10().fract() == 0.0
                && (is_hdf4 || spans_one_unit)
        });
        // MODIS atmosphere products subtract their offset, such as -15000, before they scale.
        let is_subtracted = is_hdf4 && scale < 1.0 && offset.abs() >= 1000.0 && offset.fract() == 0.0;
        let offset = if is_subtracted { -offset * scale } else { offset };
        let [least, most] = dtype.limits();
        let range = range.filter(|[low, high]| *low > least || *high < most);
        if let Some([_, high]) = range.filter(|_| missing.is_empty()) {
            missing.push(if dtype.is_float() {
                f64::NAN
            } else if high < most {
                most
            } else {
                least
            });
        }
        Self { missing, range, scale: if is_divisor { scale.recip() } else { scale }, offset, is_divisor }
    }

    /// Of values that need no unpacking, with NaN for the missing.
    pub fn plain() -> Self {
        Self { missing: vec![f64::NAN], scale: 1.0, ..Self::default() }
    }

    /// With NaN for the missing.
    pub fn unpack(&self, stored: f64) -> f64 {
        let is_missing =
            self.missing.contains(&stored) || self.range.is_some_and(|[low, high]| stored < low || stored > high);
        if is_missing { f64::NAN } else { stored * self.scale + self.offset }
    }
}

/// As stored values. Reals beside packed integers are unpacked ones, unless no packed value could come near them.
fn valid_range(
    attributes: &Tags,
    dtype: Dtype,
    [scale, offset]: [f64; 2],
    meant: impl Fn(f64) -> f64,
) -> Option<[f64; 2]> {
    let ends = match attributes.numbers("valid_range")[..] {
        [low, high] => [Some(low), Some(high)],
        _ => ["valid_min", "valid_max"].map(|name| attributes.number(name)),
    };
    let are_reals = ["valid_range", "valid_min", "valid_max"]
        .iter()
        .any(|name| attributes.get(name).is_some_and(|text| text.contains(['.', 'e'])));
    let packed = ends.map(|end| Some((end? - offset) / scale));
    let [least, most] = dtype.limits();
    let could_be_stored = ends.iter().flatten().all(|end| dtype.can_hold(meant(*end)));
    let is_near = packed.iter().flatten().all(|end| end.abs() <= 2.0 * (most - least));
    let is_unpacked =
        !dtype.is_float() && (scale, offset) != (1.0, 0.0) && ((are_reals && is_near) || !could_be_stored);
    let [low, high] = match is_unpacked {
        // A value that was packed from the very limit is the nearest whole number to it.
        true if scale < 0.0 => [packed[1], packed[0]].map(|end| end.map(f64::round)),
        true => packed.map(|end| end.map(f64::round)),
        false => ends.map(|end| end.map(|end| dtype.nearest(meant(end)))),
    };
    let range = [low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)];
    (ends != [None; 2] && range[0] < range[1]).then_some(range)
}

impl Coding {
    pub fn note(&self, path: &geowarrant_workspace::CheckedPath) -> Option<geowarrant_protocol::Warning> {
        let factor = self.scale.recip().round();
        let message = format!(
            "The scale_factor of {path}, {factor}, would put its values far outside their valid range, so they are divided by it, as in MODIS products. Pass scaled: false for the stored values."
        );
        self.is_divisor.then(|| super::note("scale_is_divisor", message))
    }
}
