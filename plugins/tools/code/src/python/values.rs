//! Python values as JSON, and back.

use geowarrant_kit::prelude::*;
use monty_types::{DictPairs, MontyObject};

/// The host parses 128 levels, its own included.
const MAX_DEPTH: usize = 60;
const VALUE_BYTES: usize = 7000;

pub type Keywords = [(MontyObject, MontyObject)];

pub fn from_json(value: Value) -> MontyObject {
    match value {
        Value::Null => MontyObject::None,
        Value::Bool(flag) => MontyObject::Bool(flag),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => MontyObject::Int(whole),
            (None, Some(large)) => MontyObject::BigInt(large.into()),
            (None, None) => MontyObject::Float(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => MontyObject::String(text),
        Value::Array(items) => MontyObject::List(items.into_iter().map(from_json).collect()),
        Value::Object(members) => MontyObject::Dict(
            members.into_iter().map(|(name, member)| (MontyObject::String(name), from_json(member))).collect(),
        ),
    }
}

/// For arguments, where a guess at what was meant could give a wrong result.
pub fn to_json(object: &MontyObject, serialised: impl Fn(&MontyObject) -> Option<Value>) -> Result<Value, String> {
    convert(object, 0, &|other| {
        let refusal =
            || format!("A tool cannot be given a {}. Pass numbers, texts, lists and dicts.", other.type_name());
        serialised(other).ok_or_else(refusal)
    })
}

/// For the reply: what JSON cannot hold is spelled as Python would, and a large value is cut.
pub fn shown(object: &MontyObject) -> Value {
    let value = convert(object, 0, &|other| Ok(other.py_repr().into())).unwrap_or_else(Value::from);
    let text = value.to_string();
    if text.len() > VALUE_BYTES {
        warning!(
            "truncated",
            "The value takes {} bytes, so only the start of its JSON is given, as a text. Return less.",
            text.len()
        );
        return format!("{}…", &text[..text.floor_char_boundary(VALUE_BYTES / 2)]).into();
    }
    // The host would take these for references to files.
    if text.contains("\"$input\":") || text.contains("\"$output\":") { text.into() } else { value }
}

type Otherwise<'a> = &'a dyn Fn(&MontyObject) -> Result<Value, String>;

fn convert(object: &MontyObject, depth: usize, otherwise: Otherwise) -> Result<Value, String> {
    use MontyObject::*;
    if depth > MAX_DEPTH {
        return Err(format!("The value is nested more than {MAX_DEPTH} deep."));
    }
    Ok(match object {
        None => Value::Null,
        Bool(flag) => (*flag).into(),
        Int(whole) => (*whole).into(),
        BigInt(large) => u64::try_from(large).map(Value::from).or_else(|_| otherwise(object))?,
        Float(real) => json!(report::Nodata(*real)),
        String(text) | Path(text) => text.as_str().into(),
        List(items) | Tuple(items) | Set(items) | FrozenSet(items) | NamedTuple { values: items, .. } => {
            items.iter().map(|item| convert(item, depth + 1, otherwise)).collect::<Result<_, _>>()?
        }
        Dict(pairs) => members(pairs, depth, otherwise)?,
        ClassInstance(instance) if !instance.class_type.host_defined => members(&instance.attrs, depth, otherwise)?,
        Date(date) => format!("{:04}-{:02}-{:02}", date.year, date.month, date.day).into(),
        DateTime(at) => {
            let fraction = if at.microsecond == 0 { "".to_owned() } else { format!(".{:06}", at.microsecond) };
            let zone = at.offset_seconds.map(|seconds| {
                format!(
                    "{}{:02}:{:02}",
                    if seconds < 0 { '-' } else { '+' },
                    seconds.abs() / 3600,
                    seconds.abs() / 60 % 60
                )
            });
            let day = format!("{:04}-{:02}-{:02}", at.year, at.month, at.day);
            format!("{day}T{:02}:{:02}:{:02}{fraction}{}", at.hour, at.minute, at.second, zone.unwrap_or_default())
                .into()
        }
        other => otherwise(other)?,
    })
}

/// Keys become texts, as in `json.dumps`.
fn members(pairs: &DictPairs, depth: usize, otherwise: Otherwise) -> Result<Value, String> {
    let member = |(key, member): &(MontyObject, MontyObject)| {
        let name = match convert(key, depth + 1, otherwise)? {
            Value::String(name) => name,
            other => other.to_string(),
        };
        Ok((name, convert(member, depth + 1, otherwise)?))
    };
    let object = Value::Object(pairs.iter().map(member).collect::<Result<_, String>>()?);
    match object.as_object().is_some_and(|kept| kept.len() == pairs.len()) {
        true => Ok(object),
        // Such as 1 and "1".
        false => otherwise(&MontyObject::Dict(pairs.clone())),
    }
}
