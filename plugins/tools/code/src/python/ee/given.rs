//! Python values as parts of an expression.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::NaiveDate;
use geowarrant_expression::{Arguments, Client, Given, Node, Object};
use geowarrant_kit::prelude::*;
use monty_types::{MontyDateTime, MontyObject};

use super::Handle;
use crate::python::values::Keywords;

/// Of lists and dicts.
const MAX_DEPTH: usize = 30;
/// A float holds every integer up to this.
const EXACT: i64 = 1 << 53;

pub fn arguments(client: &mut Client, positional: &[MontyObject], keywords: &Keywords) -> Result<Arguments> {
    let positional = positional.iter().map(|value| given(client, value, 0)).collect::<Result<_>>()?;
    Ok(Arguments { positional, keywords: members(client, keywords.iter(), 0)? })
}

fn members<'a>(
    client: &mut Client,
    pairs: impl Iterator<Item = &'a (MontyObject, MontyObject)>,
    depth: usize,
) -> Result<Vec<(String, Given)>> {
    let member = |(key, value): &(MontyObject, MontyObject)| match key {
        MontyObject::String(_) | MontyObject::Int(_) => Ok((key.to_string(), given(client, value, depth)?)),
        _ => Err(err_argument!("The keys of a dictionary for Earth Engine are texts.")),
    };
    pairs.map(member).collect()
}

fn given(client: &mut Client, value: &MontyObject, depth: usize) -> Result<Given> {
    use MontyObject as Python;
    let mut object = |class: &str, node: Node| Given::from(Object::new(class, client.graph.add(node)));
    Ok(match value {
        _ if depth > MAX_DEPTH => bail_argument!("The value is nested more than {MAX_DEPTH} deep."),
        Python::None => Given::NONE,
        Python::Bool(flag) => json!(flag).into(),
        Python::Int(whole) if (-EXACT..=EXACT).contains(whole) => json!(whole).into(),
        Python::Int(whole) => object("Number", Node::Integer(whole.to_string())),
        Python::Float(real) if real.is_finite() => json!(real).into(),
        Python::String(text) => text.as_str().into(),
        Python::Bytes(bytes) => object("ComputedObject", Node::Bytes(BASE64_STANDARD.encode(bytes))),
        Python::List(items) | Python::Tuple(items) => {
            Given::list(items.iter().map(|item| given(client, item, depth + 1)).collect::<Result<_>>()?)
        }
        Python::Dict(pairs) => Given::dictionary(members(client, pairs.into_iter(), depth + 1)?),
        Python::DateTime(at) => client.make("Date", json!(milliseconds(at)).into())?.into(),
        other => match Handle::of(other, &client.graph) {
            Some(Handle::Object(object)) => object.into(),
            _ => {
                let remedy = match other {
                    Python::Date(_) => "Pass str() of it",
                    Python::Type(_) => "Call it, as in ee.Reducer.mean()",
                    Python::Repr(_) => {
                        "Pass list() of a sequence. A function goes straight to the method, as in collection.map(f)"
                    }
                    _ => "Pass finite numbers, texts, lists, dicts, datetimes and its own objects",
                };
                bail_argument!("Earth Engine cannot be given {}. {remedy}.", clip(&other.py_repr(), 60))
            }
        },
    })
}

/// A time without a zone is in UTC.
fn milliseconds(at: &MontyDateTime) -> Option<i64> {
    let day = NaiveDate::from_ymd_opt(at.year, at.month.into(), at.day.into())?;
    let time = day.and_hms_micro_opt(at.hour.into(), at.minute.into(), at.second.into(), at.microsecond)?;
    Some(time.and_utc().timestamp_millis() - 1000 * i64::from(at.offset_seconds.unwrap_or(0)))
}
