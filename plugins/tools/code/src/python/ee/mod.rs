//! `ee`: Earth Engine's objects in Python. They are nodes of one graph, and every use of one comes back here.

mod given;
mod handle;
pub mod layers;

pub use handle::{Handle, nodes_in};

use geowarrant_expression::{Client, Given, Graph, Member, Signatures};
use geowarrant_kit::prelude::*;
use monty_types::{ExcType, MontyException, MontyObject, MontyUuid};

use super::values::Keywords;

pub const MODULE: &str = "ee";
/// It stands behind `getInfo`, and `ee` exists only where it does.
pub const COMPUTE_TOOL: &str = "ee_compute";
/// Defines `source::TRACED`.
pub const TRACING: &str = include_str!("tracing.py");
/// What that calls.
pub const HELPERS: [&str; 5] = ["_ee_is_object", "_ee_is_function", "_ee_placeholders", "_ee_function", "_ee_method"];
const SIGNATURES: &str = "earthengine://algorithms";

pub struct EarthEngine {
    client: Client,
}

pub enum Outcome {
    Value(MontyObject),
    /// The service must be asked for this expression's value.
    Compute(Value),
}

impl EarthEngine {
    pub fn new(graph: Graph) -> Self {
        Self { client: Client { graph, signatures: Signatures(Default::default()) } }
    }

    pub fn graph(&self) -> &Graph {
        &self.client.graph
    }

    /// The signatures are read when code first needs one.
    fn client(&mut self) -> Result<&mut Client> {
        if self.client.signatures.0.is_empty() {
            self.client.signatures =
                from_json(text(&from_json::<Value>(&directory::read(SIGNATURES)?)?["signatures"]))?;
        }
        Ok(&mut self.client)
    }

    pub fn module(&mut self) -> MontyObject {
        Handle::Path(String::new()).into_python(&mut self.client.graph)
    }

    /// As tools take it.
    pub fn serialised(&self, value: &MontyObject) -> Option<Value> {
        if let Handle::Object(object) = Handle::of(value, self.graph())? {
            Some(self.graph().serialise(object.node))
        } else {
            None
        }
    }

    pub fn attribute(&mut self, id: MontyUuid, name: &str) -> Result<MontyObject, MontyException> {
        Ok(self.member(id, name)?.into_python(&mut self.client.graph))
    }

    fn member(&mut self, id: MontyUuid, name: &str) -> Result<Handle, MontyException> {
        let missing = |message: String| MontyException::new(ExcType::AttributeError, Some(message));
        let owner = Handle::read(id, self.graph()).ok_or_else(|| missing(format!("The object has no {name}.")))?;
        let path = match &owner {
            _ if name == "__call__" => return Ok(owner),
            Handle::Path(path) => path,
            Handle::Object(object) => &object.class,
            Handle::Method(_, method) => {
                return Err(missing(format!("{method} is a method. Write {method}().{name}.")));
            }
        };
        match (self.client().map_err(raised)?.member(path, name), owner) {
            (Member::Missing(message), _) => Err(missing(message)),
            (_, Handle::Object(object)) => Ok(Handle::Method(object, name.to_owned())),
            (Member::Path(path), _) => Ok(Handle::Path(path)),
        }
    }

    /// A method of what has this id.
    pub fn call(
        &mut self,
        id: MontyUuid,
        name: &str,
        positional: &[MontyObject],
        keywords: &Keywords,
    ) -> Result<Outcome, MontyException> {
        let member = self.member(id, name)?;
        self.invoke(member, positional, keywords).map_err(raised)
    }

    fn invoke(&mut self, member: Handle, positional: &[MontyObject], keywords: &Keywords) -> Result<Outcome> {
        // The operator has chosen the project and the credentials.
        if matches!(&member, Handle::Path(path) if path == "Initialize" || path == "Authenticate") {
            return Ok(Outcome::Value(MontyObject::None));
        }
        let client = self.client()?;
        let arguments = given::arguments(client, positional, keywords)?;
        let made = match member {
            Handle::Method(object, name) if name == "getInfo" => {
                let [] = arguments.named("getInfo", [])?;
                return Ok(Outcome::Compute(client.graph.serialise(object.node)));
            }
            Handle::Method(object, name) if name == "serialize" => {
                return Ok(Outcome::Value(MontyObject::String(client.graph.serialise(object.node).to_string())));
            }
            Handle::Method(object, name) => client.method(object, &name, arguments)?,
            Handle::Path(path) => client.call_path(&path, arguments)?,
            Handle::Object(object) => bail_argument!("ee.{} cannot be called.", object.class),
        };
        Ok(Outcome::Value(Handle::Object(made).into_python(&mut client.graph)))
    }

    /// One of `HELPERS`.
    pub fn help(
        &mut self,
        name: &str,
        positional: &[MontyObject],
        keywords: &Keywords,
    ) -> Result<Outcome, MontyException> {
        let first = positional.first().and_then(|first| Handle::of(first, self.graph()));
        let value = match (name, first, positional) {
            ("_ee_is_object", first, _) => MontyObject::Bool(first.is_some()),
            ("_ee_is_function", _, [value]) => MontyObject::Bool(matches!(
                value,
                MontyObject::Repr(_)
                    | MontyObject::Type(_)
                    | MontyObject::Function { .. }
                    | MontyObject::BuiltinFunction(_)
            )),
            ("_ee_method", _, [MontyObject::ClassInstance(receiver), MontyObject::String(method), rest @ ..]) => {
                return self.call(receiver.instance_id, method, rest, keywords);
            }
            ("_ee_placeholders", Some(Handle::Object(receiver)), [_, MontyObject::String(method)]) => {
                self.member_of(&receiver.class, method)?;
                let placeholders = self.client.placeholders(&receiver.class, method).into_iter();
                MontyObject::List(
                    placeholders.map(|one| Handle::Object(one).into_python(&mut self.client.graph)).collect(),
                )
            }
            _ => self.function(positional).map_err(raised)?,
        };
        Ok(Outcome::Value(value))
    }

    fn member_of(&mut self, class: &str, method: &str) -> Result<(), MontyException> {
        match self.client().map_err(raised)?.member(class, method) {
            Member::Missing(message) => Err(MontyException::new(ExcType::AttributeError, Some(message))),
            Member::Path(_) => Ok(()),
        }
    }

    fn function(&mut self, placeholders_and_result: &[MontyObject]) -> Result<MontyObject> {
        let client = self.client()?;
        let [placeholders, result] =
            given::arguments(client, placeholders_and_result, &[])?.named("function", ["placeholders", "result"])?;
        let placeholders =
            Vec::from_iter(placeholders.items().unwrap_or_default().iter().filter_map(Given::object).cloned());
        Ok(Handle::Object(client.function(&placeholders, result)?).into_python(&mut client.graph))
    }
}

fn raised(error: Error) -> MontyException {
    MontyException::runtime_error(error.message)
}
