//! `raster_learn`.

mod bands;
mod clusters;
mod forest;
mod gaussians;
mod holdout;
mod legend;
mod model;
mod training;

use geowarrant_kit::prelude::*;

use crate::Class;
use crate::labelled::{Features, Origin};
use clusters::Clusters;
use forest::Forest;
use holdout::HeldOut;
use model::{Applying, Learner, Method, Model, Subject};
use training::{Table, Training};

const CLUSTERED_CELLS: usize = 20_000;

/// Classify an image, or predict a number from it, by learning from labelled polygons or points; or find its clusters without any.
/// Band 1 is the class or number, and band 2 the confidence in percent or the deviation. Accuracy is from held-out polygons or blocks.
#[input]
pub struct RasterLearn {
    #[arg(flatten)]
    source: RasterSource,
    /// The bands to learn from. Default: all, or those that model names.
    #[arg(length = 1.., each = 1..)]
    bands: Option<Vec<u32>>,
    /// Polygons or points with known classes or numbers.
    training: Option<InputVector>,
    /// The layer of training.
    training_layer: Option<String>,
    /// The true CRS of training, if missing or wrong.
    training_crs: Option<String>,
    /// The field that holds the class, by name or code, or the number.
    field: Option<String>,
    /// How to learn. Default: random_forest with training, and kmeans without.
    method: Option<Method>,
    /// For kmeans, how many clusters.
    #[arg(range = 2..=64)]
    classes: Option<usize>,
    /// For a forest, how many trees. Default 100.
    #[arg(range = 1..=1000)]
    trees: Option<u32>,
    /// The same seed gives the same result. Default 0.
    seed: Option<u64>,
    /// A model file to apply, in place of learning.
    model: Option<String>,
    /// A .json file to keep the model in, for other scenes.
    model_output: Option<OutputDocument>,
    #[arg(flatten)]
    target: RasterTarget,
}

#[output]
pub struct Learnt {
    #[field(flatten)]
    produced: Produced,
    /// The method used.
    method: Method,
    /// Empty for numbers.
    classes: Vec<legend::Mapped>,
    /// How many cells it learnt from; null for a model that was applied.
    training_count: Option<usize>,
    /// On held-out training data. For the map's own accuracy and areas, use raster_accuracy.
    accuracy: Option<HeldOut>,
    /// For a forest that was learnt, of each band.
    importance: Vec<legend::Importance>,
    /// The model file written.
    model_output: Option<OutputRef>,
}

/// Where the model comes from.
enum Source {
    File(Box<Model>),
    Labels(Box<(Features, Training)>),
    /// So many clusters.
    Cells(usize),
}

impl Tool for RasterLearn {
    const INDEX_LINE: Option<&str> = Some("(uri, training, field): classify");
    const DOMAINS: &[&str] = &["crs_datum", "validation"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Learnt;

    fn plan(&self) -> Result<Plan> {
        let (channels, source) = self.prepare()?;
        let (mut plan, mut facts, mut method) = (Plan::new(), facts::Validation::default(), self.method());
        match &source {
            Source::File(model) => {
                let given = channels.iter().map(model::profile).collect::<Result<Vec<_>>>()?;
                facts.bands = model.subject.bands.iter().cloned().zip(given).map(Into::into).collect();
                method = model.subject.method;
            }
            Source::Labels(labels) => {
                (plan, facts.classes) = (labels.0.reconciler.plan(plan), labels.1.samples(self.field()?));
                if method == Method::RegressionForest {
                    let kind = labels.0.layer.quantity(self.field()?)?.check(Operation::Interpolate);
                    facts.faults.extend(kind.map(|fault| {
                        Fault::new(&fault.code, fault.message).better("random_forest", "predicts classes")
                    }));
                    facts.faults.extend(Fields::of(&labels.0.layer)?.fill_fault(self.field()?)?);
                }
            }
            Source::Cells(_) => {}
        }
        // A forest only compares values, which can tell codes apart too.
        for channel in channels.iter().filter(|_| matches!(method, Method::Kmeans | Method::MaximumLikelihood)) {
            let fault = channel.quantity()?.check(Operation::Spread).filter(|_| facts.faults.is_empty());
            facts.faults.extend(fault.map(|fault| {
                Fault::new(&fault.code, fault.message).better("bands without it", "leaves only measurements")
            }));
        }
        facts.faults.extend(bands::collar(&channels)?);
        let inputs = self.origin().map(|origin| origin.dataset());
        Ok(plan.decide("validation", json!({"method": method}), &channels[0]).and_of(inputs).with_all(facts))
    }

    fn run(&self) -> Result<Learnt> {
        let (channels, source) = self.prepare()?;
        channels.iter().try_for_each(|channel| channel.require_no_fill(|_| false))?;
        let (mut accuracy, mut shares, mut training_count, seed) = (None, Vec::new(), None, self.seed.unwrap_or(0));
        let subject = |classes: Vec<Class>| {
            let bands = channels.iter().map(model::profile).collect::<Result<_>>()?;
            Ok::<_, Error>(Subject {
                method: self.method(),
                bands,
                classes,
                field: self.field.clone(),
                quantity: None,
                training: self.origin(),
            })
        };
        call::begin_step("Learning", 0.4);
        let model = match source {
            Source::File(model) => *model,
            Source::Labels(labels) => {
                let (features, training) = *labels;
                let learner;
                (learner, shares) = self.learn(&training.table, &training.classes)?;
                require_every_class(&learner, &training)?;
                accuracy = holdout::estimate(&training, seed, |table| Ok(self.learn(table, &training.classes)?.0))?;
                if accuracy.is_none() {
                    call::warn(
                        "not_validated",
                        "The training data lie too close together to hold any out, so the accuracy is unknown.",
                    );
                }
                training_count = Some(training.cells.len());
                let quantity = training.classes.is_empty().then(|| self.predicted(&features.layer)).transpose()?;
                Model::new(Subject { quantity, ..subject(training.classes)? }, learner)
            }
            Source::Cells(count) => {
                let table = Table::sample(&channels, CLUSTERED_CELLS, seed)?;
                let found = Clusters::find(&table, count, seed)?;
                if found.weights.iter().any(|weight| *weight != 1.0) {
                    call::warn(
                        "bands_standardised",
                        "Some bands vary over ten times as much as others, so each was divided by its deviation.",
                    );
                }
                let classes = (1..=found.centres.len() as i32)
                    .map(|code| Class { code, name: format!("cluster {code}") })
                    .collect();
                training_count = Some(table.targets.len());
                Model::new(subject(classes)?, Learner::Clusters(found))
            }
        };
        call::cite(model.subject.method.reference());
        call::begin_step("Predicting", 0.98);
        let date = Stack::of(&self.source, Some(vec![channels[0].index]), None).scenes_as_given()?[0].date;
        let canvas = legend::canvas(&self.target, &channels, date, &model.subject)?;
        if let Learner::Clusters(own) = &model.learner {
            canvas.layout.set_tag(crate::CLUSTERS_TAG, &own.identity());
        }
        let kernel = Applying {
            learner: model.learner.clone(),
            codes: model.subject.classes.iter().map(|class| class.code).collect(),
        };
        let (blocks, mut counts) =
            (channels.iter().fold(Blocks::new(channels[0].grid.size), Blocks::input), vec![0; kernel.codes.len()]);
        let produced =
            blocks.paint(&kernel, &canvas, |own| counts.iter_mut().zip(own).for_each(|(sum, own)| *sum += own))?;
        Ok(Learnt {
            produced,
            method: model.subject.method,
            classes: legend::classes(&model, &counts, accuracy.as_ref()),
            importance: legend::importances(&channels, &model.subject, shares),
            model_output: self.model_output.as_ref().map(|output| model.write(output)).transpose()?,
            training_count,
            accuracy,
        })
    }
}

fn require_every_class(learner: &Learner, training: &Training) -> Result<()> {
    let Learner::Gaussians(all) = learner else { return Ok(()) };
    let Some(place) = all.iter().position(Option::is_none) else { return Ok(()) };
    let cause = format!("{} has {} cell(s)", training.classes[place].name, training.members()[place].len());
    Err(err!(
        "too_few_samples",
        "maximum_likelihood needs more cells in each class than there are bands, and {cause}. Add some, or use random_forest."
    ))
}

impl RasterLearn {
    fn method(&self) -> Method {
        self.method.unwrap_or(if self.training.is_some() { Method::RandomForest } else { Method::Kmeans })
    }

    fn field(&self) -> Result<&str> {
        self.field
            .as_deref()
            .ok_or_else(|| err_argument!("Pass field, the one in training that holds the class or number."))
    }

    fn origin(&self) -> Option<Origin> {
        Some(Origin {
            uri: self.training.as_ref()?.name().to_owned(),
            layer: self.training_layer.clone(),
            crs: self.training_crs.clone(),
        })
    }

    /// A feature's amount does not become that of each cell that is like it.
    fn predicted(&self, layer: &Layer) -> Result<Value> {
        let made = layer.quantity(self.field()?)?.after(Operation::Interpolate);
        Ok(json!(if made.kind == Kind::Amount { made.copied(Copied::Cells, &layer.name()) } else { made }))
    }

    /// With each band's importance, for a forest.
    fn learn(&self, table: &Table, classes: &[Class]) -> Result<(Learner, Vec<f64>)> {
        if self.method() == Method::MaximumLikelihood {
            return Ok((Learner::Gaussians(gaussians::fit(table, classes.len())), Vec::new()));
        }
        let grown = Forest::grow(
            table,
            Some(classes.len()).filter(|count| *count > 0),
            self.trees.unwrap_or(100),
            self.seed.unwrap_or(0),
        );
        grown.map(|(forest, shares)| (Learner::Forest(forest), shares))
    }

    /// An argument that is ignored would leave the caller believing in it.
    fn check_arguments(&self) -> Result<()> {
        let (method, applies) = (self.method(), self.model.is_some());
        let is_forest = matches!(method, Method::RandomForest | Method::RegressionForest);
        let unused = [
            ("training", self.training.is_some() && (applies || method == Method::Kmeans)),
            ("field", self.field.is_some() && self.training.is_none()),
            ("classes", self.classes.is_some() && (applies || method != Method::Kmeans)),
            ("trees", self.trees.is_some() && (applies || !is_forest)),
            ("model_output", self.model_output.is_some() && applies),
        ];
        if let Some((name, _)) = unused.into_iter().find(|own| own.1) {
            bail_argument!(
                "{} takes no {name}. Leave it out.",
                if applies { "A model that is applied".to_owned() } else { spelled(method) }
            );
        } else if let Some(output) = self.model_output.as_ref().filter(|output| output.extension() != "json") {
            bail!("unsupported_format", "{output} must end in .json.");
        }
        Ok(())
    }

    fn prepare(&self) -> Result<(Vec<Channel>, Source)> {
        self.check_arguments()?;
        let model = self.model.as_deref().map(Model::read).transpose()?;
        let channels = bands::choose(
            self.source.channel(Some(1))?,
            self.bands.as_deref(),
            model.as_ref().map(|model| &model.subject.bands[..]),
        )?;
        self.target.canvas_on(channels[0].grid, None, 2, "uint8")?;
        let source = match (model, self.origin(), self.classes) {
            (Some(model), ..) if self.method.is_some_and(|method| method != model.subject.method) => {
                bail_argument!("The model is of {}. Leave out method.", spelled(model.subject.method))
            }
            (Some(model), ..) => Source::File(Box::new(model)),
            (None, Some(origin), _) => {
                let features = Features::open(&origin, "training", &channels[0])?;
                let training =
                    Training::read(&features, self.field()?, self.method() != Method::RegressionForest, &channels)?;
                Source::Labels(Box::new((features, training)))
            }
            (None, None, Some(count)) => Source::Cells(count),
            (None, None, None) => {
                bail_argument!("Pass training and field, or classes for kmeans, or a model to apply.")
            }
        };
        Ok((channels, source))
    }
}
