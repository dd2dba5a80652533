//! Prompts that lay out a series of calls.

use schemars::JsonSchema;

/// Implement it on a struct of texts, which are the prompt's arguments. Its doc comment describes the prompt.
pub trait Workflow: JsonSchema {
    const NAME: &str;
    /// It is offered only where all of these are.
    const TOOLS: &[&str];
    /// `{field}` stands for a field, escaped for use inside a JSON text. A line of `{or}` parts several forms, of which the
    /// first whose fields are all given is used.
    const PROMPT: &str;
}
