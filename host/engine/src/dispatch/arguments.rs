//! Reading arguments as models really send them, then holding them to the schema.

use geowarrant_protocol::plugins::{JUSTIFICATIONS, ToolEntry};
use geowarrant_protocol::{Error, Object, Result, bail_argument, clip, err_argument, nearest};
use geowarrant_workspace::store::Justification;
use serde_json::{Value, json};

use super::statements::STATED;

const MAX_ERRORS: usize = 5;

/// The tool's own arguments, and the answers for the gate.
pub fn read(tool: &ToolEntry, mut arguments: Object) -> Result<(Object, Vec<Justification>)> {
    let stated = arguments.shift_remove_entry(STATED);
    let mut value = Value::Object(arguments);
    coerce(&mut value, tool.input_schema(), "")?;
    let [validator, _] = tool.validators()?;
    let describe = |error: jsonschema::ValidationError| {
        let place = error.instance_path().to_string().trim_start_matches('/').replace('/', ".");
        let problem = match error.kind() {
            // The library's own message lists only the first few.
            jsonschema::error::ValidationErrorKind::Enum { options } => {
                format!("{} is not one of {options}", clip(&error.instance().to_string(), 100))
            }
            // And here it would begin with the whole list.
            jsonschema::error::ValidationErrorKind::MaxItems { limit } => format!("it has more than {limit} items"),
            _ => clip(&error.to_string(), 300),
        };
        if place.is_empty() { problem } else { format!("{place}: {problem}") }
    };
    let problems: Vec<_> = validator.iter_errors(&value).take(MAX_ERRORS).map(describe).collect();
    if !problems.is_empty() {
        bail_argument!(
            "The arguments do not fit {}: {}. Correct them and call again.",
            tool.manifest.name,
            problems.join("; ")
        );
    }
    let Value::Object(mut arguments) = value else {
        return Err(Error::internal("the arguments stopped being an object"));
    };
    arguments.extend(stated);
    let answers =
        tool.gated.then(|| arguments.shift_remove(JUSTIFICATIONS)).flatten().map(serde_json::from_value).transpose();
    Ok((arguments, answers.map_err(Error::internal)?.unwrap_or_default()))
}

/// As far as is needed to find its paths.
pub fn coerced(tool: &ToolEntry, mut arguments: Object) -> Result<Object> {
    let stated = arguments.shift_remove_entry(STATED);
    coerce_members(&mut arguments, tool.input_schema(), "")?;
    arguments.extend(stated);
    Ok(arguments)
}

/// Justifications that come apart from a tool's arguments.
pub fn read_answers(mut answers: Value) -> Result<Vec<Justification>> {
    coerce(
        &mut answers,
        &json!({"type": "array", "items": *geowarrant_protocol::plugins::JUSTIFICATION_SCHEMA}),
        JUSTIFICATIONS,
    )?;
    serde_json::from_value(answers).map_err(|cause| {
        let remedy = "Each needs domain, intent, choice {method, rationale, tradeoffs} and confidence";
        err_argument!("The justifications cannot be read: {}. {remedy}.", clip(&cause.to_string(), 200))
    })
}

/// Turns a value into what its schema asks for, where that is beyond doubt. The validator reports the rest.
fn coerce(value: &mut Value, schema: &Value, place: &str) -> Result<()> {
    if let Some(options) = schema["anyOf"].as_array() {
        return coerce_to_any(value, options, place);
    }
    let wanted = schema["type"].as_str().unwrap_or_default();
    // As a number, the name "1.10" would become "1.1".
    if schema["items"]["type"] == "string" && value.as_str().is_some_and(|text| text.trim().parse::<f64>().is_ok()) {
        *value = Value::Array(vec![value.take()]);
    } else if let Some(converted) = convert(value, wanted) {
        *value = converted;
    }
    // A path stands for an input that needs nothing else.
    if value.as_str().is_some_and(|text| !text.trim_start().starts_with('{')) && schema["required"] == json!(["uri"]) {
        *value = json!({"uri": value.take()});
    }
    // One pair stands for a list of pairs.
    let is_flat = value.as_array().is_some_and(|items| items.len() == 2 && items.iter().all(Value::is_number));
    if is_flat && schema["items"]["type"] == "array" && schema["items"]["minItems"] == 2 {
        *value = Value::Array(vec![value.take()]);
    }
    match value {
        Value::String(text) => {
            let options = || schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
            // gdalwarp's "near" is the start of one option, and of no other.
            let started: Vec<_> =
                options().filter(|option| text.len() >= 4 && squeezed(option).starts_with(&squeezed(text))).collect();
            let only_started = started.first().copied().filter(|_| started.len() == 1);
            if let Some(option) = options().find(|option| squeezed(option) == squeezed(text)).or(only_started) {
                option.clone_into(text);
            }
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| coerce(item, &schema["items"], place))?,
        Value::Object(members) => coerce_members(members, schema, place)?,
        _ => {}
    }
    Ok(())
}

/// Without letter case and what parts words. A leading hyphen is a sign, as in `-inf`.
fn squeezed(text: &str) -> String {
    let sign = if text.trim_start().starts_with('-') { "-" } else { "" };
    sign.to_owned() + &text.to_lowercase().replace(['_', '-', ' '], "")
}

fn coerce_members(members: &mut Object, schema: &Value, place: &str) -> Result<()> {
    let known = schema["properties"].as_object();
    // Some models send every optional argument, and leave it empty.
    let is_required = |key: &String| geowarrant_protocol::list(&schema["required"]).iter().any(|name| name == key);
    let is_given = |key: &String, member: &mut Value| {
        known.and_then(|known| known.get(key)).is_none_or(|property| is_required(key) || !is_empty(member, property))
    };
    members.retain(is_given);
    for (key, member) in members.iter_mut().filter(|(_, member)| !member.is_null()) {
        let inner = if place.is_empty() { key.clone() } else { format!("{place}.{key}") };
        match (known.and_then(|known| known.get(key)), &schema["additionalProperties"]) {
            (Some(property), _) => coerce(member, property, &inner)?,
            (None, Value::Bool(false)) => {
                let names: Vec<_> = known.into_iter().flat_map(Object::keys).map(String::as_str).collect();
                let hint = nearest(key, names.iter().copied())
                    .map(|name| format!(" Did you mean {name}?"))
                    .unwrap_or_default();
                bail_argument!(
                    "There is no argument {:?}.{hint} The known ones are: {}.",
                    clip(&inner, 100),
                    names.join(", ")
                );
            }
            (None, other) => coerce(member, other, &inner)?,
        }
    }
    // In a free-form object, such as GeoJSON, null is a value.
    if known.is_some() || schema["additionalProperties"].is_object() {
        members.retain(|key, member| !member.is_null() && is_given(key, member));
    }
    Ok(())
}

/// A schema says that an empty value means something by allowing a length of 0.
fn is_empty(value: &Value, schema: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty() && schema["minLength"] != 0,
        Value::Array(items) => items.is_empty() && schema["minItems"] != 0,
        Value::Object(members) => {
            let is_left_empty =
                |(key, member)| schema["properties"].get(key).is_some_and(|property| is_empty(member, property));
            schema["minProperties"] != 0 && members.iter().all(is_left_empty)
        }
        _ => false,
    }
}

/// The first option that the value already has the type of, or else the first that it can be converted to.
fn coerce_to_any(value: &mut Value, options: &[Value], place: &str) -> Result<()> {
    let wanted = |option: &Value| option["type"].as_str().unwrap_or_default().to_owned();
    // A list sent as JSON text is a list, even where a text would do.
    let is_list = value.as_str().is_some_and(|text| serde_json::from_str::<Vec<Value>>(text).is_ok());
    if let Some(option) = options.iter().find(|option| is_list && wanted(option) == "array") {
        return coerce(value, option, place);
    }
    let as_it_is = options.iter().find(|option| has_type(value, &wanted(option)) && option.get("enum").is_none());
    let converted = || options.iter().find(|option| convert(value, &wanted(option)).is_some());
    match as_it_is.or_else(converted).or_else(|| options.iter().find(|option| has_type(value, &wanted(option)))) {
        Some(option) => coerce(value, option, place),
        None => Ok(()),
    }
}

fn has_type(value: &Value, wanted: &str) -> bool {
    match wanted {
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}

/// None where the value has the type already, or cannot be given it.
fn convert(value: &Value, wanted: &str) -> Option<Value> {
    if has_type(value, wanted) {
        return None;
    }
    let parse = |text: &str| serde_json::from_str::<Value>(text).ok();
    let converted = match (value, wanted) {
        (Value::Number(_) | Value::Bool(_), "string") => value.to_string().into(),
        (Value::Number(number), "integer") => {
            (number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 9e15)? as i64).into()
        }
        (Value::String(text), "boolean") => parse(&text.to_lowercase())?,
        // One item, or several with commas, stand for a list.
        (Value::String(text), "array") if !text.trim_start().starts_with('[') => {
            parse(&format!("[{text}]")).unwrap_or_else(|| [value.clone()].into())
        }
        (Value::String(text), _) => {
            let parsed = parse(text).filter(|parsed| !parsed.is_string())?;
            convert(&parsed, wanted).unwrap_or(parsed)
        }
        (Value::Number(_) | Value::Object(_), "array") => [value.clone()].into(),
        _ => return None,
    };
    has_type(&converted, wanted).then_some(converted)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    fn read(text: &str, schema: &Value) -> Value {
        let mut value = text.into();
        super::coerce(&mut value, schema, "").unwrap();
        value
    }

    #[test]
    fn an_option_keeps_its_sign() {
        let nodata = json!({"anyOf": [{"type": "number"}, {"type": "string", "enum": ["nan", "inf", "-inf"]}]});
        assert_eq!(["-inf", " -Inf", "INF", "NaN"].map(|text| read(text, &nodata)), ["-inf", "-inf", "inf", "nan"]);
        assert_eq!(read("Cubic-Spline", &json!({"type": "string", "enum": ["cubic", "cubic_spline"]})), "cubic_spline");
    }

    #[test]
    fn one_text_for_a_list_keeps_its_spelling() {
        let list_of = |kind: &str| json!({"type": "array", "items": {"type": kind}});
        assert_eq!(read("1.10", &list_of("string")), json!(["1.10"]));
        assert_eq!(read("2019,2020", &list_of("string")), json!(["2019", "2020"]));
        assert_eq!(read("1.10", &list_of("number")), json!([1.1]));
    }
}
