//! The texts of prompts, for a client that asks before it calls.

use super::refusal::blank_form;
use crate::plugins::manifest::{Domain, Prompt};
use crate::plugins::{Catalog, JUSTIFICATIONS};
use crate::protocol::{Error, Object, Result};

/// A domain's prompt or a workflow, and its text with these arguments.
pub fn prompt_named<'a>(catalog: &'a Catalog, name: &str, arguments: &Object) -> Result<(&'a Prompt, String)> {
    let domain = catalog.domains.values().map(|domain| &domain.manifest).find(|domain| domain.prompt.name == name);
    match (domain, catalog.workflows().find(|workflow| workflow.prompt.name == name)) {
        (Some(domain), _) => Ok((&domain.prompt, prompt_text(domain, arguments)?)),
        (_, Some(workflow)) => Ok((&workflow.prompt, workflow.text(arguments)?)),
        _ => {
            let names = Vec::from_iter(catalog.prompts().map(|prompt| prompt.name.as_str())).join(", ");
            Err(Error::new("not_found", format!("There is no such prompt. Use one of: {names}.")))
        }
    }
}

/// With how to hand the answer over.
fn prompt_text(domain: &Domain, arguments: &Object) -> Result<String> {
    let prompt = &domain.prompt;
    let text = prompt.fill(arguments, |value| value)?;
    let method = prompt.arguments.first().and_then(|argument| argument.value_in(arguments)).unwrap_or_default();
    Ok(format!(
        "{}\n\nAnswer in this form:\n{}\n\nPass it in the tool's `{JUSTIFICATIONS}` list, or give it to store_justification with domain {} and prompt_name {}, and repeat the call.",
        text.trim_end(),
        blank_form(domain, &method),
        domain.name,
        prompt.name
    ))
}
