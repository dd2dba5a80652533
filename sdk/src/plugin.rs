//! Listing what a crate offers.

use std::marker::PhantomData;

use crate::private::{DomainEntry, ResourceEntry, ToolEntry, WorkflowEntry};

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

pub struct Exports<P>(PhantomData<P>);
