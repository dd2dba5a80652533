//! A result as indented text for people.

use geowarrant_protocol::Object;
use serde_json::Value;

pub fn render(result: &Object) -> String {
    let mut lines = Vec::new();
    members(result, "", &mut lines);
    lines.join("\n")
}

fn members(object: &Object, indent: &str, lines: &mut Vec<String>) {
    let deeper = format!("{indent}  ");
    for (key, value) in object {
        let key = printable(key);
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                lines.push(format!("{indent}{key}:"));
                members(inner, &deeper, lines);
            }
            Value::Array(items) if items.iter().any(Value::is_object) => {
                lines.push(format!("{indent}{key}:"));
                for item in items {
                    list_item(item, &deeper, lines);
                }
            }
            _ => lines.push(format!("{indent}{key}: {}", inline(value))),
        }
    }
}

fn list_item(item: &Value, indent: &str, lines: &mut Vec<String>) {
    let short = inline(item);
    match item {
        Value::Object(inner) if short.len() > 100 => {
            let first = lines.len();
            members(inner, &format!("{indent}  "), lines);
            lines[first].replace_range(indent.len()..=indent.len(), "-");
        }
        _ => lines.push(format!("{indent}- {short}")),
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(inner) if !inner.is_empty() => inner
            .iter()
            .map(|(key, value)| format!("{}: {}", printable(key), inline(value)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.to_string(),
    }
}

/// Text from a file must not steer the terminal.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}
