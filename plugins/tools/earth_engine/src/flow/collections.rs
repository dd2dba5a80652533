//! The steps that load, choose, map and reduce collections, and those that only pass something on.

use geowarrant_kit::prelude::*;

use super::reducers::Reducer;
use super::{Bands, Flow, Form, Shape, Step};

/// They give what they are given, or some of it.
const PASSING: &[&str] = &[
    "Collection.filter",
    "Collection.limit",
    "Collection.distinct",
    "Collection.randomColumn",
    "Collection.cache",
    "Element.set",
    "Element.setMulti",
    "Element.copyProperties",
    "Image.copyProperties",
    "ImageCollection.cast",
    "List.slice",
    "List.reverse",
    "List.sort",
    "Dictionary",
];
/// They read no cell.
const DESCRIBING: &[&str] = &[
    "Image.bandNames",
    "Image.bandTypes",
    "Image.projection",
    "Image.geometry",
    "Image.date",
    "Element.geometry",
    "Element.get",
    "Element.getNumber",
    "Element.getString",
    "Element.propertyNames",
    "Element.toDictionary",
    "Collection.size",
    "Collection.geometry",
    "Collection.bounds",
    "List.size",
    "List.length",
    "ObjectType",
];

impl Flow {
    pub(super) fn of_collections(&mut self, step: &Step) -> Result<Option<Shape>> {
        let (receiver, own) = (step.receiver(), step.shape(step.receiver()));
        let follows = |form| Some(step.gives(form, &[receiver, "source"]));
        Ok(match (step.name, &own.form) {
            ("Image.load", _) => follows(Form::Image(self.load(step.constant("id"))?)),
            ("ImageCollection.load", _) => follows(Form::Images(self.load(step.constant("id"))?)),
            ("Collection.loadTable", _) => follows(Form::Features),
            (name, form) if PASSING.contains(&name) => follows(form.clone()),
            (name, _) if DESCRIBING.contains(&name) || name.starts_with("AggregateFeatureCollection.") => {
                follows(Form::Other)
            }
            ("Collection.map" | "List.map", _) => Some(self.mapped(step, own)?),
            ("Collection.iterate" | "List.iterate" | "Dictionary.map", _) => {
                let function = if step.name == "Dictionary.map" { "baseAlgorithm" } else { "function" };
                let result = self.call(step, function, vec![element_of(&own), Shape::default()])?;
                Some(Shape { form: Form::Other, faults: &step.gives(Form::Other, &[]).faults | &result.all_faults() })
            }
            ("If", _) => self.either(step, ["trueCase", "falseCase"]),
            ("ImageCollection.merge" | "Collection.merge", _) => self.either(step, ["collection1", "collection2"]),
            ("ImageCollection.combine", _) => {
                let bands = own
                    .bands()
                    .with(&step.shape("secondary").bands(), step.constant("overwrite") == Some(&json!(true)));
                Some(step.gives(Form::Images(bands), &[receiver, "secondary"]))
            }
            // The others give pairs, as features.
            ("Join.apply", _)
                if step.node("join").and_then(|join| join.as_call()).is_some_and(|(name, _)| name != "Join.inner") =>
            {
                Some(step.gives(step.shape("primary").form, &["primary", "secondary"]))
            }
            ("ImageCollection.fromImages" | "Collection", Form::List(bands)) => follows(Form::Images(bands.clone())),
            ("Collection.toList", Form::Images(bands)) => follows(Form::List(bands.clone())),
            ("Collection.first" | "List.get", Form::Images(bands) | Form::List(bands)) => {
                follows(Form::Image(bands.clone()))
            }
            ("ImageCollection.mosaic" | "ImageCollection.qualityMosaic", Form::Images(bands) | Form::List(bands)) => {
                follows(Form::Image(bands.composite()))
            }
            ("ImageCollection.toBands", Form::Images(bands)) => follows(Form::Image(bands.extended())),
            ("ImageCollection.reduce", _) => {
                let reducer = Reducer::read(&step.client.graph, step.arguments["reducer"]);
                follows(Form::Image(reducer.suffixed(&reducer.reduce(&mut self.ledger, &own.bands().composite()))))
            }
            (name, _) if name.starts_with("reduce.") => {
                follows(Form::Image(Reducer::named(step.method()).reduce(&mut self.ledger, &own.bands().composite())))
            }
            ("Dictionary.get" | "Dictionary.getNumber", Form::Reduced(bands)) => {
                step.constant("key").map(text).map(|key| {
                    let is_it = |name: &String| {
                        key == name || key.strip_prefix(name.as_str()).is_some_and(|rest| rest.starts_with('_'))
                    };
                    let meant = Bands {
                        list: bands.list.iter().filter(|band| band.name.as_ref().is_none_or(is_it)).cloned().collect(),
                        is_whole: false,
                    };
                    Shape {
                        form: Form::Other,
                        faults: &own.faults | &if meant.list.is_empty() { bands } else { &meant }.faults(),
                    }
                })
            }
            _ => None,
        })
    }

    fn mapped(&mut self, step: &Step, own: Shape) -> Result<Shape> {
        let result = self.call(step, "baseAlgorithm", vec![element_of(&own)])?;
        let (form, faults) = match (&result.form, step.name) {
            (Form::Image(bands), "List.map") => (Form::List(bands.clone()), result.faults),
            (Form::Image(bands), _) => (Form::Images(bands.clone()), result.faults),
            _ => (Form::Other, result.all_faults()),
        };
        Ok(Shape { form, faults: &own.faults | &faults })
    }

    /// Marks the bands of `one` that share a name with one of `other` on another scale.
    pub(super) fn compare_scales(&mut self, one: &mut Bands, other: &Bands, method: &str) {
        for band in one.list.iter_mut().filter(|band| band.name.is_some()) {
            let namesake = other.list.iter().find(|own| own.name == band.name);
            let fault = namesake.and_then(|namesake| self.ledger.scales_mixed(band, namesake, method));
            band.faults.extend(fault);
        }
    }

    fn either(&mut self, step: &Step, arguments: [&str; 2]) -> Option<Shape> {
        let [mut one, other] = arguments.map(|argument| step.shape(argument).form);
        if let (Form::Images(one), Form::Images(other), "merge") = (&mut one, &other, step.method()) {
            self.compare_scales(one, other, "merge");
        }
        Some(match one.or(&other) {
            Form::Other => return None,
            form => step.gives(form, &arguments),
        })
    }
}

fn element_of(collection: &Shape) -> Shape {
    match &collection.form {
        Form::Images(bands) | Form::List(bands) => Shape { form: Form::Image(bands.clone()), ..Shape::default() },
        _ => Shape::default(),
    }
}
