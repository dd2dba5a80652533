//! Conditions on an item's properties, as CQL2 JSON: made from `query`, and tested here where a server cannot.

use std::cmp::Ordering;

use geowarrant_kit::prelude::*;

use super::cql_text::operation;
use crate::Object;
use crate::item::{Item, compare};
use crate::period::{instant, span, spelled};

/// The query extension's operators, and CQL2's.
const OPERATORS: &[(&str, &str)] =
    &[("lte", "<="), ("gte", ">="), ("neq", "<>"), ("neq", "!="), ("eq", "="), ("lt", "<"), ("gt", ">")];
const BASIC: &[&str] = &["and", "or", "not", "=", "<>", "<", "<=", ">", ">=", "isnull"];
const ADVANCED: &[&str] = &["like", "between", "in"];

/// Every value under this key, at any depth.
pub fn all_of<'a>(expression: &'a Value, key: &str) -> Vec<&'a str> {
    let inner = list(expression).iter().chain(list(&expression["args"])).flat_map(|part| all_of(part, key));
    expression[key].as_str().into_iter().chain(inner).collect()
}

pub fn is_basic(op: &str) -> bool {
    BASIC.contains(&op.to_lowercase().as_str())
}

pub fn is_known(op: &str) -> bool {
    is_basic(op) || ADVANCED.contains(&op.to_lowercase().as_str())
}

/// The conditions that all must hold for this one to, as far as `holds` knows their operators.
pub fn testable_parts(expression: &Value) -> Vec<Value> {
    if text(&expression["op"]).eq_ignore_ascii_case("and") {
        return list(&expression["args"]).iter().flat_map(testable_parts).collect();
    }
    Vec::from_iter(all_of(expression, "op").into_iter().all(is_known).then(|| expression.clone()))
}

/// A `query` with an operator for each condition. It may have plain values, or be texts such as `eo:cloud_cover<10`.
pub fn normal_query(query: &Value) -> Result<Object> {
    let malformed = |what: &str| {
        let remedy = r#"Write it as {"eo:cloud_cover": {"lt": 10}}, with eq, neq, lt, lte, gt, gte, in, startsWith, endsWith or contains"#;
        err_argument!("The query cannot be read at {}. {remedy}; filter takes AND and OR.", clip(what, 80))
    };
    let mut normal = Object::new();
    let mut add = |name: &str, op: &str, value: Value| normal.entry(name.trim()).or_insert(json!({}))[op] = value;
    for (name, tests) in query.as_object().into_iter().flatten() {
        let plain = Object::from_iter([(if tests.is_array() { "in" } else { "eq" }.to_owned(), tests.clone())]);
        for (op, value) in tests.as_object().unwrap_or(&plain) {
            let is_sound = match op.as_str() {
                "in" => value.is_array(),
                "startsWith" | "endsWith" | "contains" => value.is_string(),
                _ => OPERATORS.iter().any(|(known, _)| known == op) && compare(value, value).is_some(),
            };
            if is_sound {
                add(name, op, value.clone())
            } else {
                return Err(malformed(&json!({op: value}).to_string()));
            }
        }
    }
    for test in query.as_str().into_iter().chain(list(query).iter().map(text)) {
        let split = |(op, sign): &(&'static str, &str)| {
            test.split_once(sign).map(|(name, value)| (name, *op, value.trim_start_matches('=').trim()))
        };
        let found = OPERATORS
            .iter()
            .find_map(split)
            .filter(|(name, _, value)| !format!("{name}{value}").contains(['<', '>', '=']));
        let (name, op, value) = found.ok_or_else(|| malformed(&format!("{test:?}")))?;
        add(name, op, serde_json::from_str(value).unwrap_or_else(|_| value.trim_matches('\'').into()));
    }
    Ok(normal)
}

/// Servers that declare the query extension often lack its other operators.
pub fn only_compares(query: &Object) -> bool {
    let mut operators = query.values().filter_map(Value::as_object).flat_map(Object::keys);
    operators.all(|op| OPERATORS.iter().any(|(known, _)| known == op))
}

pub fn from_query(query: &Object) -> Vec<Value> {
    let test = |name: &str, op: &str, value: &Value| {
        let literal = text(value).replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
        let (op, value) = match op {
            "startsWith" => ("like", format!("{literal}%").into()),
            "endsWith" => ("like", format!("%{literal}").into()),
            "contains" => ("like", format!("%{literal}%").into()),
            _ => (OPERATORS.iter().find(|(known, _)| *known == op).map_or("in", |(_, sign)| sign), value.clone()),
        };
        operation(op, [json!({"property": name}), value])
    };
    query
        .iter()
        .flat_map(|(name, tests)| tests.as_object().into_iter().flatten().map(move |(op, value)| test(name, op, value)))
        .collect()
}

/// None is SQL's unknown, which a missing property gives.
pub fn holds(expression: &Value, item: &Item) -> Result<Option<bool>> {
    let (op, args) = (text(&expression["op"]).to_lowercase(), list(&expression["args"]));
    let each = || args.iter().map(|part| holds(part, item)).collect::<Result<Vec<_>>>();
    let order = |left: &Value, right: &Value| order(left, right, item);
    Ok(match (op.as_str(), args) {
        ("and", [_, ..]) => any(each()?.into_iter().map(not)).map(|fails| !fails),
        ("or", [_, ..]) => any(each()?),
        ("not", [inner]) => not(holds(inner, item)?),
        ("isnull", [value]) => Some(operand(value, item).is_null()),
        ("=", [left, right]) => order(left, right)?.map(Ordering::is_eq),
        ("<>", [left, right]) => order(left, right)?.map(Ordering::is_ne),
        ("<", [left, right]) => order(left, right)?.map(Ordering::is_lt),
        ("<=", [left, right]) => order(left, right)?.map(Ordering::is_le),
        (">", [left, right]) => order(left, right)?.map(Ordering::is_gt),
        (">=", [left, right]) => order(left, right)?.map(Ordering::is_ge),
        ("between", [value, low, high]) => {
            order(value, low)?.zip(order(value, high)?).map(|(low, high)| low.is_ge() && high.is_le())
        }
        ("in", [value, Value::Array(options)]) => any(options
            .iter()
            .map(|option| Ok(order(value, option)?.map(Ordering::is_eq)))
            .collect::<Result<Vec<_>>>()?),
        ("like", [value, Value::String(pattern)]) => match operand(value, item) {
            Value::Null => None,
            Value::String(own) => Some(is_like(own, pattern)),
            other => return Err(mismatch(other, &args[1], item)),
        },
        _ => {
            let form = r#"{"op": "<", "args": [{"property": "eo:cloud_cover"}, 10]}"#;
            bail_argument!("{} is not CQL2 JSON. Write it as {form}.", clip(&expression.to_string(), 200));
        }
    })
}

fn not(truth: Option<bool>) -> Option<bool> {
    truth.map(|truth| !truth)
}

fn any(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let truths = Vec::from_iter(truths);
    if truths.contains(&Some(true)) { Some(true) } else { (!truths.contains(&None)).then_some(false) }
}

fn operand<'a>(value: &'a Value, item: &'a Item) -> &'a Value {
    value["property"]
        .as_str()
        .map(|name| item.property(name))
        .or(value.get("timestamp"))
        .or(value.get("date"))
        .unwrap_or(value)
}

fn order(left: &Value, right: &Value, item: &Item) -> Result<Option<Ordering>> {
    let (left, right) = (operand(left, item), operand(right, item));
    if left.is_null() || right.is_null() {
        return Ok(None);
    }
    // A list, such as instruments, equals each of its members.
    if let (Value::Array(members), false) = (left, right.is_array()) {
        let orders = members.iter().map(|member| order(member, right, item)).collect::<Result<Vec<_>>>()?;
        return Ok(orders.into_iter().flatten().min_by_key(|order| order.is_ne()));
    }
    // Beside a time, a bare date stands for its whole day.
    let onto = |time: &Value, date: &Value| {
        let (time, [first, last]) = instant(time.as_str()?).zip(span(date.as_str()?))?;
        Some(Value::from(spelled(time.clamp(first, last))))
    };
    let (left_day, right_day) = (onto(right, left), onto(left, right));
    compare(left_day.as_ref().unwrap_or(left), right_day.as_ref().unwrap_or(right))
        .map(Some)
        .ok_or_else(|| mismatch(left, right, item))
}

fn mismatch(left: &Value, right: &Value, item: &Item) -> Error {
    let [left, right] = [left, right].map(|value| clip(&value.to_string(), 80));
    err_argument!(
        "In the item {}, {left} cannot be compared with {right}. Quote texts, and leave numbers bare.",
        item.id()
    )
}

/// `%` stands for any run of characters, `_` for one, and `\` takes the next as it is.
fn is_like(text: &str, pattern: &str) -> bool {
    let (text, mut pattern) = (Vec::from_iter(text.chars()), pattern.chars());
    // Which lengths of the text the pattern so far can match.
    let mut reached = Vec::from_iter((0..=text.len()).map(|length| length == 0));
    while let Some(sign) = pattern.next() {
        let wanted = if sign == '\\' { pattern.next() } else { Some(sign) };
        let shortest = reached.iter().position(|reached| *reached).unwrap_or(usize::MAX);
        let step = |length: usize| match sign {
            '%' => length >= shortest,
            _ => length > 0 && reached[length - 1] && (sign == '_' || Some(text[length - 1]) == wanted),
        };
        reached = (0..=text.len()).map(step).collect();
    }
    reached[text.len()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::cql_text::parse;

    fn item() -> Item {
        let properties =
            json!({"eo:cloud_cover": 4.5, "platform": "it's_2", "datetime": "2024-06-01T10:00:00.5Z", "ok": true});
        Item::within(json!({"id": "a", "properties": properties}), "")
    }

    #[test]
    fn a_filter_follows_sql_with_its_unknown() {
        for (filter, expected) in [
            ("eo:cloud_cover < 10 AND NOT (id = 'b' or ok = false)", Some(true)),
            ("id = 'a' OR id = 'b' AND ok = FALSE", Some(true)),
            (r#""eo:cloud_cover" not between 4.5 and 1e1"#, Some(false)),
            (r"platform LIKE 'it''s\_%' AND platform NOT LIKE '_'", Some(true)),
            ("properties.platform IN ('x', 'it''s_2')", Some(true)),
            ("datetime > TIMESTAMP('2024-06-01T12:00:00+02:00')", Some(true)),
            ("datetime <= DATE('2024-06-01') AND NOT datetime > '2024-06-01'", Some(true)),
            ("NOT gsd > 10", None),
            ("gsd > 10 AND id = 'b'", Some(false)),
            ("gsd IS NULL AND id IS NOT NULL", Some(true)),
        ] {
            assert_eq!(holds(&parse(filter).unwrap(), &item()).unwrap(), expected, "{filter}");
        }
        for bad in ["id =", "id = 'a", "id 'a'", "(id = 'a'", "id = 'a' id", "datetime > 2024-06-01", &"(".repeat(9999)]
        {
            assert_eq!(parse(bad).unwrap_err().code, "invalid_argument", "{bad}");
        }
        assert!(holds(&parse("eo:cloud_cover < '10'").unwrap(), &item()).is_err());
    }

    #[test]
    fn every_spelling_of_a_query_comes_to_the_same() {
        let expected = json!({"eo:cloud_cover": {"gte": 1, "lt": 10}, "platform": {"eq": "a"}});
        for query in [
            json!(["eo:cloud_cover>=1", "eo:cloud_cover < 10", "platform=a"]),
            json!({"eo:cloud_cover": {"gte": 1, "lt": 10}, "platform": "a"}),
        ] {
            assert_eq!(json!(normal_query(&query).unwrap()), expected);
        }
        assert!(normal_query(&json!({"a": {"less": 1}})).is_err() && normal_query(&json!("a<1 AND b>2")).is_err());
        let starts = |with: &str| {
            holds(&from_query(&normal_query(&json!({"platform": {"startsWith": with}})).unwrap())[0], &item()).unwrap()
        };
        assert_eq!([starts("it's_"), starts("i_")], [Some(true), Some(false)]);
    }
}
