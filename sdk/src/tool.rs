//! Tools, and the decisions that they put to the gate.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::exports::geowarrant::plugin::tool::Decision;
use crate::findings::Facts;
use crate::schema::Named;
use crate::{Dataset, Result, json};

/// Implement it on the struct of the tool's arguments. That struct's doc comment is the tool's description.
pub trait Tool: Named + DeserializeOwned + JsonSchema {
    /// Default: the struct's name in snake case.
    const NAME: &str = Self::TYPE_NAME;
    /// The domains that `plan` may put decisions to.
    const DOMAINS: &[&str] = &[];
    /// The result depends only on the arguments and the inputs, so the host may give it again until those change.
    const PURE: bool = false;
    /// It changes things that the call does not name as outputs, through `documents` or `http`.
    const EDITS: bool = false;
    /// The group that an operator switches it on or off with. Default: the plugin's name.
    const TOOLSET: Option<&str> = None;
    /// The `ui://` resource of this plugin that shows its results, in clients that have MCP Apps.
    const APP: Option<&str> = None;

    /// For a bundled tool that the short list leaves out: its line in the index of `call_tool`.
    #[doc(hidden)]
    const INDEX_LINE: Option<&str> = None;

    /// The result, marked with [`output`](crate::output).
    type Output: Serialize + JsonSchema;

    /// Rejects a call that cannot work, so that nobody justifies it, and lists its choices of method. It cannot write.
    fn plan(&self) -> Result<Plan> {
        Ok(Plan::new())
    }

    /// Runs in a fresh instance once the gate has passed.
    fn run(&self) -> Result<Self::Output>;
}

/// A call's decisions. Every method after `decide` adds to the latest.
#[derive(Default)]
#[must_use]
pub struct Plan(Vec<(Decision, Facts)>);

impl Plan {
    pub fn new() -> Self {
        Self::default()
    }

    /// `choice` is the domain's struct, or `json!` with its fields.
    pub fn decide(self, domain: &str, choice: impl Serialize, input: impl Into<Dataset>) -> Self {
        self.decide_without_input(domain, choice).and_of([input.into()])
    }

    /// For a choice about data that is no file, which the domain judges by the facts alone.
    pub fn decide_without_input(mut self, domain: &str, choice: impl Serialize) -> Self {
        let (domain, choice, datasets) = (domain.to_owned(), json!(choice).to_string(), Vec::new());
        self.0
            .push((Decision { domain, choice, context: String::new(), datasets, defaulted: false }, Facts::default()));
        self
    }

    /// It concerns these inputs too.
    pub fn and_of(self, datasets: impl IntoIterator<Item = Dataset>) -> Self {
        self.amend(|decision, _| decision.datasets.extend(datasets))
    }

    /// A fact for the domain, which reads it with [`Case::facts`](crate::Case::facts). It is not part of the key.
    pub fn with(self, name: &str, value: impl Serialize) -> Self {
        self.amend(|_, facts| facts.set(name, value))
    }

    /// Each field of a struct as such a fact.
    pub fn with_all(self, fields: impl Serialize) -> Self {
        self.amend(|_, facts| facts.extend(fields))
    }

    /// The tool chose, not the caller, so it asks only on a hazard.
    pub fn defaulted(self) -> Self {
        self.amend(|decision, _| decision.defaulted = true)
    }

    fn amend(mut self, change: impl FnOnce(&mut Decision, &mut Facts)) -> Self {
        if let Some((decision, facts)) = self.0.last_mut() {
            change(decision, facts);
        }
        self
    }

    pub(crate) fn into_decisions(self) -> Vec<Decision> {
        self.0.into_iter().map(|(decision, facts)| Decision { context: facts.to_json(), ..decision }).collect()
    }
}
