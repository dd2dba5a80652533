//! What was learnt, as it is applied to cells and kept in a file.

use geowarrant_kit::facts::BandProfile;
use geowarrant_kit::prelude::*;

use super::clusters::Clusters;
use super::forest::Forest;
use super::gaussians::{self, Gaussian};
use crate::labelled::Origin;
use crate::{Class, MOST_CLASSES};

const FORMAT: &str = "geowarrant-model";
const FORMAT_VERSION: u32 = 1;

#[message]
#[derive(Clone)]
#[serde(rename_all = "lowercase")]
pub enum Learner {
    Forest(Forest),
    Gaussians(Vec<Option<Gaussian>>),
    Clusters(Clusters),
}

impl Learner {
    /// For each cell: a class's place and the confidence in it from 0 to 1, or a number and its deviation.
    pub fn predict(&self, bands: &[Vec<f64>]) -> Vec<[f64; 2]> {
        match self {
            Self::Forest(own) => own.predict(bands),
            Self::Gaussians(own) => gaussians::predict(own, bands),
            Self::Clusters(own) => own.predict(bands),
        }
    }
}

/// What a model is of.
#[message]
pub struct Subject {
    pub method: Method,
    pub bands: Vec<BandProfile>,
    /// Empty for numbers.
    pub classes: Vec<Class>,
    /// The field that was learnt, and for numbers its quantity as JSON.
    pub field: Option<String>,
    pub quantity: Option<Value>,
    pub training: Option<Origin>,
}

#[message]
pub struct Model {
    format: String,
    version: u32,
    pub subject: Subject,
    pub learner: Learner,
}

#[message]
struct Heading {
    format: String,
    version: u32,
}

impl Model {
    pub fn new(subject: Subject, learner: Learner) -> Self {
        Self { format: FORMAT.to_owned(), version: FORMAT_VERSION, subject, learner }
    }

    pub fn read(path: &str) -> Result<Self> {
        let name = documents::admit(path)?;
        let text = documents::read(&name)?;
        let damaged =
            |cause: &str| err!("unreadable_model", "{name} {cause}. Make one with raster_learn and model_output.");
        match serde_json::from_str::<Heading>(&text).ok().filter(|own| own.format == FORMAT) {
            None => return Err(damaged("is not a model of geowarrant's")),
            Some(Heading { version, .. }) if version != FORMAT_VERSION => {
                return Err(damaged(&format!(
                    "is a model of version {version}, and this release reads {FORMAT_VERSION}"
                )));
            }
            Some(_) => {}
        }
        serde_json::from_str(&text).ok().filter(Self::is_sound).ok_or_else(|| damaged("is damaged"))
    }

    fn is_sound(&self) -> bool {
        let Subject { bands, classes, .. } = &self.subject;
        let has_legend = classes.len() <= MOST_CLASSES && classes.iter().all(|class| (0..65_535).contains(&class.code));
        let (bands, classes) = (bands.len(), classes.len());
        has_legend
            && bands > 0
            && match &self.learner {
                Learner::Forest(own) => own.is_sound(bands, classes),
                Learner::Gaussians(own) => {
                    classes > 0
                        && own.len() == classes
                        && own.iter().all(|own| own.as_ref().is_some_and(|own| own.is_sound(bands)))
                }
                Learner::Clusters(own) => own.is_sound(bands, classes),
            }
    }

    pub fn write(&self, output: &OutputDocument) -> Result<OutputRef> {
        output.write(
            &serde_json::to_vec(self).map_err(|cause| err!("write_failed", "The model cannot be written: {cause}."))?,
        )
    }
}

pub fn profile(channel: &Channel) -> Result<BandProfile> {
    let mut values = Vec::from_iter(channel.sample()?.values());
    channel.scaling.apply(&mut values);
    let percentiles = [0.02, 0.5, 0.98].map(|fraction| quantile(&mut values, fraction).unwrap_or(0.0));
    Ok(BandProfile { name: channel.band_name()?, role: channel.quantity()?.role, percentiles })
}

/// Its inputs are the model's bands.
#[message]
pub struct Applying {
    pub learner: Learner,
    /// For each class's place. Empty for numbers.
    pub codes: Vec<i32>,
}

impl Kernel for Applying {
    type Task = ();
    /// The cells of each class.
    type Summary = Vec<u64>;

    fn work(&self, block: &mut Block, (): ()) -> Result<Vec<u64>> {
        let (found, mut counts) = (self.learner.predict(&block.inputs), vec![0; self.codes.len()]);
        // 0, or NaN where any band has no value.
        let mut gaps = vec![0.0; found.len()];
        block.inputs.iter().for_each(|band| gaps.iter_mut().zip(band).for_each(|(gap, value)| *gap += 0.0 * value));
        let percent = if self.codes.is_empty() { 1.0 } else { 100.0 };
        block.outputs[1].extend(found.iter().zip(&gaps).map(|([_, certainty], gap)| percent * certainty + gap));
        block.outputs[0].extend(found.iter().zip(&gaps).map(
            |([value, _], gap)| match self.codes.get(*value as usize) {
                Some(code) => {
                    counts[*value as usize] += u64::from(!gap.is_nan());
                    f64::from(*code) + gap
                }
                None => value + gap,
            },
        ));
        Ok(counts)
    }
}

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    RandomForest,
    MaximumLikelihood,
    RegressionForest,
    Kmeans,
}

impl Method {
    pub fn reference(self) -> &'static str {
        match self {
            Self::RandomForest | Self::RegressionForest => {
                "Breiman, L. (2001). Random forests. Machine Learning 45(1)."
            }
            Self::MaximumLikelihood => {
                "Richards, J. A. (2013). Remote Sensing Digital Image Analysis, 5th edition. Springer."
            }
            Self::Kmeans => {
                "Arthur, D. and Vassilvitskii, S. (2007). k-means++: the advantages of careful seeding. Proceedings of SODA 18."
            }
        }
    }
}
