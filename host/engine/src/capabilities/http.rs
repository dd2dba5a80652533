//! The `http` import. Hosts and addresses are the front's to check.

use geowarrant_protocol::{EARTH_ENGINE, Error, Fetch, Result, clip, without_secrets};

use geowarrant_workspace::remote::{self, FetchOptions, Found};
use serde_json::json;

use super::bindings::geowarrant::plugin::http::{Host, RemoteFile, Request, Response};
use super::bindings::geowarrant::plugin::types::{self, Setting};
use super::{Answer, Guest};

const MOST_REQUESTS: usize = 64;
const MOST_FILES: usize = 4096;
/// Well within a frame on the pipe, even with every byte escaped.
const MAX_REQUEST_BYTES: usize = 1 << 20;
/// Of an Earth Engine expression, as it stands in such a frame.
const MAX_EXPRESSION_BYTES: usize = 7 << 20;
const MAX_URL_BYTES: usize = 32 << 10;

type Each<T> = Answer<Vec<Result<T, types::Error>>>;

impl Host for Guest {
    fn send(&mut self, requests: Vec<Request>) -> Each<Response> {
        let answers = self.call.remote.send(&self.fetches(requests)?, &self.control)?;
        Ok(answers.into_iter().map(|answer| answer.map(response).map_err(reported)).collect())
    }

    fn download(&mut self, requests: Vec<Request>) -> Each<(Response, Option<String>)> {
        let fetches = self.fetches(requests)?;
        self.downloads.drain(..).for_each(|file| _ = file.root().dir().remove_file(file.relative()));
        let answers = self.call.remote.download(fetches, &self.control)?;
        let mut keep = |(answer, file): remote::Downloaded| {
            self.downloads.extend(file.clone());
            (response(answer), file.map(|file| file.to_string()))
        };
        Ok(answers.into_iter().map(|answer| answer.map(&mut keep).map_err(reported)).collect())
    }

    fn admit(&mut self, urls: Vec<String>, download: bool) -> Each<RemoteFile> {
        require_at_most(MOST_FILES, self.effects.admitted.len() + urls.len(), "files")?;
        urls.iter().try_for_each(|url| require_at_most(MAX_URL_BYTES, url.len(), "bytes in a URL"))?;
        let options = FetchOptions { with_sidecars: false, spares_downloads: !download, plugin: self.reach() };
        let files = self.call.remote.inputs(&urls, &options)?;
        let mut admit = |found| match found {
            Found::NotDownloaded(size) => RemoteFile { name: None, size },
            Found::File(path) => RemoteFile { size: path.size(), name: Some(self.take_as_input(path)) },
        };
        Ok(files.into_iter().map(|found| found.map(&mut admit).map_err(reported)).collect())
    }

    fn transferred(&mut self) -> wasmtime::Result<u64> {
        Ok(self.call.remote.transferred())
    }

    fn openings(&mut self) -> wasmtime::Result<String> {
        Ok(json!(self.call.host.settings.network_access).to_string())
    }
}

impl Guest {
    fn fetches(&self, requests: Vec<Request>) -> Result<Vec<Fetch>> {
        require_at_most(MOST_REQUESTS, requests.len(), "requests at once")?;
        requests.into_iter().map(|request| self.fetch(request)).collect()
    }

    fn fetch(&self, Request { method, url, headers, body }: Request) -> Result<Fetch> {
        let size =
            method.len() + headers.iter().map(|header| header.name.len() + header.value.len() + 8).sum::<usize>();
        match url.starts_with(EARTH_ENGINE) {
            true => {
                require_at_most(MAX_EXPRESSION_BYTES, 6 * size + json!(body).to_string().len(), "bytes in a request")?
            }
            false => {
                require_at_most(MAX_REQUEST_BYTES, size + body.as_ref().map_or(0, String::len), "bytes in a request")?
            }
        }
        require_at_most(MAX_URL_BYTES, url.len(), "bytes in a URL")?;
        let headers = headers.into_iter().map(|header| (header.name, header.value)).collect();
        let fetch = Fetch { method, url, headers, body, plugin: self.reach(), ..Fetch::default() };
        if !(fetch.only_reads() || self.rights.may_edit()) {
            return Err(self.not_granted(&clip(&fetch.method, 20), &without_secrets(&fetch.url)));
        }
        Ok(fetch)
    }

    /// A third party, with the only hosts that it may reach.
    pub(super) fn reach(&self) -> Option<(String, Vec<String>)> {
        let plugin = &self.linked.plugin;
        plugin.allowance.map(|_| (plugin.manifest.name.clone(), plugin.manifest.hosts.clone()))
    }
}

fn require_at_most(limit: usize, count: usize, what: &str) -> Result<()> {
    let message =
        || format!("There are {count} {what}, and the limit is {limit}. Ask for less, or give a simpler geometry.");
    if count > limit { Err(Error::new("limit_exceeded", message())) } else { Ok(()) }
}

fn response(remote::Answer { head, body }: remote::Answer) -> Response {
    let headers = head.headers.into_iter().map(|(name, value)| Setting { name, value }).collect();
    Response { status: head.status, url: head.url, headers, body }
}

fn reported(Error { code, message, .. }: Error) -> types::Error {
    types::Error { code, message }
}
