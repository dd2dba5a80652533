//! What the attribute macros need of a type.

use schemars::Schema;

use crate::Value;

#[diagnostic::on_unimplemented(message = "put #[input] on a tool's struct, and #[choice] on a domain's")]
pub trait Named {
    /// The type's name in snake case.
    const TYPE_NAME: &'static str;
}

pub fn without_descriptions(schema: &mut Schema) {
    let properties =
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(|all| all.values_mut());
    properties.filter_map(Value::as_object_mut).for_each(|property| drop(property.shift_remove("description")));
}

/// Of an option, a list or a map.
pub fn is_empty<'a, T>(items: &'a T) -> bool
where
    &'a T: IntoIterator,
{
    items.into_iter().next().is_none()
}
