//! `vector_overlay` and `vector_join`: one layer against another, or against itself.

mod aggregates;
mod join;
mod other;
mod overlay;

use geowarrant_kit::prelude::*;

plugin! { name: "overlay", tools: [overlay::VectorOverlay, join::VectorJoin] }

/// Refuses an argument that would have no effect. Each comes with whether it was given, and whether it applies.
fn refuse_idle(arguments: &[(&str, bool, bool)], what: &str) -> Result<()> {
    match arguments.iter().find(|(_, is_given, applies)| *is_given && !applies) {
        Some((name, ..)) => Err(err_argument!("{name} does not apply to {what}. Leave it out.")),
        None => Ok(()),
    }
}
