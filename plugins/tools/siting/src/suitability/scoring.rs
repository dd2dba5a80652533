//! Turning criteria into scores, and adding them up under constraints.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

#[input]
pub struct Criterion {
    #[arg(flatten)]
    pub raster: InputBand,
    /// How much it counts beside the others.
    #[arg(range = 0..)]
    pub weight: f64,
    /// Scores it from 0 to 1 between its lowest and highest cell, with this end the better.
    prefer: Option<End>,
    /// The value that scores 1, as do all beyond it. Goes with worst.
    best: Option<f64>,
    /// The value that scores 0, as do all beyond it.
    worst: Option<f64>,
    /// [value, score] pairs in rising order of value, with straight lines between.
    curve: Option<Vec<[f64; 2]>>,
    /// A score for each class, by its code or name. Without any of these ways, the values are the scores.
    scores: Option<BTreeMap<String, f64>>,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum End {
    High,
    Low,
}

#[message]
#[derive(PartialEq)]
pub enum Scoring {
    Raw,
    Between { worst: f64, best: f64 },
    Curve(Vec<[f64; 2]>),
    Classes(Vec<[f64; 2]>),
}

impl Criterion {
    /// `range` gives the channel's lowest and highest value.
    pub fn scoring(
        &self,
        name: &str,
        channel: &Channel,
        range: impl FnOnce() -> Result<Option<(f64, f64)>>,
    ) -> Result<Scoring> {
        Ok(match (self.prefer, self.worst, self.best, &self.curve, &self.scores) {
            (None, None, None, None, None) => Scoring::Raw,
            (prefer, Some(worst), Some(best), None, None)
                if worst != best && prefer.is_none_or(|end| (end == End::High) == (best > worst)) =>
            {
                Scoring::Between { worst, best }
            }
            (Some(end), None, None, None, None) => {
                let (low, high) = range()?.unwrap_or_default();
                if end == End::High {
                    Scoring::Between { worst: low, best: high }
                } else {
                    Scoring::Between { worst: high, best: low }
                }
            }
            (None, None, None, Some(curve), None) if curve.len() > 1 && curve.is_sorted_by(|a, b| a[0] < b[0]) => {
                Scoring::Curve(curve.clone())
            }
            (None, None, None, None, Some(scores)) => {
                let names = channel.band()?.class_names();
                let code = |(key, score): (&String, &f64)| {
                    let named =
                        names.iter().find(|class| class.name.eq_ignore_ascii_case(key)).map(|class| class.value);
                    let code = key.trim().parse().ok().or(named).map(|code| [code, *score]);
                    code.ok_or_else(|| {
                        err_argument!("{name} has no class {:?}. raster_stats lists its classes.", clip(key, 60))
                    })
                };
                let mut codes = scores.iter().map(code).collect::<Result<Vec<_>>>()?;
                codes.sort_by(|a, b| a[0].total_cmp(&b[0]));
                Scoring::Classes(codes)
            }
            _ => bail_argument!(
                "Score {name} in one way: by prefer, by a worst and a best that differ, by a curve of rising values, or by scores."
            ),
        })
    }

    pub fn faults(&self, scoring: &Scoring, quantity: &Quantity, span: Option<Span>) -> Vec<Fault> {
        let is_by_order =
            !(matches!(scoring, Scoring::Classes(_)) || (quantity.kind == Kind::Angle && self.curve.is_some()));
        let order =
            quantity.check(Operation::Rank).filter(|_| is_by_order).map(|fault| Fault::new(&fault.code, fault.message));
        let order = order.map(|fault| {
            fault.better("scores for classes, or a curve for directions", "says what each value is worth")
        });
        order.into_iter().chain(cuts([self.worst, self.best], quantity, span)).collect()
    }
}

fn cuts(ends: [Option<f64>; 2], quantity: &Quantity, span: Option<Span>) -> Option<Fault> {
    ends.into_iter().flatten().find_map(|at| quantity.check(Operation::Cut(at, span?)))
}

#[inline]
fn between(worst: f64, best: f64, value: f64) -> f64 {
    ((value - worst) / (best - worst)).clamp(0.0, 1.0)
}

impl Scoring {
    /// NaN for nodata, and for a class without a score.
    #[inline]
    pub fn score(&self, value: f64) -> f64 {
        match self {
            Self::Raw => value,
            // Where all cells are alike, none is worse.
            Self::Between { worst, best } if worst == best => 1.0 + 0.0 * value,
            Self::Between { worst, best } => between(*worst, *best, value),
            Self::Curve(curve) => {
                let after = curve.partition_point(|[at, _]| *at < value).clamp(1, curve.len() - 1);
                let ([from, first], [to, second]) = (curve[after - 1], curve[after]);
                first + (second - first) * ((value - from) / (to - from)).clamp(0.0, 1.0)
            }
            Self::Classes(codes) => codes
                .binary_search_by(|[code, _]| code.total_cmp(&(value + 0.0)))
                .map_or(f64::NAN, |place| codes[place][1]),
        }
    }

    /// The lowest and highest score that it can give.
    pub fn scale(&self) -> Option<[f64; 2]> {
        match self {
            Self::Raw => None,
            Self::Between { .. } => Some([0.0, 1.0]),
            Self::Curve(pairs) | Self::Classes(pairs) => {
                Span::of(pairs.iter().map(|[_, score]| *score)).map(|span| [span.low, span.high])
            }
        }
    }

    pub fn ends(&self) -> Option<[f64; 2]> {
        if let Self::Between { worst, best } = self { Some([*worst, *best]) } else { None }
    }
}

#[input]
pub struct Constraint {
    #[arg(flatten)]
    pub raster: InputBand,
    /// The lowest value that is allowed.
    min: Option<f64>,
    /// The highest value that is allowed.
    max: Option<f64>,
    /// The only values that are allowed. Without these, min or max, any but 0 is.
    values: Option<Vec<f64>>,
    /// Turns it round, so that those values are ruled out and nodata is allowed, as for a raster of protected areas.
    #[arg(default)]
    exclude: bool,
}

#[message]
pub struct Test {
    range: Option<[f64; 2]>,
    values: Vec<f64>,
    excludes: bool,
}

impl Constraint {
    pub fn faults(&self, quantity: &Quantity, span: Option<Span>) -> Option<Fault> {
        cuts([self.min, self.max], quantity, span)
    }

    pub fn test(&self, channel: &Channel) -> Result<Test> {
        let is_single = channel.is_single()?;
        let as_stored = |value: f64| if is_single { f64::from(value as f32) } else { value };
        let range = self
            .min
            .or(self.max)
            .map(|_| [self.min.unwrap_or(f64::NEG_INFINITY), self.max.unwrap_or(f64::INFINITY)].map(as_stored));
        if range.is_some_and(|[min, max]| min > max || self.values.is_some()) {
            bail_argument!("A constraint takes either values, or a min that is not above its max.");
        }
        Ok(Test {
            range,
            values: self.values.iter().flatten().copied().map(as_stored).collect(),
            excludes: self.exclude,
        })
    }
}

impl Test {
    #[inline]
    fn allows(&self, value: f64) -> bool {
        self.excludes
            != match self.range {
                Some([min, max]) => (min..=max).contains(&value),
                None if self.values.is_empty() => value.abs() > 0.0,
                None => self.values.contains(&value),
            }
    }
}

/// Its inputs are the criteria, and then the constraints.
#[message]
pub struct Overlay {
    pub names: Vec<String>,
    pub scorings: Vec<Scoring>,
    pub weights: Vec<f64>,
    pub tests: Vec<Test>,
    /// Every so many columns and rows, a cell's scores are kept.
    pub stride: u32,
}

impl Kernel for Overlay {
    type Task = ();
    /// How many cells are ruled out, and the scores of some others, cell by cell.
    type Summary = (u64, Vec<f64>);

    fn work(&self, block: &mut Block, (): ()) -> Result<Self::Summary> {
        let (window, (criteria, constraints), total) =
            (block.window, block.inputs.split_at_mut(self.weights.len()), &mut block.outputs[0]);
        total.resize(window.cells() as usize, 0.0);
        for (number, (cells, scoring)) in criteria.iter_mut().zip(&self.scorings).enumerate() {
            let has_classes = matches!(scoring, Scoring::Classes(_));
            if let Some(code) =
                cells.iter().take_while(|_| has_classes).find(|cell| !cell.is_nan() && scoring.score(**cell).is_nan())
            {
                bail_argument!("{} has the class {code}, and scores has none for it. Add it.", self.names[number]);
            }
            match *scoring {
                Scoring::Between { worst, best } if worst != best => {
                    cells.iter_mut().for_each(|cell| *cell = between(worst, best, *cell))
                }
                _ => cells.iter_mut().for_each(|cell| *cell = scoring.score(*cell)),
            }
            total.iter_mut().zip(&*cells).for_each(|(total, score)| *total += score * self.weights[number]);
        }
        let mut allowed = vec![true; total.len()];
        for (cells, test) in constraints.iter().zip(&self.tests) {
            allowed.iter_mut().zip(cells).for_each(|(allowed, cell)| *allowed &= test.allows(*cell));
        }
        let picks =
            |first: u32, count: u32| (first.next_multiple_of(self.stride) - first..count).step_by(self.stride as usize);
        let cells = picks(window.row, window.height).flat_map(|row| {
            picks(window.column, window.width).map(move |column| (row * window.width + column) as usize)
        });
        let kept = cells.filter(|cell| allowed[*cell] && !total[*cell].is_nan());
        let (sample, mut excluded) =
            (kept.flat_map(|cell| criteria.iter().map(move |scores| scores[cell])).collect(), 0);
        for (total, allowed) in total.iter_mut().zip(allowed) {
            let is_out = !allowed & !total.is_nan();
            (excluded, *total) = (excluded + u64::from(is_out), if is_out { 0.0 } else { *total });
        }
        Ok((excluded, sample))
    }
}
