//! What the attribute macros need of a type.

#[diagnostic::on_unimplemented(message = "put #[input] on a tool's struct, and #[choice] on a domain's")]
pub trait Named {
    /// The type's name in snake case.
    const TYPE_NAME: &'static str;
}

/// Of an option, a list or a map.
pub fn is_empty<'a, T>(items: &'a T) -> bool
where
    &'a T: IntoIterator,
{
    items.into_iter().next().is_none()
}
