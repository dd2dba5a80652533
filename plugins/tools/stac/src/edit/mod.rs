//! `stac_edit`.

mod api;
mod document;
mod from_file;
mod tree;

use geowarrant_kit::prelude::*;

use crate::Object;
use crate::catalog::{Catalog, locate};
use crate::fetch::Document;
use crate::location::{is_url, shown};

/// Create, update or delete a STAC item (with item_id or uri), else a collection (collection_id), else the catalog.
/// An item from `uri` gets its footprint, bands, checksum and justifications. Data files are never deleted.
#[input]
pub struct StacEdit {
    /// What to do.
    action: Action,
    /// A folder in the workspace, or an API that may be written.
    catalog_url: String,
    /// Which collection.
    collection_id: Option<String>,
    /// The item's id. Default: the stem of uri.
    item_id: Option<String>,
    /// The raster or vector file that the item is of.
    uri: Option<InputDataset>,
    /// Which layer of boundary.
    layer: Option<String>,
    /// Which raster of a NetCDF file.
    variable: Option<String>,
    /// Where readers will find that file, if elsewhere.
    asset_href: Option<String>,
    /// The data's date or period, as 2024-06-01/2024-08-31.
    datetime: Option<String>,
    /// STAC JSON to merge in, such as description; null removes.
    fields: Option<Object>,
    /// Also delete what a collection or catalog holds.
    recursive: Option<bool>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Create,
    Update,
    Delete,
}

#[output]
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Catalog,
    Collection,
    Item,
}

#[output]
pub struct Edited {
    /// What was done.
    action: Action,
    /// The kind of STAC object that was changed.
    kind: Kind,
    /// The object's id.
    id: String,
    /// The object's path or URL.
    href: String,
    /// How many documents were written or deleted. A parent's link counts only when it is made.
    document_count: usize,
    /// An item's, in WGS 84.
    bbox: Option<Vec<f64>>,
    /// An item's time, or its first and last.
    datetime: Vec<String>,
    /// How many reasons an item carries, from every call that led to its file.
    justification_count: usize,
}

impl Tool for StacEdit {
    const EDITS: bool = true;
    type Output = Edited;

    fn run(&self) -> Result<Edited> {
        let stem = self
            .uri
            .as_ref()
            .and_then(|uri| uri.name().rsplit('/').next())
            .map(|name| name.rsplit_once('.').map_or(name, |(stem, _)| stem));
        let (kind, id) = match (self.item_id.as_deref().or(stem), self.collection_id.as_deref()) {
            (Some(id), _) => (Kind::Item, Some(id)),
            (None, Some(id)) => (Kind::Collection, Some(id)),
            (None, None) => (Kind::Catalog, None),
        };
        let has_content = self.uri.is_some() || self.fields.is_some() || self.datetime.is_some();
        if [id, self.collection_id.as_deref()].into_iter().flatten().any(|id| id.trim_matches(['.', ' ']).is_empty()) {
            bail_argument!("An id must have letters or digits. Give one that has.");
        } else if self.action != Action::Create && has_content == (self.action == Action::Delete) {
            bail_argument!("update needs one of uri, datetime and fields, and delete takes none of them.");
        } else if self.asset_href.is_some() && self.uri.is_none() {
            bail_argument!("asset_href says where uri will be. Pass uri too, or set an asset's href in fields.");
        }
        let place = locate(Some(&self.catalog_url))?;
        if is_url(&place) {
            self.on_api(&Catalog::open(Some(&place))?, kind, id)
        } else {
            self.in_workspace(&place, kind, id)
        }
    }
}

impl StacEdit {
    fn require_recursive(&self, id: &str, holds_more: bool) -> Result<()> {
        if holds_more && self.recursive != Some(true) {
            bail!(
                "collection_not_empty",
                "{id} still holds items or collections. Pass recursive: true to delete them with it."
            );
        }
        Ok(())
    }

    fn edited(&self, kind: Kind, document: &Document, document_count: usize) -> Edited {
        let properties = &document.json["properties"];
        Edited {
            action: self.action,
            kind,
            id: document.id().to_owned(),
            href: shown(&document.location).to_owned(),
            document_count,
            bbox: serde_json::from_value(document.json["bbox"].clone()).ok(),
            datetime: ["datetime", "start_datetime", "end_datetime"]
                .iter()
                .filter_map(|name| Some(properties[name].as_str()?.to_owned()))
                .collect(),
            justification_count: list(&properties["geowarrant:justifications"]).len(),
        }
    }
}
