//! `raster_suitability`.

mod scoring;
mod sensitivity;

use geowarrant_kit::prelude::*;
use geowarrant_kit::{Moments, correlation};

use scoring::{Constraint, Criterion, Overlay, Scoring};
use sensitivity::Moved;

const MOST_INPUTS: usize = 32;

/// A weighted overlay of rasters on one grid. Each criterion is scored, the scores are averaged by weight, and constraints
/// set cells to 0. The result says how far the ranking moves with each weight.
#[input]
pub struct RasterSuitability {
    /// By name, as {"slope": {"uri": "slope.tif", "weight": 2, "best": 0, "worst": 20}}.
    criteria: Ordered<Criterion>,
    /// Each must hold, as {"uri": "slope.tif", "max": 30}.
    #[arg(default)]
    constraints: Vec<Constraint>,
    #[arg(flatten)]
    target: RasterTarget,
    /// The share by which each weight is raised and lowered in turn.
    #[arg(range = 0..=1, default = 0.2)]
    perturbation: f64,
}

#[output]
pub struct Overlaid {
    #[field(flatten)]
    produced: Produced,
    /// How each criterion was scored, and what its weight does.
    criteria: Vec<Weighed>,
    /// How many cells a constraint rules out.
    excluded_count: u64,
    /// How many of the other cells the rankings were compared on.
    sample_count: usize,
}

#[output]
struct Weighed {
    /// The criterion's name.
    name: String,
    /// The criterion's share of all the weights.
    weight: f64,
    /// The values that score 0 and 1, where it was rescaled between two.
    worst_and_best: Option<[f64; 2]>,
    /// With its weight raised or lowered, whichever changes more.
    sensitivity: Moved,
}

impl Tool for RasterSuitability {
    const INDEX_LINE: Option<&str> = Some("(criteria: {name: {uri, weight, prefer}}, constraints): weighted overlay");
    const DOMAINS: &[&str] = &["quantity", "weighting"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Overlaid;

    fn plan(&self) -> Result<Plan> {
        let (channels, weights) = (self.channels()?, self.weights()?);
        self.target.canvas(&channels[0], "float32")?;
        let (mut criteria, mut scores, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        for (((name, criterion), channel), weight) in self.criteria.0.iter().zip(&channels).zip(&weights) {
            // The same patches of each, since they share a grid.
            let sample = geowarrant_kit::raster::Sample::standard(&channel.band()?, channel.grid.size)?;
            let mut cells = Vec::from_iter(sample.patches().flat_map(|(_, cells)| cells).copied());
            channel.scaling.apply(&mut cells);
            let (quantity, span) = (channel.quantity()?, channel.span()?);
            let scoring = criterion.scoring(name, channel, || Ok(Extremes::of(&cells).range()))?;
            faults.extend(criterion.faults(&scoring, &quantity, span));
            cells.iter_mut().for_each(|cell| *cell = scoring.score(*cell));
            let known = Vec::from_iter(cells.iter().copied().filter(|score| !score.is_nan()));
            let scale = scoring.scale().or(Extremes::of(&known).range().map(Into::into)).unwrap_or([0.0, 1.0]);
            let deviation = Some(Moments::of(&known).std()).filter(|own| own.is_finite()).unwrap_or(0.0);
            let unit = quantity.unit.filter(|unit| unit != "1");
            criteria.push(facts::Criterion {
                name: name.clone(),
                weight: *weight,
                scale,
                deviation,
                is_raw: scoring == Scoring::Raw,
                unit,
            });
            scores.push(cells);
        }
        for (constraint, channel) in self.constraints.iter().zip(&channels[weights.len()..]) {
            faults.extend(constraint.faults(&channel.quantity()?, channel.span()?));
        }
        let closest =
            closest(&scores).map(|(one, other, r)| (criteria[one].name.clone(), criteria[other].name.clone(), r));
        let choice = json!({"weights": Value::from_iter(criteria.iter().map(|own| (own.name.clone(), own.weight)))});
        let datasets = || channels.iter().map(Dataset::from);
        let plan = Plan::new().unless("overlay", faults, datasets()).decide("weighting", choice, &channels[0]);
        Ok(plan.and_of(datasets().take(weights.len()).skip(1)).with_all(facts::Weighting { criteria, closest }))
    }

    fn run(&self) -> Result<Overlaid> {
        let (channels, weights) = (self.channels()?, self.weights()?);
        channels.iter().try_for_each(|channel| channel.require_no_fill(|_| false))?;
        call::cite(
            "Malczewski, J. (2000). On the use of weighted linear combination method in GIS: common and best practice approaches. Transactions in GIS 4(1).",
        );
        call::begin_step("Measuring", 0.3);
        let scoring = |((name, criterion), channel): (&(String, Criterion), &Channel)| {
            criterion.scoring(name, channel, || Ok(channel.extremes()?.range()))
        };
        let scorings = self.criteria.0.iter().zip(&channels).map(scoring).collect::<Result<Vec<_>>>()?;
        let tests = self
            .constraints
            .iter()
            .zip(&channels[weights.len()..])
            .map(|(own, channel)| own.test(channel))
            .collect::<Result<_>>()?;
        let names = Vec::from_iter(self.criteria.0.iter().map(|(name, _)| name.clone()));
        let overlay = Overlay { names, scorings, weights, tests, stride: sensitivity::stride(channels[0].grid.size) };
        let canvas = self
            .target
            .canvas(&channels[0], "float32")?
            .holding([Quantity::derived(Kind::Score, "it is a weighted overlay")]);
        canvas.layout.set_label(1, "suitability", "");
        call::begin_step("Overlaying", 0.98);
        let (mut excluded_count, mut sample) = (0, Vec::new());
        let produced = channels.iter().fold(Blocks::new(channels[0].grid.size), Blocks::input).paint(
            &overlay,
            &canvas,
            |(excluded, scores)| {
                excluded_count += excluded;
                sample.extend(scores);
            },
        )?;
        let moves = sensitivity::of(&sample, &overlay.weights, self.perturbation);
        let weighed = |(number, sensitivity): (usize, Moved)| {
            let worst_and_best = overlay.scorings[number].ends();
            Weighed {
                name: clip(&overlay.names[number], 100),
                weight: overlay.weights[number],
                worst_and_best,
                sensitivity,
            }
        };
        let criteria = moves.into_iter().enumerate().map(weighed).collect();
        Ok(Overlaid { produced, criteria, excluded_count, sample_count: sample.len() / overlay.weights.len() })
    }
}

impl RasterSuitability {
    /// The criteria's, and then the constraints'.
    fn channels(&self) -> Result<Vec<Channel>> {
        if self.criteria.0.is_empty() || self.criteria.0.len() + self.constraints.len() > MOST_INPUTS {
            bail_argument!("Give at least one criterion, and at most {MOST_INPUTS} criteria and constraints.");
        } else if self.criteria.0.iter().any(|(name, _)| name.len() > 80) {
            bail_argument!("A criterion's name is over 80 bytes long. Shorten it.");
        }
        let bands =
            self.criteria.0.iter().map(|(_, own)| &own.raster).chain(self.constraints.iter().map(|own| &own.raster));
        let channels = bands.map(|own| own.dataset().channel(own.band)).collect::<Result<Vec<_>>>()?;
        channels[1..].iter().try_for_each(|other| other.require_grid_of(&channels[0]))?;
        Ok(channels)
    }

    /// They add up to 1.
    fn weights(&self) -> Result<Vec<f64>> {
        let total: f64 = self.criteria.0.iter().map(|(_, own)| own.weight).sum();
        if !total.is_normal() {
            bail_argument!("The weights add up to {total}. Give at least one above 0.");
        }
        Ok(self.criteria.0.iter().map(|(_, own)| own.weight / total).collect())
    }
}

/// The two lists of scores that agree most where both are known.
fn closest(scores: &[Vec<f64>]) -> Option<(usize, usize, f64)> {
    let pairs = (0..scores.len()).flat_map(|one| (0..one).map(move |other| (other, one)));
    let agreement = |(one, other): (usize, usize)| {
        let both = scores[one].iter().zip(&scores[other]).step_by(7).filter(|(a, b)| !(*a + *b).is_nan());
        let (first, second): (Vec<f64>, Vec<f64>) = both.unzip();
        (one, other, correlation(&first, &second))
    };
    let pairs = pairs.filter(|(one, other)| scores[*one].len() == scores[*other].len());
    pairs.map(agreement).filter(|(.., r)| r.is_finite()).max_by(|a, b| a.2.total_cmp(&b.2))
}
