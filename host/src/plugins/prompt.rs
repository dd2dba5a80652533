//! Putting a caller's arguments into a prompt.

use serde_json::Value;

use super::manifest::{Prompt, PromptArgument, Workflow};
use crate::protocol::{Error, Object, Result, clip};

impl PromptArgument {
    pub fn value_in(&self, arguments: &Object) -> Option<String> {
        // Clients send an empty text for a field that was left blank.
        let given = arguments.get(&self.name).filter(|value| !value.is_null() && (self.required || *value != ""));
        given.map(|value| clip(&value.as_str().map_or(value.to_string(), str::to_owned), 4000)).or(self.default.clone())
    }
}

impl Prompt {
    /// `spell` prepares a value for its place.
    pub fn fill(&self, arguments: &Object, spell: impl Fn(String) -> String) -> Result<String> {
        if let Some(missing) =
            self.arguments.iter().find(|argument| argument.required && argument.value_in(arguments).is_none())
        {
            return Err(Error::invalid_argument(format!(
                "The prompt {} needs the argument {}.",
                self.name, missing.name
            )));
        }
        // One pass, so that braces in a value stay text.
        let mut pieces = self.template.split('{');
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
