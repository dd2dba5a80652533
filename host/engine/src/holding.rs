//! The handles that a call, and those that it makes, have made or read. None is swept until it ends or lets go.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use geowarrant_protocol::Result;
use geowarrant_protocol::sync::Locked;

use crate::dispatch::Host;

pub struct Holding {
    host: Arc<Host>,
    holder: String,
    /// By id: whether it was made here.
    handles: Mutex<BTreeMap<String, bool>>,
}

impl Holding {
    pub fn new(host: &Arc<Host>) -> Arc<Self> {
        Arc::new(Self { host: host.clone(), holder: uuid::Uuid::new_v4().to_string(), handles: Mutex::default() })
    }

    pub fn ids(&self) -> Vec<String> {
        self.handles.locked().keys().cloned().collect()
    }

    pub fn add(&self, id: &str, is_made_here: bool) -> Result<()> {
        let mut handles = self.handles.locked();
        if handles.contains_key(id) {
            return Ok(());
        }
        handles.insert(id.to_owned(), is_made_here);
        self.save(&handles)
    }

    /// With `discards`, those that were made here go at once.
    pub fn release(&self, ids: &[String], discards: bool) -> Result<()> {
        let mut handles = self.handles.locked();
        let made = Vec::from_iter(ids.iter().filter(|id| handles.remove(*id) == Some(true)));
        made.into_iter().filter(|_| discards).for_each(|id| self.host.handles.remove(id));
        self.save(&handles)
    }

    /// A host that dies holds them for no longer than its call could have run.
    fn save(&self, handles: &BTreeMap<String, bool>) -> Result<()> {
        self.host.handles.hold(&self.holder, handles.keys().cloned().collect(), self.host.settings.limits.call_time)
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        if !self.handles.locked().is_empty() {
            let _ = self.save(&BTreeMap::new());
        }
    }
}
