//! What a batch does: one tool, its arguments with placeholders, and the items that fill them.

use geowarrant_protocol::Object;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub tool: String,
    /// `{uri}`, `{name}` and `{stem}` in their texts stand for the item's.
    pub arguments: Object,
    /// Further arguments, which are taken as they are.
    #[serde(default)]
    pub constants: Object,
    /// Paths with placeholders that the tool writes, though its schema does not mark them.
    #[serde(default)]
    pub outputs: Vec<String>,
    pub items: Vec<Item>,
}

#[derive(Serialize, Deserialize)]
pub struct Item {
    pub uri: String,
    pub name: String,
    pub stem: String,
}

impl Plan {
    pub fn arguments_for(&self, item: &Item) -> Object {
        let mut arguments = self.arguments.clone();
        arguments.values_mut().for_each(|value| item.fill_value(value));
        arguments.extend(self.constants.clone());
        arguments
    }
}

impl Item {
    /// In one pass, so that a name with braces in it stays as it is.
    pub fn fill(&self, template: &str) -> String {
        let values = [("uri}", &self.uri), ("name}", &self.name), ("stem}", &self.stem)];
        let mut pieces = template.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| {
            match values.iter().find_map(|(key, value)| Some((value, piece.strip_prefix(key)?))) {
                Some((value, rest)) => text + value + rest,
                None => text + "{" + piece,
            }
        })
    }

    fn fill_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.fill(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_value(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.fill_value(member)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_three_placeholders_are_filled_and_only_once() {
        let item = super::Item { uri: "in/{name}.tif".into(), name: "{name}.tif".into(), stem: "{name}".into() };
        assert_eq!(item.fill("{{stem}}/{other}/{uri}{"), "{{name}}/{other}/in/{name}.tif{");
    }
}
