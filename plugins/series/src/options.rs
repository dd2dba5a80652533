//! The arguments that choose a method and set it up.

use geowarrant_kit::prelude::*;

use crate::Traits;
use crate::timeline::{Slots, Timeline};
use crate::{Analysis, Model, anomaly, ccdc, harmonic, landtrendr, mann_kendall};

/// Sen's slope takes every pair.
const MOST_RANKED: usize = 2000;
/// geeViz's, for an index from -1 to 1.
const LEAST_LOSS: f64 = 0.15;
const LEAST_GAIN: f64 = 0.1;

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    MannKendall,
    Harmonic,
    Landtrendr,
    Ccdc,
    Anomaly,
    GapFill,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Loss,
    Gain,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Fall,
    Rise,
}

#[input]
#[derive(Default)]
pub struct Options {
    /// For mann_kendall: compares each month only with the same month of other years.
    seasonal: Option<bool>,
    /// For harmonic: how many cycles, from one a year up. Default 1.
    #[arg(range = 1..=3)]
    harmonics: Option<usize>,
    /// For landtrendr: which to date. Default loss.
    change: Option<Change>,
    /// For landtrendr: what the values do in a loss. Default fall, or rise for a visible or shortwave band.
    loss_is: Option<Way>,
    /// For landtrendr: the least change that counts. Default: 3 times the fit's RMSE, and for an index 0.15, or 0.1 of gain.
    #[arg(range = 0..)]
    min_magnitude: Option<f64>,
    /// The most segments that landtrendr fits. Default 6.
    #[arg(range = 1..=12)]
    max_segments: Option<usize>,
    /// For landtrendr: the most of its range that a series may recover in a year. Default 0.25, or 1 for gain.
    #[arg(range = 0..=1)]
    recovery_threshold: Option<f64>,
    /// For ccdc: how many odd values in a row make a break. Default 6.
    #[arg(range = 2..=12)]
    consecutive: Option<usize>,
    /// For ccdc: the chi-squared probability beyond which a value is odd. Default 0.99.
    #[arg(range = 0.5..=0.9999)]
    probability: Option<f64>,
    /// For ccdc: how many breaks of each cell get bands. Default 4.
    #[arg(range = 1..=30)]
    max_breaks: Option<usize>,
    /// For anomaly: the first and last year of the baseline. Default: all.
    baseline: Option<[i32; 2]>,
    /// For anomaly: divides by the baseline's standard deviation.
    standardize: Option<bool>,
    /// For gap_fill: the most days between the two values that a gap lies between. Default: any.
    #[arg(range = 0..)]
    max_gap: Option<f64>,
    /// Cells with fewer values, or for landtrendr years, are nodata. Default: the least that the method can use.
    min_count: Option<usize>,
}

impl Method {
    pub fn reference(self, options: &Options) -> &'static [&'static str] {
        const SEN: &str = "Sen, P. K. (1968). Estimates of the regression coefficient based on Kendall's tau. Journal of the American Statistical Association 63(324).";
        match self {
            Self::MannKendall if options.is_seasonal() => &[
                "Hirsch, R. M., Slack, J. R. and Smith, R. A. (1982). Techniques of trend analysis for monthly water quality data. Water Resources Research 18(1).",
                SEN,
            ],
            Self::MannKendall => &["Mann, H. B. (1945). Nonparametric tests against trend. Econometrica 13(3).", SEN],
            Self::Harmonic => &[
                "Jakubauskas, M. E., Legates, D. R. and Kastens, J. H. (2001). Harmonic analysis of time-series AVHRR NDVI data. Photogrammetric Engineering and Remote Sensing 67(4).",
            ],
            Self::Landtrendr => &[
                "Kennedy, R. E., Yang, Z. and Cohen, W. B. (2010). Detecting trends in forest disturbance and recovery using yearly Landsat time series: 1. LandTrendr. Remote Sensing of Environment 114(12).",
            ],
            Self::Ccdc => &[
                "Zhu, Z. and Woodcock, C. E. (2014). Continuous change detection and classification of land cover using all available Landsat data. Remote Sensing of Environment 144.",
                "Zhu, Z. et al. (2020). Continuous monitoring of land disturbance based on Landsat time series. Remote Sensing of Environment 238.",
            ],
            Self::Anomaly | Self::GapFill => &[],
        }
    }
}

impl Options {
    pub fn is_seasonal(&self) -> bool {
        self.seasonal == Some(true)
    }

    /// An argument that is ignored would leave the caller believing in it.
    fn check(&self, method: Method) -> Result<()> {
        let given = [
            ("seasonal", self.seasonal.is_some(), Method::MannKendall),
            ("harmonics", self.harmonics.is_some(), Method::Harmonic),
            ("change", self.change.is_some(), Method::Landtrendr),
            ("loss_is", self.loss_is.is_some(), Method::Landtrendr),
            ("min_magnitude", self.min_magnitude.is_some(), Method::Landtrendr),
            ("max_segments", self.max_segments.is_some(), Method::Landtrendr),
            ("recovery_threshold", self.recovery_threshold.is_some(), Method::Landtrendr),
            ("consecutive", self.consecutive.is_some(), Method::Ccdc),
            ("probability", self.probability.is_some(), Method::Ccdc),
            ("max_breaks", self.max_breaks.is_some(), Method::Ccdc),
            ("baseline", self.baseline.is_some(), Method::Anomaly),
            ("standardize", self.standardize.is_some(), Method::Anomaly),
            ("max_gap", self.max_gap.is_some(), Method::GapFill),
        ];
        match given.into_iter().find(|(_, is_given, owner)| *is_given && *owner != method) {
            Some((name, _, owner)) => Err(err_argument!("{name} is for {}. Leave it out.", spelled(owner))),
            None => Ok(()),
        }
    }

    fn landtrendr(&self, band: &Traits) -> landtrendr::Landtrendr {
        let is_gain = self.change == Some(Change::Gain);
        let brightens =
            ["coastal", "blue", "green", "red", "swir1", "swir2"].contains(&band.role.as_deref().unwrap_or_default());
        let is_index =
            band.role.as_deref().is_none_or(|role| role == "index") && band.span.is_some_and(|span| span.size() <= 1.5);
        landtrendr::Landtrendr {
            sign: if self.loss_is.map_or(brightens, |way| way == Way::Rise) { 1.0 } else { -1.0 },
            is_gain,
            least: self.min_magnitude.unwrap_or(f64::from(is_index) * if is_gain { LEAST_GAIN } else { LEAST_LOSS }),
            must_exceed_noise: self.min_magnitude.is_none(),
            most_segments: self.max_segments.unwrap_or(6),
            fastest_recovery: self.recovery_threshold.unwrap_or(if is_gain { 1.0 } else { 0.25 }),
        }
    }
}

impl Analysis {
    /// `dates` has one for each step, in any order.
    pub fn new(method: Method, options: &Options, dates: &[Date], bands: &[Traits]) -> Result<Self> {
        options.check(method)?;
        let slots = match method {
            Method::Landtrendr => Slots::Years,
            Method::MannKendall if options.is_seasonal() => Slots::Months,
            _ => Slots::Dates,
        };
        let timeline = Timeline::new(dates, slots);
        let (times, months) =
            (&timeline.times, Vec::from_iter(timeline.steps.iter().map(|steps| dates[steps[0]].month_number())));
        let (cycles, consecutive) = (options.harmonics.unwrap_or(1), options.consecutive.unwrap_or(6));
        let model = |band: &Traits| {
            Ok(match method {
                Method::MannKendall => {
                    Model::MannKendall(mann_kendall::MannKendall::new(&months, options.is_seasonal()))
                }
                Method::Harmonic => Model::Harmonic(harmonic::Harmonic::new(times, cycles)),
                Method::Landtrendr => Model::Landtrendr(options.landtrendr(band)),
                Method::Ccdc => {
                    let (probability, kept) = (options.probability.unwrap_or(0.99), options.max_breaks.unwrap_or(4));
                    Model::Ccdc(ccdc::Ccdc::new(times, bands, consecutive, probability, kept)?)
                }
                Method::Anomaly => {
                    Model::Anomaly(anomaly::Anomaly::new(&months, options.baseline, options.standardize == Some(true))?)
                }
                // With half a day to spare, since years differ in length.
                Method::GapFill => Model::GapFill(options.max_gap.map_or(f64::INFINITY, |days| (days + 0.5) / 365.0)),
            })
        };
        let least = match method {
            Method::MannKendall => 3,
            Method::Harmonic => 2 * cycles + 4,
            Method::Landtrendr => landtrendr::LEAST_YEARS,
            Method::Ccdc => ccdc::FIRST_FIT + consecutive,
            Method::Anomaly | Method::GapFill => 1,
        };
        if timeline.len() < least.max(2) {
            let (noun, name) = (if method == Method::Landtrendr { "year" } else { "date" }, spelled(method));
            let remedy = "Give a longer series, or for two dates subtract them with raster_calc";
            bail!(
                "too_few_steps",
                "{name} needs {} {noun}s, and there are {}. {remedy}.",
                least.max(2),
                timeline.len()
            );
        } else if method == Method::MannKendall && timeline.len() > MOST_RANKED {
            let remedy =
                "Pass seasonal: true, or first make monthly or yearly steps with raster_composite and group_by";
            bail!(
                "limit_exceeded",
                "mann_kendall takes {MOST_RANKED} dates, and there are {}. {remedy}.",
                timeline.len()
            );
        }
        let models = bands
            .iter()
            .take(if method == Method::Ccdc { 1 } else { bands.len() })
            .map(model)
            .collect::<Result<_>>()?;
        Ok(Self { least: least.max(options.min_count.unwrap_or(0)), timeline, models })
    }
}
