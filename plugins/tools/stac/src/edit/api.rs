//! Edits through an API's transaction extensions.

use geowarrant_kit::prelude::*;

use super::{Action, Edited, Kind, StacEdit};
use crate::catalog::Catalog;
use crate::fetch::{Document, Request};
use crate::location::{below, is_url, shown};

/// A server adds these by itself.
const GENERATED_LINKS: &[&str] = &["self", "root", "parent", "collection", "items", "child", "item"];

impl StacEdit {
    pub(super) fn on_api(&self, catalog: &Catalog, kind: Kind, id: Option<&str>) -> Result<Edited> {
        let (id, holder, class) = match (kind, id, self.collection_id.as_deref()) {
            (Kind::Item, Some(id), Some(collection)) => {
                (id, catalog.endpoint(&[collection, "items"]), "ogcapi-features/extensions/transaction")
            }
            (Kind::Collection, Some(id), _) => (id, catalog.endpoint(&[]), "collections/extensions/transaction"),
            _ => {
                bail_argument!("An API takes collections, and items in a collection. Pass collection_id.");
            }
        };
        if !catalog.declares(class) {
            let cause = format!(
                "{} does not declare the transaction extension for {}s",
                shown(&catalog.location),
                text(&json!(kind))
            );
            bail!("read_only", "{cause}. Publish to a catalog in the workspace instead.");
        }
        let location = below(&holder, &[id]);
        let mut old =
            (self.action != Action::Create).then(|| Request::get(&location).read()).transpose()?.map(|old| old.json);
        if let Some(old) = &mut old {
            old["links"] = list(&old["links"])
                .iter()
                .filter(|link| {
                    !GENERATED_LINKS.contains(&text(&link["rel"])) && !text(&link["rel"]).ends_with("queryables")
                })
                .cloned()
                .collect();
        }
        let (request, json) = if self.action == Action::Delete {
            self.require_recursive(
                id,
                kind == Kind::Collection && !catalog.first_items(Some(id), None, 1)?.is_empty(),
            )?;
            (Request::new("DELETE", &location, None), old.unwrap_or_default())
        } else {
            let mut json = self.compose(kind, id, old, self.public_href()?)?;
            if kind == Kind::Item {
                json["collection"] = json!(self.collection_id);
            }
            let (method, url) = if self.action == Action::Create { ("POST", &holder) } else { ("PUT", &location) };
            (Request::new(method, url, Some(json.clone())), json)
        };
        if kind == Kind::Collection {
            catalog.forget_collections()?;
        }
        request.send().map(|()| self.edited(kind, &Document { json, location }, 1))
    }

    fn public_href(&self) -> Result<Option<&str>> {
        let Some(uri) = &self.uri else { return Ok(None) };
        let href = self
            .asset_href
            .as_deref()
            .or(Some(uri.name()).filter(|name| !name.contains('…')))
            .filter(|href| is_url(href));
        href.map(Some).ok_or_else(|| {
            err_argument!(
                "The API's users could not reach {uri}. Write it to s3:// first, or pass asset_href as the URL that it will have."
            )
        })
    }
}
