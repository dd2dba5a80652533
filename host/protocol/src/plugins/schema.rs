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

/// Shared arguments whose names say enough. The server's instructions explain them, and an error names the one that would help.
const EXPLAINED_ONCE: &[&str] = &[
    "justifications",
    "background",
    "driver",
    "creation_options",
    "overwrite",
    "output_layer",
    "layer",
    "variable",
    "offset",
    "src_crs",
    "src_nodata",
    "src_encoding",
    "src_decimal",
    "x_field",
    "y_field",
    "data_kind",
    "other_layer",
    "other_crs",
    "other_encoding",
    "other_decimal",
    "other_x_field",
    "other_y_field",
];

/// Shared arguments that are rarely needed, and that an error or a warning then asks for. The list leaves them out.
const ASKED_FOR: &[&str] = &["long_edges", "partial", "voids", "sinks_crs"];
/// Phrases that the instructions have too.
const SAID_ONCE: &[&str] = &[
    ": a path in the workspace, or a query:// handle",
    "; its extension picks the format",
    " An output or handle holds them all.",
];

/// Descriptions that say no more than the instructions do of the argument of that name.
const USUAL: &[(&str, &str)] = &[
    ("uri", "The raster."),
    ("uri", "The vector file or table."),
    ("output", "The file to write."),
    ("band", "Default 1."),
    ("limit", "How many rows to show."),
    ("scaled", "false reads stored values, without scale and offset."),
];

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
        add_property(&mut schema, BACKGROUND, json!({"description": "Return a job_id at once.", "type": "boolean"}));
    }
    if gated {
        let description = "Your reasons for the choices of method. Leave out at first: a refusal gives the measurements and the form to fill in.";
        add_property(
            &mut schema,
            JUSTIFICATIONS,
            json!({"description": description, "type": "array", "items": *JUSTIFICATION_SCHEMA}),
        );
    }
    schema
}

/// An input schema as `tools/list` gives it. The whole list has 60 kB, so this leaves out what only restates a type or
/// is explained by a refusal. It accepts all that the full one does.
pub fn abridged(mut schema: Value, is_bundled: bool) -> Value {
    if let Some(answers) =
        schema.pointer_mut("/properties/justifications").filter(|answers| answers["items"] == *JUSTIFICATION_SCHEMA)
    {
        *answers = json!({"type": "array", "items": {"type": "object"}});
    }
    // A third party's `offset` or `layer` may mean something else than the instructions say.
    if !is_bundled {
        return schema;
    }
    schema["properties"]
        .as_object_mut()
        .into_iter()
        .for_each(|all| all.retain(|name, _| !ASKED_FOR.contains(&name.as_str())));
    let own_names = Vec::from_iter(schema["properties"].as_object().into_iter().flat_map(Object::keys).cloned());
    for (name, property) in schema["properties"].as_object_mut().into_iter().flatten() {
        let text = property["description"].as_str().unwrap_or_default().to_owned();
        let text = SAID_ONCE.iter().fold(text, |text, phrase| text.replace(phrase, ""));
        let Some(members) = property.as_object_mut() else { continue };
        if text.is_empty() || EXPLAINED_ONCE.contains(&name.as_str()) || USUAL.contains(&(name, &text)) {
            members.shift_remove("description");
        } else {
            members["description"] = text.strip_suffix('.').filter(|rest| !rest.ends_with('.')).unwrap_or(&text).into();
        }
        // The instructions list its values.
        if name == "data_kind" {
            members.shift_remove("enum");
        }
        prune(property, &own_names);
    }
    schema.as_object_mut().into_iter().for_each(|root| drop(root.shift_remove("additionalProperties")));
    schema
}

/// `outer` are the names of the tool's own arguments. An object of many such, and nothing else, is not spelled out again.
fn prune(schema: &mut Value, outer: &[String]) {
    let Value::Object(node) = schema else { return };
    let is_integer = node.get("type").is_some_and(|kind| kind == "integer");
    node.retain(|key, value| match key.as_str() {
        "default" => *value != false && *value != json!({}),
        "minimum" => value.as_f64().is_none_or(|least| least != 0.0 && !(is_integer && least == 1.0)),
        "maximum" => value.as_f64() < Some(1000.0),
        "minItems" => *value != 1,
        "maxItems" => value.as_u64() < Some(10),
        "additionalProperties" => *value != false && *value != json!({"type": "string"}),
        "enum" => *value != json!(["nan", "inf", "-inf"]),
        "properties" => !value.as_object().is_some_and(|own| {
            own.len() > 5 && own.keys().all(|name| outer.contains(name) || ASKED_FOR.contains(&name.as_str()))
        }),
        _ => true,
    });
    for (key, child) in node {
        match (key.as_str(), child) {
            ("properties", Value::Object(children)) => {
                children.retain(|name, _| {
                    name == "layer" || ![EXPLAINED_ONCE, ASKED_FOR].concat().contains(&name.as_str())
                });
                children.values_mut().for_each(|child| prune(child, outer));
            }
            ("anyOf", Value::Array(children)) => children.iter_mut().for_each(|child| prune(child, outer)),
            ("items" | "additionalProperties", child) => prune(child, outer),
            _ => {}
        }
    }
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
        json!({"description": "With background, in place of the rest.", "type": "string"}),
    );
    schema.shift_remove("additionalProperties");
    schema
}

fn add_property(schema: &mut Object, name: &str, property: Value) {
    if let Value::Object(properties) = schema.entry("properties").or_insert_with(|| json!({})) {
        properties.insert(name.to_owned(), property);
    }
}
