//! Reading an expression as the gate does: which of the catalog's bands reach each step, and what has been done to them.
//!
//! A fault stays with its band, and counts only once that band is used. So the median of a whole scene passes as long as
//! nothing reads its quality flags. What the service alone can tell, such as computed band names, is not guessed.

mod arithmetic;
mod band;
mod collections;
mod faults;
mod formula;
mod images;
mod reducers;

pub use band::{Band, Bands, Faults};

use std::collections::{BTreeMap, HashMap};

use geowarrant_expression::{Callee, Client, Id, Node};
use geowarrant_kit::prelude::*;

use crate::asset::Asset;
use crate::catalog::Entry;
use faults::Ledger;

/// Of functions within functions.
const MAX_DEPTH: usize = 24;
const MOST_STEPS: usize = 2_000_000;

#[derive(Default)]
pub struct Flow {
    pub ledger: Ledger,
    /// By the catalog's id, which the images of one collection share.
    entries: BTreeMap<String, Entry>,
    loaded: HashMap<String, Bands>,
    steps: usize,
}

#[derive(Clone, Default)]
pub struct Shape {
    pub form: Form,
    /// Those that count whichever band is used.
    pub faults: Faults,
}

#[derive(Clone, Default)]
pub enum Form {
    Image(Bands),
    Images(Bands),
    /// A dictionary with a value for each band.
    Reduced(Bands),
    /// Of images.
    List(Bands),
    Features,
    #[default]
    Other,
}

/// What is known inside one function, and round it.
#[derive(Default)]
struct Scope<'a> {
    arguments: HashMap<String, Shape>,
    shapes: HashMap<Id, Shape>,
    outer: Option<&'a Scope<'a>>,
    depth: usize,
}

/// One call, with what is known of its arguments.
struct Step<'a> {
    client: &'a Client,
    scope: &'a Scope<'a>,
    name: &'a str,
    arguments: &'a BTreeMap<String, Id>,
}

impl Form {
    pub fn bands(&self) -> Option<&Bands> {
        match self {
            Self::Image(bands) | Self::Images(bands) | Self::Reduced(bands) | Self::List(bands) => Some(bands),
            _ => None,
        }
    }

    pub fn is_imagery(&self) -> bool {
        matches!(self, Self::Image(_) | Self::Images(_) | Self::List(_))
    }

    fn or(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Image(one), Self::Image(other)) => Self::Image(one.or(other)),
            (Self::Images(one), Self::Images(other)) => Self::Images(one.or(other)),
            (Self::Features, Self::Features) => Self::Features,
            _ => Self::Other,
        }
    }
}

impl Shape {
    pub fn bands(&self) -> Bands {
        self.form.bands().cloned().unwrap_or_else(Bands::unknown)
    }

    pub fn all_faults(&self) -> Faults {
        self.form.bands().map_or(self.faults.clone(), |bands| &self.faults | &bands.faults())
    }
}

impl Scope<'_> {
    fn chain(&self) -> impl Iterator<Item = &Scope<'_>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    fn shape(&self, id: Id) -> Option<&Shape> {
        self.chain().find_map(|scope| scope.shapes.get(&id))
    }
}

impl Step<'_> {
    fn node(&self, argument: &str) -> Option<&Node> {
        self.arguments
            .get(argument)
            .map(|id| &self.client.graph[*id])
            .filter(|node| **node != Node::Constant(Value::Null))
    }

    fn constant(&self, argument: &str) -> Option<&Value> {
        self.node(argument)?.as_constant()
    }

    fn shape(&self, argument: &str) -> Shape {
        self.arguments.get(argument).and_then(|id| self.scope.shape(*id)).cloned().unwrap_or_default()
    }

    /// The name of its first argument, which is what it works on.
    fn receiver(&self) -> &str {
        self.client
            .signatures
            .0
            .get(self.name)
            .and_then(|signature| signature.parameters.first())
            .map_or("", |first| &first.name)
    }

    /// Its name without its class.
    fn method(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// A result whose bands carry on the faults of the bands of `followed`. Any other argument is used whole.
    fn gives(&self, form: Form, followed: &[&str]) -> Shape {
        let faults = |(name, id): (&String, &Id)| {
            let shape = self.scope.shape(*id)?;
            Some(if followed.contains(&name.as_str()) { shape.faults.clone() } else { shape.all_faults() })
        };
        Shape { form, faults: self.arguments.iter().filter_map(faults).flatten().collect() }
    }
}

impl Flow {
    pub fn follow(&mut self, client: &Client, root: Id) -> Result<Shape> {
        self.within(client, Scope::default(), root)
    }

    pub fn plan(&self, faults: &Faults) -> Plan {
        self.ledger.plan(faults)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values()
    }

    /// In metres, where the datasets that it has met agree.
    pub fn cell_size(&self) -> Option<f64> {
        let span = Span::of(self.loaded.values().filter_map(Bands::cell_size))?;
        (span.low == span.high).then_some(span.low)
    }

    fn within(&mut self, client: &Client, mut scope: Scope, root: Id) -> Result<Shape> {
        for id in client.graph.reachable([root], |node| !matches!(node, Node::Function { .. })) {
            self.steps += 1;
            if self.steps > MOST_STEPS || scope.depth > MAX_DEPTH {
                bail!(
                    "limit_exceeded",
                    "The expression is too involved to be checked. Export a part of it to an asset, and go on from that."
                );
            } else if scope.shape(id).is_none() {
                let shape = self.of_node(client, &scope, &client.graph[id])?;
                scope.shapes.insert(id, shape);
            }
        }
        Ok(scope.shape(root).cloned().unwrap_or_default())
    }

    fn of_node(&mut self, client: &Client, scope: &Scope, node: &Node) -> Result<Shape> {
        let parts = || node.parts().into_iter().filter_map(|id| scope.shape(id));
        Ok(match node {
            Node::Argument(name) => {
                scope.chain().find_map(|scope| scope.arguments.get(name)).cloned().unwrap_or_default()
            }
            Node::List(_) if parts().all(|item| matches!(item.form, Form::Image(_))) => Shape {
                form: parts()
                    .map(Shape::bands)
                    .reduce(|mut all, next| {
                        self.compare_scales(&mut all, &next, "ImageCollection");
                        all.or(&next)
                    })
                    .map_or(Form::Other, Form::List),
                faults: parts().flat_map(|item| item.faults.clone()).collect(),
            },
            Node::Call { callee: Callee::Computed(function), arguments } => {
                self.of_formula(&Step { client, scope, name: "", arguments }, &client.graph[*function])
            }
            Node::Call { callee: Callee::Algorithm(name), arguments } => {
                let step = Step { client, scope, name, arguments };
                match self.of_collections(&step)?.or_else(|| self.of_images(&step)) {
                    Some(shape) => shape,
                    None if client.signatures.class_of(node) == Some("Image") => {
                        step.gives(Form::Image(Bands::unknown()), &[])
                    }
                    None if client.signatures.class_of(node) == Some("ImageCollection") => {
                        step.gives(Form::Images(Bands::unknown()), &[])
                    }
                    None => step.gives(Form::Other, &[]),
                }
            }
            _ => Shape { form: Form::Other, faults: parts().flat_map(Shape::all_faults).collect() },
        })
    }

    /// What the function under `argument` gives for these arguments.
    fn call(&mut self, step: &Step, argument: &str, given: Vec<Shape>) -> Result<Shape> {
        let Some(Node::Function { parameters, body }) = step.node(argument) else { return Ok(Shape::default()) };
        let arguments = parameters.iter().cloned().zip(given).collect();
        self.within(
            step.client,
            Scope { arguments, shapes: HashMap::new(), outer: Some(step.scope), depth: step.scope.depth + 1 },
            *body,
        )
    }

    fn load(&mut self, id: Option<&Value>) -> Result<Bands> {
        // The service will say what is wrong with an id that is none.
        let Some(asset) = id.and_then(Value::as_str).and_then(|id| Asset::named(id).ok()) else {
            return Ok(Bands::unknown());
        };
        if let Some(bands) = self.loaded.get(&asset.id()) {
            return Ok(bands.clone());
        }
        let entry = Entry::of(&asset)?;
        let bands = Bands::of(&entry);
        self.loaded.insert(asset.id(), bands.clone());
        self.entries.insert(entry.id.clone(), entry);
        Ok(bands)
    }
}
