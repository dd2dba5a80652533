//! The steps that work on an image's bands.

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_expression::Node;
use geowarrant_kit::prelude::*;

use super::arithmetic::{Operator, operate};
use super::band::{AS_STORED, Flaw, Role};
use super::reducers::Reducer;
use super::{Band, Bands, Flow, Form, Shape, Step, formula};

/// They leave the values as they are.
const KEEPING: &[&str] = &[
    "clip",
    "clipToCollection",
    "clipToBoundsAndScale",
    "updateMask",
    "selfMask",
    "translate",
    "float",
    "toFloat",
    "double",
    "toDouble",
    "cast",
    "clamp",
    "focalMode",
    "focal_mode",
    "focalMin",
    "focal_min",
    "focalMax",
    "focal_max",
];
/// They keep stored numbers, and cut scaled ones.
const WHOLE_TYPES: &[&str] =
    &["byte", "short", "int", "long", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "round"];
/// They reduce or sample at a scale, or else in the projection under the second name.
const AT_A_SCALE: &[(&str, &str)] = &[
    ("Image.reduceRegion", "crs"),
    ("Image.reduceRegions", "crs"),
    ("Image.reduceToVectors", "crs"),
    ("ImageCollection.getRegion", "crs"),
    ("Image.sample", "projection"),
    ("Image.sampleRegions", "projection"),
    ("Image.stratifiedSample", "projection"),
];

impl Flow {
    pub(super) fn of_images(&mut self, step: &Step) -> Option<Shape> {
        if let Some((_, projection)) = AT_A_SCALE.iter().find(|(name, _)| *name == step.name) {
            return Some(self.at_a_scale(step, projection));
        }
        if step.name.starts_with("Terrain") && step.arguments.contains_key("input") {
            let (own, mut shape) = (step.shape("input").bands().any(), step.gives(Form::Image(Bands::unknown()), &[]));
            shape.faults.extend(own.is_composite.then(|| self.ledger.no_projection(&own, step.name)));
            return Some(shape);
        }
        let (method, receiver) = (step.name.strip_prefix("Image.")?, step.receiver());
        let own = step.shape(receiver).bands();
        let bands = match method {
            "constant" => match step.constant("value") {
                Some(Value::Number(value)) => Bands::one(Band::of_constant(value.as_f64()?)),
                Some(Value::Array(values)) => Bands {
                    list: values.iter().map(|value| Band { constant: value.as_f64(), ..Band::default() }).collect(),
                    is_whole: true,
                },
                _ => {
                    Bands { is_whole: !gives_list(step), ..Bands::one(Band { role: Role::Factor, ..Band::default() }) }
                }
            },
            "pixelArea" => Bands::one(Band { name: Some("area".to_owned()), role: Role::Area, ..Band::default() }),
            "select" if step.node("newNames").is_some() => {
                own.select(step.constant("bandSelectors")).renamed(step.constant("newNames"))
            }
            "select" => own.select(step.constant("bandSelectors")),
            "rename" => own.renamed(step.constant("names")),
            "regexpRename" => own.renamed(None),
            "slice" => own.select(None),
            "addBands" => {
                let added = step.shape("srcImg").bands();
                let added = if step.node("names").is_some() { added.select(step.constant("names")) } else { added };
                let bands = own.with(&added, step.constant("overwrite") == Some(&json!(true)));
                return Some(step.gives(Form::Image(bands), &[receiver, "srcImg"]));
            }
            "mask" if step.node("mask").is_some() => own,
            "mask" => own.each(|band| Band { name: band.name.clone(), role: Role::Mask, ..Band::default() }),
            "unmask" if step.node("value").is_none() => own.each(|band| band.or(&Band::of_constant(0.0))),
            "where" | "blend" | "unmask" => {
                own.paired(&step.shape(if method == "blend" { "top" } else { "value" }).bands(), |own, other| {
                    let mut either = own.or(other);
                    either.faults.extend(self.ledger.scales_mixed(own, other, method));
                    either
                })
            }
            "reproject" | "setDefaultProjection" => own.each(|band| Band { is_composite: false, ..band.clone() }),
            _ if KEEPING.contains(&method) => own,
            _ if WHOLE_TYPES.contains(&method.strip_prefix("to").unwrap_or(method).to_lowercase().as_str()) => {
                own.each(|band| {
                    if band.linear.is_none_or(|linear| linear == AS_STORED) { band.clone() } else { band.derived() }
                })
            }
            "resample" => own.each(|band| {
                let mode = step.constant("mode").map_or("bilinear", text);
                let mut resampled = band.clone();
                resampled.faults.extend(band.has_classes.then(|| self.ledger.classes_interpolated(band, mode)));
                resampled
            }),
            "focalMean" | "focal_mean" | "convolve" => Reducer::named("mean")
                .reduce(&mut self.ledger, &own)
                .each(|band| if method == "convolve" { band.derived() } else { band.clone() }),
            "focalMedian" | "focal_median" => Reducer::named("median").reduce(&mut self.ledger, &own),
            "reduceResolution" | "reduceNeighborhood" | "reduce" => return Some(self.reduced(step, &own)),
            "normalizedDifference" => self.normalized_difference(step, &own),
            "visualize" => {
                let names = step.constant("bands").map(|names| {
                    names.as_str().map_or(names.clone(), |joined| joined.split(',').map(str::trim).collect())
                });
                let shown = if names.is_some() {
                    own.select(names.as_ref())
                } else {
                    Bands { list: own.list.into_iter().take(3).collect(), ..own }
                };
                Bands { list: vec![Band { faults: shown.faults(), ..Band::default() }], is_whole: false }
            }
            "remap" => {
                let source = own.pick(step.constant("bandName").unwrap_or(&json!(0))).any();
                Bands::one(Band {
                    name: Some("remapped".to_owned()),
                    has_classes: step.constant("to").is_some_and(|to| are_codes(to, step.constant("from"))),
                    ..source.unitless()
                })
            }
            "classify" | "cluster" => {
                let usual = if method == "classify" { "classification" } else { "cluster" };
                let name = Some(step.constant("outputName").map_or(usual, text).to_owned());
                Bands::one(Band { name, has_classes: gives_classes(step), faults: own.faults(), ..Band::default() })
            }
            _ if receiver == "image1" => {
                let bands =
                    operate(&mut self.ledger, method, Operator::named(method), &own, &step.shape("image2").bands());
                return Some(step.gives(Form::Image(bands), &[receiver, "image2"]));
            }
            "not" => own.each(|band| Band { role: Role::Mask, ..band.unitless() }),
            "unitScale" | "signum" | "bitwiseNot" | "bitCount" => own.each(Band::unitless),
            _ if receiver == "value" => own.each(Band::derived),
            _ => return None,
        };
        Some(step.gives(Form::Image(bands), &[receiver]))
    }

    fn normalized_difference(&mut self, step: &Step, own: &Bands) -> Bands {
        let pair = if step.node("bandNames").is_some() {
            own.select(step.constant("bandNames"))
        } else {
            own.select(Some(&json!([0, 1])))
        };
        let mut faults = pair.faults();
        faults.extend(
            pair.list
                .iter()
                .find(|band| band.flaw() == Flaw::Offset)
                .map(|band| self.ledger.unscaled_index(band, step.method())),
        );
        Bands::one(Band { name: Some("nd".to_owned()), faults, ..Band::default() })
    }

    fn reduced(&mut self, step: &Step, own: &Bands) -> Shape {
        let reducer = Reducer::read(&step.client.graph, step.arguments["reducer"]);
        let bands = reducer.reduce(&mut self.ledger, own);
        let bands = match step.method() {
            // Sums are counts for the new cells.
            "reduceResolution" if reducer.parts.len() == 1 => {
                bands.each(|band| Band { is_amount: band.is_amount && !reducer.adds_up(), ..band.clone() })
            }
            "reduce" => Bands { list: vec![bands.any()], is_whole: false },
            _ => reducer.suffixed(&bands),
        };
        let mut shape = step.gives(Form::Image(bands), &[step.receiver()]);
        shape.faults.extend(self.best_effort(step, own));
        shape
    }

    fn best_effort(&mut self, step: &Step, bands: &Bands) -> Option<usize> {
        let is_set = step.node("bestEffort").is_some_and(|flag| *flag != Node::Constant(false.into()));
        is_set.then(|| self.ledger.best_effort(step.method(), self.datasets_of(bands)))
    }

    fn datasets_of(&self, bands: &Bands) -> String {
        let own = bands.list.iter().find_map(|band| band.origin.as_ref()?.asset.clone());
        own.unwrap_or_else(|| Vec::from_iter(self.entries.keys().map(String::as_str)).join(", "))
    }

    fn at_a_scale(&mut self, step: &Step, projection: &str) -> Shape {
        let own = step.shape(step.receiver()).bands();
        let reducer = step
            .arguments
            .get("reducer")
            .filter(|_| step.method() != "reduceToVectors")
            .map(|id| Reducer::read(&step.client.graph, *id));
        let is_one_cell =
            step.node("geometry").and_then(Node::as_call).is_some_and(|(name, _)| name == "GeometryConstructors.Point");
        let named = step.node(projection).and_then(Node::as_call).filter(|(name, _)| *name == "Projection");
        let code = named.and_then(|(_, arguments)| step.client.graph[*arguments.get("crs")?].as_constant()?.as_str());
        let scaled = own.each(|band| {
            let adds_up = reducer.as_ref().is_some_and(Reducer::adds_up);
            let mut band = band.clone();
            let crs = if step.node(projection).is_some() { code } else { band.composite_crs() };
            let fault = self.ledger.on_grid(&band, step.constant("scale").and_then(Value::as_f64), crs, adds_up);
            band.faults.extend(fault);
            band
        });
        let bands = reducer
            .filter(|_| !is_one_cell)
            .map_or(scaled.clone(), |reducer| reducer.reduce(&mut self.ledger, &scaled));
        let mut shape = step.gives(Form::Other, &[step.receiver()]);
        match step.method() {
            "reduceRegion" => shape.form = Form::Reduced(bands),
            "getRegion" => shape.faults.extend(bands.faults()),
            _ => (shape.form, shape.faults) = (Form::Features, &shape.faults | &bands.faults()),
        }
        // A code alone has no cell size, and a projection that is computed, as from an image, has one.
        let has_cells = step
            .node(projection)
            .and_then(Node::as_call)
            .is_some_and(|(name, arguments)| name != "Projection" || arguments.len() > 1);
        if step.node("scale").is_none() && step.node("crsTransform").is_none() && !has_cells {
            shape.faults.insert(self.ledger.no_scale(step.method(), self.datasets_of(&own), own.cell_size()));
        }
        shape.faults.extend(self.best_effort(step, &own));
        shape
    }

    /// `Image.expression`.
    pub(super) fn of_formula(&mut self, step: &Step, function: &Node) -> Shape {
        let parsed = function.as_call().filter(|(name, _)| *name == "Image.parseExpression");
        let part = |name: &str| {
            parsed.and_then(|(_, arguments)| step.client.graph[*arguments.get(name)?].as_constant()).map_or("", text)
        };
        let variables = BTreeMap::from_iter(step.arguments.keys().map(|name| (name.clone(), step.shape(name).bands())));
        match formula::evaluate(&mut self.ledger, part("expression"), &step.shape(part("argName")).bands(), &variables)
        {
            Some(bands) => step.gives(Form::Image(bands), &Vec::from_iter(variables.keys().map(String::as_str))),
            None => step.gives(Form::Image(Bands::unknown()), &[]),
        }
    }
}

impl Bands {
    /// The finest that the catalog gives, in metres.
    pub fn cell_size(&self) -> Option<f64> {
        self.list.iter().filter_map(|band| band.origin.as_ref()?.cell_size).reduce(f64::min)
    }
}

/// Whole numbers are class codes if they are the old codes, or small, or evenly spaced. Others are weights or measures, or a mask.
fn are_codes(to: &Value, from: Option<&Value>) -> bool {
    let set =
        |values: &Value| list(values).iter().map(Value::as_u64).collect::<Option<BTreeSet<_>>>().unwrap_or_default();
    let (codes, old) = (set(to), from.map(set).unwrap_or_default());
    let (ordered, highest) = (Vec::from_iter(&codes), codes.last().copied().unwrap_or(0));
    let are_evenly_spaced = ordered.windows(3).all(|three| three[1] - three[0] == three[2] - three[1]);
    (codes.len() > 1 && highest > 1 && codes.is_subset(&old))
        || (codes.len() > 2 && (highest <= 2 * codes.len() as u64 || are_evenly_spaced))
}

/// Of a constant that the service computes.
fn gives_list(step: &Step) -> bool {
    step.node("value").is_none_or(|node| {
        matches!(node, Node::List(_)) || matches!(step.client.signatures.class_of(node), Some("List" | "Array"))
    })
}

/// Unless its classifier was set to give a regression or a probability.
fn gives_classes(step: &Step) -> bool {
    let graph = &step.client.graph;
    let model = graph.reachable(step.arguments.get("classifier").copied(), |node| {
        node.as_call().is_some_and(|(name, _)| name.starts_with("Classifier."))
    });
    let mut modes =
        model.into_iter().filter_map(|id| graph[id].as_call()).filter(|(name, _)| *name == "Classifier.setOutputMode");
    modes.next_back().is_none_or(|(_, arguments)| {
        graph[arguments["mode"]].as_constant().is_some_and(|mode| text(mode).eq_ignore_ascii_case("classification"))
    })
}
