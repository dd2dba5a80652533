//! Outputs in S3: written in the scratch folder, and uploaded at commit.

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Fetch, Result, bail, clip, err_argument, without_secrets};

use super::RemoteFiles;
use super::inputs::Spelling;
use crate::{CheckedPath, Origin, sidecars};

#[derive(Clone)]
pub struct Upload {
    url: String,
    /// What must still hold of the object when it is written.
    condition: Option<(String, String)>,
    replaces: bool,
}

impl RemoteFiles {
    pub fn output(&self, url: &str, overwrite: bool) -> Result<CheckedPath> {
        self.require_open(url)?;
        let name = Spelling::of(url)
            .file_name()
            .filter(|name| url.starts_with("s3://") && !name.ends_with(".gdb") && !url.contains('?'));
        let name = name.ok_or_else(|| {
            let remedy = "Give a path in the workspace, or s3://bucket/key for a format that is not a folder";
            err_argument!("{} cannot be an output. {remedy}.", clip(&without_secrets(url), 200))
        })?;
        let path = self.new_folder()?.child(&name).standing_in_for(Origin::new(url.to_owned()));
        // A GeoPackage's other layers must be kept.
        let look = match path.extension().as_str() {
            "gpkg" => Fetch { download: Some(path.relative().to_string_lossy().into_owned()), ..Fetch::get(url) },
            _ => Fetch { method: "HEAD".to_owned(), ..Fetch::get(url) },
        };
        let (is_edited, found) = (look.download.is_some(), self.traffic.fetch(Fetch { before_writing: true, ..look })?);
        let is_new = ("if-none-match".to_owned(), "*".to_owned());
        let (condition, replaces) = match found.head.status {
            200 if is_edited => (found.header("etag").map(|etag| ("if-match".to_owned(), etag.to_owned())), false),
            200 if !overwrite => return Err(exists(url)),
            200 => (None, true),
            // Without the right to list, S3 denies what does not exist.
            403 | 404 => (Some(is_new).filter(|_| is_edited || !overwrite), false),
            _ => return Err(found.refusal(url)),
        };
        self.outputs.locked().insert(path.absolute(), Upload { url: url.to_owned(), condition, replaces });
        Ok(path)
    }

    /// Downloads the object that the output will replace, with its sidecars. None if it replaces none whole.
    pub fn fetch_replaced(&self, target: &CheckedPath) -> Result<Option<CheckedPath>> {
        let upload = self.outputs.locked().get(&target.absolute()).cloned();
        let Some(Upload { url, .. }) = upload.filter(|upload| upload.replaces) else { return Ok(None) };
        let old = self.new_folder()?.child(&target.file_name());
        let download = |file: &CheckedPath, url: &str| Fetch {
            download: Some(file.relative().to_string_lossy().into_owned()),
            ..Fetch::get(url)
        };
        let others = sidecars::candidates(&old).into_iter().filter(|file| *file != old);
        let others = others.filter_map(|file| Some(download(&file, &Spelling::of(&url).beside(&old, &file)?)));
        for (index, answer) in
            self.traffic.fetch_all([download(&old, &url)].into_iter().chain(others).collect())?.into_iter().enumerate()
        {
            let answer = answer.map_err(|error| Error {
                message: format!("{url} cannot be kept in the trash, so it was not replaced. {}", error.message),
                ..error
            })?;
            if answer.head.status != 200 && (index == 0 || !matches!(answer.head.status, 403 | 404)) {
                return Err(answer.refusal(&url));
            }
        }
        Ok(Some(old))
    }

    /// `files` start with the main one, which goes last, so that a new dataset appears whole.
    pub fn upload(&self, target: &CheckedPath, files: &[CheckedPath]) -> Result<()> {
        let upload = self.outputs.locked().get(&target.absolute()).cloned();
        let Upload { url, condition, replaces } =
            upload.ok_or_else(|| Error::internal("an upload was not prepared"))?;
        let beside = |file: &CheckedPath| Spelling::of(&url).beside(target, file).unwrap_or_else(|| url.clone());
        for (index, file) in files.iter().enumerate().rev() {
            // A new dataset's sidecar must not replace another's.
            let headers = Vec::from_iter(condition.clone().filter(|(name, _)| index == 0 || name == "if-none-match"));
            let (url, upload) = (beside(file), Some(file.relative().to_string_lossy().into_owned()));
            let answer = self.traffic.fetch(Fetch { method: "PUT".to_owned(), headers, upload, ..Fetch::get(&url) })?;
            match answer.head.status {
                200..=299 => {}
                409 | 412 => return Err(exists(&url)),
                _ => return Err(answer.refusal(&url)),
            }
        }
        let is_stale = |old: &CheckedPath| replaces && files.iter().all(|new| new.file_name() != old.file_name());
        let stale = sidecars::candidates(target).into_iter().filter(is_stale);
        let removals = stale.map(|old| Fetch { method: "DELETE".to_owned(), ..Fetch::get(&beside(&old)) });
        let is_gone = |answer: &Result<super::Answer>| {
            answer.as_ref().is_ok_and(|answer| matches!(answer.head.status, 200..=299 | 404))
        };
        if !self.traffic.fetch_all(removals.filter(|removal| removal.url != url).collect())?.iter().all(is_gone) {
            bail!(
                "remote_denied",
                "{url} was written, but the old one's sidecars, if it had any, could not be deleted. Look for an .aux.xml beside it."
            );
        }
        Ok(())
    }
}

fn exists(url: &str) -> Error {
    Error::in_the_way(
        &url,
        format!(
            "{url} already exists, or has just changed. Pass overwrite: true to replace it, or choose another output."
        ),
    )
}
