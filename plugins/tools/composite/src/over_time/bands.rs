//! The output's bands: their names, their order and what they hold.

use geowarrant_kit::prelude::*;
use geowarrant_series::{Analysis, Holds, Method, Product};

use super::RasterSeries;
use crate::canvas::name_of;

const MOST_DESCRIBED_BANDS: usize = 200;

pub struct Layout {
    pub canvas: Canvas,
    pub names: Vec<String>,
    /// For each band, its place among what the analysis gives.
    pub order: Vec<usize>,
}

fn quantity(holds: Holds, input: &Quantity) -> Quantity {
    let measure = |because: &str| Quantity::derived(Kind::Measure, because);
    match holds {
        Holds::Value => input.clone(),
        Holds::Difference => measure("it is a change over time").in_unit(input.unit.clone()).with_role("change"),
        Holds::Rate => measure("it is a change a year").with_role("trend"),
        Holds::Score => Quantity::derived(Kind::Score, "it is a statistic of a series"),
        Holds::Count => measure("it counts over time"),
        Holds::Angle => Quantity::derived(Kind::Angle, "it is a time of the year").in_unit(Some("degree")),
        Holds::Year => measure("it is a date").with_role("year"),
        Holds::Duration => measure("it is a length of time").in_unit(Some("year")),
    }
}

pub fn lay_out(
    call: &RasterSeries,
    scenes: &[Scene],
    dates: &[Date],
    analysis: &Analysis,
    grid: Grid,
) -> Result<Layout> {
    let (channels, is_dated) = (&scenes[0].channels, matches!(call.method, Method::Anomaly | Method::GapFill));
    let name = |band: usize| {
        Ok(Some(name_of(&scenes[0], band)?).filter(|own| !own.is_empty()).unwrap_or(format!("band{}", band + 1)))
    };
    let inputs = (0..channels.len()).map(name).collect::<Result<Vec<_>>>()?;
    let quantities = channels.iter().map(Channel::quantity).collect::<Result<Vec<_>>>()?;
    let mut products = Vec::from_iter(analysis.products(&inputs).into_iter().enumerate());
    if is_dated {
        products.sort_by_key(|(_, product)| product.slot);
    }
    let dtype = if call.method == Method::GapFill && channels[0].is_wide()? { "float64" } else { "float32" };
    let canvas = call.target.canvas_on(grid, channels[0].crs()?.as_ref(), products.len() as u32, dtype)?;
    let (mut names, mut held) = (Vec::new(), Vec::new());
    for (number, (_, Product { name, band, slot, holds })) in (1..).zip(&products) {
        let is_named = name.is_empty() || (channels.len() > 1 && call.method != Method::Ccdc);
        let own = band.filter(|_| is_named).map(|band| {
            if name.is_empty() && scenes[0].names.is_empty() && channels.len() == 1 { "value" } else { &inputs[band] }
        });
        let date = slot.map(|slot| match is_dated {
            true => dates[analysis.timeline.steps[slot][0]].to_string(),
            false => analysis.timeline.times[slot].to_string(),
        });
        names.push(
            Vec::from_iter(
                own.into_iter().chain([name.as_str()]).chain(date.as_deref()).filter(|part| !part.is_empty()),
            )
            .join(" "),
        );
        let input = &quantities[band.unwrap_or(0)];
        let made = quantity(*holds, input);
        let per_year = format!("{} per year", input.unit.as_deref().unwrap_or_default());
        let unit = if *holds == Holds::Rate { per_year.trim() } else { made.unit.as_deref().unwrap_or_default() };
        canvas.layout.set_label(number, &names[names.len() - 1], unit);
        held.extend((held.len() < MOST_DESCRIBED_BANDS).then_some(made));
    }
    if is_dated {
        canvas.layout.mark_as_dated(Period::of(&channels[0].raster));
    }
    canvas.keep_bands_apart()?;
    Ok(Layout { canvas: canvas.holding(held), names, order: products.into_iter().map(|(place, _)| place).collect() })
}
