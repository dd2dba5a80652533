//! The requests that the front makes for one host.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Fetch, HostSettings, MOST_FETCHES, Result, ToHost};
use geowarrant_workspace::Root;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::net::{Caller, Egress};

pub struct Fetches {
    egress: Arc<Egress>,
    caller: Arc<Caller>,
    /// Twice what an honest host keeps to, since an abandoned one takes a moment to end.
    room: Arc<Semaphore>,
    under_way: Arc<Mutex<HashMap<u64, CancellationToken>>>,
    all: CancellationToken,
}

impl Fetches {
    pub fn new(egress: &Arc<Egress>, settings: &HostSettings, tenant: &str) -> Result<Self> {
        let caller = Caller {
            tenant: tenant.to_owned(),
            read_only: settings.tool_filter.read_only,
            scratch: Root::open(&settings.scratch, 0)?,
            download_bytes: settings.tenancy.as_ref().map_or(u64::MAX, |tenancy| tenancy.disk),
        };
        let (room, all) = (Arc::new(Semaphore::new(2 * MOST_FETCHES)), CancellationToken::new());
        Ok(Self { egress: egress.clone(), caller: Arc::new(caller), room, under_way: Arc::default(), all })
    }

    /// `answer` holds the permit until its frame is written.
    pub async fn begin(
        &self,
        id: u64,
        fetch: Fetch,
        answer: impl FnOnce(&ToHost, &[u8], OwnedSemaphorePermit) + Send + 'static,
    ) -> Result<()> {
        let permit = self.room.clone().acquire_owned().await.map_err(Error::internal)?;
        let (egress, caller, under_way) = (self.egress.clone(), self.caller.clone(), self.under_way.clone());
        let stop = self.all.child_token();
        under_way.locked().insert(id, stop.clone());
        tokio::spawn(async move {
            let outcome = stop.run_until_cancelled(egress.fetch(&fetch, &caller)).await;
            under_way.locked().remove(&id);
            match outcome {
                Some(Ok((fetched, body))) => answer(&ToHost::Fetched { id, outcome: Ok(fetched) }, &body, permit),
                Some(Err(error)) => answer(&ToHost::Fetched { id, outcome: Err(error) }, &[], permit),
                None => {}
            }
        });
        Ok(())
    }

    pub fn abandon(&self, id: u64) {
        self.under_way.locked().get(&id).into_iter().for_each(CancellationToken::cancel);
    }

    /// Once the host is gone, or is to go.
    pub fn end(&self) {
        self.all.cancel();
    }
}
