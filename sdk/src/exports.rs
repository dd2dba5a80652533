//! A crate's tools, domains and resources as a component's exports.

use crate::bindings::exports::geowarrant::plugin::{domain, resources, tool};
use crate::domain::read_choice;
use crate::plugin::{Exports, Plugin};
use crate::{Case, Dataset, Domain, Error, Resource, Result, Review, Tool, Workflow, call};

pub struct ToolEntry {
    name: &'static str,
    plan: fn(&str) -> Result<Vec<tool::Decision>>,
    run: fn(&str) -> Result<String>,
}

impl ToolEntry {
    pub const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            plan: |arguments| Ok(serde_json::from_str::<T>(arguments)?.plan()?.into_decisions()),
            run: |arguments| Ok(serde_json::to_string(&serde_json::from_str::<T>(arguments)?.run()?)?),
        }
    }
}

pub struct DomainEntry {
    name: &'static str,
    canonicalise: fn(&str) -> Result<domain::CanonicalChoice>,
    assess: fn(&str, &Case) -> Result<domain::Assessment>,
    review: fn(&Review) -> Vec<String>,
}

impl DomainEntry {
    pub const fn of<D: Domain>() -> Self {
        Self {
            name: D::NAME,
            canonicalise: |choice| Ok(read_choice::<D>(choice)?.canonicalise()?.0),
            assess: |choice, case| {
                let domain = read_choice::<D>(choice)?;
                let choice = domain.canonicalise()?.0;
                domain.assess(case)?.into_assessment(choice, case)
            },
            review: D::review,
        }
    }
}

pub struct ResourceEntry {
    name: &'static str,
    read: fn(&str) -> Result<String>,
    complete: fn(&str) -> Result<Vec<String>>,
}

impl ResourceEntry {
    pub const fn of<R: Resource>() -> Self {
        Self {
            name: R::NAME,
            read: |variables| Ok(serde_json::to_string(&serde_json::from_str::<R>(variables)?.read()?)?),
            complete: R::complete,
        }
    }
}

/// A workflow is all in the manifest.
pub struct WorkflowEntry;

impl WorkflowEntry {
    pub const fn of<W: Workflow>() -> Self {
        Self
    }
}

impl<P: Plugin> Exports<P> {
    fn tool(name: &str) -> Result<&'static ToolEntry> {
        call::report_panics();
        P::CONTENTS.tools.iter().find(|tool| tool.name == name).ok_or_else(|| Self::stale_manifest(name))
    }

    fn domain(name: &str) -> Result<&'static DomainEntry> {
        call::report_panics();
        P::CONTENTS.domains.iter().find(|domain| domain.name == name).ok_or_else(|| Self::stale_manifest(name))
    }

    fn resource(name: &str) -> Result<&'static ResourceEntry> {
        call::report_panics();
        P::CONTENTS.resources.iter().find(|resource| resource.name == name).ok_or_else(|| Self::stale_manifest(name))
    }

    fn stale_manifest(name: &str) -> Error {
        Error::new(
            "plugin_failed",
            format!(
                "The plugin {} lists {name} but does not have it. Build it with `geowarrant plugin build`.",
                P::CONTENTS.name
            ),
        )
    }
}

impl<P: Plugin> tool::Guest for Exports<P> {
    fn plan(tool: String, arguments: String) -> Result<Vec<tool::Decision>> {
        (Self::tool(&tool)?.plan)(&arguments)
    }

    fn run(tool: String, arguments: String) -> Result<String> {
        (Self::tool(&tool)?.run)(&arguments)
    }
}

impl<P: Plugin> domain::Guest for Exports<P> {
    fn canonicalise(domain: String, choice: String) -> Result<domain::CanonicalChoice> {
        (Self::domain(&domain)?.canonicalise)(&choice)
    }

    fn assess(domain: String, choice: String, context: String, datasets: Vec<Dataset>) -> Result<domain::Assessment> {
        (Self::domain(&domain)?.assess)(&choice, &Case::new(datasets, &context)?)
    }

    fn review(domain: String, assessment: domain::Assessment, justification: String) -> Result<Vec<String>> {
        Ok((Self::domain(&domain)?.review)(&Review::read(assessment, &justification)?))
    }
}

impl<P: Plugin> resources::Guest for Exports<P> {
    fn read(name: String, variables: String) -> Result<String> {
        (Self::resource(&name)?.read)(&variables)
    }

    fn complete(name: String, variable: String) -> Result<Vec<String>> {
        (Self::resource(&name)?.complete)(&variable)
    }
}
