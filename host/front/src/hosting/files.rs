//! `/files/`: bringing data in, fetching results, and making room. Paths pass the same checks as a tool's.

use std::io::SeekFrom;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use axum::extract::Request;
use axum::http::header::{self, HeaderName};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use geowarrant_protocol::{Control, Error, Result, bail_argument};
use geowarrant_workspace::store::{Reason, Trash};
use geowarrant_workspace::{CheckedPath, STATE_FOLDER, Stage, Workspace, sidecars};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tokio::time::timeout;
use tokio_util::io::ReaderStream;

use super::response::json_response;
use super::tenants::Tenant;
use crate::supervisor::Supervisor;

pub const PREFIX: &str = "/files/";
const CHUNK_BYTES: usize = 256 << 10;
const LONGEST_STALL: Duration = Duration::from_secs(60);
/// Many clients read no reply until they have sent the whole body.
const LINGER: Duration = Duration::from_secs(2);
const MOST_LISTED: usize = 5000;

pub async fn serve(tenant: &Tenant, supervisor: &Supervisor, request: Request) -> Result<Response> {
    let (request, body) = request.into_parts();
    let mut body = body.into_data_stream();
    let response = answer(tenant, supervisor, &request, &mut body).await;
    if response.is_err() && !request.headers.contains_key(header::EXPECT) {
        let _ = timeout(LINGER, body.take_while(|chunk| std::future::ready(chunk.is_ok())).count()).await;
    }
    response
}

async fn answer(
    tenant: &Tenant,
    supervisor: &Supervisor,
    request: &Parts,
    body: &mut BodyDataStream,
) -> Result<Response> {
    let name = percent_decode_str(&request.uri.path()[PREFIX.len()..]).decode_utf8();
    let name = name.map_err(|_| Error::invalid_argument("The file's name is not UTF-8. Percent-encode it as that."))?;
    let (workspace, held) = (&supervisor.workspace, (tenant.admit_transfer()?, supervisor.platform.work.token()));
    match request.method {
        Method::GET | Method::HEAD => match workspace.input(if name.is_empty() { "." } else { &name })? {
            folder if folder.metadata().is_ok_and(|found| found.is_dir()) => blocking(move || list(&folder)).await,
            file => download(&file, request, tenant, held).await,
        },
        Method::PUT | Method::DELETE if supervisor.settings.tool_filter.read_only => {
            Err(Error::new("insufficient_scope", "Your access is read-only. Ask for a token that may write."))
        }
        Method::PUT => {
            let target = workspace.output(&name)?;
            let uploaded = tenant.closing.run_until_cancelled(upload(supervisor, target, request, body)).await;
            supervisor.account.forget_usage();
            uploaded.unwrap_or_else(|| Err(Error::unavailable("your access has just changed")))
        }
        Method::DELETE => {
            delete(workspace, &name)?;
            supervisor.account.forget_usage();
            Ok(StatusCode::NO_CONTENT.into_response())
        }
        _ => Err(Error::new("method_not_allowed", "Files take GET, HEAD, PUT and DELETE.")),
    }
}

/// One file, a geodatabase, or an empty folder.
fn delete(workspace: &Workspace, name: &str) -> Result<()> {
    let path = workspace.input(name).and_then(|_| workspace.changeable(name))?;
    if let Some(link) = workspace.link_at(name) {
        bail_argument!("{link} is a link to {path}. To delete that, name it.");
    }
    let (folder, failed) = (path.root().dir(), |cause| Error::io(&format!("delete {path}"), &cause));
    if path.metadata().is_ok_and(|found| found.is_file()) {
        return folder.remove_file(path.relative()).map_err(failed);
    }
    let (members, count) = (sidecars::members(&path), path.list().map_err(failed)?.len());
    if members.len() < count || path.ancestors().next().is_none() {
        bail_argument!("{path} is a folder that holds files. Delete those first.");
    }
    members.iter().try_for_each(|member| folder.remove_file(member.relative())).map_err(failed)?;
    folder.remove_dir(path.relative()).map_err(failed)
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}

fn text(request: &Parts, name: HeaderName) -> Option<&str> {
    request.headers.get(name)?.to_str().ok()
}

fn list(folder: &CheckedPath) -> Result<Response> {
    let mut names = folder.list().map_err(|cause| Error::io(&format!("list {folder}"), &cause))?;
    names.retain(|name| name != STATE_FOLDER);
    names.sort();
    let entry = |name: &String| {
        let found = folder.child(name).metadata().ok()?;
        Some(json!({"name": name, "is_folder": found.is_dir(), "size": found.is_file().then(|| found.len())}))
    };
    let entries: Value = names.iter().take(MOST_LISTED).filter_map(entry).collect();
    Ok(json_response(StatusCode::OK, &json!({"entries": entries, "truncated": names.len() > MOST_LISTED})))
}

/// `held` is kept until the last byte has gone.
async fn download(path: &CheckedPath, request: &Parts, tenant: &Tenant, held: impl Send + 'static) -> Result<Response> {
    let failed = |cause| Error::io(&format!("read {path}"), &cause);
    let mut file = tokio::fs::File::from_std(path.open().map_err(failed)?);
    let found = file.metadata().await.map_err(failed)?;
    let (size, version) = (found.len(), format!("\"{:x}-{:x}-{:x}\"", found.len(), found.ctime(), found.ctime_nsec()));
    let is_same_version = text(request, header::IF_RANGE).is_none_or(|known| known == version);
    let range = text(request, header::RANGE).filter(|_| is_same_version).and_then(|text| byte_range(text, size));
    // A browser must never take a tenant's file for one of the server's own pages.
    let mut response = Response::builder()
        .header(header::CONTENT_TYPE, "application/octet-stream")
        .header(header::CONTENT_DISPOSITION, "attachment")
        .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(header::CACHE_CONTROL, "private, no-cache")
        .header(header::ACCEPT_RANGES, "bytes")
        .header(header::ETAG, version);
    if let Some(Range { start, end }) = range {
        let (status, span) = match start < end {
            true => (StatusCode::PARTIAL_CONTENT, format!("{start}-{}", end - 1)),
            false => (StatusCode::RANGE_NOT_SATISFIABLE, "*".to_owned()),
        };
        response = response.status(status).header(header::CONTENT_RANGE, format!("bytes {span}/{size}"));
    }
    let Range { start, end } = range.unwrap_or(0..size);
    file.seek(SeekFrom::Start(start)).await.map_err(failed)?;
    let chunks = ReaderStream::with_capacity(file.take(end - start), CHUNK_BYTES).inspect(move |_| _ = &held);
    let chunks = chunks.take_until(tenant.closing.clone().cancelled_owned());
    response.header(header::CONTENT_LENGTH, end - start).body(Body::from_stream(chunks)).map_err(Error::internal)
}

/// Empty where it lies beyond the file. None for several ranges or a malformed one, which RFC 9110 lets a server ignore.
fn byte_range(text: &str, size: u64) -> Option<Range<u64>> {
    let (first, last) = text.trim().strip_prefix("bytes=")?.split_once('-')?;
    if first.is_empty() {
        return Some(size.saturating_sub(last.parse().ok()?)..size);
    }
    let (first, last): (u64, u64) = (first.parse().ok()?, if last.is_empty() { u64::MAX } else { last.parse().ok()? });
    (first <= last).then(|| first.min(size)..last.saturating_add(1).min(size))
}

async fn upload(
    supervisor: &Supervisor,
    target: CheckedPath,
    request: &Parts,
    body: &mut BodyDataStream,
) -> Result<Response> {
    let replace =
        request.uri.query().unwrap_or_default().split('&').any(|pair| pair.eq_ignore_ascii_case("overwrite=true"));
    target.require_free(replace)?;
    if request.headers.contains_key(header::CONTENT_RANGE)
        || text(request, header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity")
    {
        bail_argument!("A file is put whole and as it is. Send no Content-Range or Content-Encoding.");
    }
    let (quota, replaced) =
        (supervisor.settings.tenancy.as_ref().map_or(u64::MAX, |tenancy| tenancy.disk), target.size());
    let room = supervisor.room().await.unwrap_or(u64::MAX).saturating_add(replaced.unwrap_or(0));
    let require_room = |bytes: u64, room: u64| if bytes <= room { Ok(()) } else { Err(Error::over_disk_quota(quota)) };
    require_room(text(request, header::CONTENT_LENGTH).and_then(|length| length.parse().ok()).unwrap_or(0), room)?;

    let (failed, own) = (|cause| Error::io(&format!("write {target}"), &cause), target.clone());
    let stage = blocking(move || Stage::create(&own)).await?;
    let draft = target.root().dir().create(stage.files().child(&target.file_name()).relative()).map_err(failed)?;
    let (mut draft, mut size) = (tokio::fs::File::from_std(draft.into_std()), 0);
    let broken = || Error::invalid_argument("The upload broke off, and nothing was written. Send it again.");
    while let Some(chunk) = timeout(LONGEST_STALL, body.next()).await.map_err(|_| broken())? {
        let chunk = chunk.map_err(|_| broken())?;
        size += chunk.len() as u64;
        require_room(size, room)?;
        draft.write_all(&chunk).await.map_err(failed)?;
    }
    draft.flush().await.map_err(failed)?;
    draft.sync_all().await.map_err(failed)?;
    // Other uploads and calls may have taken the room meanwhile.
    require_room(supervisor.account.measure(&supervisor.workspace).await, quota.saturating_add(replaced.unwrap_or(0)))?;
    let (own, tenancy) = (target.clone(), supervisor.settings.tenancy.clone());
    let purges = blocking(move || {
        let (trash, control) = (Trash::of(own.root()), Control::new(std::time::Duration::MAX, drop));
        if replace && own.is_file() {
            trash.put(&own, Reason::Replaced, &control)?;
            trash.make_room(Reason::Replaced, 1, tenancy.as_ref(), &control);
        }
        stage.place(&own, replace).map(|()| control.warnings())
    })
    .await?;

    let beside: Vec<_> =
        sidecars::existing(&target).iter().filter(|file| **file != target).map(ToString::to_string).collect();
    let message = format!(
        "These are read as part of it, and may be the old file's: {}. Put or delete them too.",
        beside.join(", ")
    );
    let mut warnings = Vec::from_iter(
        (replaced.is_some() && !beside.is_empty()).then(|| json!({"code": "sidecars_kept", "message": message})),
    );
    warnings.extend(purges.iter().map(|warning| json!(warning)));
    let status = if replaced.is_some() { StatusCode::OK } else { StatusCode::CREATED };
    Ok(json_response(status, &json!({"path": target.shown(), "uri": target.uri(), "size": size, "warnings": warnings})))
}
