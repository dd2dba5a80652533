//! Expressions as one graph, in which equal parts are one node.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A node's is above those of its parts, so going through ids in order needs no recursion.
pub type Id = u32;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Node {
    Constant(Value),
    /// An integer that a float cannot hold, in decimal digits.
    Integer(String),
    /// In base 64.
    Bytes(String),
    List(Vec<Id>),
    Dictionary(BTreeMap<String, Id>),
    Argument(String),
    Function {
        parameters: Vec<String>,
        body: Id,
    },
    Call {
        callee: Callee,
        arguments: BTreeMap<String, Id>,
    },
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Callee {
    Algorithm(String),
    /// A function that the service computes, as `Image.expression` has.
    Computed(Id),
}

#[derive(Default)]
pub struct Graph {
    nodes: BTreeMap<Id, Rc<Node>>,
    ids: HashMap<Rc<Node>, Id>,
}

impl Node {
    pub fn parts(&self) -> Vec<Id> {
        let mut parts = Vec::new();
        match self {
            Self::List(items) => parts.extend(items),
            Self::Dictionary(members) => parts.extend(members.values()),
            Self::Function { body, .. } => parts.push(*body),
            Self::Call { callee, arguments } => {
                parts.extend(arguments.values());
                parts.extend(if let Callee::Computed(function) = callee { Some(function) } else { None });
            }
            _ => {}
        }
        parts
    }

    fn with_parts(&self, mut change: impl FnMut(Id) -> Id) -> Self {
        let mut node = self.clone();
        let parts: Vec<&mut Id> = match &mut node {
            Self::List(items) => items.iter_mut().collect(),
            Self::Dictionary(members) | Self::Call { callee: Callee::Algorithm(_), arguments: members } => {
                members.values_mut().collect()
            }
            Self::Call { callee: Callee::Computed(function), arguments } => {
                arguments.values_mut().chain([function]).collect()
            }
            Self::Function { body, .. } => vec![body],
            _ => Vec::new(),
        };
        parts.into_iter().for_each(|part| *part = change(*part));
        node
    }

    /// The name and arguments, if it calls an algorithm.
    pub fn as_call(&self) -> Option<(&str, &BTreeMap<String, Id>)> {
        if let Self::Call { callee: Callee::Algorithm(name), arguments } = self {
            Some((name, arguments))
        } else {
            None
        }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[&id]
    }
}

impl Graph {
    pub fn has(&self, id: Id) -> bool {
        self.nodes.contains_key(&id)
    }

    fn next_id(&self) -> Id {
        self.nodes.last_key_value().map_or(1, |(last, _)| last + 1)
    }

    /// A list or dictionary of constants is itself one.
    pub fn add(&mut self, node: Node) -> Id {
        let constant = |id: &Id| self[*id].as_constant().cloned();
        let folded = match &node {
            Node::List(items) => items.iter().map(constant).collect::<Option<Value>>(),
            Node::Dictionary(members) => members.iter().map(|(key, id)| Some((key.clone(), constant(id)?))).collect(),
            _ => None,
        };
        let node = folded.map_or(node, Node::Constant);
        self.ids.get(&node).copied().unwrap_or_else(|| self.insert(self.next_id(), node))
    }

    fn insert(&mut self, id: Id, node: Node) -> Id {
        let node = Rc::new(node);
        self.nodes.insert(id, node.clone());
        self.ids.insert(node, id);
        id
    }

    pub fn constant(&mut self, value: impl Into<Value>) -> Id {
        self.add(Node::Constant(value.into()))
    }

    /// These nodes and their parts, in order. `enters` says which nodes' parts count.
    pub fn reachable(&self, roots: impl IntoIterator<Item = Id>, enters: impl Fn(&Node) -> bool) -> BTreeSet<Id> {
        let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(id) = pending.pop() {
            if seen.insert(id) && enters(&self[id]) {
                pending.extend(self[id].parts());
            }
        }
        seen
    }

    pub fn all_of(&self, root: Id) -> BTreeSet<Id> {
        self.reachable([root], |_| true)
    }

    /// Stands for a function's argument until `function` names it.
    pub fn placeholder(&mut self) -> Id {
        self.add(Node::Argument(format!("<{}>", self.next_id())))
    }

    /// Its arguments are numbered by the functions within it, so that none hides an outer one.
    pub fn function(&mut self, placeholders: &[Id], body: Id) -> Id {
        let inside = self.all_of(body);
        let inner = inside.iter().filter(|id| matches!(self[**id], Node::Function { .. })).count();
        let parameters = Vec::from_iter((0..placeholders.len()).map(|place| format!("_MAPPING_VAR_{inner}_{place}")));
        let mut changed = HashMap::new();
        for (placeholder, name) in placeholders.iter().zip(&parameters) {
            changed.insert(*placeholder, self.add(Node::Argument(name.clone())));
        }
        for id in inside {
            if self[id].parts().iter().any(|part| changed.contains_key(part)) {
                let node = self[id].with_parts(|part| changed.get(&part).copied().unwrap_or(part));
                changed.insert(id, self.add(node));
            }
        }
        self.add(Node::Function { parameters, body: changed.get(&body).copied().unwrap_or(body) })
    }

    /// The first argument that is used outside every function that has it.
    pub fn unbound_argument(&self, root: Id) -> Option<&str> {
        let mut free = HashMap::<Id, BTreeSet<&str>>::new();
        for id in self.all_of(root) {
            let mut own =
                BTreeSet::from_iter(self[id].parts().iter().filter_map(|part| free.get(part)).flatten().copied());
            match &self[id] {
                Node::Argument(name) => _ = own.insert(name),
                Node::Function { parameters, .. } => own.retain(|name| parameters.iter().all(|bound| bound != name)),
                _ => {}
            }
            free.insert(id, own);
        }
        free[&root].first().copied()
    }

    /// What these nodes need, under the same ids.
    pub fn save(&self, roots: impl IntoIterator<Item = Id>) -> Vec<(Id, &Node)> {
        let kept = self.reachable(roots.into_iter().filter(|id| self.has(*id)), |_| true);
        kept.into_iter().map(|id| (id, &self[id])).collect()
    }

    /// None unless each node comes after its parts.
    pub fn restore(saved: Vec<(Id, Node)>) -> Option<Self> {
        let mut graph = Self::default();
        for (id, node) in saved {
            if id < graph.next_id() || id == Id::MAX || !node.parts().iter().all(|part| graph.has(*part)) {
                return None;
            }
            graph.insert(id, node);
        }
        Some(graph)
    }
}
