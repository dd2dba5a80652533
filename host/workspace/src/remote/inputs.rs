//! Giving remote inputs their stand-ins. Every call asks the server again, so none reads a version that has gone.

use std::io::Read;
use std::sync::Arc;

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Fetch, Result, bail, err, without_secrets};
use percent_encoding::percent_decode_str;

use super::{Answer, HEAD_BYTES, RangedFile, RemoteFiles};
use crate::store::{fingerprint_files, sha256};
use crate::{CheckedPath, Origin, sidecars};

/// How TIFF, BigTIFF, JPEG 2000, FlatGeobuf and Parquet begin. They have an index, and are read only through us.
const INDEXED_FORMATS: &[&[u8]] = &[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"\0\0\0\x0cjP  ", b"fgb\x03", b"PAR1"];
/// For the formats that are known by their extension alone, where a URL has none.
const EXTENSIONS: &[(&str, &str)] = &[
    ("text/csv", "csv"),
    ("application/zip", "zip"),
    ("geopackage", "gpkg"),
    ("spreadsheetml", "xlsx"),
    ("kmz", "kmz"),
];
const MAX_NAME_BYTES: usize = 200;
/// Until the reply has told its type.
const DRAFT: &str = ".download";

#[derive(Clone, Default)]
pub struct FetchOptions {
    pub with_sidecars: bool,
    /// A file that cannot be read in parts is left where it is.
    pub spares_downloads: bool,
    pub plugin: Option<(String, Vec<String>)>,
}

pub enum Found {
    File(CheckedPath),
    /// With its size, if the server tells.
    NotDownloaded(Option<u64>),
}

/// A URL, taken apart round its last segment.
pub(super) struct Spelling<'a> {
    folder: &'a str,
    segment: &'a str,
    query: &'a str,
    is_escaped: bool,
}

impl<'a> Spelling<'a> {
    pub fn of(url: &'a str) -> Self {
        let is_escaped = !url.starts_with("s3://");
        let url = if is_escaped { url.split('#').next().unwrap_or(url) } else { url };
        let (path, query) = url.split_at(url.find('?').filter(|_| is_escaped).unwrap_or(url.len()));
        let start = path.rfind('/').filter(|_| path.matches('/').count() > 2).map_or(path.len(), |slash| slash + 1);
        Self { folder: &path[..start], segment: &path[start..], query, is_escaped }
    }

    pub fn file_name(&self) -> Option<String> {
        let name =
            if self.is_escaped { percent_decode_str(self.segment).decode_utf8_lossy() } else { self.segment.into() };
        let is_usable =
            (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.starts_with('.') && !name.contains(['/', '\0']);
        is_usable.then(|| name.into_owned())
    }

    /// A query may be a signature, or what tells two files apart. Its digest does the second without showing the first.
    pub fn display_name(&self) -> String {
        let mark = if self.query.is_empty() { String::new() } else { format!("?…{}", &sha256(self.query)[..12]) };
        format!("{}{}{mark}", self.folder, self.segment)
    }

    /// The URL of what lies in it, if it is a folder.
    pub fn child(&self, key: &str) -> String {
        const KEPT: &percent_encoding::AsciiSet =
            &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
        let key =
            if self.is_escaped { percent_encoding::utf8_percent_encode(key, KEPT).to_string() } else { key.to_owned() };
        format!("{}{}/{key}{}", self.folder, self.segment, self.query)
    }

    /// The URL of a file that lies beside `main`, its stand-in, and has the same stem.
    pub fn beside(&self, main: &CheckedPath, sidecar: &CheckedPath) -> Option<String> {
        let stem = self.segment.rsplit_once('.')?.0;
        Some(format!("{}{stem}{}{}", self.folder, sidecar.file_name().strip_prefix(&main.stem())?, self.query))
    }
}

/// One file on its way.
struct Probe {
    url: String,
    draft: CheckedPath,
    /// The ETag and content type of the copy that lies in the draft's place.
    kept: Option<(String, Option<String>)>,
}

impl RemoteFiles {
    /// With its sidecars. `plugin` is a third party that asks, with its hosts.
    pub fn input(&self, url: &str, plugin: Option<(String, Vec<String>)>) -> Result<CheckedPath> {
        let url = with_lower_scheme(url);
        let table = || -> Result<_> {
            let found = self.partitions(&url, &plugin)?;
            Ok(found.inspect(|folder| _ = self.inputs.locked().insert(url.clone(), folder.clone())))
        };
        let is_known = plugin.is_none() && self.inputs.locked().contains_key(&url);
        if let Some(store) = self.zarr_store(&url, &plugin)? {
            return Ok(store);
        } else if let Some(layer) = self.service(&url, &plugin)? {
            return Ok(layer);
        } else if !is_known && url.starts_with("s3://") && (url.ends_with('/') || url.contains('*')) {
            return table()?.ok_or_else(|| err!("not_found", "No object matches {url}. Check its letter case."));
        }
        let options = FetchOptions { with_sidecars: true, plugin: plugin.clone(), ..FetchOptions::default() };
        match self.inputs(std::slice::from_ref(&url), &options)?.swap_remove(0) {
            Ok(Found::File(path)) => Ok(path),
            Ok(Found::NotDownloaded(_)) => Err(Error::internal("an input was not downloaded")),
            // To a bucket, a folder is no object. One that may not be listed has only the first answer to give.
            Err(error) if status_of(&error) == Some(404) => match table() {
                Err(unlisted) if status_of(&unlisted).is_some_and(|status| status < 500) => Err(error),
                listed => listed?.ok_or(error),
            },
            Err(error) => Err(error),
        }
    }

    pub fn inputs(&self, urls: &[String], options: &FetchOptions) -> Result<Vec<Result<Found>>> {
        urls.iter().try_for_each(|url| self.require_open(url))?;
        // A third party's request must pass the front's check of its hosts.
        let known = |url: &String| self.inputs.locked().get(url).filter(|_| options.plugin.is_none()).cloned();
        let known: Vec<_> = urls.iter().map(known).collect();
        let unknown = urls.iter().zip(&known).filter(|(_, known)| known.is_none());
        let wanted = unknown.map(|(url, _)| Ok((url.clone(), self.new_folder()?))).collect::<Result<_>>()?;
        let mut fresh = self.bring(wanted, options)?.into_iter();
        let mut finish = |url: &String| {
            let (found, answer) = fresh.next().unwrap_or_else(|| Err(Error::internal("an answer is missing")))?;
            if let Found::File(path) = &found {
                if options.with_sidecars {
                    self.bring_sidecars(url, path, &answer, options)?;
                }
                self.inputs.locked().insert(url.clone(), path.clone());
            }
            Ok(found)
        };
        Ok(urls
            .iter()
            .zip(known)
            .map(|(url, known)| known.map_or_else(|| finish(url), |path| Ok(Found::File(path))))
            .collect())
    }

    /// They may hold the CRS, the nodata value or the attributes, so only a clear refusal counts as their absence.
    fn bring_sidecars(
        &self,
        url: &str,
        main: &CheckedPath,
        main_answer: &Answer,
        options: &FetchOptions,
    ) -> Result<()> {
        let (spelling, folder) = (Spelling::of(url), main.sibling(""));
        let urls = sidecars::worth_fetching(main).into_iter().filter_map(|sidecar| spelling.beside(main, &sidecar));
        for outcome in self.bring(urls.map(|url| (url, folder.clone())).collect(), options)? {
            match outcome {
                // Some servers answer every name with the same thing.
                Ok((Found::File(path), answer)) if answer.body == main_answer.body && is_alike(&path, main) => {
                    let _ = path.root().dir().remove_file(path.relative());
                }
                Err(error) if !is_absence(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Each URL's stand-in, in its folder.
    fn bring(
        &self,
        wanted: Vec<(String, CheckedPath)>,
        options: &FetchOptions,
    ) -> Result<Vec<Result<(Found, Answer)>>> {
        let probe = |(url, folder): (String, CheckedPath)| {
            let draft = folder.child(&format!("{DRAFT}{}", self.remote.unique_name()));
            Probe { kept: self.remote.downloads.lend(&url, &draft), url, draft }
        };
        let probes: Vec<_> = wanted.into_iter().map(probe).collect();
        let first = |probe: &Probe| Fetch {
            range: Some([0, HEAD_BYTES]),
            headers: Vec::from_iter(probe.kept.iter().map(|(etag, _)| ("if-none-match".to_owned(), etag.clone()))),
            ..probe.download(options)
        };
        let mut answers = self.traffic.fetch_all(probes.iter().map(first).collect())?;
        let is_unindexed = |answer: &Answer| {
            answer.part().is_some_and(|(_, size)| size > answer.body.len() as u64) && !is_indexed(answer)
        };
        let whole: Vec<usize> = (0..probes.len())
            .filter(|index| !options.spares_downloads && answers[*index].as_ref().is_ok_and(is_unindexed))
            .collect();
        let downloads = self.traffic.fetch_all(whole.iter().map(|index| probes[*index].download(options)).collect())?;
        whole.into_iter().zip(downloads).for_each(|(index, answer)| answers[index] = answer);
        let place = |(probe, answer): (Probe, Result<Answer>)| {
            let outcome = answer.and_then(|answer| Ok((self.place(&probe, &answer, options)?, answer)));
            let _ = probe.draft.root().dir().remove_file(probe.draft.relative());
            outcome
        };
        Ok(probes.into_iter().zip(answers).map(place).collect())
    }

    fn place(&self, probe: &Probe, answer: &Answer, options: &FetchOptions) -> Result<Found> {
        let (url, draft, dir) = (probe.url.as_str(), &probe.draft, probe.draft.root().dir());
        let (spelling, kept) = (Spelling::of(url), probe.kept.as_ref().filter(|_| answer.head.status == 304));
        let content_type = kept.map_or(answer.header("content-type"), |(_, content_type)| content_type.as_deref());
        let (mut origin, path) =
            (Origin::new(spelling.display_name()), draft.sibling(&stand_in_name(&spelling, content_type)));
        let failed = |cause| Error::io(&format!("keep a copy of {}", without_secrets(url)), &cause);
        match (answer.head.status, answer.part()) {
            (304, _) if kept.is_some() => dir.rename(draft.relative(), dir, path.relative()).map_err(failed)?,
            (200, _) if options.spares_downloads => {
                return Ok(Found::NotDownloaded(answer.header("content-length").and_then(|size| size.parse().ok())));
            }
            (200, _) => {
                dir.rename(draft.relative(), dir, path.relative()).map_err(failed)?;
                self.traffic.count(path.size().unwrap_or_default());
                answer
                    .header("etag")
                    .into_iter()
                    .for_each(|etag| self.remote.downloads.keep(url, &path, etag, content_type));
            }
            (416, _) => dir.write(path.relative(), []).map_err(failed)?,
            (206, Some((0, size))) if size == answer.body.len() as u64 => {
                dir.write(path.relative(), &answer.body).map_err(failed)?
            }
            (206, Some((0, size))) if is_indexed(answer) => {
                dir.write(path.relative(), []).map_err(failed)?;
                origin.parts = Some((size, self.read_in_parts(url, &origin.name, &path, size, answer)));
            }
            (206, Some((0, size))) if options.spares_downloads => return Ok(Found::NotDownloaded(Some(size))),
            _ => return Err(answer.refusal(url)),
        }
        let mut start = Vec::new();
        let _ = path.open().and_then(|file| file.take(256).read_to_end(&mut start));
        if is_web_page(&start) {
            let _ = dir.remove_file(path.relative());
            bail!(
                "unreadable_dataset",
                "{} is a web page, such as a login form or a listing. Give the URL of the file itself.",
                origin.name
            );
        } else if let Some(size) = path.size().filter(|size| *size > HEAD_BYTES && kept.is_none() && has_index(&start))
        {
            let message =
                format!("The server of {} ignores ranges, so all its {size} bytes were downloaded.", origin.name);
            self.traffic.control.warn("ranges_ignored", &message);
        }
        Ok(Found::File(path.standing_in_for(origin)))
    }

    /// Gives the digest that this version is known by.
    fn read_in_parts(&self, url: &str, name: &str, path: &CheckedPath, size: u64, head: &Answer) -> String {
        let etag = head.header("etag").map(str::to_owned);
        let stamp = etag.as_deref().or(head.header("last-modified"));
        let digest = sha256(format!("{:?}", (name.split('?').next(), stamp, size, sha256(&head.body))));
        // A date is too coarse to prove that a file is the same, so without an ETag its chunks serve this call alone.
        let version =
            format!("{name} {digest} {}", if etag.is_some() { String::new() } else { self.remote.unique_name() });
        let file =
            RangedFile { url: url.to_owned(), size, etag, version: version.into(), traffic: self.traffic.clone() };
        file.keep_head(&head.body);
        self.remote.ranged.locked().insert(path.absolute(), Arc::new(file));
        digest
    }
}

impl Probe {
    fn download(&self, options: &FetchOptions) -> Fetch {
        let download = (!options.spares_downloads).then(|| self.draft.relative().to_string_lossy().into_owned());
        Fetch { download, plugin: options.plugin.clone(), ..Fetch::get(&self.url) }
    }
}

pub fn with_lower_scheme(url: &str) -> String {
    url.split_once("://").map_or(url.to_owned(), |(scheme, rest)| format!("{}://{rest}", scheme.to_lowercase()))
}

/// A store that may not be listed refuses a missing name, and a site may answer it with a page.
fn is_absence(error: &Error) -> bool {
    error.code == "unreadable_dataset" || status_of(error).is_some_and(|status| (400..500).contains(&status))
}

fn status_of(error: &Error) -> Option<u64> {
    error.details.get("status")?.as_u64()
}

fn stand_in_name(spelling: &Spelling, content_type: Option<&str>) -> String {
    let name = spelling.file_name().unwrap_or_else(|| "download".to_owned());
    let known = EXTENSIONS.iter().find(|(kind, _)| content_type.is_some_and(|own| own.contains(kind)));
    known.filter(|_| !name.contains('.')).map_or(name.clone(), |(_, extension)| format!("{name}.{extension}"))
}

fn has_index(start: &[u8]) -> bool {
    INDEXED_FORMATS.iter().any(|magic| start.starts_with(magic))
}

fn is_indexed(head: &Answer) -> bool {
    head.body.len() as u64 == HEAD_BYTES && has_index(&head.body)
}

fn is_web_page(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).trim_start_matches('\u{feff}').trim_start().to_lowercase();
    text.starts_with("<!doctype html") || text.starts_with("<html")
}

/// Two that are read in parts are told apart by their sizes alone.
fn is_alike(one: &CheckedPath, other: &CheckedPath) -> bool {
    let digests = || {
        fingerprint_files(&[one.clone(), other.clone()])
            .is_ok_and(|both| both[0].digests.digest == both[1].digests.digest)
    };
    one.size() == other.size() && (other.remote_parts().is_some() || digests())
}
