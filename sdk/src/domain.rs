//! Reflection domains: they measure the data behind a choice, and hold reasons to those measurements.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bindings::exports::geowarrant::plugin::domain as wit;
use crate::findings::Facts;
use crate::raster::Channel;
use crate::schema::Named;
use crate::{Dataset, Error, Finding, Findings, Result, Value, json, report};

/// Implement it on the struct of the choice. Its fields are the prompt's arguments, and its doc comment describes the prompt.
pub trait Domain: Named + DeserializeOwned + Serialize + JsonSchema {
    /// Default: the struct's name in snake case.
    const NAME: &str = Self::TYPE_NAME;
    /// Raise it when earlier reasons should no longer count.
    const REVISION: u32 = 1;
    /// When a call needs a justification.
    const ASKS: Asks = Asks::Always;
    /// Default: `justify_` and the name.
    const PROMPT_NAME: &str = "";
    /// The questions to think through. `{field}` stands for a field of the choice. Default: the struct's doc comment.
    const PROMPT: &str = "";
    /// Further fields for the form that a refusal lays out, each with its placeholder: `preserve`, or any name of the
    /// domain's own, which `review` reads with [`Justification::detail`].
    const EXTRA_FIELDS: &[(&str, &str)] = &[];
    /// Other plugins' tools to gate. Every call of them is judged, and its arguments fill the fields of the same names.
    /// Where an argument may be left out, make the field an `Option` or give it the tool's default.
    const WATCHES: &[&str] = &[];

    /// The hashes by which releases of gdal-mcp knew the same prompt, so that their stored reasons count.
    const GDAL_MCP_PROMPTS: &[&str] = &[];

    /// Spells the choice the same however it was asked for, without any data. By default it is taken as it is spelled.
    fn canonicalise(&self) -> Result<Choice> {
        let fields = json!(self).as_object().cloned().unwrap_or_default();
        let shown = |(name, value): (&String, &Value)| match value {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(format!("{name} {other}")),
        };
        let parts: Vec<_> = fields.iter().filter_map(shown).collect();
        Ok(Choice::new(&fields, if parts.is_empty() { Self::NAME.to_owned() } else { parts.join(", ") }))
    }

    /// Measures a bounded sample of the data.
    fn assess(&self, case: &Case) -> Result<Findings>;

    /// Objects to claims that the findings contradict. The host has already checked what holds for every domain.
    fn review(_review: &Review) -> Vec<String> {
        Vec::new()
    }
}

/// A prompt's arguments are all texts, so a number or a list may arrive as one.
pub(crate) fn read_choice<D: Domain>(choice: &str) -> Result<D> {
    let mut fields: Value = serde_json::from_str(choice)?;
    D::deserialize(&fields).or_else(|cause| {
        for field in fields.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
            *field = field.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| field.take());
        }
        let message = format!("The choice does not fit the fields of the domain {}: {cause}. If the arguments are sound, tell its author.", D::NAME);
        D::deserialize(&fields).map_err(|_| Error::invalid_argument(message))
    })
}

/// When a domain wants a justification.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Asks {
    /// Once for each choice.
    Always,
    /// Only when it finds a hazard.
    OnHazard,
}

/// A choice in its canonical spelling.
pub struct Choice(pub(crate) wit::CanonicalChoice);

impl Choice {
    /// `value` goes into the key. `method` is what a justification must name.
    pub fn new(value: impl Serialize, method: impl Into<String>) -> Self {
        Self(wit::CanonicalChoice { value: json!(value).to_string(), method: method.into(), aliases: Vec::new() })
    }

    /// The option that `given` is a name of, in any letter case and with or without `_`, `-` and spaces.
    /// Each option's first name is its own. `what` completes "It is no ...".
    pub fn among<'a, T, N>(what: &str, given: &str, options: &'a [T], names: impl Fn(&'a T) -> N) -> Result<&'a T>
    where
        N: IntoIterator<Item = &'a &'a str>,
    {
        let squeezed = |text: &str| text.trim().to_lowercase().replace(['_', '-', ' '], "");
        let is_meant = |option: &&'a T| names(option).into_iter().any(|name| squeezed(name) == squeezed(given));
        options.iter().find(is_meant).ok_or_else(|| {
            let known: Vec<_> = options.iter().filter_map(|option| names(option).into_iter().next().copied()).collect();
            Error::invalid_argument(format!(
                "{:?} is no {what}. Use one of: {}.",
                report::clip(given, 60),
                known.join(", ")
            ))
        })
    }

    /// Other names that will do.
    #[must_use]
    pub fn also_called<S: Into<String>>(mut self, aliases: impl IntoIterator<Item = S>) -> Self {
        self.0.aliases.extend(aliases.into_iter().map(Into::into));
        self
    }
}

/// What a decision concerns.
pub struct Case {
    /// For a watched tool, the call's inputs in the order of its arguments.
    pub datasets: Vec<Dataset>,
    facts: Facts,
}

impl Case {
    pub(crate) fn new(datasets: Vec<Dataset>, context: &str) -> Result<Self> {
        Ok(Self { datasets, facts: Facts::from_json(context)? })
    }

    /// What the tool said with [`Plan::with`](crate::Plan::with), as a struct. A watched tool gives its name as `tool`, and any
    /// `band`, `bands` and `scaled` of the call. Facts that do not fit refuse the call, since they may hide a hazard.
    pub fn facts<T: DeserializeOwned>(&self) -> Result<T> {
        self.facts.whole().map_err(|cause| {
            Error::new("plugin_failed", format!("The tool's facts do not fit: {cause}. Tell the tool's author."))
        })
    }

    pub fn rasters(&self) -> impl Iterator<Item = &Dataset> {
        self.datasets.iter().filter(|dataset| dataset.is_raster())
    }

    /// Of each raster, the band that the call reads.
    pub fn channels(&self) -> Result<Vec<Channel>> {
        #[derive(Deserialize)]
        struct Reading {
            band: Option<u32>,
            scaled: Option<bool>,
        }
        let Reading { band, scaled } = self.facts()?;
        let channel = |dataset: &Dataset| Ok(dataset.channel(band)?.scaled_if(scaled));
        self.rasters().map(channel).collect()
    }
}

/// A justification beside today's findings.
#[non_exhaustive]
pub struct Review {
    /// The canonical method.
    pub method: String,
    /// Empty when the justification came without any data.
    pub findings: Vec<Finding>,
    pub justification: Justification,
}

/// The parts of a justification that a rule can check.
pub struct Justification {
    /// `choice.method`, as the agent wrote it.
    pub method: String,
    /// What the agent says must be kept, if it says.
    pub preserve: Option<String>,
    details: Facts,
}

impl Justification {
    /// One of the domain's `EXTRA_FIELDS`. None if it is missing, of another type, or still its placeholder.
    pub fn detail<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let is_blank = |text: String| text.trim().is_empty() || (text.starts_with('<') && text.ends_with('>'));
        self.details.get(name).filter(|_| !self.details.get(name).is_some_and(is_blank))
    }
}

impl Review {
    pub(crate) fn read(assessment: wit::Assessment, justification: &str) -> Result<Self> {
        let (fields, mut details) = (serde_json::from_str::<Value>(justification)?, Facts::default());
        details.extend(&fields["details"]);
        Ok(Self {
            method: assessment.choice.method,
            findings: assessment.findings.into_iter().map(Finding::read).collect::<Result<_>>()?,
            justification: Justification {
                method: String::deserialize(&fields["choice"]["method"])?,
                preserve: Option::deserialize(&fields["preserve"])?,
                details,
            },
        })
    }
}
