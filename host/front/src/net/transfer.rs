//! One request on the wire, under the limits of time and size.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::time::Duration;

use cap_std::fs::OpenOptions;
use chrono::{DateTime, Utc};
use flate2::write::MultiGzDecoder;
use geowarrant_protocol::{Error, Fetch, MAX_BODY_BYTES, bail, err, without_secrets};
use reqwest::{RequestBuilder, Response};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::Caller;

const PASSED_HEADERS: &[&str] =
    &["content-type", "content-length", "content-range", "etag", "last-modified", "x-earth-engine-quota-status"];
/// S3's limit for one request.
const MAX_UPLOAD_BYTES: u64 = 5 << 30;
/// An upload shows no progress, so it gets the time that it would take at this rate.
const SLOWEST_UPLOAD_BYTES_A_SECOND: u64 = 100_000;
const MAX_COMPLAINT_BYTES: usize = 16 << 10;

/// None where the body is not packed.
type Unpacker = Option<MultiGzDecoder<Vec<u8>>>;

pub enum Failure {
    Final(Error),
    /// `cause` completes "It ...".
    Passing {
        cause: String,
        wait: Option<Duration>,
        was_turned_away: bool,
    },
    /// HTTP 429.
    Busy {
        wait: Option<Duration>,
    },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let (was_turned_away, error) = (error.is_connect(), error.without_url());
        let causes = || std::iter::successors(error.source(), |cause| (*cause).source());
        if let Some(refusal) = causes().find_map(|cause| cause.downcast_ref::<Error>()) {
            return Self::Final(refusal.clone());
        }
        let root = causes().last().map_or_else(|| error.to_string(), ToString::to_string);
        let what = if was_turned_away { "could not be reached" } else { "broke off" };
        Self::Passing { cause: format!("{what} ({root})"), wait: None, was_turned_away }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub stall_time: Duration,
    pub request_time: Duration,
    pub download_bytes: u64,
}

pub struct Reply {
    pub status: u16,
    pub location: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
    /// The object is stored gzip-encoded, and a range of that was offered.
    pub is_packed_part: bool,
}

pub struct Transfer<'a> {
    pub fetch: &'a Fetch,
    pub caller: &'a Caller,
    pub limits: Limits,
    /// How long the server may work before it answers, beyond the usual limits.
    pub thinking_time: Duration,
}

impl Transfer<'_> {
    pub async fn run(&self, request: RequestBuilder) -> Result<Reply, Failure> {
        let limit = self.limits.request_time + self.thinking_time;
        if self.fetch.upload.is_some() || self.fetch.download.is_some() {
            return self.unhurried(request).await;
        }
        timeout(limit, self.unhurried(request))
            .await
            .map_err(|_| passing(format!("took more than {} s", limit.as_secs_f64())))?
    }

    async fn unhurried(&self, mut request: RequestBuilder) -> Result<Reply, Failure> {
        let mut patience = self.limits.stall_time + self.thinking_time;
        if let Some(name) = &self.fetch.upload {
            let (file, size) = self.open_upload(name)?;
            request = request.header("content-length", size).body(file);
            patience += Duration::from_secs(size / SLOWEST_UPLOAD_BYTES_A_SECOND);
        } else if let Some(body) = &self.fetch.body {
            request = request.body(body.clone());
        }
        let mut response = timeout(patience, request.send()).await.map_err(|_| self.stalled())??;
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let status = response.status();
        if matches!(status.as_u16(), 408 | 429 | 500 | 502..=504) {
            let wait = header("retry-after").as_deref().and_then(time_to_wait);
            return Err(if status == 429 {
                Failure::Busy { wait }
            } else {
                Failure::Passing { cause: format!("answered {status}"), wait, was_turned_away: false }
            });
        }
        let coding = header("content-encoding")
            .map(|coding| coding.to_lowercase())
            .filter(|coding| status.is_success() && coding != "identity");
        let mut unpacker = coding.as_ref().map(|_| MultiGzDecoder::new(Vec::new()));
        if let Some(coding) = coding.filter(|coding| !["gzip", "x-gzip"].contains(&coding.as_str())) {
            bail!(
                "remote_failed",
                "{} came packed as {coding:?}, unasked. Download it, and put it in the workspace.",
                self.subject()
            );
        }
        let headers = PASSED_HEADERS.iter().filter_map(|name| Some((name.to_string(), header(name)?))).collect();
        let mut reply = Reply {
            status: status.as_u16(),
            location: header("location"),
            headers,
            body: Vec::new(),
            is_packed_part: status == 206 && unpacker.is_some(),
        };
        match (reply.status, &self.fetch.download) {
            _ if reply.is_packed_part || self.fetch.method == "HEAD" => {}
            (200, Some(name)) => self.save(response, unpacker, name).await?,
            (200, None) if self.fetch.range.is_some() => {}
            _ => {
                reply.body.reserve(response.content_length().unwrap_or(0).min(MAX_BODY_BYTES) as usize);
                while let Some(chunk) = self.next_chunk(&mut response, &mut unpacker).await? {
                    reply.body.extend_from_slice(&chunk);
                    if !status.is_success() && reply.body.len() > MAX_COMPLAINT_BYTES {
                        break;
                    } else if reply.body.len() as u64 > MAX_BODY_BYTES {
                        return Err(self.too_large(MAX_BODY_BYTES, "Ask for less at once").into());
                    }
                }
            }
        }
        Ok(reply)
    }

    async fn next_chunk(
        &self,
        response: &mut Response,
        unpacker: &mut Unpacker,
    ) -> Result<Option<bytes::Bytes>, Failure> {
        let chunk = timeout(self.limits.stall_time, response.chunk()).await.map_err(|_| self.stalled())??;
        let damaged = |cause| passing(format!("came gzip-encoded, and could not be unpacked ({cause})"));
        let (Some(decoder), Some(chunk)) = (unpacker.as_mut(), &chunk) else {
            let rest = unpacker.take().map(MultiGzDecoder::finish).transpose().map_err(damaged)?;
            return Ok(rest.map(Into::into).or(chunk));
        };
        // In small steps, since each may grow a thousandfold.
        for piece in chunk.chunks(4096) {
            std::io::Write::write_all(decoder, piece).map_err(damaged)?;
            if decoder.get_ref().len() as u64 > self.limits.download_bytes.min(8 * MAX_BODY_BYTES) {
                return Err(self
                    .too_large(
                        self.limits.download_bytes.min(8 * MAX_BODY_BYTES),
                        "Download it, and put it in the workspace",
                    )
                    .into());
            }
        }
        Ok(Some(std::mem::take(decoder.get_mut()).into()))
    }

    /// The host can write the folder, so a name there must lead to nothing else and to no pipe.
    fn open_upload(&self, name: &str) -> Result<(tokio::fs::File, u64), Error> {
        use cap_std::fs::OpenOptionsExt;
        let failed = |cause| Error::io(&format!("upload {}", self.subject()), &cause);
        let options = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).clone();
        let file = self.caller.scratch.dir().open_with(name, &options).map_err(failed)?.into_std();
        match file.metadata().map_err(failed)? {
            found if !found.is_file() => Err(failed(std::io::ErrorKind::InvalidInput.into())),
            found if found.len() > MAX_UPLOAD_BYTES => {
                Err(self.too_large(MAX_UPLOAD_BYTES, "Write it to the workspace, or in parts"))
            }
            found => Ok((file.into(), found.len())),
        }
    }

    async fn save(&self, mut response: Response, mut unpacker: Unpacker, name: &str) -> Result<(), Failure> {
        let limit = self.limits.download_bytes.min(self.caller.download_bytes);
        let remedy = "It would have to be downloaded whole; use a COG on a server that honours ranges, or have the operator raise max_download_mib";
        if response.content_length().is_some_and(|size| size > limit) {
            return Err(self.too_large(limit, remedy).into());
        }
        let (dir, failed) =
            (self.caller.scratch.dir(), |cause| Error::io(&format!("download {}", self.subject()), &cause));
        let _ = dir.remove_file(name);
        let file = dir.open_with(name, OpenOptions::new().write(true).create_new(true)).map_err(failed)?;
        let (mut file, mut size) =
            (tokio::io::BufWriter::with_capacity(1 << 20, tokio::fs::File::from(file.into_std())), 0);
        while let Some(chunk) = self.next_chunk(&mut response, &mut unpacker).await? {
            size += chunk.len() as u64;
            if size > limit {
                return Err(self.too_large(limit, remedy).into());
            }
            file.write_all(&chunk).await.map_err(failed)?;
        }
        Ok(file.flush().await.map_err(failed)?)
    }

    fn subject(&self) -> String {
        without_secrets(&self.fetch.url)
    }

    fn stalled(&self) -> Failure {
        passing(format!("stalled for {} s", (self.limits.stall_time + self.thinking_time).as_secs_f64()))
    }

    fn too_large(&self, limit: u64, remedy: &str) -> Error {
        err!("limit_exceeded", "{} is larger than {} MiB. {remedy}.", self.subject(), limit >> 20)
    }
}

fn passing(cause: String) -> Failure {
    Failure::Passing { cause, wait: None, was_turned_away: false }
}

/// Seconds, or a date.
fn time_to_wait(retry_after: &str) -> Option<Duration> {
    let until =
        || Some((DateTime::parse_from_rfc2822(retry_after).ok()?.to_utc() - Utc::now()).to_std().unwrap_or_default());
    retry_after.trim().parse().ok().map(Duration::from_secs).or_else(until)
}
