//! JSON values as Python source.

use std::collections::HashMap;

use geowarrant_kit::prelude::*;

use crate::record::Arguments;

/// Expressions that stand in for certain texts.
pub type Variables = HashMap<String, String>;

/// JSON's escapes in a string mean the same in Python.
pub fn literal(value: &Value, variables: &Variables) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        Value::String(text) if variables.contains_key(text) => variables[text].clone(),
        Value::Number(_) | Value::String(_) => value.to_string(),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(|item| literal(item, variables)).collect())),
        Value::Object(members) => {
            let pair = |(name, member): (&String, &Value)| format!("{}: {}", json!(name), literal(member, variables));
            format!("{{{}}}", joined(members.iter().map(pair).collect()))
        }
    }
}

/// One to a line.
pub fn keywords(arguments: &Arguments, variables: &Variables) -> String {
    let line = |(name, value): (&String, &Value)| match is_name(name) {
        true => format!("    {name}={},\n", literal(value, variables)),
        false => format!("    **{},\n", literal(&json!({ name: value }), variables)),
    };
    arguments.iter().map(line).collect()
}

pub fn is_name(text: &str) -> bool {
    const RESERVED: &str = "and as assert async await break class continue def del elif else except finally for from \
        global if import in is lambda nonlocal not or pass raise return try while with yield";
    text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !RESERVED.split(' ').any(|word| word == text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_argument_becomes_a_keyword() {
        let arguments = json!({"a": [true, null, 1.5], "from": "x\"\n", "uri": "h"});
        let variables = Variables::from([("h".to_owned(), "kept".to_owned())]);
        let expected = "    a=[True, None, 1.5],\n    **{\"from\": \"x\\\"\\n\"},\n    uri=kept,\n";
        assert_eq!(keywords(arguments.as_object().unwrap(), &variables), expected);
    }
}
