//! Files by folder, kind and extension.

use std::collections::BTreeSet;

use geowarrant_kit::prelude::*;
use geowarrant_kit::url::escaped;

use crate::file::{File, uri};

const DEFAULT_LIMIT: u32 = 200;
const MAX_LIMIT: u32 = 5000;
/// Each stands for every folder, unless one has that name.
const EVERYWHERE: &[&str] = &["all", "root", "*", "_", ".", ""];

#[input]
struct Filter {
    subpath: String,
    #[arg(range = 1..)]
    limit: Option<u32>,
    /// Ignored: hidden files are never listed.
    include_hidden: Option<bool>,
    extensions: Option<String>,
    cursor: Option<String>,
}

impl Filter {
    fn list(&self, kind: &str) -> Result<Value> {
        let mut files = File::all()?;
        let folder = self.subpath.trim_start_matches("./").trim_matches('/');
        let is_inside = |file: &File| file.relative().strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'));
        if files.iter().any(is_inside) {
            files.retain(is_inside);
        } else if !EVERYWHERE.contains(&folder) {
            warning!(
                "not_found",
                "No workspace has files in a folder {:?}. Use all for every folder.",
                report::clip(folder, 200)
            );
            files.clear();
        }
        let extensions = self
            .extensions
            .iter()
            .flat_map(|list| list.split(|c: char| !c.is_alphanumeric()))
            .filter(|word| !word.is_empty());
        let extensions: Vec<String> = extensions.map(str::to_lowercase).collect();
        files.retain(|file| {
            (kind == "all" || file.kind == kind) && (extensions.is_empty() || extensions.contains(&file.extension))
        });

        let rest = &files[files.partition_point(|file| !file.follows(self.cursor.as_deref()))..];
        let page = &rest[..rest.len().min(self.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT) as usize)];
        let next_uri = page.last().filter(|_| page.len() < rest.len()).map(|last| {
            let parameters = [
                ("limit", json!(self.limit)),
                ("include_hidden", json!(self.include_hidden)),
                ("extensions", json!(self.extensions)),
                ("cursor", json!(last.name)),
            ];
            uri(&format!("{kind}/{}", escaped(&self.subpath)), &parameters)
        });
        let entries: Value = page.iter().filter_map(File::entry).collect();
        Ok(
            json!({"kind": Some(kind).filter(|kind| *kind != "all"), "entries": entries, "total": files.len(), "next_uri": next_uri}),
        )
    }

    fn complete(variable: &str) -> Result<Vec<String>> {
        let files = File::all()?;
        let folders = |file: &File| {
            file.relative().match_indices('/').map(|(at, _)| file.relative()[..at].to_owned()).collect::<Vec<_>>()
        };
        let (first, rest): (_, BTreeSet<String>) = match variable {
            "subpath" => (Some("all".to_owned()), files.iter().flat_map(folders).collect()),
            "extensions" => {
                (None, files.into_iter().filter(|file| file.format.is_some()).map(|file| file.extension).collect())
            }
            _ => (None, BTreeSet::new()),
        };
        Ok(first.into_iter().chain(rest).collect())
    }
}

macro_rules! listing {
    ($(#[$doc:meta])* $name:ident, $kind:literal) => {
        $(#[$doc])*
        #[input]
        pub struct $name {
            #[arg(flatten)]
            filter: Filter,
        }

        impl Resource for $name {
            const NAME: &str = concat!("catalog_", $kind);
            const URI_TEMPLATE: &str = concat!("catalog://workspace/", $kind, "/{subpath}{?limit,include_hidden,extensions}");
            type Output = Value;

            fn read(&self) -> Result<Value> {
                self.filter.list($kind)
            }

            fn complete(variable: &str) -> Result<Vec<String>> {
                Filter::complete(variable)
            }
        }
    };
}

listing!(
    /// The files beneath a folder, or beneath `all`, 200 at a time or up to 5,000. `next_uri` gives the next page.
    All, "all"
);
listing!(
    /// The same for rasters, known by their extensions.
    Rasters, "raster"
);
listing!(
    /// The same for vector files and tables.
    Vectors, "vector"
);
