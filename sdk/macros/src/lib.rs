//! The derives that a plugin's types need, pointed at the SDK's copies of serde and schemars so that a plugin depends on the SDK alone.

mod options;

use heck::ToSnakeCase;
use proc_macro::TokenStream;
use quote::quote;
use syn::{DeriveInput, parse_macro_input};

/// For a tool's arguments, and anything nested in them. Doc comments become descriptions, and an `Option` may be left out.
///
/// | `#[arg(...)]` on a field | Means |
/// |---|---|
/// | `range = 1..=50`, `range = 1..` | The values that a number may take |
/// | `length = 1..=4`, `each = 0..=100` | How many items a list may have, and the values that they may take |
/// | `default`, `default = 5` | It may be left out, and is then its type's default, or this |
/// | `flatten` | Its own fields stand in its place, as for `RasterSource` |
/// | `rename = "where"` | Its name in the schema. Also for a case of an enum |
///
/// `#[arg(untagged)]` on an enum takes whichever of its cases fits.
#[proc_macro_attribute]
pub fn input(_: TokenStream, item: TokenStream) -> TokenStream {
    described(quote!(::geowarrant_sdk::private::serde::Deserialize), item)
}

/// For a tool's result, and anything nested in it. Its fields take `#[field(...)]` with `flatten`, `rename = "as"`,
/// `skip` and `omit_if_empty`, and an enum takes `untagged`.
#[proc_macro_attribute]
pub fn output(_: TokenStream, item: TokenStream) -> TokenStream {
    described(quote!(::geowarrant_sdk::private::serde::Serialize), item)
}

/// For a type that appears in both arguments and results.
#[proc_macro_attribute]
pub fn value(_: TokenStream, item: TokenStream) -> TokenStream {
    described(quote!(::geowarrant_sdk::private::serde::Deserialize, ::geowarrant_sdk::private::serde::Serialize), item)
}

/// For the choice that a domain judges.
#[proc_macro_attribute]
pub fn choice(attribute: TokenStream, item: TokenStream) -> TokenStream {
    value(attribute, item)
}

/// For a kernel, and whatever else passes between a plugin's instances.
#[proc_macro_attribute]
pub fn message(_: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    quote! {
        #[derive(::geowarrant_sdk::private::serde::Deserialize, ::geowarrant_sdk::private::serde::Serialize)]
        #[serde(crate = "::geowarrant_sdk::private::serde")]
        #item
    }
    .into()
}

fn described(serde_traits: proc_macro2::TokenStream, item: TokenStream) -> TokenStream {
    let mut item = parse_macro_input!(item as DeriveInput);
    let defaults = match options::translate(&mut item) {
        Ok(defaults) => defaults,
        Err(error) => return error.into_compile_error().into(),
    };
    let (ident, name) = (&item.ident, item.ident.to_string().to_snake_case());
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    quote! {
        #[derive(#serde_traits, ::geowarrant_sdk::private::schemars::JsonSchema)]
        #[serde(crate = "::geowarrant_sdk::private::serde", rename_all = "snake_case")]
        #[schemars(crate = "::geowarrant_sdk::private::schemars")]
        #item

        impl #parameters #ident #arguments #bounds {
            #(#defaults)*
        }

        impl #parameters ::geowarrant_sdk::private::Named for #ident #arguments #bounds {
            const TYPE_NAME: &'static str = #name;
        }
    }
    .into()
}
