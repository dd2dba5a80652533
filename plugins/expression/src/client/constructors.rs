//! `ee.Image(...)` and its like, which also turn an argument into the type that its algorithm takes.

use geowarrant_kit::prelude::*;

use super::{ANY, Arguments, Client, FUNCTION, Given, Object};
use crate::signatures::family;

impl Client {
    pub(super) fn promote(&mut self, given: Given, class: &str) -> Result<Given> {
        let object = given.object().cloned();
        let collection = object.clone().filter(Object::is_collection);
        Ok(match (class, &object) {
            _ if given.is_none() => given,
            ("Geometry", _) if collection.is_some() => {
                self.apply("Collection.geometry", [("collection", given)])?.into()
            }
            ("Feature", _) if collection.is_some() => self.apply("Feature", [("geometry", given)])?.into(),
            ("Element", Some(object)) if object.class == "Geometry" => self.make("Feature", given)?.into(),
            ("Element", Some(object)) if object.class == ANY => object.cast(class).into(),
            ("Element", None) => return Err(unfit(class, &given)),
            ("FeatureCollection" | "Collection", _) if collection.is_some() => given,
            ("Collection", _) => self.make("FeatureCollection", given)?.into(),
            (FUNCTION, None) => bail_argument!(
                "A function is needed. Give it to the method itself, as in collection.map(lambda image: ...)."
            ),
            ("Dictionary" | "String", None) if class == "String" || given.class() == class => given,
            // As "mean" for a reducer.
            (_, None)
                if ["Reducer", "Kernel", "Join", "Classifier", "Clusterer"].contains(&class)
                    && given.json().is_string() =>
            {
                self.call(&format!("{class}.{}", text(given.json())), Arguments::default())?.into()
            }
            _ if family(class) == "Number" => self.make("Number", given)?.into(),
            _ if class != "Element" && self.is_class(class) => self.make(class, given)?.into(),
            _ => given,
        })
    }

    pub fn make(&mut self, class: &str, given: Given) -> Result<Object> {
        self.construct(class, Arguments::of([given]))
    }

    pub(super) fn construct(&mut self, class: &str, arguments: Arguments) -> Result<Object> {
        let only = match (&arguments.positional[..], &arguments.keywords[..]) {
            ([Given::Object(only)], []) => Some(only.clone()),
            _ => None,
        };
        if let Some(same) = only.as_ref().filter(|only| only.class == class) {
            return Ok(same.clone());
        }
        match class {
            "Image" => self.image(arguments),
            "ImageCollection" => self.image_collection(arguments),
            "Feature" => self.feature(arguments),
            "FeatureCollection" => self.feature_collection(arguments),
            "Geometry" => self.geometry(arguments),
            "Filter" => self.filter(arguments),
            _ => self.plainer(class, arguments, only),
        }
    }

    fn plainer(&mut self, class: &str, mut arguments: Arguments, only: Option<Object>) -> Result<Object> {
        let has_algorithm = self.signatures.0.contains_key(class);
        let is_one = |object: &Object| match class {
            // The client wraps these even when an algorithm has just made one.
            "PixelType" => false,
            "SelectorSet" => self.graph[object.node].as_call().is_some_and(|(name, _)| name == class),
            _ => self.signatures.class_of(&self.graph[object.node]) == Some(class),
        };
        if let Some(object) = only.filter(|object| !has_algorithm || is_one(object)) {
            return Ok(object.cast(class));
        }
        if class == "Date" {
            let [date, zone] = arguments.named(class, ["date", "tz"])?;
            let zone = if date.class() == "Number" { Given::NONE } else { zone };
            return self.plain_call(class, class, [("value", date), ("timeZone", zone)]);
        } else if !["Number", "String", "List", "Dictionary"].contains(&class) && has_algorithm {
            return Ok(Object::new(class, self.invocation(class, arguments)?));
        }
        arguments.positional.extend(arguments.keywords.drain(..).map(|(_, given)| given));
        match arguments.named(class, ["value"])? {
            [literal] if literal.class() == class => Ok(Object::new(class, self.node(literal))),
            [given] if class == "Dictionary" || (class == "String" && given.object().is_some()) => {
                self.plain_call(class, class, [("input", given)])
            }
            [given] => Err(unfit(class, &given)),
        }
    }

    fn image(&mut self, arguments: Arguments) -> Result<Object> {
        const CLASS: &str = "Image";
        let [source, version] = arguments.named(CLASS, ["args", "version"])?;
        match (source.class(), source.object()) {
            ("String", _) => self.plain_call(CLASS, "Image.load", [("id", source), ("version", version)]),
            _ if !version.is_none() => Err(err_argument!("Only an image that is loaded by its id has a version.")),
            ("Number", _) | ("Array", Some(_)) => self.plain_call(CLASS, "Image.constant", [("value", source)]),
            (_, Some(object)) => Ok(object.cast(CLASS)),
            ("List", _) => self.concatenated(source.items().unwrap_or_default()),
            ("None", _) => {
                let zero = self.make(CLASS, json!(0).into())?;
                self.plain_call(CLASS, "Image.mask", [("image", zero.clone().into()), ("mask", zero.into())])
            }
            _ => Err(unfit(CLASS, &source)),
        }
    }

    /// The bands of them all.
    pub(super) fn concatenated(&mut self, images: Vec<Given>) -> Result<Object> {
        let mut images = images.into_iter();
        let first =
            self.make("Image", images.next().ok_or_else(|| err_argument!("An image needs at least one band."))?)?;
        images.try_fold(first, |all, next| self.call("Image.addBands", Arguments::of([all.into(), next])))
    }

    /// Each item as an object of the class. One such object stands for a list of it.
    fn elements(&mut self, class: &str, given: &Given) -> Result<Option<Given>> {
        let is_one = given.class() == class || (class, given.class()) == ("Feature", "Geometry");
        let Some(items) = given.items().or_else(|| is_one.then(|| vec![given.clone()])) else {
            return Ok((given.class() == "List").then(|| given.clone()));
        };
        let made = items.into_iter().map(|item| self.make(class, item).map(Given::from));
        Ok(Some(Given::list(made.collect::<Result<_>>()?)))
    }

    fn image_collection(&mut self, arguments: Arguments) -> Result<Object> {
        const CLASS: &str = "ImageCollection";
        let [source] = arguments.named(CLASS, ["args"])?;
        match (self.elements("Image", &source)?, source.object()) {
            (Some(images), _) => self.plain_call(CLASS, "ImageCollection.fromImages", [("images", images)]),
            _ if source.class() == "String" => self.plain_call(CLASS, "ImageCollection.load", [("id", source)]),
            (_, object) => object.map(|object| object.cast(CLASS)).ok_or_else(|| unfit(CLASS, &source)),
        }
    }

    fn feature_collection(&mut self, arguments: Arguments) -> Result<Object> {
        const CLASS: &str = "FeatureCollection";
        let [mut source, column] = arguments.named(CLASS, ["args", "column"])?;
        if source.json()["type"] == CLASS {
            source = json!(list(&source.json()["features"])).into();
        }
        match (self.elements("Feature", &source)?, source.object()) {
            (Some(features), _) => self.plain_call(CLASS, "Collection", [("features", features)]),
            _ if source.class() == "String" => {
                self.plain_call(CLASS, "Collection.loadTable", [("tableId", source), ("geometryColumn", column)])
            }
            (_, object) => object.map(|object| object.cast(CLASS)).ok_or_else(|| unfit(CLASS, &source)),
        }
    }

    fn feature(&mut self, arguments: Arguments) -> Result<Object> {
        const CLASS: &str = "Feature";
        let [mut shape, mut properties] = arguments.named(CLASS, ["geom", "properties"])?;
        if let Some(object) = shape.object().filter(|object| object.class != "Geometry") {
            return match properties.is_none() {
                true => Ok(object.cast(CLASS)),
                // Google's client drops them without a word.
                false => Err(err_argument!(
                    "Properties go with a geometry. Write ee.Feature(ee.Geometry(x), {{...}}), or ee.Feature(x).set({{...}})."
                )),
            };
        } else if shape.json()["type"] == CLASS {
            let mut own = shape.json()["properties"].as_object().cloned().unwrap_or_default();
            own.extend(shape.json().get("id").map(|id| ("system:index".to_owned(), id.clone())));
            (shape, properties) = (shape.json()["geometry"].clone().into(), Value::Object(own).into());
        } else if *properties.json() == json!({}) {
            properties = Given::NONE;
        }
        let shape = self.promote(shape, "Geometry")?;
        self.plain_call(CLASS, CLASS, [("geometry", shape), ("metadata", properties)])
    }

    fn filter(&mut self, arguments: Arguments) -> Result<Object> {
        let [given] = arguments.named("Filter", ["filter"])?;
        match given.items().as_deref().unwrap_or(std::slice::from_ref(&given)) {
            [Given::Object(only)] => Ok(only.cast("Filter")),
            [_, _, ..] => self.plain_call("Filter", "Filter.and", [("filters", given.clone())]),
            _ => Err(unfit("Filter", &given)),
        }
    }
}

pub(super) fn unfit(class: &str, given: &Given) -> Error {
    let shown = match given {
        Given::Json(value) if !value.is_null() => clip(&value.to_string(), 80),
        other => other.class().to_owned(),
    };
    err_argument!("ee.{class} cannot be made of {shown}. ee_describe with algorithm shows what each algorithm takes.")
}
