//! The texts of prompts, with a caller's arguments put in.

use serde_json::{Value, json};

use super::manifest::{Domain, Prompt, PromptArgument, Workflow};
use super::{Catalog, JUSTIFICATIONS};
use crate::{Object, Result, bail_argument, clip, err};

impl PromptArgument {
    pub fn value_in(&self, arguments: &Object) -> Option<String> {
        // Clients send an empty text for a field that was left blank.
        let given = arguments.get(&self.name).filter(|value| !value.is_null() && (self.required || *value != ""));
        given.map(|value| clip(&crate::plain(value), 4000)).or(self.default.clone())
    }
}

impl Prompt {
    /// A template may have several, parted by a line of `{or}`. This is the first that has a value for each of its places.
    fn form(&self, arguments: &Object) -> Result<&str> {
        let forms = Vec::from_iter(self.template.split("\n{or}\n"));
        let lacking = |form: &str| {
            let lacks = |own: &&PromptArgument| {
                own.value_in(arguments).is_none() && form.contains(&format!("{{{}}}", own.name))
            };
            Vec::from_iter(self.arguments.iter().filter(lacks).map(|own| own.name.as_str())).join(", ")
        };
        let whole = forms.iter().find(|form| forms.len() == 1 || lacking(form).is_empty());
        let needs = || Vec::from_iter(forms.iter().map(|form| lacking(form))).join("; or else ");
        whole
            .copied()
            .ok_or_else(|| err!("invalid_argument", "The prompt {} needs the arguments {}.", self.name, needs()))
    }

    /// `spell` prepares a value for its place.
    pub fn fill(&self, arguments: &Object, spell: impl Fn(String) -> String) -> Result<String> {
        if let Some(missing) =
            self.arguments.iter().find(|argument| argument.required && argument.value_in(arguments).is_none())
        {
            bail_argument!("The prompt {} needs the argument {}.", self.name, missing.name);
        }
        // One pass, so that braces in a value stay text.
        let mut pieces = self.form(arguments)?.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let named = |(name, rest)| Some((self.arguments.iter().find(|argument| argument.name == name)?, rest));
            match piece.split_once('}').and_then(named) {
                Some((argument, rest)) => {
                    text += &(argument.value_in(arguments).map_or("not given".to_owned(), &spell) + rest)
                }
                None => text += &format!("{{{piece}"),
            }
        }
        Ok(text)
    }
}

impl Workflow {
    pub fn text(&self, arguments: &Object) -> Result<String> {
        self.prompt.fill(arguments, |value| {
            let quoted = Value::from(value).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        })
    }
}

/// A domain's prompt or a workflow, and its text with these arguments.
pub fn prompt_named<'a>(catalog: &'a Catalog, name: &str, arguments: &Object) -> Result<(&'a Prompt, String)> {
    let domain = catalog.domains.values().map(|domain| &domain.manifest).find(|domain| domain.prompt.name == name);
    match (domain, catalog.workflows().find(|workflow| workflow.prompt.name == name)) {
        (Some(domain), _) => Ok((&domain.prompt, prompt_text(domain, arguments)?)),
        (_, Some(workflow)) => Ok((&workflow.prompt, workflow.text(arguments)?)),
        _ => {
            let names = Vec::from_iter(catalog.prompts().map(|prompt| prompt.name.as_str())).join(", ");
            Err(err!("not_found", "There is no such prompt. Use one of: {names}."))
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

pub fn blank_form(domain: &Domain, method: &str) -> Value {
    let mut form = json!({
        "domain": domain.name,
        "intent": "<what the result is for>",
        "alternatives": [{"method": "<another that you considered>", "why_not": "<why it suits less>"}],
        "choice": {"method": method, "rationale": "<why it suits this data and purpose>", "tradeoffs": "<what it gives up>"},
        "confidence": "<low|medium|high>",
    });
    for (name, value) in &domain.extra_fields {
        form[name] = value.clone();
    }
    form
}
