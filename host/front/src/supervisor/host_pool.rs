//! The cap on live hosts. At the cap, the host that has been idle longest makes way, and otherwise the newcomer waits.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::host_process::HostProcess;

const USUAL_HOSTS: usize = 64;
/// A host that is between two calls of one conversation is not idle.
const LEAST_IDLE: Duration = Duration::from_millis(100);

pub struct HostPool {
    places: Arc<Semaphore>,
    hosts: Mutex<Vec<Weak<HostProcess>>>,
}

impl HostPool {
    pub fn new(most: Option<std::num::NonZeroU16>) -> Self {
        let most = most.map_or(USUAL_HOSTS, |most| most.get().into());
        Self { places: Arc::new(Semaphore::new(most)), hosts: Mutex::default() }
    }

    /// Places are given in the order asked, and each is held until its process has gone.
    pub async fn place(&self) -> Result<OwnedSemaphorePermit> {
        let making_way = async {
            loop {
                match self.retire_idlest() {
                    Some(host) => _ = host.death().await,
                    None => tokio::time::sleep(LEAST_IDLE / 2).await,
                }
            }
        };
        tokio::select! {
            biased;
            place = self.places.clone().acquire_owned() => place.map_err(Error::internal),
            never = making_way => never,
        }
    }

    pub fn add(&self, host: &Arc<HostProcess>) {
        let mut hosts = self.hosts.locked();
        hosts.retain(|host| host.strong_count() > 0);
        hosts.push(Arc::downgrade(host));
    }

    fn retire_idlest(&self) -> Option<Arc<HostProcess>> {
        let hosts = self.hosts.locked();
        let idle = hosts.iter().filter_map(Weak::upgrade).filter_map(|host| Some((host.idle_time()?, host)));
        let (_, host) = idle.filter(|(time, _)| *time >= LEAST_IDLE).max_by_key(|(time, _)| *time)?;
        host.kill();
        Some(host)
    }
}
