//! What the host adds to a plugin's schemas.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::Object;

/// The argument that answers the gate, and the result field that says what it was told.
pub const JUSTIFICATIONS: &str = "justifications";

/// The result field that lists what went to the trash.
pub const REPLACED: &str = "replaced";
/// The argument that makes a call a job.
pub const BACKGROUND: &str = "background";

/// A refusal explains each field.
pub static JUSTIFICATION_SCHEMA: LazyLock<Value> = LazyLock::new(|| {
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
            "remember": {"type": "boolean"},
        }),
        &["domain", "intent", "choice", "confidence"],
    )
});

pub fn input(own: &Object, gated: bool, can_be_job: bool) -> Object {
    let mut schema = own.clone();
    if can_be_job {
        let description = "Run it as a job.";
        add_property(&mut schema, BACKGROUND, json!({"description": description, "type": "boolean"}));
    }
    if gated {
        let description = "Omit at first: a refusal gives its form.";
        add_property(
            &mut schema,
            JUSTIFICATIONS,
            json!({"description": description, "type": "array", "items": *JUSTIFICATION_SCHEMA}),
        );
    }
    schema
}

pub fn with_optional_output(mut schema: Object) -> Object {
    schema["required"].as_array_mut().into_iter().for_each(|names| names.retain(|name| name != "output"));
    let description = &mut schema["properties"]["output"]["description"];
    *description = format!("{} Default: a handle.", description.as_str().unwrap_or_default()).trim().into();
    schema
}

/// For a tool that only passes justifications on to the gate. Some clients hide an object that has no properties.
pub fn with_justification_fields(mut schema: Value) -> Value {
    for place in ["/properties/justifications/items", "/properties/justification"] {
        if let Some(Value::Object(form)) = schema.pointer_mut(place) {
            form.entry("properties").or_insert_with(|| JUSTIFICATION_SCHEMA["properties"].clone());
        }
    }
    schema
}

pub fn output(own: &Object, gated: bool, writes: bool) -> Object {
    let mut schema = own.clone();
    if writes {
        let description = "What an output took the place of, each with its uri and the trash_id that restores it.";
        add_property(
            &mut schema,
            REPLACED,
            json!({"description": description, "type": "array", "items": {"type": "object"}}),
        );
    }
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

/// A call that became a job has only its id and state to show, and clients hold that to the same schema.
pub fn or_job(mut schema: Object) -> Object {
    schema.shift_remove("required");
    add_property(
        &mut schema,
        "job_id",
        json!({"description": "In place of the rest, if the call goes on as a job.", "type": "string"}),
    );
    schema.shift_remove("additionalProperties");
    schema
}

fn add_property(schema: &mut Object, name: &str, property: Value) {
    if let Value::Object(properties) = schema.entry("properties").or_insert_with(|| json!({})) {
        properties.insert(name.to_owned(), property);
    }
}
