//! The service's own list of algorithms, and holding an expression to it.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Graph, Id, Node};

/// Nothing else will do for one of these, and the service turns none into another.
const DISTINCT: &[&str] =
    &["Image", "Collection", "Number", "List", "Reducer", "Kernel", "Filter", "Join", "Classifier", "Clusterer"];

#[derive(Deserialize, Serialize)]
pub struct Signatures(pub BTreeMap<String, Signature>);

/// Its names are short, since every call of `run_code` that uses `ee` reads them all.
#[derive(Deserialize, Serialize)]
pub struct Signature {
    #[serde(rename = "r")]
    pub returns: String,
    #[serde(rename = "p")]
    pub parameters: Vec<Parameter>,
}

#[derive(Deserialize, Serialize)]
#[serde(from = "(String, String, bool)", into = "(String, String, bool)")]
#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub class: String,
    pub is_optional: bool,
}

impl From<(String, String, bool)> for Parameter {
    fn from((name, class, is_optional): (String, String, bool)) -> Self {
        Self { name, class, is_optional }
    }
}

impl From<Parameter> for (String, String, bool) {
    fn from(parameter: Parameter) -> Self {
        (parameter.name, parameter.class, parameter.is_optional)
    }
}

/// The types that stand for one another, by one name.
pub(crate) fn family(class: &str) -> &str {
    match class {
        "Float" | "Long" | "Integer" | "Short" | "Byte" => "Number",
        "FeatureCollection" | "ImageCollection" => "Collection",
        other => other,
    }
}

impl Signature {
    /// As `name(image, scale?)`.
    pub fn spelled(&self, name: &str) -> String {
        let each = self.parameters.iter().map(|one| format!("{}{}", one.name, if one.is_optional { "?" } else { "" }));
        format!("{name}({})", Vec::from_iter(each).join(", "))
    }
}

impl Signatures {
    /// From the service's listing.
    pub fn of(algorithms: &[Value]) -> Self {
        let class = |spelled: &Value| text(spelled).split('<').next().unwrap_or_default().to_owned();
        let parameter = |listed: &Value| Parameter {
            name: text(&listed["argumentName"]).to_owned(),
            class: class(&listed["type"]),
            is_optional: listed["optional"] == true,
        };
        let entry = |listed: &Value| {
            let signature = Signature {
                returns: class(&listed["returnType"]),
                parameters: list(&listed["arguments"]).iter().map(parameter).collect(),
            };
            (text(&listed["name"]).trim_start_matches("algorithms/").to_owned(), signature)
        };
        Self(algorithms.iter().map(entry).collect())
    }

    pub fn get(&self, name: &str) -> Result<&Signature> {
        self.0.get(name).ok_or_else(|| {
            let nearest = geowarrant_kit::nearest(name, self.0.keys().map(String::as_str)).unwrap_or_default();
            err_argument!("Earth Engine has no algorithm {:?}. The nearest name is {nearest}.", clip(name, 100))
        })
    }

    /// The type of what a node gives, where its algorithm says.
    pub fn class_of(&self, node: &Node) -> Option<&str> {
        Some(&self.0.get(node.as_call()?.0)?.returns)
    }

    /// Of a whole expression, before it is sent.
    pub fn check(&self, graph: &Graph, root: Id) -> Result<()> {
        graph.all_of(root).into_iter().try_for_each(|id| self.check_call(graph, &graph[id]))?;
        graph.unbound_argument(root).map_or(Ok(()), |_| {
            let remedy = "A function given to map or iterate runs on the server, so it cannot call getInfo or a tool on its argument";
            Err(err_argument!("The expression uses a function's argument outside that function. {remedy}."))
        })
    }

    pub(crate) fn check_call(&self, graph: &Graph, node: &Node) -> Result<()> {
        let Some((name, arguments)) = node.as_call() else { return Ok(()) };
        let signature = self.get(name)?;
        let fault = |what: String| Err(err_argument!("{name} {what}. It is called as {}.", signature.spelled(name)));
        if let Some(unknown) = arguments.keys().find(|given| signature.parameters.iter().all(|own| own.name != **given))
        {
            return fault(format!("has no argument {:?}", clip(unknown, 60)));
        }
        for Parameter { name, class, is_optional } in &signature.parameters {
            let Some(given) =
                arguments.get(name).map(|id| &graph[*id]).filter(|node| **node != Node::Constant(Value::Null))
            else {
                if *is_optional { continue } else { return fault(format!("needs the argument {name}")) }
            };
            let actual = match given {
                Node::Constant(Value::String(_)) => "String",
                Node::Constant(Value::Number(_)) => "Number",
                Node::Constant(Value::Array(_)) | Node::List(_) => "List",
                _ => self.class_of(given).unwrap_or_default(),
            };
            let is_known =
                DISTINCT.contains(&family(actual)) || ["String", "Geometry", "Date", "Dictionary"].contains(&actual);
            // The service makes an image of a computed number.
            let is_converted =
                class == "Image" && given.as_call().is_some() && ["Number", "List"].contains(&family(actual));
            if DISTINCT.contains(&family(class)) && is_known && family(actual) != family(class) && !is_converted {
                let hint = if (class.as_str(), family(actual)) == ("Image", "Collection") {
                    ", of which first(), median() or mosaic() makes one"
                } else {
                    ""
                };
                return fault(format!("needs the type {class} for {name}, and is given {}{hint}", family(actual)));
            }
        }
        Ok(())
    }
}

pub(crate) fn is_element(class: &str) -> bool {
    ["Element", "Image", "Feature", "Collection"].contains(&family(class))
}
