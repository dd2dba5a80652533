//! What the host adds to a plugin's schemas.

use serde_json::{Value, json};

use crate::protocol::Object;

/// The argument that answers the gate, and the result field that says what it was told.
pub const JUSTIFICATIONS: &str = "justifications";

/// It goes into every gated tool's schema, so it is terse; a refusal explains each field.
pub fn justification_schema() -> Value {
    let text = || json!({"type": "string"});
    let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    object(
        json!({
            "domain": text(),
            "intent": text(),
            "alternatives": {"type": "array", "items": object(json!({"method": text(), "why_not": text()}), &["method", "why_not"])},
            "choice": object(json!({"method": text(), "rationale": text(), "tradeoffs": text()}), &["method", "rationale", "tradeoffs"]),
            "confidence": {"type": "string", "enum": ["low", "medium", "high"]},
            "acknowledged": {"type": "array", "items": text()},
            "preserve": {"type": "string", "enum": ["area", "distance", "shape", "none"]},
            "decision_id": text(),
            "details": {"type": "object"},
        }),
        &["domain", "intent", "choice", "confidence"],
    )
}

pub fn input(own: &Object, gated: bool) -> Object {
    let mut schema = own.clone();
    if gated {
        let description = "Your reasons for the choices of method. Leave out at first: a refusal gives the measurements and the form to fill in.";
        add_property(
            &mut schema,
            JUSTIFICATIONS,
            json!({"description": description, "type": "array", "items": justification_schema()}),
        );
    }
    schema
}

pub fn output(own: &Object, gated: bool) -> Object {
    let mut schema = own.clone();
    if gated {
        let description = "The reasons that the call ran under, each with its findings, and whether it was reused.";
        add_property(
            &mut schema,
            JUSTIFICATIONS,
            json!({"description": description, "type": "array", "items": {"type": "object"}}),
        );
    }
    let warning = json!({"type": "object", "properties": {"code": {"type": "string"}, "message": {"type": "string"}}, "required": ["code", "message"]});
    add_property(
        &mut schema,
        "warnings",
        json!({"description": "What to know before relying on the result.", "type": "array", "items": warning}),
    );
    schema
}

fn add_property(schema: &mut Object, name: &str, property: Value) {
    if let Value::Object(properties) = schema.entry("properties").or_insert_with(|| json!({})) {
        properties.insert(name.to_owned(), property);
    }
}
