//! Turning `#[arg(...)]` and `#[field(...)]` into what serde and schemars read.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::meta::ParseNestedMeta;
use syn::{Attribute, Data, DeriveInput, Expr, ExprRange, LitStr, RangeLimits, Result, Token, parse_quote};

const KNOWN: &str = "use range, length, each, default, flatten, rename,  skip, omit_if_empty or untagged";

/// Returns the functions that give the fields' defaults.
pub fn translate(item: &mut DeriveInput) -> Result<Vec<TokenStream>> {
    let mut defaults = Vec::new();
    rewrite(&mut item.attrs, common)?;
    match &mut item.data {
        Data::Struct(data) => {
            for field in &mut data.fields {
                rewrite(&mut field.attrs, |option| match &field.ident {
                    Some(name) if option.path.is_ident("default") && option.input.peek(Token![=]) => {
                        let (function, kind) = (format_ident!("default_of_{}", name), &field.ty);
                        let value = match option.value()?.parse()? {
                            Expr::Lit(text) if matches!(text.lit, syn::Lit::Str(_)) => quote!(#text.into()),
                            other => quote!(#other),
                        };
                        defaults.push(quote!(fn #function() -> #kind { #value }));
                        let path = format!("{}::{function}", item.ident);
                        Ok(parse_quote!(#[serde(default = #path)]))
                    }
                    _ => common(option),
                })?;
            }
        }
        Data::Enum(data) => {
            for case in &mut data.variants {
                rewrite(&mut case.attrs, common)?;
                case.fields.iter_mut().try_for_each(|field| rewrite(&mut field.attrs, common))?;
            }
        }
        Data::Union(_) => {}
    }
    Ok(defaults)
}

fn rewrite(
    attributes: &mut Vec<Attribute>,
    mut translated: impl FnMut(&ParseNestedMeta) -> Result<Attribute>,
) -> Result<()> {
    for attribute in std::mem::take(attributes) {
        if attribute.path().is_ident("arg") || attribute.path().is_ident("field") {
            attribute.parse_nested_meta(|option| translated(&option).map(|own| attributes.push(own)))?;
        } else {
            attributes.push(attribute);
        }
    }
    Ok(())
}

fn common(option: &ParseNestedMeta) -> Result<Attribute> {
    let key = option.path.require_ident()?;
    Ok(match key.to_string().as_str() {
        "default" | "flatten" | "skip" | "untagged" => parse_quote!(#[serde(#key)]),
        "rename" => {
            let name: LitStr = option.value()?.parse()?;
            parse_quote!(#[serde(rename = #name)])
        }
        "range" | "length" => {
            let ends = ends(option)?;
            parse_quote!(#[schemars(#key(#ends))])
        }
        "each" => {
            let ends = ends(option)?;
            parse_quote!(#[schemars(inner(range(#ends)))])
        }
        "omit_if_empty" => parse_quote!(#[serde(skip_serializing_if = "::geowarrant_sdk::private::is_empty")]),
        _ => return Err(option.error(KNOWN)),
    })
}

fn ends(option: &ParseNestedMeta) -> Result<TokenStream> {
    let ExprRange { start, limits, end, .. } = option.value()?.parse()?;
    if end.is_some() && matches!(limits, RangeLimits::HalfOpen(_)) {
        return Err(option.error("a range includes its end: write ..="));
    }
    let ends = start.map(|start| quote!(min = #start)).into_iter().chain(end.map(|end| quote!(max = #end)));
    Ok(quote!(#(#ends),*))
}
