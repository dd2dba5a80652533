//! The cap on live hosts. At the cap, the host that has been idle longest makes way, and otherwise the newcomer waits.

use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const USUAL_HOSTS: usize = 64;
/// A host that is between two calls of one conversation is not idle.
const LEAST_IDLE: Duration = Duration::from_millis(100);

/// A host, as the pool knows it.
pub trait Member: Send + Sync {
    /// None while it has a call, or is on its way out.
    fn idle_time(&self) -> Option<Duration>;
    /// Stops it now. The future ends once its process has gone.
    fn retire(self: Arc<Self>) -> Pin<Box<dyn Future<Output = ()> + Send>>;
}

pub struct HostPool {
    places: Arc<Semaphore>,
    hosts: Mutex<Vec<Weak<dyn Member>>>,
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
                    Some(gone) => gone.await,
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

    pub fn add(&self, host: &Arc<impl Member + 'static>) {
        let mut hosts = self.hosts.locked();
        hosts.retain(|host| host.strong_count() > 0);
        hosts.push(Arc::downgrade(host) as Weak<dyn Member>);
    }

    fn retire_idlest(&self) -> Option<impl Future<Output = ()> + use<>> {
        let hosts = self.hosts.locked();
        let idle = hosts.iter().filter_map(Weak::upgrade).filter_map(|host| Some((host.idle_time()?, host)));
        let (_, host) = idle.filter(|(time, _)| *time >= LEAST_IDLE).max_by_key(|(time, _)| *time)?;
        Some(host.retire())
    }
}
