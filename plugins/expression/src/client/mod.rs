//! Building expressions from what Python code says, so that it sends what Google's client would.
//!
//! Most of that follows from the signatures. The rest are the conveniences that the client documents.

mod arguments;
mod constructors;
mod geometry;
mod members;
mod methods;
mod statics;

pub use arguments::{Arguments, Given, Object};
pub use members::Member;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::{Callee, Graph, Id, Node, Signatures};

/// The class of what may be anything.
const ANY: &str = "ComputedObject";
const FUNCTION: &str = "Algorithm";

pub struct Client {
    pub graph: Graph,
    pub signatures: Signatures,
}

impl Client {
    /// An algorithm, with its arguments turned into the types that it takes.
    pub fn call(&mut self, name: &str, arguments: Arguments) -> Result<Object> {
        let (node, returns) = (self.invocation(name, arguments)?, self.signatures.get(name)?.returns.clone());
        match self.promote(Object::new(ANY, node).into(), &returns)? {
            Given::Object(object) => Ok(object),
            _ => Ok(Object::new(ANY, node)),
        }
    }

    pub fn apply<const N: usize>(&mut self, name: &str, arguments: [(&str, Given); N]) -> Result<Object> {
        self.call(name, Arguments::by_name(arguments))
    }

    fn invocation(&mut self, name: &str, arguments: Arguments) -> Result<Id> {
        let signature = self.signatures.get(name)?;
        let (parameters, spelled) = (signature.parameters.clone(), signature.spelled(name));
        let given = arguments.in_order(&spelled, &Vec::from_iter(parameters.iter().map(|one| one.name.as_str())))?;
        let mut promoted = Vec::new();
        for (parameter, given) in parameters.iter().zip(given) {
            let unfit = |error: Error| Error {
                message: format!("For {} of {name}: {}", parameter.name, error.message),
                ..error
            };
            promoted.push((parameter.name.as_str(), self.promote(given, &parameter.class).map_err(unfit)?));
        }
        self.node_of_call(Callee::Algorithm(name.to_owned()), promoted)
    }

    /// With the arguments as they are.
    fn plain_call<const N: usize>(&mut self, class: &str, name: &str, arguments: [(&str, Given); N]) -> Result<Object> {
        Ok(Object::new(class, self.node_of_call(Callee::Algorithm(name.to_owned()), arguments.into())?))
    }

    fn node_of_call(&mut self, callee: Callee, arguments: Vec<(&str, Given)>) -> Result<Id> {
        let given = arguments.into_iter().filter(|(_, given)| !given.is_none());
        let node =
            Node::Call { callee, arguments: given.map(|(name, given)| (name.to_owned(), self.node(given))).collect() };
        self.signatures.check_call(&self.graph, &node)?;
        Ok(self.graph.add(node))
    }

    pub fn node(&mut self, given: Given) -> Id {
        let node = match given {
            Given::Object(object) => return object.node,
            Given::Json(value) => Node::Constant(value),
            Given::List(items) => Node::List(items.into_iter().map(|item| self.node(item)).collect()),
            Given::Dictionary(members) => {
                Node::Dictionary(BTreeMap::from_iter(members.into_iter().map(|(key, member)| (key, self.node(member)))))
            }
        };
        self.graph.add(node)
    }

    /// What a function that is given to this method of `receiver` is called with.
    pub fn placeholders(&mut self, receiver: &str, method: &str) -> Vec<Object> {
        let element = match receiver {
            "ImageCollection" => "Image",
            "FeatureCollection" => "Feature",
            _ => ANY,
        };
        let second = (method == "iterate" || receiver == "Dictionary").then_some(ANY);
        [element].into_iter().chain(second).map(|class| Object::new(class, self.graph.placeholder())).collect()
    }

    pub fn function(&mut self, placeholders: &[Object], result: Given) -> Result<Object> {
        if result.is_none() {
            bail_argument!("A function given to map or iterate must return a value.");
        }
        let body = self.node(result);
        Ok(Object::new(FUNCTION, self.graph.function(&Vec::from_iter(placeholders.iter().map(|one| one.node)), body)))
    }

    /// Of a collection.
    pub fn map(
        &mut self,
        collection: Object,
        body: impl FnOnce(&mut Self, Object) -> Result<Object>,
    ) -> Result<Object> {
        let placeholders = self.placeholders(&collection.class, "map");
        let result = body(self, placeholders[0].clone())?;
        let function = self.function(&placeholders, result.into())?;
        self.method(collection, "map", Arguments::of([function.into()]))
    }
}
