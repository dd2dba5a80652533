//! What the interpreter holds of an Earth Engine object: an id, by which its methods come back here.

use geowarrant_expression::{Graph, Id, Object};
use geowarrant_kit::prelude::*;
use monty_types::{DictPairs, MontyClassInstance, MontyClassType, MontyObject, MontyType, MontyUuid};

/// Begins each id, so that those in a snapshot can be found.
const MARK: &[u8; 7] = b"\xeeEarth\x01";

pub enum Handle {
    /// `ee`, or a class, namespace or function under it.
    Path(String),
    Object(Object),
    /// One that was read without being called.
    Method(Object, String),
}

impl Handle {
    /// Its name is kept in the graph too.
    fn id(&self, graph: &mut Graph) -> MontyUuid {
        let (kind, name, node) = match self {
            Self::Path(path) => (0, path.clone(), 0),
            Self::Object(object) => (1, object.class.clone(), object.node),
            Self::Method(object, name) => (2, format!("{}.{name}", object.class), object.node),
        };
        let bytes = [&MARK[..], &[kind], &graph.constant(name).to_le_bytes(), &node.to_le_bytes()].concat();
        MontyUuid::try_from_slice(&bytes).expect("16 bytes")
    }

    pub fn read(id: MontyUuid, graph: &Graph) -> Option<Self> {
        let (kind, [name, node]) = parts(id.as_bytes().strip_prefix(MARK)?)?;
        let name = text(graph.has(name).then(|| &graph[name])?.as_constant()?);
        match (kind, name.split_once('.')) {
            (0, _) => Some(Self::Path(name.to_owned())),
            _ if !graph.has(node) => None,
            (1, _) => Some(Self::Object(Object::new(name, node))),
            (_, split) => split.map(|(class, method)| Self::Method(Object::new(class, node), method.to_owned())),
        }
    }

    pub fn of(value: &MontyObject, graph: &Graph) -> Option<Self> {
        if let MontyObject::ClassInstance(instance) = value { Self::read(instance.instance_id, graph) } else { None }
    }

    /// Paths and methods are classes to the interpreter, since only those can be both called and looked into.
    pub fn into_python(self, graph: &mut Graph) -> MontyObject {
        let class = |handle: &Self, name: &str, graph: &mut Graph| MontyClassType {
            name: if name.is_empty() { "ee" } else { name }.to_owned(),
            id: handle.id(graph),
            host_defined: true,
            is_dataclass: false,
            attrs: DictPairs::default(),
        };
        match &self {
            Self::Path(name) | Self::Method(_, name) => {
                MontyObject::Type(MontyType::Instance(class(&self, name, graph).into()))
            }
            Self::Object(object) => {
                // Objects print as these, and are equal where these are.
                let made_by = graph[object.node].as_call().map_or("", |(name, _)| name).to_owned();
                let attrs =
                    [("_made_by", MontyObject::String(made_by)), ("_node", MontyObject::Int(object.node.into()))];
                MontyObject::ClassInstance(Box::new(MontyClassInstance {
                    class_type: class(&Self::Path(object.class.clone()), &object.class, graph),
                    instance_id: self.id(graph),
                    attrs: Vec::from(attrs.map(|(name, value)| (MontyObject::String(name.to_owned()), value))).into(),
                }))
            }
        }
    }
}

fn parts(after_mark: &[u8]) -> Option<(u8, [Id; 2])> {
    let number = |at: usize| Some(Id::from_le_bytes(after_mark.get(at..at + 4)?.try_into().ok()?));
    Some((*after_mark.first()?, [number(1)?, number(5)?]))
}

/// The nodes that the variables in a snapshot name.
pub fn nodes_in(snapshot: &[u8]) -> impl Iterator<Item = Id> {
    memchr::memmem::find_iter(snapshot, MARK)
        .filter_map(|at| parts(&snapshot[at + MARK.len()..]))
        .flat_map(|(_, nodes)| nodes)
}
