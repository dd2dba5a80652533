//! Tools, and the decisions that they put to the gate.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::exports::geowarrant::plugin::tool::Decision;
use crate::{Dataset, Result, Value, json};

/// Implement it on the struct of the tool's arguments. That struct's doc comment is the tool's description.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    /// The domains that `plan` may put decisions to.
    const DOMAINS: &[&str] = &[];
    /// The result depends only on the arguments and the inputs, so the host may give it again until those change.
    const PURE: bool = false;
    /// The group that an operator switches it on or off with. Default: the plugin's name.
    const TOOLSET: Option<&str> = None;
    type Output: Serialize + JsonSchema;

    /// Rejects a call that cannot work, so that nobody justifies it, and lists its choices of method. It cannot write.
    fn plan(&self) -> Result<Plan> {
        Ok(Plan::new())
    }

    /// Runs in a fresh instance once the gate has passed.
    fn run(&self) -> Result<Self::Output>;
}

#[derive(Default)]
#[must_use]
pub struct Plan(pub(crate) Vec<Decision>);

impl Plan {
    pub fn new() -> Self {
        Self::default()
    }

    /// `choice` holds the arguments of the domain's prompt.
    pub fn decide(mut self, domain: &str, choice: Value, dataset: &Dataset) -> Self {
        self.0.push(Decision {
            domain: domain.to_owned(),
            choice: choice.to_string(),
            context: json!({}).to_string(),
            datasets: vec![dataset.clone()],
            defaulted: false,
        });
        self
    }

    /// Has the last decision concern these datasets too.
    pub fn and_of(mut self, datasets: impl IntoIterator<Item = Dataset>) -> Self {
        if let Some(last) = self.0.last_mut() {
            last.datasets.extend(datasets);
        }
        self
    }

    /// Gives the last decision further facts that its domain defines. They are not part of the key.
    pub fn in_context(mut self, context: Value) -> Self {
        if let Some(last) = self.0.last_mut() {
            last.context = context.to_string();
        }
        self
    }

    /// Marks the last decision as the tool's own default, which asks only on a hazard.
    pub fn defaulted(mut self) -> Self {
        if let Some(last) = self.0.last_mut() {
            last.defaulted = true;
        }
        self
    }
}
