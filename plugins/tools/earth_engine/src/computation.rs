//! A call's expression, and asking the service about it.

use geowarrant_expression::{Arguments, Client, Given, Object};
use geowarrant_kit::described_as;
use geowarrant_kit::prelude::*;
use serde::Deserialize;

use crate::algorithms;
use crate::asset::Asset;
use crate::flow::{Flow, Form, Shape};
use crate::service::Request;

pub const TIME: &str = "system:time_start";
const REFERENCE: &str = "Gorelick, N., Hancher, M., Dixon, M., Ilyushchenko, S., Thau, D. and Moore, R. (2017). Google Earth Engine: Planetary-scale geospatial analysis for everyone. Remote Sensing of Environment 202, 18-27.";

/// A serialised expression, or an asset's id.
#[derive(Deserialize)]
pub struct Expression(Value);

described_as!(Expression, {"anyOf": [{"type": "object"}, {"type": "string"}]});

/// Flatten it into a tool's arguments.
#[input]
pub struct Subject {
    /// An asset's id, an ee object in run_code, or a serialised expression.
    expression: Expression,
    /// Take only these bands.
    #[arg(length = 1..)]
    bands: Option<Vec<String>>,
    /// A collection's first date.
    start: Option<String>,
    /// The date that a collection stops before.
    end: Option<String>,
}

pub struct Computation {
    pub client: Client,
    pub flow: Flow,
}

pub fn is_serialised(value: &Value) -> bool {
    value["values"].is_object()
}

impl Subject {
    pub fn open(&self) -> Result<(Computation, Object)> {
        let mut computation = Computation::new()?;
        let mut object = computation.object_of(&self.expression.0)?;
        if self.start.is_some() || self.end.is_some() {
            object = computation.dated(object, [&self.start, &self.end])?;
        }
        if let Some(bands) = &self.bands {
            if !object.class.starts_with("Image") {
                bail_argument!("The expression is of the type {}, which has no bands.", object.class);
            }
            object = computation.client.method(object, "select", Arguments::of([json!(bands).into()]))?;
        }
        Ok((computation, object))
    }
}

impl Computation {
    pub fn new() -> Result<Self> {
        Ok(Self { client: algorithms::client()?, flow: Flow::default() })
    }

    /// Checked, and of whatever class.
    pub fn read(&mut self, Expression(given): &Expression) -> Result<Object> {
        self.read_value(given)
    }

    fn read_value(&mut self, given: &Value) -> Result<Object> {
        match given.as_str().map(str::trim) {
            Some(serialised) if serialised.starts_with('{') => self.read_value(&from_json(serialised)?),
            Some(id) => {
                let asset = Asset::named(id)?;
                let class = match text(&asset.read()?["type"]) {
                    "IMAGE" => "Image",
                    "IMAGE_COLLECTION" => "ImageCollection",
                    "TABLE" => "FeatureCollection",
                    other => bail_argument!(
                        "{id} is of the type {other}, which holds no data. ee_describe shows what is in it."
                    ),
                };
                self.client.make(class, asset.id().as_str().into())
            }
            None => {
                let node = self.client.graph.parse(given)?;
                self.client.signatures.check(&self.client.graph, node)?;
                Ok(Object::new("ComputedObject", node))
            }
        }
    }

    /// With its class, which an expression on the wire has lost.
    pub fn object_of(&mut self, given: &Value) -> Result<Object> {
        let object = self.read_value(given)?;
        let declared = self.client.signatures.class_of(&self.client.graph[object.node]).unwrap_or_default().to_owned();
        let class = match (self.shape_of(&object)?.form, declared.as_str()) {
            (Form::Image(_), _) => "Image".to_owned(),
            (Form::Images(_), _) => "ImageCollection".to_owned(),
            (Form::Features, _) => "FeatureCollection".to_owned(),
            (_, "FeatureCollection" | "Element" | "Object" | "") => self.ask_class(&object)?,
            _ => declared,
        };
        Ok(object.cast(&class))
    }

    /// A collection of features can hold images.
    fn ask_class(&mut self, object: &Object) -> Result<String> {
        let type_of = |own: &mut Self, object: Object| -> Result<String> {
            let asked = own.client.apply("ObjectType", [("value", object.into())])?;
            Ok(text(&own.value_of(asked.into())?).to_owned())
        };
        let class = type_of(self, object.clone())?;
        if class != "FeatureCollection" {
            return Ok(class);
        }
        let first = self.client.apply("Collection.first", [("collection", object.cast(&class).into())])?;
        Ok(if type_of(self, first)? == "Image" { "ImageCollection".to_owned() } else { class })
    }

    pub fn value_of(&mut self, given: Given) -> Result<Value> {
        algorithms::value_of(&mut self.client, given)
    }

    pub fn shape_of(&mut self, object: &Object) -> Result<Shape> {
        self.flow.follow(&self.client, object.node)
    }

    pub fn dated(&mut self, collection: Object, [start, end]: [&Option<String>; 2]) -> Result<Object> {
        if !collection.is_collection() {
            bail_argument!("start and end choose from a collection, and this is of the type {}.", collection.class);
        } else if let Some(date) = start.iter().chain(end).find(|date| Date::parse(date).is_none()) {
            bail_argument!("{:?} is no date. Write it as 2024-06-30.", clip(date, 40));
        }
        // Left out, the end would be a millisecond after the start.
        let ends = [start.as_deref().unwrap_or("1000-01-01"), end.as_deref().unwrap_or("9999-01-01")];
        self.client.method(collection, "filterDate", Arguments::of(ends.map(Given::from)))
    }

    pub fn serialised(&self, object: &Object) -> Value {
        self.client.graph.serialise(object.node)
    }

    /// Every feature of a collection, as GeoJSON in WGS 84.
    pub fn features(&self, collection: &Object, most: usize) -> Result<Vec<Value>> {
        let (request, mut all) = (
            Request::in_project("table:computeFeatures", json!({"expression": self.serialised(collection)}))?,
            Vec::new(),
        );
        let has_more = request.pages("features", |page| {
            all.extend(page);
            call::progress(all.len() as f64 / most as f64).map(|()| all.len() < most)
        })?;
        if has_more || all.len() > most {
            bail!("limit_exceeded", "There are more than {most} features. Narrow the collection, or use ee_export.");
        }
        Ok(all)
    }

    /// Of the datasets that the expression reads.
    pub fn title(&self) -> String {
        let titles = Vec::from_iter(self.flow.entries().map(|entry| entry.title.as_deref().unwrap_or(&entry.id)));
        if titles.is_empty() { "Earth Engine".to_owned() } else { clip(&titles.join("; "), 200) }
    }

    /// Names them in the output's record, and says which the gate knew nothing of.
    pub fn credit(&self) {
        call::cite(REFERENCE);
        for entry in self.flow.entries() {
            entry.citation.iter().for_each(|citation| call::cite(citation));
            if entry.is_deprecated {
                warning!(
                    "deprecated_dataset",
                    "The catalog marks {} as deprecated. ee_search finds what replaces it.",
                    entry.id
                );
            } else if !entry.is_in_catalog && entry.bands.iter().all(|band| band.classes.is_empty()) {
                warning!(
                    "not_in_catalog",
                    "{} is not in the official catalog, so its values are taken as they are stored.",
                    entry.id
                );
            }
        }
    }
}
