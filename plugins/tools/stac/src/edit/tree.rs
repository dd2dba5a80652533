//! Edits to a catalog in the workspace. Its links are relative, so it can be moved or served as it is.

use geowarrant_kit::prelude::*;

use super::document::open_extent;
use super::{Action, Edited, Kind, StacEdit};
use crate::catalog::{Catalog, Walk};
use crate::fetch::Document;
use crate::item::Item;
use crate::location::{is_url, link_to, resolve};
use crate::period::{instant, spelled};
use geowarrant_kit::narrowest_union;

impl StacEdit {
    pub(super) fn in_workspace(&self, place: &str, kind: Kind, id: Option<&str>) -> Result<Edited> {
        let path = if place.ends_with(".json") {
            place.to_owned()
        } else {
            format!("{}/catalog.json", place.trim_end_matches('/'))
        };
        if (self.action, kind) == (Action::Create, Kind::Catalog) {
            if documents::admit(&path).is_ok() {
                return Err(exists(&path));
            }
            let name = path.rsplit('/').nth(1).filter(|folder| *folder != ".").unwrap_or("catalog");
            let mut root = Document { json: self.compose(kind, name, None, None)?, location: path };
            add_link(&mut root, "root", None);
            return save(&root).map(|()| self.edited(kind, &root, 1));
        }
        // By its display name, so that links between it and `uri` are relative however either was spelled.
        let catalog = Catalog::open(Some(&usable(documents::admit(&path)?, &path)))?;
        if catalog.root.json["type"].as_str().is_some_and(|kind| kind.starts_with("Feature")) {
            bail_argument!("{path} is a file of items. Give a catalog.json, or create one.");
        }
        let Some(id) = id else { return self.change(&catalog, catalog.root.clone(), kind, None) };
        let holder = match self.collection_id.as_deref().filter(|_| kind == Kind::Item) {
            Some(collection) => catalog.collection(collection)?,
            None => catalog.root.clone(),
        };
        let within = beneath(&catalog, &holder, kind == Kind::Item)?;
        let is_it = |document: &&Document| {
            document.id() == id
                && if kind == Kind::Item { document.json["type"] == "Feature" } else { document.is_collection() }
        };
        match (self.action, within.iter().find(is_it)) {
            (Action::Create, Some(found)) => Err(exists(&found.location)),
            (Action::Create, None) => self.create(&catalog, holder, kind, id),
            (_, None) => Err(err!(
                "not_found",
                "{} holds no {} {id:?}. Check the id, or create it.",
                holder.location,
                text(&json!(kind))
            )),
            (_, Some(found)) => {
                let leads_to_it = |document: &&Document| {
                    ["child", "item"].iter().any(|relation| {
                        document.links(relation).any(|link| document.target(link).as_ref() == Some(&found.location))
                    })
                };
                let parent =
                    if self.action == Action::Delete { within.iter().find(leads_to_it) } else { Some(&holder) };
                self.change(&catalog, found.clone(), kind, parent.cloned())
            }
        }
    }

    fn create(&self, catalog: &Catalog, mut parent: Document, kind: Kind, id: &str) -> Result<Edited> {
        let is_name = id.len() <= 200
            && !id.starts_with(['.', '@'])
            && id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let file = if kind == Kind::Item { format!("./{id}/{id}.json") } else { format!("./{id}/collection.json") };
        let location = resolve(&parent.location, &file).filter(|_| is_name);
        let location = location
            .ok_or_else(|| err_argument!("The id {id:?} becomes a folder. Use letters, digits, -, _ and . in it."))?;
        let mut new = Document { json: self.compose(kind, id, None, self.href_from(&location)?.as_deref())?, location };
        add_link(&mut new, "root", Some(&catalog.root));
        add_link(&mut new, "parent", Some(&parent));
        if kind == Kind::Item && parent.is_collection() {
            new.json["collection"] = parent.id().into();
            add_link(&mut new, "collection", Some(&parent));
            widen(&mut parent, &new);
        }
        add_link(&mut parent, if kind == Kind::Item { "item" } else { "child" }, Some(&new));
        // The link is committed after what it leads to.
        save(&new)?;
        save(&parent).map(|()| self.edited(kind, &new, 2))
    }

    fn change(&self, catalog: &Catalog, mut old: Document, kind: Kind, parent: Option<Document>) -> Result<Edited> {
        if self.action == Action::Delete {
            return self.delete(catalog, &old, kind, parent);
        }
        old.json = self.compose(kind, old.id(), Some(old.json.clone()), self.href_from(&old.location)?.as_deref())?;
        save(&old)?;
        let widened = parent
            .filter(|parent| kind == Kind::Item && parent.is_collection())
            .and_then(|mut parent| widen(&mut parent, &old).then_some(parent));
        widened.iter().try_for_each(save).map(|()| self.edited(kind, &old, 1 + widened.iter().count()))
    }

    fn delete(&self, catalog: &Catalog, old: &Document, kind: Kind, parent: Option<Document>) -> Result<Edited> {
        // A link may lead to another catalog's files, which are not this one's to delete.
        let folder = &old.location[..old.location.rfind('/').map_or(0, |slash| slash + 1)];
        let mut all = beneath(catalog, old, true)?;
        all.retain(|document| document.location.starts_with(folder));
        self.require_recursive(old.id(), all.len() > 1)?;
        if let Some(mut parent) = parent {
            parent.json["links"] = list(&parent.json["links"])
                .iter()
                .filter(|link| parent.target(link).as_ref() != Some(&old.location))
                .cloned()
                .collect();
            save(&parent)?;
        }
        all.iter().rev().try_for_each(|document| documents::remove(&document.location))?;
        Ok(self.edited(kind, old, all.len()))
    }

    fn href_from(&self, item: &str) -> Result<Option<String>> {
        match (&self.asset_href, &self.uri) {
            (Some(href), _) => Ok(Some(href.clone())),
            (None, Some(uri))
                if uri.name().starts_with(['[', '.']) && !uri.name().starts_with("./")
                    || uri.name().contains('…')
                    || item.starts_with('/') && !is_url(uri.name()) =>
            {
                Err(err_argument!(
                    "The catalog has no lasting way to link to {uri}. Copy it into the first workspace with the catalog, or pass asset_href."
                ))
            }
            (None, uri) => Ok(uri.as_ref().map(|uri| link_to(item, uri.name()))),
        }
    }
}

/// Only the first workspace's display names are paths.
fn usable(name: String, given: &str) -> String {
    if name.starts_with('[') { given.to_owned() } else { name }
}

fn exists(location: &str) -> Error {
    err!("output_exists", "{location} already exists. Update it, or choose another id.")
}

/// It and the local documents under it, parents first.
fn beneath(catalog: &Catalog, top: &Document, with_items: bool) -> Result<Vec<Document>> {
    let part = Catalog {
        location: top.location.clone(),
        root: top.clone(),
        conformance: catalog.conformance.clone(),
        only_collection: None,
    };
    let (mut walk, mut all) = (Walk::new(&part, |_| with_items).staying_local(), Vec::new());
    while let Some(documents) = walk.next_batch()? {
        all.extend(documents.into_iter().map(|(document, _)| document));
    }
    Ok(all)
}

fn save(document: &Document) -> Result<()> {
    documents::write(&document.location, &format!("{:#}\n", document.json))
}

/// To itself, without a `target`.
fn add_link(document: &mut Document, relation: &str, target: Option<&Document>) {
    let href = link_to(&document.location, &target.unwrap_or(document).location);
    let link = json!({"rel": relation, "href": href, "type": if relation == "item" { "application/geo+json" } else { "application/json" }});
    document.json["links"] = list(&document.json["links"]).iter().cloned().chain([link]).collect();
}

/// Makes a collection's extent hold the item. Tells whether it had to.
fn widen(collection: &mut Document, item: &Document) -> bool {
    let (before, open, is_first) = (
        collection.json["extent"].clone(),
        open_extent(),
        collection.links("item").chain(collection.links("child")).next().is_none(),
    );
    let is_unset = |part: &str| !before[part].is_object() || (is_first && before[part] == open[part]);
    let bounds = |bbox: &Value| Place(bbox.clone()).bounds(Some(360.0)).ok();
    let mut extent = if before.is_object() { before.clone() } else { open.clone() };
    if let Some(own) = bounds(&item.json["bbox"]) {
        let old = bounds(&before["spatial"]["bbox"][0]).filter(|_| !is_unset("spatial"));
        let both = old.map_or(own, |old| narrowest_union(old, own));
        let wrapped = |x: f64| if x.abs() > 180.0 { x - 360.0 * x.signum() } else { x };
        let [west, east] = if both.width() >= 360.0 { [-180.0, 180.0] } else { [both.min_x, both.max_x].map(wrapped) };
        if old.is_none_or(|old| old.to_array() != both.to_array()) {
            extent["spatial"] = json!({"bbox": [[west, both.min_y, east, both.max_y]]});
        }
    }
    if let Some([first, last]) = Item(item.clone()).period() {
        let old = [0, 1].map(|end| instant(text(&before["temporal"]["interval"][0][end])));
        let ends = if is_unset("temporal") {
            [Some(first), Some(last)]
        } else {
            [old[0].map(|old| old.min(first)), old[1].map(|old| old.max(last))]
        };
        if ends != old {
            extent["temporal"] = json!({"interval": [ends.map(|end| end.map(spelled))]});
        }
    }
    collection.json["extent"] = extent;
    collection.json["extent"] != before
}
