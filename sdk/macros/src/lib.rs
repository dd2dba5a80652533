//! The derives that a plugin's types need, pointed at the SDK's copies of serde and schemars so that a plugin depends on the SDK alone.

use proc_macro::TokenStream;

const PRIVATE: &str = "::geowarrant_sdk::private";

/// For a tool's arguments, a domain's choice, and anything nested in them. Doc comments become descriptions.
#[proc_macro_attribute]
pub fn input(_: TokenStream, item: TokenStream) -> TokenStream {
    derive(&["Deserialize"], item)
}

/// For a tool's result, and anything nested in it.
#[proc_macro_attribute]
pub fn output(_: TokenStream, item: TokenStream) -> TokenStream {
    derive(&["Serialize"], item)
}

/// For a type that appears in both arguments and results.
#[proc_macro_attribute]
pub fn value(_: TokenStream, item: TokenStream) -> TokenStream {
    derive(&["Deserialize", "Serialize"], item)
}

/// For a kernel, and whatever else passes between a plugin's instances.
#[proc_macro_attribute]
pub fn message(_: TokenStream, item: TokenStream) -> TokenStream {
    let attributes = format!(
        r#"#[derive({PRIVATE}::serde::Deserialize, {PRIVATE}::serde::Serialize)]
        #[serde(crate = "{PRIVATE}::serde")]"#
    );
    put_before(&attributes, item)
}

fn derive(serde_traits: &[&str], item: TokenStream) -> TokenStream {
    let traits: String = serde_traits.iter().map(|name| format!("{PRIVATE}::serde::{name}, ")).collect();
    let attributes = format!(
        r#"#[derive({traits}{PRIVATE}::schemars::JsonSchema)]
        #[serde(crate = "{PRIVATE}::serde", rename_all = "snake_case")]
        #[schemars(crate = "{PRIVATE}::schemars")]"#
    );
    put_before(&attributes, item)
}

fn put_before(attributes: &str, item: TokenStream) -> TokenStream {
    let mut tokens: TokenStream = attributes.parse().expect("the attributes are valid Rust");
    tokens.extend(item);
    tokens
}
