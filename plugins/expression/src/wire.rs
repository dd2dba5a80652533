//! An expression as the REST API has it: `values` by key, and the key of the `result`.

use std::collections::{BTreeMap, HashMap, HashSet};

use geowarrant_kit::prelude::*;
use serde_json::Map;

use crate::{Callee, Graph, Id, Node};

/// Of nodes written inside one another. Each takes three levels of JSON, and parsers stop at about a hundred.
const MAX_NESTING: usize = 16;

impl Graph {
    pub fn serialise(&self, root: Id) -> Value {
        let mut uses = HashMap::new();
        self.all_of(root).iter().flat_map(|id| self[*id].parts()).for_each(|part| *uses.entry(part).or_insert(0) += 1);
        let (mut writer, mut values) =
            (Writer { graph: self, uses, keys: HashMap::new(), keyed: Vec::new() }, Map::new());
        let result = writer.key(root);
        while let Some(id) = writer.keyed.get(values.len()).copied() {
            values.insert(values.len().to_string(), writer.whole(id, 0));
        }
        object([("result", result.into()), ("values", values.into())])
    }

    pub fn parse(&mut self, expression: &Value) -> Result<Id> {
        let (values, result) = expression["values"]
            .as_object()
            .zip(expression["result"].as_str())
            .ok_or_else(|| malformed("it has no result and values"))?;
        let mut reader = Reader { graph: self, read: HashMap::new(), wanted: Vec::new() };
        let (mut pending, mut begun) = (vec![result], HashSet::new());
        // A value is read once to learn what it refers to, and again when all of that is known.
        while let Some(key) = pending.last().copied() {
            let value = values.get(key).ok_or_else(|| {
                malformed(&format!("it refers to {:?}, which is not among its values", clip(key, 40)))
            })?;
            match reader.read.get(key).copied().map_or_else(|| reader.node(value), |id| Ok(Some(id)))? {
                Some(id) => _ = (reader.read.insert(key, id), pending.pop()),
                None if !begun.insert(key) => {
                    return Err(malformed(&format!("its value {:?} refers to itself", clip(key, 40))));
                }
                None => pending.append(&mut reader.wanted),
            }
        }
        Ok(reader.read[result])
    }
}

/// Unlike `json!`, it copies nothing.
fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::from_iter(members)
}

fn malformed(cause: &str) -> Error {
    err_argument!(
        "The expression cannot be read: {cause}. Give what serialize() returns in Earth Engine's clients, or an asset's id."
    )
}

struct Writer<'a> {
    graph: &'a Graph,
    uses: HashMap<Id, usize>,
    keys: HashMap<Id, usize>,
    keyed: Vec<Id>,
}

impl Writer<'_> {
    fn key(&mut self, id: Id) -> String {
        let next = self.keyed.len();
        let key = *self.keys.entry(id).or_insert(next);
        self.keyed.extend((key == next).then_some(id));
        key.to_string()
    }

    fn part(&mut self, id: Id, depth: usize) -> Value {
        let is_short = match &self.graph[id] {
            Node::Constant(value) => !value.is_array() && !value.is_object() && text(value).len() < 40,
            node => matches!(node, Node::Argument(_)),
        };
        match is_short || (self.uses[&id] == 1 && depth < MAX_NESTING) {
            true => self.whole(id, depth + 1),
            false => object([("valueReference", self.key(id).into())]),
        }
    }

    fn members(&mut self, members: &BTreeMap<String, Id>, depth: usize) -> Value {
        members.iter().map(|(name, id)| (name.as_str(), self.part(*id, depth))).collect()
    }

    fn whole(&mut self, id: Id, depth: usize) -> Value {
        object([match &self.graph[id] {
            Node::Constant(value) => ("constantValue", value.clone()),
            Node::Integer(digits) => ("integerValue", json!(digits)),
            Node::Bytes(encoded) => ("bytesValue", json!(encoded)),
            Node::Argument(name) => ("argumentReference", json!(name)),
            Node::List(items) => {
                ("arrayValue", object([("values", items.iter().map(|item| self.part(*item, depth)).collect())]))
            }
            Node::Dictionary(members) => ("dictionaryValue", object([("values", self.members(members, depth))])),
            Node::Function { parameters, body } => {
                ("functionDefinitionValue", json!({"argumentNames": parameters, "body": self.key(*body)}))
            }
            Node::Call { callee, arguments } => {
                let function = match callee {
                    Callee::Algorithm(name) => ("functionName", json!(name)),
                    Callee::Computed(function) => ("functionReference", self.key(*function).into()),
                };
                ("functionInvocationValue", object([function, ("arguments", self.members(arguments, depth))]))
            }
        }])
    }
}

struct Reader<'a, 'b> {
    graph: &'b mut Graph,
    read: HashMap<&'a str, Id>,
    /// The keys that were referred to and are not yet read.
    wanted: Vec<&'a str>,
}

impl<'a> Reader<'a, '_> {
    fn referred(&mut self, key: &'a Value) -> Result<Option<Id>> {
        let key = key.as_str().ok_or_else(|| malformed("a reference is not a text"))?;
        let found = self.read.get(key).copied();
        self.wanted.extend(found.is_none().then_some(key));
        Ok(found)
    }

    fn members(&mut self, members: &'a Value) -> Result<Option<BTreeMap<String, Id>>> {
        if !members.is_object() && !members.is_null() {
            return Err(malformed("arguments or a dictionary's values are not an object"));
        }
        let read = |(name, value): (&String, &'a Value)| Ok(self.node(value)?.map(|id| (name.clone(), id)));
        Ok(members.as_object().into_iter().flatten().map(read).collect::<Result<Vec<_>>>()?.into_iter().collect())
    }

    /// None while it waits for another value.
    fn node(&mut self, value: &'a Value) -> Result<Option<Id>> {
        let only = value.as_object().filter(|members| members.len() == 1).and_then(|members| members.iter().next());
        let unknown = || malformed(&format!("{} is not a value", clip(&value.to_string(), 80)));
        let (kind, content) = only.ok_or_else(unknown)?;
        let owned = |content: &Value| content.as_str().map(str::to_owned).ok_or_else(unknown);
        let node = match kind.as_str() {
            "valueReference" => return self.referred(content),
            "constantValue" => Some(Node::Constant(content.clone())),
            "integerValue" => Some(Node::Integer(owned(content)?)),
            "bytesValue" => Some(Node::Bytes(owned(content)?)),
            "argumentReference" => Some(Node::Argument(owned(content)?)),
            "arrayValue" if content["values"].is_array() || *content == json!({}) => {
                let items = list(&content["values"]).iter().map(|item| self.node(item)).collect::<Result<Vec<_>>>()?;
                items.into_iter().collect::<Option<_>>().map(Node::List)
            }
            "dictionaryValue" if content.is_object() => self.members(&content["values"])?.map(Node::Dictionary),
            "functionDefinitionValue" => {
                let parameters = list(&content["argumentNames"]).iter().map(owned).collect::<Result<_>>()?;
                self.referred(&content["body"])?.map(|body| Node::Function { parameters, body })
            }
            "functionInvocationValue" => {
                let callee = match content.get("functionReference") {
                    Some(key) => self.referred(key)?.map(Callee::Computed),
                    None => Some(Callee::Algorithm(owned(&content["functionName"])?)),
                };
                callee
                    .zip(self.members(&content["arguments"])?)
                    .map(|(callee, arguments)| Node::Call { callee, arguments })
            }
            _ => return Err(unknown()),
        };
        Ok(node.map(|node| self.graph.add(node)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_chain_with_shared_parts_comes_back_as_it_went() {
        let mut graph = Graph::default();
        let mut last = graph.constant(json!([1, 2]));
        for step in 0..20_000 {
            let other = if step % 1000 == 0 { last } else { graph.constant(step) };
            let arguments = [("a".to_owned(), last), ("b".to_owned(), other)].into();
            last = graph.add(Node::Call { callee: Callee::Algorithm("f".to_owned()), arguments });
        }
        let sent = graph.serialise(last).to_string();
        assert_eq!(graph.parse(&serde_json::from_str(&sent).unwrap()).unwrap(), last);
    }

    #[test]
    fn a_circle_or_a_missing_value_is_refused() {
        for (values, cause) in [
            (
                json!({"0": {"valueReference": "1"}, "1": {"arrayValue": {"values": [{"valueReference": "0"}]}}}),
                "refers to itself",
            ),
            (json!({"0": {"valueReference": "7"}}), "not among"),
            (json!({"0": {"constant": 1}}), "is not a value"),
        ] {
            let error = Graph::default().parse(&json!({"result": "0", "values": values})).unwrap_err();
            assert!(error.message.contains(cause), "{}", error.message);
        }
    }
}
