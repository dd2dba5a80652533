//! What a method of `raster_series`, with its defaults, makes of each line of a chart.

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::spectral_role;
use geowarrant_series::{Analysis, Method, Options, Traits};

type Line = (String, Vec<Option<f64>>);

/// `quantity` is what all the lines are of, if they are of one thing.
pub fn of(
    method: Method,
    steps: &[(Option<Date>, String)],
    lines: &[Line],
    quantity: Option<&str>,
) -> Result<Vec<Line>> {
    let dates: Option<Vec<Date>> = steps.iter().map(|(date, _)| *date).collect();
    let dates = dates.ok_or_else(|| err_argument!("A fit needs a date for each step. Pass dates."))?;
    let fit = |(name, values): &Line| {
        let role = spectral_role(quantity.unwrap_or(name)).map(str::to_owned);
        let traits = Traits { role, span: Span::of(values.iter().flatten().copied()) };
        let analysis = Analysis::new(method, &Options::default(), &dates, &[traits])?;
        let (timeline, mut fitted) = (&analysis.timeline, vec![None; values.len()]);
        let series = timeline.gather(|step| values[step].unwrap_or(f64::NAN));
        for (steps, value) in timeline.steps.iter().zip(analysis.fitted(&series)) {
            steps.iter().for_each(|step| fitted[*step] = Some(value).filter(|own| own.is_finite()));
        }
        if fitted.iter().all(Option::is_none) {
            warning!("too_few_values", "{name} has too few values for a fit.");
        }
        Ok((format!("{name}, {}", spelled(method)), fitted))
    };
    method.reference(&Options::default()).iter().for_each(|reference| call::cite(reference));
    lines.iter().map(fit).collect()
}
