//! Files behind URLs, as one call sees them.
//!
//! Each gets a stand-in in the scratch folder, so that everything above takes it for a local file. A stand-in is either the
//! whole file, or an empty one whose reads GDAL's file system turns into range requests.

mod downloads;
mod inputs;
mod link;
mod listings;
mod outputs;
mod ranges;
pub mod samples;
pub mod services;
mod stores;

pub use inputs::{FetchOptions, Found, with_lower_scheme};
pub use link::{Answer, Link};
pub use ranges::{CHUNK_BYTES, HEAD_BYTES, RangedFile, chunks_under};

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{
    Control, EARTH_ENGINE, Error, Fetch, HostSettings, NetworkAccess, Result, clip, err, without_secrets,
};

use crate::{CheckedPath, Origin, Root};
use downloads::Downloads;
use ranges::Chunks;

const CACHE_BYTES: u64 = 256 << 20;
const DOWNLOADS_BYTES: u64 = 2 << 30;
const REMEMBERED_BYTES: usize = 64 << 20;

/// An answer, and the file that its body became.
pub type Downloaded = (Answer, Option<CheckedPath>);

/// What outlasts a call.
pub struct Remote {
    network_access: NetworkAccess,
    link: Arc<Link>,
    chunks: Arc<Chunks>,
    downloads: Downloads,
    /// By the absolute path of the stand-in, which is all that GDAL knows of it.
    ranged: Mutex<BTreeMap<PathBuf, Arc<RangedFile>>>,
    /// Likewise by their folders.
    stores: Mutex<BTreeMap<PathBuf, Arc<stores::Store>>>,
    services: Mutex<BTreeMap<PathBuf, Arc<services::Service>>>,
    folder: CheckedPath,
    count: AtomicU64,
}

impl Remote {
    pub fn new(link: Arc<Link>, settings: &HostSettings) -> Result<Arc<Self>> {
        let folder = Root::open(&settings.scratch, 0)?.state().sibling("remote");
        // What an earlier host left.
        let _ = folder.root().dir().remove_dir_all(folder.relative());
        let (memory, disk) = settings.tenancy.as_ref().map_or((u64::MAX, u64::MAX), |own| (own.memory / 16, own.disk));
        Ok(Arc::new(Self {
            network_access: settings.network_access.clone(),
            link,
            chunks: Arc::new(Chunks::new(CACHE_BYTES.min(memory))),
            downloads: Downloads::new(folder.child("kept"), DOWNLOADS_BYTES.min(disk)),
            ranged: Mutex::default(),
            stores: Mutex::default(),
            services: Mutex::default(),
            folder,
            count: AtomicU64::new(0),
        }))
    }

    /// The file that this one stands in for, if it is read in parts.
    pub fn ranged(&self, path: &CheckedPath) -> Option<Arc<RangedFile>> {
        if path.is_in_workspace() { None } else { self.ranged.locked().get(&path.absolute()).cloned() }
    }

    pub fn for_call(self: &Arc<Self>, control: &Arc<Control>) -> RemoteFiles {
        let (link, chunks, control) = (self.link.clone(), self.chunks.clone(), control.clone());
        RemoteFiles {
            traffic: Arc::new(Traffic { link, chunks, control, failure: Mutex::default(), bytes: AtomicU64::new(0) }),
            folder: self.folder.child(&self.unique_name()),
            remote: self.clone(),
            inputs: Mutex::default(),
            outputs: Mutex::default(),
            answers: Mutex::default(),
        }
    }

    fn unique_name(&self) -> String {
        self.count.fetch_add(1, Ordering::Relaxed).to_string()
    }
}

/// One call's requests.
struct Traffic {
    link: Arc<Link>,
    chunks: Arc<Chunks>,
    control: Arc<Control>,
    /// The first read that failed beneath GDAL.
    failure: Mutex<Option<Error>>,
    bytes: AtomicU64,
}

impl Traffic {
    fn fetch_all(&self, fetches: Vec<Fetch>) -> Result<Vec<Result<Answer>>> {
        let answers = self.link.fetch_all(fetches, &self.control)?;
        self.count(answers.iter().flatten().map(|answer| answer.body.len() as u64).sum());
        Ok(answers)
    }

    fn fetch(&self, fetch: Fetch) -> Result<Answer> {
        self.fetch_all(vec![fetch])?.swap_remove(0)
    }

    fn count(&self, bytes: u64) {
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    fn fail(&self, error: &Error) {
        self.failure.locked().get_or_insert_with(|| error.clone());
    }

    fn check(&self) -> Result<()> {
        self.failure.locked().clone().map_or_else(|| self.control.check(), Err)
    }
}

/// One call's use of the network. Its stand-ins go when it does.
pub struct RemoteFiles {
    remote: Arc<Remote>,
    traffic: Arc<Traffic>,
    folder: CheckedPath,
    /// By URL.
    inputs: Mutex<HashMap<String, CheckedPath>>,
    /// By the stand-in's absolute path.
    outputs: Mutex<HashMap<PathBuf, outputs::Upload>>,
    /// So that a tool's run sees what its plan did.
    answers: Mutex<HashMap<Fetch, Answer>>,
}

impl RemoteFiles {
    /// The first read that failed, whether or not anything noticed.
    pub fn failure(&self) -> Option<Error> {
        self.traffic.failure.locked().clone()
    }

    /// The bytes of files that have come so far.
    pub fn transferred(&self) -> u64 {
        self.traffic.bytes.load(Ordering::Relaxed)
    }

    /// For a plugin, whose `control` may have an earlier deadline than the call's.
    pub fn send(&self, fetches: &[Fetch], control: &Control) -> Result<Vec<Result<Answer>>> {
        fetches.iter().try_for_each(|fetch| self.require_open(&fetch.url))?;
        let has_write = !fetches.iter().all(Fetch::only_reads);
        if has_write {
            self.answers.locked().clear();
        }
        let known: Vec<_> = fetches.iter().map(|fetch| self.answers.locked().get(fetch).cloned()).collect();
        let unknown = fetches.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(fetch, _)| fetch.clone());
        let mut fresh = self.remote.link.fetch_all(unknown.collect(), control)?.into_iter();
        let answers: Vec<_> = known.into_iter().filter_map(|known| known.map(Ok).or_else(|| fresh.next())).collect();
        let mut remembered = self.answers.locked();
        let mut bytes: usize = remembered.values().map(|answer| answer.body.len()).sum();
        for (fetch, answer) in fetches.iter().zip(&answers).filter(|_| !has_write) {
            if let Some(answer) = answer.as_ref().ok().filter(|answer| bytes + answer.body.len() < REMEMBERED_BYTES) {
                bytes += answer.body.len();
                remembered.insert(fetch.clone(), answer.clone());
            }
        }
        Ok(answers)
    }

    /// Each answer with the status 200 becomes a file.
    pub fn download(&self, fetches: Vec<Fetch>, control: &Control) -> Result<Vec<Result<Downloaded>>> {
        fetches.iter().try_for_each(|fetch| self.require_open(&fetch.url))?;
        let folder = self.new_folder()?;
        let files = Vec::from_iter(fetches.iter().map(|_| folder.child(&self.remote.unique_name())));
        let into = |(fetch, file): (Fetch, &CheckedPath)| Fetch {
            download: Some(file.relative().to_string_lossy().into_owned()),
            ..fetch
        };
        let answers = self.remote.link.fetch_all(fetches.into_iter().zip(&files).map(into).collect(), control)?;
        let found = |answer: Answer, file: CheckedPath| {
            let origin = Origin::new(format!("{} ({})", answer.head.url, file.file_name()));
            let file = (answer.head.status == 200).then(|| file.standing_in_for(origin));
            self.traffic.count(file.as_ref().and_then(CheckedPath::size).unwrap_or_default());
            (answer, file)
        };
        Ok(answers.into_iter().zip(files).map(|(answer, file)| answer.map(|answer| found(answer, file))).collect())
    }

    fn require_open(&self, url: &str) -> Result<()> {
        if !self.remote.network_access.is_closed() || url.starts_with(EARTH_ENGINE) {
            return Ok(());
        }
        let remedy =
            "Put the file in the workspace and give its path, or have the operator pass --allow-host or --catalog";
        let subject = clip(&without_secrets(url), 200);
        Err(err!("outside_workspace", "{subject} is not a local file, and the network is off. {remedy}."))
    }

    /// A new folder, for one dataset's stand-ins.
    fn new_folder(&self) -> Result<CheckedPath> {
        let folder = self.folder.child(&self.remote.unique_name());
        let made = folder.root().dir().create_dir_all(folder.relative());
        made.map(|()| folder).map_err(|cause| Error::io("make a temporary folder", &cause))
    }
}

impl Drop for RemoteFiles {
    fn drop(&mut self) {
        let folder = self.folder.absolute();
        self.remote.ranged.locked().retain(|path, _| !path.starts_with(&folder));
        self.remote.stores.locked().retain(|path, _| !path.starts_with(&folder));
        self.remote.services.locked().retain(|path, _| !path.starts_with(&folder));
        let _ = self.folder.root().dir().remove_dir_all(self.folder.relative());
    }
}
