//! Parquet tables in many objects of a bucket. The stand-in is a folder with an empty file for each, which is read in parts.

use std::path::Path;
use std::sync::Arc;

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Fetch, Result, bail, bail_argument, err};
use glob::Pattern;

use super::{RangedFile, RemoteFiles};
use crate::partitions::{self, MOST_FILES};
use crate::store::sha256;
use crate::{CheckedPath, Origin};

/// A pattern may pass over many that it does not match.
const MOST_LISTED: usize = 20 * MOST_FILES;

struct Object {
    key: String,
    size: u64,
    etag: String,
}

/// The objects of one page, and whether another follows.
fn page(text: &str) -> Option<(Vec<Object>, bool)> {
    let document = roxmltree::Document::parse(text).ok()?;
    let text_of = |node: roxmltree::Node, name: &str| {
        node.children().find(|own| own.tag_name().name() == name)?.text().map(str::to_owned)
    };
    let object = |node| {
        let size = text_of(node, "Size")?.parse().ok()?;
        Some(Object { key: text_of(node, "Key")?, size, etag: text_of(node, "ETag")? })
    };
    let all = document.root_element();
    let objects = all.children().filter(|node| node.tag_name().name() == "Contents").map(object);
    Some((objects.collect::<Option<_>>()?, text_of(all, "IsTruncated")?.parse().ok()?))
}

impl RemoteFiles {
    fn list(&self, url: &str, prefix: &str, plugin: &Option<(String, Vec<String>)>) -> Result<Vec<Object>> {
        let mut objects: Vec<Object> = Vec::new();
        loop {
            let after = objects.last().map(|last| last.key.clone()).unwrap_or_default();
            let listing = Some((prefix.to_owned(), after.clone()));
            let answer = self.traffic.fetch(Fetch { listing, plugin: plugin.clone(), ..Fetch::get(url) })?;
            if answer.head.status != 200 {
                return Err(answer.refusal(url));
            }
            let advances = |(more, goes_on): &(Vec<Object>, bool)| more.first().map_or(!goes_on, |own| own.key > after);
            let (more, goes_on) = page(&String::from_utf8_lossy(&answer.body)).filter(advances).ok_or_else(|| {
                err!("remote_failed", "The bucket of {url} gave no whole list of its objects. Name a single file.")
            })?;
            objects.extend(more);
            if !goes_on {
                return Ok(objects);
            } else if objects.len() > MOST_LISTED {
                bail!("limit_exceeded", "More than {MOST_LISTED} objects lie under {url}. Name one of its folders.");
            }
        }
    }

    /// An `s3://` URL as a folder, or as a pattern if it has a `*`. None where it names no object.
    pub(super) fn partitions(&self, url: &str, plugin: &Option<(String, Vec<String>)>) -> Result<Option<CheckedPath>> {
        let Some((bucket, key)) = url.strip_prefix("s3://").and_then(|rest| rest.split_once('/')) else {
            return Ok(None);
        };
        self.require_open(url)?;
        let (key, is_pattern) = (key.trim_end_matches('/'), key.contains('*'));
        let plain = key.split('/').take_while(|part| !(is_pattern && part.contains(partitions::WILDCARDS)));
        let prefix = String::from_iter(plain.map(|part| format!("{part}/")));
        let Ok(pattern) = is_pattern.then(|| Pattern::new(key)).transpose() else {
            bail_argument!("{url} is no pattern. Write * for any name, and ** by itself for any folders.");
        };
        let is_data = |rest: &str| rest.split('/').all(|part| !part.is_empty() && !partitions::is_note(part));
        let mut objects = self.list(url, &prefix, plugin)?;
        objects.retain(|own| {
            own.key.strip_prefix(&prefix).is_some_and(is_data) && partitions::is_named(&pattern, Path::new(&own.key))
        });
        if objects.is_empty() {
            return Ok(None);
        }
        partitions::check_count(url, objects.len())?;
        let name = prefix.rsplit('/').nth(1).filter(|name| is_data(name)).unwrap_or("table");
        let folder = self.new_folder()?.child(name);
        let (mut versions, mut total) = (String::new(), 0);
        for Object { key, size, etag } in objects {
            let (url, file, dir) =
                (format!("s3://{bucket}/{key}"), folder.child(&key[prefix.len()..]), folder.root().dir());
            if !partitions::is_parquet(&file) {
                bail!(
                    "unreadable_dataset",
                    "{url} is not Parquet, and only that is read by folder or pattern. Name one file, or end the pattern in *.parquet."
                );
            }
            let made = file.ancestors().take(1).try_for_each(|above| dir.create_dir_all(above.relative()));
            made.and_then(|()| dir.write(file.relative(), []))
                .map_err(|cause| Error::io("make a temporary file", &cause))?;
            let version = format!("{url} {etag} {size}\n");
            versions += &version;
            total += size;
            let ranged =
                RangedFile { url, size, etag: Some(etag), version: version.into(), traffic: self.traffic.clone() };
            self.remote.ranged.locked().insert(file.absolute(), Arc::new(ranged));
        }
        Ok(Some(folder.standing_in_for(Origin { name: url.to_owned(), parts: Some((total, sha256(versions))) })))
    }
}
