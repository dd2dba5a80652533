//! What the phases of one call share: its control, the datasets that it has opened and the remote files that it has fetched.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use geowarrant_geo::Datasets;
use geowarrant_protocol::{Control, Result, is_url};
use geowarrant_workspace::CheckedPath;
use geowarrant_workspace::remote::{RemoteFiles, samples};
use geowarrant_workspace::store::Justification;

use crate::dispatch::{Host, Statements};
use crate::holding::Holding;

pub struct Call {
    pub host: Arc<Host>,
    pub control: Arc<Control>,
    /// Declared first, so that they are closed before their stand-ins go.
    pub datasets: Datasets,
    pub remote: RemoteFiles,
    /// The bytes that are left of a disk quota, for this call and those that it makes.
    pub room: Option<Arc<AtomicU64>>,
    /// Within an item of a batch: the reasons that stand for all its items.
    pub batch_answers: Option<Arc<[Justification]>>,
    /// Shared with the calls that it makes.
    pub holding: Arc<Holding>,
    /// What its records call it, where that is known beforehand.
    pub id: Option<String>,
    /// Set once its inputs are known.
    pub statements: OnceLock<Statements>,
}

impl Call {
    pub fn new(host: &Arc<Host>, control: Arc<Control>, room: Option<Arc<AtomicU64>>) -> Self {
        let (datasets, remote) = (Datasets::new(&host.geo), host.remote.for_call(&control));
        Self {
            host: host.clone(),
            control,
            datasets,
            remote,
            room,
            batch_answers: None,
            holding: Holding::new(host),
            id: None,
            statements: OnceLock::new(),
        }
    }

    pub fn statements(&self) -> &Statements {
        self.statements.get_or_init(Statements::default)
    }

    /// A call that this one makes, which stops when `control` does.
    pub fn nested(&self, control: &Arc<Control>) -> Result<Self> {
        // A call that was not expected to write was given none of the quota.
        let room = self.room.clone().or_else(|| self.host.settings.tenancy.as_ref().map(|_| Arc::default()));
        Ok(Self {
            batch_answers: self.batch_answers.clone(),
            holding: self.holding.clone(),
            ..Self::new(&self.host, Arc::new(control.nested()?), room)
        })
    }

    pub fn carry_out<T>(self, work: impl FnOnce(&Arc<Self>) -> Result<T>) -> Result<T> {
        let call = Arc::new(self);
        let outcome = work(&call);
        // GDAL tells of a failed request only as a damaged file, if at all.
        call.remote.failure().map_or(outcome, Err)
    }

    /// What an argument that names an input stands for. `plugin` is a third party that asks, with its hosts.
    pub fn resolve_input(&self, text: &str, plugin: Option<(String, Vec<String>)>) -> Result<CheckedPath> {
        match text {
            url if self.is_remote(url) => self.remote.input(url, plugin),
            uri if uri.starts_with(samples::SCHEME) => self.remote.sample(uri),
            path => {
                let Some(file) = self.host.handles.resolve(path).transpose()? else {
                    return self.host.workspace.input(path);
                };
                // A full disk must not keep a result from being read.
                self.host.handles.id_of(&file).iter().for_each(|id| _ = self.holding.add(id, false));
                Ok(file)
            }
        }
    }

    /// A tenant's own files have URLs too.
    pub fn is_remote(&self, text: &str) -> bool {
        is_url(text) && !self.host.workspace.serves(text)
    }
}
