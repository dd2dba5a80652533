//! The methods of objects that are more than one algorithm under its own name.

use geowarrant_kit::prelude::*;

use super::{Arguments, Client, Given, Object};
use crate::Callee;
use crate::signatures::{family, is_element};

/// What `Image.expression` calls the image itself.
const OWN_IMAGE: &str = "DEFAULT_EXPRESSION_IMAGE";

pub(super) fn names(class: &str) -> impl Iterator<Item = &'static str> {
    let own: &[&str] = match class {
        "Image" => &["select", "rename", "clip", "expression"],
        "ImageCollection" => &["select", "linkCollection"],
        "FeatureCollection" => &["select"],
        _ => &[],
    };
    let of_collections = ["filter", "filterDate", "filterBounds", "filterMetadata", "limit", "sort", "map", "iterate"];
    let is_collection = family(class) == "Collection";
    let inherited = of_collections.into_iter().filter(move |_| is_collection).chain(is_element(class).then_some("set"));
    own.iter().copied().chain(inherited).chain(["getInfo", "serialize", "aside"])
}

impl Client {
    pub fn method(&mut self, receiver: Object, name: &str, arguments: Arguments) -> Result<Object> {
        let class = receiver.class.clone();
        match (class.as_str(), name) {
            (_, "set") if is_element(&class) => self.set(receiver, arguments),
            ("Image", "select" | "rename" | "clip" | "expression" | "distance") => {
                self.of_image(receiver, name, arguments)
            }
            ("ImageCollection", "select") => {
                self.map(receiver, |client, image| client.of_image(image, name, arguments))
            }
            ("ImageCollection", "linkCollection") => {
                self.map(receiver, |client, image| client.method(image, name, arguments))
            }
            ("ImageCollection", "first") => Ok(self.call("Collection.first", arguments.after(receiver))?.cast("Image")),
            ("FeatureCollection", "select") => {
                let (selectors, names, keeps_geometry) =
                    match arguments.positional.first().is_some_and(|first| first.class() == "String") {
                        true => (
                            Given::list(Vec::from_iter(
                                arguments.positional.into_iter().filter(|one| one.class() == "String"),
                            )),
                            Given::NONE,
                            Given::NONE,
                        ),
                        false => {
                            arguments.named(name, ["propertySelectors", "newProperties", "retainGeometry"])?.into()
                        }
                    };
                let arguments = Arguments::of([selectors, names, keeps_geometry.or(true)]);
                self.map(receiver, |client, feature| client.method(feature, name, arguments))
            }
            (_, "filter" | "filterDate" | "filterBounds" | "filterMetadata" | "limit" | "sort" | "map")
                if receiver.is_collection() =>
            {
                Ok(self.of_collection(receiver, name, arguments)?.cast(&class))
            }
            (_, "iterate") if receiver.is_collection() => self.call(
                "Collection.iterate",
                Arguments::of(arguments.named(name, ["algorithm", "first"])?).after(receiver),
            ),
            ("List", "join") => {
                let [separator] = arguments.named(name, ["separator"])?;
                self.call("List.join", Arguments::of([receiver.into(), separator.or("")]))
            }
            ("List", "map") => {
                let [function, drops_nulls] = arguments.named(name, ["baseAlgorithm", "dropNulls"])?;
                self.call("List.map", Arguments::of([receiver.into(), function, drops_nulls.or(false)]))
            }
            _ => match self.algorithm_of(&class, name).filter(|algorithm| self.takes_receiver(algorithm, &class)) {
                Some(algorithm) => self.call(&algorithm, arguments.after(receiver)),
                None => self.static_method(&class, name, arguments),
            },
        }
    }

    fn set(&mut self, element: Object, arguments: Arguments) -> Result<Object> {
        let unpaired = || err_argument!("set takes a dictionary, or names and values in turn.");
        let pairs = match (&arguments.positional[..], arguments.keywords.is_empty()) {
            ([Given::Object(computed)], true) => {
                return Ok(self
                    .call("Element.setMulti", Arguments::of([element.clone().into(), computed.clone().into()]))?
                    .cast(&element.class));
            }
            ([only], true) => {
                let members = only.members().ok_or_else(unpaired)?;
                // As in the properties of what getInfo gives.
                if let [(key, inner)] = &members[..]
                    && key == "properties"
                    && (inner.object().is_some() || inner.members().is_some())
                {
                    return self.set(element, Arguments::of([inner.clone()]));
                }
                Vec::from_iter(members.into_iter().map(|(key, value)| [key.as_str().into(), value]))
            }
            (all, true) if all.len().is_multiple_of(2) => all.as_chunks::<2>().0.to_vec(),
            _ => return Err(unpaired()),
        };
        let class = element.class.clone();
        Ok(pairs
            .into_iter()
            .try_fold(element, |element, pair| self.call("Element.set", Arguments::of(pair).after(element)))?
            .cast(&class))
    }

    fn of_image(&mut self, image: Object, name: &str, arguments: Arguments) -> Result<Object> {
        let given = Vec::from_iter(arguments.positional.iter().filter(|one| !one.is_none()).cloned());
        let is_one_band = |given: &Given| ["String", "Number"].contains(&given.class());
        let arguments = match name {
            "select" if given.len() > 2 || given.first().is_some_and(is_one_band) => {
                if !arguments.keywords.is_empty() || given.iter().any(|one| !is_one_band(one) && one.object().is_none())
                {
                    bail_argument!("select takes bands one by one, or a list of them and perhaps a list of new names.");
                }
                vec![Given::list(given)]
            }
            "select" => match arguments.named(name, ["selectors", "names"])? {
                [band, names] if is_one_band(&band) && names.is_none() => vec![Given::list(vec![band])],
                [bands, names] => vec![bands.or(json!([])), names],
            },
            "rename" if given.len() > 1 => vec![Given::list(given)],
            "rename" => arguments
                .named(name, ["names"])?
                .map(|names| if names.class() == "String" { Given::list(vec![names]) } else { names })
                .into(),
            "clip" => match arguments.named(name, ["clip_geometry"])? {
                [geojson @ Given::Json(_)] => vec![self.make("Geometry", geojson)?.into()],
                other => other.into(),
            },
            "distance" => {
                arguments.named(name, ["kernel", "skipMasked"]).map(|[kernel, skips]| vec![kernel, skips.or(true)])?
            }
            _ => return self.expression(image, arguments),
        };
        self.call(&format!("Image.{name}"), Arguments::of(arguments).after(image))
    }

    fn expression(&mut self, image: Object, arguments: Arguments) -> Result<Object> {
        let [formula, variables] = arguments.named("expression", ["expression", "map"])?;
        let variables = variables
            .or(json!({}))
            .members()
            .ok_or_else(|| err_argument!("expression takes its variables as a Python dict."))?;
        let mut images = vec![(OWN_IMAGE, Given::from(image))];
        for (name, value) in &variables {
            images.push((name, self.make("Image", value.clone())?.into()));
        }
        let names = Value::from_iter(images.iter().map(|(name, _)| *name));
        let function = self.call("Image.parseExpression", Arguments::of([formula, OWN_IMAGE.into(), names.into()]))?;
        Ok(Object::new("Image", self.node_of_call(Callee::Computed(function.node), images)?))
    }

    fn of_collection(&mut self, collection: Object, name: &str, arguments: Arguments) -> Result<Object> {
        let (algorithm, arguments) = match name {
            "map" => ("map", arguments.named(name, ["algorithm", "dropNulls"])?.into()),
            "limit" => ("limit", arguments.named(name, ["maximum", "prop", "ascending"])?.into()),
            "sort" => arguments
                .named(name, ["prop", "ascending"])
                .map(|[key, ascending]| ("limit", vec![Given::NONE, key, ascending]))?,
            "filter" => ("filter", arguments.named(name, ["new_filter"])?.into()),
            "filterDate" => ("filter", vec![self.static_method("Filter", "date", arguments)?.into()]),
            "filterBounds" => ("filter", vec![self.static_method("Filter", "geometry", arguments)?.into()]),
            _ => ("filter", vec![self.static_method("Filter", "metadata", arguments)?.into()]),
        };
        self.call(&format!("Collection.{algorithm}"), Arguments::of(arguments).after(collection))
    }
}
