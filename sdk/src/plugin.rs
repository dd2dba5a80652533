//! Exporting a crate's tools and domains as a component.

use std::marker::PhantomData;

use crate::bindings::exports::geowarrant::plugin::{domain, resources, tool};
use crate::domain::read_choice;
use crate::{Case, Dataset, Domain, Error, Resource, Result, Review, Tool, Workflow, call};

/// Exports `tools`, `domains`, `resources` and `workflows`. `name` is by default the crate's, and `capabilities` asks for
/// any beyond those that reach only the call's own data. `hosts` asks for those that `http` is to reach.
/// `examples` names a JSON file of worked examples for `help`.
///
/// It embeds the crate's `manifest.json`, which `geowarrant plugin build` writes, and adds a test that the file is current.
///
/// ```text
/// plugin! { tools: [Tpi], domains: [AnalysisScale] }
/// ```
#[macro_export]
macro_rules! plugin {
    (@name $name:literal) => { $name };
    (@examples $file:literal) => { Some($file) };
    (@capabilities [$($name:literal),* $(,)?]) => { &[$($name),*] };
    (@hosts [$($name:literal),* $(,)?]) => { &[$($name),*] };
    (@tools [$($item:ty),* $(,)?]) => { &[$($crate::private::ToolEntry::of::<$item>()),*] };
    (@domains [$($item:ty),* $(,)?]) => { &[$($crate::private::DomainEntry::of::<$item>()),*] };
    (@resources [$($item:ty),* $(,)?]) => { &[$($crate::private::ResourceEntry::of::<$item>()),*] };
    (@workflows [$($item:ty),* $(,)?]) => { &[$($crate::private::WorkflowEntry::of::<$item>()),*] };
    ($($key:ident: $value:tt),* $(,)?) => {
        pub struct ThisPlugin;

        impl $crate::private::Plugin for ThisPlugin {
            const CONTENTS: $crate::private::Contents = $crate::private::Contents {
                $($key: $crate::plugin!(@$key $value),)*
                ..$crate::private::Contents::empty(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
            };
        }

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type Exported = $crate::private::Exports<ThisPlugin>;
            $crate::bindings::export!(Exported with_types_in $crate::bindings);

            #[unsafe(link_section = "geowarrant-manifest")]
            static MANIFEST: [u8; include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/manifest.json")).len()] =
                *include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/manifest.json"));
        };

        #[cfg(not(target_arch = "wasm32"))]
        #[test]
        fn manifest_is_current() {
            $crate::private::check_manifest(&<ThisPlugin as $crate::private::Plugin>::CONTENTS, env!("CARGO_MANIFEST_DIR"));
        }
    };
}

pub trait Plugin {
    const CONTENTS: Contents;
}

pub struct Contents {
    pub name: &'static str,
    pub version: &'static str,
    pub capabilities: &'static [&'static str],
    pub hosts: &'static [&'static str],
    pub examples: Option<&'static str>,
    pub tools: &'static [ToolEntry],
    pub domains: &'static [DomainEntry],
    pub resources: &'static [ResourceEntry],
    pub workflows: &'static [WorkflowEntry],
}

impl Contents {
    pub const fn empty(name: &'static str, version: &'static str) -> Self {
        Self {
            name,
            version,
            capabilities: &[],
            hosts: &[],
            examples: None,
            tools: &[],
            domains: &[],
            resources: &[],
            workflows: &[],
        }
    }
}

pub struct ToolEntry {
    name: &'static str,
    plan: fn(&str) -> Result<Vec<tool::Decision>>,
    run: fn(&str) -> Result<String>,
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) describe: fn() -> crate::Value,
}

impl ToolEntry {
    pub const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            plan: |arguments| Ok(serde_json::from_str::<T>(arguments)?.plan()?.into_decisions()),
            run: |arguments| Ok(serde_json::to_string(&serde_json::from_str::<T>(arguments)?.run()?)?),
            #[cfg(not(target_arch = "wasm32"))]
            describe: crate::manifest::tool::<T>,
        }
    }
}

pub struct DomainEntry {
    name: &'static str,
    canonicalise: fn(&str) -> Result<domain::CanonicalChoice>,
    assess: fn(&str, &Case) -> Result<domain::Assessment>,
    review: fn(&Review) -> Vec<String>,
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) describe: fn() -> crate::Value,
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
            #[cfg(not(target_arch = "wasm32"))]
            describe: crate::manifest::domain::<D>,
        }
    }
}

pub struct ResourceEntry {
    name: &'static str,
    read: fn(&str) -> Result<String>,
    complete: fn(&str) -> Result<Vec<String>>,
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) describe: fn() -> crate::Value,
}

impl ResourceEntry {
    pub const fn of<R: Resource>() -> Self {
        Self {
            name: R::NAME,
            read: |variables| Ok(serde_json::to_string(&serde_json::from_str::<R>(variables)?.read()?)?),
            complete: R::complete,
            #[cfg(not(target_arch = "wasm32"))]
            describe: crate::manifest::resource::<R>,
        }
    }
}

pub struct WorkflowEntry {
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) describe: fn() -> crate::Value,
}

impl WorkflowEntry {
    pub const fn of<W: Workflow>() -> Self {
        Self {
            #[cfg(not(target_arch = "wasm32"))]
            describe: crate::manifest::workflow::<W>,
        }
    }
}

pub struct Exports<P>(PhantomData<P>);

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
