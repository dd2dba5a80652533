//! The `documents` import.

use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use geowarrant_protocol::{Error, Result, bail};
use geowarrant_workspace::store::content_digest;
use geowarrant_workspace::{CheckedPath, Delivery, Stamp, remote};

use super::bindings::geowarrant::plugin::documents::Host;
use super::{Answer, Guest};

const MAX_DOCUMENT_BYTES: u64 = 128 << 20;
const MOST_WRITTEN: usize = 64;
const BYTES_AHEAD: u64 = 16 << 20;

impl Host for Guest {
    fn admit(&mut self, path: String) -> Answer<String> {
        let path = self.call.resolve_input(&path, self.reach())?;
        Ok(self.take_as_input(path))
    }

    fn claim(&mut self, path: String, overwrite: bool) -> Answer<String> {
        if self.call.host.settings.tool_filter.read_only {
            return Err(Error::read_only("Only the operator can change that.").into());
        } else if self.rights.outputs().len() >= MOST_WRITTEN {
            return Err(self.not_granted("write", &path).into());
        }
        let path = self.call.host.workspace.output(&path)?;
        let name = path.to_string();
        self.take_as_output(path, overwrite)?;
        Ok(name)
    }

    fn read(&mut self, path: String) -> Answer<String> {
        self.control.check()?;
        let path = self.call.host.workspace.input(&path)?;
        let (stamp, mut bytes) = (path.stamp(), Vec::new());
        if path.metadata().is_ok_and(|found| found.is_dir()) {
            bail!("is_folder", "{path} is a folder. Name a file in it.");
        } else if path.size().is_some_and(|size| size > MAX_DOCUMENT_BYTES) {
            bail!(
                "limit_exceeded",
                "{path} is larger than the {} MiB that a document may be. Split it.",
                MAX_DOCUMENT_BYTES >> 20
            );
        }
        let read = path.open().and_then(|file| file.take(MAX_DOCUMENT_BYTES).read_to_end(&mut bytes));
        read.map_err(|cause| Error::io(&format!("read {path}"), &cause))?;
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        if is_damaged {
            bail!("unreadable_dataset", "{path} is not text in UTF-8. Save it in that encoding.");
        }
        self.documents.extend(stamp.map(|stamp| (path.absolute(), stamp)));
        Ok(text.into_owned())
    }

    fn write(&mut self, path: String, text: String) -> Answer<()> {
        let (target, delivery) = match self.destination(&path) {
            Ok(output) => self.begin_writing(&output).map(|()| (output.path.clone(), output.delivery()))?,
            Err(_) => {
                self.editable(&path).map(|(path, stamp)| (path, stamp.map_or(Delivery::New, Delivery::Update)))?
            }
        };
        if self.effects.staged.len() >= MOST_WRITTEN || text.len() as u64 > MAX_DOCUMENT_BYTES {
            let limits = format!("{MOST_WRITTEN} documents of {} MiB", MAX_DOCUMENT_BYTES >> 20);
            bail!("limit_exceeded", "A call may write {limits}. Ask for less.");
        }
        Ok(self.stage_whole(target, delivery, text.as_bytes())?)
    }

    fn remove(&mut self, path: String) -> Answer<()> {
        let (file, stamp) = self.editable(&path)?;
        self.effects.removed.push((file, stamp.ok_or_else(|| self.not_granted("remove, unread,", &path))?));
        Ok(())
    }

    fn checksum(&mut self, name: String) -> Answer<(String, u64)> {
        let (digest, size) = self.digest(&name, true)?;
        Ok((digest.trim_start_matches("sha256:").to_owned(), size))
    }
}

impl Guest {
    /// With the version that this instance read, if it did.
    fn editable(&self, path: &str) -> Result<(CheckedPath, Option<Stamp>)> {
        let file = self.call.host.workspace.output(path)?;
        if !(self.rights.may_edit() && file.extension() == "json") {
            return Err(self.not_granted("change", path));
        }
        let stamp = self.documents.get(&file.absolute()).copied();
        Ok((file, stamp))
    }

    pub(super) fn digest(&self, name: &str, whole: bool) -> Result<(String, u64)> {
        let path = self.input(name).ok_or_else(|| self.not_granted("read", name))?;
        let (size, remote) = (path.size().unwrap_or_default(), self.call.host.remote.ranged(&path));
        let local = remote.is_none().then(|| path.open()).transpose();
        let digest = local.and_then(|local| {
            content_digest(size, whole, |piece, position| {
                self.control.check().map_err(io::Error::other)?;
                local.iter().try_for_each(|file| file.read_exact_at(piece, position))?;
                let read =
                    |file: &std::sync::Arc<remote::RangedFile>| file.read_at(piece, position, BYTES_AHEAD).map(drop);
                remote.iter().try_for_each(read).map_err(io::Error::other)
            })
        });
        Ok((digest.map_err(|cause| Error::io(&format!("read {path}"), &cause))?, size))
    }
}
