//! Datasets by their CRS.

use std::collections::BTreeSet;

use geowarrant_kit::prelude::*;
use geowarrant_kit::url::escaped;

use crate::MAX_OPENED;
use crate::file::{File, uri};

/// Completion must feel instant.
const OPENED_FOR_COMPLETION: usize = 100;

/// The datasets in a CRS, such as 4326 or EPSG:4326. A page covers 2,000 datasets; `next_uri` gives the next.
#[input]
pub struct ByCrs {
    epsg: String,
    kind: Option<Kind>,
    /// Ignored: hidden files are never listed.
    include_hidden: Option<bool>,
    cursor: Option<String>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    All,
    Raster,
    Vector,
}

impl Resource for ByCrs {
    const NAME: &str = "catalog_by_crs";
    const URI_TEMPLATE: &str = "catalog://workspace/by-crs/{epsg}{?kind,include_hidden}";
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let spelling = if self.epsg.bytes().all(|c| c.is_ascii_digit()) {
            format!("EPSG:{}", self.epsg)
        } else {
            self.epsg.clone()
        };
        let (wanted, kind) = (Crs::parse(&spelling)?.short_text(), json!(self.kind.filter(|kind| *kind != Kind::All)));
        let mut files = File::all()?;
        files.retain(|file| {
            file.format.is_some() && (kind.is_null() || kind == file.kind) && file.follows(self.cursor.as_deref())
        });
        let page = &files[..files.len().min(MAX_OPENED)];
        let entries: Vec<Value> =
            page.iter().filter(|file| file.crs_codes().contains(&wanted)).filter_map(File::entry).collect();
        let next_uri = page.last().filter(|_| page.len() < files.len()).map(|last| {
            warning!(
                "truncated",
                "total counts this page only, and {} more datasets follow. Go on with next_uri.",
                files.len() - page.len()
            );
            uri(
                &format!("by-crs/{}", escaped(&self.epsg)),
                &[("kind", kind.clone()), ("include_hidden", json!(self.include_hidden)), ("cursor", json!(last.name))],
            )
        });
        Ok(json!({"kind": kind, "total": entries.len(), "entries": entries, "next_uri": next_uri}))
    }

    fn complete(variable: &str) -> Result<Vec<String>> {
        let files = File::all()?;
        let datasets =
            files.iter().filter(|file| variable == "epsg" && file.format.is_some()).take(OPENED_FOR_COMPLETION);
        let codes: BTreeSet<String> = datasets
            .flat_map(File::crs_codes)
            .filter_map(|code| code.strip_prefix("EPSG:").map(str::to_owned))
            .collect();
        Ok(codes.into_iter().collect())
    }
}
