//! `raster_contour`.

mod chains;
mod polygons;
mod squares;
mod writing;

use geowarrant_kit::prelude::*;

use squares::Tracing;

plugin! { name: "contour", tools: [RasterContour] }

const MAX_LEVELS: usize = 10_000;

/// Trace contour lines, with a `level` field, or the bands between them as polygons, with `min` and `max`.
#[input]
struct RasterContour {
    #[arg(flatten)]
    source: RasterSource,
    /// The band to read. Default 1.
    band: Option<u32>,
    #[arg(flatten)]
    target: VectorTarget,
    /// The step between levels, in the values' unit.
    interval: Option<f64>,
    /// A level that the intervals count from. Default 0.
    base: Option<f64>,
    /// The levels to trace, in place of interval.
    #[arg(length = 1..=2000)]
    levels: Option<Vec<f64>>,
    /// Trace lines, the default, or the bands between them.
    kind: Option<Kind>,
    /// false reads stored values, without scale and offset.
    scaled: Option<bool>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Lines,
    Bands,
}

#[output]
struct Contoured {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// What was written.
    kind: Kind,
    /// How many levels lie within the values.
    level_count: usize,
    /// The first 200 of them.
    levels: Vec<f64>,
}

impl Tool for RasterContour {
    const INDEX_LINE: Option<&str> = Some("(uri, output, interval or levels): contour lines or bands");
    const DOMAINS: &[&str] = &["threshold"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Contoured;

    fn plan(&self) -> Result<Plan> {
        let method = match (self.interval, &self.levels, self.base) {
            (Some(interval), None, _) if interval > 0.0 => "interval",
            (None, Some(_), None) => "levels",
            _ => bail_argument!("Pass either levels, or an interval above 0 and perhaps a base."),
        };
        let (channel, ..) = self.prepare()?;
        let context = facts::Threshold {
            band: Some(channel.index),
            scaled: self.scaled,
            values: self.levels.clone(),
            interval: self.interval,
            base: self.base,
            interpolates: true,
            ..Default::default()
        };
        Ok(Plan::new().decide("threshold", json!({"method": method}), &channel.dataset).with_all(context))
    }

    fn run(&self) -> Result<Contoured> {
        let ((channel, layer, mut export), kind) = (self.prepare()?, self.kind.unwrap_or(Kind::Lines));
        channel.require_no_fill(|_| false)?;
        channel.require_surface("not_a_surface", "the values between its cells mean nothing. Use raster_polygonize")?;
        let level = Quantity::derived(geowarrant_kit::quantity::Kind::Measure, "it is the level of a contour");
        let level = level.in_unit(channel.quantity()?.unit).with_role("level");
        layer.fields().iter().for_each(|field| layer.set_quantity(&field.name, &level));
        call::begin_step("Finding the range", 0.15);
        let no_data = || err!("no_data", "{} has no cell with data. Check its nodata value.", channel.name());
        let (range, is_single) = (channel.extremes()?.range().ok_or_else(no_data)?, channel.is_single()?);
        let stored = |level: &f64| if is_single { f64::from(*level as f32) } else { *level };
        let mut levels = self.levels(range)?;
        levels.retain(|level| stored(level) > range.0 && stored(level) <= range.1);
        if let Some(given) = self.levels.as_ref().filter(|given| (1..given.len()).contains(&levels.len())) {
            let [low, high] = [range.0, range.1].map(report::rounded);
            warning!(
                "levels_not_crossed",
                "{} of the levels lie outside the values, {low} to {high}.",
                given.len() - levels.len()
            );
        }
        levels.dedup_by_key(|level| stored(level));
        let tracing = Tracing {
            levels: levels.iter().map(stored).collect(),
            makes_bands: kind == Kind::Bands,
            size: [channel.grid.size.width, channel.grid.size.height],
        };

        call::begin_step("Tracing", 0.98);
        let (written, ()) = export.write(|sink| {
            writing::trace(Drawing::new(&layer, None, sink, channel.grid.transform), &channel, &tracing, &levels, range)
        })?;
        if written.feature_count == 0 {
            warning!(
                "empty_output",
                "No level is crossed: the values run from {} to {}.",
                report::rounded(range.0),
                report::rounded(range.1)
            );
        }
        let level_count = levels.len();
        levels.truncate(200);
        Ok(Contoured {
            output: OutputRef::new(self.target.output.name(), json!({"kind": kind})),
            written,
            kind,
            level_count,
            levels,
        })
    }
}

impl RasterContour {
    fn prepare(&self) -> Result<(Channel, Layer, Export)> {
        let (channel, output) = (self.source.channel(self.band)?.scaled_if(self.scaled), self.target.output.name());
        let (names, shape): (&[&str], _) = if self.kind == Some(Kind::Bands) {
            (&["min", "max"], GeometryType::Polygon)
        } else {
            (&["level"], GeometryType::LineString)
        };
        let fields: Vec<_> = names.iter().map(|name| Field::new(*name, "float64")).collect();
        let layer = Layer::define(output, None, &fields, Some(shape.code()))?;
        let export = Export::in_crs(output, &layer, channel.crs()?)?;
        Ok((channel, layer, export))
    }

    /// In order, and at least all that lie in the range.
    fn levels(&self, (low, high): (f64, f64)) -> Result<Vec<f64>> {
        let (Some(interval), base) = (self.interval, self.base.unwrap_or(0.0)) else {
            let mut levels = self.levels.clone().unwrap_or_default();
            levels.sort_by(f64::total_cmp);
            return Ok(levels);
        };
        let (first, count) = (((low - base) / interval).floor(), (high - low) / interval);
        if count > MAX_LEVELS as f64 {
            let [low, high] = [low, high].map(report::rounded);
            bail!(
                "limit_exceeded",
                "The values run from {low} to {high}, which at this interval is more than {MAX_LEVELS} levels. Widen it, or pass src_nodata if an end marks missing data."
            );
        }
        // So that three times 0.1 is 0.3.
        let tidy = |level: f64| {
            if level.abs() < interval * 1e-12 { 0.0 } else { format!("{level:.13e}").parse().unwrap_or(level) }
        };
        Ok((0..count as u32 + 3).map(|step| tidy(base + (first + f64::from(step)) * interval)).collect())
    }
}
