//! Where an export goes, and whether something is there already.

use geowarrant_kit::prelude::*;

use crate::asset::{Asset, has_children};
use crate::service::Request;

pub enum Destination {
    Asset(Asset),
    Drive { folder: Option<String>, name: String },
    Storage { bucket: String, name: String },
}

impl Destination {
    /// The service adds a file's extension itself.
    pub fn parse(given: &str) -> Result<Self> {
        let malformed =
            |form: &str| err_argument!("{:?} is no place to export to. Write it as {form}.", clip(given, 100));
        let bare = |name: &str| {
            let ending = [".tif", ".tiff", ".csv", ".geojson", ".shp", ".kml"]
                .into_iter()
                .find(|ending| name.to_lowercase().ends_with(ending));
            name[..name.len() - ending.map_or(0, str::len)].to_owned()
        };
        match given.trim().split_once("://") {
            Some(("drive", path)) => match Vec::from_iter(path.split('/'))[..] {
                [name] if !name.is_empty() => Ok(Self::Drive { folder: None, name: bare(name) }),
                [folder, name] if !folder.is_empty() && !name.is_empty() => {
                    Ok(Self::Drive { folder: Some(folder.to_owned()), name: bare(name) })
                }
                _ => Err(malformed("drive://folder/name, with one folder at most")),
            },
            Some(("gs", path)) => {
                let is_bucket = |name: &str| {
                    !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c))
                };
                let parts = path
                    .split_once('/')
                    .filter(|(bucket, name)| is_bucket(bucket) && !name.is_empty() && !name.ends_with('/'));
                parts
                    .map(|(bucket, name)| Self::Storage { bucket: bucket.to_owned(), name: bare(name) })
                    .ok_or_else(|| malformed("gs://bucket/folder/name"))
            }
            None | Some(("ee", _)) => Asset::own(given).map(Self::Asset),
            Some(_) => Err(malformed("an asset's id, drive://folder/name or gs://bucket/folder/name")),
        }
    }

    /// In the letters that a task's description may have.
    pub fn description(&self) -> String {
        let (Self::Asset(Asset { path: name, .. }) | Self::Drive { name, .. } | Self::Storage { name, .. }) = self;
        let last = name.rsplit('/').next().unwrap_or_default().chars().take(100);
        last.map(|letter| if letter.is_ascii_alphanumeric() || ".-".contains(letter) { letter } else { '_' }).collect()
    }

    /// Of `fileExportOptions`.
    pub fn of_file(&self) -> Option<(&'static str, Value)> {
        match self {
            Self::Asset(_) => None,
            Self::Drive { folder: None, name } => Some(("driveDestination", json!({"filenamePrefix": name}))),
            Self::Drive { folder, name } => {
                Some(("driveDestination", json!({"folder": folder, "filenamePrefix": name})))
            }
            Self::Storage { bucket, name } => {
                Some(("cloudStorageDestination", json!({"bucket": bucket, "filenamePrefix": name})))
            }
        }
    }

    /// What the export would replace. Drive keeps both files of one name.
    pub fn occupant(&self) -> Result<Option<String>> {
        match self {
            Self::Asset(asset) => match asset.find()? {
                Some(found) if has_children(&found) => {
                    Err(err_argument!("{asset} is a folder or a collection. Name an asset inside it."))
                }
                found => Ok(found.map(|_| asset.to_string())),
            },
            Self::Drive { .. } => Ok(None),
            Self::Storage { bucket, name } => {
                // A large image comes as tiles, each with its row and column after the name.
                let is_it = |item: &&Value| {
                    text(&item["name"])
                        .strip_prefix(name.as_str())
                        .is_some_and(|rest| rest.starts_with('.') || rest.trim_start_matches('-').starts_with("00000"))
                };
                let mut found = None;
                let listed =
                    Request::get(format!("buckets/{bucket}/o")).with_query("prefix", name).pages("items", |items| {
                        found = items.iter().find(is_it).map(|item| format!("gs://{bucket}/{}", text(&item["name"])));
                        Ok(found.is_none())
                    });
                let unseen = |error: Error| Error {
                    message: format!(
                        "The bucket cannot be listed, so the export might replace a file. Pass overwrite: true if it may. {}",
                        error.message
                    ),
                    ..error
                };
                listed.map(|_| found).map_err(unseen)
            }
        }
    }
}
