//! Catalogs, collections and items as resources. Without `catalog`, each is of the default one.

use geowarrant_kit::catalog as files;
use geowarrant_kit::prelude::*;

use crate::catalog::{Catalog, PRESETS, configured};
use crate::fetch::Request;
use crate::{describe, search};

const MOST_LISTED_CATALOGS: usize = 500;

/// Each is a name, what it says, and the fields that this server reads or writes.
const EXTENSIONS: &[(&str, &str, &[&str])] = &[
    (
        "eo",
        "Cloud cover of the whole scene in percent, and the bands' common names.",
        &["eo:cloud_cover", "eo:bands", "eo:common_name"],
    ),
    (
        "raster",
        "How stored numbers become values: stored × scale + offset.",
        &["raster:bands", "raster:scale", "raster:offset"],
    ),
    (
        "projection",
        "The assets' own CRS and grid. An item's bbox and geometry are always WGS 84.",
        &["proj:code", "proj:epsg", "proj:wkt2", "proj:shape", "proj:transform", "proj:bbox"],
    ),
    (
        "classification",
        "What the codes or bits of a band mean. Such a band is never interpolated.",
        &["classification:classes", "classification:bitfields"],
    ),
    ("file", "An asset's size, and its checksum as a multihash.", &["file:size", "file:checksum"]),
    (
        "processing",
        "How and with what an asset was made.",
        &["processing:software", "processing:lineage", "processing:datetime"],
    ),
    (
        "view",
        "Angles of the sun and the sensor, which change reflectance between scenes.",
        &["view:sun_elevation", "view:off_nadir"],
    ),
    (
        "sar",
        "A radar scene's mode and polarisations. Compare only like with like.",
        &["sar:instrument_mode", "sar:polarizations"],
    ),
    (
        "sat",
        "The orbit. Ascending and descending passes see slopes from opposite sides.",
        &["sat:orbit_state", "sat:relative_orbit"],
    ),
];

fn complete(variable: &str) -> Result<Vec<String>> {
    Ok(match variable {
        "catalog" => configured()?.into_iter().map(|(name, _)| name).collect(),
        "collection" => {
            let all = Catalog::open(None).and_then(|catalog| catalog.collections(false)).unwrap_or_default();
            all.iter().map(|collection| text(&collection["id"]).to_owned()).collect()
        }
        _ => Vec::new(),
    })
}

macro_rules! resource {
    ($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* }, $template:literal, |$this:pat_param| $content:expr) => {
        $(#[$doc])*
        #[input]
        pub struct $name {
            $(#[doc = "See the URI."] $field: $kind),*
        }

        impl Resource for $name {
            const URI_TEMPLATE: &str = $template;
            type Output = Value;

            fn read(&self) -> Result<Value> {
                let $this = self;
                Ok($content)
            }

            fn complete(variable: &str) -> Result<Vec<String>> {
                complete(if variable == "id" && $template.starts_with("collection:") { "collection" } else { variable })
            }
        }
    };
}

fn open(catalog: &Option<String>) -> Result<Catalog> {
    Catalog::open(catalog.as_deref())
}

/// These are listed, and so must be readable where no catalog is named.
fn of_any(catalog: &Option<String>, describe: impl FnOnce(&Catalog) -> Result<Value>) -> Result<Value> {
    if catalog.is_none() && configured()?.is_empty() {
        return Ok(
            json!({"message": "There is no default catalog. Add ?catalog= with a URL or a path, or have the operator pass --catalog."}),
        );
    }
    describe(&open(catalog)?)
}

fn item(catalog: &Option<String>, collection: &str, id: &str) -> Result<Value> {
    Ok(open(catalog)?.item(Some(collection), id)?.moved_to(""))
}

resource!(
    /// A STAC catalog's title, description and abilities.
    CatalogRoot { catalog: Option<String> }, "catalog://root{?catalog}", |this| of_any(&this.catalog, |catalog| Ok(describe::root(catalog)))?
);
resource!(
    /// Every collection of a STAC catalog, with its extent. A remote list is kept for a day.
    CatalogCollections { catalog: Option<String> }, "catalog://collections{?catalog}", |this| of_any(&this.catalog, |catalog| Ok(json!({"collections": catalog.collections(false)?})))?
);
resource!(
    /// The STAC catalogs that the operator has named, and the presets that are not open.
    AvailableCatalogs {}, "catalog://available", |_| available()?
);
resource!(
    /// The conformance classes that a STAC catalog declares.
    CatalogConformance { catalog: String }, "catalog://{catalog}/conformance", |this| describe::conformance(&Catalog::open(Some(&this.catalog))?)
);
resource!(
    /// The properties that a search in a STAC catalog can filter on.
    CatalogQueryables { catalog: String, collection: Option<String> },
    "catalog://{catalog}/queryables{?collection}",
    |this| describe::queryables(&Catalog::open(Some(&this.catalog))?, this.collection.as_deref())?
);
resource!(
    /// A STAC collection, whole.
    CollectionMetadata { id: String, catalog: Option<String> }, "collection://{id}/metadata{?catalog}", |this| open(&this.catalog)?.collection(&this.id)?.json
);
resource!(
    /// The properties, assets and bands of a STAC collection's items.
    CollectionSchema { id: String, catalog: Option<String> }, "collection://{id}/schema{?catalog}", |this| schema(&open(&this.catalog)?, &this.id)?
);
resource!(
    /// Where and when a STAC collection has data.
    CollectionExtent { id: String, catalog: Option<String> },
    "collection://{id}/extent{?catalog}",
    |this| json!({"id": this.id, "extent": open(&this.catalog)?.collection(&this.id)?.json["extent"]})
);
resource!(
    /// A STAC item's properties.
    ItemProperties { collection: String, id: String, catalog: Option<String> },
    "item://{collection}/{id}/properties{?catalog}",
    |this| json!({"id": this.id, "properties": item(&this.catalog, &this.collection, &this.id)?["properties"]})
);
resource!(
    /// A STAC item's assets, with hrefs that tools take as they are.
    ItemAssets { collection: String, id: String, catalog: Option<String> },
    "item://{collection}/{id}/assets{?catalog}",
    |this| json!({"id": this.id, "assets": item(&this.catalog, &this.collection, &this.id)?["assets"]})
);
resource!(
    /// A STAC item's footprint in WGS 84.
    ItemGeometry { collection: String, id: String, catalog: Option<String> },
    "item://{collection}/{id}/geometry{?catalog}",
    |this| item(&this.catalog, &this.collection, &this.id).map(|item| json!({"id": this.id, "bbox": item["bbox"], "geometry": item["geometry"]}))?
);
resource!(
    /// The STAC extensions that matter for analysis, and their fields.
    StacExtensions {},
    "reference://stac-extensions",
    |_| json!({"extensions": Value::from_iter(EXTENSIONS.iter().map(|(name, says, fields)| json!({"name": name, "says": says, "fields": fields})))})
);
resource!(
    /// The last 20 calls of stac_search, the newest first.
    RecentSearches {}, "history://recent-searches", |_| json!({"searches": search::history()})
);
resource!(
    /// The STAC catalogs and collections in the workspaces.
    WorkspaceCatalogs {}, "workspace://catalogs", |_| in_workspace()?
);
resource!(
    /// What the operator has opened of the network, and the limits of a call.
    WorkspaceConfiguration {}, "workspace://configuration", |_| configuration()?
);

fn available() -> Result<Value> {
    let known = configured()?;
    let closed = Value::from_iter(PRESETS.into_iter().filter(|preset| known.iter().all(|(name, _)| name != preset)));
    let entry =
        |(index, (name, url)): (usize, &(String, String))| json!({"name": name, "url": url, "is_default": index == 0});
    Ok(json!({"catalogs": Value::from_iter(known.iter().enumerate().map(entry)), "presets_not_open": closed}))
}

fn schema(catalog: &Catalog, id: &str) -> Result<Value> {
    let (properties, assets) =
        (describe::queryables(catalog, Some(id))?, describe::asset_facts(catalog, Some(id), None)?);
    Ok(
        json!({"id": id, "properties": properties["queryables"], "assets": assets["assets"], "summaries": catalog.collection(id)?.json["summaries"]}),
    )
}

fn in_workspace() -> Result<Value> {
    let is_named_so =
        |name: &String| name.rsplit('/').next().is_some_and(|file| file == "catalog.json" || file == "collection.json");
    let found = Vec::from_iter(files::files(false)?.into_iter().filter(is_named_so));
    let entry = |path: &String| {
        let document = Request::get(path).read().ok().filter(|document| document.json["stac_version"].is_string())?;
        let [children, items] = ["child", "item"].map(|relation| document.links(relation).count());
        Some(
            json!({"path": path, "type": document.json["type"], "id": document.id(), "title": document.json["title"], "child_count": children, "item_count": items}),
        )
    };
    Ok(
        json!({"catalogs": Value::from_iter(found.iter().take(MOST_LISTED_CATALOGS).filter_map(entry)), "truncated": found.len() > MOST_LISTED_CATALOGS}),
    )
}

fn configuration() -> Result<Value> {
    let mut settings: Value = from_json(&http::openings())?;
    settings["catalogs"] = available()?["catalogs"].take();
    settings["workspaces"] = files::workspaces().into();
    settings["limits"] =
        ["cells", "output_bytes", "memory"].into_iter().map(|name| (name, call::limit(name))).collect();
    Ok(settings)
}
